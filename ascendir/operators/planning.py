"""Takes a call through the host, as a framework does: to the outputs' shapes, and to a tiling."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ascendir.discovery.operators import Operator
from ascendir.host.calls import Call, Rejected, Tensor, Tiling
from ascendir.host.definition import AttributeValue, Column
from ascendir.host.interp.values import NotModelled
from ascendir.operators.wishes import Shape, attribute_text, in_place_of, shape_text


class Plan(NamedTuple):
    """All that a launch needs but the data."""

    column: Column
    inputs: Sequence[Tensor | None]
    """None is an optional one that is absent."""
    tensors: Sequence[Tensor | None]
    """The inputs and then the outputs."""
    attributes: Mapping[str, AttributeValue]
    tiling: Tiling
    guessed: frozenset[int]
    """The outputs whose shapes nothing states."""


class Draft(NamedTuple):
    """A plan before the host has tiled it."""

    column: Column
    tensors: Sequence[Tensor | None]
    attributes: Mapping[str, AttributeValue]
    guessed: frozenset[int]

    def tiled(self, operator: Operator) -> Plan:
        """It raises `Rejected` and `Halt`."""
        call = _call(operator, self)
        inputs, tiling = self.tensors[: len(call.inputs)], operator.host.tiling(call)
        return Plan(self.column, inputs, self.tensors, self.attributes, tiling, self.guessed)


def drafted(
    operator: Operator,
    column: Column,
    inputs: Sequence[Tensor | None],
    outputs: Mapping[int, Shape],
    attributes: Mapping[str, AttributeValue],
) -> Draft:
    """`outputs` has the shapes that are known already. It raises `Rejected` and `Undefined`."""
    parameters, shapes = operator.config.parameters, dict(outputs)
    names, positions = (
        [each.name for each in parameters[: len(inputs)]],
        range(len(inputs), len(parameters)),
    )
    for n in positions:
        like = parameters[n].shape_of or parameters[n].name
        if like in names and (tensor := inputs[names.index(like)]):
            shapes.setdefault(n, tensor.shape)

    def draft(default: Shape) -> Draft:
        results = (Tensor(shapes.get(n, default), *column[n]) for n in positions)
        return Draft(column, [*inputs, *results], attributes, frozenset(positions) - shapes.keys())

    if draft(()).guessed:
        with suppress(NotModelled):
            inferred = operator.host.output_shapes(_call(operator, draft(())))
            if operator.host.toolkit.answers.lacking:
                raise Rejected("shape inference reads a dimension that an input lacks", None)
            known = zip(positions, inferred, strict=False)
            shapes = {n: each for n, each in known if min(each, default=0) >= 0} | shapes
    return draft(next((each.shape for each in inputs if each), ()))


def _call(operator: Operator, draft: Draft) -> Call:
    count = sum(not each.is_output for each in operator.config.parameters)
    tensors = [[each] if each else [] for each in draft.tensors]
    values = [(each.kind, draft.attributes[each.name]) for each in operator.definition.attributes]
    return Call(tensors[:count], tensors[count:], values)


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
            name = parameter.name if in_place_of(parameters, n) is None else n
            flags.append(f"--dtype={name}={column[n].type}")
    stated = (
        each for each in operator.definition.attributes if attributes[each.name] != each.default
    )
    return flags + [
        f"--attr={each.name}={attribute_text(attributes[each.name])}" for each in stated
    ]
