"""Gathering and scattering, by indices or by a pattern. Of two writes to a place the last stays."""

from collections.abc import Sequence
from functools import reduce
from math import prod

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning, OperandError, Output, blind_move
from ascendir.sim.operations.moving import padded
from ascendir.sim.operations.numbered import lane_numbers

_BLOCK_BYTES = 32
_PATTERNS: dict[str | int, slice] = {
    "p1111": slice(None),
    "p0101": slice(0, None, 2),
    "p1010": slice(1, None, 2),
    "p0001": slice(0, None, 4),
    "p0010": slice(1, None, 4),
    "p0100": slice(2, None, 4),
    "p1000": slice(3, None, 4),
}
_COMBINATIONS: dict[str | int, np.ufunc] = {"add": np.add, "max": np.maximum, "min": np.minimum}


def _places(call: Call, count: int) -> tuple[Array, Array]:
    """The indices, which are unsigned, brought into a table. Also which of them count."""
    indices = call.ins[1].astype(f"u{call.ins[1].itemsize}").astype(np.int64)
    if call.options.get("unit") == "row":
        indices = indices.reshape(-1)
    inside, rule = indices < count, call.options.get("outside")
    if not count:
        raise OperandError("the table is empty")
    if rule is None and not inside.all():
        raise OperandError(f"index {indices[~inside][0]} is outside the table of {count} entries")
    places = indices % count if rule == "wrap" else np.minimum(indices, count - 1)
    return places, inside | (rule in ("wrap", "clamp"))


def _entries(call: Call, table: Array) -> Array:
    return table.reshape((-1, table.shape[-1]) if call.options.get("unit") == "row" else -1)


def _looked_up(call: Call, table: Array) -> Array:
    entries, zero = _entries(call, table), np.zeros((), table.dtype)
    places, counts = _places(call, len(entries))
    found = entries[places]
    found[~counts] = zero
    return padded(found, call.outs[0].shape, zero)


def _gather_table(call: Call) -> Sequence[Array]:
    return (_looked_up(call, call.ins[0]).view(call.outs[0].dtype),)


def _spread_gather_table(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (_looked_up(call, undefined[0]) | undefined[1].any(),)


def _scattered(call: Call, operands: Sequence[Array], combine: np.ufunc | None) -> Array:
    """Without a third operand, which is what the result held, the other places are zero."""
    values, _, *before = operands
    result = (
        np.array(before[0], order="C") if before else np.zeros(call.outs[0].shape, values.dtype)
    )
    entries = _entries(call, result)
    places, counts = _places(call, len(entries))
    if entries.ndim == 2:
        entries = entries[:, : values.shape[1]]
    if combine is None:
        entries[places[counts]] = values[counts]
    else:
        combine.at(entries, places[counts], values[counts])
    return result


def _scatter(call: Call) -> Sequence[Array]:
    """An atomic one gives what is to be added."""
    combination = call.options.get("atomic") or call.options.get("combine", "")
    return (_scattered(call, call.ins, _COMBINATIONS.get(combination)).view(call.outs[0].dtype),)


def _spread_scatter(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    combines = "atomic" in call.options or "combine" in call.options
    values = undefined[0] | undefined[1].any()
    return (_scattered(call, [values, *undefined[1:]], np.logical_or if combines else None),)


def _block_bytes(call: Call) -> Array:
    """For each byte of the result, its place in the table."""
    table, offsets = call.ins[0], call.ins[1].view(np.uint32).astype(np.int64)
    if (wrong := offsets[(offsets % _BLOCK_BYTES != 0) | (offsets >= table.nbytes)]).size:
        raise OperandError(f"no block starts at byte {wrong[0]} of a source of {table.nbytes}")
    (rows, cols), dtype = call.outs[0]
    places = (offsets[..., None] + np.arange(_BLOCK_BYTES)).reshape(rows, -1)
    return np.minimum(places[:, : cols * dtype.itemsize], table.nbytes - 1)


def _gather_blocks(call: Call) -> Sequence[Array]:
    data = np.ascontiguousarray(call.ins[0]).view(np.uint8)
    return (data[_block_bytes(call)].view(call.outs[0].dtype),)


def _spread_gather_blocks(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    firsts = _block_bytes(call)[:, :: call.outs[0].dtype.itemsize]
    return (undefined[0][firsts // call.ins[0].itemsize] | undefined[1].any(1, keepdims=True),)


def _by_rows(call: Call) -> Call:
    """The result has an axis for the blocks of a row."""
    (rows, *rest), dtype = call.outs[0]
    return call._replace(outs=[Output((rows, prod(rest)), dtype)])


def _gather_each_block(call: Call) -> Sequence[Array]:
    return (_gather_blocks(_by_rows(call))[0].reshape(call.outs[0].shape),)


def _spread_each_block(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (_spread_gather_blocks(_by_rows(call), undefined)[0].reshape(call.outs[0].shape),)


def _weighted(
    call: Call, blocks: Array, weights: Array, multiply: np.ufunc, add: np.ufunc
) -> Array:
    """Each row's terms are summed in order, and the lanes' numbers then pick from the sums."""
    terms = multiply(blocks.reshape(*weights.shape, -1), weights[..., None]).swapaxes(0, 1)
    return reduce(add, terms).reshape(-1)[lane_numbers(call.outs[0].shape, call.ins[3:])]


def _of_blocks(call: Call) -> Call:
    table, offsets = call.ins[:2]
    out = Output((offsets.size, _BLOCK_BYTES // table.itemsize), table.dtype)
    return Call([table, offsets.reshape(-1, 1)], [out], {})


def _gather_weighted(call: Call) -> Sequence[Array]:
    (blocks,) = _gather_blocks(_of_blocks(call))
    return (_weighted(call, blocks, call.ins[2], np.multiply, np.add),)


def _spread_weighted(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    (blocks,) = _spread_gather_blocks(_of_blocks(call), [undefined[0], undefined[1].reshape(-1, 1)])
    return (_weighted(call, blocks, undefined[2], np.logical_or, np.logical_or),)


def _pattern(call: Call) -> tuple[slice, slice]:
    """The axis `col` picks within each column, and so picks rows."""
    picked = _PATTERNS[call.options["pattern"]]
    return (picked, slice(None)) if call.options.get("axis") == "col" else (slice(None), picked)


def _picked(call: Call, operands: Sequence[Array]) -> Sequence[Array]:
    return (operands[0][_pattern(call)].reshape(call.outs[0].shape),)


def _gather_pattern(call: Call) -> Sequence[Array]:
    return (_picked(call, call.ins)[0].view(call.outs[0].dtype),)


def _spaced_out(call: Call, operands: Sequence[Array]) -> Sequence[Array]:
    result = np.zeros(call.outs[0].shape, operands[0].dtype)
    rows, cols = operands[0].shape
    result[_pattern(call)][:rows, :cols] = operands[0]
    return (result,)


ROWS: dict[str, Meaning] = {
    "gather_table": Meaning(_gather_table, _spread_gather_table),
    "scatter": Meaning(_scatter, _spread_scatter),
    "scatter_table": Meaning(_scatter, _spread_scatter),
    "gather_blocks": Meaning(_gather_blocks, _spread_gather_blocks),
    "gather_each_block": Meaning(_gather_each_block, _spread_each_block),
    "gather_weighted": Meaning(_gather_weighted, _spread_weighted),
    "gather_mask": Meaning(_gather_pattern, _picked),
    "scatter_mask": blind_move(_spaced_out),
}
