"""Which scalars of a kernel choose among a few values, so that paths can tell those apart."""

from enum import IntEnum
from math import prod

from ascendir.passes.analysis.scalar.polynomial import Atom, Kind, Poly
from ascendir.passes.analysis.tree import (
    Branch,
    KernelTree,
    Loop,
    ProgramPoint,
    QueueCall,
    Statement,
)

MAX_CHOICES = 16
"""A value is followed exactly if it is one of at most this many."""
_MAX_WAYS = 5 * MAX_CHOICES
"""Counting cases on paper also counts those that no path takes, such as negative remainders."""


class Widening(IntEnum):
    """How much an exploration forgets. Each level has all the paths of the one before."""

    NONE = 0
    CHOICES = 1
    """Only choices among constants, and the branches around sync, are followed."""
    RANGES = 2
    """Ranges are dropped almost at once too."""


class Choices:
    def __init__(self, kernel: KernelTree, widening: Widening) -> None:
        self.widening = widening
        self.closed: set[Atom] = set()
        """Those that resolve to constants."""
        self.sources: dict[Atom, list[tuple[Poly, ProgramPoint]]] = {}
        """What each carried value is handed, and where."""
        self.makers: dict[Atom, Statement] = {}
        """The statement that gives each carried value."""
        self._algebra, self._tests = kernel.algebra, dict[Loop, tuple[Poly, Poly] | None]()
        self._ways: dict[Atom, int] = {}
        for statement in kernel.body.walk():
            made = _carried_by(statement)
            self.sources |= made
            self.makers |= dict.fromkeys(made, statement)

    def ways(self, poly: Poly) -> int:
        """Roughly how many cases resolving it gives: 1 if it holds no choice."""
        return prod(map(self._ways_of, poly.atoms))

    def is_choice(self, atom: Atom) -> bool:
        return self._ways_of(atom) > 1

    def is_closed(self, poly: Poly) -> bool:
        """Whether resolving it gives constants, and compares nothing on the way."""
        return all(atom.kind in (Kind.CARRIED, Kind.MOD) for atom in poly.atoms)

    def _ways_of(self, atom: Atom) -> int:
        if atom not in self._ways:
            for each in atom.poly.closure():
                if each not in self._ways:
                    ways = self._count_ways(each)
                    self._ways[each] = ways if ways <= _MAX_WAYS else 0
                    if 1 < ways <= _MAX_WAYS and self._resolves_to_constants(each):
                        self.closed.add(each)
        return self._ways[atom] or 1

    def _count_ways(self, atom: Atom) -> int:
        match atom.kind:
            case Kind.NON_NEGATIVE | Kind.ZERO:
                return 2
            case Kind.MOD if not _narrows(atom):
                is_followed = not self.widening or any(map(_steps, atom.poly.leaves()))
                return atom.args[1].offset if is_followed else 1
            case Kind.SELECT if self.widening and not self._picks_a_buffer(atom):
                return 1
            case Kind.SELECT:
                if any(self._ways[each] == 0 for case in atom.cases for each in case.atoms):
                    return _MAX_WAYS + 1
                return sum(map(self.ways, atom.cases)) + max(0, self.ways(atom.args[0]) - 2)
            case Kind.CARRIED:
                return 2 if self._is_finite(atom.poly, set(), guarded=False) else 1
            case Kind.COUNTER:
                return 1
            case _:
                return prod(map(self.ways, atom.args)) if self._resolves_to_constants(atom) else 1

    def tests_ahead(self, loop: Loop) -> tuple[Poly, Poly] | None:
        """A `while`'s next test, in the values before it and in those of the iteration that ends.

        It is given if the test is of a carried index, whose facts would else be lost on the way.
        """
        if loop not in self._tests:
            carried = {each.atom: each for each in loop.carried}
            varying = {a for a in loop.condition.leaves() if a.depth >= loop.counter.depth}
            self._tests[loop] = None
            if loop.header and varying <= carried.keys() and not all(map(self.is_choice, varying)):
                self._tests[loop] = (
                    self._algebra.replace(loop.condition, {a: c.first for a, c in carried.items()}),
                    self._algebra.replace(loop.condition, {a: c.next for a, c in carried.items()}),
                )
        return self._tests[loop]

    def is_internal(self, condition: Poly) -> bool:
        """Whether cursors and queues alone decide it."""
        return all(a.kind is Kind.CARRIED and self.is_choice(a) for a in condition.leaves())

    def _picks_a_buffer(self, select: Atom) -> bool:
        leaves = (leaf for case in select.cases for leaf in case.leaves())
        return (
            self._resolves_to_constants(select)
            or any(each.kind is Kind.POINTER for each in leaves)
            or self.is_internal(select.args[0])
        )

    def _resolves_to_constants(self, atom: Atom) -> bool:
        kinds = Kind.NON_NEGATIVE, Kind.ZERO, Kind.MOD, Kind.CARRIED
        if atom.kind in kinds and not _narrows(atom):
            return True
        return all(self.closed.issuperset(part.atoms) for part in atom.cases or atom.args)

    def _is_finite(self, poly: Poly, supposed: set[Atom], *, guarded: bool) -> bool:
        """Whether a carried value seems to cycle through a few values, as a cursor does."""
        for monomial, factor in _untoggled(poly).terms:
            for atom in monomial:
                low, high = atom.sure_interval
                if atom.kind is Kind.CARRIED:
                    if not (guarded or _untoggled(poly).atom == atom or factor == -1):
                        return False
                    if atom not in supposed:
                        supposed.add(atom)
                        sources = (source for source, _ in self.sources[atom])
                        if not all(self._is_finite(s, supposed, guarded=False) for s in sources):
                            return False
                elif atom.kind is Kind.SELECT:
                    wraps = guarded or _wraps(atom, supposed)
                    if not all(self._is_finite(c, supposed, guarded=wraps) for c in atom.cases):
                        return False
                elif _narrows(atom):
                    if not all(self._is_finite(a, supposed, guarded=True) for a in atom.args):
                        return False
                elif atom.depth > 0 and (atom.kind is Kind.COUNTER or high - low >= MAX_CHOICES):
                    return False
        return True


