"""Writes down which core runs a flag, where the author left the core to be inferred.

PTOAS infers a function's kind, or else a section for each top-level op. It refuses the function
if that meets a flag on a pipe that both kinds of core have, such as MTE2.
"""

from collections.abc import Mapping
from itertools import groupby

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import pto
from ascendir.dialects.pto.attributes import KernelKindAttr
from ascendir.dialects.target import Core
from ascendir.passes.lowering.calls import CallGraph, nested_ops
from ascendir.passes.lowering.pto.sections import (
    core_of,
    declared_core,
    needed_core,
    ops_within,
)

_SYNC = (pto.FlagOp, pto.SetFlagDynOp, pto.WaitFlagDynOp, pto.BarrierOp)


def section_of(core: Core, ops: list[Operation]) -> Operation:
    section = pto.SectionCubeOp if core is Core.CUBE else pto.SectionVectorOp
    return section.create(regions=[Region(Block(ops))], location=ops[0].location)


def make_cores_explicit(graph: CallGraph, programs: Mapping[FuncOp, set[Core]]) -> None:
    """`programs` has the kinds of core that run each kernel."""
    runners: dict[FuncOp, set[Core]] = {}
    for kernel, cores in programs.items():
        for core in cores:
            _note_runner(kernel, core, graph, runners)
    kinds: dict[FuncOp, Core] = {}
    for function, cores in runners.items():
        if declared_core(function):
            continue
        if len(cores) == 1 and not any(map(pto.only_core, nested_ops(function))):
            (kinds[function],) = cores
        else:
            _add_sections(function, graph)
    for function, core in kinds.items():
        if _has_flags(function) and not declared_core(function):
            _holder_of_kind(function, kinds).attributes[KernelKindAttr.name] = KernelKindAttr(
                core.value
            )


def _note_runner(
    function: FuncOp, core: Core, graph: CallGraph, runners: dict[FuncOp, set[Core]]
) -> None:
    if core in runners.setdefault(function, set()):
        return
    runners[function].add(core)
    for call in graph.calls_in(function):
        callee = graph.callees[call]
        needed = {needed_core(op) for op in graph.reachable_ops(callee)} - {None}
        is_skipped = declared_core(call) not in (None, core) or needed == set(Core) - {core}
        if not is_skipped:
            _note_runner(callee, core, graph, runners)


def _has_flags(op: Operation) -> bool:
    return any(isinstance(inner, pto.FlagOp) for inner in nested_ops(op))


def _holder_of_kind(function: FuncOp, kinds: Mapping[FuncOp, Core]) -> Operation:
    """Where PTOAS would put it. Only a function's own kind guards its C++ with the core's macro."""
    module = function.parent_op()
    assert isinstance(module, ModuleOp)
    is_uniform = all(
        isinstance(op, FuncOp)
        and kinds.get(op) is kinds[function]
        and any(needed_core(each) for each in nested_ops(op) if not isinstance(each, _SYNC))
        for op in module.ops
    )
    return module if is_uniform else function


def _add_sections(function: FuncOp, graph: CallGraph) -> None:
    """Wraps the runs of top-level ops that PTOAS would wrap, if our sync now keeps it from that."""
    tops = [(op, _sole_core(op, graph)) for op in function.body.block.ops]
    for core, group in groupby(tops, key=lambda top: top[1]):
        run = [op for op, _ in group]
        bare = [op for op in run if not isinstance(op, pto.SectionOp)]
        # A result cannot leave the section that PTOAS would end at our flags.
        is_hindered = any(_holds_sync(op) or any(r.uses for r in op.results) for op in bare)
        if core and is_hindered and _keeps_its_results(run):
            _wrap(run, core)


def _sole_core(top: Operation, graph: CallGraph) -> Core | None:
    """None for an author's section too, which stays as it is."""
    if isinstance(top, pto.SectionOp):
        return top.CORE if _is_only_sync(top) else None
    ops = list(ops_within(top, graph))
    cores = {core for op in ops if (core := core_of(op, graph) or needed_core(op))}
    own = [top, *nested_ops(top)]
    is_sectioned = any(isinstance(op, pto.SectionOp) and not _is_only_sync(op) for op in own)
    has_work = any(needed_core(op) for op in own)
    return cores.pop() if len(cores) == 1 and has_work and not is_sectioned else None


def _is_only_sync(section: pto.SectionOp) -> bool:
    return all(isinstance(op, _SYNC) for op in section.body.ops)


def _holds_sync(op: Operation) -> bool:
    return any(isinstance(inner, pto.FlagOp | pto.SectionOp) for inner in nested_ops(op))


def _keeps_its_results(run: list[Operation]) -> bool:
    inside = {*run, *(inner for op in run for inner in nested_ops(op))}
    return all(use.operation in inside for op in run for r in op.results for use in r.uses)


def _wrap(run: list[Operation], core: Core) -> None:
    following = run[-1].next_op
    assert following is not None
    for op in run:
        op.detach()
    section = section_of(core, run)
    Rewriter.insert_op(section, InsertPoint.before(following))
    for inner in nested_ops(section):
        if isinstance(inner, pto.SectionOp):
            Rewriter.inline_block(inner.body.block, InsertPoint.before(inner))
            Rewriter.erase_op(inner)
