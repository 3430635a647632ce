"""Reports the accesses of different cores that the proof has neither kept apart nor ordered."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ascendir.dialects.location import position_of
from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.cores.certainty import arguments_in, blocks_meant, deciding
from ascendir.passes.analysis.cores.cuts import Clause
from ascendir.passes.analysis.cores.races import Races, Rivalry
from ascendir.passes.analysis.cores.sharing import Hazard, Touch
from ascendir.passes.analysis.cores.symbols import uninterpreted_in
from ascendir.passes.analysis.messages import line_of
from ascendir.passes.analysis.settling import Settling
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.verify.cores.replay import Collision, Pair, Replay, Run
from ascendir.passes.verify.cores.search import Search
from ascendir.passes.verify.cores.wording import (
    BY_COUNT,
    barrier,
    handshake,
    name_of_core,
    name_of_memory,
    name_of_role,
    name_of_touch,
    spelling,
)
from ascendir.passes.verify.reporting import finding_at
from ascendir.passes.verify.witness.findings import NOT_SHOWN, as_warning

_MOST_NAMES = 6


def pair_of(rivalry: Rivalry) -> Pair:
    return rivalry.hazard, rivalry.parties[0].touch, rivalry.parties[1].touch


def _verb(touch: Touch) -> str:
    return "writes" if touch.writes else "reads"


def _participle(touch: Touch) -> str:
    return "writing" if touch.writes else "reading"


def _at(touch: Touch, code: Code, message: str, other: Touch, *notes: Note) -> Finding:
    there = Note(f"{name_of_touch(other)} {_verb(other)} here", position_of(other.access.op))
    finding = finding_at(touch.role.analysis, touch.access, code, message, *notes)
    calls = other.role.analysis.call_notes(other.access) if other.access is not touch.access else ()
    return replace(finding, notes=(there, *calls, *finding.notes))


class RaceReport:
    def __init__(self, races: Races) -> None:
        self._races, self._team = races, races.team
        launch = self._team.launch
        names = {atom: name for name, atom in launch.arguments.items()}
        names |= dict.fromkeys(launch.blocks.atoms, "block_num()")
        self._settling = Settling(launch.overlaps, names, searches=1, has_ends=True)

    def shown(self, rivalry: Rivalry, search: Search) -> Finding | None:
        pair = pair_of(rivalry)

        def shows(replay: Replay) -> bool:
            return pair in replay.collisions

        if (trial := search.trial(shows, self._claims(rivalry))) is None:
            return None
        collision = trial.replay.collisions[pair]
        finding = self._of_line(collision) if pair[0] is Hazard.LINE else self._of_bytes(collision)
        witness, needs = search.witness(trial, collision.second.core)
        cause = rivalry.memory, rivalry.is_within_block, collision.has_read_before
        finding = replace(finding, notes=(*finding.notes, *needs), witness=witness, cause=cause)
        is_spared = search.spares_a_count(trial, shows, [2])
        return as_warning(finding, cause, BY_COUNT) if is_spared else finding

    def _claims(self, rivalry: Rivalry) -> list[Clause]:
        cuts, posed = self._races.cuts, self._races.posed(rivalry)
        claims = [each for position in rivalry.cut for each in cuts.guards(position)]
        claims += (*posed.both_run, *posed.meet, *posed.fits) if posed else ()
        plain = [each._replace(hazard=Hazard.BYTES) for each in rivalry.cut]
        return [*((each,) for each in claims), *cuts.consistency(plain)]

    def _of_bytes(self, collision: Collision) -> Finding:
        first, second, is_refill = collision
        if first.touch.writes != second.touch.writes and first.touch.writes == is_refill:
            first, second = second, first
        low, high = (
            max(first.extent.low, second.extent.low),
            min(first.extent.high, second.extent.high),
        )
        one, other = (
            f"{name_of_touch(each.touch)} on {each.touch.access.pipe} of "
            f"{name_of_core(self._team, each.core)}"
            for each in (first, second)
        )
        message = (
            f"{other} {_verb(second.touch)} bytes {low}-{high - 1} of "
            f"{name_of_memory(second.touch.memory)} that {one} may still be "
            f"{_participle(first.touch)}"
        )
        notes = [*self._near_misses(first, second)]
        if is_refill:
            notes.insert(0, Note("the slot is refilled before its reader is known to be done"))
        if not any(each.message.startswith("to fix") for each in notes):
            notes.append(Note(f"to fix it, {self._repair(first, second, is_refill=is_refill)}"))
        return _at(second.touch, Code.RACE, message, first.touch, *notes)

    def _near_misses(self, first: Run, second: Run) -> Iterator[Note]:
        """A signal that was meant to order the two, and why it does not."""
        pipe, name = first.touch.access.pipe, name_of_touch(first.touch)
        waits = [w for own in second.core.waits.values() for w in own if w.time < second.time]
        if loose := next((each for each in waits if first.is_before(each.clock)), None):
            held, needed = loose.statement.pipe, second.touch.access.pipe
            yield Note(
                f"this wait holds only {held}, not {needed}", position_of(loose.statement.op)
            )
            yield Note(f"to fix it, wait on {needed}, or order {held} before {needed} with a flag")
            return
        heard = second.clock.get((first.core, Pipe.S), 0)
        sets = [each for each in first.core.sets if each.time <= heard]
        if late := next((each for each in sets if each.time > first.time), None):
            problem = f"is set on {late.statement.pipe}, which says nothing of {name} on {pipe}"
            yield Note(
                f"the flag is on the wrong pipe: it {problem}", position_of(late.statement.op)
            )
            yield Note(f"to fix it, set it on {pipe}")
        elif sets and first.touch.writes != second.touch.writes:
            problem = f"the last flag that is waited for is set here, before {name}"
            yield Note(problem, position_of(sets[-1].statement.op))
            yield Note("if that flag is meant to order the two, it comes too early or too often")

    def _repair(self, first: Run, second: Run, *, is_refill: bool) -> str:
        kinds = {each.core.role.kernel.core for each in (first, second)}
        if first.core.block == second.core.block and len(kinds) == 2:
            if position_of(first.touch.access.op) == position_of(second.touch.access.op):
                return "leave this to one kind of core"
            repair = handshake(self._races.cuts.channels, first.touch, second.touch)
            return (
                f"{repair}, leaving out the wait where a slot is first used"
                if is_refill
                else repair
            )
        if first.core.block == second.core.block:
            which = spelling(self._team).subblock
            return f"give each vector core its own part by {which}, or leave this to one of them"
        between = f"put `{barrier(self._team, first.touch, second.touch)}` between the two"
        plain = [e.touch for e in (first, second) if "atomic" not in e.touch.access.op.attributes]
        if len(plain) == 1 and plain[0].writes:
            return f"{between}, or make the store at {line_of(plain[0].access.op)} atomic too"
        if first.touch.writes and second.touch.writes:
            return "give each block its own bytes, or store with one atomic mode"
        return f"give each block its own bytes, or {between}"

    def _of_line(self, collision: Collision) -> Finding:
        other, store, _ = collision
        if not store.touch.is_cached:
            other, store = store, other
        size = self._team.chip.costs.cache_line
        start = store.extent.low - store.extent.low % size
        message = (
            f"{name_of_touch(store.touch)} of {name_of_core(self._team, store.core)} writes back "
            f"the whole cache line at byte {start} of {name_of_memory(store.touch.memory)}, which "
            f"can undo what {name_of_touch(other.touch)} of {name_of_core(self._team, other.core)} "
            "writes"
        )
        hint = Note(f"give each core whole lines of {size} bytes, or copy the values out of UB")
        code = Code.LOST_STORE if other.touch.is_cached else Code.STALE_CACHE
        return _at(store.touch, code, message, other.touch, hint)

    def doubt(self, rivalry: Rivalry, *, is_certain: bool) -> Finding:
        first, second = (each.touch for each in rivalry.parties)
        if rivalry.hazard is Hazard.CACHE:
            return self._of_cache(first, second)
        other = name_of_role(first.role) if rivalry.is_within_block else "another block"
        memory, name = name_of_memory(rivalry.memory), name_of_touch(second)
        if rivalry.hazard is Hazard.LINE:
            code = Code.LOST_STORE
            message = (
                f"{name} may share a cache line of {memory} with {name_of_touch(first)} of "
                f"{other}, and a scalar store goes back with its whole line"
            )
        else:
            code = Code.POSSIBLE_RACE
            message = (
                f"{name} on {second.access.pipe} {_verb(second)} bytes of {memory} that "
                f"{name_of_touch(first)} of {other} may be {_participle(first)}"
            )
        notes = [NOT_SHOWN] if is_certain else self._what_settles(rivalry)
        if is_certain and self._team.launch.blocks.terms and not rivalry.is_within_block:
            notes = [
                *notes,
                Note("it may take more blocks than are meant: state them with --blocks"),
            ]
        finding = _at(second, code, message, first, *notes)
        return replace(finding, severity=Severity.WARNING, cause=(rivalry.memory, rivalry.hazard))

    def _what_settles(self, rivalry: Rivalry) -> Sequence[Note]:
        first, second = (side.footprint for side in rivalry.question[:2])
        polys = deciding(rivalry)
        names = list(arguments_in(self._team, polys))
        if meant := blocks_meant(self._team, rivalry):
            count = f"{meant} block{'s' * (meant > 1)}"
            return [Note(f"its loop shares the work among {count}: state the count with --blocks")]
        if uninterpreted_in(polys) or first.buffer != second.buffer or not names:
            names.append("values known only at run time")
        listed = ", ".join(names[:_MOST_NAMES]) + ", ..." * (len(names) > _MOST_NAMES)
        notes = [Note(f"whether the two overlap rests on {listed}")]
        if assumption := self._settling.assumption(self._races.guarded(rivalry)):
            return [
                *notes,
                Note(f"if every launch meets it, --assume '{assumption}' keeps them apart"),
            ]
        hint = Note("one launch's values, given with --arg and --blocks, may settle it")
        return [*notes, hint] if arguments_in(self._team, polys) else notes

    def _of_cache(self, store: Touch, load: Touch) -> Finding:
        caching = self._races.cuts.caching
        if caching(store.role.analysis).unflushed[store.access]:
            message = (
                f"{name_of_touch(store)} may still be in the scalar cache when "
                f"{name_of_touch(load)} of another core reads GM"
            )
            hint = Note("to fix it, clean the cache line before the signal")
            finding = _at(store, Code.UNFLUSHED_STORE, message, load, hint)
        else:
            message = (
                f"{name_of_touch(load)} may read a line that was cached before "
                f"{name_of_touch(store)} of another core wrote it"
            )
            hint = Note("to fix it, invalidate the cache line after the wait")
            finding = _at(load, Code.STALE_CACHE, message, store, hint)
        return replace(finding, severity=Severity.WARNING)
