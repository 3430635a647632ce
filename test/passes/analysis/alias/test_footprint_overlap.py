"""The overlap test against sets of bytes, in every iteration of a small nest of two loops."""

from functools import cache
from itertools import product
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xdsl.dialects.builtin import IntegerType

from ascendir.dialects.aicore import ViewType
from ascendir.dialects.target import Space
from ascendir.passes.analysis.alias.footprint import SymbolicView, footprint_of
from ascendir.passes.analysis.alias.overlap import Certainty, Overlaps
from ascendir.passes.analysis.scalar.algebra import Algebra
from ascendir.passes.analysis.scalar.polynomial import ZERO, Bound, Kind, Poly

SEEDED = settings(derandomize=True, deadline=None, max_examples=60)
CARRIERS = (None, "i", "j")
TERMS = {
    "i": lambda n, i, j: i,
    "j": lambda n, i, j: j,
    "i % 2": lambda n, i, j: i % 2,
    "(i + j) % 3": lambda n, i, j: (i + j) % 3,
    "i // 2": lambda n, i, j: i // 2,
    "min(i, 1)": lambda n, i, j: min(i, 1),
    "n": lambda n, i, j: n,
}


class Nest(NamedTuple):
    """`for i < outer: for j < inner`, or `j <= i` without `inner`. The argument n is 0 to 2."""

    outer: int
    inner: int | None

    def points(self):
        return [
            (n, i, j)
            for n, i in product(range(3), range(self.outer))
            for j in range(self.inner or i + 1)
        ]

    def pairs(self, carrier):
        """Where the earlier and the later access may be, if that loop lies between them."""
        shared = {None: 3, "i": 1, "j": 2}[carrier]
        return [
            (a, b)
            for a, b in product(self.points(), repeat=2)
            if a[:shared] == b[:shared] and (carrier is None or a[shared] < b[shared])
        ]


class Sum(NamedTuple):
    constant: int
    factors: tuple[tuple[str, int], ...] = ()

    def at(self, point):
        return self.constant + sum(TERMS[term](*point) * n for term, n in self.factors)


class Tensor(NamedTuple):
    element: int
    address: Sum
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class Window(NamedTuple):
    tensor: Tensor
    offsets: tuple[Sum, ...]
    sizes: tuple[Sum, ...]

    def bytes_at(self, point):
        element, address, _, strides = self.tensor
        starts = {address.at(point)}
        for offset, size, stride in zip(self.offsets, self.sizes, strides, strict=True):
            indices = range(offset.at(point), offset.at(point) + size.at(point))
            starts = {start + index * stride * element for start in starts for index in indices}
        return {start + byte for start in starts for byte in range(element)}


@cache
def sums(constants, factors, terms, most):
    choices = [(), *((each,) for each in product(terms, factors))]
    some = st.just(()) | st.sampled_from(choices)
    return st.builds(
        lambda constant, *parts: Sum(constant, sum(parts, ())), constants, *[some] * most
    )


@st.composite
def cases(draw, terms=tuple(TERMS), size_terms=()):
    """A nest and two windows, of one tensor or of two. Each keeps within its tensor."""
    nest = Nest(draw(st.integers(2, 4)), draw(st.sampled_from([2, 3, None])))
    rank = draw(st.integers(1, 2))
    offsets = st.tuples(*[sums(st.integers(0, 4), (1, 2, 4), terms, 1)] * rank)
    sizes = st.tuples(*[sums(st.integers(1, 3), (1, -1), size_terms, 1)] * rank)
    parts = [(draw(offsets), draw(sizes)) for _ in range(2)]
    shape = tuple(
        max(o[axis].at(p) + max(s[axis].at(p), 1) for o, s in parts for p in nest.points())
        for axis in range(rank)
    )
    dense = [(shape[-1], 1), (shape[-1] + 1, 1), (1, shape[0])]
    strides = st.sampled_from(dense) | st.tuples(*[st.integers(-2, 8)] * 2)
    tensors = st.builds(
        Tensor,
        st.sampled_from([1, 2, 4]),
        sums(st.integers(0, 24), (1, 4, 8, 16, 64, -8), terms, 2),
        st.just(shape),
        strides.map(lambda both: both[-rank:]),
    )
    first = draw(tensors)
    second = first if draw(st.booleans()) else draw(tensors)
    return nest, Window(first, *parts[0]), Window(second, *parts[1])


