"""Looks names up, and reads types. Whether a name is a type or a value, only lookup decides."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ascendir.frontend.parse.syntax import Node, inner_declarator
from ascendir.frontend.sema.ctypes import (
    AUTO,
    ApiType,
    ArrayType,
    ClassType,
    Constant,
    CType,
    EnumType,
    Placeholder,
    PointerType,
    ReferenceType,
    TemplateArgument,
    referent,
    sized_type,
)
from ascendir.frontend.sema.declarations import CLASSES
from ascendir.frontend.sema.errors import SubstitutionFailure, Unsupported
from ascendir.frontend.sema.lost_types import may_be_const, refuse_blurred_choice
from ascendir.frontend.sema.scopes import ApiTemplate, Overloads, Scope, Template
from ascendir.frontend.sema.values import Place, Record, Scalar

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

SIMPLE_NAMES = (
    "identifier",
    "type_identifier",
    "field_identifier",
    "namespace_identifier",
    "primitive_type",
    "operator_name",
    "destructor_name",
)
_TEMPLATE_IDS = ("template_type", "template_function", "template_method")
NAMES = (
    *SIMPLE_NAMES,
    *_TEMPLATE_IDS,
    "qualified_identifier",
    "dependent_type",
    "dependent_name",
    "sized_type_specifier",
    "decltype",
)


class Names:
    def __init__(self, translator: Translator) -> None:
        self._t = translator

    def resolve(self, node: Node, scope: Scope, within: Scope | None = None) -> object:
        """`within` is the class or namespace that the name is a member of."""
        kind = node.kind
        if kind in SIMPLE_NAMES:
            name = node.text.replace(" ", "")
            entity = within.member(name) if within else scope.lookup(name, node)
            return self._t.api.fallback(node, within) if entity is None else entity
        if kind == "qualified_identifier":
            outer = node.field("scope")
            home = (
                self.scope_of(self.resolve(outer, scope, within), outer)
                if outer
                else self._t.globals
            )
            return self.resolve(node["name"], scope, home)
        if kind in _TEMPLATE_IDS:
            base = self.resolve(node["name"], scope, within)
            args = self.arguments(node["arguments"], scope)
            is_const = self._t.constness.note_arguments(node["arguments"])
            is_const = is_const or may_be_const(node["arguments"], scope)
            refuse_blurred_choice(base, args, node, is_const)
            made = self._applied(base, args, node)
            if is_const and isinstance(made, ClassType) and made.template:
                made.outer.const_parameters = {each.name for each in made.template.parameters}
            return made
        if kind in ("dependent_type", "dependent_name"):
            return self.resolve(node.children[-1], scope, within)
        if kind == "nested_namespace_specifier":
            entity: object = None
            for part in node.children:
                entity = self.resolve(
                    part, scope, self.scope_of(entity, part) if entity else within
                )
            return entity
        return self._specified(node, scope)

    def _specified(self, node: Node, scope: Scope) -> CType:
        if node.kind == "sized_type_specifier":
            return sized_type(node.text.split())
        if node.text == "decltype(auto)":
            raise Unsupported(node.position, "decltype(auto) is not modelled", "write the type")
        if node.kind in ("placeholder_type_specifier", "auto"):
            return AUTO
        if node.kind == "decltype":
            return self._decltype(node.children[0], scope)
        if node.kind == "type_descriptor":
            return self.declared(node.field("declarator"), self.type(node["type"], scope), scope)
        if node.kind in (*CLASSES, "enum_specifier"):
            name = node.field("name")
            found = self.resolve(name, scope) if name else scope.lookup(str(node.position))
            if isinstance(found, CType):
                return found
        raise Unsupported(
            node.position, f"'{node.text[:60]}' is not understood as a name or a type"
        )

    def _decltype(self, operand: Node, scope: Scope) -> CType:
        """A name gives the type that it is declared with, and any other lvalue a reference."""
        value, known = (
            self._t.expressions.unevaluated(operand, scope),
            self._t.constness.of(operand),
        )
        is_name = operand.kind in (*NAMES, "field_expression")
        is_lvalue = isinstance(value, Place) and known.is_temporary is False
        is_reference = known.reference or (is_lvalue and not is_name)
        return ReferenceType(value.type) if is_reference else value.type

    def _applied(self, base: object, args: tuple[TemplateArgument, ...], node: Node) -> object:
        if isinstance(base, ClassType) and base.template:
            base = base.template
        if isinstance(base, Template):
            return self._t.templates.instantiate(base, args, node)
        if isinstance(base, ApiTemplate):
            args = (*args, *base.defaults[len(args) :])
            wanted = [word.endswith(("T", "Type")) for word in base.parameters]
            given = [isinstance(each, CType) for each in args]
            if given[: len(wanted)] != wanted:
                problem = f"expected {base.name}<{', '.join(base.parameters)}>"
                raise Unsupported(node.position, problem, "write these template arguments")
            return ApiType(base.name, args)
        if isinstance(base, Overloads):
            return replace(base, explicit=args)
        raise Unsupported(node.position, f"'{node['name'].text}' is not a template")

    def scope_of(self, entity: object, node: Node) -> Scope:
        if isinstance(entity, ClassType):
            return self._t.templates.members(entity)
        if isinstance(entity, EnumType):
            return entity.scope
        if isinstance(entity, ApiType):
            return self._t.api.scope_of(entity)
        if isinstance(entity, Scope):
            return entity
        is_plain = isinstance(entity, CType) and not isinstance(entity, Placeholder)
        failure = SubstitutionFailure if is_plain else Unsupported
        raise failure(node.position, f"'{node.text}' is no class or namespace")

    def type(self, node: Node, scope: Scope) -> CType:
        entity = self.resolve(node, scope)
        if isinstance(entity, Template | ApiTemplate):
            entity = self._applied(entity, (), node)
        if not isinstance(entity, CType):
            raise Unsupported(node.position, f"'{node.text}' is not a type")
        return entity

    def declared(self, declarator: Node | None, base: CType, scope: Scope) -> CType:
        while declarator is not None:
            kind = declarator.kind.removeprefix("abstract_")
            if kind == "pointer_declarator":
                base = PointerType(base)
            elif kind == "reference_declarator":
                base = ReferenceType(referent(base))
            elif kind == "array_declarator":
                size = declarator.field("size")
                base = ArrayType(base, self._t.expressions.constant(size, scope) if size else None)
                declarator = declarator.field("declarator")
                continue
            elif kind not in ("init_declarator", "parenthesized_declarator"):
                break
            declarator = inner_declarator(declarator)
        return base

    def is_type(self, node: Node, scope: Scope) -> bool:
        named = node["type"] if node.kind == "type_descriptor" else node
        return named.kind not in NAMES or isinstance(self.resolve(named, scope), CType)

    def arguments(self, node: Node, scope: Scope) -> tuple[TemplateArgument, ...]:
        args: list[TemplateArgument] = []
        for each in node.children:
            if each.kind == "parameter_pack_expansion":
                pattern = each["pattern"]
                if pattern.field("declarator"):
                    raise Unsupported(each.position, f"the expansion '{each.text}' is not modelled")
                pack = self.resolve(pattern.field("type") or pattern, scope)
                args += pack if isinstance(pack, list) else [pack]  # pyright: ignore[reportUnknownVariableType]
            else:
                args.append(self.argument(each, scope))
        return tuple(args)

    def argument(self, node: Node, scope: Scope) -> TemplateArgument:
        if node.kind == "type_descriptor" and node.field("declarator") is None:
            node = node["type"]
        if node.kind == "type_descriptor":
            if (
                self.is_type(node, scope)
                and node["declarator"].kind != "abstract_function_declarator"
            ):
                return self.type(node, scope)
            (node,) = node.as_expressions()
        if node.kind in NAMES or node.kind.endswith("_specifier"):
            if isinstance(entity := self.resolve(node, scope), CType | Template | ApiTemplate):
                return entity
        value = self._t.expressions.value(node, scope)
        if isinstance(value, Record):
            return value
        if isinstance(value, Scalar) and isinstance(value.value, int):
            return Constant.of(value.value, value.type)
        raise Unsupported(node.position, f"the template argument '{node.text}' is not a constant")
