"""What passes may ask of any op: its effects, its part in sync, and its pipe.

Effects are stated with xdsl's `MemoryEffect`, so that its passes read them too. Two things set
these dialects apart from plain memory:

- An access to GM or local memory is an instruction on a pipe. Even a read can race, fill the scalar
  cache or be a step of a spin on another core, so it counts as a write of `INSTRUCTION_STREAM`.
- A tile, tensor or struct is a *handle*, which `set_validshape` or `SetGlobalBuffer` changes in
  place. An op that reads or makes a handle is pure only while nothing can change that handle.
"""

from collections.abc import Callable, Iterable
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from typing import Any

from xdsl.ir import Operation, SSAValue
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind, OpTrait, Resource

from ascendir.dialects.target import Chip, Pipe

Effects = AbstractSet[EffectInstance]


@dataclass(frozen=True)
class _NamedResource(Resource):
    label: str

    def name(self) -> str:
        return self.label


INSTRUCTION_STREAM = _NamedResource("instruction stream")
HANDLES = _NamedResource("handles")

_ISSUE = EffectInstance(MemoryEffectKind.WRITE, resource=INSTRUCTION_STREAM)
_ANYTHING = frozenset(map(EffectInstance, (MemoryEffectKind.READ, MemoryEffectKind.WRITE)))


def accesses(read: Iterable[SSAValue], written: Iterable[SSAValue]) -> Effects:
    """The effects of an instruction on the memory behind these operands."""
    reads = (EffectInstance(MemoryEffectKind.READ, value) for value in read)
    writes = (EffectInstance(MemoryEffectKind.WRITE, value) for value in written)
    return {_ISSUE, *reads, *writes}


class SideEffect(MemoryEffect):
    """It may read and write any state, so it is never dropped, merged or moved."""

    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        return _ANYTHING


class Allocates(MemoryEffect):
    """Each result is a new object. Unlike with xdsl's `MemoryAllocEffect`, an unused one may go."""

    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        return {EffectInstance(MemoryEffectKind.ALLOC, result) for result in op.results}


class KeepsHandles(OpTrait):
    """It neither changes the tiles and tensors that it is given, nor passes them on."""


class AccessesMemory(SideEffect, KeepsHandles):
    """It reads or writes memory. A subclass may say which."""


class ScalarLoad(AccessesMemory):
    """It reads the memory behind its first operand."""

    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        return accesses(op.operands[:1], ())


class ReadsHandle(MemoryEffect, KeepsHandles):
    """It reads what its first operand, a handle, holds: an address or a shape, and no data."""

    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        changing = (value for value in op.operands[:1] if not is_fixed(value))
        return {EffectInstance(MemoryEffectKind.READ, value, HANDLES) for value in changing}


class MakesHandle(MemoryEffect):
    """Its result is a new handle on memory that exists, and so an allocation if it is changed."""

    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        changing = (value for value in op.results if not is_fixed(value))
        return {EffectInstance(MemoryEffectKind.ALLOC, value, HANDLES) for value in changing}


def is_fixed(handle: SSAValue) -> bool:
    """Whether it keeps its first contents. An argument or a yielded one may have other names."""
    maker = handle.owner
    return (
        isinstance(maker, Operation)
        and (states(maker, Allocates) or states(maker, MakesHandle))
        and all(states(use.operation, KeepsHandles) for use in handle.uses)
    )


def states(op: Operation, trait: type[OpTrait]) -> bool:
    """As `has_trait`, which would say yes for an op that no dialect defines."""
    return op.get_trait(trait) is not None


class EndsWithBlock(OpTrait):
    """Its result has a destructor, which runs at the end of the op's block."""


class PipeSync(SideEffect):
    """A plain flag or barrier within one core. Fences and library calls are not."""


class BufferLock(SideEffect):
    """It takes or releases a buffer id."""


class CrossCoreSync(SideEffect):
    """It orders this core against others."""


class SignalsCores(CrossCoreSync):
    """It lets other cores go on."""


class WaitsForCores(CrossCoreSync):
    """It may hold this core, or one of its pipes, until another signals."""


class MemoryFence(SideEffect):
    """It completes or writes back the scalar unit's accesses to GM."""


class ServesSync(OpTrait):
    """A query for an event id or the kind of core, which goes with the last sync that uses it."""


@dataclass(frozen=True)
class OnPipe(OpTrait):
    """The pipe of the op's main instruction, or a function of the op and the chip that gives it."""

    rule: Pipe | Callable[[Any, Chip], Pipe | None]


def pipe_of(op: Operation, chip: Chip) -> Pipe | None:
    """None if it runs on no pipe or on several, or if only lowering can tell."""
    trait = op.get_trait(OnPipe)
    if trait is None:
        return None
    return trait.rule if isinstance(trait.rule, Pipe) else trait.rule(op, chip)
