"""Finds calls that an operator's host accepts, in sizes that are asked for.

Nothing states an operator's ranks. So each input gets a form, such as a matrix or a row, and one
choice is changed at a time for as long as that takes the host further before it refuses.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from ascendir.discovery.operators import Operator
from ascendir.host.calls import Rejected, Tensor
from ascendir.host.definition import Attribute, AttributeValue, Column
from ascendir.host.interp.values import Halt, Undefined
from ascendir.operators.arrays import filled, host_values
from ascendir.operators.planning import Plan, plan
from ascendir.operators.wishes import Given, Shape, is_optional

_FORMS = ("rc", "f", "1rc", "11rc", "111rc", "c", "r", "1", "cc", "cr", "", "r1", "2", "3", "4")
"""A letter for each dimension: the rows, the columns, their product, or that number."""
_WHOLE = _FORMS[:5]
_ABSENT = "-"
_VALUES = ("zeros", "ones", "counting")
_PROBE = 16
_MAX_TRIES = 400
_MAX_STEPS = 1_500_000
_MAX_ELEMENTS = 1 << 27

Choices = tuple[object, ...]
"""The form of each input, the values of each, and the value of each attribute."""


class Size(NamedTuple):
    rows: int
    columns: int


class Failure(NamedTuple):
    """A call that the host does not finish."""

    inputs: Sequence[Tensor | None]
    attributes: dict[str, AttributeValue]
    cause: Rejected | Halt

    @property
    def is_fault(self) -> bool:
        return isinstance(self.cause, Undefined)


class Search:
    def __init__(self, operator: Operator, given: Given) -> None:
        self._operator, self._given = operator, given
        self._inputs = [each for each in operator.config.parameters if not each.is_output]
        self._choices: Choices | None = None
        self._tries = self._steps = 0
        self.failure: Failure | None = None
        """That which came furthest."""

    def probe(self, column: Column) -> Plan | None:
        """The choices that it finds hold for the calls that follow."""
        first = next(iter(self._given.shapes.values()), (_PROBE, _PROBE))
        size, options = Size(prod(first[:-1]), prod(first[-1:])), self._options(column)
        best: tuple[int, Choices] = -1, self._choices or tuple(each[0] for each in options)
        tried: set[Choices] = set()
        while True:
            start = best
            for choices in self._moves(start[1], options):
                if choices in tried or self._tries > _MAX_TRIES or self._steps > _MAX_STEPS:
                    continue
                tried.add(choices)
                outcome, steps = self._attempt(column, size, choices), self._operator.host.progress
                self._tries, self._steps = (
                    self._tries + 1,
                    self._steps + self._operator.host.state.steps,
                )
                if isinstance(outcome, Plan):
                    self._choices = choices
                    return outcome
                if steps > best[0]:
                    best, self.failure = (steps, choices), outcome
                if not isinstance(outcome.cause, Rejected | Undefined):
                    self.failure = outcome
                    return None
                if (
                    best is not start
                    and start[0] >= 0
                    and self._choices is None
                    and self._tries > len(_WHOLE)
                ):
                    break
            if best is start:
                return None

    def at(self, column: Column, size: Size) -> Plan | Failure:
        assert self._choices is not None
        return self._attempt(column, size, self._choices)

    @property
    def is_flat(self) -> bool:
        """Whether only the product of a size's rows and columns counts."""
        return self._choices is not None and self._choices[0] == "f"

    def _options(self, column: Column) -> list[Sequence[object]]:
        forms: list[Sequence[object]] = [
            [None]
            if n in self._given.shapes
            else ["1"]
            if p.is_scalar
            else [*_FORMS, *[_ABSENT] * is_optional(p)]
            for n, p in enumerate(self._inputs)
        ]
        output = column[-1].type.number
        attributes = (
            [self._given.attributes[a.name]]
            if a.name in self._given.attributes
            else _candidates(a, output)
            for a in self._operator.definition.attributes
        )
        return [*forms, *[_VALUES] * len(self._inputs), *attributes]

    def _moves(self, choices: Choices, options: Sequence[Sequence[object]]) -> Iterator[Choices]:
        count = len(self._inputs)

        def with_forms(form: str, start: int) -> Choices:
            forms = (
                form if n >= start and form in options[n] else choices[n] for n in range(count)
            )
            return (*forms, *choices[count:])

        yield choices
        yield from (with_forms(form, 0) for form in _WHOLE)
        for n, own in enumerate(options):
            if not count <= n < 2 * count or n - count in self._operator.host.read_inputs:
                yield from ((*choices[:n], each, *choices[n + 1 :]) for each in own)
        yield from (
            with_forms(form, start)
            for start, form in product(range(1, count - 1), (*_FORMS[:8], _ABSENT))
        )

    def _attempt(self, column: Column, size: Size, choices: Choices) -> Plan | Failure:
        host, count = self._operator.host, len(self._inputs)
        inputs = [
            self._tensor(n, column, size, choices[n], choices[count + n]) for n in range(count)
        ]
        names = (each.name for each in self._operator.definition.attributes)
        attributes: dict[str, AttributeValue] = dict(zip(names, choices[2 * count :], strict=True))  # pyright: ignore[reportAssignmentType]
        outputs = {n: shape for n, shape in self._given.shapes.items() if n >= count}
        host.progress = 0
        try:
            planned = plan(self._operator, column, inputs, outputs, attributes)
        except (Rejected, Halt) as cause:
            is_unfair = isinstance(cause, Undefined) and host.lacking
            host.progress = host.steps_to_lack if host.lacking else host.progress
            return Failure(inputs, attributes, _lacks() if is_unfair else cause)
        if host.lacking.keys() - self._given.shapes.keys():
            host.progress = host.steps_to_lack
            return Failure(inputs, attributes, _lacks())
        sizes = [each.size for each in planned.tensors if each]
        if (
            not self._given.shapes
            and not 0 < min(sizes, default=1) <= max(sizes, default=1) <= _MAX_ELEMENTS
        ):
            return Failure(
                inputs, attributes, Rejected("an output would be empty, or very large", None)
            )
        return planned

    def _tensor(
        self, n: int, column: Column, size: Size, form: object, values: object
    ) -> Tensor | None:
        if form == _ABSENT:
            return None
        tensor = Tensor(
            self._given.shapes[n] if form is None else _shape(str(form), size), *column[n]
        )
        if values == "zeros" or host_values(tensor, None) is None:
            return tensor._replace(data=host_values(tensor, None))
        return tensor._replace(
            data=filled(
                tensor, np.arange(tensor.size) if values == "counting" else np.ones(1)
            ).tobytes()
        )


def _lacks() -> Rejected:
    return Rejected("it reads a dimension that an input lacks", None)


def _shape(form: str, size: Size) -> Shape:
    lengths = {"r": size.rows, "c": size.columns, "f": size.rows * size.columns}
    return tuple(lengths.get(each) or int(each) for each in form)


def _candidates(attribute: Attribute, output_type: int) -> list[AttributeValue]:
    guesses: dict[str, list[AttributeValue]] = {
        "int": [1, 0, 2, output_type],
        "float": [1.0, 0.5],
        "bool": [False, True],
        "string": [""],
        "list int": [(1,), (1, 1), (0,), (0, 0), (1, 1, 1), (1, 1, 1, 1), (0, 0, 0, 0), (_PROBE,)],
        "list float": [(1.0,), (1.0, 1.0)],
    }
    default = [] if attribute.default is None else [attribute.default]
    return list(dict.fromkeys((*default, *guesses.get(attribute.kind, [()]))))
