"""The rule for `ins`/`outs` ops: each becomes one instruction."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute, SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import ViewType
from ascendir.dialects.pto import Pad, Role
from ascendir.dialects.target import Core, Pipe, Space
from ascendir.passes.lowering.pto.context import UNIT, Context, RuleTable, instruction_on
from ascendir.passes.lowering.pto.footprints import broadcast_position, footprint_of, is_column
from ascendir.passes.lowering.pto.handles import element_view, store
from ascendir.passes.lowering.pto.layout import BLOCK_BYTES, BYTE
from ascendir.passes.lowering.windows import Window

RULES = RuleTable()

_READ = (Role.SOURCE, Role.GLOBAL_SOURCE, Role.ACCUMULATOR, Role.INDICES)
_WRITTEN = (Role.DEST, Role.GLOBAL_DEST)
_RENAMED = {"extract": "copy", "matmul_acc": "matmul"}

_SCALAR_FLAG_USERS_A5 = frozenset("div_scalar scalar_div extract merge_sort merge_lists".split())
_SCALAR_FLAG_USERS = _SCALAR_FLAG_USERS_A5 | frozenset(
    "concat fill_pad gather_compare row_expand row_max row_min row_prod row_sum transpose".split()
)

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
}
_FLAG_OPTIONS = {"descending": "descending", "isBinary": "pairwise", "exhausted": "exhausted"}
_KEYWORDS: dict[str, str | None] = {
    "atomic_add": "add",
    "cast_rint": "rint",
    "high_precision": "high",
    "normal_relu": "normal",
    "dual_mode_split_m": "rows",
    "dual_mode_split_n": "cols",
    **dict.fromkeys(("atomic_none", "no_relu", "default", "single_mode_vec0", "single_mode_vec1")),
}
"""Our words for the vendor's. None is the plain variant, which needs no attribute."""


def variant(name: str, keyword: str) -> dict[str, Attribute]:
    word = _KEYWORDS.get(keyword.lower(), keyword.lower())
    return {} if word is None else {name: StringAttr(word)}


def _attributes(context: Context, op: pto.TileOp, pipe: Pipe) -> dict[str, Attribute]:
    operation = op.operation
    attributes: dict[str, Attribute] = {}
    if operation == "convert":
        attributes = {"round": StringAttr("rint"), "saturate": StringAttr("off")}
    for key in op.attributes:
        if key in _KEYWORD_OPTIONS:
            attributes |= variant(_KEYWORD_OPTIONS[key], str(op.option(key)))
        elif key in _FLAG_OPTIONS and op.option(key):
            attributes[_FLAG_OPTIONS[key]] = UNIT
        elif key == "offset" and isinstance(offset := op.option(key), int):
            attributes[key] = IntegerAttr(offset, i64)
    for operand in op.operands:
        tile = operand.type
        if isinstance(tile, pto.TileBufType) and isinstance(tile.element_type, pto.ByteFloatType):
            attributes["encoding"] = StringAttr(tile.element_type.name.removeprefix("pto."))
    users = _SCALAR_FLAG_USERS_A5 if context.chip.name == "a5" else _SCALAR_FLAG_USERS
    if pipe is Pipe.V and operation in users:
        attributes["may_use_scalar_flags"] = UNIT
    return attributes


