"""The rule for `MrgSort`. A record is 8 bytes: a value and its index."""

from collections.abc import Sequence

from xdsl.dialects import scf
from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp, ConstructOp
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.variants import choose
from ascendir.passes.lowering.ascendc.vector.overlap import Use, limit_overlap
from ascendir.passes.lowering.ascendc.vector.registers import Register
from ascendir.passes.lowering.ascendc.vector.steps import vector_step
from ascendir.passes.lowering.builder import INDEX

RULES = RuleTable()

_RECORD_BYTES = 8
_LONGEST_LIST = 4095
_WAYS = 4
_ALL_LISTS = 0b1111


def _lists(context: Context, op: ApiOp) -> list[tuple[Tensor, Index]]:
    """Up to the last that may take part, each with its number of records."""
    scalars, params, made = context.scalars, context.fields(op["params"]), op["src"].owner
    valid = params["validBit"]
    if not isinstance(made, ConstructOp):
        problem = "MrgSort is modelled only with a fixed set of lists"
        raise context.builder.unsupported(problem, "construct the set before each call")
    ways = valid.bit_length() if isinstance(valid, int) else len(made.values)
    if isinstance(valid, int) and (valid not in (0b11, 0b111, 0b1111) or ways > len(made.values)):
        problem = "MrgSort is modelled with a validBit of 3, 7 or 15, and that many lists"
        raise context.builder.unsupported(problem, "give it two, three or four lists")
    problem = "has a validBit of {limit}, and takes 3, 7 or 15"
    context.require(0b11, valid, Code.BAD_OPERAND, problem, "copy a single list", warns=True)
    lists: list[tuple[Tensor, Index]] = []
    for way, source in enumerate(made.values[:ways]):
        tensor, length = context.tensor(source), params[f"elementLengths[{way}]"]
        if way >= 2:
            takes_part = scalars.at_least(valid, (2 << way) - 1)
            length = scalars.select(takes_part, length, 0)
            if isinstance(source.owner, scf.IfOp):  # It may be unset where it takes no part.
                address = scalars.select(takes_part, tensor.address, lists[0][0].address)
                tensor = tensor._replace(address=address)
        problem = "is given a list of {value} records, and takes at most {limit}"
        context.require(length, _LONGEST_LIST, Code.BAD_OPERAND, problem, "merge shorter lists")
        if tensor.address == NO_STORAGE and not isinstance(valid, int):
            problem = f"takes {{value}} records from src{way + 1}, which is not set"
            context.require(length, 0, Code.BAD_OPERAND, problem, "set it, or lower validBit")
            tensor, length = context.tensor(made.values[0]), 0
        elif tensor.address != NO_STORAGE:
            problem, hint = "has a list that starts within a record", "align it to 8 bytes"
            within = scalars.rem(tensor.address, _RECORD_BYTES)
            context.require(within, 0, Code.MISALIGNED, problem, hint)
        lists.append((tensor, length))
    return lists


@RULES.rule("mrg_sort_with_info")
def lower_merge(context: Context, op: ApiOp) -> None:
    """Each repeat lies the length of all lists after the last, on both sides."""
    scalars, params, dst = context.scalars, context.fields(op["params"]), context.tensor(op["dst"])
    repeats, stops = params["repeatTimes"], params["ifExhaustedSuspension"]
    width = _RECORD_BYTES // dst.element_bytes
    lists = [(tensor, scalars.mul(length, width)) for tensor, length in _lists(context, op)]
    total: Index = 0
    for _, length in lists:
        total = scalars.add(total, length)
    may_repeat = scalars.equal(choose(context, stops, 0, params["validBit"]), _ALL_LISTS)
    most = scalars.select(may_repeat, 1, repeats)
    problem = "MrgSort repeats only with four lists, and without ifExhaustedSuspension"
    if isinstance(most, int) and most > 1:
        raise context.builder.unsupported(problem, "set repeatTimes to 1")
    context.require(most, 1, Code.UNSUPPORTED, f"cannot be followed: {problem}", "repeat once")
    counts = Register.MERGED.if_read(context)

    def issue(step: aicore.VectorOp, views: Sequence[SSAValue]) -> None:
        for (tensor, _), view in zip(lists, views, strict=False):
            limit_overlap(context, op, step, dst=Use(dst, step.outs[:1]), src=Use(tensor, [view]))
        context.issue(step, *Register.MERGED.written(context, counts))

    def rows(tensor: Tensor, length: Index) -> SSAValue:
        pitch = length if repeats == 1 else total
        return context.view(tensor, [repeats, length], [pitch, 1], unaligned=tensor is not dst)

    if isinstance(repeats, int) and repeats > 1 and len(lists) == _WAYS and not counts:
        # The lists have one length and lie end to end, so one view serves for all.
        length = scalars.mul(total, repeats)
        runs, result = (context.view(each, [1, length], [length, 1]) for each in (lists[0][0], dst))
        run = scalars.value(lists[0][1], INDEX)
        return issue(vector_step("merge_sort", [runs, run], [result]), [runs])
    views, result = [rows(*each) for each in lists], rows(dst, total)
    if repeats == 1 and stops == 0 and not counts:
        return issue(vector_step("merge_lists", views, [result]), views)
    before = [] if stops == 0 else [result, scalars.value(stops, INDEX)]
    issue(vector_step("merge_rows", [*views, *before], [result, *counts], ways=len(views)), views)
