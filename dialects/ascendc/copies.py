"""The rows and types of DataCopy and its kin."""

from xdsl.ir import Attribute

from ascendir.dialects.ascendc.api_op import on_pipe
from ascendir.dialects.ascendc.routes import Route
from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.ascendc.structs import struct
from ascendir.dialects.constraints import ElementTypes, Family, InRange
from ascendir.dialects.target import Pipe

DataCopyParams = struct(
    "data_copy_params",
    "DataCopyParams",
    "uint16_t blockCount = 1, uint16_t blockLen, uint16_t srcStride, uint16_t dstStride",
)
DataCopyParams.ALIASES = {"srcGap": "srcStride", "dstGap": "dstStride"}

TYPES: tuple[type[Attribute], ...] = (
    DataCopyParams,
    struct(
        "data_copy_ext_params",
        "DataCopyExtParams",
        "uint16_t blockCount = 1, uint32_t blockLen, uint32_t|int64_t srcStride, "
        "uint32_t|int64_t dstStride, uint32_t rsv",
    ),
    struct(
        "data_copy_pad_params",
        "DataCopyPadParams",
        "bool isPad, uint8_t leftPadding, uint8_t rightPadding, uint64_t paddingValue",
    ),
    struct(
        "data_copy_pad_ext_params",
        "DataCopyPadExtParams",
        "bool isPad, uint8_t leftPadding, uint8_t rightPadding, T paddingValue",
    ),
    struct(
        "nd2nz_params",
        "Nd2NzParams",
        "uint16_t ndNum, uint16_t nValue, uint16_t|uint32_t dValue, "
        "uint16_t|uint64_t srcNdMatrixStride, uint16_t|uint64_t srcDValue, "
        "uint16_t dstNzC0Stride, uint16_t dstNzNStride, uint16_t|uint32_t dstNzMatrixStride",
    ),
    struct(
        "dn2nz_params",
        "Dn2NzParams",
        "uint16_t dnNum, uint16_t nValue, uint32_t dValue, uint64_t srcDnMatrixStride, "
        "uint64_t srcDValue, uint16_t dstNzC0Stride, uint16_t dstNzNStride, "
        "uint32_t dstNzMatrixStride",
    ),
    struct(
        "nz2nd_params_full",
        "Nz2NdParamsFull",
        "uint16_t ndNum = 1, uint16_t nValue, uint16_t dValue, uint16_t srcNdMatrixStride = 1, "
        "uint16_t srcNStride, uint16_t dstDStride, uint16_t dstNdMatrixStride = 1",
    ),
    struct(
        "data_copy_enhanced_params",
        "DataCopyEnhancedParams",
        "BlockMode blockMode, DeqScale deqScale, uint64_t deqValue, uint8_t sidStoreMode, "
        "bool isRelu, pad_t padMode, uint64_t padValue, uint64_t deqTensorAddr",
    ),
)

_ANY_WAY, _IN, _OUT = "dst:tensor src:tensor", "dst:local src:global", "dst:global src:local"
_FILLED = "dst:global size:int value:scalar"
_A2, _A5 = Family.A2, Family.A5
_MAX_ROWS = InRange("params.blockCount", high=4095)

_OF_BLOCKS = (
    Route("gm", "ub l1"),
    Route("ub", "gm ub l1"),
    Route("l1", "gm", on=_A2),
    Route("l1", "ub", on=_A5),
    Route("l1", "bias", "= f32,f16", on=_A2),
    Route("l1", "bias", "f16 bf16 f32 i32 f32,f16 f32,bf16", on=_A5),
    Route("l1", "fixpipe"),
)
_SHORT_FIELDS = tuple(
    InRange(f"params.{field}", high=65535) for field in ("blockLen", "srcStride", "dstStride")
)
"""C++ has cut these down already. IR can give them wider values."""
_TO_FRACTALS = (
    Route("gm", "l1", widest=4),
    Route("gm", "ub"),
    Route("ub", "l1", widest=4),
    InRange("params.ndNum", high=4095),
    *(
        InRange(f"params.{field}", high=16384)
        for field in ("nValue", "dstNzC0Stride", "dstNzNStride")
    ),
    *(
        InRange(f"params.{field}", high=65535, on=_A2)
        for field in ("dValue", "srcNdMatrixStride", "srcDValue", "dstNzMatrixStride")
    ),
)
_EXACT = (_MAX_ROWS, InRange("params.blockLen", 0, (1 << 21) - 1))
_PADDED_LOAD = (
    Route("gm", "ub"),
    Route("gm", "l1", on=_A5),
    *_EXACT,
    InRange("pad.leftPadding", high=32, bytes_of="dst"),
    InRange("pad.rightPadding", high=32, bytes_of="dst"),
)
_EXACT_STORE = (Route("ub", "gm"), *_EXACT)
_FILL = (ElementTypes("dst", "f16 bf16 f32 i16 ui16 i32 ui32", on=_A2), InRange("size", 0))

