"""A kernel cut down to what bears on order: accesses, sync and the control flow around them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from xdsl.dialects.func import FuncOp
from xdsl.dialects.scf import ForOp
from xdsl.ir import Operation, SSAValue

from ascendir.dialects.aicore import QueueAction, ViewOp
from ascendir.dialects.interfaces import SignalsCores, WaitsForCores
from ascendir.dialects.target import Chip, Core, Pipe
from ascendir.passes.analysis.alias.footprint import SymbolicView
from ascendir.passes.analysis.alias.guarded import GuardedOverlaps
from ascendir.passes.analysis.alias.tensor_lists import TensorLists
from ascendir.passes.analysis.scalar.algebra import Algebra
from ascendir.passes.analysis.scalar.assumed import Assumed
from ascendir.passes.analysis.scalar.polynomial import ZERO, Atom, Poly
from ascendir.passes.analysis.scalar.requirements import Violation
from ascendir.passes.analysis.scalar.solver import Solver


class Freedom(Enum):
    """What may be inserted in a block."""

    ANY = auto()
    SELF_CONTAINED = auto()
    """It is one of several copies of a function, so a flag must be set and awaited at once."""
    NOTHING = auto()


@dataclass(eq=False)
class Block:
    parent: Statement | None
    loops: tuple[Loop, ...]
    """Those around it, outermost first."""
    freedom: Freedom
    terminator: Operation | None = None
    statements: list[Statement] = field(default_factory=list["Statement"])
    points: list[ProgramPoint] = field(default_factory=list["ProgramPoint"])
    """One before each statement, and one at the end."""

    @property
    def guards(self) -> list[Poly]:
        """From the branches and loops around it. None of them is negative where it runs."""
        parent = self.parent
        found = [] if parent is None else parent.block.guards
        if isinstance(parent, Branch):
            found.append(parent.condition - 1 if self is parent.then else -parent.condition)
        elif isinstance(parent, Loop) and self is parent.body:
            found.append(parent.condition - 1 if parent.header else parent.condition)
        return found

    def numbered(self, points: list[ProgramPoint]) -> list[ProgramPoint]:
        """Gives it and all within it their points, after those that there are."""
        self.points = []
        for index, statement in enumerate((*self.statements, None)):
            points.append(ProgramPoint(self, index, len(points)))
            self.points.append(points[-1])
            if statement is not None:
                statement.block, statement.index = self, index
                for inner in statement.blocks:
                    inner.numbered(points)
        return points

    def walk(self) -> Iterator[Statement]:
        for statement in self.statements:
            yield statement
            for block in statement.blocks:
                yield from block.walk()


@dataclass(eq=False)
class ProgramPoint:
    """A place between statements. Positions number all points in the order of the text."""

    block: Block
    index: int
    position: int


@dataclass(eq=False)
class Statement:
    op: Operation
    block: Block = field(init=False, repr=False)
    index: int = field(init=False, repr=False)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return ()

    @property
    def before(self) -> ProgramPoint:
        return self.block.points[self.index]

    @property
    def after(self) -> ProgramPoint:
        return self.block.points[self.index + 1]

    @property
    def enclosing(self) -> Iterator[Statement]:
        """The branches, loops and groups around it, innermost first."""
        parent = self.block.parent
        while parent is not None:
            yield parent
            parent = parent.block.parent

    @property
    def guards(self) -> list[Poly]:
        return self.block.guards

    def encloses(self, other: Statement) -> bool:
        """Whether `other` is this statement or lies within it."""
        return self.before.position <= other.before.position < self.after.position


class MemoryOperand(NamedTuple):
    view: ViewOp
    window: SymbolicView
    writes: bool


@dataclass(eq=False)
class Access(Statement):
    pipe: Pipe
    touches: list[MemoryOperand]
    fits: tuple[Poly, ...] = ()
    """None is negative, unless the launch has overrun a buffer by now."""


@dataclass(eq=False)
class Flag(Statement):
    raises: bool
    source: Pipe
    destination: Pipe
    id: Poly


@dataclass(eq=False)
class UnsetFlag(Flag):
    """Its id is a variable that was never set. It counts as 0, as in a run."""


@dataclass(eq=False)
class Lock(Flag):
    """A lock raises the flag from its pipe to ALL, and an unlock lowers it: up means held."""

    waits: bool


@dataclass(eq=False)
class Barrier(Statement):
    pipe: Pipe


@dataclass(eq=False)
class CrossCoreOp(Statement):
    """A cache flush, a signal to other cores or a wait for them. None orders this core's pipes."""

    pipe: Pipe
    id: Poly = ZERO
    window: SymbolicView | None = None
    """The words of GM that it names."""

    @property
    def signals(self) -> bool:
        return self.op.has_trait(SignalsCores)

    @property
    def waits(self) -> bool:
        return self.op.has_trait(WaitsForCores)


