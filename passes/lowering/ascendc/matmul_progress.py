"""What a product into the workspace may still do after a client has fetched some of its parts.

The server answers after each of the first 13 blocks or batches, and once more after the rest. Each
of the first 14 fetches takes one answer. Here the whole product comes before the first answer, and
two accesses without data stand for what remains, each with a flag behind it: one writes the later
parts, and one reads their factors. Each fetch waits for them, and renews them for what is left.
"""

from collections.abc import Sequence
from enum import IntEnum
from weakref import WeakKeyDictionary

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, i8
from xdsl.ir import SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.aicore.instructions import UNFINISHED
from ascendir.dialects.target import Pipe
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, Tensor
from ascendir.passes.lowering.ascendc.kernel_types import calls_named
from ascendir.passes.lowering.ascendc.library_flow import Body, when
from ascendir.passes.lowering.ascendc.matmul_object import Matmul
from ascendir.passes.lowering.ascendc.matmul_product import as_library
from ascendir.passes.lowering.ascendc.variants import choose
from ascendir.passes.lowering.builder import Cell

_IN_PARTS = ("iterate", "iterate_n_batch")
_MAX_ANSWERS = 14
"""The vendor's INC_PROCESS_CHECK."""
_FLAGS = 4
"""Of each object: two for its answers, and one for each remainder."""
_HAS_ASYNC = WeakKeyDictionary[Context, dict[tuple[str, ...], bool]]()


class _Remainder(IntEnum):
    READS = 2
    WRITES = 3


def has_async(context: Context, products: tuple[str, ...]) -> bool:
    """Whether the kernel may make one of these calls asynchronously."""

    def is_true(op: object) -> bool:
        value = op.value if isinstance(op, arith.ConstantOp) else None
        return isinstance(value, IntegerAttr) and value.value.data != 0

    known = _HAS_ASYNC.setdefault(context, {})
    if products not in known:
        calls = (op for name in products for op in calls_named(context, f"matmul.{name}"))
        known[products] = not all(is_true(op["sync"].owner) for op in calls)
    return known[products]


def has_parts(mm: Matmul) -> bool:
    return mm.is_client and has_async(mm.context, _IN_PARTS)


def first_flag(mm: Matmul) -> int:
    number = mm["number"]
    if isinstance(number, int) and aicore.LIBRARY_ID + _FLAGS * (number + 1) <= aicore.IMPLICIT_ID:
        return aicore.LIBRARY_ID + _FLAGS * number
    what = "asynchronous calls on an object that is chosen at run time, or one of very many"
    raise mm.refuse(what, "call each object in a branch of its own")


def _due(mm: Matmul) -> Cell:
    """The answers that are left, and the bytes of the workspace that the product writes."""
    return mm.context.state(("matmul parts", first_flag(mm)), 0, 0)


def _latest(context: Context) -> Cell:
    """The number of the object whose product into the workspace is the last request, or 0."""
    return context.state("latest matmul request", 0)


def _is_raised(mm: Matmul, which: _Remainder) -> Cell:
    return mm.context.state(("matmul remainder", first_flag(mm) + which), 0)


def _leave(mm: Matmul, which: _Remainder) -> None:
    mm.context.issue(aicore.SetFlagOp(Pipe.SERVER, Pipe.S, first_flag(mm) + which))
    mm.context.update(_is_raised(mm, which), 1)


def _await(mm: Matmul, which: _Remainder) -> None:
    cell, wait = _is_raised(mm, which), aicore.WaitFlagOp
    is_raised = mm.scalars.equal(cell.handle.parts[0], 1)
    mm.context.issue(wait(Pipe.SERVER, Pipe.S, first_flag(mm) + which), when=is_raised)
    mm.context.update(cell, 0)


def finish(mm: Matmul) -> None:
    for which in _Remainder:
        _await(mm, which)


def unfinished(mm: Matmul, reads: Sequence[SSAValue], writes: Sequence[SSAValue] = ()) -> None:
    depth = mm["counts_within"]
    is_counted = IntegerAttr.from_bool(isinstance(depth, int) and depth > 0)
    op = aicore.CopyOp(Pipe.SERVER, "stage", reads, writes, (), {UNFINISHED: is_counted})
    mm.context.issue(aicore.BarrierOp(Pipe.SERVER), op)


def before_request(mm: Matmul) -> None:
    context = mm.context
    if not has_parts(mm):
        return
    problem = "leaves {value} answers of an earlier product untaken, which end later waits too soon"
    hint = "first fetch each of its parts, with GetTensorC or GetBatchTensorC"
    context.require(_due(mm).handle.parts[0], 0, Code.MATMUL, problem, hint)
    finish(mm)
    context.update(_latest(context), 0)


def _nesting(context: Context) -> int:
    """How many loops and branches are around the current call, in all its callers."""
    origin, depth = context.builder.origin, 0
    for op in (origin.op, *origin.calls):
        while op := op.parent_op():
            depth += op.dialect_name() == "scf"
    return depth


def start(mm: Matmul, parts: Index, written: Index, reads: Body, *, may_count: bool) -> None:
    """After the request, and its first answer. `reads` issues the unfinished reads."""
    context, due = mm.context, _due(mm)
    context.update(due, mm.scalars.min(parts, _MAX_ANSWERS), written)
    context.update(_latest(context), mm["number"])
    mm.update(fetched=0, is_unanswered=1, counts_within=0)

    def leave_reads() -> None:
        reads()
        _leave(mm, _Remainder.READS)

    def check_end() -> None:
        problem = "gives {value} answers that the kernel returns without waiting for"
        hint = "fetch each part, with GetTensorC or GetBatchTensorC"
        context.require(due.handle.parts[0], 0, Code.MATMUL, problem, hint, warns=True)
        finish(mm)

    when(context, mm.scalars.at_least(parts, 2), leave_reads)
    context.at_exit(("matmul parts", first_flag(mm)), check_end)
    if may_count and isinstance(parts, int):
        # The checker relates a count to one loop's iterations, and not to those of a nest.
        mm.update(counts_within=_nesting(context) + 1)


def advance(mm: Matmul, workspace: Tensor | None = None, reads: Body = lambda: None) -> None:
    """For a fetch from the workspace, or a bare wait.

    The remainders are not renewed behind another request, which a wait for them would seem to
    complete, nor once the object has other settings. The reads then last until the last answer.
    """
    context, scalars, (due, written) = mm.context, mm.scalars, _due(mm).handle.parts
    context.update(_due(mm), due := scalars.sub(due, 1), written)
    if isinstance(depth := mm["counts_within"], int) and _nesting(context) > depth:
        mm.update(counts_within=0)

    def renew() -> None:
        assert workspace is not None
        _await(mm, _Remainder.READS)
        length = scalars.sub(written, mm["fetched"])
        length = scalars.select(scalars.at_least(length, 0), length, 0)
        rest = context.at(workspace._replace(element=i8, size=0), mm["fetched"])
        unfinished(mm, [], [as_library(context, context.view(rest, [length]))])
        _leave(mm, _Remainder.WRITES)
        reads()
        _leave(mm, _Remainder.READS)

    def go_on() -> None:
        others = scalars.sub(_latest(context).handle.parts[0], mm["number"])
        is_current = scalars.equal(choose(context, mm["is_unsent"], 1, others), 0)
        when(context, is_current if workspace else False, renew)

    _await(mm, _Remainder.WRITES)
    when(context, scalars.at_least(due, 1), go_on, lambda: _await(mm, _Remainder.READS))
