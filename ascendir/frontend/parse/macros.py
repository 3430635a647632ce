"""The macros that the compiler and the vendor's headers would define."""

import re
from collections.abc import Iterator

from ascendir.dialects.target import Core

DATA_TYPES = {
    "FLOAT": (0, "float"),
    "FLOAT16": (1, "half"),
    "INT8": (2, "int8_t"),
    "INT32": (3, "int32_t"),
    "UINT8": (4, "uint8_t"),
    "INT16": (6, "int16_t"),
    "UINT16": (7, "uint16_t"),
    "UINT32": (8, "uint32_t"),
    "INT64": (9, "int64_t"),
    "UINT64": (10, "uint64_t"),
    "DOUBLE": (11, "double"),
    "BOOL": (12, "bool"),
    "COMPLEX64": (16, "complex64"),
    "BF16": (27, "bfloat16_t"),
    "INT4": (29, "int4b_t"),
    "COMPLEX32": (33, "complex32"),
    "HIFLOAT8": (34, "hifloat8_t"),
    "FLOAT8_E5M2": (35, "fp8_e5m2_t"),
    "FLOAT8_E4M3FN": (36, "fp8_e4m3fn_t"),
    "FLOAT8_E8M0": (37, "fp8_e8m0_t"),
    "FLOAT4_E2M1": (40, "fp4x2_e2m1_t"),
    "FLOAT4_E1M2": (41, "fp4x2_e1m2_t"),
}
"""The number and the C++ type of each `DT_` name."""

_FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "NDHWC": 27, "FRACTAL_NZ": 29, "NCDHW": 30}
_A2 = ("__NPU_ARCH__ 2201", "__CCE_AICORE__ 220", "__DAV_C220_{core}__ 1")
_A5 = ("__NPU_ARCH__ 3510", "__CCE_AICORE__ 310", "__DAV_C310__ 1", "__DAV_C310_{core}__ 1")
_CHIPS = {"a2": _A2, "a3": _A2, "a5": _A5}
_OF_CORES = ("__DAV_{core}__ 1", "SPLIT_CORE_{core}")
CORE_MACRO = re.compile(r"__DAV_\w*(VEC|CUBE)__|SPLIT_CORE_")
CHIP_MACRO = re.compile(r"__NPU_ARCH__|__CCE_AICORE__|__DAV_[A-Z]?\d")

_DEFINITIONS = """\
__cplusplus 201703L
__FILE__ ""
__CCE_IS_AICORE__ 1
NULL nullptr
GM_ADDR uint8_t*
GET_TILING_DATA(v, p) auto v = __default_tiling(p);
GET_TILING_DATA_WITH_STRUCT(T, v, p) T v = __tiling<T>(p);
GET_TILING_DATA_MEMBER(T, m, v, p) auto v = __tiling<T>(p).m;
GET_TILING_DATA_PTR_WITH_STRUCT(T, v, p) T v##__data = __tiling<T>(p); T* v = &v##__data;
REGISTER_TILING_DEFAULT(T) __register_tiling<T>();
REGISTER_TILING_FOR_TILINGKEY(...)
REGISTER_NONE_TILING
REGISTER_TILING_DATA_CLASS(...)
BEGIN_TILING_DATA_DEF(N) struct N : __HostTiling {
TILING_DATA_FIELD_DEF(T, name) T name;
TILING_DATA_FIELD_DEF_ARR(T, size, name) T name[size];
TILING_DATA_FIELD_DEF_STRUCT(T, name) T name;
END_TILING_DATA_DEF };
TILING_KEY_VAR __tiling_key
TILING_KEY_IS(k) (__tiling_key_is(k))
TILING_KEY_LIST(...) (__tiling_key_is(__VA_ARGS__))
ASCEND_IS_AIV (__is_aiv())
ASCEND_IS_AIC (__is_aic())
ASCEND_IS_NOT_AIV (!__is_aiv())
ASCEND_IS_NOT_AIC (!__is_aic())
__QUOTED(X) #X
KERNEL_TASK_TYPE_DEFAULT(X) __kernel_type(__QUOTED(X));
KERNEL_TASK_TYPE(k, X) if (__tiling_key_is(k)) { __kernel_type_of_key(__QUOTED(X)); }
REGIST_MATMUL_OBJ(...) __regist_matmul_obj(__VA_ARGS__)
ASSERT(...)
ASCENDC_ASSERT(...)
ASCENDC_DEBUG_ASSERT(...)
KERNEL_LOG(...)
assert(...)
ascendc_assert(...)
likely(x) (x)
unlikely(x) (x)
__builtin_expect(x, expected) (x)
ASCENDC_TPL_UI_RANGE 0
ASCENDC_TPL_UI_LIST 1
ASCENDC_TPL_UI_MIX 2
CHAR_BIT 8
INT_MAX INT32_MAX
INT_MIN INT32_MIN
UINT_MAX UINT32_MAX
LONG_MAX INT64_MAX
LONG_MIN INT64_MIN
LLONG_MAX INT64_MAX
LLONG_MIN INT64_MIN
ULONG_MAX UINT64_MAX
ULLONG_MAX UINT64_MAX
SIZE_MAX UINT64_MAX
FLT_MAX 3.402823466e+38F
FLT_MIN 1.175494351e-38F
FLT_EPSILON 1.192092896e-07F
DBL_MAX 1.7976931348623157e+308
DBL_MIN 2.2250738585072014e-308
DBL_EPSILON 2.2204460492503131e-16
INFINITY (__builtin_inff())
NAN (__builtin_nanf(""))
M_PI 3.14159265358979323846
M_E 2.7182818284590452354
"""


def builtin_macros(chip: str, core: Core) -> Iterator[str]:
    """Each as it would stand after `#define`."""
    for each in (*_CHIPS[chip], *_OF_CORES):
        yield each.format(core="CUBE" if core is Core.CUBE else "VEC")
    yield from _DEFINITIONS.splitlines()
    for name, (number, _) in DATA_TYPES.items():
        yield f"DT_{name} {number}"
        yield f"C_DT_{name} {number}"
    for name, number in _FORMATS.items():
        yield f"FORMAT_{name} {number}"
        yield f"C_FORMAT_{name} {number}"
    for bits, signed, unsigned in ((8, "", ""), (16, "", ""), (32, "", "U"), (64, "L", "UL")):
        yield f"INT{bits}_MAX {2 ** (bits - 1) - 1}{signed}"
        yield f"INT{bits}_MIN (-INT{bits}_MAX - 1)"
        yield f"UINT{bits}_MAX {2**bits - 1}{unsigned}"


def command_line_macros(defines: tuple[str, ...]) -> Iterator[str]:
    """The vendor's build defines `ORIG_DTYPE_X`, a number, along with each type `DTYPE_X`."""
    numbers = {cxx_name: number for number, cxx_name in DATA_TYPES.values()}
    pairs = [(each if "=" in each else f"{each}=1").split("=", 1) for each in defines]
    for name, value in pairs:
        if name.startswith("DTYPE_") and value in numbers:
            yield f"ORIG_{name} {numbers[value]}"
    for name, value in pairs:
        yield f"{name} {value}"
