"""Rules for the products of `Matmul`: all at once, or one base block after another."""

from collections.abc import Callable
from functools import partial

from xdsl.dialects import arith
from xdsl.dialects.builtin import i8, i64

from ascendir.dialects.aicore import BarrierOp, CopyOp, Index
from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.matmul import SEARCHED, CubeFormat
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc import matmul_progress as progress
from ascendir.passes.lowering.ascendc.context import (
    BLOCK_BYTES,
    NO_STORAGE,
    Context,
    RuleTable,
    Tensor,
)
from ascendir.passes.lowering.ascendc.library_flow import repeat_while, when
from ascendir.passes.lowering.ascendc.matmul_object import Matmul
from ascendir.passes.lowering.ascendc.matmul_operands import (
    Block,
    Stored,
    check_types,
    passed_tensor,
    result,
    skip,
    whole_block,
)
from ascendir.passes.lowering.ascendc.matmul_product import (
    Output,
    as_library,
    hold,
    inputs_of,
    leave_in_l0c,
    multiply,
    read_from_gm,
    store,
)
from ascendir.passes.lowering.ascendc.matmul_requests import await_answer, post, request
from ascendir.passes.lowering.ascendc.variants import choose, is_zero, only_before_a5, only_with

RULES = RuleTable()

_ITERATE, _ITERATE_ALL = 1, 2
"""Bits of `iterateMode`."""
_ORDER_OF_TILING = 2


def at_least_one(context: Context, count: Index) -> Index:
    return context.scalars.select(context.scalars.at_least(count, 1), count, 1)


def divided(context: Context, count: Index, divisor: Index) -> tuple[Index, Index]:
    """The quotient and the remainder. A divisor below 1 counts as 1."""
    scalars, divisor = context.scalars, at_least_one(context, divisor)
    if isinstance(divisor, int):
        return scalars.div(count, divisor), scalars.rem(count, divisor)
    if count == 0:
        return 0, 0
    operands = scalars.value(count, i64), scalars.value(divisor, i64)
    quotient, remainder = (
        context.builder.shared((op, *operands), lambda op=op: op(*operands))
        for op in (arith.DivSIOp, arith.RemSIOp)
    )
    return quotient, remainder


def repeat(context: Context, level: str, count: Index, body: Callable[[Index], None]) -> None:
    """Loops that nest have different levels."""
    if count == 1:
        return body(0)
    scalars, counter = context.scalars, context.state(("matmul loop", level), 0)

    def step() -> None:
        (index,) = counter.handle.parts
        body(index)
        context.update(counter, scalars.add(index, 1))

    repeat_while(
        context, lambda: scalars.at_least(scalars.sub(count, counter.handle.parts[0]), 1), step
    )
    context.update(counter, 0)


def _counts(mm: Matmul) -> list[Index]:
    """Of base blocks along M, N and K. Only a partial output is divided along K."""
    scalars, axes = mm.scalars, "MNK" if mm.option("is_partial_output") else "MN"
    counts: list[Index] = [1, 1, 1]
    for number, axis in enumerate(axes):
        base = mm[f"base{axis}"]
        problem, hint = f"has a base{axis} below 1 in its tiling", "give it the size of a block"
        mm.context.require(1, base, Code.MATMUL, problem, hint)
        length = scalars.add(mm[f"singleCore{axis}"], scalars.sub(base, 1))
        counts[number] = divided(mm.context, length, base)[0]
    return counts


def _total(mm: Matmul) -> Index:
    rows, columns, layers = _counts(mm)
    return mm.scalars.mul(mm.scalars.mul(rows, columns), layers)


