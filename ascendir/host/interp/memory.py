"""The host's memory. Each object is a block of its own, so no access can leave it unnoticed."""

import math
import struct
from collections.abc import Callable
from functools import cache

from ascendir.frontend.parse.ctypes import CType, FloatType, ReferenceType, numeric
from ascendir.host.interp.values import NotModelled, Undefined

MAX_BYTES = 256 << 20
_OFFSET_BITS = 32
_OFFSET = (1 << _OFFSET_BITS) - 1
_FLOATS = {"half": "e", "float": "f", "double": "d"}
_INTEGERS = {1: "b", 8: "b", 16: "h", 32: "i", 64: "q"}


@cache
def format_of(kind: CType) -> struct.Struct:
    number = numeric(kind)
    if isinstance(kind, ReferenceType):
        letter = "Q"
    elif isinstance(number, FloatType):
        letter = _FLOATS.get(number.name)
    else:
        letter = number and _INTEGERS.get(number.width)
        letter = letter.upper() if letter and number and not number.is_signed else letter
    if not letter:
        raise NotModelled(f"a value of type {kind} is not modelled")
    return struct.Struct(f"<{letter}")


def rounded(number: float, kind: FloatType) -> float:
    form = format_of(kind)
    try:
        return form.unpack(form.pack(number))[0]
    except OverflowError:
        return math.copysign(math.inf, number)


class Memory:
    def __init__(self, on_unset: Callable[[], None]) -> None:
        """`on_unset` is told when a number is read that was never written. It reads as 0."""
        self._blocks: dict[int, tuple[bytearray, bytearray]] = {}
        """Each with a byte that is 1 where it has been written."""
        self._on_unset, self._count, self._bytes = on_unset, 0, 0
        self._kept: set[int] = set()

    def allocate(self, size: int) -> int:
        self._count, self._bytes = self._count + 1, self._bytes + size
        if size < 0 or self._bytes > MAX_BYTES:
            self._bytes -= size
            raise NotModelled(f"it takes more than {MAX_BYTES >> 20} MiB")
        self._blocks[self._count] = bytearray(size), bytearray(size)
        return self._count << _OFFSET_BITS

    def holding(self, data: bytes) -> int:
        self.write(address := self.allocate(len(data)), data)
        return address

    def keep(self, address: int) -> None:
        """The block with this address outlives its function."""
        self._kept.add(address >> _OFFSET_BITS)

    def free(self, address: int) -> None:
        if (number := address >> _OFFSET_BITS) not in self._kept:
            self._bytes -= len(self._blocks.pop(number)[0])

    def _reach(self, address: int, size: int) -> tuple[bytearray, bytearray, int]:
        block, start = self._blocks.get(address >> _OFFSET_BITS), address & _OFFSET
        if block is None or start + size > len(block[0]):
            if address <= _OFFSET:
                raise Undefined("uses a null pointer")
            if block is None:
                raise Undefined("uses an object that no longer exists")
            raise Undefined(f"reaches outside an object of {len(block[0])} bytes")
        return *block, start

    def load(self, kind: CType, address: int) -> int | float:
        form = format_of(kind)
        data, written, start = self._reach(address, form.size)
        if not written[start]:
            self._on_unset()
        return form.unpack_from(data, start)[0]

    def store(self, kind: CType, address: int, number: int | float) -> None:
        self.write(address, format_of(kind).pack(number))

    def read(self, address: int, size: int) -> bytes:
        data, _, start = self._reach(address, size) if size else (b"", b"", 0)
        return bytes(data[start : start + size])

    def numbers(self, letter: str, address: int, count: int) -> tuple[int, ...]:
        """`letter` is their format for `struct`."""
        form = struct.Struct(f"<{count}{letter}")
        return form.unpack(self.read(address, form.size))

    def written(self, address: int, size: int) -> bytes:
        _, written, start = self._reach(address, size)
        return bytes(written[start : start + size])

    def write(self, address: int, new: bytes) -> None:
        if size := len(new):
            data, written, start = self._reach(address, size)
            data[start : start + size], written[start : start + size] = new, b"\1" * size

    def fill(self, address: int, byte: int, size: int) -> None:
        if size:
            self._reach(address, size)
            self.write(address, bytes([byte & 0xFF]) * size)

    def copy(self, target: int, source: int, size: int) -> None:
        if size:
            *old, low = self._reach(source, size)
            *new, start = self._reach(target, size)
            for to, given in zip(new, old, strict=True):
                to[start : start + size] = given[low : low + size]

    def rest_of(self, address: int) -> bytes:
        """Up to the end of its object."""
        data, _, start = self._reach(address, 1)
        return bytes(data[start:])

    def text(self, address: int) -> str:
        return self.rest_of(address).partition(b"\0")[0].decode(errors="surrogateescape")

    def holding_text(self, text: str) -> int:
        return self.holding(text.encode(errors="surrogateescape") + b"\0")
