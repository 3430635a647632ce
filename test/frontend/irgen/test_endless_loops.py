"""A counter wraps as it does in C++, and a loop that then cannot end is a finding."""

from itertools import product

import pytest

import ascendir

_SOURCE = """#include "kernel_operator.h"
#define BODY AscendC::PipeBarrier<PIPE_V>();
__global__ __aicore__ void k(uint32_t n, uint32_t step, uint64_t wide) {{
    {}
}}"""


def _load(loop: str, **args: int) -> ascendir.Kernel:
    return ascendir.load("k.cpp", text=_SOURCE.format(loop), args=args)


def _verdicts(findings) -> list[tuple[str, int]]:
    return [(f.severity, f.position.line) for f in findings if f.code == "endless-loop"]


@pytest.mark.parametrize(
    ("loop", "args"),
    [
        ("for (uint32_t i = n - 1; i >= 0; i--) BODY", {}),
        ("for (size_t i = n; 0 <= i; i--) BODY", {}),
        ("for (uint16_t i = n; i >= 0; i--) BODY", {}),
        ("for (uint32_t i = n; i > 0; i -= step) BODY", {"n": 100, "step": 3}),
        ("for (uint32_t i = 100; i != 0; i -= 8) BODY", {}),
        ("while (n > 0) { BODY n -= 64; }", {"n": 100}),
        ("for (uint32_t i = 0; i < n - 1; i++) BODY", {"n": 0}),
        ("for (uint32_t i = 0; i <= n - 1; i++) BODY", {"n": 0}),
        ("for (uint64_t i = 0; i < wide - 1; i++) BODY", {"wide": 0}),
        ("for (uint32_t i = 0; i < wide; i += 1 << 30) BODY", {"wide": 1 << 33}),
        ("for (uint32_t i = 0; i < n; i += 1 << 31) BODY", {"n": 3 << 30}),
        ("for (uint16_t i = 0; i < n; i++) BODY", {"n": 70000}),
        ("for (uint32_t i = 0; i < 4;) BODY", {}),
    ],
)
def test_a_loop_that_cannot_end(loop, args):
    kernel = _load(loop, **args)
    assert _verdicts(kernel.check()) == [("error", 4)]
    run = ascendir.run(kernel, {"n": 1, "step": 1, "wide": 1} | args, max_trips=100)
    assert _verdicts(run.findings) == [("error", 4)]


def test_a_run_finds_the_bound_that_wraps_on_one_block():
    kernel = _load("uint64_t m = AscendC::GetBlockIdx(); for (uint64_t i = 0; i < m - 1; i++) BODY")
    assert _verdicts(ascendir.run(kernel, [0, 0, 0]).findings) == [("error", 4)]


@pytest.mark.parametrize(
    "loop", ["for (uint32_t i = n; i > 0; i -= step) BODY", "while (n > 0) { BODY n -= 64; }"]
)
def test_a_countdown_that_needs_a_multiple(loop):
    assert _verdicts(_load(loop).check()) == [("warning", 4)]
    assert _verdicts(_load(loop, n=128, step=8).check()) == []


@pytest.mark.parametrize(
    "loop",
    [
        "for (uint32_t i = n; i > 0; i--) BODY",
        "for (uint32_t i = n; i-- > 0;) BODY",
        "for (uint32_t i = 7; i < 8; i--) BODY",
        "for (uint32_t i = n - 1; i >= 0; i--) { BODY if (i == 0) break; }",
        "for (uint32_t i = n; i >= 8; i -= 8) BODY",
        "for (uint32_t i = n * step; i > 0; i -= step) BODY",
        "for (uint32_t i = (n + 63) / 64 * 64; i > 0; i -= 32) BODY",
        "for (uint32_t i = n & ~63u; i > 0; i -= 64) BODY",
        "if (n > 0) for (uint32_t i = 0; i < n - 1; i++) BODY",
        "for (uint16_t i = 0; i < n; i++) BODY",
        "while (n > 0) { BODY n -= n < 64 ? n : 64; }",
        "while (true) { BODY if (++n > 4) return; }",
    ],
)
def test_a_loop_that_ends(loop):
    assert _verdicts(_load(loop).check()) == []


def test_narrow_counters_against_stepping_them():
    tests = {"<": int.__lt__, "<=": int.__le__, "!=": int.__ne__, ">": int.__gt__}
    for (symbol, holds), bound, stride in product(tests.items(), (1, 255), (4, -1, -6)):
        ends = any(not holds((6 + stride * count) % 256, bound) for count in range(256))
        loop = f"for (uint8_t i = 6; i {symbol} {bound}; i += {stride}) BODY"
        assert ("aicore.require" not in _load(loop).ir()) == ends, loop
