"""The vector unit's rarer calls and its registers, from C++ and against numpy."""

import numpy as np
import pytest
from cxx_kernel import cxx_kernel, summary
from numpy.testing import assert_array_equal

import ascendir

TYPES = {"float16": "half", "float32": "float"}
RANDOM = np.random.default_rng(14)


def whole(count, dtype=np.float32, most=50):
    return RANDOM.integers(-most, most, count).astype(dtype)


def zeros(count, dtype=np.float32):
    return np.zeros(count, dtype)


def build(body, arrays, **options):
    """Each array is a tensor in UB, loaded before the body and stored after it.

    `zero` is a 0 that only a launch knows.
    """
    kinds = {n: TYPES.get(a.dtype.name, f"{a.dtype.name}_t") for n, a in arrays.items()}
    loads = "".join(
        f"TBuf<> {n}Buffer; pipe.InitBuffer({n}Buffer, {a.nbytes}); "
        f"auto {n} = {n}Buffer.Get<{kinds[n]}>(); DataCopy({n}, {n}Gm, {a.size});\n"
        for n, a in arrays.items()
    )
    stores = "".join(f"DataCopy({n}Gm, {n}, {a.size});" for n, a in arrays.items())
    text = f"{loads}int32_t zero = GetBlockIdx(); ALL;\n{body};\nALL; {stores}"
    head = "#define ALL PipeBarrier<PIPE_ALL>()\n#define ON_V PipeBarrier<PIPE_V>()"
    buffers = {f"{name}Gm": kind for name, kind in kinds.items()}
    return cxx_kernel(
        text, buffers=buffers, head=head, **{"cce_auto_sync": False, "blocks": 1, **options}
    )


def launch(kernel, arrays):
    return ascendir.run(kernel, [each.copy() for each in arrays.values()], schedule="hostile")


def run(body, **arrays):
    kernel = build(body, arrays)
    result = launch(kernel, arrays)
    assert not summary(result.findings), result.findings
    assert not summary(kernel.check()), kernel.check()
    return {n: result.buffers[f"{n}Gm_"].view(a.dtype).ravel() for n, a in arrays.items()}


def records(values, first=0):
    indices = np.arange(first, first + len(values), dtype=np.uint32).view(np.float32)
    return np.stack([np.float32(values), indices], 1).ravel()


def test_conversions_after_arithmetic():
    a, b, x, i = (
        whole(256, np.float16),
        whole(256, np.float16, 100),
        whole(64),
        whole(128, np.int16, 30000),
    )
    got = run(
        """AddReluCast(p, a, b, 200); SubReluCast(h, x, x[32], 32);
        MulCast(q, a, b, 128, 2, {1, 1, 1, 4, 8, 8}); AddReluCast(r, i, i, 128);
        ShiftRight(j, i, int16_t(3), 128, 1, {}, true); MulAddRelu(y, x, x, 64)""",
        a=a, b=b, x=x, i=i, p=zeros(256, np.int8), q=zeros(256, np.uint8), r=zeros(128, np.int8),
        h=zeros(32, np.float16), j=zeros(128, np.int16), y=x[::-1].copy(),
    )  # fmt: skip
    assert_array_equal(got["p"], np.r_[np.clip(a + b, 0, 127)[:200], zeros(56)])
    assert_array_equal(got["h"], np.maximum(x[:32] - x[32:], 0))
    assert_array_equal(got["q"], np.clip(a * b, 0, 255))
    assert_array_equal(got["r"], np.clip(2.0 * i, 0, 127))
    assert_array_equal(got["j"], np.floor(i / 8 + 0.5))
    assert_array_equal(got["y"], np.maximum(x * x[::-1] + x, 0))


