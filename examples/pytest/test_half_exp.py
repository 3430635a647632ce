"""Checks a kernel from pytest: its sync is proved, and it computes what numpy does."""

from pathlib import Path

import numpy as np
import pytest

import ascendir

KERNEL = Path(__file__).parents[1] / "double_buffer.pto"


@pytest.fixture(scope="module")
def synchronized():
    kernel = ascendir.load(KERNEL)
    kernel.apply("auto-sync")
    return kernel


def test_it_races_as_written():
    kernel = ascendir.load(KERNEL)
    kernel.apply("place-tiles")
    assert {finding.code for finding in kernel.check()} == {"race"}


def test_its_sync_is_proved(synchronized):
    assert synchronized.check() == []


@pytest.mark.parametrize("blocks", [1, 2, 5])
def test_it_computes_half_of_exp_under_a_hostile_schedule(synchronized, blocks):
    x = np.random.default_rng(0).uniform(-1, 1, (blocks * 16, 256)).astype(np.float32)
    run = ascendir.run(synchronized, {"x": x, "n": blocks}, schedule="hostile")
    assert run.findings == []
    np.testing.assert_allclose(run.buffers["y"], np.exp(x) / 2, rtol=1e-5)
