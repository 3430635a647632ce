"""Numbers that a user gives, checked against the type that has to hold them."""

import math
from collections.abc import Mapping
from contextlib import suppress
from numbers import Integral, Real
from typing import cast

import numpy as np
from xdsl.dialects.builtin import AnyFloat, IntegerType, Signedness
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.request import RequestError
from ascendir.sim.operations.call import Array

_INDEX = IntegerType(64, Signedness.SIGNED)
_TRUTHS = {"true": 1, "false": 0}


def parse_number(text: str) -> int | float | None:
    # Base 0 takes 0x10 but not 010.
    for base in (10, 0):
        with suppress(ValueError):
            return int(text, base)
    with suppress(ValueError):
        return float(text)
    return _TRUTHS.get(text)


def number_for(number_type: Attribute, value: object) -> int | float:
    """The value as the type holds it."""
    if isinstance(value, np.generic | np.ndarray):
        array = np.asarray(cast(Array, value))
        if array.size != 1:
            raise RequestError(f"an array of {array.size} elements is not a number")
        value = array.item()
    number = parse_number(value) if isinstance(value, str) else value
    if not isinstance(number, int | float):
        shown = repr(value) if isinstance(value, str) else f"a {type(value).__name__}"
        raise RequestError(f"{shown} is not a number")
    if isinstance(number_type, AnyFloat):
        return _float_for(number_type, number)
    return _integer_for(number_type, number)


def _float_for(float_type: AnyFloat, number: int | float) -> float:
    with suppress(OverflowError), np.errstate(over="ignore"):
        rounded = float(np.array(float(number)).astype(dtype_of(float_type)))
        if math.isfinite(rounded) or not math.isfinite(number):
            return rounded
    raise RequestError(f"{number} is too large for {float_type}: give a smaller number, or inf")


def _integer_for(integer_type: Attribute, number: int | float) -> int:
    if isinstance(number, float) and not number.is_integer():
        raise RequestError(f"{integer_type} holds whole numbers, not {number}")
    sized = integer_type if isa(integer_type, IntegerType) else _INDEX
    low, end = (0, 2) if sized.bitwidth == 1 else sized.value_range()
    if not low <= number < end:
        raise RequestError(f"{integer_type} holds {low} to {end - 1}, not {number}")
    # A signless integer may be written unsigned, and is held signed.
    wraps = low < 0 and number >= -low
    return int(number) + (2 * low if wraps else 0)


def numbers_among(args: Mapping[str, object]) -> dict[str, int | float]:
    numbers: dict[str, int | float] = {}
    for name, given in args.items():
        value: object = parse_number(given) if isinstance(given, str) else given
        if isinstance(value, Real):
            numbers[name] = int(value) if isinstance(value, Integral) else float(value)
    return numbers
