"""Rules for the life of a `TPipe`, and for the state of the core that it resets."""

from typing import cast

from ascendir.dialects import aicore
from ascendir.dialects.aicore import QueueAction
from ascendir.dialects.ascendc import ApiOp, HardEvent
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.lowering.ascendc import held_flags, mutexes, pools
from ascendir.passes.lowering.ascendc.atomics import end_atomics
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.local_memory import Pool, make_current, new_pool, rewind
from ascendir.passes.lowering.ascendc.ordering import event_ids
from ascendir.passes.lowering.ascendc.queues import OF_A_PIPE, close_queue, end_queues
from ascendir.passes.lowering.ascendc.vector.masks import initialize_mask
from ascendir.passes.lowering.builder import Cell, Handle

RULES = RuleTable(pools.RULES)


def _initialize_core(context: Context) -> None:
    end_atomics(context)
    initialize_mask(context)


def _empty_pools(context: Context, pool: Pool) -> None:
    rewind(context, pool)
    mutexes.release_all(context)
    for event in HardEvent:
        context.call_queue(event_ids(context, event), QueueAction.RESET)


def _start(context: Context, pipe: Cell) -> None:
    pool = cast(Pool, pipe.handle.kind)
    make_current(context, pool)
    _empty_pools(context, pool)
    context.update(pipe, 1)
    if context.core is Core.CUBE:
        for _ in range(held_flags.COUNT):
            context.call_queue(event_ids(context, HardEvent.M_MTE1), QueueAction.TAKE_LOWEST)
        held_flags.set_all(context)


def _destroy(context: Context, pipe: Cell, *, with_barrier: bool = True) -> None:
    """The destructor does nothing on the paths that have called `Destroy`."""
    (is_open,) = pipe.handle.parts
    if is_open == 0:
        return
    when = context.scalars.equal(is_open, 1)
    end_queues(context, None if with_barrier else OF_A_PIPE)
    mutexes.release_all(context)
    if context.core is Core.CUBE:
        held_flags.wait_for_all(context, when)
        context.call_queue(event_ids(context, HardEvent.M_MTE1), QueueAction.RESET)
    context.builder.issue_if(with_barrier and when, aicore.BarrierOp(Pipe.ALL))
    context.update(pipe, 0)


@RULES.rule("init_soc_state")
def lower_init_soc_state(context: Context, op: ApiOp) -> None:
    _initialize_core(context)


@RULES.rule("pipe")
def lower_pipe(context: Context, op: ApiOp) -> None:
    context.builder.bind(op.result, Handle(new_pool(context), (0,)))
    pipe = context.builder.cell(op.result)
    _initialize_core(context)
    _start(context, pipe)
    context.builder.at_exit.append(lambda: _destroy(context, pipe))


@RULES.rule("pipe.init")
def lower_init(context: Context, op: ApiOp) -> None:
    """Unlike `Reset`, it waits for no flag and leaves the mask and the atomic mode alone."""
    for cell in context.queues:
        close_queue(context, cell)
    _start(context, context.builder.cell(op["pipe"]))


@RULES.rule("pipe.destroy", "pipe.destroy_without_barrier")
def lower_destroy(context: Context, op: ApiOp) -> None:
    with_barrier = op.ROW.mnemonic == "pipe.destroy"
    _destroy(context, context.builder.cell(op["pipe"]), with_barrier=with_barrier)


@RULES.rule("pipe.reset")
def lower_reset(context: Context, op: ApiOp) -> None:
    end_queues(context, OF_A_PIPE)
    if context.core is Core.CUBE:
        held_flags.forget(context)
    elif context.chip.has_buffer_ids:
        mutexes.signal(context, Pipe.V, 0)
        mutexes.wait(context, Pipe.MTE3, 0)
        context.issue(aicore.BarrierOp(Pipe.MTE2), aicore.BarrierOp(Pipe.MTE3))
    _initialize_core(context)
    _empty_pools(context, pools.pool_of(context, op))
