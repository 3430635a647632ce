"""Turns what a chip accepts of a tile op into requirements, for the checker and for a run."""

from collections import Counter
from collections.abc import Mapping

from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import Index
from ascendir.dialects.constraints import ElementTypes, InRange
from ascendir.dialects.pto import Role
from ascendir.dialects.pto.tile_form import DESTS
from ascendir.dialects.pto.tile_limits import Absent, OneOf, RowMajor, limits_of
from ascendir.passes.lowering.pto.context import Context

_NAMES = {
    **dict.fromkeys(DESTS, "dst"),
    **dict.fromkeys((Role.SOURCE, Role.GLOBAL_SOURCE), "src"),
    **dict.fromkeys((Role.INDICES, Role.GLOBAL_INDICES), "indices"),
    Role.EXTRA_DEST: "out",
    Role.FACTORS: "scale",
    Role.ZERO_POINTS: "offset",
}
_SIZES = {"rows": "valid rows", "cols": "valid columns", "height": "rows", "width": "columns"}


def name_of(role: Role, number: int) -> str:
    """What findings and limits call the operand, given how many in its role come before it."""
    return _NAMES.get(role, role.name.lower()) + str(number or "")


def require_limits(context: Context, op: pto.TileOp) -> None:
    """An op has one fault at most in its types, since more would follow from the first."""
    chip, counts, operands = context.chip, Counter[Role](), dict[str, SSAValue]()
    for role, value in zip(op.roles, op.operands, strict=True):
        operands[name_of(role, counts[role])] = value
        counts[role] += 1
    elements = _element_types(operands)
    for limit in limits_of(op):
        if not limit.holds_on(chip):
            continue
        match limit:
            case Absent():
                return context.reject(f"does not exist on {chip.name}", "choose another target")
            case ElementTypes() if fault := limit.problem(elements, chip):
                return context.reject(*fault)
            case RowMajor():
                for name in limit.operands.split():
                    if name in operands and _is_column_major(operands[name]):
                        hint = "view it through a pto.treshape, or transpose it"
                        return context.reject(f"needs a row-major tile as its {name}", hint)
            case OneOf():
                _require_option(context, op, limit)
            case InRange():
                _require_range(context, limit, operands, elements)
            case _:
                pass


def require_one_type(context: Context, allowed: str, **operands: SSAValue) -> None:
    """For the ops outside the table, whose views and tiles share their element type."""
    limit = ElementTypes(" ".join(operands), allowed)
    if fault := limit.problem(_element_types(operands), context.chip):
        context.reject(*fault)


def _element_types(operands: Mapping[str, SSAValue]) -> dict[str, Attribute]:
    return {
        name: value.type.element_type
        for name, value in operands.items()
        if isinstance(value.type, pto.TileBufType | pto.ShapedType)
    }


def _is_column_major(value: SSAValue) -> bool:
    tile = value.type
    return isinstance(tile, pto.TileBufType) and tile.blayout is pto.BlockLayout.COL_MAJOR


def _require_option(context: Context, op: pto.TileOp, limit: OneOf) -> None:
    given, allowed = op.option(limit.attribute), limit.allowed.split()
    if given is not None and str(given) not in allowed:
        problem = (
            f"has {limit.attribute} = {given}, which {context.chip.name} lacks for these operands"
        )
        problem += f": the library {limit.otherwise} instead" if limit.otherwise else ""
        context.reject(problem, f"use one of {', '.join(allowed)}", warns=limit.warns)


def _measure(context: Context, operand: SSAValue, size: str) -> Index:
    if not size:
        return context.builder.index(operand)
    tile = operand.type
    assert isinstance(tile, pto.TileBufType)
    sizes = (*context.window(operand).sizes, tile.rows, tile.cols)
    return sizes[list(_SIZES).index(size)]


def _require_range(
    context: Context,
    bounds: InRange,
    operands: Mapping[str, SSAValue],
    elements: Mapping[str, Attribute],
) -> None:
    name, _, size = bounds.operand.partition(".")
    value, chip = _measure(context, operands[name], size), context.chip.name
    unit = max((pto.element_bytes(elements[each]) for each in bounds.bytes_of.split()), default=1)
    what = f"{_SIZES[size]} in its {name}" if size else f"as its {name}"
    if bounds.high is not None:
        problem = f"has {{value}} {what}, but {chip} takes at most {{limit}}"
        context.require(value, bounds.high // unit, problem, "split the op", warns=bounds.warns)
    if bounds.low is not None:
        problem = f"has {{limit}} {what}, but {chip} takes at least {{value}}"
        least = -(-bounds.low // unit)
        context.require(least, value, problem, "skip the op", warns=bounds.warns)
    if (step := bounds.multiple // unit) > 1:
        problem = f"has a {bounds.operand} that is no multiple of {step}, as {chip} needs"
        rest = context.scalars.rem(value, step)
        context.require(rest, 0, problem, "round it to one", warns=bounds.warns)
