"""The state of one kernel's translation, and the parts that share it."""

import sys
from collections.abc import Generator, Mapping
from contextlib import contextmanager

from ascendir.dialects.target import Core
from ascendir.frontend.api.library import Library
from ascendir.frontend.api.prelude import PRELUDE_NAME, prelude
from ascendir.frontend.irgen.arithmetic import Arithmetic
from ascendir.frontend.irgen.calls import Calls
from ascendir.frontend.irgen.emitter import Emitter
from ascendir.frontend.irgen.expressions import Expressions
from ascendir.frontend.irgen.lifetimes import Lifetimes
from ascendir.frontend.irgen.loops import Loops
from ascendir.frontend.irgen.objects import Objects
from ascendir.frontend.irgen.parameters import Parameters
from ascendir.frontend.irgen.places import Places
from ascendir.frontend.irgen.statements import Statements
from ascendir.frontend.parse.syntax import Node, Unit
from ascendir.frontend.sema.constness import Constness
from ascendir.frontend.sema.ctypes import BUILTIN_TYPES
from ascendir.frontend.sema.declarations import Declarations
from ascendir.frontend.sema.errors import limit_reached
from ascendir.frontend.sema.layout import Layout
from ascendir.frontend.sema.names import Names
from ascendir.frontend.sema.operators import Operators
from ascendir.frontend.sema.overloads import Overloading
from ascendir.frontend.sema.scopes import Scope
from ascendir.frontend.sema.templates import Templates

MAX_DEPTH = 128
"""Of calls and template instantiations within each other."""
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
        self.unit, self.tiling_key, self.core = unit, tiling_key, core
        self.globals = Scope(names=dict(BUILTIN_TYPES))
        self.emitter = Emitter(unit.root.position)
        self.arithmetic = Arithmetic(self.emitter)
        self.places = Places(self)
        self.layout = Layout(self)
        self.objects = Objects(self)
        self.lifetimes = Lifetimes(self)
        self.constness = Constness()
        self.names = Names(self)
        self.templates = Templates(self)
        self.declarations = Declarations(self)
        self.operators = Operators(self)
        self.expressions = Expressions(self)
        self.overloading = Overloading(self)
        self.calls = Calls(self)
        self.statements = Statements(self)
        self.loops = Loops(self)
        self.parameters = Parameters(self, given)
        self.api = Library(self)
        self._depth = self._steps = 0
        for root in (prelude(unit.preprocessed.is_like_a5), unit.root):
            self.declarations.declare_all(root, self.globals)

    @staticmethod
    def is_built_in(node: Node) -> bool:
        return node.position.file == PRELUDE_NAME

    def move_to(self, node: Node) -> None:
        """What our own header does is put down to the author's line that called it."""
        if not self.is_built_in(node):
            self.emitter.position = node.position

    def count_step(self, node: Node | None = None) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            position = node.position if node else self.emitter.position
            problem = f"the kernel takes more than {MAX_STEPS:,} steps to inline"
            raise limit_reached(position, problem)

    @contextmanager
    def deeper(self, node: Node) -> Generator[None]:
        self._depth += 1
        try:
            if self._depth > MAX_DEPTH:
                raise limit_reached(
                    node.position, f"calls or templates nest more than {MAX_DEPTH} deep"
                )
            yield
        finally:
            self._depth -= 1
