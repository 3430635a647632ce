"""What the cycle model knows of an instruction, and what it says of one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from ascendir.dialects.target import Pipe, Space

Axes = tuple[tuple[int, int], ...]
"""The size of each axis and its stride in bytes, outermost first."""


class Operand(Protocol):
    """A view. `size` counts elements, and `origin` is an address."""

    @property
    def space(self) -> Space: ...
    @property
    def element_bytes(self) -> int: ...
    @property
    def sizes(self) -> Sequence[int]: ...
    @property
    def size(self) -> int: ...
    @property
    def origin(self) -> int: ...
    @property
    def axes(self) -> Axes:
        """As it lies in memory, so a matrix of fractals has four."""
        ...


class Task(Protocol):
    @property
    def pipe(self) -> Pipe: ...
    @property
    def operation(self) -> str: ...
    @property
    def options(self) -> Mapping[str, str | int]: ...


class Traffic(NamedTuple):
    """What an instruction moves of one operand in GM."""

    operand: int
    """Its place among the views that are read and then written."""
    writes: bool
    size: int
    """In bytes, with all that is loaded more than once."""
    fetched: int
    """What it takes of GM's bandwidth if L2 has none of it, in bytes."""
    requests: int


class Cost(NamedTuple):
    """For a load, `occupancy` and `latency` are those of a miss in L2 while GM is idle."""

    occupancy: float
    latency: float
    traffic: tuple[Traffic, ...] = ()
    hit_occupancy: float = 0
    conflicts: float = 0
    """The part of `occupancy` that is due to bank conflicts."""
    overhead: float = 0
    """The part that is due to short rows or a short transfer."""


def blocks(count: int, block: int) -> int:
    return -(-count // block)


def runs_of(axes: Axes, element_bytes: int) -> tuple[int, Axes]:
    """The bytes that lie together, and the axes along which such runs repeat, innermost first."""
    length, rest = element_bytes, list[tuple[int, int]]()
    for stride, size in sorted((abs(stride), size) for size, stride in axes if size > 1 and stride):
        if stride <= length and not rest:
            length += (size - 1) * stride
        else:
            rest.append((size, stride))
    return length, tuple(rest)
