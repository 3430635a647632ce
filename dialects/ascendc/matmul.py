"""The `Matmul` object: its type, its tiling and its calls."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, IntAttr, IntegerAttr
from xdsl.ir import Attribute, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ascendir.dialects.ascendc.enums import TPosition
from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.ascendc.structs import struct
from ascendir.dialects.ascendc.types import parse_member


class CubeFormat(IntEnum):
    ND = 0
    NZ = 1
    ZN = 2
    ZZ = 3
    NN = 4
    ND_ALIGN = 5
    SCALAR = 6
    VECTOR = 7
    COLUMN_MAJOR = 8
    ROW_MAJOR = 0


class LayoutMode(IntEnum):
    """Where the matrices of a batch lie."""

    NONE = 0
    BSNGD = 1
    SBNGD = 2
    BNGS1S2 = 3
    NORMAL = 4


class Matrix(NamedTuple):
    """C++'s `MatmulType`: how one operand of the product is stored."""

    position: TPosition
    format: int
    element: Attribute
    may_transpose: bool = False
    layout: int = 0


def _parse_number(parser: AttrParser) -> int:
    parser.parse_punctuation(",")
    number = parser.parse_integer(allow_negative=False)
    if parser.parse_optional_punctuation(":"):
        parser.parse_type()
    return number


def _parse_matrix(parser: AttrParser, *, is_bias: bool) -> Matrix:
    position, stored_as = parse_member(parser, TPosition), _parse_number(parser)
    parser.parse_punctuation(",")
    matrix = Matrix(position, stored_as, parser.parse_type())
    if is_bias:
        return matrix
    parser.parse_punctuation(",")
    matrix = matrix._replace(may_transpose=parser.parse_boolean(), layout=_parse_number(parser))
    parser.parse_punctuation(",")
    return matrix


@irdl_attr_definition
class MatmulType(ParametrizedAttribute, TypeAttribute):
    """`<gm, 0, f16, false, 0, ...>` for A, B and C, `gm, 0, f32` for the bias, then `<config>`.

    Of the config, `OPTIONS` count. The rest tunes the library's pipeline, so it is kept and not
    used. `ascendc.construct` makes an object.
    """

    name = "ascendc.matmul"

    elements: ArrayAttr[Attribute]
    numbers: ArrayAttr[ArrayAttr[IntAttr]]
    config: DictionaryAttr

    def __init__(self, *matrices: Matrix, config: dict[str, Attribute] | None = None) -> None:
        """From A, B, C and the bias."""
        numbers = ArrayAttr(
            ArrayAttr(IntAttr(int(n)) for n in (m.position, m.format, m.may_transpose, m.layout))
            for m in matrices
        )
        elements = ArrayAttr(matrix.element for matrix in matrices)
        super().__init__(elements, numbers, DictionaryAttr(config or {}))

    @property
    def matrices(self) -> list[Matrix]:
        rows = ([number.data for number in row] for row in self.numbers)
        return [
            Matrix(TPosition(position), stored_as, element, bool(may_transpose), layout)
            for element, (position, stored_as, may_transpose, layout) in zip(
                self.elements, rows, strict=True
            )
        ]

    def option(self, name: str) -> int:
        given = self.config.data.get(name)
        if not isinstance(given, IntegerAttr):
            return OPTIONS[name]
        # A `true` is the -1 of one bit.
        return 1 if self.config.data[name] == IntegerAttr.from_bool(True) else given.value.data

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        def setting() -> tuple[str, Attribute]:
            key = parser.parse_identifier()
            parser.parse_punctuation("=")
            return key, parser.parse_attribute()

        config: list[tuple[str, Attribute]] = []
        with parser.in_angle_brackets():
            matrices = [_parse_matrix(parser, is_bias=number == 3) for number in range(4)]
            if parser.parse_optional_punctuation(","):
                config = parser.parse_comma_separated_list(parser.Delimiter.ANGLE, setting)
        return cls(*matrices, config=dict(config)).parameters

    def print_parameters(self, printer: Printer) -> None:
        words: list[str] = []
        for matrix in self.matrices:
            words += matrix.position.name.lower(), f"{matrix.format} : i32", str(matrix.element)
            words += str(matrix.may_transpose).lower(), f"{matrix.layout} : i32"
        config = ", ".join(f"{key} = {value}" for key, value in self.config.data.items())
        printer.print_string(f"<{', '.join(words[:-2])}, <{config}>>")


TILING_FIELDS = """
    usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK depthA1 depthB1
    stepM stepN isBias transLength iterateOrder shareMode shareL1Size shareL0CSize shareUbSize
    batchM batchN singleBatchM singleBatchN stepKa stepKb depthAL1CacheUB depthBL1CacheUB
    dbL0A dbL0B dbL0C ALayoutInfoB ALayoutInfoS ALayoutInfoN ALayoutInfoG ALayoutInfoD
    BLayoutInfoB BLayoutInfoS BLayoutInfoN BLayoutInfoG BLayoutInfoD CLayoutInfoB CLayoutInfoS1
    CLayoutInfoN CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara
""".split()
TCubeTiling = struct(
    "cube_tiling", "TCubeTiling", ", ".join(f"int32_t {name}" for name in TILING_FIELDS)
)

