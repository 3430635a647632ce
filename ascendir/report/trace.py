"""A run in Chrome's Trace Event Format, which Perfetto opens. One microsecond stands for a cycle.

A core is a process. The slices of a thread may not overlap in part, so a pipe takes as many threads
as it has ops in flight. An arrow binds to the slice around each of its ends, and a set or an idle
wait takes no time, so both ends get a short slice of their own.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from ascendir.report.messages import MODELLED, core_name, track_order
from ascendir.sim.results import Run, Track

_Event = dict[str, object]

# A whole number of nanoseconds and exact in binary, so that `ts + dur` never passes the next `ts`.
_TICK = 0.125
_MARK = 3 * _TICK


class _Slice(NamedTuple):
    start: float
    end: float
    fields: _Event
    flow: _Event | None = None


def chrome_trace(run: Run) -> str:
    return json.dumps({"traceEvents": list(_events(run)), "otherData": {"note": MODELLED}}) + "\n"


def _events(run: Run) -> Iterator[_Event]:
    groups = _groups(run)
    ids = count(1)
    processes: dict[str, int] = {}
    for track, kind in sorted(groups, key=lambda key: (track_order(key[0]), key[1])):
        core = core_name(track)
        if core not in processes:
            processes[core] = next(ids)
            name = f"{core} (1 us = 1 modelled cycle)"
            yield from _naming("process", name, {"pid": processes[core]}, processes[core])
        for lane in _lanes(groups[track, kind]):
            thread = next(ids)
            owner: _Event = {"pid": processes[core], "tid": thread}
            yield from _naming("thread", f"{track.pipe} {kind}".strip(), owner, thread)
            for start, end, fields, flow in lane:
                yield {"ph": "X", "ts": start, "dur": end - start, **owner, **fields}
                if flow:
                    yield flow | owner


def _groups(run: Run) -> dict[tuple[Track, str], list[_Slice]]:
    groups: dict[tuple[Track, str], list[_Slice]] = defaultdict(list)
    for track, start, end, source, is_wait in run.spans:
        fields: _Event = {"name": source.name, "cat": "wait" if is_wait else "op"}
        if source.position:
            fields["args"] = {"source": str(source.position)}
        groups[track, ""].append(_Slice(_on_tick(start), _on_tick(end), fields))
    for number, (sender, sent, receiver, received) in enumerate(run.arrows, 1):
        flow: _Event = {"name": f"{sender.pipe}->{receiver.pipe}", "cat": "flag", "id": number}
        sent, received = _on_tick(sent), _on_tick(received)
        # The head lies later in its slice than the tail, so that the two never tie.
        tail = flow | {"ph": "s", "ts": sent + _TICK}
        head = flow | {"ph": "f", "bp": "e", "ts": received + 2 * _TICK}
        for track, time, word, end in (
            (sender, sent, "set", tail),
            (receiver, received, "pass", head),
        ):
            mark: _Event = {"name": f"{word} {flow['name']}", "cat": "flag"}
            groups[track, "flags"].append(_Slice(time, time + _MARK, mark, end))
    return groups


def _on_tick(cycles: float) -> float:
    return round(cycles / _TICK) * _TICK


def _lanes(slices: list[_Slice]) -> list[list[_Slice]]:
    """Each slice goes to the first lane that is free."""
    lanes: list[list[_Slice]] = []
    free: list[int] = []
    taken_until: list[tuple[float, int]] = []
    for piece in sorted(slices, key=lambda piece: (piece.start, piece.end)):
        while taken_until and taken_until[0][0] <= piece.start:
            heappush(free, heappop(taken_until)[1])
        if not free:
            free.append(len(lanes))
            lanes.append([])
        lane = heappop(free)
        lanes[lane].append(piece)
        heappush(taken_until, (piece.end, lane))
    return lanes


def _naming(kind: str, name: str, owner: _Event, order: int) -> Iterator[_Event]:
    yield {"ph": "M", "name": f"{kind}_name", **owner, "args": {"name": name}}
    yield {"ph": "M", "name": f"{kind}_sort_index", **owner, "args": {"sort_index": order}}
