"""What `--prune-sync` and `--resync` take away, and what they owe to other cores and the caller."""

import pytest

from ascendir.passes.diagnostics import Code, FindingsError
from ascendir.passes.options import DEFAULTS
from ascendir.passes.sync.build import build
from ascendir.passes.sync.remove.redundancy import individually_redundant, redundant_ops
from ascendir.passes.transforms.prune_sync import PruneSyncPass
from ascendir.passes.transforms.resync import ResyncPass
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.text import parse_module, print_module

KERNEL = """
!tile = !pto.tile_buf<vec, 8x64xf32>
!block = !pto.partition_tensor_view<8x64xf32>
!word = !pto.partition_tensor_view<1x1xi32>
func.func @k(%x: !block, %y: !block, %z: !block, %w: !word, %v: i32, %n: index, %c: i1) {{
  %low = arith.constant 0 : i64
  %high = arith.constant 4096 : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = pto.alloc_tile addr = %low : !tile
  %b = pto.alloc_tile addr = %high : !tile
  {}
  return
}}
{}
"""
LOAD = "pto.tload ins(%x : !block) outs(%a : !tile)"
LOAD_B = "pto.tload ins(%x : !block) outs(%b : !tile)"
EXP = "pto.texp ins(%a : !tile) outs(%a : !tile)"
STORE = "pto.tstore ins(%a : !tile) outs(%y : !block)"
STORE_B = "pto.tstore ins(%b : !tile) outs(%z : !block)"
NOTIFY = "pto.comm.tnotify(%w, %v : !word, i32) {notifyOp = #pto<notify_op set>}"
POLL = "pto.comm.twait(%w, %v : !word, i32) {cmp = #pto<wait_cmp eq>}"
FLUSH = "pto.cmo.cacheinvalid all #pto.address_space<gm>"
LOOP = "scf.for %i = %c0 to %n step %c1 {"


def barrier(pipe):
    return f"pto.barrier <PIPE_{pipe}>"


def half(verb, source, destination):
    return f"pto.{verb}_flag[<PIPE_{source}>, <PIPE_{destination}>, <EVENT_ID4>]"


def flag(source, destination):
    return f"{half('set', source, destination)}\n{half('wait', source, destination)}"


def signal(pipe):
    return f"pto.sync.set <PIPE_{pipe}>, 1"


def locked(kind):
    return [f"pto.{verb}_buf[#pto.pipe_event_type<{kind}>, 0, 0]" for verb in ("get", "rls")]


CLOSE = barrier("ALL")


def kernel(*lines, rest=""):
    return parse_module(KERNEL.format("\n".join(lines), rest), "k.pto")


def marked(before, sync, after):
    """A kernel in which the sync in question can be found again."""
    return kernel(*before, *(f"{line} {{mine}}" for line in sync.splitlines()), *after)


def count_marked(module):
    return print_module(module).count("mine")


@pytest.mark.parametrize("sync_pass", [PruneSyncPass, ResyncPass])
@pytest.mark.parametrize(
    ("before", "sync", "after"),
    [
        ([STORE], flag("MTE3", "V"), [signal("V"), CLOSE]),
        ([LOAD], flag("MTE2", "MTE3"), [signal("MTE3"), CLOSE]),
        ([STORE], barrier("MTE3"), [signal("MTE3"), CLOSE]),
        ([STORE], flag("MTE3", "S"), [NOTIFY, CLOSE]),
        ([STORE], barrier("MTE3"), [NOTIFY, CLOSE]),
        ([STORE], barrier("ALL"), [STORE_B, FLUSH, CLOSE]),
        ([STORE], flag("MTE3", "S"), [barrier("MTE3"), FLUSH, CLOSE]),
        (["scf.if %c {", STORE], flag("MTE3", "S"), ["} else {", STORE_B, "}", NOTIFY, CLOSE]),
        ([STORE], flag("MTE3", "V"), [*locked("TVEC"), *locked("TLOAD"), signal("MTE2"), CLOSE]),
        ([LOOP, NOTIFY, STORE], flag("MTE3", "S"), ["}", CLOSE]),
        ([FLUSH], flag("S", "MTE2"), [LOAD, CLOSE]),
        (["pto.wait_intra_block <PIPE_V>, 0"], flag("V", "MTE2"), [LOAD, CLOSE]),
        ([POLL, STORE], barrier("MTE3"), [STORE_B, CLOSE]),
        ([STORE], "pto.fence.barrier_all <gm>", [CLOSE]),
        ([STORE, flag("MTE3", "S")], CLOSE, []),
        ([], barrier("ALL"), [LOAD, CLOSE]),
    ],
    ids=[
        "store before a signal",
        "load before a signal",
        "barrier at a signal",
        "flag before a notify",
        "barrier before a notify",
        "one of two stores before a cache op",
        "a barrier is no stand-in for a flag to S",
        "on one path only",
        "passed on by a buffer id",
        "for the next iteration",
        "load after a cache op",
        "load after a cross-core wait",
        "stores that may be polled",
        "fence",
        "closing barrier",
        "opening barrier",
    ],
)
def test_sync_for_the_outside_stays(sync_pass, before, sync, after):
    module = marked(before, sync, after)
    sync_pass(target="a5").run(module)
    assert count_marked(module) == len(sync.splitlines())


