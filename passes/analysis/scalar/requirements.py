"""Decides whether an `aicore.require`, `value <= limit`, fails in a launch that the kernel is for.

An unknown count is taken to fit its limit. So a requirement fails only

1. whatever the unknowns are;
2. in the first or last iteration of the loops around it, again whatever the unknowns are;
3. in every launch that gives a loop around it three iterations, as when a tile's count lacks its
   `min`, or when a tail that follows from the trip count's own division is miscalculated;
4. where an extent is never above 0, so that as an unsigned count it wraps; or
5. where value and limit grow with the same unknowns and the value grows faster, as when a buffer's
   size lacks its `sizeof`. The unknowns are then taken to be large and aligned, so that rounding
   has no part in it. That is a guess, so values for which it fails have to be found too.

Where a path chooses between constants, each choice is judged on the paths that make it.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, product
from math import inf
from random import Random
from typing import NamedTuple

from ascendir.passes.analysis.scalar.algebra import Algebra, value_of
from ascendir.passes.analysis.scalar.polynomial import (
    ONE,
    ZERO,
    Atom,
    Bound,
    Kind,
    Poly,
    is_non_negative,
    leaves_of,
)

_ALIGNMENT = 3 * 5 << 16
_MAX_CASES = 32
_SAMPLES, _TRIES = (1024, 256, 4096, 64, 0, 1, 2, 1 << 20), 200
_TOTALS, _LEAST_SAMPLES = (0, 0, 1, 2, 1 << 14, 1 << 20, 12_345, 1_000_003), 5
_EXAMPLE = "the numbers are those of one launch"
_IN_LONG_LOOPS = f"{_EXAMPLE}. It fails whenever its loop runs three times"
WRAPS = f"{_EXAMPLE}. The count is never above 0, and wraps where it would be negative"
_BY_VALUE = (Kind.MIN, Kind.MAX, Kind.SELECT)


class Claim(NamedTuple):
    value: Poly
    limit: Poly
    guards: tuple[Poly, ...]
    """None of them is negative where the claim is made."""
    loop_bounds: tuple[Poly, ...]
    """Likewise, from the loops around it."""
    is_extent: bool
    """The limit is the room behind an address, so an unknown count does not fit one of 0."""


class Violation(NamedTuple):
    value: object
    limit: object
    is_sure: bool = True
    """False if it takes a choice which the launches that are meant may never make."""
    note: str = ""


class Requirements:
    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self._aligned: dict[Atom, Poly] = {}
        self._answers: dict[Claim, Violation | None] = {}

    def violation(self, claim: Claim) -> Violation | None:
        if claim not in self._answers:
            self._answers[claim] = self._violation(claim)
        return self._answers[claim]

    def _violation(self, claim: Claim) -> Violation | None:
        value, limit, guards, bounds, is_extent = claim
        if (value - limit).interval()[1] <= 0:
            return None
        if is_non_negative(value - limit - 1):
            return self._example(claim)
        for ends in self._iterations(value - limit, guards):
            now, most = (self._algebra.replace(each, ends) for each in (value, limit))
            if ends and is_non_negative(now - most - 1):
                return self._example(claim._replace(value=now, limit=most))
            conditions = tuple(self._algebra.replace(guard, ends) for guard in guards)
            if is_extent and (
                found := self._in_long_loops(chosen := Claim(now, most, conditions, bounds, True))
                or self._in_derived_tail(chosen)
            ):
                return found
            if is_extent and now.terms and is_non_negative(-now):
                if below := self._witness(Claim(-now, ZERO, conditions, (), True)):
                    room = "fewer" if most.terms else most.offset
                    return Violation(-below[0] % (1 << 32), room, False, WRAPS)
            runs = tuple(self._algebra.replace(bound, ends) for bound in bounds)
            if found := self._outgrows(Claim(now, most, conditions, runs, is_extent), limit):
                return found
        return None

    def _in_long_loops(self, claim: Claim) -> Violation | None:
        """The iteration is chosen in its value and its guards, but not in its loops' bounds."""
        excess = claim.value - claim.limit
        # Of two values in a buffer's size one may be small, as an element's is.
        for bound in claim.loop_bounds if len(claim.limit.leaves()) < 2 else ():
            counters = [each for each in bound.closure() if each.kind is Kind.COUNTER]
            third = self._algebra.replace(bound, dict.fromkeys(counters, Poly.of(2)))
            totals = [a for (a, *more), factor in third.terms if factor == 1 and not more]
            total = next((a for a in totals if not a.args and a in excess.closure()), None)
            if (
                len(counters) != 1
                or total is None
                or total in leaves_of([claim.limit, *claim.guards])
            ):
                continue
            # Only what sizes the buffer is taken to be large: any other count may fit it.
            values = {a: self._align(a.poly) for a in claim.limit.leaves()}
            least = self._algebra.replace(total.poly - third, dict(values))
            values[total] = least + self._algebra.unknown(0, 0)
            if is_non_negative(self._algebra.replace(excess, values) - 1):
                if numbers := self._witness(claim._replace(loop_bounds=(third,))):
                    return Violation(*numbers, note=_IN_LONG_LOOPS)
        return None

    def _in_derived_tail(self, claim: Claim) -> Violation | None:
        """The loop divides a total by the buffer's size, and the count adds no unknown."""
        sizes, atoms = claim.limit.leaves(), set(claim.value.closure())
        for bound in claim.loop_bounds if len(sizes) == 1 else ():
            counters = [each for each in bound.closure() if each.kind is Kind.COUNTER]
            third = self._algebra.replace(bound, dict.fromkeys(counters, Poly.of(2)))
            quotients = (a for a in third.atoms if a.kind is Kind.OPAQUE and a in atoms)
            is_derived = any(a.args[1:] and a.args[1].leaves() == sizes for a in quotients)
            if is_derived and claim.value.leaves() <= third.leaves():
                outcomes = list(_sampled(claim._replace(loop_bounds=(third,)), sizes))
                if len(outcomes) >= _LEAST_SAMPLES and all(a > b for a, b in outcomes):
                    return Violation(*outcomes[0], note=_IN_LONG_LOOPS)
        return None

    def _example(self, claim: Claim) -> Violation:
        numbers = self._witness(claim._replace(guards=(), loop_bounds=())) or ("some", "fewer")
        is_fixed = not (claim.value.terms or claim.limit.terms)
        return Violation(*numbers, note="" if is_fixed else f"{_EXAMPLE}: it fails in all")

    def _witness(self, claim: Claim) -> tuple[int, int] | None:
        """The value and the limit in a launch for which the claim fails."""
        conditions = *claim.guards, *claim.loop_bounds
        polys = claim.value, claim.limit, *conditions
        leaves = sorted(leaves_of(polys))
        random = Random(0)
        for attempt in range(_TRIES if leaves else 1):
            values: dict[Atom, Poly] = {}
            for atom in leaves:
                first = 0 if atom.kind is Kind.COUNTER else _SAMPLES[0]
                number = random.choice(_SAMPLES) if attempt else first
                values[atom] = Poly.of(int(max(atom.interval[0], min(number, atom.interval[1]))))
            value, limit, *held = (self._algebra.replace(poly, values).offset for poly in polys)
            if value > limit and min(held, default=0) >= 0:
                return value, limit
        return None

    def _iterations(self, excess: Poly, guards: Sequence[Poly]) -> Iterator[dict[Atom, Poly]]:
        """The loops' first and last iterations, where no branch may keep the op out of them."""
        counters = [atom for atom in excess.closure() if atom.kind is Kind.COUNTER]
        ends = [[ZERO, *(bound for bound, _ in counter.upper)] for counter in counters]
        for chosen in islice(product(*ends), _MAX_CASES):
            values: dict[Atom, Poly] = {}
            for counter, end in zip(counters, chosen, strict=True):
                values[counter] = self._algebra.replace(end, values)
            varying = (guard for guard in guards if _varies_with(guard, counters))
            runs = (self._algebra.replace(b, values) for c in counters for b, _ in c.upper)
            if all(bound.interval()[1] >= 0 for bound in runs) and all(
                is_non_negative(self._algebra.replace(guard, values)) for guard in varying
            ):
                yield values

    def _outgrows(self, claim: Claim, size: Poly) -> Violation | None:
        """`size` is the limit before an iteration was chosen."""
        value, limit, guards, bounds, is_extent = claim
        atoms = set((value - limit).closure())
        # Against a fixed limit only a choice of constants counts, and alignment would only pick
        # one remainder.
        kinds = {atom.kind for atom in atoms}
        has_choice = not kinds.isdisjoint(_BY_VALUE)
        if not (is_extent or size.terms) and atoms and (Kind.MOD in kinds or not has_choice):
            return None
        is_sure = not has_choice and all(atoms.isdisjoint(guard.closure()) for guard in guards)
        value, limit, scaled = map(self._align, (value, limit, size))
        # A remainder that may not be 0 is so only because of the alignment.
        if not is_extent and size.terms and not scaled.terms and scaled.offset <= 0:
            return None
        conditions = [self._align(guard) for guard in guards]
        if any(each.interval()[1] < 0 for each in (*conditions, *map(self._align, bounds))):
            return None
        sized_by = {atom for term, factor in scaled.terms if factor > 0 for atom in term}
        has_no_room = is_extent and _has_no_negative_part(-limit)
        for case in self._full_sizes(value, limit, conditions):
            excess = case - limit
            is_related = has_no_room or sized_by.issuperset(excess.atoms)
            if is_related and excess != ZERO and _has_no_negative_part(excess):
                numbers = self._witness(claim)
                return numbers and Violation(*numbers, is_sure, _cause(case, limit))
        return None

    def _align(self, poly: Poly) -> Poly:
        for atom in poly.closure():
            is_free = not atom.args or atom.kind is Kind.OPAQUE
            if is_free and atom.interval[1] == inf and atom not in self._aligned:
                multiple = self._algebra.fresh(Kind.UNKNOWN, 0, [Bound(ONE)])
                self._aligned[atom] = multiple.poly * _ALIGNMENT
        return self._algebra.replace(poly, self._aligned)

    def _full_sizes(self, value: Poly, limit: Poly, guards: Sequence[Poly]) -> Iterator[Poly]:
        """`min(rest, tile)` and `is_last ? tail : tile` are each a full tile in some launch."""
        shared = set(limit.closure())
        # A guard on the same unknowns may have settled the condition, and so may the limit's own.
        settled = leaves_of(guards)
        settled.update(a for each in shared if each.cases for a in each.args[0].closure())
        choices = [
            atom
            for atom in value.closure()
            if (atom.kind is Kind.MIN and atom not in shared)
            or (
                atom.kind is Kind.SELECT
                and settled.isdisjoint(atom.args[0].closure())
                # One that asks only about its own cases, such as their sign, is not free.
                and atom.args[0].leaves() - leaves_of(atom.cases)
            )
        ]
        for chosen in islice(product(*(atom.cases for atom in choices)), _MAX_CASES):
            values: dict[Atom, Poly] = {}
            for atom, case in zip(choices, chosen, strict=True):
                values[atom] = self._algebra.replace(case, values)
            yield self._algebra.replace(value, values)


