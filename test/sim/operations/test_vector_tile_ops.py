"""PTO's vector ops from text to numbers: placed, synchronized and run on a hostile schedule."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tile_kernels import Kernel, apply, floats, integers

from ascendir.passes.diagnostics import FindingsError

A, B, C = (floats(5, 21, seed=seed) for seed in range(3))
M, N = (integers(-999, 999, 5, 21, seed=seed, dtype=np.int16) for seed in range(2))
SHIFTS = integers(0, 5, 5, 21, dtype=np.int16)
S, K = np.float32(1.5), np.int16(3)
COLUMN, ROW = floats(5, 1), floats(1, 21)
on_both = pytest.mark.parametrize("target", ["a3", "a5"])

COMBINATIONS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "max": lambda a, b: np.where(a > b, a, b),
    "min": lambda a, b: np.where(a < b, a, b),
    "expdif": lambda a, b: np.exp(a) / np.exp(b),
}
FORMULAS = {
    "tmin": ((A, B), np.where(A < B, A, B)),
    "trelu": ((A,), A * (A > 0)),
    "tlrelu": ((A, S), np.where(A > 0, A, A * S)),
    "tprelu": ((A, B), np.where(A > 0, A, A * B)),
    "taddrelu": ((A, B), (A + B) * (A + B > 0)),
    "tfmod": ((A, B), A - np.trunc(A / B) * B),
    "tfmods": ((A, S), A - np.trunc(A / S) * S),
    "trem": ((A, B), A - np.floor(A / B) * B),
    "trems": ((A, S), A - np.floor(A / S) * S),
    "tpow": ((abs(A), B), np.exp(B * np.log(abs(A)))),
    "tpows": ((abs(A), S), abs(A) * np.sqrt(abs(A))),
    "taddc": ((A, B, C), A + B + C),
    "tsubc": ((A, B, C), A - B + C),
    "taddsc": ((A, S, C), A + S + C),
    "tsubsc": ((A, S, C), A - S + C),
    "tnot": ((M,), -M - 1),
    "tand": ((M, N), M & N),
    "tor": ((M, N), M + N - (M & N)),
    "txor": ((M, N), M + N - 2 * (M & N)),
    "tands": ((M, K), M % 4),
    "tors": ((M, K), M // 4 * 4 + 3),
    "txors": ((M, K), M // 4 * 4 + 3 - M % 4),
    "tshl": ((M, SHIFTS), M * 2**SHIFTS),
    "tshr": ((M, SHIFTS), M // 2**SHIFTS),
    "tshls": ((M, K), M * 8),
    "tshrs": ((M, K), M // 8),
    "trowmin": ((A,), np.sort(A, 1)[:, :1]),
    "tcolmin": ((A,), np.sort(A, 0)[:1]),
    "trowprod": ((A,), np.cumprod(A, 1)[:, -1:]),
    "tcolprod": ((A,), np.cumprod(A, 0)[-1:]),
    "trowargmax": ((A.round(),), np.argsort(-A.round(), 1, "stable")[:, :1].astype(np.int32)),
    "trowargmin": ((A.round(),), np.argsort(A.round(), 1, "stable")[:, :1].astype(np.int32)),
    "tcolargmax": ((A.round(),), np.argsort(-A.round(), 0, "stable")[:1].astype(np.int32)),
    "tcolargmin": ((A.round(),), np.argsort(A.round(), 0, "stable")[:1].astype(np.int32)),
    "tdequant": ((M, COLUMN, COLUMN + 1), (M - COLUMN - 1) * COLUMN),
    **{f"trowexpand{name}": ((A, COLUMN), f(A, COLUMN)) for name, f in COMBINATIONS.items()},
    **{f"tcolexpand{name}": ((A, ROW), f(A, ROW)) for name, f in COMBINATIONS.items()},
}


@pytest.mark.parametrize("mnemonic", FORMULAS)
def test_formula(mnemonic):
    operands, expected = FORMULAS[mnemonic]
    assert_allclose(apply("a3", mnemonic, operands, expected), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_bitwise_ops_take_the_bits_of_floats(dtype):
    a = A.astype(dtype)
    sign = np.full_like(a, -0.0)
    assert_array_equal(apply("a3", "tor", (a, sign), a), -abs(a))
    assert_array_equal(apply("a3", "txor", (a, sign), a), -a)
    assert_array_equal(np.signbit(apply("a3", "tand", (a, sign), a)), a < 0)


@on_both
def test_an_integer_remainder_has_the_sign_of_the_divisor(target):
    a, b = M.astype(np.int32), (N | 1).astype(np.int32)
    expected = [[x % y for x, y in zip(*rows, strict=True)] for rows in zip(a, b, strict=True)]
    assert_array_equal(apply(target, "trem", (a, b), a), expected)


def test_axpy_adds_to_its_destination():
    kernel = Kernel("a3")
    dest = kernel.op("taxpy", [kernel.load(A), kernel.operand(S)], [kernel.load(B)])
    assert_allclose(kernel.results(dest)[-1], B + S * A, rtol=1e-6)


@pytest.mark.parametrize("name", ["add", "mul", "max", "min"])
def test_a_partial_op_copies_what_only_one_source_reaches(name):
    expected = B.copy()
    expected[:3, :9] = COMBINATIONS[name](A[:3, :9], B[:3, :9])
    for operands in ((A[:3, :9].copy(), B), (B, A[:3, :9].copy())):
        assert_array_equal(apply("a3", f"tpart{name}", operands, B), expected)


@pytest.mark.parametrize("relation", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_a_comparison_gives_a_bit_for_each_element(relation):
    a, b, mode = A.round(), B.round(), f" {{cmpMode = #pto<cmp {relation}>}}"
    for mnemonic, other in (("tcmp", b), ("tcmps", np.float32(1))):
        mask = apply("a3", mnemonic, (a, other), np.zeros((5, 3), np.uint8), inner=mode)
        bits = [[row[col // 8] >> col % 8 & 1 for col in range(21)] for row in mask]
        assert_array_equal(bits, getattr(operator, relation)(a, other))


@on_both
@pytest.mark.parametrize(("mnemonic", "other"), [("tsel", B), ("tsels", S)])
def test_selection_follows_a_comparison(target, mnemonic, other):
    kernel = Kernel(target)
    a, mode = kernel.load(A), " {cmpMode = #pto<cmp gt>}"
    mask = kernel.op("tcmp", [a, kernel.load(C)], [kernel.tile((5, 3), np.uint8)], inner=mode)
    dest = kernel.op(mnemonic, [mask, a, kernel.operand(other)], [kernel.tile(A.shape, A.dtype)])
    assert_array_equal(kernel.results(dest)[-1], np.where(A > C, A, other))


@on_both
def test_quantizing_rounds_and_saturates(target):
    factors, zero_points = COLUMN * 20, np.full((5, 1), 100, np.float32)
    signed = np.clip(np.rint(A * factors), -128, 127).astype(np.int8)
    unsigned = np.clip(np.rint(A * factors + 100), 0, 255).astype(np.uint8)
    for kind, operands, expected in (
        ("SYM", (A, factors), signed),
        ("ASYM", (A, factors, zero_points), unsigned),
    ):
        attributes = f"{{quant_type = #pto<quant_type INT8_{kind}>}}"
        assert_array_equal(
            apply(target, "tquant", operands, expected, attributes=attributes), expected
        )


@pytest.mark.parametrize(("target", "codes"), [("a3", ["undefined-data"]), ("a5", [])])
def test_quantizing_destroys_its_source_before_a5(target, codes):
    kernel = Kernel(target)
    source, attributes = kernel.load(A), "{quant_type = #pto<quant_type INT8_SYM>}"
    kernel.op("tquant", [source, kernel.load(COLUMN)], [kernel.tile(A.shape, np.int8)], attributes)
    kernel.store(source)
    assert [finding.code for finding in kernel.run().findings] == codes


@pytest.mark.parametrize(("side", "triangle"), [(0, np.tril), (1, np.triu)])
def test_triangles(side, triangle):
    inner = f" {{upperOrLower = {side} : i32}}"
    result = apply("a3", "ttri", [np.int32(2)], A, inner=inner)
    assert_array_equal(result, triangle(np.ones_like(A), 2))


def random_words(words, shape):
    scalars = list(np.array(words, np.uint32).view(np.int32))
    return apply("a5", "trandom", scalars, np.zeros(shape, np.uint32))


def test_random_numbers_are_the_published_ones_of_philox():
    key, counter = [0xA4093822, 0x299F31D0], [0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344]
    expected = [[0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]]
    assert_array_equal(random_words(key + counter, (1, 4)), expected)


def test_the_random_counter_carries_into_its_next_word():
    words = random_words([1, 2, 0xFFFFFFFF, 7, 0, 0], (2, 256))
    assert_array_equal(words[0, 4:8], random_words([1, 2, 0, 8, 0, 0], (1, 4))[0])
    assert_array_equal(words[1, :4], random_words([1, 2, 63, 8, 0, 0], (1, 4))[0])


def test_an_op_with_effects_only_is_refused_by_name():
    kernel = Kernel("a5")
    ins = [kernel.load(each) for each in (A, B, M.astype(np.int32), N.astype(np.int32))]
    outs = [kernel.tile(A.shape, dtype) for dtype in (A.dtype, np.int32)]
    kernel.op("tpartargmax", ins, outs)
    kernel.store(outs[1])
    assert kernel.run(data=False).findings == []
    with pytest.raises(FindingsError, match="tpartargmax"):
        kernel.run()