def test_conversions_by_the_scale():
    i, j, s = whole(64, np.int32), whole(64, np.int32), whole(160, np.int16, 200)
    got = run(
        """SetDeqScale(half(0.25)); Cast(h, i, RoundMode::CAST_NONE, 64); CastDeq(h[64], j, 64);
        ON_V; AddDeqRelu(h[128], i, j, 64); Duplicate(i, 0, 64); Duplicate(j, 0, 64);
        SetDeqScale(2.0f, -3, true); CastDeq<int8_t, int16_t, false, true>(p, s, 150);
        VdeqInfo info;
        for (int n = 0; n < 16; ++n) info.vdeqScale[n] = n, info.vdeqOffset[n] = 16 - n;
        SetDeqScale(table, info); Order<HardEvent::S_V>();
        CastDequant<uint8_t, int16_t, true, true, false>(q, s, 128, 1, {})""",
        i=i, j=j, s=s, h=zeros(192, np.float16), p=zeros(320, np.int8), q=zeros(256, np.uint8),
        table=zeros(16, np.uint64),
    )  # fmt: skip
    assert_array_equal(got["h"], np.r_[i, j, np.maximum(i + j, 0)] / 4)
    signed = np.r_[np.clip(2 * s[:150] - 3, -128, 127), zeros(10)].reshape(10, 16)
    assert_array_equal(got["p"].reshape(10, 32), np.c_[0 * signed, signed])
    unsigned = np.clip(s[:128].reshape(8, 16) * np.arange(16) + np.arange(16, 0, -1), 0, 255)
    assert_array_equal(got["q"].reshape(8, 32), np.c_[unsigned, 0 * unsigned])


def test_four_bit_integers_lie_two_to_a_byte():
    h = whole(256, np.float16, 40) / 4
    got = run(
        """auto packed = p.ReinterpretCast<int4b_t>();
        Cast(packed, h, RoundMode::CAST_FLOOR, 256); ON_V;
        Cast(g, packed, RoundMode::CAST_NONE, 128, 2, {1, 1, 8, 2})""",
        h=h, p=zeros(128, np.uint8), g=zeros(256, np.float16),
    )  # fmt: skip
    values = np.clip(np.floor(h), -8, 7).astype(int)
    assert_array_equal(got["p"], values[::2] % 16 + values[1::2] % 16 * 16)
    assert_array_equal(got["g"], values)


