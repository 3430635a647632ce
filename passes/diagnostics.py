"""Findings: what a pass has to say about a kernel, as data."""

import shlex
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from xdsl.utils.exceptions import DiagnosticException

from ascendir.dialects.location import Position


class Status(IntEnum):
    """A command's exit status. Of several, the highest counts."""

    OK = 0
    FAULT = 1
    UNHANDLED = 2
    INTERNAL = 3


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    REMARK = "remark"


class Code(StrEnum):
    RACE = "race"
    POSSIBLE_RACE = "possible-race"
    LOCAL_MEM_BAR = "local-mem-bar"
    UNFINISHED_STORE = "unfinished-store"
    DEADLOCK = "deadlock"
    FLAG_REUSE = "flag-reuse"
    FLAG_LEAK = "flag-leak"
    FLAG_ID = "flag-id"
    FLAG_PAIR = "flag-pair"
    LIBRARY_FLAG = "library-flag"
    REDUNDANT_SYNC = "redundant-sync"
    WRONG_CORE = "wrong-core"
    BARRIER = "barrier"
    OUT_OF_BOUNDS = "out-of-bounds"
    MISALIGNED = "misaligned"
    MEMORY_OVERFLOW = "memory-overflow"
    UNFLUSHED_STORE = "unflushed-store"
    MISMATCH = "mismatch"
    STALE_CACHE = "stale-cache"
    UNDEFINED_DATA = "undefined-data"
    BAD_OPERAND = "bad-operand"
    CORE_STATE = "core-state"
    KERNEL_TYPE = "kernel-type"
    MATMUL = "matmul"
    MISSING_SCRATCH = "missing-scratch"
    LOST_STORE = "lost-store"
    EMPTY_KERNEL = "empty-kernel"
    ENDLESS_LOOP = "endless-loop"
    UNSIGNED_WRAP = "unsigned-wrap"
    TRIP_LIMIT = "trip-limit"
    QUEUE = "queue"
    SHORT_COPY = "short-copy"
    NON_INLINE = "non-inline"
    PROGRAMMING_MODEL = "programming-model"
    CUBE_GROUP = "cube-group"
    MISSING_HEADER = "missing-header"
    UNWRITTEN_OUTPUT = "unwritten-output"
    OPERATOR = "operator"
    TILING = "tiling"
    BUILD_SETTING = "build-setting"
    BUFFERING = "buffering"
    BAD_COMMENT = "bad-comment"
    EXPECTATION = "expectation"
    ASSUMPTION = "assumption"
    HANDSHAKE = "handshake"
    PROVED = "proved"
    NOT_PROVED = "not-proved"
    INVALID_INPUT = "invalid-input"
    UNSUPPORTED = "unsupported"
    INTERNAL = "internal"


_ERROR_STATUS: dict[str, Status] = {
    Code.NOT_PROVED: Status.UNHANDLED,
    Code.TRIP_LIMIT: Status.UNHANDLED,
    Code.INVALID_INPUT: Status.UNHANDLED,
    Code.UNSUPPORTED: Status.UNHANDLED,
    Code.INTERNAL: Status.INTERNAL,
}


@dataclass(frozen=True)
class Note:
    message: str
    position: Position | None = None


@dataclass(frozen=True)
class Witness:
    """A launch that shows a fault."""

    kernel: str
    args: tuple[tuple[str, tuple[float, ...]], ...]
    """By name: a scalar's one value, or the values that a buffer repeats."""
    blocks: int = 1
    block: int = 0
    """The one that has the fault."""
    is_complete: bool = True
    """False if a run needs more than these arguments to show it. Notes then say what."""
    needs_entry: bool = False
    """Whether its module holds the kernels of other launches too."""
    command: tuple[str, ...] = ()
    """The call of `ascend-run`, where the kernel's file is known."""

    @property
    def flags(self) -> list[str]:
        args = (f"{name}={','.join(map(str, values))}" for name, values in self.args)
        return [*(word for arg in args for word in ("--arg", arg)), "--blocks", str(self.blocks)]

    def __str__(self) -> str:
        where = f", in block {self.block}" if self.block else ""
        return f"this launch shows it{where}: {shlex.join(self.command or self.flags)}"


@dataclass(frozen=True)
class Finding:
    code: str
    """A `Code`, or for someone else's pass a name with a dot, such as `team.wide-barrier`."""
    message: str
    position: Position | None
    notes: tuple[Note, ...] = ()
    severity: Severity = Severity.ERROR
    witness: Witness | None = field(default=None, compare=False)
    is_unconfirmed: bool = False
    """It would be an error if a launch with real work had been found that shows it."""
    cause: Hashable = field(default=None, compare=False, repr=False)
    """Findings that share one are reported as one."""

    @property
    def status(self) -> Status:
        if self.severity is not Severity.ERROR:
            return Status.OK
        return _ERROR_STATUS.get(self.code, Status.FAULT)

    def __str__(self) -> str:
        lines = [f"{_prefix(self.position)}{self.severity}: {self.message} [{self.code}]"]
        lines += [f"  {_prefix(note.position)}note: {note.message}" for note in self.notes]
        lines += [f"  note: {self.witness}"] if self.witness else []
        return "\n".join(lines)


def _prefix(position: Position | None) -> str:
    return f"{position}: " if position else ""


def times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number} times")


def status_of(findings: Iterable[Finding]) -> Status:
    return max((finding.status for finding in findings), default=Status.OK)


class FindingsError(DiagnosticException):
    """Stops a pipeline. At least one of the findings is an error."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__("\n".join(map(str, findings)))
        self.findings = findings

    def __reduce__(self) -> tuple[object, ...]:
        """A pool of processes would otherwise rebuild it from its message."""
        return type(self), self.findings


def invalid_input(message: str, position: Position | None, *notes: str) -> FindingsError:
    return FindingsError(Finding(Code.INVALID_INPUT, message, position, tuple(map(Note, notes))))