SEARCHED = -2
"""In a static tiling: the library finds this field by a search, which is not modelled."""
OPTIONS = {
    **dict.fromkeys(("is_direct", "shares_a", "shares_b", "has_callbacks", "has_own_modules"), 0),
    **dict.fromkeys(("do_multi_data_load", "do_special_mdl", "is_n_batch", "schedule_type"), 0),
    **dict.fromkeys(("intra_block_part_sum", "is_partial_output", "enable_mix_dual_master"), 0),
    **dict.fromkeys(("is_enable_channel_split", "is_co1_shared", "enable_relu", "base_mn"), 0),
    **dict.fromkeys(("enable_init", "enable_set_org_shape", "enable_set_bias"), 1),
    **dict.fromkeys(("enable_set_tail", "enable_quant_vector", "is_bias_batch", "batch_mode"), 1),
    "triangle": 0,  # Only the blocks on and above the diagonal for 1, and below it for -1.
    "en_unit_flag": 1,
    "iterate_mode": 255,
    "iterate_order": 2,
    **{f"tiling_{name}": -1 for name in TILING_FIELDS},
}
"""With their defaults. Most are fields of `MatmulConfig`, and `is_direct` marks a `MatmulImpl`."""

TYPES: tuple[type[Attribute], ...] = (MatmulType, TCubeTiling)

MAX_OBJECTS = 4
"""That a cube core serves for its vector cores."""


class Elements(NamedTuple):
    """The types that go with factors of one type."""

    result: tuple[str, ...]
    bias: tuple[str, ...]


_FLOATS = ("f32", "f16", "bf16")
ELEMENTS = {
    "f32": Elements(_FLOATS, ("f32", "f16")),
    "f16": Elements((*_FLOATS, "i8", "ui8"), ("f32", "f16")),
    "bf16": Elements((*_FLOATS, "i8", "ui8"), ("f32", "f16")),
    "i8": Elements(("i32", "f16", "i8", "ui8"), ("i32",)),
}
ELEMENTS_ON_A5 = {
    **{name: each._replace(bias=_FLOATS) for name, each in ELEMENTS.items()},
    "i8": Elements(("i32", "f16", "bf16", "i8", "ui8"), ("i32",)),
}
JUDGED_ELEMENTS = frozenset(
    (*_FLOATS, "f64", *(f"{sign}i{width}" for sign in ("", "u") for width in (8, 16, 32, 64)))
)
"""The tables are complete for these, and leave out 4-bit integers and 8-bit floats."""

_OBJECT = "matmul:matmul"


_BATCH = "enSequentialWrite:int strideA:int strideB:int enPartialSum:int enAtomic:int sync:int"


def _method(mnemonic: str, name: str, operands: str = "", result: str = "") -> Row:
    template = "dtype" if result == "global" else ""
    return Row(f"matmul.{mnemonic}", name, f"{_OBJECT} {operands}", result, template=template)


def _set_tensor(letter: str) -> Row:
    operands = f"{_OBJECT} tensor:tensor transpose:int?"
    return Row(f"matmul.set_tensor_{letter}", f"SetTensor{letter.upper()}", operands)


ROWS = (
    Row(
        "regist_matmul_obj",
        "REGIST_MATMUL_OBJ",
        f"pipe:pipe workspace:any {_OBJECT} tiling:cube_tiling?",
    ),
    Row("get_sys_workspace_ptr", "GetSysWorkSpacePtr", result="pointer"),
    Row("matmul.init", "Init", f"{_OBJECT} tiling:cube_tiling pipe:pipe?"),
    _set_tensor("a"),
    _set_tensor("b"),
    Row("matmul.set_bias", "SetBias", f"{_OBJECT} tensor:tensor"),
    Row("matmul.disable_bias", "DisableBias", _OBJECT),
    Row("matmul.clear_bias", "ClearBias", _OBJECT),
    Row(
        "matmul.set_tail",
        "SetTail",
        f"{_OBJECT} singleCoreM:int? singleCoreN:int? singleCoreK:int?",
    ),
    Row(
        "matmul.set_single_shape",
        "SetSingleShape",
        f"{_OBJECT} singleCoreM:int singleCoreN:int singleCoreK:int",
    ),
    Row("matmul.set_org_shape", "SetOrgShape", f"{_OBJECT} M:int N:int Ka:int Kb:int? Kc:int?"),
    Row(
        "matmul.iterate_all",
        "IterateAll",
        f"{_OBJECT} tensor:tensor enAtomic:int? enSequentialWrite:int? waitIterateAll:int? "
        "fakeMsg:int? sync:int",
        call="matmul tensor enAtomic=0 enSequentialWrite=0 waitIterateAll=0 fakeMsg=0",
        template="sync=1",
    ),
    _method("set_quant_scalar", "SetQuantScalar", "word:int"),
    _method("set_quant_vector", "SetQuantVector", "tensor:tensor"),
    _method("set_hf32", "SetHF32", "enableHF32:int transMode:int"),
    _method("set_user_def_info", "SetUserDefInfo"),
    _method("set_workspace", "SetWorkspace", "tensor:global"),
    _method("set_batch_num", "SetBatchNum", "batchA:int batchB:int"),
    _method("iterate", "Iterate", "enPartialSum:int sync:int tensor:local?", "int"),
    _method(
        "get_tensor_c", "GetTensorC", "tensor:tensor enAtomic:int enSequentialWrite:int sync:int"
    ),
    _method("next_block", "GetTensorC", result="global"),
    _method("async_get_tensor_c", "AsyncGetTensorC", "tensor:local"),
    _method("wait_get_tensor_c", "WaitGetTensorC"),
    _method("wait_iterate_all", "WaitIterateAll"),
    _method("iterate_batch", "IterateBatch", f"tensor:global {_BATCH} waitIterateBatch:int"),
    _method("iterate_n_batch", "IterateNBatch", f"batchLoop:int {_BATCH} waitIterateBatch:int"),
    _method("next_batch", "GetBatchTensorC", "batchA:int batchB:int", "global"),
    _method("wait_iterate_batch", "WaitIterateBatch"),
    Row("matmul.end", "End", _OBJECT),
)
