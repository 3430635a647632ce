"""`ascend-run` and `ascendir.run`, on the double-buffered example."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import ascendir
from ascendir.cli.run import main
from ascendir.passes.diagnostics import FindingsError
from ascendir.passes.pipelines import PASSES
from ascendir.text import parse_module, print_module

EXAMPLE = Path(__file__).parents[2] / "examples/double_buffer.pto"
X = np.linspace(-1, 1, 2 * 16 * 256, dtype=np.float32).reshape(32, 256)


@pytest.fixture(scope="module")
def kernel():
    module = parse_module(EXAMPLE.read_text(), "kernel.pto")
    PASSES["auto-sync"]()().run(module)
    return print_module(module)


@pytest.fixture(autouse=True)
def workspace(kernel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kernel.pto").write_text(kernel)
    Path("racy.pto").write_text(EXAMPLE.read_text())
    np.save("x.npy", X)
    (np.exp(X) / 2).tofile("y.bin")


def run(line, stdin=None):
    return CliRunner().invoke(main, line.split(), input=stdin, catch_exceptions=False)


def test_a_run_from_standard_input_matches_and_saves(kernel):
    result = run("- --arg 0=x.npy --arg %n=2 --expect y=y.bin --save out", stdin=kernel)
    assert (result.exit_code, result.stderr) == (0, "")
    assert "modelled cycles" in result.stdout
    assert np.allclose(np.load("out/y.npy"), np.exp(X) / 2)


def test_a_mismatch_shows_its_indices_and_passes_with_a_wider_tolerance():
    expected = np.exp(X) / 2
    expected[3, 7] += 0.5
    np.save("off.npy", expected)
    line = "kernel.pto --arg x=x.npy --arg n=2 --expect y=off.npy"
    result = run(line)
    assert result.exit_code == 1
    assert "1 of 8192" in result.stderr and "y[3, 7] is" in result.stderr
    assert run(f"{line} --atol 0.6").exit_code == 0


def test_the_command_line_overrides_the_launch_file():
    Path("launches").mkdir()
    Path("launches/a.toml").write_text(
        'schedule = "hostile"\nargs = { n = 1, x = "../x.npy" }\nexpect.y = "../y.bin"\n'
    )
    assert run("kernel.pto --launch launches/a.toml").exit_code == 1
    result = run("kernel.pto --launch launches/a.toml --arg 2=2 --schedule timed --json")
    summary = json.loads(result.stdout)
    assert result.exit_code == 0 and summary["findings"] == [] and summary["cycles"] > 0


def test_the_example_launch_gives_both_timelines():
    for name in ("t.json", "t.svg"):
        args = ["kernel.pto", "--launch", str(EXAMPLE.with_suffix(".toml")), "--timeline", name]
        assert CliRunner().invoke(main, args).exit_code == 0
        assert Path(name).read_text().count("pto.texp") == 6


def test_json_keeps_its_keys_and_has_the_profile_of_the_library():
    summary = json.loads(run("kernel.pto --arg n=8 --json").stdout)
    assert summary["version"] == 1
    assert set(summary) >= set("finished cycles bound note busy waits findings skipped".split())
    own, expected = summary["profile"], ascendir.profile_of(ascendir.run("kernel.pto", {"n": 8}))
    assert own["limit"]["kind"] == expected.limit.kind and own["traced"] == 1
    assert max(own["bounds"].values()) == summary["bound"]
    assert [each["gain"] for each in own["advice"]] == [each.gain for each in expected.advice] != []
    lines = Path("kernel.pto").read_text().splitlines()
    for each in (*own["critical_path"], *own["advice"][0]["sources"]):
        assert each["op"] in lines[each["line"] - 1]
    assert all(each["ops"][0] in lines[each["line"] - 1] for each in own["lines"])
    assert (
        json.loads(run("kernel.pto --arg n=2 --schedule hostile --json").stdout)["profile"] is None
    )


def test_a_page_has_the_source_from_standard_input(kernel):
    assert run("--arg n=2 --timeline t.html", stdin=f"// my remark\n{kernel}").exit_code == 0
    assert "// my remark" in Path("t.html").read_text()


@pytest.mark.parametrize(
    ("line", "status", "code"),
    [("racy.pto --arg n=2 --no-data", 1, "race"), ("kernel.pto", 2, "invalid-input")],
)
def test_json_has_the_findings(line, status, code):
    result = run(f"{line} --json")
    assert result.exit_code == status
    assert code in {finding["code"] for finding in json.loads(result.stdout)["findings"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--arg n", "NAME=VALUE"),
        ("--arg x=absent.npy", "cannot read 'absent.npy'"),
        ("--expect n=y.bin", "name a buffer"),
        ("--expect y=y.bin --rtol nan", "0 or more"),
        ("--launch absent.toml", "cannot read"),
        ("--entry other", "half_exp"),
        ("--schedule hostile", "timed one"),
        ("--no-data", "nothing to --save"),
        ("--timeline t.png", ".html"),
    ],
)
def test_a_bad_call_leaves_outputs_untouched(options, message):
    Path("t.svg").write_text("old")
    result = run(f"kernel.pto --arg n=2 --timeline t.svg --save out {options}")
    assert result.exit_code == 2 and message in result.stderr
    assert Path("t.svg").read_text() == "old" and not Path("out").exists()


def test_a_name_cannot_lead_out_of_the_save_folder():
    kernel = 'func.func @k(%x: !pto.ptr<f32> {aicore.name = "../up"}) {\n  return\n}'
    assert run("--arg 0=x.npy --save out", stdin=kernel).exit_code == 0
    assert os.listdir("out") == ["..%2Fup.npy"]


def test_a_closed_pipe_leaves_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    command = [Path(sys.executable).with_name("ascend-run"), "kernel.pto", "--arg", "n=1"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (2, b"")


def test_the_python_call_changes_neither_module_nor_arrays(capsys):
    module = parse_module(EXAMPLE.read_text(), "racy.pto")
    before, y = print_module(module), np.zeros_like(X)
    result = ascendir.run(module, {"x": X, "y": y, "n": 2}, schedule="in-order")
    assert np.allclose(result.buffers["y"], np.exp(X) / 2)
    assert print_module(module) == before and not y.any()
    assert ascendir.run(module, [X, y, 2]).findings[0].position.file == "racy.pto"
    assert capsys.readouterr() == ("", "")


def test_the_python_call_keeps_numeric_suffixes_of_names():
    module = parse_module("func.func @k(%x_0: !pto.ptr<f32>, %x_1: !pto.ptr<f32>) {\n  return\n}")
    assert list(ascendir.run(module, {"x_1": X}).buffers) == ["x_0", "x_1"]


def test_the_python_call_raises_findings():
    with pytest.raises(FindingsError, match="blocks must be"):
        ascendir.run(Path("kernel.pto"), {"n": 1}, blocks=0)


def test_ascend_opt_does_not_load_numpy():
    script = "import sys, ascendir.cli.opt; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
