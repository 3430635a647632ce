"""Linearization: the facts about products that let z3 treat each as an unknown of its own.

z3's own search through nonlinear claims mostly runs into its limit. Addresses need little of it: a
length that is not negative, times a difference of indices, has the sign of that difference and is
at least the length. That is stated for each length and each difference that the claims speak of.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ascendir.passes.analysis.scalar.arithmetic import quotient, remainder
from ascendir.passes.analysis.scalar.polynomial import ONE, ZERO, Atom, Kind, Monomial, Poly

_MOST_LENGTHS, _MOST_PAIRS = 24, 120
"""With more, z3 would run into its limit all the same."""


def _of(monomial: Monomial) -> Poly:
    return Poly(((monomial, 1),), 0) if monomial else ONE


def _without(monomial: Monomial, factors: Monomial) -> Monomial | None:
    rest = list(monomial)
    for each in factors:
        if each not in rest:
            return None
        rest.remove(each)
    return tuple(rest)


def _cofactor(poly: Poly, length: Monomial) -> Poly:
    """What multiplies the length in it."""
    rests = ((_without(atoms, length), factor) for atoms, factor in poly.terms)
    return sum((_of(rest) * factor for rest, factor in rests if rest is not None), ZERO)


def _divisions(atoms: Sequence[Atom]) -> Iterator[tuple[Poly, ...]]:
    rests = {each.args: each.poly for each in atoms if each.function is remainder}
    for atom in (each for each in atoms if each.function in (quotient, remainder)):
        left, right = atom.args
        rest = atom.poly if atom.function is remainder else left - right * atom.poly
        unless = -left - 1, -right
        yield from ((*unless, each) for each in (atom.poly, rest, right - rest - 1))
        if atom.function is quotient and (known := rests.get(atom.args)):
            yield from ((rest - known,), (known - rest,))


def _compared(atom: Atom) -> Iterator[Poly]:
    """The differences whose signs decide its value, or bound it."""
    yield from (atom.poly - each for each in atom.cases)
    if atom.kind in (Kind.NON_NEGATIVE, Kind.ZERO):
        yield atom.args[0]
    elif atom.kind is not Kind.SELECT:
        yield from (atom.poly * scale - bound for bound, scale in (*atom.lower, *atom.upper))


def lemmas(claims: Iterable[Poly], atoms: Sequence[Atom]) -> list[tuple[Poly, ...]]:
    """Clauses, of which each has a polynomial that is not negative."""
    found = list(_divisions(atoms))
    polys = [*claims, *(arg for atom in atoms for arg in atom.args), *(c[-1] for c in found)]
    partners = defaultdict[Monomial, dict[Atom, None]](dict)
    for monomial in (each for poly in polys for each, _ in poly.terms if len(each) > 1):
        for place, atom in enumerate(monomial):
            partners[monomial[:place] + monomial[place + 1 :]][atom] = None
    if not 0 < len(partners) <= _MOST_LENGTHS:
        return found
    declared = set(atoms)
    differences = (each for atom in atoms for each in _compared(atom))
    compared = dict.fromkeys([*polys, *(e for e in differences if declared.issuperset(e.atoms))])
    products = [each for each in dict.fromkeys(polys) if any(len(a) > 1 for a, _ in each.terms)]
    pairs: dict[tuple[Monomial, Poly], None] = {}
    for length, own in partners.items():
        for each in (*(a.poly for a in own), *compared, *(_cofactor(p, length) for p in products)):
            known = sum(len(atoms) == 1 and atoms[0] in own for atoms, _ in each.terms)
            is_product = any(len(atoms) > 1 for atoms, _ in each.terms)
            if known and (known >= len(each.terms) - 1 or is_product):
                pairs[length, each if each.terms[0][1] > 0 else -each] = None
    for length, difference in sorted(pairs, key=lambda pair: len(pair[1].terms))[:_MOST_PAIRS]:
        size = _of(length)
        product, unless = size * difference, -size - 1
        found += [
            (unless, -difference - 1, product),
            (unless, difference - 1, -product),
            (unless, -difference, product - size),
            (unless, difference, -product - size),
        ]
    return found
