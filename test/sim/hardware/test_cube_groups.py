"""AIVs post and AICs serve: results, order of service, races and hangs."""

from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import UnitAttr

import ascendir
from ascendir.passes.diagnostics import Code, FindingsError, Severity
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.text import parse_module, print_module

EXAMPLE = Path(__file__).parents[3] / "examples/cube_group.mlir"
SCHEDULES = [("timed", 0), ("in-order", 0), ("hostile", 1), ("hostile", 2)]

# Each message holds a ticket, and each AIC logs the tickets that it serves in its row of %log.
LOGGING = """
!words = memref<?xi32, 22>
!gm = !ascendc.global_tensor<*xi32>
!group = !ascendc.cube_group<64>
func.func @serve(%log: !gm, %message: !words, %group: !group) {{
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c64 = arith.constant 64 : i32
  %fields = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %fields, %message : !gm, !words
  %ticket = ascendc.global_tensor.get_value %fields, %c1 : !gm, i32, i32
  %aic = ascendc.get_block_idx : i32
  %start = arith.muli %aic, %c64 : i32
  %row = ascendc.global_tensor.subindex %log[%start] : !gm, i32, !gm
  %before = ascendc.global_tensor.get_value %row, %c0 : !gm, i32, i32
  %count = arith.addi %before, %c1 : i32
  ascendc.global_tensor.set_value %row, %c0, %count : !gm, i32, i32
  ascendc.global_tensor.set_value %row, %count, %ticket : !gm, i32, i32
  {free}
  return
}}
func.func @k(%ws: !words, %log: !words, %start: i32, %size: i32, %queues: i32,
             %clients: i32, %posts: i32) attributes {{ascendc.global}} {{
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c8 = arith.constant 8 : i32
  %c100 = arith.constant 100 : i32
  %pipe = ascendc.pipe
  %log_gm = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %log_gm, %log : !gm, !words
  %desc = ascendc.kfc_workspace %ws : !words, !ascendc.kfc_workspace
  %group = ascendc.create_cube_res_group %desc, %start, %size, %queues, %ws, %log_gm
    {{call = @serve}} : !ascendc.kfc_workspace, i32, i32, i32, !words, !gm, !group
  %is_aiv = ascendc.ascend_is_aiv : i1
  %aiv = ascendc.get_block_idx : i32
  %is_client = arith.cmpi slt, %aiv, %clients : i32
  scf.if %is_aiv {{ scf.if %is_client {{
    ascendc.cube_group.assign_queue %group, {queue} : !group, i32
    %first = arith.muli %aiv, %c100 : i32
    scf.for %i = %c0 to %posts step %c1 : i32 {{
      %ticket = arith.addi %first, %i : i32
      %message = ascendc.cube_group.alloc_message %group {mode} : !group, !words
      {post}
    }}
    %last = ascendc.cube_group.alloc_message %group : !group, !words
    {quit}
  }} }}
  return
}}
"""
FREE = "%freed = ascendc.cube_group.free_message %group, %message : !group, !words, i16"
QUIT = "ascendc.cube_group.set_quit %group, %last : !group, !words"
POST = """
  %fields = ascendc.global_tensor : !gm
  ascendc.global_tensor.set_global_buffer %fields, %message : !gm, !words
  ascendc.global_tensor.set_value %fields, %c0, %c1 : !gm, i32, i32
  ascendc.global_tensor.set_value %fields, %c1, %ticket : !gm, i32, i32
  %offset = ascendc.cube_group.post_message %group, %message MODE : !group, !words, i16
"""
WAIT = "%done = ascendc.cube_group.wait %group, %offset : !group, i16, i1"
SPIN = """
  scf.while () : () -> () {
    %done = ascendc.cube_group.wait %group, %offset {sync = 0 : i32} : !group, i16, i32
    %is_busy = arith.cmpi eq, %done, %c0 : i32
    scf.condition(%is_busy)
  } do { scf.yield }
"""
BY_DMA = "{pipeMode = 1 : i32}"


def logging(*, free=FREE, post=POST, quit=QUIT, queue="%aiv", mode=""):
    post = post.replace("MODE", mode)
    text = LOGGING.format(free=free, post=post, quit=quit, queue=queue, mode=mode)
    return parse_module(text, "k.mlir")