def _sampled(claim: Claim, sizes: Collection[Atom]) -> Iterator[tuple[int, int]]:
    """The value and the limit in launches with aligned sizes, and totals that they may divide."""
    conditions, random = (*claim.guards, *claim.loop_bounds), Random(0)
    leaves = sorted(leaves_of((claim.value, claim.limit, *conditions)))
    for _ in range(_TRIES):
        values: dict[Atom, int] = {}
        for atom in leaves:
            number = random.choice(_SAMPLES[:4] if atom in sizes else _TOTALS)
            values[atom] = int(max(atom.interval[0], min(number, atom.interval[1])))
        known = partial(value_of, values=values)
        if all(each.evaluate(known) >= 0 for each in conditions):
            yield claim.value.evaluate(known), claim.limit.evaluate(known)


def fails_on_a_choice(excess: Poly, sources: Mapping[Atom, Sequence[Poly]]) -> bool:
    """Whether some choice among constants makes it positive, so that the paths are worth asking."""
    return any(value > 0 for value in _constants(excess, sources))


def _constants(poly: Poly, sources: Mapping[Atom, Sequence[Poly]]) -> set[int]:
    """The constants that it may be. It takes no heed of which choices go together."""
    known: dict[Atom, list[int]] = {}

    def of_poly(each: Poly) -> set[int]:
        atoms = each.atoms
        choices = islice(product(*map(of_atom, atoms)), _MAX_CASES)
        values = (dict(zip(atoms, map(Poly.of, chosen), strict=True)) for chosen in choices)
        return {each.substitute(value.__getitem__).offset for value in values}

    def of_atom(atom: Atom) -> list[int]:
        if atom not in known:
            cases = atom.cases if atom.kind is Kind.SELECT else _origins(atom, sources)
            is_stage = atom.kind is Kind.MOD and all(
                each.kind is Kind.COUNTER for each in atom.args[0].closure()
            )
            known[atom] = sorted({value for case in cases for value in of_poly(case)})
            if is_stage or atom.kind in (Kind.NON_NEGATIVE, Kind.ZERO):
                known[atom] = [int(end) for end in atom.interval]
        return known[atom]

    return of_poly(poly)


