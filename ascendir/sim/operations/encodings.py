"""The element types of a5 that numpy lacks, as tables of what each code stands for."""

from collections.abc import Callable
from functools import cache
from math import inf, nan

import numpy as np

from ascendir.sim.operations.call import Array, OperandError

_HIF8_PREFIXES = {"11": 4, "10": 3, "01": 2, "001": 1, "0001": 0}
"""How many bits of exponent follow each. The rest are the fraction."""


def _hifloat8(code: int) -> float:
    sign, bits = -1 if code >> 7 else 1, f"{code & 127:07b}"
    if bits.startswith("0000"):
        return sign * 2.0 ** (int(bits, 2) - 23) if code & 127 else nan if code else 0
    if code & 127 == 0b1101111:
        return sign * inf
    prefix = next(each for each in _HIF8_PREFIXES if bits.startswith(each))
    cut = len(prefix) + _HIF8_PREFIXES[prefix]
    written, fraction = bits[len(prefix) : cut], bits[cut:]
    # The exponent has a sign, and its magnitude a hidden leading 1.
    exponent = int(f"{'+-'[int(written[0])]}1{written[1:]}", 2) if written else 0
    return sign * (1 + int(fraction, 2) / 2 ** len(fraction)) * 2.0**exponent


def _signed(*magnitudes: float) -> Callable[[int], float]:
    return lambda code: (-1 if code >> 3 else 1) * magnitudes[code & 7]


_VALUES: dict[str, Callable[[int], float]] = {
    "hifloat8": _hifloat8,
    "float8_e8m0": lambda code: nan if code == 255 else 2.0 ** (code - 127),
    "float4_e2m1x2": _signed(0.0, 0.5, 1, 1.5, 2, 3, 4, 6),
    "float4_e1m2x2": _signed(*(n / 4 for n in range(8))),
    "int4x2": lambda code: (code ^ 8) - 8,
}
ENCODINGS = frozenset(_VALUES)


def is_packed(name: str) -> bool:
    """Whether a byte holds two, the first in its low half."""
    return name.endswith("x2")


@cache
def _table(name: str) -> Array:
    return np.array([_VALUES[name](code) for code in range(16 if is_packed(name) else 256)], "f4")


def decode(name: str, codes: Array) -> Array:
    codes = np.stack([codes & 15, codes >> 4], -1).reshape(-1) if is_packed(name) else codes
    return _table(name)[codes]


def encode(name: str, values: Array, mode: str, *, saturates: bool) -> Array:
    table, values = _table(name).astype(np.float64), values.astype(np.float64)
    if name == "float8_e8m0":
        values, mode = np.abs(values), "floor"
    elif name == "hifloat8":
        # Infinity takes the place of the next value after the largest.
        table = np.where(np.isinf(table), nan if saturates else np.sign(table) * 1.5 * 2**15, table)
    order = np.argsort(table, kind="stable")[: np.count_nonzero(~np.isnan(table))]
    levels = table[order]
    clipped = np.clip(np.nan_to_num(values), levels[0], levels[-1])
    lower = order[np.searchsorted(levels, levels[np.searchsorted(levels, clipped, "right") - 1])]
    upper = order[np.searchsorted(levels, clipped)]
    below, above = clipped - table[lower], table[upper] - clipped
    goes_up = {
        "floor": False,
        "ceil": True,
        "trunc": clipped < 0,
        "round": np.where(below == above, clipped > 0, above < below),
        "rint": np.where(below == above, upper % 2 == 0, above < below),
    }.get("rint" if mode == "none" else mode)
    if goes_up is None:
        raise OperandError(f"the round mode `{mode}` is not modelled for {name}")
    codes = np.where(goes_up, upper, lower).astype(np.uint8)
    if np.isnan(_table(name)).any() and not (saturates and name == "hifloat8"):
        codes[np.isnan(values)] = np.isnan(_table(name)).argmax()
    return codes[::2] | codes[1::2] << 4 if is_packed(name) else codes
