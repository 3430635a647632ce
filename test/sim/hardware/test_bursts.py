"""Scalar accesses in a burst give the results and the findings that they give as single jobs."""

from math import inf

import numpy as np
import pytest

import ascendir
from ascendir.sim import driver
from ascendir.sim.hardware import core

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(__gm__ float *x, __gm__ float *y, int n)
{{
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer(x);
    out.SetGlobalBuffer(y);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    pipe.InitBuffer(queue, 1, 8192);
    LocalTensor<float> t = queue.AllocTensor<float>();
    int first = GetBlockIdx() * n;
    {body}
    queue.FreeTensor(t);
}}
"""
X = np.arange(1024, dtype=np.float32)
EACH = "for (int i = 0; i < n; ++i)"
LOAD, STORE, ALL = "DataCopy(t, in, 1024);", "DataCopy(out, t, 1024);", "PipeBarrier<PIPE_ALL>();"
DOUBLED = f"{EACH} out.SetValue(first + i, in.GetValue(first + i) * 2);"
SUMMED = f"{EACH} if (i) t.SetValue(i, t.GetValue(i) + t.GetValue(i - 1));"


def run(tmp_path, body, n=1024, x=X, auto_sync=False, **options):
    path = tmp_path / "kernel.cpp"
    path.write_text(KERNEL.format(body=body))
    kernel = ascendir.load(path, cce_auto_sync=auto_sync)
    return ascendir.run(kernel, {"x": x, "y": np.zeros_like(x), "n": n}, **options)


@pytest.mark.parametrize("schedule", ["timed", "in-order", "hostile"])
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (DOUBLED, 2 * X),
        (
            f"{EACH} out.SetValue(i % 32 * 32 + i / 32, in.GetValue(i));",
            X.reshape(32, 32).T.ravel(),
        ),
        (f"{EACH} out.SetValue(i % 4, out.GetValue(i % 4) + 1);", 256 * (X < 4)),
        (LOAD + ALL + SUMMED + ALL + STORE, X.cumsum()),
    ],
)
def test_results(tmp_path, monkeypatch, schedule, body, expected):
    monkeypatch.setattr(core, "_HOSTILE_JOBS_BEFORE_BURSTS", 64)
    result = run(tmp_path, body, schedule=schedule)
    assert not result.findings
    np.testing.assert_array_equal(result.buffers["y"], expected)


@pytest.mark.parametrize(
    ("body", "options", "codes"),
    [
        (DOUBLED, {"n": 256, "blocks": 4}, set()),
        (DOUBLED, {"n": 250, "blocks": 4}, {"lost-store"}),
        (DOUBLED, {"n": 1025}, {"out-of-bounds"}),
        (f"{EACH} out.SetValue(i == 200 ? 0 : first + i, 1);", {"n": 256, "blocks": 2}, {"race"}),
        (f"DataCopy(t[512], in, 8); {EACH} t.SetValue(i, 1);", {}, {"race"}),
        (
            f"DataCopy(t, in, 512); {ALL} {EACH} out.SetValue(i, t.GetValue(i));",
            {},
            {"undefined-data"},
        ),
        (f"{DOUBLED} DataCopy(t, out[512], 8);", {}, {"unflushed-store"}),
    ],
)
def test_a_fault_late_in_a_loop_is_found(tmp_path, monkeypatch, body, options, codes):
    quick = run(tmp_path, body, **options)
    monkeypatch.setattr(core, "_JOBS_BEFORE_BURSTS", inf)
    slow = run(tmp_path, body, **options)
    found = [{(e.code, e.position) for e in each.findings} for each in (quick, slow)]
    assert found[0] == found[1] and codes <= {code for code, _ in found[0]}
    assert bool(codes) == bool(quick.findings)
    if not codes:
        assert quick.timing.cycles == pytest.approx(slow.timing.cycles)
        assert len(quick.trace) < len(slow.trace) / 4


def test_the_compilers_sync_is_added_in_the_middle_of_a_loop(tmp_path, monkeypatch):
    monkeypatch.setattr(driver, "MAX_PLANNED_OPS", 0)
    monkeypatch.setattr(driver.Runnable, "_plan", lambda self: None)
    body = f"DataCopy(t[512], in, 512); {EACH} t.SetValue(i, i < 512 ? 1 : -t.GetValue(i));"
    result = run(tmp_path, body + STORE, auto_sync=True)
    assert not result.findings
    np.testing.assert_array_equal(result.buffers["y"], [*np.ones(512), *-X[:512]])


def test_a_nan_keeps_its_bits(tmp_path):
    x = np.full(1024, 0x7FC12345, np.uint32).view(np.float32)
    result = run(tmp_path, f"{EACH} out.SetValue(i, in.GetValue(i));", x=x)
    assert result.buffers["y"].tobytes() == x.tobytes()
