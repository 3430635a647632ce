"""A crash of clang, or work without end, ends one file only."""

import ctypes
import os
import signal
import sys

import pytest
from click.testing import CliRunner

import ascendir
from ascendir.cli.opt import main as opt
from ascendir.frontend.parse import isolation, libclang

KERNEL = "\n__global__ __aicore__ void k(int n) { BODY }\n"
CRASH = "#pragma clang __debug crash"
DOUBLING = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "int x = M40;"
GROWING = """template <int N, class T> struct F { enum { v = F<N - 1, T *>::v + F<N - 1, F>::v }; };
template <class T> struct F<0, T> { enum { v = 1 }; };
template <int N> __global__ void deep(int n) { n = F<N, int>::v; }
#define LAUNCH() deep<40><<<1, 0, 0>>>(0)"""


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_the_other_files_get_their_verdicts(tmp_path, jobs):
    texts = [CRASH, "", f"#ifdef __DAV_CUBE__\n{CRASH}\n#endif", ""]
    paths = [tmp_path / f"k{n}.cpp" for n in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text + KERNEL.replace("BODY", ""))
    result = CliRunner().invoke(opt, ["--verify-sync", jobs, *map(str, paths)])
    heads = [line for line in result.stderr.splitlines() if not line.startswith(" ")]
    assert result.exit_code == 2
    assert [("clang crashed" in each, "[proved]" in each) for each in heads] == [
        (True, False),
        (False, True),
    ] * 2


@pytest.mark.parametrize("text", [DOUBLING, GROWING, '#include "pipe.h"'], ids=lambda t: t[:9])
def test_work_or_a_wait_without_end_is_stopped(tmp_path, monkeypatch, text):
    monkeypatch.setattr(isolation, "MAX_CPU_SECONDS", 0.7)
    monkeypatch.setattr(isolation, "MAX_IDLE_SECONDS", 0.7)
    os.mkfifo(tmp_path / "pipe.h")
    entry = ["deep<40>"] if text is GROWING else []
    with pytest.raises(ascendir.FindingsError, match="k.cpp:1:1: error: clang crashed"):
        ascendir.load(tmp_path / "k.cpp", text=text + KERNEL.replace("BODY", ""), entry=entry)


def test_a_header_that_includes_itself_twice(tmp_path):
    (tmp_path / "a.h").write_text('#include "a.h"\n' * 2)
    with pytest.raises(ascendir.FindingsError, match="a.h:1:10: error: #include nested too"):
        ascendir.load(tmp_path / "k.cpp", text='#include "a.h"' + KERNEL.replace("BODY", ""))


@pytest.mark.parametrize("body", [f"n = n{' + n' * 8000};", f"int {'*' * 5000}p;"], ids=["+", "*"])
def test_code_that_is_too_deep_for_python_is_refused(body):
    with pytest.raises(ascendir.FindingsError, match="k.cpp:2:.* nests too deeply"):
        ascendir.load("k.cpp", text=KERNEL.replace("BODY", body))


def test_ctrl_c_in_a_callback_is_not_lost():
    callback = ctypes.CFUNCTYPE(None)(lambda: signal.default_int_handler(signal.SIGINT, None))
    hook = sys.unraisablehook
    with pytest.raises(KeyboardInterrupt), libclang.keeping_interrupts():
        callback()
    assert sys.unraisablehook is hook
