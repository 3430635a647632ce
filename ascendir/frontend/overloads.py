"""Chooses among the functions of one name, and deduces their template arguments."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ascendir.frontend.arithmetic import promoted
from ascendir.frontend.constness import qualities_of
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
from ascendir.frontend.ranking import Ranking
from ascendir.frontend.scopes import Function, Scope
from ascendir.frontend.syntax import Node
from ascendir.frontend.templates import open_scope, unify
from ascendir.frontend.values import InitList, Scalar, Value

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


class Match(NamedTuple):
    cost: int
    """Of converting the arguments."""
    function: Function
    scope: Scope
    parameters: list[CType]
    result: CType
    is_certain: bool = True
    """False if C++ may take another function with the same body."""


def is_pack(parameter: Node) -> bool:
    return parameter.kind.startswith("variadic")


def _forwards(parameter: Node, function: Function) -> bool:
    """Whether it is `T&&`, whose `T` an lvalue makes a reference."""
    words = [token.text for token in parameter.tokens]
    return words[1:2] == ["&&"] and any(each.name == words[0] for each in function.template)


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
                if not function.is_specialization and (
                    match := self._match(function, explicit, args)
                ):
                    matches.append(match)
            except Unsupported as error:
                failure = error
        if not matches:
            return failure
        return self._specialization(Ranking(self._t, args).best(matches), functions)

    def _specialization(self, match: Match, functions: Sequence[Function]) -> Match:
        bound = [match.scope.names[each.name] for each in match.function.template]
        args = tuple(each.value if isinstance(each, Scalar) else each for each in bound)
        for other in (each for each in functions if each.is_specialization and each.body):
            written, scope = other.specialized_for, Scope(other.scope)
            given = self._t.names.arguments(written, scope) if written else ()
            if (
                args
                and given == args[: len(given)]
                and other.is_const == match.function.is_const
                and [self.parameter_type(each, scope) for each in other.parameters]
                == match.parameters
            ):
                # The parameters' types settle the arguments that it leaves out, if they name them.
                named = {token.text for each in match.function.parameters for token in each.tokens}
                if any(each.name not in named for each in match.function.template[len(given) :]):
                    problem = f"this specialization of {other.name} leaves out template arguments"
                    raise Unsupported(other.node.position, problem, "write them all")
                return match._replace(function=other, scope=scope)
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
        cost = sum(each or 0 for each in costs)
        match = Match(cost, function, scope, kinds, AUTO)
        return match._replace(result=self._result_type(match, args))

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
        for index, (node, arg) in enumerate(zip(nodes, args, strict=False)):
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
                if _forwards(node, function) and not qualities_of(args, index).is_temporary:
                    deduced.setdefault(node["type"].text, ReferenceType(actual))
                elif not isinstance(arg, InitList):
                    any(unify(referent(pattern), each, deduced) for each in options)
        for node in filter(is_pack, function.parameters):
            if (written := node.field("type")) and written.text in unbound.names:
                deduced[written.text] = [each.type for each in args[len(nodes) :]]
        if not all(
            p.name in given or p.name in deduced or p.default or p.is_pack
            for p in function.template
        ):
            return None
        return self._t.templates.bind(
            function.template, deduced | given, function.scope, function.node
        )[0]

    def _result_type(self, match: Match, args: Sequence[Value]) -> CType:
        function, scope = match.function, match.scope
        names, written = self._t.names, function.node.field("type")
        for each in function.declarator.children:
            if each.kind != "trailing_return_type":
                continue
            if "decltype" not in each.text:
                return names.type(each.children[0], scope)
            # It may name the parameters.
            with self._t.emitter.draft() as draft, self._t.lifetimes.full_expression():
                self._t.calls.bind_parameters(match, args, scope := Scope(scope))
                kind = names.type(each.children[0], scope)
            self._t.emitter.discard(draft)
            return kind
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
        return 1 if kind in (number, promoted(number)) or (actual, kind) == (FLOAT, DOUBLE) else 2
