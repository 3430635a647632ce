"""Where a core's order shows to other cores and to its caller, which the proof knows nothing of."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.ir import Operation

from ascendir.dialects import aicore
from ascendir.dialects.interfaces import CrossCoreSync, MemoryFence
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.happens_before import Race
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.polynomial import Atom
from ascendir.passes.analysis.tree import (
    Access,
    CrossCoreOp,
    KernelTree,
    Loop,
    MemoryOperand,
    ProgramPoint,
    Statement,
)


class Exposure(NamedTuple):
    """Events on one pipe. What is ordered before them, or after them, has to stay so."""

    places: Collection[ProgramPoint]
    pipe: Pipe
    visible: Mapping[Statement, Pipe]
    """What that order is about, each with its pipe."""
    is_forward: bool = False
    """The events let later work start, as a wait for another core does."""
    includes_own: bool = False
    """The events are ordered with their own pipe's work by themselves."""
    trusts_barriers: bool = False
    """A barrier on any pipe counts, as it does in the vendor's code for a notify or a fence."""
    is_trailing: bool = False
    """Only sync that no access follows counts, and only for pipes that it leaves idle."""


def may_meet_others(module: Operation) -> bool:
    """False if no kernel of the lowered module can have any exposure but its return."""
    return any(map(_may_meet_others, module.walk()))


def _may_meet_others(op: Operation) -> bool:
    is_sync = op.has_trait(CrossCoreSync) or op.has_trait(MemoryFence)
    return is_sync or isinstance(op, scf.WhileOp) or aicore.is_remote(op) or _stores_to_gm(op)


def polls(kernel: KernelTree) -> bool:
    """Whether it seems to spin on a word of GM. Any store may then be a signal."""
    for statement in _accesses(kernel):
        spins = [loop.counter.depth for loop in statement.block.loops if _is_while(loop)]
        for touch in statement.touches:
            if _is_global(touch) and not touch.writes:
                depth = max(poly.depth for poly in touch.window.place)
                is_wait = aicore.is_remote(statement.op) and statement.pipe is Pipe.S
                if is_wait or any(depth < each for each in spins):
                    return True
    return False


def to_other_cores(kernel: KernelTree, *, is_polled: bool) -> Iterator[Exposure]:
    signals: defaultdict[Pipe, list[ProgramPoint]] = defaultdict(list)
    stores: defaultdict[Pipe, list[ProgramPoint]] = defaultdict(list)
    loads: defaultdict[Pipe, list[ProgramPoint]] = defaultdict(list)
    waits: defaultdict[Pipe, list[ProgramPoint]] = defaultdict(list)
    visible: dict[Statement, Pipe] = {}
    has_flags = False
    for statement in kernel.body.walk():
        op = statement.op
        has_flags |= isinstance(op, aicore.SignalOp | aicore.AwaitOp | aicore.SyncAllOp)
        if isinstance(statement, CrossCoreOp) and statement.waits and not statement.signals:
            if statement.pipe is not Pipe.S:
                waits[statement.pipe].append(statement.after)
        elif isinstance(statement, CrossCoreOp):
            signals[statement.pipe].append(statement.before)
            visible[statement] = statement.pipe
            if isinstance(op, aicore.FlushCacheOp):
                loads[statement.pipe].append(statement.after)
        elif isinstance(statement, Access):
            shared = [touch for touch in statement.touches if _is_global(touch)]
            writes = any(touch.writes for touch in shared)
            # A scalar load is complete once it has given its value.
            if writes or (shared and statement.pipe is not Pipe.S):
                visible[statement] = statement.pipe
            if writes and aicore.is_remote(op) and statement.pipe is Pipe.S:
                signals[Pipe.S].append(statement.before)
            elif writes and (is_polled or aicore.is_remote(op) or statement.pipe is Pipe.S):
                stores[statement.pipe].append(statement.before)
            elif shared and is_polled and statement.pipe is not Pipe.S:
                loads[statement.pipe].append(statement.after)
    for point in _fences(kernel):
        signals[Pipe.S].append(point)
    if has_flags and kernel.chip.cores_share_local_memory:
        for statement in _accesses(kernel):
            if any(touch.window.type.space in (Space.UB, Space.L1) for touch in statement.touches):
                visible[statement] = statement.pipe
    for pipe, places in signals.items():
        yield Exposure(places, pipe, visible, includes_own=True)
        yield Exposure(places, pipe, visible, trusts_barriers=True)
    for pipe, places in stores.items():
        yield Exposure(places, pipe, visible)
    for pipe, places in waits.items():
        yield Exposure(places, pipe, visible, is_forward=True, includes_own=True)
    for pipe, places in loads.items():
        yield Exposure(places, pipe, visible, is_forward=True, includes_own=pipe is Pipe.S)


