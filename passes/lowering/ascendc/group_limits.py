"""The rules of cube groups, most of which the vendor's code does not check."""

from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

from xdsl.dialects import arith

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index, QueueAction
from ascendir.dialects.ascendc import ApiOp, HardEvent
from ascendir.dialects.ascendc.groups import CubeGroupType, PipeMode
from ascendir.dialects.location import name_of, position_of
from ascendir.dialects.target import EVENT_IDS, Core, Pipe, Space
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.lowering.ascendc.context import Context, Queue
from ascendir.passes.lowering.ascendc.group_layout import Group, apply, shares
from ascendir.passes.lowering.ascendc.ordering import event_ids
from ascendir.passes.lowering.builder import Cell, Origin

MESSAGE_ALIGNMENT = 64
UB_TAIL = 1600
"""The bytes at the end of UB that lie above a group's copy of a message."""
_UINT8_MAX = 255
_MAX_SHARE = 63
"""An AIC's live queues are the bits of `(1 << share) - 1` in 64 bits."""
_MAKERS = ("cube_group", "create_cube_res_group")


@dataclass
class _Census:
    """What one program's groups have in common."""

    ops: list[ApiOp]
    makers: list[ApiOp]
    made: dict[Origin, Cell] = field(default_factory=dict[Origin, Cell])
    """Each holds a `_Taken`, which is empty on the paths that do not make the group."""


class _Taken(NamedTuple):
    first_aic: Index = 0
    end_aic: Index = 0
    event: Index = -1


_CENSUSES: WeakKeyDictionary[Context, _Census] = WeakKeyDictionary()


def _census(context: Context) -> _Census:
    if context not in _CENSUSES:
        reached = context.program.graph.reachable_ops(context.program.kernel)
        ops = [op for op in reached if isinstance(op, ApiOp)]
        _CENSUSES[context] = _Census(ops, [op for op in ops if op.ROW.mnemonic in _MAKERS])
    return _CENSUSES[context]


def message_bytes(op: ApiOp) -> int:
    return cast(CubeGroupType, op.result.type).message_bytes.data


def held_message_bytes(context: Context, op: ApiOp) -> int:
    """Ends the lowering if no UB could hold a message, as posting one takes an op for each line."""
    length, room = message_bytes(op), context.chip.memories[Space.UB].size - UB_TAIL
    if length > room:
        problem = f"a message of {length} bytes does not fit UB, which has {room} for it"
        raise context.builder.unsupported(problem, "pass large data through a pointer to GM")
    return length


def _report(context: Context, problem: str, hint: str, *notes: Note) -> None:
    op, calls = context.builder.origin
    chain = [Note("called from here", position_of(call)) for call in reversed(calls)]
    every = (*notes, *chain, Note(f"to fix it, {hint}"))
    context.report(Finding(Code.CUBE_GROUP, f"{name_of(op)} {problem}", position_of(op), every))


def demand(
    context: Context, value: Index, limit: Index, problem: str, hint: str, *notes: Note
) -> bool:
    """`value <= limit`, checked now or else at launch. False if it is known not to hold."""
    if not (isinstance(value, int) and isinstance(limit, int)):
        context.require(value, limit, Code.CUBE_GROUP, problem, f"to fix it, {hint}")
    elif value > limit:
        problem = problem.replace("{value}", str(value)).replace("{limit}", str(limit))
        _report(context, problem, hint, *notes)
        return False
    return True


def check_arguments(context: Context, start: Index, size: Index, queues: Index) -> bool:
    """Whether they describe a group at all, as far as is known."""
    scalars, holds = context.scalars, list[bool]()
    for name, number in (("blockStart", start), ("blockSize", size), ("msgQueueSize", queues)):
        unfit, hint = "which does not fit uint8_t", f"keep it from 0 to {_UINT8_MAX}"
        fits = demand(context, 0, number, f"has {name} {{limit}}, {unfit}", hint)
        fits &= demand(context, number, _UINT8_MAX, f"has {name} {{value}}, {unfit}", hint)
        holds.append(fits)
        if fits and name != "msgQueueSize":
            even = scalars.sub(number, scalars.rem(number, 2))
            hint = "pass an even number: it counts AIVs, two for each AIC"
            holds.append(demand(context, number, even, f"has the odd {name} {{value}}", hint))
    problem = "has blockSize {limit}, and so no AIC"
    return all(holds) and demand(context, 1, size, problem, "pass 2 for each AIC")


