"""The forms of copies and of the cube's calls, and their intrinsics, against numpy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import ascendir

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
#define AT(space, tensor) ((space decltype(tensor)::PrimType *)tensor.GetPhyAddr())
#define THEN PipeBarrier<PIPE_ALL>();
extern "C" __global__ __aicore__ void kernel({parameters})
{{
    InitSocState();
{globals}
{body}
}}
"""
CUBE = """\
    LocalTensor<{0}> a1(TPosition::A1, 0, 4096), b1(TPosition::B1, 16384, 4096);
    LocalTensor<{0}> a2(TPosition::A2, 0, 8192), b2(TPosition::B2, 0, 8192);
    LocalTensor<{1}> c0(TPosition::CO1, 0, 4096);
"""
HALF, INT8 = CUBE.format("half", "float"), CUBE.format("int8_t", "int32_t")
NAMES = {"float16": "half", "float32": "float"}
RANDOM = np.random.default_rng(0)


def whole(dtype, *shape):
    return RANDOM.integers(-4, 5, shape).astype(dtype)


@pytest.fixture
def run(tmp_path):
    """Each array is a `GlobalTensor` of its name, and each number an `int`."""

    def run(body, codes=(), target="a2", in_other_launches=(), **args):
        types = {
            name: NAMES.get(each.dtype.name, f"{each.dtype.name}_t")
            for name, each in args.items()
            if isinstance(each, np.ndarray)
        }
        parameters = (f"GM_ADDR {n}_" if n in types else f"int {n}" for n in args)
        tensors = (
            f"GlobalTensor<{t}> {n}; {n}.SetGlobalBuffer((__gm__ {t} *){n}_);"
            for n, t in types.items()
        )
        path = tmp_path / "kernel.cpp"
        path.write_text(
            KERNEL.format(parameters=", ".join(parameters), globals="\n".join(tensors), body=body)
        )
        kernel = ascendir.load(path, target=target)
        assert {each.code for each in kernel.check()} == {*codes, *in_other_launches}
        result = ascendir.run(kernel, list(args.values()))
        assert {each.code for each in result.findings} == set(codes), result.findings
        return {n: result.buffers[f"{n}_"].reshape(args[n].shape) for n in types}

    return run


def test_intrinsics_multiply(run):
    a, b = whole(np.float16, 16, 32), whole(np.float16, 32, 16)
    bias = whole(np.float32, 16)
    body = """
    LocalTensor<float> bias1(TPosition::C1, 65536, 16);
    copy_gm_to_cbuf_multi_nd2nz_b16(AT(__cbuf__, a1), AT(__gm__, a), 0, 1, 16, 32, 0, 32, 16, 1, 0);
    copy_gm_to_cbuf(AT(__cbuf__, b1), AT(__gm__, b), 0, 1, 32, 0, 0, PAD_NONE);
    DataCopy(bias1, bias, 16); THEN
    copy_cbuf_to_bt(0, AT(__cbuf__, bias1), 0, 1, 1, 0, 0);
    set_fmatrix(1 << 16 | 16);
    img2colv2_cbuf_to_ca(AT(__ca__, a2), AT(__cbuf__, a1), 32, 16, 0, 0, 1, 1, 1, 1, 1, 1,
                         false, false, false, false, 32);
    load_cbuf_to_cb(AT(__cb__, b2), AT(__cbuf__, b1), 0, 2, 1, 0, 0, true, inc); THEN
    mad(AT(__cc__, c0), AT(__ca__, a2), AT(__cb__, b2), 16, 32, 16, 0, false, true, false); THEN
    set_nd_para(1);
    copy_matrix_cc_to_gm(AT(__gm__, c), AT(__cc__, c0), 0, 16, 16, 16, 16, 0,
                         NoQuant, 0, false, true);
    """
    c = run(HALF + body, a=a, b=b, bias=bias, c=np.zeros((16, 16), np.float32))["c"]
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b + bias)


def test_vector_core_copies(run):
    x = np.arange(1024, dtype=np.float16)
    body = """
    LocalTensor<half> t(TPosition::VECCALC, 0, 1024), u(TPosition::VECCALC, 2048, 32);
    DataCopy(t, x, DataCopyParams(1, 32, 0, 0), DataCopyEnhancedParams());
    copy_gm_to_ubuf(AT(__ubuf__, t) + 512, AT(__gm__, x) + 512, 0, 1, 32, 0, 0);
    SetPadValue(half(-2));
    copy_gm_to_ubuf_align_b16(AT(__ubuf__, u), AT(__gm__, x), 0, 1, 20, 2, 4, 0, 0); THEN
    DataCopy(y, t, Nz2NdParamsFull(2, 5, 20, 2, 16, 24, 120));
    copy_ubuf_to_gm_align_b16((__gm__ void *)z_, (__ubuf__ void *)u.GetPhyAddr(),
                              0, 1, 32, 0, 0, 0, 0);
    """
    out = run(body, x=x, y=np.zeros((2, 5, 24), np.float16), z=np.zeros(16, np.float16))
    expected = np.zeros((2, 5, 24))
    expected[..., :20] = (
        x.reshape(2, 2, 16, 16).transpose(0, 2, 1, 3).reshape(2, 16, 32)[:, :5, :20]
    )
    np.testing.assert_array_equal(out["y"], expected)
    np.testing.assert_array_equal(out["z"], [-2] * 2 + list(range(10)) + [-2] * 4)


