"""A SIMT function. The checker sees only which buffers its threads read and write."""

from collections.abc import Iterator
from typing import TypeGuard

from xdsl.dialects import arith, memref
from xdsl.dialects.builtin import MemRefType, StringAttr, i8
from xdsl.ir import Block, Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import AccessOp, Index, IntrinsicOp
from ascendir.dialects.aicore.functions import EXTENT, MAX_THREADS
from ascendir.dialects.ascendc import ApiOp, LocalTensorType, emitasc
from ascendir.dialects.ascendc.functions import VectorFunctionOp
from ascendir.dialects.ascendc.types import TensorType
from ascendir.dialects.target import Space
from ascendir.dialects.value_flow import incoming_values
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.local_pointers import tensor_at
from ascendir.passes.lowering.builder import INDEX
from ascendir.passes.worklist import reachable

RULES = RuleTable()

_MOVES = arith.AddiOp | arith.IndexCastOp | arith.SelectOp | emitasc.ReinterpretCastOp


@RULES.rule("thread_atomic")
def lower_atomic(context: Context, op: ApiOp) -> None:
    builder, form = context.builder, op.attributes["form"]
    if context.function is None or not context.function.threads:
        raise builder.unsupported("this call is for a SIMT function", "move it into one")
    view = context.view(context.tensor(op["tensor"]), [1], unaligned=True)
    values = [builder.scalar(each) for each in op.all("values")]
    assert isinstance(form, StringAttr)
    atomic = AccessOp.of(form.data, values, [view], {"atomic": form}, op.result.type)
    builder.bind(op.result, builder.emit(atomic).results[0])


def _accesses(function: VectorFunctionOp) -> Iterator[tuple[SSAValue, bool]]:
    """The tensor or pointer of each, and whether it writes."""
    for op in function.walk():
        if isinstance(op, memref.LoadOp | memref.StoreOp):
            if not isinstance(op.memref.owner, memref.AllocaOp):
                yield op.memref, isinstance(op, memref.StoreOp)
        elif isinstance(op, ApiOp) and op.ROW.mnemonic.endswith(("_value", "_atomic")):
            yield op["tensor"], not op.ROW.mnemonic.endswith("get_value")


def _made_of(value: SSAValue) -> Iterator[SSAValue]:
    """The values of which a pointer or a tensor may be a moved copy."""
    op = value.owner
    if isinstance(op, ApiOp) and op.ROW.mnemonic == "global_tensor":
        users = (use.operation for use in value.uses)
        yield from (each["buffer"] for each in users if _sets_buffer(each))
    elif isinstance(op, arith.SubiOp) or (isinstance(op, ApiOp) and _is_move(op)):
        yield from op.operands[:1]
    else:
        yield from op.operands if isinstance(op, _MOVES) else incoming_values(value)


def _sets_buffer(op: Operation) -> TypeGuard[ApiOp]:
    return isinstance(op, ApiOp) and op.ROW.mnemonic.endswith("set_global_buffer")


def _is_move(op: ApiOp) -> bool:
    return isinstance(op.result.type, TensorType) or op.ROW.mnemonic.endswith("get_phy_addr")


def _is_pointer(value: SSAValue) -> bool:
    return any(isinstance(e.type, TensorType | MemRefType) for e in reachable([value], _made_of))


def _extent(context: Context) -> Index:
    (result,) = context.builder.emit(IntrinsicOp(EXTENT, "", [], INDEX)).results
    return result


def _given(function: VectorFunctionOp, pointer: SSAValue) -> Iterator[SSAValue]:
    """The pointers from outside the function that this one comes from."""

    def within(value: SSAValue) -> Iterator[SSAValue]:
        return _made_of(value) if function.is_ancestor(value.owner) else iter(())

    found = reachable([pointer], within)
    return (each for each in found if not function.is_ancestor(each.owner) and _is_pointer(each))


def _footprint(context: Context, space: Space, given: SSAValue | None) -> SSAValue:
    """In UB it starts at the pointer. In GM each block has its own part, wherever that is."""
    if given is None:
        tensor = Tensor(space, i8, _extent(context), _extent(context))
    elif isinstance(given.type, TensorType):
        tensor = context.tensor(given)._replace(element=i8, size=0)
    elif space is Space.GM:
        tensor = Tensor(space, i8, context.pointer(given))
    else:
        tensor = tensor_at(context, space, given, i8)
    if space is Space.GM:
        tensor = context.at(tensor, _extent(context))
    return context.view(tensor, [_extent(context)], unaligned=True)


def issue(context: Context, function: VectorFunctionOp, body: Block) -> None:
    scalars, written = context.scalars, dict[tuple[Space, SSAValue | None], bool]()
    for pointer, writes in _accesses(function):
        space = Space.UB if isinstance(pointer.type, LocalTensorType) else Space.GM
        for given in [*_given(function, pointer)] or [None]:
            written[space, given] = writes or written.get((space, given), False)
    views = [(_footprint(context, *key), writes) for key, writes in written.items()]
    x, y, z = counts = [context.index(each) for each in function.threads]
    problem, hint = "starts {value} threads, of at most {limit}", "start fewer, and let each loop"
    context.require(scalars.mul(scalars.mul(x, y), z), MAX_THREADS, Code.BAD_OPERAND, problem, hint)
    ins = [*(scalars.value(each, INDEX) for each in counts), *(v for v, w in views if not w)]
    context.builder.emit(aicore.ThreadsOp.of(ins, [v for v, w in views if w], body))
