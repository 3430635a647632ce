"""Recognizes the `for` loops that only count: `i < stop; i += step` and its kin."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ascendir.frontend.irgen.arithmetic import common
from ascendir.frontend.irgen.values import Scalar, Slot, Stored
from ascendir.frontend.parse.control import Control
from ascendir.frontend.parse.ctypes import LONG, UINT, ULONG, CType, IntType
from ascendir.frontend.parse.nodes import Node

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_UPDATES = ("unary_operator", "compound_assignment_operator")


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
    may_be_too_narrow: bool
    """The counter has fewer bits than its bound, and never gets to one that needs more."""


class _Header(NamedTuple):
    variable: Slot
    symbol: str
    """The comparison, with the variable on its left."""
    limit: Node
    update: Node


def _header(t: Translator, parts: Control) -> _Header | None:
    test, update = parts.condition and parts.condition.bare, parts.step
    if test is None or test.kind != "binary_operator" or test.operator not in _MIRRORED:
        return None
    if update is None or update.kind not in _UPDATES or parts.variable:
        return None
    name = _named(update.operands[0])
    if name is None or update.operator.lstrip("x") not in ("++", "--", "+=", "-="):
        return None
    sides = [_named(each) for each in test.operands]
    if sides.count(name) != 1 or not isinstance(
        variable := t.expressions.evaluate(update.operands[0]), Slot
    ):
        return None
    if sides[0] is name:
        return _Header(variable, test.operator, test.operands[1], update)
    return _Header(variable, _MIRRORED[test.operator], test.operands[0], update)


def _named(node: Node) -> Node | None:
    return node.bare.referenced if node.bare.kind == "decl_ref_expr" else None


def _unpromoted(node: Node) -> Node:
    """The bound's own type tells whether a narrow counter can pass it."""
    is_conversion = node.kind == "unexposed_expr" and len(node.operands) == 1
    return _unpromoted(node.operands[0]) if is_conversion else node


def count_of(t: Translator, parts: Control) -> Count | None:
    """It emits the bounds' arithmetic, whatever the answer."""
    if (header := _header(t, parts)) is None:
        return None
    (variable, symbol, limit, update), arithmetic, emitter = header, t.arithmetic, t.emitter
    outer_reads, emitter.reads = emitter.reads, set[Slot]()
    stop, amount = t.expressions.value(_unpromoted(limit)), update.operands[1:]
    step = t.expressions.value(_unpromoted(amount[0])) if amount else Scalar(LONG, 1)
    reads, emitter.reads = emitter.reads, outer_reads
    if outer_reads is not None:
        outer_reads |= reads
    if variable in reads:
        return None
    kind, is_down = variable.type, "-" in update.operator
    if not (isinstance(kind, IntType) and isinstance(stop, Scalar) and isinstance(step, Scalar)):
        return None
    if not (isinstance(stop.type, IntType) and isinstance(step.type, IntType)):
        return None
    if is_down != (symbol[0] == ">"):
        return None
    start, compared = t.places.scalar(variable), common(kind, stop.type)
    is_safe = _cannot_wrap(kind, compared, start, stop, step, symbol)
    is_narrow = kind.width < 32 and not kind.is_signed and not stop.is_constant
    if not is_safe and not (is_narrow and (symbol, step.value) == ("<", 1)):
        return None
    ends = [arithmetic.convert(each, compared) for each in (start, stop)]
    starts_low = not isinstance(start.value, int) or start.value < 1 << 31
    may_wrap = compared in (UINT, ULONG) and not is_down and starts_low
    start, stop, step = (arithmetic.convert(each, LONG) for each in (*ends, step))
    start, stop = (arithmetic.negate(each) if is_down else each for each in (start, stop))
    past = arithmetic.binary("+", stop, Scalar(LONG, len(symbol) - 1))
    unsigned_bound = ends[1] if may_wrap else None
    return Count(variable, start, past, step, is_down, reads, unsigned_bound, not is_safe)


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
