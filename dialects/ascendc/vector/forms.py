"""How the overloads of one vector call are spelt as rows."""

import re
from collections.abc import Mapping
from enum import IntEnum

from ascendir.dialects.ascendc.api_op import Row

SETS_MASK = "_ isSetMask=1"
MIXED_SETS_MASK = "_ _ isSetMask=1"


def stem(cxx_name: str) -> str:
    """`MulAddDst` gives `mul_add_dst`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", cxx_name).lower()


def overload(
    mnemonic: str,
    cxx_name: str,
    parameters: str,
    template: str = "_",
    enums: Mapping[str, type[IntEnum]] | None = None,
) -> Row:
    """`parameters` are in C++ order: an operand is `name:kind`, and an attribute has no kind."""
    words = parameters.split()
    operands = " ".join(word.partition("=")[0] for word in words if ":" in word)
    call = " ".join(re.sub(r":[^=]*", "", word) for word in words)
    return Row(mnemonic, cxx_name, operands, enums=enums or {}, call=call, template=template)


def masked_forms(
    cxx_name: str,
    head: str,
    tail: str,
    template: str = SETS_MASK,
    enums: Mapping[str, type[IntEnum]] | None = None,
    name: str = "",
) -> tuple[Row, ...]:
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
) -> tuple[Row, ...]:
    """The count form, and the two with a mask."""
    counted = f"{name or stem(cxx_name)}_l2"
    return (
        overload(counted, cxx_name, f"{head} count:int", template, enums),
        *masked_forms(cxx_name, head, f"repeatTimes:int {strides}", template, enums, name),
    )
