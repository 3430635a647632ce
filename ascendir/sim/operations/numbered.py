"""Operations that depend on the number of each lane.

A view of lanes is flat, or goes by repeat and lane, or by repeat, group and lane. Three scalars
follow it: the number of its first lane, and the steps to the next repeat and to the next group.
"""

from collections.abc import Sequence

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning, OperandError
from ascendir.sim.operations.elementwise import spread_in_place
from ascendir.sim.operations.precision import widened, working_type

_VIEW_AND_NUMBERING = 4


def lane_numbers(shape: tuple[int, ...], numbering: Sequence[Array]) -> Array:
    first, *steps = map(int, numbering)
    numbers = np.array(first)
    for size, step in zip(shape, [*steps[: len(shape) - 1], 1], strict=True):
        numbers = numbers[..., None] + np.arange(size) * step
    return numbers


def _progression(call: Call) -> Sequence[Array]:
    shape, dtype = call.outs[0]
    first, step = (widened(each.astype(dtype)) for each in call.ins[:2])
    numbers = lane_numbers(shape, call.ins[2:]).astype(working_type(dtype))
    return (np.asarray(first + step * numbers, dtype),)


def _side_by_side(call: Call, views: Sequence[Array]) -> Array:
    """One row for each result."""
    rows = call.outs[0].shape[0]
    return np.concatenate([view.reshape(rows, view.size // rows) for view in views], axis=1)


def _spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    views = undefined[::_VIEW_AND_NUMBERING]
    is_reached = np.asarray(_side_by_side(call, views).any(1, keepdims=True))
    return (is_reached, np.asarray(is_reached.any()))[: len(call.outs)]


def _register(call: Call, value: Array, index: int = 0) -> list[Array]:
    """A second output takes the value's bits, and an index in its upper half."""
    if len(call.outs) == 1:
        return []
    return [np.array(value.view(f"u{value.itemsize}").item() | index << 32, np.int64)]


def _sum(call: Call) -> Sequence[Array]:
    values = widened(_side_by_side(call, call.ins[::_VIEW_AND_NUMBERING]))
    total = np.asarray(values.sum(1, keepdims=True), call.outs[0].dtype)
    return (total, *_register(call, total))


def _extreme(combine: np.ufunc, *, is_per_repeat: bool) -> Meaning:
    """An index is that of the first extreme. It has the bits of an integer, whatever its type."""

    def compute(call: Call) -> Sequence[Array]:
        views, dtype = call.ins[::_VIEW_AND_NUMBERING], call.outs[0].dtype
        values = widened(_side_by_side(call, views))
        if not values.size:
            raise OperandError("it has no element to choose from")
        best = combine.reduce(values, 1, keepdims=True)
        order = str(call.options.get("order", "only_value"))
        if order == "only_value" and len(call.outs) == 1:
            return (best.astype(dtype),)
        starts = range(0, len(call.ins), _VIEW_AND_NUMBERING)
        numbered = [lane_numbers(call.ins[n].shape, call.ins[n + 1 : n + 4]) for n in starts]
        numbers = _side_by_side(call, numbered)
        overall = combine.reduce(best, None, keepdims=True)
        # Only the reduction of each repeat leaves a true index in the register.
        place = numbers[(values == overall) | (values != values)].min() if is_per_repeat else 0
        register = _register(call, overall.astype(views[0].dtype), int(place))
        numbers = numbers % int(call.ins[2]) if is_per_repeat else numbers
        is_best = (values == best) | (values != values)
        first = np.where(is_best, numbers, numbers.max()).min(1, keepdims=True)
        index = first.astype(f"u{dtype.itemsize}").view(dtype)
        columns = {"value": best.astype(dtype), "index": index}
        chosen = [columns[word] for word in order.split("_") if word in columns]
        return (np.concatenate(chosen, axis=1), *register)

    return Meaning(compute, _spread)


ROWS: dict[str, Meaning] = {
    "progression": Meaning(_progression, spread_in_place),
    "total_sum": Meaning(_sum, _spread),
    "total_max": _extreme(np.maximum, is_per_repeat=False),
    "total_min": _extreme(np.minimum, is_per_repeat=False),
    "repeat_sum": Meaning(_sum, _spread),
    "repeat_max": _extreme(np.maximum, is_per_repeat=True),
    "repeat_min": _extreme(np.minimum, is_per_repeat=True),
}
