"""BiSheng's auto-sync setting, as the build files above a source give it."""

import json

import pytest

import ascendir
from ascendir.passes.options import BuildOptions
from ascendir.project.auto_sync_setting import with_build_setting

OFF, ON = "--cce-auto-sync=off", "--cce-auto-sync=on"
SOURCE = "math/my_op/op_kernel/my_op.cpp"
TOP, OWN = "CMakeLists.txt", "math/my_op/CMakeLists.txt"
HOST, KERNEL = "math/my_op/op_host/CMakeLists.txt", "math/my_op/op_kernel/CMakeLists.txt"
CONFIG = "scripts/kernel/binary_config/ascendc_config.json"
NEEDS_AUTO_SYNC = """\
#include "kernel_operator.h"
using namespace AscendC;
__global__ __vector__ void k()
{
    LocalTensor<float> t(TPosition::VECCALC, 0, 64);
    Duplicate(t, 1.0f, 64);
    Exp(t, t, 64);
}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    def write(files):
        for name, text in {".git": "", SOURCE: NEEDS_AUTO_SYNC, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")

    monkeypatch.chdir(tmp_path)
    return write


def config(*entries):
    keys = ("name", "compute_units", "auto_sync")
    return {CONFIG: json.dumps([dict(zip(keys, each, strict=True)) for each in entries])}


def options_of(name, *options):
    return f"add_ops_compile_options(\n  OP_NAME {name}\n  OPTIONS {' '.join(options)})\n"


A2, A5 = ["ascend910b"], ["ascend950"]
FOR_A5 = "add_kernel_sources(KERNEL_SRC arch35/my_op.cpp COMPUTE_UNITS ascend950 AUTO_SYNC false)"
CASES = [
    ({}, None, None, ""),
    ({HOST: options_of("MyOp", OFF)}, None, False, f"{HOST}:1 turns it off"),
    (
        {HOST: f"\ufeff# 注释\r\n{options_of('MyOp', '-O2', ON)}"},
        None,
        True,
        f"{HOST}:2 turns it on",
    ),
    ({HOST: f"# {OFF}\n#[[\n{options_of('MyOp', OFF)}]]"}, None, None, ""),
    ({HOST: options_of("MyOp", "--cce-auto-sync-log=a.log")}, None, None, ""),
    ({HOST: options_of("Renamed", OFF)}, None, False, "may turn it off"),
    ({HOST: options_of("Renamed", ON)}, None, None, ""),
    ({HOST: options_of("MyOp", "--cce-auto-sync=${MODE}")}, None, False, "may turn it off"),
    ({HOST: f"if(X)\n{options_of('MyOp', OFF)}endif()"}, None, False, "may turn it off"),
    ({TOP: options_of("Other", OFF)}, None, None, ""),
    ({"math/other/op_host/CMakeLists.txt": options_of("ALL", OFF)}, None, None, ""),
    (
        {
            TOP: options_of("Renamed", OFF),
            "math/my_op/op_host/my_op_def.cpp": "OP_ADD(Renamed);",
        },
        None,
        False,
        "turns it off",
    ),
    (
        {
            KERNEL: f"add_ops_compile_options(Other OPTIONS {OFF})",
            "math/my_op/op_kernel/other.cpp": "",
        },
        None,
        None,
        "",
    ),
    ({KERNEL: f"add_ops_compile_options(ALL OPTIONS {OFF})"}, None, False, "turns it off"),
    ({KERNEL: f"npu_op_kernel_options(lib MyOp OPTIONS {OFF})"}, None, False, "turns it off"),
    (
        {KERNEL: f"add_ops_compile_options(ALL COMPUTE_UNIT Ascend910B1 OPTIONS {OFF})"},
        "a5",
        None,
        "",
    ),
    ({OWN: "add_kernel_sources(AUTO_SYNC FALSE)"}, "a3", False, "turns it off"),
    ({OWN: FOR_A5}, "a5", False, "turns it off"),
    ({OWN: FOR_A5}, None, None, ""),
    ({TOP: f"add_compile_options($<$<COMPILE_LANGUAGE:ASC>:{OFF}>)"}, None, False, "turns it off"),
    ({TOP: f'set(CMAKE_ASC_FLAGS "${{CMAKE_ASC_FLAGS}} {OFF}")'}, None, False, "turns it off"),
    ({TOP: f'set(UNUSED {OFF})\nmessage("{OFF}")'}, None, None, ""),
    ({TOP: f"set(F {OFF})", HOST: options_of("MyOp", "${F}")}, None, False, f"{HOST}:1 turns"),
    ({TOP: f"function(f)\nadd_compile_options({OFF})\nendfunction()"}, None, None, ""),
    (
        {
            TOP: "include(cmake/f.cmake)",
            "cmake/f.cmake": f"macro(f op)\n{options_of('${op}', OFF)}endmacro()",
            HOST: "f(MyOp)",
        },
        None,
        False,
        f"{HOST}:1 turns it off",
    ),
    ({TOP: "include(CMakeLists.txt)\n" * 9}, None, None, ""),
    (
        {TOP: f"ascendc_library(k STATIC {SOURCE})\nascendc_compile_options(k PRIVATE {OFF})"},
        None,
        False,
        f"{TOP}:2 turns it off",
    ),
    ({TOP: f"add_library(k b.cpp)\ntarget_compile_options(k PRIVATE {OFF})"}, None, None, ""),
    (
        {
            TOP: f"add_executable(k main.asc)\ntarget_compile_options(k PRIVATE {OFF})",
            "main.asc": f'#include "{SOURCE}"',
        },
        None,
        False,
        "turns it off",
    ),
    (
        {KERNEL: f"file(GLOB S *.cpp)\nadd_library(k ${{S}})\ntarget_compile_options(k {ON})"},
        None,
        True,
        "turns it on",
    ),
    ({TOP: f"target_compile_options(elsewhere INTERFACE {OFF})"}, None, False, "may turn it off"),
    ({"math/my_op/op_kernel/Makefile": f"FLAGS = {OFF}"}, None, False, "may turn it off"),
    (config(("MyOp", A2, False), ("MyOpV2", A2, True)), None, False, f"{CONFIG} turns it off"),
    (config(("MyOp", A2, True), ("MyOpV2", A2, False)), None, True, f"{CONFIG} turns it on"),
    (config(("MyOp", A2 + A5, {"ascend910b": True, "ascend950": False})), "a2", True, "it on"),
    (config(("MyOp", A2 + A5, {"ascend910b": True, "ascend950": False})), "a5", False, "it off"),
    (config(("MyOp", A5, False), ("MyOp", A2, True)), None, True, "turns it on"),
    (config(("MyOp", A2, True), ("MyOp", A2, False)), None, False, "disagree"),
    (config(("MyOp", A5, False)), "a2", None, ""),
    (config(("MyOp", A5, False)), None, False, "for ascend950, and no --target"),
    (config(("MyOp", A2, True)) | {HOST: options_of("MyOp", OFF)}, None, False, "disagree"),
    ({CONFIG: "[{"}, None, False, "malformed"),
    ({CONFIG: "[1]"}, None, False, "malformed"),
]


@pytest.mark.parametrize(("files", "target", "setting", "reason"), CASES)
def test_setting(project, files, target, setting, reason):
    project(files)
    options = with_build_setting(BuildOptions(target), SOURCE)
    assert options.cce_auto_sync is setting
    assert reason in options.auto_sync_reason


def test_a_run_follows_the_build_too(project):
    project({HOST: options_of("MyOp", OFF)})
    for kernel in (SOURCE, ascendir.load(SOURCE)):
        (race,) = ascendir.run(kernel).findings
        assert race.code == "race" and HOST in race.notes[-1].message
        assert "race" not in [
            each.code for each in ascendir.run(kernel, cce_auto_sync=True).findings
        ]


def test_a_missing_header_withholds_the_proof():
    text = f'#include "config.h"\n#if FAST\n#endif\n{NEEDS_AUTO_SYNC}'.replace("Exp", "// Exp")
    for defines, codes in (([], []), (["FAST"], ["proved"])):
        findings = ascendir.load("k.cpp", text=text, defines=defines).apply("verify-sync")
        assert [each.code for each in findings] == codes


def test_nothing_above_the_repository_counts(project):
    project({TOP: f"add_compile_options({OFF})", "math/.git": ""})
    assert with_build_setting(BuildOptions(), SOURCE).cce_auto_sync is None


def test_a_race_names_the_file_and_the_user_has_the_last_word(project):
    project({HOST: options_of("MyOp", OFF)})
    (race,) = ascendir.load(SOURCE).check()
    assert race.code == "race"
    assert race.notes[-1].message == f"BiSheng's auto-sync is off: {HOST}:1 turns it off"
    assert "race" not in [each.code for each in ascendir.load(SOURCE, cce_auto_sync=True).check()]
    assert ascendir.load(SOURCE).apply("verify-sync{cce_auto_sync=true}")[-1].code == "proved"
