"""Recognizes the `for` loops that only count: `i < stop; i += step` and its kin."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ascendir.frontend.irgen.arithmetic import common
from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.ctypes import LONG, UINT, ULONG, CType, IntType
from ascendir.frontend.sema.scopes import Scope
from ascendir.frontend.sema.values import Scalar, Slot, Stored

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_UPDATES = ("update_expression", "assignment_expression")


class Count(NamedTuple):
    """Counting down is counting the variable's negative up."""

    variable: Slot
    start: Scalar
    stop: Scalar
    step: Scalar
    is_down: bool
    reads: set[Slot]
    """The variables that the stop and the step are computed from."""
    unsigned_bound: Scalar | None
    """What it counts up to, if that may have wrapped."""


class _Header(NamedTuple):
    variable: Slot
    symbol: str
    """The comparison, with the variable on its left."""
    limit: Node
    update: Node


def _header(node: Node, scope: Scope) -> _Header | None:
    test, update = node.field("condition"), node.field("update")
    if test is None or test.kind != "binary_expression" or test.operator not in _MIRRORED:
        return None
    if update is None or update.kind not in _UPDATES:
        return None
    name = update.field("argument") or update.field("left")
    if name is None or update.operator not in ("++", "--", "+=", "-="):
        return None
    sides = [test["left"].text.strip("( )"), test["right"].text.strip("( )")]
    if sides.count(name.text) != 1 or not isinstance(variable := scope.lookup(name.text), Slot):
        return None
    if sides[0] == name.text:
        return _Header(variable, test.operator, test["right"], update)
    return _Header(variable, _MIRRORED[test.operator], test["left"], update)


def count_of(t: Translator, node: Node, scope: Scope) -> Count | None:
    """It emits the bounds' arithmetic, whatever the answer."""
    if (header := _header(node, scope)) is None:
        return None
    (variable, symbol, limit, update), arithmetic, emitter = header, t.arithmetic, t.emitter
    outer_reads, emitter.reads = emitter.reads, set[Slot]()
    stop, amount = t.expressions.value(limit, scope), update.field("right")
    step = t.expressions.value(amount, scope) if amount else Scalar(LONG, 1)
    reads, emitter.reads = emitter.reads, outer_reads
    if outer_reads is not None:
        outer_reads |= reads
    if variable in reads:
        return None
    kind, is_down = variable.type, update.operator[0] == "-"
    if not (isinstance(kind, IntType) and isinstance(stop, Scalar) and isinstance(step, Scalar)):
        return None
    if not (isinstance(stop.type, IntType) and isinstance(step.type, IntType)):
        return None
    if is_down != (symbol[0] == ">"):
        return None
    start, compared = t.places.scalar(variable), common(kind, stop.type)
    if not _cannot_wrap(kind, compared, start, stop, step, symbol):
        return None
    ends = [arithmetic.convert(each, compared) for each in (start, stop)]
    starts_low = not isinstance(start.value, int) or start.value < 1 << 31
    may_wrap = compared in (UINT, ULONG) and not is_down and starts_low
    start, stop, step = (arithmetic.convert(each, LONG) for each in (*ends, step))
    start, stop = (arithmetic.negate(each) if is_down else each for each in (start, stop))
    past = arithmetic.binary("+", stop, Scalar(LONG, len(symbol) - 1))
    return Count(variable, start, past, step, is_down, reads, ends[1] if may_wrap else None)


def final_value(t: Translator, count: Count) -> Stored:
    """What the variable holds after the loop."""
    arithmetic, start, step = t.arithmetic, count.start, count.step
    binary = arithmetic.binary
    span = binary("+", binary("-", count.stop, start), binary("-", step, Scalar(LONG, 1)))

    def end() -> Scalar:
        return binary("+", start, binary("*", binary("/", span, step), step))

    # A step that is not known may be zero where there is no iteration.
    early = end() if step.is_constant else None
    runs = binary("<", start, count.stop)
    last = t.places.scalar(t.expressions.choose(runs, lambda: early or end(), lambda: start))
    last = arithmetic.negate(last) if count.is_down else last
    return arithmetic.convert(last, count.variable.type)


def _cannot_wrap(
    kind: IntType, compared: CType, start: Scalar, stop: Scalar, step: Scalar, symbol: str
) -> bool:
    """It is exact for constants. Unknown bounds are taken to fit a counter of 32 bits or more."""
    if isinstance(step.value, int) and step.value <= 0:
        return False
    is_unsigned = isinstance(compared, IntType) and not compared.is_signed
    if isinstance(stop.value, int) and isinstance(compared, IntType):
        sign, bound = (1 if symbol[0] == "<" else -1), compared.wrap(stop.value)
        first_out = bound + sign * (len(symbol) - 1)
        if isinstance(start.value, int) and isinstance(step.value, int) and start.value >= 0:
            iterations = max(0, -(sign * (start.value - first_out) // step.value))
            last = start.value + sign * iterations * step.value
            # An `scf.for` is signed. A loop that has to count this far is reported, not run.
            is_in_reach = max(start.value, bound if sign < 0 else 0) < 1 << 62
            return is_in_reach and kind.wrap(last) == compared.wrap(last) == last
        if compared.wrap(kind.wrap(first_out)) != first_out:
            return False
    if (
        symbol[0] == ">"
        and (is_unsigned or not kind.is_signed)
        and (symbol, step.value) != (">", 1)
    ):
        return False
    if is_unsigned and isinstance(start.value, int) and start.value < 0:
        return False
    if kind.width >= 32:
        return True
    if isinstance(stop.value, int) and isinstance(step.value, int):
        overshoot = step.value - (len(symbol) == 1)
        last = stop.value + (overshoot if symbol[0] == "<" else -overshoot)
        return kind.wrap(last) == last
    return stop.type == kind and len(symbol) == 1 and step.value == 1
