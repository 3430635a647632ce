"""The steps that vector calls are made of."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import IntegerAttr, IntegerType, Signedness, StringAttr, UnitAttr, i64
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Geometry, Index, ViewType
from ascendir.dialects.ascendc import ApiOp, Row
from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import REPEAT_BYTES
from ascendir.passes.lowering.ascendc.context import BLOCK_BYTES, Context, Tensor

BLOCKS_PER_REPEAT = REPEAT_BYTES // BLOCK_BYTES
BYTE = IntegerType(8, Signedness.UNSIGNED)


def mnemonics(rows: Iterable[Row]) -> list[str]:
    return [row.mnemonic for row in rows]


def vector_step(
    operation: str,
    ins: Sequence[SSAValue],
    outs: Sequence[SSAValue],
    scratch: Sequence[SSAValue] = (),
    **options: str | int | None,
) -> aicore.VectorOp:
    attributes = {
        key: StringAttr(value) if isinstance(value, str) else IntegerAttr(int(value), i64)
        for key, value in options.items()
        if value is not None
    }
    return aicore.VectorOp(Pipe.V, operation, ins, outs, scratch, attributes)


def known(context: Context, op: ApiOp, name: str) -> int:
    """An operand that decides what the call touches, and so must be a constant."""
    value = context.index(op[name])
    if not isinstance(value, int):
        problem = f"{op.ROW.cxx_name} is modelled only with a constant {name}"
        raise context.builder.unsupported(problem, "write one call for each value")
    return value


def refuse_on_a5(context: Context, op: ApiOp, form: str = "") -> None:
    if context.chip.is_like_a5:
        problem = f"{op.ROW.cxx_name}{form} is not modelled in this form on {context.chip.name}"
        raise context.builder.unsupported(problem, "use another form or another call")


def at_address(context: Context, element: Attribute, address: Index) -> Tensor:
    """For an address that the call takes as a number: only the end of UB bounds it."""
    room = context.scalars.sub(context.chip.memories[Space.UB].size, address)
    return Tensor(Space.UB, element, address, room, room)


def barrier_if(context: Context, is_there: bool) -> list[Operation]:
    """A barrier on V within a library call. a5 has none, and needs none."""
    return [aicore.BarrierOp(Pipe.V)] if is_there and not context.chip.is_like_a5 else []


def library_scratch(context: Context, element: Attribute, count: int) -> list[SSAValue]:
    """The start of the UB that the library keeps for itself, on a chip where it does."""
    if not (area := context.chip.library_scratch):
        return []
    geometry = Geometry(area.start, [count], [1], [0], [count])
    view_type = ViewType.of(Space.UB, element)
    return [context.builder.view(view_type, geometry, "library", {"library": UnitAttr()})]
