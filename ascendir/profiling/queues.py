"""The waits that queues and library calls bring with them, which no change of sync removes."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from ascendir.dialects.aicore import FIRST_QUEUE_ID, LIBRARY_ID
from ascendir.dialects.target import Pipe
from ascendir.sim.results import Executed, Source, Track, Waited


class FixedWait(NamedTuple):
    """All runs of one such wait on one core."""

    turns: Sequence[tuple[int, int]]
    """The instruction behind each run, and the one that it waits for."""
    writers: tuple[Source, ...]
    """If it takes a buffer, the ops that fill it. It moves only once all of them have more."""
    pair: tuple[Track, Track]
    event_ids: frozenset[int]
    """Those that its queue holds of the pair's pool, one for each buffer."""


def fixed_waits(
    trace: Sequence[Executed], nodes: Iterable[int], waits: Iterable[Waited]
) -> list[FixedWait]:
    """`nodes` are all instructions of the cores on which the waits ran."""
    pairs = defaultdict[tuple[Track, Track], list[Waited]](list)
    for wait in filter(_is_fixed, waits):
        pairs[wait.track, wait.sender].append(wait)
    tracks = by_track(trace, nodes if pairs else ())
    return [each for own in pairs.values() for each in _of_pair(trace, tracks, own)]


def by_track(trace: Sequence[Executed], nodes: Iterable[int]) -> Mapping[Track, Sequence[int]]:
    tracks = defaultdict[Track, list[int]](list)
    for node in nodes:
        tracks[trace[node].track].append(node)
    return tracks


def last_to_complete(trace: Sequence[Executed], nodes: Iterable[int]) -> list[int]:
    """What a flag after each of a pipe's instructions awaits. They may complete out of order."""
    return list(accumulate(nodes, lambda a, b: a if trace[a].end > trace[b].end else b))


def is_explicit(wait: Waited) -> bool:
    """Whether it is for a flag of the kernel's own."""
    return wait.flag_id is not None and wait.flag_id < LIBRARY_ID


def _is_fixed(wait: Waited) -> bool:
    # Within a core, a wait without a flag is for a buffer id.
    is_local = wait.track.owner == wait.sender.owner
    return is_local and not is_explicit(wait) and wait.sent > 0 and wait.track.pipe is not Pipe.S


def _of_pair(
    trace: Sequence[Executed], tracks: Mapping[Track, Sequence[int]], waits: Sequence[Waited]
) -> Iterator[FixedWait]:
    pair = waits[0].track, waits[0].sender
    held, sent = tracks[pair[0]], tracks[pair[1]]
    last = last_to_complete(trace, sent)
    waits = [each for each in waits if each.place < len(held)]
    writers = _writers(trace, held, sent, waits)
    sites = defaultdict[Source, list[Waited]](list)
    for wait in waits:
        sites[wait.source].append(wait)
    for source, runs in sites.items():
        turns = [(held[each.place], last[each.sent - 1]) for each in runs]
        ids = frozenset(e.flag_id for e in runs if e.flag_id and e.flag_id >= FIRST_QUEUE_ID)
        yield FixedWait(turns, writers.get(source, ()), pair, ids)


def _writers(
    trace: Sequence[Executed], held: Sequence[int], sent: Sequence[int], waits: Sequence[Waited]
) -> dict[Source, tuple[Source, ...]]:
    """Of each wait that orders only the reuse of buffers, the ops that rely on it for that."""
    counts = {node: count for count, node in enumerate(sent, 1)}
    by_count = defaultdict[int, list[Waited]](list)
    for wait in waits:
        by_count[wait.sent].append(wait)
    awaited = sorted(by_count)

    def narrowest(place: int, others: Iterable[int]) -> list[Source]:
        """The waits that order the instruction at this place after the others, and no more."""
        needed = max((counts.get(each, 0) for each in others), default=0)
        if not needed or (at := bisect_left(awaited, needed)) == len(awaited):
            return []
        earlier = [each for each in by_count[awaited[at]] if each.place <= place]
        return [each.source for each in earlier if each.place == earlier[-1].place]

    writers, of_data = defaultdict[Source, dict[Source, None]](dict), set[Source]()
    for place, node in enumerate(held):
        each = trace[node]
        of_data.update(narrowest(place, each.flows))
        for source in narrowest(place, each.reuses):
            writers[source][each.source] = None
    return {source: tuple(ops) for source, ops in writers.items() if source not in of_data}