ROWS = (
    Row(
        "data_copy_l2",
        "DataCopy",
        f"{_ANY_WAY} count:int",
        constraints=(*_OF_BLOCKS, InRange("count", 0)),
    ),
    Row(
        "data_copy_l0",
        "DataCopy",
        f"{_ANY_WAY} params:data_copy_params",
        constraints=(*_OF_BLOCKS, _MAX_ROWS, *_SHORT_FIELDS),
    ),
    Row(
        "data_copy_enhanced",
        "DataCopy",
        f"{_ANY_WAY} params:data_copy_params enhanced:data_copy_enhanced_params",
        constraints=(*_OF_BLOCKS[:4], _MAX_ROWS, *_SHORT_FIELDS),
    ),
    Row(
        "data_copy_nz2nd",
        "DataCopy",
        f"{_OUT} params:nz2nd_params_full",
        constraints=(
            Route("ub", "gm"),
            InRange("params.ndNum", high=4095),
            *(InRange(f"params.{field}", high=8192) for field in ("nValue", "dValue")),
        ),
        traits=on_pipe(Pipe.MTE3),
    ),
    Row("data_copy_nd2nz", "DataCopy", f"{_ANY_WAY} params:nd2nz_params", constraints=_TO_FRACTALS),
    Row(
        "data_copy_pad_l0",
        "DataCopyPad",
        f"{_IN} params:data_copy_params pad:data_copy_pad_params",
        constraints=(*_PADDED_LOAD, *_SHORT_FIELDS),
        traits=on_pipe(Pipe.MTE2),
    ),
    Row(
        "data_copy_pad_l0_ext",
        "DataCopyPad",
        f"{_IN} params:data_copy_ext_params pad:data_copy_pad_ext_params",
        constraints=(*_PADDED_LOAD, InRange("params.dstStride", 0, 65535, on=_A5)),
        traits=on_pipe(Pipe.MTE2),
    ),
    Row(
        "data_copy_pad_l2",
        "DataCopyPad",
        f"{_OUT} params:data_copy_params",
        constraints=(*_EXACT_STORE, *_SHORT_FIELDS),
        traits=on_pipe(Pipe.MTE3),
    ),
    Row(
        "data_copy_pad_l2_ext",
        "DataCopyPad",
        f"{_OUT} params:data_copy_ext_params",
        constraints=(
            *_EXACT_STORE,
            InRange("params.srcStride", 0, 65535, on=_A5),
            InRange("params.dstStride", 0, on=_A5),
        ),
        traits=on_pipe(Pipe.MTE3),
    ),
    Row(
        "data_copy_compact_load",
        "__DataCopyCompact",
        f"{_IN} params:data_copy_ext_params pad:data_copy_pad_ext_params",
        constraints=(Route("gm", "ub", on=_A5), *_EXACT),
        traits=on_pipe(Pipe.MTE2),
    ),
    Row(
        "data_copy_compact_store",
        "__DataCopyCompact",
        f"{_OUT} params:data_copy_ext_params",
        constraints=(Route("ub", "gm", on=_A5), *_EXACT),
        traits=on_pipe(Pipe.MTE3),
    ),
    # The sizes of all axes, their strides in the source and in the destination, and their paddings.
    Row(
        "data_copy_axes",
        "__DataCopyAxes",
        f"{_IN} value:int axes:int*",
        template="nearest",
        constraints=(Route("gm", "ub", on=_A5),),
        traits=on_pipe(Pipe.MTE2),
    ),
    Row("set_loop_mode", "__SetLoopMode", "way:int loops:int*"),
    Row(
        "data_copy_dn2nz",
        "DataCopy",
        f"{_IN} params:dn2nz_params",
        constraints=(Route("gm", "l1", widest=4, on=_A5),),
        traits=on_pipe(Pipe.MTE2),
    ),
    Row("set_mov_pad_val", "__set_mov_pad_val", "bits:int"),
    Row("set_atomic_add", "SetAtomicAdd", template="dtype"),
    Row("set_atomic_none", "SetAtomicNone"),
    Row("disable_dma_atomic", "DisableDmaAtomic"),
    Row("init_global_memory", "InitGlobalMemory", _FILLED, template="_", constraints=_FILL),
    Row("fill_global", "Fill", _FILLED, template="_", constraints=_FILL),
    Row("init_output", "InitOutput", f"{_FILLED}?", template="_", constraints=_FILL),
    Row("printf", "printf", "vars:any*", call="desc vars"),
    Row("dump_tensor", "DumpTensor", "tensor:tensor desc:int dumpSize:int"),
)
