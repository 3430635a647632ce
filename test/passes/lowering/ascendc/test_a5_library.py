"""The calls and the C++ that a5's operators are built on, beside their vector functions."""

import numpy as np
import pytest
from cxx_kernel import cxx_kernel, summary

import ascendir

_UB = "TBuf<> all; pipe.InitBuffer(all, 4096); LocalTensor<float> t = all.Get<float>();\n"
_BUFFERS = {"x": "float", "y": "float"}
X = np.arange(256, dtype=np.float32) / 8


def computed(body, count, **options):
    text = f"{_UB}DataCopy(t, x, 256); Order<HardEvent::MTE2_V>();\n{body}\n"
    text += f"Order<HardEvent::V_MTE3>(); DataCopy(y, t[512], {count});"
    run = ascendir.run(cxx_kernel(text, buffers=_BUFFERS, target="a5", **options), {"x_": X})
    assert summary(run.findings) == []
    return run.buffers["y_"].view(np.float32)


def test_a_broadcast_of_three_axes():
    body = """uint32_t to[] = {2, 4, 8}, from[] = {2, 1, 8}; BroadcastTiling tiling;
    GetBroadcastTilingInfo<float>(3, to, from, false, tiling);
    Broadcast(t[512], t, to, from, &tiling);"""
    expected = np.broadcast_to(X[:16].reshape(2, 1, 8), (2, 4, 8))
    assert np.array_equal(computed(body, 64), expected.reshape(-1))


def test_duplicate_spreads_a_tensors_first_element():
    assert np.array_equal(computed("Duplicate(t[512], t[8], 16);", 16), np.full(16, X[8]))


def test_each_algorithm_gives_the_exact_function():
    body = """static constexpr SinConfig sine = {SinAlgo::RADIAN_REDUCTION};
    static constexpr SqrtConfig root = {SqrtAlgo::PRECISION_0ULP_FTZ_FALSE};
    Sqrt<float, root>(t[256], t, 64); Sin<float, false, sine>(t[512], t[256], 64);"""
    assert np.allclose(computed(body, 64), np.sin(np.sqrt(X[:64])), atol=1e-6)


@pytest.mark.parametrize(("count", "expected"), [(64, []), (72, ["error out-of-bounds"])])
def test_set_buffer_len_bounds_a_tensor(count, expected):
    body = f"{_UB}t.SetBufferLen(64); DataCopy(t, x, {count});"
    assert summary(cxx_kernel(body, buffers=_BUFFERS, target="a5").check()) == expected


def test_templates_resolve_as_in_bisheng():
    head = """
    template <class T> struct Out {};
    template <class... T> struct IsOut { static constexpr int value = 0; };
    template <class T> struct IsOut<Out<T>> { static constexpr int value = 1; };
    template <typename U, template <typename, int...> typename T>
    struct IsOut<T<U>> { static constexpr int value = 2; };
    struct Marked { static constexpr bool mark = true; };
    template <class> char has(...);
    template <class C> int has(decltype(C::mark));
    template <int N> struct Sized { int n = N; };
    struct Holder { Sized<(1 == 1) * 8> member; };
    """
    body = """uint64_t word = 16ul << 32; struct Pair { uint32_t x, y; };
    int sum = IsOut<Out<int>>::value + sizeof(has<Marked>(NULL)) + Holder().member.n;
    Duplicate(t[512], float(sum + reinterpret_cast<Pair&>(word).y), 8);"""
    assert computed(body, 8, head=head)[0] == 1 + 4 + 8 + 16


def test_ids_from_a_long_table_and_from_a_narrow_counter_are_followed():
    body = """static constexpr int ids[2][12] = {{0, 1, 2}, {3, 4, 5}};
    int n = x.GetValue(0);
    for (uint8_t i = 0; i < n; ++i) {
        SetFlag<HardEvent::V_S>(ids[i % 2][2]); WaitFlag<HardEvent::V_S>(i % 2 ? 5 : 2);
    }"""
    kernel = cxx_kernel(body, buffers=_BUFFERS, target="a5")
    assert summary(kernel.check()) == []
    for n, expected in ((255, []), (256, ["error endless-loop"])):
        assert summary(ascendir.run(kernel, {"x_": np.float32([n])}).findings) == expected


def test_a_pointer_that_may_be_null_stays_in_its_buffer():
    body = f"""{_UB}__gm__ float *p = nullptr;
    if (GetBlockNum() > 1) p = (__gm__ float *)x_;
    if (p) {{ GlobalTensor<float> g; g.SetGlobalBuffer(p); DataCopy(t, g, 8); }}
    Duplicate(t[64], 0.0f, 8); Order<HardEvent::V_MTE3>();
    DataCopy(y[GetBlockIdx() * 8], t[64], 8);"""
    assert summary(cxx_kernel(body, buffers=_BUFFERS).check()) == []
