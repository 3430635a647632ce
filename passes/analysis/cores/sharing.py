"""The memory that several cores reach, and the pairs of their accesses that need an order."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from itertools import combinations_with_replacement, product
from typing import NamedTuple

from xdsl.dialects.builtin import i8

from ascendir.dialects import aicore
from ascendir.dialects.aicore import ViewType
from ascendir.dialects.aicore.view import NO_STORAGE
from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.alias.footprint import SymbolicView
from ascendir.passes.analysis.cores.caching import is_cached
from ascendir.passes.analysis.cores.closed_forms import address_of
from ascendir.passes.analysis.cores.launch import buffer_of
from ascendir.passes.analysis.cores.team import Role, Team
from ascendir.passes.analysis.scalar.algebra import Algebra
from ascendir.passes.analysis.scalar.polynomial import ONE, ZERO, Kind, Poly
from ascendir.passes.analysis.tree import Access, MemoryOperand


class Hazard(Enum):
    BYTES = auto()
    """The two touch the same bytes in no certain order."""
    LINE = auto()
    """One is a scalar store, whose line goes back whole and may undo the other's write."""
    CACHE = auto()
    """They are ordered, but the value stays in one core's cache, or the other's hides it."""


class Memory(NamedTuple):
    space: Space
    name: str | None
    """A buffer's, or for local memory its owner's. None for anywhere in GM."""


class Touch(NamedTuple):
    role: Role
    access: Access
    number: int
    """Among the operands of the access."""
    memory: Memory

    @property
    def operand(self) -> MemoryOperand:
        return self.access.touches[self.number]

    @property
    def writes(self) -> bool:
        return self.operand.writes

    @property
    def is_cached(self) -> bool:
        return is_cached(self.access)

    def window(self, hazard: Hazard) -> SymbolicView:
        kernel = self.role.kernel
        window = kernel.lists.located(self.operand.window)
        if hazard is Hazard.LINE and self.is_cached:
            return _line_of(window, kernel.algebra, kernel.chip.costs.cache_line)
        return window


def _line_of(window: SymbolicView, algebra: Algebra, size: int) -> SymbolicView:
    """A buffer starts on a line."""
    pointer, offset = address_of(window).split(lambda atoms, _: atoms[0].kind is Kind.POINTER)
    start = pointer + algebra.floor(offset, size) * size
    return SymbolicView(
        ViewType.of(Space.GM, i8), start, (-ONE,), (ONE,), (ZERO,), (Poly.of(size),)
    )


def _moves_data(access: Access) -> bool:
    """The words that the scalar unit polls or sets for another device are signals."""
    op = access.op
    is_signal = aicore.is_remote(op) and access.pipe is Pipe.S
    return not (is_signal or (isinstance(op, aicore.Instruction) and op.moves_no_data))


def shared_touches(team: Team) -> dict[Memory, list[Touch]]:
    """Of the buffers that some core writes, and the local memories that another core reaches."""
    found = defaultdict[Memory, list[Touch]](list)
    lent: set[Memory] = set()
    for role in team.roles.values():
        for access in filter(_moves_data, role.analysis.paths.operands.touches):
            for index, (view, window, _) in enumerate(access.touches):
                if window.type.space is not Space.GM:
                    memory = Memory(window.type.space, view.owner.data if view.owner else role.name)
                    lent |= {memory} if memory.name != role.name else set[Memory]()
                elif window.address.offset > NO_STORAGE // 2:
                    memory = Memory(Space.GM, buffer_of(role.analysis, window))
                else:
                    continue
                found[memory].append(Touch(role, access, index, memory))
    return {
        memory: touches
        for memory, touches in found.items()
        if memory in lent
        or (memory.space is Space.GM and not team.launch.is_constant_buffer(memory.name))
    }


def rivals(touches: dict[Memory, list[Touch]]) -> Iterator[tuple[Touch, Touch]]:
    """Each pair once. A touch is its own rival, since another block runs it too."""
    anywhere = touches.get(Memory(Space.GM, None), [])
    for memory, own in touches.items():
        written = [each for each in own if each.writes]
        pairs = [*combinations_with_replacement(written, 2)]
        pairs += product(written, (each for each in own if not each.writes))
        if memory.space is Space.GM and memory.name is not None:
            pairs += (each for each in product(anywhere, own) if each[0].writes or each[1].writes)
        yield from (pair for pair in pairs if not _commute(*pair))


def _commute(first: Touch, second: Touch) -> bool:
    ops = first.access.op, second.access.op
    if all(isinstance(op, aicore.ThreadsOp) for op in ops):
        return True  # The verdict says that it leaves the threads out.
    if first.operand.view.library is not None and second.operand.view.library is not None:
        # A library answers for its own accesses, but `Matmul` only for those of one core.
        names = (op.operation.data for op in ops if isinstance(op, aicore.Instruction))
        if not any(name.startswith("matmul") for name in names):
            return True
    one, other = (op.attributes.get("atomic") for op in ops)
    return first.writes and second.writes and one is not None and one == other


def hazards_of(first: Touch, second: Touch) -> list[Hazard]:
    if not (first.is_cached or second.is_cached):
        return [Hazard.BYTES]
    return [Hazard.BYTES, Hazard.LINE if first.writes and second.writes else Hazard.CACHE]
