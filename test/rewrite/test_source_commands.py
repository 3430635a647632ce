"""Build settings on the command line, and sync written back into C++."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from ascendir.cli.opt import main as opt_main
from ascendir.cli.run import main as run_main

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
{top}
__global__ {kind} void k(GM_ADDR x, int n)
{{
    GlobalTensor<float> g;
    g.SetGlobalBuffer((__gm__ float*)x);
    {storage}
{body}
}}
"""
STATIC = "LocalTensor<float> t(TPosition::VECCALC, 0, 64);"
PIPED = "TPipe p; TBuf<TPosition::VECCALC> b; p.InitBuffer(b, 256); auto t = b.Get<float>();"
LOAD = "    DataCopy(t, g, 64);\n"


def pair(event, indent="    ", flag_id="EVENT_ID0"):
    return "".join(f"{indent}{v}Flag<HardEvent::{event}>({flag_id});\n" for v in ("Set", "Wait"))


def kernel(body, top="", storage=STATIC, kind="__vector__"):
    return KERNEL.format(body=body, top=top, storage=storage, kind=kind)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opt(text, *args):
    Path("k.cpp").write_bytes(text.encode())
    return CliRunner().invoke(opt_main, ["k.cpp", *args])


def synced(text, *args):
    result = opt(text, "--auto-sync", *args)
    assert result.exit_code == 0, result.stderr
    return result.stdout_bytes.decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("    Abs(t, t, 64);", pair("MTE2_V") + "    Abs(t, t, 64);"),
        (
            "    if (n)\n        Abs(t, t, 64); // why\n    else\n        n = 1;",
            f"    if (n) {{\n{pair('MTE2_V', ' ' * 8)}        Abs(t, t, 64); // why\n    }}\n"
            "    else\n        n = 1;",
        ),
        (
            "    if (n) Abs(t, t, 64);",
            f"    if (n) {{ {pair('MTE2_V', '').replace(chr(10), ' ')}Abs(t, t, 64); }}",
        ),
        (
            "#pragma unroll\n    for (int i = 0; i < n; i++) Abs(t, t, 64);",
            pair("MTE2_V") + "#pragma unroll\n    for (int i = 0; i < n; i++) Abs(t, t, 64);",
        ),
        ("    ABS(t);", pair("MTE2_V") + "    ABS(t);"),
    ],
    ids=["plain", "braces", "one line", "loop", "macro"],
)
def test_placement(before, after):
    top = "#define ABS(t) do { n++; Abs(t, t, 64); } while (0)"
    assert synced(kernel(LOAD + before, top)) == kernel(LOAD + after, top)


def test_other_bytes_are_kept():
    def windows(body):
        return "\ufeff" + kernel(body, "// é \x1b[0m \f").replace("\n", "\r\n").rstrip()

    use = "\tAbs(t, t, 64);  "
    assert synced(windows(LOAD + use)) == windows(LOAD + pair("MTE2_V", "\t") + use)
    assert synced(windows(LOAD)) == windows(LOAD)


def test_a_pipe_owns_the_ids():
    flags = pair("MTE2_V", flag_id="GetTPipePtr()->FetchEventID(HardEvent::MTE2_V)")
    assert flags in synced(kernel(LOAD + "    Abs(t, t, 64);", storage=PIPED))


def test_an_id_is_free_in_every_copy():
    top = "__aicore__ inline void f(LocalTensor<float> t)\n{\n    Abs(t, t, 64);\n}"
    body = f"{LOAD}f(t); SetFlag<HardEvent::MTE2_V>(0); f(t); WaitFlag<HardEvent::MTE2_V>(0);"
    assert pair("MTE2_V", flag_id="EVENT_ID1") in synced(kernel(body, top))


def test_a_mixed_kernel_gets_a_guard():
    text = synced(kernel(LOAD + "    Abs(t, t, 64);", kind="__mix__(1, 2)"))
    assert "    if ASCEND_IS_AIV { SetFlag<HardEvent::MTE2_V>" in text


def test_one_patch_serves_all_keys():
    body = (
        "if (TILING_KEY_IS(1)) { DataCopy(t, g, 64); }\nif (TILING_KEY_IS(2)) { Abs(t, t, 64); }\n"
    )
    text = synced(kernel(body + "    DataCopy(g[64], t, 64);"))
    assert pair("MTE2_MTE3") in text and pair("V_MTE3") in text
    assert "V_MTE3" not in synced(kernel(body + "    DataCopy(g[64], t, 64);"), "--tiling-key=1")


