"""Flags with symbolic ids draw their real ones from their pair's pool, lowest first."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ascendir.dialects.aicore import (
    FIRST_BORROWED_ID,
    FIRST_POOLED_ID,
    IMPLICIT_ID,
    QueueOp,
    step_queue,
)
from ascendir.dialects.location import position_of
from ascendir.dialects.target import EVENT_IDS, Pipe
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.graph import FlagName, FlagStep, Graph, Node, QueueStep
from ascendir.passes.analysis.tree import Statement
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.rule_findings import exhausted_pool_finding, held_ids, pool_of
from ascendir.passes.verify.reporting import Candidate
from ascendir.passes.worklist import reachable

Pair = tuple[Pipe, Pipe]
_Holding = tuple[Node, frozenset[FlagName]]


class _Draw(NamedTuple):
    """A set of a flag, or a call on a pool, with the ids of that pair just after it."""

    statement: Statement
    pair: Pair
    raises: int | None
    up: frozenset[int]
    held: frozenset[int]
    """Those that the pool has handed out, whether or not they are up."""


def _draws(graph: Graph) -> list[_Draw]:
    """A draw in one slice may meet the most that each other slice has out at that place."""
    if graph.kernel.usable_ids is None:
        return []
    if graph.slices is None:
        return _draws_on(graph)[0]
    parts = [_draws_on(each) for each in (graph, *graph.slices)]
    others: defaultdict[tuple[Pair, int], set[int]] = defaultdict(set)
    for _, holdings in parts:
        for place, ids in _most_out(holdings).items():
            others[place] |= ids
    found: list[_Draw] = []
    for draws, _ in parts:
        own = {(d.pair, each) for d in draws for each in d.up | d.held if each >= FIRST_POOLED_ID}
        for draw in draws:
            out = others[draw.pair, draw.statement.before.position]
            found.append(draw._replace(up=draw.up | {i for i in out if (draw.pair, i) not in own}))
    return found


def _most_out(holdings: list[_Holding]) -> dict[tuple[Pair, int], frozenset[int]]:
    """For each pair and position, the ids of the path that has most."""
    most: dict[tuple[Pair, int], frozenset[int]] = {}
    stretches = {(at, up | held): None for node, held in holdings for at, up in node.stretches()}
    for positions, names in stretches:
        for pair in {name[:2] for name in names}:
            ids = _ids(names, pair)
            for position in positions:
                if len(ids) > len(most.get((pair, position), ())):
                    most[pair, position] = ids
    return most


def _draws_on(graph: Graph) -> tuple[list[_Draw], list[_Holding]]:
    """Paths that hold different ids can share a node, so the held ids are carried along here."""
    draws: dict[_Draw, None] = {}
    holdings: list[_Holding] = []

    def visit(state: _Holding) -> list[_Holding]:
        node, held = state
        for step, raised in node.walk():
            if isinstance(step, FlagStep) and step.statement.raises:
                pair, (statement, name) = (step.name.source, step.name.destination), step
                up = _ids(raised | {name}, pair)
                draws[_Draw(statement, pair, name.id, up, _ids(held, pair))] = None
            elif isinstance(step, QueueStep) and (pair := _pool_called(step)):
                call = step.statement
                ids = held_ids(step_queue(call.action, step.state, step.slot, call.depth).state)
                others = frozenset(name for name in held if name[:2] != pair)
                held = others.union(FlagName(*pair, each) for each in ids)
                draws[_Draw(call, pair, None, _ids(raised, pair), frozenset(ids))] = None
        holdings.extend((state, (node, held)))
        return [(each, held) for each in graph.successors[node]]

    reachable([(graph.nodes[0], frozenset[FlagName]())], visit)
    return list(draws), holdings


def _pool_called(step: QueueStep) -> Pair | None:
    assert isinstance(step.statement.op, QueueOp)
    return None if step.fault else pool_of(step.statement.op)


def _ids(names: frozenset[FlagName], pair: Pair) -> frozenset[int]:
    return frozenset(name.id for name in names if name[:2] == pair) - {IMPLICIT_ID}


def _peaks(draws: list[_Draw]) -> Counter[Pair]:
    peaks: Counter[Pair] = Counter()
    for draw in draws:
        symbolic = sum(each >= FIRST_BORROWED_ID for each in draw.up | draw.held)
        peaks[draw.pair] = max(peaks[draw.pair], symbolic)
    return peaks


def pool_peaks(graph: Graph) -> Counter[Pair]:
    """For each pair, how many of its lowest ids the pool can have out at once."""
    return _peaks(_draws(graph))


def pool_faults(analysis: Analysis) -> list[Candidate]:
    draws = _draws(analysis.graph)
    peaks, found, exhausted = _peaks(draws), dict[Statement, Finding](), set[Pair]()
    for statement, pair, raises, up, held in draws:
        pooled = {each for each in up if each >= FIRST_POOLED_ID}
        # Nothing tells the pool that a literal or a borrowed id is in use.
        unknown_to_pool = {
            each
            for each in up
            if each < peaks[pair]
            or (FIRST_BORROWED_ID <= each < FIRST_POOLED_ID and each != raises)
        }
        source, position = analysis.name_of(statement), position_of(statement.op)
        if len(pooled | held) > EVENT_IDS:
            if pair not in exhausted:
                notes = analysis.call_notes(statement)
                found[statement] = exhausted_pool_finding(pair, source, position, *notes)
            exhausted.add(pair)
        elif pooled and unknown_to_pool and raises in pooled | unknown_to_pool:
            message = (
                f"{source} may set the same real id of {'->'.join(pair)} as a flag that is still up"
            )
            repair = Note("where a TPipe owns the ids, take yours with AllocEventID")
            found.setdefault(
                statement, Finding(Code.FLAG_ID, message, position, (repair,), Severity.WARNING)
            )
    return [Candidate(finding, statement) for statement, finding in found.items()]
