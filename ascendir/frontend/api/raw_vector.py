"""The compiler's vector intrinsics before a5, as C++ that forwards to the API's masked forms.

They are several hundred, so only those that a source names are written out.
"""

import re
from collections.abc import Collection, Iterator

from ascendir.dialects.ascendc.vector.parameters import CMPMODE

_ONE = "__ubuf__ T* dst, __ubuf__ U* src"
_TWO = "__ubuf__ T* dst, __ubuf__ U* src0, __ubuf__ U* src1"
_UNARY = "uint8_t repeats, uint16_t dstBlock, uint16_t srcBlock, uint16_t dstStep, uint16_t srcStep"
_BINARY = (
    "uint8_t repeats, uint8_t dstBlock, uint8_t block0, uint8_t block1, uint8_t dstStep, "
    "uint8_t step0, uint8_t step1"
)
_REDUCING = "uint8_t repeats, uint16_t dstStep, uint16_t srcBlock, uint16_t srcStep"
_OF_ONE, _OF_TWO = "@dst, @src", "@dst, @src0, @src1"
_UNARY_STRIDES = "UnaryRepeatParams(dstBlock, srcBlock, dstStep, srcStep)"
_BINARY_STRIDES = "BinaryRepeatParams(dstBlock, block0, block1, dstStep, step0, step1)"
_FIT_BYTES = "".join(
    f"__intrinsic_operand(repeats > 1 ? {e}Step : 0, 255); " for e in ("dst", "src")
)
"""The API's struct has fewer bits for them than the instruction."""
_SAME, _MIXED = "<U, false>", "<T, U, false>"

