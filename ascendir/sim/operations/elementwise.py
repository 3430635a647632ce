"""Operations that compute each element from those at its place, or in its row or column."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning, OperandError
from ascendir.sim.operations.moving import padded
from ascendir.sim.operations.precision import widened, working_type


def repeated(operand: Array, shape: tuple[int, ...]) -> Array:
    """Repeats a block of columns along its row. numpy broadcasts a single one by itself."""
    if not operand.ndim or operand.shape[-1] in (1, shape[-1]):
        return operand
    return operand[..., np.arange(shape[-1]) % operand.shape[-1]]


def spread_in_place(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    shape = call.outs[0].shape
    return (reduce(np.logical_or, [repeated(mask, shape) for mask in undefined]),)


def elementwise(formula: Callable[..., Array]) -> Meaning:
    """A scalar operand takes the result's type first, as the library's parameter does."""

    def compute(call: Call) -> Sequence[Array]:
        shape, dtype = call.outs[0]
        if isinstance(formula, np.ufunc) and len(call.ins) != formula.nin:
            # numpy would take a further operand for the place of its result.
            raise OperandError(f"it takes {formula.nin} operands, not {len(call.ins)}")
        operands = [
            repeated(widened(operand if operand.ndim else operand.astype(dtype)), shape)
            for operand in call.ins
        ]
        return (np.asarray(formula(*operands), dtype),)

    return Meaning(compute, spread_in_place)


def _partial(combine: np.ufunc) -> Meaning:
    """An element that only one source reaches is copied, and one that none reaches is zero."""

    def merged(call: Call, sources: Sequence[Array], combine: np.ufunc) -> Sequence[Array]:
        first, second = sources
        result = padded(first, call.outs[0].shape, np.zeros((), first.dtype))
        result[tuple(map(slice, second.shape))] = second
        both = tuple(map(slice, map(min, first.shape, second.shape)))
        result[both] = combine(widened(first[both]), widened(second[both]))
        return (result,)

    def compute(call: Call) -> Sequence[Array]:
        return merged(call, call.ins, combine)

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        return merged(call, undefined, np.logical_or)

    return Meaning(compute, spread)


def _iota(call: Call) -> Sequence[Array]:
    shape, dtype = call.outs[0]
    start = widened(call.ins[0].astype(dtype))
    steps = np.arange(shape[-1]).astype(working_type(dtype))
    return (np.asarray(start - steps if call.options.get("descending") else start + steps, dtype),)


ROWS: dict[str, Meaning] = {
    "partial_add": _partial(np.add),
    "partial_mul": _partial(np.multiply),
    "partial_max": _partial(np.maximum),
    "partial_min": _partial(np.minimum),
    "iota": Meaning(_iota, spread_in_place),
}
