"""A pointer to an object that one side of a branch leaves null.

The conditions that say whether it is null, and which object it names, become results of the branch.
"""

from collections.abc import Iterator
from dataclasses import replace

from xdsl.ir import SSAValue

from ascendir.frontend.irgen.values import (
    Address,
    Array,
    Choice,
    Place,
    Record,
    Scalar,
    Slot,
    Stored,
)
from ascendir.frontend.parse.ctypes import BOOL


def _conditions(place: Place) -> list[Scalar] | None:
    if not isinstance(place, Choice):
        return [] if isinstance(place, Record | Array | Slot) else None
    first, second = _conditions(place.first), _conditions(place.second)
    return None if first is None or second is None else [place.condition, *first, *second]


def pointer_or_null(
    left: Stored | None, right: Stored | None
) -> tuple[Address, list[tuple[Scalar, Scalar]]] | None:
    """The pointer, and what the two sides give for each of its conditions."""
    pointer, other = (left, right) if isinstance(left, Address) else (right, left)
    if not isinstance(pointer, Address) or pointer.may_be_null is True:
        return None
    chosen, is_null = _conditions(pointer.target), pointer.may_be_null
    if chosen is None:
        return None
    if pointer.index and not pointer.index.is_constant:
        chosen.append(pointer.index)
    # A variable that was never written may as well be null.
    is_unwritten = other is None and bool(chosen or is_null)
    if not is_unwritten and not (isinstance(other, Scalar) and other.value == 0):
        return None
    own = [is_null or Scalar(BOOL, 0), *chosen]
    pairs = [(each, Scalar(each.type, int(each.type == BOOL))) for each in own]
    return pointer, pairs if pointer is left else [(b, a) for a, b in pairs]


def _rebuilt(place: Place, results: Iterator[SSAValue]) -> Place:
    if not isinstance(place, Choice):
        return place
    condition = Scalar(BOOL, next(results))
    return Choice(condition, _rebuilt(place.first, results), _rebuilt(place.second, results))


def with_conditions(pointer: Address, results: Iterator[SSAValue]) -> Address:
    is_null = Scalar(BOOL, next(results))
    target, index = _rebuilt(pointer.target, results), pointer.index
    if index and not index.is_constant:
        index = Scalar(index.type, next(results))
    return replace(pointer, may_be_null=is_null, target=target, index=index)
