"""Whether a launch is one that the host's tiling may never send, for kernels that have a tiling."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from ascendir.dialects.aicore import LaunchValue, RequireOp
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Space
from ascendir.passes.analysis.messages import line_of
from ascendir.passes.analysis.scalar.polynomial import ZERO, Atom, Kind, leaves_of
from ascendir.passes.analysis.tree import (
    Access,
    Barrier,
    Branch,
    Flag,
    Freedom,
    Loop,
    QueueCall,
    Statement,
)
from ascendir.passes.diagnostics import Code
from ascendir.passes.verify.reporting import Candidate
from ascendir.passes.verify.witness.trace import Fault, Trace
from ascendir.passes.verify.witness.unknowns import Unknowns


class Doubt(NamedTuple):
    reason: str
    assumption: str | None
    """The fact that would rule this launch out."""


def degeneracy(fault: Fault, trace: Trace, unknowns: Unknowns) -> Doubt | None:
    """A flag of 0, a tail of 0 and a tail without full tiles are all ordinary."""
    sighting, values = trace.sightings[fault], trace.launch.values
    if switch := _type_switch(fault, unknowns):
        name = unknowns.arguments[switch]
        reason = (
            f"{spelled([switch], trace, unknowns)}, which the host may send only for other types"
        )
        return Doubt(reason, f"{name} != {values[switch]}")
    has_stand_in = False
    for loop, times in trace.idle.items():
        if not any(sighting.since <= time <= sighting.time for time in times):
            continue
        if _has_stand_in(loop, trace):
            has_stand_in = True
        elif _never_runs(loop, trace) and (fault.earlier or _holds_sync(loop)):
            if bounds := unknowns.bounds_of(loop):
                zeros = [atom for atom in bounds if not values[atom]]
                named = spelled(zeros or bounds, trace, unknowns)
                reason = f"{named}, with which the loop at {line_of(loop.op)} never runs"
                return Doubt(reason, f"{unknowns.arguments[zeros[0]]} >= 1" if zeros else None)
            if any(map(unknowns.is_loaded_once, unknowns.behind([loop.condition]))):
                return Doubt(f"a count of 0 for the loop at {line_of(loop.op)}", None)
    return None if has_stand_in else idleness(trace, unknowns)


def idleness(trace: Trace, unknowns: Unknowns) -> Doubt | None:
    values = trace.launch.values
    zeros = [atom for atom in (*unknowns.counts, *unknowns.lengths) if not values[atom]]
    if zeros and _does_no_work(trace, unknowns):
        name = unknowns.arguments[zeros[0]]
        return Doubt(f"{name} = 0, with which the kernel has no work", f"{name} >= 1")
    return None


def _type_switch(fault: Fault, unknowns: Unknowns) -> Atom | None:
    """The field whose value selects a call that can never work, as one that names a type does."""
    op, values = fault.statement.op, unknowns.kernel.values
    if fault.code != Code.BAD_OPERAND or not isinstance(op, RequireOp):
        return None
    if values[op.value].terms or values[op.limit].terms:
        return None
    tests = ((guard + 1).atom for guard in fault.statement.guards)
    sides = (test.args[0] for test in tests if test and test.kind is Kind.ZERO)
    fields = ((side - side.offset).atom for side in sides)
    return next((each for each in fields if each in unknowns.arguments), None)


def spelled(atoms: Iterable[Atom], trace: Trace, unknowns: Unknowns) -> str:
    names = (unknowns.arguments[atom] for atom in atoms)
    return " and ".join(f"{name} = {trace.launch.value(unknowns.named[name])}" for name in names)


def _never_runs(loop: Loop, trace: Trace) -> bool:
    """One whose count grows with an outer loop's may only not have had its turn."""
    grows = any(a.kind is Kind.COUNTER and a != loop.counter for a in loop.condition.closure())
    has_run = any(each in trace.latest for each in loop.body.statements)
    return not has_run and (trace.is_finished or not grows)


def _holds_sync(loop: Loop) -> bool:
    return any(isinstance(each, Flag | QueueCall) for each in loop.body.walk())


