"""What our standard library leaves to Python: memory, mathematics, and numbers as text."""

import math
import re
from collections.abc import Callable

from ascendir.host.interp.memory import Memory
from ascendir.host.interp.state import Native
from ascendir.host.interp.values import Thrown, Undefined

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_INTEGER = re.compile(r"\s*[-+]?\d+")
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "ceil": math.ceil,
    "floor": math.floor,
    "trunc": math.trunc,
    "rint": round,
    "round": lambda x: math.trunc(x) + (abs(x - math.trunc(x)) >= 0.5) * (1 if x > 0 else -1),
}


def _mathematics(name: str, first: float, second: float) -> float:
    if name in _ROUNDINGS:
        return float(_ROUNDINGS[name](first)) if math.isfinite(first) else first
    try:
        return getattr(math, name)(*((first, second) if name in ("pow", "fmod") else (first,)))
    except OverflowError:
        return math.inf
    except ValueError:
        return -math.inf if name.startswith("log") and first == 0 else math.nan


def _undefined(problem: str) -> None:
    raise Undefined(problem)


def _thrown(problem: str) -> None:
    raise Thrown(problem)


def standard_natives(memory: Memory) -> dict[str, Native]:
    def compare(left: int, left_size: int, right: int, right_size: int) -> int:
        first, second = memory.read(left, left_size), memory.read(right, right_size)
        return (first > second) - (first < second)

    def find(text: int, size: int, part: int, part_size: int, start: int) -> int:
        return memory.read(text, size).find(memory.read(part, part_size), min(start, size + 1))

    return {
        "allocate": memory.allocate,
        "copy": memory.copy,
        "fill": memory.fill,
        "compare": compare,
        "find": find,
        "length": lambda text: len(text.encode(errors="surrogateescape")),
        "mathematics": _mathematics,
        "signed_text": str,
        "unsigned_text": str,
        "float_text": lambda number, form: format(number, form),
        "to_integer": lambda text: int(m[0]) if (m := _INTEGER.match(text)) else 0,
        "to_float": lambda text: float(m[0]) if (m := _NUMBER.match(text)) else 0.0,
        "undefined": _undefined,
        "thrown": _thrown,
    }
