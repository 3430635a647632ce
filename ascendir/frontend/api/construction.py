"""The constructors of Ascend C's objects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from xdsl.dialects.builtin import IntAttr
from xdsl.ir import SSAValue

from ascendir.dialects.ascendc import ConstructOp, Hardware, TPosition, types
from ascendir.frontend.api.matmuls import matmul_type
from ascendir.frontend.errors import refuse_other_enum
from ascendir.frontend.irgen.emitter import tensor_type
from ascendir.frontend.irgen.values import Handle, Scalar, Value
from ascendir.frontend.parse.ctypes import (
    LONG,
    ApiType,
    TemplateArgument,
)

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


def construct(t: Translator, kind: ApiType, args: Sequence[Value]) -> Handle:
    emitter, number = t.emitter, t.api.binder.number
    match kind.name, kind.args, args:
        case "LocalTensor" | "GlobalTensor", [_], []:
            return Handle(kind, None)
        case "LocalTensor", [_], [position, address, count]:
            refuse_other_enum(emitter.position, position.type, "TPosition")
            where = _position(t, t.places.scalar(position).value)
            op = emitter.call(
                "local_tensor_v2", [number(address), number(count)], tensor_type(kind), pos=where
            )
        case "TPipe", _, []:
            op = emitter.call("pipe", [])
        case "TQue", [position, int(depth), *_], []:
            op = emitter.call("queue", [], types.QueueType(_position(t, position), depth=depth))
        case "TQueBind", [source, target, int(depth), *_], []:
            op = emitter.call(
                "que_bind",
                [],
                types.QueBindType(_position(t, source), _position(t, target), depth=depth),
            )
        case "TBuf", [position], []:
            op = emitter.call("tbuf", [], types.TBufType(_position(t, position)))
        case "TBufPool", [position, int(buffers)], []:
            op = emitter.call("tbuf_pool", [], types.TBufPoolType(_position(t, position), buffers))
        case "LocalMemAllocator", [int(hardware)], [] if hardware in list(Hardware):
            op = emitter.call(
                "local_mem_allocator",
                [number(Scalar(LONG, hardware))],
                types.AllocatorType.new([IntAttr(hardware)]),
            )
        case "MatmulObject", _, []:
            op = emitter.add(ConstructOp(matmul_type(emitter, kind.args), []))
        case "KfcWorkspace" | "CubeResGroupHandle", _, _ if made := t.api.groups.construct(
            kind, args
        ):
            op = made
        case _:
            given = ", ".join(str(each.type) for each in args)
            raise emitter.unsupported(f"no constructor of {kind} that we model takes ({given})")
    return Handle(kind, op.results[0])


def _position(t: Translator, number: TemplateArgument | SSAValue) -> TPosition:
    if not isinstance(number, int) or number not in list(TPosition):
        raise t.emitter.unsupported(
            "this position is not a constant that we model", "name one of TPosition's members"
        )
    return TPosition(number)
