"""PTO's ops outside the tile table, from text through the inserter to the simulator."""

import re

import numpy as np
import pytest

import ascendir
from ascendir.passes.diagnostics import Code, FindingsError
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.text import parse_module, print_module

ROWS = 5
DATA = np.arange(ROWS * 64, dtype=np.float32).reshape(ROWS, 64)
TYPES = """
!tile = !pto.tile_buf<vec, 1x64xf32>
!slots = !pto.multi_tile_buf<vec, 1x64xf32, count=3>
!part = !pto.partition_tensor_view<1x64xf32>
!tensor = !pto.tensor_view<?x?xf32>
!session = !pto.async_session
!event = !pto.async_event
"""
CONSTANTS = "".join(f"%c{n} = arith.constant {n} : index\n" for n in (0, 1, 2, 3, ROWS, 64))


def row(name, tensor, index):
    place = f"offsets = [{index}, %c0], sizes = [%c1, %c64]"
    return f"{name} = pto.partition_view {tensor}, {place} : !tensor -> !part\n"


def load(tile, view="%x0"):
    return f"pto.tload ins({view} : !part) outs({tile} : !tile)\n"


def store(tile, view="%y0"):
    return f"pto.tstore ins({tile} : !tile) outs({view} : !part)\n"


def tiles(*names):
    return "".join(f"{name} = pto.alloc_tile : !tile\n" for name in names)


def each_row(body):
    views = row("%in", "%xs", "%i") + row("%out", "%ys", "%i")
    return f"scf.for %i = %c0 to %c{ROWS} step %c1 {{\n{views}{body}}}\n"


def kernel(body, arguments=""):
    """%xs and %ys are the whole of two buffers, and %x0 and %y0 their first rows."""
    layout = f"shape = [%c{ROWS}, %c64], strides = [%c64, %c1] : !tensor"
    views = "".join(
        f"%{name}s = pto.make_tensor_view %{name}, {layout}\n"
        + row(f"%{name}0", f"%{name}s", "%c0")
        for name in "xy"
    )
    head = f"func.func @kernel(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>{arguments})"
    module = parse_module(f"{TYPES}{head} {{\n{CONSTANTS}{views}{body}\nreturn\n}}", "kernel")
    printed = print_module(module)
    assert print_module(parse_module(printed, "printed")) == printed
    return module


def synchronized(body, arguments="", target="a3"):
    module = kernel(body, arguments)
    assert AutoSyncPass(target).run(module) == []
    return module


def codes(findings):
    return {finding.code for finding in findings} - {Code.PROVED}


def verdict(module, target="a3"):
    return codes(VerifySyncPass(target).run(module))


def result(module, target="a3", **scalars):
    arguments = {"x": DATA, "y": np.zeros_like(DATA), **scalars}
    run = ascendir.run(module, arguments, target=target, schedule="hostile")
    assert not run.findings
    return run.buffers["y"].reshape(DATA.shape)


def flags(module):
    return re.findall(r"set_flag\[<PIPE_(\w+)>, <PIPE_(\w+)>, <EVENT_ID(\d)>", print_module(module))


def addresses(module):
    allocations = (op for op in module.walk() if op.name.startswith("pto.alloc_"))
    return [op.addr.owner.value.value.data for op in allocations]


@pytest.mark.parametrize(
    "slot",
    ["arith.remui %i, %c3", "arith.remsi %i, %c3", "arith.addi %i, %c0", "arith.addi %n, %c0"],
)
def test_rows_pass_through_a_computed_slot(slot):
    body = f"%k = {slot} : index\n%t = pto.multi_tile_get %m[%k] : !slots -> !tile\n"
    copy = each_row(body + load("%t", "%in") + store("%t", "%out"))
    module = synchronized("%m = pto.alloc_multi_tile : !slots\n" + copy, ", %n: index")
    np.testing.assert_array_equal(result(module, n=7), DATA)


