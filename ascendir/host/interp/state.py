"""The state of one run of host code, and the parts that share it."""

import sys
from collections import deque
from dataclasses import dataclass, field

from ascendir.dialects.location import Position
from ascendir.frontend.parse.ctypes import ClassType, CType, ReferenceType
from ascendir.frontend.parse.nodes import Node
from ascendir.host.interp.calls import Calls
from ascendir.host.interp.classes import size
from ascendir.host.interp.construction import Construction
from ascendir.host.interp.expressions import Expressions
from ascendir.host.interp.memory import Memory
from ascendir.host.interp.natives import StandardNatives
from ascendir.host.interp.statements import Statements
from ascendir.host.interp.values import NotModelled, Place, Scalar, Value
from ascendir.host.interp.variables import Variables
from ascendir.host.units import Program

MAX_STEPS = 3_000_000
"""How many expressions one call from outside may evaluate."""
_PYTHON_FRAMES = 10_000
_COMPARISONS_KEPT = 4


@dataclass
class Frame:
    function: Node | None = None
    this: Place | None = None
    variables: dict[Node, Place] = field(default_factory=dict[Node, Place])
    result: Place | None = None
    """For a reference, the place that holds its address."""
    blocks: list[int] = field(default_factory=list[int])
    """Its variables and temporaries. They all end when it returns."""


class State:
    def __init__(self, program: Program) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _PYTHON_FRAMES))
        self.program, self.memory, self.frame = program, Memory(self._note_unset), Frame()
        self.natives: list[object] = [StandardNatives(self.memory)]
        """Their methods answer the functions of `__host`, with text for a `const char*`."""
        self.statement: Node | None = None
        """The author's that is running."""
        self.last_return: Position | None = None
        self.unset_reads: dict[Position, None] = {}
        self.steps = 0
        self.comparisons = deque[tuple[int, int]](maxlen=_COMPARISONS_KEPT)
        """The author's latest. They tell what a refused call would have had to be."""
        self.expressions = Expressions(self)
        self.construction = Construction(self)
        self.variables = Variables(self)
        self.statements = Statements(self)
        self.calls = Calls(self)

    @property
    def position(self) -> Position | None:
        return self.statement.position if self.statement else None

    def _note_unset(self) -> None:
        function = self.frame.function
        if function and not function.is_built_in and self.position:
            self.unset_reads[self.position] = None

    def note_comparison(self, left: int, right: int) -> None:
        if self.frame.function and not self.frame.function.is_built_in:
            self.comparisons.append((left, right))

    def count_step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise NotModelled(f"it takes more than {MAX_STEPS:,} steps")

    def new(self, kind: CType) -> Place:
        """It ends with the current function."""
        if isinstance(kind, ClassType):
            self.construction.check(kind)
        self.frame.blocks.append(address := self.memory.allocate(size(kind)))
        return Place(kind, address)

    def scalar(self, value: Value) -> Scalar:
        if isinstance(value, Place):
            return Scalar(value.type, self.memory.load(value.type, value.address))
        if not isinstance(value, Scalar):
            raise NotModelled("these braces are not modelled as a number")
        return value

    def referent(self, place: Place) -> Place:
        """What a reference names. Any other place names itself."""
        if isinstance(place.type, ReferenceType):
            return Place(place.type.target, int(self.memory.load(place.type, place.address)))
        return place
