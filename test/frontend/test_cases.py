"""Each example kernel against what its own header says."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

import ascendir
from ascendir.cli.opt import main

CASES = """cache_scatter_skip.cpp clamp_pingpong_static.asc cube_group_overlap.cpp
    no_queue_model.cpp not_inline.cpp rms_scalar_read.cpp scale_residual_queues.cpp
    silu_early_free.cpp sync_log.cpp""".split()


def opt(*args):
    return CliRunner().invoke(main, list(map(str, args)))


def header(text, key):
    return " ".join(re.findall(rf"^// {key}: (.*)", text, re.MULTILINE))


def verdicts(text):
    pairs = re.findall(r"([\w-]+) \(auto-sync=(\w+)\)", header(text, "expect"))
    return {share: verdict for verdict, share in pairs}


def assert_formula_holds(path, share):
    text, random = path.read_text(), np.random.default_rng(0)
    args = {
        name: (random.uniform(-1, 1, eval(shape)) * (100 if "int" in dtype else 2)).astype(dtype)
        for name, dtype, shape in re.findall(r"(\w+) (\w+)(\[[\d,]+\])", header(text, "args"))
    }
    scalars = re.findall(r"(\w+)=([-\w.]+)", f"{header(text, 'args')} {header(text, 'tiling')}")
    args |= {name: eval(value) for name, value in scalars}
    exec(header(text, "values"), {}, args)
    expected = {name: np.copy(value) for name, value in args.items()}
    exec(header(text, "numpy"), {"np": np}, expected)
    blocks = int(re.search(r"blocks=(\d+)", header(text, "launch"))[1])
    run = ascendir.run(path, args, blocks=blocks, schedule="hostile", cce_auto_sync=share == "on")
    assert run.findings == []
    for name in re.findall(r"(\w+) \S+ out\b", header(text, "args")):
        np.testing.assert_allclose(run.buffers[name].ravel(), expected[name].ravel(), 1e-4, 1e-5)


@pytest.mark.parametrize("share", ["on", "off"])
@pytest.mark.parametrize("name", CASES)
def test_case(shared, tmp_path, name, share):
    path, flag = shared / "cases/ascendc" / name, f"--cce-auto-sync={share}"
    flags = [flag] if share == "off" else []
    text = path.read_text()
    verdict = verdicts(text).get(share, "race")
    result = opt("--verify-sync", path, *flags)
    codes = set(re.findall(r"error: .* \[([\w-]+)\]$", result.stderr, re.MULTILINE))
    assert (result.exit_code, codes) == ((0, set()) if verdict == "clean" else (1, {verdict}))
    if verdict != "clean" and share in verdicts(text):
        marked = {n for n, line in enumerate(text.splitlines(), 1) if line.endswith("// here")}
        named = set(map(int, re.findall(rf"(?:{name}:|at line )(\d+)", result.stderr)))
        # One finding for each tensor without storage is enough.
        assert marked & named if verdict == "programming-model" else marked <= named
    if "after FreeTensor" in result.stderr:
        # It breaks a rule of the queue, which no added flag fixes.
        refused = opt("--auto-sync", path, *flags)
        assert refused.exit_code == 1 and "move FreeTensor" in refused.stderr
        return
    if verdict == "race":
        patched = tmp_path / name
        assert opt("--auto-sync", path, "-o", patched, *flags).stderr == ""
        assert opt("--verify-sync", patched, *flags).exit_code == 0
        path = patched
    if verdict in ("clean", "race"):
        assert_formula_holds(path, share)


def test_log(shared, tmp_path):
    path, log = (shared / "cases/ascendc/sync_log.cpp").resolve(), tmp_path / "log"
    assert opt("--verify-sync", path, f"--cce-auto-sync-log={log}").exit_code == 0
    expected = re.findall(r"^// log: (.*)", path.read_text(), re.MULTILINE)
    written = log.read_text().replace(str(path.parent), "<dir>")
    assert [line.rstrip() for line in written.splitlines()] == expected
