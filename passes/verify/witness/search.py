"""Tries launches until each candidate has been shown by a good one, or the budget is spent.

Fixed samples come first, since they need no z3 and show most faults. A launch that the simulator
would refuse is repaired with what its execution has learned, as in counterexample-guided search.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, product
from random import Random
from typing import NamedTuple, cast

from xdsl.dialects.builtin import AnyFloat

from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.target import MAX_BLOCKS
from ascendir.passes.analysis.scalar.arithmetic import width_of
from ascendir.passes.analysis.scalar.polynomial import ZERO, Atom, Poly, leaves_of
from ascendir.passes.verify.reporting import Candidate
from ascendir.passes.verify.witness.execution import Execution, fault_of
from ascendir.passes.verify.witness.goals import goal_of
from ascendir.passes.verify.witness.proposals import Proposer, Values, holds
from ascendir.passes.verify.witness.scalars import Launch
from ascendir.passes.verify.witness.tilings import (
    Doubt,
    degeneracy,
    idleness,
    separately_tested,
    spelled,
    unnamed_modes,
)
from ascendir.passes.verify.witness.trace import Clause, Fault, Trace
from ascendir.passes.verify.witness.unknowns import Unknowns, may_be_negative

_STEPS, _STEPS_PER_RUN = 50_000, 15_000
_STEPS_OF_LAST_RUN = 50_000
"""For a kernel whose loops are long. If they are in every launch, it gets four times as many."""
_STEPS_PER_STATEMENT = 8
"""What a large kernel gets on top of each."""
_REPAIRS, _RANDOM_LAUNCHES, _MIXED_LAUNCHES, _MOST_PAIRS = 8, 32, 16, 6
_LENGTH, _SMALL, _FEW_BLOCKS = 64, 4096, 8
_SAMPLES = (2, 1), (5, 1), (2, 0), (1, 1), (0, 1)
"""The value of each count, and that of each flag."""
_ALIGNED_SIZES = 64, 160, 2080, 16416
_NUMBERS = 0, 1, 1, 2, 3, 4, 7, 8, 16, 64, 100, 256
_FLOATS = 0.0, 1.0, 2.0, 0.5, -1.0, 100.0


class Shown(NamedTuple):
    trace: Trace
    doubt: Doubt | None
    flaws: tuple[bool, ...]
    """The gravest first."""


def sample_values(unknowns: Unknowns, count: int, flag: int) -> dict[Atom, int]:
    """An ordinary launch on the first core, with this value for each count and for each flag."""
    places, values = leaves_of(unknowns.places.values()), dict[Atom, int]()
    for atom in filter(unknowns.is_free, sorted(unknowns.inputs | unknowns.needed)):
        is_count = atom in unknowns.counts or atom not in unknowns.arguments
        value = _LENGTH if atom in unknowns.lengths else count if is_count else flag
        value = 0 if atom in places else value
        values[atom] = int(max(min(value, atom.interval[1]), atom.sure_interval[0]))
    return values


class Search:
    def __init__(self, unknowns: Unknowns, candidates: Sequence[Candidate], subblocks: int) -> None:
        """`subblocks` is how many cores of a block run this kernel."""
        self._unknowns, self._subblocks = unknowns, subblocks
        self._candidates = {fault_of(each): each for each in candidates}
        self._has_tiling = unknowns.kernel.usable_ids is not None
        self._extra_steps = _STEPS_PER_STATEMENT * len(unknowns.statements)
        self._steps = _STEPS + 4 * self._extra_steps
        self._proposer = Proposer(unknowns)
        self._traces: dict[object, Trace] = {}
        self._shown: dict[Fault, Shown] = {}
        self._free = sorted(filter(unknowns.is_free, unknowns.inputs | unknowns.needed))
        self._given = [(claim,) for claim in self._assumptions()]
        self._demands = dict[Clause, None].fromkeys(self._given)
        self._equal_loads: dict[Clause, None] = {}

    def _assumptions(self) -> Iterator[Poly]:
        places = self._unknowns.places
        yield from (each.claim for each in self._unknowns.kernel.assumptions)
        block = places.get(LaunchValue.BLOCK_IDX, ZERO)
        blocks = places.get(LaunchValue.BLOCK_NUM, block + 1)
        yield from (blocks - block - 1, -blocks + MAX_BLOCKS)
        yield -places.get(LaunchValue.SUBBLOCK_IDX, ZERO) + self._subblocks - 1
        if count := places.get(LaunchValue.SUBBLOCK_NUM):
            yield from (count - self._subblocks, -count + self._subblocks)

    def run(self) -> dict[Fault, Shown]:
        samples = [self._sample(*each) for each in _SAMPLES]
        everything, near = self._candidates.keys(), samples[0].values
        for launch in samples:
            if self._is_open(everything):
                self._execute(launch)
        if self._is_open(everything):
            near = self._pursue(everything, [], self._ordinary(), [], samples[0]) or near
        for fault, candidate in self._candidates.items():
            if self._is_open([fault]) and not self._follows_its_like(fault):
                self._vary_by_iteration(fault, near)
                goal = goal_of(candidate, self._unknowns)
                guards, aim, path = ([(poly,) for poly in each] for each in goal)
                self._pursue([fault], guards, aim + self._ordinary(), path, Launch(near))
                self._pursue([fault], guards, aim + path + self._ordinary(), [], Launch(near))
        unseen = [fault for fault in everything if not self._follows_its_like(fault)]
        self._proposer.renew()
        for launch in islice(self._random_launches(near), _RANDOM_LAUNCHES):
            self._pursue(unseen, [], [], None, launch)
        is_long = [trace.is_cut_short for trace in self._traces.values()]
        if everything - self._shown.keys() and any(is_long[:1]):
            self._traces.clear()
            self._execute(samples[0], _STEPS_OF_LAST_RUN * (4 if all(is_long) else 1))
        return {
            fault: self._with_relation(fault, shown) for fault, shown in dict(self._shown).items()
        }

    def run_sizes(self, sizes: Iterable[Atom]) -> dict[Fault, Shown]:
        """Only with sizes that are aligned, which a host may well see to."""
        near = self._sample(2, 1).values
        for size, value in product(dict.fromkeys(sizes), _ALIGNED_SIZES):
            if self._is_open(self._candidates):
                self._execute(Launch({**near, size: value}))
        return self._shown

    def _is_open(self, faults: Collection[Fault]) -> bool:
        shown = (self._shown.get(fault) for fault in faults)
        return self._steps > 0 and any(each is None or any(each.flaws[:-1]) for each in shown)

    def _vary_by_iteration(self, fault: Fault, near: Values) -> None:
        """For accesses in two sides of a branch on data: each load takes one side's value."""
        if fault.earlier is None or fault in self._shown:
            return
        guards = fault.earlier.guards, fault.statement.guards
        if not any(-each - 1 in guards[1] and each.depth for each in guards[0]):
            return
        one, other = (
            self._proposer.propose(
                [*((g,) for g in own), *self._demands], [*self._equal_loads], near
            )
            for own in guards
        )
        for seed in range(_MIXED_LAUNCHES):
            if one and other and fault not in self._shown and self._is_open([fault]):
                self._execute(Launch(one, seed, other))

    def _follows_its_like(self, fault: Fault) -> bool:
        """Whether it was seen behind a fault of its kind, with which it will be reported."""
        behind = fault in self._shown and self._shown[fault].trace.sightings[fault].behind
        return bool(behind and behind.fault and behind.fault.code == fault.code)

    def _sample(self, count: int, flag: int) -> Launch:
        values = sample_values(self._unknowns, count, flag)
        if (count_of := self._unknowns.places.get(LaunchValue.SUBBLOCK_NUM)) and count_of.atom:
            values[count_of.atom] = self._subblocks
        return Launch(values)

    def _ordinary(self) -> list[Clause]:
        """Sizes that are positive and small, on the first of few cores."""
        unknowns = self._unknowns
        wishes = [atom.poly - 1 for atom in (*unknowns.counts, *unknowns.lengths)]
        wishes += [-atom.poly + _SMALL for atom in unknowns.arguments]
        for most in (_FEW_BLOCKS, 1, 0):
            wishes += [-place + most for place in unknowns.places.values()]
        return [(wish,) for wish in wishes if wish.interval()[1] >= 0]

    def _random_launches(self, near: Values) -> Iterator[Launch]:
        """For what z3 is not told: floats, signs, what loops carry, and data that varies."""
        random = Random(0)
        varied = [atom for atom in self._free if atom in self._unknowns.value_of]
        while varied:
            values, share = dict(near), random.choice((0.2, 0.5, 1))
            for atom in (each for each in varied if random.random() < share):
                values[atom] = random.choice(self._choices(atom))
            yield Launch(values, random.choice((None, random.randrange(1000))))

    def _choices(self, atom: Atom) -> Sequence[int]:
        value = self._unknowns.value_of[atom]
        if isinstance(value.type, AnyFloat):
            return cast(Sequence[int], _FLOATS)
        if (width := width_of(value.type) or 64) == 1:
            return 0, 1
        negative = [-1, -1, -1] if may_be_negative(value) else []
        return [*negative, *(number for number in _NUMBERS if number < 1 << width - 1)]

    def _pursue(
        self,
        faults: Collection[Fault],
        guards: list[Clause],
        first: list[Clause],
        last: list[Clause] | None,
        launch: Launch,
    ) -> Values | None:
        """Returns the last launch that could run. What an execution wishes for stands between
        `first` and `last`, and is ignored if that is None."""
        learned, valid = dict[Clause, None](), None
        for _ in range(_REPAIRS):
            if not self._is_open(faults):
                break
            wishes = [*first, *self._equal_loads, *learned, *(last or ())]
            values = self._proposer.propose([*guards, *self._demands], wishes, launch.values)
            if values is None or (trace := self._execute(launch._replace(values=values))) is None:
                break
            known, launch = len(learned) + len(self._demands), trace.launch
            self._demands |= {clause: None for each in trace.demands.values() for clause in each}
            if last is not None:
                learned |= {clause: None for each in trace.wishes.values() for clause in each}
            valid = valid if trace.demands else values
            if known == len(learned) + len(self._demands):
                break
        return valid

    def _execute(self, launch: Launch, most_steps: int = _STEPS_PER_RUN) -> Trace | None:
        """None if the launch is not within the assumptions."""
        if not all(holds(clause, launch.values) for clause in self._given):
            return None
        key = frozenset(launch.values.items()), launch.seed, frozenset(launch.others.items())
        if key not in self._traces:
            steps = most_steps + self._extra_steps
            trace = Execution(self._unknowns, self._candidates, launch, steps).run()
            self._traces[key] = trace
            self._steps -= trace.steps
            for a, b in trace.contents.alike:
                self._equal_loads |= dict.fromkeys([(a.poly - b.poly,), (b.poly - a.poly,)])
            for fault in trace.sightings:
                shown = self._judged(fault, trace)
                if fault not in self._shown or shown.flaws < self._shown[fault].flaws:
                    self._shown[fault] = shown
        return self._traces[key]

    def _judged(self, fault: Fault, trace: Trace) -> Shown:
        doubt = degeneracy(fault, trace, self._unknowns) if self._has_tiling else None
        is_hidden = trace.sightings[fault].behind is not None
        needs_data = bool(trace.contents.computed) or None in trace.contents.fills().values()
        return Shown(trace, doubt, (doubt is not None, is_hidden, bool(trace.demands), needs_data))

    def _with_relation(self, fault: Fault, shown: Shown) -> Shown:
        """A doubt too if the first core has no work, or if the fault is gone once a mode takes
        any value that the source names, or either of two fields takes the other's."""
        if shown.doubt or not self._has_tiling:
            return shown
        launch, names = shown.trace.launch, self._unknowns.arguments
        block = self._unknowns.places.get(LaunchValue.BLOCK_IDX, ZERO).atom
        if block and launch.values.get(block):
            first = self._execute(launch._replace(values={**launch.values, block: 0}))
            if first and (doubt := idleness(first, self._unknowns)):
                return shown._replace(doubt=doubt)

        def is_gone(changed: Atom, value: int) -> bool:
            values = {**launch.values, changed: value}
            trace = self._execute(launch._replace(values=values))
            is_valid = trace is not None and trace.is_finished and not trace.demands
            return trace is not None and is_valid and fault not in trace.sightings

        for mode, named in islice(unnamed_modes(shown.trace, self._unknowns), _MOST_PAIRS):
            if all(is_gone(mode, each) for each in named[:_MOST_PAIRS]):
                reason = f"{spelled([mode], shown.trace, self._unknowns)}, which no branch is for"
                assumption = " || ".join(f"{names[mode]} == {each}" for each in named)
                return shown._replace(doubt=Doubt(reason, assumption))
        for a, b in islice(separately_tested(fault, shown.trace, self._unknowns), _MOST_PAIRS):
            if self._steps > 0 and is_gone(a, launch.values[b]) and is_gone(b, launch.values[a]):
                values = spelled((a, b), shown.trace, self._unknowns)
                reason = f"{values}, which the host may never send together"
                return shown._replace(doubt=Doubt(reason, f"{names[a]} == {names[b]}"))
        return shown