def answer(nest, earlier, later, carrier, space=Space.GM):
    algebra = Algebra()
    n = algebra.unknown(0, 0, 2)
    i = algebra.fresh(Kind.COUNTER, 1, [Bound(ZERO)], [Bound(Poly.of(nest.outer - 1))]).poly
    last = Poly.of(nest.inner - 1) if nest.inner else i
    j = algebra.fresh(Kind.COUNTER, 2, [Bound(ZERO)], [Bound(last)]).poly
    terms = {
        "i": i,
        "j": j,
        "i % 2": algebra.mod(i, 2),
        "(i + j) % 3": algebra.mod(i + j, 3),
        "i // 2": algebra.floor(i, 2),
        "min(i, 1)": algebra.minimum(i, Poly.of(1)),
        "n": n,
    }

    def poly(each):
        return sum((terms[term] * factor for term, factor in each.factors), Poly.of(each.constant))

    def footprint(window):
        element, address, shape, strides = window.tensor
        view = SymbolicView(
            ViewType.of(space, IntegerType(8 * element)),
            poly(address),
            *(tuple(map(Poly.of, each)) for each in (shape, strides)),
            *(tuple(map(poly, each)) for each in (window.offsets, window.sizes)),
        )
        return footprint_of(view, algebra)

    footprints = footprint(earlier), footprint(later)
    if None in footprints:
        return Certainty.NONE, None
    return Overlaps(algebra).between(*footprints, terms[carrier].atom if carrier else None)


def shared_bytes(nest, earlier, later, carrier):
    """For each pair of iterations in which there are any."""
    first, second = ({p: each.bytes_at(p) for p in nest.points()} for each in (earlier, later))
    return [common for a, b in nest.pairs(carrier) if (common := first[a] & second[b])]


@SEEDED
@given(cases(size_terms=("i", "j", "n")), st.sampled_from([Space.GM, Space.UB]))
def test_windows_that_share_a_byte_are_never_apart(case, space):
    for carrier in CARRIERS:
        if shared_bytes(*case, carrier):
            assert answer(*case, carrier, space)[0] is not Certainty.NONE, carrier


@SEEDED
@given(cases(size_terms=("i", "j")))
def test_windows_that_share_no_byte_are_never_certain(case):
    """In GM, and with sizes that rest on no argument: any other size counts as its largest."""
    for carrier in CARRIERS:
        certainty, common = answer(*case, carrier)
        if certainty is Certainty.CERTAIN:
            shared = shared_bytes(*case, carrier)
            assert shared, carrier
            assert common is None or common in [range(min(s), max(s) + 1) for s in shared]


@SEEDED
@given(cases(terms=("i", "j", "i % 2", "(i + j) % 3", "i // 2", "min(i, 1)")))
def test_without_arguments_one_iteration_is_always_decided(case):
    """So the two tests above cannot be passed by answering "possible"."""
    expected = Certainty.CERTAIN if shared_bytes(*case, None) else Certainty.NONE
    assert answer(*case, None)[0] is expected


def row(offset, size=4):
    return Window(Tensor(4, Sum(0), (1 << 20,), (1,)), (offset,), (Sum(size),))


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        (row(Sum(0, (("i", 4),))), row(Sum(0, (("i", 4),))), Certainty.NONE),
        (row(Sum(0, (("i", 4),)), 5), row(Sum(0, (("i", 4),))), Certainty.CERTAIN),
        (row(Sum(0, (("i", 8), ("n", 8)))), row(Sum(4, (("i", 8),))), Certainty.NONE),
        (row(Sum(400, (("i", 4),))), row(Sum(0, (("i", 4),))), Certainty.CERTAIN),
    ],
    ids=["disjoint-tiles", "halo", "interleaved", "a-hundred-iterations-apart"],
)
def test_a_loop_too_long_to_enumerate_is_decided(earlier, later, expected):
    assert answer(Nest(1000, 1), earlier, later, "i")[0] is expected


@pytest.mark.parametrize(
    ("nest", "earlier", "later", "carrier"),
    [
        (Nest(4, 1), row(Sum(0)), row(Sum(0, (("i", 4),))), "i"),
        (Nest(4, None), row(Sum(0, (("i", 4),))), row(Sum(0)), "j"),
    ],
    ids=["only-in-the-first-iteration", "only-where-the-inner-loop-runs-once"],
)
def test_an_overlap_is_not_carried_without_an_iteration_before_it(nest, earlier, later, carrier):
    assert answer(nest, earlier, later, None)[0] is Certainty.CERTAIN
    assert answer(nest, earlier, later, carrier)[0] is Certainty.NONE
