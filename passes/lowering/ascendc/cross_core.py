"""Rules for flags between cores, and for both forms of `SyncAll`."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr, i32
from xdsl.ir import Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Geometry, Index, ViewType
from ascendir.dialects.aicore.signal_rules import ALL_OF_A_KIND, BOTH_VECTORS, MODES, Counter
from ascendir.dialects.ascendc import ApiOp, KernelType, PipeName
from ascendir.dialects.ascendc.sync import MATMUL_IDS, TYPES_OF_MODE
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import (
    BLOCK_BYTES,
    NO_STORAGE,
    Context,
    RuleTable,
    Tensor,
)
from ascendir.passes.lowering.ascendc.kernel_types import (
    calls_named,
    declared_type,
    kernel_type,
    served_matmuls,
)
from ascendir.passes.lowering.ascendc.launch import core_index, cores_per_block, launch_value
from ascendir.passes.lowering.builder import INDEX
from ascendir.passes.lowering.signals import Reserved, check_signal, sync_all_counters

RULES = RuleTable()

SLOT = BLOCK_BYTES // 4
"""The words of one core's counter in a soft barrier."""
_SCHEDULED = {KernelType.VECTOR: KernelType.MIX_0_1, KernelType.CUBE: KernelType.MIX_1_0}


def _is_of_one_kind(context: Context, op: ApiOp) -> bool:
    """IR may leave the attribute out, and then means all the cores that there are."""
    return bool(op.number("isAIVOnly", not context.is_mixed))


def _reserved(context: Context) -> Reserved:
    is_one_to_one = kernel_type(context) is KernelType.MIX_1_1
    reserved: dict[Counter, str] = {}
    for op in calls_named(context, "sync_all_hard"):
        cores = "vector" if _is_of_one_kind(context, op) else "all"
        counters = sync_all_counters(context.chip, cores, is_one_to_one=is_one_to_one)
        if cores == "vector" and not context.is_mixed and not context.chip.is_like_a5:
            counters = [each._replace(core=context.core) for each in counters]
        reserved |= dict.fromkeys(counters, "SyncAll")
    for number in range(MATMUL_IDS * served_matmuls(context)):
        reserved[Counter(Core.VECTOR, False, number)] = "a Matmul object"
    return reserved


def _check_kernel_type(context: Context, mode: int, what: str) -> bool:
    """False if the kernel lacks the cores that would answer."""
    kind, allowed = kernel_type(context), TYPES_OF_MODE[mode]
    if kind in allowed:
        return True
    hint = f"declare the kernel as {' or '.join(each.cxx_name for each in allowed)}"
    if _SCHEDULED.get(kind) in allowed:
        # IR that says only "vector" or "cube" may stand for either type.
        problem = f"{what}, which fails if the kernel's type is {kind.cxx_name}"
        hint = f'if it is not, write ascendc.kernel_type = "{_SCHEDULED[kind]}"'
        context.fail(Code.KERNEL_TYPE, problem, hint, warns=True)
        return True
    # The vendor's page both advises this pair and leaves it out of its table.
    is_disputed = mode == BOTH_VECTORS and _SCHEDULED.get(kind, kind) is KernelType.MIX_0_1
    problem = f"{what}, which a kernel of type {kind.cxx_name} does not support"
    context.fail(Code.KERNEL_TYPE, problem, hint, warns=is_disputed)
    return is_disputed


@RULES.rule("cross_core_set_flag", "cross_core_wait_flag")
def lower_cross_core_flag(context: Context, op: ApiOp) -> None:
    chip, core, sets = context.chip, context.core, op.ROW.mnemonic == "cross_core_set_flag"
    pipe, mode = op.member("pipe", PipeName).pipe, op.number("modeId")
    if not sets and not chip.is_like_a5:
        # The wait holds all issue, whichever pipe and mode it names.
        pipe, mode = Pipe.S, ALL_OF_A_KIND
    if pipe not in chip.pipes[core] and not (sets and pipe is Pipe.ALL):
        if chip.is_like_a5:
            return  # The library compiles it to nothing.
        if context.is_mixed:
            return warn_of_missing_pipe(context, pipe)
    flag_id = context.index(op["flagId"])
    reserved = _reserved(context)
    if not check_signal(
        context.builder, chip, core, pipe, flag_id, mode, sets=sets, reserved=reserved
    ):
        return
    what = f"sets a cross-core flag of mode {mode}" if sets else "waits for a cross-core flag"
    # A wait's mode only chooses its counters.
    needed = mode if sets or MODES[mode].needs_a5 else ALL_OF_A_KIND
    if _check_kernel_type(context, needed, what):
        context.issue((aicore.SignalOp if sets else aicore.AwaitOp)(pipe, flag_id, mode))


def warn_of_missing_pipe(context: Context, pipe: Pipe) -> None:
    problem = f"names the pipe {pipe} on a {context.core} core, where the library does not drop it"
    test = "ASCEND_IS_AIC" if context.core is Core.VECTOR else "ASCEND_IS_AIV"
    context.fail(Code.WRONG_CORE, problem, f"put it under `if {test}`", warns=True)


