"""What names stand for, and where they are looked up."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from ascendir.frontend.ctypes import ClassType, CType, TemplateArgument
from ascendir.frontend.syntax import Node


class Lazy:
    """Evaluated when it is first named, so that host code costs nothing and cannot fail."""

    def __init__(self, make: Callable[[], object]) -> None:
        self._make = make

    @cached_property
    def entity(self) -> object:
        return self._make()


@dataclass(eq=False)
class Scope:
    parent: Scope | None = None
    names: dict[str, object] = field(default_factory=dict[str, object])
    also: list[Scope] = field(default_factory=list["Scope"])
    """Base classes, and the namespaces of using-directives."""
    owner: ClassType | None = None
    fields: list[Field] = field(default_factory=list["Field"])
    bases: list[ClassType] = field(default_factory=list[ClassType])

    def _reach(self, seen: set[int]) -> Iterator[Scope]:
        if id(self) not in seen:
            seen.add(id(self))
            yield self
            for other in self.also:
                yield from other._reach(seen)

    def member(self, name: str) -> object | None:
        """Functions of one name in several namespaces overload each other."""
        found = [s.names[name] for s in self._reach(set()) if name in s.names] if self.also else ()
        entity = found[0] if found else self.names.get(name)
        if isinstance(entity, Overloads) and self.owner is None and len(found) > 1:
            functions = (f for each in found if isinstance(each, Overloads) for f in each.functions)
            return Overloads(name, list(dict.fromkeys(functions)))
        return entity.entity if isinstance(entity, Lazy) else entity

    def lookup(self, name: str) -> object | None:
        scope: Scope | None = self
        while scope is not None:
            if (entity := scope.member(name)) is not None:
                return entity
            scope = scope.parent
        return None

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
    specialized_for: Node | None = None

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

    def default_of(self, index: int) -> Node | None:
        own = self.parameters[index].field("default_value")
        return own or (self.declaration.default_of(index) if self.declaration else None)


@dataclass(eq=False)
class Overloads:
    name: str
    functions: list[Function] = field(default_factory=list[Function])
    explicit: tuple[TemplateArgument, ...] = ()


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