_UNARY_CALLS = (
    "vabs:Abs vexp:Exp vln:Ln vnot:Not vrec:Reciprocal vrelu:Relu vrsqrt:Rsqrt vsqrt:Sqrt"
)
_SCALAR_CALLS = "vadds:Adds vmuls:Muls vmaxs:Maxs vmins:Mins vlrelu:LeakyRelu vshl:ShiftLeft"
_BINARY_CALLS = (
    "vadd:Add vsub:Sub vmul:Mul vdiv:Div vmax:Max vmin:Min vand:And vor:Or vaddrelu:AddRelu "
    "vsubrelu:SubRelu vmadd:FusedMulAdd vmaddrelu:FusedMulAddRelu"
)
_GROUP_CALLS = (
    "vcgadd:BlockReduceSum vcgmax:BlockReduceMax vcgmin:BlockReduceMin vcpadd:PairReduceSum "
    + " ".join(f"BlockReduce{k}IntrinsicsImpl:BlockReduce{k}" for k in ("Sum", "Max", "Min"))
)
_ROUND_MODES = {"": "NONE", "r": "RINT", "f": "FLOOR", "c": "CEIL", "a": "ROUND", "z": "TRUNC"}
_ROUND_MODES["o"] = "ODD"
_TYPES = {"f16": "half", "f32": "float", "bf16": "bfloat16_t", "u8": "uint8_t", "s4": "int4b_t"}
_TYPES.update({f"s{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)})
_CONVERSION = re.compile(f"vconv_({'|'.join(_TYPES)})2({'|'.join(_TYPES)})([rfcazo]?)")
_ORDERS = "enum Order_t { VALUE_INDEX, INDEX_VALUE, ONLY_VALUE, ONLY_INDEX };\n"

_INNER = "Impl"
"""It ends the names of the vendor's inner functions, which shipped kernels call too."""

_Form = tuple[str, str]
"""The parameters and the body, in which `@p` is the tensor at the pointer `p`."""


def _pairs(text: str) -> Iterator[list[str]]:
    return (word.split(":") for word in text.split())


def _unary(call: str, scalar: str = "", mode: str = "", last: str = "") -> _Form:
    given = ", ".join(filter(None, (_OF_ONE, scalar and "U(scalar)", mode)))
    body = f"{call}({given}, 0, repeats, {_UNARY_STRIDES}{last and ', rounds'});"
    return ", ".join(filter(None, (_ONE, scalar, _UNARY, last))), _FIT_BYTES + body


def _binary(call: str, mode: str = "") -> _Form:
    return f"{_TWO}, {_BINARY}", f"{call}({_OF_TWO}{mode}, 0, repeats, {_BINARY_STRIDES});"


def _reduction(call: str, last: str, before: str = "", order: str = "") -> _Form:
    body = f"{before}{call}{_SAME}({_OF_ONE}, 0, repeats, dstStep, srcBlock, srcStep{order});"
    return f"{_ONE}, {_REDUCING}, {last}", body


def _forms() -> dict[str, _Form]:
    forms = {name: _unary(call + _SAME) for name, call in _pairs(_UNARY_CALLS)}
    forms |= {name: _unary(call + _SAME, "S scalar") for name, call in _pairs(_SCALAR_CALLS)}
    forms |= {name: _binary(call + _SAME) for name, call in _pairs(_BINARY_CALLS)}
    for name, call in _pairs(_GROUP_CALLS):
        body = f"{call}{_SAME}({_OF_ONE}, repeats, 0, dstStep, srcBlock, srcStep);"
        forms[name] = forms[f"{call}Intrinsics{_INNER}"] = f"{_ONE}, {_REDUCING}", body
    for name in ("max", "min"):
        last, order = "Order_t order", ", ReduceOrder(order)"
        forms[f"vc{name}"] = _reduction(f"WholeReduce{name.title()}", last, order=order)
    for relation in CMPMODE.__members__:
        name, mode = relation.lower(), f"CMPMODE::{relation}"
        forms[f"vcmpv_{name}"] = _binary("Compare<U, T, false>", f", {mode}")
        forms[f"vcmpvs_{name}"] = _unary("Compares<U, T, false>", "S scalar", mode)
        forms[f"vcmp_{name}"] = (
            f"__ubuf__ U* src0, __ubuf__ U* src1, {_BINARY}",
            f"__intrinsic_operand(repeats, 1); "
            f"if (repeats) Compare{_SAME}(@src0, @src1, {mode}, 0, {_BINARY_STRIDES});",
        )
    by_register = f"({_OF_TWO}, repeats, {_BINARY_STRIDES});"
    lists = (", ".join(f"uint64_t({side}[{n}])" for n in range(16)) for side in ("dst", "src"))
    return forms | {
        f"TransDataTo5HD{_INNER}": (
            "U* dst, U* src, const AscendC::TransDataTo5HDParams& params",
            "uint64_t to[] = {{{}}}, from[] = {{{}}}; ".format(*lists)
            + "if constexpr (!__is_void(T)) TransDataTo5HD<T>(to, from, params); "
            "else TransDataTo5HD<typename decltype(__tensor_at(*dst))::PrimType>"
            "(to, from, params);",
        ),
        "vaxpy": _unary("Axpy" + _MIXED, "S scalar"),
        "vshr": _unary("ShiftRight" + _SAME, "S scalar", last="bool rounds = false"),
        "vmla": _binary("MulAddDst" + _MIXED),
        "vconv_deq": _unary("Cast" + _MIXED, mode="RoundMode::CAST_NONE"),
        "vcadd": _reduction("WholeReduceSum", "bool keeps", "__intrinsic_operand(keeps, 0); "),
        "vector_dup": (
            f"__ubuf__ U* dst, S scalar, {_UNARY}",
            "__intrinsic_operand(dstStep, 255); "
            f"Duplicate{_SAME}(@dst, U(scalar), 0, repeats, dstBlock, dstStep);",
        ),
        "vcopy": (
            f"{_ONE}, {_UNARY}",
            f"Copy{_SAME}({_OF_ONE}, 0, repeats, "
            "CopyRepeatParams(dstBlock, srcBlock, dstStep, srcStep));",
        ),
        "vbrcb": (
            f"{_ONE}, uint16_t dstBlock, uint16_t dstStep, uint8_t repeats",
            f"Brcb<T, true>({_OF_ONE}, repeats, BrcbRepeatParams(dstBlock, dstStep));",
        ),
        "vsel": (
            f"__ubuf__ T* dst, __ubuf__ T* src0, __ubuf__ U* src1, {_BINARY}, uint8_t mode = 0",
            f"if (mode == 1) Select(@dst, @src1, @src0, repeats, {_BINARY_STRIDES}); "
            f"else if (mode == 0) Select<T, SELMODE::VSEL_CMPMASK_SPR>{by_register} "
            f"else Select<T, SELMODE::VSEL_TENSOR_TENSOR_MODE>{by_register}",
        ),
        "vtranspose": (_ONE, f"Transpose({_OF_ONE});"),
        "vbitsort": (
            "__ubuf__ T* dst, __ubuf__ T* src, __ubuf__ uint32_t* index, uint8_t repeats",
            f"Sort32({_OF_ONE}, @index, repeats);",
        ),
        "get_cmpmask": ("__ubuf__ T* dst", "GetCmpMask(@dst);"),
        "set_cmpmask": ("__ubuf__ T* src", "SetCmpMask(@src);"),
    }


_FORMS = _forms()


def _conversion(name: str) -> _Form | None:
    """The name gives both types. Pointers to 4-bit integers may be of any type."""
    if not (parts := _CONVERSION.fullmatch(name)):
        return None
    source, result = _TYPES[parts[1]], _TYPES[parts[2]]
    mode = f"RoundMode::CAST_{_ROUND_MODES[parts[3]]}"
    parameters, body = _unary(f"Cast<{result}, {source}, false>", mode=mode)
    for pointer, kind in (("dst", result), ("src", source)):
        body = body.replace(f"@{pointer}", f"__tensor_at((__ubuf__ {kind}*){pointer})")
    return parameters, body


def raw_vector_intrinsics(words: Collection[str]) -> str:
    definitions = [_ORDERS] if any(each in words for each in ("vcmax", "vcmin", "Order_t")) else []
    for name in sorted(each for each in words if each in _FORMS or each.startswith("vconv_")):
        if form := _FORMS.get(name) or _conversion(name):
            parameters, body = form[0], re.sub(r"@(\w+)", r"__tensor_at(\1)", form[1])
            is_inner = name.endswith(_INNER)
            used = (t for t in "TUS" if re.search(rf"\b{t}\b", parameters + body))
            types = ", ".join(f"class {each} = void" for each in used)
            head = f"template <{types}> void {name}({parameters})"
            text = f"{head} {{ using namespace AscendC; {body} }}"
            definitions.append(f"namespace AscendC {{ {text} }}\n" if is_inner else f"{text}\n")
    return "".join(definitions)
