"""From the arrays that a run of an operator is given, to its types, its shapes and its data."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import prod
from os import PathLike
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import i8
from xdsl.ir import Attribute

from ascendir.discovery.operators import Operator
from ascendir.host.calls import Tensor
from ascendir.host.definition import AttributeValue, Column
from ascendir.host.types import ElementType, type_named
from ascendir.operators.arrays import element_attribute, host_values, random_values
from ascendir.operators.wishes import Shape, Wishes, by_position, given_for, is_optional, refusal
from ascendir.passes.diagnostics import invalid_input
from ascendir.sim.launch.arrays import as_elements, is_raw, load_array
from ascendir.sim.launch.comparison import Reference, reference_for
from ascendir.sim.launch.parameters import Parameter
from ascendir.sim.launch.request import Request, RequestError
from ascendir.sim.operations.call import Array

_MAX_LISTED = 6


class Arguments:
    """Each tensor is by its position among the operator's parameters."""

    def __init__(self, operator: Operator, wishes: Wishes, request: Request) -> None:
        args = cast(Mapping[str, object], request.args)
        sources = by_position(operator, {k: v for k, v in args.items() if v is not None})
        given = given_for(operator, wishes, [n for n, each in sources.items() if not is_raw(each)])
        self._operator, self._given, self._parameters = operator, given, operator.config.parameters
        expected = by_position(operator, request.expect, prefers_output=True)
        self.column = self._column(
            {n: _stored_type(each) for n, each in sources.items()},
            {n: _stored_type(each.values) for n, each in expected.items()},
        )
        self.arrays: dict[int, Array] = {}
        self.references: dict[int, Reference] = {}
        for n, source in sources.items():
            with self._reading(n) as element:
                self.arrays[n] = as_elements(_stored(source, element), element)
        for n, each in expected.items():
            with self._reading(n) as element:
                self.references[n] = reference_for(Parameter("", element, True, None), each)
        shapes = {
            n: e.values.shape for n, e in self.references.items() if not is_raw(expected[n].values)
        }
        self._shapes = shapes | {n: each.shape for n, each in self.arrays.items()} | given.shapes
        for n, array in self.arrays.items():
            if array.size != prod(self._shapes[n]):
                problem = f"is given {array.size} elements for {self._parameters[n].name}"
                raise refusal(operator, f"{problem}, and its --shape has {prod(self._shapes[n])}")
        count = sum(not each.is_output for each in self._parameters)
        self.inputs = [self._input(n, request) for n in range(count)]

    @property
    def output_shapes(self) -> dict[int, Shape]:
        return {n: shape for n, shape in self._shapes.items() if self._parameters[n].is_output}

    @property
    def attributes(self) -> dict[str, AttributeValue]:
        declared = self._operator.definition.attributes
        values = {
            a.name: a.default for a in declared if a.default is not None
        } | self._given.attributes
        if missing := [each.name for each in declared if each.name not in values]:
            hint = " ".join(f"--attr {each}=VALUE" for each in missing)
            raise refusal(self._operator, f"has no default for {', '.join(missing)}", f"add {hint}")
        return values

    def _column(
        self, stored: dict[int, ElementType | None], expected: dict[int, ElementType | None]
    ) -> Column:
        """A reference may be more precise than its output, so its type only breaks a tie."""
        types, columns = (
            {n: kind for n, kind in stored.items() if kind} | self._given.types,
            self._operator.config.columns,
        )
        if fitting := list(filter(replace(self._given, types=types).allows, columns)):
            return max(
                fitting, key=lambda c: sum(c[n].type == kind for n, kind in expected.items())
            )

        def spelt(kinds: dict[int, ElementType]) -> str:
            return " ".join(f"{self._parameters[n].name}={kind}" for n, kind in kinds.items())

        taken = dict.fromkeys(spelt({n: each[n].type for n in types}) for each in columns)
        hints = [f"it takes {'; '.join(list(taken)[:_MAX_LISTED])}"]
        hints += ["for bf16 in a float32 or uint16 array, add --dtype NAME=bf16"] * (
            "bf16" in hints[0]
        )
        raise refusal(self._operator, f"does not take {spelt(types)}", *hints)

    @contextmanager
    def _reading(self, n: int) -> Generator[Attribute]:
        try:
            yield element_attribute(self.column[n].type)
        except RequestError as error:
            message = f"for {self._parameters[n].name}, {error}"
            raise invalid_input(message, self._operator.definition.position) from None

    def _input(self, n: int, request: Request) -> Tensor | None:
        name = self._parameters[n].name
        if n not in self._shapes:
            if is_optional(self._parameters[n]):
                return None
            hint = f"add --arg {name}=FILE.npy, or --shape {name}=37x1001 for random values"
            raise refusal(self._operator, f"needs the input {name}", hint)
        tensor = Tensor(self._shapes[n], *self.column[n])
        if n not in self.arrays and request.data:
            self.arrays[n] = random_values(tensor, request.seed + n)
        return tensor._replace(data=host_values(tensor, self.arrays.get(n)))


def _stored(source: object, element: Attribute) -> Array:
    """A scalar keeps its rank of 0."""
    if not isinstance(source, str | PathLike | np.ndarray | np.generic):
        raise RequestError("give an array, or a .npy or .bin file")
    given = cast(Any, source)
    if isinstance(source, str | PathLike):
        return load_array(given, element)
    return load_array(np.asarray(given), element).reshape(np.shape(given))


def _stored_type(source: object) -> ElementType | None:
    """None where the array does not tell."""
    with suppress(RequestError):
        return None if is_raw(source) else type_named(_stored(source, i8).dtype.name)
