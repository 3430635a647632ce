"""The template arguments that a tiling key stands for. They are packed from its lowest bit."""

from collections.abc import Sequence
from typing import NamedTuple

from ascendir.host.interp.memory import Memory
from ascendir.host.interp.values import NotModelled
from ascendir.host.types import TYPES

INVALID_KEY = 2**64 - 1
_LIST, _RANGE = 1, 0
_MAX_RANGE = 1 << 16


class _Argument(NamedTuple):
    kind: str
    bits: int
    values: Sequence[int]
    """The key holds an index into these, if there are any."""


class TemplateArguments:
    """`declare_argument` and `encode_key` are natives."""

    def __init__(self, memory: Memory) -> None:
        self._memory, self._declared = memory, dict[str, _Argument]()

    def declare_argument(self, name: str, kind: str, bits: int, address: int, count: int) -> None:
        form, *values = self._memory.numbers("Q", address, count) or (_LIST,)
        if form != _LIST and values:
            # A count of ranges, both ends of each, and then single values.
            ends, singles = values[1 : 1 + 2 * values[0]], values[1 + 2 * values[0] :]
            pairs = zip(ends[::2], ends[1::2], strict=False)
            values = [n for low, high in pairs for n in range(low, min(high, low + _MAX_RANGE) + 1)]
            values += [] if form == _RANGE else singles
        self._declared[name] = _Argument(kind, bits, values)

    def encode_key(self, address: int, count: int) -> int:
        if not self._declared:
            raise NotModelled("no ASCENDC_TPL_ARGS_DECL was found for this key")
        key, shift, values = 0, 0, self._memory.numbers("Q", address, count)
        for each, value in zip(self._declared.values(), values, strict=False):
            if each.kind == "index" and value not in each.values:
                return INVALID_KEY
            key |= (each.values.index(value) if each.kind == "index" else value) << shift
            shift += each.bits
        return key if shift <= 64 else INVALID_KEY

    def decoded(self, key: int) -> dict[str, int | str] | None:
        """A type is as a kernel spells it. None if the key stands for no arguments."""
        arguments: dict[str, int | str] = {}
        for name, each in self._declared.items():
            key, value = divmod(key, 1 << each.bits)
            if each.kind == "index" and value >= len(each.values):
                return None
            is_type = each.kind == "type" and value in TYPES
            arguments[name] = (is_type and TYPES[value].in_kernel) or (
                each.values[value] if each.values else value
            )
        return None if key and arguments else arguments
