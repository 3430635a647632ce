"""The cores of one launch. A *role* is a core's place in its block: cube, vector0 or vector1."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.aicore.signal_rules import CUBE_AND_VECTORS, PAIRWISE
from ascendir.dialects.target import Core, Space
from ascendir.passes.analysis.alias.footprint import SymbolicView
from ascendir.passes.analysis.cores.closed_forms import ClosedForms, Definitions
from ascendir.passes.analysis.cores.launch import SymbolicLaunch, buffer_of
from ascendir.passes.analysis.cores.symbols import depends_on
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.polynomial import ZERO, Atom, Bound, Kind, Poly
from ascendir.passes.analysis.tree import Block, CrossCoreOp, KernelTree, Loop

CUBE, VECTORS = "cube", ("vector0", "vector1")


@dataclass(eq=False)
class Role:
    name: str
    analysis: Analysis
    subblock: int
    forms: ClosedForms
    assumptions: list[Poly] = field(default_factory=list[Poly])
    """Those that speak of its block."""

    @property
    def kernel(self) -> KernelTree:
        return self.analysis.kernel


@dataclass(frozen=True)
class SymbolicCore:
    role: Role
    block: Poly
    copy: int = 0
    """Tells two moments of one core apart, each with counters of its own."""


class Frame:
    """A core within some loops. It turns its role's closed forms into that core's values."""

    def __init__(
        self, core: SymbolicCore, launch: SymbolicLaunch, values: dict[Atom, Poly]
    ) -> None:
        self.core, self._launch, self._values = core, launch, values
        self.counters: list[Atom] = []
        """Outermost first."""

    def within(self, loop: Loop) -> Frame:
        launch, depth = self._launch, loop.counter.depth
        bounds = [self[each] for each, _ in loop.counter.upper]
        bounds = bounds or [self.own(self.core.role.forms.trips(loop)) - (loop.header is None)]
        counter = launch.symbols.fresh(Kind.COUNTER, depth, [Bound(ZERO)], map(Bound, bounds))
        counters = [*self.counters, counter]
        values = {launch.counter(each.depth): each.poly for each in counters}
        inner = Frame(self.core, launch, {launch.block: self.core.block, **values})
        inner.counters = counters
        return inner

    def own(self, form: Poly) -> Poly:
        return self._launch.symbols.replace(form, self._values)

    def __getitem__(self, poly: Poly) -> Poly:
        """The value of a polynomial of its function."""
        return self.own(self.core.role.forms[poly]) if poly.terms else poly

    def all(self, polys: Iterable[Poly]) -> tuple[Poly, ...]:
        return tuple([self[each] for each in polys])

    def window(self, window: SymbolicView) -> SymbolicView:
        kind, address, shape, strides, offsets, sizes, lead, length = window
        parts = self.all(shape), self.all(strides), self.all(offsets), self.all(sizes)
        return SymbolicView(kind, self[address], *parts, self[lead], length and self[length])

    def guards(self, block: Block) -> list[Poly]:
        """None is negative where the core runs that block."""
        role = self.core.role
        claims = [*self.all(block.guards), *map(self.own, role.assumptions)]
        for loop, counter in zip(block.loops, self.counters, strict=True):
            if loop.header and block.points[0].position > loop.header.points[-1].position:
                claims.append(self.own(role.forms.trips(loop)) - counter.poly - 1)
        return [each for each in claims if each.terms or each.offset < 0]


class Team:
    def __init__(self, analyses: Sequence[Analysis]) -> None:
        self.analyses, self.launch = analyses, SymbolicLaunch(analyses)
        self.chip = analyses[0].kernel.chip
        self.has_tiling = analyses[0].kernel.usable_ids is not None
        self.roles: dict[str, Role] = {}
        for analysis in sorted(analyses, key=lambda each: each.kernel.core):
            self._add_roles(analysis)
        self._frames: dict[tuple[SymbolicCore, Loop | None], Frame] = {}

    def _add_roles(self, analysis: Analysis) -> None:
        launch, kernel = self.launch, analysis.kernel
        names, count = (CUBE,), 1
        if kernel.core is Core.VECTOR:
            count = len(self.analyses)
            is_alone = aicore.FIRST_SUBBLOCK_ONLY in kernel.function.attributes
            names = VECTORS[: 1 if is_alone else count]
            # The library of Ascend C tells a lone vector core so, and PTO's does not.
            count = len(names) if self.has_tiling else count
        definitions = Definitions(analysis, launch)
        for number, name in enumerate(names):
            place = {
                LaunchValue.BLOCK_IDX: ZERO if launch.blocks.constant == 1 else launch.block.poly,
                LaunchValue.BLOCK_NUM: launch.blocks,
                LaunchValue.SUBBLOCK_IDX: Poly.of(number),
                LaunchValue.SUBBLOCK_NUM: Poly.of(count),
            }
            role = Role(name, analysis, number, ClosedForms(definitions, launch, place))
            self.roles[name] = role
            claims = [role.forms[each.claim] for each in kernel.assumptions]
            for which in (LaunchValue.BLOCK_IDX, LaunchValue.BLOCK_NUM):
                excess = role.forms[kernel.values.get(which, ZERO)] - place[which]
                claims += (excess, -excess) if which in kernel.values else ()
            for claim in claims:
                if depends_on(claim, launch.block):
                    role.assumptions.append(claim)
                else:
                    launch.assume(claim)

    @property
    def has_many_blocks(self) -> bool:
        return self.launch.blocks.constant != 1

    def any_block(self) -> Poly:
        if not self.has_many_blocks:
            return ZERO
        last = Bound(self.launch.blocks - 1)
        return self.launch.symbols.fresh(Kind.UNKNOWN, 0, [Bound(ZERO)], [last]).poly

    @cached_property
    def block(self) -> Poly:
        return self.any_block()

    @cached_property
    def later_block(self) -> Poly:
        """Said by its distance from `block`, most products cancel between the two."""
        most = Bound(self.launch.blocks - self.block - 1)
        gap = self.launch.symbols.fresh(Kind.UNKNOWN, 0, [Bound(Poly.of(1))], [most])
        return self.block + gap.poly

    def frame(self, core: SymbolicCore, loops: Sequence[Loop] = ()) -> Frame:
        key = core, loops[-1] if loops else None
        if key not in self._frames:
            self._frames[key] = (
                self.frame(core, loops[:-1]).within(loops[-1])
                if loops
                else Frame(core, self.launch, {self.launch.block: core.block})
            )
        return self._frames[key]


def flag_of_other_kind(kernel: KernelTree) -> CrossCoreOp | None:
    """Its first set or wait that needs the other kind of core. Most waits do not say which."""
    ops = (each for each in kernel.body.walk() if isinstance(each, CrossCoreOp))
    flags = {e: e.op for e in ops if isinstance(e.op, aicore.SignalOp | aicore.AwaitOp)}
    has_sets = any(each.signals for each in flags)
    for flag, op in flags.items():
        modes = (CUBE_AND_VECTORS, PAIRWISE) if flag.signals else (PAIRWISE,)
        if op.mode.value.data in modes or not has_sets:
            return flag
    return None


def teams_of(analyses: Sequence[Analysis]) -> list[list[Analysis]]:
    """The functions that come from one kernel, or the only cube and vector kernels of a module."""
    by_source: dict[object, list[Analysis]] = {}
    for each in analyses:
        by_source.setdefault(each.origin(each.kernel.function).op, []).append(each)
    teams = list(by_source.values())
    singles = [team[0] for team in teams if len(team) == 1 and team[0].kernel.usable_ids is None]
    halves = [each for each in singles if flag_of_other_kind(each.kernel)]
    if len(analyses) == 2 and len(singles) == 2 and (halves or _pass_data(*singles)):
        halves = singles
    if sorted(each.kernel.core for each in halves) != sorted(Core):
        return teams
    return [halves, *(team for team in teams if team[0] not in halves)]


def is_unnamed(argument: str) -> bool:
    return argument.removeprefix("arg").isdigit()


def _pass_data(first: Analysis, second: Analysis) -> bool:
    """Whether one reads a buffer that only the other writes, and that the author has named."""

    def buffers(analysis: Analysis, *, are_written: bool) -> set[str | None]:
        touches = (each for access in analysis.paths.operands.touches for each in access.touches)
        windows = (window for _, window, writes in touches if writes == are_written)
        return {buffer_of(analysis, each) for each in windows if each.type.space is Space.GM}

    return any(
        name and not is_unnamed(name)
        for one, other in ((first, second), (second, first))
        for name in (buffers(one, are_written=True) - buffers(other, are_written=True))
        & buffers(other, are_written=False)
    )
