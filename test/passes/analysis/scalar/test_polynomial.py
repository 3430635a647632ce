"""Polynomials against Python's integers, at every point of a small domain.

An expression is a tree that is evaluated twice: by `Algebra`, once, and by plain arithmetic at each
point. The third variable is bounded by the first, as the counter of a triangular loop is.
"""

import operator
from itertools import product
from math import prod

from hypothesis import given, settings
from hypothesis import strategies as st

from ascendir.passes.analysis.scalar.algebra import Algebra
from ascendir.passes.analysis.scalar.polynomial import ZERO, Bound, Kind, Poly, is_non_negative

SEEDED = settings(derandomize=True, deadline=None, max_examples=60)
NAMES = "xyz"
POINTS = [
    dict(zip(NAMES, point, strict=True))
    for point in product(range(6), range(-3, 4), range(6))
    if point[2] <= point[0]
]
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
MEANINGS = ARITHMETIC | {
    Kind.FLOOR: operator.floordiv,
    Kind.MOD: operator.mod,
    Kind.MIN: min,
    Kind.MAX: max,
    Kind.NON_NEGATIVE: lambda value: int(value >= 0),
    Kind.ZERO: lambda value: int(value == 0),
    Kind.SELECT: lambda condition, if_true, if_false: if_true if condition else if_false,
}
LEAVES = st.sampled_from([*NAMES * 3, *range(-3, 6)])


@st.composite
def expressions(draw, depth=3):
    kind = draw(st.sampled_from([None, *MEANINGS, "+", "-", "ternary"])) if depth else None
    if kind is None:
        return draw(LEAVES)
    left = draw(expressions(depth - 1))
    if kind in (Kind.NON_NEGATIVE, Kind.ZERO):
        return kind, left
    if kind in (Kind.FLOOR, Kind.MOD):
        return kind, left, draw(st.integers(1, 5))
    right = draw(expressions(depth - 1))
    if kind is Kind.SELECT:
        test = draw(st.sampled_from([Kind.NON_NEGATIVE, Kind.ZERO]))
        return kind, (test, draw(expressions(depth - 1))), left, right
    if kind == "ternary":
        # As C++ spells a minimum or a maximum, and the near misses.
        test = Kind.NON_NEGATIVE, ("+", ("-", left, right), draw(st.integers(-2, 2)))
        return Kind.SELECT, test, *draw(st.permutations([left, right]))
    return kind, left, right


def computed(tree, point):
    if not isinstance(tree, tuple):
        return point.get(tree, tree)
    return MEANINGS[tree[0]](*(computed(each, point) for each in tree[1:]))


class Domain:
    def __init__(self):
        self.algebra = algebra = Algebra()
        x, y = algebra.unknown(0, 0, 5), algebra.unknown(0, -3, 3)
        z = algebra.fresh(Kind.COUNTER, 1, [Bound(ZERO)], [Bound(x)]).poly
        self.variables = {"x": x, "y": y, "z": z}
        self._builders = ARITHMETIC | {
            Kind.FLOOR: lambda value, divisor: algebra.floor(value, divisor.constant),
            Kind.MOD: lambda value, divisor: algebra.mod(value, divisor.constant),
            Kind.MIN: algebra.minimum,
            Kind.MAX: algebra.maximum,
            Kind.NON_NEGATIVE: algebra.non_negative,
            Kind.ZERO: algebra.zero,
            Kind.SELECT: algebra.select,
        }

    def poly(self, tree):
        if not isinstance(tree, tuple):
            return self.variables.get(tree) or Poly.of(tree)
        return self._builders[tree[0]](*map(self.poly, tree[1:]))

    def values(self, poly):
        return [
            value_of(poly, {self.variables[name].atom: point[name] for name in NAMES})
            for point in POINTS
        ]


def value_of(poly, known):
    for atom in {atom for monomial, _ in poly.terms for atom in monomial} - known.keys():
        known[atom] = MEANINGS[atom.kind](*(value_of(arg, known) for arg in atom.args))
    return poly.offset + sum(n * prod(known[a] for a in monomial) for monomial, n in poly.terms)


@SEEDED
@given(expressions())
def test_a_polynomial_has_the_values_of_its_expression_and_its_interval_holds_them(tree):
    domain = Domain()
    poly, expected = domain.poly(tree), [computed(tree, point) for point in POINTS]
    assert domain.values(poly) == expected
    low, high = poly.interval()
    assert low <= min(expected) and max(expected) <= high


@SEEDED
@given(expressions(), expressions(2))
def test_what_is_negative_at_one_point_is_not_proved_non_negative(left, right):
    """The claims miss by one, where a fault in rounding would show."""
    tree = "-", left, right
    poly, values = Domain().poly(tree), [computed(tree, point) for point in POINTS]
    assert not is_non_negative(poly - min(values) - 1)
    assert not is_non_negative(-poly + max(values) - 1)


@SEEDED
@given(st.tuples(*[st.integers(-4, 4)] * 3))
def test_the_least_value_of_an_affine_expression_is_proved(factors):
    x, y, z = (("*", name, factor) for name, factor in zip(NAMES, factors, strict=True))
    tree = "+", ("+", x, y), z
    least = min(computed(tree, point) for point in POINTS)
    assert is_non_negative(Domain().poly(tree) - least)


@SEEDED
@given(expressions(1), expressions(1), expressions(1))
def test_the_laws_of_a_ring_give_equal_polynomials(first, second, third):
    a, b, c = map(Domain().poly, (first, second, third))
    for left, right in [
        (a + b, b + a),
        (a * b, b * a),
        ((a * b) * c, a * (b * c)),
        (a * (b + c), a * b + a * c),
        (a + b - a, b),
    ]:
        assert left == right and hash(left) == hash(right)


@SEEDED
@given(expressions(), expressions(1))
def test_substitution_commutes_with_evaluation(tree, other):
    domain = Domain()
    # What was simplified by the bounds of y holds only for a substitute within them.
    substitute = Kind.MAX, (Kind.MIN, other, 3), -3
    values = {domain.variables["y"].atom: domain.poly(substitute)}
    replaced = domain.algebra.replace(domain.poly(tree), values)
    expected = [computed(tree, point | {"y": computed(substitute, point)}) for point in POINTS]
    assert domain.values(replaced) == expected


@SEEDED
@given(expressions(), st.sampled_from(POINTS))
def test_substituting_every_variable_folds_to_a_constant(tree, point):
    domain = Domain()
    values = {domain.variables[name].atom: Poly.of(point[name]) for name in NAMES}
    assert domain.algebra.replace(domain.poly(tree), values).constant == computed(tree, point)
