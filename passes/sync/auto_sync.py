"""`--auto-sync`: plan on a lowered copy, write into the author's IR, and check the result anew."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects.location import position_of
from ascendir.dialects.target import Chip
from ascendir.passes.analysis.module import Analysis, analyze
from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Status, status_of
from ascendir.passes.lowering import chip_of
from ascendir.passes.memory import place_tiles
from ascendir.passes.sync.plan import Item
from ascendir.passes.sync.planner import closing_barrier, plan
from ascendir.passes.sync.pruning import needless_parts
from ascendir.passes.sync.shared import shared_items
from ascendir.passes.sync.spelling import spelling_of
from ascendir.passes.sync.writer import Writer
from ascendir.passes.verify import check, check_without_races


@dataclass(frozen=True)
class AutoSyncPass(KernelPass):
    """Adds the flags and barriers that are missing, after placing tiles that have no address."""

    name = "auto-sync"

    target: str | None = None
    may_alias: tuple[str, ...] = ()
    explain: bool = False

    def run(self, module: ModuleOp) -> list[Finding]:
        chip, spelling = chip_of(module, self.target), spelling_of(module)
        place_tiles(module, chip)
        plans = self._plans(module, chip)
        while shared := shared_items(plans):
            for analysis, items in shared:
                Writer(analysis, spelling, explains=self.explain).write(items)
            plans = self._plans(module, chip)
        written: dict[Operation, Item] = {}
        for analysis, items in plans:
            writer = Writer(analysis, spelling, explains=self.explain)
            writer.write(items)
            if closing_barrier(analysis.kernel) is None:
                writer.close()
            written |= writer.written
        del plans
        analyses = analyze(module, chip, self.may_alias)
        if needless := [op for each in analyses for op in needless_parts(each, written)]:
            places = [(op, _detach(op)) for op in needless]
            try:
                findings = _verify(module, analyze(module, chip, self.may_alias))
            except FindingsError:
                # The proof may have told trips apart only for the sake of those very ops.
                for op, place in reversed(places):
                    Rewriter.insert_op(op, place)
            else:
                for op in needless:
                    op.erase()
                return findings
        return _verify(module, analyses)

    def _plans(self, module: ModuleOp, chip: Chip) -> list[tuple[Analysis, list[Item]]]:
        analyses = analyze(module, chip, self.may_alias)
        faults = [finding for analysis in analyses for finding in check_without_races(analysis)]
        if status_of(faults) is not Status.OK:
            raise FindingsError(*faults)
        return [(analysis, plan(analysis)) for analysis in analyses]


def _detach(op: Operation) -> InsertPoint:
    """Returns the place that it had."""
    place = InsertPoint.after(op)
    op.detach()
    return place


def _verify(module: ModuleOp, analyses: list[Analysis]) -> list[Finding]:
    findings = [finding for analysis in analyses for finding in check(analysis)]
    if wrong := [f for f in findings if f.status is Status.FAULT or f.code is Code.POSSIBLE_RACE]:
        message = "the sync that was planned for this kernel fails verification"
        note = Note("this is a bug in Ascendir: please report it with the input")
        raise FindingsError(Finding(Code.INTERNAL, message, position_of(module), (note,)), *wrong)
    if status_of(findings) is not Status.OK:
        raise FindingsError(*findings)
    return findings
