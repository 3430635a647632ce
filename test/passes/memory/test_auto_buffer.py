"""What `--auto-buffer` may move and what it must leave, on kernels with one 4 KB tile type."""

import re
from pathlib import Path

import numpy as np
import pytest

import ascendir
from ascendir.passes.diagnostics import FindingsError, Severity
from ascendir.passes.memory.auto_buffer import AutoBufferPass
from ascendir.passes.sync.auto_sync import AutoSyncPass
from ascendir.text import parse_module, print_module

EXAMPLES = Path(__file__).parents[3] / "examples"
TILE = 16 * 64 * 4
TRIPS = 8
X = np.random.default_rng(0).uniform(-1, 1, (TRIPS * 16, 64)).astype(np.float32)
STREAM = "load a; neg a b; store b"


def statement(text):
    """`load a`, `neg a b`, `add a b c` and `store a`, on the trip's rows or else the first."""
    name, *tiles = text.split()
    *sources, last = (f"%{tile}" for tile in tiles)
    if name == "load":
        return f"pto.tload ins(%x_rows : !rows) outs({last} : !tile)"
    if name == "store":
        return f"pto.tstore ins({last} : !tile) outs(%y_rows : !rows)"
    types = ", ".join("!tile" for _ in sources)
    return f"pto.t{name} ins({', '.join(sources)} : {types}) outs({last} : !tile)"


def kernel(addresses, body, before="", after="", head="", target="a3"):
    def block(text, row, suffix):
        views = [
            f"%{n}_rows = pto.partition_view %{n}_all, offsets = [{row}, %c0], "
            "sizes = [%c16, %c64] : !all -> !rows"
            for n in "xy"
        ]
        lines = [s if "." in s else statement(s) for s in map(str.strip, text.split(";")) if s]
        return "\n".join(views + lines).replace("_rows", f"_rows{suffix}")

    tiles = (
        f"%at_{name} = arith.constant {address} : i64\n"
        f"%{name} = pto.alloc_tile addr = %at_{name} : !tile"
        for name, address in addresses.items()
    )
    constants = (f"%c{n} = arith.constant {n} : index" for n in (0, 1, 8, 16, 64, 128))
    tensors = (
        f"%{n}_all = pto.make_tensor_view %{n}, shape = [%c128, %c64], strides = [%c64, %c1] : !all"
        for n in "xy"
    )
    lines = [
        "!tile = !pto.tile_buf<vec, 16x64xf32>",
        "!all = !pto.tensor_view<?x?xf32>",
        "!rows = !pto.partition_tensor_view<16x64xf32>",
        f'module attributes {{pto.target_arch = "{target}"}} {{',
        "func.func @k(%x: !pto.ptr<f32>, %y: !pto.ptr<f32>) {",
        *constants,
        *tensors,
        head,
        *tiles,
        block(before, "%c0", "A"),
        "scf.for %i = %c0 to %c8 step %c1 {",
        "%row = arith.muli %i, %c16 : index",
        block(body, "%row", "B"),
        "}",
        block(after, "%c0", "C"),
        "return } }",
    ]
    return parse_module("\n".join(lines), "k.pto")


def buffer(module, **options):
    """The notes of the explanation, after checking that the results stay the same."""
    intended = ascendir.run(module, {"x": X, "y": 0}, schedule="in-order").buffers["y"]
    findings = AutoBufferPass(explain=True, **options).run(module)
    AutoSyncPass().run(module)
    run = ascendir.run(module, {"x": X, "y": 0}, schedule="hostile")
    assert not [each for each in run.findings if each.severity is Severity.ERROR]
    assert run.buffers["y"].tobytes() == intended.tobytes()
    return "\n".join(map(str, findings))


def slots(notes):
    """By tile, the bytes of each of its slots."""
    rotating = re.findall(r"%(\w+) at \d+ gets (\d) slots from (\d+), (\d+) bytes", notes)
    found = {
        name: [int(start) + slot * int(stride) for slot in range(int(count))]
        for name, count, start, stride in rotating
    }
    found |= {name: [int(to)] for name, to in re.findall(r"%(\w+) at \d+ moves to (\d+)", notes)}
    return {name: [range(at, at + TILE) for at in starts] for name, starts in found.items()}


def cycles(module):
    return ascendir.run(module, {"x": X, "y": 0}).timing.cycles


def test_handles_that_only_share_space_are_parted_and_pipelined():
    plain, module = (kernel({"a": 0, "b": 0}, STREAM) for _ in range(2))
    AutoSyncPass().run(plain)
    placed = slots(buffer(module))
    starts = [stretch.start for each in placed.values() for stretch in each]
    assert len(starts) >= 4 and all(abs(p - q) >= TILE for p in starts for q in {*starts} - {p})
    # A trip is three steps in a row, none of which is half of it.
    assert cycles(module) < cycles(plain) / 2


def test_handles_that_pass_data_move_together():
    placed = slots(buffer(kernel({"a": 0, "alias": 0, "b": 0}, "load a; neg alias b; store b")))
    assert placed["a"] == placed["alias"] and len(placed["a"]) > 1


def test_a_sum_over_the_trips_keeps_one_slot():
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
    reserved = (
        f'%r = pto.reserve_buffer {{name = "r", size = {size}, location = #pto.address_space<vec>, '
        "auto = false, base = 0} -> i32"
    )
    placed = slots(buffer(kernel({"a": size, "b": size}, STREAM, head=reserved)))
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
        AutoBufferPass().run(module)
        assert (print_module(module) == before) == is_kept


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
    (remark,) = AutoBufferPass(explain=True).run(module)
    assert re.search(advice, remark.message) and print_module(module) == before
    if not old:
        assert sum("_queue 2 buffers, not 1" in note.message for note in remark.notes) == 3
