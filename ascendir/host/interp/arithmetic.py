"""C++'s operators on numbers. Signed overflow wraps, as it does in what compilers emit."""

import math
import operator
from collections.abc import Callable
from typing import Any

from ascendir.frontend.parse.ctypes import BOOL, CType, FloatType, IntType, numeric, promoted
from ascendir.host.interp.memory import rounded
from ascendir.host.interp.values import NotModelled, Scalar, Undefined

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _divide(left: Any, right: Any) -> int | float:
    if isinstance(left, float):
        return left / right if right else left * math.copysign(math.inf, right)
    if right == 0:
        raise Undefined("divides by zero")
    return left // right if (left < 0) == (right < 0) else -(-left // right)


_OPERATORS: dict[str, Callable[[Any, Any], int | float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - right * _divide(left, right),
    "&": lambda left, right: left & right,
    "|": lambda left, right: left | right,
    "^": lambda left, right: left ^ right,
    "<<": lambda left, right: left << right,
    ">>": lambda left, right: left >> right,
}


def number_type(kind: CType) -> IntType | FloatType:
    if (number := numeric(kind)) is None:
        raise NotModelled(f"a {kind} is not modelled as a number")
    return number


def cast(number: int | float, kind: CType) -> int | float:
    target = number_type(kind)
    if isinstance(target, FloatType):
        return rounded(float(number), target)
    if target.width == 1:
        return int(number != 0)
    if isinstance(number, float) and not math.isfinite(number):
        raise Undefined(f"converts {number} to {target}")
    return target.wrap(int(number))


def _common(left: IntType | FloatType, right: IntType | FloatType) -> IntType | FloatType:
    def rank(kind: IntType | FloatType) -> tuple[bool, int, bool]:
        is_float = isinstance(kind, FloatType)
        return is_float, kind.width, not is_float and not kind.is_signed

    return left if left == right else max(left, right, key=rank)


def binary(symbol: str, left: Scalar, right: Scalar) -> Scalar:
    kind = promoted(number_type(left.type))
    if symbol in ("<<", ">>"):
        if not 0 <= right.number < kind.width:
            raise Undefined(f"shifts a number of {kind.width} bits by {right.number}")
        return Scalar(kind, cast(_OPERATORS[symbol](left.number, right.number), kind))
    kind = _common(kind, promoted(number_type(right.type)))
    first, second = (e.number if e.type == kind else cast(e.number, kind) for e in (left, right))
    if symbol in COMPARISONS:
        return Scalar(BOOL, int(COMPARISONS[symbol](first, second)))
    if symbol not in _OPERATORS:
        raise NotModelled(f"the operator {symbol} is not modelled")
    return Scalar(kind, cast(_OPERATORS[symbol](first, second), kind))
