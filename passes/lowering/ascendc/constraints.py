"""Turns the constraints in a call's row into requirements, for the checker and for a run."""

from collections.abc import Iterator

from xdsl.ir import Attribute

from ascendir.dialects.aicore import Index, element_bytes
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.constraints import ElementTypes, InRange
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context


def require_constraints(context: Context, op: ApiOp) -> None:
    if not op.ROW.constraints or _is_for_other_core(context, op):
        return
    elements = dict(_element_types(op))
    for constraint in op.ROW.constraints:
        is_chosen = all(op.number(name) in values for name, values in constraint.when.items())
        if not (is_chosen and constraint.holds_on(context.chip)):
            continue
        if isinstance(constraint, ElementTypes):
            if problem := constraint.problem(elements, context.chip):
                context.fail(Code.BAD_OPERAND, *problem)
        elif isinstance(constraint, InRange):
            _require_range(context, op, constraint, elements)


def _is_for_other_core(context: Context, op: ApiOp) -> bool:
    """In a mixed kernel, a core skips the calls on memory that it lacks."""
    return context.is_mixed and any(
        isinstance(operand.type, TensorType) and not context.reaches(context.tensor(operand).space)
        for operand in op.operands
    )


def _element_types(op: ApiOp) -> Iterator[tuple[str, Attribute]]:
    """Of each tensor operand. A scalar operand counts with its own type."""
    for slot in op.ROW.slots:
        if (operand := op.get(slot.name)) is not None:
            kind = operand.type
            yield slot.name, kind.element if isinstance(kind, TensorType) else kind


def _require_range(
    context: Context, op: ApiOp, bounds: InRange, elements: dict[str, Attribute]
) -> None:
    name, _, field = bounds.operand.partition(".")
    if (operand := op.get(name)) is None:
        return
    value = context.fields(operand)[field] if field else context.index(operand)
    unit = max((element_bytes(elements[each]) for each in bounds.bytes_of.split()), default=1)
    what, chip = field or name, context.chip.name

    def require(lesser: Index, greater: Index, problem: str, hint: str) -> None:
        context.require(lesser, greater, Code.BAD_OPERAND, problem, hint, warns=bounds.warns)

    if bounds.high is not None:
        problem = f"has {what} = {{value}}, but {chip} takes at most {{limit}}"
        require(value, bounds.high // unit, problem, f"lower {what}, or split the call")
    if bounds.low is not None:
        problem = f"has {what} = {{limit}}, but {chip} takes at least {{value}}"
        require(-(-bounds.low // unit), value, problem, f"raise {what}, or skip the call")
    if (step := bounds.multiple // unit) > 1:
        problem = f"has a {what} that is no multiple of {step}"
        require(context.scalars.rem(value, step), 0, problem, f"round {what} to one")
