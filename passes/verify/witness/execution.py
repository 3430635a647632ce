"""Concrete execution of a kernel's tree for one launch on one core, without data."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from random import Random

from xdsl.dialects.builtin import AnyFloat
from xdsl.ir import Operation

from ascendir.dialects import aicore
from ascendir.dialects.aicore.view import NO_STORAGE
from ascendir.dialects.location import position_of
from ascendir.dialects.target import EVENT_IDS, Pipe, Space
from ascendir.passes.analysis.alias.footprint import SymbolicView
from ascendir.passes.analysis.conflicts import keeps_products_in_order
from ascendir.passes.analysis.happens_before import Race
from ascendir.passes.analysis.paths.graph import FlagName, FlagStep
from ascendir.passes.analysis.scalar.arithmetic import width_of
from ascendir.passes.analysis.scalar.polynomial import Atom, Poly
from ascendir.passes.analysis.tree import (
    Access,
    Barrier,
    Block,
    Branch,
    CrossCoreOp,
    Flag,
    Lock,
    Loop,
    QueueCall,
    Statement,
)
from ascendir.passes.diagnostics import Code
from ascendir.passes.rule_findings import held_ids, pool_of, queue_finding, stops
from ascendir.passes.verify.hardware import is_known_id
from ascendir.passes.verify.locks import lock_fault
from ascendir.passes.verify.reporting import Candidate, LocalPair
from ascendir.passes.verify.witness.bounds import claims_of, is_within, tile_of
from ascendir.passes.verify.witness.memory import Contents, Extent, extent_of
from ascendir.passes.verify.witness.ordering import Ordering
from ascendir.passes.verify.witness.scalars import Launch, Scalars
from ascendir.passes.verify.witness.trace import Clause, Fault, Sighting, Stop, Trace
from ascendir.passes.verify.witness.unknowns import Check, Unknowns

FEW_TRIPS = 4
_LONG_LOOP, _MOST_TRIPS, _MOST_WHILE_TRIPS = 16, 1 << 24, 1 << 12
_STEPS_PER_LOOP = 2_000
"""A loop that would take more has its middle left out, once its state repeats."""
_PERIOD = 12
"""States are compared this many iterations apart, which also keeps a counter's usual residues."""
_PENDING = 256
"""How many unordered executions of one access are remembered, beside the first."""
_MOST_DEMANDS = 12
_OF_FORM = (Code.WRONG_CORE, Code.BARRIER, Code.BAD_OPERAND)


def fault_of(candidate: Candidate) -> Fault:
    earlier = candidate.race.earlier.statement if candidate.race else None
    earlier = candidate.local_pair.earlier if candidate.local_pair else earlier
    return Fault(candidate.finding.code, candidate.statement, earlier)


class End(Exception):
    """Nothing can be said of what follows."""


