"""A core's scalars as functions of the launch, its block and the iterations of its loops.

That lets one core's values be compared with another's. A value that a loop carries gets a closed
form if it is a sum, a cursor that goes round a ring, or a value of the iteration before.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from math import inf

from xdsl.ir import Operation, OpResult

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue, element_bytes
from ascendir.dialects.target import Space
from ascendir.passes.analysis.alias.footprint import SymbolicView
from ascendir.passes.analysis.cores.launch import SymbolicLaunch, buffer_of
from ascendir.passes.analysis.cores.symbols import bounds_of, depends_on
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.polynomial import ONE, ZERO, Atom, Bound, Kind, Poly, leaves_of
from ascendir.passes.analysis.tree import Access, Branch, Carried, Loop, QueueCall, Statement
from ascendir.passes.worklist import reachable

_LONGEST_RING = 16
_DEEPEST, _MOST_STEPS = 24, 2_000
"""Beyond these, a value that loops and branches hand on has no closed form."""


def _trip_count(span: int, step: int) -> int:
    return max(0, -(-span // step)) if step > 0 else 0


def address_of(window: SymbolicView) -> Poly:
    """Of its first element."""
    steps = (n * stride for n, stride in zip(window.offsets, window.strides, strict=True))
    return window.address + sum(steps, ZERO) * element_bytes(window.type.element)


class Definitions:
    """Where the atoms of one function come from."""

    def __init__(self, analysis: Analysis, launch: SymbolicLaunch) -> None:
        self.kernel = kernel = analysis.kernel
        self.places = {
            atom: which
            for which, value in (*launch.places[kernel], *((each, each) for each in LaunchValue))
            if value in kernel.values and (atom := kernel.values[value].atom)
        }
        self.nesting, self.steps_left = 0, _MOST_STEPS
        self.makers: dict[Atom, Statement] = {}
        self.addresses: dict[Operation, Poly] = {}
        """Of the loads from buffers that no core writes."""
        for each in kernel.body.walk():
            if isinstance(each, Loop):
                self.makers |= {atom: each for atom, *_ in (*each.carried, *each.results)}
            elif isinstance(each, Branch):
                self.makers |= {atom: each for atom, *_ in each.results}
            elif isinstance(each, QueueCall):
                self.makers |= dict.fromkeys(each.results, each)
            elif isinstance(each, Access) and isinstance(each.op, aicore.LoadOp):
                window = each.touches[0].window
                is_global = window.type.space is Space.GM
                if is_global and launch.is_constant_buffer(buffer_of(analysis, window)):
                    self.addresses[each.op] = address_of(kernel.lists.located(window))

    @cached_property
    def ops(self) -> dict[Atom, OpResult]:
        values = reversed(list(self.kernel.values.items()))
        return {a: v for v, poly in values if isinstance(v, OpResult) and (a := poly.atom)}

    def operands(self, atom: Atom) -> list[Poly] | None:
        """Of the op that gives an unknown. None if another core may get another result."""
        if atom not in self.ops:
            return []
        if (op := self.ops[atom].op) in self.addresses:
            return [self.addresses[op]]
        is_pure = op.dialect_name() in ("arith", "math", "builtin")
        return [self.kernel.values[each] for each in op.operands] if is_pure else None

    def _flows(self) -> Iterator[tuple[Atom, Iterable[Poly]]]:
        """Each atom with what it is computed from."""
        for each in dict.fromkeys(self.makers.values()):
            if isinstance(each, Loop | Branch):
                yield from ((atom, (*polys, each.condition)) for atom, *polys in each.results)
            if isinstance(each, Loop):
                yield from ((atom, polys) for atom, *polys in each.carried)
            elif isinstance(each, QueueCall):
                yield from ((atom, (each.state, each.slot)) for atom in each.results)
        for atom in self.ops:
            if atom.kind is Kind.UNKNOWN and atom not in self.places:
                yield atom, self.operands(atom) or ()
            elif atom.address is not None:
                yield atom, (atom.address,)

    @cached_property
    def _dependents(self) -> dict[LaunchValue, set[Atom]]:
        users = defaultdict[Atom, list[Atom]](list)
        for atom, sources in self._flows():
            for leaf in leaves_of(sources):
                users[leaf].append(atom)
        unknowns = (a for a in self.ops if a.kind is Kind.UNKNOWN and a not in self.places)
        private = [each for each in unknowns if self.operands(each) is None]
        return {
            which: set(
                reachable(
                    [*private, *(atom for atom, own in self.places.items() if own is which)],
                    users.__getitem__,
                )
            )
            for which in LaunchValue
        }

    def differs_by(self, poly: Poly) -> list[LaunchValue]:
        """The parts of a core's place on which a value may depend."""
        leaves = poly.leaves()
        return [which for which, own in self._dependents.items() if not own.isdisjoint(leaves)]


