"""What `--auto-buffer` may move and what it must leave, on kernels with one 4 KB tile type."""

import re
from pathlib import Path

import numpy as np
import pytest

import ascendir
from ascendir.passes.diagnostics import FindingsError, Severity
from ascendir.passes.transforms.auto_buffer import AutoBufferPass
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.text import parse_module, print_module

EXAMPLES = Path(__file__).parents[4] / "examples"
TILE = 16 * 64 * 4
ITERATIONS = 8
X = np.random.default_rng(0).uniform(-1, 1, (ITERATIONS * 16, 64)).astype(np.float32)
ARGS = {"x": X, "y": 0, "n": ITERATIONS}
OPEN = "%c0 to %n step %c1"
STREAM = "load a; neg a b; store b"


def statement(text):
    """`load a`, `neg a b`, `add a b c` and `store a`, in the iteration's rows or else the first."""
    name, *tiles = text.split()
    *sources, last = (f"%{tile}" for tile in tiles)
    if name == "load":
        return f"pto.tload ins(%x_rows : !rows) outs({last} : !tile)"
    if name == "store":
        return f"pto.tstore ins({last} : !tile) outs(%y_rows : !rows)"
    types = ", ".join("!tile" for _ in sources)
    return f"pto.t{name} ins({', '.join(sources)} : {types}) outs({last} : !tile)"


def kernel(
    addresses,
    body,
    before="",
    after="",
    head="",
    target="a3",
    loop=f"%c0 to %c{ITERATIONS} step %c1",
):
    def block(text, row, suffix):
        views = [
            f"%{n}_rows = pto.partition_view %{n}_all, offsets = [{row}, %c0], "
            "sizes = [%c16, %c64] : !all -> !rows"
            for n in "xy"
        ]
        lines = [
            s if "." in s or s[0] == "}" else statement(s)
            for s in map(str.strip, text.split(";"))
            if s
        ]
        return "\n".join(views + lines).replace("_rows", f"_rows{suffix}")

    tiles = (
        f"%at_{name} = arith.constant {address} : i64\n"
        f"%{name} = pto.alloc_tile addr = %at_{name} : !tile"
        for name, address in addresses.items()
    )
    constants = (f"%c{n} = arith.constant {n} : index" for n in (0, 1, 2, 4, 8, 16, 64, 128))
    tensors = (
        f"%{n}_all = pto.make_tensor_view %{n}, shape = [%c128, %c64], strides = [%c64, %c1] : !all"
        for n in "xy"
    )
    lines = [
        "!tile = !pto.tile_buf<vec, 16x64xf32>",
        "!all = !pto.tensor_view<?x?xf32>",
        "!rows = !pto.partition_tensor_view<16x64xf32>",
        f'module attributes {{pto.target_arch = "{target}"}} {{',
        "func.func @k(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>, %n: index) {",
        *constants,
        *tensors,
        head,
        *tiles,
        block(before, "%c0", "A"),
        f"scf.for %i = {loop} {{",
        "%row = arith.muli %i, %c16 : index",
        block(body, "%row", "B"),
        "}",
        block(after, "%c0", "C"),
        "return } }",
    ]
    return parse_module("\n".join(lines), "k.pto")


def buffer(module, intended=None, **options):
    """The notes of the explanation, after checking that the results stay the same."""
    expected = ascendir.run(intended or module, ARGS, schedule="in-order").buffers["y"]
    findings = AutoBufferPass(explain=True, **options).run(module)
    AutoSyncPass().run(module)
    run = ascendir.run(module, ARGS, schedule="hostile")
    assert not [each for each in run.findings if each.severity is Severity.ERROR]
    assert run.buffers["y"].tobytes() == expected.tobytes()
    return "\n".join(map(str, findings))


def slots(notes):
    """By tile, the bytes of each of its slots."""
    rotating = re.findall(r"%(\w+) at \d+ gets (\d+) slots from (\d+), (\d+) bytes", notes)
    found = {
        name: [int(start) + slot * int(stride) for slot in range(int(count))]
        for name, count, start, stride in rotating
    }
    found |= {name: [int(to)] for name, to in re.findall(r"%(\w+) at \d+ moves to (\d+)", notes)}
    return {name: [range(at, at + TILE) for at in starts] for name, starts in found.items()}


def cycles(module):
    return ascendir.run(module, ARGS).timing.cycles


