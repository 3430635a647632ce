"""Template arguments: binding and deducing them, and the classes that they make."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.ctypes import (
    AUTO,
    LONG,
    ApiType,
    ArrayType,
    ClassType,
    Constant,
    EnumType,
    Placeholder,
    PointerType,
    ReferenceType,
    TemplateArgument,
    numeric,
)
from ascendir.frontend.sema.declarations import CLASSES, Outside
from ascendir.frontend.sema.errors import SubstitutionFailure, Unsupported
from ascendir.frontend.sema.lost_types import asks_for_const, refuse_blurred_pattern
from ascendir.frontend.sema.scopes import Function, Scope, Template, TemplateParameter
from ascendir.frontend.sema.values import Scalar

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

Deduced = dict[str, TemplateArgument]
Args = tuple[TemplateArgument, ...]
_PACK = "..."


def unify(pattern: TemplateArgument, actual: TemplateArgument, deduced: Deduced) -> bool:
    if isinstance(pattern, Placeholder):
        return deduced.setdefault(pattern.name, actual) == actual
    if isinstance(pattern, PointerType) and isinstance(actual, PointerType):
        return unify(pattern.pointee, actual.pointee, deduced)
    if isinstance(pattern, ReferenceType) and isinstance(actual, ReferenceType):
        return unify(pattern.target, actual.target, deduced)
    if isinstance(pattern, ArrayType) and isinstance(actual, ArrayType):
        return unify(pattern.element, actual.element, deduced)
    if isinstance(pattern, ClassType | ApiType) and isinstance(actual, ClassType | ApiType):
        if pattern.args and pattern.name == actual.name:
            return unify_all(pattern.args, actual.args, deduced)
    return pattern == actual


def unify_all(
    patterns: Sequence[TemplateArgument], actual: Sequence[TemplateArgument], deduced: Deduced
) -> bool:
    if patterns and isinstance(last := patterns[-1], Placeholder) and last.name.endswith(_PACK):
        patterns, rest = patterns[:-1], list(actual[len(patterns) - 1 :])
        if deduced.setdefault(last.name.removesuffix(_PACK), rest) != rest:
            return False
    return all(unify(*pair, deduced) for pair in zip(patterns, actual, strict=False))


def open_scope(parameters: Sequence[TemplateParameter], outer: Scope) -> Scope:
    """One in which the parameters stand for themselves."""
    return Scope(outer, {p.name: Placeholder(p.name + _PACK * p.is_pack) for p in parameters})


def _types_of_auto(template: Template, given: Args) -> list[object]:
    pairs = zip(template.parameters, given, strict=False)
    return [
        argument.type
        for parameter, argument in pairs
        if isinstance(argument, Constant) and parameter.node.text.startswith("auto")
    ]


class Templates:
    def __init__(self, translator: Translator) -> None:
        self._t = translator

    def bind(
        self, parameters: Sequence[TemplateParameter], given: Deduced, outer: Scope, user: Node
    ) -> tuple[Scope, list[TemplateArgument]]:
        """The scope that has the parameters, and their arguments with the defaults filled in."""
        scope, args = Scope(outer), list[TemplateArgument]()
        for parameter in parameters:
            if parameter.name in given:
                argument = given[parameter.name]
            elif parameter.default is not None:
                argument = self._t.names.argument(parameter.default, scope)
            elif parameter.is_pack:
                argument = list[TemplateArgument]()
            else:
                raise Unsupported(
                    user.position,
                    f"the template argument {parameter.name} is not known",
                    "write it out",
                )
            scope.names[parameter.name] = self._as_entity(parameter, argument, scope)
            args += argument if isinstance(argument, list) else [argument]  # pyright: ignore[reportUnknownVariableType]
        return scope, args

    def _as_entity(
        self, parameter: TemplateParameter, argument: TemplateArgument, scope: Scope
    ) -> object:
        if parameter.is_type or not isinstance(argument, int):
            return argument
        kind = self._t.names.type(parameter.node["type"], scope)
        given = argument.type if isinstance(argument, Constant) else LONG
        if isinstance(kind, EnumType) and isinstance(given, EnumType) and given is not kind:
            problem = f"the template argument {parameter.name} is a {kind}, not a {given}"
            raise SubstitutionFailure(self._t.emitter.position, problem, f"pass a {kind}")
        kind = given if kind == AUTO else kind if numeric(kind) else LONG
        return self._t.arithmetic.convert(Scalar(LONG, argument), kind)

    @staticmethod
    def by_name(
        parameters: Sequence[TemplateParameter], args: Sequence[TemplateArgument]
    ) -> Deduced:
        return {
            each.name: list(args[index:]) if each.is_pack else args[index]
            for index, each in enumerate(parameters[: len(args)])
        }

    def instantiate(
        self, template: Template, given: tuple[TemplateArgument, ...], user: Node
    ) -> object:
        patterns = (pattern for _, pattern, _ in template.specializations)
        if self._t.constness.has_const_argument and any(map(asks_for_const, patterns)):
            problem = f"a specialization of {template} for const types is not modelled"
            raise Unsupported(user.position, problem, "leave const out of template arguments")
        if typed := _types_of_auto(template, given):
            if template.auto_types.setdefault(given, typed) != typed:
                problem = f"{template} is given one number in two types, which is not modelled"
                raise Unsupported(user.position, problem, "give its auto parameter a type")
        if given not in template.instances:
            with self._t.deeper(user):
                scope, args = self.bind(
                    template.parameters,
                    self.by_name(template.parameters, given),
                    template.scope,
                    user,
                )
                if tuple(args) not in template.instances:
                    template.instances[tuple(args)] = self._instance(template, tuple(args), scope)
            template.instances[given] = template.instances[tuple(args)]
        return template.instances[given]

    def _instance(
        self, template: Template, args: tuple[TemplateArgument, ...], scope: Scope
    ) -> object:
        if template.node.kind in CLASSES:
            return ClassType(template.name, template.node, scope, template, args)
        if template.node.kind == "alias_declaration":
            return self._t.names.type(template.node["type"], scope)
        node, scope = self._specialized(template, args) or (template.node, scope)
        declarator = node["declarator"]
        value = declarator.field("value") or node.field("default_value")
        return self._t.objects.global_variable(node, declarator, value, scope)

    def _specialized(
        self, template: Template, args: tuple[TemplateArgument, ...]
    ) -> tuple[Node, Scope] | None:
        """The most special of those that match, or else that with the fewest parameters."""
        found = [
            (parameters, pattern, node, scope)
            for parameters, pattern, node in template.specializations
            if not asks_for_const(pattern)
            and (scope := self.matched(parameters, pattern, args, template.scope))
            and self._has_defaults(template, self._t.names.arguments(pattern, scope), args)
        ]
        for _, pattern, _, _ in found:
            refuse_blurred_pattern(pattern)

        def covers(parameters: list[TemplateParameter], pattern: Node, own: Args) -> bool:
            try:
                return bool(self.matched(parameters, pattern, own, template.scope))
            except Unsupported:
                return False  # The tie that this may leave is refused.

        def order(parameters: list[TemplateParameter], pattern: Node) -> tuple[int, int]:
            try:
                own = self._t.names.arguments(pattern, open_scope(parameters, template.scope))
            except Unsupported:
                return -len(found), len(parameters)
            return -sum(covers(p, other, own) for p, other, *_ in found), len(parameters)

        found = [
            each for each in found if each[2].kind not in CLASSES or each[2].field("body")
        ] or found
        if found[1:]:
            found = sorted(found, key=lambda each: order(*each[:2]))
            if order(*found[0][:2]) == order(*found[1][:2]):
                problem = f"cannot tell which specialization of {template} is taken"
                hint = f"make this one and that at {found[1][2].position} exclude each other"
                raise Unsupported(found[0][2].position, problem, hint)
        return found[0][2:] if found else None

    def _has_defaults(self, template: Template, written: Args, args: Args) -> bool:
        """Whether the arguments that a specialization leaves out are the template's defaults."""
        if len(written) == len(args):
            return True
        given = self.by_name(template.parameters, written)
        return (
            tuple(self.bind(template.parameters, given, template.scope, template.node)[1]) == args
        )

    def matched(
        self,
        parameters: Sequence[TemplateParameter],
        pattern: Node,
        args: Sequence[TemplateArgument],
        outer: Scope,
    ) -> Scope | None:
        deduced: Deduced = {}
        unbound = open_scope(parameters, outer)
        unread: list[Unsupported] = []
        differs = False
        for index, each in enumerate(pattern.children):
            if each.kind == "parameter_pack_expansion":
                deduced[each["pattern"].text] = list(args[index:])
            elif index < len(args):
                try:
                    written = self._t.names.argument(each, unbound)
                except Unsupported as error:
                    # Such as `enable_if_t<...>`, which can be checked once the rest is deduced.
                    unread.append(error)
                    continue
                differs |= not unify(written, args[index], deduced)
        if any(each.name not in deduced and not each.is_pack for each in parameters):
            if unread and not differs:
                raise unread[0]
            return None
        try:
            scope, _ = self.bind(parameters, deduced, outer, pattern)
            # As in C++, an earlier argument that differs keeps the later ones from being read.
            for each, actual in zip(pattern.children, args, strict=False):
                if each.kind == "parameter_pack_expansion":
                    break
                if self._t.names.argument(each, scope) != actual:
                    return None
            written = self._t.names.arguments(pattern, scope)
        except SubstitutionFailure:
            return None
        return scope if written == tuple(args[: len(written)]) and (written or not args) else None

    def members(self, kind: ClassType) -> Scope:
        if kind.scope is not None:
            return kind.scope
        node, outer = (kind.template and self._specialized(kind.template, kind.args)) or (
            kind.definition,
            kind.outer,
        )
        if node is None or (body := node.field("body")) is None:
            raise self._t.emitter.unsupported(
                f"{kind} is not defined", "include its header, with -I or --include"
            )
        scope = kind.scope = Scope(outer, {kind.name: kind}, owner=kind)
        kind.definition = node
        with self._t.deeper(node):
            for clause in (each for each in node.children if each.kind == "base_class_clause"):
                for base in (each for each in clause.children if each.kind != "access_specifier"):
                    inherited = self._t.names.type(base, outer)
                    if not isinstance(inherited, ClassType):
                        raise Unsupported(
                            base.position, f"deriving from {inherited} is not modelled"
                        )
                    scope.bases.append(inherited)
                    scope.also.append(self.members(inherited))
                    if kind.template and any(each.text in outer.names for each in base.tokens):
                        scope.dependent.append(scope.also[-1])
            self._t.declarations.declare_all(body, scope)
        for outside, home in self._t.declarations.outside.get(kind.name, ()):
            self._adopt(outside, home, kind, scope)
        self._t.api.add_aliases(kind, scope)
        return scope

    def _adopt(self, outside: Outside, home: Scope, kind: ClassType, scope: Scope) -> None:
        """Its template header may call the class's parameters by other names."""
        headers, inner = outside.headers, Scope(scope)
        named = home.lookup(kind.name)
        if isinstance(named, Template | ClassType) and named not in (kind, kind.template):
            return
        if outside.owner.kind == "template_type" and headers:
            matched = self.matched(headers[0], outside.owner["arguments"], kind.args, home)
            if matched is None:
                return
            headers, inner.names = headers[1:], matched.names
        function = Function(
            "", outside.node, outside.declarator, inner, headers[-1] if headers else []
        )
        function.is_specialization = headers[-1:] == ([],)
        self._t.declarations.add_function(function, outside.name, scope)

    def derives(self, kind: ClassType, base: ClassType) -> bool:
        self._t.count_step()
        return kind is base or any(self.derives(each, base) for each in self.members(kind).bases)

    def all_bases(self, kind: ClassType) -> list[ClassType]:
        self._t.count_step()
        return [kind, *(each for base in self.members(kind).bases for each in self.all_bases(base))]
