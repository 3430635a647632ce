"""When nothing can run and cores are not finished: who waits for what."""

from collections.abc import Iterable

from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.sim.core import Core
from ascendir.sim.flags import Wait
from ascendir.sim.results import Source, Track
from ascendir.sim.soft_barrier import CountedJoin, SoftJoin
from ascendir.sim.watching import Watch

_MAX_NOTES = 8


_Blocking = Wait | Watch | SoftJoin | CountedJoin
_Stuck = dict[tuple[Source, str], list[Track]]
"""The pipes that wait in each op for each thing."""


def hang_of(cores: Iterable[Core], unstarted_blocks: int) -> Finding:
    """A watch that knows why it is stuck comes first, and a pipe that only follows another last."""
    roots: _Stuck = {}
    causes: _Stuck = {}
    others: _Stuck = {}
    for core in cores:
        for lane in core.lanes.values():
            if lane.queue:
                job = lane.queue[0][0]
                awaited = job.awaited() if isinstance(job, _Blocking) else None
                key = job.source, awaited or "a pipe that is itself held"
                is_root = isinstance(job, Watch) and job.cause() is not None
                table = roots if is_root else causes if awaited else others
                table.setdefault(key, []).append(lane.track)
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
