"""Reports the accesses that the ordering proof fails for."""

from collections.abc import Callable, Hashable, Iterable, Iterator

from ascendir.dialects.aicore.functions import is_register_level
from ascendir.dialects.location import position_of
from ascendir.passes.analysis.conflicts import is_announcement, is_claim, may_be_over
from ascendir.passes.analysis.happens_before import Prover, Race, repair_around_server
from ascendir.passes.analysis.messages import common_bytes, hazard, line_of, path_of_race, verb
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.families import scope_of
from ascendir.passes.analysis.settling import Settling
from ascendir.passes.analysis.tree import Access
from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.passes.verify.reporting import Candidate, finding_at

OF_DOUBT = "whether the two overlap", "if every launch meets it"
"""How the notes begin that only an open overlap has."""
OtherOrder = Callable[[Analysis, Race], bool]
"""Whether the two accesses are ordered by way of other cores."""


def is_open_by_value(race: Race) -> bool:
    is_special = is_claim(race.later) or may_be_over(race.earlier) or is_announcement(race.later)
    return not (race.is_sure or is_special)


def race_faults(analysis: Analysis, is_ordered: OtherOrder | None = None) -> list[Candidate]:
    prover = Prover(analysis.graph, analysis.conflicts, {}, is_brief=is_ordered is None)
    races: dict[tuple[Access, Access], Race] = {}
    for obligation in prover.obligations:
        for race in prover.races(obligation):
            if is_ordered and is_ordered(analysis, race):
                continue
            pair = race.earlier.statement, race.later.statement
            if pair not in races or race.is_sure > races[pair].is_sure:
                races[pair] = race
    # One doubt per access and pipe is enough to act on.
    doubts = {
        (r.later.statement, r.earlier.pipe): r for r in reversed(races.values()) if not r.is_sure
    }
    sure = [race for race in races.values() if race.is_sure]
    settling = Settling.of(analysis.kernel)
    return [
        Candidate(_finding(race, analysis, settling), race.later.statement, race.node, race, cause)
        for group in (sure, doubts.values())
        for race, cause in _with_causes(group)
    ]


def _with_causes(races: Iterable[Race]) -> Iterator[tuple[Race, Hashable]]:
    """Races share a cause if one flag or barrier, before the first of them, would order all."""
    firsts: dict[Hashable, Race] = {}
    for race in sorted(races, key=lambda race: race.later.statement.before.position):
        earlier, later = race.earlier.statement, race.later.statement
        pipes = race.earlier.pipe, race.later.pipe
        carrier = race.carrier if race.carrier and race.carrier.encloses(earlier) else None
        # Sync in one side of a branch does nothing for the other side, or for what follows.
        keys = [(pipes, carrier, scope_of(each)) for each in (later, *later.enclosing)]
        first = next((firsts[key] for key in keys if key in firsts), None)
        if first is None or (
            not carrier and earlier.before.position >= first.later.statement.before.position
        ):
            first = firsts[keys[0]] = race
        places = (position_of(site.statement.op) for site in (first.earlier, first.later))
        yield race, (*pipes, *places)


def _finding(race: Race, analysis: Analysis, settling: Settling) -> Finding:
    earlier, later = race.earlier.statement, race.later.statement
    first, second, _ = race.conflict
    message = (
        f"{analysis.name_of(later)} on {later.pipe} {verb(second)} "
        f"{common_bytes(race, analysis.kernel)} that {analysis.name_of(earlier)} on {earlier.pipe} "
        f"may still be {'writing' if first.writes else 'reading'} ({hazard(race)})"
    )
    when = ""
    if race.carrier and race.carrier.encloses(earlier):
        when = (
            " in the iteration before"
            if race.iterations == 1
            else f" {race.iterations} iterations before"
        )
    notes = [
        Note(f"{analysis.name_of(earlier)} {verb(first)} them here{when}", position_of(earlier.op)),
        *analysis.call_notes(earlier),
    ]
    abouts = {about.data: None for use in (second, first) if (about := use.view.about)}
    notes += map(Note, abouts)
    if path := path_of_race(race):
        notes.append(Note(f"it happens {path}"))
    if is_claim(race.later):
        notes.append(Note("the queue's credits may order the two, by way of the other core"))
    elif may_be_over(race.earlier):
        notes.append(Note("whether its last block is fetched by then is known only at run time"))
    elif is_open_by_value(race):
        notes.append(Note(f"{OF_DOUBT[0]} rests on values known only at run time"))
        question = analysis.conflicts.question(
            race.earlier, race.later, (first, second), race.carrier
        )
        if assumption := settling.assumption(question):
            notes.append(Note(f"{OF_DOUBT[1]}, --assume '{assumption}' keeps them apart"))
    repair = repair_around_server(race) or f"{_repair(race, analysis)}; or run --auto-sync"
    notes.append(Note(f"to fix it, {repair}"))
    code = Code.RACE if race.is_sure else Code.POSSIBLE_RACE
    return finding_at(analysis, later, code, message, *notes)


def _place(access: Access) -> str:
    """A register-level function can hold no flag."""
    function = next((each for each in access.enclosing if is_register_level(each.op)), None)
    return f"the vector function at {line_of(function.op)}" if function else line_of(access.op)


def _repair(race: Race, analysis: Analysis) -> str:
    earlier, later, kernel = race.earlier.statement, race.later.statement, analysis.kernel
    if earlier.pipe is later.pipe:
        return f"put a barrier on {later.pipe} before {line_of(later.op)}"
    pipes = [
        earlier.pipe,
        *kernel.chip.relays(kernel.core, earlier.pipe, later.pipe)[:1],
        later.pipe,
    ]
    flag = "a flag" if len(pipes) == 2 else "a chain of flags"
    repair = (
        f"set {flag} {'->'.join(pipes)} after {_place(earlier)} "
        f"and wait for it before {_place(later)}"
    )
    if race.carrier and race.carrier.encloses(earlier):
        loop = line_of(race.carrier.op)
        return f"{repair}, with one more set before the loop at {loop} and one more wait after it"
    return repair if earlier.block is later.block else f"{repair}, once on every path"
