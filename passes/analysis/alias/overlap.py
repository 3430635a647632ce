"""The dependence test: whether two footprints share a byte. It proves that they do not, shows that
they do, or leaves it open.

Constant footprints are compared run by run. Others are apart if symbolic bounds separate them, in
one subscript or in their linearized addresses, as in Banerjee's test; or if they keep to different
residues of a stride, as in the GCD test. For a loop-carried dependence, the earlier access gets a
copy of the counter that is less than the original.

Failing a proof, it enumerates iterations in search of a witness. That is exact for a small nest
without unknowns. Unknowns are sampled, so with them "certain" means "for each sample".
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import islice, pairwise, product
from math import inf, prod
from typing import NamedTuple

from ascendir.dialects.target import Space
from ascendir.passes.analysis.alias.footprint import LARGEST_TILE, Dimension, Footprint
from ascendir.passes.analysis.scalar.algebra import Algebra, value_of
from ascendir.passes.analysis.scalar.polynomial import (
    ONE,
    ZERO,
    Atom,
    Bound,
    Interval,
    Kind,
    Poly,
    is_non_negative,
)

_MAX_RUNS, _MAX_SAMPLED_RUNS = 1 << 16, 1 << 10
_ITERATIONS_TRIED = 64
_SAMPLES = ((1031, 97), (4999, 331), (263, 13))
"""Unknown number i is tried as `first + i * second`. An overlap is shown if all samples have it."""


class Certainty(IntEnum):
    NONE = 0
    POSSIBLE = 1
    CERTAIN = 2


class Overlap(NamedTuple):
    certainty: Certainty
    common: range | None = None
    """From the first common byte to the last, where they are the same in every launch."""


APART, UNDECIDED = Overlap(Certainty.NONE), Overlap(Certainty.POSSIBLE)
Iterations = dict[Atom, Poly]
"""A number for each of some counters."""
_Pair = tuple[Footprint, Footprint, Atom | None]


class Overlaps:
    """Compares the footprints of one kernel, and remembers its answers."""

    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self._earlier_iterations: dict[Atom, dict[Atom, Poly]] = {}
        self._moved: dict[tuple[Footprint, Atom], Footprint] = {}
        self._may_overlap: dict[_Pair, bool] = {}
        self._meetings: dict[_Pair, tuple[Overlap, Iterations]] = {}
        self._separations: dict[tuple[Poly, Poly, Poly], bool] = {}
        self._bounds: dict[tuple[Poly, tuple[tuple[Atom, Poly], ...]], Poly] = {}
        self._indices: dict[tuple[Poly, int, bool], Poly] = {}

    def may_overlap(self, earlier: Footprint, later: Footprint, counter: Atom | None) -> bool:
        """The quick part of `between`: False if bounds prove the two apart."""
        if earlier.buffer != later.buffer:
            return not _are_allocated_apart(earlier, later)
        if counter is not None and earlier.depth < counter.depth:
            counter = None
        key = earlier, later, counter
        if key not in self._may_overlap:
            self._may_overlap[key] = not self._are_apart(self.moved_back(earlier, counter), later)
        return self._may_overlap[key]

    def between(self, earlier: Footprint, later: Footprint, counter: Atom | None) -> Overlap:
        """`counter` is that of the outermost loop in which the two are iterations apart, if any is.

        In GM, the two buffers must be ones that can alias.
        """
        return self.meeting(earlier, later, counter)[0]

    def meeting(
        self, earlier: Footprint, later: Footprint, counter: Atom | None
    ) -> tuple[Overlap, Iterations]:
        """A certain overlap comes with the iterations in which it was seen."""
        key = earlier, later, counter if earlier.depth or later.depth else None
        if key not in self._meetings:
            if earlier.buffer == later.buffer and earlier.is_number and later.is_number:
                self._meetings[key] = _compare_constants(earlier, later), {}
            elif not self.may_overlap(*key):
                self._meetings[key] = APART, {}
            elif earlier.buffer != later.buffer:
                self._meetings[key] = UNDECIDED, {}
            else:
                self._meetings[key] = self._search(self.moved_back(earlier, counter), later, key[2])
        return self._meetings[key]

    def always_meet(self, earlier: Footprint, later: Footprint) -> bool:
        """Whether their overlap rests on no iteration and on no unknown, so that it is final."""
        if earlier.depth or later.depth:
            return False
        is_exact = earlier.is_number and later.is_number
        is_exact &= not (earlier.is_widened or later.is_widened)
        if not is_exact and earlier.start != later.start:
            return False
        return self.between(earlier, later, None).certainty is Certainty.CERTAIN

    def moved_back(self, footprint: Footprint, counter: Atom | None) -> Footprint:
        """To an earlier iteration of that loop."""
        if counter is None or footprint.depth < counter.depth:
            return footprint
        if (footprint, counter) not in self._moved:
            moved = footprint.map(lambda poly: self.on_earlier_iteration(poly, counter))
            self._moved[footprint, counter] = moved
        return self._moved[footprint, counter]

    def on_earlier_iteration(self, poly: Poly, counter: Atom) -> Poly:
        """Values that change from iteration to iteration are other unknowns on the earlier one."""
        copies = self._earlier_iterations.setdefault(counter, {})
        for atom in poly.closure():
            if atom.args or atom.depth < counter.depth or atom in copies:
                continue
            lower, upper = (
                [Bound(self.on_earlier_iteration(bound, counter), scale) for bound, scale in bounds]
                for bounds in (atom.lower, atom.upper)
            )
            if atom == counter:
                upper.insert(0, Bound(counter.poly - 1))
            copies[atom] = self._algebra.fresh(atom.kind, atom.depth, lower, upper).poly
        return self._algebra.replace(poly, copies)

    def _are_apart(self, first: Footprint, second: Footprint) -> bool:
        if first.is_number and second.is_number:
            return not self.between(first, second, None).certainty
        if first.limits and second.limits:
            (low, high), (other_low, other_high) = first.limits, second.limits
            distance = other_low - low
            if distance != ZERO and self._separates(distance, high - low, other_high - other_low):
                return True
        if are_windows_of_one_tensor(first, second) and any(
            self._separates(b.offset - a.offset, a.size, b.size)
            for a, b in zip(first.dimensions, second.dimensions, strict=True)
        ):
            return True
        first_start, first_run = self.any_run(first, False)
        second_start, second_run = self.any_run(second, True)
        return self._separates(second_start - first_start, first_run, second_run)

    def any_run(self, footprint: Footprint, is_second: bool) -> tuple[Poly, Poly]:
        """The start of any one of its contiguous runs, and the length of each."""
        start, (strided, run) = footprint.start, footprint.runs
        for axis, (_, size, stride, _) in enumerate(strided):
            key = size, axis, is_second
            if key not in self._indices:
                index = self._algebra.fresh(Kind.UNKNOWN, 0, [Bound(ZERO)], [Bound(size - 1)])
                self._indices[key] = index.poly
            start += self._indices[key] * stride
        return start, run

    def _separates(self, distance: Poly, first_size: Poly, second_size: Poly) -> bool:
        """Whether two intervals are disjoint, when the second starts `distance` after the first."""
        key = distance, first_size, second_size
        if key not in self._separations:
            self._separations[key] = (
                is_non_negative(distance - first_size)
                or is_non_negative(-distance - second_size)
                or _interleaves(distance, first_size, second_size)
            )
        return self._separations[key]

    def _search(
        self, first: Footprint, second: Footprint, carrier: Atom | None
    ) -> tuple[Overlap, Iterations]:
        """Look for iterations on which the two overlap, whatever the unknowns are."""
        atoms = {a for each in (first, second) for poly in each.polys() for a in poly.closure()}
        counters = sorted(atom for atom in atoms if atom.kind is Kind.COUNTER)
        unknowns = sorted(a for a in atoms if not a.args and a.kind is not Kind.COUNTER)
        samples = _samples(unknowns)
        # What a loop carries from iteration to iteration is not free to be any number.
        if any(atom.kind is Kind.CARRIED for atom in (second.start - first.start).closure()):
            return UNDECIDED, {}
        ranges = [range(int(min(c.interval[1] + 1, _ITERATIONS_TRIED + 1))) for c in counters]
        everything = prod(map(len, ranges)) <= _ITERATIONS_TRIED
        few = ranges if everything else [each[:3] for each in ranges]
        aimed = _aimed(second.start - first.start, counters, samples[0])
        first, second = _filled(first), _filled(second)
        most_runs = _MAX_SAMPLED_RUNS if unknowns else _MAX_RUNS
        undecided = bool(unknowns) or not everything
        nest = _with_bounding_counters([*counters, carrier] if carrier else counters)
        for iterations in (aimed, *islice(product(*few), _ITERATIONS_TRIED)):
            overlap = APART
            for sample in samples:
                values = sample | dict(zip(counters, iterations, strict=True))
                overlap = _compare_constants(_at(first, values), _at(second, values), most_runs)
                if overlap.certainty is not Certainty.CERTAIN:
                    break
            chosen = dict(zip(counters, map(Poly.of, iterations), strict=True))
            is_news = overlap.certainty > (Certainty.POSSIBLE if undecided else Certainty.NONE)
            if not (is_news and self._may_run(nest, chosen, carrier)):
                continue
            if overlap.certainty is Certainty.CERTAIN:
                return Overlap(Certainty.CERTAIN) if unknowns else overlap, chosen
            undecided |= overlap.certainty is Certainty.POSSIBLE
        return UNDECIDED if undecided else APART, {}

    def _may_run(
        self, nest: Sequence[Atom], chosen: dict[Atom, Poly], carrier: Atom | None
    ) -> bool:
        """Whether the loops' bounds allow these iterations, and one of `carrier` before them."""
        ranges: dict[Atom, Interval] = {}
        for counter in nest:
            limits = (self._in_iterations(bound, chosen) for bound, _ in counter.upper)
            ends = (limit.interval(lambda a: ranges.get(a, a.interval))[1] for limit in limits)
            first, last = int(counter == carrier), min(ends, default=inf)
            if not first <= (chosen[counter].offset if counter in chosen else first) <= last:
                return False
            ranges[counter] = first, last
        return True

    def _in_iterations(self, bound: Poly, chosen: Iterations) -> Poly:
        key = bound, tuple((atom, chosen[atom]) for atom in bound.closure() if atom in chosen)
        if key not in self._bounds:
            self._bounds[key] = self._algebra.replace(bound, dict(key[1]))
        return self._bounds[key]


