"""Writes planned handshakes into the author's IR, and tells the author what it has added."""

from collections.abc import Hashable, Sequence

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects.location import name_of, position_of
from ascendir.dialects.target import Core
from ascendir.passes.analysis.messages import line_of
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note
from ascendir.passes.sync.insert.explanation import WHY
from ascendir.passes.sync.insert.handshakes import Handshake, Path
from ascendir.passes.sync.insert.spelling import JoinsHalves

_FREE_IDS = 11
"""The library's barriers take the next four, and `Matmul` the last."""


def write_handshakes(
    kernel: FuncOp, planned: Sequence[Handshake], spelling: JoinsHalves, *, explains: bool
) -> list[list[Operation]]:
    """It returns the ops of each."""
    written: list[list[Operation]] = []

    def insert(ops: list[Operation], core: Core, path: Path, why: str, *, is_after: bool) -> None:
        anchor = path[-1]
        written[-1] += ops
        for op in ops:
            op.location = anchor.location
            op.attributes |= {WHY: StringAttr(why)} if explains else {}
        ops = spelling.for_core(ops, core, [*reversed(path[:-1]), kernel])
        Rewriter.insert_op(ops, (InsertPoint.after if is_after else InsertPoint.before)(anchor))

    for each, number in zip(planned, _ids(kernel, planned), strict=True):
        written.append([])
        receiver = Core.CUBE if each.sender is Core.VECTOR else Core.VECTOR
        producer, consumer = (
            f"{name_of(p[-1])} at {line_of(p[-1])}" for p in (each.after, each.before)
        )
        why = f"the {each.sender} core's {producer} comes before the {receiver} core's {consumer}"
        sets = [*(spelling.flush() for _ in range(each.cleans)), spelling.signal(each.pipe, number)]
        waits = [spelling.wait(number), *(spelling.flush() for _ in range(each.invalidates))]
        insert(sets, each.sender, each.after, why, is_after=True)
        insert(waits, receiver, each.before, why, is_after=False)
        if each.loops:
            primes = [spelling.signal(each.pipe, number) for _ in range(each.credits)]
            drains = [spelling.wait(number) for _ in range(each.credits)]
            insert(primes, each.sender, each.loops[0], "frees the first slots", is_after=False)
            insert(drains, receiver, each.loops[1], "takes the last credits", is_after=True)
    return written


def _ids(kernel: FuncOp, planned: Sequence[Handshake]) -> list[int]:
    """Those of one block and pipe come in one order on both sides, so they can share a counter."""
    keys: list[tuple[Core, Hashable]] = [
        (e.sender, e if e.loops or e.cleans or e.invalidates else (e.pipe, e.scope))
        for e in planned
    ]
    counters = list(dict.fromkeys(keys))
    numbers = {key: number for number, key in enumerate(counters)}
    if len(counters) > _FREE_IDS:
        # Each direction has counters of its own.
        numbers = {key: [k for k in counters if k[0] is key[0]].index(key) for key in counters}
    if max(numbers.values(), default=0) >= _FREE_IDS:
        message = f"its two halves need more than {_FREE_IDS} cross-core flags in one direction"
        hint = Note("hand over fewer buffers, or place the flags between the halves yourself")
        raise FindingsError(Finding(Code.UNSUPPORTED, message, position_of(kernel), (hint,)))
    return [numbers[key] for key in keys]
