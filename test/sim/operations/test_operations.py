"""Each operation's meaning, against formulas in plain Python."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16

from ascendir.dialects.pto.tile_table import ROWS
from ascendir.sim import operations
from ascendir.sim.operations import MEANINGS
from ascendir.sim.operations.call import Call, OperandError, Output

F16, F32, BF16 = np.float16, np.float32, bfloat16
FORMATS = {F16: (11, -14, 15), BF16: (8, -126, 127), F32: (24, -126, 127)}
"""Digits, and the least and the greatest exponent."""
HALF = Fraction(1, 2)
TO_WHOLE = {
    "rint": round,
    "round": lambda x: math.floor(x + HALF) if x >= 0 else math.ceil(x - HALF),
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "odd": lambda x: math.floor(x) if math.floor(x) % 2 else math.ceil(x),
}


def rounded(value, dtype, mode="rint"):
    digits, least, greatest = FORMATS[dtype]
    exact, exponent = Fraction(value), least
    while abs(exact) >= Fraction(2) ** (exponent + 1):
        exponent += 1
    step = Fraction(2) ** (exponent - digits + 1)
    result = TO_WHOLE[mode](exact / step) * step
    largest = (2**digits - 1) * 2 ** (greatest - digits + 1)
    if abs(result) <= largest:
        return float(result)
    overflows = mode in ("rint", "round", "ceil" if exact > 0 else "floor")
    return math.copysign(math.inf if overflows else largest, exact)


def call_of(ins, shapes, dtype, options):
    ins = [np.asarray(operand).view() for operand in ins]
    for operand in ins:
        operand.flags.writeable = False
    dtype = np.dtype(dtype or ins[0].dtype)
    return Call(ins, [Output(shape, dtype) for shape in shapes or [ins[0].shape]], options)


def results(name, ins, *shapes, dtype=None, **options):
    call = call_of(ins, shapes, dtype, options)
    with np.errstate(all="ignore"):
        arrays = MEANINGS[name].compute(call)
    assert [array.dtype for array in arrays] == [out.dtype for out in call.outs]
    return [np.broadcast_to(a, out.shape) for a, out in zip(arrays, call.outs, strict=True)]


def run(name, ins, *shapes, **options):
    (result,) = results(name, ins, *shapes, **options)
    return result.tolist()


def spread(name, ins, shape, operand, place, **options):
    """The places of the result that one undefined element of one operand reaches."""
    call = call_of(ins, [shape], None, options)
    masks = [np.zeros(array.shape, bool) for array in call.ins]
    masks[operand][place] = True
    (reached,) = MEANINGS[name].spread(call, masks)
    return {tuple(place) for place in np.argwhere(np.broadcast_to(reached, shape)).tolist()}


def random(*shape, dtype=F32, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(0.25, 4, shape).astype(dtype)


def counting(rows, cols, dtype=np.int32):
    return np.arange(rows * cols, dtype=dtype).reshape(rows, cols)


def test_no_two_modules_define_one_operation():
    tables = [getattr(module, "ROWS", ()) for module in vars(operations).values()]
    assert sorted(name for table in tables for name in table) == sorted(MEANINGS)


def test_every_tile_op_has_a_meaning_or_is_known_to_lack_one():
    emitted = {form.operation or row.operation for row in ROWS for form in row.forms}
    lowered_to_others = set("bind_exponents extract gemv gemv_mx insert set_element".split())
    effects_only = set(
        "concat_counted histogram partial_argmax partial_argmin quantize_groups "
        "regroup_exponents".split()
    )
    known = lowered_to_others | effects_only
    assert emitted - set(MEANINGS) == known, "add a meaning in ascendir/sim/operations"


UNARY = {
    "abs": abs,
    "neg": operator.neg,
    "exp": math.exp,
    "log": math.log,
    "sqrt": math.sqrt,
    "recip": lambda x: 1 / x,
    "rsqrt": lambda x: x**-0.5,
}
BINARY = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "max": max,
    "min": min,
    "exp_diff": lambda a, b: math.exp(a - b),
}


@pytest.mark.parametrize("dtype", [F16, BF16])
@pytest.mark.parametrize("name", UNARY)
def test_narrow_floats_are_rounded_once(name, dtype):
    x = random(1, 40, dtype=dtype)
    assert run(name, [x]) == [[rounded(UNARY[name](value), dtype) for value in x[0].tolist()]]


@pytest.mark.parametrize("dtype", FORMATS)
@pytest.mark.parametrize(
    ("pattern", "shape", "names"),
    [
        ("{}", (3, 16), "add sub mul div max"),
        ("{}_scalar", (), "add sub mul div max min"),
        ("row_expand_{}", (3, 1), "sub mul div"),
        ("row_expand_{}", (3, 8), "sub mul div"),
        ("col_expand_{}", (1, 16), "add mul exp_diff"),
    ],
)
def test_the_second_operand_is_repeated(pattern, shape, names, dtype):
    a, b = random(3, 16, dtype=dtype), random(*shape, dtype=dtype, seed=1)
    table = np.atleast_2d(b).tolist()
    for name in names.split():
        for i, row in enumerate(run(pattern.format(name), [a, b])):
            others = table[i % len(table)]
            exact = [BINARY[name](float(a[i, j]), others[j % len(others)]) for j in range(16)]
            tolerance = 1e-6 if name == "exp_diff" else 0
            assert row == pytest.approx([rounded(x, dtype) for x in exact], rel=tolerance, abs=0)


def test_the_first_operand_may_be_the_repeated_one():
    assert run("row_expand_sub", [F32([[10, 20]]), F32([[1, 2, 3, 4]])], (1, 4)) == [[9, 18, 7, 16]]
    assert run("scalar_div", [F32(6), F32([[2, 4]])], (1, 2)) == [[3, 1.5]]


def test_a_scalar_takes_the_type_of_the_tile_first():
    assert run("mul_scalar", [F16([[3]]), F32(2049)]) == [[6144]]


def test_integers_wrap_and_their_division_truncates():
    assert run("add_scalar", [np.int16([[32767]]), np.int64(2)]) == [[-32767]]
    assert run("mul", [np.int32([[65536]])] * 2) == [[0]]
    assert run("row_sum", [np.int16([[30000, 30000]])], (1, 1)) == [[60000 - 65536]]
    dividends, divisors = np.int32([[7, -7, 7, -7, 5]]), np.int32([[2, 2, -2, -2, 0]])
    assert run("div", [dividends, divisors]) == [[3, -3, -3, 3, 0]]


def test_division_by_zero_gives_infinity_or_nan():
    ((infinite, undefined),) = run("div_scalar", [F16([[-1, 0]]), F16(0)])
    assert infinite == -math.inf and math.isnan(undefined)


def test_values_are_made_from_scalars_rows_and_columns():
    assert run("fill", [F32(1.5)], (2, 2), dtype=BF16) == [[1.5, 1.5]] * 2
    assert run("iota", [np.int32(5)], (1, 3)) == [[5, 6, 7]]
    assert run("iota", [np.int32(1)], (1, 3), dtype=np.uint16, descending=1) == [[1, 0, 65535]]
    assert run("row_expand", [F32([[1], [2]])], (2, 2)) == [[1, 1], [2, 2]]
    assert run("col_expand", [F32([[1, 2]])], (2, 2)) == [[1, 2], [1, 2]]


@pytest.mark.parametrize(("name", "formula"), [("sum", math.fsum), ("max", max)])
def test_reductions(name, formula):
    x = random(5, 70, dtype=F16)
    rows, cols = x.tolist(), x.T.tolist()
    assert run(f"row_{name}", [x], (5, 1)) == [[rounded(formula(row), F16)] for row in rows]
    assert run(f"col_{name}", [x], (1, 70)) == [[rounded(formula(col), F16) for col in cols]]


def test_a_pairwise_sum_adds_neighbours_first():
    x = F32([[2**24, 0], [0, 0], [1, 0], [1, 0], [0, 5]])
    assert run("col_sum", [x], (1, 2)) == [[2**24, 5]]
    assert run("col_sum", [x], (1, 2), pairwise=1) == [[2**24 + 2, 5]]


def test_a_reduction_of_nothing_gives_its_identity():
    assert run("row_sum", [np.empty((1, 0), F32)], (1, 1)) == [[0]]
    assert run("row_max", [np.empty((1, 0), F32)], (1, 1)) == [[-math.inf]]


def product(a, b):
    return [[sum(map(operator.mul, row, col)) for col in b.T.tolist()] for row in a.tolist()]


@pytest.mark.parametrize("dtype", FORMATS)
def test_matmul_accumulates_in_f32(dtype):
    a, b, start = random(3, 64, dtype=dtype), random(64, 5, dtype=dtype), random(3, 5)
    np.testing.assert_allclose(run("matmul", [a, b], (3, 5), dtype=F32), product(a, b), rtol=1e-6)
    np.testing.assert_allclose(run("matmul", [start, a, b]), start + product(a, b), rtol=1e-6)


def test_integer_matmul_is_exact_and_wraps():
    a, b = np.full((1, 4095), 127, np.int8), np.full((4095, 1), 127, np.int8)
    assert run("matmul", [a, b], (1, 1), dtype=np.int32) == [[4095 * 127 * 127]]
    assert run("matmul", [np.int32([[2**31 - 1]]), a, b]) == [[4095 * 127 * 127 - 1 - 2**31]]


@pytest.mark.parametrize(
    ("name", "operands", "shape"),
    [("matmul", 2, (96, 96)), ("row_sum", 1, (96, 1)), ("col_sum", 1, (1, 96)), ("exp", 1, None)],
)
def test_results_do_not_depend_on_the_layout(name, operands, shape):
    x = random(96, 96)
    layouts = [x, np.asfortranarray(x), x.repeat(2, 1)[:, ::2], x[:, ::-1].copy()[:, ::-1]]
    first, *others = (run(name, [layout] * operands, shape or x.shape) for layout in layouts)
    assert others == [first] * 3


def test_a_copy_goes_in_row_major_order_and_shares_memory():
    x = counting(2, 3)
    assert run("copy", [x.T], (1, 2, 3)) == [[[0, 3, 1], [4, 2, 5]]]
    assert np.shares_memory(results("copy", [x])[0], x)
    with pytest.raises(OperandError, match="2x3 elements to 2x2"):
        run("copy", [x], (2, 2))


def test_a_copy_out_of_the_accumulator_rounds_to_even_after_relu():
    assert run("copy", [F32([[-3, 257, 259]])], dtype=BF16, relu="normal") == [[0, 256, 260]]


@pytest.mark.parametrize(
    ("dtype", "pad", "value"),
    [(F16, "min", -math.inf), (BF16, "max", math.inf), (np.int8, "min", -128), (F32, "zero", 0)],
)
def test_padding(dtype, pad, value):
    x = np.ones((1, 2), dtype)
    body, tail = results("copy", [x], (1, 2), (1, 3), pad=pad)
    assert (body.tolist(), tail.tolist()) == ([[1, 1]], [[value] * 3])
    assert run("fill_pad", [x], (2, 3), pad=pad) == [[1, 1, value], [value] * 3]


def test_a_split_copy_gives_each_core_a_half():
    by_rows = results("copy", [counting(2, 2)], (1, 2), (1, 2), split="rows")
    by_cols = results("copy", [counting(2, 2)], (2, 1), (2, 1), split="cols")
    assert [half.tolist() for half in by_rows] == [[[0, 1]], [[2, 3]]]
    assert [half.tolist() for half in by_cols] == [[[0], [2]], [[1], [3]]]


def test_rearrangements():
    assert run("transpose", [counting(2, 3)], (3, 2)) == [[0, 3], [1, 4], [2, 5]]
    assert run("concat", [counting(2, 1), counting(2, 2)], (2, 3)) == [[0, 0, 1], [1, 2, 3]]
    assert run("gather", [F32([5, 6, 7]), np.int32([[2, 0]])], (1, 2)) == [[7, 5]]


@pytest.mark.parametrize("index", [-1, 3])
def test_a_gather_stays_in_its_table(index):
    with pytest.raises(OperandError, match=f"index {index} is outside"):
        run("gather", [F32([5, 6, 7]), np.int32([[0, index]])], (1, 2))


EDGES = [0, 0.5, 1.5, 2.5, 0.49999997, 257, 259, 2049, 2051, 65519, 65520, 3.4e38, 2**-25, 1e-40]


@pytest.mark.parametrize("mode", TO_WHOLE)
@pytest.mark.parametrize("dtype", [F16, BF16])
def test_narrowing_a_float(dtype, mode):
    x = F32([*EDGES, *random(20) ** 9])
    x = np.concatenate([x, -x])
    expected = [rounded(value, dtype, mode) for value in x.tolist()]
    assert run("convert", [x], dtype=dtype, round=mode) == expected
    assert run("convert", [F32([-math.inf])], dtype=dtype, round=mode) == [-math.inf]


@pytest.mark.parametrize("mode", TO_WHOLE)
def test_an_integer_becomes_a_float_with_one_rounding(mode):
    sizes = [2**24 + 1, 2**24 + 3, 2**60 + 1, 2**60 + 2**36 + 1, 2**60 + 2**36, 2**63 - 1]
    x = [*sizes, *(-size for size in sizes)]
    assert run("convert", [x], dtype=F32, round=mode) == [rounded(v, F32, mode) for v in x]


@pytest.mark.parametrize("mode", TO_WHOLE)
def test_a_float_becomes_a_whole_number(mode):
    x = F32([sign * edge for edge in EDGES for sign in (1, -1)])
    whole = [TO_WHOLE[mode](Fraction(value)) for value in x.tolist()]
    assert run("convert", [x], round=mode) == whole
    for bits in (8, 32, 64):
        limited = [max(-(2 ** (bits - 1)), min(value, 2 ** (bits - 1) - 1)) for value in whole]
        assert run("convert", [x], dtype=f"int{bits}", round=mode, saturate="on") == limited


def test_saturation_is_optional():
    assert run("convert", [F16([200, -129, math.nan])], dtype=np.int8) == [-56, 127, 0]
    assert run("convert", [np.int32([70000, -1])], dtype=np.uint16) == [70000 - 65536, 65535]
    assert run("convert", [np.int32([70000, -1])], dtype=np.uint16, saturate="on") == [65535, 0]
    assert run("convert", [F32([1e6])], dtype=F16, saturate="on") == [65504]


def records(pairs, dtype):
    data = b"".join(dtype(v).tobytes().ljust(4, b"\0") + i.to_bytes(4, "little") for v, i in pairs)
    return np.frombuffer(data, dtype)[None]


def descending(pairs):
    return sorted(pairs, key=lambda pair: (-pair[0], pair[1]))


def scored(count):
    return [(index * 7 % 11 - 5, index) for index in range(count)]


@pytest.mark.parametrize("dtype", [F16, F32])
def test_sort32_orders_each_run_and_breaks_ties_by_index(dtype):
    pairs = scored(40)[::-1]
    values, indices = zip(*pairs, strict=True)
    expected = records(descending(pairs[:32]) + descending(pairs[32:]), dtype)
    (result,) = results("sort32", [dtype([values] * 2), np.uint32([indices])], (2, expected.size))
    assert result.tobytes() == expected.tobytes() * 2


@pytest.mark.parametrize("dtype", [F16, F32])
def test_merging(dtype):
    pairs = scored(24)
    runs = [records(descending(pairs[start : start + 3]), dtype) for start in range(0, 24, 3)]
    expected = records(descending(pairs[:12]) + descending(pairs[12:]), dtype)
    (merged,) = results("merge_sort", [np.hstack(runs), np.int32(runs[0].size)])
    assert merged.tobytes() == expected.tobytes()
    best = records(descending(pairs[:9])[:5], dtype)
    assert results("merge_lists", runs[:3], best.shape)[0].tobytes() == best.tobytes()
    with pytest.raises(OperandError, match="not made of records"):
        run("merge_sort", [runs[0], np.int32(3)])


def test_merging_keeps_the_order_within_an_unsorted_list():
    lists = [records([(1, 0), (9, 1)], F32), records([(5, 2)], F32)]
    assert run("merge_lists", lists, (1, 6))[0][::2] == [5, 1, 9]


TILE = counting(2, 3)


@pytest.mark.parametrize(
    ("name", "ins", "shape", "operand", "place", "reached"),
    [
        ("add", [TILE, TILE], (2, 3), 1, (1, 2), {(1, 2)}),
        ("add_scalar", [TILE, 1], (2, 3), 0, (0, 1), {(0, 1)}),
        ("convert", [TILE], (2, 3), 0, (0, 1), {(0, 1)}),
        ("row_expand_mul", [TILE, counting(2, 2)], (2, 3), 1, (1, 0), {(1, 0), (1, 2)}),
        ("col_expand_add", [TILE, counting(1, 3)], (2, 3), 1, (0, 1), {(0, 1), (1, 1)}),
        ("row_max", [TILE], (2, 1), 0, (1, 2), {(1, 0)}),
        ("col_sum", [TILE], (1, 3), 0, (1, 2), {(0, 2)}),
        ("matmul", [TILE, TILE.T], (2, 2), 0, (1, 2), {(1, 0), (1, 1)}),
        ("matmul", [TILE, TILE.T], (2, 2), 1, (2, 0), {(0, 0), (1, 0)}),
        ("matmul", [counting(2, 2), TILE, TILE.T], (2, 2), 0, (0, 1), {(0, 1)}),
        ("copy", [TILE], (3, 2), 0, (1, 0), {(1, 1)}),
        ("transpose", [TILE], (3, 2), 0, (0, 2), {(2, 0)}),
        ("concat", [TILE, TILE], (2, 6), 1, (1, 0), {(1, 3)}),
        ("fill_pad", [TILE], (4, 4), 0, (1, 1), {(1, 1)}),
        ("gather", [np.arange(6), 5 - TILE], (2, 3), 0, 4, {(0, 1)}),
        ("gather", [np.arange(6), 5 - TILE], (2, 3), 1, (1, 1), {(1, 1)}),
        ("sort32", [counting(1, 34)] * 2, (1, 68), 0, (0, 33), {(0, j) for j in range(64, 68)}),
        ("merge_sort", [counting(1, 16), 2], (1, 16), 0, (0, 2), {(0, j) for j in range(8)}),
        ("merge_lists", [counting(1, 2), counting(1, 2) + 5], (1, 4), 0, (0, 1), {(0, 3)}),
    ],
)
def test_an_undefined_element_reaches_only_what_depends_on_it(
    name, ins, shape, operand, place, reached
):
    assert spread(name, ins, shape, operand, place) == reached
