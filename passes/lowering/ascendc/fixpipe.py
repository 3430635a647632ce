"""Rules for the way out of L0C, and for the registers that set it up."""

from functools import partial
from typing import NamedTuple

from xdsl.dialects.builtin import UnitAttr, i64
from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.cube import CO2Layout, QuantMode_t
from ascendir.dialects.constraints import type_name
from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import FRACTAL
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc import atomics
from ascendir.passes.lowering.ascendc.context import Context, RuleTable, Tensor
from ascendir.passes.lowering.ascendc.fractals import result_matrix, tensor_in
from ascendir.passes.lowering.ascendc.routes import on_its_routes
from ascendir.passes.lowering.ascendc.variants import (
    ATOMIC,
    choose,
    is_zero,
    issue_variants,
    only_before_a5,
    only_with,
)
from ascendir.passes.lowering.builder import Cell

RULES = RuleTable()

_MAX_ROWS = 8192
_WORDS_PER_BURST = 16
_MODES = {
    ("f32", "f32"): "NoQuant",
    ("i32", "i32"): "NoQuant",
    ("f32", "f16"): "F322F16",
    ("f32", "bf16"): "F322BF16",
    ("i32", "f16"): "DEQF16",
    **dict.fromkeys((("i32", "i8"), ("i32", "ui8")), "REQ8"),
    **dict.fromkeys((("f32", "i8"), ("f32", "ui8")), "QF322B8_PRE"),
}
"""By the types read and written. A mode that scales has a twin, with a V, for each column."""
_MATRICES = ("ndNum", "srcNdStride", "dstNdStride")


class _Drain(NamedTuple):
    """The settings that Fixpipe takes from its arguments, and DataCopy partly from registers."""

    fields: dict[str, Index]
    by_rows: Index
    relu: Index
    splits: Index
    halves: int = 0
    """Into UB: 1 gives each vector core half of the rows, and 2 half of the columns."""
    core: int = 0
    """The vector core that gets all of it otherwise."""


def _matrices(context: Context) -> Cell:
    return context.state("matrices out of L0C", 1, 0, 0)


def _scale(context: Context) -> Cell:
    """Whether it is set, and the word."""
    return context.state("scale out of L0C", 0, 0)


def _scales(context: Context) -> Cell:
    """Whether it is set, and their address."""
    return context.state("scales out of L0C", 0, 0)


def _table(context: Context, address: Index) -> Tensor:
    whole = Tensor(Space.FIXPIPE, i64, 0, context.chip.memories[Space.FIXPIPE].usable)
    return context.at(whole, address)


def _require_set(context: Context, is_used: Index, register: Cell, call: str) -> Index:
    is_set, value = register.handle.parts
    problem = "scales by what an earlier kernel left in a register"
    context.require(is_used, is_set, Code.CORE_STATE, problem, f"call {call} first", warns=True)
    return value


def _check_layout(context: Context, dst: Tensor, drain: _Drain) -> None:
    scalars, m, n = context.scalars, drain.fields["mSize"], drain.fields["nSize"]
    if drain.splits and (drain.by_rows or type_name(dst.element) != "f32"):
        context.fail(Code.BAD_OPERAND, "splits channels, which takes f32 in NZ", "turn it off")
    elif not drain.by_rows:
        step = dst.per_block if drain.splits else FRACTAL
        problem, hint = f"stores fractals, and its nSize is no multiple of {step}", "round it up"
        context.require(scalars.rem(n, step), 0, Code.BAD_OPERAND, problem, hint)
        if dst.element_bytes == 1:
            name = "nSize modulo 32"
            only_with(context, {name: scalars.rem(n, dst.per_block)}, **{name: 0})
    elif dst.space is Space.L1 and not context.chip.is_like_a5:
        context.fail(Code.BAD_OPERAND, f"cannot store rows in L1 on {context.chip.name}", "use NZ")
    else:
        problem, hint = "stores {value} rows, and the most is {limit}", "split the call"
        context.require(m, _MAX_ROWS, Code.BAD_OPERAND, problem, hint)


