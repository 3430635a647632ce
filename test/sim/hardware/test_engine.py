"""Whole launches: hangs, many cores, faults at run time, and the cycle model."""

import numpy as np
import pytest

import ascendir
from ascendir.dialects.target import CHIPS, Space
from ascendir.passes.diagnostics import Code, Severity
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.text import parse_module

VECTOR = """
!tile = !pto.tile_buf<vec, 8x64xf32>
!part = !pto.partition_tensor_view<8x64xf32>
func.func @kernel(%x: !part, %y: !part) attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
  %at0 = arith.constant 0 : i64
  %at2048 = arith.constant 2048 : i64
  %a = pto.alloc_tile addr = %at0 : !tile
  %b = pto.alloc_tile addr = %at2048 : !tile
BODY
  return
}
"""
LOAD = "pto.tload ins(%x : !part) outs(%a : !tile)"
DOUBLE = "pto.tadd ins(%a, %a : !tile, !tile) outs(%b : !tile)"
STORE = "pto.tstore ins(%b : !tile) outs(%y : !part)"
ATOMIC = " {atomicType = #pto<atomic_type atomic_add>}"
SYNCALL = "pto.syncall() mode = #pto.sync_all_mode<hard>, core_type = #pto.sync_core_type<aiv_only>"
X = np.arange(8 * 64, dtype=np.float32).reshape(8, 64)


def wait(source, destination):
    return f"pto.wait_flag[<PIPE_{source}>, <PIPE_{destination}>, <EVENT_ID0>]"


def flag(source, destination):
    return wait(source, destination).replace("wait", "set"), wait(source, destination)


COMPUTE = LOAD, *flag("MTE2", "V"), DOUBLE, *flag("V", "MTE3")


def run(*lines, x=X, **options):
    module = parse_module(VECTOR.replace("BODY", "\n".join(lines)), "kernel.pto")
    return ascendir.run(module, {"x": x, "y": np.zeros_like(X)}, **options)


def codes(result):
    return [finding.code for finding in result.findings]


def test_a_hang_says_who_waits_for_what():
    result = run(LOAD, wait("MTE2", "V"), DOUBLE, *flag("V", "MTE3"), STORE)
    assert codes(result) == [Code.DEADLOCK] and not result.finished
    (hang,) = result.findings
    assert "V of vector0 of block 0 waits in pto.wait_flag for the flag MTE2->V" in hang.message
    assert any(note.message.startswith("MTE3 of") for note in hang.notes)


@pytest.mark.parametrize(("target", "cores"), [("a3", 48), ("a5", 64)])
def test_syncall_hangs_with_more_blocks_than_cores(target, cores):
    assert run(SYNCALL, target=target, blocks=cores).findings == []
    result = run(SYNCALL, target=target, blocks=cores + 2)
    assert codes(result) == [Code.DEADLOCK]
    assert "2 more blocks wait for a core" in str(result.findings[0])


def test_blocks_that_store_to_the_same_bytes_race():
    result = run(*COMPUTE, STORE, blocks=2)
    assert codes(result) == [Code.RACE]
    assert all(part in result.findings[0].message for part in ("block 0", "block 1", "%y"))


@pytest.mark.parametrize("blocks", [3, 50])
@pytest.mark.parametrize("schedule", ["timed", "hostile", "in-order"])
def test_atomic_adds_of_different_blocks_commute(schedule, blocks):
    result = run(*COMPUTE, STORE + ATOMIC, blocks=blocks, schedule=schedule)
    assert result.findings == []
    np.testing.assert_array_equal(result.buffers["y"], 2 * blocks * X)


def test_atomic_adds_of_one_core_race():
    assert codes(run(*COMPUTE, STORE + ATOMIC, STORE + ATOMIC)) == [Code.RACE]


def test_a_load_past_the_end_of_a_buffer_stops_the_run():
    result = run(*COMPUTE, STORE, x=X.ravel()[:-1])
    assert codes(result) == [Code.OUT_OF_BOUNDS] and not result.finished


def test_a_tile_past_the_end_of_ub_stops_the_run():
    lines = (
        f"%high = arith.constant {192 * 1024 - 1024} : i64",
        "%c = pto.alloc_tile addr = %high : !tile",
        "pto.tload ins(%x : !part) outs(%c : !tile)",
    )
    assert codes(run(*lines, target="a3")) == [Code.OUT_OF_BOUNDS]
    assert codes(run(*lines, target="a5")) == []


def test_undefined_data_is_a_warning_once_it_is_stored():
    assert run(DOUBLE).findings == []
    result = run(DOUBLE, *flag("V", "MTE3"), STORE)
    assert codes(result) == [Code.UNDEFINED_DATA] and result.finished
    assert result.findings[0].severity is Severity.WARNING


def test_an_endless_loop_meets_the_trip_limit():
    loop = "scf.while () : () -> () { scf.condition(%true) } do { scf.yield }"
    result = run("%true = arith.constant true", loop, max_trips=100)
    assert codes(result) == [Code.TRIP_LIMIT] and not result.finished


@pytest.mark.parametrize("target", ["a3", "a5"])
def test_cycles_and_bound_of_a_chain_of_three_ops(target):
    costs = CHIPS[target].costs
    gm, rates = costs.gm, costs.bytes_per_cycle
    load = max(X.nbytes / rates[Space.GM, Space.UB], gm.least_cycles) + gm.miss_latency
    add = X.nbytes / 256 + costs.vector_latency
    store = max(X.nbytes / rates[Space.UB, Space.GM], gm.least_cycles) + gm.store_latency
    # Later issues and each set hide behind the op in flight. A flag's travel and its wait do not.
    bound = costs.launch(1) + costs.issue + load + add + store
    handover = costs.flag_latency + costs.sync
    timing = run(*COMPUTE, STORE, target=target).timing
    assert timing.bound == pytest.approx(bound, abs=1)
    assert timing.cycles == pytest.approx(timing.bound + 2 * handover)


