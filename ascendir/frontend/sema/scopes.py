"""What names stand for, and where they are looked up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ascendir.frontend.parse.syntax import Node, has_word
from ascendir.frontend.sema.ctypes import ClassType, CType, TemplateArgument

if TYPE_CHECKING:
    from ascendir.frontend.sema.constness import Qualities


class Lazy:
    """Evaluated when it is first named, so that host code costs nothing and cannot fail."""

    def __init__(self, make: Callable[[], object]) -> None:
        self._make = make

    @cached_property
    def entity(self) -> object:
        return self._make()


def _forced(entity: object) -> object:
    return entity.entity if isinstance(entity, Lazy) else entity


@dataclass(eq=False)
class Scope:
    parent: Scope | None = None
    names: dict[str, object] = field(default_factory=dict[str, object])
    also: list[Scope] = field(default_factory=list["Scope"])
    """Base classes, and the namespaces of using-directives."""
    owner: ClassType | None = None
    fields: list[Field] = field(default_factory=list["Field"])
    bases: list[ClassType] = field(default_factory=list[ClassType])
    dependent: list[Scope] = field(default_factory=list["Scope"])
    """The bases that depend on a template's parameter, where C++ looks for no plain name."""
    imported: dict[str, list[Lazy]] = field(default_factory=dict[str, list[Lazy]])
    """By using-declarations. Functions among them overload those of its own."""
    qualities: dict[str, Qualities] = field(default_factory=dict[str, "Qualities"])
    """Of its local variables, and of `*this`."""
    const_parameters: Set[str] = frozenset()
    """Its template parameters that may stand for a `const` type."""
    declared_by: dict[str, Node] = field(default_factory=dict[str, Node])
    """Of a namespace's variables, which code above them does not see."""

    def _reach(self, seen: set[int]) -> Iterator[Scope]:
        if id(self) not in seen:
            seen.add(id(self))
            yield self
            for other in self.also:
                yield from other._reach(seen)

    def member(self, name: str) -> object | None:
        """Functions of one name in several namespaces overload each other."""
        homes = [s for s in (self._reach(set()) if self.also else (self,)) if name in s.names]
        if not homes:
            return None
        entity = _forced(homes[0].names[name])
        if not isinstance(entity, Overloads):
            return entity
        homes = homes[:1] if self.owner else homes
        found = (each for s in homes for each in (s.names[name], *s.imported.get(name, ())))
        return entity.joined(map(_forced, found))

    def lookup(self, name: str, user: Node | None = None) -> object | None:
        scope: Scope | None = self
        while scope is not None:
            if user and name in scope.declared_by and user.precedes(scope.declared_by[name]):
                seen = (each.member(name) for each in scope.also)
                if (entity := next(filter(None, seen), None)) is not None:
                    return entity
            elif (entity := scope.member(name)) is not None:
                outer = scope.parent.lookup(name) if scope.parent and scope._is_late(name) else None
                return entity if outer is None else outer
            scope = scope.parent
        return None

    def _is_late(self, name: str) -> bool:
        """Whether only a dependent base has this member."""
        others = self._reach({*map(id, self.dependent)})
        return bool(self.dependent) and not any(name in each.names for each in others)

    def is_const_parameter(self, name: str) -> bool:
        scope = self
        while name not in scope.names and scope.parent:
            scope = scope.parent
        return name in scope.const_parameters

    def local_home(self, name: str) -> Scope | None:
        """The scope that declares the name, if it is a local variable or a parameter."""
        scope = self
        while name not in scope.names and scope.parent and scope.owner is None:
            scope = scope.parent
        return scope if name in scope.qualities else None

    @property
    def enclosing_class(self) -> ClassType | None:
        return self.owner or (self.parent.enclosing_class if self.parent else None)


class TemplateParameter(NamedTuple):
    name: str
    node: Node
    default: Node | None

    @property
    def is_type(self) -> bool:
        return "type_parameter" in self.node.kind or "template_template" in self.node.kind

    @property
    def is_pack(self) -> bool:
        return self.node.kind.startswith("variadic")


@dataclass(eq=False)
class Template:
    """Of a class, an alias or a variable."""

    name: str
    parameters: list[TemplateParameter]
    node: Node
    scope: Scope
    specializations: list[tuple[list[TemplateParameter], Node, Node]] = field(
        default_factory=list[tuple[list[TemplateParameter], Node, Node]]
    )
    """Each with its parameters, the arguments that it matches, and its definition."""
    instances: dict[tuple[TemplateArgument, ...], object] = field(
        default_factory=dict[tuple[TemplateArgument, ...], object]
    )

    auto_types: dict[tuple[TemplateArgument, ...], list[object]] = field(
        default_factory=dict[tuple[TemplateArgument, ...], list[object]]
    )
    """Of each instance's `auto` parameters."""

    def __str__(self) -> str:
        return self.name


class ApiTemplate(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    """Those that it needs. The name of a type ends in `T` or `Type`."""
    defaults: tuple[TemplateArgument | None, ...] = ()


@dataclass(eq=False)
class Function:
    name: str
    node: Node
    declarator: Node
    scope: Scope
    template: list[TemplateParameter]
    declaration: Function | None = None
    """An earlier one without the body, which may hold the defaults and the keywords."""
    is_specialization: bool = False
    specialized_for: Node | None = None
    """Those of its template's arguments that a specialization spells out."""

    @cached_property
    def parameters(self) -> list[Node]:
        listed = self.declarator.field("parameters")
        nodes = [each for each in listed.children if "parameter" in each.kind] if listed else []
        return [] if len(nodes) == 1 and nodes[0].text == "void" else nodes

    @property
    def body(self) -> Node | None:
        return self.node.field("body")

    @property
    def marks(self) -> frozenset[str]:
        return self.node.marks | (self.declaration.marks if self.declaration else frozenset[str]())

    @cached_property
    def is_const(self) -> bool:
        return has_word(self.declarator, "const")

    @property
    def is_explicit(self) -> bool:
        parts = (self.declaration or self).node.children
        return any(each.kind == "explicit_function_specifier" for each in parts)

    @property
    def is_defaulted(self) -> bool:
        return self.node.text.endswith(("=default;", "=delete;"))

    @cached_property
    def is_mutable(self) -> bool:
        """Of a lambda."""
        return any(each.text == "mutable" for each in self.declarator.children)

    @cached_property
    def takes_this(self) -> bool:
        owner, nodes = self.scope.enclosing_class, (self.declaration or self).node
        return owner is not None and owner.name != self.name and not has_word(nodes, "static")

    def is_declared_after(self, user: Node) -> bool:
        is_free = self.scope.enclosing_class is None and not self.is_specialization
        return is_free and user.precedes((self.declaration or self).node)

    def default_of(self, index: int) -> Node | None:
        own = self.parameters[index].field("default_value")
        return own or (self.declaration.default_of(index) if self.declaration else None)


@dataclass(eq=False)
class Overloads:
    name: str
    functions: list[Function] = field(default_factory=list[Function])
    explicit: tuple[TemplateArgument, ...] = ()

    def joined(self, others: Iterable[object]) -> Overloads:
        sets = (each for each in (self, *others) if isinstance(each, Overloads))
        functions = dict.fromkeys(function for each in sets for function in each.functions)
        return Overloads(self.name, list(functions), self.explicit)


@dataclass(eq=False)
class Field:
    name: str
    node: Node
    declarator: Node | None
    make_type: Callable[[], CType]
    default: Node | None
    scope: Scope

    @cached_property
    def type(self) -> CType:
        return self.make_type()