def _views(context: Context, dst: Tensor, src: Tensor, drain: _Drain) -> tuple[SSAValue, SSAValue]:
    scalars, fields = context.scalars, drain.fields
    m, n, pitch = fields["mSize"], fields["nSize"], fields["dstStride"]
    column = scalars.mul(fields["srcStride"], FRACTAL)
    if drain.by_rows and (count := fields["ndNum"]) != 1:
        step = scalars.mul(fields["srcNdStride"], FRACTAL * FRACTAL)
        sizes = [count, m, scalars.ceil_div(n, FRACTAL), FRACTAL]
        source = context.view(src, sizes, [step, FRACTAL, column, 1])
        return source, context.view(dst, [count, m, n], [fields["dstNdStride"], pitch, 1])
    source = result_matrix(context, src, m, n, column)
    if drain.by_rows == CO2Layout.COLUMN_MAJOR:
        return source, context.view(dst, [m, n], [1, pitch])
    if drain.by_rows:
        return source, context.view(dst, [m, n], [pitch, 1])
    width = dst.per_block if drain.splits or dst.element_bytes == 1 else FRACTAL
    return source, result_matrix(context, dst, m, n, scalars.mul(pitch, dst.per_block), width)


def _pieces(
    context: Context, dst: Tensor, src: Tensor, drain: _Drain
) -> list[tuple[SSAValue, SSAValue]]:
    """A source and a destination for each core that gets a part."""
    if dst.space is not Space.UB:
        return [_views(context, dst, src, drain)]
    scalars, sources = context.scalars, {drain.core: src}
    if drain.halves:
        axis = "mSize" if drain.halves == 1 else "nSize"
        half = scalars.div(drain.fields[axis], 2)
        step = FRACTAL if drain.halves == 1 else drain.fields["srcStride"]
        sources = {0: src, 1: context.at(src, scalars.mul(scalars.mul(half, step), 4))}
        drain = drain._replace(fields=drain.fields | {axis: half})
    pairs = {core: _views(context, dst, each, drain) for core, each in sources.items()}
    return [(source, context.lent(target, f"vector{n}")) for n, (source, target) in pairs.items()]


def _scaling(
    context: Context, op: ApiOp, fields: dict[str, Index], mode: str
) -> tuple[Index, dict[bool, list[SSAValue]], list[SSAValue]]:
    """Whether each column has its own word, the words in either case, and the scratch."""
    scalars, n, twin = context.scalars, fields["nSize"], QuantMode_t.__members__.get(f"V{mode}")
    by_column = is_zero(context, scalars.sub(fields["quantPre"], twin)) if twin else 0
    plain = choose(context, by_column, int(QuantMode_t[mode]), fields["quantPre"])
    only_with(context, {"quantPre": plain}, quantPre=int(QuantMode_t[mode]))
    by_scalar = is_zero(context, by_column)
    if op.get("scales"):
        problem = "stores nothing, since it has a workspace and its quantPre takes none"
        context.require(by_scalar, 0, Code.BAD_OPERAND, problem, "leave the workspace out")
    if twin is None:
        return 0, {False: []}, []
    only_before_a5(context, op, "quantization")
    if op.get("scales"):
        # The library passes them through the start of the Fixpipe buffer, whole bursts at a time.
        count, table = scalars.round_up(n, _WORDS_PER_BURST), _table(context, 0)
        words = context.view(tensor_in(context, op, "scales", Space.L1), [n])
        borrowed = context.view(table, [scalars.min(count, scalars.div(table.room, 8))])
        context.update(_scales(context), 1, 0)
        return 1, {True: [words]}, [borrowed]
    if "deqScalar" not in fields:
        word = _require_set(context, by_scalar, _scale(context), "SetFixpipePreQuantFlag")
    else:
        word = fields["deqScalar"]
        if "data_copy_co12dst" in context.calls:
            pairs = zip(_scale(context).handle.parts, (1, word), strict=True)
            context.update(_scale(context), *(choose(context, by_column, *each) for each in pairs))
    operands = {False: [scalars.value(word, i64)]}
    if by_column != 0:
        address = _require_set(context, by_column, _scales(context), "SetFixPipeConfig")
        operands[True] = [
            context.view(_table(context, address), [choose(context, by_column, n, 0)])
        ]
    return by_column, operands, []


