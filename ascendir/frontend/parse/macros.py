"""The macros that depend on the chip, the core or the build. `headers/macros.h` has the rest."""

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

FORMATS = {"NCHW": 0, "NHWC": 1, "ND": 2, "NC1HWC0": 3, "NDHWC": 27, "FRACTAL_NZ": 29, "NCDHW": 30}
_A2 = ("__NPU_ARCH__ 2201", "__CCE_AICORE__ 220", "__DAV_C220_{core}__ 1")
_A5 = ("__NPU_ARCH__ 3510", "__CCE_AICORE__ 310", "__DAV_C310__ 1", "__DAV_C310_{core}__ 1")
_CHIPS = {"a2": _A2, "a3": _A2, "a5": _A5}
_OF_CORES = ("__CCE__ 1", "__DAV_{core}__ 1", "SPLIT_CORE_{core}")
CORE_MACRO = re.compile(r"__DAV_\w*(VEC|CUBE)__|SPLIT_CORE_|\bg_coreType\b")
CHIP_MACRO = re.compile(r"__NPU_ARCH__|__CCE_AICORE__|__DAV_[A-Z]?\d")


def builtin_macros(chip: str, core: Core | None) -> Iterator[str]:
    """Each as it would stand after `#define`."""
    for each in (*_CHIPS[chip], *_OF_CORES):
        yield each.format(core="CUBE" if core is Core.CUBE else "VEC")
    yield from [f"__CORE_TYPE {1 if core is Core.CUBE else 2}"] if core else ()
    for name, (number, _) in DATA_TYPES.items():
        yield f"DT_{name} {number}"
        yield f"C_DT_{name} {number}"
    for name, number in FORMATS.items():
        yield f"FORMAT_{name} {number}"
        yield f"C_FORMAT_{name} {number}"
    yield from limit_macros()


def limit_macros() -> Iterator[str]:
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
