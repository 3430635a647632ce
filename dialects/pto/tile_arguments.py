"""From the Python arguments of an `ins`/`outs` op to its operands and attributes."""

from collections.abc import Sequence
from numbers import Real

from xdsl.dialects.builtin import BoolAttr, IndexType, IntegerAttr, StringAttr, i1, i32, i64
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects.construction import NumberOrValue, items, operand, value
from ascendir.dialects.pto.attributes import ATTRIBUTES, KeywordAttr
from ascendir.dialects.pto.tile_form import Role
from ascendir.dialects.pto.tile_type import TileBufType

Operands = NumberOrValue | Sequence[NumberOrValue]

_KEYWORD_ATTRS = {
    each.name.removeprefix("pto."): each for each in ATTRIBUTES if issubclass(each, KeywordAttr)
}
_KEYWORD_OPTIONS = {
    "accPhase": "acc_phase",
    "accToVecMode": "acc_to_vec_mode",
    "atomicType": "atomic_type",
    "cmpMode": "cmp",
    "coalesce": "coalesce",
    "gatherOob": "gather_oob",
    "grpAxis": "mx_group_axis",
    "layout": "layout",
    "maskPattern": "mask_pattern",
    "pad_mode": "padmode",
    "precisionType": "{function}_precision",
    "printFormat": "print_format",
    "quant_type": "quant_type",
    "reluPreMode": "relu_pre_mode",
    "rmode": "round_mode",
    "sat_mode": "saturation_mode",
    "scatterAtomicOp": "scatter_atomic_op",
    "scatterConflict": "scatter_conflict",
    "scatterOob": "scatter_oob",
    "stPhase": "st_phase",
    "tinsertMode": "tinsert_mode",
}
_FLAG_OPTIONS = ("descending", "exhausted", "init_out_buffer", "isBinary")
_NUMBER_OPTIONS = ("offset", "rounds", "upperOrLower")
_FUNCTIONS = ("div", "exp", "fmod", "log", "pow", "recip", "rem", "rsqrt", "sqrt")

_INDEX_ROLES = (Role.ROW, Role.COL, Role.OFFSET, Role.LEFT_PADDING, Role.RIGHT_PADDING)
_NUMBER_TYPES: dict[Role, Attribute | None] = {
    **dict.fromkeys(_INDEX_ROLES, IndexType()),
    Role.PRE_QUANT: i64,
    Role.INIT_CONDITION: i1,
    Role.SCALAR: None,
    Role.PAD_VALUE: None,
}
"""The roles that a number can have. None stands for the element type of the op's first tile."""


def listed(given: object) -> list[SSAValue | Real]:
    return [each if isinstance(each, Real) else value(each) for each in items(given)]


def can_fill(roles: Sequence[Role], given: Sequence[SSAValue | Real]) -> bool:
    return len(roles) == len(given) and all(
        role in _NUMBER_TYPES if isinstance(each, Real) else role.accepts(each)
        for role, each in zip(roles, given, strict=True)
    )


def operands_for(roles: Sequence[Role], given: Sequence[SSAValue | Real]) -> list[SSAValue]:
    types = (each.type for each in given if not isinstance(each, Real))
    element = next((each.element_type for each in types if isinstance(each, TileBufType)), i32)
    return [
        operand(each, _NUMBER_TYPES.get(role) or element)
        for role, each in zip(roles, given, strict=True)
    ]


def describe(given: Sequence[SSAValue | Real]) -> str:
    return ", ".join(str(each if isinstance(each, Real) else each.type) for each in given)


def option_attribute(mnemonic: str, name: str, given: object) -> Attribute:
    """An attribute passes under any name. A plain value needs a known one, to catch a typo."""
    if isinstance(given, Attribute):
        return given
    if name in _KEYWORD_OPTIONS:
        # `trowexpanddiv` divides: the function is what the name ends in.
        stem = mnemonic.removesuffix("s")
        function = next((each for each in _FUNCTIONS if stem.endswith(each)), None)
        kind = _KEYWORD_ATTRS.get(_KEYWORD_OPTIONS[name].format(function=function))
        if kind is None:
            raise TypeError(f"it has no option `{name}`")
        return kind(str(given))
    if name in _FLAG_OPTIONS and isinstance(given, bool):
        return BoolAttr.from_bool(given)
    if name in _NUMBER_OPTIONS and isinstance(given, int):
        return IntegerAttr(int(given), i32)
    if name == "axis" and given in ("row", "col"):
        return StringAttr(str(given))
    raise TypeError(
        f"{name}={given!r} is no option: those that take a keyword are "
        f"{', '.join(_KEYWORD_OPTIONS)} and axis ('row' or 'col'), a bool "
        f"{', '.join(_FLAG_OPTIONS)}, and an int {', '.join(_NUMBER_OPTIONS)}"
    )
