"""Where A5 keeps the exponents of a scaled matrix product: in GM, and beside L0A and L0B."""

from xdsl.ir import SSAValue

from ascendir.dialects import pto
from ascendir.dialects.aicore import Fractal, Index, ViewType
from ascendir.dialects.pto import BoxLayout
from ascendir.dialects.target import Space
from ascendir.passes.lowering.pto.context import Context, RuleTable
from ascendir.passes.lowering.windows import Window

RULES = RuleTable()

_BINDING = pto.TILE_OPS["tget_scale_addr"]
_FRACTAL_BYTES = 32
_ADDRESS_RATIO = 16
"""A tile's exponents lie at its own address over this."""


def _address_beside(context: Context, factor: SSAValue) -> Index:
    return context.scalars.div(context.window(factor).start(context.scalars), _ADDRESS_RATIO)


@RULES.rule(_BINDING)
def lower_binding(context: Context, op: pto.TileOp) -> None:
    factor, exponents = op.operands
    moved = context.window(exponents)._replace(address=_address_beside(context, factor))
    context.builder.assign(context.builder.cell(exponents), moved.handle)


def operand_window(context: Context, value: SSAValue) -> Window:
    """PTO names the two memories for exponents `scaling` too, and tells them apart by layout."""
    window, tile = context.window(value), value.type
    if window.type.space is not Space.FIXPIPE or Space.L0A_MX not in context.chip.memories:
        return window
    if not isinstance(tile, pto.TileBufType) or tile.fractal != _FRACTAL_BYTES:
        return window
    space = Space.L0A_MX if tile.slayout is BoxLayout.ROW_MAJOR else Space.L0B_MX
    window = window._replace(type=ViewType.of(space, window.type.element, window.type.fractal))
    # PTOAS moves a tile's binding ahead of the move that fills it.
    factors = {use.operation.operands[0] for use in value.uses if type(use.operation) is _BINDING}
    if len(factors) == 1 and (factor := factors.pop()) in context.builder.values:
        return window._replace(address=_address_beside(context, factor))
    return window


def _layout_of(load: pto.TileOp) -> str | None:
    holder = load
    while "layout" not in holder.attributes:
        holder = holder.operands[0].owner
        if not isinstance(holder, pto.PartitionViewOp | pto.MakeTensorViewOp):
            return None
    layout = holder.attributes["layout"]
    return layout.data if isinstance(layout, pto.LayoutAttr) else None


def as_stored(context: Context, load: pto.TileOp, tensor: Window) -> Window:
    """Under an `mx` layout, PTOAS takes the loaded part for dense fractals of 16 pairs."""
    layout, scalars = _layout_of(load), context.scalars
    if layout not in ("mx_a_zz", "mx_b_nn") or len(tensor.sizes) != 2:
        return tensor
    is_left = layout == "mx_a_zz"
    fractal = Fractal(16, 2, 2, 1) if is_left else Fractal(2, 16, 1, 2)
    step = scalars.mul(scalars.round_up(tensor.sizes[is_left], 2), 16)
    strides = (step, _FRACTAL_BYTES) if is_left else (_FRACTAL_BYTES, step)
    boxed = ViewType.of(Space.GM, tensor.type.element, fractal)
    return Window.whole(boxed, tensor.start(scalars), tensor.sizes, strides)
