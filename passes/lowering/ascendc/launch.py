"""Rules for what the launch tells a core."""

from ascendir.dialects.aicore import CacheHintOp, ClockOp, Index, LaunchValue, LaunchValueOp
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Core
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context, RuleTable
from ascendir.passes.lowering.ascendc.kernel_types import kernel_type
from ascendir.passes.lowering.ascendc.variants import only_with
from ascendir.passes.lowering.builder import INDEX, Cell

RULES = RuleTable()

SYSTEM_WORKSPACE = 16 << 20
"""The bytes at the start of a workspace that the framework keeps."""


def launch_value(context: Context, which: LaunchValue) -> Index:
    return context.builder.shared(which, lambda: LaunchValueOp(which, INDEX))


def cores_per_block(context: Context) -> int:
    """Of this core's kind."""
    return max(1, kernel_type(context).vector_cores) if context.core is Core.VECTOR else 1


def _sub_block(context: Context) -> Index:
    return launch_value(context, LaunchValue.SUBBLOCK_IDX) if cores_per_block(context) > 1 else 0


def core_index(context: Context) -> Index:
    """`GetBlockIdx`, which counts the cores of one kind."""
    first = context.scalars.mul(
        launch_value(context, LaunchValue.BLOCK_IDX), cores_per_block(context)
    )
    return context.scalars.add(first, _sub_block(context))


@RULES.rule("get_block_idx")
def lower_block_idx(context: Context, op: ApiOp) -> None:
    context.give(op, core_index(context))


@RULES.rule("get_block_num")
def lower_block_num(context: Context, op: ApiOp) -> None:
    context.give(op, launch_value(context, LaunchValue.BLOCK_NUM))


@RULES.rule("get_sub_block_idx")
def lower_sub_block_idx(context: Context, op: ApiOp) -> None:
    context.give(op, _sub_block(context))


@RULES.rule("get_sub_block_num", "get_task_ratio")
def lower_sub_block_num(context: Context, op: ApiOp) -> None:
    context.give(op, cores_per_block(context))


@RULES.rule("ascend_is_aic", "ascend_is_aiv")
def lower_is_core(context: Context, op: ApiOp) -> None:
    kind = Core.CUBE if op.ROW.mnemonic == "ascend_is_aic" else Core.VECTOR
    context.give(op, int(context.core is kind))


def _system_workspace(context: Context) -> Cell:
    """Until the kernel names it, only the library's messages lie there, which are not modelled."""
    return context.state("system workspace", NO_STORAGE)


def _named_or_given(context: Context, op: ApiOp) -> Index:
    scalars, (named,) = context.scalars, _system_workspace(context).handle.parts
    is_named = context.state("system workspace is named", 0).handle.parts[0]
    return scalars.select(scalars.equal(is_named, 0), context.pointer(op["workspace"]), named)


@RULES.rule("set_sys_workspace", "set_sys_workspace_force")
def lower_set_system_workspace(context: Context, op: ApiOp) -> None:
    is_forced = op.ROW.mnemonic.endswith("force")
    address = context.pointer(op["workspace"]) if is_forced else _named_or_given(context, op)
    context.update(_system_workspace(context), address)
    context.update(context.state("system workspace is named", 0), 1)


@RULES.rule("get_sys_workspace_ptr")
def lower_system_workspace(context: Context, op: ApiOp) -> None:
    context.bind_pointer(op.result, _system_workspace(context).handle.parts[0])


@RULES.rule("get_user_workspace")
def lower_user_workspace(context: Context, op: ApiOp) -> None:
    address = context.scalars.add(_named_or_given(context, op), SYSTEM_WORKSPACE)
    context.bind_pointer(op.result, address)


@RULES.rule("get_system_cycle")
def lower_system_cycle(context: Context, op: ApiOp) -> None:
    context.give(op, context.builder.emit(ClockOp()).result)


@RULES.rule("set_overflow")
def lower_set_overflow(context: Context, op: ApiOp) -> None:
    """A run lets floats overflow to infinity, and has no mode in which they saturate."""
    only_with(context, {"overflow": context.index(op["overflow"])}, overflow=1)


@RULES.rule("trap")
def lower_trap(context: Context, op: ApiOp) -> None:
    """The path goes on, so what follows is checked for more launches than reach it."""
    problem, hint = "stops the kernel with an exception", "keep launches from getting here"
    context.fail(Code.PROGRAMMING_MODEL, problem, hint, warns=True)


@RULES.rule("global_tensor.set_l2_cache_hint")
def lower_cache_hint(context: Context, op: ApiOp) -> None:
    for mode in op.all("mode"):
        numbers = context.tensor(op["tensor"]).address, context.index(mode)
        context.builder.emit(CacheHintOp(*(context.scalars.value(e, INDEX) for e in numbers)))


@RULES.rule("set_ffts_base_addr", "noop")
def lower_nothing(context: Context, op: ApiOp) -> None:
    """These bear on neither results nor order."""
