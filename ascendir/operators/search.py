"""Finds calls that an operator's host accepts, in sizes that are asked for.

Nothing states an operator's ranks. So each input gets a form, such as a matrix or a row, and one
choice is changed at a time for as long as that takes the host further before it refuses. As in
fuzzing, the numbers that the host compared last suggest the lengths to try.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np

from ascendir.discovery.operators import Operator
from ascendir.host.calls import Rejected, Tensor
from ascendir.host.definition import Attribute, AttributeValue, Column
from ascendir.host.interp.values import Halt, Undefined
from ascendir.operators.arrays import filled, host_values
from ascendir.operators.planning import Plan, drafted
from ascendir.operators.wishes import Given, Shape, is_optional

_Item = TypeVar("_Item")

Form = tuple[int | str, ...]
"""Each dimension is a number, or `r` for the rows, `c` for the columns or `f` for their product."""

_WHOLE: tuple[Form, ...] = (("r", "c"), ("f",), *((*[1] * n, "r", "c") for n in (1, 2, 3)))
_PARTS: tuple[Form, ...] = (("c",), ("r",), (1,), ("c", "c"), (), ("r", 1))
_VALUES = ("zeros", "ones", "counting", "reversed")
_PROBE = 16
_MAX_TRIES = 800
_MAX_STEPS = 1_500_000
_MAX_ELEMENTS = 1 << 31


class Size(NamedTuple):
    rows: int
    columns: int


class _Choices(NamedTuple):
    forms: tuple[Form | None, ...]
    """For each parameter. None is an input that is absent, or an output that is inferred."""
    values: tuple[str, ...]
    """For a host that reads an input's."""
    attributes: tuple[AttributeValue, ...]


class Failure(NamedTuple):
    """A call that the host does not finish."""

    inputs: Sequence[Tensor | None]
    attributes: dict[str, AttributeValue]
    cause: Rejected | Halt
    progress: int
    """How many steps the host took."""
    open_outputs: Mapping[int, Shape]
    """Those that no shape inference gives."""

    def compared(self) -> list[tuple[int, int]]:
        """The unequal numbers that the host compared last, either way round."""
        pairs = self.cause.comparisons[::-1] if isinstance(self.cause, Rejected) else ()
        return list(dict.fromkeys(each for a, b in pairs if a != b for each in ((a, b), (b, a))))

    @property
    def is_fault(self) -> bool:
        return isinstance(self.cause, Undefined)


