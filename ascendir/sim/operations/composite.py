"""Meanings that are formulas over whole matrices, as the library's routines are."""

from collections.abc import Callable, Sequence

import numpy as np

from ascendir.sim.dtypes import is_float
from ascendir.sim.operations.call import Array, Call, Meaning
from ascendir.sim.operations.precision import widened

Formula = Callable[[Call], Sequence[Array]]


def composite(formula: Formula) -> Meaning:
    """It is given floats of at least 32 bits, and may give more results than the call has room for.

    Undefined elements spread as NaN does, so the formula must give none for operands of 1.
    """

    def compute(call: Call) -> Sequence[Array]:
        results = formula(call._replace(ins=[widened(each) for each in call.ins]))
        return [np.asarray(a, out.dtype) for a, out in zip(results, call.outs, strict=False)]

    def spread(call: Call, undefined: Sequence[Array]) -> Sequence[Array]:
        probes = [
            np.where(mask, np.float32(np.nan), np.float32(1))
            if each.ndim or is_float(each.dtype)
            else each
            for each, mask in zip(call.ins, undefined, strict=True)
        ]
        return [np.isnan(each) for each in formula(call._replace(ins=probes))[: len(call.outs)]]

    return Meaning(compute, spread)


def row_sums(matrix: Array, cols: Array) -> Array:
    """Of the first `cols` elements, as a column."""
    return matrix[:, : int(cols)].sum(1, keepdims=True)