def _origins(atom: Atom, sources: Mapping[Atom, Sequence[Poly]]) -> list[Poly]:
    """The values that loops and branches hand on unchanged until they are this one."""
    pending, seen, found = list(sources.get(atom, ())), {atom}, dict[Poly, None]()
    while pending:
        inner = (source := pending.pop()).atom
        if inner is not None and inner.kind in (Kind.CARRIED, Kind.SELECT):
            pending += () if inner in seen else inner.cases or sources.get(inner, ())
            seen.add(inner)
        elif not any(each.kind is Kind.CARRIED for each in source.closure()):
            found[source] = None
    return list(found)


def _varies_with(guard: Poly, counters: Sequence[Atom]) -> bool:
    depth = min((counter.depth for counter in counters), default=inf)
    return guard.depth >= depth


def _has_no_negative_part(poly: Poly) -> bool:
    return poly.offset >= 0 and all(factor > 0 for _, factor in poly.terms)


def _cause(value: Poly, limit: Poly) -> str:
    if not (value.terms or limit.terms):
        return ""
    factor = value.terms[0][1] // limit.terms[0][1] if value.terms and limit.terms else 0
    if factor > 1 and (limit * factor).terms == value.terms:
        return f"{_EXAMPLE}. It is {factor} times too much for any size: is a sizeof missing?"
    return f"{_EXAMPLE}. It fails for every large size"
