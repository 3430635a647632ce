"""The rows and types of the cube: loads into L0, products, and the way out of L0C."""

from enum import IntEnum

from xdsl.ir import Attribute

from ascendir.dialects.ascendc.api_op import on_pipe
from ascendir.dialects.ascendc.routes import Route
from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.ascendc.structs import struct
from ascendir.dialects.constraints import ElementTypes, Family, InRange
from ascendir.dialects.target import Pipe

QuantMode_t = IntEnum(
    "QuantMode_t",
    {
        "NoQuant": 0,
        "F322F16": 1,
        "VREQ8": 8,
        "REQ8": 9,
        "VDEQF16": 10,
        "DEQF16": 11,
        "F322BF16": 16,
        "VQF322B8_PRE": 23,
        "QF322B8_PRE": 24,
    },
)


class CO2Layout(IntEnum):
    NZ = 0
    ROW_MAJOR = 1
    COLUMN_MAJOR = 2


FmatrixMode = IntEnum("FmatrixMode", "FMATRIX_LEFT FMATRIX_RIGHT", start=0)
BlockMode = IntEnum(
    "BlockMode",
    "BLOCK_MODE_NORMAL BLOCK_MODE_MATRIX BLOCK_MODE_VECTOR BLOCK_MODE_SMALL_CHANNEL "
    "BLOCK_MODE_DEPTHWISE",
    start=0,
)
DeqScale = IntEnum("DeqScale", "DEQ_NONE DEQ VDEQ DEQ8 VDEQ8 DEQ16 VDEQ16", start=0)
pad_t = IntEnum("pad_t", ["PAD_NONE", *(f"PAD_MODE{n}" for n in range(1, 9))], start=0)

InitConstValueParams = struct(
    "init_const_value_params",
    "InitConstValueParams",
    "uint16_t repeatTimes, uint16_t blockNum, uint16_t dstGap, T initValue",
)
InitConstValueParams.OTHER_CONSTRUCTORS = {2: ("repeatTimes", "initValue")}

MmadParams = struct(
    "mmad_params",
    "MmadParams",
    "uint16_t m, uint16_t n, uint16_t k, uint8_t unitFlag, bool cmatrixSource, "
    "bool cmatrixInitVal = 1, bool isBias, int32_t fmOffset, bool enSsparse, bool enWinogradA, "
    "bool enWinogradB, bool kDirectionAlign, bool disableGemv",
)
MmadParams.OTHER_CONSTRUCTORS = {
    8: ("m", "n", "k", "isBias", "fmOffset", "enSsparse", "enWinogradA", "enWinogradB")
}

TYPES: tuple[type[Attribute], ...] = (
    struct(
        "load_data_2d_params",
        "LoadData2DParams",
        "uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint8_t sid, "
        "uint16_t dstGap, bool ifTranspose, uint8_t addrMode",
    ),
    struct(
        "load_data_2d_params_v2",
        "LoadData2DParamsV2",
        "uint32_t mStartPosition, uint32_t kStartPosition, uint16_t mStep, uint16_t kStep, "
        "int32_t srcStride, uint16_t dstStride, bool ifTranspose, uint8_t sid",
    ),
    struct(
        "load_data_2d_transpose_params",
        "LoadData2dTransposeParams",
        "uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint16_t dstGap, "
        "uint16_t dstFracGap, uint8_t addrMode",
    ),
    struct(
        "load_data_3d_params_v2",
        "LoadData3DParamsV2",
        "uint8_t padList[0], uint8_t padList[1], uint8_t padList[2], uint8_t padList[3], "
        "uint16_t l1H, uint16_t l1W, uint16_t channelSize, uint16_t kExtension, "
        "uint16_t mExtension, uint16_t kStartPt, uint16_t mStartPt, uint8_t strideW = 1, "
        "uint8_t strideH = 1, uint8_t filterW = 1, uint8_t filterH = 1, "
        "uint8_t dilationFilterW = 1, uint8_t dilationFilterH = 1, bool enTranspose, "
        "bool enSmallK, T padValue, bool filterSizeW, bool filterSizeH, bool fMatrixCtrl",
    ),
    struct(
        "load_data_3d_params_v2_pro",
        "LoadData3DParamsV2Pro",
        "uint16_t channelSize, bool enTranspose, bool enSmallK, bool filterSizeW, "
        "bool filterSizeH, bool fMatrixCtrl, uint64_t extConfig, "
        f"uint64_t filterConfig = {0x010101010101}",
    ),
    struct(
        "is_reset_load3d_config",
        "IsResetLoad3dConfig",
        "bool isSetFMatrix = 1, bool isSetPadding = 1",
    ),
    struct(
        "load_data_repeat_param",
        "LoadDataRepeatParam",
        "uint16_t repeatStride, uint8_t repeatTime = 1, uint8_t repeatMode, uint8_t reserved",
    ),
    InitConstValueParams,
    MmadParams,
    struct(
        "fixpipe_params_v220",
        "FixpipeParamsV220",
        "uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride, bool reluEn, "
        "QuantMode_t quantPre, uint64_t deqScalar, uint16_t ndNum = 1, uint16_t srcNdStride, "
        "uint16_t dstNdStride, uint8_t unitFlag, bool isChannelSplit",
    ),
    struct("fixpipe_config", "FixpipeConfig", "CO2Layout format = 1, bool isToUB"),
    struct(
        "data_copy_co12dst_params",
        "DataCopyCO12DstParams",
        "uint16_t nSize, uint16_t mSize, uint32_t dstStride, uint16_t srcStride, "
        "QuantMode_t quantPre, uint8_t reluPre, bool channelSplit, bool nz2ndEn, uint8_t sid, "
        "uint8_t unitFlag, uint8_t clipReluPre, uint8_t eltWiseOp",
    ),
)

