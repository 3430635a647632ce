"""Sorting and merging, always descending.

A record is 8 bytes: a value, padded with zeros to 4 bytes, and a u32 index. Tiles hold records as
elements of the value's type. Where a destination is longer than the records, the rest is zero.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning, OperandError
from ascendir.sim.operations.moving import padded

_RECORD_BYTES = 8
_RUN = 32
_WAYS = 4


def _record_length(call: Call) -> int:
    return _RECORD_BYTES // call.ins[0].itemsize


def _descending(values: Array) -> Array:
    """A key that sorts the largest first and NaN last."""
    return -values.astype(np.float64)


def _fitted(call: Call, rows: Array, pad: bool) -> Sequence[Array]:
    return (padded(rows, call.outs[0].shape, np.array(pad).astype(rows.dtype)),)


def _sort_runs(call: Call, run: int) -> Sequence[Array]:
    """Of equal values, that with the lower index comes first."""
    values = call.ins[0]
    indices = np.broadcast_to(call.ins[1].astype(np.uint32), values.shape)
    runs = np.broadcast_to(np.arange(values.shape[1], dtype=np.int64) // run, values.shape)
    order = np.lexsort((indices, _descending(values), runs))
    records = np.empty((*values.shape, 2), np.uint32)
    records[..., 0] = np.take_along_axis(values, order, 1).view(f"u{values.itemsize}")
    records[..., 1] = np.take_along_axis(indices, order, 1)
    rows = records.reshape(len(values), -1).view(call.outs[0].dtype)
    return _fitted(call, rows, pad=False)


def _spread_runs(call: Call, undefined: Sequence[Array], length: int) -> Sequence[Array]:
    """One undefined value may move every record of its run."""
    records = undefined[0] | undefined[1]
    for start in range(0, records.shape[1], length):
        run = records[:, start : start + length]
        run |= run.any(1, keepdims=True)
    return _fitted(call, records.repeat(_record_length(call), 1), pad=True)


def _sort(run: Callable[[Call], int]) -> Meaning:
    def compute(call: Call) -> Sequence[Array]:
        return _sort_runs(call, run(call))

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        return _spread_runs(call, undefined, run(call))

    return Meaning(compute, spread)


def _split_records(call: Call) -> Sequence[Array]:
    records = np.ascontiguousarray(call.ins[0])
    return records[:, :: _record_length(call)], records.view(call.outs[1].dtype)[:, 1::2]


def _spread_split_records(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    length = _record_length(call)
    return undefined[0][:, ::length], undefined[0][:, length - 1 :: length]


def _groups_of_runs(call: Call, operands: Sequence[Array]) -> Array:
    """By group of runs, record and element. What follows the last whole group is left out."""
    run, length = int(call.ins[1]), _record_length(call)
    if run <= 0 or run % length:
        raise OperandError(f"a run of {run} elements is not made of records of {length}")
    elements = operands[0].reshape(-1)
    groups = elements.size // (_WAYS * run)
    return elements[: groups * _WAYS * run].reshape(groups, _WAYS * run // length, length)


def _group_of_lists(call: Call, operands: Sequence[Array]) -> Array:
    length = _record_length(call)
    lists = [operand.reshape(-1)[: operand.size // length * length] for operand in operands]
    return np.concatenate(lists).reshape(1, -1, length)


def _run_lengths(call: Call) -> list[int]:
    return [int(call.ins[1]) // _record_length(call)] * _WAYS


def _list_lengths(call: Call) -> list[int]:
    return [operand.size // _record_length(call) for operand in call.ins]


def _merge_order(groups: Array, lengths: Sequence[int]) -> Array:
    """The largest head goes next, and of equal ones the earliest list's.

    A record cannot overtake those ahead of it in its list, even if that list is not sorted.
    """
    lists = np.split(_descending(groups[..., 0]), np.cumsum(lengths[:-1]), axis=1)
    keys = np.concatenate([np.maximum.accumulate(keys, axis=1) for keys in lists], axis=1)
    return np.argsort(keys, axis=1, kind="stable")[..., None]


def _merge(
    grouped: Callable[[Call, Sequence[Array]], Array], lengths: Callable[[Call], Sequence[int]]
) -> Meaning:
    def compute(call: Call) -> Sequence[Array]:
        groups = grouped(call, call.ins)
        merged = np.take_along_axis(groups, _merge_order(groups, lengths(call)), 1)
        return _fitted(call, merged.reshape(1, -1), pad=False)

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        groups = grouped(call, undefined)
        moved = np.take_along_axis(groups, _merge_order(grouped(call, call.ins), lengths(call)), 1)
        moved |= groups[..., :1].any(1, keepdims=True)
        return _fitted(call, moved.reshape(1, -1), pad=True)

    return Meaning(compute, spread)


def _merged_rows(call: Call, operands: Sequence[Array]) -> tuple[Array, Array]:
    """Each row of the lists on its own, and the records that the last took of each, in 16 bits.

    After the lists may stand what the result held, and whether to stop when one runs out.
    """
    ways, width = int(call.options["ways"]), _record_length(call)
    lengths = [each.shape[1] // width for each in call.ins[:ways]]
    values, records = (
        np.concatenate(side[:ways], 1).reshape(len(side[0]), -1, width)
        for side in (call.ins, operands)
    )
    order = _merge_order(values, lengths)
    merged = np.take_along_axis(records, order, 1).reshape(len(records), -1)
    origins = np.repeat(np.arange(ways), lengths)[order[-1, :, 0]]
    if len(call.ins) > ways and call.ins[-1]:
        end = min(int(np.flatnonzero(origins == n)[-1]) + 1 for n in range(ways) if lengths[n])
        merged[:, end * width :], origins = operands[ways][:, end * width :], origins[:end]
    return merged, np.bincount(origins, minlength=_WAYS).astype(np.uint16).view(np.int64)


def _merge_rows(call: Call) -> Sequence[Array]:
    return _merged_rows(call, call.ins)[: len(call.outs)]


def _spread_merge_rows(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    lists = undefined[: int(call.options["ways"])]
    is_unsure = np.array(any(each[:, :: _record_length(call)].any() for each in lists))
    return (_merged_rows(call, undefined)[0] | is_unsure, is_unsure)[: len(call.outs)]


def _sort_stably(call: Call) -> Sequence[Array]:
    """Equal values keep their order. Without indices to carry along, it gives their places."""
    values = call.ins[0]
    if call.options.get("descending"):
        order = len(values) - 1 - np.argsort(values[::-1], kind="stable")[::-1]
    else:
        order = np.argsort(values, kind="stable")
    indices = call.ins[1][order] if call.ins[1:] else order.astype(np.uint32)
    return (values[order], indices)[: len(call.outs)]


def _spread_everywhere(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return [np.array(undefined[0].any())] * len(call.outs)


ROWS: dict[str, Meaning] = {
    "sort_stably": Meaning(_sort_stably, _spread_everywhere),
    "merge_rows": Meaning(_merge_rows, _spread_merge_rows),
    "sort32": _sort(lambda _: _RUN),
    "sort": _sort(lambda call: call.ins[0].shape[1]),
    "split_records": Meaning(_split_records, _spread_split_records),
    "merge_sort": _merge(_groups_of_runs, _run_lengths),
    # With `exhausted`, the device stops when a list runs out. What it wrote until then is the same.
    "merge_lists": _merge(_group_of_lists, _list_lengths),
}
