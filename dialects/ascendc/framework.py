"""The rows of pipes, queues and tensors."""

from xdsl.dialects.builtin import i1
from xdsl.traits import MemoryReadEffect, Pure

from ascendir.dialects.ascendc.enums import HardEvent, TPosition
from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.ascendc.types import PipeType
from ascendir.dialects.constraints import InRange
from ascendir.dialects.interfaces import (
    AccessesMemory,
    Allocates,
    KeepsHandles,
    MakesHandle,
    OnPipe,
    ReadsHandle,
    ScalarLoad,
    ServesSync,
    SideEffect,
)
from ascendir.dialects.target import Pipe

_EVENT = {"event": HardEvent}
_ROUTE = {"srcUserPos": TPosition, "dstUserPos": TPosition}
_HANDED = "queue:queue tensor:local"
_LENGTH = (InRange("length", 0),)
_EVENT_ID = "$pipe, @event"

_NEW = (Allocates(),)
_TAKEN = (SideEffect(), Allocates())
"""A new object that changes the core, a queue or an allocator, even if nothing uses it."""
_HANDED_OVER = (SideEffect(), KeepsHandles())
_STATE = (MemoryReadEffect(),)
_QUERY = (ReadsHandle(),)
_VIEW = (ReadsHandle(), MakesHandle())

PIPES = (
    Row("pipe", "TPipe", result="pipe", types="", result_type=PipeType(), traits=_TAKEN),
    Row("pipe.init", "Init", "pipe:pipe"),
    Row("pipe.reset", "Reset", "pipe:pipe"),
    Row("pipe.destroy", "Destroy", "pipe:pipe"),
    Row("pipe.destroy_without_barrier", "DestroyWithoutPipeAll", "pipe:pipe"),
    Row("tbuf_pool", "TBufPool", result="tbuf_pool", traits=_TAKEN),
    Row("tbuf_pool.reset", "Reset", "pool:tbuf_pool"),
    Row(
        "pipe.init_buf_pool",
        "InitBufPool",
        "pipe:pipe|tbuf_pool pool:tbuf_pool length:int shared:tbuf_pool?",
        constraints=_LENGTH,
    ),
    Row("stack_buffer", "__StackBuffer", result="local", traits=(*_STATE, Allocates())),
    Row(
        "pipe.init_buffer",
        "InitBuffer",
        "pipe:pipe|tbuf_pool buffer:tbuf length:int",
        types="buffer length",
        constraints=_LENGTH,
    ),
    Row(
        "pipe.init_queue",
        "InitBuffer",
        "pipe:pipe|tbuf_pool queue:queue num:int length:int",
        types="queue num length",
        constraints=_LENGTH,
    ),
    Row(
        "pipe.alloc_event_id",
        "AllocEventID",
        "pipe:pipe",
        "int",
        _EVENT_ID,
        "result",
        _EVENT,
        template="event",
    ),
    Row(
        "pipe.fetch_event_id",
        "FetchEventID",
        "pipe:pipe",
        "int",
        _EVENT_ID,
        "result",
        _EVENT,
        template="event",
        traits=(*_STATE, ServesSync()),
    ),
    Row(
        "pipe.release_event_id",
        "ReleaseEventID",
        "pipe:pipe id:int",
        enums=_EVENT,
        template="event",
    ),
)

