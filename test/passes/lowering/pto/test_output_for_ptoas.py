"""What the real PTOAS needs of our output, and what it takes that we must take too."""

import re

import pytest

import ascendir
from ascendir.dialects import pto
from ascendir.dialects.integers import constant_of
from ascendir.dialects.target import Core
from ascendir.passes.diagnostics import FindingsError
from ascendir.passes.lowering.pto.sections import declared_core

VIEW = "!pto.partition_tensor_view<16x16xf32>"
VEC = "!pto.tile_buf<vec, 16x16xf32>"
MAT = "!pto.tile_buf<mat, 16x16xf32, blayout=col_major, slayout=row_major>"
ACC = "!pto.tile_buf<acc, 16x32xf32, blayout=col_major, slayout=row_major, fractal=1024>"
ARGUMENTS = f"%a: {VIEW}, %b: {VIEW}, %n: index, %c: i1"
START = f"""
    %zero = arith.constant 0 : index
    %one = arith.constant 1 : index
    %v = pto.alloc_tile : {VEC}
    %m = pto.alloc_tile : {MAT}
"""
LOAD = f"pto.tload ins(%a : {VIEW}) outs(%v : {VEC})\n"
STORE = f"pto.tstore ins(%v : {VEC}) outs(%a : {VIEW})\n"
VECTOR = LOAD + f"pto.tneg ins(%v : {VEC}) outs(%v : {VEC})\n" + STORE
CUBE = (
    f"pto.tload ins(%b : {VIEW}) outs(%m : {MAT})\npto.tstore ins(%m : {MAT}) outs(%b : {VIEW})\n"
)
SCALARS = f"""%x = pto.tgetval ins(%v, %zero : {VEC}, index) outs : f32
    pto.tadds ins(%v, %x : {VEC}, f32) outs(%v : {VEC})
"""


def function(body, name="k", visibility=""):
    return f"func.func {visibility} @{name}({ARGUMENTS}) {{{START}{body}\nreturn\n}}\n"


def helper(body, name):
    return function(body, name, "private")


def call(name):
    return f"func.call @{name}(%a, %b, %n, %c) : ({VIEW}, {VIEW}, index, i1) -> ()\n"


def loop(body, counter="%i"):
    return f"scf.for {counter} = %zero to %n step %one {{\n{body}}}\n"


def section(core, body):
    return f"pto.section.{core} {{\n{body}}}\n"


def synchronized(text):
    kernel = ascendir.load("k.pto", text=text)
    kernel.apply("auto-sync")
    return kernel


BOTH = {Core.CUBE, Core.VECTOR}
WITHOUT_KIND = {
    "vector": (function(VECTOR), {Core.VECTOR}),
    "cube": (function(loop(CUBE)), {Core.CUBE}),
    "a kernel of each kind": (function(VECTOR) + function(CUBE, "other"), BOTH),
    "both in a row": (function(VECTOR + CUBE), BOTH),
    "a loop for each": (function(loop(VECTOR) + loop(CUBE)), BOTH),
    "a loop beside a section": (function(section("cube", CUBE) + loop(VECTOR)), BOTH),
    "beside a section of its kind": (
        function(section("vector", LOAD) + loop(VECTOR)),
        {Core.VECTOR},
    ),
    "a result used after a flag": (function(CUBE + LOAD + SCALARS + STORE), BOTH),
    "flags in a helper": (helper(VECTOR, "f") + function(loop(call("f"))), {Core.VECTOR}),
    "a helper of each kind": (
        helper(VECTOR, "f") + helper(CUBE, "g") + function(loop(call("f")) + loop(call("g"))),
        BOTH,
    ),
    "a helper in a section": (
        helper(VECTOR, "f") + function(section("vector", call("f")) + section("cube", CUBE)),
        BOTH,
    ),
    "a helper with a kind, in a loop with work": (
        helper(VECTOR, "f").replace(
            ") {", ") attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {", 1
        )
        + function(loop(VECTOR + call("f"))),
        {Core.VECTOR},
    ),
}


