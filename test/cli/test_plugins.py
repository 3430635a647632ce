"""What serves the authors of passes: plugins, dumps and the help."""

import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from ascendir.cli.opt import main
from ascendir.passes.pipelines import PASSES

EXAMPLE = Path(__file__).parents[2] / "examples/plugin/narrow_barriers"
PLUGIN = """\
from dataclasses import dataclass
from ascendir import *

@dataclass(frozen=True)
class Mine(KernelPass):
    name = "mine"
    size: int = 1
    target: str | None = None

    def run(self, module):
        BODY
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.pto").write_text("func.func @kernel() {\n  return\n}\n")


def opt(line, plugin=None):
    if plugin is not None:
        Path("p.py").write_text(plugin)
        line += " --load-plugin p.py"
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_a_pass_gets_its_own_options_and_the_shared_ones():
    body = "return [Finding('my.size', f'{self.size} on {self.target}', None)]"
    result = opt("k.pto -p mine{size=4} --target a5", PLUGIN.replace("BODY", body))
    assert (result.exit_code, result.stderr) == (1, "error: 4 on a5 [my.size]\n")


def test_a_plugin_can_offer_xdsls_passes():
    Path("k.pto").write_text("func.func @k() {\n %a = arith.constant 7 : i32\n return\n}\n")
    plugin = "from xdsl.transforms.dead_code_elimination import DeadCodeElimination"
    result = opt("k.pto -p dce", plugin)
    assert (result.exit_code, "arith.constant" in result.stdout) == (0, False)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        ("\ndef (", "p.py:2:1: error: the plugin failed with SyntaxError"),
        ("\n\nimport sys; sys.exit(0)", "p.py:3:1: error: the plugin failed with SystemExit"),
        ("", "defines no pass"),
        (PLUGIN.replace('"mine"', '"resync"'), "a pass called 'resync' already"),
        (PLUGIN.replace("BODY", "1 / 0"), "p.py:11:1: error: the pass 'mine' failed with Zero"),
        (PLUGIN.replace("BODY", "raise FindingsError()"), "without an error"),
        (PLUGIN.replace("BODY", "return [Finding('my.x', 'm', module)]"), "a position must be"),
        (PLUGIN.replace("BODY", "pass"), "must return a list of findings"),
        (
            PLUGIN.replace("BODY", "list(module.walk())[-1].detach(); return []"),
            "the pass 'mine' left the IR like this",
        ),
    ],
)
def test_a_broken_plugin_gets_the_blame(plugin, message):
    result = opt("k.pto -p mine", plugin)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


def test_workers_that_start_afresh_load_the_plugin():
    script = (
        "import multiprocessing; multiprocessing.set_start_method('spawn');"
        "from ascendir.cli.opt import main; main()"
    )
    line = ["--load-plugin", f"{EXAMPLE}.py", "-p", "find-wide-barriers", "-j2"]
    command = [sys.executable, "-c", script, *line, *[f"{EXAMPLE}.pto"] * 2]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.count("[example.wide-barrier]") == 2


def test_a_worker_that_dies_costs_only_its_own_file():
    body = "return ['fatal' in str(module) and __import__('os')._exit(9)][:0]"
    Path("p.py").write_text(PLUGIN.replace("BODY", body))
    for name in ("a", "fatal", "z"):
        Path(f"{name}.pto").write_text(f"func.func @{name}() {{ return }}")
    line = "--load-plugin p.py -p mine -j2 a.pto fatal.pto k.pto z.pto --output-dir out"
    command = [Path(sys.executable).with_name("ascend-opt"), *line.split()]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and result.stderr.startswith("fatal.pto:1:1: error")
    assert {path.stem for path in Path("out").iterdir()} == {"a", "k", "z"}


def test_the_ir_after_each_pass():
    result = opt("k.pto --auto-sync --lower --print-ir-after-all --print-op-generic")
    _, first, second = result.stderr.split("// -----// IR Dump After ")
    assert first.startswith("auto-sync") and '"pto.barrier"' in first
    assert second.startswith("lower-to-aicore") and result.stdout in second
    assert opt("k.pto --print-ir-after-all --diagnostics-format=json").exit_code == 2


def test_the_help_has_each_option_under_a_heading_and_each_pass():
    text = opt("--help").stdout
    options = [each.opts[-1] for each in main.params if isinstance(each, click.Option)]
    assert all(option in text for option in options) and "\nOptions:" not in text
    assert all(f"\n  {name} " in text.partition("Pass names")[2] for name in PASSES)
