"""An operator's folder runs as under a framework."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ascendir
from ascendir import FindingsError, Severity
from ascendir.cli import run as command

X, Y = np.random.default_rng(0).normal(size=(2, 3, 1401)).astype(np.float32)
ARGS = {"x": X, "y": Y}
STORE = "DataCopyPad(zGm[start], zTile, bytes);"

# The layout of the ops-* repositories, with a key that stands for template arguments.
KEYS = """#include "ascendc/host_api/tiling/template_argument.h"
ASCENDC_TPL_ARGS_DECL(Fill, ASCENDC_TPL_UINT_DECL(value, 2, ASCENDC_TPL_UI_LIST, 7, 9));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(value, ASCENDC_TPL_UI_LIST, 7, 9)));
"""
FILL = {
    "fill/op_kernel/keys.h": KEYS,
    "fill/op_kernel/fill.cpp": """#include "kernel_operator.h"
#include "keys.h"
template <uint32_t value>
__global__ __aicore__ void fill(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    GET_TILING_DATA(t, tiling);
    AscendC::GlobalTensor<int32_t> out;
    out.SetGlobalBuffer((__gm__ int32_t*)y);
    for (uint32_t i = 0; i < t.count; i++) out.SetValue(i, value * 100 + t.cores);
}
""",
    "fill/op_host/fill_def.cpp": """#include "register/op_def_registry.h"
namespace ops {
struct Fill : OpDef {
    explicit Fill(const char* name) : OpDef(name) {
        Input("x").DataType({ge::DT_INT32});
        Output("y").DataType({ge::DT_INT32});
        AICore().AddConfig("ascend910b");
    }
};
OP_ADD(Fill);
}
""",
    "fill/op_host/fill_tiling.h": """namespace optiling {
BEGIN_TILING_DATA_DEF(FillTiling)
TILING_DATA_FIELD_DEF(uint8_t, cores);
TILING_DATA_FIELD_DEF(uint64_t, count);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Fill, FillTiling)
}
""",
    "fill/op_host/fill_tiling.cpp": """#include "fill_tiling.h"
