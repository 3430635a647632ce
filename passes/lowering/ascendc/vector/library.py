"""Rules for the library's functions of each element. Each becomes one instruction."""

from xdsl.dialects.builtin import IntegerType
from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.ascendc.vector import library, routines
from ascendir.dialects.ascendc.vector.forms import stem
from ascendir.dialects.ascendc.vector.routines import Routine, Scratch
from ascendir.dialects.target.costs import REPEAT_BYTES
from ascendir.passes.lowering.ascendc.context import Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.elementwise import READ_THEIR_RESULT, lower_elementwise
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap, share
from ascendir.passes.lowering.ascendc.vector.scratch import ScratchAllocator
from ascendir.passes.lowering.ascendc.vector.steps import (
    barrier_if,
    mnemonics,
    refuse_on_a5,
    vector_step,
)

RULES = RuleTable()

_RENAMED = {
    "Axpy": "mul_add",
    "ClampMax": "min_scalar",
    "ClampMin": "max_scalar",
    "GeGLU": "geglu",
    "ReGlu": "reglu",
    "SwiGLU": "swiglu",
}


def operation_of(cxx_name: str) -> str:
    return _RENAMED.get(cxx_name) or stem(cxx_name)


def _is_tensor(value: SSAValue) -> bool:
    return isinstance(value.type, TensorType)


def _tmp_and_count(op: ApiOp) -> tuple[SSAValue | None, SSAValue | None]:
    if op.get("rest") is None:
        return op.get("tmp"), op.get("count")
    rest = op.all("rest")[:-1]
    return next(filter(_is_tensor, rest), None), next((v for v in rest if not _is_tensor(v)), None)


def _reuses_source(context: Context, op: ApiOp) -> bool:
    if op.get("rest") is None:
        return op.number("isReuseSource") != 0
    return context.index(op.all("rest")[-1]) != 0


def _routine(op: ApiOp, dst: Tensor, src: Tensor) -> Routine:
    """Before a5."""
    name, is_half = op.ROW.cxx_name, src.element_bytes == 2
    routine = routines.ROUTINES[name][not is_half]
    if name == "Exp" and not op.number("taylorExpandLevel"):
        return routines.EXP_WITHOUT_SERIES
    if name == "Axpy" and dst.element_bytes > src.element_bytes:
        return routines.WIDENING_AXPY
    if name == "Power" and isinstance(src.element, IntegerType):
        routine = routines.INTEGER_POWER
    if routine.scratch is None:
        return routine
    parts = routine.scratch.parts
    if is_half and op.number("highPrecision"):
        return routine._replace(scratch=Scratch(parts + 1))
    if name == "Power" and not is_half and not all(_is_tensor(op[n]) for n in ("src0", "src1")):
        return routine._replace(scratch=routine.scratch._replace(parts=parts + 1))
    return routine


def _take_before_a5(
    context: Context, work: ScratchAllocator, routine: Routine, count: Index
) -> None:
    if (scratch := routine.scratch) is None:
        return
    if not scratch.is_written:
        work.require(scratch.least_bytes)
        return
    most = context.scalars.mul(count, scratch.element_bytes) if scratch.parts == 1 else None
    work.take(scratch.least_bytes, most, stays_busy=routine.ends_in_scratch)


def _take_on_a5(
    context: Context, op: ApiOp, work: ScratchAllocator, src: Tensor, count: Index
) -> None:
    """These few keep all their elements in scratch at once, whatever its size."""
    scalars, name = context.scalars, op.ROW.cxx_name
    if name == "Lgamma":
        size = scalars.mul(count, 4)
    elif name == "Digamma" and src.element_bytes == 2:
        size = scalars.mul(scalars.add(scalars.round_up(count, src.per_block), count), 4)
    elif name == "Exp" and op.number("taylorExpandLevel"):
        size = REPEAT_BYTES
    else:
        return
    work.take(size, size)


def _sharing(context: Context, op: ApiOp, routine: Routine) -> Sharing:
    if op.ROW.cxx_name in routines.WORK_IN_PLACE:
        return Sharing.SAME_OR_APART
    breaks = routine.breaks_in_place and not context.chip.is_like_a5
    return Sharing.APART if breaks else Sharing.SAME_WARNS


@RULES.rule(*mnemonics(library.FUNCTIONS))
def lower_function(context: Context, op: ApiOp) -> None:
    """Without a count, it takes all of its first source."""
    if op.ROW.cxx_name in routines.ONLY_BEFORE_A5:
        refuse_on_a5(context, op)
    operation, (tmp, given) = operation_of(op.ROW.cxx_name), _tmp_and_count(op)
    sources = {name: value for name in ("src", "src0", "src1", "scalar") if (value := op.get(name))}
    tensors = {name: context.tensor(each) for name, each in sources.items() if _is_tensor(each)}
    first, dst = next(iter(tensors.values())), context.tensor(op["dst"])
    count = context.index(given) if given else context.scalars.div(first.size, first.element_bytes)
    uses = {name: Use(each, [context.view(each, [count])]) for name, each in tensors.items()}
    ins = [
        uses[name].views[0] if name in uses else context.builder.scalar(each)
        for name, each in sources.items()
    ]
    result = Use(dst, [context.view(dst, [count])])
    ins += result.views if operation in READ_THEIR_RESULT else []

    routine, work, spoilt = (
        _routine(op, dst, first),
        ScratchAllocator(context, tmp),
        list[SSAValue](),
    )
    if context.chip.is_like_a5:
        _take_on_a5(context, op, work, first, count)
    else:
        if routine.scratch and routine.may_reuse_source and _reuses_source(context, op):
            fewer = routine.scratch._replace(parts=routine.scratch.parts - 1)
            routine, spoilt = routine._replace(scratch=fewer), ins[:1]
        _take_before_a5(context, work, routine, count)
    is_coarse = op.number("highPerformance") and not context.chip.is_like_a5
    step = vector_step(
        operation, ins, result.views, [*work.views, *spoilt], estimate=1 if is_coarse else None
    )
    for source in uses.items():
        share(step, _sharing(context, op, routine), ("dst", result), source)
    work.keep_apart(step, dst=result, **uses)
    masks.restore_mask(context)
    context.issue(
        *barrier_if(context, routine.begins_with_barrier and count != 0),
        step,
        *barrier_if(context, routine.ends_with_barrier and count != 0),
    )


@RULES.rule("exp_l2")
def lower_exp(context: Context, op: ApiOp) -> None:
    (lower_function if op.number("taylorExpandLevel") else lower_elementwise)(context, op)


@RULES.rule(*mnemonics(library.CLASSIFICATIONS))
def lower_classification(context: Context, op: ApiOp) -> None:
    count, tensors = context.index(op["count"]), [context.tensor(op[n]) for n in ("dst", "src")]
    dst, src = (Use(each, [context.view(each, [count])]) for each in tensors)
    step = vector_step(op.ROW.mnemonic, src.views, dst.views)
    limit_overlap(context, op, step, dst=dst, src=src)
    context.issue(step)
