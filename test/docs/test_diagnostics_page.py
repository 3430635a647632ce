"""Each code has a section in diagnostics.md, whose example draws it until it is patched."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascendir.cli import opt, run
from ascendir.passes.diagnostics import Code

ROOT, OPERATOR = Path(__file__).parents[2], "examples/scaled_add"
PAGE = (ROOT / "docs/reference/diagnostics.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^### (\S+)\n(.*?)(?=^#{2,3} )", PAGE, re.MULTILINE | re.DOTALL))
KERNELS = dict(re.findall(r"^`(k\.\w+)`:\n\n```\w+\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))
FINDING = re.compile(r"\b(error|warning|remark): .*\[([a-z-]+)\]$", re.MULTILINE)
COMMANDS = {"ascend-opt": opt.main, "ascend-run": run.main}


def write_operator(patch, side):
    lines = {line[0]: line[1:] for line in patch.splitlines()}
    shutil.copytree(ROOT / OPERATOR, OPERATOR, dirs_exist_ok=True)
    for path in Path(OPERATOR).rglob("*.cpp"):
        path.write_text(path.read_text().replace(lines["+" if side == "-" else "-"], lines[side]))


def findings(patch, side):
    """Severities and codes, of the text before the patch (`-`) or after it (`+`)."""
    lines = [line[1:] for line in patch.splitlines() if line[0] in (" ", side)]
    commands = [shlex.split(line[2:]) for line in lines if line.startswith("$ ")]
    *preparations, (command, *args) = commands or [["ascend-opt", "--verify-sync", "k.pto"]]
    functions = [line for line in lines if line.startswith("__aicore__")]
    body = [line for line in lines if line not in functions and not line.startswith("$ ")]
    for name, kernel in KERNELS.items():
        kernel = kernel.replace("// Its functions.", "\n".join(functions))
        Path(name).write_text(kernel.replace("// The example.", "\n".join(body)))
    if OPERATOR in args:
        write_operator(patch, side)
    for _, *python_args in preparations:
        subprocess.run([sys.executable, *python_args], check=True)
    result = CliRunner().invoke(COMMANDS[command], args, catch_exceptions=False)
    print(result.stderr)
    found = set(FINDING.findall(result.stderr))
    assert bool(result.exit_code) == any(severity == "error" for severity, _ in found)
    return found


def test_every_code_has_a_section():
    assert set(SECTIONS) == set(Code)


@pytest.mark.parametrize("code", [code.value for code in Code if code is not Code.INTERNAL])
def test_the_example_draws_its_code_and_the_repair_is_clean(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, patch = re.match(r"(.*?)```diff\n(.*?)```", SECTIONS[code], re.DOTALL).groups()
    before = findings(patch, "-")
    stated = re.match(r"\s*An? (error|warning)", text)
    assert code in {each for severity, each in before if not stated or severity == stated[1]}
    if ("remark", code) not in before:
        assert {severity for severity, _ in findings(patch, "+")} <= {"remark"}
