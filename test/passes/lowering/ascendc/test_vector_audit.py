"""Vector and library calls as the vendor implements them: each fault, and its correct twin.

A finding is written as its code, with `?` for a warning.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ascendir

SOURCE = """
using namespace AscendC;
#define ORDER(pair) SetFlag<HardEvent::pair>(EVENT_ID0); WaitFlag<HardEvent::pair>(EVENT_ID0)
#define V PipeBarrier<PIPE_V>()
__global__ __aicore__ void k(GM_ADDR x, GM_ADDR y, uint32_t n) {
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float *)x);
    out.SetGlobalBuffer((__gm__ float *)y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> first, second, third;
    pipe.InitBuffer(first, 2048); pipe.InitBuffer(second, 2048); pipe.InitBuffer(third, 2048);
    auto a = first.Get<float>(); auto b = second.Get<float>(); auto c = third.Get<float>();
    auto h = first.Get<half>(); auto i = first.Get<int32_t>(); auto j = second.Get<int32_t>();
    auto tmp = third.Get<uint8_t>();
    UnaryRepeatParams dense{1, 1, 8, 8};
    DataCopy(a, in, 512); DataCopy(b, in, 512); DataCopy(c, in, 512);
    PipeBarrier<PIPE_ALL>();
    %s;
}
"""
STORE = "; DataCopy(out, b, 8)"
FINISH = "; PipeBarrier<PIPE_ALL>(); DataCopy(out, b, 512)"
QUEUE = """TQue<TPosition::VECOUT, 2> q; pipe.InitBuffer(q, 2, {bytes});
for (uint32_t t = 0; t < n; ++t) {{
    auto p = q.AllocTensor<float>(); auto r = q.AllocTensor<float>();
    Duplicate(p, 1.0f, {bytes} / 4); V; {call}; V; q.FreeTensor(p); q.FreeTensor(r);
}}"""
RAMP = np.linspace(0.5, 4, 512, dtype=np.float32)


def load(folder, body, target):
    (path := folder / "k.cpp").write_text(SOURCE % body)
    return ascendir.load(path, target=target, cce_auto_sync=False)


def launch(kernel, n):
    return ascendir.run(kernel, {"x": RAMP.copy(), "y": np.zeros(512, np.float32), "n": n})


def summary(findings):
    marks = {"error": "", "warning": "?"}
    return " ".join(
        sorted(
            {
                f"{each.code}{marks[each.severity]}"
                for each in findings
                if each.severity in marks and "no queue" not in each.message
            }
        )
    )


def without_room(left):
    return f"TBuf<TPosition::VECCALC> rest; pipe.InitBuffer(rest, 186 * 1024 - 128 - {left}); "


OVERLAP = [
    ("Add(a, a, a[128], 128)", ""),
    ("Add(a, a, a[64], 64, 4, {1, 1, 1, 8, 16, 16})", ""),
    ("Adds(a, a[64], 1.0f, 256)", ""),
    ("Adds(a[64], a, 1.0f, 65)", "bad-operand"),
    ("Adds(a, a[8], 1.0f, 56)", "bad-operand"),
    ("Cast(h, a, RoundMode::CAST_NONE, 512)", ""),
    ("Cast(a, h[512], RoundMode::CAST_NONE, 512)", ""),
    ("Cast(a, h, RoundMode::CAST_NONE, n)", "bad-operand"),
    ("Add(b, a, b, 64, 4, {1, 1, 1, 0, 8, 0})", ""),
    ("Add(b, b, a, 64, 4, {1, 1, 1, 0, 0, 8})", "bad-operand"),
    ("Adds(a[n], a, 1.0f, 2 * n)", "bad-operand"),
    ("Add(a, a, a[n], n)", ""),
    ("WholeReduceSum(a, a, 64, 8, 1, 1, 8)", ""),
    ("WholeReduceSum(a[64], a, 64, 8, 1, 1, 8)", "bad-operand"),
    ("ReduceSum(a, a, a, 64, 8, 8)", ""),
    ("Brcb(a, a, 2, {1, 8})", "bad-operand"),
    ("Gelu(a, a, n)", ""),
    ("Tanh(a, a, n)", "bad-operand?"),
    ("Silu(a, a, n)", "bad-operand"),
    ("Tanh(c, a, tmp, 64)", "bad-operand"),
    ("Tanh(c[64], a, tmp, 64)", ""),
    (QUEUE.format(bytes=1024, call="Silu(p, p, 64)"), "bad-operand"),
    (QUEUE.format(bytes=32, call="Abs(r, p, n / 8)"), ""),
    (
        "SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(72);"
        "Abs<float, false>(a[64], a, MASK_PLACEHOLDER, 1, dense); SetMaskNorm(); ResetMask()",
        "bad-operand",
    ),
]
SCRATCH = [
    (without_room(128) + "Tanh(b, a, 512)", ""),
    (without_room(96) + "Tanh(b, a, 512)", "missing-scratch"),
    (without_room(0) + "Floor(b, a, 512); V; Silu(a, b, 512)", ""),
    (without_room(0) + "Exp(b, a, 512)", ""),
    (without_room(0) + "Exp<float, 10>(b, a, 512)", "missing-scratch"),
    ("Erf(b, a, third.Get<uint8_t>(384), 512)", ""),
    ("Erf(b, a, third.Get<uint8_t>(352), 512)", "missing-scratch"),
    ("Tanh(b, a, 512); Erf(c, b, 512); Abs(a, c, 512)", ""),
    ("Log(b, a, 512); Abs(a, b, 512)", "race"),
    (
        "Tanh(b, a, 64); TBuf<TPosition::VECCALC> late; pipe.InitBuffer(late, 64);"
        "DataCopy(late.Get<float>(), in, 8)",
        "race",
    ),
    (
        "uint32_t shape[] = {8, 64}; ReduceSum<float, Pattern::Reduce::RA>(b, a, tmp, shape, true)",
        "",
    ),
    (
        "uint32_t shape[] = {8, 64};"
        "ReduceSum<float, Pattern::Reduce::RA>(b, a, tmp[1056], shape, true)",
        "missing-scratch",
    ),
]
MASKS = [
    ("Abs(b, a, 65, 1, dense)", "bad-operand"),
    ("ReduceMax(b, a, c, 100); Abs<float, false>(c, a, MASK_PLACEHOLDER, 1, dense)", "core-state?"),
    ("ReduceSum(b, a, c, 100); Abs<float, false>(c, a, MASK_PLACEHOLDER, 1, dense)", ""),
    ("SetMaskCount(); Abs(b, a, 100, 1, dense); SetMaskNorm()", "bad-operand"),
    ("SetMaskCount(); ReduceMax(b, a, c, 100); SetMaskNorm()", "bad-operand"),
    ("if (n > 8) SetMaskCount()", "core-state?"),
    ("SetMaskCount(); Abs(b, a, 100)", ""),
]
TYPES = [
    ("Div(j, i, i, 64)", "bad-operand", ""),
    ("Neg(b, a, 64)", "bad-operand", ""),
    ("Compare(tmp, i, j, CMPMODE::LT, 64)", "bad-operand", ""),
    ("Compare(tmp, i, j, CMPMODE::EQ, 64)", "", ""),
    ("Cast(second.Get<bfloat16_t>(), a, RoundMode::CAST_NONE, 64)", "bad-operand", "bad-operand"),
    ("Cast(second.Get<bfloat16_t>(), h, RoundMode::CAST_RINT, 64)", "bad-operand", ""),
    ("Cast(second.Get<half>(), i, RoundMode::CAST_NONE, 64)", "core-state?", ""),
    ("Tanh(j, i, 64)", "bad-operand", "bad-operand"),
]
ORDERS = [
    ("ReduceMax(b, a, c, 65, true)" + STORE, "", "race"),
    ("ReduceSum(b, a, c, 64, 8, 8)" + STORE, "", "race"),
    ("ReduceSum(b, a, c, 8, 65, 0)" + STORE, "race", "race"),
    ("ReduceSum(b, a, c, 512)" + STORE, "", ""),
    ("CreateVecIndex(b, 0.0f, 8); ORDER(S_MTE3)" + STORE, "", "race"),
    ("CreateVecIndex(b, 0.0f, 16); ORDER(S_MTE3); DataCopy(out, b, 16)", "race", "race"),
    ("Tanh(b, a, tmp, 64); DataCopy(c, in, 8)", "race", ""),
    ("SetMaskCount(); Abs(b, a, 64)", "", "core-state?"),
]


@pytest.mark.parametrize(
    ("body", "target", "expected"),
    [
        *((body, "a2", expected) for body, expected in (*OVERLAP, *SCRATCH, *MASKS)),
        *(
            (body, target, expected)
            for body, *both in (*TYPES, *ORDERS)
            for target, expected in zip(("a2", "a5"), both, strict=True)
        ),
        ("Add(b, b, a, 64, 4, {1, 1, 1, 0, 0, 8})", "a5", ""),
        ("Lgamma(b, a, tmp[1024], 512)", "a5", "missing-scratch"),
    ],
)
def test_checker_and_run_agree(tmp_path, body, target, expected):
    kernel = load(tmp_path, body, target)
    assert summary(kernel.check()) == expected
    assert summary(launch(kernel, 16).findings) == expected


@pytest.mark.parametrize(
    ("body", "checked", "runs"),
    [
        ("Adds(a[8], a, 1.0f, n)", "bad-operand?", {8: "", 9: "bad-operand"}),
        ("Adds(a[128], a, 1.0f, n)", "", {128: "", 129: "bad-operand"}),
        ("ReduceMax(b, a, c, n, true)" + STORE, "race", {64: "race", 65: ""}),
    ],
)
def test_a_run_settles_what_depends_on_the_count(tmp_path, body, checked, runs):
    kernel = load(tmp_path, body, "a2")
    assert summary(kernel.check()) == checked
    assert {n: summary(launch(kernel, n).findings) for n in runs} == runs


def result(folder, body, target):
    run = launch(load(folder, body + FINISH, target), 1)
    assert summary(run.findings) == ""
    return run.buffers["y"].view(np.float32)


@pytest.mark.parametrize(("reuses", "expected"), [("false", ""), ("true", "race")])
def test_a_reused_source_is_written(tmp_path, reuses, expected):
    kernel = load(tmp_path, f"DataCopy(out, a, 8); Sin<float, {reuses}>(b, a, 64)", "a2")
    assert summary(kernel.check()) == expected


@pytest.mark.parametrize(("flag", "expected"), [("", "race"), ("ORDER(V_S)", "")])
def test_reading_the_count_of_gather_mask_orders_nothing(tmp_path, flag, expected):
    body = "uint64_t kept; GatherMask(b, a, third.Get<uint32_t>(), false, 0, {1, 1, 8, 8}, kept);"
    kernel = load(tmp_path, f"{body} {flag}; if (kept) b.GetValue(0)", "a2")
    assert summary(kernel.check()) == expected


def test_only_a5_takes_the_true_reciprocal(tmp_path):
    coarse, fine = (result(tmp_path, "Rsqrt(b, a, 512)", target) for target in ("a2", "a5"))
    assert_allclose(fine, RAMP**-0.5, rtol=1e-6)
    assert 1e-3 < np.abs(coarse * RAMP**0.5 - 1).max() < 4e-3


def test_logic_on_32_bits_counts_halves_before_a5(tmp_path):
    body = "Duplicate(i, 0, 64); V; And(j, i, j, 64)"
    for target, cleared in (("a2", 32), ("a5", 64)):
        assert_array_equal(result(tmp_path, body, target), RAMP * (np.arange(512) >= cleared))


def test_a_progression_fills_its_last_block_before_a5(tmp_path):
    for target, length in (("a2", 16), ("a5", 10)):
        expected = np.concatenate([2 * np.arange(length), RAMP[length:]])
        assert_array_equal(result(tmp_path, "Arange(b, 0.0f, 2.0f, 10)", target), expected)


def test_a_count_gives_way_to_the_preset_mask_before_a5(tmp_path):
    body = "SetVectorMask<float>(5); Muls<float, false>(b, a, 0.0f, 100); ResetMask()"
    for target, cleared in (("a2", 5), ("a5", 100)):
        assert_array_equal(result(tmp_path, body, target), RAMP * (np.arange(512) >= cleared))


def test_in_counter_mode_each_repeat_of_a_copy_takes_the_whole_count(tmp_path):
    body = """SetMaskCount(); SetVectorMask<float, MaskMode::COUNTER>(76);
    Copy<float, false>(b, a, MASK_PLACEHOLDER, 2, {1, 2, 16, 24}); SetMaskNorm(); ResetMask()"""
    expected, lanes = RAMP.copy(), np.arange(76)
    for repeat in range(2):
        expected[128 * repeat + lanes] = RAMP[192 * repeat + lanes // 8 * 16 + lanes % 8]
    assert_array_equal(result(tmp_path, body, "a2"), expected)


def test_an_adjustment_gets_its_own_answer_under_the_hostile_schedule(tmp_path):
    calls = "AdjustSoftMaxRes<float, float>(b[{}], a, {}, 7.0f, {{1, 8, 1, 8}});"
    absent, half = calls.format(0, 0), calls.format(8, 0x3F000000)
    kernel = load(tmp_path, absent + half + FINISH, "a2")
    for seed in range(6):
        args = {"x": RAMP, "y": np.zeros(512, np.float32), "n": 1}
        run = ascendir.run(kernel, args, schedule="hostile", seed=seed)
        assert summary(run.findings) == ""
        assert_array_equal(run.buffers["y"][:16], [*RAMP[:8], *[7] * 8])
