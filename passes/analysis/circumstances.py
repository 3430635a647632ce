"""What is known where an access runs: its guards, and which way the loops move its offsets.

A carried value that never falls, such as `offset += length`, is at least its first value, and at
least what any earlier iteration handed on. That keeps the pieces apart that it steps over.
Two that change by opposite amounts, such as an offset and a rest, keep their sum. One that changes
only in the last iteration, such as a length that becomes the tail's, has its first value in all.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache

from ascendir.dialects.aicore import Instruction
from ascendir.dialects.target import Space
from ascendir.passes.analysis.alias.footprint import Footprint, SymbolicView
from ascendir.passes.analysis.alias.guarded import Question, Side
from ascendir.passes.analysis.scalar.polynomial import Atom, Kind, Poly, is_non_negative
from ascendir.passes.analysis.tree import (
    Access,
    Block,
    Branch,
    Carried,
    Group,
    KernelTree,
    Loop,
    Statement,
)

Place = tuple[Access, SymbolicView, Footprint]
_Claims = tuple[Poly, ...]
_MOST_CARRIED = 16


class Circumstances:
    def __init__(self, kernel: KernelTree) -> None:
        self._kernel = kernel
        self._guards: dict[Block, tuple[_Claims, _Claims]] = {kernel.body: ((), ())}
        self._directions: dict[Atom, int] = {}
        self._conserved = cache(_conserved)
        self._steady: dict[Atom, bool] = {}

    def question(self, earlier: Place, later: Place, carrier: Loop | None) -> Question:
        """`carrier` is the outermost loop in which the two are iterations apart."""
        first, second = self._side(*earlier), self._side(*later)
        counter = carrier.counter if carrier else None
        if first.footprint.is_constant and second.footprint.is_constant:
            return Question(first, second, counter)
        moving = self._carried_in((*first.footprint.polys(), *second.footprint.polys()))
        if not moving:
            return Question(first, second, counter)
        first, second = (
            side._replace(invariants=(*side.invariants, *self._lemmas(moving, place[0].block)))
            for side, place in ((first, earlier), (second, later))
        )
        trends = [
            (each.next * way, each.atom.poly * way)
            for each in (carrier.carried if carrier else ())
            if carrier and each.atom in moving and (way := self._direction(carrier, each))
        ]
        if carrier and carrier.header and (goes_on := self._goes_on(carrier)) is not None:
            first = first._replace(invariants=(*first.invariants, goes_on))
        return Question(first, second, counter, tuple(trends))

    def beyond_guards(self, access: Access, window: SymbolicView) -> tuple[_Claims, _Claims]:
        """What is known of the carried values in its place, and what is taken to fit."""
        moving = self._carried_in((*window.place, *window.sizes))
        return tuple(self._lemmas(moving, access.block)), access.fits

    def _goes_on(self, loop: Loop) -> Poly | None:
        """It is not negative in an iteration that another follows, so no `break` was taken."""
        following = {each.atom: each.next for each in loop.carried}
        following[loop.counter] = loop.counter.poly + 1
        if any(a.depth >= loop.counter.depth for a in loop.condition.leaves() - following.keys()):
            return None
        return self._kernel.algebra.replace(self._guards_of(loop.body)[1][-1], following)

    def _side(self, access: Access, window: SymbolicView, footprint: Footprint) -> Side:
        fits = (*access.fits, *self._alignment(access, footprint))
        return Side(window, footprint, *self._guards_of(access.block), fits)

    def _alignment(self, access: Access, footprint: Footprint) -> _Claims:
        """A launch that breaks it has a fault of its own, which a run reports."""
        is_free = not isinstance(op := access.op, Instruction) or op.moves_no_data
        is_free |= any(each.view.unaligned is not None for each in access.touches)
        if footprint.space is not Space.UB or is_free:
            return ()
        alignment = self._kernel.chip.memories[Space.UB].alignment
        rest = self._kernel.algebra.mod(footprint.address, alignment)
        return (-rest,) if rest.terms else ()

    def _guards_of(self, block: Block) -> tuple[_Claims, _Claims]:
        """Those of the branches around it, and those of the counted loops."""
        if block not in self._guards:
            parent = block.parent
            assert parent is not None
            conditions, bounds = self._guards_of(parent.block)
            if isinstance(parent, Branch):
                conditions += (parent.condition - 1 if block is parent.then else -parent.condition,)
            elif isinstance(parent, Loop) and block is parent.body:
                bounds += (parent.condition - 1 if parent.header else parent.condition,)
            self._guards[block] = conditions, bounds
        return self._guards[block]

    @cached_property
    def _definitions(self) -> dict[Atom, tuple[Statement, Poly, Poly]]:
        """Of each carried value: the branch or loop, and the two values that it comes from."""
        found: dict[Atom, tuple[Statement, Poly, Poly]] = {}
        for each in self._kernel.body.walk():
            if isinstance(each, Branch | Loop):
                values = (*each.results, *(each.carried if isinstance(each, Loop) else ()))
                found |= {atom: (each, one, other) for atom, one, other in values}
        return found

    def _carried_in(self, polys: Iterable[Poly]) -> list[Atom]:
        """With those that they come from, the nearest first."""
        found: list[Atom] = []
        unread = list(polys)
        for poly in unread:
            for atom in poly.closure():
                is_new = atom.kind is Kind.CARRIED and atom not in found
                if is_new and atom in self._definitions and len(found) < _MOST_CARRIED:
                    found.append(atom)
                    unread += self._definitions[atom][1:]
        return found

    def _lemmas(self, atoms: Iterable[Atom], at: Block) -> Iterator[Poly]:
        """None names a value of a loop that `at` is not in, since that loop may not run."""
        for atom in atoms:
            statement, first, last = self._definitions[atom]
            scope = (*statement.block.loops, statement)[: atom.depth]
            if scope != at.loops[: atom.depth]:
                continue
            if isinstance(statement, Branch):
                value = self._kernel.algebra.select(statement.condition, first, last)
                yield from (atom.poly - value, value - atom.poly)
            elif isinstance(statement, Loop) and (carried := _source(statement, atom, first, last)):
                gain = atom.poly - carried.first
                if atom == carried.atom:
                    for zero in self._conserved(statement)[atom]:
                        yield from (zero, -zero)
                if atom == carried.atom and self._is_steady(statement, carried):
                    yield from (gain, -gain)
                elif way := self._direction(statement, carried):
                    yield gain * way
                    if atom != carried.atom and _is_in_body(at, statement):
                        yield (atom.poly - carried.next) * way

    def _in_iteration(self, loop: Loop, change: Poly) -> list[Poly]:
        """What holds at the end of an iteration, of all but the loop's own carried values."""
        inner = [
            each
            for each in self._carried_in([change])
            if (owner := self._definitions[each][0]) is not loop and loop.encloses(owner)
        ]
        conditions, bounds = self._guards_of(loop.body)
        return [*conditions, *bounds, *self._lemmas(inner, loop.body), *_fits_at_end(loop.body)]

    def _is_steady(self, loop: Loop, carried: Carried) -> bool:
        """Whether each iteration that is not the last hands on the first value."""
        atom, change = carried.atom, carried.next - carried.first
        if atom not in self._steady:
            is_choice = any(each.cases or each.kind is Kind.CARRIED for each in change.atoms)
            self._steady[atom] = False
            if is_choice and atom not in change.atoms and (goes_on := self._goes_on(loop)):
                gain = atom.poly - carried.first
                given = [*self._in_iteration(loop, change), goes_on, gain, -gain]
                self._steady[atom] = self._kernel.solver.refutes(
                    [*given, (change - 1, -change - 1)]
                )
        return self._steady[atom]

    def _direction(self, loop: Loop, carried: Carried) -> int:
        """1 if it never falls, -1 if it never rises, and else 0."""
        atom, change = carried.atom, carried.next - carried.atom.poly
        if atom not in self._directions:
            self._directions[atom] = 0
            given = self._in_iteration(loop, change)
            for way in (1, -1):
                if is_non_negative(change * way) or self._kernel.solver.refutes(
                    [*given, -change * way - 1]
                ):
                    self._directions[atom] = way
                    break
        return self._directions[atom]


