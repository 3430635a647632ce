"""The Python side of our model of the toolkit: what host code asks of it, and what it is told."""

import re
from dataclasses import dataclass, field

from ascendir.dialects.ascendc.vector.routines import ROUTINES
from ascendir.dialects.location import Position
from ascendir.host.calls import Rejected
from ascendir.host.interp.state import State
from ascendir.host.platform import Platform
from ascendir.host.types import FORMATS, TYPES

_REPEAT_BYTES = 256
_PLACEHOLDER = re.compile(r"%[-.\d]*[hlz]*[diufsx]")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')


@dataclass
class Answers:
    """What one call of the host has said."""

    complaint: Rejected | None = None
    """The first error that it logged."""
    lacking: set[int] = field(default_factory=set[int])
    """The inputs of which it read a dimension beyond their rank."""
    steps_to_lack: int = 0
    lacks_values: bool = False
    """Whether it asked for those of an input that has none here."""
    own_answers: list[str] = field(default_factory=list[str])
    mirrors: list[tuple[int, int, int]] = field(default_factory=list[tuple[int, int, int]])
    """What to copy where when the call ends, for `SetDataPtr`."""
    shapes: list[tuple[int, ...]] = field(default_factory=list[tuple[int, ...]])
    key: int = 0
    blocks: int = 0
    size: int = 0
    workspaces: tuple[int, ...] = ()


class Toolkit:
    """Its methods are natives."""

    def __init__(self, state: State, chip: Platform) -> None:
        self._state, self.chip = state, chip
        self.functions: dict[tuple[str, str], int] = {}
        """The address of each that is registered, by its operator and its role."""
        self.read_inputs: set[int] = set()
        """Those whose values any call has asked for."""
        self.answers = Answers()

    def rejection(self, reason: str, position: Position | None) -> Rejected:
        return self.answers.complaint or Rejected(reason, position, tuple(self._state.comparisons))

    def implement(self, operator: str, role: str, address: int) -> None:
        self.functions[operator, role] = address

    def platform(self, fact: str) -> int:
        return self.chip.number(fact)

    def platform_text(self, key: str) -> str:
        return self.chip.text(key)

    @staticmethod
    def name_of(enumeration: str, number: int) -> str:
        if enumeration == "format":
            return FORMATS.get(number, "RESERVED")
        return TYPES[number].name if number in TYPES else "UNDEFINED"

    @staticmethod
    def type_bits(number: int) -> int:
        return TYPES[number].bits if number in TYPES else 0

    def complain(self, written: str) -> None:
        """It gets the arguments of the log as they are written."""
        reason = ": ".join(_QUOTED.findall(written)).removesuffix("\\n") or "it logs an error"
        self.answers.complaint = self.rejection(
            _PLACEHOLDER.sub("...", reason), self._state.position
        )

    def lack_dimension(self, tensor: int) -> None:
        if not self.answers.lacking:
            self.answers.steps_to_lack = self._state.steps
        self.answers.lacking.add(tensor)

    def read_values(self, tensor: int, address: int) -> None:
        if tensor >= 0:
            self.read_inputs.add(tensor)
            self.answers.lacks_values |= not address

    def answer_ourselves(self, call: str) -> None:
        self.answers.own_answers += [] if call in self.answers.own_answers else [call]

    def scratch(self, routine: str, element: int, count: int) -> int:
        """Enough for this many elements at a time, and for a repeat at least."""
        self.answer_ourselves(routine)
        if (needs := ROUTINES[routine][element > 2].scratch) is None:
            return 0
        part = max(-(-count // needs.granule) * needs.granule * needs.element_bytes, _REPEAT_BYTES)
        return needs.parts * part + needs.reserved

    def mirror(self, target: int, source: int, size: int) -> None:
        self._state.memory.keep(source)
        self.answers.mirrors.append((target, source, size))

    def report_output(self, address: int, rank: int) -> None:
        self.answers.shapes.append(self._state.memory.numbers("q", address, rank))

    def report_tiling(self, key: int, blocks: int, size: int, workspaces: int, count: int) -> None:
        answers = self.answers
        answers.key, answers.blocks, answers.size = key, blocks, size
        answers.workspaces = self._state.memory.numbers("Q", workspaces, count)
