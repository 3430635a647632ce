"""SIMT Ascend C: what its threads compute, and their hazards."""

import numpy as np
import pytest

import ascendir

THREADS = 128
T = np.arange(THREADS, dtype=np.int32)
X = np.random.default_rng(0).integers(-50, 50, THREADS).astype(np.int32)

_ALL_THREADS = """\
#include "simt_api/asc_simt.h"
HEAD
__global__ void k(int* x, int* y)
{
    __ubuf__ int s[128];
    BODY
}
"""
_HYBRID = """\
#include "kernel_operator.h"
__simt_vf__ inline void Reverse(__ubuf__ int* to, __ubuf__ int* from)
{
    to[threadIdx.x] = from[blockDim.x - 1 - threadIdx.x];
}
__global__ __vector__ void k(__gm__ int* x, __gm__ int* y)
{
    __ubuf__ int in[128];
    __ubuf__ int out[128];
    asc_copy_gm2ub_align(in, x, 1, 512, 0, 0, false, 0, 0, 0);
    asc_sync_notify(PIPE_MTE2, PIPE_V, EVENT_ID0); asc_sync_wait(PIPE_MTE2, PIPE_V, EVENT_ID0);
    asc_lock(PIPE_V, 0);
    asc_vf_call<Reverse>(dim3(128), out, in);
    asc_unlock(PIPE_V, 0);
    asc_lock(PIPE_MTE3, 0);
    asc_copy_ub2gm_align(y, out, 1, 512, 0, 0, 0);
    asc_unlock(PIPE_MTE3, 0);
}
"""


def _load(body, head=""):
    text = _ALL_THREADS.replace("HEAD", head).replace("BODY", body)
    return ascendir.load("kernel.cpp", text=text, target="a5")


def _summary(findings):
    ignored = ("programming-model", "proved")
    return sorted({f"{each.severity} {each.code}" for each in findings if each.code not in ignored})


def _run(kernel, size=THREADS, x=X, threads=THREADS, blocks=1):
    args = {"x": x, "y": np.zeros(size, np.int32), **({"blockDim.x": threads} if threads else {})}
    run = ascendir.run(kernel, args, blocks=blocks)
    return _summary(run.findings), run.buffers["y"]


def _threads(body, **launch):
    return _run(_load(f"int t = threadIdx.x; {body}"), **launch)


def test_values():
    warps, lane = X.reshape(-1, 32), T % 32
    ballots = ((warps > 0) << np.arange(32)).sum(1).astype(np.int32)
    cases = {
        "r = v / 7 * 100 + v % 7;": np.fix(X / 7) * 100 + np.fmod(X, 7),
        "if (t) r = 900 / t;": [0, *900 // T[1:]],
        "r = unsigned(v) >> 28;": X.view(np.uint32) >> 28,
        "r = v < 0 ? -v : t;": np.where(X < 0, -X, T),
        "for (int i = 0; i < t; ++i) { if (i == 9) break; if (i % 2) continue; r += i; }": [
            sum(range(0, min(t, 9), 2)) for t in T
        ],
        "for (int n = t; n; n /= 2) ++r;": [int(t).bit_length() for t in T],
        "int own[4] = {1, 2, 3, 4}; own[t % 4] = v; r = own[1];": np.where(T % 4 == 1, X, 2),
        "r = floorf(sqrtf(t)) + fmaxf(v, 0.0f);": np.floor(np.sqrt(T)) + np.maximum(X, 0),
        "r = __float2int_rn(v / 4.0f);": np.rint(X / 4),
        "r = __popc(t);": [int(t).bit_count() for t in T],
        "r = laneid() + blockDim.x * gridDim.x;": lane + THREADS,
        "r = asc_shfl(v, 3);": np.repeat(warps[:, 3], 32),
        "r = asc_shfl_down(v, 1);": np.where(lane < 31, np.roll(X, -1), X),
        "r = asc_shfl_xor(v, 5);": X[T ^ 5],
        "r = asc_ballot(v > 0);": np.repeat(ballots, 32),
        "if (v > 0) r = asc_reduce_add(v);": (X > 0) * np.repeat(warps.clip(0).sum(1), 32),
    }
    rows = (f"{{ int r = 0; {code} y[{n * THREADS} + t] = r; }}" for n, code in enumerate(cases))
    faults, y = _threads(f"int v = x[t]; {' '.join(rows)}", size=THREADS * len(cases))
    assert faults == []
    for (code, expected), row in zip(cases.items(), y.reshape(-1, THREADS), strict=True):
        np.testing.assert_array_equal(row, expected, code)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("s[t] = x[t]; y[t] = s[127 - t];", "error race"),
        ("y[0] = t;", "error race"),
        ("s[t] = 1; asc_syncthreads(); y[t] = s[127 - t]; s[t] = 2;", "error race"),
        ("s[t] = x[t]; y[t] = s[t ^ 1];", "warning possible-race"),
        ("if (t == 0) y[0] = 1; asc_atomic_add(y, 1);", "error race"),
        ("if (t < 64) asc_syncthreads();", "error deadlock"),
        ("if (t == 5) return; asc_syncthreads();", "error deadlock"),
        ("for (int i = 0; i <= t / 64; ++i) asc_syncthreads();", "error deadlock"),
        ("y[t + 1] = 1;", "error out-of-bounds"),
        ("y[t] = x[t - 1];", "error out-of-bounds"),
        ("s[t + 1] = 1;", "error out-of-bounds"),
        ("y[t] = 9 / (t - 3);", "error bad-operand"),
        ("y[t] = s[t];", "warning undefined-data"),
    ],
)
def test_faults(body, expected):
    assert expected in _threads(body)[0]


