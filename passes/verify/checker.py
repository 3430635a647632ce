"""Runs every check on one analyzed kernel."""

from dataclasses import replace

from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.exploration import too_many_paths
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    Note,
    Severity,
)
from ascendir.passes.verify.flags import flag_faults
from ascendir.passes.verify.hardware import hardware_faults
from ascendir.passes.verify.pool import pool_faults
from ascendir.passes.verify.queues_and_requirements import bookkeeping_faults
from ascendir.passes.verify.races import race_faults
from ascendir.passes.verify.scalar_cache import unflushed_stores
from ascendir.passes.verify.undefined_data import undefined_results
from ascendir.passes.verify.wrapping import wrapping_tests

_PATH_CODES = (
    Code.RACE,
    Code.DEADLOCK,
    Code.FLAG_REUSE,
    Code.FLAG_LEAK,
    Code.QUEUE,
    Code.PROGRAMMING_MODEL,
)


def check(analysis: Analysis) -> list[Finding]:
    of_data = [*unflushed_stores(analysis), *undefined_results(analysis), *wrapping_tests(analysis)]
    return _all_faults(analysis, [*race_faults(analysis), *of_data])


def check_without_races(analysis: Analysis) -> list[Finding]:
    """The faults that no added sync can fix."""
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
    widened_at = analysis.graph.widened_at
    doubtful = [
        finding
        for finding in findings
        if widened_at and finding.code in _PATH_CODES and finding.severity is Severity.ERROR
    ]
    if widened_at and doubtful:
        unproved = too_many_paths(analysis.kernel, widened_at)
        first = Note(f"not ruled out: {doubtful[0].message}", doubtful[0].position)
        findings = [finding for finding in findings if finding not in doubtful]
        findings.append(replace(unproved, notes=(first, *unproved.notes)))
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.position or ("", 0, 0))
