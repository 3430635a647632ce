"""When nothing can run and cores are not finished: who waits for what."""

from collections.abc import Iterable

from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.sim.core import Core
from ascendir.sim.history import describe_core
from ascendir.sim.results import Source, Track
from ascendir.sim.watching import Watch

_MAX_NOTES = 8


def hang_of(cores: Iterable[Core], unstarted_blocks: int) -> Finding:
    causes: dict[tuple[Source, str], list[Track]] = {}
    others: dict[tuple[Source, str], list[Track]] = {}
    roots: dict[tuple[Source, str], list[Track]] = {}
    for core in cores:
        for lane in core.lanes.values():
            if lane.queue:
                job = lane.queue[0][0]
                awaited = job.awaited()
                key = job.source, awaited or "a pipe that is itself held"
                is_root = isinstance(job, Watch) and job.cause() is not None
                table = roots if is_root else causes if awaited else others
                table.setdefault(key, []).append(lane.track)
    causes = roots | causes
    first, *rest = [
        Note(_describe(*key, tracks), key[0].position) for key, tracks in (causes or others).items()
    ]
    notes = rest[:_MAX_NOTES]
    if causes:
        notes += [Note(_describe(*key, tracks), key[0].position) for key, tracks in others.items()][
            :_MAX_NOTES
        ]
    if unstarted_blocks:
        notes.append(Note(f"{unstarted_blocks} more blocks wait for a core: launch fewer"))
    return Finding(
        Code.DEADLOCK, f"the kernel hangs: {first.message}", first.position, tuple(notes)
    )


def _describe(source: Source, awaited: str, tracks: list[Track]) -> str:
    more = f" and {len(tracks) - 1} more" if len(tracks) > 1 else ""
    return (
        f"{tracks[0].pipe} of {describe_core(tracks[0])}{more} waits in {source.name} for {awaited}"
    )
