"""The examples in the `ascendc` dialect are clean, and compute what they say."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from ascendir.cli import opt, run

EXAMPLES = Path(__file__).parents[4] / "examples"


def results(name, folder, schedule):
    kernel = EXAMPLES / f"{name}.mlir"
    checked = CliRunner().invoke(opt.main, ["--verify-sync", str(kernel)])
    assert checked.exit_code == 0 and "[proved]" in checked.stderr
    assert "warning" not in checked.stderr
    launch = ["--launch", str(kernel.with_suffix(".toml")), "--schedule", schedule]
    ran = CliRunner().invoke(run.main, [str(kernel), *launch, "--save", str(folder)])
    assert (ran.exit_code, ran.stderr) == (0, "")
    return {path.stem: np.load(path).ravel() for path in folder.glob("*.npy")}


@pytest.mark.parametrize("schedule", ["timed", "hostile"])
def test_queued_add(tmp_path, schedule):
    saved = results("queued_add", tmp_path, schedule)
    assert saved["z"].size == 3001 and saved["z"].all()
    assert np.array_equal(saved["z"], saved["x"] + saved["y"])


@pytest.mark.parametrize("schedule", ["timed", "hostile"])
def test_tiled_matmul(tmp_path, schedule):
    saved = results("tiled_matmul", tmp_path, schedule)
    a, b = saved["a"].reshape(128, 192), saved["b"].reshape(192, 128)
    assert saved["c"].any()
    assert np.allclose(saved["c"].reshape(128, 128), a.astype(float) @ b, atol=1e-4)
