"""For calls whose settings choose an instruction, and may be known only when the kernel runs."""

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index, ViewType
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context
from ascendir.passes.lowering.builder import Cell

ATOMIC: Mapping[str, Attribute] = {"atomic": StringAttr("add")}


def atomic_mode(context: Context) -> Cell:
    """1 while stores to GM add."""
    return context.state("atomic", 0)


def is_zero(context: Context, setting: Index) -> Index:
    return context.scalars.select(context.scalars.equal(setting, 0), 1, 0)


def is_set(context: Context, setting: Index) -> Index:
    return choose(context, setting, 1, 0)


def choose(context: Context, setting: Index, if_set: Index, if_zero: Index) -> Index:
    return context.scalars.select(context.scalars.equal(setting, 0), if_zero, if_set)


def issue_variants(
    context: Context, settings: Sequence[Index], make: Callable[..., aicore.Instruction]
) -> None:
    """`make` is told which settings are not zero. Each that is unknown doubles the variants."""
    scalars = context.scalars
    cases: list[tuple[Index, list[bool]]] = [(0, [])]
    for setting in settings:
        if isinstance(setting, int):
            cases = [(missed, [*flags, setting != 0]) for missed, flags in cases]
            continue
        misses = {False: is_set(context, setting), True: is_zero(context, setting)}
        cases = [
            (scalars.add(missed, miss), [*flags, flag])
            for missed, flags in cases
            for flag, miss in misses.items()
        ]
    for missed, flags in cases:
        _issue_if(context, scalars.equal(missed, 0), make(*flags))


def _issue_if(context: Context, condition: bool | SSAValue, step: aicore.Instruction) -> None:
    spaces = [each.space for each in step.operand_types if isinstance(each, ViewType)]
    if context.runs(step.pipe.data) and all(map(context.reaches, spaces)):
        context.builder.issue_if(condition, step)
    else:
        step.drop_all_references()


def issue_when(context: Context, setting: Index, steps: Callable[[], Sequence[Operation]]) -> None:
    if setting != 0:
        context.builder.issue_if(context.scalars.at_least(setting, 1), *steps())


def only_with(context: Context, fields: Mapping[str, Index], **modelled: int) -> None:
    """Refuse other values of these fields: now if they are known, and else when they are."""
    for name, usual in modelled.items():
        problem, way_out = f"only {name} = {usual} is modelled", f"set {name} to {usual}"
        differs = is_set(context, context.scalars.sub(fields[name], usual))
        if differs == 1:
            raise context.builder.unsupported(problem, way_out)
        context.require(differs, 0, Code.UNSUPPORTED, f"cannot be followed: {problem}", way_out)
