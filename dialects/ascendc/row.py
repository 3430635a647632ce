"""A row: the operands, syntax and C++ spelling of one call of the API."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

from xdsl.dialects.builtin import (
    AnyFloat,
    Float32Type,
    IndexType,
    IntegerType,
    MemRefType,
    UnrankedMemRefType,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.traits import OpTrait

from ascendir.dialects.ascendc import types
from ascendir.dialects.constraints import Constraint

_TOKEN = re.compile(r"[$@#]\w+|[^\s]")

KINDS: dict[str, tuple[type[Attribute], ...]] = {
    "local": (types.LocalTensorType,),
    "global": (types.GlobalTensorType,),
    "tensor": (types.TensorType,),
    "int": (IntegerType, IndexType),
    "scalar": (IntegerType, IndexType, *AnyFloat.__args__),
    "float": (Float32Type,),
    "pointer": (MemRefType, UnrankedMemRefType),
    "pipe": (types.PipeType,),
    "queue": (types.QueueType, types.QueBindType),
    "tbuf": (types.TBufType,),
    "tbuf_pool": (types.TBufPoolType,),
    "allocator": (types.AllocatorType,),
    "any": (Attribute,),
}


@dataclass(frozen=True)
class Slot:
    name: str
    kinds: tuple[str, ...]
    """Keys of `KINDS`, or the mnemonics of types."""
    count: str
    """Empty for one, `?` for at most one and `*` for any number."""

    def accepts(self, given: Attribute) -> bool:
        mnemonic = given.name.partition(".")[2]
        return any(
            isinstance(given, KINDS.get(kind, ())) or kind == mnemonic for kind in self.kinds
        )


@dataclass(frozen=True)
class Row:
    mnemonic: str
    cxx_name: str
    operands: str = ""
    """Such as `dst:local src:local|global mask:int* count:int?`. Only one may vary in number."""
    result: str = ""
    """Its kind, if it has one."""
    syntax: str | None = None
    """What stands before the attributes: `$operand`, `@keyword`, `#number` and punctuation.

    By default the operands, with commas between.
    """
    types: str | None = None
    """What follows the colon: operands and `result`. Commas part them, unless `to` or `->` does."""
    enums: Mapping[str, type[IntEnum]] = field(default_factory=dict[str, type[IntEnum]])
    """The attributes that it must have, and their members."""
    result_type: Attribute | None = None
    """That of a result whose type is not written or given."""
    call: str | None = None
    """The C++ parameters in order: operands and attributes, each as `name` or `name=default`.

    By default the operands. `_` is one that does not matter. A variadic operand is an array.
    """
    template: str = ""
    """The C++ template parameters likewise. Those that are types are `_`."""
    callbacks: tuple[str, ...] = ()
    """The attributes that name functions which the library calls."""
    constraints: tuple[Constraint, ...] = ()
    """What each chip accepts. Lowering checks them before the call's rule."""
    traits: tuple[OpTrait, ...] = ()
    """Its effects, part in sync and pipe, if they are not those of its family."""

    @cached_property
    def slots(self) -> list[Slot]:
        parts = (operand.partition(":") for operand in self.operands.split())
        return [
            Slot(name, tuple(kinds.rstrip("?*").split("|")), kinds[len(kinds.rstrip("?*")) :])
            for name, _, kinds in parts
        ]

    @cached_property
    def tokens(self) -> list[str] | None:
        return None if self.syntax is None else _TOKEN.findall(self.syntax)

    def assign(self, values: Sequence[SSAValue]) -> dict[str, Sequence[SSAValue]] | None:
        """The values of each slot, or None if their number does not fit."""
        spare = len(values) - sum(not slot.count for slot in self.slots)
        limits = [1 if slot.count == "?" else spare for slot in self.slots if slot.count]
        if not 0 <= spare <= sum(limits):
            return None
        assigned: dict[str, Sequence[SSAValue]] = {}
        for slot in self.slots:
            count = min(spare, 1 if slot.count == "?" else spare) if slot.count else 1
            assigned[slot.name], values = values[:count], values[count:]
            spare -= count if slot.count else 0
        return assigned
