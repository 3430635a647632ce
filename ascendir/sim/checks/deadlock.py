"""Reports who waits for what, once the event queue is empty and cores are not finished.

That quiescence is the deadlock, so no cycle has to be looked for.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.sim.results import Source, Track

_MAX_NOTES = 8


class BlockedPipe(NamedTuple):
    track: Track
    source: Source
    """The op at the head of its queue."""
    awaited: str | None
    """None if it only follows another pipe of its core."""
    knows_cause: bool


_Stuck = dict[tuple[Source, str], list[Track]]
"""The pipes that wait in each op for each thing."""


def deadlock(blocked: Iterable[BlockedPipe], unstarted_blocks: int) -> Finding:
    """A pipe that knows why it is stuck comes first, and one that only follows another last."""
    roots: _Stuck = {}
    causes: _Stuck = {}
    others: _Stuck = {}
    for track, source, awaited, knows_cause in blocked:
        table = roots if knows_cause else causes if awaited else others
        table.setdefault((source, awaited or "a pipe that is itself held"), []).append(track)
    causes = roots | causes
    first, *rest = _notes(causes or others)
    notes = rest[:_MAX_NOTES] + (_notes(others)[:_MAX_NOTES] if causes else [])
    if unstarted_blocks:
        notes.append(Note(f"{unstarted_blocks} more blocks wait for a core: launch fewer"))
    return Finding(
        Code.DEADLOCK, f"the kernel hangs: {first.message}", first.position, tuple(notes)
    )


def _notes(stuck: _Stuck) -> list[Note]:
    notes: list[Note] = []
    for (source, awaited), (track, *more) in stuck.items():
        who = f"{track.pipe} of {track.owner}" + (f" and {len(more)} more" if more else "")
        notes.append(Note(f"{who} waits in {source.name} for {awaited}", source.position))
    return notes
