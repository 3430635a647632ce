"""`canonicalize`, `cse` and `dce` leave what a kernel does, and what is found in it, as it was."""

import itertools
import tomllib
from pathlib import Path

import pytest
from corpus import prepare
from xdsl.dialects import arith

import ascendir
from ascendir.dialects.location import position_of
from ascendir.passes.lowering import is_ascendc

EXAMPLES = Path(__file__).parents[3] / "examples"
CLEANUP = "canonicalize,cse,dce"


def behaviour(kernel, launch):
    findings = [(each.code, each.position) for each in kernel.check()]
    run = prepare(kernel.module.clone(), launch, auto_sync=is_ascendc(kernel.module)).run()
    bits = {name: array.tobytes() for name, array in run.buffers.items()}
    return findings, [each.code for each in run.findings], bits


def assert_unchanged(path, launch, *before):
    kernel = ascendir.load(path)
    kernel.apply("auto-sync", *before)
    expected = behaviour(kernel, launch)
    kernel.apply(CLEANUP)
    assert behaviour(kernel, launch) == expected
    assert any(map(any, expected[2].values()))
    assert ascendir.load(path.name, text=kernel.ir()).ir() == kernel.ir()


@pytest.mark.parametrize("before", [(), ("lower-to-aicore",)], ids=["source", "lowered"])
@pytest.mark.parametrize("name", ["double_buffer.pto", "queued_add.mlir"])
def test_an_example_keeps_its_verdict_and_its_bits(name, before):
    path = EXAMPLES / name
    assert_unchanged(path, tomllib.loads(path.with_suffix(".toml").read_text()), *before)


def test_a_race_keeps_its_position():
    kernel = ascendir.load(EXAMPLES / "double_buffer.pto")
    kernel.apply("place-tiles")
    races = [(each.code, each.position) for each in kernel.check()]
    kernel.apply(CLEANUP)
    assert races
    assert [(each.code, each.position) for each in kernel.check()] == races


def test_a_kernel_stays_mixed_without_its_tests_of_the_core():
    text = """func.func @k() attributes {ascendc.global} {
      %cube = ascendc.ascend_is_aic : i1
      %vector = ascendc.ascend_is_aiv : i1
      return
    }"""
    kernel = ascendir.load("k.mlir", text=text)
    kernel.apply("dce")
    assert "ascend_is" not in kernel.ir()
    assert 'ascendc.kernel_type = "mix"' in kernel.ir()


def folded(lines, result_type):
    body = "\n".join(lines)
    text = f"func.func @k() -> {result_type} {{\n{body}\nreturn %r : {result_type}\n}}"
    kernel = ascendir.load("k.mlir", text=text)
    kernel.apply("canonicalize")
    return list(kernel.module.walk())[-1].operands[0].owner


def test_a_folded_constant_stands_where_its_op_stood():
    op = folded(["%a = arith.constant 3 : i32", "%r = arith.muli %a, %a : i32"], "i32")
    assert (op.value.value.data, position_of(op).line) == (9, 3)


def signed(number):
    return (number + 128) % 256 - 128


def toward_zero(a, b):
    return int(a / b)


FORMULAS = {
    "addi": lambda a, b: a + b,
    "subi": lambda a, b: a - b,
    "muli": lambda a, b: a * b,
    "divsi": toward_zero,
    "remsi": lambda a, b: a - b * toward_zero(a, b),
    "divui": lambda a, b: (a % 256) // (b % 256),
    "remui": lambda a, b: (a % 256) % (b % 256),
    "minsi": min,
    "cmpi slt,": lambda a, b: -(a < b),
    "cmpi uge,": lambda a, b: -(a % 256 >= b % 256),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_folding_respects_sign_and_width(name):
    result_type, folds = "i1" if "cmpi" in name else "i8", 0
    for a, b in itertools.product((-128, -7, 0, 100), (-2, 1, 100)):
        constants = [f"%a = arith.constant {a} : i8", f"%b = arith.constant {b} : i8"]
        op = folded([*constants, f"%r = arith.{name} %a, %b : i8"], result_type)
        if isinstance(op, arith.ConstantOp):
            assert op.value.value.data == signed(FORMULAS[name](a, b)), (a, b)
            folds += 1
    assert folds >= 4


def test_a_division_by_zero_is_left_for_the_run_to_report():
    op = folded(["%a = arith.constant 0 : i32", "%r = arith.divsi %a, %a : i32"], "i32")
    assert isinstance(op, arith.DivSIOp)


def test_an_index_that_folds_out_of_range_is_an_error_at_its_op():
    lines = [
        "%one = arith.constant 1 : index",
        "%ids = pto.declare_eventid_array -> !pto.eventid_array<2>",
        "%two = arith.addi %one, %one : index",
        "%r = pto.eventid_array_get %ids[%two] : !pto.eventid_array<2>",
    ]
    with pytest.raises(ascendir.FindingsError, match=r"k.mlir:5:.*there is no element 2"):
        folded(lines, "index")


def test_a_float_that_overflows_folds_to_infinity():
    op = folded(["%a = arith.constant 6.0e4 : f16", "%r = arith.mulf %a, %a : f16"], "f16")
    assert op.value.value.data == float("inf")
