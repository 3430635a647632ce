"""`Reciprocal` and `Rsqrt` before a5, against the results that the vendor documents."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ascendir.sim.operations import MEANINGS
from ascendir.sim.operations.call import Call, Output


def estimate(operation, values):
    call = Call([values], [Output(values.shape, values.dtype)], {"estimate": 1})
    with np.errstate(all="ignore"):
        return MEANINGS[operation].compute(call)[0]


@pytest.mark.parametrize(
    ("operation", "given", "documented"),
    [
        (
            "recip",
            [-7.152, -7.24, 1.771, -1.339, 4.473],
            [-0.1396, -0.1382, 0.5645, -0.748, 0.2231],
        ),
        ("rsqrt", [0.8335, 2.2, 2.672, 2.312, 5.36], [1.094, 0.676, 0.6113, 0.6562, 0.4316]),
        ("recip", [0, -np.inf, np.nan], [np.inf, 0, np.nan]),
        ("rsqrt", [0, np.inf, -1], [np.inf, 0, np.nan]),
    ],
)
def test_results_in_half(operation, given, documented):
    assert_array_equal(estimate(operation, np.float16(given)), np.float16(documented))


@pytest.mark.parametrize(("operation", "power"), [("recip", -1), ("rsqrt", -0.5)])
def test_a_float_is_good_to_eight_bits_and_misses_a_thousandth(operation, power):
    values = np.geomspace(1e-20, 1e20, 20_000, dtype=np.float32)
    error = np.abs(estimate(operation, values) / values.astype(float) ** power - 1).max()
    assert 1e-3 < error < 2**-8
