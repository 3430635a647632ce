"""What a run gives back. All times are cycles of the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.diagnostics import Finding
from ascendir.passes.timing.operands import Cost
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


class Executed(NamedTuple):
    """One run of an instruction, with all that decided its time."""

    track: Track
    source: Source
    operation: str
    issued: float
    """When the scalar unit put it into its pipe's queue."""
    start: float
    free: float
    """When its pipe could start the next."""
    end: float
    cost: Cost
    """What it would take if it had the chip to itself."""
    shared: float
    """How much longer it held its pipe, since all cores share L2 and GM."""
    flows: tuple[int, ...]
    """The earlier ones in the trace whose results it reads, on any core."""
    reuses: tuple[int, ...]
    """Those that it has to follow only because it overwrites their bytes."""
    weight: float = 1
    """How many runs it stands for, where iterations or blocks were skipped."""


class Waited(NamedTuple):
    """One run of a wait for a flag, a buffer id or another core, whether or not it had to block."""

    track: Track
    source: Source
    place: int
    """How many instructions its track had started."""
    sender: Track
    sent: int
    """How many the sender had, all of which it waits for."""
    flag_id: int | None
    """If it is for a flag within the core."""


class Usage(NamedTuple):
    """How long one op kept its pipe busy, on average over the cores of its kind that ran."""

    source: Source
    core: Core
    pipe: Pipe
    cycles: float
    times: float


class Bounds(NamedTuple):
    """No schedule of the same ops at the same addresses is faster. Each includes the launch."""

    dependences: float
    pipe: float
    """The throughput of the busiest pipe of any core."""
    bandwidth: float
    """Of GM or of L2, whichever is the busier."""


class Stall(NamedTuple):
    """How long one wait or barrier held its pipe, summed over all its runs on all cores."""

    source: Source
    what: str
    """Such as `MTE2->V`, `barrier V` or `signal 3`."""
    cycles: float
    times: int


class Timing(NamedTuple):
    cycles: float
    """From the launch until the last op that is not sync completes."""
    bound: float
    """The same, if each op waited only for those that it conflicts with, and sync were free."""
    busy: Mapping[tuple[Core, Pipe], float]
    """How long a pipe had an op in flight, on average over the cores of its kind that ran."""
    stalls: list[Stall]
    """The longest first."""
    bounds: Bounds
    usage: list[Usage]
    """The busiest first."""
    launch: float
    """The part of `cycles` before the first op. The timeline and the trace begin after it."""
    skipped: float
    """The share of the instructions that was not run, since others stand for it."""
    target: str
    """The chip."""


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
    trace: list[Executed] = field(default_factory=list[Executed])
    """The instructions of a timed run as they started: the first 20,000, or all with a timeline."""
    trace_is_whole: bool = True
    waits: list[Waited] = field(default_factory=list[Waited])
    """Those among the instructions of the trace."""
