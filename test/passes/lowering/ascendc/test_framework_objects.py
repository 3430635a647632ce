"""Pools, counts that a launch gives, addresses, shapes, tensor lists, and atomic max and min."""

import numpy as np
import pytest
from cxx_kernel import both, cxx_kernel, summary

import ascendir
from ascendir.passes.diagnostics import FindingsError

X = np.arange(512, dtype=np.float32) - 200
XY = {"x": "float", "y": "float"}


def output(kernel, blocks=1, **args):
    run = ascendir.run(kernel, {"x_": X, "y_": np.zeros_like(X), **args}, blocks=blocks)
    assert summary(run.findings) == []
    return run.buffers["y_"]


_STAGE = """
    pool#.InitBuffer(in#, 1, 1024);
    auto a# = in#.AllocTensor<float>(); DataCopy(a#, x[256 * #], 256); in#.EnQue(a#);
    a# = in#.DeQue<float>(); DataCopy(y[256 * #], a#, 256); in#.FreeTensor(a#);"""


@pytest.mark.parametrize(
    ("second", "between", "found"),
    [
        ("1024", "", []),
        ("1024, pool0", "pool0.Reset();", []),
        ("1024, pool0", "", ["error race"]),
        ("512", "", ["error memory-overflow"]),
    ],
)
def test_pools_that_share_memory_are_ordered_by_reset(second, between, found):
    kernel = cxx_kernel(
        f"""TBufPool<TPosition::VECCALC> whole, pool0, pool1;
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> in0, in1;
        pipe.InitBufPool(whole, 2048);
        whole.InitBufPool(pool0, 1024); whole.InitBufPool(pool1, {second});
        {_STAGE.replace("#", "0")} {between} {_STAGE.replace("#", "1")}""",
        buffers=XY,
    )
    assert both(kernel, {"x_": X, "y_": X}) == found
    assert found or np.array_equal(output(kernel), X)


_COUNTED = """
    TQue<TPosition::VECIN, 2> in; TQue<TPosition::VECOUT, 1> out; int count = @;
    pipe.InitBuffer(in, count, 128); pipe.InitBuffer(out, count, 128);
    for (int i = 0; i < 16; i++) {
        auto a = in.AllocTensor<float>(); DataCopy(a, x[32 * i], 32);
        a.SetUserTag(32 * i); in.EnQue(a);
        a = in.DeQue<float>(); auto b = out.AllocTensor<float>();
        int at = a.GetUserTag(); Muls(b, a, 2.0f, 32);
        in.FreeTensor(a); out.EnQue(b); b = out.DeQue<float>();
        DataCopy(y[at], b, 32); out.FreeTensor(b);
    }"""


def counted(count, body=_COUNTED):
    return cxx_kernel(body.replace("@", count), buffers=XY | {"n": "int32_t"})


def test_a_count_of_buffers_may_come_from_the_launch():
    kernel = counted("n(0) > 1 ? 3 : 1")
    assert summary(kernel.check()) == []
    for count in (1, 3):
        assert np.array_equal(output(kernel, n_=np.array([count], np.int32)), 2 * X)


def test_a_fault_of_one_count_is_found():
    body = """TQue<TPosition::VECIN, 2> in; pipe.InitBuffer(in, @, 128);
        auto a = in.AllocTensor<float>(), b = in.AllocTensor<float>();
        in.FreeTensor(a); in.FreeTensor(b);"""
    assert summary(counted("n(0) ? 2 : 3", body).check()) == []
    assert summary(counted("n(0)", body).check()) == ["error deadlock"]


def test_tensors_are_placed_by_addresses_and_keep_shapes():
    kernel = cxx_kernel(
        """TQue<TPosition::VECIN, 1> in; pipe.InitBuffer(in, 1, 1024);
        auto a = in.AllocTensor<float>(); DataCopy(a, x, 256); in.EnQue(a);
        TBufHandle handle = in.DeQue();
        TBuffAddr whole = in.GetBufferAddr(a[64].GetBufferHandle());
        LocalTensor<float> b, c, d, top; b.SetAddr(whole); c.SetAddr(b[128].address_);
        d.InitBuffer(4096, 128); d.address_.logicPos = uint8_t(TPosition::VECOUT);
        uint32_t shape[] = {2, 64}; c.SetShapeInfo(ShapeInfo(2, shape)); shape[0] = 9;
        Adds(d, c, float(c[8].GetShapeInfo().shape[0]), GetShapeSize(c.GetShapeInfo()));
        in.FreeBuffer(handle); Order<HardEvent::V_MTE3>();
        GlobalTensor<float> z; z.SetGlobalBuffer(y.address_); DataCopy(z, d, 128);
        PopStackBuffer<float, TPosition::LCM>(top);
        y(256) = top.GetPhyAddr(); y(257) = d.GetPosition(); y(258) = b.GetSize();
        DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(y);""",
        buffers=XY,
    )
    assert summary(kernel.check()) == []
    y = output(kernel)
    assert np.array_equal(y[:128], X[128:256] + 2)
    assert y[256:259].tolist() == [1024, 10, 256]


