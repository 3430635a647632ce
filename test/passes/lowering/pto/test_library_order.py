"""A library op gives no order that its routine lacks, and takes the ids that its routine takes."""

import pytest

from ascendir.passes.diagnostics import Code
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.prune_sync import PruneSyncPass
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.text import parse_module, print_module

KERNEL = """
!tile = !pto.tile_buf<vec, 2x64xf32>
!ids = !pto.tile_buf<vec, 1x8xi32, valid=1x2>
!open = !pto.tile_buf<vec, 2x64xf32, valid=?x?>
!l1 = !pto.tile_buf<mat, 2x64xf32>
!part = !pto.partition_tensor_view<2x64xf32>
!long = !pto.partition_tensor_view<16x64xf32>
!some = !pto.partition_tensor_view<?x64xf32>
!session = !pto.async_session
!event = !pto.async_event
func.func @k(%x: !part, %y: !part, %z: !part, %p: !long, %q: !long, %r: !some, %s: !some,
             %work: !pto.ptr<i8>, %v: f32, %n: index, %c: i1) {{
  {}
  %a = pto.alloc_tile addr = %at0 : !tile
  %b = pto.alloc_tile addr = %at1 : !tile
  %i = pto.alloc_tile addr = %at2 : !ids
  {}
  return
}}
{}
"""
CONSTANTS = [
    *(f"%at{n} = arith.constant {1024 * n} : i64" for n in range(5)),
    *(f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 5, 8)),
]
DRAIN = "pto.barrier <PIPE_ALL>"
EXP = "pto.texp ins(%b : !tile) outs(%b : !tile)"
STORE = "pto.tstore ins(%b : !tile) outs(%z : !part)"
SESSION = "%h = pto.comm.build_async_session(%a, %work : !tile, !pto.ptr<i8>) -> !session"
WAIT = "%done = pto.comm.wait_async_event(%e, %h : !event, !session) -> i1"


def kernel(*lines, rest=""):
    return parse_module(KERNEL.format("\n".join(CONSTANTS), "\n".join(lines), rest), "k.pto")


def faults(*lines, rest="", target="a3"):
    findings = VerifySyncPass(target).run(kernel(*lines, rest=rest))
    return {finding.code for finding in findings} - {Code.PROVED, Code.UNDEFINED_DATA}


def flag(source, destination, number=0):
    pipes = f"<PIPE_{source}>, <PIPE_{destination}>, <EVENT_ID{number}>"
    return f"pto.set_flag[{pipes}]", f"pto.wait_flag[{pipes}]"


def load(view, tile="%b", kind="!tile"):
    return f"pto.tload ins({view} : !part) outs({tile} : {kind})"


def transfer(name, views, kind):
    return f"pto.comm.{name}({views}, buf(%a) : {kind}, {kind}, !tile)"


def start(name):
    return f"%e = pto.comm.{name}_async(%y, %x, %h : !part, !part, !session) -> !event"


@pytest.mark.parametrize(
    ("target", "op", "drains"),
    [
        ("a3", transfer("tput", "%y, %x", "!part"), False),
        ("a3", transfer("tput", "%q, %p", "!long"), True),
        ("a3", transfer("tget", "%y, %x", "!part"), True),
        ("a3", transfer("tget", "%s, %r", "!some"), False),
        ("a3", f"{start('tput')}\n{WAIT}", True),
        ("a5", f"{start('tput')}\n{WAIT}", False),
        ("a5", f"{start('tget')}\n{WAIT}", True),
    ],
)
def test_a_transfer_stands_in_for_a_barrier_only_if_it_has_one(target, op, drains):
    assert faults(SESSION, EXP, op, STORE, target=target) == (set() if drains else {Code.RACE})
    module = kernel(SESSION, EXP, DRAIN + " {mine}", op, STORE, DRAIN)
    PruneSyncPass(target=target).run(module)
    assert drains or "mine" in print_module(module)


@pytest.mark.parametrize(("views", "kind"), [("%y, %x", "!part"), ("%q, %p", "!long")])
def test_a_long_transfer_takes_an_id_for_each_half_of_its_tile(views, kind):
    up, down = flag("MTE3", "MTE2", 1)
    found = faults(up, transfer("tput", views, kind), down)
    assert found == ({Code.FLAG_REUSE} if kind == "!long" else set())


@pytest.mark.parametrize(
    ("earlier", "pipes"),
    [
        ("pto.tsetval ins(%c0, %v : index, f32) outs(%b : !tile)", ("S", "MTE2")),
        (load("%x"), ("MTE2", "S")),
    ],
)
def test_a_zeroing_row_gather_writes_on_two_pipes_before_its_flags_to_them(earlier, pipes):
    gather = (
        "pto.mgather ins(%p, %i : !long, !ids) outs(%b : !tile) "
        "{coalesce = #pto<coalesce row>, gatherOob = #pto<gather_oob zero>}"
    )
    assert faults(earlier, "pto.barrier <PIPE_MTE2>", gather) == {Code.RACE}
    assert faults(earlier, *flag(*pipes), gather, STORE) == set()


