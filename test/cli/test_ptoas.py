"""`ascend-ptoas` in front of a stand-in for the vendor's program, which records its calls."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascendir.cli import opt
from ascendir.cli.ptoas.main import main

KERNEL = (Path(__file__).parents[2] / "examples/double_buffer.pto").read_text()
STAND_IN = f"""#!{sys.executable} -S
import json, os, pathlib, sys
args = sys.argv[1:]
kernel = pathlib.Path(args[0]).read_text() if os.path.isfile(args[0]) else None
if args[0] == "-":
    kernel = sys.stdin.buffer.read().decode()
pathlib.Path("call.json").write_text(json.dumps([args, kernel]))
print("said on stdout")
print("said on stderr", file=sys.stderr)
sys.exit(int(os.environ.get("STATUS", 0)))
"""
LEVEL = "--pto-level=level3"


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def vendor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PTOAS_ROOT", str(tmp_path / "the release"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    Path("k.pto").write_text(KERNEL)
    return program(tmp_path / "the release/ptoas", STAND_IN)


def wrapper(line, **settings):
    return CliRunner().invoke(main, shlex.split(line), catch_exceptions=False, **settings)


def recorded():
    return json.loads(Path("call.json").read_text())


def optimized(*flags):
    return CliRunner().invoke(opt.main, [*flags, "k.pto"]).stdout


@pytest.mark.parametrize(
    ("line", "passed"),
    [
        (f"k.pto -o k.cpp --enable-insert-sync {LEVEL}", "-o k.cpp"),
        ("k.pto -o k.cpp --pto-level=level2 --pto-arch a5", "-o k.cpp --pto-arch=a5"),
        ("--enable-insert-sync k.pto -o k.cpp", "-o k.cpp"),
        ("-enable-insert-sync=true -pto-level LEVEL1 -pto-arch=A2 k.pto", "--pto-arch=a2"),
        ("--enable-insert-sync=false --emit-pto-ir k.pto -o o.pto", "--emit-pto-ir -o o.pto"),
        ("--enable-graph-sync-solver --enable-bufid_sync -o=k.cpp k.pto", "-o=k.cpp"),
        ("--enable-inject-barrier-all-sync --o - k.pto", "--o -"),
        ("--new-option 7 k.pto --pto-backend emitc", "--new-option 7 --pto-backend emitc"),
        ("-- -o k.cpp -- k.pto", "-o k.cpp"),
        ("@flags k.pto", "-o 'a b.cpp'"),
        ("-o k.cpp", "-o k.cpp"),
        ("- -o k.cpp", "-o k.cpp"),
    ],
)
def test_the_call_goes_on_at_level_3_without_insertion(line, passed):
    Path("flags").write_text("--enable-insert-sync\n-o 'a b.cpp'")
    assert wrapper(line, input="" if "k.pto" in line else KERNEL).exit_code == 0
    (path, *args), kernel = recorded()
    assert args == [*shlex.split(passed), LEVEL]
    target = [arg.replace("pto-arch", "target") for arg in args if "pto-arch" in arg]
    assert kernel == optimized("--auto-sync", *target) and "pto.set_flag" in kernel
    assert Path("k.pto").read_text() == KERNEL and not Path(path).parent.exists()


@pytest.mark.parametrize("line", ["--version", "-version", "-- --help", "-h"])
def test_a_query_goes_on_unchanged(line):
    assert wrapper(line).exit_code == 0
    assert recorded() == [line.split()[-1:], None]


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        (
            KERNEL.replace("return", "pto.wait_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]\nreturn"),
            1,
            "[deadlock]",
        ),
        (KERNEL.replace("16x256xf32", "256x256xf32"), 1, "[memory-overflow]"),
        (KERNEL.replace("pto.texp", "pto.tnew"), 2, "k.pto:"),
        ("PTOBC\0", 2, "bytecode"),
    ],
)
def test_a_kernel_that_fails_is_not_handed_on(text, status, message):
    Path("k.pto").write_text(text)
    result = wrapper("k.pto -o k.cpp")
    assert result.exit_code == status and message in result.stderr
    assert not Path("call.json").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.pto", "cannot read"),
        ("k.pto other.pto", "cannot tell which"),
        ("k.pto -o", "needs a value"),
        ("k.pto --pto-arch=a9", "a2, a3, a5"),
        ("k.pto --pto-level=3", "level1"),
        ("@flags", "without end"),
        ("k.pto --real-ptoas nowhere", "is not at 'nowhere'"),
        ("--install 'the release'", "folder of its own"),
    ],
)
def test_a_bad_call_is_refused(vendor, line, message):
    Path("flags").write_text("@flags")
    result = wrapper(line)
    assert result.exit_code == 2 and message in result.stderr
    assert not Path("call.json").exists() and vendor.read_text() == STAND_IN


DEADLOCK = KERNEL.replace("return", "pto.wait_flag[<PIPE_V>, <PIPE_S>, <EVENT_ID0>]\nreturn")
WARNED = "// ascendir: ignore[nonsense]\n" + KERNEL


def test_werror_stops_at_a_warning():
    Path("k.pto").write_text(WARNED)
    result = wrapper("k.pto --werror")
    assert result.exit_code == 1 and "--werror makes" in result.stderr
    assert not Path("call.json").exists()
    result = wrapper("k.pto")
    assert result.exit_code == 0 and "warning:" in result.stderr


@pytest.mark.parametrize(
    ("text", "options", "more", "message"),
    [
        (DEADLOCK, "", "", "[deadlock]"),
        (KERNEL.replace("pto.texp", "pto.tnew"), "", "", "[unsupported]"),
        ("PTOBC\0", "", "", "bytecode"),
        (WARNED, "--werror", "", "--werror makes"),
        (KERNEL, "", "--pto-arch=a9", "a2, a3, a5"),
    ],
    ids=["fault", "unknown op", "bytecode", "warning", "unknown chip"],
)
def test_keep_going_hands_the_original_call_on(text, options, more, message):
    Path("k.pto").write_text(text)
    line = f"k.pto -o k.cpp --enable-insert-sync --pto-level level2 {more}"
    result = wrapper(f"--keep-going {options} {line}")
    assert result.exit_code == 0 and message in result.stderr and "unchanged" in result.stderr
    assert recorded() == [line.split(), text]


def test_keep_going_hands_standard_input_on_and_returns_the_real_status(monkeypatch):
    monkeypatch.setenv("STATUS", "7")
    assert wrapper("--keep-going -", input=DEADLOCK).exit_code == 7
    assert recorded() == [["-"], DEADLOCK]


def test_keep_going_changes_nothing_for_a_kernel_that_we_take():
    assert wrapper("k.pto --keep-going --werror --enable-insert-sync").stderr == ""
    assert recorded()[0][1:] == [LEVEL] and recorded()[1] == optimized("--auto-sync")


def test_the_launcher_remembers_werror_and_keep_going():
    Path("k.pto").write_text(WARNED)
    result = installed("ptoas k.pto --enable-insert-sync", "--werror --keep-going")
    assert result.returncode == 0 and "--werror makes" in result.stderr
    assert recorded() == [["k.pto", "--enable-insert-sync"], WARNED]


def test_the_chip_of_the_call_decides_what_fits():
    """One such tile is 224 KB."""
    Path("big.pto").write_text(
        "func.func @f(%v: f32) {\n%t = pto.alloc_tile : !pto.tile_buf<vec, 224x256xf32>\n"
        "pto.texpands ins(%v : f32) outs(%t : !pto.tile_buf<vec, 224x256xf32>)\nreturn\n}"
    )
    assert wrapper("big.pto").exit_code == 1
    assert wrapper("big.pto --pto-arch a5").exit_code == 0


def test_the_launcher_of_a_release_is_preferred_to_its_binary(vendor):
    vendor.rename(vendor.with_name("ptoas.sh"))
    vendor.mkdir()
    program(vendor.parent / "bin/ptoas", "#!/bin/sh\nexit 9\n")
    assert wrapper("--version").exit_code == 0


def test_a_signal_becomes_a_shells_status(vendor):
    program(vendor, "#!/bin/sh\nkill -TERM $$\n")
    assert wrapper("k.pto").exit_code == 128 + 15


def installed(line, options=""):
    """Runs `line` in a shell that has taken the exports."""
    exports = wrapper(f"--install 'our folder' {options}").stdout
    return subprocess.run(exports + line, shell=True, capture_output=True, text=True, timeout=120)


def test_pypto_gets_the_output_and_status_of_the_real_program():
    result = installed(f'STATUS=7 "$PTOAS_ROOT/ptoas" k.pto -o k.cpp --enable-insert-sync {LEVEL}')
    assert (result.returncode, result.stdout) == (7, "said on stdout\n")
    (path, *_), kernel = recorded()
    assert result.stderr.startswith("said on stderr\n") and path in result.stderr
    assert Path(path).read_text() == kernel


def test_pto_dsl_finds_it_on_the_path_and_gets_its_options():
    single = re.sub(r"arith.select %even, %\w+, %\w+", "pto.alloc_tile", KERNEL)
    Path("k.pto").write_text(single)
    assert installed("ptoas --enable-insert-sync k.pto -o k.cpp", "--auto-buffer").returncode == 0
    assert recorded()[1] == optimized("--auto-buffer", "--auto-sync") != optimized("--auto-sync")


def test_aliases_and_limits_are_ours():
    options = "--auto-buffer --memory-limit vec=65536 --may-alias x,y"
    assert installed("ptoas k.pto", options).returncode == 0
    (_, *passed), kernel = recorded()
    assert passed == [LEVEL] and kernel == optimized(*options.split(), "--auto-sync")
    assert kernel != optimized("--auto-buffer", "--memory-limit=vec=65536", "--auto-sync")


def test_the_search_passes_over_our_launcher(vendor, monkeypatch):
    assert wrapper("--install ours").exit_code == 0
    monkeypatch.setenv("PTOAS_ROOT", "ours")
    assert wrapper("--version").exit_code == 0 and recorded()[0] == ["--version"]
    monkeypatch.delenv("PTOAS_ROOT")
    monkeypatch.setenv("PATH", f"ours{os.pathsep}{vendor.parent}")
    assert wrapper("--install ours").exit_code == 0
    assert str(vendor) in Path("ours/ptoas").read_text()


def test_a_program_that_leads_back_is_stopped(vendor):
    program(vendor, '#!/bin/sh\necho >> calls\nexec ptoas "$@"\n')
    result = installed("ptoas --version")
    assert result.returncode == 2 and "leads back" in result.stderr
    assert Path("calls").read_text() == "\n"