def _untoggled(poly: Poly) -> Poly:
    """`x`, if it is `x ^ 1`."""
    parities = (a for a in poly.atoms if a.kind is Kind.MOD and a.args[1].offset == 2)
    return next((a.args[0] for a in parities if poly == a.args[0] + 1 - a.poly * 2), poly)


def _wraps(select: Atom, cursors: set[Atom]) -> bool:
    """One that only steps or stays, up to a bound from the launch, is a loop's index."""
    tested = select.args[0].leaves()
    goes_on = all(c.offset >= 0 and (c - c.offset).atom in cursors for c in select.cases)
    is_index = goes_on and any(each.kind is Kind.UNKNOWN for each in tested)
    return not (is_index or tested.isdisjoint(cursors))


def _narrows(atom: Atom) -> bool:
    """Whether it has few values only if its arguments have, as a cast to a byte does."""
    return atom.kind is Kind.OPAQUE or (atom.kind is Kind.MOD and atom.args[1].offset > MAX_CHOICES)


def _steps(atom: Atom) -> bool:
    return atom.kind in (Kind.COUNTER, Kind.CARRIED)


def _carried_by(statement: Statement) -> dict[Atom, list[tuple[Poly, ProgramPoint]]]:
    match statement:
        case QueueCall():
            return {atom: [] for atom in statement.results}
        case Branch():
            ends = [block.points[-1] for block in statement.blocks]
            return {atom: list(zip(sides, ends, strict=True)) for atom, *sides in statement.results}
        case Loop():
            before, last = statement.before, statement.body.points[-1]
            made = {atom: [(a, before), (b, last)] for atom, a, b in statement.carried}
            for atom, first, following in statement.results:
                made[atom] = [*([] if statement.header else [(first, before)]), (following, last)]
            return made
        case _:
            return {}
