"""The pipes on which a product of `Matmul` works, and the order that the library gives them.

A plain product is one `matmul`. Any other is a `matmul_hold`, whose sum stays in the library's own
L0C, and a `matmul_store` of that sum.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, f32, i8, i64
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import CopyOp, Index
from ascendir.dialects.ascendc.matmul import CubeFormat
from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import FRACTAL
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.atomics import atomic_mode
from ascendir.passes.lowering.ascendc.context import Context, Tensor
from ascendir.passes.lowering.ascendc.cube import hf32_setting
from ascendir.passes.lowering.ascendc.fractals import fractal_view
from ascendir.passes.lowering.ascendc.library_flow import when
from ascendir.passes.lowering.ascendc.matmul_object import Matmul
from ascendir.passes.lowering.ascendc.matmul_operands import (
    Block,
    Stored,
    factor,
    is_quantized,
    per_column,
    result,
)
from ascendir.passes.lowering.ascendc.variants import (
    ATOMIC,
    choose,
    is_zero,
    issue_variants,
    only_before_a5,
)
from ascendir.passes.lowering.builder import Cell
from ascendir.passes.lowering.unit_flags import HANDS_OVER

_Issue = Callable[[list[SSAValue], dict[str, Attribute]], None]
_USUAL_STEPS = 4
"""The base blocks along k that one load of the MDL template brings."""


class Inputs(NamedTuple):
    a: Stored
    b: Stored
    bias: Tensor
    has_bias: Index


class Output(NamedTuple):
    c: Stored
    packs: Index = 0
    adds: Index = 0
    skipped_words: Index = 0
    """Of the quantization vector."""


def inputs_of(mm: Matmul) -> Inputs:
    a, b = (Stored(mm.operand(each)) for each in "ab")
    return Inputs(a, b, mm.operand("bias"), mm["has_bias"])


def hf32(context: Context) -> tuple[Cell, Cell]:
    """Whether the cube core rounds factors of f32, and how."""
    return hf32_setting(context, "set_hf32_mode"), hf32_setting(context, "set_hf32_trans_mode")


def read_only(pipe: Pipe, views: Sequence[SSAValue]) -> CopyOp:
    """A copy into the library's own buffers, which are not modelled."""
    return CopyOp(pipe, "stage", views, [])


def post_message(context: Context) -> list[Operation]:
    """A vector core's request leaves through MTE3, behind its stores but not behind its loads."""
    return [*context.handshake(Pipe.S, Pipe.MTE3), aicore.BarrierOp(Pipe.MTE3)]


def as_library(context: Context, view: SSAValue) -> SSAValue:
    op = view.owner
    assert isinstance(op, aicore.ViewOp)
    attributes = op.attributes | {"library": UnitAttr()}
    return context.builder.view(op.result.type, op.geometry, None, attributes)


def _space(view: SSAValue) -> Space:
    assert isinstance(view.type, aicore.ViewType)
    return view.type.space


def _order(context: Context, *pipes: Pipe) -> None:
    for source, destination in pairwise(pipes):
        context.issue(*context.handshake(source, destination))


def _blocking(mm: Matmul) -> dict[str, int]:
    """What decides how often, and in what rows, the library loads its factors."""
    depth = mm.scalars.mul(mm["baseK"], _USUAL_STEPS) if isinstance(mm["baseK"], int) else 0
    depth = depth if mm.option("do_multi_data_load") else mm["baseK"]
    sizes = {"base_m": mm["baseM"], "base_n": mm["baseN"], "load_depth": depth}
    sizes |= {"single_m": mm["tiledM"], "single_n": mm["tiledN"]}
    return {name: size for name, size in sizes.items() if isinstance(size, int) and size > 0}


