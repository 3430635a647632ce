"""What our standard library leaves to Python: memory, mathematics, and numbers as text."""

import math
import re
from collections.abc import Callable

from ascendir.host.interp.memory import Memory
from ascendir.host.interp.values import Thrown, Undefined

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_INTEGER = re.compile(r"\s*[-+]?\d{1,30}")
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "ceil": math.ceil,
    "floor": math.floor,
    "trunc": math.trunc,
    "rint": round,
    "round": lambda x: math.trunc(x) + (abs(x - math.trunc(x)) >= 0.5) * (1 if x > 0 else -1),
}


class StandardNatives:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.allocate, self.copy, self.fill = memory.allocate, memory.copy, memory.fill
        self.signed_text = self.unsigned_text = str
        self.float_text = format

    def compare(self, left: int, left_size: int, right: int, right_size: int) -> int:
        first, second = self._memory.read(left, left_size), self._memory.read(right, right_size)
        return (first > second) - (first < second)

    def find(self, text: int, size: int, part: int, part_size: int, start: int) -> int:
        read = self._memory.read
        return read(text, size).find(read(part, part_size), min(start, size + 1))

    @staticmethod
    def length(text: str) -> int:
        return len(text.encode(errors="surrogateescape"))

    @staticmethod
    def mathematics(name: str, first: float, second: float) -> float:
        if name in _ROUNDINGS:
            return float(_ROUNDINGS[name](first)) if math.isfinite(first) else first
        try:
            return getattr(math, name)(*((first, second) if name in ("pow", "fmod") else (first,)))
        except OverflowError:
            return math.inf
        except ValueError:
            return -math.inf if name.startswith("log") and first == 0 else math.nan

    @staticmethod
    def to_integer(text: str) -> int:
        return int(match[0]) if (match := _INTEGER.match(text)) else 0

    @staticmethod
    def to_float(text: str) -> float:
        return float(match[0]) if (match := _NUMBER.match(text)) else 0.0

    @staticmethod
    def undefined(problem: str) -> None:
        raise Undefined(problem)

    @staticmethod
    def thrown(problem: str) -> None:
        raise Thrown(problem)