def launch(module, start=0, size=2, queues=2, clients=2, posts=6, dirt=0, blocks=1, **options):
    buffers = np.full(4096, dirt, np.int32), np.zeros((8, 64), np.int32)
    scalars = start, size, queues, clients, posts
    return ascendir.run(module, [*buffers, *scalars], blocks=blocks, **options)


def served(run, aic):
    count, *tickets = run.buffers["log"][aic]
    return tickets[:count]


@pytest.mark.parametrize(("schedule", "seed"), SCHEDULES)
@pytest.mark.parametrize(
    "variant",
    [{}, {"post": POST + WAIT}, {"post": POST + SPIN}, {"mode": BY_DMA}],
    ids=["post", "wait", "spin", "by DMA"],
)
def test_each_aic_serves_its_queues_in_rotation(variant, schedule, seed):
    run = launch(logging(**variant), 2, 4, 5, 5, blocks=4, schedule=schedule, seed=seed)
    assert run.findings == []
    for aic, queues in enumerate([(), (0, 1, 2), (3, 4), ()]):
        assert served(run, aic) == [100 * queue + i for i in range(6) for queue in queues]


def test_a_queue_that_has_quit_is_passed_over():
    text = print_module(logging()).replace("to %posts", "to %first")
    text = text.replace("arith.constant 100", "arith.constant 3")
    run = launch(parse_module(text, "k.mlir"), queues=3, clients=3, blocks=2)
    assert run.findings == [] and served(run, 0) == [3, 6, 4, 7, 5, 8, 9, 10, 11]


MERGING = f"""
  %is_real = arith.cmpi eq, %aiv, %c0 : i32
  scf.if %is_real {{ {POST} {WAIT} }} else {{
    %offset = ascendc.cube_group.post_fake_msg %group, %message : !group, !words, i16
    {WAIT}
  }}
"""
SKIPPING = f"""{FREE}
  %c16 = arith.constant 16 : i32
  %fake = arith.constant 3 : i32
  %next = ascendc.global_tensor.get_phy_addr %fields, %c16 : !gm, !words, i32
  %too = ascendc.cube_group.free_message %group, %next, %fake : !group, !words, i32, i16
  ascendc.cube_group.set_skip_msg %group, %c1 : !group, i32
"""


@pytest.mark.parametrize(("schedule", "seed"), SCHEDULES)
def test_one_message_stands_for_its_fake_neighbour(schedule, seed):
    run = launch(logging(free=SKIPPING, post=MERGING), schedule=schedule, seed=seed)
    assert run.findings == [] and served(run, 0) == list(range(6))


@pytest.mark.parametrize("schedule", ["timed", "in-order", "hostile"])
@pytest.mark.parametrize(
    ("variant", "settings", "words"),
    [
        ({"quit": ""}, {}, "queue 0: its AIV, vector0 of block 0, has ended without SetQuit"),
        ({}, {"clients": 1}, "a message on queue 1: no AIV has bound the queue with AssignQueue"),
        ({"free": ""}, {}, "queue 0: the callback did not call FreeMessage"),
        ({"free": "", "post": POST + WAIT}, {}, "in Wait for FreeMessage on a message of queue 0"),
        ({"free": "", "post": POST + SPIN}, {}, "was given that message and has not freed it"),
        ({}, {"start": 2}, "no AIC serves the queue"),
    ],
    ids=["quit", "unbound", "free", "free and wait", "free and spin", "few blocks"],
)
def test_hang(variant, settings, words, schedule):
    (finding,) = launch(logging(**variant), schedule=schedule, **settings).findings
    assert finding.code is Code.DEADLOCK and words in finding.message


def test_two_aivs_on_one_queue():
    (finding,) = launch(logging(queue="%c0")).findings
    assert finding.code is Code.CUBE_GROUP and "binds queue 0, which" in finding.message


def test_skipping_past_the_last_queue():
    skip = f"{FREE} ascendc.cube_group.set_skip_msg %group, %c1 : !group, i32"
    (finding,) = launch(logging(free=skip), queues=1, clients=1).findings
    assert finding.code is Code.CUBE_GROUP and "skips 1 queues, and this AIC has 0" in str(finding)


def test_workspace_that_is_not_zeroed():
    (finding,) = launch(logging(), dirt=2).findings
    assert "finds 2 in byte 0 of %ws" in finding.message


