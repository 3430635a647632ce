"""Takes a call through the host, as a framework does: to the outputs' shapes, and then to a tiling."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ascendir.dialects.target import CHIPS
from ascendir.discovery.operators import Operator
from ascendir.host.calls import Call, Rejected, Tensor, Tiling
from ascendir.host.definition import AttributeValue, Column
from ascendir.host.interp.values import NotModelled
from ascendir.host.platform import Platform
from ascendir.operators.wishes import Shape, attribute_text, in_place_of, shape_text


class Plan(NamedTuple):
    """All that a launch needs but the data."""

    column: Column
    tensors: Sequence[Tensor | None]
    """For each parameter. None is an optional one that is absent."""
    attributes: Mapping[str, AttributeValue]
    tiling: Tiling
    guessed: frozenset[int]
    """The outputs whose shapes nothing states."""


def plan(
    operator: Operator,
    column: Column,
    inputs: Sequence[Tensor | None],
    outputs: Mapping[int, Shape],
    attributes: Mapping[str, AttributeValue],
) -> Plan:
    """`outputs` has the shapes that are known already. It raises `Rejected` and `Halt`."""
    parameters, platform = operator.config.parameters, Platform.of(CHIPS[operator.chip])
    names, shapes = [each.name for each in parameters], dict(outputs)
    positions = range(len(inputs), len(parameters))
    for n in positions:
        followed = parameters[n].shape_of
        like = (
            names.index(followed)
            if followed in names[: len(inputs)]
            else in_place_of(parameters, n)
        )
        if like is not None and like < len(inputs) and (tensor := inputs[like]):
            shapes.setdefault(n, tensor.shape)
    values = [(each.kind, attributes[each.name]) for each in operator.definition.attributes]

    def call(default: Shape) -> Call:
        results = [[Tensor(shapes.get(n, default), *column[n])] for n in positions]
        return Call([[each] if each else [] for each in inputs], results, values)

    if any(n not in shapes for n in positions):
        try:
            inferred = operator.host.output_shapes(call(()), platform) or ()
        except NotModelled:
            inferred = ()
        if operator.host.lacking and inferred:
            raise Rejected("shape inference reads a dimension that an input lacks", None)
        shapes = {
            n: s for n, s in zip(positions, inferred, strict=False) if min(s, default=0) >= 0
        } | shapes
    guessed = frozenset(n for n in positions if n not in shapes)
    whole = call(next((each.shape for each in inputs if each), ()))
    tensors = [*inputs, *(each[0] for each in whole.outputs)]
    return Plan(column, tensors, attributes, operator.host.tiling(whole, platform), guessed)


def flags_for(
    operator: Operator,
    column: Column,
    inputs: Sequence[Tensor | None],
    attributes: Mapping[str, AttributeValue],
) -> list[str]:
    """Those that ask for this call."""
    parameters, columns = operator.config.parameters, operator.config.columns
    flags = [
        f"--shape={p.name}={shape_text(t.shape)}"
        for p, t in zip(parameters, inputs, strict=False)
        if t
    ]
    for n, parameter in enumerate(parameters):
        if any(each[n].type != column[n].type for each in columns):
            columns = [each for each in columns if each[n].type == column[n].type]
            flags.append(
                f"--dtype={n if in_place_of(parameters, n) is not None else parameter.name}={column[n].type}"
            )
    stated = (
        each for each in operator.definition.attributes if attributes[each.name] != each.default
    )
    return flags + [
        f"--attr={each.name}={attribute_text(attributes[each.name])}" for each in stated
    ]
