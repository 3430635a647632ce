"""Each mechanism of the cycle model, on two launches that differ only in it."""

import pytest

import ascendir
from ascendir.dialects.target import CHIPS, Pipe

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(__gm__ float *x, __gm__ float *y, int n)
{{
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer(x);
    out.SetGlobalBuffer(y);
    LocalTensor<float> a(TPosition::VECCALC, 0, 16384), b(TPosition::VECCALC, 65536 + 256, 16384);
    {body}
}}
"""
COSTS = CHIPS["a2"].costs


@pytest.fixture
def timing(tmp_path):
    def of(body, blocks=1):
        (path := tmp_path / "kernel.cpp").write_text(KERNEL.format(body=body))
        kernel = ascendir.load(path, cce_auto_sync=False)
        return ascendir.run(kernel, {"n": 1000}, blocks=blocks, data=False).timing

    return of


def busy(timing, pipe):
    return sum(each.cycles for each in timing.usage if each.pipe is pipe)


@pytest.mark.parametrize(
    ("call", "per_repeat", "latency"),
    [
        ("Adds(b, a, 1.0f, 4096)", 1, 22),
        ("Exp(b, a, 4096)", 2, 31),
        ("Adds(b, a, 1.0f, 64, 64, {1, 0, 8, 8})", 1, 22),
        # All eight blocks of a repeat lie in one of the 16 bank groups, and then in eight.
        ("Adds(b, a, 1.0f, 64, 64, {16, 1, 1, 8})", 8, 22),
        ("Adds(b, a, 1.0f, 64, 64, {17, 1, 1, 8})", 1, 22),
    ],
)
def test_the_rate_of_a_vector_op(timing, call, per_repeat, latency):
    assert busy(timing(f"{call};"), Pipe.V) == 64 * per_repeat + latency


def test_a_second_load_hits_l2_unless_it_is_turned_off(timing):
    body = "DataCopy(a, in, 64); PipeBarrier<PIPE_ALL>(); DataCopy(b, in, 64);"
    past = "in.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE);"
    saved = timing(past + body).cycles - timing(body).cycles
    assert saved == pytest.approx(COSTS.gm.miss_latency - COSTS.gm.hit_latency, abs=2)


def test_short_rows_take_longer_than_the_same_bytes_in_one(timing):
    rows, whole = (timing(f"DataCopy(a, in, {e});") for e in ("{512, 1, 63, 0}", "4096"))
    assert busy(rows, Pipe.MTE2) > 4 * busy(whole, Pipe.MTE2)


def test_all_cores_share_the_bandwidth_of_gm(timing):
    body = "for (int i = 0; i < 64; ++i) DataCopy(a, in[(GetBlockIdx() * 64 + i) * 16384], 16384);"
    result = timing(body, blocks=48)
    least = 48 * 64 * 65536 / COSTS.per_cycle(COSTS.gm.bytes_per_second)
    assert least < result.cycles - result.launch < 1.05 * least


def test_scalar_arithmetic_takes_time_unless_it_is_invariant(timing):
    loop = "int s = 1, d = GetBlockNum(); for (int i = 0; i < n; ++i) s += {}; out.SetValue(0, s);"
    varying, invariant = (timing(loop.format(e)).cycles for e in ("i / d", "5000 / d"))
    assert varying - invariant == pytest.approx(999 * COSTS.scalar_division, rel=0.01)


def test_a_launch_takes_longer_for_more_cores(timing):
    assert 0 < timing("", blocks=1).launch < timing("", blocks=48).launch


def test_a_padded_copy_of_no_bytes_is_no_slower_than_one_of_some(timing):
    copy = "DataCopyPad(a, in, {2, uint32_t(%s), 8, 0, 0}, {true, 1, 1, 0.5f});"
    assert 0 < timing(copy % "n - 1000").cycles <= timing(copy % "n").cycles