def _at(footprint: Footprint, values: dict[Atom, int]) -> Footprint:
    return footprint.map(lambda poly: Poly.of(poly.evaluate(lambda atom: value_of(atom, values))))


def _filled(footprint: Footprint) -> Footprint:
    """A size that rests on unknowns counts as its largest, as a full tile's would."""
    dimensions = tuple(
        Dimension(each.offset, Poly.of(int(largest)), each.stride, -ONE)
        if (largest := each.size.interval()[1]) <= LARGEST_TILE and rests_on_unknowns(each.size)
        else each._replace(length=-ONE)
        for each in footprint.dimensions
    )
    return Footprint(footprint.space, None, footprint.address, footprint.element, dimensions)


def _aimed(distance: Poly, counters: Sequence[Atom], sample: dict[Atom, int]) -> tuple[int, ...]:
    """Iterations that bring the two starts together, the loop with the longest stride first."""

    def measure(iterations: dict[Atom, int]) -> int:
        values = sample | dict.fromkeys(counters, 0) | iterations
        return distance.evaluate(lambda atom: value_of(atom, values))

    slopes = {counter: measure({counter: 1}) - measure({}) for counter in counters}
    iterations: dict[Atom, int] = {}
    for counter in sorted(counters, key=lambda counter: -abs(slopes[counter])):
        if slopes[counter]:
            iterations[counter] = _clamp(-measure(iterations) // slopes[counter], counter)
    return tuple(iterations.get(counter, 0) for counter in counters)


def _are_allocated_apart(first: Footprint, second: Footprint) -> bool:
    if first.space is Space.GM:
        return False
    if first.buffer and second.buffer:
        return first.buffer.generation == second.buffer.generation
    fixed, allocated = (second, first) if first.buffer else (first, second)
    return allocated.buffer is not None and fixed.hull()[1] < allocated.buffer.interval[0]


def _with_bounding_counters(counters: list[Atom]) -> list[Atom]:
    """These, and those on which their trip counts depend, outermost first."""
    found = set(counters)
    for counter in counters:
        atoms = (atom for bound, _ in counter.upper for atom in bound.closure())
        found.update(_with_bounding_counters([a for a in atoms if a.kind is Kind.COUNTER]))
    return sorted(found)


def _samples(unknowns: list[Atom]) -> list[dict[Atom, int]]:
    """Two rise and fall steeply, so that an overlap cannot rest on how two unknowns compare."""
    count = len(unknowns)
    steep = [16 << 3 * min(i, 6) for i in range(count)]
    rows = [
        *([base + step * i for i in range(count)] for base, step in _SAMPLES),
        steep,
        steep[::-1],
    ]
    return [
        {atom: _clamp(value, atom) for atom, value in zip(unknowns, row, strict=True)}
        for row in (rows if unknowns else rows[:1])
    ]


def _clamp(value: int, atom: Atom) -> int:
    return int(max(atom.interval[0], min(value, atom.interval[1])))


def rests_on_unknowns(poly: Poly) -> bool:
    return any(atom.kind is not Kind.COUNTER for atom in poly.leaves())


def _interleaves(distance: Poly, first_size: Poly, second_size: Poly) -> bool:
    """Whether the two keep to different parts of some period, as columns of a matrix do."""
    for period in sorted({abs(factor) for _, factor in distance.terms if abs(factor) > 1}):
        _, phase = distance.split(lambda _, factor, period=period: factor % period == 0)
        low, high = phase.interval()
        if high - low > 2 * period:
            continue
        for periods in sorted({int(low // period), int(high // period)}):
            within = phase - periods * period
            if is_non_negative(within - first_size) and is_non_negative(
                Poly.of(period) - within - second_size
            ):
                return True
    return False


def are_windows_of_one_tensor(first: Footprint, second: Footprint) -> bool:
    """Whether different indices mean different bytes, given that windows keep to their tensor."""
    layouts = [
        (each.address, each.element, [(d.stride, d.length) for d in each.dimensions])
        for each in (first, second)
    ]
    if layouts[0] != layouts[1] or any(
        (d.length - d.offset - d.size).interval()[1] < 0 or d.offset.interval()[1] < 0
        for d in (*first.dimensions, *second.dimensions)
    ):
        return False
    axes = [each for each in first.dimensions if each.length != ONE]
    return any(
        all(is_non_negative(a.stride - b.stride * b.length) for a, b in pairwise(order))
        and all(is_non_negative(last.stride - first.element) for last in order[-1:])
        for order in (axes, axes[::-1])
    )


def runs_of(footprint: Footprint, most: int = _MAX_RUNS) -> list[tuple[int, int]] | None:
    """Its contiguous pieces in order, or None if they are too many to list."""
    axes = sorted((each.stride.offset, each.size.offset) for each in footprint.dimensions)
    starts, run = [footprint.start.offset], footprint.element
    for stride, size in axes:
        if size <= 0:
            return []
        if 0 <= stride <= run:
            run += stride * (size - 1)
        elif len(starts) * size > most:
            return None
        else:
            starts = [index * stride + start for index in range(size) for start in starts]
    return [(start, start + run) for start in sorted(starts)]


def _compare_constants(first: Footprint, second: Footprint, most_runs: int = _MAX_RUNS) -> Overlap:
    (first_low, first_high), (second_low, second_high) = first.hull(), second.hull()
    if first_high < second_low or second_high < first_low:
        return APART
    left, right = runs_of(first, most_runs), runs_of(second, most_runs)
    if left is None or right is None:
        return UNDECIDED
    common: list[tuple[int, int]] = []
    i = j = 0
    while i < len(left) and j < len(right):
        start, stop = max(left[i][0], right[j][0]), min(left[i][1], right[j][1])
        if start < stop:
            common.append((start, stop))
        i, j = (i + 1, j) if left[i][1] < right[j][1] else (i, j + 1)
    return Overlap(Certainty.CERTAIN, range(common[0][0], common[-1][1])) if common else APART
