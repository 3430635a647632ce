"""`--auto-sync`: plan on a lowered copy, write into the author's IR, and check the result anew."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import position_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.base import KernelSource, SourcePass
from ascendir.passes.diagnostics import Code, Finding, Status, status_of
from ascendir.passes.lowering import chip_of, record_target
from ascendir.passes.memory.allocate.placement import place_tiles
from ascendir.passes.options import BuildOptions, RewriteOptions
from ascendir.passes.sync.build import Build, build
from ascendir.passes.sync.insert.plan import Item
from ascendir.passes.sync.insert.planner import closing_barrier, plan
from ascendir.passes.sync.insert.shared_functions import shared_items
from ascendir.passes.sync.insert.spelling import JoinsHalves, NamesCores, spelling_of
from ascendir.passes.sync.insert.writer import Writer
from ascendir.passes.sync.validation import (
    failed_validation,
    findings_of,
    without_faults,
)
from ascendir.passes.verify.checker import check_without_races, refusal


@dataclass(frozen=True)
class AutoSyncPass(SourcePass, RewriteOptions):
    """Adds the flags and barriers that are missing, after placing tiles that have no address."""

    name = "auto-sync"

    def run_on_source(self, source: KernelSource) -> list[Finding]:
        return source.insert_sync(self)

    def run(self, module: ModuleOp) -> list[Finding]:
        return synchronize(module, self)


def synchronize(module: ModuleOp, options: BuildOptions) -> list[Finding]:
    place_tiles(module, chip_of(module, options.target))
    built = build(module, options)
    has_halves = len({each.kernel.core for each in built.analyses}) > 1
    if has_halves and isinstance(spelling := spelling_of(module), JoinsHalves):
        return without_faults(_synchronize_halves(built, spelling))
    return without_faults(_synchronize_cores(built)[1])


def _synchronize_halves(built: Build, spelling: JoinsHalves) -> list[Finding]:
    # Imported late, so that a kernel for one kind of core does not pay for it.
    from ascendir.passes.sync import halves

    _refuse_faults(built)
    joined = list(halves.join_halves(built, spelling))
    built, findings = _synchronize_cores(build(built.source, built.options) if joined else built)
    faults = halves.faults_between_halves(built)
    findings += () if faults else halves.faults_between_blocks(built)
    for each in () if faults else joined:
        halves.prune_handshakes(built, each, spelling)
    return [*(each.remark for each in joined), *findings, *faults]


def _synchronize_cores(built: Build) -> tuple[Build, list[Finding]]:
    findings, wrong = _verify(built := _write_plans(built))
    # A proof's effort is bounded, so the new one may leave open what the plan's had ruled out.
    if wrong and all(each.code is Code.POSSIBLE_RACE for each in wrong):
        findings, wrong = _verify(built := _write_plans(build(built.source, built.options)))
    if wrong:
        message = "the sync that was planned for this kernel fails verification"
        raise failed_validation(message, position_of(built.source), wrong)
    return built, findings


def _write_plans(built: Build) -> Build:
    module, options = built.source, built.options
    spelling, plans = spelling_of(module), _plans(built)
    adds_sync = any(items for _, items in plans)
    while shared := shared_items(plans):
        for analysis, items in shared:
            Writer(analysis, spelling, explains=options.explain).write(items)
        plans = _plans(built := build(module, options))
    is_changed = False
    for analysis, items in plans:
        writer = Writer(analysis, spelling, explains=options.explain)
        writer.write(items)
        if is_open := spelling.closes and closing_barrier(analysis.kernel) is None:
            writer.close()
        is_changed |= is_open or bool(items)
    if adds_sync and isinstance(spelling, NamesCores):
        spelling.name_cores(built.lowered)
    if is_changed or adds_sync:
        del plans, built
        built = build(module, options)
    record_target(module, options.target)
    return built


def _refuse_faults(built: Build) -> None:
    built.refuse_faults()
    if status_of(f for each in built.analyses for f in check_without_races(each)) is not Status.OK:
        raise refusal(built.analyses)


def _plans(built: Build) -> list[tuple[Analysis, list[Item]]]:
    _refuse_faults(built)
    return [(analysis, plan(analysis)) for analysis in built.analyses]


def _verify(built: Build) -> tuple[list[Finding], list[Finding]]:
    """All findings, and those that the plan should have ruled out."""
    findings = findings_of(built)
    # The lowering's doubts concern other cores and engines, which no flag orders.
    doubts = {f for f in findings if f.code is Code.POSSIBLE_RACE}.difference(built.findings)
    wrong = [f for f in findings if f.status is Status.FAULT or f in doubts]
    if wrong and any(each.graph.slices is not None for each in built.analyses):
        # The plan may rest on a chain of flags that no affordable slice holds.
        built.join_slices()
        return _verify(built)
    return findings, wrong
