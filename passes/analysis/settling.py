"""Finds an assumption that would keep two accesses apart, in the names of the kernel's arguments.

The candidates are that one access ends before the other starts, with all rounding left out, and
that a count is a multiple of a block. Each launch that z3 still finds to overlap adds the first
candidate that rules it out. What z3 does not show to be consistent and sufficient is not offered.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from math import gcd, inf
from typing import NamedTuple

from ascendir.dialects.aicore import named_arguments
from ascendir.passes.analysis.alias.guarded import GuardedOverlaps, Posed, Question
from ascendir.passes.analysis.scalar.algebra import value_of
from ascendir.passes.analysis.scalar.polynomial import ZERO, Atom, Kind, Poly, leaves_of
from ascendir.passes.analysis.scalar.solver import NoModel
from ascendir.passes.analysis.tree import KernelTree

_MOST_SEARCHES, _MOST_ROUNDS, _MOST_CASES, _MOST_TERMS = 6, 6, 8, 4
_PER_BLOCK = (4, 8, 16, 32)
_LEAST_FIELD = 1 << 8
"""A remainder by this or more comes from a narrow field, and not from rounding."""


class _Candidate(NamedTuple):
    text: str
    claims: tuple[Poly, ...]


class Settling:
    """For one kernel. One assumption often settles many pairs, so those found are tried first."""

    def __init__(
        self,
        overlaps: GuardedOverlaps,
        names: Mapping[Atom, str],
        searches: int = _MOST_SEARCHES,
        *,
        has_ends: bool = False,
    ) -> None:
        """`has_ends` says that a loop's last iteration may be the nearest, as between blocks."""
        self._overlaps, self._names = overlaps, names
        self._searches, self._has_ends = searches, has_ends
        self._found: list[list[_Candidate]] = []

    @staticmethod
    def of(kernel: KernelTree) -> "Settling":
        names: dict[Atom, str] = {}
        for name, argument in named_arguments(kernel.function).items():
            atom = kernel.values.get(argument, ZERO).atom
            if atom is not None and atom.kind is Kind.UNKNOWN:
                names.setdefault(atom, name)
        return Settling(kernel.overlaps, names)

    def assumption(self, question: Question) -> str | None:
        if (posed := self._overlaps.pose(question)) is None:
            return None
        leaves = leaves_of(posed.meet) & self._names.keys()
        related = (f for f in self._found if leaves.issuperset(leaves_of(_claims(f))))
        chosen = next((each for each in related if self._settles(posed, each)), None)
        if chosen is None and leaves and self._searches:
            self._searches -= 1
            if chosen := self._search(posed, list(self._candidates(posed, sorted(leaves)))):
                self._found.append(chosen)
        return " && ".join(each.text for each in chosen) if chosen else None

    def _settles(self, posed: Posed, chosen: Sequence[_Candidate]) -> bool:
        return self._overlaps.settles(posed, _claims(chosen))

    def _search(self, posed: Posed, candidates: Sequence[_Candidate]) -> list[_Candidate]:
        solver, chosen = self._overlaps.solver, list[_Candidate]()
        given = [*posed.both_run, *posed.fits]
        for _ in range(_MOST_ROUNDS):
            launch = solver.solve([*given, *posed.meet, *_claims(chosen)])
            if isinstance(launch, NoModel):
                break
            values = dict(launch)
            useful = (
                each
                for each in candidates
                if any(
                    c.evaluate(lambda a, known=values: value_of(a, known)) < 0 for c in each.claims
                )
                and self._overlaps.can_hold([*given, *_claims([*chosen, each])])
            )
            if (following := next(useful, None)) is None:
                return []
            chosen.append(following)
        if not (chosen and self._settles(posed, chosen)):
            return []
        for each in chosen[:-1]:
            if self._settles(posed, fewer := [other for other in chosen if other != each]):
                chosen = fewer
        return chosen

    def _candidates(self, posed: Posed, leaves: Sequence[Atom]) -> Iterator[_Candidate]:
        cases = (case for claim in posed.meet for case in self._plain(-claim - 1))
        gaps = [_reduced(each) for each in cases if 0 < len(each.terms) <= _MOST_TERMS]
        gaps = [each for each in dict.fromkeys(gaps) if _is_ordinary(each)]
        for gap in gaps:
            yield _Candidate(_spelled(gap, "<=", self._names), (gap,))
        for count, atom in product(_PER_BLOCK, leaves):
            rest = self._overlaps.algebra.mod(atom.poly, count)
            if _is_rounded(atom, posed):
                yield _Candidate(f"{self._names[atom]} % {count} == 0", (-rest,))
        for gap in (each for each in gaps if len(each.atoms) > 1):
            yield _Candidate(_spelled(gap, "==", self._names), (gap, -gap))

    def _plain(self, poly: Poly) -> list[Poly]:
        """What it may come to in named unknowns, on the nearest iterations and with no rounding."""
        terms = [self._plain_term(atoms, factor) for atoms, factor in poly.terms]
        sums = (sum(each, Poly.of(poly.offset)) for each in islice(product(*terms), _MOST_CASES))
        return list(dict.fromkeys(sums))

    def _plain_term(self, atoms: Sequence[Atom], factor: int) -> list[Poly]:
        products = [Poly.of(factor)]
        for atom in atoms:
            if atom.kind is Kind.FLOOR:
                divisor = atom.args[1].offset
                dividends = (Poly(each.terms, 0) for each in self._plain(atom.args[0]))
                wholes = ((a * b).divided(divisor) for b in dividends for a in products)
                products = [each for each in wholes if each is not None]
            else:
                products = [a * b for b in self._plain_atom(atom) for a in products][:_MOST_CASES]
        return products

    def _plain_atom(self, atom: Atom) -> list[Poly]:
        if atom in self._names:
            return [atom.poly]
        if atom.kind is Kind.MOD:
            return self._plain(atom.args[0]) if atom.args[1].offset >= _LEAST_FIELD else [ZERO]
        if atom.cases:
            return [each for case in atom.cases for each in self._plain(case)]
        least = atom.interval[0]
        ends = atom.upper[:1] if self._has_ends and atom.kind is Kind.COUNTER else ()
        lasts = [each for bound, _ in ends for each in self._plain(bound)]
        return [] if atom.args or least == -inf else [*lasts, Poly.of(int(least))]


