"""How the cube's matrices lie in its memories."""

from xdsl.dialects.builtin import i8
from xdsl.ir import SSAValue

from ascendir.dialects.aicore import Fractal, Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.target import Space
from ascendir.dialects.target.costs import FRACTAL
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context, Tensor
from ascendir.passes.lowering.ascendc.variants import choose, only_with


def in_bytes(context: Context, tensor: Tensor) -> Tensor:
    """Transfers move elements of 4 bits in pairs."""
    return tensor._replace(element=i8) if tensor.is_packed else tensor


def pairs(context: Context, count: Index, name: str) -> Index:
    """The bytes of a count of int4b_t."""
    rest = f"{name} modulo 2"
    only_with(context, {rest: context.scalars.rem(count, 2)}, **{rest: 0})
    return context.scalars.div(count, 2)


def tensor_in(context: Context, op: ApiOp, name: str, *spaces: Space) -> Tensor:
    tensor = context.tensor(op[name])
    if tensor.address == NO_STORAGE:
        # It has no memory either, and its use is reported.
        return tensor._replace(space=spaces[0])
    if tensor.space not in spaces:
        raise context.builder.unsupported(
            f"the {name} of {op.ROW.cxx_name} is not modelled in {tensor.space.upper()}",
            f"put it in {' or '.join(space.upper() for space in spaces)}",
        )
    return tensor


def fractal_view(
    context: Context, tensor: Tensor, sizes: list[Index], strides: list[Index], fractal: Fractal
) -> SSAValue:
    scalars, last = context.scalars, 0
    for size, stride, side, step in zip(sizes, strides, fractal[:2], fractal[2:], strict=True):
        index = scalars.sub(size, 1)
        within = scalars.mul(scalars.rem(index, side), step)
        last = scalars.add(last, scalars.add(scalars.mul(scalars.div(index, side), stride), within))
    reach = scalars.mul(scalars.add(last, 1), tensor.element_bytes)
    return context.view(tensor, sizes, strides, fractal, 0 if 0 in sizes else reach)


def left_matrix(context: Context, tensor: Tensor, m: Index, k: Index, aligns_k: Index) -> SSAValue:
    """A matrix in L0A. Its fractals follow one another along k, but on a5 along m."""
    scalars, block = context.scalars, tensor.per_block
    if context.chip.is_like_a5:
        strides = [FRACTAL * block, scalars.mul(scalars.round_up(m, FRACTAL), block)]
    else:
        width = choose(
            context, aligns_k, scalars.round_up(k, max(FRACTAL, block)), scalars.round_up(k, block)
        )
        strides = [scalars.mul(width, FRACTAL), FRACTAL * block]
    return fractal_view(context, tensor, [m, k], strides, Fractal(FRACTAL, block, block, 1))


def right_matrix(context: Context, tensor: Tensor, k: Index, n: Index) -> SSAValue:
    """A matrix in L0B. Its fractals follow one another along n, and each is stored by columns."""
    scalars, block = context.scalars, tensor.per_block
    strides = [scalars.mul(scalars.round_up(n, FRACTAL), block), FRACTAL * block]
    return fractal_view(context, tensor, [k, n], strides, Fractal(block, FRACTAL, 1, block))


def result_matrix(
    context: Context, tensor: Tensor, m: Index, n: Index, column: Index, width: int = FRACTAL
) -> SSAValue:
    """Fractals of 16 rows, with `column` elements from one column of them to the next."""
    return fractal_view(
        context, tensor, [m, n], [FRACTAL * width, column], Fractal(FRACTAL, width, width, 1)
    )