STORE = """
  %operand = ascendc.local_tensor_v2 vecout, %c0, %c8 : !ascendc.local_tensor<*xi32>
  ascendc.local_tensor.set_value %operand, %c0, %c1 : !ascendc.local_tensor<*xi32>, i32, i32
  ascendc.pipe_barrier pipe_all
  %c192 = arith.constant 192 : i32
  %far = ascendc.global_tensor.subindex %log_gm[%c192] : !gm, i32, !gm
  ascendc.data_copy_l2 %far, %operand, %c8 : !gm, !ascendc.local_tensor<*xi32>, i32
"""
HANDOVER = """
  %id = ascendc.pipe.fetch_event_id %pipe, mte3_s : i32
  ascendc.set_flag mte3_s, %id : i32 ascendc.wait_flag mte3_s, %id : i32
"""
READ = """
  %c192 = arith.constant 192 : i32
  %operand = ascendc.global_tensor.get_value %log, %c192 : !gm, i32, i32
"""


@pytest.mark.parametrize(
    ("sync", "mode", "races"),
    [("", "", True), (HANDOVER, "", False), ("", BY_DMA, False)],
    ids=["bare", "with a flag", "by DMA"],
)
def test_a_scalar_post_does_not_wait_for_dma(sync, mode, races):
    module = logging(free=READ + FREE, post=STORE + sync + POST, mode=mode)
    run = launch(module, queues=1, clients=1, posts=1)
    assert (Code.RACE in {each.code for each in run.findings}) == races


def test_callback_with_other_parameters_is_refused():
    text = print_module(logging()).replace("@serve(%log", "@serve(%more: i32, %log")
    with pytest.raises(FindingsError, match="does not take what the group passes"):
        launch(parse_module(text, "k.mlir"))


def test_callback_has_to_be_inline():
    module = logging()
    module.body.block.first_op.attributes["no_inline"] = UnitAttr()
    assert Code.NON_INLINE in {each.code for each in VerifySyncPass().run(module)}


def run_example(module, **options):
    random = np.random.default_rng(0)
    a, b = (random.uniform(-1, 1, shape).astype(np.float16) for shape in ((480, 32), (32, 16)))
    c = np.zeros((480, 16), np.float32)
    arguments = [a, b, c, c, np.zeros(24 * 64, np.int8), np.array([32], np.int32), 5]
    expected = np.maximum(a.astype(np.float64) @ b.astype(np.float64), 0)
    return ascendir.run(module, arguments, blocks=3, **options), expected


@pytest.mark.parametrize(("schedule", "seed"), SCHEDULES)
def test_example_matches_numpy(schedule, seed):
    run, expected = run_example(EXAMPLE, schedule=schedule, seed=seed)
    assert run.findings == []
    np.testing.assert_allclose(run.buffers["y"], expected, atol=1e-5)


def test_example_draws_only_the_warning_that_its_messages_are_not_followed():
    found = VerifySyncPass().run(parse_module(EXAMPLE.read_text(), "example"))
    assert [each.code for each in found if each.severity != Severity.REMARK] == [Code.NOT_PROVED]


PRODUCT = """
  %c16 = arith.constant 16 : i32
  %c256 = arith.constant 256 : i32
  %product = ascendc.local_tensor_v2 co1, %c0, %c256 : !ascendc.local_tensor<*xi32>
  %far = ascendc.global_tensor.subindex %log[%c256] : !gm, i32, !gm
  %shape = ascendc.construct !ascendc.fixpipe_params_v220(%c16, %c16, %c16, %c16)
    : i32, i32, i32, i32
  ascendc.fixpipe %far, %product, %shape
    : !gm, !ascendc.local_tensor<*xi32>, !ascendc.fixpipe_params_v220
"""
RESULT = """
  %c256 = arith.constant 256 : i32
  %result = ascendc.global_tensor.get_value %log_gm, %c256 : !gm, i32, i32
"""


@pytest.mark.parametrize("has_flag", [False, True])
def test_free_message_does_not_wait_for_fixpipe(has_flag):
    flag = "ascendc.set_flag fix_s, %c0 : i32 ascendc.wait_flag fix_s, %c0 : i32 " * has_flag
    module = logging(free=PRODUCT + flag + FREE, post=POST + WAIT + RESULT)
    run = launch(module, queues=1, clients=1, posts=1)
    races = [each.message for each in run.findings if each.code is Code.RACE]
    assert run.finished and ["FIX of cube" in each for each in races] == [True] * (not has_flag)


