"""The summary, the trace and the picture, of runs that are written out here."""

import json
from itertools import pairwise
from xml.etree.ElementTree import fromstring

from ascendir.dialects.location import Position
from ascendir.dialects.target import Core, Pipe
from ascendir.report.messages import MODELLED
from ascendir.report.picture import svg_timeline
from ascendir.report.summary import json_summary, text_summary
from ascendir.report.trace import chrome_trace
from ascendir.sim.results import Arrow, Run, Source, Span, Stall, Timing, Track

LOAD = Source("pto.tload", Position("<a&b>\x01.pto", 3, 5))
WAIT = Source("pto.wait_flag", Position("kernel.pto", 4, 5))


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
    timing = Timing(1500, 1200, {(Core.VECTOR, Pipe.MTE2): 750}, [Stall(WAIT, "MTE2->V", 900, 6)])
    return Run([], True, {}, timing, spans, arrows)


def test_the_summary_gives_ratio_shares_and_waits():
    text = text_summary(pipeline(1))
    for part in (
        "1,500",
        "1,200",
        "1.25",
        "MTE2  50.0%",
        "kernel.pto:4:5: pto.wait_flag (MTE2->V)",
    ):
        assert part in text


def test_every_report_says_that_cycles_are_modelled_even_for_an_empty_run():
    run = Run([], True, {}, Timing(0, 0, {}, []), [], [])
    for report in (text_summary(run), json_summary(run, []), chrome_trace(run), svg_timeline(run)):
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