def test_a_run_without_data_has_the_same_time_and_races():
    full, dry = (run(*COMPUTE, STORE, LOAD, blocks=2, data=data) for data in (True, False))
    assert dry.timing == full.timing and full.timing.cycles > 0
    assert dry.findings == full.findings and Code.RACE in codes(full)
    assert not dry.buffers


# The cube core pushes a @ a, 2 * a @ a, and so on. Each vector core stores its half of each.
QUEUE = """
!in = !pto.partition_tensor_view<16x16xf16>
!mat = !pto.tile_buf<mat, 16x16xf16, blayout=col_major, slayout=row_major>
!left = !pto.tile_buf<left, 16x16xf16, blayout=col_major, slayout=row_major>
!right = !pto.tile_buf<right, 16x16xf16, slayout=col_major>
!acc = !pto.tile_buf<acc, 16x16xf32, blayout=col_major, slayout=row_major, fractal=1024>
!half = !pto.tile_buf<vec, 8x16xf32>
!tensor = !pto.tensor_view<?x?xf32>
!out = !pto.partition_tensor_view<8x16xf32>
func.func @producer(%a: !in, %ring: !pto.ptr<f32>, %pushes: index)
    attributes {pto.kernel_kind = #pto.kernel_kind<cube>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %slots = pto.import_reserved_buffer {name = "slots", peer_func = @consumer} -> i32
  pto.aic_initialize_pipe {dir_mask = 1, slot_size = 1024, slot_num = 2}
      (gm_slot_buffer = %ring : !pto.ptr<f32>, c2v_consumer_buf = %slots : i32)
  %m = pto.alloc_tile : !mat
  %l = pto.alloc_tile : !left
  %r = pto.alloc_tile : !right
  %c = pto.alloc_tile : !acc
  pto.tload ins(%a : !in) outs(%m : !mat)
  pto.tmov ins(%m : !mat) outs(%l : !left)
  pto.tmov ins(%m : !mat) outs(%r : !right)
  pto.tmatmul ins(%l, %r : !left, !right) outs(%c : !acc)
  scf.for %i = %c0 to %pushes step %c1 {
    pto.tpush_to_aiv(%c : !acc) {split = 1}
    pto.tmatmul.acc ins(%c, %l, %r : !acc, !left, !right) outs(%c : !acc)
  }
  return
}
func.func @consumer(%y: !pto.ptr<f32>, %ring: !pto.ptr<f32>, %pops: index)
    attributes {pto.kernel_kind = #pto.kernel_kind<vector>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %slots = pto.reserve_buffer {name = "slots", size = 2048, location = #pto.address_space<vec>,
      auto = false, base = 0} -> i32
  pto.aiv_initialize_pipe {dir_mask = 1, slot_size = 1024, slot_num = 2}
      (gm_slot_buffer = %ring : !pto.ptr<f32>, c2v_consumer_buf = %slots : i32)
  %subblock = pto.get_subblock_idx
  %side = arith.index_cast %subblock : i64 to index
  %first = arith.muli %side, %c8 : index
  %rows = arith.muli %pops, %c16 : index
  %all = pto.make_tensor_view %y, shape = [%rows, %c16], strides = [%c16, %c1] : !tensor
  %own = pto.alloc_tile : !half
  scf.for %row = %first to %rows step %c16 {
    %t = pto.tpop_from_aic {split = 1} -> !half
    pto.tmov ins(%t : !half) outs(%own : !half)
    pto.tfree_from_aic {split = 1}
    %out = pto.partition_view %all, offsets = [%row, %c0], sizes = [%c8, %c16] : !tensor -> !out
    pto.tstore ins(%own : !half) outs(%out : !out)
  }
  return
}
"""
A = np.random.default_rng(0).integers(-3, 4, (16, 16)).astype(np.float16)


@pytest.fixture(scope="module", params=["a3", "a5"])
def run_queue(request):
    module = parse_module(QUEUE, "queue.pto")
    AutoSyncPass(request.param).run(module)

    def launch(pushes, pops, **options):
        args = {"a": A, "pushes": pushes, "pops": pops}
        return ascendir.run(module, args, target=request.param, **options)

    return launch


@pytest.mark.parametrize(
    ("schedule", "seed"), [("in-order", 0), ("timed", 0), *(("hostile", n) for n in range(4))]
)
def test_tiles_pass_from_cube_to_vector_cores_in_order(run_queue, schedule, seed):
    result = run_queue(5, 5, schedule=schedule, seed=seed)
    assert result.findings == []
    product = A.astype(np.float32) @ A.astype(np.float32)
    expected = np.concatenate([count * product for count in range(1, 6)])
    np.testing.assert_array_equal(result.buffers["y"], expected)


@pytest.mark.parametrize(
    ("pushes", "pops", "core", "op"), [(1, 2, "vector", "tpop_from_aic"), (5, 1, "cube", "tpush")]
)
def test_a_queue_out_of_balance_hangs(run_queue, pushes, pops, core, op):
    result = run_queue(pushes, pops)
    assert codes(result) == [Code.DEADLOCK]
    assert f"of {core}" in result.findings[0].message and op in result.findings[0].message
