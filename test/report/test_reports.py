"""The summary, the trace and the picture, of runs that are written out here."""

import json
from dataclasses import replace
from itertools import pairwise
from xml.etree.ElementTree import fromstring

from ascendir.dialects.location import Position
from ascendir.dialects.target import Core, Pipe
from ascendir.profiling.profile import profile_of
from ascendir.report.messages import MODELLED
from ascendir.report.page import html_timeline
from ascendir.report.picture import svg_timeline
from ascendir.report.summary import json_summary, text_summary
from ascendir.report.trace import chrome_trace
from ascendir.sim.results import Arrow, Bounds, Run, Source, Span, Stall, Timing, Track, Usage

LOAD = Source("pto.tload", Position("<a&b>\x01.pto", 3, 5))
WAIT = Source("pto.wait_flag", Position("kernel.pto", 4, 5))
TIMING = Timing(
    cycles=1500,
    bound=1200,
    busy={(Core.VECTOR, Pipe.MTE2): 750},
    stalls=[Stall(WAIT, "MTE2->V", 900, 6)],
    bounds=Bounds(1200, 600, 300),
    usage=[
        Usage(LOAD, Core.VECTOR, Pipe.MTE2, 450, 3),
        Usage(Source("other", LOAD.position._replace(col=9)), Core.VECTOR, Pipe.MTE2, 300, 3),
    ],
    launch=100,
    skipped=0,
    target="a2",
)


def pipeline(iterations, blocks=1):
    """Loads that overlap, each with a wait for it."""
    spans, arrows = [], []
    for block in range(blocks):
        loads, vector = Track(block, "vector0", Pipe.MTE2), Track(block, "vector0", Pipe.V)
        for iteration in range(iterations):
            start = iteration * 100 / 3
            spans.append(Span(loads, start, start + 80, LOAD, False))
            spans.append(Span(vector, start + 70, start + 80, WAIT, True))
            arrows.append(Arrow(loads, start + 80, vector, start + 80))
    return Run([], True, {}, TIMING, spans, arrows)


def summary(run):
    return " ".join(text_summary(run, profile_of(run)).split())


def test_the_summary_gives_bounds_shares_lines_and_waits():
    text = summary(pipeline(1))
    for part in (
        "modelled cycles: 1,500",
        "dependences 80.0% 1,200",
        "busiest pipe 40.0% 600",
        "GM bandwidth 20.0% 300",
        "MTE2 50.0% #",
        ".pto:3: pto.tload, other",
        "kernel.pto:4:5: pto.wait_flag (MTE2->V)",
    ):
        assert part in text
    assert "skipped" not in text and "beginning" not in text


def test_the_summary_says_what_was_skipped_without_rounding_to_all():
    for share, words in ((0.5, "50%"), (0.9999, "over 99%")):
        run = replace(pipeline(1), timing=TIMING._replace(skipped=share))
        assert f"{words} of the instructions were skipped" in summary(run)


def test_every_report_says_that_cycles_are_modelled_even_for_an_empty_run():
    run = Run([], True, {}, Timing(0, 0, {}, [], Bounds(0, 0, 0), [], 0, 0, "a2"), [], [])
    profile = profile_of(run)
    for report in (
        text_summary(run, profile),
        json_summary(run, profile, []),
        chrome_trace(run),
        svg_timeline(run),
        html_timeline(run, profile, {}),
    ):
        assert MODELLED in report


def test_slices_of_a_thread_are_disjoint_and_arrows_lie_inside_them():
    events = json.loads(chrome_trace(pipeline(20, blocks=2)))["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert sum(piece["cat"] != "flag" for piece in slices) == 80
    for thread in {piece["tid"] for piece in slices}:
        lane = [piece for piece in slices if piece["tid"] == thread]
        assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(lane))
    tails, heads = ({e["id"]: e for e in events if e["ph"] == phase} for phase in "sf")
    assert len(tails) == len(heads) == 40
    assert all(tails[key]["ts"] < head["ts"] and head["bp"] == "e" for key, head in heads.items())
    for end in (*tails.values(), *heads.values()):
        assert any(s["tid"] == end["tid"] and 0 < end["ts"] - s["ts"] < s["dur"] for s in slices)


def test_names_in_the_picture_stay_text():
    assert "<a&b>\ufffd.pto:3:5: pto.tload" in fromstring(svg_timeline(pipeline(2))).itertext()


def test_the_picture_of_a_long_run_is_small_and_says_what_it_leaves_out():
    picture = svg_timeline(pipeline(2000, blocks=8))
    assert len(picture) < 20_000
    assert "12,000 arrows are left out" in picture and "first 6 of 8 cores" in picture