@RULES.rule("sync_all_hard")
def lower_hard_barrier(context: Context, op: ApiOp) -> None:
    """Before a5, cube cores that come to the vector cores' form meet each other."""
    is_of_one_kind = _is_of_one_kind(context, op)
    if is_of_one_kind and context.core is Core.CUBE and context.chip.is_like_a5:
        return
    if is_of_one_kind:
        _check_kernel_type(context, ALL_OF_A_KIND, "uses cross-core flags")
    elif not context.is_mixed:
        absent = Core.CUBE if context.core is Core.VECTOR else Core.VECTOR
        is_inferred = declared_type(context.program.kernel) is None
        lack = "nothing else in the kernel uses" if is_inferred else "the kernel's type lacks"
        problem = f"waits for {absent} cores, which {lack}"
        hint = f"declare the kernel as {KernelType.MIX.cxx_name}, or call SyncAll<true>"
        context.fail(Code.KERNEL_TYPE, problem, hint, warns=is_inferred)
    cores = context.core.value if is_of_one_kind else "all"
    context.issue(aicore.BarrierOp(Pipe.ALL), aicore.SyncAllOp(cores))


@RULES.rule("sync_all_soft")
def lower_soft_barrier(context: Context, op: ApiOp) -> None:
    """Each core counts its calls in a slot of GM, and polls the participants' slots through UB."""
    if context.core is Core.CUBE:
        return
    scalars, is_a5 = context.scalars, context.chip.is_like_a5
    slot, everyone = _slot_and_slots(context, op)
    used = context.index(op["usedCores"])
    problem, hint = "waits for {value} cores of {limit}", "lower usedCores, or launch more blocks"
    context.require(used, everyone, Code.DEADLOCK, problem, hint)
    words = scalars.mul(scalars.select(scalars.equal(used, 0), everyone, used), SLOT)
    shared, local = context.tensor(op["gmWorkspace"]), context.tensor(op["ubWorkspace"])
    if (shared.element, local.element) != (i32, i32):
        problem = "has a workspace whose elements are not int32_t"
        return context.fail(Code.BAD_OPERAND, problem, "pass tensors of int32_t")
    offset = scalars.mul(slot, BLOCK_BYTES)
    own = local if is_a5 else context.at(local, offset)
    counter, counters = (
        polled(context, context.at(shared, offset), SLOT),
        polled(context, shared, words),
    )
    staged, count = context.view(own, [SLOT]), context.view(own, [1])
    copies = context.view(local, [words])
    one = scalars.value(1, i32)

    def handshake(source: Pipe, destination: Pipe) -> list[Operation]:
        if not is_a5:
            return context.handshake(source, destination)
        return [flag(source, destination, 0) for flag in (aicore.SetFlagOp, aicore.WaitFlagOp)]

    def announce() -> list[Operation]:
        store = aicore.CopyOp(Pipe.MTE3, "copy", [staged], [counter])
        return [*handshake(Pipe.S, Pipe.MTE3), store, *handshake(Pipe.MTE3, Pipe.MTE2)]

    before = aicore.LoadOp(count, i32)
    after = arith.AddiOp(before.result, one)
    context.issue(
        aicore.BarrierOp(Pipe.ALL),
        aicore.CopyOp(Pipe.MTE2, "copy", [counter], [staged]),
        *handshake(Pipe.MTE2, Pipe.S),
        before,
        after,
        aicore.StoreOp(after.result, count),
        *announce(),
        *handshake(Pipe.MTE2, Pipe.S),
        aicore.SyncAllOp("vector", counters, scalars.value(slot, INDEX)),
        aicore.CopyOp(Pipe.MTE2, "copy", [counters], [copies]),
        *handshake(Pipe.MTE2, Pipe.S),
    )
    if is_a5:
        return context.issue(aicore.BarrierOp(Pipe.ALL))
    # The first call stores its slot once more, and only MTE2 waits for that.
    is_repeated = context.state("soft barrier", 0)
    context.issue(*announce(), when=scalars.equal(is_repeated.handle.parts[0], 0))
    context.issue(*handshake(Pipe.S, Pipe.MTE2))
    context.update(is_repeated, 1)


def _slot_and_slots(context: Context, op: ApiOp) -> tuple[Index, Index]:
    blocks = launch_value(context, aicore.LaunchValue.BLOCK_NUM)
    if not op.number("isAIVOnly"):
        return core_index(context), context.scalars.mul(blocks, cores_per_block(context))
    if cores_per_block(context) > 1:
        problem = "counts by block, so two vector cores of one block that call it share a counter"
        context.fail(Code.KERNEL_TYPE, problem, "call SyncAll<false>", warns=True)
    return launch_value(context, aicore.LaunchValue.BLOCK_IDX), blocks


def polled(context: Context, tensor: Tensor, words: Index) -> SSAValue:
    """Cores read these words while others write them, which is the barrier's design."""
    checked = context.view(tensor, [words])
    if tensor.address == NO_STORAGE:
        return checked
    geometry = Geometry(tensor.address, [-1], [1], [0], [words])
    view_type = ViewType.of(tensor.space, tensor.element)
    return context.builder.view(view_type, geometry, None, {"library": UnitAttr()})
