"""A soft barrier in which the cores all count in one word."""

import pytest

import ascendir

KERNEL = """\
module attributes {aicore.target = "a2"} {
  func.func @k(%x: i64 {aicore.buffer = i32}, %count: index) attributes {aicore.core = "vector"} {
    %word = aicore.view %x shape [1] strides [1] : !aicore.view<gm, i32>
    aicore.sync_all "vector" through %word, %count : !aicore.view<gm, i32> {one_counter}
    return
  }
}
"""


@pytest.mark.parametrize(("count", "ends"), [(0, True), (2, True), (3, False), (5, False)])
def test_four_cores_pass_in_whole_rounds(count, ends):
    run = ascendir.run(ascendir.load("k.mlir", text=KERNEL), {"count": count}, blocks=4)
    assert [each.code for each in run.findings] == ([] if ends else ["deadlock"])
