"""A rewrite of C++ holds for the builds that the command line does not name."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from ascendir.cli.opt import main

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
{top}
__global__ __vector__ void k(GM_ADDR x, GM_ADDR y, int n)
{{
    GlobalTensor<float> g, out;
    g.SetGlobalBuffer((__gm__ float*)x);
    out.SetGlobalBuffer((__gm__ float*)y);
    LocalTensor<float> t(TPosition::VECCALC, 0, 512), u(TPosition::VECCALC, 4096, 64);
    DataCopy(t, g, 64);
{body}}}
"""
USE = "    Abs(t, t, 64);\n"


def pair(event, number=0):
    return "".join(f"    {v}Flag<HardEvent::{event}>(EVENT_ID{number});\n" for v in ("Set", "Wait"))


FLAG, NEEDLESS = pair("MTE2_V"), pair("MTE3_V")


def kernel(body, top=""):
    return KERNEL.format(body=body, top=top)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def opt(text, *args, status=0):
    Path("k.cpp").write_text(text)
    result = CliRunner().invoke(main, ["k.cpp", *args])
    assert result.exit_code == status, result.stderr
    return result


def under(condition, code=USE):
    return f"#{condition}\n{code}#endif\n"


SIZED = "    Duplicate(t.ReinterpretCast<E>()[64], (E)1, 64);\n"
DEFAULT_TYPE = "#ifndef E\n#define E float\n#endif"
ONLY_FOR = "    if constexpr (sizeof(E) == {} && !IsSameType<E, {}>::value)" + USE
TEMPLATE = "template <typename T, bool B>"


@pytest.mark.parametrize(
    ("top", "use", "args", "build"),
    [
        ("", under("if ORIG_DTYPE_X == DT_BF16"), ["-DDTYPE_X=float"], "-DDTYPE_X=bfloat16_t"),
        ("", under("ifdef DTYPE_B", "") + under("ifndef DTYPE_B"), ["-DDTYPE_B=half"], "-UDTYPE_B"),
        ("", SIZED, ["-DE=float"], "-DE=half"),
        (DEFAULT_TYPE, SIZED, [], "-DE=half"),
        ("", under("ifdef FAST"), [], "-DFAST=1"),
        ("", ONLY_FOR.format(2, "half"), ["-DE=float"], "-DE=int16_t"),
        ("", under("if MODE > 3"), ["-DMODE=1"], "-DMODE=4"),
        ("", under("if __NPU_ARCH__ == 3510"), [], "--target a5"),
        (
            "#define AFTER(x) x\n" + under("ifdef FAST", "#undef AFTER\n#define AFTER(x)\n"),
            "AFTER(Abs(t, t, 64));\n",
            ["-DFAST"],
            "-UFAST",
        ),
        (
            TEMPLATE,
            f"    if constexpr (B) {USE}",
            ["--entry=k<float, false>"],
            "--entry 'k<half, true>'",
        ),
    ],
)
def test_what_another_build_needs_stays_and_the_rest_goes(top, use, args, build):
    result = opt(kernel(NEEDLESS + FLAG + use, top), "--prune-sync", *args)
    assert result.stdout == kernel(FLAG + use, top)
    line = result.stdout.splitlines().index(FLAG.splitlines()[0]) + 1
    assert f"k.cpp:{line}:5: remark" in result.stderr
    assert f"the build with {build} needs it" in result.stderr


@pytest.mark.parametrize(
    ("top", "use", "args", "reason"),
    [
        ("", "    Duplicate(t[AT], 1.0f, 64);\n", ["-DAT=64"], "may give AT any value"),
        ("", under("if __CCE_AICORE__ == 200"), [], "reads the code at k.cpp:"),
        (under("ifdef __DAV_M200__", "#define n 1\n"), "", [], "reads the code at k.cpp:"),
        ("", under("ifdef FAST", "    Unknown(t);\n"), [], "-DFAST=1 cannot be checked"),
        ("", ONLY_FOR.format(8, "int64_t"), ["-DE=float"], "none of the types"),
        ('#include "config.h"', "", [], "'config.h' was not found"),
        (
            "template <int N>",
            f"    if constexpr (N) {USE}",
            ["--entry=k<0>"],
            "any template arguments",
        ),
        (
            "template <int N> __global__ __vector__ void other() {}",
            "",
            ["--entry=k"],
            "other is a template",
        ),
        ("", "    A a; B b; C c;\n", ["-DA=half", "-DB=half", "-DC=half"], "A, B, C make"),
    ],
)
def test_where_it_cannot_tell_only_doubled_sync_goes(top, use, args, reason):
    text = kernel(FLAG + pair("MTE2_V", 1) + NEEDLESS + use, top)
    for name in ("--prune-sync", "--resync"):
        result = opt(text, name, *args)
        assert result.stdout == kernel(pair("MTE2_V", 1) + NEEDLESS + use, top)
        assert reason in result.stderr
    assert opt(text, "--prune-sync", "--only-this-build", *args).stdout == kernel(use, top)