def _block(mm: Matmul, index: Index) -> Block:
    """With ORDER_M, strips of `stepN` columns follow one another, and each goes row by row."""
    context, scalars, (rows, columns, layers) = mm.context, mm.scalars, _counts(mm)
    order, step_m, step_n = mm.option("iterate_order"), mm["stepM"], mm["stepN"]
    by_n = mm["iterateOrder"] if order == _ORDER_OF_TILING else order
    if SEARCHED in (by_n, step_m, step_n):
        problem = (
            "takes its blocks in an order that GetMatmulApiTiling finds, which is not modelled"
        )
        hint = "set stepM, stepN and iterateOrder in the static tiling"
        context.require(scalars.min(rows, columns), 1, Code.UNSUPPORTED, problem, hint)
        by_n, step_m, step_n = 0, 1, 1
    index, layer = divided(context, index, layers)
    step = at_least_one(context, choose(context, by_n, step_m, step_n))
    length, across = choose(context, by_n, columns, rows), choose(context, by_n, rows, columns)
    strip, within = divided(context, index, scalars.mul(step, length))
    first = scalars.mul(strip, step)
    along, aside = divided(context, within, scalars.min(step, scalars.sub(across, first)))
    aside = scalars.add(first, aside)
    indices = choose(context, by_n, aside, along), choose(context, by_n, along, aside), layer
    starts = [
        scalars.mul(each, mm[f"base{axis}"]) for each, axis in zip(indices, "MNK", strict=True)
    ]
    m, n, k = (
        scalars.min(mm[f"base{axis}"], scalars.sub(mm[f"singleCore{axis}"], start))
        for axis, start in zip("MNK", starts, strict=True)
    )
    return Block(m, n, k if mm.option("is_partial_output") else mm["singleCoreK"], *starts)


def _block_size(mm: Matmul) -> Index:
    return mm.option("base_mn") or mm.scalars.mul(mm["baseM"], mm["baseN"])


def _check_blocks(mm: Matmul) -> None:
    if mm.is_client or mm.matrix("c").position.space is not Space.GM:
        only_before_a5(mm.context, mm.op, "a product in blocks, for a vector core,")
    if mm.option("schedule_type") or mm.option("do_special_mdl"):
        what = "single blocks under OUTER_PRODUCT or SpecialMDL"
        raise mm.refuse(what, "call IterateAll without enSequentialWrite")
    if mm.option("triangle"):
        raise mm.refuse("single blocks of a triangle", "call IterateAll without enSequentialWrite")


def _whole(mm: Matmul, pipe: Pipe, output: Output) -> None:
    context, scalars, side = mm.context, mm.scalars, mm.option("triangle")
    if not side:
        return multiply(mm, pipe, inputs_of(mm), output, whole_block(mm))
    only_before_a5(context, mm.op, "a triangular product")

    def one(index: Index) -> None:
        block = _block(mm, index)
        row, _ = divided(context, block.row, mm["baseM"])
        column, _ = divided(context, block.column, mm["baseN"])
        is_inside = scalars.at_least(scalars.mul(scalars.sub(column, row), side), 0)
        if mm.is_client:
            context.issue(BarrierOp(pipe))
        when(context, is_inside, lambda: multiply(mm, pipe, inputs_of(mm), output, block))

    repeat(context, "blocks", _total(mm), one)


def _pack_blocks(mm: Matmul, pipe: Pipe, c: Tensor, adds: Index) -> None:
    """Each has the room of a whole base block."""

    def one(index: Index) -> None:
        place = skip(mm, c, mm.scalars.mul(index, _block_size(mm)))
        mm.context.issue(BarrierOp(pipe))
        multiply(mm, pipe, inputs_of(mm), Output(Stored(place), 1, adds), _block(mm, index))

    _check_blocks(mm)
    repeat(mm.context, "blocks", _total(mm), one)


def _start(context: Context, op: ApiOp, mode: int) -> Matmul:
    mm = Matmul(context, op)
    if mm.matrix("a").layout:
        raise mm.refuse(f"{op.ROW.cxx_name} on a batch layout", "call IterateBatch")
    mm.check_options(mode)
    check_types(mm, "c")
    return mm


