"""Ops that a chip cannot execute are errors, in the checker and in a run. Their twins are not."""

import numpy as np
import pytest
from snippets import faults, load, op, text

import ascendir
from ascendir.dialects.pto import TILE_OPS
from ascendir.dialects.pto.tile_limits import LIMITS
from ascendir.text import parse_module

X, Y, Z = "[f32 8x64 @0]", "[f32 8x64 @2048]", "[f32 8x64 @4096]"
A, B = "[i32 8x64 @0]", "[i32 8x64 @2048]"
BITS = "[ui8 8x32 @4096]"
COLUMN = "[f32 8x1 @8192, blayout=col_major]"
ERROR, WARNING, FINE = {"bad-operand"}, {"bad-operand?"}, set()


def binary(name, element):
    return op(name, *(f"[{element} 8x64 @{address}]" for address in (0, 4096, 8192)))


def cast(source, dest, mode="RINT", at=4096):
    inner = f"{{rmode = #pto<round_mode {mode}>}}"
    return op("tcvt", f"[{source} 8x64 @0]", f"[{dest} 8x64 @{at}]", inner=inner)


CASES = [
    # Element types and layouts
    (binary("tadd", "bf16"), ERROR, FINE),
    (binary("tmul", "i8"), ERROR, ERROR),
    (binary("tdiv", "i32"), ERROR, FINE),
    (binary("taddrelu", "f32"), FINE, ERROR),
    (op("tadd", X, B, Z), ERROR, ERROR),
    (op("texp", A, B), ERROR, ERROR),
    (op("tabs", A, B), ERROR, FINE),
    (op("texp", COLUMN, COLUMN), ERROR, ERROR),
    (op("tcmp", A, B, BITS, inner="{cmpMode = #pto<cmp lt>}"), ERROR, FINE),
    (op("tcmp", A, B, BITS, inner="{cmpMode = #pto<cmp ne>}"), FINE, FINE),
    # Conversions
    (cast("f32", "i8"), ERROR, ERROR),
    (cast("i32", "f16"), FINE, ERROR),
    (cast("bf16", "f16"), ERROR, FINE),
    (cast("f32", "f16", "ODD"), FINE, FINE),
    (cast("f32", "bf16", "ODD"), WARNING, WARNING),
    # Ranges
    (op("tci", "%i", A), ERROR, ERROR),
    (op("textract", X, "%c0", "%c4", "[f32 8x32 @4096]"), ERROR, FINE),
    (op("textract", X, "%c4", "%c0", "[f32 4x64 @4096]"), FINE, FINE),
    # Overlap
    (op("trecip", X, X), ERROR, FINE),
    (op("tdivs", "%f", X, X), ERROR, FINE),
    (op("tdivs", X, "%f", X), FINE, FINE),
    (op("tands", A, "%i", A), ERROR, FINE),
    (op("tfmod", X, Y, Y), ERROR, FINE),
    (op("taddc", X, Y, Z, Z), ERROR, ERROR),
    (op("taddc", X, Y, Z, X), FINE, FINE),
    (op("texp", X, "[f32 8x64 @32]"), ERROR, ERROR),
    (cast("f32", "f16", at=0), FINE, FINE),
    (cast("f16", "f32", at=0), ERROR, ERROR),
    (op("trsqrt", X, "[f32 1x8 @0]", Y), ERROR, FINE),
    # The size of a tmp: a block for each of eight rows
    (op("trowexpandmul", X, COLUMN, "[f32 1x32 @4096]", Y), ERROR, FINE),
    (op("trowexpandmul", X, COLUMN, "[f32 1x64 @4096]", Y), FINE, FINE),
]


@pytest.mark.parametrize(("line", "on_a3", "on_a5"), CASES)
def test_checker_and_run_agree_on_what_a_chip_executes(line, on_a3, on_a5):
    for target, expected in (("a3", on_a3), ("a5", on_a5)):
        assert faults(target, line) == expected
        run = ascendir.run(parse_module(text(line)), {"n": 1}, target=target, data=False)
        codes = {each.code for each in run.findings}
        assert ("bad-operand" in codes) == bool(expected)


def test_every_op_has_its_limits():
    assert set(LIMITS) == set(TILE_OPS), "add the op to dialects/pto/tile_limits.py"


def test_overlap_is_followed_through_a_choice_of_address():
    def choice(first):
        return (
            "%is_odd = arith.cmpi eq, %n, %c1 : index",
            f"%one = arith.constant {first} : i64",
            "%other = arith.constant 2048 : i64",
            "%at = arith.select %is_odd, %one, %other : i64",
            op("trecip", X, "[f32 8x64 @%at]"),
        )

    assert (faults("a3", *choice(0)), faults("a3", *choice(4096))) == (ERROR, FINE)


def test_only_the_bytes_that_the_library_uses_of_a_tmp_are_written():
    root = op("trsqrt", X, Z, Y)
    assert faults("a3", op("tload", "%x", "[f32 8x64 @4128]"), root) == FINE
    assert faults("a3", op("tload", "%x", Z), root) == {"race"}


def test_a_cast_to_integers_without_a_mode_truncates():
    kernel = load(
        "a3", op("tload", "%x", X), cast("f32", "i32", "NONE", 2048), op("tstore", B, "%q")
    )
    kernel.apply("auto-sync")
    values = np.linspace(-9, 9, 512, dtype=np.float32)
    run = ascendir.run(parse_module(kernel.text()), {"x": values, "n": 1}, target="a3")
    assert np.array_equal(run.buffers["q"].ravel(), np.trunc(values))
