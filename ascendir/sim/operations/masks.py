"""Comparing and choosing, with a row of bits for each row. The lowest bit of a byte is first."""

from collections.abc import Sequence

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning, OperandError
from ascendir.sim.operations.choosing import choice, holds
from ascendir.sim.operations.moving import padded

_DEFINED = np.array(False)


def _matches(call: Call) -> Array:
    return holds(call.options.get("compare", "eq"), call)


def _compare(call: Call) -> Sequence[Array]:
    (rows, cols), dtype = call.outs[0]
    packed, room = np.packbits(_matches(call), axis=1, bitorder="little"), cols * dtype.itemsize
    if packed.shape[1] > room:
        raise OperandError(f"a row of the mask takes {packed.shape[1]} bytes, and has {room}")
    return (padded(packed, (rows, room), np.zeros((), np.uint8)).view(dtype),)


def _spread_compare(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    """An element counts as defined if a bit is."""
    shape, dtype = call.outs[0]
    lanes = undefined[0] | undefined[1]
    starts = list(range(0, lanes.shape[1], 8 * dtype.itemsize))
    return (padded(np.logical_and.reduceat(lanes, starts, axis=1), shape, _DEFINED),)


def _bits_of_rows(call: Call, mask: Array, is_by_element: bool) -> Array:
    cols = call.outs[0].shape[1]
    if is_by_element:
        return mask.repeat(8 * call.ins[0].itemsize, axis=1)[:, :cols]
    data = np.ascontiguousarray(mask).view(np.uint8)
    return np.unpackbits(data, axis=1, count=cols, bitorder="little").view(np.bool_)


def _count_matches(call: Call) -> Sequence[Array]:
    return (np.asarray(_matches(call).sum(1), call.outs[0].dtype),)


def _spread_counts(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (np.asarray(undefined[0].any(1)),)


def _gather_matches(call: Call) -> Sequence[Array]:
    """Each row of the result begins with the numbers of the elements that match."""
    shape, dtype = call.outs[0]
    matches, result = _matches(call), np.zeros(shape, dtype)
    if (most := matches.sum(1).max()) > shape[1]:
        raise OperandError(f"a row has {most} matches, and the result has room for {shape[1]}")
    rows, cols = np.nonzero(matches)
    first, pitch = int(call.options.get("offset", 0)), int(call.options["pitch"])
    result[rows, matches.cumsum(1)[rows, cols] - 1] = first + rows * pitch + cols
    return (result, *_count_matches(call._replace(outs=call.outs[-1:])))[: len(call.outs)]


def _spread_matches(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    (is_unsure,) = _spread_counts(call, undefined)
    return (is_unsure[:, None], is_unsure)[: len(call.outs)]


ROWS: dict[str, Meaning] = {
    "compare_rows": Meaning(_compare, _spread_compare),
    "select_rows": choice(_bits_of_rows),
    "select_rows_scalar": choice(_bits_of_rows),
    "gather_compare": Meaning(_gather_matches, _spread_matches),
    "count_matches": Meaning(_count_matches, _spread_counts),
}
