"""What all cores of a launch have in common: its arguments, its buffers and its count of blocks."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.target import MAX_BLOCKS, Space
from ascendir.passes.analysis.alias.footprint import SymbolicView
from ascendir.passes.analysis.alias.guarded import GuardedOverlaps
from ascendir.passes.analysis.cores.sums import Sums
from ascendir.passes.analysis.cores.symbols import Symbols, bounds_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.polynomial import ONE, ZERO, Atom, Bound, Kind, Poly, leaves_of
from ascendir.passes.analysis.scalar.sampling import has_sample
from ascendir.passes.analysis.scalar.solver import Solver
from ascendir.passes.analysis.tree import Access, KernelTree, Loop


def launch_values(kernel: KernelTree) -> Iterator[tuple[LaunchValue, SSAValue]]:
    """Each argument and op that tells a core its place in the launch."""
    for value in kernel.values:
        if isinstance(value, SSAValue) and isinstance(value.owner, aicore.LaunchValueOp):
            yield LaunchValue(value.owner.which.data), value
    for argument in kernel.function.args:
        place = aicore.attributes_of_argument(kernel.function, argument.index).get(
            aicore.ARG_LAUNCH
        )
        if isinstance(place, StringAttr) and place.data in list(LaunchValue):
            yield LaunchValue(place.data), argument


def buffer_of(analysis: Analysis, window: SymbolicView) -> str | None:
    """The name that stands for its buffer and all that may alias it. None if it may be any."""
    pointer = analysis.paths.operands.buffer(window)
    return None if pointer is None else analysis.kernel.buffers.get(pointer)


def _sizes(kernel: KernelTree) -> Iterator[Poly]:
    for each in kernel.body.walk():
        if isinstance(each, Loop):
            yield each.condition
            yield from (poly for _, *polys in (*each.carried, *each.results) for poly in polys)
        for _, window, _ in each.touches if isinstance(each, Access) else ():
            yield from (*window.place, *window.strides, *window.sizes)


class SymbolicLaunch:
    def __init__(self, analyses: Sequence[Analysis]) -> None:
        self.symbols = symbols = Symbols()
        self.sums = Sums(symbols)
        self.arguments: dict[str, Atom] = {}
        """The scalar ones. The functions of a launch share those of one name."""
        self.inputs = {each.kernel: dict[Atom, Poly]() for each in analyses}
        """What each function's atoms for its arguments stand for."""
        self.places = {each.kernel: list(launch_values(each.kernel)) for each in analyses}
        self._pointers: dict[tuple[str, bool], Atom] = {}
        sizes = {each.kernel: leaves_of(_sizes(each.kernel)) for each in analyses}
        for kernel in self.inputs:
            self._bind_arguments(kernel, sizes[kernel])
        self.written = {
            buffer_of(analysis, touch.window)
            for analysis in analyses
            for access in analysis.paths.operands.touches
            for touch in access.touches
            if touch.writes and touch.window.type.space is Space.GM
        }
        stated = (each.values.get(LaunchValue.BLOCK_NUM) for each in self.inputs)
        self.stated_blocks = next(filter(None, stated), None)
        """In the atoms of a function, if an assumption speaks of the count."""
        read = {which for own in self.places.values() for which, value in own if value.uses}
        self.is_one_block_by_default = not (self.stated_blocks or LaunchValue.BLOCK_IDX in read)
        self.knows_its_count = bool(self.stated_blocks) or LaunchValue.BLOCK_NUM in read
        """If not, it may be written for one particular number of blocks."""
        self.blocks = self._count_of_blocks()
        symbols.constants |= {*self.arguments.values(), *self.blocks.atoms}
        self.block = symbols.fresh(Kind.UNKNOWN, 0, [Bound(ZERO)], [Bound(self.blocks - 1)])
        """Stands for any core's block, as `counter` does for its iterations."""
        self.ordinal = symbols.fresh(Kind.UNKNOWN, 0)
        """For the number of a visit to some statements."""
        self.word = symbols.fresh(Kind.UNKNOWN, 0)
        """For the address of a semaphore."""
        self._counters: dict[int, Atom] = {}
        self.assumptions: list[Poly] = []

    def _bind_arguments(self, kernel: KernelTree, sizes: set[Atom]) -> None:
        own, places = self.inputs[kernel], {value for _, value in self.places[kernel]}
        arguments = aicore.named_arguments(kernel.function)
        pointers = {kernel.values[each].atom for each in arguments.values()}
        for pointer, name in kernel.buffers.items():
            key = name, pointer in pointers  # The tensors of a list have its name too.
            self._pointers.setdefault(key, self.symbols.fresh(Kind.POINTER, 0))
            own[pointer] = self._pointers[key].poly
        for name, argument in arguments.items():
            atom = kernel.values[argument].atom
            if atom is None or atom.args or atom in own or argument in places:
                continue
            if name not in self.arguments:
                self.arguments[name] = self.symbols.fresh(
                    Kind.UNKNOWN, 0, *bounds_of(atom.sure_interval)
                )
            # A value that only decides branches may be negative.
            if atom in sizes and atom.interval[0] > self.arguments[name].interval[0]:
                self.symbols.assume_at_least(self.arguments[name], int(atom.interval[0]))
            own[atom] = self.arguments[name].poly

    def _count_of_blocks(self) -> Poly:
        if self.is_one_block_by_default:
            return ONE
        low, high = self.stated_blocks.interval() if self.stated_blocks else (1, MAX_BLOCKS)
        if low == high:
            return Poly.of(int(low))
        return self.symbols.unknown(0, int(max(low, 1)), int(min(high, MAX_BLOCKS)))

    def counter(self, depth: int) -> Atom:
        if depth not in self._counters:
            self._counters[depth] = self.symbols.fresh(Kind.COUNTER, depth, [Bound(ZERO)])
        return self._counters[depth]

    def is_constant_buffer(self, name: str | None) -> bool:
        return name is not None and self.written.isdisjoint((name, None))

    def assume(self, claim: Poly) -> None:
        """Call it before any question is asked."""
        if claim.terms and claim not in self.assumptions:
            self.assumptions.append(claim)
            self.symbols.assume(claim, is_stated=True)

    def are_equal(self, left: Poly, right: Poly) -> bool:
        if not (difference := left - right).terms:
            return difference == ZERO
        differs = difference - 1, -difference - 1
        is_seen = any(has_sample([each]) for each in differs)
        return not is_seen and self.solver.refutes([differs])

    @cached_property
    def solver(self) -> Solver:
        return Solver(self.assumptions, is_linear=True)

    @cached_property
    def overlaps(self) -> GuardedOverlaps:
        return GuardedOverlaps(self.symbols, self.solver, self.assumptions)
