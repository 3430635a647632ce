"""`--verify-sync`: every kernel is proved, faulty or not proved."""

from dataclasses import dataclass, replace

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import position_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths import too_many_paths
from ascendir.passes.base import KernelPass
from ascendir.passes.build import build
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Note,
    Severity,
    Status,
    status_of,
)
from ascendir.passes.options import BuildOptions
from ascendir.passes.verify.bookkeeping import bookkeeping_faults
from ascendir.passes.verify.flags import flag_faults
from ascendir.passes.verify.hardware import hardware_faults
from ascendir.passes.verify.pool import pool_faults
from ascendir.passes.verify.races import race_faults
from ascendir.passes.verify.scalar_cache import unflushed_stores
from ascendir.passes.verify.undefined_data import undefined_results
from ascendir.passes.verify.verdict import leaves_doubt, proved
from ascendir.passes.verify.wrapping import wrapping_tests

_PATH_CODES = (
    Code.RACE,
    Code.DEADLOCK,
    Code.FLAG_REUSE,
    Code.FLAG_LEAK,
    Code.QUEUE,
    Code.PROGRAMMING_MODEL,
)


@dataclass(frozen=True)
class VerifySyncPass(KernelPass, BuildOptions):
    """Proves the synchronization for every trip count and branch. It changes nothing."""

    name = "verify-sync"
    changes_ir = False

    def run(self, module: ModuleOp) -> list[Finding]:
        built = build(module, self)
        try:
            analyses = built.analyses
        except FindingsError as error:
            raise FindingsError(*built.findings, *error.findings) from None
        if not analyses:
            message = "there is no kernel to check: no function has a body"
            return [Finding(Code.PROVED, message, position_of(module), severity=Severity.REMARK)]
        findings = list(built.findings)
        for analysis in analyses:
            found = check(analysis)
            if not any(map(leaves_doubt, found)) and status_of(built.findings) is Status.OK:
                found.append(proved(analysis, built))
            findings += found
        if self.warn_redundant and status_of(findings) is Status.OK:
            # Not at the top: pruning imports this module to check its results.
            from ascendir.passes.sync.prune_sync import needless_sync, warnings_for

            findings += warnings_for(needless_sync(module, built, findings))
        return list(dict.fromkeys(findings))


def check(analysis: Analysis) -> list[Finding]:
    of_data = [*unflushed_stores(analysis), *undefined_results(analysis), *wrapping_tests(analysis)]
    return _all_faults(analysis, [*race_faults(analysis), *of_data])


def check_without_races(analysis: Analysis) -> list[Finding]:
    """The faults that no added sync can mend."""
    return _all_faults(analysis, [])


def _all_faults(analysis: Analysis, more: list[Finding]) -> list[Finding]:
    """In source order. Errors that may lie on an impossible path give way to one `not-proved`."""
    findings = [
        *hardware_faults(analysis),
        *flag_faults(analysis),
        *pool_faults(analysis),
        *bookkeeping_faults(analysis),
        *more,
    ]
    blurred_at = analysis.graph.blurred_at
    doubtful = [
        finding
        for finding in findings
        if blurred_at and finding.code in _PATH_CODES and finding.severity is Severity.ERROR
    ]
    if blurred_at and doubtful:
        unproved = too_many_paths(analysis.kernel, blurred_at)
        first = Note(f"not ruled out: {doubtful[0].message}", doubtful[0].position)
        findings = [finding for finding in findings if finding not in doubtful]
        findings.append(replace(unproved, notes=(first, *unproved.notes)))
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.position or ("", 0, 0))
