"""How the overloads of one vector call are spelt as rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from xdsl.ir import Attribute

from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.constraints import type_name
from ascendir.dialects.target import Chip

SETS_MASK = "_ isSetMask=1"
MIXED_SETS_MASK = "_ _ isSetMask=1"


class Overlap(NamedTuple):
    """What an operand that the call writes may share with another."""

    written: str
    other: str
    usually: Sharing
    runs_before_a5: str = ""
    """The element types for which a result that stays in place may be read back as this operand."""
    runs_on_a5: bool = False
    """Likewise. There a masked form waits for each repeat's stores."""

    def sharing(self, chip: Chip, element: Attribute) -> Sharing:
        runs = type_name(element) in self.runs_before_a5.split()
        return Sharing.RUNNING if runs or (chip.is_like_a5 and self.runs_on_a5) else self.usually


@dataclass(frozen=True)
class VectorRow(Row):
    overlap: tuple[Overlap, ...] = ()


def stem(cxx_name: str) -> str:
    """`MulAddDst` gives `mul_add_dst`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cxx_name).lower()


def overload(
    mnemonic: str,
    cxx_name: str,
    parameters: str,
    template: str = "_",
    enums: Mapping[str, type[IntEnum]] | None = None,
) -> VectorRow:
    """`parameters` are in C++ order: an operand is `name:kind`, and an attribute has no kind."""
    words = parameters.split()
    operands = " ".join(word.partition("=")[0] for word in words if ":" in word)
    call = " ".join(re.sub(r":[^=]*", "", word) for word in words)
    return VectorRow(mnemonic, cxx_name, operands, enums=enums or {}, call=call, template=template)


def masked_forms(
    cxx_name: str,
    head: str,
    tail: str,
    template: str = SETS_MASK,
    enums: Mapping[str, type[IntEnum]] | None = None,
    name: str = "",
) -> tuple[VectorRow, ...]:
    """The two forms that differ in their mask: a number of lanes, or their bits."""
    return tuple(
        overload(
            f"{name or stem(cxx_name)}_{form}", cxx_name, f"{head} {mask} {tail}", template, enums
        )
        for form, mask in (("l0", "mask:int"), ("l1", "mask:int*"))
    )


def all_forms(
    cxx_name: str,
    head: str,
    strides: str,
    template: str = SETS_MASK,
    enums: Mapping[str, type[IntEnum]] | None = None,
    name: str = "",
) -> tuple[VectorRow, ...]:
    """The count form, and the two with a mask."""
    counted = f"{name or stem(cxx_name)}_l2"
    return (
        overload(counted, cxx_name, f"{head} count:int", template, enums),
        *masked_forms(cxx_name, head, f"repeatTimes:int {strides}", template, enums, name),
    )
