"""The graph engine's element types and formats, by name and by number."""

from typing import NamedTuple

from ascendir.frontend.parse.macros import DATA_TYPES


class ElementType(NamedTuple):
    name: str
    """As after `DT_`."""
    number: int
    bits: int
    spelling: str | None = None
    """On a command line and in messages, as in `f16`."""
    numpy: str | None = None

    def __str__(self) -> str:
        return self.spelling or self.name.lower()

    @property
    def in_kernel(self) -> str | None:
        """What `DTYPE_X` is defined as."""
        return DATA_TYPES[self.name][1] if self.name in DATA_TYPES else None

    @property
    def is_integer(self) -> bool:
        return "INT" in self.name or self.name == "BOOL"


def _simulated(name: str, bits: int, spelling: str, numpy: str) -> ElementType:
    return ElementType(name, DATA_TYPES[name][0], bits, spelling, numpy)


_OTHERS = """
    STRING:13:0 DUAL_SUB_INT8:14:8 DUAL_SUB_UINT8:15:8 COMPLEX64:16:64 COMPLEX128:17:128 QINT8:18:8
    QINT16:19:16 QINT32:20:32 QUINT8:21:8 QUINT16:22:16 RESOURCE:23:64 STRING_REF:24:0 DUAL:25:40
    VARIANT:26:64 UNDEFINED:28:0 INT4:29:4 UINT1:30:1 INT2:31:2 UINT2:32:2 COMPLEX32:33:32
    HIFLOAT8:34:8 FLOAT8_E8M0:37:8 FLOAT6_E3M2:38:6 FLOAT6_E2M3:39:6 FLOAT4_E2M1:40:4
    FLOAT4_E1M2:41:4 MAX:42:0
"""
TYPES = {
    each.number: each
    for each in (
        _simulated("FLOAT", 32, "f32", "float32"),
        _simulated("FLOAT16", 16, "f16", "float16"),
        _simulated("BF16", 16, "bf16", "bfloat16"),
        _simulated("DOUBLE", 64, "f64", "float64"),
        _simulated("BOOL", 8, "bool", "bool"),
        _simulated("FLOAT8_E5M2", 8, "f8E5M2", "float8_e5m2"),
        _simulated("FLOAT8_E4M3FN", 8, "f8E4M3FN", "float8_e4m3fn"),
        *(_simulated(f"INT{n}", n, f"i{n}", f"int{n}") for n in (8, 16, 32, 64)),
        *(_simulated(f"UINT{n}", n, f"u{n}", f"uint{n}") for n in (8, 16, 32, 64)),
        *(
            ElementType(name, int(number), int(bits))
            for name, number, bits in (each.split(":") for each in _OTHERS.split())
        ),
    )
}

_FORMATS = """
    NCHW NHWC ND NC1HWC0 FRACTAL_Z NC1C0HWPAD NHWC1C0 FSR_NCHW FRACTAL_DECONV C1HWNC0
    FRACTAL_DECONV_TRANSPOSE FRACTAL_DECONV_SP_STRIDE_TRANS NC1HWC0_C04 FRACTAL_Z_C04 CHWN
    FRACTAL_DECONV_SP_STRIDE8_TRANS HWCN NC1KHKWHWC0 BN_WEIGHT FILTER_HWCK HASHTABLE_LOOKUP_LOOKUPS
    HASHTABLE_LOOKUP_KEYS HASHTABLE_LOOKUP_VALUE HASHTABLE_LOOKUP_OUTPUT HASHTABLE_LOOKUP_HITS
    C1HWNCoC0 MD NDHWC FRACTAL_ZZ FRACTAL_NZ NCDHW DHWCN NDC1HWC0 FRACTAL_Z_3D CN NC DHWNC
    FRACTAL_Z_3D_TRANSPOSE FRACTAL_ZN_LSTM FRACTAL_Z_G RESERVED ALL NULL ND_RNN_BIAS FRACTAL_ZN_RNN
    NYUV NYUV_A NCL FRACTAL_Z_WINO C1HWC0 FRACTAL_NZ_C0_16 FRACTAL_NZ_C0_32 FRACTAL_NZ_C0_2
    FRACTAL_NZ_C0_4 FRACTAL_NZ_C0_8 END
"""
FORMATS = dict(enumerate(_FORMATS.split()))
ND = 2


def type_named(text: str) -> ElementType | None:
    """By our name for it, numpy's, the graph engine's or a kernel's."""
    for each in TYPES.values():
        names = (each.spelling, each.numpy, each.name, f"DT_{each.name}", each.in_kernel)
        if text.lower() in (name.lower() for name in names if name):
            return each
    return None
