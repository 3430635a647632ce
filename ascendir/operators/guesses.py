"""What a call of an operator may look like, and the calls that differ from it in one choice.

Nothing states an operator's ranks. So each input gets a form, such as a matrix or a row.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np

from ascendir.discovery.operators import Operator
from ascendir.host.calls import Tensor
from ascendir.host.definition import Attribute, AttributeValue, Column
from ascendir.operators.arrays import filled, host_values
from ascendir.operators.wishes import Given, Shape, is_optional

_Item = TypeVar("_Item")

Form = tuple[int | str, ...]
"""Each dimension is a number, or `r` for the rows, `c` for the columns or `f` for their product."""

_MAX_LENGTH = 1 << 31
_MATRIX, _FLAT = ("r", "c"), ("f",)
_WHOLE: tuple[Form, ...] = (_MATRIX, _FLAT, *((*[1] * n, *_MATRIX) for n in (1, 2, 3)))
_PARTS: tuple[Form, ...] = (("c",), ("r",), (1,), ("c", "c"), (), ("r", 1))
_MAX_RANK, _MAX_COMBINATIONS = len(_WHOLE[-1]), 32
_VALUES = ("zeros", "ones", "counting", "reversed")
_LISTS = (1,), (1, 1), (0,), (0, 0), (1, 0), (1, 1, 1), (0, 2, 1), (1,) * 4, (0,) * 4, (16,)
_ATTRIBUTES: Mapping[str, Sequence[AttributeValue]] = {
    "int": (1, 0, 2),
    "float": (1.0, 0.5),
    "bool": (False, True),
    "string": ("",),
    "list int": _LISTS,
    "list float": ((1.0,), (1.0, 1.0)),
}


class Size(NamedTuple):
    rows: int
    columns: int

    def of(self, form: Form) -> Shape:
        lengths = {"r": self.rows, "c": self.columns, "f": self.rows * self.columns}
        return tuple(each if isinstance(each, int) else lengths[each] for each in form)


class Guess(NamedTuple):
    forms: tuple[Form | None, ...]
    """For each parameter. None is an input that is absent, or an output that is inferred."""
    values: tuple[str, ...]
    """For a host that reads an input's."""
    attributes: tuple[AttributeValue, ...]

    def with_form(self, form: Form | None, *which: int) -> "Guess":
        forms = dict(enumerate(self.forms)) | dict.fromkeys(which, form)
        return self._replace(forms=tuple(forms.values()))

    def with_attribute(self, n: int, value: AttributeValue) -> "Guess":
        return self._replace(attributes=_replaced(self.attributes, n, value))

    def inputs(self, column: Column, size: Size) -> list[Tensor | None]:
        return [
            None if form is None else _tensor(Tensor(size.of(form), *typed), values)
            for form, values, typed in zip(self.forms, self.values, column, strict=False)
        ]


