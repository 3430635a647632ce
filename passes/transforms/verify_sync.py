"""`--verify-sync`: every kernel is proved, faulty or not proved."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import position_of
from ascendir.passes.analysis.cores.team import teams_of
from ascendir.passes.base import KernelSource, SourcePass
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Severity,
    Status,
    status_of,
)
from ascendir.passes.options import RewriteOptions
from ascendir.passes.sync.build import Build
from ascendir.passes.transforms.separately import build_each
from ascendir.passes.transforms.verdict import check_assumes, leaves_doubt, proved
from ascendir.passes.verify.checker import confirmed_findings
from ascendir.passes.verify.cores.checker import CoresCheck


@dataclass(frozen=True)
class VerifySyncPass(SourcePass, RewriteOptions):
    """Proves the synchronization for every trip count and branch. It changes nothing."""

    name = "verify-sync"
    changes_ir = False

    warn_redundant: bool = False
    """Whether it points at the sync that `prune-sync` would remove."""

    def run_on_source(self, source: KernelSource) -> list[Finding]:
        findings = self._check(source.module)[1]
        if self.warn_redundant and status_of(findings) is Status.OK:
            # The module would point at single copies of a statement.
            findings += source.find_redundant_sync(self)
        return findings

    def run(self, module: ModuleOp) -> list[Finding]:
        built, findings = self._check(module)
        if self.warn_redundant and status_of(findings) is Status.OK:
            # Imported late, so that a plain check does not pay for it.
            from ascendir.passes.sync.remove.confirmation import needless_sync, warnings_for

            findings += warnings_for(needless_sync(module, built, findings))
        return list(dict.fromkeys(findings))

    def _check(self, module: ModuleOp) -> tuple[Build, list[Finding]]:
        built, refusals = build_each(module, self)
        analyses = built.analyses
        if refusals and not analyses:
            raise FindingsError(*built.findings, *refusals)
        if not analyses:
            message = "there is no kernel to check: no function has a body"
            remark = Finding(Code.PROVED, message, position_of(module), severity=Severity.REMARK)
            return built, [remark]
        findings = list(built.findings)
        for team in teams_of(analyses):
            findings += _of_launch(CoresCheck(team), built)
        return built, list(dict.fromkeys((*findings, *refusals)))


def _of_launch(cores: CoresCheck, built: Build) -> list[Finding]:
    """A doubt between the cores withholds the proof of each."""
    is_ordered = cores.orders if cores.has_waits else None
    own = {each: confirmed_findings(each, is_ordered) for each in cores.team.analyses}
    findings = cores.findings()
    if any(status_of(each) is Status.FAULT for each in own.values()):
        # A call that the chip refuses sets nothing, and no launch gets past such a fault.
        findings = [each for each in findings if each.witness or not each.is_unconfirmed]
    is_clean = not any(map(leaves_doubt, findings)) and status_of(built.findings) is Status.OK
    for analysis, found in reversed(own.items()):
        if is_clean and not any(map(leaves_doubt, found)):
            findings = [*found, proved(analysis, built, cores), *findings]
        else:
            findings = [*found, *check_assumes(analysis), *findings]
    return findings
