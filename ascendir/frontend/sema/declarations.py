"""Enters the declarations of a namespace or a class into its scope, without evaluating them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from ascendir.frontend.parse.syntax import Node, has_word, inner_declarator
from ascendir.frontend.sema.ctypes import INT, LONG, UINT, ULONG, ClassType, EnumType, IntType
from ascendir.frontend.sema.errors import Unsupported
from ascendir.frontend.sema.layout import said_of_type
from ascendir.frontend.sema.scopes import (
    Field,
    Function,
    Lazy,
    Overloads,
    Scope,
    Template,
    TemplateParameter,
)
from ascendir.frontend.sema.values import Scalar, Value

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

CLASSES = ("class_specifier", "struct_specifier", "union_specifier")
_WRAPPERS = (
    "init_declarator",
    "pointer_declarator",
    "reference_declarator",
    "array_declarator",
    "parenthesized_declarator",
    "variadic_declarator",
    "attributed_declarator",
)

Headers = tuple[list[TemplateParameter], ...]


class Outside(NamedTuple):
    """A member function that is defined outside its class."""

    node: Node
    declarator: Node
    name: Node
    owner: Node
    headers: Headers


def core_of(declarator: Node | None) -> Node | None:
    """The name or the function declarator within pointers, references and arrays."""
    while declarator is not None and declarator.kind.removeprefix("abstract_") in _WRAPPERS:
        declarator = (
            declarator.field("declarator")
            if "array" in declarator.kind
            else inner_declarator(declarator)
        )
    return declarator


def name_in(declarator: Node | None) -> str:
    core = core_of(declarator)
    return core.text if core else ""


def template_parameters(node: Node) -> list[TemplateParameter]:
    parameters: list[TemplateParameter] = []
    for each in node["parameters"].children:
        named = (
            each.children[-1] if each.kind == "template_template_parameter_declaration" else each
        )
        if "type_parameter" in named.kind:
            default = named.field("default_type")
            name = next((c.text for c in named.children if c != default), "")
        else:
            default, name = named.field("default_value"), name_in(named.field("declarator"))
        parameters.append(TemplateParameter(name or f"#{len(parameters)}", each, default))
    return parameters


class Declarations:
    def __init__(self, translator: Translator) -> None:
        self._t = translator
        self.functions: list[Function] = []
        self.classes: list[ClassType] = []
        self.outside: defaultdict[str, list[tuple[Outside, Scope]]] = defaultdict(list)
        """By the name of the class."""
        self._statics: dict[tuple[str, str], list[Node]] = {}
        """The declarators of members that are defined outside, by their class and their name."""
        self.aligned_aliases: set[str] = set()

    def declare_all(self, node: Node, scope: Scope) -> None:
        for child in node.children:
            self.declare(child, scope)

    def declare(self, node: Node, scope: Scope, headers: Headers = ()) -> None:
        match node.kind:
            case "namespace_definition":
                self.declare_all(node["body"], self._namespace(node, scope))
            case "linkage_specification":
                self.declare(node["body"], scope)
            case "declaration_list" | "ERROR":
                self.declare_all(node, scope)
            case "template_declaration":
                for each in template_parameters(node):
                    self._t.constness.add_alias(each.name, each.default)
                self.declare(node.children[-1], scope, (*headers, template_parameters(node)))
            case "using_declaration":
                self._using(node, scope)
            case "namespace_alias_definition":
                scope.names[node["name"].text] = Lazy(
                    lambda: self._t.names.resolve(node.children[-1], scope)
                )
            case "alias_declaration" if headers:
                self._note_alias(node, node["name"].text)
                scope.names[node["name"].text] = Template(
                    node["name"].text, headers[-1], node, scope
                )
            case "alias_declaration":
                self._note_alias(node, node["name"].text)
                scope.names[node["name"].text] = Lazy(
                    lambda: self._t.names.type(node["type"], scope)
                )
            case "type_definition":
                self.declare_type(node["type"], scope)
                for declarator in node.fields("declarator"):
                    self._typedef(node, declarator, scope)
            case "function_definition":
                self._function(node, node["declarator"], scope, headers)
            case "declaration" | "field_declaration":
                self._members(node, scope, headers)
            case _:
                self.declare_type(node, scope, headers)

    def _namespace(self, node: Node, scope: Scope) -> Scope:
        name = node.field("name")
        for part in (
            name.text.replace(" ", "").split("::") if name and "inline" not in node.words else ()
        ):
            inner = scope.names.get(part)
            scope = inner if isinstance(inner, Scope) else Scope(scope)
            assert scope.parent is not None
            scope.parent.names.setdefault(part, scope)
        return scope

    def _using(self, node: Node, scope: Scope) -> None:
        """A namespace that we lack holds nothing that is found, so it can only be missed loudly."""
        target = node.children[-1]
        if "namespace" not in node.words:
            name = target.text.rpartition("::")[2].strip()
            imported = Lazy(lambda: self._t.names.resolve(target, scope))
            scope.names.setdefault(name, imported)
            scope.imported.setdefault(name, []).append(imported)
            return
        first, *rest = (part.strip() for part in target.text.removeprefix("::").split("::"))
        found = scope.lookup(first)
        for part in rest:
            found = found.member(part) if isinstance(found, Scope) else None
        if isinstance(found, Scope):
            scope.also.append(found)

    def _typedef(self, node: Node, declarator: Node, scope: Scope) -> None:
        names = self._t.names
        self._note_alias(node, name_in(declarator))
        if name_in(declarator) not in scope.names:
            scope.names[name_in(declarator)] = Lazy(
                lambda: names.declared(declarator, names.type(node["type"], scope), scope)
            )

    def _note_alias(self, alias: Node, name: str) -> None:
        """Attributes that belong to a class which the alias defines are that class's."""
        defines = alias["type"].field("body") is not None
        tokens = alias.tokens[-1:] if defines else alias.tokens
        if any(token.layout or token.text in self.aligned_aliases for token in tokens):
            self.aligned_aliases.add(name)
        self._t.constness.add_alias(name, alias)

    def declare_type(self, node: Node, scope: Scope, headers: Headers = ()) -> None:
        """If the node defines a class or an enumeration. One without a name goes by its place."""
        body, name = node.field("body"), node.field("name")
        key = name.text if name else str(node.position)
        if node.kind == "enum_specifier" and body:
            self._enum(node, key, scope)
        elif node.kind not in CLASSES or not (body or headers):
            return
        elif name and name.kind == "template_type":
            if isinstance(primary := scope.lookup(name["name"].text), Template) and headers:
                primary.specializations.append((headers[-1], name["arguments"], node))
        elif headers:
            earlier = scope.names.get(key)
            if not isinstance(earlier, Template):
                scope.names[key] = Template(key, headers[-1], node, scope)
            elif body:
                pairs = zip(headers[-1], earlier.parameters, strict=False)
                earlier.parameters = [
                    new._replace(default=new.default or old.default) for new, old in pairs
                ]
                earlier.node = node
        else:
            scope.names[key] = defined = ClassType(key if name else "struct", node, scope)
            self.classes.append(defined)

    def _enum(self, node: Node, name: str, scope: Scope) -> None:
        members = Scope(scope)

        def make_type() -> EnumType:
            if said_of_type(node) and not node.field("base"):
                problem = "a packed or aligned enumeration is not modelled"
                raise Unsupported(node.position, problem, "give it a type, as in `: uint8_t`")
            underlying = self._t.names.type(base, scope) if (base := node.field("base")) else INT
            return EnumType(name, underlying if isinstance(underlying, IntType) else INT, members)

        def value_of(enumerator: Node, previous: Lazy | None) -> Scalar:
            if given := enumerator.field("value"):
                number = self._t.expressions.constant(given, members)
            else:
                before = previous.entity if previous else None
                number = (
                    before.value + 1
                    if isinstance(before, Scalar) and isinstance(before.value, int)
                    else 0
                )
            assert isinstance(kind.entity, EnumType)
            wide_enough = (kind.entity.underlying, UINT, LONG, ULONG)
            kind.entity.underlying = next(t for t in wide_enough if t.wrap(number) == number)
            return Scalar(kind.entity, number)

        scope.names[name] = kind = Lazy(make_type)
        previous: Lazy | None = None
        for enumerator in node["body"].children:
            if enumerator.kind == "enumerator":
                previous = Lazy(lambda e=enumerator, p=previous: value_of(e, p))
                members.names[enumerator["name"].text] = previous
        if not {"class", "struct"} & {*node.words}:
            scope.names |= members.names

    def _members(self, node: Node, scope: Scope, headers: Headers) -> None:
        specifier, declarators = node.field("type"), node.fields("declarator")
        if specifier:
            self.declare_type(specifier, scope)
        if (
            specifier
            and specifier.kind in CLASSES
            and not declarators
            and not specifier.field("name")
            and scope.owner
        ):
            self._field(node, None, None, scope)
        for declarator, default in _with_defaults(node):
            core = core_of(declarator)
            if core is not None and core.kind == "function_declarator":
                self._function(node, declarator, scope, headers)
            elif headers and core is not None:
                self._variable_template(node, core, scope, headers[-1])
            elif scope.owner and not has_word(node, "static"):
                self._field(node, declarator, default, scope)
            elif core is not None and core.kind == "qualified_identifier":
                *_, owner, name = core.text.split("::")
                self._statics.setdefault((owner, name), []).append(declarator)
            elif default or name_in(declarator) not in scope.names or not has_word(node, "extern"):
                variable = Lazy(partial(self._variable, node, declarator, default, scope))
                scope.names[name_in(declarator)] = variable
                if not scope.owner:
                    scope.declared_by.setdefault(name_in(declarator), node)

    def _variable(self, node: Node, declarator: Node, default: Node | None, scope: Scope) -> Value:
        is_elsewhere = scope.owner or has_word(node, "extern")
        if default is None and is_elsewhere and not has_word(node, "inline", "constexpr"):
            name = name_in(declarator)
            found = self._statics.get((scope.owner.name if scope.owner else "", name), [])
            if len(found) != 1:
                problem = f"the definition of '{name}' is not found"
                raise Unsupported(declarator.position, problem, "give it its value here")
            declarator, default = found[0], found[0].field("value")
        return self._t.objects.global_variable(node, declarator, default, scope)

    def _variable_template(
        self, node: Node, name: Node, scope: Scope, parameters: list[TemplateParameter]
    ) -> None:
        if name.kind != "template_function":
            scope.names[name.text] = Template(name.text, parameters, node, scope)
        elif isinstance(primary := scope.lookup(name["name"].text), Template):
            primary.specializations.append((parameters, name["arguments"], node))

    def _field(
        self, node: Node, declarator: Node | None, default: Node | None, scope: Scope
    ) -> None:
        """One without a declarator is an anonymous union or struct."""
        names = self._t.names
        member = Field(
            name_in(declarator),
            node,
            declarator,
            lambda: names.declared(declarator, names.type(node["type"], scope), scope),
            default,
            scope,
        )
        scope.fields.append(member)
        scope.names[member.name] = member
        if declarator is None and isinstance(member.type, ClassType):
            scope.also.append(self._t.templates.members(member.type))

    def _function(self, node: Node, declarator: Node, scope: Scope, headers: Headers) -> None:
        core = core_of(declarator)
        if (
            core is None
            or core.kind != "function_declarator"
            or not (name := core.field("declarator"))
        ):
            return
        owner: Node | None = None
        while name.kind == "qualified_identifier":
            owner, name = name.field("scope"), name["name"]
        owner_name = (owner.field("name") or owner).text if owner else ""
        if owner and not isinstance(home := scope.lookup(owner_name), Scope):
            self.outside[owner_name].append((Outside(node, core, name, owner, headers), scope))
            return
        home = scope.lookup(owner_name) if owner else scope
        assert isinstance(home, Scope)
        function = Function("", node, core, home, headers[-1] if headers else [])
        function.is_specialization = headers[-1:] == ([],)
        self.add_function(function, name, home)

    def add_function(self, function: Function, name: Node, home: Scope) -> None:
        if name.kind in ("template_function", "template_method"):
            function.specialized_for, name = name["arguments"], name["name"]
            function.is_specialization = True
        function.name = name.text.replace(" ", "")
        # A constructor must not hide its class.
        key = CONSTRUCTOR if home.owner and function.name == home.owner.name else function.name
        overloads = home.names.get(key)
        if not isinstance(overloads, Overloads):
            overloads = home.names[key] = Overloads(function.name)
        declared = [
            f
            for f in overloads.functions
            if f.body is None
            and f.is_specialization == function.is_specialization
            and (len(f.parameters), f.is_const) == (len(function.parameters), function.is_const)
        ]
        if function.body and declared:
            alike = (f for f in declared if _signature(f) == _signature(function))
            function.declaration = next(alike, declared[0])
            overloads.functions.remove(function.declaration)
            if len(function.template) == len(function.declaration.template):
                pairs = zip(function.template, function.declaration.template, strict=True)
                function.template = [
                    new._replace(default=new.default or old.default) for new, old in pairs
                ]
        overloads.functions.append(function)
        self.functions.append(function)


CONSTRUCTOR = "#constructor"
_MODIFIERS = ("const", "*", "&", "&&")


def _signature(function: Function) -> list[str]:
    return [
        word
        for each in function.parameters
        if each.field("type")
        for word in (each["type"].text, *(t.text for t in each.tokens if t.text in _MODIFIERS))
    ]


def _with_defaults(node: Node) -> Iterator[tuple[Node, Node | None]]:
    """Each declarator with its initializer. That of a field is its next sibling."""
    declarators, defaults = node.fields("declarator"), node.fields("default_value")
    for child, following in zip(node.children, [*node.children[1:], None], strict=True):
        if child in declarators:
            own = child.field("value") if child.kind == "init_declarator" else None
            yield child, own or (following if following in defaults else None)