@pytest.mark.parametrize(
    ("top", "use"),
    [
        ("#include <cstdint>\n#ifndef K_H\n#define K_H 1\n#endif", ""),
        ("", under("if 0") + under("ifdef ASCENDC_CPU_DEBUG")),
        ("", under("ifdef FAST", f"#error not yet\n{USE}")),
        (DEFAULT_TYPE, f"    static_assert(sizeof(E) == 4);\n{SIZED}"),
        (DEFAULT_TYPE, SIZED.replace("(E)1", "1.0f")),
        ("constexpr int N = 1;", f"    if constexpr (N == 2) {USE}"),
    ],
)
def test_code_of_no_build_needs_nothing(top, use):
    assert opt(kernel(FLAG + use, top), "--prune-sync").stdout == kernel(use, top)


def test_a_set_stays_for_the_wait_that_another_build_has():
    first, second = NEEDLESS.splitlines(keepends=True)
    text = kernel(f"{first}#ifdef FAST\n{second}#else\n{second}#endif\n")
    assert opt(text, "--prune-sync").stdout == text


def test_a_macro_stays_that_is_more_than_sync_in_another_build():
    top = "#ifdef FAST\n#define STEP n++\n#else\n#define STEP PipeBarrier<PIPE_V>()\n#endif"
    assert opt(text := kernel("    STEP;\n", top), "--prune-sync").stdout == text


def test_a_statement_that_another_build_makes_a_body():
    header = under("ifdef FAST", "    if (n)\n")
    pruned = opt(kernel(f"{header}    PipeBarrier<PIPE_V>();\n    n++;\n"), "--prune-sync").stdout
    assert pruned == kernel(f"{header}    {{}}\n    n++;\n")
    opt(opt(kernel(header + USE), "--auto-sync").stdout, "--verify-sync", "-DFAST")


def test_a_header_that_another_file_includes():
    Path("inner.h").write_text(f"__aicore__ inline void f()\n{{\n{NEEDLESS}}}\n")
    Path("outer.h").write_text('#include "inner.h"\n')
    text = kernel("    f();\n", '#include "outer.h"')
    assert "-    SetFlag" in opt(text, "--prune-sync", "--diff").stdout
    Path("other").mkdir()
    Path("other/k.cpp").write_text('#include "../outer.h"\n')
    result = opt(text, "--prune-sync", "--diff")
    assert result.stdout == "" and "'other/k.cpp' includes 'inner.h' too" in result.stderr


def test_resync_keeps_the_order_of_a_launch_in_place_and_adds_none():
    store, load = "    DataCopy(out[512], u, 64);\n", "    DataCopy(t[64], g[64], 64);\n"
    ordered = kernel(pair("MTE2_MTE3") + store + pair("MTE3_MTE2") + load)
    assert opt(ordered, "--resync").stdout == ordered
    assert opt(kernel(store + NEEDLESS + load), "--resync").stdout == kernel(store + load)


def test_resync_plans_for_every_type():
    use = f"    if constexpr (sizeof(DTYPE_X) == 2) {{\n{{}}{USE}    }}\n"
    before, after = (use.replace("{}", each) for each in ("", FLAG))
    result = opt(kernel("    PipeBarrier<PIPE_ALL>();\n" + before), "--resync", "-DDTYPE_X=float")
    assert result.stdout.count("PipeBarrier") <= 1
    opt(result.stdout, "--verify-sync", "-DDTYPE_X=half")
    assert opt(kernel(FLAG + before), "--resync", "-DDTYPE_X=float").stdout == kernel(after)


def test_resync_leaves_sync_to_bisheng_only_if_that_is_said_to_be_on():
    text = kernel(f"{FLAG}{USE}    PipeBarrier<PIPE_V>();\n{USE}")
    assert opt(text, "--resync").stdout == opt(text, "--resync", "--target=a5").stdout == text
    assert opt(text, "--resync", "--cce-auto-sync=on").stdout == kernel(FLAG + USE + USE)
    Path("CMakeLists.txt").write_text("add_compile_options(--cce-auto-sync=on)")
    assert opt(text, "--resync").stdout == kernel(FLAG + USE + USE)


@pytest.mark.parametrize("condition", ["ifdef FAST", "if __CCE_AICORE__ == 200"])
def test_auto_sync_takes_an_id_that_is_free_in_other_builds(condition):
    first, second = (under(condition, each) for each in FLAG.splitlines(keepends=True))
    text = kernel(f"{first}    n++;\n{USE}{second}")
    expected = kernel(f"{first}    n++;\n{pair('MTE2_V', 1)}{USE}{second}")
    assert opt(text, "--auto-sync").stdout == expected


@pytest.mark.parametrize("name", ["--auto-sync", "--cce-auto-sync"])
def test_a_patch_serves_any_argument(name):
    text = kernel(f"{FLAG}{USE}    if (n) {{\n{USE}    }}\n    DataCopy(t[64], g, 64);\n")
    off = ["--cce-auto-sync=off"] if name == "--auto-sync" else []
    assert "PipeBarrier<PIPE_V>" in opt(text, name, "--arg=n=0", *off).stdout
