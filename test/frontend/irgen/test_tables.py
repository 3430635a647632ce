"""Constant arrays that a kernel copies from GM."""

import numpy as np
import pytest

import ascendir

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
const __gm__ int32_t squares[16] = {{0, 1, 4, 9, 16, 25, 36, 49, 64, -81}};
template <typename T> struct Holder {{ constexpr static __gm__ T halves[8] = {{0, 0.5, 1, 1.5}}; }};
extern "C" __global__ __aicore__ void kernel(__gm__ {type} *y)
{{
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 32);
    LocalTensor<{type}> t = buffer.Get<{type}>();
    GlobalTensor<{type}> in, out;
    in.SetGlobalBuffer((__gm__ {type} *)({table}));
    out.SetGlobalBuffer(y);
    DataCopy(t, in, 8);
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, t, 8);
}}
"""


def _run(tmp_path, kind, table, dtype):
    path = tmp_path / "kernel.cpp"
    path.write_text(KERNEL.format(type=kind, table=table))
    return ascendir.run(path, {"y": np.ones(8, dtype)})


@pytest.mark.parametrize(
    ("kind", "table", "dtype", "expected"),
    [
        ("int32_t", "squares", np.int32, [0, 1, 4, 9, 16, 25, 36, 49]),
        ("int32_t", "squares + 8", np.int32, [64, -81, 0, 0, 0, 0, 0, 0]),
        ("float", "Holder<float>::halves", np.float32, [0, 0.5, 1, 1.5, 0, 0, 0, 0]),
    ],
)
def test_a_table_brings_its_contents(tmp_path, kind, table, dtype, expected):
    result = _run(tmp_path, kind, table, dtype)
    assert not result.findings
    assert result.buffers["y"].tolist() == expected


def test_a_copy_past_a_tables_end_is_found(tmp_path):
    result = _run(tmp_path, "int32_t", "&squares[12]", np.int32)
    assert [each.code for each in result.findings] == ["out-of-bounds"]


def test_a_copy_of_a_coordinate_in_an_argument_can_be_changed(tmp_path):
    path = tmp_path / "kernel.cpp"
    path.write_text("""#include "kernel_operator.h"
    struct Layout { int32_t stride[2]; };
    __global__ __aicore__ void kernel(__gm__ int32_t *y, Layout given) {
        Layout own = given;
        own.stride[1] += 10;
        y[0] = own.stride[1];
        y[1] = given.stride[1];
    }""")
    result = ascendir.run(path, {"y": np.zeros(2, np.int32), "stride": [3, 4]})
    assert result.buffers["y"].tolist() == [14, 4]


@pytest.mark.parametrize("length", [3, 24])
def test_an_array_of_the_tiling_is_copied_as_bytes(tmp_path, length):
    path = tmp_path / "kernel.cpp"
    path.write_text(f"""#include "kernel_operator.h"
    struct Tiling {{ uint32_t ends[{length}]; }};
    __global__ __aicore__ void kernel(__gm__ uint32_t *y, Tiling given) {{
        uint32_t own[{length}];
        copy_data_align64((uint8_t *)own, (uint8_t *)given.ends, sizeof(own));
        y[0] = own[AscendC::GetBlockIdx() + 2];
    }}""")
    ends = np.arange(length, dtype=np.uint32) + 70_000
    assert ascendir.run(path, {"y": np.zeros(1, np.uint32), "ends": ends}).buffers["y"] == [70_002]
