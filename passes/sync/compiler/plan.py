"""The sync that BiSheng's `--cce-auto-sync` inserts.

It orders V, MTE2 and MTE3 each with S, both ways, and V with V. It puts a barrier, or a set with
its wait, right before the statement that needs it, or before a loop if nothing in the loop causes
the need. It counts only sync between the very two pipes, never a chain.
"""

from typing import NamedTuple

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import aicore
from ascendir.dialects.target import EVENT_IDS, Pipe
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.graph import FlagName
from ascendir.passes.analysis.tree import Statement
from ascendir.passes.lowering import Origin
from ascendir.passes.sync.insert.adjacent import demands
from ascendir.passes.sync.insert.ids import raised_flags
from ascendir.passes.sync.insert.plan import Item
from ascendir.passes.sync.insert.pruning import Proof

_WITH_SCALAR = (Pipe.V, Pipe.MTE2, Pipe.MTE3)
PAIRS = {
    (Pipe.V, Pipe.V),
    *((p, Pipe.S) for p in _WITH_SCALAR),
    *((Pipe.S, p) for p in _WITH_SCALAR),
}


class InsertedSync(NamedTuple):
    """A barrier, if the two pipes are one, or else a set and its wait."""

    before: Operation
    origin: Origin
    source: Pipe
    destination: Pipe
    id: int


class CompilerSync(NamedTuple):
    entries: list[InsertedSync]
    """In program order."""
    dependences: int
    """How many pairs of ops would race without them."""


def plan_compiler_sync(analysis: Analysis) -> CompilerSync:
    proof = Proof(analysis, only_direct=PAIRS)
    if not proof.races:
        return CompilerSync([], 0)
    items: dict[tuple[Statement, Pipe, Pipe], Item] = {}
    for demand in demands(proof.races):
        items.setdefault(demand[:3], demand.met_at(demand.place.before))
    proposed = list(items.values())
    needed = set(Proof(analysis, proposed, only_direct=PAIRS).needed(proposed))
    raised, entries = raised_flags(analysis.graph), list[InsertedSync]()
    for place, source, destination in sorted(
        items, key=lambda k: (k[0].before.position, k[1] is not k[2], k[1])
    ):
        if items[place, source, destination] in needed:
            free = (
                i
                for i in range(EVENT_IDS)
                if FlagName(source, destination, i) not in raised[place.before]
            )
            origin = analysis.origin(place.op)
            first = _first_op_of(place.op, analysis)
            entries.append(
                InsertedSync(first, origin, source, destination, next(free, EVENT_IDS - 1))
            )
    unordered = {(r.earlier.statement, r.later.statement) for r in Proof(analysis).races}
    return CompilerSync(
        entries, sum((earlier.pipe, later.pipe) in PAIRS for earlier, later in unordered)
    )


def _first_op_of(op: Operation, analysis: Analysis) -> Operation:
    """Of those that one source op became."""
    while op.prev_op is not None and analysis.origin(op.prev_op) == analysis.origin(op):
        op = op.prev_op
    return op


def insert_compiler_sync(compiler_sync: CompilerSync, origins: dict[Operation, Origin]) -> None:
    for before, origin, source, destination, flag_id in compiler_sync.entries:
        ops: list[Operation] = [aicore.BarrierOp(source)]
        if source is not destination:
            ops = [
                flag(source, destination, flag_id) for flag in (aicore.SetFlagOp, aicore.WaitFlagOp)
            ]
        for op in ops:
            op.attributes[aicore.IMPLICIT] = UnitAttr()
            op.location, origins[op] = before.location, origin
        Rewriter.insert_op(ops, InsertPoint.before(before))
