"""Rules for the calls by which vector cores wait for each other through words of GM."""

from collections.abc import Callable

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import StringAttr, UnitAttr, i32, i64
from xdsl.ir import Block, Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Geometry, HangWording, Index, Until, ViewType
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.atomics import atomic_mode, end_atomics
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, Rule, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.cross_core import SLOT, polled
from ascendir.passes.lowering.ascendc.launch import core_index, launch_value
from ascendir.passes.lowering.ascendc.variants import ATOMIC
from ascendir.passes.lowering.ascendc.vector.masks import restore_mask
from ascendir.passes.lowering.builder import INDEX

RULES = RuleTable()

_GROUP_CORES, _GROUP_PITCH = 50, 128
"""A `GroupBarrier` serves at most this many cores, whose counters lie this many words apart."""
_TAKEN = "another core has taken it, and one serves only one"


def _on_vector_cores(*mnemonics: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        def guarded(context: Context, op: ApiOp) -> None:
            if context.chip.is_like_a5:
                problem = f"{op.ROW.cxx_name} is not modelled on {context.chip.name}"
                raise context.builder.unsupported(problem, "use SyncAll or cross-core flags")
            tensors = [each.type for each in op.operands if isinstance(each.type, TensorType)]
            if any(each.element != i32 for each in tensors):
                problem = "has a workspace whose elements are not int32_t"
                context.fail(Code.BAD_OPERAND, problem, "pass tensors of int32_t")
            elif context.core is Core.VECTOR:
                rule(context, op)

        return RULES.rule(*mnemonics)(guarded)

    return register


def _watch(
    context: Context, until: Until, word: Tensor, value: Index, awaited: str, cause: str
) -> aicore.WatchOp:
    """No one core is known to be the partner, so no key is claimed."""
    scalars, wording = (
        context.scalars,
        HangWording(awaited, cause, cause, cause)._replace(taken=_TAKEN),
    )
    wanted, no_key = scalars.value(value, INDEX), scalars.value(0, i64)
    return aicore.WatchOp(until, polled(context, word, 1), wanted, no_key, wanted, wording)


def _workspaces(context: Context, op: ApiOp) -> tuple[Tensor, Tensor, Index]:
    problem, hint = "stores its word while an atomic mode is on", "call SetAtomicNone before it"
    context.require(atomic_mode(context).handle.parts[0], 0, Code.CORE_STATE, problem, hint)
    blocks = launch_value(context, aicore.LaunchValue.BLOCK_NUM)
    return context.tensor(op["gmWorkspace"]), context.tensor(op["ubWorkspace"]), blocks


def _slot(context: Context, tensor: Tensor, number: Index) -> Tensor:
    return context.at(tensor, context.scalars.mul(number, BLOCK_BYTES))


@_on_vector_cores("ib_set", "ib_wait")
def lower_block_flag(context: Context, op: ApiOp) -> None:
    """A set waits for the word to be 0 and makes it 1. A wait does the opposite."""
    scalars, (shared, local, blocks) = context.scalars, _workspaces(context, op)
    cores = scalars.mul(blocks, 1 if op.number("isAIVOnly", 1) else 2)
    number = scalars.mul(cores, context.index(op["eventID"]))
    word = _slot(context, shared, scalars.add(number, context.index(op["blockIdx"])))
    sets = op.ROW.mnemonic == "ib_set"
    other = "IBWait" if sets else "IBSet"
    cause = "no core calls it with this blockIdx and eventID"
    slot, staged = polled(context, word, SLOT), context.view(local, [SLOT])
    watch = _watch(context, Until.EQUAL, word, int(not sets), f"an {other}", cause)
    publish = aicore.PublishOp(Pipe.S, polled(context, word, 1))
    watch.semaphore = publish.semaphore = StringAttr("set" if sets else "wait")
    context.issue(
        aicore.BarrierOp(Pipe.ALL),
        watch,
        aicore.CopyOp(Pipe.MTE2, "copy", [slot], [staged]),
        *context.handshake(Pipe.MTE2, Pipe.S),
        aicore.StoreOp(scalars.value(int(sets), i32), context.view(local, [1])),
        *context.handshake(Pipe.S, Pipe.MTE3),
        aicore.CopyOp(Pipe.MTE3, "copy", [staged], [slot]),
        aicore.BarrierOp(Pipe.ALL),
        publish,
    )


def _fill(
    context: Context, shared: Tensor, local: Tensor, words: Index, value: SSAValue
) -> list[Operation]:
    staged = context.view(local, [words])
    return [
        aicore.VectorOp(Pipe.V, "fill", [value], [staged]),
        *context.handshake(Pipe.V, Pipe.MTE3),
        aicore.CopyOp(Pipe.MTE3, "copy", [staged], [polled(context, shared, words)]),
    ]


def _publish_slots(context: Context, shared: Tensor, count: Index) -> Operation:
    builder, scalars, body = context.builder, context.scalars, Block(arg_types=[INDEX])
    start, end, step = (scalars.value(each, INDEX) for each in (0, count, 1))
    with builder.inside(body):
        word = polled(context, _slot(context, shared, body.args[0]), 1)
        builder.emit(aicore.PublishOp(Pipe.S, word))
        builder.emit(scf.YieldOp())
    return scf.ForOp(start, end, step, [], body)


def _round(context: Context, local: Tensor, blocks: Index) -> SSAValue:
    """The word of UB, after the blocks' slots, that counts the rounds from 1."""
    return context.view(_slot(context, local, blocks), [1])


@_on_vector_cores("init_determine_compute_workspace")
def lower_start_of_turns(context: Context, op: ApiOp) -> None:
    scalars, (shared, local, blocks) = context.scalars, _workspaces(context, op)
    is_first, only_if = scalars.equal(core_index(context), 0), context.builder.only_if
    zeroing = _fill(context, shared, local, scalars.mul(blocks, SLOT), scalars.value(0, i32))
    context.issue(
        aicore.BarrierOp(Pipe.ALL),
        *only_if(is_first, *zeroing),
        aicore.StoreOp(scalars.value(1, i32), _round(context, local, blocks)),
        aicore.BarrierOp(Pipe.ALL),
    )
    restore_mask(context)


@_on_vector_cores("wait_pre_block")
def lower_wait_for_turn(context: Context, op: ApiOp) -> None:
    """The previous block's slot tells all: it gets this round's number after those before it.

    The first block waits for the last one to have cleared every slot.
    """
    scalars, (shared, local, blocks) = context.scalars, _workspaces(context, op)
    is_first = scalars.equal(core_index(context), 0)
    previous = scalars.select(is_first, 0, scalars.sub(core_index(context), 1))
    load = aicore.LoadOp(_round(context, local, blocks), i32)
    number = arith.IndexCastOp(load.result, INDEX)
    assert isinstance(is_first, SSAValue)
    wanted = arith.SelectOp(is_first, scalars.value(0, INDEX), number.result)
    word, words = _slot(context, shared, previous), scalars.mul(blocks, SLOT)
    cause = "the block before does not call NotifyNextBlock as often"
    context.issue(
        aicore.BarrierOp(Pipe.ALL),
        load,
        number,
        wanted,
        _watch(context, Until.EQUAL, word, wanted.result, "its turn", cause),
        aicore.CopyOp(
            Pipe.MTE2, "copy", [polled(context, shared, words)], [context.view(local, [words])]
        ),
        aicore.BarrierOp(Pipe.ALL),
    )


@_on_vector_cores("notify_next_block")
def lower_end_of_turn(context: Context, op: ApiOp) -> None:
    scalars, (shared, local, blocks) = context.scalars, _workspaces(context, op)
    own, only_if = core_index(context), context.builder.only_if
    later = scalars.sub(scalars.sub(blocks, own), 1)
    is_last, is_earlier = scalars.equal(later, 0), scalars.at_least(later, 1)
    own_slot, count = _slot(context, shared, own), _round(context, local, blocks)
    load = aicore.LoadOp(count, i32)
    following = arith.AddiOp(load.result, scalars.value(1, i32))
    zeroing = _fill(context, shared, local, scalars.mul(blocks, SLOT), scalars.value(0, i32))
    passing = _fill(context, own_slot, _slot(context, local, own), SLOT, load.result)
    context.issue(
        aicore.BarrierOp(Pipe.ALL),
        load,
        following,
        *only_if(is_last, *zeroing),
        *only_if(is_earlier, *context.handshake(Pipe.S, Pipe.V), *passing),
        aicore.BarrierOp(Pipe.ALL),
        # The library stores it before the barrier, in a word that nothing else here touches.
        aicore.StoreOp(following.result, count),
        aicore.BarrierOp(Pipe.ALL),
        *only_if(is_earlier, aicore.PublishOp(Pipe.S, polled(context, own_slot, 1))),
        *only_if(is_last, _publish_slots(context, shared, blocks)),
    )
    restore_mask(context)


def _ones(context: Context, rows: Index) -> SSAValue:
    """What a `GroupBarrier` adds. It lies at the top of UB, whatever buffers are there."""
    address = context.chip.memories[Space.UB].size - _GROUP_CORES * BLOCK_BYTES
    geometry = Geometry(address, [-1, -1], [SLOT, 1], [0, 0], [rows, SLOT])
    return context.builder.view(ViewType.of(Space.UB, i32), geometry)


@_on_vector_cores("group_barrier_init")
def lower_group_barrier(context: Context, op: ApiOp) -> None:
    one = context.scalars.value(1, i32)
    context.issue(aicore.ScalarOp(Pipe.S, "fill", [one], [_ones(context, _GROUP_CORES)]))


@_on_vector_cores("group_barrier_count")
def lower_group_count(context: Context, op: ApiOp) -> None:
    """It adds 1 to each core's copy of a counter, after what MTE3 has been given so far."""
    counters, cores = context.tensor(op["counters"]), context.index(op["cores"])
    problem, hint = "is for {value} cores, and serves at most {limit}", "use smaller groups"
    context.require(cores, _GROUP_CORES, Code.BAD_OPERAND, problem, hint)
    geometry = Geometry(counters.address, [-1, -1], [_GROUP_PITCH, 1], [0, 0], [cores, SLOT])
    copies = context.builder.view(
        ViewType.of(Space.GM, i32), geometry, None, {"library": UnitAttr()}
    )
    publish = aicore.PublishOp(Pipe.MTE3, polled(context, counters, 1))
    publish.attributes["counts"] = UnitAttr()
    context.issue(
        *context.handshake(Pipe.S, Pipe.MTE3),
        aicore.CopyOp(Pipe.MTE3, "copy", [_ones(context, cores)], [copies], (), ATOMIC),
        publish,
    )
    end_atomics(context)


@_on_vector_cores("group_barrier_await")
def lower_group_wait(context: Context, op: ApiOp) -> None:
    """All copies of the counter go up together, so the first stands for the core's own."""
    counters, count = context.tensor(op["counters"]), context.index(op["count"])
    awaited, cause = "its GroupBarrier to count to {number}", "too few cores call Arrive or Wait"
    context.issue(_watch(context, Until.AT_LEAST, counters, count, awaited, cause))


@RULES.rule("write_past_cache")
def lower_uncached_store(context: Context, op: ApiOp) -> None:
    """It may be a signal. That is published first, so that whoever loads the value finds it."""
    word = polled(context, context.tensor(op["tensor"]), 1)
    value = context.builder.scalar(op["value"])
    context.issue(aicore.PublishOp(Pipe.S, word), aicore.StoreOp(value, word))


@RULES.rule("read_past_cache")
def lower_uncached_load(context: Context, op: ApiOp) -> None:
    word = context.tensor(op["tensor"])
    load = context.builder.emit(aicore.LoadOp(polled(context, word, 1), op.result.type))
    context.builder.bind(op.result, load.result)
    context.issue(_watch(context, Until.ANY, word, 0, "", ""))