def to_caller(kernel: KernelTree, *, shares_core: bool) -> Iterator[Exposure]:
    """`shares_core` says that the caller may go on to use the pipes, as that of PTO does."""
    end = [kernel.body.points[-1]]
    everything: dict[Statement, Pipe] = {each: each.pipe for each in _accesses(kernel)}
    results: dict[Statement, Pipe] = {
        each: each.pipe
        for each in _accesses(kernel)
        if any(touch.writes and _is_global(touch) for touch in each.touches)
    }
    yield Exposure(end, Pipe.S, results, includes_own=True)
    yield Exposure(end, Pipe.S, everything, trusts_barriers=True, is_trailing=True)
    for pipe in kernel.chip.pipes[kernel.core] if shares_core else (Pipe.S,):
        yield Exposure(end, pipe, everything, is_trailing=True)


def between_arguments(kernel: KernelTree) -> Iterator[Exposure]:
    """A launch in place gives one tensor for several arguments, at any offset."""
    kinds: defaultdict[tuple[Pipe, frozenset[Atom], bool], list[Access]] = defaultdict(list)
    for statement in _accesses(kernel):
        for touch in statement.touches:
            if touch.window.type.space is Space.GM:
                pointers = frozenset(kernel.buffers.keys() & touch.window.address.atoms)
                kinds[statement.pipe, pointers, touch.writes].append(statement)
    for (pipe, pointers, writes), accesses in kinds.items():
        rivals: dict[Statement, Pipe] = {
            each: other_pipe
            for (other_pipe, others, other_writes), group in kinds.items()
            # A scalar load is complete once it has given its value.
            if others != pointers and (other_writes or (writes and other_pipe is not Pipe.S))
            for each in group
        }
        if rivals:
            is_ordered = pipe in kernel.chip.self_ordered
            yield Exposure(
                [each.before for each in accesses], pipe, rivals, includes_own=is_ordered
            )


def behind_races(analysis: Analysis, races: Sequence[Race]) -> Iterator[Exposure]:
    """The proof stops at a race, and so does not see what sync does for the accesses behind it.

    Whatever fixes a sure race orders those too, but a possible one may be none and stay as it is.
    """
    doubts: defaultdict[Access, int] = defaultdict(int)
    for race in races:
        if not race.is_sure:
            doubts[race.later.statement] |= race.earlier.issues & race.later.conflicts
    for later, classes in doubts.items():
        rivals: dict[Statement, Pipe] = {
            site.statement: site.pipe for site in analysis.graph.sites if site.issues & classes
        }
        yield Exposure([later.before], later.pipe, rivals)


def _accesses(kernel: KernelTree) -> Iterator[Access]:
    return (each for each in kernel.body.walk() if isinstance(each, Access))


def _is_while(loop: Loop) -> bool:
    return loop.header is not None


def _is_global(touch: MemoryOperand) -> bool:
    view = touch.view
    is_lent = view.owner is not None or view.handover is not None
    return touch.window.type.space is Space.GM or is_lent


def _stores_to_gm(op: Operation) -> bool:
    if not isinstance(op, aicore.StoreOp | aicore.ScalarOp):
        return False
    types = op.operand_types
    return any(isinstance(each, aicore.ViewType) and each.space is Space.GM for each in types)


def _fences(kernel: KernelTree) -> Iterator[ProgramPoint]:
    """The tree has no statement for a fence, so this finds the point that each lies in."""
    ops = [op for op in kernel.function.walk() if isinstance(op, aicore.FenceOp)]
    before: dict[Operation | None, ProgramPoint] = {kernel.body.terminator: kernel.body.points[-1]}
    sealed_ends: dict[Operation, ProgramPoint] = {}
    for statement in kernel.body.walk() if ops else ():
        before[statement.op] = statement.before
        before |= {block.terminator: block.points[-1] for block in statement.blocks}
        if isinstance(statement.op, aicore.SealedOp):
            sealed_ends[statement.op] = statement.blocks[0].points[-1]
    for op in ops:
        place: Operation = op
        point = None
        while point is None:
            if place.next_op is not None:
                place = place.next_op
                point = before.get(place)
            else:
                parent = place.parent_op()
                assert parent is not None
                place, point = parent, sealed_ends.get(parent)
        yield point
