"""The functions of each element: arithmetic, logic, mathematics and activations.

Each is the exact function, unless the option `estimate` says that the device takes a reciprocal
from a table. Operations that share a row differ only in the shapes of their operands.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ascendir.sim.dtypes import is_float
from ascendir.sim.operations.call import Array, Call, Meaning, Output
from ascendir.sim.operations.elementwise import elementwise
from ascendir.sim.operations.precision import reciprocal_estimate, rsqrt_estimate

_Unary = Callable[[Array], Array]


def _of_each(function: Callable[[float], float]) -> _Unary:
    return np.vectorize(function, otypes=[np.float64])


def _log_gamma(value: float) -> float:
    try:
        return math.lgamma(value)
    except (ValueError, OverflowError):
        return math.inf


def _divide(a: Array, b: Array) -> Array:
    """Integer division truncates, and gives 0 for a divisor of 0."""
    return a / b if is_float(a.dtype) else (a - np.fmod(a, b)) // b


def _reciprocal(x: Array) -> Array:
    return _divide(np.ones((), x.dtype), x)


def _relu(x: Array) -> Array:
    return np.maximum(x, 0)


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _gelu_gate(x: Array) -> Array:
    """Of the form with tanh."""
    return math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)


def _gelu(x: Array) -> Array:
    return x * _sigmoid(_gelu_gate(x))


def _gelu_estimate(x: Array) -> Array:
    gate = _gelu_gate(x)
    return x * np.exp(np.minimum(gate, 0)) * reciprocal_estimate(1 + np.exp(-np.abs(gate)))


def _quadratic_gelu(x: Array) -> Array:
    bend = 0.5 - 0.1444 * (np.minimum(np.abs(0.7071 * x), 1.769) - 1.769) ** 2
    return x * (np.sign(x) * bend + 0.5)


def _power(base: Array, exponent: Array) -> Array:
    """A negative power of an integer is truncated."""
    if base.dtype.kind != "i":
        return np.power(base, exponent)
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, np.power(base, np.abs(exponent)))


_UNARY: dict[str, _Unary] = {
    "fill row_expand col_expand": lambda x: x,
    "abs": np.abs,
    "neg": np.negative,
    "recip": _reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: _reciprocal(np.sqrt(x)),
    "not": np.invert,
    "relu": _relu,
    "sign": np.sign,
    "ceil": np.ceil,
    "floor": np.floor,
    "round": np.rint,
    "trunc": np.trunc,
    "frac": lambda x: x - np.trunc(x),
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "erf": _of_each(math.erf),
    "erfc": _of_each(math.erfc),
    "lgamma": _of_each(_log_gamma),
    "is_finite": np.isfinite,
    "is_nan": np.isnan,
    "is_inf": np.isinf,
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "gelu": _gelu,
    "faster_gelu": lambda x: x * _sigmoid(1.702 * x),
    "faster_gelu_v2": _quadratic_gelu,
}

_BINARY: dict[str, Callable[[Array, Array], Array]] = {
    "add add_scalar row_expand_add col_expand_add": np.add,
    "sub sub_scalar row_expand_sub col_expand_sub": np.subtract,
    "mul mul_scalar row_expand_mul col_expand_mul": np.multiply,
    "div div_scalar scalar_div row_expand_div col_expand_div": _divide,
    "max max_scalar row_expand_max col_expand_max": np.maximum,
    "min min_scalar row_expand_min col_expand_min": np.minimum,
    "row_expand_exp_diff col_expand_exp_diff": lambda a, b: np.exp(a - b),
    "and and_scalar": np.bitwise_and,
    "or or_scalar": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shift_left shift_left_scalar": np.left_shift,
    "shift_right shift_right_scalar": np.right_shift,
    "shift_right_rounded": lambda x, n: (x >> n) + (x >> np.maximum(n - 1, 0) & (n > 0)),
    "fmod": np.fmod,
    "remainder": np.remainder,
    "power": _power,
    "add_relu": lambda a, b: _relu(a + b),
    "sub_relu": lambda a, b: _relu(a - b),
    "leaky_relu": lambda x, slope: np.where(x < 0, x * slope, x),
    "prelu": lambda x, slope: np.where(x > 0, x, x * slope),
    "swish": lambda x, beta: x * _sigmoid(beta * x),
    "reglu": lambda a, gate: a * _relu(gate),
    "geglu": lambda a, gate: a * _gelu(gate),
}

_TERNARY: dict[str, Callable[[Array, Array, Array], Array]] = {
    "add_add": lambda a, b, c: a + b + c,
    "sub_add": lambda a, b, c: a - b + c,
    "mul_add": lambda a, b, before: a * b + before,
    "scale_add": lambda a, b, before: a * before + b,
    "scale_add_relu": lambda a, b, before: _relu(a * before + b),
    "swiglu": lambda a, gate, beta: a * gate * _sigmoid(beta * gate),
}

_ESTIMATES: dict[str, _Unary] = {
    "recip": reciprocal_estimate,
    "rsqrt": rsqrt_estimate,
    "gelu": _gelu_estimate,
    "faster_gelu": lambda x: x * reciprocal_estimate(1 + np.exp(-1.702 * x)),
}


def _on_bits(of_integers: Meaning) -> Meaning:
    """A float counts as the word that holds it."""

    def compute(call: Call) -> Sequence[Array]:
        shape, dtype = call.outs[0]
        if not is_float(dtype):
            return of_integers.compute(call)
        word = np.dtype(f"u{dtype.itemsize}")
        ins = [(each if each.ndim else each.astype(dtype)).view(word) for each in call.ins]
        (result,) = of_integers.compute(Call(ins, [Output(shape, word)], call.options))
        return (result.view(dtype),)

    return Meaning(compute, of_integers.spread)


def _meaning(name: str, formula: Callable[..., Array]) -> Meaning:
    exact = elementwise(formula)
    if formula in (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert):
        return _on_bits(exact)
    if name not in _ESTIMATES:
        return exact
    coarse = elementwise(_ESTIMATES[name])

    def compute(call: Call) -> Sequence[Array]:
        return (coarse if call.options.get("estimate") else exact).compute(call)

    return Meaning(compute, exact.spread)


ROWS: dict[str, Meaning] = {
    name: _meaning(name, formula)
    for table in (_UNARY, _BINARY, _TERNARY)
    for names, formula in table.items()
    for name in names.split()
}