@pytest.mark.parametrize("sync", [flag("MTE3", "S"), barrier("MTE3"), flag("MTE3", "MTE2")])
def test_sync_before_the_return_stays_unless_a_barrier_closes(sync):
    for after, left in ([], len(sync.splitlines())), ([CLOSE], 0):
        module = marked([STORE], sync, after)
        PruneSyncPass().run(module)
        assert count_marked(module) == left


@pytest.mark.parametrize("sync_pass", [PruneSyncPass, ResyncPass])
@pytest.mark.parametrize(
    ("before", "sync", "after"),
    [
        ([STORE], barrier("MTE3"), [STORE_B]),
        ([STORE], barrier("MTE3"), [STORE_B, signal("MTE3"), CLOSE]),
        ([STORE], flag("MTE3", "V"), [signal("MTE3"), CLOSE]),
        ([STORE, signal("MTE3")], flag("MTE3", "S"), [LOAD_B, CLOSE]),
        (["pto.sync.wait <PIPE_V>, 0"], flag("V", "MTE2"), [LOAD, CLOSE]),
        ([EXP], flag("V", "MTE2"), [LOAD_B]),
    ],
)
def test_sync_that_nobody_sees_goes(sync_pass, before, sync, after):
    """On a3 a cross-core wait holds all issue."""
    module = marked(before, sync, after)
    sync_pass(target="a3").run(module)
    assert count_marked(module) == 0


def test_resync_leaves_order_before_a_signal_to_the_data_dependences():
    lines = [LOAD, flag("MTE2", "V"), EXP, flag("V", "MTE3"), STORE, signal("MTE3")]
    module = kernel(*lines)
    assert ResyncPass().run(module) == []
    assert "EVENT_ID4" not in print_module(module)


def test_either_of_two_can_go_but_not_both():
    built = build(kernel(LOAD, barrier("ALL"), flag("MTE2", "V"), EXP, CLOSE), DEFAULTS)
    assert [len(group) for group in individually_redundant(built)] == [1, 2]
    assert [[op.name for op in group] for group in redundant_ops(built)] == [["pto.barrier"]]


def test_a_ring_is_one_group():
    up, down = half("set", "V", "MTE3"), half("wait", "V", "MTE3")
    built = build(kernel(up, LOOP, down, barrier("MTE2"), LOAD, up, "}", down, CLOSE), DEFAULTS)
    assert [len(group) for group in individually_redundant(built)] == [4]


