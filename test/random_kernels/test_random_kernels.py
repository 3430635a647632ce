"""Random kernels hold the inserter, the checker and the simulator to each other.

RANDOM_KERNELS sets the number of PTO kernels; there are half as many with Ascend C's queues, which
take longer. RANDOM_KERNELS_SEED sets the seed. With RANDOM_KERNELS_KEEP=DIR a run goes on past
failures, and saves each there instead of shrinking the first. `-s` shows counts.
"""

import gc
import os
import traceback
from collections import Counter
from pathlib import Path
from random import Random

import pytest
from agreement import examine, synchronize
from hypothesis import HealthCheck, given, seed, settings
from kernel_generator import drawn, tile_kernel
from queue_generator import queue_kernel

from ascendir.passes.diagnostics import Code
from ascendir.passes.verify.checker import check
from ascendir.text import parse_module

COUNT = int(os.environ.get("RANDOM_KERNELS", 14))
SEED = int(os.environ.get("RANDOM_KERNELS_SEED", 0))
KEEP = os.environ.get("RANDOM_KERNELS_KEEP")


@pytest.fixture
def rare_collections():
    """As in the commands: collecting cycles in young IR takes time and frees little."""
    threshold = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*threshold)


@pytest.mark.usefixtures("rare_collections")
@pytest.mark.parametrize(
    ("generator", "suffix", "count"),
    [(tile_kernel, ".pto", COUNT), (queue_kernel, ".mlir", (COUNT + 1) // 2)],
    ids=["tiles", "queues"],
)
def test_inserter_checker_and_simulator_agree(generator, suffix, count):
    counts, passed, is_shrinking = Counter(), set(), False

    # Different draws often give the same text, and only different texts count.
    @seed(SEED)
    @settings(
        max_examples=2 * count,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(drawn(generator))
    def holds(kernel):
        nonlocal is_shrinking
        if kernel.text in passed or (len(passed) >= count and not is_shrinking):
            return
        counts["kernels"] += 1
        try:
            examine(kernel, counts)
        except Exception:
            if not KEEP:
                is_shrinking = True
                raise
            counts["failures"] += 1
            stem = Path(KEEP) / f"{SEED}-{counts['kernels']}"
            stem.parent.mkdir(parents=True, exist_ok=True)
            stem.with_suffix(suffix).write_text(kernel.text)
            stem.with_suffix(f"{suffix}.txt").write_text(traceback.format_exc())
        passed.add(kernel.text)
        if counts["kernels"] % 250 == 0:
            print(dict(counts), flush=True)

    holds()
    print(dict(counts))
    assert counts["failures"] == 0, f"see {KEEP}"
    # Giving up, or deleting only what does not matter, would satisfy the properties too.
    assert counts["kernels not proved"] <= 0.15 * counts["kernels"]
    assert counts["mutants not proved"] <= 0.15 * counts["mutants"]
    assert counts["mutants that the simulator faults"] >= 0.4 * counts["mutants"]
    assert counts["witnesses replayed"] >= 0.3 * counts["mutants"]
    assert counts["with less sync"] >= 0.5 * counts["pruned or resynced"] > 0


def test_a_plan_may_rest_on_a_chain_of_flags_that_no_slice_holds():
    """V is ordered before S only by way of a helper's store, the next load, and their flags."""
    kernel = tile_kernel(Random(2291).randint)
    built = synchronize(parse_module(kernel.text, "random"), kernel, Random(0))
    assert built.analyses[0].graph.slices is not None


def test_an_overlap_that_only_the_plan_ruled_out_gets_sync_too():
    """Two stores are apart since a loop's index is a multiple of its unknown step."""
    kernel = queue_kernel(Random(2750).randint)
    built = synchronize(parse_module(kernel.text, "random"), kernel, Random(0))
    assert Code.POSSIBLE_RACE not in {finding.code for finding in check(*built.analyses)}
