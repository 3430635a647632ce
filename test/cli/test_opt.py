"""The command line, with passes that only report how they were called."""

import os
import pty
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner, Result
from xdsl.dialects.builtin import ModuleOp

from ascendir.cli.opt import main
from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import Code, Finding, Severity
from ascendir.passes.pipelines import PASSES

KERNEL = "func.func @kernel() {\n  return\n}\n"
COMMAND = Path(sys.executable).with_name("ascend-opt")


@dataclass(frozen=True)
class Reporting(KernelPass):
    name = "verify-sync"
    changes_ir = False
    target: str | None = None
    may_alias: tuple[str, ...] = ()

    def run(self, module: ModuleOp) -> list[Finding]:
        message = f"{self.name} {self.target} {self.may_alias}"
        return [Finding(Code.PROVED, message, None, severity=Severity.REMARK)]


class Faulting(Reporting):
    name = "fault"

    def run(self, module: ModuleOp) -> list[Finding]:
        return [Finding(Code.RACE, "a race", None)]


class Crashing(Reporting):
    name = "crash"

    def run(self, module: ModuleOp) -> list[Finding]:
        raise KeyError("lost")


@pytest.fixture(autouse=True)
def workspace(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("good.pto").write_text(KERNEL)
    Path("bad.pto").write_text(KERNEL[:-3])
    for pass_type in (Reporting, Faulting, Crashing):
        monkeypatch.setitem(PASSES, pass_type.name, lambda pass_type=pass_type: pass_type)


def opt(line: str, stdin: str | None = None) -> Result:
    return CliRunner().invoke(main, line.split(), input=stdin, catch_exceptions=False)


@pytest.mark.parametrize("line", ["", "-", "- -o -"])
def test_standard_input_is_printed(line: str) -> None:
    result = opt(line, KERNEL)
    assert (result.exit_code, "@kernel" in result.stdout) == (0, True)


def test_verifying_alone_prints_ir_only_on_request() -> None:
    assert opt("good.pto --verify-sync").stdout == ""
    assert opt("good.pto --verify-sync -o out.pto").exit_code == 0
    assert "@kernel" in Path("out.pto").read_text()


def test_global_options_fill_what_a_pass_leaves_open() -> None:
    result = opt(
        "good.pto -p verify-sync{target=a2} --verify-sync -p verify-sync{may-alias=x} "
        "--target a5 --explain --may-alias a,%b --may-alias c,d,e"
    )
    assert result.stderr.splitlines() == [
        "remark: verify-sync a2 ('a:b', 'c:d:e') [proved]",
        "remark: verify-sync a5 ('a:b', 'c:d:e') [proved]",
        "remark: verify-sync a5 ('x',) [proved]",
    ]


def test_an_error_stops_the_pipeline_and_leaves_the_output_alone() -> None:
    Path("out.pto").write_text("before")
    result = opt("good.pto -p fault --verify-sync -o out.pto")
    assert (result.exit_code, result.stderr) == (1, "error: a race [race]\n")
    assert Path("out.pto").read_text() == "before"


def test_unhandled_input_outranks_a_fault() -> None:
    assert opt("bad.pto good.pto -p fault").exit_code == 2


def test_a_crash_is_an_internal_finding() -> None:
    result = opt("good.pto -p crash")
    assert result.exit_code == 3
    assert "'good.pto' with KeyError: 'lost' [internal]" in result.stderr


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_batch_keeps_paths_and_goes_on_after_bad_files(jobs: int) -> None:
    Path("deep").mkdir()
    Path("deep/good.pto").write_text(KERNEL)
    line = f"bad.pto absent.pto good.pto deep/good.pto --output-dir out -j {jobs}"
    result = subprocess.run([COMMAND, *line.split()], capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr.startswith("bad.pto:2:")
    assert "cannot read 'absent.pto'" in result.stderr
    written = sorted(str(path) for path in Path("out").rglob("*") if path.is_file())
    assert written == ["out/deep/good.pto", "out/good.pto"]


def test_writing_keeps_links_and_permissions() -> None:
    Path("real.pto").touch(mode=0o600)
    Path("link.pto").symlink_to("real.pto")
    assert opt("good.pto -o link.pto").exit_code == 0
    assert "@kernel" in Path("real.pto").read_text()
    assert Path("real.pto").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("good.pto good.pto -o out.pto", "use --output-dir"),
        ("good.pto -o out.pto --output-dir out", "either -o or --output-dir"),
        ("--output-dir out", "standard input has no name"),
        ("good.pto -p nothing", "unknown pass 'nothing'"),
        ("good.pto -p verify-sync{", "-p"),
        ("good.pto -p verify-sync{speed=1}", "speed"),
        ("good.pto --may-alias a", "two or more"),
        ("good.pto --target a4", "a4"),
        ("good.pto -o good.pto/out.pto", "cannot write"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(line: str, message: str) -> None:
    result = opt(line)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_terminal_shows_progress() -> None:
    screen, terminal = pty.openpty()
    subprocess.run([COMMAND, "good.pto", "good.pto", "--output-dir", "out"], stderr=terminal)
    shown = os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    assert b"2/2" in shown


def test_a_closed_pipe_ends_quietly() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([COMMAND, "good.pto"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (2, b"")
