"""The state of one kernel's translation, and the parts that share it."""

import sys
from collections.abc import Generator, Mapping
from contextlib import contextmanager

from ascendir.dialects.location import Position
from ascendir.dialects.target import Core
from ascendir.frontend.api.library import Library
from ascendir.frontend.errors import Unsupported, limit_reached
from ascendir.frontend.irgen.arithmetic import Arithmetic
from ascendir.frontend.irgen.calls import Calls
from ascendir.frontend.irgen.construction import Construction
from ascendir.frontend.irgen.emitter import Emitter
from ascendir.frontend.irgen.expressions import Expressions
from ascendir.frontend.irgen.lifetimes import Lifetimes
from ascendir.frontend.irgen.loops import Loops
from ascendir.frontend.irgen.objects import Objects
from ascendir.frontend.irgen.parameters import Parameters
from ascendir.frontend.irgen.places import Places
from ascendir.frontend.irgen.statements import Statements
from ascendir.frontend.irgen.variables import Variables
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.unit import Unit
from ascendir.passes.diagnostics import FindingsError

MAX_DEPTH = 128
"""Of calls within each other."""
MAX_STEPS = 1_000_000
"""How many expressions, members and bases one kernel may take to translate."""
_FRAMES_PER_LEVEL = 60


class Translator:
    def __init__(
        self,
        unit: Unit,
        given: Mapping[str, int | float],
        tiling_key: int | None,
        core: Core | None = None,
    ) -> None:
        """`core` is the only kind that runs the result, where each has a translation of its own."""
        sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_DEPTH * _FRAMES_PER_LEVEL))
        self.unit, self.given, self.tiling_key, self.core = unit, given, tiling_key, core
        self.emitter = Emitter(Position(unit.path, 1, 1))
        self.arithmetic = Arithmetic(self.emitter)
        self.places = Places(self)
        self.objects = Objects(self)
        self.construction = Construction(self)
        self.lifetimes = Lifetimes(self)
        self.variables = Variables(self)
        self.expressions = Expressions(self)
        self.calls = Calls(self)
        self.statements = Statements(self)
        self.loops = Loops(self)
        self.parameters = Parameters(self, given)
        self.api = Library(self)
        self._depth = self._steps = 0

    def position_of(self, node: Node) -> Position:
        """What our own headers do is put down to the author's line that called them."""
        return (
            self.emitter.position if node.is_built_in or not node.position.line else node.position
        )

    def move_to(self, node: Node) -> None:
        self.emitter.position = self.position_of(node)

    def not_compiled(self, node: Node) -> FindingsError:
        """For an expression that clang gave up on, or that libclang does not show."""
        errors, function = self.unit.errors, self.calls.frame.function
        if own := errors.within(node) or (function and errors.within(function)):
            return errors.refusal(own)
        return Unsupported(self.position_of(node), f"'{node.text[:40]}' is not modelled")

    def count_step(self, node: Node | None = None) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            position = self.position_of(node) if node else self.emitter.position
            problem = f"the kernel takes more than {MAX_STEPS:,} steps to inline"
            raise limit_reached(position, problem)

    @contextmanager
    def deeper(self, node: Node) -> Generator[None]:
        self._depth += 1
        try:
            if self._depth > MAX_DEPTH:
                raise limit_reached(
                    self.position_of(node), f"calls nest more than {MAX_DEPTH} deep"
                )
            yield
        finally:
            self._depth -= 1