@RULES.rule("matmul.iterate_all")
def lower_iterate_all(context: Context, op: ApiOp) -> None:
    """Only a client packs the blocks, or returns early."""
    mm = _start(context, op, _ITERATE | _ITERATE_ALL)
    c, adds, sync = passed_tensor(mm, "c"), mm.argument("enAtomic"), mm.argument("sync")
    packs, is_fake = (
        mm.argument(n) if mm.is_client else 0 for n in ("enSequentialWrite", "fakeMsg")
    )
    if not (mm.option("shares_a") or mm.option("shares_b")):
        only_with(context, {"fakeMsg": is_fake}, fakeMsg=0)
        is_fake = 0
    if c.space is Space.UB:
        mm.forbid(int(mm.is_joint), "is not served when both A and B are shared", "store to GM")
        only_with(context, {"sync": sync, "enSequentialWrite": packs}, sync=1, enSequentialWrite=0)
        sync, packs = 1, 0
    problem = "is not supported with isPartialOutput"
    mm.forbid(mm.option("is_partial_output"), problem, "call Iterate and GetTensorC")

    def work(pipe: Pipe) -> None:
        when(
            context,
            mm.is_set(packs),
            lambda: _pack_blocks(mm, pipe, c, adds),
            lambda: _whole(mm, pipe, Output(Stored(c), 0, adds)),
        )

    def product() -> None:
        mm.start_product(sync)
        request(mm, work, sync, mm.argument("waitIterateAll"))

    def fake() -> None:
        """It keeps step with the other vector core, and is always answered."""
        mm.update(is_unsent=0, has_operand=0, has_new_bias=0)
        request(mm, lambda _: None, sync, 1)

    when(context, mm.is_set(is_fake), fake, product)


def workspace(mm: Matmul) -> Tensor:
    tensor = mm.kept("workspace", Tensor(Space.GM, mm.matrix("c").element, 0))
    if tensor.address == NO_STORAGE:
        mm.forbid(1, "has no workspace for its result", "call SetWorkspace first")
    return tensor


def _read_on(mm: Matmul) -> None:
    """Any later block may need any part of the factors."""
    read_from_gm(mm, inputs_of(mm), whole_block(mm), partial(progress.unfinished, mm))


@RULES.rule("matmul.iterate")
def lower_iterate(context: Context, op: ApiOp) -> None:
    """An asynchronous one computes all blocks at its first call, and then only counts them."""
    mm, scalars = _start(context, op, _ITERATE), context.scalars
    _check_blocks(mm)
    adds, sync = mm.argument("enPartialSum"), mm.argument("sync") if mm.is_client else 1
    in_l0c = mm.matrix("c").position.space is Space.L0C
    if in_l0c != (op.get("tensor") is not None) or (in_l0c and mm.is_client):
        hint = "on a cube core, give C the position CO1 and pass Iterate its tensor"
        raise mm.refuse("this form of Iterate for this position of C", hint)
    index = mm["blocks"]
    is_first = scalars.equal(index, 0)
    remains = scalars.select(is_first, 1, scalars.sub(_total(mm), index))
    goes_on = scalars.at_least(remains, 1)

    def one_block() -> None:
        inputs = inputs_of(mm)
        inputs = inputs._replace(has_bias=choose(context, adds, 0, inputs.has_bias))
        if not mm.option("do_multi_data_load"):
            mm.update(has_bias=inputs.has_bias)
        if mm.is_client:
            post(mm)
        block = _block(mm, index)
        hold(mm, Pipe.MTE3, inputs, block, adds=0 if in_l0c else adds)
        if in_l0c:
            leave_in_l0c(mm, context.tensor(op["tensor"]), block, adds)

    def all_blocks() -> None:
        only_with(context, {"enPartialSum": adds}, enPartialSum=0)
        request(mm, lambda pipe: _pack_blocks(mm, pipe, workspace(mm), 0), 0, 1)
        total = _total(mm)
        mm.update(lag=0)
        last = _block(mm, before := scalars.sub(total, 1))
        elements = scalars.add(scalars.mul(before, _block_size(mm)), scalars.mul(last.m, last.n))
        written = context.bytes_of(workspace(mm), elements)
        progress.start(mm, total, written, partial(_read_on, mm), may_count=is_first is True)

    def count_blocks() -> None:
        """A loop that fetches each block that it is given has waited for all, however many."""
        when(context, is_first, all_blocks)
        keeps_up, finish = scalars.equal(mm["lag"], 0), partial(progress.finish, mm)
        when(context, goes_on, lambda: None, lambda: when(context, keeps_up, finish))
        mm.update(lag=scalars.select(keeps_up, 1, 2))

    when(context, is_first, lambda: mm.start_product(sync))
    when(
        context,
        mm.is_set(sync),
        lambda: when(context, goes_on, one_block),
        count_blocks,
    )
    mm.update(blocks=scalars.add(index, 1))  # So that it is an induction variable.
    context.give(op, scalars.select(goes_on, 1, 0))


