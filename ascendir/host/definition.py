"""What an operator's `OpDef` says: its parameters, their types on each chip, and its attributes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import product
from typing import Any, NamedTuple

from ascendir.dialects.location import Position
from ascendir.host.interp.values import NotModelled
from ascendir.host.types import ND, TYPES, ElementType

AttributeValue = bool | int | float | str | tuple[Any, ...]
_SCALARS: dict[str, Callable[[str], Any]] = {
    "bool": lambda text: text != "0",
    "int": int,
    "float": float,
    "string": str,
}
_FOLLOWS_ALL, _FOLLOWS_TYPE, _FOLLOWS_FORMAT, _FOLLOWS_SHAPE = "0123"


class Presence(IntEnum):
    IGNORE = 0
    OPTIONAL = 1
    REQUIRED = 2
    DYNAMIC = 3
    """A list of tensors."""
    VIRTUAL = 4
    """An input that the host sees, and the kernel does not."""


class Parameter(NamedTuple):
    name: str
    is_output: bool
    presence: Presence
    shape_of: str | None = None
    is_scalar: bool = False
    is_initialized: bool = False
    """Whether the framework fills it before the launch."""
    has_computed_shape: bool = False


class Attribute(NamedTuple):
    name: str
    kind: str
    """Such as `int` or `list float`."""
    default: AttributeValue | None


class Typed(NamedTuple):
    type: ElementType
    format: int


Column = tuple[Typed, ...]
"""One combination of types, with an entry for each parameter. The build compiles each apart."""


class Config(NamedTuple):
    """For one chip."""

    parameters: tuple[Parameter, ...]
    """The inputs and then the outputs."""
    columns: tuple[Column, ...]
    file: str | None
    entry: str | None


class Definition(NamedTuple):
    name: str
    position: Position
    attributes: tuple[Attribute, ...]
    configs: Mapping[str, Config]
    """By the vendor's name for the chip."""


@dataclass
class Part:
    """What the calls on one object of `OpDef`'s have said."""

    name: str
    said: dict[str, list[str]] = field(default_factory=dict[str, list[str]])
    inner: "dict[tuple[str, str], Part]" = field(default_factory=dict[tuple[str, str], Any])

    def last(self, key: str) -> str | None:
        return self.said.get(key, [None])[-1]

    def numbers(self, key: str) -> tuple[int, ...]:
        return _list("int", iter(self.said[key]))[-1] if key in self.said else ()

    def all(self, kind: str) -> "dict[str, Part]":
        return {name: each for (own, name), each in self.inner.items() if own == kind}


class Recorder:
    """Its methods are natives."""

    def __init__(self) -> None:
        self.operators: dict[str, Part] = {}
        self._parts: list[Part] = []

    def part(self, owner: int, kind: str, name: str) -> int:
        made = Part(name)
        self._parts.append(
            made if owner < 0 else self._parts[owner].inner.setdefault((kind, name), made)
        )
        if kind == "operator":
            self.operators[name] = made
        return len(self._parts) - 1

    def say(self, part: int, key: str, value: str) -> None:
        self._parts[part].said.setdefault(key, []).append(value)

    def adopt(self, owner: int, name: str, part: int) -> None:
        self._parts[owner].inner["chip", name.lower()] = deepcopy(self._parts[part])


def definition_of(operator: Part, position: Position) -> Definition:
    attributes = tuple(map(_attribute, operator.all("attribute").values()))
    configs = {chip: _config(operator, each) for chip, each in operator.all("chip").items()}
    return Definition(operator.name, position, attributes, configs)


def _list(kind: str, words: Iterator[str]) -> tuple[Any, ...]:
    items: list[Any] = []
    while (word := next(words, "]")) != "]":
        items.append(_list(kind, words) if word == "[" else _SCALARS[kind](word))
    return tuple(items)


def _attribute(part: Part) -> Attribute:
    kind, words = part.last("kind") or "int", part.said.get("default")
    if words is None:
        return Attribute(part.name, kind, None)
    scalar = kind.split()[-1]
    return Attribute(
        part.name,
        kind,
        _SCALARS[kind](words[-1]) if kind == scalar else _list(scalar, iter(words))[-1],
    )


def _config(operator: Part, chip: Part) -> Config:
    parts: list[Part] = []
    parameters: list[Parameter] = []
    for kind in ("input", "output"):
        for name, general in (operator.all(kind) or chip.all(kind)).items():
            own = chip.all(kind).get(name, general).said
            has_types = not {"types", "type list"}.isdisjoint(own)
            kept = {
                k: v
                for k, v in general.said.items()
                if not has_types or not k.startswith(("type", "format"))
            }
            parts.append(part := Part(name, kept | own))
            parameters.append(
                Parameter(
                    name,
                    kind == "output",
                    Presence(int(part.last("presence") or Presence.REQUIRED)),
                    part.last("follows")
                    if part.last("follows in") in (_FOLLOWS_ALL, _FOLLOWS_SHAPE)
                    else None,
                    *(key in part.said for key in ("scalar", "initialized", "computed shape")),
                )
            )
    if not parameters:
        raise NotModelled("it has no input and no output")
    return Config(
        tuple(parameters),
        _columns(parts),
        chip.last("opFile.value"),
        chip.last("opInterface.value"),
    )


def _columns(parts: Sequence[Part]) -> tuple[Column, ...]:
    """Parallel lists give one column for each index. The other lists combine with everything."""
    count = max((len(p.numbers(key)) for p in parts for key in ("types", "formats")), default=0)
    free = {
        (n, key): p.numbers(f"{key} list")
        for n, p in enumerate(parts)
        for key in ("type", "format")
    }
    free = {place: numbers for place, numbers in free.items() if numbers}
    names, columns = [each.name for each in parts], list[Column]()

    def number(n: int, key: str, index: int, chosen: Mapping[tuple[int, str], int]) -> int | None:
        part, own = parts[n], _FOLLOWS_TYPE if key == "type" else _FOLLOWS_FORMAT
        if part.last("follows in") in (_FOLLOWS_ALL, own) and part.last("follows") in names[:n]:
            return number(names.index(part.last("follows") or ""), key, index, chosen)
        listed = part.numbers(f"{key}s")
        if listed and len(listed) not in (1, count):
            raise NotModelled(
                f"'{part.name}' lists {len(listed)} {key}s, and another parameter {count}"
            )
        return listed[index % len(listed)] if listed else chosen.get((n, key))

    for index, *choice in product(range(count or 1), *free.values()):
        chosen, column = dict(zip(free, choice, strict=True)), list[Typed]()
        for n, part in enumerate(parts):
            if (kind := number(n, "type", index, chosen)) is None or kind not in TYPES:
                raise NotModelled(f"'{part.name}' is given no type that is modelled")
            form = number(n, "format", index, chosen)
            column.append(Typed(TYPES[kind], ND if form is None else form))
        columns.append(tuple(column))
    return tuple(dict.fromkeys(columns))