@RULES.rule(pto.TileOp)
def lower_tile_op(context: Context, op: pto.TileOp) -> None:
    builder, scalars, operation = context.builder, context.scalars, op.operation
    operands = list(zip(op.roles, op.operands, strict=True))
    dest_value = next(value for role, value in operands if role in _WRITTEN)
    if operation == "set_element":
        view = element_view(context, dest_value, op.operands_in(Role.OFFSET))
        return store(context, op.operands_in(Role.SCALAR)[0], view)
    pipe = op.pipe(context.chip)
    if pipe is None:
        raise builder.unsupported(
            "no pipe moves data from {} to {} with this op".format(*op.route),
            "move it through a memory that both can reach",
        )
    attributes = _attributes(context, op, pipe)

    sources = [context.window(value) for role, value in operands if role in _READ]
    dest = context.window(dest_value)
    if operation == "extract":
        offsets = [builder.index(value) for value in op.operands_in(Role.ROW, Role.COL)]
        sources = [sources[0].part(scalars, offsets, dest.sizes)]
    read, written = footprint_of(operation)(scalars, sources, dest)
    if "split" in attributes:
        read, written = _split_footprint(context, op, read[0], dest)

    ins: list[SSAValue] = []
    outs = [context.view(written, dest_value, owner) for owner in _owners(context, op, pipe, dest)]
    scratch: list[SSAValue] = []
    windows = iter(read)
    for role, value in operands:
        if role in _READ:
            ins.append(context.view(next(windows), value))
        elif role is Role.SCALAR:
            ins.append(builder.scalar(value))
        elif role is Role.PRE_QUANT:
            ins.append(builder.scalar(value))
            operation = "quantize"
        elif role is Role.SCALES:
            ins.append(context.view(context.window(value).full(), value))
            operation = "quantize"
        elif role is Role.COUNT_DEST:
            outs.append(context.view(context.window(value).full(), value))
        elif role is Role.TMP and op.writes_tmp(context.chip):
            scratch.append(context.view(context.window(value).full(), value))

    if operation.startswith("row_expand_") and not scratch:
        scratch = _library_scratch(context, sources, dest)
    elif operation == "fill_pad":
        attributes["pad"] = _pad_name(op.tile_in(Role.DEST).pad or Pad.ZERO)
    elif pipe is Pipe.MTE2 and dest.type.space is Space.UB and (pad := op.tile_in(Role.DEST).pad):
        if (tail := _block_tail(context, written)) is not None:
            attributes["pad"] = _pad_name(pad)
            outs.append(context.view(tail, dest_value))
    name = _RENAMED.get(operation, operation)
    builder.issue(instruction_on(pipe).of(pipe, name, ins, outs, scratch, attributes))


def _pad_name(pad: Pad) -> StringAttr:
    return StringAttr(pad.name.lower())


def _owners(context: Context, op: pto.TileOp, pipe: Pipe, dest: Window) -> Sequence[str | None]:
    """The cores whose memory the op writes. None is the core that runs it."""
    if pipe is not Pipe.FIX or not context.chip.cores_share_local_memory:
        return (None,)
    if dest.type.space is Space.UB:
        mode = str(op.option("accToVecMode"))
        if mode.startswith("dual"):
            return ("vector0", "vector1")
        return ("vector1" if mode == "single_mode_vec1" else "vector0",)
    from_vector = context.program.core is Core.VECTOR and op.route == (Space.UB, Space.L1)
    return ("cube" if from_vector else None,)


def _split_footprint(
    context: Context, op: pto.TileOp, source: Window, dest: Window
) -> tuple[list[Window], Window]:
    """Each vector core gets half of what is read."""
    halves = list(source.sizes)
    axis = int(op.option("accToVecMode") == "dual_mode_split_n")
    halves[axis] = context.scalars.div(halves[axis], 2)
    return [source], dest.sized(*halves)


def _library_scratch(context: Context, sources: Sequence[Window], dest: Window) -> list[SSAValue]:
    """Without a tmp, a broadcast column is first widened to one block a row, 8 rows at a time."""
    area = context.chip.library_scratch
    if not area or not is_column(sources[broadcast_position(sources, dest)]):
        return []
    rows = dest.extent[0]
    size = min(len(area), (rows + -rows % 8) * BLOCK_BYTES) if isinstance(rows, int) else len(area)
    window = Window.whole(ViewType.of(Space.UB, BYTE), area.start, (len(area),), (1,)).sized(size)
    return [context.builder.view(window.type, window.geometry, "library", {"library": UNIT})]


def _block_tail(context: Context, loaded: Window) -> Window | None:
    """A load into a tile with a pad value fills each line up to the end of its last block."""
    scalars = context.scalars
    axis = 0 if is_column(loaded) else 1
    length = loaded.sizes[axis]
    missing = scalars.sub(scalars.round_up(length, BLOCK_BYTES // loaded.element_bytes), length)
    if missing == 0 or loaded.type.box:
        return None
    if axis == 0:
        return loaded.part(scalars, (length, 0), (missing, loaded.sizes[1]))
    return loaded.part(scalars, (0, length), (loaded.sizes[0], missing))
