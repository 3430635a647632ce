"""From the attributes of a tile op to those of its instruction."""

from xdsl.dialects.builtin import IntegerAttr, IntegerType, StringAttr, f16, f32, i64
from xdsl.ir import Attribute

from ascendir.dialects import pto
from ascendir.dialects.pto import Role
from ascendir.passes.lowering.pto.context import UNIT

_TABLE_ACCESSES = ("gather_table", "scatter_table")

_KEYWORD_OPTIONS = {
    "rmode": "round",
    "sat_mode": "saturate",
    "atomicType": "atomic",
    "reluPreMode": "relu",
    "precisionType": "precision",
    "maskPattern": "pattern",
    "axis": "axis",
    "cmpMode": "compare",
    "accToVecMode": "split",
    "coalesce": "unit",
    "gatherOob": "outside",
    "scatterOob": "outside",
    "quant_type": "format",
}
_FLAG_OPTIONS = {
    "descending": "descending",
    "isBinary": "pairwise",
    "exhausted": "exhausted",
    "upperOrLower": "upper",
}
_NUMBER_OPTIONS = ("offset", "rounds")
_KEYWORDS: dict[str, str | None] = {
    "atomic_add": "add",
    "cast_rint": "rint",
    "high_precision": "high",
    "normal_relu": "normal",
    "dual_mode_split_m": "rows",
    "dual_mode_split_n": "cols",
    **dict.fromkeys(("atomic_none", "no_relu", "default", "single_mode_vec0", "single_mode_vec1")),
    "undefined": None,
}
"""Our words for the vendor's. None is the plain variant, which needs no attribute."""


def variant(name: str, keyword: str) -> dict[str, Attribute]:
    word = _KEYWORDS.get(keyword.lower(), keyword.lower())
    return {} if word is None else {name: StringAttr(word)}


def attributes_of(op: pto.TileOp) -> dict[str, Attribute]:
    operation = op.operation
    attributes: dict[str, Attribute] = {}
    if operation == "convert":
        attributes = {"round": StringAttr("rint"), "saturate": StringAttr("off")}
    elif operation in _TABLE_ACCESSES:
        attributes = _table_attributes(op)
    elif operation == "gather_compare":
        attributes = {"pitch": IntegerAttr(op.tile_in(Role.SOURCE).cols, i64)}
    for key in op.attributes:
        if key in _KEYWORD_OPTIONS:
            attributes |= variant(_KEYWORD_OPTIONS[key], str(op.option(key)))
        elif key in _FLAG_OPTIONS and op.option(key):
            attributes[_FLAG_OPTIONS[key]] = UNIT
        elif key in _NUMBER_OPTIONS and isinstance(number := op.option(key), int):
            attributes[key] = IntegerAttr(number, i64)
    if operation == "convert":
        attributes["round"] = _rounding(op, attributes["round"])
    for operand in op.operands:
        tile = operand.type
        if isinstance(tile, pto.TileBufType) and isinstance(tile.element_type, pto.ByteFloatType):
            if operand not in op.operands_in(Role.EXPONENTS):
                attributes["encoding"] = StringAttr(tile.element_type.name.removeprefix("pto."))
    return attributes


def _rounding(op: pto.TileOp, asked: Attribute) -> Attribute:
    """Without a mode that it has, the library truncates to integers and rounds to other floats."""
    source, dest = (op.tile_in(role).element_type for role in (Role.SOURCE, Role.DEST))
    lacks_it = asked == StringAttr("odd") and (source, dest) != (f32, f16)
    if asked == StringAttr("none") or lacks_it:
        return StringAttr("trunc" if isinstance(dest, IntegerType) else "rint")
    return asked


def _table_attributes(op: pto.TileOp) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {"sparse": UNIT, "unit": StringAttr("row")}
    combination = op.option("scatterAtomicOp")
    if combination == "add":
        attributes["atomic"] = StringAttr("add")
    elif combination in ("max", "min"):
        attributes["combine"] = StringAttr(str(combination))
    return attributes
