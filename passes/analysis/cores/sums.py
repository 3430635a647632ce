"""Closed forms of sums over a loop's iterations, by finite calculus.

It finds an antidifference F of the summand f, for which F(i + 1) - F(i) = f(i). A summand is split
at its thresholds and by its periods until it is linear. Any other sum is an uninterpreted
function, which is the same for equal summands.
"""

from math import inf

from ascendir.passes.analysis.cores.symbols import Symbols, depends_on, slope_of
from ascendir.passes.analysis.scalar.polynomial import ONE, ZERO, Atom, Kind, Monomial, Poly

_LONGEST_PERIOD, _MOST_STEPS = 48, 200
_THRESHOLDS = Kind.NON_NEGATIVE, Kind.ZERO, Kind.MIN, Kind.MAX
_PERIODIC = Kind.FLOOR, Kind.MOD


class _NoClosedForm(Exception):
    pass


def _tested(atom: Atom) -> Poly:
    """What a threshold compares with 0, or a period divides."""
    return atom.args[0] - atom.args[1] if atom.kind in (Kind.MIN, Kind.MAX) else atom.args[0]


def _varies(monomial: Monomial, counter: Atom) -> bool:
    """Whether it does so other than as a polynomial in the counter."""
    return any(atom.args and depends_on(atom.poly, counter) for atom in monomial)


def _varying(poly: Poly, counter: Atom) -> Poly:
    return poly.split(lambda monomial, _: _varies(monomial, counter))[0]


def _innermost(poly: Poly, counter: Atom) -> list[Atom]:
    """The thresholds and then the periods whose arguments are polynomials in the counter."""
    found = [
        atom
        for atom in poly.closure()
        if atom.kind in (*_THRESHOLDS, *_PERIODIC)
        and depends_on(_tested(atom), counter)
        and not _varying(_tested(atom), counter).terms
    ]
    return sorted(found, key=lambda atom: atom.kind in _PERIODIC)


class Sums:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols, self._steps = symbols, 0
        self._known: dict[tuple[Poly, Atom], Poly] = {}

    def before(self, summand: Poly, counter: Atom) -> Poly:
        """The sum over the iterations before the counter's."""
        if (summand, counter) not in self._known:
            self._steps = _MOST_STEPS
            try:
                total = self._antidifference(summand, counter)
                total -= self._symbols.at(total, counter, ZERO)
            except _NoClosedForm:
                total = self._named(summand, counter)
            self._known[summand, counter] = total
        return self._known[summand, counter]

    def _named(self, summand: Poly, counter: Atom) -> Poly:
        """Term by term, so that sets and waits under one condition share a function."""
        varying, fixed = summand.split(lambda m, _: any(depends_on(a.poly, counter) for a in m))
        total = fixed * counter.poly
        for monomial, factor in varying.terms:
            term = Poly(((monomial, 1),), 0)
            args = [leaf.poly for leaf in sorted(term.leaves())]
            least = 0 if term.interval()[0] >= 0 else -inf
            total += self._symbols.apply(("sum", term, counter), args, (least, inf)) * factor
        return total

    def _antidifference(self, summand: Poly, counter: Atom) -> Poly:
        self._steps -= 1
        if not _varying(summand, counter).terms:
            return self._of_polynomial(summand, counter)
        for atom in _innermost(summand, counter) if self._steps > 0 else ():
            if atom.kind in _PERIODIC and atom.args[1].offset <= _LONGEST_PERIOD:
                return self._by_residue(summand, counter, atom.args[1].offset)
            if atom.kind in _THRESHOLDS and (slope := slope_of(_tested(atom), counter)):
                return self._piecewise(summand, counter, atom, slope)
        raise _NoClosedForm

    def _of_polynomial(self, summand: Poly, counter: Atom) -> Poly:
        fixed = self._symbols.at(summand, counter, ZERO)
        slope = self._symbols.at(summand, counter, ONE) - fixed
        if summand != fixed + slope * counter.poly:
            raise _NoClosedForm
        pairs = counter.poly * (counter.poly - 1)
        rising = slope * self._symbols.floor(pairs, 2) if slope != ZERO else ZERO
        return fixed * counter.poly + rising

    def _by_residue(self, summand: Poly, counter: Atom, period: int) -> Poly:
        symbols, total = self._symbols, ZERO
        turn = symbols.fresh(Kind.UNKNOWN, 0)
        for residue in range(period):
            part = symbols.at(summand, counter, turn.poly * period + residue)
            turns = symbols.floor(counter.poly + (period - 1 - residue), period)
            total += symbols.at(self._antidifference(part, turn), turn, turns)
        return total

    def _piecewise(self, summand: Poly, counter: Atom, atom: Atom, slope: int) -> Poly:
        symbols, tested = self._symbols, _tested(atom)
        if atom.kind is Kind.ZERO:
            steps = symbols.non_negative(tested) - symbols.non_negative(tested - 1)
            return self._antidifference(symbols.at(summand, atom, steps), counter)
        # Its values where the test is negative, and where it is not.
        sides = {Kind.MIN: atom.args, Kind.MAX: atom.args[::-1]}.get(atom.kind, (ZERO, ONE))
        if slope < 0:
            tested, slope, sides = -tested - 1, -slope, sides[::-1]
        first = -symbols.floor(tested - counter.poly * slope, slope)
        beyond = symbols.positive_part(counter.poly - first)
        early, late = (self._antidifference(symbols.at(summand, atom, s), counter) for s in sides)
        return symbols.at(early, counter, counter.poly - beyond) + symbols.at(
            late, counter, first + beyond
        )
