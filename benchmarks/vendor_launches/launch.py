"""What a row of the table holds, and the inputs and layouts that several samples share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
F16, F32 = np.float16, np.float32


class Tolerance(NamedTuple):
    """An element agrees if it is within either bound. `share` of the elements may disagree."""

    relative: float
    absolute: float
    share: float = 0


EXACT = Tolerance(0, 0)
TIGHT = Tolerance(1e-6, 1e-9, 1e-4)
LOOSE = Tolerance(1e-3, 1e-5, 1e-3)
MILLI = Tolerance(1e-3, 1e-3, 1e-3)


@dataclass(frozen=True)
class Output:
    """A buffer with the values that it should hold after the run."""

    values: Array
    before: Array | None = None
    """By default something else in every element, so that a missing store shows."""
    defined: int | None = None
    """How many elements have a value, if the rest is whatever local memory held."""
    tolerance: Tolerance | None = None
    """If not the launch's."""
    is_unordered: bool = False
    """Its rows may come in any order."""


@dataclass(frozen=True)
class Launch:
    buffers: Sequence[Array | Output | None]
    """In the order of the kernel's parameters. None is a workspace, or is not used."""
    tolerance: Tolerance = TIGHT
    blocks: int = 1
    scalars: Mapping[str, int | float] = field(default_factory=dict[str, int | float])
    entry: str | None = None
    source: str | None = None
    """The file's name, if the folder has several."""
    names: Sequence[str] = ()
    """Those of the buffers, if they are not the first parameters."""


class Sample(NamedTuple):
    folder: str
    launch: Callable[[Generator, int], Launch]
    """From a source of inputs and the scenario."""
    scenarios: Sequence[int] = (0,)
    """All that build for its chip, the default first."""
    macro: str | None = None
    """It is defined as the scenario."""
    switch: str | None = None
    """It is defined in scenario 1 only."""

    def defines(self, scenario: int) -> list[str]:
        if self.macro:
            return [f"{self.macro}={scenario}"]
        return [self.switch] if self.switch and scenario else []


def numbered(folder: str, launch: Callable[[Generator, int], Launch], *scenarios: int) -> Sample:
    return Sample(folder, launch, scenarios, "SCENARIO_NUM")


def uniform(rng: Generator, low: float, high: float, *shape: int, dtype: DTypeLike = F32) -> Array:
    return rng.uniform(low, high, shape).astype(dtype)


def whole(rng: Generator, low: int, high: int, *shape: int, dtype: DTypeLike) -> Array:
    return rng.integers(low, high, shape).astype(dtype)


def words(*fields: int | float) -> Array:
    """A struct of 32-bit fields."""
    each = [F32(f).view(np.uint32) if isinstance(f, float) else np.uint32(f) for f in fields]
    return np.array(each, np.uint32)


def padded(values: Array, length: int, fill: float = 0) -> Array:
    """With the last axis extended to `length`."""
    result = np.full((*values.shape[:-1], length), fill, values.dtype)
    result[..., : values.shape[-1]] = values
    return result


def onto_zeros(values: Array) -> Output:
    """For a sample that adds to its output, or expects zeros where it writes nothing."""
    return Output(values, np.zeros_like(values))


def product(a: Array, b: Array) -> Array:
    """In the cube's type. Every sum of integers here is exact in a float32."""
    result = a.astype(F32) @ b.astype(F32)
    return result.astype(np.int32) if a.dtype.kind == "i" else result


def nz(matrix: Array, width: int = 16) -> Array:
    """Columns in groups of `width`, one group after the other."""
    return matrix.reshape(len(matrix), -1, width).swapaxes(0, 1)


def nibbles(values: Array) -> Array:
    """Two int4 in each byte, the first in its low half."""
    return ((values[..., ::2] & 15) | (values[..., 1::2] << 4)).astype(np.int8)


def leaky(x: Array, slope: float = 0.001) -> Array:
    return np.where(x < 0, x * x.dtype.type(slope), x)
