"""For calls whose settings choose an instruction, and may be known only when the kernel runs."""

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.atomics import follow_mode
from ascendir.passes.lowering.ascendc.context import Context

ATOMIC: Mapping[str, Attribute] = {"atomic": StringAttr("add")}


def is_zero(context: Context, setting: Index) -> Index:
    return choose(context, setting, 0, 1)


def _is_set(context: Context, setting: Index) -> Index:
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
        misses = {False: _is_set(context, setting), True: is_zero(context, setting)}
        cases = [
            (scalars.add(missed, miss), [*flags, flag])
            for missed, flags in cases
            for flag, miss in misses.items()
        ]
    for missed, flags in cases:
        taken = scalars.equal(missed, 0)
        context.issue(follow_mode(context, make(*flags)), when=taken)


def only_before_a5(context: Context, op: ApiOp, what: str = "") -> None:
    if context.chip.is_like_a5:
        problem = (
            f"{what or f'this form of {op.ROW.cxx_name}'} is not modelled on {context.chip.name}"
        )
        raise context.builder.unsupported(problem, "it is modelled on a2 and a3")


def only_with(context: Context, fields: Mapping[str, Index], **modelled: int) -> None:
    """Refuse other values of these fields: now if they are known, and else when they are."""
    for name, usual in modelled.items():
        problem, hint = f"only {name} = {usual} is modelled", f"set {name} to {usual}"
        differs = _is_set(context, context.scalars.sub(fields[name], usual))
        if differs == 1:
            raise context.builder.unsupported(problem, hint)
        context.require(differs, 0, Code.UNSUPPORTED, f"cannot be followed: {problem}", hint)