def test_handles_that_only_share_space_are_parted_and_pipelined():
    plain, module = (kernel({"a": 0, "b": 0}, STREAM) for _ in range(2))
    AutoSyncPass().run(plain)
    placed = slots(buffer(module))
    starts = [stretch.start for each in placed.values() for stretch in each]
    assert len(starts) >= 4 and all(abs(p - q) >= TILE for p in starts for q in {*starts} - {p})
    # An iteration is three steps in a row, none of which is half of it.
    assert cycles(module) < cycles(plain) / 2


def test_handles_that_pass_data_move_together():
    placed = slots(buffer(kernel({"a": 0, "alias": 0, "b": 0}, "load a; neg alias b; store b")))
    assert placed["a"] == placed["alias"] and len(placed["a"]) > 1


def test_a_sum_over_the_iterations_keeps_one_slot():
    module = kernel({"sum": 0, "a": TILE}, "load a; add sum a sum", "load sum", "store sum")
    placed = slots(buffer(module))
    assert len(placed["a"]) > 1 and len(placed.get("sum", [0])) == 1


def test_data_from_before_the_kernel_stays_and_is_kept_clear():
    notes = buffer(kernel({"old": TILE, "a": 0, "b": 0}, "load a; add a old b; store b"))
    placed = slots(notes)
    assert "old" not in placed and "%old may hold data from before the kernel" in notes
    assert all(s.stop <= TILE or s.start >= 2 * TILE for each in placed.values() for s in each)


