"""Live intervals, as for linear scan: from which step to which each allocation holds data.

Steps number the ops in program order, with calls expanded. A flow-insensitive points-to analysis
says which values may name an allocation. Its range covers every use of those, and all of each loop
around which its data may be carried.

This runs on the source, before tiles have the addresses that lowering needs, and takes a tile as a
whole. `multibuffer/values.py` starts from those addresses, and splits a tile by its bytes.
"""

from collections import ChainMap, Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, product
from math import prod

from xdsl.dialects import scf
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Operation, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.integers import constant_of
from ascendir.dialects.pto import Role
from ascendir.dialects.target import Chip
from ascendir.dialects.value_flow import incoming_values, yielded
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.worklist import reachable

_LOOPS = (scf.ForOp, scf.WhileOp)
_TILES = (pto.TileBufType, pto.MultiTileBufType)
_PINNING = (pto.AssignOp, pto.BuildAsyncSessionOp, pto.SetQuantVectorOp, pto.TileAddressOp)
"""After these, a tile's bytes may be used by ops that do not name it."""
_OVERWRITTEN = (Role.DEST, Role.TMP)
_PARTIAL_WRITES = ("set_element", "gather_compare", "gather_mask", "merge_lists")
_LINE_WRITES = ("iota", "row_sum", "row_max", "col_sum", "col_max")


@dataclass
class LiveRange:
    first: int
    last: int

    def include(self, first: int, last: int) -> None:
        self.first, self.last = min(self.first, first), max(self.last, last)


def live_ranges(
    kernel: FuncOp, graph: CallGraph, chip: Chip | None = None, *, is_tight: bool = False
) -> tuple[dict[Operation, LiveRange], list[Operation]]:
    """The range of each allocation that is used, and the op at each step.

    With a chip, a tmp that it leaves alone is not used. If `is_tight`, a tile holds nothing from
    before its allocation. Otherwise one that is allocated in a loop may keep data for the next
    iteration, as it would at an address of its own.
    """
    named = _allocations_named(graph.reachable_ops(kernel), graph)
    walk = _Walk(graph, named, chip, _fresh_allocations(named) if is_tight else set())
    walk.visit(kernel.body.block)
    for allocation, loops in walk.loops_of_first_use.items():
        # What is read after a loop may have been written in any of its iterations.
        live = walk.ranges[allocation]
        live.first = min([live.first, *(loop.first for loop in loops if live.last > loop.last)])
    for allocation in walk.pinned:
        walk.ranges[allocation] = LiveRange(0, len(walk.steps))
    return walk.ranges, walk.steps


def _flows(op: Operation, graph: CallGraph) -> Iterable[tuple[SSAValue, SSAValue]]:
    """Pairs of a value and another that may name its memory."""
    if isinstance(op, CallOp):
        body = graph.callees[op].body.block
        return zip((*op.operands, *yielded(body)), (*body.args, *op.results), strict=False)
    if op.regions:
        args = (arg for region in op.regions for block in region.blocks for arg in block.args)
        return ((each, value) for value in (*args, *op.results) for each in incoming_values(value))
    return product(op.operands, op.results)


def _allocations_named(
    ops: Sequence[Operation], graph: CallGraph
) -> dict[SSAValue, set[Operation]]:
    followers: dict[SSAValue, list[SSAValue]] = {}
    for op in ops:
        for source, follower in _flows(op, graph):
            if isinstance(follower.type, _TILES):
                followers.setdefault(source, []).append(follower)
    named: dict[SSAValue, set[Operation]] = {}
    for op in (op for op in ops if isinstance(op, pto.AllocOp)):
        for value in reachable(list[SSAValue](op.results), lambda value: followers.get(value, ())):
            named.setdefault(value, set()).add(op)
    return named


def _fresh_allocations(named: dict[SSAValue, set[Operation]]) -> set[Operation]:
    """Those whose handle no loop around them passes on, to its next iteration or as a result."""
    fresh = {allocation for allocations in named.values() for allocation in allocations}
    for value, allocations in named.items():
        loop = value.owner.parent_op() if isinstance(value.owner, Block) else value.owner
        if isinstance(loop, _LOOPS):
            fresh -= {each for each in allocations if not _is_before(each, loop)}
    return fresh


def _is_before(allocation: Operation, loop: Operation) -> bool:
    """False for one in another function, which the loop may call."""
    scope = allocation.parent_op()
    return scope is not None and scope.is_ancestor(loop) and not loop.is_ancestor(allocation)


@dataclass
class _Loop:
    first: int
    carried: set[Operation]
    """Allocations that an iteration may read before it has overwritten them."""
    last: int = 0