class ClosedForms:
    def __init__(
        self,
        definitions: Definitions,
        launch: SymbolicLaunch,
        place: dict[LaunchValue, Poly],
        outer: tuple[ClosedForms, Loop] | None = None,
    ) -> None:
        """With `outer`, it follows an iteration of that loop from a value that is supposed."""
        self._definitions, self._launch, self._symbols = definitions, launch, launch.symbols
        self._place, self._outer = place, outer
        self._values: dict[Atom, Poly] = {}
        self._trips: dict[Loop, Poly] = {}
        self._sums: set[Atom] = set()
        """The carried values whose form also holds after their loop's last iteration."""

    def __getitem__(self, poly: Poly) -> Poly:
        if not poly.terms:
            return poly
        for atom in poly.closure():
            if atom not in self._values:
                value = self._symbols.rebuild(atom, self.__getitem__) if atom.args else None
                self._values[atom] = self._symbols.abridged(value or self._leaf(atom))
        return poly.substitute(self._values.__getitem__)

    def trips(self, loop: Loop) -> Poly:
        if loop not in self._trips:
            self._trips[loop] = self._count_trips(loop)
        return self._trips[loop]

    def _count_trips(self, loop: Loop) -> Poly:
        counter, condition = self._launch.counter(loop.counter.depth), self[loop.condition]
        count = self._while if loop.header else self._while_non_negative
        if (trips := count(condition, counter)) is not None:
            return trips
        return self._symbols.apply(
            loop, self._instance(loop.condition, counter.depth - 1), (0, inf)
        )

    def _while(self, test: Poly, counter: Atom) -> Poly | None:
        """For a conjunction of bounds on the counter, and of tests that do not change."""
        symbols, atom = self._symbols, test.atom
        if atom and atom.kind is Kind.NON_NEGATIVE and depends_on(test, counter):
            return self._while_non_negative(atom.args[0], counter)
        if not (atom and atom.kind is Kind.SELECT and atom.args[2] == ZERO):
            return None
        fixed, moving = sorted(atom.args[:2], key=lambda each: depends_on(each, counter))
        if (trips := self._while(moving, counter)) is None:
            return None
        if not depends_on(fixed, counter):
            return symbols.select(fixed, trips, ZERO)
        return (other := self._while(fixed, counter)) and symbols.minimum(trips, other)

    def _while_non_negative(self, margin: Poly, counter: Atom) -> Poly | None:
        symbols = self._symbols
        entry = symbols.at(margin, counter, ZERO)
        step = entry - symbols.at(margin, counter, ONE)
        if margin != entry - step * counter.poly or (not step.terms and step.offset <= 0):
            return None
        if step.terms:
            return symbols.opaque(_trip_count, (entry + 1, step), [Bound(ZERO)])
        return symbols.positive_part(symbols.floor(entry + step, step.offset))

    def _instance(self, value: Poly, depth: int) -> list[Poly]:
        place = [self._place[each] for each in self._definitions.differs_by(value)]
        return [*place, *(self._launch.counter(each + 1).poly for each in range(depth))]

    def _actual(self, atom: Atom) -> Poly:
        """Whatever it is on this core in this iteration."""
        args = self._instance(atom.poly, atom.depth)
        return self._symbols.apply((self._definitions.kernel, atom), args, atom.interval)

    def _leaf(self, atom: Atom) -> Poly:
        definitions = self._definitions
        if atom in definitions.places:
            return self._place[definitions.places[atom]]
        if (value := self._launch.inputs[definitions.kernel].get(atom)) is not None:
            return value
        if atom.kind is Kind.COUNTER:
            return self._launch.counter(atom.depth).poly
        if atom.address is not None:
            return self[atom.address]
        if (maker := definitions.makers.get(atom)) is not None:
            if definitions.nesting > _DEEPEST or (definitions.steps_left <= 0 and atom.depth):
                return self._actual(atom)
            definitions.nesting += 1
            definitions.steps_left -= 1
            value = self._handed_on(atom, maker)
            definitions.nesting -= 1
            return value
        if atom not in definitions.ops or (operands := definitions.operands(atom)) is None:
            return self._actual(atom)
        result = definitions.ops[atom]
        name = result.op.name, result.index, result.type, *result.op.properties.items()
        return self._symbols.apply(name, [self[each] for each in operands], atom.sure_interval)

    def _handed_on(self, atom: Atom, maker: Statement) -> Poly:
        if self._outer:
            outer, loop = self._outer
            if maker is loop or not loop.encloses(maker):
                return outer[atom.poly]
        if isinstance(maker, Branch):
            _, then, otherwise = next(each for each in maker.results if each[0] == atom)
            return self._symbols.select(self[maker.condition], self[then], self[otherwise])
        if not isinstance(maker, Loop):
            return self._actual(atom)
        if result := next((each for each in maker.results if each.atom == atom), None):
            return self._result(maker, result)
        # Values that feed each other end their recursion here.
        self._values[atom] = actual = self._actual(atom)
        known = set(self._values)
        form = self._carried(maker, next(each for each in maker.carried if each.atom == atom))
        for each in self._values.keys() - known if form else ():
            if depends_on(self._values[each], actual.atoms[0]):
                del self._values[each]
        return form or actual

    def _result(self, loop: Loop, result: Carried) -> Poly:
        symbols, counter = self._symbols, self._launch.counter(loop.counter.depth)
        trips = self.trips(loop)
        if loop.header:
            return symbols.at(self[result.next], counter, trips)
        for atom, *values in loop.carried:
            if values == [result.first, result.next]:
                form = self[atom.poly]
                if atom in self._sums:
                    return symbols.at(form, counter, trips)
        first, last = self[result.first], symbols.at(self[result.next], counter, trips - 1)
        if last == first + (symbols.at(self[result.next], counter, ZERO) - first) * trips:
            return last
        return symbols.select(symbols.non_negative(trips - 1), last, first)

    def _carried(self, loop: Loop, carried: Carried) -> Poly | None:
        symbols, counter = self._symbols, self._launch.counter(loop.counter.depth)

        @cache
        def following(value: Poly) -> Poly:
            inner = ClosedForms(self._definitions, self._launch, self._place, (self, loop))
            inner._values[carried.atom] = value
            return inner[carried.next]

        first = self[carried.first]
        own = symbols.fresh(Kind.UNKNOWN, 0, *bounds_of(carried.atom.interval))
        if not depends_on(step := following(own.poly) - own.poly, own):
            self._sums.add(carried.atom)
            return first + self._launch.sums.before(symbols.spread(step), counter)
        low, high = first.interval()
        for length in range(2, _LONGEST_RING + 1) if low >= 0 and high < _LONGEST_RING else ():
            step = following(ZERO)
            if max(high, step.interval()[1]) < length and all(
                self._launch.are_equal(following(Poly.of(n)), symbols.mod(step + n, length))
                for n in reversed(range(length))
            ):
                self._sums.add(carried.atom)
                step = symbols.spread(symbols.unreduced(step, length))
                return symbols.mod(first + self._launch.sums.before(step, counter), length)
        if depends_on(following(own.poly), own):
            return None
        before = symbols.at(following(own.poly), counter, counter.poly - 1)
        return symbols.select(symbols.non_negative(counter.poly - 1), before, first)