def test_a_half_overlap_keeps_its_distance():
    placed = slots(
        buffer(kernel({"a": 0, "b": TILE, "mid": TILE // 2}, "load a; load b; store mid"))
    )
    assert [placed[name][0].start - placed["a"][0].start for name in ("mid", "b")] == [2048, 4096]


def test_reserved_bytes_and_library_scratch_stay_free():
    size = 184 * 1024 - 3 * TILE
    placed = slots(buffer(kernel({"a": size, "b": size}, STREAM, head=reserving(size))))
    assert placed
    assert all(size <= s.start and s.stop <= 184 * 1024 for each in placed.values() for s in each)


def test_a_limit_holds_memory_back():
    notes = buffer(kernel({"a": 0, "b": 0}, STREAM), memory_limit=(f"vec={2 * TILE}",))
    assert max(s.stop for each in slots(notes).values() for s in each) == 2 * TILE
    assert "warning" not in notes


def test_a_kernel_that_lies_beyond_the_limit_draws_a_warning():
    notes = buffer(kernel({"a": 0, "b": 0}, STREAM), memory_limit=("vec=1000",))
    assert f"warning: @k still uses UB up to byte {TILE}" in notes


@pytest.mark.parametrize("limit", ["vec", "ub=4096", "vec=-1", "vec=4k", "gm=4"])
def test_a_bad_limit_is_refused(limit):
    with pytest.raises(FindingsError, match="write MEMORY=BYTES, with one of vec, mat"):
        AutoBufferPass(memory_limit=(limit,)).run(kernel({"a": 0, "b": 0}, STREAM))


def test_without_a_gain_the_kernel_and_its_sync_come_back_as_they_were():
    module = kernel({"a": 0}, "neg a a; pto.barrier <PIPE_ALL>", "load a", "store a")
    before = print_module(module)
    assert AutoBufferPass().run(module) == [] and print_module(module) == before


def test_sync_for_the_old_addresses_is_planned_anew():
    module = kernel({"a": 0, "b": 0}, STREAM.replace(";", "; pto.barrier <PIPE_V>;"))
    AutoSyncPass().run(module)
    before = cycles(module)
    buffer(module)
    assert cycles(module) < before / 2 and "barrier <PIPE_V>" not in print_module(module)


def test_a_core_that_shares_its_memory_and_meets_another_keeps_its_tiles():
    meets = "pto.sync.wait <PIPE_V>, 0"
    for target, is_kept in (("a5", True), ("a3", False)):
        module = kernel({"a": 0, "b": 0}, STREAM, meets, target=target)
        before = print_module(module)
        (remark,) = AutoBufferPass(explain=True).run(module)
        assert (print_module(module) == before) == is_kept == ("another core" in str(remark))


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ("", "", "; that fits"),
        ("constant 1024", "constant 40960", f"not fit: .* to {3 * 2 * 40960} bytes, of 196608"),
        (
            "%buffers = arith.constant 1",
            "%buffers = arith.constant 4",
            "not fit: .* ninth event id",
        ),
        ("%first to %length step %step", "%tile to %tile_bytes step %tile_bytes", "no queue of"),
    ],
)
def test_ascend_c_gets_advice_and_stays_as_it_is(old, new, advice):
    text = (EXAMPLES / "queued_add.mlir").read_text()
    text = text.replace("%buffers = arith.constant 2", "%buffers = arith.constant 1")
    module = parse_module(text.replace(old, new), "k.mlir")
    before = print_module(module)
    (remark,) = AutoBufferPass(explain=True, arguments=(("length", 1 << 16),), blocks=1).run(module)
    assert re.search(advice, remark.message) and print_module(module) == before
    if not old:
        assert sum("_queue 2 buffers, not 1" in note.message for note in remark.notes) == 3


def addresses_in(module, **options):
    """By tile, the start of each of its slots, for kernels that the simulator does not judge."""
    notes = "\n".join(map(str, AutoBufferPass(explain=True, **options).run(module)))
    return {name: [each.start for each in found] for name, found in slots(notes).items()}, notes


def test_what_follows_a_wait_that_hangs_keeps_its_data():
    hangs = "pto.wait_flag[<PIPE_MTE2>, <PIPE_V>, <EVENT_ID0>]"
    module = kernel({"a": 0, "b": 0}, STREAM, after=f"{hangs}; neg b b; store b")
    buffer(module, intended=kernel({"a": 0, "b": 0}, STREAM, after="neg b b; store b"))


def test_two_slots_are_tried_if_more_have_too_many_paths(monkeypatch):
    assert len(slots(buffer(kernel({"a": 0, "b": 0}, STREAM, loop=OPEN)))["a"]) > 2
    monkeypatch.setattr("ascendir.passes.analysis.paths.exploration.MAX_STATES", 3)
    assert len(slots(buffer(kernel({"a": 0, "b": 0}, STREAM, loop=OPEN)))["a"]) == 2


def test_one_slot_is_tried_if_two_have_too_many_paths(monkeypatch):
    monkeypatch.setattr("ascendir.passes.analysis.paths.exploration.MAX_STATES", 1)
    moved = slots(buffer(kernel({"a": 0, "b": 0}, STREAM, loop=OPEN)))
    assert [len(each) for each in moved.values()] == [1]


def test_a_kernel_that_is_only_proved_as_it_was_stays(monkeypatch):
    module = kernel({"a": 0, "b": 0}, STREAM, loop=OPEN)
    before = print_module(module)
    monkeypatch.setattr(AutoBufferPass, "_is_simple", lambda _, each: print_module(each) == before)
    (warning,) = AutoBufferPass(explain=True).run(module)
    assert warning.severity is Severity.WARNING and "too many paths" in str(warning)
    assert print_module(module) == before
    assert AutoSyncPass().run(module) == []


def test_a_fault_is_reported_at_the_authors_addresses():
    module = kernel({"a": 0, "b": 0, "old": 192 * 1024}, "load a; add a old b; store b")
    with pytest.raises(FindingsError, match="bytes 196608-200703 .*out-of-bounds"):
        AutoBufferPass().run(module)


def test_barriers_that_will_be_dropped_do_not_hide_the_gain():
    fenced = STREAM.replace(";", "; pto.barrier <PIPE_ALL>;") + "; pto.barrier <PIPE_ALL>"
    plain, with_barriers = (kernel({"a": 0, "b": 0}, body) for body in (STREAM, fenced))
    assert slots(buffer(with_barriers)) == slots(buffer(plain)) != {}


def test_buffer_ids_keep_their_tiles():
    body = "; ".join(
        f'pto.get_buf "PIPE_{pipe}", 0, 0; {op}; pto.rls_buf "PIPE_{pipe}", 0'
        for pipe, op in zip(("MTE2", "V", "MTE3"), STREAM.split(";"), strict=True)
    )
    placed, notes = addresses_in(kernel({"a": 0, "b": 0}, body, target="a5"))
    assert not placed and "buffer ids" in notes


def reserving(size, space="vec"):
    return (
        f'%r = pto.reserve_buffer {{name = "r", size = {size}, '
        f"location = #pto.address_space<{space}>, auto = false, base = 0}} -> i32"
    )


def test_the_last_8_kb_of_a5_stay_free():
    size = 248 * 1024 - 3 * TILE
    placed, _ = addresses_in(
        kernel({"a": size, "b": size}, STREAM, head=reserving(size), target="a5")
    )
    assert placed and max(map(max, placed.values())) + TILE <= 248 * 1024


def test_a_gather_on_a5_leaves_room_for_the_data_cache():
    size, indices = 128 * 1024 - 3 * TILE, "!pto.tile_buf<vec, 1x16xi32>"
    head = (
        f"{reserving(size)}\n%nil = arith.constant 0 : i64\n"
        f"%ids = pto.alloc_tile addr = %nil : {indices}"
    )
    gather = (
        f"pto.mgather ins(%x_rows, %ids : !rows, {indices}) outs(%a : !tile) "
        "{coalesce = #pto<coalesce row>}"
    )
    body = f"{gather}; store a; {STREAM}"
    placed, _ = addresses_in(kernel({"a": size, "b": size}, body, head=head, target="a5"))
    assert placed and max(map(max, placed.values())) + TILE <= 128 * 1024


def test_the_slots_of_a_queue_at_a_plain_address_stay_free():
    queue = (
        "%ring = arith.constant 0 : i32\n"
        f"%q = pto.initialize_l2l_pipe {{dir_mask = 1, slot_size = {TILE}, slot_num = 4}}"
        "(%ring : i32) -> !pto.pipe"
    )
    at = 4 * TILE
    placed, _ = addresses_in(kernel({"a": at, "b": at}, STREAM, head=queue, target="a5"))
    assert placed and min(map(min, placed.values())) >= at


def boxed(space, shape, blayout="col_major", slayout="row_major", more=""):
    return f"!pto.tile_buf<{space}, {shape}, blayout={blayout}, slayout={slayout}{more}>"


MAT = boxed("mat", "16x64xf32", more=", pad=1")
LEFT = boxed("left", "16x64xf32", "row_major")
RIGHT = boxed("right", "64x64xf32", "row_major", "col_major")
ACC = boxed("acc", "16x64xf32", more=", fractal=1024")


def product(steps="", source="loaded", head=""):
    """A loop of products with a right factor from before the kernel. All tiles lie at 4096."""
    types = {"loaded": MAT, "padded": MAT, "left": LEFT, "right": RIGHT, "acc": ACC}
    tiles = (f"%{name} = pto.alloc_tile addr = %at : {type}" for name, type in types.items())
    body = (
        f"pto.tload ins(%x_rows : !rows) outs(%loaded : {MAT}); {steps};"
        f"pto.tmov ins(%{source} : {MAT}) outs(%left : {LEFT});"
        f"pto.tmatmul ins(%left, %right : {LEFT}, {RIGHT}) outs(%acc : {ACC});"
        f"pto.tstore ins(%acc : {ACC}) outs(%y_rows : !rows)"
    )
    return kernel({}, body, head="\n".join([head, "%at = arith.constant 4096 : i64", *tiles]))


def test_padding_in_l1_copies_nothing_and_so_stays_in_place():
    pad = f"pto.tfillpad ins(%loaded : {MAT}) outs(%padded : {MAT})"
    assert {"loaded", "padded"} in values_of(product(pad, "padded"))


def test_an_op_that_runs_past_its_tile_takes_those_bytes_along():
    half = "!pto.tile_buf<vec, 8x64xf32>"
    head = f"%nil = arith.constant 0 : i64\n%half = pto.alloc_tile addr = %nil : {half}"
    body = f"load a; pto.tconcat ins(%a, %a : !tile, !tile) outs(%half : {half}); store a"
    (plan,) = AutoBufferPass().plans(kernel({"a": 2 * TILE}, body, head=head))
    for unit in plan.units:
        assert all(stop <= unit.bytes.stop for each in unit.touches for _, stop in each.runs)


def test_accumulators_start_on_the_512_bytes_that_ptoas_demands():
    placed, _ = addresses_in(product(head=reserving(64, "acc")))
    assert all(start % 512 == 0 for start in placed["acc"])


def values_of(module):
    """The names of the tiles that move together, and of those that stay together."""
    (plan,) = AutoBufferPass().plans(module)
    groups = (each.touches for each in (*plan.units, *plan.fixed))
    return [{touch.tile.op.result.name_hint for touch in each if touch.tile} for each in groups]


def test_an_op_that_may_leave_bytes_unwritten_passes_the_old_ones_on():
    body = "load a; load b; {} b b alias; store alias"
    for op, passes_on in (("add", False), ("cmp", True)):
        module = kernel({"a": 0, "alias": 0, "b": TILE}, body.format(op))
        assert ({"a", "alias"} in values_of(module)) == passes_on


def test_a_tile_that_is_left_to_the_next_iteration_keeps_its_bytes_when_memory_is_short():
    body = "neg state b; store b; load state; load b; neg b c; store c"
    module = kernel({"state": 0, "b": TILE, "c": 2 * TILE}, body, "load state")
    (plan,) = AutoBufferPass().plans(module)
    (state,) = (unit for unit in plan.units if unit.tiles[0].address == 0)
    assert state.refilled_by is None
    assert state.live[1] >= max(unit.live[1] for unit in plan.units)


def test_advice_survives_a_trial_that_has_too_many_paths(monkeypatch):
    # Enough for queues of one period, and too few for those of two and three buffers together.
    monkeypatch.setattr("ascendir.passes.analysis.paths.exploration.MAX_STATES", 6)
    module = parse_module((EXAMPLES / "queued_add.mlir").read_text(), "k.mlir")
    (remark,) = AutoBufferPass(explain=True).run(module)
    assert "with another buffer" in remark.message


def test_a_kernel_with_a_queue_fault_gets_no_figures():
    lines = (EXAMPLES / "queued_add.mlir").read_text().splitlines()
    module = parse_module("\n".join(x for x in lines if "free_tensor" not in x), "k.mlir")
    (remark,) = AutoBufferPass(explain=True).run(module)
    assert "--verify-sync" in str(remark) and "modelled" not in remark.message


def test_a_slot_for_each_iteration_needs_no_flag_around_the_loop():
    module = kernel({"a": 0, "b": 0}, STREAM)
    assert "one for each iteration" in buffer(module)
    assert not re.search("<PIPE_V>, <PIPE_MTE2>|<PIPE_MTE3>, <PIPE_V>", print_module(module))


def test_a_short_inner_loop_takes_its_slots_from_the_loop_around_it_too():
    body = "scf.for %j = %c0 to %c2 step %c1 {; load a; neg a b; store b; }"
    body = body.replace("store b", "add sum b sum")
    module = kernel({"a": 0, "b": 0, "sum": TILE}, body, "load sum", "store sum", loop=OPEN)
    assert len(slots(buffer(module))["a"]) > 2


CHOICES = {
    "select": "%t = arith.select %low, %a, %b : !tile",
    "if": "%t = scf.if %low -> (!tile) { scf.yield %a : !tile } else { scf.yield %b : !tile }",
    "inner loop": "%t, %u = scf.for %j = %c0 to %c2 step %c1 iter_args(%p = %a, %q = %b) "
    "-> (!tile, !tile) { scf.yield %q, %p : !tile, !tile }",
}


@pytest.mark.parametrize("choice", CHOICES)
def test_tiles_that_are_chosen_get_slots(choice):
    body = f"%low = arith.cmpi slt, %i, %c4 : index; {CHOICES[choice]}; load t; neg t c; store c"
    placed = slots(buffer(kernel({"a": 0, "b": TILE, "c": 2 * TILE}, body, loop=OPEN)))
    assert len(placed["a"]) > 1


def test_tiles_that_a_loop_hands_round_move_but_do_not_rotate():
    swaps = f"{OPEN} iter_args(%now = %a, %next = %b) -> (!tile, !tile)"
    body = "load next; neg now c; store c; scf.yield %next, %now : !tile, !tile"
    module = kernel({"a": 0, "b": TILE, "c": 2 * TILE}, body, "load a", loop=swaps)
    (plan,) = AutoBufferPass().plans(module.clone())
    rotates = {unit.tiles[0].address: bool(unit.refilled_by) for unit in plan.units}
    assert rotates == {0: False, TILE: False, 2 * TILE: True}
    buffer(module)


def test_chosen_tiles_stay_if_the_paths_lose_track_of_them(monkeypatch):
    monkeypatch.setattr("ascendir.passes.analysis.paths.choices._MAX_WAYS", 1)
    body = f"%low = arith.cmpi slt, %i, %c4 : index; {CHOICES['select']}; load t; neg t c; store c"
    (plan,) = AutoBufferPass().plans(kernel({"a": 0, "b": TILE, "c": 2 * TILE}, body))
    assert [unit.tiles[0].address for unit in plan.units] == [2 * TILE]
    assert ("ub", range(2 * TILE)) in plan.taken