@pytest.mark.parametrize(("cols", "aligned"), [("%c8", True), ("%c5", False), ("%n", False)])
def test_an_unaligned_concat_ends_on_the_scalar_unit(cols, aligned):
    concat = f"""
    %l = pto.alloc_tile addr = %at3 valid_row = %c2 valid_col = {cols} : !open
    %m = pto.alloc_tile addr = %at4 valid_row = %c2 valid_col = %c8 : !open
    pto.tconcat ins(%l, %m : !open, !open) outs(%b : !tile)
    """
    up, down = flag("MTE2", "S")
    assert faults(up, concat, down) == (set() if aligned else {Code.FLAG_REUSE})
    assert bool(faults(concat, *flag("V", "MTE3"), STORE)) is not aligned
    assert faults(up, concat, down, *flag("V", "MTE3"), STORE, target="a5") == set()
    assert AutoSyncPass("a3").run(kernel(concat, STORE)) == []


HELPERS = f"""
func.func private @read(%from: !part, %to: !tile) {{
  {load("%from", "%to")}
  return
}}
func.func private @fetch(%y: !part, %x: !part, %h: !session) -> !event {{
  {start("tget")}
  return %e : !event
}}
func.func private @await(%e: !event, %h: !session) {{
  {WAIT}
  return
}}
"""
FETCH = "%e = func.call @fetch(%y, %x, %h) : (!part, !part, !session) -> !event"
AWAIT = "func.call @await(%e, %h) : (!event, !session) -> ()"
LOOP = "scf.for %j = %c0 to %n step %c1 {"


def read(view):
    return f"func.call @read({view}, %b) : (!part, !tile) -> ()"


def used_helpers(lines):
    functions = HELPERS.split("func.func")[1:]
    names = (each[each.index("@") : each.index("(")] for each in functions)
    used = (each for each, name in zip(functions, names, strict=True) if name in "".join(lines))
    return "".join(f"func.func{each}" for each in used)


@pytest.mark.parametrize(
    ("lines", "warns"),
    [
        ([start("tget"), read("%y"), WAIT], True),
        ([start("tget"), read("%z"), WAIT, read("%y")], False),
        ([FETCH, load("%y"), WAIT], True),
        ([read("%y"), FETCH, AWAIT, load("%y")], False),
        ([FETCH, "scf.if %c {", AWAIT, "}", load("%y")], True),
        ([LOOP, read("%y"), FETCH, "}"], True),
        ([LOOP, read("%y"), FETCH, AWAIT, "}"], False),
        ([FETCH, "%w = arith.select %c, %y, %z : !part", load("%w"), WAIT], True),
        (
            [
                FETCH,
                "%w = scf.for %j = %c0 to %n step %c1 iter_args(%u = %z) -> (!part) {",
                *(load("%u"), "scf.yield %y : !part", "}", WAIT),
            ],
            True,
        ),
    ],
)
def test_a_copy_in_flight_is_followed_through_calls_and_choices(lines, warns):
    findings = AutoSyncPass("a3").run(kernel(SESSION, *lines, rest=used_helpers(lines)))
    assert ["may still be copying" in each.message for each in findings] == [True] * warns


@pytest.mark.parametrize(("view", "warns"), [("%y", True), ("%z", False)])
def test_unsignalled_sharing_is_followed_into_a_callee(view, warns):
    cube = "%m = pto.alloc_tile addr = %at0 : !l1\npto.tstore ins(%m : !l1) outs(%y : !part)"
    lines = [cube, read(view)]
    assert faults(*lines, rest=used_helpers(lines)) == ({Code.RACE} if warns else set())


@pytest.mark.parametrize(
    "clauses",
    [
        "pad_mode = <PadValue> pad_value = %v : f32",
        "left_padding_num = %c1 : index init_out_buffer = true init_condition = %c : i1",
        "pad_mode = #pto.padmode<PadNull> right_padding_num = %n : index",
    ],
)
def test_a_load_keeps_its_clauses_and_its_hazards(clauses):
    line = f"{load('%x')} {clauses}"
    printed = print_module(kernel(line))
    assert all(word in printed for word in clauses.split())
    assert print_module(parse_module(printed)) == printed
    assert faults(line, STORE) == {Code.RACE}


def test_pypto_writes_a_scaled_store_without_types():
    acc = "!pto.tile_buf<acc, 16x64xf32, blayout=col_major, slayout=row_major, fractal=1024>"
    scales = "!pto.tile_buf<scaling, 1x64xui64>"
    tiles = f"%t = pto.alloc_tile : {acc}\n%f = pto.alloc_tile : {scales}"
    typed = kernel(tiles, f"pto.tstore.fp ins(%t, %f : {acc}, {scales}) outs(%p : !long)")
    assert print_module(kernel(tiles, "pto.tstore.fp ins(%t, %f) outs(%p)")) == print_module(typed)
