"""What a chip accepts of an op's operands, as data for the op's row in either source dialect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto

from xdsl.ir import Attribute

from ascendir.dialects.target import Chip


class Family(Flag):
    """Chips that share their instructions and their version of each library."""

    A2 = auto()
    """And A3."""
    A5 = auto()
    ALL = A2 | A5


@dataclass(frozen=True, kw_only=True)
class Constraint:
    on: Family = Family.ALL
    when: Mapping[str, Sequence[int]] = field(default_factory=dict[str, Sequence[int]])
    """It holds only where each of these attributes has one of these values."""

    def holds_on(self, chip: Chip) -> bool:
        return (Family.A5 if chip.is_like_a5 else Family.A2) in self.on


@dataclass(frozen=True)
class ElementTypes(Constraint):
    """`ElementTypes("dst src", "f16 f32")`: the operands share one element type, of those listed.

    An entry with commas gives a type for each operand, as `f32,f16` does. With no entry, any type
    will do as long as it is shared.
    """

    operands: str
    allowed: str = ""

    def problem(self, types: Mapping[str, Attribute], chip: Chip) -> tuple[str, str] | None:
        """What is wrong and a hint, given the element types of the operands that the op has."""
        names = self.operands.split()
        given = {name: type_name(types[name]) for name in names if name in types}
        entries = [entry.split(",") for entry in self.allowed.split()]
        is_shared = len(set(given.values())) <= 1
        if not is_shared and all(len(entry) == 1 for entry in entries):
            return f"needs one element type, but has {_listed(given)}", "convert one of them first"
        rows = [dict(zip(names, entry * len(names), strict=False)) for entry in entries]
        if not rows or any(given.items() <= row.items() for row in rows):
            return None
        found = next(iter(given.values())) if is_shared else _listed(given)
        choices = ", ".join(e[0] if len(e) == 1 else f"({', '.join(e)})" for e in entries)
        return f"does not take {found} on {chip.name}", f"for {', '.join(given)} it takes {choices}"


@dataclass(frozen=True)
class InRange(Constraint):
    """`InRange("params.blockCount", 1, 4095)`: bounds on an integer operand or a struct's field."""

    operand: str
    low: int | None = None
    high: int | None = None
    multiple: int = 1
    bytes_of: str = ""
    """The bounds are bytes, and the operand counts elements of the widest of these operands."""
    warns: bool = False
    """The vendor documents the bound, but a call that breaks it may still work."""


def type_name(element: Attribute) -> str:
    """MLIR's name, with a signed integer as a signless one: `i16`, `ui16`, `bf16`."""
    name = str(element)
    return name[1:] if name.startswith("si") else name


def _listed(given: Mapping[str, str]) -> str:
    return " and ".join(f"{kind} in {name}" for name, kind in given.items())