def test_slots_lie_back_to_back_and_other_tiles_clear_of_them():
    body = """
    %z = arith.constant 0 : i64
    %m = pto.alloc_multi_tile addr = %z : !slots
    %last = pto.multi_tile_get %m[%c2] : !slots -> !tile
    %at = arith.constant 512 : i64
    %same = pto.alloc_tile addr = %at : !tile
    """
    module = synchronized(body + tiles("%other") + load("%last") + load("%other") + store("%same"))
    assert addresses(module) == [0, 512, 3 * 256]
    np.testing.assert_array_equal(result(module)[0], DATA[0])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("%m = pto.alloc_multi_tile : !pto.multi_tile_buf<vec, 1x8xf32, count=1>", "from 2 to 16"),
        ("%m = pto.alloc_multi_tile : !pto.multi_tile_buf<vec, 1x8xf32>", "count=2"),
        (
            "%m = pto.alloc_multi_tile : !slots\n%t = pto.multi_tile_get %m[%c3] : !slots -> !tile",
            "no slot 3",
        ),
        ("%n = pto.get_tensor_view_dim %xs, %c2 : !tensor -> index", "no dimension 2"),
        (
            "%s = pto.declare_struct -> !pto.struct<i8>\n"
            "%v = pto.struct_get %s[1] : !pto.struct<i8> -> i8",
            "no field",
        ),
        ('pto.get_buf "PIPE_V", 0, 0', "a3 has no buffer ids"),
        (
            tiles("%t") + "pto.comm.tgather(%y0, recv(%t), group(%x0) : !part, !tile, !part) "
            "{root = 1 : i32}",
            "the root must be",
        ),
    ],
)
def test_misuse_is_refused_with_its_cause(body, message):
    with pytest.raises(FindingsError) as refusal:
        synchronized(body)
    assert message in refusal.value.findings[0].message


def test_tiles_swap_through_a_loop_and_leave_through_a_branch_and_a_fusion_region():
    swap = (
        "%full, %free = scf.for %i = %c0 to %c5 step %c1 iter_args(%p = %a, %q = %b)"
        " -> (!tile, !tile) {\n" + row("%in", "%xs", "%i") + load("%q", "%in")
    )
    choice = (
        "scf.yield %q, %p : !tile, !tile\n}\n"
        "%t = scf.if %last -> !tile { scf.yield %full : !tile } else { scf.yield %free : !tile }\n"
        "%sum = pto.fusion_region {\n" + tiles("%s") + "pto.tadd ins(%t, %t : !tile, !tile) "
        "outs(%s : !tile)\npto.yield(%s) : (!tile) -> ()\n} : !tile\n"
    )
    module = synchronized(tiles("%a", "%b") + swap + choice + store("%sum"), ", %last: i1")
    np.testing.assert_array_equal(result(module, last=1)[0], 2 * DATA[-1])
    np.testing.assert_array_equal(result(module, last=0)[0], 2 * DATA[-2])


def test_tassign_moves_the_handle_itself_and_placement_keeps_clear():
    body = (
        "%z = arith.constant 0 : i64\n%t = pto.declare_tile -> !tile\n"
        "%u = pto.tassign %t, %z : !tile -> !tile\n"
    )
    module = synchronized(body + tiles("%other") + load("%t") + load("%other") + store("%u"))
    assert addresses(module) == [256]
    np.testing.assert_array_equal(result(module)[0], DATA[0])


def test_scalars_pass_through_a_tile_address_a_struct_and_a_cast_pointer():
    body = """
    %p = pto.tile_buf_addr %t : !tile -> !pto.ptr<f32, ub>
    %last = pto.get_tensor_view_dim %xs, %c0 : !tensor -> index
    %v = pto.load_scalar %p[%last] : !pto.ptr<f32, ub> -> f32
    %s = pto.declare_struct -> !pto.struct<i8, !pto.struct<f32, f32>>
    pto.struct_set %s[1, 1], %v : !pto.struct<i8, !pto.struct<f32, f32>>, f32
    %w = pto.struct_get %s[1, 1] : !pto.struct<i8, !pto.struct<f32, f32>> -> f32
    pto.print ins("%f", %w : f32)
    %n = pto.ptrtoint %y : !pto.ptr<f32> -> i64
    %eight = arith.constant 8 : i64
    %m = arith.addi %n, %eight : i64
    %q = pto.inttoptr %m : i64 -> !pto.ptr<f32>
    %line = pto.get_tensor_view_stride %xs, %c0 : !tensor -> index
    pto.store_scalar %w, %q[%line] : !pto.ptr<f32>, f32
    """
    module = synchronized(tiles("%t") + load("%t") + body)
    assert flags(module) == [("MTE2", "S", "0")]
    assert result(module)[1, 2] == DATA[0, ROWS]


def test_tile_arguments_may_overlap():
    body = load("%a") + store("%b")
    arguments = ", %a: !tile, %b: !tile"
    assert verdict(kernel(body, arguments)) == {Code.POSSIBLE_RACE}
    np.testing.assert_array_equal(result(synchronized(body, arguments), a=512, b=512)[0], DATA[0])


