"""Plans one kernel by counterexample-guided synthesis: the races of the proof say what to add.

Proposals are added until the proof finds no race. The plan is then pruned and fitted into the ids
that there are, and proved again if fitting changed it.
"""

from ascendir.dialects.location import position_of
from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.tree import Access, Barrier, Group, KernelTree, Loop, Statement
from ascendir.passes.diagnostics import Code, Finding, FindingsError
from ascendir.passes.sync.insert.ids import assign_ids, taken_flags
from ascendir.passes.sync.insert.plan import Item
from ascendir.passes.sync.insert.proposals import Proposer
from ascendir.passes.sync.insert.pruning import Proof
from ascendir.passes.sync.insert.server import refuse_races_with_server
from ascendir.passes.sync.insert.shortening import Shortener
from ascendir.passes.sync.insert.workload import Workload

_PRUNED_ROUNDS = 6
_MAX_ROUNDS = 24


def closing_barrier(kernel: KernelTree) -> Statement | None:
    """The barrier on all pipes that no access follows, or the library call that ends with it."""
    for statement in reversed(kernel.body.statements):
        last = statement
        while isinstance(last, Group):
            last = last.body.statements[-1]
        if isinstance(last, Barrier) and last.pipe is Pipe.ALL:
            return statement if last is statement or not _has_access(statement) else None
        if _has_access(statement):
            break
    return None


def _has_access(statement: Statement) -> bool:
    nested = (inner for block in statement.blocks for inner in block.walk())
    return any(isinstance(each, Access) for each in (statement, *nested))


def plan(analysis: Analysis) -> list[Item]:
    """The sync that the kernel lacks, with ids."""
    items: list[Item] = []
    # A flag after the latest producer orders the far ones too, or the next round finds them.
    proof = Proof(analysis, items, is_brief=True)
    if not proof.races:
        return items
    kernel, workload = analysis.kernel, Workload(analysis.kernel)
    closing = closing_barrier(kernel)
    end = closing.before if closing else kernel.body.points[-1]
    proposer = Proposer(analysis, workload, end, lambda loop: _can_rotate(loop, analysis))
    taken, shortener = taken_flags(analysis.graph), Shortener(workload)
    fitted = 0
    for round_number in range(_MAX_ROUNDS):
        refuse_races_with_server(analysis, proof.races)
        items = [*items, *proposer.propose(proof.races)]
        proof = Proof(analysis, items, extends=proof, is_brief=True)
        if proof.races:
            continue
        if round_number < _PRUNED_ROUNDS:
            items[fitted:] = proof.needed(items[fitted:])
        items, changed = assign_ids(items, taken, shortener)
        if changed:
            # A shortened flag keeps its own order, but may lose one that it gave in passing.
            proof = Proof(analysis, items, is_brief=True)
            if proof.races:
                fitted = len(items)
                continue
        if changed or fitted or round_number >= _PRUNED_ROUNDS:
            items = proof.needed(items)
        proof.trim(items)
        return items
    message = f"found no plan for @{kernel.function.sym_name.data} in {_MAX_ROUNDS} rounds"
    raise FindingsError(Finding(Code.INTERNAL, message, position_of(kernel.function)))


def _can_rotate(loop: Loop, analysis: Analysis) -> bool:
    """Whether the iteration's number is at hand everywhere in the loop."""
    calls = analysis.origin(loop.op).calls
    inner = (analysis.origin(each.op).calls for each in loop.body.walk())
    return loop.is_counted and all(each in (calls, ()) for each in inner)