def _claims(candidates: Sequence[_Candidate]) -> list[Poly]:
    return [claim for each in candidates for claim in each.claims]


def _is_rounded(atom: Atom, posed: Posed) -> bool:
    """Whether it is the step of an access whose size is rounded, or is rounded itself."""
    sizes = (each.size for side in (posed.first, posed.second) for each in side.dimensions)
    rounds = any(a.kind in (Kind.FLOOR, Kind.MOD) for size in sizes for a in size.closure())
    return rounds and atom in (posed.second.start - posed.first.start).leaves()


def _reduced(gap: Poly) -> Poly:
    return gap.divided(gcd(*(factor for _, factor in gap.terms))) or gap


def _is_ordinary(gap: Poly) -> bool:
    """It can hold without a count of 0, and is about no number that has wrapped."""
    return gap.interval(lambda _: (1, inf))[1] >= 0 and abs(gap.offset) < 1 << 30


def _spelled(gap: Poly, relation: str, names: Mapping[Atom, str]) -> str:
    def positive_part(poly: Poly) -> str:
        terms = [
            " * ".join([str(factor)] * (factor > 1) + [names[atom] for atom in atoms])
            for atoms, factor in poly.terms
            if factor > 0
        ]
        return " + ".join(terms + [str(poly.offset)] * (poly.offset > 0)) or "0"

    return f"{positive_part(-gap)} {relation} {positive_part(gap)}"