class Execution:
    def __init__(
        self, unknowns: Unknowns, candidates: Mapping[Fault, Candidate], launch: Launch, steps: int
    ) -> None:
        self._unknowns, self._kernel, self._candidates = unknowns, unknowns.kernel, candidates
        self._trace, self._most_steps = Trace(launch, Contents(unknowns)), steps
        self._scalars, self._ordering = Scalars(unknowns, launch, self._assume), Ordering()
        self._random, self._has_hung = Random(launch.seed), False
        self._raised: dict[FlagName, Flag] = {}
        self._takers = defaultdict[FlagName, set[Flag]](set)
        self._held_ids: dict[tuple[Pipe, Pipe], set[int]] = {}
        self._extents: dict[Access, list[Extent | None]] = {}
        """Of the accesses that are the same each time."""
        self._pending: dict[Statement, deque[tuple[int, Sequence[Extent | None]]]] = {}
        self._iterating_since: dict[Loop, int] = {}
        self._faults_at = defaultdict[Statement, list[Fault]](list)
        unbound = (each for each in candidates if each.code is Code.PROGRAMMING_MODEL)
        self._unbound = {position_of(s.op) for _, s, _ in unbound if isinstance(s, Access)}
        for fault in candidates:
            self._faults_at[fault.statement].append(fault)
            if fault.earlier:
                self._pending[fault.earlier] = deque()

    def run(self) -> Trace:
        try:
            self._block(self._kernel.body)
        except (End, RecursionError):
            self._trace.is_cut_short = self._trace.steps > self._most_steps and not self._has_hung
            return self._trace
        self._trace.is_finished = not self._has_hung
        for name, flag in self._raised.items():
            for setter in self._takers.get(name, [flag]):
                self._sight(Fault(Code.FLAG_LEAK, setter))
        return self._trace

    def _choose(self, atom: Atom) -> int:
        launch, value_type = self._trace.launch, self._unknowns.value_of[atom].type
        value = launch.values.get(atom, 1)
        if launch.seed is not None:
            others = (launch.others.get(atom, value),) if launch.others else (0, 1, 2, 3)
            value = self._random.choice((*others, value))
        if isinstance(value_type, AnyFloat):
            return value
        return min(int(value), (1 << max((width_of(value_type) or 64) - 1, 1)) - 1)

    def _assume(self, atom: Atom) -> int:
        value = self._choose(atom)
        self._trace.contents.computed.setdefault(atom, value)
        return value

    def _sight(self, fault: Fault, since: int = 0, numbers: Sequence[int] = ()) -> None:
        trace = self._trace
        if fault in self._candidates and not (trace.demands or self._has_hung):
            trace.sightings.setdefault(fault, Sighting(trace.steps, since, numbers, trace.stop))

    def _clauses(self, claims: Iterable[Poly], guards: Iterable[Poly]) -> list[Clause]:
        """Each claim as it stands in this iteration, unless the launch keeps away from here."""
        now = self._scalars.in_this_iteration
        ways_out = tuple(way for guard in guards if (way := now(-guard - 1)).terms)
        return [(now(claim), *ways_out) for claim in claims]

    def _wish(self, op: Operation, claims: Iterable[Poly], guards: Iterable[Poly]) -> None:
        if op not in self._trace.wishes:
            self._trace.wishes[op] = self._clauses(claims, guards)

    def _fail(
        self, op: Operation, fault: Fault | None, claims: Sequence[Poly], guards: Sequence[Poly]
    ) -> None:
        """The simulator would stop. If no fault is expected here, it is the launch's doing."""
        trace = self._trace
        if fault and fault in self._candidates:
            self._sight(fault)
            self._wish(op, claims, guards)
        elif op not in trace.demands and op not in trace.wishes:
            clauses, fault = self._clauses(claims, guards), None
            broken = (c for c in clauses if self._scalars[c[0]] < 0)
            if all(any(poly.terms for poly in clause) for clause in broken):
                trace.demands[op] = clauses
            else:
                trace.wishes[op] = []  # Every launch fails here, which must not hide the rest.
        trace.stop = trace.stop or Stop(op, fault if fault in self._candidates else None)
        if len(trace.demands) >= _MOST_DEMANDS:
            raise End

    def _end_at(self, statement: Statement, code: str) -> End:
        if self._has_hung:
            return End()
        fault = Fault(code, statement)
        self._sight(fault)
        self._wish(statement.op, [Poly.of(-1)], statement.guards)
        self._trace.stop = self._trace.stop or Stop(statement.op, fault)
        return End()

    def _block(self, block: Block) -> None:
        trace, checks = self._trace, self._unknowns.checks
        for statement in block.statements:
            for check in checks.get(statement, ()):
                self._check(check)
            trace.steps += 1
            if trace.steps > self._most_steps:
                raise End
            if isinstance(statement, Access):
                self._access(statement)
                continue
            trace.latest[statement] = trace.steps
            if statement in self._faults_at and not isinstance(statement.op, aicore.RequireOp):
                self._sight_form(statement)
            match statement:
                case Flag():
                    self._flag(statement)
                case Barrier():
                    self._order(statement)
                case CrossCoreOp():
                    self._meet_others(statement)
                case QueueCall():
                    self._call_queue(statement)
                case Branch():
                    self._branch(statement)
                case Loop():
                    self._loop(statement)
                case _:
                    for inner in statement.blocks:
                        self._block(inner)
        for check in checks.get(block, ()):
            self._check(check)

    def _sight_form(self, statement: Statement) -> None:
        for code in _OF_FORM:
            self._sight(Fault(code, statement))

    def _check(self, check: Check) -> None:
        scalars, op = self._scalars, check.op
        if any(scalars[each] < 0 for each in check.conditions) or scalars[check.margin] >= 0:
            return
        guards, fault = (*check.guards, *check.conditions), None
        if isinstance(op, aicore.RequireOp):
            if op.warning:
                return self._wish(op, [check.margin], guards)
            if position_of(op) in self._unbound and scalars[self._kernel.values[op.limit]] <= 0:
                return None  # A tensor without storage has no room either.
            statement = self._unknowns.statement_of.get(op)
            if fault := next(iter(self._faults_at.get(statement, ()) if statement else ()), None):
                self._sight(fault, numbers=[scalars[self._kernel.values[v]] for v in op.operands])
        self._fail(op, fault, [check.margin], guards)

    def _branch(self, branch: Branch) -> None:
        holds = self._scalars[branch.condition] > 0
        self._block(branch.then if holds else branch.otherwise)
        self._assign(self._values((atom, a if holds else b) for atom, a, b in branch.results))

    def _values(self, moves: Iterable[tuple[Atom, Poly]]) -> dict[Atom, int]:
        return {a: self._scalars[source] for a, source in moves if a in self._unknowns.needed}

    def _assign(self, values: Mapping[Atom, int]) -> None:
        for atom, value in values.items():
            self._scalars.assign(atom, value)

    def _loop(self, loop: Loop) -> None:
        carried = self._values((each.atom, each.first) for each in loop.carried)
        has_run = self._while(loop, carried) if loop.header else self._for(loop, carried)
        self._assign(
            self._values((a, last if has_run else first) for a, first, last in loop.results)
        )

    def _condition_at(self, loop: Loop, number: int) -> Poly:
        return loop.condition.substitute(lambda a: Poly.of(number) if a == loop.counter else a.poly)

    def _for(self, loop: Loop, carried: dict[Atom, int]) -> bool:
        scalars, trace = self._scalars, self._trace
        entry = self._condition_at(loop, 0)
        step = entry - self._condition_at(loop, 1)
        if scalars[entry] < 0:
            self._wish(loop.op, [entry], loop.guards)
            if scalars[entry] <= entry.offset:
                trace.idle.setdefault(loop, []).append(trace.steps)
            return False
        trips = scalars[entry] // scalars[step] + 1 if scalars[step] > 0 else _MOST_TRIPS + 1
        if trips > _LONG_LOOP:
            claims = [step - 1, -self._condition_at(loop, FEW_TRIPS) - 1]
            if trips > _MOST_TRIPS and (entry.terms or step.terms):
                self._fail(loop.op, None, claims, loop.guards)
                raise End
            self._wish(loop.op, claims, loop.guards)
        number, start, states = 0, trace.steps, dict[object, int]()
        visit = trace.launch.values.get(loop.counter, 0)
        while number < trips:
            if number % _PERIOD == 0 and trips > 3 * _PERIOD and self._may_shorten(loop):
                before = states.setdefault((frozenset(self._raised), *carried.values()), number)
                if before < number and (trace.steps - start) * trips > _STEPS_PER_LOOP * number:
                    goal = visit if number <= visit < trips else trips - 1
                    number += max(goal - 2 - number, 0) // (number - before) * (number - before)
                    states.clear()
                    start = trace.steps - _STEPS_PER_LOOP * number
            scalars.start_iteration(loop.counter, number, carried)
            self._iterating_since[loop] = trace.steps
            self._block(loop.body)
            carried = self._values((each.atom, each.next) for each in loop.carried)
            number, trace.steps = number + 1, trace.steps + 1
            if trace.steps > self._most_steps:
                raise End
        return True

    def _while(self, loop: Loop, carried: dict[Atom, int]) -> bool:
        assert loop.header is not None
        scalars, trace = self._scalars, self._trace
        for number in range(_MOST_WHILE_TRIPS):
            scalars.start_iteration(loop.counter, number, carried)
            self._iterating_since[loop] = trace.steps
            self._block(loop.header)
            if scalars[loop.condition] <= 0:
                if not number:
                    trace.idle.setdefault(loop, []).append(trace.steps)
                return True
            self._block(loop.body)
            carried = self._values((each.atom, each.next) for each in loop.carried)
        raise End

    def _flag(self, flag: Flag) -> None:
        name = FlagName(flag.source, flag.destination, self._scalars[flag.id])
        step = FlagStep(flag, name)
        if isinstance(flag, Lock):
            if fault := lock_fault(flag, name, self._raised.keys()):
                raise self._end_at(flag, fault[0])
            self._takers[name] |= {flag} if flag.raises else set[Flag]()
        elif not is_known_id(step, self._kernel):
            self._fail(flag.op, Fault(Code.FLAG_ID, flag), [-flag.id + EVENT_IDS - 1], flag.guards)
        if flag.raises == (name in self._raised):
            end = self._end_at(flag, Code.FLAG_REUSE if flag.raises else Code.DEADLOCK)
            if flag.raises or flag.destination is Pipe.S:
                raise end
            # Only that pipe hangs. S goes on issuing, so the launch has to suit what follows too.
            self._has_hung = True
            return
        if self._raised.pop(name, None) is None:
            self._raised[name] = flag
            self._count_ids(flag, name[:2])
        self._order(step)

    def _order(self, sync: FlagStep | Barrier) -> None:
        if isinstance(sync, Barrier):
            self._ordering.barrier(sync.pipe, self._trace.steps)
        else:
            self._ordering.flag(sync, self._trace.steps)

    def _meet_others(self, op: CrossCoreOp) -> None:
        """One core alone has nobody to wait for."""

    def _touch(self, access: Access, extents: Sequence[Extent | None]) -> None:
        if (pending := self._pending.get(access)) is not None:
            if pending and pending[-1][1] == extents:
                pending.pop()
            elif len(pending) > 2 * _PENDING:
                del pending[_PENDING]
            pending.append((self._trace.steps, extents))

    def _may_shorten(self, loop: Loop) -> bool:
        return True

    def _count_ids(self, statement: Statement, pair: tuple[Pipe, Pipe]) -> None:
        if (fault := Fault(Code.FLAG_ID, statement)) in self._candidates:
            up = {n.id for n in self._raised if n[:2] == pair and n.id >= aicore.FIRST_POOLED_ID}
            if len(up | self._held_ids.get(pair, set())) > EVENT_IDS:
                self._fail(statement.op, fault, [], [])

    def _call_queue(self, call: QueueCall) -> None:
        assert isinstance(call.op, aicore.QueueOp)
        state, slot = self._scalars[call.state], self._scalars[call.slot]
        *results, fault = aicore.step_queue(call.action, state, slot, call.depth)
        if fault:
            code = queue_finding(call.op, fault, state, "", None).code
            if stops(fault):
                raise self._end_at(call, code)
            if fault is not aicore.QueueFault.STILL_HELD:
                self._sight(Fault(code, call))
        self._assign(dict(zip(call.results, results, strict=False)))
        if pair := pool_of(call.op):
            self._held_ids[pair] = held_ids(results[0])
            self._count_ids(call, pair)

    def _access(self, access: Access) -> None:
        trace = self._trace
        if (extents := self._extents.get(access)) is None:
            extents = [self._extent(access, view, window) for view, window, _ in access.touches]
            if access in self._unknowns.fixed:
                self._extents[access] = extents
        if any(extents) or not extents:
            trace.latest[access] = trace.steps
            if access in self._faults_at:
                self._sight_form(access)
                for fault in self._faults_at[access]:
                    if fault.earlier and fault not in trace.sightings:
                        self._look_for_race(fault, extents)
        self._touch(access, extents)
        if self._unknowns.loaded_spaces:
            self._move_data(access, extents)

    def _look_for_race(self, fault: Fault, extents: Sequence[Extent | None]) -> None:
        race, pair = self._candidates[fault].race, self._candidates[fault].local_pair
        if pair:
            return self._look_within_function(fault, pair, extents[0])
        assert race is not None
        first, second = (
            [touch[::2] for touch in site.statement.touches].index((use.view, use.writes))
            for site, use in (
                (race.earlier, race.conflict.earlier),
                (race.later, race.conflict.later),
            )
        )
        complete = self._ordering.complete_before(race.earlier.pipe, race.later.pipe)
        for time, earlier in reversed(self._pending[race.earlier.statement]):
            if time < complete:
                return
            if (there := earlier[first]) and (here := extents[second]) and there.meets(here):
                if not (there == here and self._streams(race, extents)):
                    return self._sight(fault, since=time)

    def _streams(self, race: Race, extents: Sequence[Extent | None]) -> bool:
        """The graph takes a tile of unknown shape for a small one, and a launch knows better."""
        later = race.later.statement
        if not (race.earlier.pipe is later.pipe is Pipe.M and extents[-1] in extents[:-1]):
            return False
        sizes = (self._scalars[each] for each in later.touches[-1].window.sizes)
        return keeps_products_in_order(sizes, self._kernel.chip)

    def _look_within_function(self, fault: Fault, pair: LocalPair, here: Extent | None) -> None:
        loops = fault.statement.block.loops[len(pair.function.block.loops) :]
        shared = [each for each in loops if each.encloses(pair.earlier)]
        for time, (there,) in reversed(self._pending[pair.earlier]):
            if time < self._trace.latest[pair.function]:
                return
            carrier = next((each for each in shared if time <= self._iterating_since[each]), None)
            if carrier in pair.carriers and there and here and there.meets(here):
                return self._sight(fault, since=time)

    def _extent(self, access: Access, view: aicore.ViewOp, window: SymbolicView) -> Extent | None:
        op, scalars = access.op, self._scalars
        address = scalars[window.address]
        if self._kernel.usable_ids is not None and address <= NO_STORAGE // 2:
            fault = Fault(Code.PROGRAMMING_MODEL, access)
            return self._fail(op, fault, [window.address], access.guards)
        shape, strides, offsets, sizes = ([scalars[n] for n in part] for part in window[2:6])
        extent = extent_of(window.type, address, strides, offsets, sizes)
        if isinstance(op, aicore.Instruction) and op.moves_no_data:
            return extent
        if extent is None:
            return self._wish(op, [size - 1 for size in window.sizes if size.terms], access.guards)
        memory = self._kernel.chip.memories.get(extent.space)
        outside, skewed = Fault(Code.OUT_OF_BOUNDS, access), Fault(Code.MISALIGNED, access)
        spans = zip(shape, offsets, sizes, strict=True)
        if not is_within(extent, window, memory) or any(
            length >= 0 and not 0 <= offset <= length - size for length, offset, size in spans
        ):
            self._fail(op, outside, claims_of(window, memory), access.guards)
        elif outside in self._candidates:
            tile = tile_of(window, address, shape, strides)
            if tile and not is_within(tile, window, memory):
                self._sight(outside)
        if memory and address % memory.alignment and view.unaligned is None:
            if isinstance(op, aicore.Instruction) or skewed in self._candidates:
                rest = self._kernel.algebra.mod(window.address, memory.alignment)
                self._fail(op, skewed, [-rest], access.guards)
        return extent

    def _move_data(self, access: Access, extents: Sequence[Extent | None]) -> None:
        op, contents, values = access.op, self._trace.contents, self._kernel.values
        if isinstance(op, aicore.LoadOp):
            atom = values[op.result].atom
            if atom and atom in self._unknowns.needed and (at := extents[0]):
                value = contents.load(atom, at.space, at.low, partial(self._choose, atom))
                self._scalars.assign(atom, value)
        elif isinstance(op, aicore.StoreOp):
            if extents[0] and extents[0].space in self._unknowns.loaded_spaces:
                contents.store(extents[0], self._scalars[values[op.value]])
        elif isinstance(op, aicore.Instruction) and not op.moves_no_data:
            source = extents[0] if op.operation.data.startswith("copy") else None
            for touch, extent in zip(access.touches, extents, strict=True):
                if extent and touch.writes:
                    contents.write(extent, source if source and source.space is Space.GM else None)
