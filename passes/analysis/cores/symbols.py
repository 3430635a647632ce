"""The algebra that all cores of a launch share.

It keeps quotients, remainders and choices in a normal form, so that what two cores compute alike
comes out as one polynomial. What it cannot express is an uninterpreted function.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from ascendir.passes.analysis.scalar.algebra import Algebra
from ascendir.passes.analysis.scalar.polynomial import (
    ONE,
    ZERO,
    Atom,
    Bound,
    Interval,
    Kind,
    Poly,
    leaves_of,
)

_LONGEST_TABLE, _MOST_ATOMS = 16, 32


@dataclass(frozen=True)
class Uninterpreted:
    """Nothing is known of it but that equal arguments give equal values."""

    number: int

    def __call__(self, *args: int) -> int:
        """One of the functions that it may be, for samples."""
        return hash((self.number, *args)) % 7


def uninterpreted_in(polys: Iterable[Poly]) -> list[Atom]:
    atoms = {atom for poly in polys for atom in poly.closure()}
    return sorted(atom for atom in atoms if isinstance(atom.function, Uninterpreted))


def bounds_of(interval: Interval) -> tuple[list[Bound], list[Bound]]:
    lower, upper = ([Bound(Poly.of(int(end)))] if abs(end) < 1 << 64 else [] for end in interval)
    return lower, upper


def depends_on(poly: Poly, atom: Atom) -> bool:
    return atom in poly.closure()


def slope_of(poly: Poly, atom: Atom) -> int | None:
    """None unless it is a constant multiple of the atom, and a rest without it."""
    slope = next((factor for atoms, factor in poly.terms if atoms == (atom,)), 0)
    return None if depends_on(poly - atom.poly * slope, atom) else slope


class Symbols(Algebra):
    def __init__(self) -> None:
        super().__init__()
        self.constants: set[Atom] = set()
        """The leaves that are the same on each core and in each iteration."""
        self._functions: dict[Hashable, Uninterpreted] = {}

    def apply(self, name: Hashable, args: Sequence[Poly], interval: Interval) -> Poly:
        """The uninterpreted function of this name."""
        function = self._functions.setdefault(name, Uninterpreted(len(self._functions)))
        return self.opaque(function, tuple(args) or (ZERO,), *bounds_of(interval))

    def abridged(self, value: Poly) -> Poly:
        """What is too large to reason about becomes a function of its leaves."""
        if len(value.closure()) <= _MOST_ATOMS:
            return value
        args = [each.poly for each in sorted(value.leaves()) if each not in self.constants]
        return self.apply(value, args, value.interval())

    def at(self, poly: Poly, atom: Atom, value: Poly) -> Poly:
        return self.replace(poly, {atom: value})

    def floor(self, value: Poly, divisor: int) -> Poly:
        multiples, rest = value.split(lambda _, factor: factor % divisor == 0)
        whole = (multiples + rest.offset).divided(divisor)
        assert whole is not None
        rest = Poly(rest.terms, rest.offset % divisor)
        low, high = rest.interval(lambda atom: atom.sure_interval)
        if high - low < divisor and low // divisor == high // divisor:
            return whole + int(low // divisor)
        return whole + super().floor(rest, divisor)

    def unreduced(self, value: Poly, divisor: int) -> Poly:
        """An equal value modulo the divisor, without the remainders that make no difference."""

        def dividend(atom: Atom) -> Poly:
            if atom.kind is Kind.SELECT:
                cases = [self.unreduced(each, divisor) for each in atom.cases]
                return self.select(atom.args[0], *cases)
            is_nested = atom.kind is Kind.MOD and atom.args[1].offset % divisor == 0
            return atom.args[0] if is_nested else atom.poly

        return value.substitute(dividend)

    def mod(self, value: Poly, divisor: int) -> Poly:
        low, high = value.interval(lambda atom: atom.sure_interval)
        if low >= 0 and high < divisor:
            return value
        value = self.unreduced(value, divisor)
        return super().mod(Poly(value.terms, value.offset % divisor), divisor)

    def select(self, condition: Poly, if_true: Poly, if_false: Poly) -> Poly:
        common = Poly(tuple(term for term in if_true.terms if term in if_false.terms), 0)
        if (if_true, if_false) == (common + 1, common):
            return common + condition
        return common + super().select(condition, if_true - common, if_false - common)

    def only_if(self, condition: Poly, value: Poly) -> Poly:
        """The value or 0, term by term, so that terms still cancel."""
        terms = (self.select(condition, Poly(((m, 1),), 0), ZERO) * f for m, f in value.terms)
        return sum(terms, self.select(condition, ONE, ZERO) * value.offset)

    def spread(self, value: Poly) -> Poly:
        """With each choice at its top taken apart, as `only_if` would have built it."""

        def part(atom: Atom) -> Poly:
            if atom.kind is not Kind.SELECT:
                return atom.poly
            then, otherwise = map(self.spread, atom.cases)
            return otherwise + self.only_if(atom.args[0], then - otherwise)

        return value.substitute(part)

    def positive_part(self, value: Poly) -> Poly:
        return self.maximum(value, ZERO)

    def opaque(
        self,
        function: Callable[..., int],
        args: tuple[Poly, ...],
        lower: Sequence[Bound] = (),
        upper: Sequence[Bound] = (),
    ) -> Poly:
        if isinstance(function, Uninterpreted):
            return self._derive(Kind.OPAQUE, args, lower, upper, function)
        return self._table(function, args) or super().opaque(function, args, lower, upper)

    def _table(self, function: Callable[..., int], args: tuple[Poly, ...]) -> Poly | None:
        """z3 knows no bit operation, but one on a stage's number has only a few values."""
        atoms = {atom for arg in args for atom in arg.atoms}
        if len(atoms) != 1 or not leaves_of(args):
            return None
        (atom,) = atoms
        low, high = atom.sure_interval
        if high - low >= _LONGEST_TABLE:
            return None
        numbers = range(int(low), int(high) + 1)
        values = [function(*(arg.evaluate(lambda _, n=n: n) for arg in args)) for n in numbers]
        slope = values[1] - values[0] if len(values) > 1 else 0
        if all(value == values[0] + slope * place for place, value in enumerate(values)):
            return (atom.poly - numbers[0]) * slope + values[0]
        cases = zip(numbers, values, strict=True)
        return sum((self.zero(atom.poly - number) * value for number, value in cases), ZERO)
