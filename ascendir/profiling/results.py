"""What a profile holds. All times are cycles of the model."""

from enum import StrEnum
from typing import NamedTuple

from ascendir.dialects.target import Core, Pipe
from ascendir.sim.results import Bounds, Source


class Cause(StrEnum):
    """What an instruction waited for last."""

    DATA = "data"
    BUFFER = "buffer"
    """The last use of the bytes that it overwrites, or a queue's next free buffer."""
    PIPE = "pipe"
    SYNC = "sync"
    """An instruction of its core with which it shares no bytes."""
    CORE = "core"
    """Another core, or the block that had its core before."""
    ISSUE = "issue"


class Step(NamedTuple):
    """All runs of one op on the critical path. The time to issue an op counts under the pipe S."""

    source: Source
    core: Core
    pipe: Pipe
    waits_for: Cause
    """For most of its cycles."""
    cycles: float
    times: int


class Line(NamedTuple):
    """How long one line kept one pipe busy, on average over the cores of its kind."""

    file: str | None
    line: int | None
    ops: tuple[str, ...]
    core: Core
    pipe: Pipe
    cycles: float
    times: float


class Change(StrEnum):
    SYNC = "sync"
    BUFFER = "buffer"
    PREFETCH = "prefetch"
    OVERLAP_CORES = "overlap-cores"
    LONGER_TRANSFERS = "longer-transfers"
    BANK_CONFLICTS = "bank-conflicts"
    ROWS = "rows"


class Advice(NamedTuple):
    change: Change
    message: str
    sources: tuple[Source, ...]
    """The ops to change."""
    cycles: float
    """Of the whole run after the change."""
    gain: float
    """The cycles of this run over those."""
    amount: int | None = None
    """The buffers or slots to add, or the factor by which transfers grow."""


class Bottleneck(StrEnum):
    LAUNCH = "launch"
    BANDWIDTH = "bandwidth"
    PIPE = "pipe"
    CORES = "cores"
    SYNC = "sync"
    BUFFERS = "buffers"
    DEPENDENCES = "dependences"
    RACES = "races"
    """The kernel does not wait where it must, so its time says nothing."""


class Limit(NamedTuple):
    kind: Bottleneck
    message: str


class Profile(NamedTuple):
    limit: Limit
    advice: list[Advice]
    """The largest gain first."""
    bounds: Bounds
    lines: list[Line]
    """The busiest first."""
    critical_path: list[Step]
    """In the order in which the ops first come on it."""
    traced: float
    """The share of the time after the launch on which the critical path and the gains rest."""
    critical_instructions: list[int]
    """The path itself, as places in `Run.trace`."""
