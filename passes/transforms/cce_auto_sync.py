"""`--cce-auto-sync`: writes BiSheng's sync into the kernel, and its log to a file."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects.location import position_of
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.base import KernelSource, SourcePass
from ascendir.passes.diagnostics import Code, Finding, invalid_input
from ascendir.passes.lowering import is_ascendc, is_pto_cpp
from ascendir.passes.options import BuildOptions, RewriteOptions
from ascendir.passes.sync.build import Build, build
from ascendir.passes.sync.compiler.plan import InsertedSync
from ascendir.passes.sync.insert.spelling import spelling_of
from ascendir.passes.sync.insert.writer import surroundings_of
from ascendir.passes.verify.checker import refusal
from ascendir.passes.verify.queues_and_requirements import bookkeeping_faults


@dataclass(frozen=True)
class CceAutoSyncPass(SourcePass, RewriteOptions):
    """Inserts exactly the flags and barriers that BiSheng would."""

    name = "cce-auto-sync"
    reports_old_lines = True

    def run_on_source(self, source: KernelSource) -> list[Finding]:
        return source.insert_compiler_sync(self)

    def run(self, module: ModuleOp) -> list[Finding]:
        built, spelling = _build(module, self), spelling_of(module)
        entries = [
            entry
            for compiler_sync in built.compiler_sync_by_function.values()
            for entry in compiler_sync.entries
        ]
        for _, origin, source, destination, flag_id in _without_copies(entries):
            ops = [spelling.barrier(source)]
            if source is not destination:
                ops = [
                    spelling.flag(raises, source, destination, flag_id) for raises in (True, False)
                ]
            for op in ops:
                op.location = origin.op.location
            ops = spelling.for_core(ops, Core.VECTOR, surroundings_of(origin))
            Rewriter.insert_op(ops, InsertPoint.before(origin.op))
        return [each for each in built.findings if each.code is not Code.PROGRAMMING_MODEL]


def sync_log(module: ModuleOp, options: BuildOptions) -> str:
    """What `--cce-auto-sync-log` writes. The vendor's header ends in two spaces."""
    built, lines = _build(module, options), list[str]()
    for function, compiler_sync in built.compiler_sync_by_function.items():
        kernel = built.lowered.origins[function].op
        assert isinstance(kernel, FuncOp)
        lines.append(f"The BiSheng Auto Sync log of {kernel.sym_name.data} :  ")
        for _, origin, source, destination, flag_id in _without_copies(compiler_sync.entries):
            position = position_of(origin.op)
            place = f"{Path(os.path.abspath(position.file))}:{position.line}" if position else "?"
            calls = [f"PipeBarrier<PIPE_{source}>()"]
            if source is not destination:
                flag = f"Flag<HardEvent::{source}_{destination}>(EVENT_ID{flag_id})"
                calls = [f"Set{flag}", f"Wait{flag}"]
            lines += [f"Position: {place} : line before insert sync : {call};" for call in calls]
    return "".join(f"{line}\n" for line in lines)


def _build(module: ModuleOp, options: BuildOptions) -> Build:
    if not is_ascendc(module) or is_pto_cpp(module):
        message = "BiSheng's auto-sync is for Ascend C only"
        raise invalid_input(message, position_of(module), "use --auto-sync for PTO")
    built = build(module, replace(options, cce_auto_sync=True))
    built.refuse_faults()
    faults = (each.finding for analysis in built.analyses for each in bookkeeping_faults(analysis))
    if any(each.code is Code.PROGRAMMING_MODEL and each.status for each in faults):
        raise refusal(built.analyses)
    return built


def _without_copies(entries: list[InsertedSync]) -> list[InsertedSync]:
    """A function that is inlined several times has one text."""
    distinct: dict[tuple[Operation, Pipe, Pipe], InsertedSync] = {}
    for entry in entries:
        distinct.setdefault((entry.origin.op, entry.source, entry.destination), entry)
    return list(distinct.values())
