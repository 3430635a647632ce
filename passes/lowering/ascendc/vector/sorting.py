"""Rules for the sort family. A record is 8 bytes: a value and its index."""

from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Index
from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector import library
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap, share
from ascendir.passes.lowering.ascendc.vector.scratch import ScratchAllocator
from ascendir.passes.lowering.ascendc.vector.steps import barrier_if, mnemonics, vector_step

RULES = RuleTable()

_RECORD_BYTES = 8
_PER_REPEAT = 32


def _row(context: Context, source: SSAValue, length: Index) -> SSAValue:
    return context.view(context.tensor(source), [1, length], [length, 1])


def _record_length(context: Context, source: SSAValue) -> int:
    return _RECORD_BYTES // context.tensor(source).element_bytes


def _records(context: Context, source: SSAValue, count: Index) -> SSAValue:
    return _row(context, source, context.scalars.mul(count, _record_length(context, source)))


def _count(context: Context, op: ApiOp) -> Index:
    return context.scalars.mul(context.index(op["repeatTimes"]), _PER_REPEAT)


@RULES.rule(*mnemonics(library.RADIX_SORTS))
def lower_radix_sort(context: Context, op: ApiOp) -> None:
    """The host's library says how much scratch it needs, so it is taken to write all of it."""
    count, work = context.index(op["count"]), ScratchAllocator(context, op.get("tmp"))
    ins, outs = (
        [context.view(context.tensor(each), [count]) for name in names if (each := op.get(name))]
        for names in (("src", "srcIndex"), ("dst", "dstIndex"))
    )
    work.take(0)
    scratch = [*work.views, *(ins if op.number("reuses") else ())]
    context.issue(
        vector_step("sort_stably", ins, outs, scratch, descending=op.number("descending"))
    )


@RULES.rule("sort32", "sort")
def lower_sort(context: Context, op: ApiOp) -> None:
    count, is_full = _count(context, op), op.number("isFullSort")
    ins = [_row(context, op[name], count) for name in ("src", "index")]
    scratch = [_records(context, op["tmp"], count)] if is_full else []
    outs = [_records(context, op["dst"], count)]
    step = vector_step("sort" if is_full else "sort32", ins, outs, scratch)
    dst = Use(context.tensor(op["dst"]), outs)
    # A repeat's records are longer than its values, so only a single repeat can sort in place.
    sharing = Sharing.IN_ORDER if count == _PER_REPEAT else Sharing.APART
    for name, view in zip(("src", "index"), ins, strict=True):
        share(step, sharing, ("dst", dst), (name, Use(context.tensor(op[name]), [view])))
    if is_full:
        limit_overlap(context, op, step, tmp=Use(context.tensor(op["tmp"]), scratch), dst=dst)
    context.issue(step, *barrier_if(context, bool(is_full)))


@RULES.rule("concat")
def lower_concat(context: Context, op: ApiOp) -> None:
    """These chips sort values as they lie, so the result only comes to name the source."""
    context.builder.assign(context.builder.cell(op["dst"]), context.tensor(op["src"]).handle)


@RULES.rule("extract")
def lower_extract(context: Context, op: ApiOp) -> None:
    count = _count(context, op)
    outs = [_row(context, op[name], count) for name in ("dst", "index")]
    masks.spoil_mask(context)
    context.issue(vector_step("split_records", [_records(context, op["src"], count)], outs))
