"""The rules on overlap, against a list of the bytes that each repeat touches."""

import random

import pytest

import ascendir
from ascendir.dialects.aicore.overlap import Extent, OverlapRule, Sharing, violation
from ascendir.passes.diagnostics import FindingsError
from ascendir.text import parse_module

KERNEL = """
module attributes {{aicore.target = "a2"}} {{
  func.func @k() attributes {{aicore.core = "vector"}} {{
    %a = aicore.view 0 shape [128] strides [1] : !aicore.view<ub, f32>
    %b = aicore.view {address} shape [128] strides [1] : !aicore.view<ub, f32>
    aicore.vector V abs ins(%a) outs(%b) {{overlap = "{rule}"}}
    func.return
  }}
}}
"""


def touched(extent, repeat):
    _, blocks, lanes = extent.sizes
    starts = (
        extent.start + repeat * extent.strides[0] + n * extent.strides[1] for n in range(blocks)
    )
    return {start + byte for start in starts for byte in range(lanes * extent.element)}


def test_repeats_follow_the_rule_byte_for_byte():
    draw, refused = random.Random(1), 0
    for _ in range(400):
        sizes = draw.randint(1, 4), draw.randint(1, 8), draw.choice((3, 8))
        dst, src = (
            Extent(32 * draw.randrange(24), 4, sizes, (32 * draw.choice((0, 4, 8, 16)), 32, 4))
            for _ in range(2)
        )
        writes, reads = ([touched(each, n) for n in range(sizes[0])] for each in (dst, src))
        in_part = any(w & r and w != r for w, r in zip(writes, reads, strict=True))
        stale = any(w & r for n, w in enumerate(writes) for r in reads[n + 1 :])
        found = violation(OverlapRule(Sharing.BY_REPEAT, 1, "dst", 0, "src"), dst, src)
        assert bool(found) == (in_part or stale), (dst, src)
        refused += bool(found)
    assert 50 < refused < 350


@pytest.mark.parametrize(
    ("sharing", "address", "expected"),
    [
        ("apart", 0, ["error"]),
        ("apart", 480, ["error"]),
        ("apart", 512, []),
        ("same_or_apart", 0, []),
        ("same_or_apart", 32, ["error"]),
        ("same_warns", 0, ["warning"]),
        ("same_warns", 256, ["error"]),
        ("by_repeat", 0, []),
        ("by_repeat", 256, ["error"]),
    ],
)
def test_checker_and_run_agree(tmp_path, sharing, address, expected):
    path = tmp_path / "k.mlir"
    path.write_text(KERNEL.format(address=address, rule=f"{sharing} 1:dst 0:src"))
    kernel = ascendir.load(path)
    for findings in (kernel.check(), ascendir.run(kernel, []).findings):
        assert [f.severity for f in findings if f.code == "bad-operand"] == expected


@pytest.mark.parametrize("rule", ["near 1:dst 0:src", "apart 2:dst 0:src", "apart"])
def test_a_malformed_rule_is_refused(rule):
    with pytest.raises(FindingsError, match="overlap"):
        parse_module(KERNEL.format(address=0, rule=rule), "k.mlir")