_LOCAL, _PRODUCT = "dst:local src:local", "dst:local fm:local filter:local"
_A2, _A5 = Family.A2, Family.A5
_WIDE = "f16 bf16 f32 i32 ui32"
_FACTORS = "i32,i8,i8 f32,f16,f16 f32,bf16,bf16 f32,f32,f32"
_FLOAT8 = ("f8E4M3FN", "f8E5M2")
_FLOAT8_FACTORS = " ".join(f"f32,{left},{right}" for left in _FLOAT8 for right in _FLOAT8)
_NARROWED = "f16,f32 bf16,f32 i8,f32 ui8,f32 f16,i32 i16,i32 i8,i32 ui8,i32"
_REPEATS = InRange("params.repeatTimes", high=255)

_FROM_IMAGE = (
    Route("l1", "l0a", f"i4 i8 ui8 {_WIDE}", on=_A2),
    Route("l1", "l0b", _WIDE, on=_A2),
    Route("l1", "l0a l0b", widest=4, on=_A5),
)
_WINDOW = (
    *_FROM_IMAGE,
    InRange("params.kStartPt", multiple=32, bytes_of="src"),
    InRange("params.mStartPt", high=32767),
)
_FILLED = "dst:local params:init_const_value_params"
_FILL = (
    ElementTypes("dst", f"i16 ui16 {_WIDE}"),
    *(InRange(f"params.{field}", high=32767) for field in ("repeatTimes", "blockNum", "dstGap")),
)
_MMAD = (
    ElementTypes("dst fm filter", f"{_FACTORS} i32,i4,i4", on=_A2),
    ElementTypes("dst fm filter", f"{_FACTORS} {_FLOAT8_FACTORS}", on=_A5),
    *(InRange(f"params.{size}", high=4095) for size in "mnk"),
)
_DRAIN = (
    Route("l0c", "gm", f"f32 i32 {_NARROWED}"),
    Route("l0c", "l1", _NARROWED, on=_A2),
    Route("l0c", "l1 ub", f"f32 i32 {_NARROWED}", on=_A5),
    InRange("params.nSize", high=4095),
    InRange("params.dstStride", 1, warns=True),
)

