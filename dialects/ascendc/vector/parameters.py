"""The enumerations and structs that vector calls take."""

from enum import IntEnum

from ascendir.dialects.ascendc.structs import struct


class RoundMode(IntEnum):
    CAST_NONE = 0
    CAST_RINT = 1
    CAST_FLOOR = 2
    CAST_CEIL = 3
    CAST_ROUND = 4
    CAST_TRUNC = 5
    CAST_ODD = 6
    CAST_HYBRID = 7
    CAST_EVEN = 8
    CAST_ZERO = 9
    UNKNOWN = 255


class CMPMODE(IntEnum):
    LT = 0
    GT = 1
    EQ = 2
    LE = 3
    GE = 4
    NE = 5


class SELMODE(IntEnum):
    VSEL_CMPMASK_SPR = 0
    VSEL_TENSOR_SCALAR_MODE = 1
    VSEL_TENSOR_TENSOR_MODE = 2


class MaskMode(IntEnum):
    NORMAL = 0
    COUNTER = 1


class GatherMaskMode(IntEnum):
    DEFAULT = 0
    VERSION_V1 = DEFAULT
    VERSION_V2 = 1


class ReduceOrder(IntEnum):
    ORDER_VALUE_INDEX = 0
    ORDER_INDEX_VALUE = 1
    ORDER_ONLY_VALUE = 2
    ORDER_ONLY_INDEX = 3


class ReduceType(IntEnum):
    SUM = 0
    MAX = 1
    MIN = 2


class TransposeType(IntEnum):
    TRANSPOSE_TYPE_NONE = 0
    TRANSPOSE_NZ2ND_0213 = 1
    TRANSPOSE_NZ2NZ_0213 = 2
    TRANSPOSE_NZ2NZ_012_WITH_N = 3
    TRANSPOSE_NZ2ND_012_WITH_N = 4
    TRANSPOSE_NZ2ND_012_WITHOUT_N = 5
    TRANSPOSE_NZ2NZ_012_WITHOUT_N = 6
    TRANSPOSE_ND2ND_ONLY = 7
    TRANSPOSE_ND_UB_GM = 8
    TRANSPOSE_GRAD_ND_UB_GM = 9
    TRANSPOSE_ND2ND_B16 = 10
    TRANSPOSE_NCHW2NHWC = 11
    TRANSPOSE_NHWC2NCHW = 12


class Reduce(IntEnum):
    """The types in `Pattern::Reduce`. Of a matrix's two axes, R is reduced and A stays."""

    AR = 0
    RA = 1


_RESERVED = "uint32_t blockNumber = 8, bool repeatStrideMode, bool strideSizeMode"
"""No call reads them."""

TYPES = (
    struct(
        "unary_repeat_params",
        "UnaryRepeatParams",
        "uint16_t dstBlkStride = 1, uint16_t srcBlkStride = 1, uint8_t dstRepStride = 8,"
        f"uint8_t srcRepStride = 8, bool halfBlock, {_RESERVED}",
    ),
    struct(
        "binary_repeat_params",
        "BinaryRepeatParams",
        "uint8_t dstBlkStride = 1, uint8_t src0BlkStride = 1, uint8_t src1BlkStride = 1,"
        "uint8_t dstRepStride = 8, uint8_t src0RepStride = 8, uint8_t src1RepStride = 8,"
        + _RESERVED,
    ),
    struct(
        "brcb_repeat_params",
        "BrcbRepeatParams",
        f"uint16_t dstBlkStride = 1, uint16_t dstRepStride = 8, {_RESERVED}",
    ),
    struct(
        "gather_repeat_params",
        "GatherRepeatParams",
        f"uint8_t dstBlkStride = 1, uint16_t dstRepStride = 8, {_RESERVED}",
    ),
    struct(
        "transpose_params_ext",
        "TransposeParamsExt",
        "uint16_t nSize, uint16_t cSize, uint16_t hSize, uint16_t wSize,"
        f"TransposeType transposeType = {TransposeType.TRANSPOSE_ND2ND_B16:d}",
    ),
    struct(
        "copy_repeat_params",
        "CopyRepeatParams",
        "uint16_t dstStride, uint16_t srcStride, uint16_t dstRepeatSize = 8,"
        "uint16_t srcRepeatSize = 8",
    ),
    struct(
        "gather_mask_params",
        "GatherMaskParams",
        "uint8_t src0BlockStride = 1, uint16_t repeatTimes, uint16_t src0RepeatStride = 8,"
        "uint8_t src1RepeatStride = 8",
    ),
    struct(
        "trans_data_to_5hd_params",
        "TransDataTo5HDParams",
        "bool dstHighHalf, bool srcHighHalf, uint8_t repeatTimes = 1, uint16_t dstRepStride,"
        "uint16_t srcRepStride",
    ),
    struct(
        "select_with_bytes_mask_shape_info",
        "SelectWithBytesMaskShapeInfo",
        "uint32_t firstAxis, uint32_t srcLastAxis, uint32_t maskLastAxis",
    ),
    struct(
        "mrg_sort_src_list",
        "MrgSortSrcList",
        "LocalTensor src1, LocalTensor src2, LocalTensor src3, LocalTensor src4",
    ),
    struct(
        "mrg_sort4_info",
        "MrgSort4Info",
        "".join(f"uint16_t elementLengths[{way}]," for way in range(4))
        + "bool ifExhaustedSuspension, uint16_t validBit, uint8_t repeatTimes = 1",
    ),
)
