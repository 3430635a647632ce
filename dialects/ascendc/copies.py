"""The rows and types of DataCopy and its kin."""

from xdsl.ir import Attribute

from ascendir.dialects.ascendc.api_op import Row
from ascendir.dialects.ascendc.structs import struct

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
)

_ANY_WAY, _IN, _OUT = "dst:tensor src:tensor", "dst:local src:global", "dst:global src:local"
_FILLED = "dst:global size:int value:scalar"

ROWS = (
    Row("data_copy_l2", "DataCopy", f"{_ANY_WAY} count:int"),
    Row("data_copy_l0", "DataCopy", f"{_ANY_WAY} params:data_copy_params"),
    Row("data_copy_nd2nz", "DataCopy", f"{_ANY_WAY} params:nd2nz_params"),
    Row(
        "data_copy_pad_l0", "DataCopyPad", f"{_IN} params:data_copy_params pad:data_copy_pad_params"
    ),
    Row(
        "data_copy_pad_l0_ext",
        "DataCopyPad",
        f"{_IN} params:data_copy_ext_params pad:data_copy_pad_ext_params",
    ),
    Row("data_copy_pad_l2", "DataCopyPad", f"{_OUT} params:data_copy_params"),
    Row("data_copy_pad_l2_ext", "DataCopyPad", f"{_OUT} params:data_copy_ext_params"),
    Row("set_atomic_add", "SetAtomicAdd", template="_"),
    Row("set_atomic_none", "SetAtomicNone"),
    Row("disable_dma_atomic", "DisableDmaAtomic"),
    Row("init_global_memory", "InitGlobalMemory", _FILLED, template="_"),
    Row("fill_global", "Fill", _FILLED, template="_"),
    Row("init_output", "InitOutput", f"{_FILLED}?", template="_"),
    Row("printf", "printf", "vars:any*", call="desc vars"),
    Row("dump_tensor", "DumpTensor", "tensor:tensor desc:int dumpSize:int"),
)
