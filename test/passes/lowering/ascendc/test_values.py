"""Pointers, arrays on the stack, casts and tiling structs."""

import numpy as np
import pytest
from kernel_text import KernelText

from ascendir.passes.diagnostics import FindingsError

GM = "memref<?xi32, 22>"
INNER = '!emitasc.py_struct<"Inner", [i32], ["rows"]>'
TILING = (
    f'!emitasc.py_struct<"Tiling", [i32, ui32, f32, {INNER}], ["unread", "n", "scale", "inner"]>'
)


def store(k, value, place):
    index = k.define(f"arith.constant {place} : index", "index")
    k.lines.append(f"memref.store {value}, %y[{index}] : {GM}")


def cast(k, value, to):
    return k.define(f"emitc.cast {value} : {k.types[value]} to {to}", to)


def results(k, count, **args):
    k.lines.append("ascendc.data_sync_barrier")
    return k.run(y=np.zeros(count, np.int32), **args)["y"].tolist()


def test_a_pointer_keeps_its_place_through_an_integer():
    k = KernelText(x="i8*", y="i32*", i="index")
    k.lines += [
        'emitc.include <"cstdint">',
        "%later = emitasc.ptr_offset %x[4] : memref<?xi8, 22>, memref<?xi8, 22>",
        "%address = emitasc.reinterpret_cast %later : memref<?xi8, 22> to ui64",
        f"%words = emitasc.reinterpret_cast %address : ui64 to {GM}",
        f"%chosen = emitasc.ptr_offset %words[%i] : {GM}, {GM}",
        f"%first = emitasc.dereference %chosen : {GM}, i32",
        f"%second = memref.load %chosen[%i] : {GM}",
    ]
    store(k, "%first", 0)
    store(k, "%second", 1)
    assert results(k, 2, x=np.arange(8, dtype=np.int32).view(np.int8), i=2) == [3, 5]


def test_arrays_on_the_stack_lie_apart_and_have_bounds():
    k = KernelText(y="i32*", i="index", n="i32")
    k.lines += [
        "%one = arith.constant 1 : index",
        "%table = memref.alloca() : memref<2x3xi32>",
        "%fixed = emitasc.variable 7 : i32, memref<1xi32>",
        "%given = emitasc.variable %n : i32, memref<1xi32>",
        "memref.store %n, %table[%one, %i] : memref<2x3xi32>",
        "%kept = memref.load %table[%one, %i] : memref<2x3xi32>",
        "%seven = emitasc.dereference %fixed : memref<1xi32>, i32",
        "%same = emitasc.dereference %given : memref<1xi32>, i32",
    ]
    for place, value in enumerate(["%kept", "%seven", "%same"]):
        store(k, value, place)
    assert results(k, 3, i=2, n=5) == [5, 7, 5]
    k.run({"out-of-bounds"}, i=3, n=5)


@pytest.mark.parametrize(
    ("through", "expected"),
    [("ui8", 254), ("i8", -2), ("ui16", 65534), ("f16", -2), ("i1", 1), ("ui64", -2)],
)
@pytest.mark.parametrize("is_known", [True, False])
def test_casts_follow_c(through, expected, is_known):
    k = KernelText(y="i32*", n="i32")
    known = k.define('"emitc.constant"() <{value = -2 : si32}> : () -> si32', "si32")
    store(k, cast(k, cast(k, known if is_known else "%n", through), "i32"), 0)
    assert results(k, 1, n=-2) == [expected]


@pytest.mark.parametrize(("n", "scale"), [(0, 2), (1, 9)])
def test_the_tiling_fields_that_are_read_become_parameters(n, scale):
    k = KernelText(y="i32*", tiling=f"{TILING}*", n="i1")
    k.lines.append(f"emitasc.declare_py_struct {TILING}")
    tiling = k.define(f"emitasc.copy_struct %tiling : {k.types['%tiling']}, {TILING}", TILING)
    k.lines.append("scf.if %n {")
    k.set_member(tiling, "scale", 9.5)
    k.lines.append("}")
    store(k, cast(k, k.member(tiling, "n", "ui32"), "i32"), 0)
    store(k, cast(k, k.member(tiling, "scale", "f32"), "i32"), 1)
    store(k, k.member(k.member(tiling, "inner", INNER), "rows", "i32"), 2)
    fields = {"tiling.n": 4, "scale": 2.5, "inner.rows": 6}
    assert results(k, 3, n=n, **fields) == [4, scale, 6]


@pytest.mark.parametrize(
    "op", ['emitasc.verbatim "Odd();"', 'emitasc.call_opaque "Odd"() : () -> ()']
)
def test_opaque_code_is_refused_by_name(op):
    k = KernelText()
    k.lines.append(op)
    with pytest.raises(FindingsError) as refusal:
        k.codes()
    assert "Odd" in refusal.value.findings[0].message
