"""Rules for LoadData's 3D forms, which load a window of an image's matrix of patches."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr, i64
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Fractal, Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.fractals import (
    fractal_view,
    in_bytes,
    left_matrix,
    pairs,
    right_matrix,
    tensor_in,
)
from ascendir.passes.lowering.ascendc.routes import on_its_routes
from ascendir.passes.lowering.ascendc.variants import choose, is_zero, only_before_a5, only_with
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()

_Fields = dict[str, Index]
_PADS = tuple(f"padList[{side}]" for side in range(4))
"""Left, right, top and bottom."""
_IMAGE = ("l1H", "l1W", *_PADS)
_WINDOW = ("kExtension", "mExtension", "kStartPt", "mStartPt")
_FILTER = ("strideW", "strideH", "filterW", "filterH", "dilationFilterW", "dilationFilterH")
_AS_MATRIX = {
    **dict.fromkeys(_FILTER[:4], 1),
    **dict.fromkeys((*_PADS[:3], "boundary", "filterSizeW", "filterSizeH"), 0),
}
"""With these settings, the image is a matrix with a row for each pixel."""
_READ_REGISTERS = frozenset(("load_data_3d_l0_v2_config", "load_data_3d_l0_v2_pro"))


def _image(context: Context, is_right: bool) -> Cell:
    """Whether it is set, and then `_IMAGE`."""
    return context.state(("feature map", is_right), 0, *(0 for _ in _IMAGE))


def _setting(context: Context, name: str) -> Cell:
    return context.state(("3D load", name), int(name == "repeatTime"))


def _terms(value: Index, context: Context) -> list[tuple[Index, int]]:
    """The values that are joined by `|`, each with how far it is shifted."""
    op = None if isinstance(value, int) else value.owner
    if isinstance(op, arith.OrIOp):
        return [
            *_terms(context.widened(op.lhs), context),
            *_terms(context.widened(op.rhs), context),
        ]
    if isinstance(op, arith.ShLIOp) and isinstance(shift := context.widened(op.rhs), int):
        return [(context.widened(op.lhs), shift)]
    return [(value, 0)]


def _unpacked(context: Context, word: Index, names: tuple[str, ...], width: int) -> _Fields:
    """A word that was packed from its fields gives them back, which tells the checker more."""
    scalars, limit, terms = context.scalars, 1 << width, _terms(word, context)
    shifts = range(0, len(names) * width, width)
    known = 0
    for value, shift in terms:
        known |= value << shift if isinstance(value, int) else 0
    parts: dict[int, Index] = {shift: (known >> shift) % limit for shift in shifts}
    unknown = {shift: value for value, shift in terms if not isinstance(value, int)}
    count = sum(not isinstance(value, int) for value, _ in terms)
    is_apart = len(unknown) == count and all(parts.get(shift) == 0 for shift in unknown)
    if isinstance(word, int) or (len(terms) > 1 and is_apart):
        for value in unknown.values():
            problem = f"cannot be followed: it packs a value into {width} bits that needs more"
            for lesser, greater in ((value, limit - 1), (0, value)):
                context.require(lesser, greater, Code.UNSUPPORTED, problem, "mask it")
        return dict(zip(names, (parts | unknown).values(), strict=True))
    bits = scalars.value(word, i64)
    moved = (context.builder.emit(arith.ShRUIOp(bits, scalars.value(n, i64))) for n in shifts)
    return {name: scalars.rem(op.result, limit) for name, op in zip(names, moved, strict=True)}


def _settings(context: Context, op: ApiOp) -> _Fields:
    """The call's fields, with those in their place that it takes from registers."""
    fields, config = context.fields(op["params"]), op.get("config")
    sets: _Fields = context.fields(config) if config else {"isSetFMatrix": 1, "isSetPadding": 1}
    if "extConfig" in fields:
        sets = dict.fromkeys(sets, 0)
        fields |= _unpacked(context, fields["extConfig"], _WINDOW, 16)
        fields |= _unpacked(context, fields["filterConfig"], _FILTER, 8)
    is_read_later = not _READ_REGISTERS.isdisjoint(context.calls)
    left, padding = _image(context, False).handle.parts, _setting(context, "padValue")
    if sets["isSetFMatrix"]:
        left = (1, *(fields[name] for name in _IMAGE))
        if is_read_later:
            context.update(_image(context, False), *left)
    if not sets["isSetPadding"]:
        (fields["padValue"],) = padding.handle.parts
    elif is_read_later:
        context.update(padding, fields["padValue"])
    sides = zip(_image(context, True).handle.parts, left, strict=True)
    is_set, *image = (choose(context, fields["fMatrixCtrl"], *each) for each in sides)
    problem, hint = "loads from a feature map that the kernel has not set", "call SetFmatrix first"
    context.require(1, is_set, Code.CORE_STATE, problem, hint, warns=True)
    others = {name: _setting(context, name).handle.parts[0] for name in ("boundary", "repeatTime")}
    return fields | dict(zip(_IMAGE, image, strict=True)) | others