def _with_views(mm: Matmul, inputs: Inputs, block: Block, issue: _Issue) -> None:
    """Once for each list of the bias and the factors that the settings may come to."""
    context, is_packed = mm.context, inputs.a.tensor.is_packed

    def settle(settings: Sequence[Index], known: tuple[Index, ...] = ()) -> None:
        if not settings:
            has_bias, of_a, of_b = known
            views = [per_column(mm, inputs.bias, block)] if has_bias else []
            views += factor(mm, "a", inputs.a, block, of_a), factor(mm, "b", inputs.b, block, of_b)
            # The axis along which two elements share a byte.
            axes = {"pairs_of_a": int(of_a == 0), "pairs_of_b": int(of_b == 0)} if is_packed else {}
            issue(views, {name: IntegerAttr(n, i64) for name, n in (axes | _blocking(mm)).items()})
        elif known and mm.matrix("ab"[len(known) - 1]).format != CubeFormat.NZ and not is_packed:
            settle(settings[1:], (*known, settings[0]))
        else:
            sides = (lambda v=v: settle(settings[1:], (*known, v)) for v in (1, 0))
            when(context, mm.is_set(settings[0]), *sides)

    missing = [each.upper() for each in "ab" if mm[f"{each}.is_set"] == 0]
    for name in missing:
        mm.forbid(1, f"multiplies with no {name}", f"call SetTensor{name} first")
    if not missing:
        settle([inputs.has_bias, mm["a.transposed"], mm["b.transposed"]])


def read_from_gm(
    mm: Matmul, inputs: Inputs, block: Block, read: Callable[[list[SSAValue]], None]
) -> None:
    """`read` gets the views of all that a product loads from GM."""

    def issue(views: list[SSAValue], _: object) -> None:
        if in_gm := [each for each in views if _space(each) is Space.GM]:
            read(in_gm)

    _with_views(mm, inputs, block, issue)
    if is_quantized(mm):
        words = mm.kept("words", Tensor(Space.GM, i64, 0))
        when(mm.context, mm.is_set(mm["has_words"]), lambda: read([per_column(mm, words, block)]))


def _rounding(mm: Matmul) -> Index:
    rounds, how = (cell.handle.parts[0] for cell in hf32(mm.context))
    if mm.matrix("a").element != f32:
        return 0
    return choose(mm.context, rounds, mm.scalars.add(how, 1), 0)


def _adds(mm: Matmul, output: Output) -> Index:
    context, adds = mm.context, output.adds
    problem = "asks for the atomic mode {value}, and only adding is modelled"
    context.require(adds, 1, Code.UNSUPPORTED, problem, "pass enAtomic 0 or 1")
    if output.c.tensor.space is not Space.GM:
        return 0
    if mm.is_client:
        return adds
    # Its stores follow the core's atomic mode, which the library ends if it was asked to add.
    (mode,) = atomic_mode(context).handle.parts
    context.update(atomic_mode(context), choose(context, adds, 0, mode))
    return choose(context, adds, 1, mode)


def _issue_store(
    context: Context, adds: Index, make: Callable[[Mapping[str, Attribute]], CopyOp]
) -> None:
    def variant(is_atomic: bool) -> CopyOp:
        return make(ATOMIC if is_atomic else {})

    issue_variants(context, [adds], variant)


def hold(mm: Matmul, pipe: Pipe, inputs: Inputs, block: Block, *, adds: Index = 0) -> None:
    """`pipe` is the one that stands for the cube core, if this is a client."""
    context = mm.context
    settings = [mm.scalars.value(each, i64) for each in (_rounding(mm), adds, mm["number"])]

    def issue(views: list[SSAValue], options: dict[str, Attribute]) -> None:
        def product(own: Pipe) -> None:
            context.issue(CopyOp(own, "matmul_hold", [*views, *settings], [], (), options))

        in_gm = [each for each in views if _space(each) is Space.GM]
        if mm.is_client and len(in_gm) < len(views) and pipe is not Pipe.MTE3:
            # What lies in UB went to GM through MTE3, and is free from then on.
            product(Pipe.MTE3)
            context.issue(*context.handshake(Pipe.MTE3, pipe), read_only(pipe, in_gm))
        elif mm.is_client:
            product(pipe)
        elif len(in_gm) == len(views):
            product(Pipe.MTE2)
            _order(context, Pipe.MTE2, Pipe.MTE1, Pipe.M)
        else:
            if in_gm:
                context.issue(read_only(Pipe.MTE2, in_gm))
                _order(context, Pipe.MTE2, Pipe.MTE1)
            product(Pipe.MTE1)
            _order(context, Pipe.MTE1, Pipe.M)

    if not mm.is_idle:
        _with_views(mm, inputs, block, issue)


