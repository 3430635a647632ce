"""Compares a buffer with the values that it should hold."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from xdsl.dialects.builtin import AnyFloat

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.arrays import is_raw, load_array, portable, wrong_dtype
from ascendir.sim.launch.parameters import Parameter
from ascendir.sim.launch.request import Expectation, RequestError
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Comparison, Run

# Relative and absolute alike. They leave room for a few roundings and another order of summation.
_TOLERANCES = {"f64": 1e-9, "f32": 1e-4, "f16": 2e-3, "bf16": 1.6e-2}
_SHOWN = 5


class Reference(NamedTuple):
    values: Array
    rtol: float
    atol: float


def reference_for(buffer: Parameter, expectation: Expectation, given: object = None) -> Reference:
    """A reference may be more precise than the buffer, since only its values count."""
    if not buffer.is_buffer:
        raise RequestError("nothing can be expected of a scalar: name a buffer")
    values = load_array(expectation.values, buffer.type)
    kinds = "f" if isinstance(buffer.type, AnyFloat) else "iub"
    if values.dtype != dtype_of(buffer.type) and values.dtype.kind not in kinds:
        raise wrong_dtype(values, buffer.type)
    source = expectation.values
    if is_raw(source) and isinstance(given, np.ndarray) and given.nbytes != values.nbytes:
        raise RequestError(
            f"'{source}' has {values.nbytes} bytes, and the buffer has {given.nbytes}: write all "
            f"its elements as {buffer.type}, or use a .npy file, which may hold a wider type"
        )
    default = _TOLERANCES.get(str(buffer.type), 0.0)
    rtol, atol = (default if t is None else t for t in (expectation.rtol, expectation.atol))
    if not (rtol >= 0 and atol >= 0):
        raise RequestError(f"rtol and atol must be 0 or more, not {rtol} and {atol}")
    return Reference(values, rtol, atol)


def compare(
    name: str, actual: Array, reference: Reference, position: Position | None
) -> tuple[Comparison, list[Finding]]:
    expected, rtol, atol = reference
    if actual.size != expected.size:
        message = f"%{name} has {actual.size} elements, but {expected.size} are expected"
        note = Note("a buffer that is not given as an array is as large as the kernel's views")
        finding = Finding(Code.MISMATCH, message, position, (note,))
        return Comparison(expected.size, expected.size, math.inf), [finding]
    shape = expected.shape if expected.ndim > 1 else actual.shape
    actual, expected = portable(actual).ravel(), portable(expected).ravel()
    # Only unequal elements are widened, which keeps 64-bit integers exact at tolerance 0.
    wrong = np.flatnonzero(actual != expected)
    got, wanted = actual[wrong].astype(np.float64), expected[wrong].astype(np.float64)
    with np.errstate(all="ignore"):
        errors = np.abs(got - wanted)[~(np.isnan(got) & np.isnan(wanted))]
        if rtol or atol or actual.dtype.kind == "f":
            wrong = wrong[~np.isclose(got, wanted, rtol, atol, equal_nan=True)]
    largest = float(np.where(np.isnan(errors), np.inf, errors).max(initial=0))
    comparison = Comparison(actual.size, wrong.size, largest)
    if not wrong.size:
        return comparison, []
    notes = tuple(
        Note(
            f"{name}[{', '.join(map(str, np.unravel_index(int(index), shape)))}] "
            f"is {actual[index]!s}, expected {expected[index]!s}"
        )
        for index in wrong[:_SHOWN]
    )
    message = (
        f"%{name} differs from what is expected in {wrong.size} of {actual.size} elements "
        f"(rtol {rtol:g}, atol {atol:g})"
    )
    return comparison, [Finding(Code.MISMATCH, message, position, notes)]


def with_comparisons(
    run: Run, references: Mapping[str, Reference], position: Position | None
) -> Run:
    if not run.finished:
        return run
    compared = {n: compare(n, run.buffers[n], each, position) for n, each in references.items()}
    return replace(
        run,
        findings=[*run.findings, *(f for _, findings in compared.values() for f in findings)],
        comparisons={name: comparison for name, (comparison, _) in compared.items()},
    )
