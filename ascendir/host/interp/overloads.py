"""Chooses the constructor for inner braces, which libclang shows without clang's choice.

clang has accepted the code, so this has only to tell the viable constructors apart.
"""

from collections.abc import Sequence

from ascendir.frontend.parse.ctypes import (
    BOOL,
    VOID,
    ArrayType,
    ClassType,
    CType,
    EnumType,
    OtherType,
    PointerType,
    ReferenceType,
    is_number,
    referent,
)
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.syntax import COPIES, constructors_of, default_of, is_aggregate
from ascendir.host.interp.classes import base_offset, element_of_list, is_list, is_plain_closure
from ascendir.host.interp.values import Braces, NotModelled, Scalar, Value

_STANDARD, _USER_DEFINED = 1, 100
"""The costs of conversions."""


def constructor_for(kind: ClassType, value: Value) -> tuple[Node, Sequence[Value]]:
    """With its arguments."""
    ranked = _candidates(kind, value, converts=True)
    if not ranked or (ranked[1:] and ranked[0][0] == ranked[1][0]):
        raise NotModelled(f"which constructor of {kind} these inner braces call cannot be told")
    return ranked[0][1:]


def _candidates(
    kind: ClassType, value: Value, *, converts: bool
) -> list[tuple[int, Node, Sequence[Value]]]:
    """The cheapest first. Of a template's constructors, clang has defined those that it chose."""
    own = [c for c in constructors_of(kind) if c.special not in COPIES and not c.is_deleted]
    own = [each for each in own if each.definition or each.is_defaulted or not each.pattern]
    tries = [(own, (value,), False)]
    if isinstance(value, Braces):
        lists = [c for c in own if c.parameters and is_list(referent(c.parameters[0].type))]
        tries = [(lists if value.items else [], (value,), True), (own, value.items, True)]
    for constructors, args, may_convert in tries if converts else ():
        costs = ((_cost_of_call(each, args, converts=may_convert), each) for each in constructors)
        if viable := [(cost, each, args) for cost, each in costs if cost is not None]:
            return sorted(viable, key=lambda each: each[0])
    return []


def _cost_of_call(function: Node, args: Sequence[Value], *, converts: bool) -> int | None:
    parameters = function.parameters
    omitted = range(len(args), len(parameters))
    if len(args) > len(parameters) or not all(default_of(function, n) for n in omitted):
        return None
    return _total(
        [_cost(a, p.type, converts=converts) for a, p in zip(args, parameters, strict=False)]
    )


def _total(costs: Sequence[int | None]) -> int | None:
    return None if None in costs else sum(filter(None, costs))


def _cost(value: Value, kind: CType, *, converts: bool = True) -> int | None:
    """None if it does not convert. `converts` allows a constructor."""
    kind, given = kind.target if isinstance(kind, ReferenceType) else kind, value.type
    if isinstance(value, Braces):
        if is_list(kind) and [each.type for each in value.items] != [kind]:
            return _total([_cost(each, element_of_list(kind)) for each in value.items])
        if len(value.items) == 1 and base_offset(value.items[0].type, kind) is not None:
            return _STANDARD
        if is_aggregate(kind):
            return _USER_DEFINED
        if not isinstance(kind, ClassType):
            is_plain = len(value.items) < 2 and not any(isinstance(e, Braces) for e in value.items)
            return _total([_cost(each, kind) for each in value.items]) if is_plain else None
    elif given == kind or base_offset(given, kind) is not None:
        return 0
    if isinstance(kind, ClassType):
        found = _candidates(kind, value, converts=converts)
        return _USER_DEFINED + found[0][0] if found else None
    pointee = given.element if isinstance(given, ArrayType) else getattr(given, "pointee", None)
    if isinstance(kind, PointerType):
        if is_plain_closure(given) and isinstance(kind.pointee, OtherType):
            return _STANDARD
        if pointee is None:
            return 2 * _STANDARD if isinstance(value, Scalar) and not value.number else None
        is_like = VOID in (pointee, kind.pointee) or isinstance(pointee, OtherType)
        if pointee == kind.pointee:
            return 0
        return _STANDARD if is_like or base_offset(pointee, kind.pointee) is not None else None
    if pointee is not None:
        return 2 * _STANDARD if kind == BOOL else None
    return _STANDARD if is_number(given) and not isinstance(kind, EnumType) else None
