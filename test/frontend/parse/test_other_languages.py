"""C++ for Ascend that we do not read is refused under its name."""

import pytest
from click.testing import CliRunner

from ascendir.cli import opt, run

REGISTERS = """#include "kernel_operator.h"
__simd_vf__ inline void Zero(__ubuf__ float *to) { AscendC::Reg::RegTensor<float> r; }
__global__ __aicore__ void k() { BODY }
"""
SIMT = """#include "simt_api/asc_simt.h"
__global__ void k(float *x) { x[threadIdx.x] = 0; }
"""
PTO = """// A tile kernel.
#include <pto/pto-inst.hpp>
template <int N> __global__ AICORE void k(__gm__ float *x) { pto::Tile<float, N> t; TLOAD(t, x); }
"""


def invoke(command, folder, text, *flags):
    (folder / "k.cpp").write_text(text)
    return CliRunner().invoke(command.main, [*flags, str(folder / "k.cpp")])


@pytest.mark.parametrize("command", [opt, run])
@pytest.mark.parametrize(
    ("text", "language"),
    [
        (REGISTERS.replace("BODY", "asc_vf_call<Zero>(0);"), "register-level Ascend C"),
        (SIMT, "SIMT Ascend C"),
        (PTO, "PTO written in C++"),
    ],
)
def test_the_refusal_names_the_language(tmp_path, command, text, language):
    result = invoke(command, tmp_path, text)
    first = result.stderr.splitlines()[0]
    assert result.exit_code == 2
    assert "k.cpp:2:" in first and language in first and first.endswith("[unsupported]")


def test_code_that_no_kernel_reaches_does_no_harm(tmp_path):
    assert invoke(opt, tmp_path, REGISTERS.replace("BODY", ""), "--verify-sync").exit_code == 0
