"""Happens-before race detection with vector clocks, whatever order the ops happened to run in.

Each pipe numbers its instructions. A clock says up to which number each pipe is known to be
complete. Sets carry clocks and waits merge them. Each region remembers its latest accesses, and a
new access races with those of its neighbours that its clock does not cover.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from math import prod
from typing import NamedTuple

from ascendir.dialects.target import Chip, Pipe
from ascendir.dialects.target.costs import FRACTAL
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.sim.faults import Log
from ascendir.sim.instruction import Instruction, Operands
from ascendir.sim.memory import Region
from ascendir.sim.results import CoreName, Source, Track

Clock = Mapping[object, int]
"""Beside pipes, it counts the write-backs of caches and the waits on counters between cores."""

THREAD_ATOMIC = {"atomic": "thread"}
"""A thread's atomics are ordered with any others."""

BY_A_FENCE = "a fence and a plain store may hand it over, which is not followed"

_SEPARATE = Note("give the cores separate bytes, or order them with a signal between cores")


def merged(clock: Clock, other: Clock) -> Clock:
    result: dict[object, int] | None = None
    for track, number in other.items():
        if number > clock.get(track, 0):
            if result is None:
                result = dict(clock)
            result[track] = number
    return clock if result is None else result


class Announcement(NamedTuple):
    """A signal in a clock. It was issued before its core's instruction with the number there."""

    sender: CoreName
    pipe: Pipe
    source: Source


@dataclass(eq=False, slots=True)
class Execution:
    """One run of an instruction."""

    instruction: Instruction
    track: Track
    number: int
    serial: int
    """Among all that its core issues."""
    clock: Clock
    end: float = 0
    bound_end: float = 0
    step: int = -1
    """Its place in the trace, if one is kept."""
    has_fence: bool = False
    """It is an access of threads that have used a memory fence."""


Access = tuple[Execution, bool]
"""With whether it writes."""


@dataclass(eq=False, slots=True)
class Dependences:
    bound: float
    """When all that conflicts would be complete if sync were free."""
    hold: float
    """Until when the hardware itself holds the op back."""
    follows: float
    """The end of a product that this one accumulates onto without waiting."""
    earlier: Collection[tuple[int, bool]] = ()
    """The steps of the trace that it conflicts with, and whether it reads their results."""


class RaceDetector:
    def __init__(self, chip: Chip, log: Log) -> None:
        self._chip, self._log = chip, log

    def inspect(self, later: Execution, operands: Operands, clock: Clock) -> Dependences:
        bound = hold = follows = 0.0
        steps: dict[tuple[int, bool], None] = {}
        track = later.track
        stream = self._stream(operands) if track.pipe is Pipe.M else None
        for regions, writes in (
            (operands.read, False),
            (operands.outs, True),
            (operands.scratch, True),
        ):
            for region in regions:
                for other in region.neighbours:
                    for earlier, wrote in other.accesses.values():
                        if not (writes or wrote):
                            continue
                        if region.layout.is_library and other.layout.is_library:
                            if _library_orders(earlier, later):
                                continue
                        if writes and wrote and _commute(earlier, later):
                            continue
                        if earlier.step >= 0:
                            steps[earlier.step, not writes] = None
                        is_same_pipe = earlier.track is track
                        if is_same_pipe and stream and _same_bytes(stream, other):
                            follows = max(follows, earlier.end)
                            continue
                        if earlier.bound_end > bound:
                            bound = earlier.bound_end
                        if is_same_pipe and track.pipe in self._chip.self_ordered:
                            hold = max(hold, earlier.end)
                        elif clock.get(earlier.track, 0) < earlier.number:
                            self._report((earlier, wrote), other, (later, writes), region)
        return Dependences(bound, hold, follows, steps)

    def _stream(self, operands: Operands) -> Region | None:
        """The tile that a product accumulates into, if it is large enough to need no barrier."""
        if not operands.outs:
            return None
        tile = operands.outs[0]
        fractals = prod(-(-size // FRACTAL) for size in tile.sizes)
        is_large = fractals >= self._chip.ordered_accumulation_fractals
        return tile if is_large and any(_same_bytes(tile, each) for each in operands.read) else None

    @staticmethod
    def record(execution: Execution, operands: Operands) -> None:
        for region in operands.read:
            if region.neighbours:
                region.accesses[execution.track, False] = execution, False
        for region in (*operands.outs, *operands.scratch):
            if region.neighbours:
                # Whatever must follow this write also follows all that the write had to.
                if not execution.instruction.is_atomic:
                    region.accesses.clear()
                region.accesses[execution.track, True] = execution, True

    def _report(self, first: Access, there: Region, second: Access, here: Region) -> None:
        is_local = first[0].track.owner == second[0].track.owner
        if is_local and first[0].serial > second[0].serial:
            first, second = second, first
        (earlier, wrote), (later, writes) = first, second
        sources = earlier.instruction.source, later.instruction.source
        key = Code.RACE, frozenset(sources), is_local
        if key in self._log.findings:
            return
        where = [
            each.track.pipe if is_local else f"{each.track.pipe} of {each.track.owner}"
            for each in (earlier, later)
        ]
        common = f"bytes {max(here.low, there.low)}-{min(here.high, there.high) - 1}"
        message = (
            f"{sources[1].name} on {where[1]} {'writes' if writes else 'reads'} {common} of "
            f"{here.memory.name} that {sources[0].name} on {where[0]} may still be "
            f"{'writing' if wrote else 'reading'}"
        )
        repair = [Note("--verify-sync shows the path, and --auto-sync fixes it")]
        if not is_local:
            repair = _wrong_pipe(earlier, later) or _wrong_pipe(later, earlier) or [_SEPARATE]
        notes = Note(f"{sources[0].name} is here", sources[0].position), *repair
        finding = Finding(Code.RACE, message, sources[1].position, notes)
        is_doubtful = not is_local and (earlier.has_fence or later.has_fence)
        self._log.findings[key] = doubted(finding, BY_A_FENCE) if is_doubtful else finding


def doubted(race: Finding, reason: str) -> Finding:
    notes = (*race.notes, Note(reason))
    return replace(race, code=Code.POSSIBLE_RACE, severity=Severity.WARNING, notes=notes)


def _wrong_pipe(first: Execution, second: Execution) -> list[Note]:
    """If the second has waited for a signal that was issued after the first."""
    for signal, serial in second.clock.items():
        if isinstance(signal, Announcement) and signal.sender == first.track.owner:
            if serial > first.serial and signal.pipe is not first.track.pipe:
                name, pipe = first.instruction.source.name, first.track.pipe
                problem = f"it is set on {signal.pipe}, which says nothing of {name} on {pipe}"
                return [Note(f"the flag is on the wrong pipe: {problem}", signal.source.position)]
    return []


def _same_bytes(first: Region, second: Region) -> bool:
    return (first.memory, first.low, first.high) == (second.memory, second.low, second.high)


def _library_orders(first: Execution, second: Execution) -> bool:
    """A library answers for its own accesses, but `Matmul` only for those of one core."""
    is_product = second.instruction.operation in ("matmul", "matmul_store")
    return first.track.owner == second.track.owner or not is_product


def _commute(first: Execution, second: Execution) -> bool:
    """Atomic stores of one kind, from different cores, may come in any order."""
    kinds = first.instruction.options.get("atomic"), second.instruction.options.get("atomic")
    are_atomic = all(kinds) and (kinds[0] == kinds[1] or THREAD_ATOMIC["atomic"] in kinds)
    return are_atomic and first.track.owner != second.track.owner
