"""A few kernels for several cores. `campaign.py` examines thousands."""

from collections import Counter

import pytest
from core_agreement import examine_cores


@pytest.mark.parametrize("seed", range(15))
def test_the_inserter_the_checker_and_the_simulator_agree(seed):
    counts = Counter()
    examine_cores(seed, counts)
    assert counts["kernels"] == 1
