"""Rules for the sort family. A record is 8 bytes: a value and its index."""

from collections.abc import Sequence

from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc import ApiOp, ConstructOp
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable
from ascendir.passes.lowering.ascendc.vector import masks
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap, share
from ascendir.passes.lowering.ascendc.vector.steps import barrier_if, vector_step
from ascendir.passes.lowering.builder import INDEX

RULES = RuleTable()

_RECORD_BYTES = 8
_PER_REPEAT = 32
_LONGEST_LIST = 4095
_WAYS = {0b11: 2, 0b111: 3, 0b1111: 4}


def _row(context: Context, source: SSAValue, length: Index) -> SSAValue:
    return context.view(context.tensor(source), [1, length], [length, 1])


def _record_length(context: Context, source: SSAValue) -> int:
    return _RECORD_BYTES // context.tensor(source).element_bytes


def _records(context: Context, source: SSAValue, count: Index) -> SSAValue:
    return _row(context, source, context.scalars.mul(count, _record_length(context, source)))


def _count(context: Context, op: ApiOp) -> Index:
    return context.scalars.mul(context.index(op["repeatTimes"]), _PER_REPEAT)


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


@RULES.rule("mrg_sort_with_info")
def lower_merge(context: Context, op: ApiOp) -> None:
    """Several repeats take four lists of one length, which lie end to end."""
    scalars, params, made = context.scalars, context.fields(op["params"]), op["src"].owner
    valid, repeats = params["validBit"], params["repeatTimes"]
    ways = _WAYS.get(valid, 0) if isinstance(valid, int) else 0
    if not isinstance(made, ConstructOp) or not 0 < ways <= len(made.values):
        problem = "MrgSort is modelled with a fixed set of lists, and a validBit of 3, 7 or 15"
        raise context.builder.unsupported(problem, "write one call for each number of lists")
    lengths = [params[f"elementLengths[{way}]"] for way in range(ways)]
    total: Index = 0
    for length in lengths:
        problem = "is given a list of {value} records, and takes at most {limit}"
        context.require(length, _LONGEST_LIST, Code.BAD_OPERAND, problem, "merge shorter lists")
        total = scalars.add(total, scalars.mul(length, repeats))
    result = _records(context, op["dst"], total)

    def issue(step: aicore.VectorOp, lists: Sequence[SSAValue]) -> None:
        dst = Use(context.tensor(op["dst"]), [result])
        for source, view in zip(made.values, lists, strict=False):
            limit_overlap(context, op, step, dst=dst, src=Use(context.tensor(source), [view]))
        context.issue(step)

    if repeats == 1:
        lists = [_records(context, *each) for each in zip(made.values, lengths, strict=False)]
        return issue(vector_step("merge_lists", lists, [result]), lists)
    if ways != max(_WAYS.values()):
        problem = "MrgSort repeats only with four lists"
        raise context.builder.unsupported(problem, "set repeatTimes to 1")
    run = scalars.value(scalars.mul(lengths[0], _record_length(context, op["dst"])), INDEX)
    runs = _records(context, made.values[0], total)
    issue(vector_step("merge_sort", [runs, run], [result]), [runs])