def store(mm: Matmul, pipe: Pipe, output: Output, block: Block) -> None:
    if mm.is_idle:
        return
    context, c, scratch = mm.context, output.c.tensor, list[SSAValue]()
    view, adds = result(mm, output.c, block, output.packs), _adds(mm, output)
    if not mm.is_client:
        # Nothing waits for the store. The library's queues order one product with the next.
        pipe, view = Pipe.FIX, as_library(context, view)
        _order(context, Pipe.M, pipe)
    elif c.space is Space.UB:
        # The cube core answers in GM, from where the caller loads all of the tensor.
        if mm.matrix("c").format == CubeFormat.ND_ALIGN:
            raise mm.refuse("ND_ALIGN in UB", "use ND, or an asynchronous GetTensorC with doPad")
        _order(context, pipe, Pipe.S)
        pipe, scratch = Pipe.MTE2, [context.view(c._replace(element=i8), [c.size])]
    else:
        context.issue(aicore.BarrierOp(pipe))

    def issue(*words: SSAValue) -> None:
        ins = [*words, mm.scalars.value(mm["number"], i64)]
        _issue_store(context, adds, partial(CopyOp, pipe, "matmul_store", ins, [view], scratch))

    def with_vector() -> None:
        words = mm.kept("words", Tensor(Space.GM, i64, 0))
        start = context.at(words, context.bytes_of(words, output.skipped_words))
        issue(per_column(mm, start, block))

    if is_quantized(mm):
        only_before_a5(context, mm.op, "a quantized product")
        problem = f"quantizes to {c.element}, and has been given no factor"
        missing = is_zero(context, mm.scalars.add(mm["has_word"], mm["has_words"]))
        mm.forbid(missing, problem, "call SetQuantScalar or SetQuantVector first")
        word = mm.scalars.value(mm["word"], i64)
        when(context, mm.is_set(mm["has_words"]), with_vector, lambda: issue(word))
    else:
        issue()
    if scratch:
        _order(context, Pipe.MTE2, Pipe.V)


def leave_in_l0c(mm: Matmul, c: Tensor, block: Block, adds: Index) -> None:
    """Moves the held product into the author's own tensor, whose order with FIX is the author's."""
    if mm.is_idle:
        return
    context, scalars = mm.context, mm.scalars
    sizes = [scalars.round_up(each, FRACTAL) for each in (block.m, block.n)]
    strides = [FRACTAL * FRACTAL, scalars.mul(sizes[0], FRACTAL)]
    view = fractal_view(context, c, sizes, strides, aicore.Fractal(FRACTAL, FRACTAL, FRACTAL, 1))
    operands = [scalars.value(mm["number"], i64)], [as_library(context, view)]
    if context.runs(Pipe.M):
        context.unit_flags.before_product(HANDS_OVER * mm.option("en_unit_flag"))
    when(
        context,
        mm.is_set(adds),
        lambda: context.issue(aicore.CubeOp(Pipe.M, "matmul_store", *operands, (), ATOMIC)),
        lambda: context.issue(aicore.CubeOp(Pipe.M, "matmul_store", *operands)),
    )


def multiply(mm: Matmul, pipe: Pipe, inputs: Inputs, output: Output, block: Block) -> None:
    context, space = mm.context, output.c.tensor.space
    spaces = {each.space for each in (inputs.a.tensor, inputs.b.tensor, inputs.bias)}
    is_plain = (
        mm.matrix("c").format in (CubeFormat.ND, CubeFormat.VECTOR)
        and not is_quantized(mm)
        and _rounding(mm) == 0
        and not inputs.a.tensor.is_packed
        and (spaces == {Space.GM} or (mm.is_client and pipe is Pipe.MTE3))
    )
    if mm.is_idle or not is_plain:
        hold(mm, pipe, inputs, block)
        return store(mm, pipe, output, block)
    view, adds = result(mm, output.c, block, output.packs), _adds(mm, output)

    def issue(views: list[SSAValue], options: dict[str, Attribute]) -> None:
        own, outs = pipe, [view]
        if not mm.is_client:
            context.issue(read_only(Pipe.MTE2, views))
            _order(context, Pipe.MTE2, Pipe.MTE1, Pipe.M, own := Pipe.FIX)
            views, outs = ([as_library(context, v) for v in each] for each in (views, outs))
        elif space is Space.UB:
            context.issue(read_only(pipe, views))
            _order(context, pipe, Pipe.S)
            own = Pipe.MTE2
        _issue_store(
            context, adds, lambda more: CopyOp(own, "matmul", views, outs, (), {**options, **more})
        )

    _with_views(mm, inputs, block, issue)
    if mm.is_client and space is Space.UB:
        _order(context, Pipe.MTE2, Pipe.V)