def test_a_possible_race_is_a_need():
    view = (
        "%g = pto.make_tensor_view %p, shape = [%n, %c64], strides = [%c64, %c1] : "
        "!pto.tensor_view<?x?xf32>"
    )
    parts = [
        f"%{name} = pto.partition_view %g, offsets = [{row}, %c0], sizes = [%c8, %c64] : "
        "!pto.tensor_view<?x?xf32> -> !block"
        for name, row in (("y", "%c0"), ("z", "%n"))
    ]
    sizes = [f"%c{n} = arith.constant {n} : index" for n in (8, 64)]
    lines = [*sizes, view, *parts, STORE, barrier("MTE3"), STORE_B, CLOSE]
    text = KERNEL.format("\n".join(lines), "").replace(
        "%y: !block, %z: !block", "%p: !pto.ptr<f32>"
    )
    unordered = parse_module(text.replace(barrier("MTE3"), ""), "k.pto")
    assert Code.POSSIBLE_RACE in {each.code for each in VerifySyncPass().run(unordered)}
    assert redundant_ops(build(parse_module(text, "k.pto"), DEFAULTS)) == []


@pytest.mark.parametrize(("second", "stays"), [(LOAD, True), (STORE_B, False)])
def test_a_helpers_barrier_goes_only_if_no_caller_needs_it(second, stays):
    helper = f"func.func private @h() {{\n{barrier('MTE2')}\nreturn\n}}"
    call = "func.call @h() : () -> ()"
    module = kernel(EXP.replace("%a", "%b"), CLOSE, call, LOAD, call, second, CLOSE, rest=helper)
    PruneSyncPass().run(module)
    assert (barrier("MTE2") in print_module(module)) is stays


def test_warnings_change_nothing():
    module = kernel(LOAD, barrier("V"), CLOSE)
    before = print_module(module)
    findings = VerifySyncPass(warn_redundant=True).run(module)
    assert [each.code for each in findings] == [Code.PROVED, Code.REDUNDANT_SYNC]
    assert print_module(module) == before


def test_only_resync_takes_a_faulty_kernel():
    lines = LOAD, half("wait", "MTE2", "V"), EXP
    with pytest.raises(FindingsError, match="deadlock"):
        PruneSyncPass().run(kernel(*lines))
    assert ResyncPass().run(kernel(*lines)) == []
    with pytest.raises(FindingsError, match="which of the flags have to stay"):
        ResyncPass().run(kernel(*lines, signal("V")))


@pytest.mark.parametrize("sync_pass", [PruneSyncPass, ResyncPass])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["scf.if %c {", CLOSE, LOAD, "} else {"], [LOAD_B, "}", CLOSE]),
        (["scf.if %c {", CLOSE, "}"], [LOAD, CLOSE]),
    ],
)
def test_the_opening_barrier_stays_on_every_path(sync_pass, before, after):
    module = marked(before, barrier("ALL"), after)
    sync_pass().run(module)
    assert count_marked(module) == 1


def holding(pipe, op, number=0, mode=0):
    return f'pto.get_buf "PIPE_{pipe}", {number}, {mode}\n{op}\npto.rls_buf "PIPE_{pipe}", {number}'


@pytest.mark.parametrize("sync_pass", [PruneSyncPass, ResyncPass])
@pytest.mark.parametrize(
    ("second", "needs_flag"),
    [(holding("V", EXP), False), (holding("V", EXP, 1), True), (holding("V", EXP, 0, 1), True)],
    ids=["the same id", "another id", "a take that does not wait"],
)
def test_buffer_ids_stay_and_stand_in_for_a_flag_where_they_order(sync_pass, second, needs_flag):
    idle = holding("MTE3", "", 7)
    module = kernel(holding("MTE2", LOAD), flag("MTE2", "V"), second, idle, CLOSE)
    sync_pass(target="a5").run(module)
    text = print_module(module)
    assert (text.count("get_buf"), text.count("rls_buf")) == (3, 3)
    assert ("set_flag" in text) is needs_flag
    assert [each.code for each in VerifySyncPass("a5").run(module)] == [Code.PROVED]


@pytest.mark.parametrize("sync_pass", [PruneSyncPass, ResyncPass])
@pytest.mark.parametrize(("number", "left"), [(0, 0), (1, 2)])
def test_a_buffer_id_can_order_a_store_before_a_signal(sync_pass, number, left):
    after = [holding("V", signal("V"), number), CLOSE]
    module = marked([holding("MTE3", STORE)], flag("MTE3", "V"), after)
    sync_pass(target="a5").run(module)
    assert count_marked(module) == left