def test_a_shape_that_was_never_set_is_refused():
    with pytest.raises(FindingsError, match="SetShapeInfo"):
        cxx_kernel("y(0) = x.GetShapeInfo().shapeDim;", buffers=XY)


def test_a_tensor_list_is_decoded():
    kernel = cxx_kernel(
        """n(7) = uint64_t(x[8].GetPhyAddr()); n(8) = uint64_t(x[40].GetPhyAddr());
        ListTensorDesc list(n.GetPhyAddr()); TensorDesc<float> desc; uint64_t shape[4];
        desc.SetShapeAddr(shape); list.GetDesc(desc, 1);
        y(0) = list.GetSize(); y(1) = desc.GetDim(); y(2) = desc.GetShape(1);
        y(3) = desc.GetDataObj().GetValue(1); y(4) = *list.GetDataPtr<float>(0);
        DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(y);""",
        buffers=XY | {"n": "uint64_t"},
    )
    words = np.array([56, 2, 4, 8, 2 | 1 << 32, 3, 5, 0, 0], np.uint64)
    assert output(kernel, n_=words)[:5].tolist() == [2, 2, 5, X[41], X[8]]


@pytest.mark.parametrize(
    ("mode", "combine"),
    [("SetAtomicMax<float>();", np.max), ("set_atomic_f32(); set_atomic_min();", np.min)],
)
def test_blocks_combine_their_stores(mode, combine):
    kernel = cxx_kernel(
        f"""TBuf<> buffer; pipe.InitBuffer(buffer, 512); auto a = buffer.Get<float>();
        DataCopy(a, x[128 * GetBlockIdx()], 128); Order<HardEvent::MTE2_MTE3>();
        {mode} DataCopy(y, a, 128); SetAtomicNone();""",
        buffers=XY,
    )
    given = np.random.default_rng(0).normal(size=512).astype(np.float32)
    expected = combine([*given.reshape(4, 128), np.zeros(128)], axis=0)
    assert np.array_equal(output(kernel, 4, x_=given)[:128], expected)


def test_the_workspace_and_the_tiling_are_found():
    kernel = cxx_kernel(
        """SetSysWorkspace(x_); SetSysWorkspace(y_); AscendCUtils::SetOverflow(1);
        Pairs pairs = {{1, 2}, {3, 4}}; COPY_TILING_WITH_STRUCT(Pair, &pairs.last, pair);
        COPY_TILING_WITH_ARRAY(float, 3, x_, copy);
        y(0) = GetUserWorkspace(y_) - x_; y(1) = GetSysWorkSpacePtr() == x_;
        y(2) = pair->b; y(3) = (*copy)[2]; dcci(y_, ENTIRE_DATA_CACHE, CACHELINE_OUT);""",
        buffers=XY,
        head="struct Pair { int a, b; }; struct Pairs { Pair first, last; };",
    )
    assert output(kernel)[:4].tolist() == [16 << 20, 1, 4, X[2]]


@pytest.mark.parametrize(
    "body",
    [
        "SetSaturationFlag<SaturationMode::FLOAT>(true);",
        "SetCtrlSpr<60, 60>(0);",
        "GlobalTensor<complex64> g; g.SetGlobalBuffer((complex64*)x_); g.GetSize();",
        "x.ReinterpretCast<int4b_t>().SetValue(0, 1);",
    ],
)
def test_what_has_no_model_is_refused(body):
    with pytest.raises(FindingsError, match=r"\[unsupported\]"):
        cxx_kernel(body, buffers=XY).check()


def test_the_compilers_cross_core_flags_are_the_librarys():
    body = """if ASCEND_IS_AIC { ffts_cross_core_sync(PIPE_FIX, GetffstMsg(2, 5)); }
        if ASCEND_IS_AIV { wait_flag_dev(@); }"""
    found = (ascendir.run(cxx_kernel(body.replace("@", n), "MIX_AIC_1_2")).findings for n in "56")
    assert ["error deadlock" in summary(each) for each in found] == [False, True]
