"""Finds the accesses of a register-level function that lack a `LocalMemBar`.

For each access that may conflict with another, a forward dataflow analysis finds what comes after
it: the values that are computed from it, its register variable, and the classes of access that a
barrier has made wait. An access that draws on none of these is unordered with it.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from ascendir.dialects.aicore import AccessOp
from ascendir.dialects.aicore.functions import MemType, is_register_level
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Space
from ascendir.passes.analysis.alias.overlap import APART, Certainty, Overlap
from ascendir.passes.analysis.circumstances import circumstances_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.graph import Site
from ascendir.passes.analysis.tree import Access, Loop, Statement
from ascendir.passes.diagnostics import Note, Severity
from ascendir.passes.rule_findings import missing_barrier_finding
from ascendir.passes.verify.reporting import Candidate, LocalPair

_OF_DOUBT = Note("whether the two overlap, in this order, rests on values known only at run time")


class _Followers(NamedTuple):
    always: frozenset[Hashable]
    at_times: frozenset[Hashable]

    def joined(self, other: "_Followers") -> "_Followers":
        return _Followers(self.always & other.always, self.at_times | other.at_times)

    def moved(self, moves: Sequence[tuple[Hashable, Iterable[Hashable]]]) -> "_Followers":
        """Each target now follows just if one of its sources did."""
        targets = {target for target, _ in moves}
        return _Followers(
            *(
                own - targets | {target for target, sources in moves if not own.isdisjoint(sources)}
                for own in self
            )
        )


_State = dict[Operation | None, _Followers]
"""By the outermost loop that has gone on to another iteration since the access."""


def _joined(*parts: Iterable[tuple[Operation | None, _Followers]]) -> _State:
    state: _State = {}
    for carrier, followers in (each for part in parts for each in part):
        state[carrier] = state.get(carrier, followers).joined(followers)
    return state


def _moved(state: _State, moves: Sequence[tuple[Hashable, Iterable[Hashable]]]) -> _State:
    return {carrier: each.moved(moves) for carrier, each in state.items()}


def _passed(state: _State, targets: Sequence[SSAValue], sources: Sequence[SSAValue]) -> _State:
    return _moved(state, [(to, [value]) for to, value in zip(targets, sources, strict=True)])


def _handed_on(block: Block) -> Sequence[SSAValue]:
    end = block.last_op
    return end.args if isinstance(end, scf.ConditionOp) else end.operands if end else ()


class _Flow:
    def __init__(self, earlier: AccessOp, function: Operation) -> None:
        self._earlier = earlier
        self.unordered: dict[tuple[AccessOp, Operation | None], bool] = {}
        """The later accesses and their carriers, each with whether no path orders it."""
        self._block(function.regions[0].block, {})

    def _block(self, block: Block | None, state: _State) -> _State:
        for op in block.ops if block else ():
            if state or op.is_ancestor(self._earlier):
                state = self._op(op, state)
        return state

    def _op(self, op: Operation, state: _State) -> _State:
        match op:
            case AccessOp(barrier=(source, target)):
                issued = [("issued", each) for each in MemType if source.covers(each)]
                waiting = [("waits", each) for each in MemType if target.covers(each)]
                return _moved(state, [(each, [each, *issued]) for each in waiting])
            case AccessOp() if op.operands:
                return self._access(op, state)
            case scf.IfOp():
                ends = [(r.first_block, self._block(r.first_block, state)) for r in op.regions]
                return _joined(
                    *(
                        _passed(end, op.results, _handed_on(b) if b else ()).items()
                        for b, end in ends
                    )
                )
            case scf.ForOp() | scf.WhileOp():
                return self._loop(op, state)
            case _ if op.regions:
                return self._block(op.regions[0].block, state)
            case _:
                return _moved(state, [(each, op.operands) for each in op.results])

    def _access(self, op: AccessOp, state: _State) -> _State:
        """All scalar accesses have the variable None, so they keep their order."""
        variable, issued = ("variable", op.number("register")), ("issued", op.mem_type)
        sources = [*op.operands, variable, ("waits", op.mem_type)]
        for carrier, (always, at_times) in state.items():
            if always.isdisjoint(sources):
                key = op, carrier
                self.unordered[key] = self.unordered.get(key, True) and at_times.isdisjoint(sources)
        marked = [*op.results, variable]
        state = _moved(state, [*((each, sources) for each in marked), (issued, [issued, *sources])])
        if op is not self._earlier:
            return state
        own = frozenset[Hashable]([*marked, issued])
        return _joined(state.items(), [(None, _Followers(own, own))])

    def _loop(self, loop: scf.ForOp | scf.WhileOp, state: _State) -> _State:
        first, is_counted = loop.regions[0].block, isinstance(loop, scf.ForOp)
        carried, last = first.args[is_counted:], loop.regions[-1].block
        initial = loop.iter_args if isinstance(loop, scf.ForOp) else loop.arguments
        head = _passed(state, carried, initial)
        while True:
            leaving = end = self._block(first, head)
            if not is_counted:
                end = self._block(last, _passed(end, last.args, _handed_on(first)))
            again = _passed(end, carried, _handed_on(last)).items()
            is_inside = loop.is_ancestor(self._earlier)
            again = ((loop if c is None and is_inside else c, each) for c, each in again)
            if head == (head := _joined(head.items(), again)):
                break
        ways = [_passed(leaving, loop.results, _handed_on(first))]
        ways += [_passed(state, loop.results, initial)] if is_counted else []
        return _joined((None if c is loop else c, f) for way in ways for c, f in way.items())


def missing_barriers(analysis: Analysis) -> list[Candidate]:
    functions = defaultdict[Statement, dict[Access, list[Site]]](lambda: defaultdict(list))
    for site in analysis.graph.whole_sites:
        if isinstance(site.statement.op, AccessOp) and site.uses:
            function = next(e for e in site.statement.enclosing if is_register_level(e.op))
            if site.uses[0].footprint.space is Space.UB:
                functions[function][site.statement].append(site)
    return [each for pair in functions.items() for each in _of_function(analysis, *pair)]


def _of_function(
    analysis: Analysis, function: Statement, sites: dict[Access, list[Site]]
) -> Iterator[Candidate]:
    flows: dict[Access, _Flow] = {}
    for earlier, later in product(sites, repeat=2):
        pairs = [each for each in product(sites[earlier], sites[later]) if _may_conflict(*each)]
        if not pairs:
            continue
        assert isinstance(earlier.op, AccessOp) and isinstance(later.op, AccessOp)
        flow = flows.get(earlier) or flows.setdefault(earlier, _Flow(earlier.op, function.op))
        found: dict[Loop | None, Overlap] = {}
        for carrier in (None, *earlier.block.loops):
            is_sure = flow.unordered.get((later.op, carrier and carrier.op))
            if is_sure is not None:
                overlaps = (_overlap(analysis, *each, carrier) for each in pairs)
                if (surest := max(overlaps, key=lambda each: each.certainty)).certainty:
                    found[carrier] = surest if is_sure else Overlap(Certainty.POSSIBLE)
        if found:
            yield _candidate(analysis, function, earlier, later, found)


def _may_conflict(earlier: Site, later: Site) -> bool:
    first, second = earlier.uses[0], later.uses[0]
    one, other = first.footprint.buffer, second.footprint.buffer
    are_apart = one and other and one != other and one.generation == other.generation
    return (first.writes or second.writes) and not are_apart


def _overlap(analysis: Analysis, earlier: Site, later: Site, carrier: Loop | None) -> Overlap:
    places = [(e.statement, e.uses[0].window, e.uses[0].footprint) for e in (earlier, later)]
    overlaps = analysis.kernel.overlaps
    overlap = overlaps.unguarded.between(places[0][2], places[1][2], carrier and carrier.counter)
    if not overlap.certainty or overlaps.has_given_up:
        return overlap if overlap.certainty else APART
    question = circumstances_of(analysis.kernel).question(places[0], places[1], carrier)
    return overlaps.refine(question, overlap)


def _candidate(
    analysis: Analysis,
    function: Statement,
    earlier: Access,
    later: Access,
    found: dict[Loop | None, Overlap],
) -> Candidate:
    carrier, (certainty, common) = max(found.items(), key=lambda each: each[1].certainty)
    first, second = (
        (analysis.name_of(each), position_of(each.op), op.mem_type)
        for each in (earlier, later)
        if isinstance(op := each.op, AccessOp)
    )
    has_range = common is not None and later.touches[0].window.address.constant is not None
    where = f"bytes {common.start}-{common.stop - 1}" if common and has_range else "bytes"
    finding = missing_barrier_finding(first, second, where)
    notes = [*finding.notes, *analysis.call_notes(later)]
    if carrier:
        notes.insert(1, Note("in an earlier iteration of this loop", position_of(carrier.op)))
    if certainty is not Certainty.CERTAIN:
        notes.append(_OF_DOUBT)
        finding = replace(finding, severity=Severity.WARNING, is_unconfirmed=True)
    sure = frozenset(c for c, each in found.items() if each.certainty is Certainty.CERTAIN)
    pair = LocalPair(earlier, function, sure)
    return Candidate(replace(finding, notes=tuple(notes)), later, local_pair=pair)