QUEUES = (
    Row("queue", "TQue", result="queue", traits=_TAKEN),
    Row("que_bind", "TQueBind", result="queue", traits=_TAKEN),
    Row("to_que_bind", "TQueBind", "queue:queue", "queue", traits=(Pure(),)),
    Row("que_bind.alloc_tensor", "AllocTensor", "queue:queue", "local", traits=_TAKEN),
    Row("que_bind.alloc_tensor_in_place", "AllocTensor", _HANDED),
    Row("que_bind.enque_tensor", "EnQue", _HANDED, traits=_HANDED_OVER),
    Row(
        "que_bind.enque_tensor_pos",
        "EnQue",
        _HANDED,
        syntax="$queue, $tensor, @srcUserPos, @dstUserPos",
        enums=_ROUTE,
        template="srcUserPos dstUserPos",
        traits=_HANDED_OVER,
    ),
    Row("que_bind.deque_tensor", "DeQue", "queue:queue", "local", traits=_TAKEN),
    Row("que_bind.deque_tensor_in_place", "DeQue", _HANDED),
    Row(
        "que_bind.deque_tensor_pos",
        "DeQue",
        "queue:queue",
        "local",
        "$queue, @srcUserPos, @dstUserPos",
        enums=_ROUTE,
        template="srcUserPos dstUserPos",
        traits=_TAKEN,
    ),
    Row("que_bind.free_tensor", "FreeTensor", _HANDED, traits=_HANDED_OVER),
    Row("que_bind.free_all_event", "FreeAllEvent", "queue:queue"),
    Row(
        "que_bind.get_tensor_count_in_que",
        "GetTensorCountInQue",
        "queue:queue",
        "int",
        traits=_STATE,
    ),
    Row(
        "que_bind.has_idle_buffer",
        "HasIdleBuffer",
        "queue:queue",
        "int",
        result_type=i1,
        traits=_STATE,
    ),
    Row(
        "que_bind.has_tensor_in_que",
        "HasTensorInQue",
        "queue:queue",
        "int",
        result_type=i1,
        traits=_STATE,
    ),
    Row(
        "que_bind.vacant_in_que", "VacantInQue", "queue:queue", "int", result_type=i1, traits=_STATE
    ),
    Row("tbuf", "TBuf", result="tbuf", traits=_NEW),
    Row(
        "tbuf.get_tensor",
        "Get",
        "buffer:tbuf len:int?",
        "local",
        types="buffer result len",
        traits=_VIEW,
    ),
    Row(
        "tbuf.get_with_offset",
        "GetWithOffset",
        "buffer:tbuf len:int offset:int",
        "local",
        traits=_VIEW,
    ),
    Row("local_mem_allocator", "LocalMemAllocator", "hardware:int", "allocator", traits=_NEW),
    Row(
        "local_mem_allocator.get_cur_addr",
        "GetCurAddr",
        "allocator:allocator",
        "int",
        traits=_STATE,
    ),
    Row(
        "local_mem_allocator.alloc_dynamic",
        "Alloc",
        "allocator:allocator count:int",
        "local",
        "$allocator, @pos, $count",
        enums={"pos": TPosition},
        traits=_TAKEN,
    ),
)


def _of_tensors(kind: str) -> tuple[Row, ...]:
    name, tensor = f"{kind}_tensor", f"tensor:{kind}"
    return (
        Row(name, f"{kind.title()}Tensor", result=kind, traits=_NEW),
        Row(
            f"{name}.subindex",
            "operator[]",
            f"{tensor} index:int",
            kind,
            "$tensor[$index]",
            traits=_VIEW,
        ),
        Row(
            f"{name}.get_value",
            "GetValue",
            f"{tensor} index:int",
            "scalar",
            traits=(ScalarLoad(), OnPipe(Pipe.S)),
        ),
        Row(
            f"{name}.set_value",
            "SetValue",
            f"{tensor} index:int value:scalar",
            traits=(AccessesMemory(), OnPipe(Pipe.S)),
        ),
        Row(f"{name}.get_size", "GetSize", tensor, "int", traits=_QUERY),
        Row(
            f"{name}.get_phy_addr",
            "GetPhyAddr",
            f"{tensor} index:int?",
            "pointer|int",
            types="tensor result index",
            traits=_QUERY,
        ),
    )


TENSORS = (
    *_of_tensors("local"),
    *_of_tensors("global"),
    Row(
        "local_tensor_v2",
        "LocalTensor",
        "addr:int count:int",
        "local",
        "@pos, $addr, $count",
        "result",
        {"pos": TPosition},
        traits=_NEW,
    ),
    Row(
        "tensor_at",
        "__local_tensor_at",
        "addr:int",
        "local",
        "@pos, $addr",
        "result",
        {"pos": TPosition},
        template="_ pos",
        traits=_NEW,
    ),
    Row(
        "placed_tensor",
        "LocalTensor",
        "addr:int bytes:int",
        "local",
        "@pos, $addr, $bytes",
        enums={"pos": TPosition},
        traits=_NEW,
    ),
    Row("local_tensor.within", "SetAddr", "tensor:local addr:int bytes:int", "local", traits=_VIEW),
    Row("local_tensor.whole_buffer", "__WholeBuffer", "tensor:local", "local", traits=_VIEW),
    Row("local_tensor.set_user_tag", "SetUserTag", "tensor:local tag:int", traits=_HANDED_OVER),
    Row(
        "local_tensor.get_user_tag", "GetUserTag", "tensor:local", "int", traits=(*_STATE, *_QUERY)
    ),
    Row("local_tensor.set_size", "SetSize", "tensor:local size:int"),
    Row("local_tensor.set_bound", "__SetBound", "tensor:local size:int"),
    Row("local_tensor.get_length", "GetLength", "tensor:local", "int", traits=_QUERY),
    Row(
        "global_tensor.set_global_buffer",
        "SetGlobalBuffer",
        "tensor:global buffer:pointer size:int?",
    ),
    Row("global_tensor.set_l2_cache_hint", "SetL2CacheHint", "tensor:global mode:int?"),
    Row(
        "reinterpret_cast",
        "ReinterpretCast",
        "source:tensor",
        "tensor",
        types="source to result",
        traits=_VIEW,
    ),
)

ROWS = (*PIPES, *QUEUES, *TENSORS)