@pytest.mark.parametrize("name", WITHOUT_KIND)
def test_every_flag_says_which_core_runs_it(name):
    text, cores = WITHOUT_KIND[name]
    kernel = synchronized(text)
    ops = list(kernel.module.walk())
    assert {declared_core(op) for op in ops if isinstance(op, pto.FlagOp)} == cores
    for inner in (op for op in ops if isinstance(op, pto.SectionOp)):
        # PTOAS cannot wrap a loop that has both a section and tile ops outside it.
        around = inner.parent_op()
        beside = [op for op in inner.parent.ops if isinstance(op, pto.TileOp)]
        assert around.name == "func.func" or declared_core(around) or not beside
        assert not isinstance(around, pto.SectionOp)
    again = synchronized(kernel.text())
    assert again.text() == kernel.text() and again.check() == []


def test_the_kind_goes_where_ptoas_would_put_it():
    """On a function it guards the C++, which PTOAS alone does only where the kinds differ."""
    alone = synchronized(function(VECTOR)).module
    assert [pto.only_core(op) for op in (alone, *alone.ops)] == [Core.VECTOR, None]
    two = synchronized(function(VECTOR) + function(CUBE, "other")).module
    assert [pto.only_core(op) for op in (two, *two.ops)] == [None, Core.VECTOR, Core.CUBE]


def test_our_sections_do_not_hide_data_that_passes_between_the_cores():
    text = function(loop(VECTOR) + loop(CUBE.replace("%b", "%a")))
    findings = ascendir.load("k.pto", text=text).apply("auto-sync")
    assert [finding.code for finding in findings] == ["handshake"]


BIG = "!pto.tile_buf<vec, 128x256xf32>"


def accumulates(name, tile=BIG):
    """Whether the tile is written before it is read, no pass can tell."""
    fill = f"scf.if %c {{\npto.tabs ins({name} : {tile}) outs({name} : {tile})\n}}\n"
    return f"{name} = pto.alloc_tile : {tile}\n" + loop(fill, "%j")


def addresses(text):
    kernel = ascendir.load("k.pto", text=text)
    kernel.apply("place-tiles")
    tiles = (op for op in kernel.module.walk() if isinstance(op, pto.AllocTileOp))
    return {op.result.name_hint: constant_of(op.addr) for op in tiles}


def test_tiles_that_a_loop_allocates_in_turn_share_their_bytes_if_they_must():
    placed = addresses(function(loop(accumulates("%p") + accumulates("%q"))))
    assert placed["p"] == placed["q"]


def test_with_room_they_keep_their_data_for_the_next_iteration():
    placed = addresses(function(loop(accumulates("%p", VEC) + accumulates("%q", VEC))))
    assert placed["p"] != placed["q"]


def test_a_tile_whose_handle_goes_to_the_next_iteration_stays_live():
    body = f"""%last = scf.for %i = %zero to %n step %one iter_args(%old = %first) -> ({BIG}) {{
        pto.tabs ins(%old : {BIG}) outs(%old : {BIG})
        {accumulates("%p")}{accumulates("%q")}
        scf.yield %p : {BIG}
    }}"""
    with pytest.raises(FindingsError, match="memory-overflow"):
        addresses(function(f"%first = pto.declare_tile -> {BIG}\n{body}"))


def test_a_pop_ends_what_its_tile_held():
    pops = "".join(
        f"pto.tpop({name}, %pipe : {BIG}, !pto.pipe) {{split = 0}}\n"
        f"pto.tabs ins({name} : {BIG}) outs({name} : {BIG})\n"
        for name in ("%p", "%q")
    )
    body = f"""%at = arith.constant 0 : i32
        %pipe = pto.initialize_l2l_pipe {{dir_mask = 1, slot_size = 64, slot_num = 1}}
            (%at : i32) -> !pto.pipe
        %p = pto.alloc_tile : {BIG}
        %q = pto.alloc_tile : {BIG}
        {loop(pops)}"""
    placed = addresses(function(body))
    assert placed["p"] == placed["q"]


@pytest.mark.parametrize(
    "spelled",
    [
        "!pto.partition_tensor_view<8 x 8 x f32>",
        "!pto.tensor_view<? x\t?x  f32>",
        "!pto.tile_buf<vec, 8 x 16 x f32, valid=4 x ?>",
        "!pto.multi_tile_buf<vec, 8x16x f32, count=2>",
        "!pto.local_array<4 x\ni32>",
        "memref<256 x i64>",
        "vector<4 x i16>",
    ],
)
def test_a_shape_may_have_spaces(spelled):
    def read(text):
        return ascendir.load("k.pto", text=f"func.func private @f({text})").text()

    assert read(spelled) == read(re.sub(r"\s", "", spelled))


