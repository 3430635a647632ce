"""A dependence test for offsets in mixed radix, such as `(i * blocks + block) * tile`.

If a distance is `unit * high + low`, and no `low` can make up for a whole unit, then two accesses
meet only where `high` is 0. That is delinearization. It takes the products away that z3 is weak at.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from math import gcd

from ascendir.passes.analysis.scalar.polynomial import ONE, Atom, Monomial, Poly, is_non_negative

IsIndex = Callable[[Atom], bool]


def conditions_to_meet(distance: Poly, sizes: tuple[Poly, Poly], is_index: IsIndex) -> list[Poly]:
    """None is negative if the second interval, which starts `distance` later, meets the first."""
    first, second = sizes
    for unit in _units(distance, is_index):
        high, low = _divided(distance, unit)
        if all(map(is_non_negative, (unit + low - first, unit - low - second, unit))):
            return [
                *conditions_to_meet(high, (ONE, ONE), is_index),
                *conditions_to_meet(low, sizes, is_index),
            ]
    return [first - distance - 1, second + distance - 1]


def _units(distance: Poly, is_index: IsIndex) -> Iterator[Poly]:
    """What multiplies each block's or iteration's number, the longest first."""
    found: dict[tuple[Monomial, int], None] = {}
    for atoms, factor in distance.terms:
        if any(map(is_index, atoms)):
            found[tuple(each for each in atoms if not is_index(each)), abs(factor)] = None
    for atoms, _ in list(found):
        found[atoms, gcd(*(factor for own, factor in found if own == atoms))] = None
    for atoms, factor in sorted(found, key=lambda each: (len(each[0]), each[1]), reverse=True):
        if atoms or factor > 1:
            yield Poly(((atoms, factor),), 0) if atoms else Poly.of(factor)


def _divided(distance: Poly, unit: Poly) -> tuple[Poly, Poly]:
    ((divisor, scale),) = unit.terms or (((), unit.offset),)
    whole, low = distance.split(
        lambda atoms, f: not (f % scale or Counter(divisor) - Counter(atoms))
    )
    high = Poly.of(0)
    for atoms, factor in whole.terms:
        rest = tuple((Counter(atoms) - Counter(divisor)).elements())
        high += Poly(((rest, factor // scale),), 0) if rest else Poly.of(factor // scale)
    return high, low
