"""Each kind of advice against a run of the kernel that was changed as it says."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from string import Template

import pytest

import ascendir
from ascendir import profile_of
from ascendir.profiling.advice import LEAST_GAIN
from ascendir.profiling.graph import graph_of
from ascendir.profiling.replay import Replay
from ascendir.report.summary import text_summary

HERE = Path(__file__).parent
TILE, TOTAL = 2048, 65536
STRIDED = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __vector__ void k()
{
    LocalTensor<half> from(TPosition::VECCALC, 0, 8192), to(TPosition::VECCALC, 65536, 8448);
    for (int i = 0; i < 64; ++i) {
        Adds(to, from, half(1), 128, 64, {PITCH, 1, 1, 8});
        PipeBarrier<PIPE_V>();
    }
}
"""


def clean(run):
    assert run.findings == []
    return run


@cache
def stream(defines, blocks=1, total=TOTAL, **options):
    path, args = HERE / "stream.cpp", {"total": total}
    return clean(
        ascendir.run(path, args, defines=defines.split(), blocks=blocks, data=False, **options)
    )


@cache
def attention(lag):
    template = Template((HERE / "attention.pto.in").read_text())
    text = template.substitute(lag=lag, slots=lag + 1, rows=128 * (lag + 1))
    kernel = ascendir.load("attention.pto", text=text)
    kernel.apply("auto-buffer,auto-sync")
    return clean(ascendir.run(kernel, {"n": 16}, data=False))


@cache
def strided(pitch):
    kernel = ascendir.load("strided.cpp", text=STRIDED, defines=[f"PITCH={pitch}"])
    return clean(ascendir.run(kernel, data=False))


def advice(run, change):
    """The most modest of its kind."""
    return [each for each in profile_of(run).advice if each.change == change][-1]


def changes(run):
    return {each.change for each in profile_of(run).advice}


@pytest.mark.parametrize(("blocks", "error"), [(1, 0.05), (24, 0.15)])
@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("", "buffer", "BUFFERS=2"),
        ("BUFFERS=2 BARRIER", "sync", "BUFFERS=2"),
        ("BUFFERS=2 NORMALIZE", "prefetch", "BUFFERS=3 NORMALIZE PREFETCH"),
        ("BUFFERS=2 ROW=128 SHIFT=8", "rows", "BUFFERS=2 ROW=128"),
        ("", "longer-transfers", "TILE={}"),
    ],
)
def test_the_changed_kernel_takes_what_was_said(before, change, after, blocks, error):
    said = advice(stream(before, blocks), change)
    changed = stream(after.format(TILE * (said.amount or 1)), blocks)
    assert said.cycles == pytest.approx(changed.timing.cycles, rel=error)
    assert said.gain == stream(before, blocks).timing.cycles / said.cycles >= LEAST_GAIN
    assert "DataCopy" in {source.name for source in said.sources}
    assert change not in ("sync", "rows") or change not in changes(changed)


def test_a_longer_tile_pays_for_its_further_rows():
    said = advice(stream("ROW=32"), "longer-transfers")
    assert "more rows" in said.message
    changed = stream(f"ROW=32 TILE={TILE * said.amount}")
    assert said.cycles == pytest.approx(changed.timing.cycles, rel=0.05)


def test_short_rows_on_a5():
    said = advice(stream("BUFFERS=2 ROW=8", target="a5"), "rows")
    assert "32 bytes" in said.message
    assert said.cycles == pytest.approx(stream("BUFFERS=2", target="a5").timing.cycles, rel=0.05)


def test_a_stride_that_ends_a_bank_conflict():
    assert advice(strided(64), "bank-conflicts").cycles == pytest.approx(
        strided(65).timing.cycles, rel=0.02
    )
    assert "bank-conflicts" not in changes(strided(65))


def test_cores_that_take_turns_are_named_although_the_run_is_at_its_bound():
    run, tuned = attention(0), attention(1)
    assert run.timing.cycles < 1.05 * run.timing.bound
    text = " ".join(text_summary(run, profile_of(run)).split())
    assert "cube and vector cores, which take turns. No pipe is busy over" in text
    best = profile_of(run).advice[0]
    assert best.change == "overlap-cores"
    assert best.cycles == pytest.approx(tuned.timing.cycles, rel=0.1)
    assert "pipeline the loop" in best.message
    assert profile_of(tuned).limit.kind != "cores"
    assert advice(tuned, "overlap-cores").cycles == pytest.approx(
        attention(2).timing.cycles, rel=0.1
    )