def test_a_convolution(run):
    image, weights = whole(np.float16, 2, 6, 8, 16), whole(np.float16, 2, 2, 3, 16, 16)
    body = """
    DataCopy(a1, image, 1536); DataCopy(b1, weights, 3072); THEN
    const uint8_t pads[4] = {1, 0, 2, 1};
    LoadData(a2, a1, LoadData3DParamsV2<half>(pads, 6, 8, 32, 192, 28, 0, 0, 2, 1, 3, 2, 1, 2,
                                              false, false, 3));
    LoadData(b2, b1, LoadData2DParams(0, 12, 1, 0, 0, true, 0)); THEN
    Mmad(c0, a2, b2, MmadParams(28, 16, 192, 0, false, true)); THEN
    Fixpipe(c, c0, FixpipeParamsV220(16, 28, 32, 16, false));
    """
    c = run(HALF + body, image=image, weights=weights, c=np.zeros((7, 4, 16), np.float32))["c"]
    padded = np.pad(image.astype(np.float32), ((0, 0), (2, 1), (1, 0), (0, 0)), constant_values=3)
    patches = sliding_window_view(padded, (3, 3), (1, 2))[:, :, ::2, :, ::2]
    np.testing.assert_array_equal(c, np.einsum("pyxchw,phwcn->yxn", patches, weights))


def test_registers_of_3d_loads_and_fills(run):
    a = whole(np.float16, 12, 16)
    body = """
    DataCopy(a1, a, 192);
    InitConstValue(b1, {1, 32, 0, half(1)}); THEN
    Fill(b1, InitConstValueParams<half>(2, 1, 15, 2)); THEN
    const uint8_t pads[4] = {0, 0, 0, 255};
    SetFmatrix(1, 12, pads, FmatrixMode::FMATRIX_RIGHT);
    SetLoadDataPaddingValue(half(5));
    LoadData3DParamsV2Pro window;
    window.channelSize = 16;
    window.fMatrixCtrl = true;
    window.extConfig = uint64_t(first) << 48 | uint64_t(rows) << 16 | 16;
    LoadData(a2, a1, window);
    LoadData(b2, b1, LoadData2DParams(0, 2, 1, 0, 0, true, 0)); THEN
    Mmad(c0, a2, b2, MmadParams(16, 32, 16, 0, false, true)); THEN
    FixpipeParams<float> bursts(2, 32, 0, 32);
    bursts.nz2ndParams = {true, 1, 0, 0, 32};
    Fixpipe(c, c0, bursts);
    Fixpipe(pair, c0, FixpipeParamsV220(10, 16, 16, 10, false, NoQuant, 0, 2, 1, 160, 0));
    Fixpipe<float, float, CFG_NZ>(
        split, c0, FixpipeParamsV220(24, 16, 16, 16, false, NoQuant, 0, 1, 0, 0, 0, true));
    """
    shapes = {"c": (16, 32), "pair": (2, 16, 10), "split": (3, 16, 8)}
    outs = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    out = run(HALF + body, a=a, first=2, rows=16, **outs)
    b = np.ones((16, 32))
    b[0] = 2
    c = np.vstack((a[2:], np.full((6, 16), 5))) @ b
    np.testing.assert_array_equal(out["c"], c)
    np.testing.assert_array_equal(out["pair"], [c[:, :10], c[:, 16:26]])
    np.testing.assert_array_equal(out["split"], np.split(c[:, :24], 3, axis=1))


def test_a_3d_load_wraps_at_its_boundary(run):
    a, b = whole(np.float16, 32, 16), whole(np.float16, 32, 16)
    body = """
    DataCopy(a1, a, 512); DataCopy(b1, b, 512); THEN
    const uint8_t pads[4] = {};
    SetLoadDataBoundary(1024);
    LoadData(a2, a1, LoadData3DParamsV2<half>(pads, 32, 1, 32, 32, 32, 0, 0));
    LoadData(b2, b1, LoadData2DParams(0, 2, 1, 0, 0, true, 0)); THEN
    Mmad(c0, a2, b2, MmadParams(32, 16, 32, 0, false, true)); THEN
    Fixpipe(c, c0, FixpipeParamsV220(16, 32, 32, 16, false));
    """
    c = run(HALF + body, a=a, b=b, c=np.zeros((32, 16), np.float32))["c"]
    np.testing.assert_array_equal(c, np.hstack((a, a)).astype(np.float32) @ b)