#include "../op_kernel/keys.h"
namespace optiling {
struct Info { uint32_t cores; };
static ge::graphStatus Parse(gert::TilingParseContext* context) {
    platform_ascendc::PlatformAscendC platform(context->GetPlatformInfo());
    context->GetCompiledInfo<Info>()->cores = platform.GetCoreNumAiv();
    return ge::GRAPH_SUCCESS;
}
static ge::graphStatus Tile(gert::TilingContext* context) {
    FillTiling t;
    t.set_count(context->GetInputShape(0)->GetStorageShape().GetShapeSize());
    t.set_cores(context->GetCompileInfo<Info>()->cores);
    t.SaveToBuffer(context->GetRawTilingData()->GetData(), 64);
    context->GetRawTilingData()->SetDataSize(t.GetDataSize());
    context->SetTilingKey(GET_TPL_TILING_KEY(t.get_count() > 2 ? 9 : 7));
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(Fill).Tiling(Tile).TilingParse<Info>(Parse);
}
""",
}


def errors(run):
    return [each.code for each in run.findings if each.severity is Severity.ERROR]


def test_the_arrays_choose_the_build_and_come_back_in_shape(operator):
    x, y = X.astype(np.float16), Y.astype(np.float16)
    run = ascendir.run(operator(), {"x": x, "y": y}, attrs={"scale": 2})
    assert run.findings == [] and run.buffers["z"].dtype == np.float16
    assert np.array_equal(run.buffers["z"], x + y * np.float16(2))


def test_a_key_selects_its_instance_and_the_platform_reaches_the_tiling(operator):
    operator(files=FILL)
    run = ascendir.run("fill", [np.zeros(3, np.int32)], shapes={"y": [3]})
    assert run.buffers["y"].tolist() == [9 * 100 + 48] * 3


def test_a_key_that_is_not_selected_has_no_kernel(operator):
    operator(files={**FILL, "fill/op_kernel/keys.h": KEYS.replace("7, 9)));", "7)));")})
    with pytest.raises(FindingsError, match=r"does not select: it stands for fill<9> \[tiling\]"):
        ascendir.run("fill", [np.zeros(3, np.int32)])


def test_arrays_outrank_the_settings_file_and_wrong_inference_is_told(operator):
    settings = {"ascendir.toml": '[shape]\nx = [1401, 3]\n[dtype]\nx = "f16"\n'}
    wrong = {"= *context->GetInputShape(0);": "= gert::Shape({1401, 3});"}
    run = ascendir.run(operator(wrong, settings), ARGS, expect={"z": X + Y})
    assert [(each.code, each.severity) for each in run.findings] == [("tiling", "warning")]


def test_a_scalar_is_a_reference(operator):
    run = ascendir.run(operator(), {"x": X[0, 0], "y": Y[0, 0]}, expect={"z": X[0, 0] + Y[0, 0]})
    assert run.comparisons == {"z": (1, 0, 0)}


def test_the_judge_gives_numbers_for_files_as_windows_saves_them(operator):
    for path in Path(operator()).rglob("*.*"):
        text = "// 加法\n" + path.read_text("utf-8").replace("    ", "\t")
        path.write_text(text, "utf-8-sig", newline="\r\n")
    wrong = X + Y
    wrong[0, :2] += 0.5
    for name, array in {**ARGS, "z": wrong}.items():
        np.save(name, array)
    flags = "op --arg x=x.npy --arg y=y.npy --expect z=z.npy --json"
    result = CliRunner().invoke(command.main, flags)
    judged = json.loads(result.stdout)
    assert (result.exit_code, judged["verdict"]) == (1, "fault") and judged["cycles"] > 0
    expected = {"elements": X.size, "mismatches": 2, "largest_error": pytest.approx(0.5)}
    assert judged["comparisons"] == {"z": expected}
    assert judged["memory"]["ub"] == (4 * 4096 + -(-X.size // 2)) * 4  # To the end of z's tile.


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"zGm[start]": "zGm[start + 32]"}, "out-of-bounds"),
        ({"tile = 4096": "tile = 16384"}, "memory-overflow"),
        ({"    TPipe pipe;": "if (!TILING_KEY_IS(1)) return; TPipe pipe;"}, "tiling"),
        ({"SetBlockDim(blocks)": "SetBlockDim(0)"}, "tiling"),
        ({"OP_ADD(ScaledAdd);": "REGISTER_TILING_DATA_CLASS(ScaledAdd, T)"}, "operator"),
        (
            {
                "(__gm__ T*)y)": "(__gm__ T*)GetUserWorkspace(workspace))",
                "return ge::GRAPH_SUCCESS;\n}\n\n": "*context->GetWorkspaceSizes(1) = 17 << 20;"
                "return ge::GRAPH_SUCCESS;\n}\n",
            },
            "undefined-data",
        ),
    ],
)
def test_a_fault_of_the_host_or_the_kernel_is_an_error(operator, changes, code):
    try:
        run = ascendir.run(operator(changes), ARGS)
    except FindingsError as error:
        run = error
    assert errors(run)[:1] == [code]


def test_values_that_are_kept_from_the_host_are_no_fault_of_its(operator):
    reads = {"*context->GetAttrs()->GetFloat(0)": "*context->GetInputTensor(1)->GetData<float>()"}
    with pytest.raises(FindingsError, match="too large.*invalid-input"):
        ascendir.run(operator(reads), ARGS)


@pytest.mark.parametrize(
    ("args", "keywords", "words"),
    [
        ({"x": X, "y": Y[:2]}, {}, "scaled_add.cpp:13:9: error: the host does not accept"),
        ({"x": X}, {}, "needs the input y"),
        ({"x": X, "y": Y.astype(np.int32)}, {}, "does not take x=f32 y=i32"),
        (ARGS, {"attrs": {"scale": "high"}}, "cannot take 'high' for scale"),
    ],
)
def test_a_call_that_does_not_fit_is_refused(operator, args, keywords, words):
    with pytest.raises(FindingsError, match=words):
        ascendir.run(operator(), args, **keywords)