@dataclass
class Guesses:
    operator: Operator
    given: Given
    column: Column
    free: Sequence[int]
    """The inputs whose forms may change."""

    def first(self) -> Guess:
        inputs = [each for each in self.operator.config.parameters if not each.is_output]
        forms = (
            self.given.shapes.get(n, (1,) if each.is_scalar else _MATRIX)
            for n, each in enumerate(inputs)
        )
        attributes = (self._values_of(each)[0] for each in self.operator.definition.attributes)
        outputs = [None] * (len(self.column) - len(inputs))
        return Guess((*forms, *outputs), _VALUES[:1] * len(inputs), tuple(attributes))

    def of_each_rank(self, guess: Guess) -> list[Guess]:
        return [guess, *(guess.with_form(each, *self.free) for each in _WHOLE)]

    def with_rows(self, guess: Guess) -> Iterator[Guess]:
        """Vectors of one length pass most checks, but leave a kernel for matrices only one row."""
        if (flat := [n for n in self.free if guess.forms[n] == _FLAT])[:1] == [0]:
            others = product((("c",), _MATRIX, ("r",)), repeat=len(flat) - 1)
            for forms in islice(others, _MAX_COMBINATIONS):
                changed = dict(enumerate(guess.forms)) | dict(
                    zip(flat, (_MATRIX, *forms), strict=True)
                )
                yield guess._replace(forms=tuple(changed.values()))

    def without_optional(self, guess: Guess) -> Iterator[Guess]:
        """Without all of them, and then without each."""
        present = [n for n in self._optional(self.free) if guess.forms[n] is not None]
        groups = dict.fromkeys((tuple(present), *((n,) for n in present)))
        return (guess.with_form(None, *each) for each in groups if each)

    def neighbours(self, guess: Guess) -> Iterator[Guess]:
        yield from self._reshaped(guess, [[n] for n in self.free])
        for n, values in product(sorted(self.operator.host.toolkit.read_inputs), _VALUES):
            yield guess._replace(values=_replaced(guess.values, n, values))
        for n, attribute in enumerate(self.operator.definition.attributes):
            yield from (guess.with_attribute(n, each) for each in self._values_of(attribute))
        yield from self._reshaped(guess, [self.free[n:] for n in range(1, len(self.free) - 1)])

    def _reshaped(self, guess: Guess, groups: Sequence[Sequence[int]]) -> Iterator[Guess]:
        for group in groups:
            yield from (guess.with_form(each, *group) for each in (*_PARTS[:1], *_WHOLE, *_PARTS))
            yield guess.with_form(None, *self._optional(group))

    def _optional(self, inputs: Sequence[int]) -> list[int]:
        return [n for n in inputs if is_optional(self.operator.config.parameters[n])]

    def substitutions(
        self, guess: Guess, shapes: Mapping[int, Shape], old: int, new: int
    ) -> Iterator[Guess]:
        """Wherever the call has `old`: as a rank, a length, a size or an attribute."""
        is_rank = 0 <= new <= _MAX_RANK
        for n, shape in shapes.items() if 0 <= new <= _MAX_LENGTH else ():
            form = guess.forms[n] or shape
            axes = (axis for axis, length in enumerate(shape) if length == old and new)
            others = [_replaced(form, axis, new) for axis in axes]
            others += [(*[1] * new, *form)[len(form) :]] if len(form) == old and is_rank else []
            others += [(*[1] * (len(form) - 1), new)] if prod(shape) == old and new else []
            yield from (guess.with_form(each, n) for each in others)
        for n, attribute in enumerate(self.operator.definition.attributes):
            value = guess.attributes[n]
            if attribute.name in self.given.attributes or abs(new) > _MAX_LENGTH:
                continue
            if attribute.kind == "int" and value == old:
                yield guess.with_attribute(n, new)
            elif attribute.kind == "list int" and isinstance(value, tuple) and is_rank:
                yield from [guess.with_attribute(n, (1,) * new)] if len(value) == old else []

    def _values_of(self, attribute: Attribute) -> list[AttributeValue]:
        if attribute.name in self.given.attributes:
            return [self.given.attributes[attribute.name]]
        default = [] if attribute.default is None else [attribute.default]
        result_type = [self.column[-1].type.number] if attribute.kind == "int" else []
        return list(dict.fromkeys((*default, *_ATTRIBUTES.get(attribute.kind, [()]), *result_type)))


def _replaced(items: tuple[_Item, ...], index: int, item: _Item) -> tuple[_Item, ...]:
    return (*items[:index], item, *items[index + 1 :])


def _tensor(tensor: Tensor, values: str) -> Tensor:
    if (zeros := host_values(tensor, None)) is None or values == "zeros" or not tensor.size:
        return tensor._replace(data=zeros)
    numbers = np.ones(1) if values == "ones" else np.arange(tensor.size)
    array = filled(tensor, numbers[::-1] if values == "reversed" else numbers)
    return tensor._replace(data=array.tobytes())
