"""Register-level Ascend C: what its calls compute, and its hazards in the checker and in a run."""

import numpy as np
import pytest

import ascendir

_KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::Reg;
template <HardEvent E> __aicore__ inline void Order() { SetFlag<E>(0); WaitFlag<E>(0); }
template <typename T> __aicore__ inline __ubuf__ T* As(__ubuf__ float* p) { return (__ubuf__ T*)p; }
HEAD
__global__ __vector__ void k(__gm__ float* x_, __gm__ float* y_)
{
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer(x_);
    yGm.SetGlobalBuffer(y_);
    LocalMemAllocator<Hardware::UB> ub;
    LocalTensor<float> xs = ub.Alloc<float>(INPUTS), ys = ub.Alloc<float>(OUTPUTS);
    __ubuf__ float *x = (__ubuf__ float*)xs.GetPhyAddr(), *y = (__ubuf__ float*)ys.GetPhyAddr();
    AscendC::Duplicate(ys, 0.0f, OUTPUTS);
    AscendC::DataCopy(xs, xGm, INPUTS);
    Order<HardEvent::MTE2_V>();
FUNCTIONS
    Order<HardEvent::V_MTE3>();
    AscendC::DataCopy(yGm, ys, OUTPUTS);
}
"""
_REGISTERS = "RegTensor<float> a, b, c; MaskReg all = CreateMask<float>(), m;"
X = np.random.default_rng(0).uniform(-4, 4, 256).astype(np.float32)
A, B = X[:64], X[64:128]


def _load(*functions, head="", inputs=256, outputs=256, without=None):
    """Each function stands on a line of its own."""
    scopes = "\n".join(f"__VEC_SCOPE__ {{ {_REGISTERS} {' '.join(f.split())} }}" for f in functions)
    text = _KERNEL.replace("HEAD", head).replace("FUNCTIONS", scopes)
    text = text.replace(f"Order<HardEvent::{without}>();", "")
    defines = [f"INPUTS={inputs}", f"OUTPUTS={outputs}"]
    return ascendir.load("kernel.cpp", text=text, target="a5", defines=defines)


def _faults(findings):
    ignored = ("programming-model", "proved")
    return [each for each in findings if each.code not in ignored]


def _run(kernel, x=X, outputs=256):
    run = ascendir.run(kernel, [x, np.zeros(outputs, np.float32)])
    return _faults(run.findings), list(run.buffers.values())[1]


def _compute(cases, x=X, head=""):
    """Each case finds the first 128 inputs in `a` and `b`, and has a row at `o` for itself."""
    start = "LoadAlign(a, x); LoadAlign(b, x + 64);"
    functions = [f"auto o = y + {64 * n}; {start} {code}" for n, code in enumerate(cases)]
    size = 64 * len(cases)
    faults, y = _run(_load(*functions, head=head, outputs=size), x, size)
    assert faults == []
    for (code, expected), row in zip(cases.items(), y.reshape(-1, 64), strict=True):
        wanted = np.zeros(256 // expected.itemsize, expected.dtype)
        wanted[: expected.size] = expected.ravel()
        tolerance = 2e-6 if expected.dtype == np.float32 else 0
        np.testing.assert_allclose(row.view(expected.dtype), wanted, tolerance, err_msg=code)


def _stored(cases):
    return {
        f"{code} StoreAlign(o, c, all);": np.asarray(c, np.float32) for code, c in cases.items()
    }


def test_arithmetic():
    first = np.arange(64) < 10
    tail = "uint32_t n = 10; m = UpdateMask<float>(n);"
    cases = {
        "Add(c, a, b, all);": A + B,
        "Sub(c, a, b, all);": A - B,
        "Mul(c, a, b, all);": A * B,
        "Div(c, a, b, all);": A / B,
        "Max(c, a, b, all); Mins(c, c, 1.0f, all);": np.minimum(np.maximum(A, B), 1),
        "Abs(c, a, all); Sqrt(c, c, all);": np.sqrt(abs(A)),
        "Abs(c, a, all); Ln(c, c, all);": np.log(abs(A)),
        "Neg(c, a, all); Exp(c, c, all);": np.exp(-A),
        "LeakyRelu(c, a, 0.25f, all);": np.where(A < 0, A / 4, A),
        "Duplicate(c, 32.0f); MulAddDst(c, a, b, all);": A * B + 32,
        "Duplicate(c, 32.0f); Axpy(c, a, 2.0f, all);": 2 * A + 32,
        "ExpSub(c, a, b, all);": np.exp(A - B),
        "Arange(c, 3.0f);": 3 + np.arange(64),
        "Truncate<float, RoundMode::CAST_FLOOR>(c, a, all);": np.floor(A),
        f"{tail} c = b; Add(c, a, b, m);": np.where(first, A + B, 0),
        f"{tail} c = b; Add<float, MaskMergeMode::MERGING>(c, a, b, m);": B + first * A,
        "Compare<float, CMPMODE::LT>(m, a, b, all); Select(c, a, b, m);": np.minimum(A, B),
        "Compares<float, CMPMODE::GT>(m, a, 0, all); Not(m, m, all); Squeeze(c, a, m);": A[A <= 0],
        "Abs(a, a, all); Reduce<ReduceType::SUM>(c, a, all);": [abs(A).sum()],
        "ReduceDataBlock<ReduceType::MAX>(c, a, all);": A.reshape(8, 8).max(1),
        "PairReduceElem(c, a, all);": A[::2] + A[1::2],
        "Interleave(c, b, a, b);": np.stack([A, B], 1)[:32],
        "DeInterleave(a, c, a, b);": X[1:128:2],
    }
    largest = np.array([A.max().view(np.uint32), A.argmax()], np.uint32)
    _compute({**_stored(cases), "ReduceMax(c, a, all); StoreAlign(o, c, all);": largest})


def test_conversions_and_integers():
    head = "\n".join(
        f"constexpr CastTrait {name} = {{RegLayout::{layout}, SatMode::SAT, "
        f"MaskMergeMode::ZEROING, RoundMode::CAST_{mode}}};"
        for name, layout, mode in [("even", "ZERO", "RINT"), ("odd", "ONE", "CEIL")]
    )
    words = "RegTensor<int32_t> i, j; Muls(a, a, 1e4f, all); Cast<int32_t, float, even>(i, a, all);"
    out, ints = "StoreAlign(As<int32_t>(o), i, all);", np.rint(A * 10000).astype(np.int32)
    halves = "RegTensor<half> h; Cast<half, float, even>(h, a, all);"
    shorts = np.ceil(A * 10000).clip(-32768, 32767).astype(np.int16)
    packed = "StoreAlign<half, StoreDist::DIST_PACK_B32>(As<half>(o), h, all);"
    cases = {
        f"{words} {out}": ints,
        f"{words} ShiftRights(j, i, 3, all); Xor(i, i, j, all); {out}": ints ^ ints >> 3,
        f"{words} Duplicate(j, 7); Div(i, i, j, all); {out}": np.fix(ints / 7).astype(np.int32),
        f"{words} RegTensor<int16_t> s; Cast<int16_t, float, odd>(s, a, all);"
        "m = CreateMask<int16_t>(); StoreAlign(As<int16_t>(o), s, m);": np.stack(
            [0 * shorts, shorts], 1
        ),
        f"{halves} {packed}": A.astype(np.float16),
        **_stored({f"{halves} Cast<float, half, even>(c, h, all);": A.astype(np.float16)}),
    }
    _compute(cases, head=head)


def test_loads_and_stores():
    index = "RegTensor<int32_t> i; Arange(i, 0); auto& u = (RegTensor<uint32_t>&)i;"
    loads = {
        "LoadAlign<float, LoadDist::DIST_BRC_B32>(c, x + 5);": np.full(64, X[5]),
        "LoadAlign<float, LoadDist::DIST_BLK>(c, x + 8);": np.tile(X[8:16], 8),
        "LoadAlign<float, LoadDist::DIST_E2B_B32>(c, x);": np.repeat(X[:8], 8),
        "LoadAlign<float, LoadDist::DIST_DINTLV_B32>(a, c, x);": X[1:128:2],
        "LoadAlign<float, DataCopyMode::DATA_BLOCK_COPY>(c, x, 2, all);": X.reshape(-1, 16)[:8, :8],
        "LoadAlign(c, x, CreateAddrReg<float>(2, 24));": X[48:112],
        "LoadAlign<float, PostLiteral::POST_MODE_UPDATE>(a, x, 16); LoadAlign(c, x);": X[16:80],
        "UnalignReg u; LoadUnAlignPre(u, x + 3); LoadUnAlign(c, u, x + 3);": X[3:67],
        f"{index} Muls(i, i, 3, all); Gather(c, x, u, all);": X[:192:3],
    }
    stores = {
        "m = CreateMask<float, MaskPattern::M4>(); StoreAlign(o, a, m);": np.where(
            np.arange(64) % 4, np.float32(0), A
        ),
        "StoreAlign<float, StoreDist::DIST_FIRST_ELEMENT_B32>(o + 1, a, all);": np.r_[
            0 * A[0], A[0]
        ],
        f"{index} Neg(i, i, all); Adds(i, i, 63, all); Scatter(o, a, u, all);": A[::-1],
        "UnalignReg u; StoreUnAlign(o, a, u, 5); StoreUnAlign(o, b, u, 6);"
        "StoreUnAlignPost(o, u, 0);": np.r_[A[:5], B[:6]],
    }
    _compute({**_stored(loads), **stores})


def test_old_names_mean_the_same():
    cases = {
        "MicroAPI::DataCopy(c, x + 8);": X[8:72],
        "UnalignReg u; DataCopyUnAlignPre(u, x + 1); DataCopyUnAlign(c, u, x + 1);": X[1:65],
        "CompareScalar<float, CMPMODE::GT>(m, a, 0, all); GatherMask(c, a, m);": A[A > 0],
        "FusedExpSub(c, a, b, all);": np.exp(A - B),
        "RegTensor<uint32_t> i; Duplicate(i, 9); DataCopyGather(c, x, i, all);": np.full(64, X[9]),
    }
    unaligned = "UnalignReg u; DataCopyUnAlign(o, a, u, 3); DataCopyUnAlignPost(o, u, 0);"
    _compute({**_stored(cases), "MicroAPI::DataCopy(o, b, all);": B, unaligned: A[:3]})


def test_subnormal_numbers_are_flushed_unless_the_mode_keeps_them():
    x = np.ones(256, np.float32)
    x[:3], x[64:67] = np.exp2([-126, -130, -125]), np.exp2([2, -20, -127])
    keeps = "{MaskMergeMode::ZEROING, false, DivAlgo::PRECISION_1ULP_FTZ_FALSE}"
    cases = {
        "Div(c, a, b, all);": np.r_[0, 0, np.inf, np.ones(61)],
        "Div<float, &keeps>(c, a, b, all);": x[:64] / x[64:128],
        "Mul(c, a, b, all);": x[:64] * x[64:128],
    }
    _compute(_stored(cases), x, f"constexpr DivSpecificMode keeps = {keeps};")


def _barrier(source, target):
    return f"LocalMemBar<MemType::{source}, MemType::{target}>();"


_FILL = "Duplicate(a, 1.0f); Duplicate(b, 2.0f);"
_LOOP = "for (uint16_t i = 0; i < 3; ++i)"
_HAZARDS = [
    (
        "StoreAlign(y, a, all); BAR LoadAlign(b, y); StoreAlign(y + 64, b, all);",
        "VEC_STORE VEC_LOAD",
    ),
    (
        "LoadAlign(a, y); BAR StoreAlign(y, b, all); StoreAlign(y + 64, a, all);",
        "VEC_LOAD VEC_STORE",
    ),
    ("StoreAlign(y, a, all); BAR StoreAlign(y + 32, b, all);", "VEC_STORE VEC_STORE"),
    (
        f"{_LOOP} {{ LoadAlign(a, y + 64 * i); Adds(b, a, 1.0f, all);"
        "StoreAlign(y + 64 * i + 64, b, all); BAR }",
        "VEC_STORE VEC_LOAD",
    ),
    ("StoreAlign(y, a, all); BAR y[64] = y[3];", "VEC_STORE SCALAR_LOAD"),
    ("y[3] = 5; BAR LoadAlign(a, y); StoreAlign(y + 64, a, all);", "SCALAR_STORE VEC_LOAD"),
]


def _lines(findings, code):
    """Which of the functions have a finding, which must be an error of this code."""
    assert {(each.severity, each.code) for each in findings} <= {("error", code)}
    first = _KERNEL.splitlines().index("FUNCTIONS") + 1
    return sorted({each.position.line - first for each in findings})


@pytest.mark.parametrize(
    ("barrier", "is_enough"),
    [
        (lambda source, target: "", False),
        (_barrier, True),
        (lambda *pair: _barrier(*(each.partition("_")[0] + "_ALL" for each in pair)), True),
        (lambda source, _: _barrier("SCALAR_LOAD", "VEC_STORE"), False),
    ],
    ids=["none", "exact", "whole", "other"],
)
def test_accesses_through_different_registers_need_a_barrier(barrier, is_enough):
    functions = [_FILL + code.replace("BAR", barrier(*pair.split())) for code, pair in _HAZARDS]
    kernel, expected = _load(*functions), [] if is_enough else list(range(len(functions)))
    assert _lines(_faults(kernel.check()), "local-mem-bar") == expected
    assert _lines(_run(kernel)[0], "local-mem-bar") == expected


def test_what_needs_no_barrier():
    kernel = _load(
        "LoadAlign(a, x); StoreAlign(y, a, all); LoadAlign(a, y); StoreAlign(y + 64, a, all);",
        # What is loaded flows into the store, and the function before this one is complete.
        f"{_LOOP} {{ LoadAlign(a, y + 64 * i); Muls(b, a, 2.0f, all);"
        "StoreAlign(y + 64 * i, b, all); }",
        "LoadAlign(a, x); LoadAlign(b, x); Add(c, a, b, all); StoreAlign(y + 192, c, all);",
    )
    faults, y = _run(kernel)
    assert faults == _faults(kernel.check()) == []
    np.testing.assert_array_equal(y, np.r_[2 * A, 2 * A, 0 * A, 2 * A])


def test_an_unaligned_store_must_be_finished():
    store = "LoadAlign(a, x); UnalignReg u; StoreUnAlign(y, a, u, {});"
    kernel = _load(store.format(5) + "StoreUnAlignPost(y, u, 0);", store.format(8), store.format(5))
    assert _lines(_faults(kernel.check()), "unfinished-store") == [2]
    assert _lines(_run(kernel)[0], "unfinished-store") == [2]


def test_an_unaligned_load_must_be_primed():
    load = "UnalignReg u; auto p = x + 3; {} LoadUnAlign(a, u, p, 5); LoadUnAlign(a, u, p, 5);"
    primed = load.format("LoadUnAlignPre(u, p);")
    for faulty in (load.format(""), load.format("LoadUnAlignPre(u, x + 9);")):
        kernel = _load(primed, faulty)
        assert set(_lines(_faults(kernel.check()), "misaligned")) == {1}
        assert _lines(_run(kernel)[0], "misaligned") == [1]


_TAIL = (
    "uint32_t n = 72; for (uint16_t i = 0; i < 2; ++i) { m = UpdateMask<float>(n);"
    "LoadAlign(a, x + 64 * i); Abs(b, a, m); StoreAlign(y + 64 * i, b, MASK); }"
)


def test_a_load_may_run_past_a_tail():
    """The lanes beyond it lie in the output, which the function has written by then."""
    kernel = _load(_TAIL.replace("MASK", "m"), inputs=72, outputs=72)
    faults, y = _run(kernel, X[:72], 72)
    assert faults == _faults(kernel.check()) == []
    np.testing.assert_array_equal(y, abs(X[:72]))


def test_a_store_may_not():
    kernel = _load(_TAIL.replace("MASK", "all"), inputs=72, outputs=72)
    assert _lines(_faults(kernel.check()), "out-of-bounds") == [0]
    assert _lines(_run(kernel, X[:72], 72)[0], "out-of-bounds") == [0]


@pytest.mark.parametrize("flag", ["MTE2_V", "V_MTE3"])
def test_a_function_needs_flags_against_the_copies(flag):
    kernel = _load("LoadAlign(a, x); StoreAlign(y, a, all);", without=flag)
    for faults in (_faults(kernel.check()), _run(kernel)[0]):
        assert "race" in {each.code for each in faults if each.severity == "error"}
        assert any(flag.replace("V", "").strip("_") in str(each) for each in faults)
