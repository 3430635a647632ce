"""A call of an operator as its host code sees it, and what that code answers."""

import struct
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.parse.ctypes import FLOAT
from ascendir.host.definition import AttributeValue
from ascendir.host.interp.memory import Memory, rounded
from ascendir.host.types import ND, ElementType

MAX_RANK = 25
_FORMS = {"bool": "?", "int": "q", "float": "f"}
_ALIGNMENT = 8


class Tensor(NamedTuple):
    shape: tuple[int, ...]
    type: ElementType
    format: int = ND
    data: bytes | None = None
    """For a host that reads its values."""

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def bytes(self) -> int:
        return -(-self.size * self.type.bits // 8)


class Call(NamedTuple):
    inputs: Sequence[Sequence[Tensor]]
    """For each parameter: none if it is absent, and several for a list."""
    outputs: Sequence[Sequence[Tensor]]
    attributes: Sequence[tuple[str, AttributeValue]] = ()
    """Each with its kind."""


class Tiling(NamedTuple):
    data: bytes
    written: bytes
    """A byte of 1 for each that the host has set."""
    key: int
    blocks: int
    workspaces: tuple[int, ...]
    template_arguments: Mapping[str, int | str] | None
    """Those that the key stands for. None if it stands for no instance."""
    own_answers: tuple[str, ...]
    """The library's tilings in it that are ours, and not the vendor's."""


class Rejected(Exception):
    """The host does not take this call."""

    def __init__(
        self, reason: str, position: Position | None, comparisons: Sequence[tuple[int, int]] = ()
    ) -> None:
        """`comparisons` are the last that it made before it refused."""
        super().__init__(reason)
        self.reason, self.position, self.comparisons = reason, position, comparisons


def stored(memory: Memory, kind: str, value: Any) -> int:
    """The address of an attribute, as `GetAttrPointer` gives it."""
    data = _bytes(memory, kind, value)
    return memory.holding(data + bytes(-len(data) % _ALIGNMENT))


def _bytes(memory: Memory, kind: str, value: Any) -> bytes:
    if kind == "string":
        return value.encode(errors="surrogateescape") + b"\0"
    if kind in _FORMS:
        return struct.pack(f"<{_FORMS[kind]}", rounded(value, FLOAT) if kind == "float" else value)
    items = b"".join(_bytes(memory, kind.removeprefix("list "), each) for each in value)
    return struct.pack("<QQ", len(value), memory.holding(items))