def test_quantized_results(run):
    a, b = whole(np.int8, 16, 32), whole(np.int8, 32, 32)
    factors = np.arange(1, 33, dtype=np.float32) / 8
    words = factors.view(np.uint32).astype(np.uint64) | np.uint64(1 << 46 | (-3 & 511) << 37)
    body = """
    LocalTensor<uint64_t> words1(TPosition::C1, 65536, 32), table(TPosition::C2PIPE2GM, 512, 32);
    DataCopy(a1, a, 512); DataCopy(b1, b, 1024); DataCopy(words1, words, 32); THEN
    LoadData(a2, a1, LoadData2DParams(0, 1, 1, 0, 0, false, 0));
    LoadData(b2, b1, LoadData2DParams(0, 2, 1, 0, 0, false, 0));
    DataCopy(table, words1, 32); THEN
    Mmad(c0, a2, b2, MmadParams(16, 32, 32, 0, false, true)); THEN
    SetFixPipeConfig(table);
    SetFixpipeNz2ndFlag(1, 0, 0);
    DataCopy(by_table, c0, DataCopyCO12DstParams(32, 16, 32, 16, VDEQF16, 1, false, true));
    SetFixpipePreQuantFlag(0x40800000);
    DataCopy(merged, c0, DataCopyCO12DstParams(32, 16, 16, 16, REQ8, 0, false, false));
    Fixpipe(halved, c0, FixpipeParamsV220(32, 16, 16, 32, false, DEQF16, 0x3f001fff, 1, 0, 0, 0));
    Fixpipe(bytes, c0, words1, FixpipeParamsV220(32, 16, 16, 32, false, VREQ8, 0, 1, 0, 0, 0));
    """
    types = {"by_table": np.float16, "merged": np.uint8, "halved": np.float16, "bytes": np.int8}
    outs = {name: np.zeros((16, 32), dtype) for name, dtype in types.items()}
    out, c = run(INT8 + body, a=a, b=b, words=words, **outs), a.astype(np.int32) @ b.T
    np.testing.assert_array_equal(out["by_table"], (np.maximum(c, 0) * factors).astype(np.float16))
    np.testing.assert_array_equal(out["merged"], np.clip(c * 4, 0, 255))
    np.testing.assert_array_equal(out["halved"], c / 2)
    np.testing.assert_array_equal(out["bytes"], np.clip(np.rint(c * factors) - 3, -128, 127))


def test_slices(run):
    x = np.arange(3 * 87, dtype=np.float32).reshape(3, 87)
    body = """
    LocalTensor<float> t(TPosition::VECCALC, 0, 96);
    SliceInfo wide[] = {{16, 70, 7, 3, 87}, {0, 2, 1, 1, 3}};
    SliceInfo dense[] = {{0, 47, 0, 3, 48}, {0, 1, 0, 1, 2}};
    DataCopy(t, x, dense, wide, 2); THEN
    DataCopy(y, t, 96);
    DataCopy(z, t, wide, dense, 2);
    """
    out = run(body, x=x, y=np.zeros((2, 48), np.float32), z=np.zeros_like(x))
    chosen, expected = np.ix_([0, 2], np.r_[16:40, 47:71]), np.zeros_like(x)
    expected[chosen] = x[chosen]
    np.testing.assert_array_equal(out["y"], x[chosen])
    np.testing.assert_array_equal(out["z"], expected)


def test_a_product_of_int4(run):
    a, b = (RANDOM.integers(-8, 8, (rows, 64)) for rows in (16, 64))
    body = """
    DataCopy(a1, a.ReinterpretCast<int4b_t>(), 512);
    DataCopy(b1, b.ReinterpretCast<int4b_t>(), Nd2NzParams(1, 64, 32, 0, 32, 64, 1, 0)); THEN
    const uint8_t pads[4] = {};
    LoadData(a2, a1, LoadData3DParamsV2<int4b_t>(pads, 1, 16, 64, 64, 16, 0, 0));
    LoadDataWithTranspose(b2, b1, LoadData2dTransposeParams(0, 1, 1, 0, 0)); THEN
    Mmad(c0, a2, b2, MmadParams(16, 64, 64, 0, false, true)); THEN
    Fixpipe(c, c0, FixpipeParamsV220(64, 16, 16, 64, false));
    """
    packed = {
        n: (m[:, 1::2] * 16 + m[:, ::2] % 16).astype(np.int8)
        for n, m in zip("ab", (a, b), strict=True)
    }
    c = run(CUBE.format("int4b_t", "int32_t") + body, **packed, c=np.zeros((16, 64), np.int32))["c"]
    np.testing.assert_array_equal(c, a @ b)


