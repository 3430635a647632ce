"""Pointers into local memory: loads and stores through them, and what they keep of a tensor."""

import numpy as np
import pytest

import ascendir

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
struct Pair {{ float first, second; }};
extern "C" __global__ __aicore__ void kernel(__gm__ float *x, __gm__ float *y, int n)
{{
    TPipe pipe;
    TBuf<> before;
    TQue<TPosition::VECIN, 1> queue;
    pipe.InitBuffer(before, 64);
    pipe.InitBuffer(queue, 1, 64);
    LocalTensor<float> t = queue.AllocTensor<float>();
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer(x);
    out.SetGlobalBuffer(y);
    DataCopy(t, in, 16);
    __ubuf__ float *p = (__ubuf__ float *)t.GetPhyAddr();
    {body}
    DataCopy(out, t, 16);
    queue.FreeTensor(t);
}}
"""
X = np.arange(16, dtype=np.float32) + 1


def run(tmp_path, body, n=4):
    path = tmp_path / "kernel.cpp"
    path.write_text(KERNEL.format(body=body))
    return ascendir.run(path, {"x": X, "y": np.zeros_like(X), "n": n})


def test_loads_and_stores_reach_the_tensor(tmp_path):
    result = run(
        tmp_path,
        """__ubuf__ float *q = &p[8];
        for (int i = 0; i < n; ++i) *q++ = p[i] * 2;
        ((__ubuf__ Pair *)p)[3].second = q - p;
        *(__ubuf__ float *)get_imm(64) = -1;""",
    )
    expected = X.copy()
    expected[8:12], expected[7], expected[0] = X[:4] * 2, 12, -1
    assert result.findings == []
    np.testing.assert_array_equal(result.buffers["y"], expected)


@pytest.mark.parametrize("body", ["p[n] = 0;", "for (int i = 0; i <= n; ++i) *p++ = 0;"])
def test_a_pointer_keeps_the_bounds_of_its_tensor(tmp_path, body):
    assert {each.code for each in run(tmp_path, body, 16).findings} == {"out-of-bounds"}


@pytest.mark.parametrize(
    "body", ["*(float *)p = 0;", "in.SetGlobalBuffer((__gm__ float *)(t.GetPhyAddr() + 32));"]
)
def test_it_is_never_taken_for_a_pointer_to_gm(tmp_path, body):
    with pytest.raises(ascendir.FindingsError) as raised:
        run(tmp_path, body)
    assert [each.code for each in raised.value.findings] == ["unsupported"]


@pytest.mark.parametrize("n", [0, 3, 4])
def test_a_callback_that_is_set_on_some_paths(tmp_path, n):
    body = """struct Store { int at; __ubuf__ float *to; } stores[2] = {{1, p}, {2, p}};
    struct Call {
        static inline void store(const void *s) { ((Store *)s)->to[((Store *)s)->at] = 0; }
    };
    const void *object = nullptr;
    void (*call)(const void *) = nullptr;
    if (n > 0) { object = &stores[n % 2]; call = &Call::store; }
    if (object) call(object);
    PipeBarrier<PIPE_ALL>();"""
    expected = np.where((n > 0) & (np.arange(16) == 1 + n % 2), 0, X)
    np.testing.assert_array_equal(run(tmp_path, body, n).buffers["y"], expected)
