"""a5's copies with further axes: the loop mode around a transfer, and the N-dimensional DMA."""

from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType, UnitAttr, i64

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.conversions import from_bits
from ascendir.passes.lowering.ascendc.routes import on_its_routes
from ascendir.passes.lowering.ascendc.variants import choose, is_zero
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()

_WAYS = ((Space.UB, Space.GM), (Space.GM, Space.UB))
"""From where to where, by the number of a `DataCopyMVType`."""


class Loop(NamedTuple):
    """Its strides are in bytes."""

    trips: Index
    source: Index
    target: Index


def _mode(context: Context, way: tuple[Space, Space]) -> Cell:
    return context.state(("loop mode", way), 1, 0, 0, 1, 0, 0)


def loops_of(context: Context, dst: Tensor, src: Tensor) -> list[Loop]:
    """Those that the loop mode puts around a transfer, outermost first."""
    if "set_loop_mode" not in context.calls or (src.space, dst.space) not in _WAYS:
        return []
    parts = _mode(context, (src.space, dst.space)).handle.parts
    return [each for each in (Loop(*parts[:3]), Loop(*parts[3:])) if each.trips != 1]


@RULES.rule("set_loop_mode")
def lower_loop_mode(context: Context, op: ApiOp) -> None:
    if not isinstance(way := context.index(op["way"]), int):
        raise context.builder.unsupported("the direction must be a constant", "branch on it")
    cell = _mode(context, _WAYS[way])
    context.update(cell, *map(context.index, op.all("loops")))

    def check() -> None:
        outer, _, _, inner, _, _ = cell.handle.parts
        is_reset = is_zero(context, context.scalars.sub(context.scalars.mul(outer, inner), 1))
        problem, hint = "leaves the loop mode on for the next kernel", "call ResetLoopModePara"
        context.require(
            choose(context, is_reset, 0, 1), 0, Code.CORE_STATE, problem, hint, warns=True
        )

    context.at_exit(cell, check)


@RULES.rule("data_copy_axes")
@on_its_routes
def lower_copy_of_axes(context: Context, op: ApiOp) -> None:
    numbers, scalars = [context.index(each) for each in op.all("axes")], context.scalars
    rank = len(numbers) // 5
    sizes, source, target, left, right = (numbers[n * rank :][:rank][::-1] for n in range(5))
    dst, src = context.tensor(op["dst"]), context.tensor(op["src"])
    word = IntegerType(8 * dst.element_bytes)
    padded = [scalars.add(scalars.add(a, n), b) for a, n, b in zip(left, sizes, right, strict=True)]
    ins = [context.view(src._replace(element=word), sizes, source)]
    outs = [context.view(dst._replace(element=word), padded, target)]
    if padded == sizes:
        return context.issue(aicore.CopyOp(Pipe.MTE2, "copy", ins, outs))
    ins += [from_bits(context, context.index(op["value"]), word)]
    ins += [scalars.value(each, i64) for each in left]
    options = {"nearest": UnitAttr()} if op.number("nearest") else {}
    return context.issue(aicore.CopyOp(Pipe.MTE2, "pad_axes", ins, outs, (), options))
