"""Which core runs an op that no section covers, in a kernel that has work for both kinds.

PTOAS wraps each top-level op in the section that its memories or pipes imply. It adds no signal
between the two programs that result.
"""

from collections.abc import Iterator
from weakref import WeakKeyDictionary

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from ascendir.dialects import pto
from ascendir.dialects.aicore.signal_rules import CUBE_AND_VECTORS
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.lowering.calls import CallGraph, nested_ops

_PIPE_OWNERS = {Pipe.V: Core.VECTOR, Pipe.M: Core.CUBE, Pipe.MTE1: Core.CUBE, Pipe.FIX: Core.CUBE}
_TILE_USERS = (pto.TileOp, pto.GetValOp, pto.TransferOp, pto.CollectiveOp)

_found = WeakKeyDictionary[CallGraph, dict[FuncOp, dict[Operation, Core]]]()


def core_of(op: Operation, graph: CallGraph) -> Core | None:
    """The one kind of core that runs a section, or a call of a function with a kind."""
    return pto.only_core(graph.callees[op] if isinstance(op, CallOp) else op)


def declared_core(kernel: Operation | None) -> Core | None:
    """The kind that is given to the op, or to a section, function or module around it."""
    return kernel and (pto.only_core(kernel) or declared_core(kernel.parent_op()))


def implied_cores(kernel: FuncOp, graph: CallGraph) -> dict[Operation, Core]:
    """The kernel's top-level ops that only one kind of core runs, though no section says so."""
    known = _found.setdefault(graph, {})
    if kernel not in known:
        known[kernel] = {} if declared_core(kernel) else _infer(kernel, graph)
    return known[kernel]


def ops_within(op: Operation, graph: CallGraph) -> Iterator[Operation]:
    """The op itself, those in its regions, and those that they call."""
    for inner in (op, *nested_ops(op)) if op.regions else (op,):
        yield inner
        if isinstance(inner, CallOp):
            yield from graph.reachable_ops(graph.callees[inner])


def _infer(kernel: FuncOp, graph: CallGraph) -> dict[Operation, Core]:
    implied: dict[Operation, Core] = {}
    present: set[Core] = set()
    for op in kernel.body.block.ops:
        ops = list(ops_within(op, graph))
        if written := {core for inner in ops if (core := core_of(inner, graph))}:
            present |= written
        elif len(needed := {core for inner in ops if (core := needed_core(inner))}) == 1:
            present |= needed
            (implied[op],) = needed
    return implied if len(present) > 1 else {}


def needed_core(op: Operation) -> Core | None:
    """The kind of core that has the memories or pipes of the op itself."""
    if isinstance(op, _TILE_USERS):
        spaces = {v.type.space for v in op.operands if isinstance(v.type, pto.TileBufType)}
        if Space.UB in spaces and spaces <= {Space.UB, Space.L1}:
            return Core.VECTOR
        return Core.CUBE if spaces else None
    if isinstance(op, pto.FlagOp):
        pipes = [op.src_pipe.pipe, op.dst_pipe.pipe]
    elif isinstance(op, pto.EventOp):
        pipes = [op.src_op.pipe, op.dst_op.pipe]
    else:
        pipes = [op.pipe.pipe] if isinstance(op, pto.CrossCoreFlagOp) else []
    return next((core for pipe, core in _PIPE_OWNERS.items() if pipe in pipes), None)


def joins_both_kinds(op: Operation) -> bool:
    """Whether it is sync between a cube core and vector cores. A wait does not say with whom."""
    if isinstance(op, pto.SyncSetOp):
        return op.ffts_mode is None or op.ffts_mode.value.data == CUBE_AND_VECTORS
    if isinstance(op, pto.SyncAllOp):
        return op.core_type.data == "mix"
    return isinstance(op, pto.QueueOp | pto.SetIntraBlockOp | pto.WaitIntraBlockOp)
