"""Runs every check on one analyzed kernel.

The graph of paths gives candidates. A rewrite needs a proof, so it takes each for a fault. What is
reported to the author as an error has been shown by a launch.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.exploration import too_many_paths
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Note,
    Severity,
    Status,
    status_of,
)
from ascendir.passes.verify.flags import flag_faults
from ascendir.passes.verify.hardware import hardware_faults
from ascendir.passes.verify.local_order import missing_barriers
from ascendir.passes.verify.pool import pool_faults
from ascendir.passes.verify.queues_and_requirements import bookkeeping_faults
from ascendir.passes.verify.races import OtherOrder, race_faults
from ascendir.passes.verify.reporting import Candidate
from ascendir.passes.verify.scalar_cache import unflushed_stores
from ascendir.passes.verify.undefined_data import undefined_results, unset_ids
from ascendir.passes.verify.wrapping import wrapping_tests

_PATH_CODES = (
    Code.RACE,
    Code.DEADLOCK,
    Code.FLAG_REUSE,
    Code.FLAG_LEAK,
    Code.QUEUE,
    Code.PROGRAMMING_MODEL,
)
_COARSE = Note(
    "the kernel has too many paths to tell all apart; --arg or --assume makes them fewer"
)


def check(analysis: Analysis) -> list[Finding]:
    """Its errors are all the faults that the proof does not rule out."""
    analysis, faults = _on_possible_paths(analysis)
    candidates = *faults, *race_faults(analysis)
    return _unconfirmed(analysis, [*(each.finding for each in candidates), *_of_data(analysis)])


def check_without_races(analysis: Analysis) -> list[Finding]:
    """The faults that no added sync can fix."""
    analysis, faults = _on_possible_paths(analysis)
    return _unconfirmed(analysis, [each.finding for each in faults])


def _on_possible_paths(analysis: Analysis) -> tuple[Analysis, list[Candidate]]:
    faults = _without_races(analysis)
    return (_of_paths(faults) and _refined(analysis, faults, _without_races)) or (analysis, faults)


def _refined(
    analysis: Analysis, known: list[Candidate], find: Callable[[Analysis], list[Candidate]]
) -> tuple[Analysis, list[Candidate]] | None:
    """If z3 rules out some of the paths that the candidates lie on."""
    with suppress(FindingsError):
        found = find(refined := analysis.refined())
        if _of_paths(found) < _of_paths(known):
            return refined, found
    return None


def _of_paths(candidates: Iterable[Candidate]) -> int:
    return sum(_is_of_a_path(each.finding) for each in candidates)


def confirmed_findings(analysis: Analysis, is_ordered: OtherOrder | None = None) -> list[Finding]:
    """Each error has its witness. A candidate without one is a warning."""

    def with_races(analysis: Analysis) -> list[Candidate]:
        return [*_without_races(analysis), *race_faults(analysis, is_ordered)]

    candidates = with_races(analysis)
    findings = _confirmed(analysis, candidates)
    is_open = any(each.is_unconfirmed and each.witness is None for each in findings)
    # In slices it takes as long as the check, and cannot change a verdict that has a witness.
    if analysis.graph.slices is not None and status_of(findings) is Status.FAULT:
        is_open = False
    if is_open and (refined := _refined(analysis, candidates, with_races)):
        analysis, findings = refined[0], _confirmed(*refined)
    return _in_order([*findings, *_of_data(analysis)])


def refusal(analyses: Iterable[Analysis], *, with_races: bool = False) -> FindingsError:
    """For a rewrite that has met candidates. It cannot go on, whether or not they are shown."""
    findings: list[Finding] = []
    for each in analyses:
        races = race_faults(each) if with_races else []
        findings += _in_order(_confirmed(each, [*_without_races(each), *races]))
    if all(each.severity is not Severity.ERROR for each in findings):
        place = next((each.position for each in findings if each.is_unconfirmed), None)
        message = "the sync cannot be changed while this is not ruled out"
        hint = Note("fix it, or state with --assume what keeps it from happening")
        findings.append(Finding(Code.NOT_PROVED, message, place, (hint,)))
    return FindingsError(*dict.fromkeys(findings))


def _confirmed(analysis: Analysis, candidates: Sequence[Candidate]) -> list[Finding]:
    if not candidates:
        return []
    # Imported late, so that a clean kernel does not pay for it.
    from ascendir.passes.verify.witness.findings import judged, shown_by_size

    errors = [each for each in candidates if each.finding.severity is Severity.ERROR]
    warnings = [each for each in candidates if each.finding.severity is not Severity.ERROR]
    findings = shown_by_size(analysis, warnings)
    for candidate, finding in zip(errors, judged(analysis, errors) if errors else (), strict=True):
        is_coarse = finding.witness is None and _may_be_on_no_path(candidate.finding, analysis)
        findings.append(replace(finding, notes=(*finding.notes, _COARSE)) if is_coarse else finding)
    return findings


def _without_races(analysis: Analysis) -> list[Candidate]:
    checks = hardware_faults, flag_faults, pool_faults, bookkeeping_faults, missing_barriers
    return [candidate for each in checks for candidate in each(analysis)]


def _of_data(analysis: Analysis) -> list[Finding]:
    checks = unflushed_stores, undefined_results, unset_ids, wrapping_tests
    return [finding for each in checks for finding in each(analysis)]


def _unconfirmed(analysis: Analysis, findings: list[Finding]) -> list[Finding]:
    doubtful = [each for each in findings if _may_be_on_no_path(each, analysis)]
    kept = [each for each in findings if each not in doubtful]
    return _in_order([*kept, *_not_proved(analysis, doubtful)])


def _may_be_on_no_path(finding: Finding, analysis: Analysis) -> bool:
    return _is_of_a_path(finding) and analysis.graph.widened_at is not None


def _is_of_a_path(finding: Finding) -> bool:
    return finding.code in _PATH_CODES and finding.severity is Severity.ERROR


def _not_proved(analysis: Analysis, doubtful: Sequence[Finding]) -> list[Finding]:
    """One finding stands for all the errors that may lie on an impossible path."""
    if not (doubtful and analysis.graph.widened_at):
        return []
    unproved = too_many_paths(analysis.kernel, analysis.graph.widened_at)
    first = Note(f"not ruled out: {doubtful[0].message}", doubtful[0].position)
    return [replace(unproved, notes=(first, *unproved.notes))]


def _in_order(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.position or ("", 0, 0))
