"""What a run gives back. All times are cycles of the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.diagnostics import Finding
from ascendir.sim.operations.call import Array


class Source(NamedTuple):
    """An op as its author wrote it."""

    name: str
    position: Position | None


class CoreName(NamedTuple):
    block: int
    core: str
    """`cube`, `vector0` or `vector1`."""

    def __str__(self) -> str:
        return f"{self.core} of block {self.block}"


class Track(NamedTuple):
    """One pipe of one core of one block."""

    block: int
    core: str
    pipe: Pipe

    @property
    def owner(self) -> CoreName:
        return CoreName(self.block, self.core)


class Span(NamedTuple):
    """An instruction from its start to its completion, or a pipe that sync holds.

    Spans of one track may overlap, since an op starts before the one ahead of it is complete.
    """

    track: Track
    start: float
    end: float
    source: Source
    is_wait: bool


class Arrow(NamedTuple):
    """From where a set or signal fires to where its wait ends."""

    sender: Track
    sent: float
    receiver: Track
    received: float


class Stall(NamedTuple):
    """How long one wait or barrier held its pipe, summed over all its runs on all cores."""

    source: Source
    what: str
    """Such as `MTE2->V`, `barrier V` or `signal 3`."""
    cycles: float
    times: int


class Timing(NamedTuple):
    cycles: float
    """Until the last op that is not sync completes."""
    bound: float
    """The same, if each op waited only for those that it conflicts with, and sync were free."""
    busy: Mapping[tuple[Core, Pipe], float]
    """How long a pipe had an op in flight, on average over the cores of its kind that ran."""
    stalls: list[Stall]
    """The longest first."""


class Comparison(NamedTuple):
    """Of one buffer with what was expected."""

    elements: int
    mismatches: int
    """Those outside the tolerance."""
    largest_error: float
    """Absolute. It is infinite if one side is NaN or infinite where the other is not."""


@dataclass(frozen=True)
class Run:
    findings: list[Finding]
    finished: bool
    """False if a fault or a hang stopped it."""
    buffers: Mapping[str, Array]
    """Each in the shape it was given in, else in that of its largest view. Empty without data."""
    timing: Timing | None
    """Only under the timed schedule."""
    spans: list[Span]
    arrows: list[Arrow]
    memory: Mapping[Space, int] = field(default_factory=dict[Space, int])
    """How many bytes of each local memory any core used, up to the last that it touched."""
    comparisons: Mapping[str, Comparison] = field(default_factory=dict[str, Comparison])
    workspace: int | None = None
    """The bytes that an operator's host asked for."""
