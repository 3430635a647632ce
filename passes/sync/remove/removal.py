"""Takes flags and barriers out of the author's IR, along with what only they used."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager

from xdsl.dialects import scf
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator

from ascendir.passes.lowering.sync_ops import only_gives_values, only_runs_regions


@contextmanager
def without(ops: Iterable[Operation]) -> Generator[None, None, None]:
    """Hides the ops for a while."""
    places: list[tuple[Operation, InsertPoint]] = []
    for op in ops:
        places.append((op, InsertPoint.after(op)))
        op.detach()
    try:
        yield
    finally:
        for op, place in reversed(places):
            Rewriter.insert_op(op, place)


def remove(ops: Iterable[Operation]) -> None:
    doomed = dict.fromkeys(ops)
    while doomed:
        op, _ = doomed.popitem()
        parent = op.parent_op()
        if parent is None:
            continue
        owners = [value.owner for value in op.operands if isinstance(value.owner, Operation)]
        Rewriter.erase_op(op)
        doomed |= {owner: None for owner in owners if _is_unused(owner)}
        if only_runs_regions(parent):
            empty = [all(each.has_trait(IsTerminator) for each in r.walk()) for r in parent.regions]
            if all(empty):
                doomed[parent] = None
            elif isinstance(parent, scf.IfOp) and empty[1] and parent.regions[1].blocks:
                parent.regions[1].erase_block(0)


def _is_unused(op: Operation) -> bool:
    return only_gives_values(op) and all(result.first_use is None for result in op.results)