def fetch(mm: Matmul, elements: Index, reads: Callable[[Matmul], None] = _read_on) -> Tensor:
    """The next part of the workspace. It waits for that part, and for none after it."""
    context, rest, fetched = mm.context, workspace(mm), mm["fetched"]
    problem = "follows no asynchronous product"
    mm.forbid(
        is_zero(context, mm["is_async"]), problem, "call Iterate or IterateNBatch with <false>"
    )
    when(context, mm.scalars.equal(mm["is_unanswered"], 1), lambda: await_answer(mm))
    mm.update(is_unanswered=0, lag=mm.scalars.select(mm.scalars.equal(mm["lag"], 2), 2, 0))
    size = context.bytes_of(rest, elements)
    mm.update(fetched=mm.scalars.add(fetched, at_least_one(context, size)))
    progress.advance(mm, rest, partial(reads, mm))
    return Tensor(rest.space, rest.element, context.at(rest, fetched).address, size=size)


def _load_block(mm: Matmul, c: Tensor) -> None:
    """It fills all of the tensor, whatever the block's size."""
    context, block = mm.context, fetch(mm, _block_size(mm))
    if mm.matrix("c").format == CubeFormat.ND_ALIGN:
        raise mm.refuse("ND_ALIGN in UB", "use ND, or an asynchronous GetTensorC with doPad")
    length = mm.scalars.mul(mm.scalars.div(c.size, BLOCK_BYTES), BLOCK_BYTES)
    source, destination = (
        context.view(each._replace(element=i8), [length]) for each in (block._replace(size=0), c)
    )
    # What it loads beyond the block may be unfinished, and means nothing.
    context.issue(CopyOp(Pipe.MTE2, "copy", [as_library(context, source)], [destination]))


@RULES.rule("matmul.get_tensor_c")
def lower_get_result(context: Context, op: ApiOp) -> None:
    mm = Matmul(context, op)
    if mm.matrix("c").position.space is context.tensor(op["tensor"]).space is Space.L0C:
        return  # Iterate has left it there.
    c, sync = passed_tensor(mm, "c"), mm.argument("sync")
    output = Output(Stored(c), mm.argument("enSequentialWrite"), mm.argument("enAtomic"))

    def check_room(block: Block) -> None:
        result(mm, output.c, block, output.packs)

    def held_block() -> None:
        problem, hint = "follows no Iterate since the tensors were set", "call Iterate first"
        mm.forbid(is_zero(context, mm["blocks"]), problem, hint)
        given = at_least_one(context, context.scalars.min(mm["blocks"], _total(mm)))
        block = _block(mm, context.scalars.sub(given, 1))
        if isinstance(total := _total(mm), int) and not isinstance(given, int):
            # The checker finds a loop's first block by itself, but not the last of a `while`.
            last, is_last = _block(mm, total - 1), context.scalars.equal(mm["blocks"], total)
            when(context, is_last, lambda: check_room(last))
        waits = 1 if c.space is Space.UB else sync
        request(mm, lambda pipe: store(mm, pipe, output, block), waits)

    def from_workspace() -> None:
        if c.space is Space.GM:
            problem = "cannot store to GM after an asynchronous Iterate"
            return mm.forbid(1, problem, "take the block from the workspace, or load it into UB")
        _load_block(mm, c)
        context.issue(*context.handshake(Pipe.MTE2, Pipe.V))

    _check_blocks(mm)
    when(context, mm.is_set(mm["is_async"]), from_workspace, held_block)


@RULES.rule("matmul.next_block")
def lower_next_block(context: Context, op: ApiOp) -> None:
    mm = Matmul(context, op)
    context.builder.bind(op.result, fetch(mm, _block_size(mm)).handle)


@RULES.rule("matmul.async_get_tensor_c")
def lower_start_load(context: Context, op: ApiOp) -> None:
    mm = Matmul(context, op)
    _load_block(mm, passed_tensor(mm, "c"))


@RULES.rule("matmul.wait_get_tensor_c")
def lower_await_load(context: Context, op: ApiOp) -> None:
    only_before_a5(context, op)
    context.issue(*context.handshake(Pipe.MTE2, Pipe.V))


@RULES.rule("matmul.wait_iterate_all", "matmul.wait_iterate_batch")
def lower_await_product(context: Context, op: ApiOp) -> None:
    mm = Matmul(context, op)
    await_answer(mm)
    if progress.has_parts(mm):
        mm.update(is_unanswered=0)
        progress.advance(mm)
