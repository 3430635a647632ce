"""Inputs on which a verdict or a rewrite was once wrong, each beside its correct twin.

In a folder's cases.toml, every command but the last must succeed, and the last is judged by
`expect` and `codes`. The results are model-labelled, from C++'s rules and the vendor's sources.
"""

import json
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascendir.cli import opt, run

COMMANDS = {"ascend-opt": opt.main, "ascend-run": run.main}
# The exit status, and whether there is an error or a warning.
ACCEPTED = {
    "error": {(1, True)},
    "finding": {(0, True), (1, True)},
    "no-error": {(0, False), (0, True)},
    "clean": {(0, False)},
    "not-clean": {(0, True), (1, True), (2, True)},
}
CASES = [
    pytest.param(table.parent, case, id=f"{table.parent.name}/{case['name']}")
    for table in sorted(Path(__file__).parent.glob("*/cases.toml"))
    for case in tomllib.loads(table.read_text(encoding="utf-8"))["case"]
]


def call(line):
    command, *arguments = shlex.split(line)
    return CliRunner().invoke(COMMANDS[command], arguments, catch_exceptions=False)


@pytest.mark.parametrize(("folder", "case"), CASES)
def test_the_case_holds(folder, case, tmp_path, monkeypatch):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    *preparations, judged = case["run"]
    for line in preparations:
        result = call(line)
        if case.get("may_refuse") and result.exit_code == 2:
            assert result.stderr
            return
        assert result.exit_code == 0, result.stderr
    result = call(f"{judged} --diagnostics-format=json")
    codes = {
        finding["code"]
        for finding in json.loads(result.stderr)["findings"]
        if finding["severity"] != "remark" and "uses no queue" not in finding["message"]
    }
    assert (result.exit_code, bool(codes)) in ACCEPTED[case["expect"]], case["why"] + result.stderr
    assert "codes" not in case or codes & set(case["codes"]), case["why"] + result.stderr