@dataclass(eq=False)
class QueueCall(Statement):
    action: QueueAction
    state: Poly
    slot: Poly
    depth: int
    results: tuple[Atom, ...]
    """The next state, the chosen slot and the answer, unless they are constants."""


@dataclass(eq=False)
class FailedRequirement(Statement):
    """A requirement that fails whenever it is reached, or in some iteration of its loops."""

    violation: Violation


@dataclass(eq=False)
class Requirement(Statement):
    """One that fails if a path makes certain choices."""

    value: Poly
    limit: Poly


@dataclass(eq=False)
class Group(Statement):
    """A library op, or one copy of a function that is called from several places."""

    body: Block = field(init=False, repr=False)

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.body,)


@dataclass(eq=False)
class Branch(Statement):
    condition: Poly
    then: Block = field(init=False, repr=False)
    otherwise: Block = field(init=False, repr=False)
    results: list[tuple[Atom, Poly, Poly]] = field(default_factory=list[tuple[Atom, Poly, Poly]])
    """Carried values that pass through it, each with what the two sides give."""

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.then, self.otherwise


class Carried(NamedTuple):
    atom: Atom
    first: Poly
    next: Poly


@dataclass(eq=False)
class Loop(Statement):
    """A `for`, which runs while `condition` is not negative, or a `while` with its header."""

    counter: Atom
    condition: Poly = field(init=False, repr=False)
    header: Block | None = field(init=False, repr=False, default=None)
    body: Block = field(init=False, repr=False)
    carried: list[Carried] = field(default_factory=list[Carried])
    results: list[Carried] = field(default_factory=list[Carried])
    """Each is `first` after no iteration, and `next` after the last."""

    @property
    def blocks(self) -> tuple[Block, ...]:
        return (self.header, self.body) if self.header else (self.body,)

    @property
    def is_counted(self) -> bool:
        """Whether the induction variable gives the iteration's number in a way that is checked."""
        steps = (atoms for atoms, _ in self.condition.terms if self.counter in atoms)
        return isinstance(self.op, ForOp) and all(len(atoms) == 1 for atoms in steps)

    @property
    def max_trip_count(self) -> float:
        """Infinite if nothing bounds it."""
        return self.counter.interval[1] + 1

    @property
    def constant_trip_count(self) -> int | None:
        last = self.counter.upper[0][0].constant if self.counter.upper else None
        return None if last is None else last + 1


@dataclass(eq=False)
class KernelTree:
    function: FuncOp
    chip: Chip
    core: Core
    algebra: Algebra
    body: Block
    points: list[ProgramPoint]
    buffers: dict[Atom, str]
    """The name of each pointer argument."""
    lists: TensorLists
    usable_ids: int | None
    """How many ids the inserter may use. None if it may use all, and none is symbolic."""
    wrapping_tests: list[Operation]
    """The comparisons with 0 of an unsigned rest that wraps on an idle core."""
    values: Mapping[SSAValue | str, Poly]
    """The launch values that assumptions name, then each scalar in the order of evaluation."""
    assumptions: Sequence[Assumed] = ()
    """What the author states, but for the equations, which are in the arguments' values."""
    solver: Solver = field(init=False)
    overlaps: GuardedOverlaps = field(init=False)

    def __post_init__(self) -> None:
        claims = [each.claim for each in self.assumptions]
        self.solver = Solver(claims)
        self.overlaps = GuardedOverlaps(self.algebra, self.solver, claims)

    def insert(self, sync: Mapping[Statement, Sequence[Statement]]) -> None:
        """Before each of these statements. It makes new points, so no graph stays valid."""
        for block in {each.block for each in sync}:
            block.statements = [s for each in block.statements for s in (*sync.get(each, ()), each)]
        self.points = self.body.numbered([])
