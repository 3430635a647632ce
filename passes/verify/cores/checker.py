"""Runs every check across the cores of one launch."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ascendir.dialects.target import Core
from ascendir.passes.analysis.conflicts import is_claim
from ascendir.passes.analysis.cores.certainty import meets_for_certain
from ascendir.passes.analysis.cores.protocol import Protocol
from ascendir.passes.analysis.cores.races import Races
from ascendir.passes.analysis.cores.team import Team, flag_of_other_kind
from ascendir.passes.analysis.happens_before import Race
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.tree import Access, CrossCoreOp
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.verify.reporting import finding_at


class CoresCheck:
    def __init__(self, analyses: Sequence[Analysis], *, only_halves: bool = False) -> None:
        self.team, self._only_halves = Team(analyses), only_halves
        is_half = len(analyses) == 1 and not self.team.has_tiling
        self._unanswered = flag_of_other_kind(analyses[0].kernel) if is_half else None
        """The other half of a PTO kernel may be compiled from another file."""
        self._orders: dict[tuple[Access, Access], bool] = {}

    @cached_property
    def races(self) -> Races:
        return Races(self.team, only_halves=self._only_halves)

    @cached_property
    def has_waits(self) -> bool:
        statements = (each for a in self.team.analyses for each in a.kernel.body.walk())
        return any(isinstance(each, CrossCoreOp) and each.waits for each in statements)

    def orders(self, analysis: Analysis, race: Race) -> bool:
        """Whether a race within a core is none, given the other cores.

        What fills a claimed slot is the other core's write, which is checked as such.
        """
        if self._unanswered:
            return False
        if is_claim(race.later):
            return True
        pair = race.earlier.statement, race.later.statement
        if pair not in self._orders:
            self._orders[pair] = self.races.orders(analysis, *pair)
        return self._orders[pair]

    def is_proved(self) -> bool:
        is_suspect = any(self.races.rivalries()) or Protocol(self.races.cuts).doubts()
        return not (is_suspect or self.races.cuts.channels.unfollowed)

    def findings(self) -> list[Finding]:
        team = self.team
        is_alone = len(team.roles) == 1 and not team.has_many_blocks
        if self._unanswered:
            return [_missing_half(team.analyses[0], self._unanswered)]
        if is_alone and not self.races.cuts.channels.is_used:
            return []
        channels = self.races.cuts.channels
        doubts, rivalries = Protocol(self.races.cuts).doubts(), list(self.races.rivalries())
        if not (doubts or rivalries or channels.is_used):
            return []
        # Imported late, so that a clean kernel does not pay for it.
        from ascendir.passes.verify.cores.races import RaceReport, pair_of
        from ascendir.passes.verify.cores.search import Search
        from ascendir.passes.verify.cores.signals import (
            oversubscription,
            signal_faults,
            unfollowed_waits,
        )

        certain = [each for each in rivalries if meets_for_certain(self.races, each)]
        search, report = Search(channels, [*map(pair_of, certain)]), RaceReport(self.races)
        findings = [*oversubscription(channels), *signal_faults(team, doubts, search)]
        faulty: set[object] = set()
        for each in certain:
            if (each.parties not in faulty) and (finding := report.shown(each, search)):
                faulty |= {each.memory, each.parties}
                findings.append(finding)
        for each in rivalries:
            if each.memory not in faulty and not channels.unfollowed:
                faulty.add(each.memory)
                findings.append(report.doubt(each, is_certain=each in certain))
        return [*findings, *unfollowed_waits(channels)]


def _missing_half(analysis: Analysis, flag: CrossCoreOp) -> Finding:
    other = Core.CUBE if analysis.kernel.core is Core.VECTOR else Core.VECTOR
    message = (
        f"{analysis.name_of(flag)} needs a {other} core, whose function is not known, so the order "
        "between cores is not proved"
    )
    hint = Note("check a module that has just these two functions")
    finding = finding_at(analysis, flag, Code.NOT_PROVED, message, hint)
    return replace(finding, severity=Severity.WARNING)