@pytest.mark.parametrize(("awaited", "expected"), [("%c1", set()), ("%c0", {Code.DEADLOCK})])
def test_the_checker_follows_ids_through_an_array(awaited, expected):
    array = "!pto.eventid_array<2>"
    body = f"""
    %ids = pto.declare_eventid_array -> {array}
    pto.eventid_array_set %ids[%c0], %c2 : {array}
    pto.eventid_array_set %ids[%c1], %c3 : {array}
    %id = pto.eventid_array_get %ids[{awaited}] : {array}
    pto.set_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID3>]
    pto.wait_flag_dyn[<PIPE_MTE2>, <PIPE_V>, %id]
    """
    assert verdict(kernel(body)) == expected


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        ("get V 0, get MTE2 0, rls MTE2 0, rls V 0", Code.FLAG_REUSE),
        ("get V 0, get V 0", Code.FLAG_REUSE),
        ("get V 0, rls MTE2 0", Code.FLAG_ID),
        ("get V 32, rls V 32", Code.FLAG_ID),
        ("get V 0", Code.FLAG_LEAK),
    ],
)
def test_checker_and_simulator_agree_on_a_misused_buffer_id(steps, code):
    lines = ('pto.{}_buf "PIPE_{}", {}'.format(*step.split()) for step in steps.split(", "))
    module = kernel("\n".join(lines))
    assert verdict(module, "a5") == {code}
    assert codes(ascendir.run(module, target="a5").findings) == {code}


GROUP = "recv(%t), group(%x0, %y0) : "
COLLECTIVES = {
    "tget": "pto.comm.tget(%y0, %x0, buf(%t) : !part, !part, !tile)",
    **{
        name: f"pto.comm.{name}(%z0, {GROUP}!part, !tile, !part, !part) {{root = 0 : i32}}"
        for name in ("tbroadcast", "tscatter", "tgather")
    },
    "treduce": f"pto.comm.treduce(%z0, %acc, {GROUP}!part, !tile, !tile, !part, !part) "
    "{root = 0 : i32, reduceOp = #pto<reduce_op sum>}",
}


@pytest.mark.parametrize("name", COLLECTIVES)
def test_a_transfer_overwrites_its_staging_tile_and_takes_id_0(name):
    def around(before, after):
        return f"{tiles('%t', '%acc')}{before}\n{COLLECTIVES[name]}\n{after}"

    own = ", %z0: !part"
    module = synchronized(around("pto.tabs ins(%t : !tile) outs(%t : !tile)", ""), own)
    assert ("V", "MTE2") in [flag[:2] for flag in flags(module)]
    with pytest.raises(FindingsError, match="another device"):
        ascendir.run(module)
    held = (f"pto.{op}_flag[<PIPE_MTE3>, <PIPE_MTE2>, <EVENT_ID0>]" for op in ("set", "wait"))
    with pytest.raises(FindingsError) as refusal:
        synchronized(around(*held), own)
    assert codes(refusal.value.findings) == {Code.FLAG_REUSE}


@pytest.mark.parametrize("reads_early", [False, True])
def test_what_an_async_copy_writes_is_not_there_before_its_wait(reads_early):
    start = """
    %s = pto.comm.build_async_session(%scratch, %work : !tile, !pto.ptr<i8>) -> !session
    %e = pto.comm.tget_async(%y0, %x0, %s : !part, !part, !session) -> !event
    %soon = pto.comm.test_async_event(%e, %s : !event, !session) -> i1
    """
    steps = [
        "%done = pto.comm.wait_async_event(%e, %s : !event, !session) -> i1\n",
        load("%t", "%y0"),
    ]
    body = tiles("%scratch", "%t") + start + "".join(steps[::-1] if reads_early else steps)
    findings = AutoSyncPass("a3").run(kernel(body, ", %work: !pto.ptr<i8>"))
    assert codes(findings) == ({Code.POSSIBLE_RACE} if reads_early else set())


def test_tiles_are_placed_clear_of_a_prefetch_context():
    context = "!pto.prefetch_async_context"
    body = f"""
    %c = pto.make_prefetch_async_context(%y : !pto.ptr<f32>) -> {context}
    %e = pto.tprefetch_async(%x0, %c : !part, {context}) -> !event
    """
    assert addresses(synchronized(tiles("%t") + load("%t") + body)) == [256]


def test_tiles_may_fill_ub_where_no_op_needs_the_library_scratch():
    half = "!pto.tile_buf<vec, 192x128xf32>"
    body = f"%a = pto.alloc_tile : {half}\n%b = pto.alloc_tile : {half}\n"
    module = synchronized(body + f"pto.trecip ins(%a : {half}) outs(%b : {half})")
    assert addresses(module) == [0, 96 * 1024]


