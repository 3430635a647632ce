"""A signal follows the transfers that it announces, and a cross-core flag is one the chip has."""

import numpy as np
import pytest
from snippets import faults, flag, load, op, text

import ascendir
from ascendir.text import parse_module

X = "[f32 8x64 @0]"
LOAD, STORE = op("tload", "%x", X), op("tstore", X, "%y")
PUT = f"""{op("texpands", "%f", X)}
pto.barrier <PIPE_ALL>
pto.comm.tput(%y, %x, buf(%t$_1) : !part, !part, !pto.tile_buf<vec, 8x64xf32>)"""
NOTIFY = "pto.comm.tnotify(%word, %i : !word, i32) {notifyOp = #pto<notify_op set>}"
RAISE = "pto.store_scalar %i, %flag[%c0] : !pto.ptr<i32>, i32"
SPIN = """scf.while (%k = %c0) : (index) -> index {
  %seen = pto.load_scalar %flag[%c0] : !pto.ptr<i32> -> i32
  %is_low = arith.cmpi ne, %seen, %i : i32
  scf.condition(%is_low) %k : index
} do {
^bb0(%m: index):
  pto.cmo.cacheinvalid all #pto.address_space<gm>
  scf.yield %m : index
}"""


@pytest.mark.parametrize(("transfer", "pipe"), [(STORE, "MTE3"), (PUT, "MTE3"), (LOAD, "MTE2")])
def test_a_notify_waits_for_no_transfer_by_itself(transfer, pipe):
    assert faults("a3", transfer, NOTIFY) == {"possible-race?"}
    assert faults("a3", transfer, f"pto.barrier <PIPE_{pipe}>", NOTIFY) == {"possible-race?"}
    assert faults("a3", transfer, *flag(pipe, "S"), NOTIFY) == set()


def test_a_notify_does_not_concern_local_work_or_later_transfers():
    assert faults("a3", op("texp", X, X), NOTIFY, STORE) == set()


@pytest.mark.parametrize("rewrite", ["auto-sync", "auto-sync,prune-sync", "auto-sync,resync"])
def test_rewrites_order_a_notify_in_every_iteration(rewrite):
    kernel = load("a3", LOAD, "scf.for %j = %c0 to %n step %c1 {", STORE, NOTIFY, "}")
    kernel.apply(rewrite)
    between = kernel.text().partition("pto.tstore")[2].partition("pto.comm.tnotify")[0]
    assert "wait_flag[<PIPE_MTE3>, <PIPE_S>" in between
    assert kernel.check() == []


def test_a_scalar_store_is_a_signal_if_the_kernel_polls_its_buffer():
    assert faults("a3", STORE, RAISE) == set()
    assert faults("a3", STORE, RAISE, SPIN) == {"possible-race?"}
    assert faults("a3", STORE, *flag("MTE3", "S"), RAISE, SPIN) == set()
    assert faults("a3", RAISE, SPIN, STORE) == set()


def barrier(cores):
    return (
        f"pto.syncall() mode = #pto.sync_all_mode<hard>, core_type = #pto.sync_core_type<{cores}>"
    )


def queue(base):
    return f"""%local = arith.constant 0 : i32
    %queue = pto.initialize_l2g2l_pipe{{dir_mask = 1, slot_size = 2048, slot_num = 2,
        flag_base = {base}}}(%flag : !pto.ptr<i32>, %local : i32) -> !pto.pipe"""


@pytest.mark.parametrize(
    ("target", "core", "lines", "found"),
    [
        ("a3", "vector", ["pto.sync.set <PIPE_MTE3>, 15"], set()),
        ("a3", "vector", ["pto.sync.set <PIPE_MTE3>, 16"], {"flag-id"}),
        ("a3", "vector", ["pto.sync.set <PIPE_S>, 0"], {"bad-operand"}),
        ("a3", "cube", ["pto.sync.set <PIPE_FIX>, 0 {ffts_mode = 1 : i32}"], {"bad-operand"}),
        ("a5", "cube", ["pto.set_intra_block <PIPE_FIX>, 16"], set()),
        ("a3", "cube", ["pto.set_intra_block <PIPE_FIX>, 16"], {"flag-id"}),
        ("a3", "vector", ["pto.sync.set <PIPE_MTE3>, 12", barrier("mix")], {"flag-id"}),
        ("a3", "vector", ["pto.sync.set <PIPE_MTE3>, 12", barrier("aiv_only")], set()),
        ("a3", "vector", [queue(4), "pto.sync.wait <PIPE_V>, 4"], {"flag-id"}),
        ("a3", "vector", [queue(4), "pto.sync.wait <PIPE_V>, 6"], set()),
        ("a3", "vector", [queue(15)], {"flag-id"}),
        ("a3", "vector", [queue(14), barrier("aiv_only")], {"flag-id"}),
    ],
)
def test_a_cross_core_flag_has_a_mode_a_pipe_and_an_id_that_it_may_use(target, core, lines, found):
    # The other half of the kernel is missing, which leaves the order between cores unproved.
    assert faults(target, *lines, core=core) - {"not-proved?"} == found


@pytest.mark.parametrize(("used", "hangs"), [(2, False), (3, True)])
def test_a_soft_barrier_waits_for_as_many_cores_as_it_is_told(used, hangs):
    source = text(
        f"%used = arith.constant {used} : i32",
        "%two = arith.constant 2 : i64",
        "%block = pto.get_block_idx",
        "%takes_part = arith.cmpi slt, %block, %two : i64",
        "scf.if %takes_part {",
        "pto.syncall(%word, %used : !word, i32) mode = #pto.sync_all_mode<soft>, "
        "core_type = #pto.sync_core_type<aiv_only>",
        "}",
    )
    arguments = {"n": 1, "word": np.zeros(16, np.int32)}
    run = ascendir.run(parse_module(source), arguments, target="a3", blocks=4)
    assert [each.code for each in run.findings][:1] == ["deadlock"] * hangs


def test_a_signal_is_an_i32_and_a_transfer_keeps_its_type():
    converting = PUT.replace("(%y, %x", "(%q, %x").replace(": !part, !part", ": !ints, !part")
    assert (faults("a3", PUT), faults("a3", converting)) == (set(), {"bad-operand"})
    assert faults("a3", NOTIFY.replace("%word", "%y").replace("!word", "!part")) == {"bad-operand"}
