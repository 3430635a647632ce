"""The rows of pipes, queues and tensors."""

from ascendir.dialects.ascendc.api_op import Row
from ascendir.dialects.ascendc.enums import HardEvent, TPosition
from ascendir.dialects.ascendc.types import PipeType
from ascendir.dialects.constraints import InRange

_EVENT = {"event": HardEvent}
_ROUTE = {"srcUserPos": TPosition, "dstUserPos": TPosition}
_HANDED = "queue:queue tensor:local"
_LENGTH = (InRange("length", 0),)
_EVENT_ID = "$pipe, @event"

PIPES = (
    Row("pipe", "TPipe", result="pipe", types="", result_type=PipeType()),
    Row("pipe.init", "Init", "pipe:pipe"),
    Row("pipe.reset", "Reset", "pipe:pipe"),
    Row("pipe.destroy", "Destroy", "pipe:pipe"),
    Row(
        "pipe.init_buffer",
        "InitBuffer",
        "pipe:pipe buffer:tbuf length:int",
        types="buffer length",
        constraints=_LENGTH,
    ),
    Row(
        "pipe.init_queue",
        "InitBuffer",
        "pipe:pipe queue:queue num:int length:int",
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
    Row("queue", "TQue", result="queue"),
    Row("que_bind", "TQueBind", result="queue"),
    Row("to_que_bind", "TQueBind", "queue:queue", "queue"),
    Row("que_bind.alloc_tensor", "AllocTensor", "queue:queue", "local"),
    Row("que_bind.alloc_tensor_in_place", "AllocTensor", _HANDED),
    Row("que_bind.enque_tensor", "EnQue", _HANDED),
    Row(
        "que_bind.enque_tensor_pos",
        "EnQue",
        _HANDED,
        syntax="$queue, $tensor, @srcUserPos, @dstUserPos",
        enums=_ROUTE,
        template="srcUserPos dstUserPos",
    ),
    Row("que_bind.deque_tensor", "DeQue", "queue:queue", "local"),
    Row("que_bind.deque_tensor_in_place", "DeQue", _HANDED),
    Row(
        "que_bind.deque_tensor_pos",
        "DeQue",
        "queue:queue",
        "local",
        "$queue, @srcUserPos, @dstUserPos",
        enums=_ROUTE,
        template="srcUserPos dstUserPos",
    ),
    Row("que_bind.free_tensor", "FreeTensor", _HANDED),
    Row("que_bind.free_all_event", "FreeAllEvent", "queue:queue"),
    Row("que_bind.get_tensor_count_in_que", "GetTensorCountInQue", "queue:queue", "int"),
    Row("que_bind.has_idle_buffer", "HasIdleBuffer", "queue:queue", "int"),
    Row("que_bind.has_tensor_in_que", "HasTensorInQue", "queue:queue", "int"),
    Row("que_bind.vacant_in_que", "VacantInQue", "queue:queue", "int"),
    Row("tbuf", "TBuf", result="tbuf"),
    Row("tbuf.get_tensor", "Get", "buffer:tbuf len:int?", "local", types="buffer result len"),
    Row("tbuf.get_with_offset", "GetWithOffset", "buffer:tbuf len:int offset:int", "local"),
    Row("local_mem_allocator", "LocalMemAllocator", "hardware:int", "allocator"),
    Row("local_mem_allocator.get_cur_addr", "GetCurAddr", "allocator:allocator", "int"),
    Row(
        "local_mem_allocator.alloc_dynamic",
        "Alloc",
        "allocator:allocator count:int",
        "local",
        "$allocator, @pos, $count",
        enums={"pos": TPosition},
    ),
)


def _of_tensors(kind: str) -> tuple[Row, ...]:
    name, tensor = f"{kind}_tensor", f"tensor:{kind}"
    return (
        Row(name, f"{kind.title()}Tensor", result=kind),
        Row(f"{name}.subindex", "operator[]", f"{tensor} index:int", kind, "$tensor[$index]"),
        Row(f"{name}.get_value", "GetValue", f"{tensor} index:int", "scalar"),
        Row(f"{name}.set_value", "SetValue", f"{tensor} index:int value:scalar"),
        Row(f"{name}.get_size", "GetSize", tensor, "int"),
        Row(
            f"{name}.get_phy_addr",
            "GetPhyAddr",
            f"{tensor} index:int?",
            "pointer|int",
            types="tensor result index",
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
    ),
    Row("local_tensor.set_size", "SetSize", "tensor:local size:int"),
    Row("local_tensor.get_length", "GetLength", "tensor:local", "int"),
    Row(
        "global_tensor.set_global_buffer",
        "SetGlobalBuffer",
        "tensor:global buffer:pointer size:int?",
    ),
    Row("global_tensor.set_l2_cache_hint", "SetL2CacheHint", "tensor:global"),
    Row("reinterpret_cast", "ReinterpretCast", "source:tensor", "tensor", types="source to result"),
)

ROWS = (*PIPES, *QUEUES, *TENSORS)