def test_auto_sync_writes_into_the_callback():
    load = """
      %c16 = arith.constant 16 : i32
      %l1 = ascendc.local_tensor_v2 a1, %c0, %c16 : !ascendc.local_tensor<*xi32>
      %far = ascendc.global_tensor.subindex %log[%c64] : !gm, i32, !gm
      ascendc.data_copy_l2 %l1, %far, %c16 : !ascendc.local_tensor<*xi32>, !gm, i32
    """
    module = logging(free=load + FREE)
    assert Code.RACE in {each.code for each in launch(module).findings}
    AutoSyncPass().run(module)
    callback, kernel = print_module(module).split("func.func @k")
    assert "_flag" in callback and "_flag" not in kernel
    assert launch(module, schedule="hostile").findings == []


TWO_GROUPS = """
!words = memref<?xi32, 22>
!gm = !ascendc.global_tensor<*xi32>
!tile = !ascendc.local_tensor<*xi32>
!queue = !ascendc.queue<a1, 1>
!group = !ascendc.cube_group<64>
func.func @init(%pipe: !ascendc.pipe, %q: !queue, %tiling: !words) {
  %c2 = arith.constant 2 : i32
  %c64 = arith.constant 64 : i32
  ascendc.pipe.init_queue %pipe, %q, %c2, %c64 : !queue, i32, i32
  return
}
func.func @serve(%pipe: !ascendc.pipe, %q: !queue, %message: !words, %group: !group) {
  %new = ascendc.que_bind.alloc_tensor %q : !queue, !tile
  ascendc.que_bind.enque_tensor %q, %new : !queue, !tile
  %tile = ascendc.que_bind.deque_tensor %q : !queue, !tile
  ascendc.que_bind.free_tensor %q, %tile : !queue, !tile
  %freed = ascendc.cube_group.free_message %group, %message : !group, !words, i16
  return
}
func.func @ask(%group: !group) {
  %aiv = ascendc.get_block_idx : i32
  ascendc.cube_group.assign_queue %group, %aiv : !group, i32
  %message = ascendc.cube_group.alloc_message %group : !group, !words
  %offset = ascendc.cube_group.post_fake_msg %group, %message : !group, !words, i16
  %done = ascendc.cube_group.wait %group, %offset : !group, i16, i1
  %last = ascendc.cube_group.alloc_message %group : !group, !words
  ascendc.cube_group.set_quit %group, %last : !group, !words
  return
}
func.func @k(%ws: !words) attributes {ascendc.global} {
  %c0 = arith.constant 0 : i32
  %c2 = arith.constant 2 : i32
  %c4 = arith.constant 4 : i32
  %pipe = ascendc.pipe
  %q = ascendc.queue : <a1, 1>
  %r = ascendc.queue : <a1, 1>
  %desc = ascendc.kfc_workspace %ws : !words, !ascendc.kfc_workspace
  %g = ascendc.create_cube_res_group %desc, %c0, %c2, %c4, %ws, %pipe, %q
    {init = @init, call = @serve}
    : !ascendc.kfc_workspace, i32, i32, i32, !words, !ascendc.pipe, !queue, !group
  %h = ascendc.create_cube_res_group %desc, %c2, %c2, %c4, %ws, %pipe, %r
    {init = @init, call = @serve}
    : !ascendc.kfc_workspace, i32, i32, i32, !words, !ascendc.pipe, !queue, !group
  func.call @ask(%g) : (!group) -> ()
  func.call @ask(%h) : (!group) -> ()
  return
}
"""


def test_two_groups_lie_end_to_end_and_keep_queues_of_their_own():
    module = parse_module(TWO_GROUPS, "k.mlir")
    assert {each.code for each in VerifySyncPass().run(module)} == {Code.NOT_PROVED}
    run = ascendir.run(module, [np.zeros((2, 4, 4, 16), np.int32)], blocks=2)
    states = run.buffers["ws"][..., 0] & 0xFF
    # By group, slot and queue: each AIV's second message is its QUIT.
    assert run.findings == [] and (states == np.array([0, 2, 0, 0])[:, None]).all()
