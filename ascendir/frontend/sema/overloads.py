"""Chooses among the functions of one name, and deduces their template arguments."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ascendir.frontend.parse.syntax import Node, has_word
from ascendir.frontend.sema.constness import qualities_of
from ascendir.frontend.sema.ctypes import (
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
    FloatType,
    IntType,
    PointerType,
    ReferenceType,
    TemplateArgument,
    numeric,
    promoted,
    referent,
)
from ascendir.frontend.sema.declarations import CONSTRUCTOR
from ascendir.frontend.sema.errors import SubstitutionFailure, Unsupported
from ascendir.frontend.sema.ranking import Ranking
from ascendir.frontend.sema.scopes import Function, Overloads, Scope
from ascendir.frontend.sema.templates import open_scope, unify
from ascendir.frontend.sema.values import InitList, Scalar, Value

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


def _is_nested(parameter: Node) -> bool:
    return any(token.text in ("typename", "decltype") for token in parameter.tokens)


def _conflicts(
    function: Function, scope: Scope, args: Sequence[Value], explicit: int
) -> list[tuple[object, CType]]:
    """The two types, wherever numbers of both are passed for one parameter `T` that is deduced."""
    deduced = {each.name for each in function.template[explicit:]}
    pairs = (
        (scope.names[node["type"].text], arg.type)
        for node, arg in zip(function.parameters, args, strict=False)
        if not is_pack(node) and node["type"].text in deduced
    )
    return [
        (bound, given)
        for bound, given in pairs
        if bound != given and all(isinstance(k, IntType | FloatType) for k in (bound, given))
    ]


class Overloading:
    def __init__(self, translator: Translator) -> None:
        self._t = translator

    def best(
        self,
        functions: Sequence[Function],
        explicit: tuple[TemplateArgument, ...],
        args: Sequence[Value],
    ) -> Match | SubstitutionFailure | None:
        """If none fits, the failure that ruled one out."""
        matches: list[Match] = []
        failure, gap = None, None
        for function in (each for each in functions if not each.is_specialization):
            try:
                if match := self._match(function, explicit, args):
                    matches.append(match)
            except SubstitutionFailure as error:
                failure = error
            except Unsupported as error:
                gap = gap if self._cannot_be_called(function, args) else error
        # No other function can beat one that is no template and converts nothing.
        if gap and all(each.cost or each.function.template for each in matches):
            raise gap
        if not matches:
            return failure
        agreeing = [
            each
            for each in matches
            if not _conflicts(each.function, each.scope, args, len(explicit))
        ]
        return self._specialization(Ranking(self._t, args).best(agreeing or matches), functions)

    def _cannot_be_called(self, function: Function, args: Sequence[Value]) -> bool:
        """Whether it is ruled out, whatever the parts mean that we do not model."""
        caller = self._t.calls.frame.function
        is_for_host = "aicore" not in function.marks and not has_word(function.node, "constexpr")
        is_named = function.node.kind != "lambda_expression" and not self._t.is_built_in(
            function.node
        )
        if (
            is_for_host
            and is_named
            and caller
            and "aicore" in caller.marks
            and not function.takes_this
        ):
            return True
        own = {each.name for each in function.template}
        for node, arg in zip(function.parameters, args, strict=False):
            with suppress(Unsupported):
                if not is_pack(node) and own.isdisjoint(token.text for token in node.tokens):
                    if self.cost(arg, self.parameter_type(node, function.scope)) is None:
                        return True
        return False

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
        unread: dict[str, Unsupported] = {}
        read: set[str] = set()
        consts: set[str] = set()
        # What stands behind `typename` deduces nothing, unless we have no better source.
        for index in sorted(range(min(len(nodes), len(args))), key=lambda n: _is_nested(nodes[n])):
            node, arg, actual = nodes[index], args[index], args[index].type
            names = {token.text for token in node.tokens}.intersection(unbound.names)
            try:
                pattern = self.parameter_type(node, unbound)
            except Unsupported as error:
                if not _is_nested(node):
                    unread |= dict.fromkeys(names, error)
                continue
            read |= names
            if isinstance(actual, ArrayType) and not isinstance(pattern, ReferenceType):
                actual = PointerType(actual.element)
            options = [actual]
            if isinstance(actual, ClassType) and isinstance(referent(pattern), ClassType):
                options = self._t.templates.all_bases(actual)
            qualities = qualities_of(args, index)
            if _forwards(node, function) and not qualities.is_temporary:
                deduced.setdefault(node["type"].text, ReferenceType(actual))
            elif not isinstance(arg, InitList):
                any(unify(referent(pattern), each, deduced) for each in options)
            if isinstance(pattern, ReferenceType | PointerType) and not has_word(node, "const"):
                if qualities.is_const(int(isinstance(pattern, PointerType))):
                    consts.add(node["type"].text)
        for node in filter(is_pack, function.parameters):
            if (written := node.field("type")) and written.text in unbound.names:
                deduced[written.text] = [each.type for each in args[len(nodes) :]]
        missing = [p for p in function.template if p.name not in given and p.name not in deduced]
        if any(not (p.default or p.is_pack or p.name in unread.keys() - read) for p in missing):
            return None
        for parameter in (each for each in missing if each.name in unread.keys() - read):
            if not isinstance(unread[parameter.name], SubstitutionFailure):
                raise unread[parameter.name]
        if not all(each.default or each.is_pack for each in missing):
            return None
        scope, _ = self._t.templates.bind(
            function.template, deduced | given, function.scope, function.node
        )
        scope.const_parameters = consts - given.keys()
        # Two integers may only seem to differ, since the API's results are all 64 bits wide.
        conflicts = _conflicts(function, scope, args, len(explicit))
        return None if any(isinstance(k, FloatType) for pair in conflicts for k in pair) else scope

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
            own = self._t.templates.members(kind).names.get(CONSTRUCTOR)
            converts = isinstance(own, Overloads) and any(
                each.parameters and not each.is_explicit for each in own.functions
            )
            return 6 if converts and not isinstance(actual, ClassType | ApiType) else None
        number = numeric(actual)
        if number is None or numeric(kind) is None or isinstance(kind, EnumType):
            return None
        if isinstance(actual, PointerType):
            return 4 if kind == BOOL else None
        return 1 if kind in (number, promoted(number)) or (actual, kind) == (FLOAT, DOUBLE) else 2