QUANTIZED = "!pto.tile_buf<mat, 16x32xi8, blayout=col_major, slayout=row_major>"
QUEUE = "{{dir_mask = 1, slot_size = 1024, slot_num = 4{}}}"
THROUGH_GM = f"%p = pto.initialize_l2g2l_pipe {QUEUE} (%g : !pto.ptr<f32>, %at : i32) -> !pto.pipe"
DIRECT = f"%p = pto.initialize_l2l_pipe {QUEUE} (%at : i32) -> !pto.pipe"
FORMS = {
    f"pto.tmov ins(%s : {ACC}, %q : i64) outs(%d : {QUANTIZED})": True,
    f"pto.tmov ins(%s : {ACC}) outs(%d : {QUANTIZED})": False,
    THROUGH_GM.format(", flag_base = 2"): True,
    THROUGH_GM.format(", nosplit = true"): True,
    THROUGH_GM.format(", local_slot_num = 2, nosplit = true"): True,
    THROUGH_GM.format(", local_slot_num = 2, flag_base = 2"): False,
    THROUGH_GM.format(""): False,
    DIRECT.format(", nosplit = true"): True,
    DIRECT.format(", flag_base = 2, nosplit = true"): False,
}


def with_operands(op):
    arguments = f"%s: {ACC}, %d: {QUANTIZED}, %q: i64, %g: !pto.ptr<f32>, %at: i32"
    return f"func.func @k({arguments}) {{\n{op}\nreturn\n}}"


@pytest.mark.parametrize("op", FORMS)
def test_a_clause_after_an_absent_one_takes_the_generic_form(op):
    kernel = ascendir.load("k.pto", text=with_operands(op))
    assert ('"pto.' in kernel.text()) == FORMS[op]
    assert ascendir.load("k.pto", text=kernel.text()).module.is_structurally_equivalent(
        kernel.module
    )


@pytest.mark.parametrize(
    ("op", "sizes"),
    [
        (f"pto.trowsum ins(%v : {VEC}) outs(%v : {VEC})", "1, 0, 1"),
        (f"pto.txor ins(%v, %v, %v : {VEC}, {VEC}, {VEC}) outs(%v : {VEC})", "1, 1, 1, 1"),
        (f"pto.tcolsum ins(%v : {VEC}) outs(%v : {VEC})", None),
        (f"pto.trsqrt ins(%v : {VEC}) outs(%v : {VEC})", None),
    ],
)
def test_the_generic_form_counts_operands_where_ptoas_does(op, sizes):
    kernel = ascendir.load("k.pto", text=function(op))
    generic = kernel.ir(generic=True)
    (line,) = (line for line in generic.splitlines() if op.split()[0] in line)
    assert re.findall(r"operandSegmentSizes = array<i32: (.*?)>", line) == [sizes] * bool(sizes)
    assert ascendir.load("k.pto", text=generic).text() == kernel.text()


def row_sum(address="", tmp=False):
    sums = "!pto.tile_buf<vec, 16x1xf32, blayout=col_major>"
    ins = f"%v, %w : {VEC}, {VEC}" if tmp else f"%v : {VEC}"
    tiles = "".join(
        f"%at{name} = arith.constant {1024 * place} : i64\n"
        f"%{name} = pto.alloc_tile {address and f'addr = %at{name}'} : {tile}\n"
        for place, (name, tile) in enumerate({"v": VEC, "w": VEC, "s": sums}.items())
    )
    work = f"{LOAD}pto.trowsum ins({ins}) outs(%s : {sums})"
    return f"func.func @k({ARGUMENTS}) {{\n{tiles}{work}\nreturn\n}}"


@pytest.mark.parametrize(
    ("text", "target", "codes"),
    [
        (row_sum("addressed"), "a3", ["missing-scratch"]),
        (row_sum("addressed"), "a5", []),
        (row_sum("addressed", tmp=True), "a3", []),
        (row_sum(), "a3", []),
    ],
    ids=["addressed", "a5", "given", "added"],
)
def test_a_scratch_tile_that_ptoas_demands_is_missed(text, target, codes):
    findings = ascendir.load("k.pto", text=text, target=target).apply("auto-sync")
    assert [finding.code for finding in findings] == codes
