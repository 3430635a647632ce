"""Needless sync deleted from C++, and sync planned anew in it."""

import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascendir.cli.opt import main

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
{top}
__global__ __vector__ void k(GM_ADDR x, int n)
{{
    GlobalTensor<float> g;
    g.SetGlobalBuffer((__gm__ float*)x);
    TPipe p; TBuf<TPosition::VECCALC> b; p.InitBuffer(b, 256); auto t = b.Get<float>();
    DataCopy(t, g, 64);
{body}}}
"""
BARRIER = "PipeBarrier<PIPE_MTE2>();"
FETCH = "GetTPipePtr()->FetchEventID(HardEvent::V_MTE3)"
HELPER = f"""template <bool Again>
__aicore__ inline void h(LocalTensor<float> t, GlobalTensor<float> g) {{
    {BARRIER}
    if constexpr (Again) DataCopy(t, g, 64);
}}"""


def pair(flag_id, event="V_MTE3"):
    return "".join(f"    {verb}Flag<HardEvent::{event}>({flag_id});\n" for verb in ("Set", "Wait"))


def kernel(body, top=""):
    return KERNEL.format(body=body, top=top)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def opt(text, *args):
    Path("k.cpp").write_bytes(text.encode())
    result = CliRunner().invoke(main, ["k.cpp", *args])
    assert result.exit_code == 0, result.stderr
    return result


def pruned(text, *args):
    return opt(text, "--prune-sync", *args).stdout_bytes.decode()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"    {BARRIER}  // to be safe\n", ""),
        (f"    n++; {BARRIER} n--;\n", "    n++; n--;\n"),
        (pair("EVENT_ID0", "V_V"), ""),
        (f"    event_t e = static_cast<event_t>({FETCH});\n{pair('e')}", ""),
        (f"    auto e = {FETCH};\n{pair('e')}    n = e;\n", f"    auto e = {FETCH};\n    n = e;\n"),
        (
            f"    int e = 0;\n{pair('e')}#ifdef OTHER\n    n = e;\n#endif\n",
            "    int e = 0;\n#ifdef OTHER\n    n = e;\n#endif\n",
        ),
        (
            f"    int e = 0;\n    for (int i = 0; i < n; i++) {{\n{pair('e')}    e = 1 - e;\n}}\n",
            "",
        ),
        (f"    if ASCEND_IS_AIV {{\n{pair(FETCH)}    }}\n", ""),
        (f"    if (n++) {BARRIER}\n", "    if (n++) {}\n"),
        (f"    if (n) {BARRIER} else n = 2;\n", "    if (n) {} else n = 2;\n"),
        (f"    switch (n) {{ case 1: {BARRIER} }}\n", "    switch (n) { case 1: {} }\n"),
        ("    SYNC(V_MTE3);\n    ONCE;\n", ""),
    ],
)
def test_a_statement_goes_with_what_only_it_used(before, after):
    top = "#define SYNC(e) SetFlag<HardEvent::e>(0); WaitFlag<HardEvent::e>(0)\n"
    top += f"#define ONCE do {{ {BARRIER} }} while (0)"
    assert pruned(kernel(before, top)) == kernel(after, top)


@pytest.mark.parametrize(
    "body",
    [
        "    int e = 0; SetFlag<HardEvent::V_MTE3>(e++); WaitFlag<HardEvent::V_MTE3>(0);\n",
        "    COUNTED;\n",
        pair(0, "MTE2_V") + "Abs(t, t, 8); PipeBarrier<PIPE_V>(); t.GetValue(0); Abs(t, t, 8);\n",
        "    h<false>(t, g);\n    h<true>(t, g);\n",
        "    PipeBarrier<PIPE_ALL>();\n",
        f"{pair('EVENT_ID0', 'MTE2_MTE3')}    CrossCoreSetFlag<0, PIPE_MTE3>(1);\n",
    ],
    ids=["side effect", "macro with more", "share", "one instantiation", "closing", "signal"],
)
def test_what_stays(body):
    text = kernel(body, f"#define COUNTED n++; {BARRIER}\n{HELPER}")
    text = text.replace("__vector__", "__mix__(0, 1)") if "CrossCore" in body else text
    assert pruned(text) == text
    assert "redundant-sync" not in opt(text, "--verify-sync", "--warn-redundant").stderr


COUNTER = """struct C {
    int v;
    __aicore__ inline bool operator==(int) { return ++v; }
    __aicore__ inline int operator[](int) { ++v; return 0; }
    __aicore__ inline int operator-() { return ++v; }
};
struct G { int *p, id; __aicore__ inline ~G() { ++*p; } };
enum class E { A };
__aicore__ inline bool operator<(E, int &n) { return ++n; }"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"if (c == 1) {BARRIER}", "if (c == 1) {}"),
        (f"if (E::A < n) {BARRIER}", "if (E::A < n) {}"),
        (f"if (G{{&n, 1}}.id) {BARRIER}", "if (G{&n, 1}.id) {}"),
        (f"for (int i = 9; i < -c; i++) {BARRIER}", "for (int i = 9; i < -c; i++) {}"),
        (f"int e = c[0];\n{pair('e')}", "int e = c[0];\n"),
        (f"int e = 0; e = c[0];\n{pair('e')}", "int e = 0; e = c[0];\n"),
        (f"auto e = G{{&n, 0}};\n{pair('e.id')}", "auto e = G{&n, 0};\n"),
        (pair("c[0]"), pair("c[0]")),
    ],
)
def test_what_runs_the_authors_code_unseen_stays(before, after):
    before, after = (kernel(f"C c{{n}};\n{each}\n", COUNTER) for each in (before, after))
    assert pruned(before) == after


