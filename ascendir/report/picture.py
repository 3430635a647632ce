"""A run as an SVG with a lane for each pipe. Its size does not grow with the length of the run."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ascendir.dialects.target import Pipe
from ascendir.report.messages import COLOURS, MODELLED, core_name, headline, located, track_order
from ascendir.sim.results import Arrow, Run, Source, Span, Track

_WIDTH, _MARGIN, _LEFT, _TOP = 900, 16, 64, 58
_PLOT_WIDTH = _WIDTH - _LEFT - 2 * _MARGIN
_HEADING, _LANE, _BAR, _WAIT_BAR = 22, 48, 28, 4
_CHARACTER_WIDTH = 5
_FINEST_DETAIL = 2
_MAX_CORES, _MAX_ARROWS = 6, 120

_INK, _FAINT_INK, _GRID, _WAIT = "#1f2328", "#59636e", "#e4e8ec", "#b6bec7"


@dataclass
class _Bar:
    left: float
    right: float
    source: Source
    count: int = 1
    idle: float = 0
    """The width of the gaps between its spans."""


def svg_timeline(run: Run) -> str:
    spans: dict[Track, list[Span]] = defaultdict(list)
    for span in run.spans:
        spans[span.track].append(span)
    ends = (track for arrow in run.arrows for track in (arrow.sender, arrow.receiver))
    tracks = sorted({*spans, *ends}, key=track_order)
    cores = [(name, list(group)) for name, group in groupby(tracks, core_name)]
    shown = cores[:_MAX_CORES]
    end = max([1, *(span.end for span in run.spans), *(arrow.received for arrow in run.arrows)])
    scale = _PLOT_WIDTH / end
    bottom = _TOP + sum(_HEADING + _LANE * len(group) for _, group in shown)

    svg = _canvas(bottom + 56)
    _text(svg, _MARGIN, 26, headline(run), font_size=14, font_weight="bold")
    _text(svg, _MARGIN, 44, MODELLED, fill=_FAINT_INK)
    _draw_axis(svg, end, bottom)
    middles: dict[Track, float] = {}
    top = _TOP
    for name, group in shown:
        _text(svg, _MARGIN, top + 14, name, fill=_FAINT_INK)
        top += _HEADING
        for track in group:
            middles[track] = top + _LANE / 2
            _draw_lane(svg, track.pipe, spans[track], middles[track], scale)
            top += _LANE
    arrows = [arrow for arrow in run.arrows if {arrow.sender, arrow.receiver} <= middles.keys()]
    legend = ["Grey bars: sync holds the pipe."]
    if len(arrows) > _MAX_ARROWS:
        legend.append(f"{len(arrows):,} arrows are left out: an .html timeline has them.")
    elif arrows:
        legend.append("Arrows: from a set to the end of its wait.")
        _draw_arrows(svg, arrows, middles, scale)
    if len(cores) > len(shown):
        legend.append(f"The first {len(shown)} of {len(cores)} cores are shown.")
    _text(svg, _MARGIN, bottom + 42, " ".join(legend), fill=_FAINT_INK)
    indent(svg)
    return tostring(svg, encoding="unicode") + "\n"


def _canvas(height: int) -> Element:
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {_WIDTH} {height}")
    _set(svg, width=_WIDTH, height=height, font_family="sans-serif", font_size=11, fill=_INK)
    # Its own background keeps it readable on a dark page.
    _add(svg, "rect", width=_WIDTH, height=height, rx=6, fill="white")
    head = _add(_add(svg, "defs"), "marker", id="head", viewBox="0 0 6 6", refX=6, refY=3)
    _set(head, markerWidth=6, markerHeight=6, orient="auto")
    _add(head, "path", d="M0 0L6 3L0 6z", fill=_INK)
    return svg


def _draw_axis(svg: Element, end: float, bottom: float) -> None:
    decade = 10 ** max(0, math.floor(math.log10(end / 8)))
    step = next(decade * factor for factor in (1, 2, 5, 10) if end <= 8 * decade * factor)
    for cycles in range(0, int(end) + 1, step):
        x = _LEFT + cycles * _PLOT_WIDTH / end
        _add(svg, "line", x1=x, x2=x, y1=_TOP + _HEADING, y2=bottom + 4, stroke=_GRID)
        _text(svg, x, bottom + 18, f"{cycles:,}", text_anchor="middle", fill=_FAINT_INK)


def _draw_lane(svg: Element, pipe: Pipe, spans: list[Span], middle: float, scale: float) -> None:
    _text(svg, _LEFT - 10, middle + 4, pipe, text_anchor="end", font_weight="bold")
    for bar in _bars([span for span in spans if span.is_wait], scale):
        _draw_bar(svg, bar, middle, _WAIT_BAR, _WAIT)
    bars = _bars([span for span in spans if not span.is_wait], scale)
    # Ops that are in flight together take turns on two rows, so that both ends of each show.
    rows = 2 if any(a.right - b.left > _FINEST_DETAIL for a, b in pairwise(bars)) else 1
    height = _BAR / rows
    for index, bar in enumerate(bars):
        y = middle - _BAR / 2 + height * (index % rows + 0.5)
        _draw_bar(svg, bar, y, height, COLOURS[pipe])
        right = min([bar.right, *(later.left for later in bars[index + rows :][:1])])
        label = bar.source.name.rpartition(".")[2]
        if bar.count == 1 and len(label) * _CHARACTER_WIDTH <= right - bar.left:
            _text(svg, (bar.left + right) / 2, y + 3.5, label, text_anchor="middle", font_size=10)


def _bars(spans: list[Span], scale: float) -> list[_Bar]:
    """Spans that start too close together to tell apart share a bar."""
    bars: list[_Bar] = []
    previous = -math.inf
    for span in sorted(spans, key=lambda span: span.start):
        left, right = _LEFT + span.start * scale, _LEFT + span.end * scale
        if left - previous < _FINEST_DETAIL:
            bars[-1].idle += max(0, left - bars[-1].right)
            bars[-1].right = max(bars[-1].right, right)
            bars[-1].count += 1
        else:
            bars.append(_Bar(left, right, span.source))
        previous = left
    return bars


def _draw_bar(svg: Element, bar: _Bar, middle: float, height: float, colour: str) -> None:
    width = max(bar.right - bar.left, 0.5)
    box = _add(svg, "rect", x=bar.left, y=middle - height / 2, width=width, height=height)
    _set(box, fill=colour)
    if bar.idle:
        _set(box, opacity=max(0.2, 1 - bar.idle / width))
    if width > 4 * _FINEST_DETAIL:
        _set(box, stroke="white")
    others = f" and {bar.count - 1:,} more" if bar.count > 1 else ""
    _add(box, "title").text = _printable(located(bar.source) + others)


def _draw_arrows(
    svg: Element, arrows: Sequence[Arrow], middles: Mapping[Track, float], scale: float
) -> None:
    group = _add(svg, "g", stroke=_INK, stroke_width=0.8, opacity=0.7)
    for sender, sent, receiver, received in arrows:
        edge = math.copysign(_BAR / 2, middles[receiver] - middles[sender])
        line = _add(group, "line", x1=_LEFT + sent * scale, y1=middles[sender] + edge)
        _set(line, x2=_LEFT + received * scale, y2=middles[receiver] - edge)
        _set(line, marker_end="url(#head)")


def _text(parent: Element, x: float, y: float, text: str, **style: str | float) -> None:
    _add(parent, "text", x=x, y=y, **style).text = _printable(text)


def _printable(text: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(c if c.isprintable() else "\N{REPLACEMENT CHARACTER}" for c in text)


def _add(parent: Element, tag: str, **attributes: str | float) -> Element:
    element = SubElement(parent, tag)
    _set(element, **attributes)
    return element


def _set(element: Element, **attributes: str | float) -> None:
    for name, value in attributes.items():
        text = value if isinstance(value, str) else f"{round(value, 1):g}"
        element.set(name.replace("_", "-"), text)