def _drain(context: Context, op: ApiOp, drain: _Drain) -> None:
    fields, src = drain.fields, tensor_in(context, op, "src", Space.L0C)
    dst = tensor_in(context, op, "dst", Space.GM, Space.L1, Space.UB)
    mode = _MODES.get((type_name(src.element), type_name(dst.element)))
    if mode is None:
        raise context.builder.unsupported(
            f"quantizing {src.element} to {dst.element} is not modelled",
            "keep the type, or narrow it to f16 or 8 bits",
        )
    if not isinstance(drain.by_rows, int):
        raise context.builder.unsupported("the layout must be a constant", "branch on it")
    if context.chip.is_like_a5 or not isinstance(drain.splits, int):
        only_with(context, {"channelSplit": drain.splits}, channelSplit=0)
        drain = drain._replace(splits=0)
    if context.chip.is_like_a5 and drain.by_rows:
        only_with(context, fields, ndNum=1)
        drain = drain._replace(fields=fields | {"ndNum": 1})
    if not context.reaches(Space.L0C):
        return
    by_column, words, scratch = _scaling(context, op, fields, mode)
    _check_layout(context, dst, drain)
    pieces = _pieces(context, dst, src, drain)
    is_batch = drain.by_rows and drain.fields["ndNum"] != 1

    def variant(
        source: SSAValue, target: SSAValue, clamps: bool, adds: bool, by_column: bool
    ) -> aicore.Instruction:
        attributes = {**(ATOMIC if adds else {}), **({"relu": UnitAttr()} if clamps else {})}
        operation = "drain" if words[by_column] or is_batch else "copy"
        ins = [source, *words[by_column]]
        return aicore.CopyOp(Pipe.FIX, operation, ins, [target], scratch, attributes)

    if context.runs(Pipe.FIX):
        context.unit_flags.before_drain(fields["unitFlag"])
    atomics.added_as(context, dst)
    settings = [drain.relu, atomics.store_adds(context, dst), by_column]
    for piece in pieces:
        issue_variants(context, settings, partial(variant, *piece))


@RULES.rule("fixpipe", "fixpipe_with_workspace", "fixpipe_to_cores")
@on_its_routes
def lower_fixpipe(context: Context, op: ApiOp) -> None:
    fields, config = context.fields(op["params"]), op.get("config")
    layout = context.fields(config)["format"] if config else CO2Layout.ROW_MAJOR
    if layout == CO2Layout.COLUMN_MAJOR and not op.get("core"):
        raise context.builder.unsupported("COLUMN_MAJOR is not modelled", "use ROW_MAJOR or NZ")
    cores = [context.index(each) for name in ("halves", "core") if (each := op.get(name))]
    known = [each for each in cores if isinstance(each, int)]
    if known != cores and context.tensor(op["dst"]).space is Space.UB:
        raise context.builder.unsupported("the vector core must be a constant", "branch on it")
    to_gm = context.tensor(op["dst"]).space is Space.GM
    if context.chip.is_like_a5 or to_gm or op.get("scales"):
        context.issue(aicore.BarrierOp(Pipe.FIX))
    if to_gm and layout == CO2Layout.ROW_MAJOR and "data_copy_co12dst" in context.calls:
        context.update(_matrices(context), *(fields[name] for name in _MATRICES))
    _drain(context, op, _Drain(fields, layout, fields["reluEn"], fields["isChannelSplit"], *known))


@RULES.rule("data_copy_co12dst")
@on_its_routes
def lower_copy_of_result(context: Context, op: ApiOp) -> None:
    fields = context.fields(op["params"])
    fields |= zip(_MATRICES, _matrices(context).handle.parts, strict=True)
    only_with(context, fields, clipReluPre=0, eltWiseOp=0)
    problem = "cannot be followed: only reluPre = 0 or 1 is modelled"
    context.require(fields["reluPre"], 1, Code.UNSUPPORTED, problem, "use the plain ReLU")
    _drain(
        context, op, _Drain(fields, fields["nz2ndEn"], fields["reluPre"], fields["channelSplit"])
    )


@RULES.rule("set_fixpipe_nz2nd_flag")
def lower_set_matrices(context: Context, op: ApiOp) -> None:
    context.update(_matrices(context), *(context.index(op[name]) for name in _MATRICES))


@RULES.rule("set_fixpipe_pre_quant_flag")
def lower_set_scale(context: Context, op: ApiOp) -> None:
    context.update(_scale(context), 1, context.index(op["config"]))


@RULES.rule("set_fix_pipe_config", "set_fix_pipe_config_with_relu")
def lower_set_scales(context: Context, op: ApiOp) -> None:
    """One register has both addresses, so giving only ReLU's makes the other 0."""
    only_before_a5(context, op)
    if context.index(op["isUnitFlag"]) == 1:
        context.unit_flags.clear()
    # A call that only clears the unit flags names L0C, and leaves no usable address.
    pre = tensor_in(context, op, "pre", Space.FIXPIPE, Space.L0C)
    has_scales = pre.space is Space.FIXPIPE
    address = pre.address if has_scales and not op.number("setRelu") else 0
    context.update(_scales(context), int(has_scales), address)