class _Walk:
    def __init__(
        self,
        graph: CallGraph,
        named: dict[SSAValue, set[Operation]],
        chip: Chip | None,
        fresh: set[Operation],
    ) -> None:
        self._fresh = fresh
        self._chip = chip
        self._graph = graph
        self._named = named
        self._handle_counts = Counter[Operation | Block](chain.from_iterable(named.values()))
        self._loops: list[_Loop] = []
        self._overwritten_at = ChainMap[Operation | Block, int]()
        """On every path to here: the step of a write that left nothing of the earlier data."""
        self.ranges: dict[Operation, LiveRange] = {}
        self.loops_of_first_use: dict[Operation, tuple[_Loop, ...]] = {}
        self.pinned: set[Operation] = set()
        self.steps: list[Operation] = []

    def visit(self, block: Block) -> None:
        for op in block.ops:
            self.steps.append(op)
            if isinstance(op, CallOp):
                self.visit(self._graph.callees[op].body.block)
            elif op.regions:
                self._visit_regions(op)
            elif isinstance(op, pto.TileOp):
                self._visit_tile_op(op)
            elif op in self._fresh:
                self._overwritten_at[op] = len(self.steps) - 1
            elif isinstance(op, pto.PopOp) and self._handle_counts[op.tile.owner] == 1:
                # From here on the handle names a slot of the queue.
                self._use(op.tile, reads=False)
                self._overwritten_at[op.tile.owner] = len(self.steps) - 1
            elif isinstance(op, _PINNING):
                self.pinned |= self._named.get(op.operands[0], set())
            elif not _only_names(op):
                for operand in op.operands:
                    self._use(operand, reads=True)

    def _visit_regions(self, op: Operation) -> None:
        is_loop = isinstance(op, _LOOPS)
        if is_loop:
            self._loops.append(_Loop(len(self.steps) - 1, set()))
        for region in op.regions:
            for block in region.blocks:
                outer = self._overwritten_at
                self._overwritten_at = outer.new_child()
                self.visit(block)
                self._overwritten_at = outer
        if is_loop:
            loop = self._loops.pop()
            loop.last = len(self.steps) - 1
            for allocation in loop.carried:
                self.ranges[allocation].include(loop.first, loop.last)

    def _visit_tile_op(self, op: pto.TileOp) -> None:
        operands = list(zip(op.roles, op.operands, strict=True))
        for role, operand in operands:
            if role is not Role.TMP or self._chip is None or op.writes_tmp(self._chip):
                self._use(operand, reads=role not in _OVERWRITTEN)
        for role, operand in operands:
            if role is Role.DEST and _overwrites(op, operand):
                self._overwritten_at[operand.owner] = len(self.steps) - 1

    def _use(self, value: SSAValue, *, reads: bool) -> None:
        step = len(self.steps) - 1
        for allocation in self._named.get(value, ()):
            self.ranges.setdefault(allocation, LiveRange(step, step)).include(step, step)
            self.loops_of_first_use.setdefault(allocation, tuple(self._loops))
            if reads:
                # The outermost loop that began after the last overwrite covers the inner ones.
                since = self._overwritten_at.get(allocation, -1)
                if loop := next((loop for loop in self._loops if loop.first > since), None):
                    loop.carried.add(allocation)


def _only_names(op: Operation) -> bool:
    """Whether the op handles tiles without touching their memory."""
    return isinstance(
        op,
        scf.YieldOp
        | scf.ConditionOp
        | pto.YieldOp
        | pto.ValidExtentOp
        | pto.SetValidShapeOp
        | pto.GetValidShapeOp,
    ) or any(isinstance(result.type, _TILES) for result in op.results)


def _overwrites(op: pto.TileOp, dest: SSAValue) -> bool:
    """Whether the op is known to write the whole of an allocation."""
    if not isinstance(dest.owner, pto.AllocTileOp) or op.operation in _PARTIAL_WRITES:
        return False
    tile = dest.owner.result.type
    if op.operation in _LINE_WRITES and 1 not in (tile.rows, tile.cols):
        return False
    # Some ops take their bounds from a source, so a smaller one may leave part of `dest` alone.
    operands = op.operands_in(Role.DEST, Role.SOURCE, Role.GLOBAL_SOURCE)
    if op.operation == "copy" and min(map(_elements, operands)) < _elements(dest):
        return False
    return all(map(_is_all_valid, operands))


def _elements(value: SSAValue) -> int:
    """Zero if the number is unknown."""
    if isinstance(value.type, pto.TileBufType):
        return value.type.rows * value.type.cols
    assert isinstance(value.type, pto.ShapedType)
    return prod(length or 0 for length in value.type.shape)


def _is_all_valid(value: SSAValue) -> bool:
    tile, owner = value.type, value.owner
    if not isinstance(tile, pto.TileBufType) or tile.valid_shape == (tile.rows, tile.cols):
        return True
    if not isinstance(owner, pto.AllocTileOp):
        return False
    if any(isinstance(use.operation, pto.SetValidShapeOp | CallOp) for use in value.uses):
        return False
    operands = (owner.valid_row, owner.valid_col)
    valid = (
        constant_of(operand) if static is None and operand else static
        for static, operand in zip(tile.valid_shape, operands, strict=True)
    )
    return tuple(valid) == (tile.rows, tile.cols)
