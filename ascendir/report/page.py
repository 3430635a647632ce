"""A run as one HTML page that needs nothing else: its timeline, its profile and its source.

All that a user wrote reaches the page as JSON, which the script only ever sets as text.
"""

import json
import os
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterable, Mapping
from hashlib import sha256
from importlib.resources import files
from math import inf
from string import Template

from ascendir.passes.diagnostics import FindingsError
from ascendir.profiling.results import Profile
from ascendir.report.messages import COLOURS, MODELLED, caveats, core_name, headline, track_order
from ascendir.sim.results import Run, Source, Track
from ascendir.text import read_text

MAX_INSTRUCTIONS = 200_000


def html_timeline(run: Run, profile: Profile | None, texts: Mapping[str, str]) -> str:
    """`texts` holds the sources that have been read already. Others come from their files."""
    page, style, script = (
        (files("ascendir.report") / "assets" / f"timeline.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    data = json.dumps(_data(run, profile, texts), separators=(",", ":")).replace("<", "\\u003c")
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    return Template(page).substitute(policy=policy, style=style, script=script, data=data)


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _data(run: Run, profile: Profile | None, texts: Mapping[str, str]) -> dict[str, object]:
    numbers: dict[Source, int] = {}

    def number(source: Source) -> int:
        return numbers.setdefault(source, len(numbers))

    shown, left_out = run.trace[:MAX_INSTRUCTIONS], run.trace[MAX_INSTRUCTIONS:]
    horizon = left_out[0].start if left_out else inf
    critical = set(profile.critical_instructions if profile else ())
    ops, waits = (defaultdict[Track, list[list[float]]](list) for _ in range(2))
    for place, each in enumerate(shown):
        times = _short(each.start, each.free, each.end)
        ops[each.track].append([*times, number(each.source), int(place in critical)])
    for span in run.spans:
        if span.is_wait and span.start < horizon:
            waits[span.track].append([*_short(span.start, span.end), number(span.source)])
    arrows = [arrow for arrow in run.arrows if arrow.received < horizon]
    ends = (track for arrow in arrows for track in (arrow.sender, arrow.receiver))
    rows = {each: row for row, each in enumerate(sorted({*ops, *waits, *ends}, key=track_order))}

    notes = caveats(run, profile) if profile else []
    if left_out:
        notes.append(f"The first {len(shown):,} of {len(run.trace):,} instructions are shown.")
    advice = [
        {**each._asdict(), "sources": [number(source) for source in each.sources]}
        for each in (profile.advice if profile else ())
    ]
    cycles = run.timing.cycles if run.timing else 0
    return {
        "title": headline(run),
        "limit": profile.limit.message if profile else None,
        "advice": advice,
        "notes": [*notes, MODELLED],
        "tracks": [
            {
                "core": core_name(track),
                "pipe": track.pipe,
                "colour": COLOURS[track.pipe],
                "ops": ops[track],
                "waits": waits[track],
            }
            for track in rows
        ],
        "arrows": [
            [rows[sender], *_short(sent), rows[receiver], *_short(received)]
            for sender, sent, receiver, received in arrows
        ],
        "sources": [[source.name, *(source.position or (None, 0, 0))] for source in numbers],
        "busy": [
            [each.file, each.line, each.pipe, each.cycles / cycles, COLOURS[each.pipe]]
            for each in (profile.lines if profile and cycles else ())
        ],
        "files": _files(numbers, texts),
    }


def _short(*times: float) -> list[float]:
    return [int(time) if time == int(time) else round(time, 1) for time in times]


def _files(sources: Iterable[Source], texts: Mapping[str, str]) -> list[tuple[str, str]]:
    """Those that hold an op of the run. One that cannot be read now is left out."""
    found: list[tuple[str, str]] = []
    for name in dict.fromkeys(each.position.file for each in sources if each.position):
        if name in texts:
            found.append((name, texts[name]))
        elif os.path.isfile(name):
            try:
                found.append((name, read_text(name, is_header=True)))
            except FindingsError:
                continue
    return found
