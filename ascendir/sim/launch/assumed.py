"""Checks a launch against the kernel's assumptions, in whole numbers that never wrap."""

import operator
from collections.abc import Callable, Iterator, Mapping
from numbers import Integral

from ascendir.dialects.aicore import AssumeOp, LaunchValue
from ascendir.dialects.location import position_of
from ascendir.passes.assumptions import Assumption, Binary, Expression, launch_value_named, names_in
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note
from ascendir.sim.launch.numbers import parse_number
from ascendir.sim.launch.parameters import Launch, Program


def _quotient(left: int, right: int) -> int:
    return left // right if (left < 0) == (right < 0) else -(-left // right)


_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda left, right: left - right * _quotient(left, right),
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    "min": min,
    "max": max,
}


def refuse_unmet(program: Program, launch: Launch, given: Mapping[str, object]) -> None:
    """A condition on a tiling field that this variant neither reads nor is given is left out."""
    blocks = (function.body.block for function in program.functions.values())
    ops = (op for block in blocks for op in block.ops if isinstance(op, AssumeOp))
    findings: list[Finding] = []
    for each in dict.fromkeys(Assumption(op.text.data, position_of(op)) for op in ops):
        failures = (
            values
            for condition in each.conditions
            for values in _values_in_each_block(condition, program, launch, given)
            if not _holds(condition, values)
        )
        if (values := next(failures, None)) is not None:
            shown = ", ".join(f"{name} is {value}" for name, value in values.items())
            message = f"this launch breaks the assumption '{each.text}'" + f": {shown}" * bool(
                shown
            )
            hint = Note("no proof covers it: change the values, or the assumption")
            findings.append(Finding(Code.ASSUMPTION, message, each.position, (hint,)))
    if findings:
        raise FindingsError(*findings)


def _values_in_each_block(
    condition: Expression, program: Program, launch: Launch, given: Mapping[str, object]
) -> Iterator[dict[str, int]]:
    bound: dict[str, object] = {}
    for name in names_in(condition):
        parameter, written = program.parameters.get(name), given.get(name)
        written = parse_number(written) if isinstance(written, str) else written
        default = parameter.launch_value if parameter else launch_value_named(name)
        # The launch holds an unsigned number as a signed one.
        held = launch.scalars.get(name, default)
        bound[name] = int(written) if isinstance(written, Integral) else held
    for block in range(launch.blocks if LaunchValue.BLOCK_IDX in bound.values() else 1):
        place: dict[object, int] = {
            LaunchValue.BLOCK_IDX: block,
            LaunchValue.BLOCK_NUM: launch.blocks,
        }
        values = {name: place.get(value, value) for name, value in bound.items()}
        if len(whole := {n: v for n, v in values.items() if isinstance(v, int)}) == len(values):
            yield whole


def _holds(condition: Expression, values: Mapping[str, int]) -> bool:
    try:
        return bool(_value(condition, values))
    except ZeroDivisionError:
        return False


def _value(expression: Expression, values: Mapping[str, int]) -> int:
    if not isinstance(expression, Binary):
        return expression if isinstance(expression, int) else values[expression]
    sign, left, right = expression
    if sign in ("&&", "||"):
        return (all if sign == "&&" else any)(_value(each, values) for each in (left, right))
    return _OPERATORS[sign](_value(left, values), _value(right, values))