def check_kernel(context: Context, op: ApiOp) -> None:
    """The rules that do not depend on a group's arguments."""
    if not context.chip.has_cube_groups:
        problem = f"is for a2 only, and the target is {context.chip.name}"
        _report(context, problem, "build for a2, or hand over with cross-core flags")
    if (length := message_bytes(op)) % MESSAGE_ALIGNMENT or not length:
        problem = f"has messages of {length} bytes, no positive multiple of {MESSAGE_ALIGNMENT}"
        _report(context, problem, "pad the message's struct")
    for other in _census(context).ops:
        if other.ROW.mnemonic == "regist_matmul_obj":
            problem = "is used with REGIST_MATMUL_OBJ, which runs its own messages between cores"
            hint = "drop REGIST_MATMUL_OBJ, and call the Matmul object's Init in the callback"
            _report(context, problem, hint, Note("it is here", position_of(other)))
            break


def check_shape(context: Context, group: Group, start: Index, size: Index) -> None:
    scalars, options = context.scalars, context.program.options
    count, terms = options.aiv_count, ""
    if isinstance(start, int) and isinstance(size, int):
        terms = f"{start} + {size} = "
    problem = f"has blockStart + blockSize = {terms}{{value}}; {count} AIVs allow {{limit}}"
    hint = "use lower or fewer AICs, or give the chip's --aiv-count"
    if not options.allow_last_aic:
        hint += f"; --allow-last-aic raises the bound to {count}"
    demand(context, scalars.add(start, size), count - (not options.allow_last_aic), problem, hint)
    problem = "has msgQueueSize {value}, and there are {limit} AIVs"
    demand(context, group.queues, count, problem, "use at most one queue for each AIV")
    dealt = shares(group)
    how = f"as {', '.join(str(len(each)) for each in dealt)}" if dealt else "evenly, rounding up"
    least = scalars.add(scalars.mul(scalars.sub(group.aics, 1), group.share), 1)
    problem = f"leaves its last AIC without a queue: it deals out {{limit}} {how}"
    demand(context, least, group.queues, problem, "use fewer AICs, or a multiple of their number")
    problem = "gives one AIC {value} queues, and an AIC can keep track of {limit}"
    demand(context, group.share, _MAX_SHARE, problem, "use more AICs")


def _aics(first: Index, end: Index) -> str:
    if not (isinstance(first, int) and isinstance(end, int)):
        return "AICs"
    return f"AIC {first}" if end == first + 1 else f"AICs {first} to {end - 1}"


def check_against_others(context: Context, group: Group, own_event: Index | None) -> None:
    """`own_event` is that of the constructor. The groups of one KfcWorkspace share theirs."""
    scalars, origin, made = context.scalars, context.builder.origin, _census(context).made
    end = scalars.add(group.first_aic, group.aics)
    for other, cell in made.items():
        taken = _Taken(*cell.handle.parts)
        if other == origin or taken.end_aic == 0:
            continue
        position = position_of(other.op)
        there = f"the group of line {position.line}" if position else "another group"
        note = Note("the other group is made here", position)
        low = apply(context, arith.MaxSIOp, group.first_aic, taken.first_aic)
        high = apply(context, arith.MinSIOp, end, taken.end_aic)
        problem = (
            f"takes {_aics(group.first_aic, end)} and {there} takes "
            f"{_aics(taken.first_aic, taken.end_aic)}, so AIC {{limit}} is in both"
        )
        demand(context, high, low, problem, "give each AIC to one group", note)
        if own_event is not None and taken.event != -1 and context.core is Core.VECTOR:
            _refuse_event(context, own_event, taken.event, f"{there} uses", note)
    cell = made[origin] = context.state(("group", origin), *_Taken())
    taken = _Taken(group.first_aic, end, -1 if own_event is None else own_event)
    context.update(cell, *taken)


def _real_id(context: Context, event: Index) -> Index:
    """The pool's symbols stand for its ids in order."""
    return context.scalars.rem(event, EVENT_IDS)


