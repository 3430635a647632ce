"""Coalescing: the ops whose result may take the very bytes of a source that they use last."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from xdsl.ir import Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.pto import Role
from ascendir.passes.memory.allocate.packing import Buffer

_SINGLE_PASS = frozenset(
    "abs add sub mul max min add_scalar sub_scalar mul_scalar max_scalar min_scalar".split()
    + "relu leaky_relu add_relu not and or shift_left_scalar shift_right_scalar".split()
)
"""These read each element before they write it. Others, such as `recip`, fill the result first."""

_Key = TypeVar("_Key", bound=Operation)


def in_place_leaders(
    buffers: Mapping[_Key, Buffer], steps: Sequence[Operation]
) -> dict[_Key, _Key]:
    """For each allocation, the first of the chain whose address it can have."""
    by_result: dict[SSAValue, _Key] = {op.results[0]: op for op in buffers}
    leaders = {op: op for op in buffers}
    for step, op in enumerate(steps):
        if not isinstance(op, pto.TileOp) or op.operation not in _SINGLE_PASS:
            continue
        (dest_value,), source_values = op.operands_in(Role.DEST), op.operands_in(Role.SOURCE)
        dest = by_result.get(dest_value)
        # A subview among the sources might overlap the result from another start.
        is_plain = all(isinstance(value.owner, pto.AllocTileOp) for value in source_values)
        if dest is None or buffers[dest].first != step or not is_plain:
            continue
        for value in source_values:
            source = by_result.get(value)
            if source and buffers[source].last == step and value.type == dest_value.type:
                leaders[dest] = leaders[source]
                break
    return leaders


def merge_chains(
    buffers: Mapping[_Key, Buffer], leaders: Mapping[_Key, _Key]
) -> dict[_Key, Buffer]:
    """One buffer for each chain, which lives as long as its last member."""
    chains = {op: buffer for op, buffer in buffers.items() if leaders[op] is op}
    for op, buffer in buffers.items():
        chain = chains[leaders[op]]
        chains[leaders[op]] = chain._replace(last=max(chain.last, buffer.last))
    return chains