def test_tensors_get_their_memory_in_loops_and_branches(run):
    x = whole(np.float16, 4, 16)
    body = """
    static_assert(!std::is_empty<LocalTensor<half>>::value);
    LocalTensor<half> stages[2], last, spare;
    for (int i = 0; i < 2; ++i) stages[i] = a1[i * 16];
    if (count > 1) spare = b1;
    for (int i = 0; i < count; ++i) {
        last = i == 3 ? spare : stages[i % 2];
        DataCopy(last, x[i * 16], 16); THEN
    }
    DataCopy(y, a1, 32);
    DataCopy(y[32], last, 16);
    """
    y, unset = np.zeros((3, 16), np.float16), ["programming-model"]
    y = run(HALF + body, in_other_launches=unset, x=x, y=y, count=4)["y"]
    np.testing.assert_array_equal(y, x[[2, 1, 3]])


@pytest.mark.parametrize(("pipe", "codes"), [("MTE2", []), ("MTE1", ["race"])])
def test_a_fill_of_l1_runs_on_mte2(run, pipe, codes):
    body = f"InitConstValue(a1, {{1, 1, 0, half(0)}}); PipeBarrier<PIPE_{pipe}>();"
    run(f"{HALF} {body} DataCopy(a1, a, 16);", codes, a=np.zeros(16, np.float16))


def test_hf32_rounds_the_factors(run):
    step = 2.0**-11
    a = np.zeros((16, 8), np.float32)
    a[0, :4] = 1 + step * np.array([0.25, 0.5, 0.75, 1.5])
    body = """
    DataCopy(a1, a, 128); DataCopy(b1, b, 128); THEN
    LoadData(a2, a1, LoadData2DParams(0, 1, 1, 0, 0, false, 0));
    LoadData(b2, b1, LoadData2DParams(0, 1, 1, 0, 0, false, 0)); THEN
    for (int i = 0; i < 3; ++i) {
        SetHF32Mode(i > 0);
        SetHF32TransMode(i == 2 ? HF32TransMode::NEAREST_ZERO : HF32TransMode::NEAREST_EVEN);
        Mmad(c0, a2, b2, MmadParams(16, 16, 8, 0, false, true)); THEN
        Fixpipe(c[i * 4], c0, FixpipeParamsV220(4, 1, 16, 4, false)); THEN
    }
    """
    b, c = np.eye(16, 8, dtype=np.float32), np.zeros((3, 4), np.float32)
    c = run(CUBE.format("float", "float") + body, a=a, b=b, c=c)["c"]
    steps = [[0.25, 0.5, 0.75, 1.5], [0, 0, 1, 2], [0, 0, 1, 1]]
    np.testing.assert_array_equal((c - 1) / step, steps)


@pytest.mark.parametrize(
    ("body", "target"),
    [
        ("SetLoadDataRepeat({1, 2, 0}); LoadData(a2, a1, LoadData3DParamsV2Pro());", "a2"),
        ("copy_gm_to_cbuf(AT(__cbuf__, a1), AT(__gm__, a), 0, 1, 1, 0, 0, PAD_MODE1);", "a2"),
        ("InitConstValue(a1, {1, 1, 0, half(0)});", "a5"),
    ],
)
def test_other_forms_are_refused(run, body, target):
    with pytest.raises(ascendir.FindingsError) as raised:
        run(HALF + body, target=target, a=np.zeros(16, np.float16))
    assert [each.code for each in raised.value.findings] == ["unsupported"]


def test_a_tensor_that_a_nest_of_loops_sets_first_keeps_its_memory(tmp_path):
    path = tmp_path / "kernel.cpp"
    path.write_text("""#include "kernel_operator.h"
    using namespace AscendC;
    extern "C" __global__ __aicore__ void kernel(__gm__ half *x, int n) {
        TPipe pipe; TBuf<TPosition::A1> l1; pipe.InitBuffer(l1, 1024);
        GlobalTensor<half> in; in.SetGlobalBuffer(x);
        LocalTensor<half> tile;
        for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) {
            tile = l1.Get<half>()[k % 2 * 256];
            DataCopy(tile, in, 256);
            PipeBarrier<PIPE_ALL>();
        }
    }""")
    assert not ascendir.load(path).check()