@pytest.mark.parametrize("signalled", [False, True])
def test_a_kernel_without_sections_is_split_between_the_cores(signalled):
    l1 = "!pto.tile_buf<mat, 1x64xf32>"
    cube = (
        f"%m = pto.alloc_tile : {l1}\npto.tload ins(%x0 : !part) outs(%m : {l1})\n"
        f"pto.tstore ins(%m : {l1}) outs(%y0 : !part)\n"
    )
    signals = (
        "pto.section.cube { pto.set_intra_block <PIPE_MTE3>, 0 }\n"
        "pto.wait_intra_block <PIPE_V>, 0\n"
    )
    own_row = "%b = pto.get_subblock_idx\n%j = arith.index_cast %b : i64 to index\n"
    own_row += "%k = arith.addi %j, %c1 : index\n" + row("%own", "%ys", "%k")
    vector = tiles("%t") + own_row + load("%t", "%y0") + store("%t", "%own")
    module = kernel(cube + signals * signalled + vector)
    findings = AutoSyncPass("a3").run(module)
    assert codes(findings) == (set() if signalled else {Code.HANDSHAKE})
    np.testing.assert_array_equal(result(module)[:3], DATA[[0, 0, 0]])


def test_rows_pass_through_slots_that_the_producer_fills_itself():
    slot = "!pto.tensor_view<1x64xf32>"
    l1 = "!pto.tile_buf<mat, 1x64xf32>"
    setup = (
        f"%ring = pto.make_tensor_view %gm, shape = [%c1, %c64], strides = [%c64, %c1] : {slot}\n"
    )
    queue = f"{{dir_mask = 1, slot_size = 256, slot_num = 2}} (gm_slot_tensor = %ring : {slot})\n"
    whole = f"%w = pto.partition_view %e, offsets = [%c0, %c0], sizes = [%c1, %c64] : {slot}\n"
    produce = (
        f"%m = pto.alloc_tile : {l1}\n%e = pto.talloc_to_aiv {{split = 0}} -> {slot}\n{whole}"
        f"pto.tload ins(%in : !part) outs(%m : {l1})\npto.tstore ins(%m : {l1}) outs(%w : !part)\n"
        f"pto.barrier <PIPE_ALL>\npto.tpush_to_aiv(%e : {slot}) {{split = 0}}\n"
    )
    consume = (
        f"%e = pto.tpop_from_aic {{split = 0}} -> {slot}\n{whole}{tiles('%t')}{load('%t', '%w')}"
        f"pto.tfree_from_aic(%e : {slot}) {{split = 0}}\n"
        "%b = pto.get_subblock_idx\n%z = arith.constant 0 : i64\n"
        f"%first = arith.cmpi eq, %b, %z : i64\nscf.if %first {{\n{store('%t', '%out')}}}\n"
    )
    body = (
        f"{setup}pto.section.cube {{\npto.aic_initialize_pipe {queue}{each_row(produce)}}}\n"
        f"pto.section.vector {{\npto.aiv_initialize_pipe {queue}{each_row(consume)}}}\n"
    )
    module = synchronized(body, ", %gm: !pto.ptr<f32>")
    np.testing.assert_array_equal(result(module, gm=np.zeros(128, np.float32)), DATA)


def test_a_push_reads_the_factors_that_were_set_for_its_queue():
    scaling = "!pto.tile_buf<scaling, 1x64xf16>"
    l1 = "!pto.tile_buf<mat, 1x64xf16>"
    acc = "!pto.tile_buf<acc, 16x16xi32, blayout=col_major, slayout=row_major, fractal=1024>"
    epilogue = "#pto.acc_push_epilogue<layout = nz2nd, quant = deqf16_vec, relu = no_relu>"
    refill = f"pto.tmov ins(%m : {l1}) outs(%f : {scaling})"
    body = f"""
    %z = arith.constant 0 : i32
    pto.aic_initialize_pipe {{dir_mask = 1, slot_size = 512, acc_push_epilogue = {epilogue}}}
        (c2v_consumer_buf = %z : i32)
    %m = pto.alloc_tile : {l1}
    %f = pto.alloc_tile : {scaling}
    %a = pto.alloc_tile : {acc}
    pto.set_quant_vector(%f : {scaling}) {{id = 0}}
    {refill}
    pto.tpush_to_aiv(%a : {acc}) {{split = 0}}
    """
    text = print_module(synchronized(body, target="a5"))
    assert re.search(r"pto.tmov .*\n\s*pto.barrier <PIPE_FIX>\n\s*pto.tpush_to_aiv", text)