def test_reductions_and_their_registers():
    x, bits = whole(256), whole(8, np.uint32, 1 << 30)
    x[150] = 99
    got = run(
        """PairReduceSum(p, x, 2, 63, 1, 1, 8);
        ReducePairElem<ReduceType::SUM>(p[64], x, 64, 1, 1, 1, 8);
        RepeatReduceSum(y, x, 4, 64, 0, 1, 1, 8);
        ReduceDataBlock<ReduceType::MIN>(y[8], x, 64, 1, 1, 1, 8);
        ReduceRepeat<ReduceType::MAX>(y[16], x, 64, 4, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE);
        float most, place; GetReduceMaxMinCount(most, place);
        z.SetValue(0, most); z.SetValue(1, float(*reinterpret_cast<uint32_t*>(&place)));
        ReduceSum(y[24], x, p[96], 200);
        int64_t word = GetAccVal();
        z.SetValue(2, *reinterpret_cast<float*>(&word)); z.SetValue(3, GetAccVal<float>());
        uint64_t kept; GatherMask(g, x, bits, false, 0, {2, 1, 8, 0}, kept);
        z.SetValue(4, float(kept)); z.SetValue(5, float(get_rsvd_cnt()));
        icache_preload(8); z.SetValue(6, float(AscendCUtils::GetRsvdCnt())); z.SetValue(7, PI)""",
        x=x, bits=bits, p=zeros(128), y=zeros(32), z=zeros(8), g=zeros(64),
    )  # fmt: skip
    rows = x.reshape(4, 64)
    masked = np.c_[rows[:2, :63], [0, 0]]
    assert_array_equal(got["p"][:96], np.r_[masked.ravel(), rows[0]].reshape(-1, 2).sum(1))
    assert_array_equal(got["y"][:4], rows.sum(1))
    assert_array_equal(got["y"][8:20], np.r_[x[:64].reshape(8, 8).min(1), rows.max(1)])
    kept = x.reshape(-1, 8)[:16:2].ravel()[
        [int(bits[n // 32]) >> n % 32 & 1 == 1 for n in range(64)]
    ]
    assert_array_equal(got["g"][: kept.size], kept)
    assert_array_equal(got["z"][:7], [99, 150, *[x[:200].sum()] * 2, *[kept.size] * 3])
    assert got["z"][7] == np.float32(np.pi)


def test_choices_by_the_compare_register():
    a, b = whole(128), whole(128)
    bits = RANDOM.integers(0, 256, 32).astype(np.uint8)
    got = run(
        """Compare(a, b, CMPMODE::LT, 64, {}); ON_V; GetCmpMask(seen);
        Select<float, SELMODE::VSEL_CMPMASK_SPR>(y, a, b, 2, {}); ON_V;
        SetCmpMask(b); ON_V; Select(y[128], bits, a, 2, {}); ON_V;
        Duplicate(where, uint32_t(bits.GetPhyAddr()), 8); ON_V; SetCmpMask(where); ON_V;
        Select<float, SELMODE::VSEL_TENSOR_TENSOR_MODE>(y[256], a, b, 2, {})""",
        a=a, b=b, bits=bits, seen=zeros(32, np.uint8), where=zeros(8, np.uint32), y=zeros(384),
    )  # fmt: skip
    less, chosen = a[:64] < b[:64], np.unpackbits(bits, bitorder="little")[:128]
    assert_array_equal(np.unpackbits(got["seen"][:8], bitorder="little"), less)
    expected = np.where(np.r_[less, less], a, b), np.where(chosen, a, b[0]), np.where(chosen, a, b)
    assert_array_equal(got["y"], np.concatenate(expected))


def test_transposes():
    h, p = whole(256, np.float16), whole(512, np.int8)
    got = run(
        """uint64_t from[16], to[NCHW_CONV_ADDR_LIST_SIZE]; LocalTensor<int8_t> ins[16], outs[16];
        for (int n = 0; n < 16; ++n) {
            from[n] = (uint64_t)h[16 * n].GetPhyAddr(); to[n] = g.GetPhyAddr() + 32 * n;
            ins[n] = p[32 * n]; outs[n] = q[32 * n];
        }
        TransDataTo5HD<half>(to, from, {false, false, 1, 0, 0});
        TransDataTo5HD(outs, ins, {false, true, 1, 0, 0});
        Transpose(g[256], h, tmp, {2, 4, 2, 16, TransposeType::TRANSPOSE_NCHW2NHWC}); ON_V;
        Transpose(g[512], h, tmp, {2, 4, 2, 16, TransposeType::TRANSPOSE_NHWC2NCHW}); ON_V;
        Duplicate(tmp.ReinterpretCast<int32_t>(), 0, 1152); ALL;
        for (int n = 0; n < 16; ++n) lists(n) = to[n] + 1536, lists(16 + n) = from[n];
        TransDataTo5HD<half>(lists, lists[16], {})""",
        h=h, p=p, g=zeros(1024, np.float16), q=zeros(512, np.int8), tmp=zeros(4608, np.uint8),
        lists=zeros(32, np.uint64),
    )  # fmt: skip
    square = h.reshape(16, 16).T
    images = (
        h.reshape(2, 4, 2, 16).transpose(0, 2, 3, 1),
        h.reshape(2, 2, 16, 4).transpose(0, 3, 1, 2),
    )
    assert_array_equal(got["g"], np.concatenate([square, *images, square], None))
    assert_array_equal(got["q"].reshape(16, 32), np.c_[p.reshape(16, 32)[:, 16:].T, 0 * square])


def test_blocks_are_gathered_and_tensors_have_operators():
    u, order, a, b = whole(128, np.uint32), RANDOM.permutation(16), whole(64), whole(64)
    got = run(
        "Gatherb(v, u, offsets, 2, {0, 8}); x = a + b; ON_V; y = x * a; bits = a < b; w = u & u",
        u=u, v=0 * u, w=0 * u, offsets=np.uint32(32 * order), a=a, b=b, x=0 * a, y=0 * a,
        bits=zeros(32, np.uint8),
    )  # fmt: skip
    assert_array_equal(got["v"], u.reshape(16, 8)[order].ravel())
    assert_array_equal(got["y"], (a + b) * a)
    assert_array_equal(got["w"], u)
    assert_array_equal(np.unpackbits(got["bits"][:8], bitorder="little"), a < b)


def test_a_merge_stops_when_a_list_runs_out():
    lists = [9, 7, 5, 3], [8, 6, 1, 0], [10, 2, 1, 0], [4, 4, 4, 4]
    x = np.concatenate([records(each, 4 * n) for n, each in enumerate(lists)])
    got = run(
        """uint16_t lengths[4] = {4, 4, 4, 4}; uint32_t taken[4];
        MrgSortSrcList all(x, x[8], x[16], x[24]);
        MrgSort<float, true>(y, all, lengths, taken, zero == 0 ? 7 : 15, 1);
        for (int n = 0; n < 4; ++n) counts.SetValue(n, taken[n]);
        uint16_t halves[4] = {2, 2, 2, 2};
        MrgSortSrcList pairs(x, x[4], x[8], x[12]); ALL;
        MrgSort(z, pairs, MrgSort4Info(halves, false, 15, zero + 2))""",
        x=x, y=np.full(32, -1, np.float32), z=zeros(32), counts=zeros(8, np.uint32),
    )  # fmt: skip
    assert_array_equal(got["y"][::2], [10, 9, 8, 7, 6, 5, 3, *[-1] * 9])
    assert_array_equal(got["y"].view(np.uint32)[1:14:2], [8, 0, 4, 1, 5, 2, 3])
    assert_array_equal(got["counts"][:4], [4, 2, 1, 0])
    assert_array_equal(got["z"][::2].reshape(2, 8), -np.sort(-np.reshape(lists, (2, 8))))


def test_bit_masks_that_only_a_launch_knows():
    got = run(
        """uint64_t tail[2] = {0xFFull >> (zero + 3) << (zero + 3), 0};
        Duplicate(x, 1.0f, tail, 2, 1, 8); ON_V;
        set_vector_mask((1ull << (zero + 6)) - 1, -1ull << (zero + 60));
        Duplicate<half, false>(h, half(1), MASK_PLACEHOLDER, 1, 1, 8); ResetMask()""",
        x=zeros(128), h=zeros(128, np.float16),
    )  # fmt: skip
    assert_array_equal(np.flatnonzero(got["x"]), np.r_[3:8, 67:72])
    assert_array_equal(np.flatnonzero(got["h"]), np.r_[60:70])


def test_interpolation_sums_weighted_blocks():
    h, w, order = whole(512, np.float16, 8), whole(32, np.float16, 8), RANDOM.permutation(32)
    got = run(
        """BilinearInterpolation(g, h, offsets, w, 128, 2, true, 1, 128, 2, tmp); ON_V;
        BilinearInterpolation(g[256], h, offsets, w, 128, 2, false, 1, 128, 2, tmp); ON_V;
        Duplicate(tmp.ReinterpretCast<int32_t>(), 0, 512)""",
        h=h, w=w, offsets=np.uint32(32 * order), g=0 * h, tmp=zeros(2048, np.uint8),
    )  # fmt: skip
    blocks = h.reshape(32, 16)[order].reshape(2, 2, 8, 16)
    sums = [(blocks * each).sum(1) for each in (w.reshape(2, 2, 8, 1), w[:4].reshape(2, 2, 1, 1))]
    assert_array_equal(got["g"], np.ravel(sums))


def test_intrinsics_take_pointers_and_the_preset_mask():
    a, b = whole(128), whole(128)
    got = run(
        """auto pa = (__ubuf__ float*)a.GetPhyAddr(), pb = (__ubuf__ float*)b.GetPhyAddr();
        auto py = (__ubuf__ float*)y.GetPhyAddr();
        set_vector_mask(0, 0xFFFF);
        vbrcb((__ubuf__ uint32_t*)py + 448, (__ubuf__ uint32_t*)pa, 1, 8, 1);
        vsub(py, pa, pb, 2, 1, 1, 1, 2, 8, 8); vmuls(py + 32, pa, 3, 1, 1, 1, 8, 8);
        vector_dup(py + 48, 7, 1, 1, 1, 8, 0); vcadd(py + 64, pa, 2, 1, 1, 8, 0);
        vcmax(py + 72, pa, 2, 1, 1, 8, ONLY_VALUE); vabs(py + 80, pb, 1, 1, 1, 8, 8);
        vconv_f322s32z((__ubuf__ int32_t*)i.GetPhyAddr(), pa, 1, 1, 1, 8, 8);
        vcmp_gt(pa, pb, 1, 1, 1, 1, 8, 8, 8); ON_V; vsel(py + 96, pa, pb, 1, 1, 1, 1, 8, 8, 8);
        BlockReduceMaxIntrinsicsImpl(py + 112, pa, 1, 1, 1, 8);
        __ubuf__ float *from[16], *to[16];
        for (int n = 0; n < 16; ++n) {
            from[n] = (__ubuf__ float*)a[8 * n].GetPhyAddr();
            to[n] = (__ubuf__ float*)y[128 + 8 * n].GetPhyAddr();
        }
        TransDataTo5HDImpl(to, from, {}); set_vector_mask(-1, -1)""",
        a=a, b=b, y=zeros(512), i=zeros(64, np.int32),
    )  # fmt: skip
    left, right, y = a.reshape(2, 64)[:, :16], b.reshape(2, 64)[:, :16], got["y"]
    assert_array_equal(y[:64], np.r_[(left - right).ravel(), 3 * left[0], [7] * 16])
    assert_array_equal(y[[64, 65, 72, 73]], np.r_[left.sum(1), left.max(1)])
    assert_array_equal(y[80:112], np.r_[abs(right[0]), np.maximum(left, right)[0]])
    assert_array_equal(y[112:114], left[0].reshape(2, 8).max(1))
    assert_array_equal(y[128:256], a.reshape(16, 8).T.ravel())
    assert_array_equal(y[448:], a[:8].repeat(8))
    assert_array_equal(got["i"], np.r_[left[0], zeros(48)])


LISTS = """uint64_t from[16], to[16];
for (int n = 0; n < 16; ++n) from[n] = x[8 * n].GetPhyAddr(), to[n] = y[8 * n].GetPhyAddr();"""


@pytest.mark.parametrize(
    ("body", "found"),
    [
        (LISTS + "TransDataTo5HD<float>(to, from, {}); Abs(x, x, 8)", "error race"),
        ("ReduceMax(y, x, y, 64); y.SetValue(9, GetAccVal<float>())", "warning core-state"),
        (
            "uint64_t n; GatherMask(y, x, i, false, 0, {1, 1, 8, 0}, n); x.SetValue(0, n)",
            "error race",
        ),
        ("Cast(y.ReinterpretCast<half>(), i, RoundMode::CAST_NONE, 8)", "warning core-state"),
        (
            "Cast(y.ReinterpretCast<int4b_t>(), x.ReinterpretCast<half>(), RoundMode(1), 7)",
            "error bad-operand",
        ),
    ],
)
def test_the_checker_finds(body, found):
    arrays = {"x": zeros(128), "y": zeros(128), "i": zeros(8, np.int32)}
    assert summary(build(body, arrays).check()) == [found]


@pytest.mark.parametrize(
    ("body", "target", "problem"),
    [
        ("PairReduceSum(x, x, 1, 64, 1, 1, 8)", "a5", "PairReduceSum is not modelled in this form"),
        ("auto p = (__ubuf__ float*)x.GetPhyAddr(); vabs(p, p, 2, 1, 1, 256, 8)", "a2", "to 255"),
    ],
)
def test_a_form_that_is_not_modelled_is_refused(body, target, problem):
    with pytest.raises(ascendir.FindingsError, match=problem):
        build(body, {"x": zeros(64)}, target=target).check()


@pytest.mark.parametrize(("bits", "expected"), [(3, []), (7, ["programming-model"])])
def test_a_list_that_takes_no_part_in_a_merge_needs_no_storage(bits, expected):
    body = f"""MrgSortSrcList<float> lists; lists.src1 = x; lists.src2 = x[16];
        MrgSort4Info info; info.repeatTimes = 1; info.validBit = {bits};
        for (int i = 0; i < 3; i++) info.elementLengths[i] = 8;
        if (x.GetValue(0) > 0) {{ lists.src3 = x[32]; info.validBit = 7; }}
        MrgSort(y, lists, info)"""
    kernel = build(body, {"x": whole(64), "y": zeros(64)})
    assert [each.code for each in kernel.check() if each.severity == "error"] == expected
