"""Chooses among the functions of one name, and deduces their template arguments."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ascendir.frontend.arithmetic import promoted
from ascendir.frontend.ctypes import (
    AUTO,
    BOOL,
    DOUBLE,
    FLOAT,
    VOID,
    ApiType,
    ArrayType,
    ClassType,
    CType,
    EnumType,
    PointerType,
    ReferenceType,
    TemplateArgument,
    numeric,
    referent,
)
from ascendir.frontend.declarations import CONSTRUCTOR
from ascendir.frontend.errors import Unsupported
from ascendir.frontend.scopes import Function, Scope
from ascendir.frontend.syntax import Node
from ascendir.frontend.templates import open_scope, unify
from ascendir.frontend.values import InitList, Scalar, Value

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


class Match(NamedTuple):
    rank: tuple[int, ...]
    """The lower the better."""
    function: Function
    scope: Scope
    parameters: list[CType]
    result: CType


def is_pack(parameter: Node) -> bool:
    return parameter.kind.startswith("variadic")


class Overloading:
    def __init__(self, translator: Translator) -> None:
        self._t = translator

    def best(
        self,
        functions: Sequence[Function],
        explicit: tuple[TemplateArgument, ...],
        args: Sequence[Value],
    ) -> Match | Unsupported | None:
        """If none fits, the error of one that failed for want of something that we do not model."""
        matches: list[Match] = []
        failure = None
        for function in functions:
            try:
                if function.specialized_for is None and (
                    match := self._match(function, explicit, args)
                ):
                    matches.append(match)
            except Unsupported as error:
                failure = error
        if not matches:
            return failure
        return self._specialization(min(matches, key=lambda match: match.rank), functions)

    def _specialization(self, match: Match, functions: Sequence[Function]) -> Match:
        bound = [match.scope.names[each.name] for each in match.function.template]
        args = tuple(each.value if isinstance(each, Scalar) else each for each in bound)
        for other in functions:
            if (
                other.specialized_for
                and self._t.names.arguments(other.specialized_for, other.scope) == args
            ):
                return match._replace(function=other, scope=Scope(other.scope))
        return match

    def parameter_type(self, parameter: Node, scope: Scope) -> CType:
        names = self._t.names
        kind = names.declared(
            parameter.field("declarator"), names.type(parameter["type"], scope), scope
        )
        return PointerType(kind.element) if isinstance(kind, ArrayType) else kind

    def _match(
        self, function: Function, explicit: tuple[TemplateArgument, ...], args: Sequence[Value]
    ) -> Match | None:
        nodes = [each for each in function.parameters if not is_pack(each)]
        is_open = len(nodes) < len(function.parameters)
        if (len(args) > len(nodes) and not is_open) or (
            len(explicit) > len(function.template) and not any(p.is_pack for p in function.template)
        ):
            return None
        if any(function.default_of(index) is None for index in range(len(args), len(nodes))):
            return None
        scope = (
            self._deduce(function, explicit, nodes, args)
            if function.template
            else Scope(function.scope)
        )
        if scope is None:
            return None
        kinds = [self.parameter_type(each, scope) for each in nodes]
        costs = [self.cost(arg, kind) for arg, kind in zip(args, kinds, strict=False)]
        if None in costs:
            return None
        rank = (
            sum(cost or 0 for cost in costs),
            function.body is None,
            len(function.template),
            is_open,
        )
        return Match(rank, function, scope, kinds, self._result_type(function, scope))

    def _deduce(
        self,
        function: Function,
        explicit: tuple[TemplateArgument, ...],
        nodes: list[Node],
        args: Sequence[Value],
    ) -> Scope | None:
        given = self._t.templates.by_name(function.template, explicit)
        unbound, deduced = (
            open_scope(function.template, function.scope),
            dict[str, TemplateArgument](),
        )
        for node, arg in zip(nodes, args, strict=False):
            # A type such as `typename T::Item` deduces nothing.
            with suppress(Unsupported):
                pattern, actual = self.parameter_type(node, unbound), arg.type
                if isinstance(actual, ArrayType) and not isinstance(pattern, ReferenceType):
                    actual = PointerType(actual.element)
                options = (
                    self._t.templates.all_bases(actual)
                    if isinstance(actual, ClassType)
                    else [actual]
                )
                if not isinstance(arg, InitList):
                    any(unify(referent(pattern), each, deduced) for each in options)
        if not all(
            p.name in given or p.name in deduced or p.default or p.is_pack
            for p in function.template
        ):
            return None
        return self._t.templates.bind(
            function.template, deduced | given, function.scope, function.node
        )[0]

    def _result_type(self, function: Function, scope: Scope) -> CType:
        names, written = self._t.names, function.node.field("type")
        for each in function.declarator.children:
            # One that names a parameter is left to the `return`.
            if each.kind == "trailing_return_type" and "decltype" not in each.text:
                return names.type(each.children[0], scope)
        if function.node.kind == "lambda_expression":
            return AUTO
        if written is None or function.name.startswith("~"):
            return VOID
        return names.declared(function.node.field("declarator"), names.type(written, scope), scope)

    def cost(self, value: Value, kind: CType) -> int | None:
        """Of converting an argument, or None if it cannot be."""
        kind, actual = referent(kind), value.type
        if isinstance(value, InitList):
            return 3
        if actual == kind or kind in (AUTO, PointerType(AUTO)):
            return 0
        if self._t.objects.is_a(actual, kind):
            return 1
        if isinstance(actual, ArrayType):
            actual = PointerType(actual.element)
        if isinstance(kind, PointerType):
            if not isinstance(actual, PointerType):
                return (
                    2
                    if actual == VOID or (isinstance(value, Scalar) and value.value == 0)
                    else None
                )
            is_near = VOID in (kind.pointee, actual.pointee) or self._t.objects.is_a(
                actual.pointee, kind.pointee
            )
            return 0 if actual == kind else 2 if is_near else None
        if isinstance(kind, ClassType):
            has_constructor = CONSTRUCTOR in self._t.templates.members(kind).names
            return 6 if has_constructor and not isinstance(actual, ClassType | ApiType) else None
        number = numeric(actual)
        if number is None or numeric(kind) is None or isinstance(kind, EnumType):
            return None
        if isinstance(actual, PointerType):
            return 4 if kind == BOOL else None
        return 1 if promoted(number) == kind or (actual, kind) == (FLOAT, DOUBLE) else 2