def _kinds_of_work(statement: Statement) -> set[tuple[type, str]]:
    inner = (each for block in statement.blocks for each in block.walk())
    return {(type(each), each.pipe) for each in inner if isinstance(each, Access | Barrier)}


def _has_stand_in(loop: Loop, trace: Trace) -> bool:
    """The next branch does work of the loop's kind, or the loop's own lines run after it."""
    skipped, places = trace.idle[loop][0], {position_of(each.op) for each in loop.body.walk()}
    later = [each for each, time in trace.latest.items() if time > skipped]
    if any(isinstance(each, Access) and position_of(each.op) in places - {None} for each in later):
        return True
    beside = next(_control_after(loop), None)
    return (
        isinstance(beside, Branch)
        and _kinds_of_work(loop) <= _kinds_of_work(beside)
        and any(each is not beside and beside.encloses(each) for each in later)
    )


def _control_after(statement: Statement) -> Iterator[Statement]:
    block = statement.block
    for each in block.statements[statement.index + 1 :]:
        if isinstance(each, Branch | Loop) and _kinds_of_work(each):
            yield each
    if block.parent is not None and not isinstance(block.parent, Loop):
        yield from _control_after(block.parent)


def _does_no_work(trace: Trace, unknowns: Unknowns) -> bool:
    """On the first core, nothing has run whose amount the launch sets, and nothing is stored."""
    if trace.launch.value(unknowns.places.get(LaunchValue.BLOCK_IDX, ZERO)):
        return False
    for each in trace.latest:
        if isinstance(each, Access):
            sizes = [size for touch in each.touches for size in touch.window.sizes]
            counts = [loop.condition for loop in each.block.loops]
            stores = any(t.writes and t.window.type.space is Space.GM for t in each.touches)
            if stores or unknowns.arguments_behind([*sizes, *counts]):
                return False
    return True


def separately_tested(
    fault: Fault, trace: Trace, unknowns: Unknowns
) -> Iterator[tuple[Atom, Atom]]:
    """The arguments that differ, and that alone bound two loops of this run."""
    tests: list[tuple[Atom, Statement]] = []
    for each in trace.latest:
        if isinstance(each, Loop) and each.block.freedom is not Freedom.NOTHING:
            if len(tested := unknowns.arguments_behind([each.condition])) == 1:
                tests.append((tested[0], each))
    tests.sort(key=lambda test: not test[1].encloses(fault.statement))
    values = trace.launch.values
    pairs = (
        (min(a, b), max(a, b))
        for (a, first), (b, second) in combinations(tests, 2)
        if values[a] != values[b] and not (first.encloses(second) or second.encloses(first))
    )
    return iter(dict.fromkeys(pairs))


def unnamed_modes(trace: Trace, unknowns: Unknowns) -> Iterator[tuple[Atom, list[int]]]:
    """The arguments that fall through a chain of tests with no `else`, and the values tested."""
    tested = defaultdict[Atom, set[int]](set)
    for poly in unknowns.kernel.values.values():
        if (test := poly.atom) and test.kind is Kind.ZERO:
            (difference,) = test.args
            argument = (difference - difference.offset).atom
            if argument and argument in unknowns.arguments:
                tested[argument].add(-difference.offset)
    for argument, values in tested.items():
        if len(values) > 1 and trace.launch.values.get(argument) not in values:
            works = (each for each in trace.latest if isinstance(each, Access | Flag | Barrier))
            if not any(argument in guard.closure() for each in works for guard in each.guards):
                yield argument, sorted(values)


def only_size(candidate: Candidate, unknowns: Unknowns) -> Atom | None:
    """The argument that bounds a loop, if a race's two places rest on no other value."""
    assert candidate.race is not None
    accesses = candidate.race.earlier.statement, candidate.race.later.statement
    polys = [guard for each in accesses for guard in each.guards]
    for use in (candidate.race.conflict.earlier, candidate.race.conflict.later):
        polys += (*use.window.place, *use.window.strides, *use.window.sizes)
    free = set(filter(unknowns.is_free, unknowns.behind(polys)))
    free -= {*leaves_of(unknowns.places.values()), *unknowns.definitions}
    return min(free) if len(free) == 1 and free <= {*unknowns.counts} else None
