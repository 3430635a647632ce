"""What each chip accepts of the vector unit's calls.

The element types are those that asc-devkit asserts: in `impl/basic_api/dav_c220` before a5, in
`dav_3510` for a5, and in `impl/adv_api/detail` for the library.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from xdsl.ir import Attribute

from ascendir.dialects.ascendc.vector.forms import Overlap, VectorRow
from ascendir.dialects.ascendc.vector.parameters import RoundMode
from ascendir.dialects.constraints import Constraint, ElementTypes, Family, InRange, type_name
from ascendir.dialects.target import Chip

FLOATS = "f16 f32"
BITS_8 = "i1 i8 ui8 f8E4M3FN f8E5M2 f8E8M0FNU"
BITS_16 = "i16 ui16 f16 bf16"
BITS_32 = "i32 ui32 f32"
INTEGERS = "i16 ui16 i32 ui32"
BYTES = "i8 ui8"
LONGS = "i64 ui64"

_RANGES = (
    InRange("count", 0),
    InRange("repeatTimes", 0),
    *(InRange(name, 0, 0xFFFF) for name in ("dstBlkStride", "srcBlkStride", "srcRepStride")),
)
"""Of each row that has such an operand. The most lanes and repeats depend on the mask's mode."""


class Types(NamedTuple):
    """None where the chip lacks the call."""

    before_a5: str | None
    masked_on_a5: str | None
    also_with_count: str = ""
    """On a5."""
    operands: str = "dst src src0 src1"


def only_before_a5(allowed: str, operands: str = Types(None, None).operands) -> Types:
    """For a call that is not modelled on a5, where its rule refuses it whatever its types."""
    return Types(allowed, allowed, operands=operands)


@dataclass(frozen=True)
class _Lacking(ElementTypes):
    def problem(self, types: Mapping[str, Attribute], chip: Chip) -> tuple[str, str] | None:
        return f"does not exist in this form on {chip.name}", "use another form or another call"


def _constraints(types: Types, *, has_count: bool) -> Iterator[Constraint]:
    on_a5 = types.masked_on_a5
    if has_count and types.also_with_count:
        on_a5 = f"{on_a5 or ''} {types.also_with_count}".strip()
    for family, allowed in ((Family.A2, types.before_a5), (Family.A5, on_a5)):
        kind = _Lacking if allowed is None else ElementTypes
        yield kind(types.operands, allowed or "", on=family)


def limited(
    rows: Iterable[VectorRow],
    types: Types | None,
    *constraints: Constraint,
    overlap: Iterable[Overlap] = (),
) -> tuple[VectorRow, ...]:
    """Of the ranges and the overlaps, each row keeps those that name its operands."""

    def with_limits(row: VectorRow) -> VectorRow:
        names = {slot.name for slot in row.slots}
        of_types = _constraints(types, has_count="mask" not in names) if types else ()
        own = (
            each
            for each in (*_RANGES, *constraints)
            if not isinstance(each, InRange) or each.operand.partition(".")[0] in names
        )
        kept = tuple(each for each in overlap if {each.written, each.other} <= names)
        return replace(row, constraints=(*of_types, *own), overlap=kept)

    overlap = tuple(overlap)
    return tuple(map(with_limits, rows))


_EXACT = "NONE"
_ROUNDED = "RINT FLOOR CEIL ROUND TRUNC"
_ANY = f"{_EXACT} {_ROUNDED}"
_CASTS_OF_ALL = {
    "f16>f32 bf16>f32 i8>f16 ui8>f16 i16>f32 i32>i16 i32>i64 i64>i32 i4>f16": _EXACT,
    "f16>i16 f16>i32 f32>f32 f32>bf16 f32>i16 f32>i32 f32>i64 bf16>i32 i64>f32": _ROUNDED,
    "f16>i8 f16>ui8 f16>i4 i16>f16 i32>f32": _ANY,
    "f32>f16 i32>f16": f"{_ANY} ODD",
}
_CASTS_OF_A5 = {
    "ui8>ui16 ui8>ui32 i8>i16 i8>i32 ui16>ui8 ui16>ui32 i16>ui8 i16>ui32 i16>i32": _EXACT,
    "ui32>ui8 ui32>ui16 ui32>i16 i32>ui8 i32>ui16 f8E4M3FN>f32 f8E5M2>f32": _EXACT,
    "f16>bf16 bf16>f16 f64>f32 f64>bf16 i64>f64": _ROUNDED,
    "f32>f8E4M3FN f32>f8E5M2": "RINT",
    "f64>i32 f64>i64": "TRUNC",
}


def _round_modes(table: Mapping[str, str]) -> dict[str, list[str]]:
    return {pair: modes.split() for pairs, modes in table.items() for pair in pairs.split()}


_MODES_BEFORE_A5 = _round_modes(_CASTS_OF_ALL)
_MODES_ON_A5 = _round_modes(_CASTS_OF_ALL | _CASTS_OF_A5)


@dataclass(frozen=True)
class _Conversion(ElementTypes):
    """`allowed` is the round mode. With a wrong one, a release build issues no instruction."""

    def problem(self, types: Mapping[str, Attribute], chip: Chip) -> tuple[str, str] | None:
        source, result = (type_name(types[name]) for name in self.operands.split())
        table = _MODES_ON_A5 if chip.is_like_a5 else _MODES_BEFORE_A5
        modes, problem = table.get(f"{source}>{result}"), f"does not convert {source} to {result}"
        if modes is None:
            others = [pair.partition(">")[2] for pair in table if pair.startswith(f"{source}>")]
            hint = f"it converts {source} to {', '.join(others) or 'no other type'}"
            return f"{problem} on {chip.name}", hint
        if self.allowed in modes:
            return None
        choices = ", ".join(f"CAST_{mode}" for mode in modes)
        return f"{problem} with CAST_{self.allowed} on {chip.name}", f"it takes {choices}"


CONVERSIONS = tuple(
    _Conversion("src dst", mode.name.removeprefix("CAST_"), when={"roundMode": (mode,)})
    for mode in RoundMode
)