def _from_matrix(context: Context, src: Tensor, fields: _Fields) -> list[SSAValue]:
    """The rows that lie in the image, and the value of the rest if there may be any."""
    scalars, block, rows = context.scalars, src.per_block, fields["mExtension"]
    pixels = scalars.mul(fields["l1H"], fields["l1W"])
    if fields[_PADS[3]] != 0:
        rest = scalars.sub(pixels, scalars.min(pixels, fields["mStartPt"]))
        rows = choose(context, fields[_PADS[3]], scalars.min(rows, rest), rows)
    first = scalars.add(
        scalars.mul(fields["kStartPt"], pixels), scalars.mul(fields["mStartPt"], block)
    )
    src = context.at(src, scalars.mul(first, src.element_bytes))
    sizes, strides = [rows, fields["kExtension"]], [block, scalars.mul(pixels, block)]
    source = fractal_view(context, src, sizes, strides, Fractal(1, block, block, 1))
    is_whole = rows == fields["mExtension"]
    return [source] if is_whole else [source, scalars.value(fields["padValue"], i64)]


def _from_patches(context: Context, src: Tensor, fields: _Fields) -> list[SSAValue]:
    """It counts as reading the whole image, or with a boundary all of L1 below that."""
    scalars, channels, boundary = context.scalars, fields["channelSize"], fields["boundary"]
    name = f"channelSize modulo {src.per_block}"
    only_with(context, {name: scalars.rem(channels, src.per_block)}, **{name: 0})
    if not isinstance(boundary, int):
        only_with(context, fields, boundary=0)
        boundary = 0
    size, first = scalars.mul(scalars.mul(fields["l1H"], fields["l1W"]), channels), 0
    if boundary:
        problem, hint = "starts at byte {value} of L1, beyond its boundary", "raise the boundary"
        context.require(src.address, boundary - 1, Code.BAD_OPERAND, problem, hint)
        size, first = boundary // src.element_bytes, scalars.div(src.address, src.element_bytes)
        src = Tensor(Space.L1, src.element, 0, context.chip.memories[Space.L1].usable)
    for side in "WH":
        more = choose(context, fields[f"filterSize{side}"], 256, 0)
        fields[f"filter{side}"] = scalars.add(fields[f"filter{side}"], more)
    settings = (first, *(fields[n] for n in ("padValue", *_WINDOW[2:], *_IMAGE, *_FILTER)))
    return [context.view(src, [size]), *(scalars.value(each, i64) for each in settings)]


@RULES.rule("load_data_3d_l0_v2", *_READ_REGISTERS)
@on_its_routes
def lower_window_load(context: Context, op: ApiOp) -> None:
    if op.ROW.mnemonic in _READ_REGISTERS:
        only_before_a5(context, op)
    src, dst = (
        tensor_in(context, op, "src", Space.L1),
        tensor_in(context, op, "dst", Space.L0A, Space.L0B),
    )
    if not context.reaches(Space.L1):
        return
    fields = _settings(context, op)
    only_with(context, fields, enSmallK=0, repeatTime=1)
    if src.is_packed:
        only_with(context, fields, enTranspose=0)
        fields |= {
            n: pairs(context, fields[n], n) for n in ("kExtension", "kStartPt", "channelSize")
        }
        src, dst = in_bytes(context, src), in_bytes(context, dst)
    if context.chip.is_like_a5:
        only_with(context, fields, **_AS_MATRIX, **{_PADS[3]: 0})
        fields |= _AS_MATRIX | {_PADS[3]: 0}
    transposes = 0 if dst.space is Space.L0B else fields["enTranspose"]
    if not isinstance(transposes, int):
        raise context.builder.unsupported("enTranspose must be a constant", "branch on it")
    if all(fields[name] == value for name, value in _AS_MATRIX.items()):
        ins = _from_matrix(context, src, fields)
        operation = "pad_matrix" if ins[1:] else "transpose" if transposes else "copy"
    else:
        ins, operation = _from_patches(context, src, fields), "image_to_columns"
    rows, cols = fields["mExtension"], fields["kExtension"]
    if dst.space is Space.L0B:
        target = right_matrix(context, dst, rows, cols)
    else:
        m, k = (cols, rows) if transposes else (rows, cols)
        target = left_matrix(context, dst, m, k, transposes)
    options: dict[str, Attribute] = {"transposed": UnitAttr()} if transposes and ins[1:] else {}
    context.issue(aicore.CopyOp(Pipe.MTE1, operation, ins, [target], (), options))


@RULES.rule("set_fmatrix")
def lower_set_image(context: Context, op: ApiOp) -> None:
    only_before_a5(context, op)
    given = [op["l1H"], op["l1W"], *op.all("padList")[: len(_PADS)]]
    if len(given) < len(_IMAGE):
        return context.fail(Code.BAD_OPERAND, "has too short a padList", "give it four sides")
    mode, new = context.index(op["mode"]), (1, *map(context.index, given))
    for is_right, is_chosen in ((True, mode), (False, is_zero(context, mode))):
        cell = _image(context, is_right)
        sides = zip(new, cell.handle.parts, strict=True)
        context.update(cell, *(choose(context, is_chosen, *each) for each in sides))


@RULES.rule("set_padding")
def lower_set_padding(context: Context, op: ApiOp) -> None:
    if not _READ_REGISTERS.isdisjoint(context.calls):
        context.update(_setting(context, "padValue"), context.index(op["bits"]))


@RULES.rule("set_load_data_boundary")
def lower_set_boundary(context: Context, op: ApiOp) -> None:
    only_before_a5(context, op)
    context.update(_setting(context, "boundary"), context.index(op["boundary"]))


@RULES.rule("set_load_data_repeat")
def lower_set_repeat(context: Context, op: ApiOp) -> None:
    only_before_a5(context, op)
    context.update(_setting(context, "repeatTime"), context.fields(op["params"])["repeatTime"])