ROWS = (
    Row(
        "load_data_l0",
        "LoadData",
        f"{_LOCAL} params:load_data_2d_params",
        constraints=(Route("l1", "l0a l0b", widest=4), _REPEATS),
        traits=on_pipe(Pipe.MTE1),
    ),
    Row(
        "load_data_g2l",
        "LoadData",
        "dst:local src:global params:load_data_2d_params",
        constraints=(
            Route("gm", "l1", widest=4),
            Route("gm", "l0a l0b", widest=4, on=_A2),
            _REPEATS,
        ),
        traits=on_pipe(Pipe.MTE2),
    ),
    Row(
        "load_data_2d_v2",
        "LoadData",
        "dst:local src:tensor params:load_data_2d_params_v2",
        constraints=(
            *(Route(*way, widest=4, on=_A5) for way in (("l1", "l0a l0b"), ("gm", "l1"))),
            *(InRange(f"params.{each}Step", high=255) for each in "mk"),
        ),
    ),
    Row(
        "load_data_3d_l0_v2",
        "LoadData",
        f"{_LOCAL} params:load_data_3d_params_v2",
        constraints=_WINDOW,
        traits=on_pipe(Pipe.MTE1),
    ),
    Row(
        "load_data_3d_l0_v2_config",
        "LoadData",
        f"{_LOCAL} params:load_data_3d_params_v2 config:is_reset_load3d_config",
        call="dst src params",
        template="_ config",
        constraints=_WINDOW,
        traits=on_pipe(Pipe.MTE1),
    ),
    Row(
        "load_data_3d_l0_v2_pro",
        "LoadData",
        f"{_LOCAL} params:load_data_3d_params_v2_pro",
        constraints=_FROM_IMAGE,
        traits=on_pipe(Pipe.MTE1),
    ),
    Row("set_fmatrix", "SetFmatrix", "l1H:int l1W:int padList:int* mode:int"),
    Row("set_padding", "__set_padding", "bits:int"),
    Row("set_load_data_boundary", "SetLoadDataBoundary", "boundary:int"),
    Row("set_load_data_repeat", "SetLoadDataRepeat", "params:load_data_repeat_param"),
    Row("init_const_value", "InitConstValue", _FILLED, constraints=_FILL),
    Row("fill_matrix", "Fill", _FILLED, constraints=_FILL),
    Row("set_hf32_mode", "SetHF32Mode", "mode:int"),
    Row("set_hf32_trans_mode", "SetHF32TransMode", "mode:int"),
    Row("set_mm_layout_transform", "SetMMLayoutTransform", "mode:int"),
    Row(
        "load_data_with_transpose",
        "LoadDataWithTranspose",
        f"{_LOCAL} params:load_data_2d_transpose_params",
        constraints=(
            Route("l1", "l0a", f"i8 ui8 {_WIDE}", on=_A2),
            Route("l1", "l0b", f"i4 i8 ui8 {_WIDE}", on=_A2),
            Route("l1", "l0b", f"i8 ui8 {_WIDE}", on=_A5),
            _REPEATS,
        ),
        traits=on_pipe(Pipe.MTE1),
    ),
    Row(
        "mmad", "Mmad", f"{_PRODUCT} params:mmad_params", constraints=_MMAD, traits=on_pipe(Pipe.M)
    ),
    Row(
        "mmad_with_bias",
        "Mmad",
        f"{_PRODUCT} bias:local params:mmad_params",
        constraints=_MMAD,
        traits=on_pipe(Pipe.M),
    ),
    Row(
        "fixpipe",
        "Fixpipe",
        "dst:tensor src:local params:fixpipe_params_v220 config:fixpipe_config?",
        call="dst src params",
        template="_ _ config",
        constraints=_DRAIN,
        traits=on_pipe(Pipe.FIX),
    ),
    Row(
        "fixpipe_with_workspace",
        "Fixpipe",
        "dst:tensor src:local scales:local params:fixpipe_params_v220 config:fixpipe_config?",
        call="dst src scales params",
        template="_ _ config",
        constraints=(*_DRAIN, ElementTypes("scales", "ui64")),
        traits=on_pipe(Pipe.FIX),
    ),
    Row(
        "fixpipe_to_cores",
        "__Fixpipe",
        "dst:tensor src:local params:fixpipe_params_v220 config:fixpipe_config halves:int core:int",
        constraints=_DRAIN,
        traits=on_pipe(Pipe.FIX),
    ),
    Row("set_fixpipe_pre_quant_flag", "SetFixpipePreQuantFlag", "config:int"),
    Row(
        "set_fix_pipe_config",
        "SetFixPipeConfig",
        "pre:local isUnitFlag:int",
        call="pre isUnitFlag=0",
        template="_ setRelu=0",
    ),
    Row(
        "set_fix_pipe_config_with_relu",
        "SetFixPipeConfig",
        "relu:local pre:local isUnitFlag:int",
        call="relu pre isUnitFlag=0",
    ),
    Row(
        "data_copy_co12dst",
        "DataCopy",
        "dst:tensor src:local params:data_copy_co12dst_params",
        constraints=_DRAIN,
        traits=on_pipe(Pipe.FIX),
    ),
    Row(
        "set_fixpipe_nz2nd_flag", "SetFixpipeNz2ndFlag", "ndNum:int srcNdStride:int dstNdStride:int"
    ),
)
