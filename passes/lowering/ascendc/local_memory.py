"""What each `TPipe` has handed out of local memory, and what that leaves to library calls."""

from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from xdsl.dialects.builtin import i64
from xdsl.ir import Attribute

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import Context, Tensor
from ascendir.passes.lowering.ascendc.group_limits import check_buffer
from ascendir.passes.lowering.builder import Cell, Origin

SPACES = (Space.UB, Space.L1, Space.L0A, Space.L0B, Space.L0C, Space.BIAS, Space.FIXPIPE)
_MAX_BUFFERS = 64
_FIXPIPE_RESERVABLE = 7 * 1024
"""The library lets a TPipe take this much of the Fixpipe buffer. Only scales are accessed here."""
_MESSAGE_BYTES = 128
"""Before a5, a message to the cube core is built in the last bytes of UB."""


class Pool(NamedTuple):
    """The kind of a pipe's handle. Each pipe starts at address 0, whatever others have taken."""

    number: int


@dataclass
class _History:
    pools: dict[Origin, Pool] = field(default_factory=dict[Origin, Pool])
    last_taker: Pool | None = None
    """The one whose buffers make up the current generation, while nothing else has a part in it."""


_HISTORIES = WeakKeyDictionary[Context, _History]()


def _history(context: Context) -> _History:
    return _HISTORIES.setdefault(context, _History())


def new_pool(context: Context) -> Pool:
    pools = _history(context).pools
    return pools.setdefault(context.builder.origin, Pool(len(pools) + 1))


def _used(context: Context, pool: Pool, space: Space) -> Cell:
    return context.state(("used bytes", pool, space), 0)


def _buffers(context: Context, pool: Pool) -> Cell:
    return context.state(("buffers", pool), 0)


def _current(context: Context) -> Cell:
    """The number of the pipe that `GetTPipePtr` gives, or 0."""
    return context.state("current pipe", 0)


def _free(context: Context) -> Cell:
    """Where that pipe's buffers end in UB: as an allocation's address, and as a plain number."""
    return context.state("free UB", 0, 0)


def _allocation(context: Context, address: Index) -> Index:
    operand = context.scalars.value(address, i64)
    return context.builder.emit(aicore.AllocateOp(operand, context.generation)).result


def _move_free_ub(context: Context, pool: Pool, end: Index) -> None:
    scalars, cell = context.scalars, _free(context)
    is_current = scalars.equal(_current(context).handle.parts[0], pool.number)
    parts = end if isinstance(end, int) else _allocation(context, end), end
    pairs = zip(parts, cell.handle.parts, strict=True)
    context.update(cell, *(scalars.select(is_current, new, old) for new, old in pairs))


def make_current(context: Context, pool: Pool) -> None:
    context.update(_current(context), pool.number)


def rewind(context: Context, pool: Pool) -> None:
    context.generation += 1
    _history(context).last_taker = pool
    for cell in (_buffers(context, pool), *(_used(context, pool, space) for space in SPACES)):
        context.update(cell, 0)
    _move_free_ub(context, pool, 0)


def restart(context: Context, pool: Pool, space: Space, start: Index, buffers: Index) -> None:
    """For a `TBufPool`, whose buffers may lie where those of others do."""
    _history(context).last_taker = None
    context.update(_used(context, pool, space), start)
    context.update(_buffers(context, pool), buffers)


def used_bytes(context: Context, pool: Pool, space: Space) -> Index:
    return _used(context, pool, space).handle.parts[0]


def buffer_count(context: Context, pool: Pool) -> Index:
    return _buffers(context, pool).handle.parts[0]


def carve(context: Context, pool: Pool, space: Space, length: Index) -> Index:
    """Where the next `length` bytes of a memory start."""
    start = used_bytes(context, pool, space)
    end = context.scalars.add(start, length)
    context.update(_used(context, pool, space), end)
    require_fit(context, space, end)
    if space is Space.UB:
        _move_free_ub(context, pool, end)
    return start


def take(
    context: Context, pool: Pool, space: Space, count: Index, length: Index, most: int = 0
) -> list[Index]:
    """The addresses of the next `count` buffers of a memory, or of `most` if that is unknown."""
    scalars, history = context.scalars, _history(context)
    if history.last_taker != pool:
        context.generation += 1
        history.last_taker = pool
    address, addresses = used_bytes(context, pool, space), list[Index]()
    is_known = all(isinstance(each, int) for each in (address, length, count))
    for _ in range(count if isinstance(count, int) else most):
        addresses.append(address if is_known else _allocation(context, address))
        address = scalars.add(address, length)
    buffers = scalars.add(buffer_count(context, pool), count)
    context.update(_buffers(context, pool), buffers)
    problem = "brings the pipe to {value} buffers, and it has room for {limit}"
    hint = "cut several tensors from one TBuf, or call Reset between the kernel's phases"
    context.require(buffers, _MAX_BUFFERS, Code.BAD_OPERAND, problem, hint)
    carve(context, pool, space, scalars.mul(count, length))
    return addresses


def require_fit(context: Context, space: Space, end: Index) -> None:
    if context.reaches(space):
        problem = f"brings the buffers in {space.upper()} to {{value}} bytes, of {{limit}}"
        size = context.chip.memories[space].usable
        size = max(size, _FIXPIPE_RESERVABLE) if space is Space.FIXPIPE else size
        context.require(end, size, Code.MEMORY_OVERFLOW, problem, "use fewer or shorter buffers")
        check_buffer(context, space, end)


def has_pipe(context: Context) -> Index:
    """0 until the kernel makes a `TPipe`."""
    return _current(context).handle.parts[0]


def require_pipe(context: Context) -> None:
    """For a library call that asks `GetTPipePtr` for scratch."""
    problem = "takes its scratch from the TPipe, and the kernel has made none"
    hint = "declare a TPipe before it"
    context.require(1, has_pipe(context), Code.PROGRAMMING_MODEL, problem, hint)


def free_ub(context: Context, element: Attribute) -> Tensor:
    """What `PopStackBuffer` gives: the UB above the pipe's buffers. Its room may be 0 or less."""
    # The pipe's later buffers lie in these bytes.
    _history(context).last_taker = None
    address, used = _free(context).handle.parts
    end = context.chip.memories[Space.UB].usable - _MESSAGE_BYTES * (not context.chip.is_like_a5)
    room = context.scalars.sub(end, used)
    return Tensor(Space.UB, element, address, room, room)
