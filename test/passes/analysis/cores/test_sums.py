"""Closed forms of sums, against adding them up."""

import pytest

from ascendir.passes.analysis.cores.sums import Sums
from ascendir.passes.analysis.cores.symbols import Symbols, uninterpreted_in
from ascendir.passes.analysis.scalar.algebra import value_of
from ascendir.passes.analysis.scalar.polynomial import ZERO, Bound, Kind

SUMMANDS = {
    "an argument": (lambda s, i, n: n, lambda i, n: n),
    "linear": (lambda s, i, n: i * 2 + n, lambda i, n: 2 * i + n),
    "the first iteration": (lambda s, i, n: s.zero(i), lambda i, n: i == 0),
    "from a threshold on": (lambda s, i, n: s.non_negative(i - n), lambda i, n: i >= n),
    "every third": (lambda s, i, n: s.zero(s.mod(i + 1, 3)), lambda i, n: (i + 1) % 3 == 0),
    "odd ones from 2 on": (
        lambda s, i, n: s.mod(i, 2) * s.non_negative(i - 2),
        lambda i, n: i % 2 * (i >= 2),
    ),
}


@pytest.mark.parametrize(("symbolic", "concrete"), SUMMANDS.values(), ids=SUMMANDS)
def test_the_sum_before_each_iteration(symbolic, concrete):
    symbols = Symbols()
    n = symbols.fresh(Kind.UNKNOWN, 0, [Bound(ZERO)])
    i = symbols.fresh(Kind.COUNTER, 1, [Bound(ZERO)])
    total = Sums(symbols).before(symbolic(symbols, i.poly, n.poly), i)
    assert not uninterpreted_in([total])
    for values in ({i: trips, n: size} for trips in range(9) for size in (0, 1, 4)):
        expected = sum(concrete(each, values[n]) for each in range(values[i]))
        assert total.evaluate(lambda atom, values=values: value_of(atom, values)) == expected
