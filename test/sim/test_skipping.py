"""A run that leaves out what repeats has the findings, the results and the time of the whole."""

import numpy as np
import pytest

import ascendir
from ascendir.sim import engine
from ascendir.sim.hardware import machine
from ascendir.sim.skipping.periods import choose

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(__gm__ float *x, __gm__ float *y, int n)
{{
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer(x);
    out.SetGlobalBuffer(y);
    SetFlag<HardEvent::MTE3_MTE2>(0);
    SetFlag<HardEvent::MTE3_MTE2>(1);
    for (int i = 0, slot = 0; i < n; ++i, slot ^= 1) {{
        int at = GetBlockIdx() * n + i;
        LocalTensor<float> t(TPosition::VECCALC, slot * 256, 64);
        WaitFlag<HardEvent::MTE3_MTE2>(slot);
        DataCopy(t, {source}[{load} * 64], 64);
        if ({waits}) {{ SetFlag<HardEvent::MTE2_V>(0); WaitFlag<HardEvent::MTE2_V>(0); }}
        Adds(t, t, 1.0f, 64);
        SetFlag<HardEvent::V_MTE3>(0);
        WaitFlag<HardEvent::V_MTE3>(0);
        DataCopy(out[{store} * 64], t, 64);
        SetFlag<HardEvent::MTE3_MTE2>(slot);
    }}
    WaitFlag<HardEvent::MTE3_MTE2>(0);
    WaitFlag<HardEvent::MTE3_MTE2>(1);
}}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "MAX_TRACE", 50)

    def launch(n=601, blocks=2, data=True, **changes):
        parts = {"source": "in", "load": "at", "store": "at", "waits": "true"} | changes
        (path := tmp_path / "kernel.cpp").write_text(KERNEL.format(**parts))
        x = np.arange(n * blocks * 64, dtype=np.float32)
        kernel = ascendir.load(path, cce_auto_sync=False)
        return ascendir.run(kernel, {"x": x, "y": x.copy(), "n": n}, blocks=blocks, data=data)

    return launch


@pytest.mark.parametrize("launch", [{}, {"source": "out"}, {"n": 4, "blocks": 48 * 22 + 5}])
def test_the_time_and_the_results_are_those_of_the_whole(run, monkeypatch, launch):
    monkeypatch.setattr("ascendir.sim.skipping.periods._SETTLING_WORK", 100)
    short = run(**launch)
    monkeypatch.setattr(engine, "plan_skips", lambda *_: None)
    whole = run(**launch)
    assert short.timing.skipped > 0.5 and whole.timing.skipped == 0
    assert short.findings == whole.findings == []
    np.testing.assert_array_equal(short.buffers["y"], np.arange(short.buffers["y"].size) + 1)
    assert short.timing.cycles == pytest.approx(whole.timing.cycles, rel=0.05)
    runs = [{(e.source, e.pipe): e.times for e in each.timing.usage} for each in (short, whole)]
    assert runs[0] == pytest.approx(runs[1])


@pytest.mark.parametrize("data", [True, False])
@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"waits": "at != 317"}, "race"),
        ({"store": "(at == 317 ? 900 : at)"}, "race"),
        ({"source": "out", "load": "(at == 317 ? 316 : at)"}, "race"),
        ({"load": "(at == 317 ? 5000 : at)"}, "out-of-bounds"),
    ],
)
def test_a_fault_in_one_iteration_is_found(run, data, changes, code):
    assert {each.code for each in run(data=data, **changes).findings} == {code}


@pytest.mark.parametrize("period", [1, 2, 3, 7])
def test_only_whole_periods_are_left_out(period):
    signatures = [-5, -6, *(n % period for n in range(300)), -7]
    start, end, resume = choose(signatures, work=50)
    assert (end - start) % period == (resume - end) % period == 0
    assert 2 + period <= start < end < resume <= 302 - period
    assert resume - end > 200


def test_nothing_is_left_out_of_a_sequence_without_a_period():
    assert choose(range(300), work=50) is None


def test_a_second_pass_over_the_data_finds_it_in_l2(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "MAX_TRACE", 50)
    load = "DataCopy(t, in[i * 64], 64); PipeBarrier<PIPE_ALL>();"
    passes = (f"for (int i = 0; i < n; ++i) {{ {load} {more} }}" for more in ("", load * 3))
    head = KERNEL[: KERNEL.index("    SetFlag")].format()
    text = head + f"LocalTensor<float> t(TPosition::VECCALC, 0, 64); {''.join(passes)} }}"
    kernel = ascendir.load(tmp_path / "kernel.cpp", text=text)
    short = ascendir.run(kernel, {"n": 700}, data=False)
    monkeypatch.setattr(engine, "plan_skips", lambda *_: None)
    whole = ascendir.run(kernel, {"n": 700}, data=False)
    assert short.timing.cycles == pytest.approx(whole.timing.cycles, rel=0.01)