@pytest.mark.parametrize(
    ("run", "kind"),
    [
        (lambda: stream(""), "buffers"),
        (lambda: stream("BUFFERS=2 BARRIER"), "sync"),
        (lambda: stream("BUFFERS=2 NORMALIZE"), "dependences"),
        (lambda: stream("BUFFERS=2 ROW=8"), "pipe"),
        (lambda: stream("BUFFERS=2 ROW=8", 48), "bandwidth"),
        (lambda: stream("", total=TILE), "launch"),
    ],
)
def test_the_limit(run, kind):
    assert profile_of(run()).limit.kind == kind


def test_no_advice_for_a_kernel_that_keeps_its_pipe_busy():
    profile = profile_of(stream("BUFFERS=3 TILE=8192", total=1 << 20))
    assert (profile.limit.kind, profile.advice) == ("pipe", [])
    assert "MTE2" in profile.limit.message


def test_no_advice_for_a_kernel_that_races():
    run = ascendir.run(HERE.parents[1] / "examples/single_buffer.pto", {"n": 6}, data=False)
    assert (profile_of(run).limit.kind, profile_of(run).advice) == ("races", [])


@pytest.mark.parametrize(
    "run",
    [
        lambda: stream("BUFFERS=2 BARRIER"),
        lambda: stream("BUFFERS=2 NORMALIZE"),
        lambda: stream("BUFFERS=2 TILE=64"),
        lambda: stream("", 100, 4 * TILE),
        lambda: attention(0),
    ],
    ids=["barriers", "scalar waits", "full queues", "waves of blocks", "signals"],
)
def test_the_unchanged_graph_replays_to_the_run(run):
    timing, trace, profile = run().timing, run().trace, profile_of(run())
    cycles = Replay(graph_of(trace, timing.stalls, run().waits)).cycles
    assert cycles == pytest.approx(max(each.end for each in trace))
    assert sum(step.cycles for step in profile.critical_path) == pytest.approx(cycles)
    starts = [trace[node].start for node in profile.critical_instructions]
    assert starts == sorted(starts)
    assert all(each.cycles >= timing.launch for each in profile.advice)


def test_lines_add_up_to_their_pipes():
    lines = profile_of(attention(0)).lines
    for key, busy in attention(0).timing.busy.items():
        assert sum(e.cycles for e in lines if (e.core, e.pipe) == key) == pytest.approx(busy)


def test_thousands_of_instructions_are_judged_as_well():
    run, changed = (stream(f"TILE=64 BUFFERS={n}", total=3 << 16) for n in (1, 2))
    assert run.trace_is_whole and len(run.trace) > 9_000
    assert advice(run, "buffer").cycles == pytest.approx(changed.timing.cycles, rel=0.02)


def test_skipped_iterations_count():
    run, changed = (stream(f"TILE=256 BUFFERS={n}", total=1 << 21) for n in (1, 2))
    profile = profile_of(run)
    assert run.timing.skipped > 0.5 and profile.traced == 1
    assert "were skipped" in text_summary(run, profile)
    assert sum(e.cycles for e in profile.critical_path) == pytest.approx(
        run.timing.cycles, rel=0.02
    )
    assert advice(run, "buffer").cycles == pytest.approx(changed.timing.cycles, rel=0.02)
    longer = advice(run, "longer-transfers")
    changed = stream(f"TILE={256 * longer.amount}", total=1 << 21)
    assert longer.cycles == pytest.approx(changed.timing.cycles, rel=0.02)


def test_longer_transfers_do_not_shorten_a_scalar_loop():
    path = HERE.parents[1] / "benchmarks/speed_kernels/scalar_loop_over_ub.cpp"
    profile = profile_of(clean(ascendir.run(path, {"total": 1 << 16})))
    assert "scalar unit" in profile.limit.message and profile.advice == []


def test_the_beginning_of_a_long_run_stands_for_it_and_says_so():
    whole = stream("TILE=256")
    part = replace(whole, trace=whole.trace[: len(whole.trace) // 4], trace_is_whole=False)
    assert "beginning only" in text_summary(part, profile_of(part))
    assert "beginning only" not in text_summary(whole, profile_of(whole))
    assert profile_of(part).traced == pytest.approx(0.25, rel=0.05)
    assert advice(part, "buffer").gain == pytest.approx(advice(whole, "buffer").gain, rel=0.02)