def _refuse_event(context: Context, event: Index, used: Index, user: str, *notes: Note) -> None:
    scalars, real = context.scalars, _real_id(context, event)
    is_same = scalars.equal(scalars.sub(real, _real_id(context, used)), 0)
    problem = f"has evtIDIn {{value}}, an id of MTE3_S that {user}"
    hint = "take a free id with AllocEventID"
    demand(context, scalars.select(is_same, real, -1), -1, problem, hint, *notes)


def check_event(context: Context, event: Index) -> None:
    """Only AIVs use the id. One from AllocEventID is the caller's to give."""
    if context.core is not Core.VECTOR:
        return
    scalars, first = context.scalars, aicore.FIRST_BORROWED_ID
    # The borrowed and the pooled symbols make up one aligned run.
    is_symbol = scalars.equal(scalars.div(event, 2 * EVENT_IDS), first // (2 * EVENT_IDS))
    literal = scalars.select(is_symbol, 0, event)
    hint = f"use 0 to {EVENT_IDS - 1}"
    problem = "which is no event id"
    is_id = demand(context, 0, literal, f"has evtIDIn {{limit}}, {problem}", hint)
    is_id &= demand(context, literal, EVENT_IDS - 1, f"has evtIDIn {{value}}, {problem}", hint)
    pool = event_ids(context, HardEvent.MTE3_S)
    if is_id and is_symbol is not True and isinstance(state := pool.handle.parts[0], int):
        for slot in range(EVENT_IDS):
            depth = cast(Queue, pool.handle.kind).depth
            if aicore.step_queue(QueueAction.FREE, state, slot, depth).fault is None:
                other = scalars.select(is_symbol, scalars.add(event, 1), slot)
                _refuse_event(context, event, other, "AllocEventID or a KfcWorkspace holds")


def check_own_flags(context: Context) -> None:
    """Call it on the finished program. In MTE3 mode the author has to raise the group's flag."""
    census, builder = _census(context), context.builder
    if not census.made or any(op.number("pipeMode") == PipeMode.MTE3_MODE for op in census.ops):
        return
    flags = [
        op
        for op in builder.origins
        if isinstance(op, aicore.SetFlagOp)
        and (op.source.data, op.destination.data) == (Pipe.MTE3, Pipe.S)
        and isinstance(op.id, int)
        and op.id < EVENT_IDS
    ]
    end = builder.origin
    for origin, cell in census.made.items():
        event = _Taken(*cell.handle.parts).event
        if flag := next((op for op in flags if op.id == event), None):
            builder.origin, note = origin, Note("it is set here", position_of(flag))
            _refuse_event(context, event, event, "the kernel sets for itself", note)
    builder.origin = end


def check_buffer(context: Context, space: Space, *extents: Index) -> None:
    """Of a buffer, made before or after any group, that ends at the sum of `extents`."""
    if space is not Space.UB or not context.reaches(space) or not _census(context).makers:
        return
    maker = max(_census(context).makers, key=message_bytes)
    length = message_bytes(maker)
    problem = (
        f"makes a buffer that ends at byte {{value}} of UB, and a cube group takes the last "
        f"{UB_TAIL} + {length} bytes, from {{limit}} on"
    )
    limit = context.chip.memories[space].size - UB_TAIL - length
    note = Note("the group is made here", position_of(maker))
    end = reduce(context.scalars.add, extents)
    demand(context, end, limit, problem, "use fewer, shorter or lower buffers", note)


def explain(context: Context, op: ApiOp, group: Group) -> None:
    dealt, first = shares(group), group.first_aic
    message = "which AIC serves which queues depends on values known only at launch"
    if dealt is not None and isinstance(first, int):
        served = (f"AIC {aic} serves {_queues(each)}" for aic, each in enumerate(dealt, first))
        message = "; ".join(served)
    context.report(Finding(Code.CUBE_GROUP, message, position_of(op), (), Severity.REMARK))


def _queues(queues: range) -> str:
    if len(queues) < 2:
        return f"queue {queues[0]}" if queues else "no queue"
    return f"{len(queues)} queues, {queues[0]} to {queues[-1]}"
