"""The dependence test's second line: what the guards of two accesses make of their footprints.

It is asked only about pairs that nothing orders. z3 refutes an overlap that the polynomials left
open. An overlap that they saw in each sample stays certain if both accesses can run in those
iterations, and no values of the unknowns then keep them apart.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

from ascendir.dialects.target import Space
from ascendir.passes.analysis.alias.footprint import Footprint, SymbolicView, footprint_of
from ascendir.passes.analysis.alias.overlap import (
    APART,
    UNDECIDED,
    Certainty,
    Iterations,
    Overlap,
    Overlaps,
    are_windows_of_one_tensor,
)
from ascendir.passes.analysis.scalar.algebra import Algebra
from ascendir.passes.analysis.scalar.arithmetic import quotient
from ascendir.passes.analysis.scalar.polynomial import ZERO, Atom, Kind, Poly, leaves_of
from ascendir.passes.analysis.scalar.sampling import has_sample
from ascendir.passes.analysis.scalar.solver import NoModel, Solver, bearing_on

_MOST_FITS, _MOST_DOUBTS = 12, 400


class Side(NamedTuple):
    """An access, and polynomials that are not negative where it runs."""

    window: SymbolicView
    footprint: Footprint
    conditions: tuple[Poly, ...] = ()
    """From the branches around it."""
    invariants: tuple[Poly, ...] = ()
    """From the loops around it, and from those that carry its offsets."""
    fits: tuple[Poly, ...] = ()
    """If one of these is negative, the launch has overrun a buffer already."""


class Question(NamedTuple):
    first: Side
    second: Side
    counter: Atom | None = None
    """Of the outermost loop in which the two are iterations apart."""
    trends: tuple[tuple[Poly, Poly], ...] = ()
    """In that loop, each first value is at most the second of any later iteration."""


class Posed(NamedTuple):
    """A question, with the first access on its earlier iteration. No claim is negative."""

    first: Footprint
    second: Footprint
    both_run: list[Poly]
    meet: list[Poly]
    fits: list[Poly]


class GuardedOverlaps:
    """For one kernel. Its answers hold for all graphs of the kernel's paths."""

    def __init__(self, algebra: Algebra, solver: Solver, assumptions: Sequence[Poly] = ()) -> None:
        self.algebra, self.solver, self._assumptions = algebra, solver, assumptions
        self.unguarded = Overlaps(algebra)
        self._answers: dict[Question, Overlap] = {}
        self._satisfiable: dict[tuple[Poly, ...], bool | None] = {}
        self._doubts = 0
        self._gap = algebra.unknown(0, 1)
        self._addresses: dict[Atom, Poly] = {}

    def forget_doubts(self) -> None:
        """For a new proof, which other sync may spare the pairs that stayed open."""
        self._doubts = 0

    @property
    def has_given_up(self) -> bool:
        return self._doubts >= _MOST_DOUBTS

    def refine(self, question: Question, overlap: Overlap) -> Overlap:
        """`overlap` is the unguarded answer. A final one yields only if the two never both run."""
        first, second = question.first, question.second
        is_final = self.unguarded.always_meet(first.footprint, second.footprint)
        if is_final and not (first.conditions or second.conditions):
            return overlap
        if question not in self._answers:
            if self._exclude_each_other(question):
                self._answers[question] = APART
            else:
                self._answers[question] = overlap if is_final else self._decide(question, overlap)
                self._doubts += self._answers[question] is UNDECIDED
        return self._answers[question]

    def _earlier(self, question: Question) -> Callable[[Poly], Poly]:
        if question.counter is None:
            return lambda poly: poly
        return partial(self.unguarded.on_earlier_iteration, counter=question.counter)

    def _exclude_each_other(self, question: Question) -> bool:
        """A branch that can never be taken by itself is for the exploration of paths to find."""
        first, second, counter, _ = question
        earlier = self._earlier(question)
        before, after = set(map(earlier, first.conditions)), set(second.conditions)
        leaves = leaves_of(before - after), leaves_of(after - before)
        counters = {counter, earlier(counter.poly).atom} if counter else set[Atom]()
        if leaves[0].isdisjoint(leaves[1]) and counters.isdisjoint(leaves[0] | leaves[1]):
            return False
        order = [counter.poly - earlier(counter.poly) - 1] if counter else []
        return self.can_hold([*self._guards(question), *order]) is False

    def _guards(self, question: Question) -> list[Poly]:
        first, second, _, trends = question
        earlier = self._earlier(question)
        claims = [
            *map(earlier, (*first.conditions, *first.invariants)),
            *second.conditions,
            *second.invariants,
            *(later - earlier(sooner) for sooner, later in trends),
        ]
        return list(dict.fromkeys(claims))

    def can_hold(self, claims: Sequence[Poly]) -> bool | None:
        """Whether some launch makes none of them negative. None if z3 cannot tell."""
        key = tuple(claims)
        if key not in self._satisfiable:
            if any(claim.interval()[1] < 0 for claim in claims):
                self._satisfiable[key] = False
            elif has_sample([*claims, *self._assumptions]):
                self._satisfiable[key] = True
            else:
                answer = self.solver.solve(claims)
                is_open = answer is NoModel.OPEN
                self._satisfiable[key] = None if is_open else answer is not NoModel.IMPOSSIBLE
        return self._satisfiable[key]

    def _exact(self, question: Question) -> tuple[Footprint, Footprint]:
        first, second = (
            footprint_of(window, self.algebra, widens=False) or footprint
            if footprint.is_widened
            else footprint
            for window, footprint, *_ in (question.first, question.second)
        )
        return first, second

    def _decide(self, question: Question, overlap: Overlap) -> Overlap:
        first, second = self._exact(question)
        exact, meeting = self.unguarded.meeting(first, second, question.counter)
        if not exact.certainty or (posed := self.pose(question)) is None:
            return exact
        seen = overlap if exact.certainty < overlap.certainty else exact
        is_seen = seen.certainty is Certainty.CERTAIN
        if is_seen and self._always_meet(question, posed, meeting):
            return seen
        answer = self.solver.solve([*posed.both_run, *posed.meet])
        if answer is NoModel.IMPOSSIBLE:
            return APART
        if answer is not NoModel.OPEN and _start_together(posed.first, posed.second):
            return Overlap(Certainty.CERTAIN)
        if answer is not NoModel.OPEN and is_seen:
            # The guards may leave other iterations than the first ones.
            moving = leaves_of((*posed.first.polys(), *posed.second.polys()))
            found = {
                a: Poly.of(n) for a, n in answer.items() if a in moving and a.kind is Kind.COUNTER
            }
            if found != meeting and self._always_meet(question, posed, found):
                return Overlap(Certainty.CERTAIN)
        return APART if posed.fits and self.settles(posed, ()) else UNDECIDED

    def settles(self, posed: Posed, more: Sequence[Poly]) -> bool:
        """Whether the two can run within their buffers if `more` holds, and are apart then."""
        given = [*posed.both_run, *posed.fits, *more]
        return self.solver.refutes([*given, *posed.meet]) and self.can_hold(given) is True

    def pose(self, question: Question) -> Posed | None:
        """None if nothing is known of how the two buffers lie to each other."""
        first, second = self._exact(question)
        if first.buffer != second.buffer and first.space is Space.GM:
            return None
        earlier = self._earlier(question)
        one, other = question.first.window, question.second.window
        sooner, later = one.limits(one.address), other.limits(other.address)
        limits = [sooner and (earlier(sooner[0]), earlier(sooner[1])), later]
        first = self.unguarded.moved_back(first, question.counter)
        meet = list(map(self._address, self._meet(first, second, filter(None, limits))))
        sizes = [each.size - 1 for each in (*first.dimensions, *second.dimensions)]
        if counter := question.counter:
            # Said by the iterations between them, most products cancel in the distance.
            copy, restated = earlier(counter.poly), counter.poly - self._gap
            meet = [c.substitute(lambda a: restated if a.poly == copy else a.poly) for c in meet]
            sizes += [copy - restated, restated - copy]
        atoms = {atom for claim in (*meet, *sizes) for atom in claim.closure()}
        both_run = [*sizes, *bearing_on(atoms, self._guards(question))]
        fits = [*reversed(question.second.fits), *map(earlier, reversed(question.first.fits))]
        leaves = leaves_of(meet)
        related = [
            each
            for each in map(self._address, dict.fromkeys(fits))
            if not leaves.isdisjoint(each.leaves())
        ]
        related.sort(key=lambda each: len(each.leaves() - leaves))
        return Posed(first, second, both_run, meet, related[:_MOST_FITS])

    def _address(self, poly: Poly) -> Poly:
        """With what its pointers to local memory stand for."""
        if all(atom.address is None for atom in poly.closure()):
            return poly
        for atom in poly.closure():
            if atom.address is not None and atom not in self._addresses:
                self._addresses[atom] = self._address(atom.address)
        return self.algebra.replace(poly, self._addresses)

    def _meet(
        self, first: Footprint, second: Footprint, limits: Iterable[tuple[Poly, Poly]]
    ) -> Iterator[Poly]:
        if (
            first.is_tile
            and first.buffer == second.buffer
            and are_windows_of_one_tensor(first, second)
        ):
            axes = zip(first.dimensions, second.dimensions, strict=True)
            groups = [[(d.offset, d.offset + d.size) for d in axis] for axis in axes]
        else:
            groups = [list(dict.fromkeys(limits))]
            for footprint, is_second in ((first, False), (second, True)):
                start, run = self.unguarded.any_run(footprint, is_second)
                start += footprint.buffer.poly if footprint.buffer else ZERO
                groups[0].append((start, start + run))
        # Intervals have a common point if each starts before each other one ends.
        for intervals in groups:
            yield from (end - start - 1 for (start, _), (_, end) in permutations(intervals, 2))

    def _always_meet(self, question: Question, posed: Posed, iterations: Iterations) -> bool:
        values = dict(iterations)
        first, second = (
            each.map(lambda poly: self.algebra.replace(poly, values))
            for each in (posed.first, posed.second)
        )
        given = list(posed.both_run)
        for counter, number in iterations.items():
            given += [counter.poly - number, number - counter.poly]
        is_guarded = question.first.conditions or question.second.conditions or self._assumptions
        if is_guarded and not self.can_hold(given):
            return False
        if _start_together(first, second):
            return True
        if (first.is_number and second.is_number) or _are_tiles_in_fixed_places(first, second):
            return self.unguarded.between(first, second, None).certainty is Certainty.CERTAIN
        outside = self._outside(first, second.start), self._outside(second, first.start)
        if any(all(each.interval()[1] < 0 for each in clause) for clause in outside):
            return True
        return self.solver.refutes([*given, *outside])

    def _outside(self, footprint: Footprint, byte: Poly) -> tuple[Poly, Poly]:
        """Unless one of these is not negative, the byte is one of the footprint's."""
        algebra, rest = self.algebra, byte - footprint.start
        strided, run = footprint.runs
        for _, size, stride, _ in strided:
            step = stride.constant or 0
            index = (
                algebra.floor(rest, step) if step > 0 else algebra.opaque(quotient, (rest, stride))
            )
            rest -= algebra.maximum(algebra.minimum(index, size - 1), ZERO) * stride
        return -rest - 1, rest - run


def _start_together(first: Footprint, second: Footprint) -> bool:
    return first.buffer == second.buffer and first.start == second.start


def _are_tiles_in_fixed_places(first: Footprint, second: Footprint) -> bool:
    """Such tiles are there to be filled, so one whose valid shape is unknown counts as full."""
    if not (first.is_tile and second.is_tile):
        return False
    if not (second.start - first.start).terms:
        return True
    return are_windows_of_one_tensor(first, second) and not any(
        (a.offset - b.offset).terms
        for a, b in zip(first.dimensions, second.dimensions, strict=True)
    )
