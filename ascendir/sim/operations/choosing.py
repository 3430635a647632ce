"""Comparisons, and operations that choose elements. The lowest bit of a byte is its first."""

from collections.abc import Callable, Sequence

import numpy as np

from ascendir.sim.operations.call import Array, Call, Meaning, OperandError, blind_move
from ascendir.sim.operations.numbered import lane_numbers
from ascendir.sim.operations.precision import widened

_RELATIONS: dict[str | int, np.ufunc] = {
    "lt": np.less,
    "gt": np.greater,
    "eq": np.equal,
    "le": np.less_equal,
    "ge": np.greater_equal,
    "ne": np.not_equal,
}


def _packed(bits: Array) -> Array:
    return np.packbits(bits.reshape(-1), bitorder="little")


def _unpacked(data: Array) -> Array:
    return np.unpackbits(data, bitorder="little").view(np.bool_)


def holds(relation: str | int, call: Call) -> Array:
    left, right = call.ins
    return _RELATIONS[relation](widened(left), widened(right.astype(left.dtype)))


def _compare(call: Call) -> Sequence[Array]:
    return (_packed(holds(call.options["relation"], call)),)


def _spread_compare(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    """A byte counts as defined if a bit is: kernels round counts up, and use the bits they need."""
    return (_packed(~(undefined[0] | undefined[1])) == 0,)


def _by_lane(call: Call, operands: Sequence[Array], bit: Callable[[Array, Array], Array]) -> Array:
    """Each piece has two views and their numbering. The bits of other lanes are 0."""
    bits = np.zeros(8 * call.outs[0].shape[0], np.bool_)
    for n in range(0, len(operands), 5):
        bits[lane_numbers(operands[n].shape, call.ins[n + 2 : n + 5])] = bit(*operands[n : n + 2])
    return _packed(bits)


def _compare_lanes(call: Call) -> Sequence[Array]:
    return (_by_lane(call, call.ins, _RELATIONS[call.options["relation"]]),)


def _spread_compare_lanes(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (_by_lane(call, undefined, lambda left, right: ~(left | right)) == 0,)


def choice(condition: Callable[[Call, Array, bool], Array]) -> Meaning:
    """`condition` spreads the first input, or which of it is undefined, over the result."""

    def compute(call: Call) -> Sequence[Array]:
        then, otherwise = (each.astype(call.outs[0].dtype, copy=False) for each in call.ins[1:3])
        return (np.where(condition(call, call.ins[0], False), then, otherwise),)

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        chosen = np.where(condition(call, call.ins[0], False), undefined[1], undefined[2])
        return (chosen | condition(call, undefined[0], True),)

    return Meaning(compute, spread)


def _bit_of_each_lane(call: Call, data: Array, is_by_byte: bool) -> Array:
    """Bits that are too few for all lanes are used again."""
    bits = data.repeat(8) if is_by_byte else _unpacked(data)
    return bits.take(lane_numbers(call.outs[0].shape, call.ins[3:]), mode="wrap")


def _table_places(call: Call) -> Array:
    table, offsets = call.ins
    places, within = np.divmod(offsets.view(np.uint32), table.itemsize)
    if (wrong := offsets[(places >= table.size) | (within != 0)]).size:
        raise OperandError(f"no element starts at byte {wrong[0]} of a source of {table.nbytes}")
    return places


def _gather_bytes(call: Call) -> Sequence[Array]:
    return (call.ins[0][_table_places(call)].view(call.outs[0].dtype),)


def _spread_gather_bytes(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    return (undefined[0][_table_places(call)] | undefined[1],)


def _rows(repeats: Array) -> Array:
    """With a block stride, a repeat has two axes."""
    return repeats.reshape(len(repeats), -1) if repeats.ndim > 2 else repeats


def _every_nth(call: Call, operands: Sequence[Array]) -> Sequence[Array]:
    return (_rows(operands[0])[:, int(call.options["first"]) :: int(call.options["step"])],)


def _compressed(call: Call, operands: Sequence[Array]) -> tuple[Array, int]:
    """The kept elements, followed by what the result held before."""
    values, bits, pitch, _ = call.ins
    numbers = lane_numbers(_rows(values).shape, [np.array(0), pitch])
    kept = _rows(operands[0])[_unpacked(bits)[numbers]]
    if kept.size > operands[3].size:
        raise OperandError(f"it keeps {kept.size} elements, and has room for {operands[3].size}")
    return np.concatenate([kept, operands[3][kept.size :]]), kept.size


def _compress(call: Call) -> Sequence[Array]:
    result, count = _compressed(call, call.ins)
    return (result, np.array(count))[: len(call.outs)]


def _spread_compress(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
    is_unsure = np.asarray(undefined[1].any())
    return (_compressed(call, undefined)[0] | is_unsure, is_unsure)[: len(call.outs)]


ROWS: dict[str, Meaning] = {
    "compare_to_bits": Meaning(_compare, _spread_compare),
    "compare_lanes": Meaning(_compare_lanes, _spread_compare_lanes),
    "select_by_bits": choice(_bit_of_each_lane),
    "where": choice(lambda _call, mask, _is_by_byte: mask != 0),
    "gather_bytes": Meaning(_gather_bytes, _spread_gather_bytes),
    "every_nth": blind_move(_every_nth),
    "compress": Meaning(_compress, _spread_compress),
}