def test_barriers_order_the_threads():
    faults, y = _threads(
        """s[t] = x[t];
        for (int half = 64; half > 0; half /= 2) {
            asc_syncthreads();
            if (t < half) s[t] += s[t + half];
        }
        if (blockIdx.x == 0) asc_syncthreads();
        y[t] = s[0];"""
    )
    assert faults == []
    assert (y == X.sum()).all()


def test_atomics_do_not_race():
    body = """asc_atomic_add(y, x[t]); asc_atomic_max(y + 1, x[t]);
        asc_atomic_or(y + 2, 1 << t % 9);
        if (asc_atomic_cas(y + 3, 0, 1) == 0) asc_atomic_add(y + 4, 1);
        y[8 + asc_atomic_add(y + 5, 1)] = 7;"""
    faults, y = _threads(body, size=8 + 2 * THREADS, blocks=2)
    assert faults == []
    assert y.tolist() == [2 * X.sum(), X.max(), 511, 1, 1, 256, 0, 0, *[7] * 256]


def test_blocks_race_too():
    assert _threads("y[t] = blockIdx.x;", blocks=2)[0] == ["error race"]


def test_a_kernel_need_not_read_a_threads_number():
    faults, y = _run(_load("asc_atomic_add(y, 2);"), size=1)
    assert (faults, y[0]) == ([], 2 * THREADS)


def test_a_pointer_may_come_from_another_thread():
    faults, y = _threads(
        "int* p = nullptr; if (laneid() == 0) p = y + t;"
        "p = (int*)asc_shfl(reinterpret_cast<uintptr_t>(p), 0); p[laneid()] = x[t];"
    )
    assert (faults, y.tolist()) == ([], X.tolist())


def test_a_struct_is_copied_with_its_padding():
    head = "struct Padded { uint8_t a; uint16_t b; };"
    faults, y = _run(_load("((Padded*)y)[threadIdx.x] = ((Padded*)x)[threadIdx.x];", head))
    assert (faults, y.tolist()) == ([], X.tolist())


@pytest.mark.parametrize("body", ["Clear(s);", "int* p = s; Clear(p);"])
def test_a_plain_pointer_to_ub_is_a_gap(body):
    with pytest.raises(ascendir.FindingsError) as error:
        _load(body, "inline void Clear(int* p) { p[threadIdx.x] = 0; }").check()
    assert _summary(error.value.findings) == ["error unsupported"]


def test_a_function_among_copies_is_proved_without_its_threads():
    kernel = ascendir.load("kernel.cpp", text=_HYBRID, target="a5")
    (proof,) = (each for each in kernel.apply("verify-sync") if each.code == "proved")
    assert "leaves out the order among this SIMT function's threads" in str(proof)
    faults, y = _run(kernel, threads=None)
    assert (faults, y.tolist()) == ([], X[::-1].tolist())


@pytest.mark.parametrize("missing", ["asc_sync_notify", "(PIPE_MTE3, 0)"])
def test_a_function_needs_sync_against_the_copies(missing):
    text = "\n".join(line for line in _HYBRID.splitlines() if missing not in line)
    kernel = ascendir.load("kernel.cpp", text=text, target="a5")
    assert any(each.endswith("race") for each in _summary(kernel.check()))
    assert "error race" in _run(kernel, threads=None)[0]


_BUILTINS = """\
#include "kernel_operator.h"
__simt_vf__ inline void Sum(__gm__ float* x, __gm__ float* y)
{
    __ubuf__ float* sums = (__ubuf__ float*)0;
    uint32_t lane = __cce_simt_get_TID_X(), warp = __cce_simt_get_TID_Y();
    float sum = __builtin_cce_redux_add_f32(x[warp * 32 + lane]);
    if (lane == 0) sums[warp] = sum;
    __sync_workitems();
    if (lane + warp == 0) y[0] = sums[0] + sums[1];
}
#define DEFINE(name) \\
    __global__ __vector__ void name(__gm__ float* x, __gm__ float* y) \\
    { BEFORE cce::async_invoke<Sum>(cce::dim3{32, 2}, x, y); } \\
    void launch() { name<<<1, nullptr, 0>>>(0, 0); }
DEFINE(k)
"""


def test_the_compilers_own_names_in_a_kernel_that_a_macro_defines_and_launches():
    load = "asc_copy_gm2ub_align((__ubuf__ float*)0, x, 1, 256, 0, 0, false, 0, 0, 0);"
    right, racing = (
        ascendir.load(
            "k.cpp", text=_BUILTINS.replace("BEFORE", e), target="a5", cce_auto_sync=False
        )
        for e in ("", load)
    )
    x = X[:64].astype(np.float32)
    assert ascendir.run(right, {"x": x, "y": x[:1] * 0}).buffers["y"] == x.sum()
    assert {"race", "possible-race"} & {each.code for each in racing.check()}
