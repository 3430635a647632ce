"""C++ that compiles and has no meaning must not pass for something that has one."""

import numpy as np
import pytest

import ascendir

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void kernel(__gm__ int32_t *y, int n) {{ {body} }}
"""
MATMUL = """\
using M = MatmulType<TPosition::GM, CubeFormat::ND, half>;
TPipe pipe; Matmul<M, M, M> mm; GlobalTensor<half> g; g.SetGlobalBuffer((__gm__ half *)y);
{setup} mm.SetTensorA(g); mm.SetTensorB(g); mm.IterateAll(g); mm.End();"""


def _path(tmp_path, body):
    path = tmp_path / "kernel.cpp"
    path.write_text(KERNEL.format(body=body))
    return path


def _messages(tmp_path, body):
    return {each.message for each in ascendir.load(_path(tmp_path, body)).check()}


def test_a_loop_that_steps_past_an_array_is_found(tmp_path):
    body = "int a[2] = {{10, 20}}; for (int i = 0; i < {}; i++) y[i] = a[i];"
    assert _messages(tmp_path, body.format(2)) == set()
    assert _messages(tmp_path, body.format(3)) == {"the index 2 is outside an array of 2 elements"}


@pytest.mark.parametrize(("n", "codes"), [(-1, ["out-of-bounds"]), (1, []), (2, ["out-of-bounds"])])
def test_a_run_checks_an_arrays_index(tmp_path, n, codes):
    path = _path(tmp_path, "int a[2] = {10, 20}; y[0] = a[n];")
    result = ascendir.run(path, {"y": np.zeros(1, np.int32), "n": n})
    assert [each.code for each in result.findings] == codes


def test_a_count_that_was_never_set_hides_no_fault(tmp_path):
    body = """int count{}; for (int i = 0; i < count; i++) WaitFlag<HardEvent::MTE2_V>(0);
    y[0] = 1;"""
    assert _messages(tmp_path, body.format(" = 0")) == set()
    assert _messages(tmp_path, body.format(""))


@pytest.mark.parametrize(
    ("setup", "expected"),
    [
        ("", "IterateAll uses a Matmul object that has no tiling"),
        (
            "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2); mm.Init((__gm__ TCubeTiling *)y);",
            "IterateAll asks a cube core that serves no Matmul object",
        ),
    ],
)
def test_a_matmul_that_was_never_registered(tmp_path, setup, expected):
    assert expected in _messages(tmp_path, MATMUL.format(setup=setup))


def test_a_loop_that_primes_flags_is_proved(tmp_path):
    body = """for (int s = 0; s < 2; s++) SetFlag<HardEvent::MTE3_MTE2>(s);
    for (int s = 0; s < 2; s++) WaitFlag<HardEvent::MTE3_MTE2>(s);
    y[0] = 1;"""
    assert _messages(tmp_path, body) == set()
