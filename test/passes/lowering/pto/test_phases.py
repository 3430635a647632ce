"""The phases of a product and of its store order M and FIX without a flag."""

import pytest
from snippets import faults, op

LEFT = "[f16 16x16 @0 in left, valid=8x16, slayout=row_major]"
RIGHT = "[f16 16x64 @0 in right, slayout=col_major]"
SUM = "[f32 16x64 @0 in acc, valid=8x64, blayout=col_major, slayout=row_major, fractal=1024]"


@pytest.mark.parametrize(
    ("product", "store", "expected"),
    [
        ("final", "final", set()),
        ("partial", "final", {"deadlock"}),
        ("final", None, {"race"}),
    ],
)
def test_a_store_waits_for_the_final_product(product, store, expected):
    multiply = op(
        "tmatmul", LEFT, RIGHT, SUM, attributes=f"{{accPhase = #pto<acc_phase {product}>}}"
    )
    phase = f"{{stPhase = #pto<st_phase {store}>}}" if store else ""
    drain = op("tstore", SUM, "%y", attributes=phase)
    assert faults("a3", multiply, drain, core="cube") == expected
