"""The shapes, types and attributes that a user asks for, checked against an operator."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any, TypeVar, cast

import numpy as np

from ascendir.discovery.operators import Operator
from ascendir.host.calls import MAX_RANK
from ascendir.host.definition import Attribute, AttributeValue, Column, Parameter, Presence
from ascendir.host.types import ElementType, type_named
from ascendir.passes.diagnostics import FindingsError, invalid_input
from ascendir.project.overrides import settings_files

_Value = TypeVar("_Value")

Shape = tuple[int, ...]
SCALAR = "scalar"
_SHAPE = re.compile(r"\d{1,18}([x,]\d{1,18})*")
_MAX_ELEMENTS = 1 << 40


@dataclass(frozen=True)
class Wishes:
    """By name or position, and as text or as values."""

    shapes: Mapping[str, object] = field(default_factory=dict[str, object])
    types: Mapping[str, object] = field(default_factory=dict[str, object])
    attributes: Mapping[str, object] = field(default_factory=dict[str, object])

    def shared_with(self, operator: Operator) -> "Wishes":
        """Without what names another operator's parameters."""
        parameters = operator.config.parameters
        tensors = {*(each.name for each in parameters), *map(str, range(len(parameters)))}
        attributes = {each.name for each in operator.definition.attributes}
        return Wishes(
            {n: v for n, v in self.shapes.items() if n in tensors},
            {n: v for n, v in self.types.items() if n in tensors},
            {n: v for n, v in self.attributes.items() if n in attributes},
        )


@dataclass
class Given:
    """Each tensor is by its position among the parameters."""

    shapes: dict[int, Shape]
    types: dict[int, ElementType]
    attributes: dict[str, AttributeValue]

    def allows(self, column: Column) -> bool:
        return all(column[n].type == kind for n, kind in self.types.items())


def given_for(operator: Operator, wishes: Wishes, settled: Collection[int] = ()) -> Given:
    """With `ascendir.toml` beneath, apart from the tensors that are `settled` by their arrays."""
    given = _checked(operator, wishes)
    for each in settings_files(operator.folder.root / "op_kernel")[::-1]:
        stated = _checked(operator, Wishes(each.shape, each.dtype, each.attr).shared_with(operator))
        shapes = {n: shape for n, shape in stated.shapes.items() if n not in settled}
        given = Given(shapes | given.shapes, given.types, stated.attributes | given.attributes)
        # The file may be meant for other operators too.
        typed = replace(given, types=stated.types | given.types)
        if not settled and any(map(typed.allows, operator.config.columns)):
            given = typed
    return given


def _checked(operator: Operator, wishes: Wishes) -> Given:
    shapes = {n: _shape(operator, v) for n, v in by_position(operator, wishes.shapes).items()}
    types = {n: _type(operator, v) for n, v in by_position(operator, wishes.types).items()}
    declared = {each.name: each for each in operator.definition.attributes}
    if unknown := [name for name in wishes.attributes if name not in declared]:
        raise refusal(
            operator,
            f"has no attribute '{unknown[0]}'",
            f"its attributes: {', '.join(declared) or 'none'}",
        )
    values = {n: _attribute(operator, declared[n], v) for n, v in wishes.attributes.items()}
    return Given(shapes, types, values)


def refusal(operator: Operator, problem: str, *hints: str) -> FindingsError:
    return invalid_input(f"{operator.name} {problem}", operator.definition.position, *hints)


def by_position(
    operator: Operator, values: Mapping[str, _Value], *, prefers_output: bool = False
) -> dict[int, _Value]:
    """An output that works in place has the name of its input."""
    parameters = list(enumerate(operator.config.parameters))
    positions = {str(n): n for n, _ in parameters}
    positions |= {each.name: n for n, each in (parameters if prefers_output else parameters[::-1])}
    if unknown := [key for key in values if key not in positions]:
        names = ", ".join(each.name for _, each in parameters)
        raise refusal(
            operator, f"has no input or output '{unknown[0]}'", f"from position 0: {names}"
        )
    return {positions[key]: value for key, value in values.items()}


def in_place_of(parameters: Sequence[Parameter], output: int) -> int | None:
    first = [each.name for each in parameters].index(parameters[output].name)
    return first if first != output else None


def is_optional(parameter: Parameter) -> bool:
    return parameter.presence is Presence.OPTIONAL


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or SCALAR


def attribute_text(value: AttributeValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _shape(operator: Operator, value: Any) -> Shape:
    text = shape_text(tuple(value)) if np.ndim(value) else str(value)
    shape = tuple(map(int, re.findall(r"\d+", text))) if _SHAPE.fullmatch(text) else ()
    if (
        (not shape and text != SCALAR)
        or len(shape) > MAX_RANK
        or np.prod(shape, dtype=float) > _MAX_ELEMENTS
    ):
        raise refusal(
            operator, f"cannot take the shape '{text}'", f"write it as in 37x1001, or as {SCALAR}"
        )
    return shape


def _type(operator: Operator, value: Any) -> ElementType:
    if (kind := type_named(value if isinstance(value, str) else np.dtype(value).name)) is None:
        raise refusal(
            operator, f"cannot take the type '{value}'", "write it as in f16, bf16, f32, i8 or u64"
        )
    return kind


def _attribute(operator: Operator, attribute: Attribute, value: object) -> AttributeValue:
    try:
        if isinstance(value, str) and attribute.kind != "string":
            is_bare = attribute.kind.startswith("list") and not value.lstrip().startswith("[")
            value = json.loads((f"[{value}]" if is_bare else value).lower().replace("inf", "1e999"))
        return _converted(attribute.kind, value)
    except (ValueError, OverflowError, RecursionError):
        kind = attribute.kind.replace("list ", "list of ")
        raise refusal(
            operator, f"cannot take {value!r} for {attribute.name}", f"its type is {kind}"
        ) from None


def _converted(kind: str, value: object) -> AttributeValue:
    if kind.startswith("list ") and isinstance(value, list | tuple | np.ndarray):
        return tuple(
            _converted(kind.removeprefix("list "), each) for each in cast(list[object], value)
        )
    if kind == "string" and isinstance(value, str):
        return value
    if kind == "float" and isinstance(value, Real):
        return float(value)
    if kind == "int" and isinstance(value, Integral) and -(2**63) <= int(value) < 2**63:
        return int(value)
    if kind == "bool" and np.ndim(cast(Any, value)) == 0 and value in (0, 1):
        return bool(value)
    raise ValueError(kind)
