"""Which lanes of a register matter: a demanded-elements analysis over its use-def chains.

A load takes no mask, so on a tail it reads past the data. Only the lanes that some masked op goes
on to use count as read.
"""

from typing import NamedTuple, cast

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block, Operation, SSAValue

from ascendir.dialects.aicore import IntrinsicOp, element_bytes
from ascendir.dialects.aicore.functions import MASK
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.integers import constant_of

_MOST_PREFIXES = 3


class Prefix(NamedTuple):
    """The `first` of a register's `lanes`, or all of them if that is more."""

    first: SSAValue
    lanes: int


def prefix_of(mask: SSAValue) -> Prefix | None:
    """If the mask is just that."""
    op = mask.owner
    if isinstance(op, IntrinsicOp) and op.operation.data == "mask_first":
        count, lanes = op.arguments
        return Prefix(count, number) if (number := constant_of(lanes)) else None
    return None


def _predicate(op: Operation) -> SSAValue | None:
    """The mask outside which the op looks at no lane."""
    return op.operands[-1] if len(op.operands) > 1 and op.operands[-1].type == MASK else None


def bound_of(mask: SSAValue | None) -> Prefix | None:
    """A comparison and the logic on masks leave lanes off where their own mask does."""
    while mask is not None and prefix_of(mask) is None:
        mask = _predicate(mask.owner) if isinstance(mask.owner, IntrinsicOp) else None
    return mask and prefix_of(mask)


def demanded(value: SSAValue, known: dict[SSAValue, set[Prefix] | None]) -> set[Prefix] | None:
    """No lane beyond the longest of these is used. None if any may be."""
    if value not in known:
        known[value] = None
        found: set[Prefix] = set()
        for user in (use.operation for use in value.uses):
            if (own := _demanded_by(user, known)) is None:
                return None
            found |= own
        known[value] = found if len(found) <= _MOST_PREFIXES else None
    return known[value]


def _demanded_by(user: Operation, known: dict[SSAValue, set[Prefix] | None]) -> set[Prefix] | None:
    if not isinstance(user, IntrinsicOp | ApiOp):
        return None
    if isinstance(user, ApiOp) and user.attributes.get("form") == StringAttr("store_counted"):
        unit = element_bytes(cast(TensorType, user["tensor"].type).element)
        return {Prefix(user.operands[-1], user.number("bytes") // unit)}
    bound = bound_of(_predicate(user))
    own = bound and {bound}
    if isinstance(user, IntrinsicOp) and user.lanewise and user.result:
        later = None if user.result.type == MASK else demanded(user.result, known)
        return own if later is None else later
    return own


def dominates(value: SSAValue, op: Operation) -> bool:
    owner = value.owner
    block = owner if isinstance(owner, Block) else owner.parent
    inner = block.find_ancestor_op_in_block(op) if block else None
    return inner is not None and (isinstance(owner, Block) or owner.is_before_in_block(inner))