@lru_cache(maxsize=1)
def circumstances_of(kernel: KernelTree) -> Circumstances:
    """All slices of the kernel at hand share them."""
    return Circumstances(kernel)


def _source(loop: Loop, atom: Atom, first: Poly, last: Poly) -> Carried | None:
    """The carried value that an atom is, or is the last of."""
    for each in loop.carried:
        is_result = last == each.atom.poly if loop.header else (first, last) == each[1:]
        if each.atom == atom or (is_result and atom.depth < each.atom.depth):
            return each
    return None


def _conserved(loop: Loop) -> dict[Atom, list[Poly]]:
    """For each carried value, sums with others that are 0 in every iteration."""
    by_change = defaultdict[Poly, list[Carried]](list)
    for each in loop.carried:
        by_change[each.next - each.atom.poly].append(each)
    return {
        own.atom: [
            other.atom.poly - other.first - (own.atom.poly - own.first) * sign
            for sign in (1, -1)
            for other in by_change.get(change * sign, ())
            if other != own
        ]
        for change, alike in by_change.items()
        for own in alike
    }


def _is_in_body(block: Block, loop: Loop) -> bool:
    return loop.body.points[0].position <= block.points[0].position < loop.after.position


def _fits_at_end(block: Block) -> _Claims:
    for each in reversed(block.statements):
        if isinstance(each, Access):
            return each.fits
        if isinstance(each, Group) and (fits := _fits_at_end(each.body)):
            return fits
    return ()