def test_bishengs_share_is_written_out():
    result = opt(kernel("    Abs(t, t, 64);\n    Exp(t, t, 64);"), "--cce-auto-sync")
    assert result.stdout == kernel(
        "    Abs(t, t, 64);\n    PipeBarrier<PIPE_V>();\n    Exp(t, t, 64);"
    )


def test_a_header_needs_a_diff():
    Path("f.h").write_text("__aicore__ inline void f(LocalTensor<float> t) {\n  Abs(t, t, 64);\n}")
    text = kernel(LOAD + "    f(t);", '#include "f.h"')
    refused = opt(text, "--auto-sync")
    assert refused.exit_code == 2 and "'f.h'" in refused.stderr and "--diff" in refused.stderr
    subprocess.run(["git", "apply"], input=synced(text, "--diff").encode(), check=True)
    assert pair("MTE2_V", "  ") in Path("f.h").read_text()
    assert opt(text, "--verify-sync").exit_code == 0


@pytest.mark.parametrize(
    "body", ["    BOTH;", "    while (t.GetValue(0) > 0) { Abs(t, t, 64); PipeBarrier<PIPE_V>(); }"]
)
def test_no_legal_point(body):
    top = "#define BOTH DataCopy(t, g, 64); Abs(t, t, 64)"
    result = opt(kernel(body, top), "--auto-sync", "--cce-auto-sync=off")
    assert result.exit_code == 2
    assert result.stderr.startswith("k.cpp:9:") and "none can be written" in result.stderr


NEEDY = """\
template <int SCALE> __global__ __aicore__ void k(GM_ADDR y, GM_ADDR tiling)
{
    GET_TILING_DATA(data, tiling);
    AscendC::GlobalTensor<DTYPE_Y> g;
    g.SetGlobalBuffer((__gm__ DTYPE_Y*)y);
    if (TILING_KEY_IS(1)) { g.SetValue(0, 1); }
    if (TILING_KEY_IS(2)) { g.SetValue(0, data.size * SCALE); }
}
"""
TILING = "BEGIN_TILING_DATA_DEF(T)\nTILING_DATA_FIELD_DEF(int32_t, size);\nEND_TILING_DATA_DEF;"


def test_missing_settings_come_in_one_message():
    Path("k.cpp").write_text(NEEDY)
    result = CliRunner().invoke(run_main, ["k.cpp"])
    flags = "--entry 'k<SCALE>' --tiling-key N --include TILING_HEADER -DDTYPE_Y=TYPE"
    assert result.exit_code == 2 and result.stderr.count("error:") == 1 and flags in result.stderr


def test_settings_on_the_command_line():
    Path("t.h").write_text(TILING)
    given = ["--entry", "k<3>", "--include", "t.h"]
    assert "add -DDTYPE_Y=TYPE" in opt(NEEDY, *given).stderr
    given.append("-DDTYPE_Y=int32_t")
    assert opt(NEEDY, *given).stdout.count("func.func") == 2
    assert "21 : i32" in opt(NEEDY, *given, "--arg", "size=7").stdout
    assert "no argument or tiling field 'sise'" in opt(NEEDY, *given, "--arg", "sise=7").stderr


def test_settings_in_the_launch_file():
    Path("k.cpp").write_text(NEEDY)
    Path("launch").mkdir()
    Path("launch/t.h").write_text(TILING)
    Path("launch/k.toml").write_text(
        'entry = "k<3>"\ndefines = ["DTYPE_Y=int32_t"]\nincludes = ["t.h"]\ntiling_key = 2\n'
        "[args]\nsize = 7"
    )
    result = CliRunner().invoke(run_main, ["k.cpp", "--launch", "launch/k.toml", "--save", "out"])
    assert result.exit_code == 0 and np.load("out/y.npy")[0] == 21


def test_a_run_speaks_of_the_source(tmp_path):
    path = tmp_path / "k.cpp"
    path.write_text(
        '#include "config.h"\n__global__ __aicore__ void k() {\n#if !ENDS\nfor (;;) {}\n#endif\n}\n'
    )
    result = CliRunner().invoke(run_main, [str(path), "--max-trips=9"])
    assert "this loop has more than 9 iterations" in result.stderr
    assert "[missing-header]" in result.stderr