@pytest.mark.parametrize(
    ("condition", "narrowing"),
    [
        ("if (n)", "--arg=n=0"),
        ("if (TILING_KEY_IS(1)) n++; else if (TILING_KEY_IS(2))", "--tiling-key=1"),
    ],
)
def test_settings_hide_no_need(condition, narrowing):
    needed = f"    {BARRIER}\n    {condition} DataCopy(t, g, 64);\n"
    assert pruned(kernel(needed + pair(0)), narrowing) == kernel(needed)


def test_another_kernels_need_counts():
    other = kernel("    h<true>(t, g);\n").replace("void k", "void other")
    text = kernel("    h<false>(t, g);\n", HELPER) + other
    assert pruned(text, "--entry=k") == text


def test_one_warning_for_all_copies():
    text = kernel("    h<false>(t, g);\n" * 2, HELPER)
    result = opt(text, "--verify-sync", "--warn-redundant")
    (warning,) = (line for line in result.stderr.splitlines() if "redundant-sync" in line)
    assert warning.startswith("k.cpp:5:5: warning: PipeBarrier")
    assert result.stdout == ""


def test_a_diff_reaches_headers_and_keeps_line_endings():
    header = HELPER.replace("\n", "\r\n")
    Path("h.h").write_bytes(header.encode())
    patch = pruned(kernel("    h<false>(t, g);\n", '#include "h.h"'), "--diff")
    subprocess.run(["git", "apply"], input=patch.encode(), check=True)
    assert Path("h.h").read_bytes().decode() == header.replace(f"    {BARRIER}\r\n", "")


@pytest.mark.parametrize(
    "old", ["    PipeBarrier<PIPE_ALL>();\n", "    WaitFlag<HardEvent::MTE2_V>(0);\n"]
)
def test_resync_gives_what_auto_sync_would(old):
    work = "    Abs(t, t, 64);\n"
    assert opt(kernel(old + work), "--resync").stdout == opt(kernel(work), "--auto-sync").stdout


def test_warn_redundant_needs_verify_sync():
    result = CliRunner().invoke(main, ["--warn-redundant"], input="")
    assert (result.exit_code, "needs --verify-sync" in result.stderr) == (2, True)
