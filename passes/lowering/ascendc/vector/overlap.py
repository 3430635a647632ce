"""Puts a row's limits on the overlap of its operands onto the instruction."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore.overlap import Sharing
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.vector.forms import VectorRow
from ascendir.passes.lowering.ascendc.context import Context, Tensor

_ALLOW_THE_SAME = (Sharing.SAME_OR_APART, Sharing.IN_ORDER, Sharing.BY_REPEAT, Sharing.RUNNING)


class Use(NamedTuple):
    """An operand, with its view in each piece of the call."""

    tensor: Tensor
    views: Sequence[SSAValue]


def limit_overlap(
    context: Context, op: ApiOp, step: aicore.Instruction, **uses: Use
) -> aicore.Instruction:
    """The keys are the row's names."""
    assert isinstance(op.ROW, VectorRow)
    for limit in op.ROW.overlap:
        if limit.written in uses and limit.other in uses:
            written, other = ((name, uses[name]) for name in (limit.written, limit.other))
            sharing = limit.sharing(context.chip, written[1].tensor.element)
            share(step, sharing, written, other)
    return step


def share(
    step: aicore.Instruction, sharing: Sharing, written: tuple[str, Use], other: tuple[str, Use]
) -> None:
    """What cannot be broken is left out, so that most instructions carry no rule."""
    if _lie_apart(written[1].tensor, other[1].tensor):
        return
    for first, second in zip(written[1].views, other[1].views, strict=False):
        assert isinstance(first.owner, aicore.ViewOp)
        if first is not second or sharing not in _ALLOW_THE_SAME or _has_rows(first.owner):
            step.limit_overlap(sharing, (written[0], first), (other[0], second))


def _has_rows(view: aicore.ViewOp) -> bool:
    return len(view.geometry.sizes) > 1


def _lie_apart(first: Tensor, second: Tensor) -> bool:
    """To leave one's buffer is another fault."""
    return any(
        isinstance(low.address, int)
        and isinstance(low.room, int)
        and isinstance(high.address, int)
        and low.address + low.room <= high.address
        for low, high in ((first, second), (second, first))
    )
