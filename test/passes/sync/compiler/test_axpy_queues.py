"""A kernel that leaves sync to BiSheng computes its formula whoever supplies that sync."""

from pathlib import Path

import numpy as np
import pytest

import ascendir
from ascendir.passes.diagnostics import Code
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.text import parse_module, print_module

TEXT = Path(__file__).with_name("axpy-queues.mlir").read_text()


def run(text, seed, has_share):
    random = np.random.default_rng(seed)
    coeff, x, y = (random.uniform(1, 2, size).astype(np.float32) for size in (8, 2048, 2048))
    result = ascendir.run(
        parse_module(text, "axpy.mlir"),
        [coeff, x, y, np.zeros_like(x), 4],
        blocks=2,
        schedule="hostile",
        seed=seed,
        cce_auto_sync=has_share,
    )
    return result.findings, np.array_equal(result.buffers["z"], coeff[0] * x + y)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("has_share", [True, False])
def test_formula_holds_after_auto_sync(has_share, seed):
    module = parse_module(TEXT, "axpy.mlir")
    assert AutoSyncPass(cce_auto_sync=has_share).run(module) == []
    assert run(print_module(module), seed, has_share) == ([], True)


def test_formula_fails_without_any_of_that_sync():
    findings, is_right = run(TEXT, 0, has_share=False)
    assert Code.RACE in {each.code for each in findings} and not is_right