class Search:
    def __init__(self, operator: Operator, given: Given) -> None:
        self._operator, self._given, self._host = operator, given, operator.host
        self._inputs = [each for each in operator.config.parameters if not each.is_output]
        self._free = [
            n for n, p in enumerate(self._inputs) if n not in given.shapes and not p.is_scalar
        ]
        self._attributes = operator.definition.attributes
        self._found: _Choices | None = None
        self._tries = self._steps = 0
        self.failure: Failure | None = None
        """That which came furthest."""

    def probe(self, column: Column) -> Plan | None:
        """The choices that it finds hold for the calls that follow."""
        first = next(iter(self._given.shapes.values()), (_PROBE, _PROBE))
        size, start = Size(prod(first[:-1]), prod(first[-1:])), self._found or self._first(column)
        wholes = (self._with_forms(start, each, self._free) for each in _WHOLE)
        tried, best = dict[_Choices, Failure](), start

        def attempt(choices: _Choices) -> Failure:
            if choices not in tried:
                outcome = self._attempt(column, size, choices)
                self._tries, self._steps = self._tries + 1, self._steps + self._host.progress
                if isinstance(outcome, Plan) or not isinstance(outcome.cause, Rejected | Undefined):
                    raise _Ended(choices, outcome)
                tried[choices] = outcome
            if self._tries > _MAX_TRIES or self._steps > _MAX_STEPS:
                raise _Ended(best, tried.get(best, tried[choices]))
            return tried[choices]

        try:
            best = max((start, *wholes), key=lambda each: attempt(each).progress)
            while better := self._better(best, attempt, column):
                best = better
            outcome = tried[best]
        except _Ended as end:
            best, outcome = end.choices, end.outcome
        if isinstance(outcome, Failure):
            self.failure = outcome
            return None
        self._found, self._tries, self._steps = best, 0, 0
        return outcome

    def _better(self, choices: _Choices, attempt: "_Attempt", column: Column) -> _Choices | None:
        failure = attempt(choices)
        for old, new in failure.compared():
            for each in self._substitutions(choices, failure, old, new):
                if (
                    attempt(each := self._repaired(each, new, attempt, failure.progress)).progress
                    > failure.progress
                ):
                    return each
        return next(
            (
                each
                for each in self._moves(choices, column)
                if attempt(each).progress > failure.progress
            ),
            None,
        )

    def _repaired(self, choices: _Choices, length: int, attempt: "_Attempt", goal: int) -> _Choices:
        """A new length may have to be that of other axes too, which the host checks earlier."""
        while (failure := attempt(choices)).progress < goal:
            # An output's length may follow from it by a formula.
            inputs = choices.forms[: len(self._inputs)]
            others = (
                each
                for old, new in failure.compared()[:2]
                for each in self._substitutions(choices, failure, old, new)
                if new == length or each.forms[: len(inputs)] == inputs
            )
            if not (
                better := next(
                    (each for each in others if attempt(each).progress > failure.progress), None
                )
            ):
                break
            choices = better
        return choices

    def at(self, column: Column, size: Size) -> Plan | Failure:
        assert self._found is not None
        return self._attempt(column, size, self._found)

    def _first(self, column: Column) -> _Choices:
        forms = (
            self._given.shapes.get(n, (1,) if p.is_scalar else _WHOLE[0])
            for n, p in enumerate(self._inputs)
        )
        attributes = (self._candidates(each, column)[0] for each in self._attributes)
        outputs = [None] * (len(column) - len(self._inputs))
        return _Choices((*forms, *outputs), _VALUES[:1] * len(self._inputs), tuple(attributes))

    def _with_forms(self, choices: _Choices, form: Form | None, which: Sequence[int]) -> _Choices:
        may = (n for n in which if form is not None or is_optional(self._inputs[n]))
        forms = dict(enumerate(choices.forms)) | dict.fromkeys(may, form)
        return choices._replace(forms=tuple(forms.values()))

    def _moves(self, choices: _Choices, column: Column) -> Iterator[_Choices]:
        forms = (*_WHOLE, *_PARTS, None)
        yield from (self._with_forms(choices, form, [n]) for n, form in product(self._free, forms))
        for n, values in product(sorted(self._host.toolkit.read_inputs), _VALUES):
            yield choices._replace(values=_replaced(choices.values, n, values))
        for n, attribute in enumerate(self._attributes):
            for value in self._candidates(attribute, column):
                yield choices._replace(attributes=_replaced(choices.attributes, n, value))
        for start, form in product(range(1, len(self._free) - 1), forms):
            yield self._with_forms(choices, form, self._free[start:])

    def _substitutions(
        self, choices: _Choices, failure: Failure, old: int, new: int
    ) -> Iterator[_Choices]:
        """Wherever the call has `old`: as a rank, a length, a size or an attribute."""
        shapes = {n: each.shape for n in self._free if (each := failure.inputs[n])} | dict(
            failure.open_outputs
        )
        for n, shape in shapes.items() if 0 <= new <= _MAX_ELEMENTS else ():
            form = choices.forms[n] or shape
            others = [
                _replaced(form, axis, new)
                for axis, length in enumerate(shape)
                if length == old and new
            ]
            others += (
                [(*[1] * new, *form)[len(form) :]]
                if len(form) == old and new <= len(_WHOLE[-1])
                else []
            )
            others += [(*[1] * (len(form) - 1), new)] if prod(shape) == old and new else []
            yield from (self._with_forms(choices, each, [n]) for each in others)
        for n, (attribute, value) in enumerate(
            zip(self._attributes, choices.attributes, strict=True)
        ):
            if attribute.name not in self._given.attributes and abs(new) <= _MAX_ELEMENTS:
                is_resized = (
                    isinstance(value, tuple) and len(value) == old and 0 <= new <= len(_WHOLE[-1])
                )
                if (attribute.kind == "int" and value == old) or (
                    attribute.kind == "list int" and is_resized
                ):
                    changed = (1,) * new if is_resized else new
                    yield choices._replace(attributes=_replaced(choices.attributes, n, changed))

    def _candidates(self, attribute: Attribute, column: Column) -> list[AttributeValue]:
        if attribute.name in self._given.attributes:
            return [self._given.attributes[attribute.name]]
        guesses: dict[str, list[AttributeValue]] = {
            "int": [1, 0, 2, column[-1].type.number],
            "float": [1.0, 0.5],
            "bool": [False, True],
            "string": [""],
            "list int": [
                (1,),
                (1, 1),
                (0,),
                (0, 0),
                (1, 1, 1),
                (1, 1, 1, 1),
                (0, 0, 0, 0),
                (_PROBE,),
            ],
            "list float": [(1.0,), (1.0, 1.0)],
        }
        default = [] if attribute.default is None else [attribute.default]
        return list(dict.fromkeys((*default, *guesses.get(attribute.kind, [()]))))

    def _attempt(self, column: Column, size: Size, choices: _Choices) -> Plan | Failure:
        host, count = self._host, len(self._inputs)
        pairs = enumerate(zip(choices.forms, choices.values, strict=False))
        inputs = [
            None if f is None else _tensor(Tensor(_shape(f, size), *column[n]), v)
            for n, (f, v) in pairs
        ]
        attributes = {
            a.name: value for a, value in zip(self._attributes, choices.attributes, strict=True)
        }
        chosen = {
            n: _shape(f, size) for n, f in enumerate(choices.forms) if n >= count and f is not None
        }
        outputs = chosen | {n: shape for n, shape in self._given.shapes.items() if n >= count}
        host.progress = 0
        try:
            draft = drafted(self._operator, column, inputs, outputs, attributes)
            chosen |= {n: each.shape for n in draft.guessed if (each := draft.tensors[n])}
            plan = draft.tiled(self._operator)
            if host.toolkit.answers.lacking - self._given.shapes.keys():
                raise Rejected("", None)
            if self._given.shapes or all(
                0 < each.size <= _MAX_ELEMENTS for each in plan.tensors if each
            ):
                return plan
            raise Rejected("an output would be empty, or very large", None)
        except (Rejected, Halt) as cause:
            if host.toolkit.answers.lacking - self._given.shapes.keys():
                lack = Rejected("it reads a dimension that an input lacks", cause.position)
                return Failure(inputs, attributes, lack, host.progress, chosen)
            return Failure(inputs, attributes, cause, host.progress, chosen)


class _Ended(Exception):
    def __init__(self, choices: _Choices, outcome: Plan | Failure) -> None:
        self.choices, self.outcome = choices, outcome


_Attempt = Callable[[_Choices], Failure]
"""It raises `_Ended` when the host accepts the call, or when the search has to stop."""


def _replaced(items: tuple[_Item, ...], index: int, item: _Item) -> tuple[_Item, ...]:
    return (*items[:index], item, *items[index + 1 :])


def _shape(form: Form, size: Size) -> Shape:
    lengths = {"r": size.rows, "c": size.columns, "f": size.rows * size.columns}
    return tuple(each if isinstance(each, int) else lengths[each] for each in form)


def _tensor(tensor: Tensor, values: str) -> Tensor:
    if (zeros := host_values(tensor, None)) is None or values == "zeros" or not tensor.size:
        return tensor._replace(data=zeros)
    numbers = np.ones(1) if values == "ones" else np.arange(tensor.size)
    return tensor._replace(
        data=filled(tensor, numbers[::-1] if values == "reversed" else numbers).tobytes()
    )
