"""What a translated kernel does, as far as choosing among cores and variants needs to know."""

from collections.abc import Iterable

from xdsl.dialects import memref
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Operation

from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.enums import TPosition
from ascendir.dialects.ascendc.types import BufferType, GlobalTensorType, TensorType
from ascendir.dialects.interfaces import OnPipe, SideEffect
from ascendir.dialects.target import Core, Space

_SYNC_WORDS = ("flag", "barrier", "sync")
_OF_MIXED_KERNELS = ("regist_matmul_obj", "cross_core_", "cube_group", "create_cube_res_group")
_OF_HANDLES = ("local_tensor", "global_tensor", "reinterpret_cast", "que_bind", "tbuf")
_CUBE_POSITIONS = {int(each) for each in TPosition if each.space not in (Space.GM, Space.UB)}


def _is_pto(op: Operation) -> bool:
    return op.name.startswith("pto.")


def is_work(op: Operation) -> bool:
    """Whether it touches memory or synchronizes, and does not just set buffers up."""
    if _is_pto(op):
        return op.has_trait(SideEffect) or op.has_trait(OnPipe)
    if not isinstance(op, ApiOp):
        return isinstance(op, memref.LoadOp | memref.StoreOp)
    name = op.ROW.mnemonic
    if name.startswith(_OF_HANDLES):
        return name.endswith("_value")
    return (
        any(isinstance(each, TensorType) for each in op.operand_types)
        or any(word in name for word in _SYNC_WORDS)
        or needs_both_cores(op)
    )


def writes_gm(op: Operation) -> bool:
    if not isinstance(op, ApiOp):
        return isinstance(op, memref.StoreOp) or op.name.startswith(("pto.tstore", "pto.mscatter"))
    name = op.ROW.mnemonic
    outputs = (
        op.operand_types if "iterate" in name or "get_tensor_c" in name else op.operand_types[:1]
    )
    is_output = is_work(op) and (not op.results or name == "thread_atomic")
    return is_output and any(isinstance(each, GlobalTensorType) for each in outputs)


def buffer_count(ops: Iterable[Operation]) -> int:
    return sum(op.name.startswith("ascendc.pipe.init_") for op in ops)


def needs_both_cores(op: Operation) -> bool:
    if _is_pto(op):
        from ascendir.passes.lowering.pto.sections import joins_both_kinds

        return joins_both_kinds(op)
    return isinstance(op, ApiOp) and op.ROW.mnemonic.startswith(_OF_MIXED_KERNELS)


def uses_cube_memory(ops: Iterable[Operation]) -> bool:
    positions: set[int] = set()
    for op in ops:
        if _is_pto(op):
            from ascendir.passes.lowering.pto.sections import needed_core

            if needed_core(op) is Core.CUBE:
                return True
        positions |= {each.first.data for each in op.operand_types if isinstance(each, BufferType)}
        if isinstance(given := op.attributes.get("pos"), IntegerAttr):
            positions.add(given.value.data)
    return not positions.isdisjoint(_CUBE_POSITIONS)
