"""Contents for buffers whose size is not known yet. A longer fill starts with the shorter."""

import math
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from xdsl.dialects.builtin import AnyFloat, Float64Type, IndexType
from xdsl.ir import Attribute

from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.numbers import number_for
from ascendir.sim.launch.parameters import Fill, Parameter
from ascendir.sim.launch.request import RequestError, refuse_unknown_keys, whole_number
from ascendir.sim.operations.call import Array

# Repeating one block is as fast as a copy. Its length is prime, so that rows do not repeat with it.
_RANDOM_BLOCK = 65521
_SMALL = 8


def default_fill(buffer: Parameter, seed: int) -> Fill:
    dtype = dtype_of(buffer.type)
    if isinstance(buffer.type, AnyFloat):
        return _random(buffer, seed, -1, 1)
    if dtype == np.bool_:
        return _random(buffer, seed, 0, 2)
    # Bytes are mostly quantized weights, and wider integers mostly indices.
    return _random(buffer, seed, -_SMALL if dtype == np.int8 else 0, _SMALL)


def list_fill(element: Attribute, values: Sequence[object]) -> Fill:
    if not values:
        raise RequestError("the list is empty: give at least one number")
    return _repeating(np.array([number_for(element, v) for v in values], dtype_of(element)))


def table_fill(buffer: Parameter, seed: int, table: Mapping[str, object]) -> Fill:
    refuse_unknown_keys(table, ("random", "start", "step", "period"))
    if "random" not in table:
        return _sequence(buffer.type, table)
    bounds = table["random"]
    match cast(Sequence[object], bounds) if isinstance(bounds, list | tuple) else ():
        case [int() | float() as low, int() | float() as high] if len(table) == 1:
            _check_range(buffer.type, low, high)
            return _random(buffer, seed, low, high)
        case _:
            raise RequestError(
                "write a random range as { random = [LOW, HIGH] }, with no other key"
            )


def _check_range(element: Attribute, low: float, high: float) -> None:
    last = high if isinstance(element, AnyFloat) else high - 1
    for end in (low, last):
        number_for(element, end)
    if not 0 < high - low < math.inf:
        raise RequestError(f"cannot draw from [{low}, {high}): give finite bounds, the lower first")


def _random(buffer: Parameter, seed: int, low: float, high: float) -> Fill:
    generator = np.random.default_rng([seed, *buffer.name.encode()])
    dtype = dtype_of(buffer.type)
    if isinstance(buffer.type, AnyFloat):
        block = generator.uniform(low, high, _RANDOM_BLOCK).astype(dtype)
        # Rounding to a short type can reach the open end.
        block[block.astype(np.float64) >= high] = low
        return _repeating(block)
    offsets = generator.integers(int(high - low), size=_RANDOM_BLOCK, dtype=np.uint64)
    return _repeating((offsets + np.uint64(int(low) % 2**64)).astype(dtype))


def _sequence(element: Attribute, table: Mapping[str, object]) -> Fill:
    wide = Float64Type() if isinstance(element, AnyFloat) else IndexType()
    start, step = number_for(wide, table.get("start", 0)), number_for(wide, table.get("step", 1))
    period = whole_number("period", table["period"], 1) if "period" in table else None
    for end in (start, start + step * ((period or 1) - 1)):
        number_for(element, end)

    def fill(count: int) -> Array:
        steps = np.arange(min(count, period or count))
        with np.errstate(over="ignore"):
            block = (start + step * steps).astype(dtype_of(element))
        return _repeating(block)(count) if count > block.size else block

    return fill


def _repeating(block: Array) -> Fill:
    return lambda count: np.tile(block[:count], -(-count // block.size))[:count]
