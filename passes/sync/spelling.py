"""How each source dialect writes flags and barriers. The planner knows none of them."""

from collections.abc import Sequence
from typing import Protocol

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Core, Pipe


class Spelling(Protocol):
    def flag(self, raises: bool, source: Pipe, destination: Pipe, flag_id: Index) -> Operation: ...

    def barrier(self, pipe: Pipe) -> Operation: ...

    def for_core(
        self, ops: list[Operation], core: Core, surroundings: Sequence[Operation]
    ) -> list[Operation]:
        """Keep ops from the other kind of core, among these ops, the kernel's function last."""
        ...


class _AICoreSpelling:
    def flag(self, raises: bool, source: Pipe, destination: Pipe, flag_id: Index) -> Operation:
        return (aicore.SetFlagOp if raises else aicore.WaitFlagOp).of(source, destination, flag_id)

    def barrier(self, pipe: Pipe) -> Operation:
        return aicore.BarrierOp.of(pipe)

    def for_core(
        self, ops: list[Operation], core: Core, surroundings: Sequence[Operation]
    ) -> list[Operation]:
        return ops


class _PTOSpelling:
    def __init__(self) -> None:
        self._has_sections: dict[Operation, bool] = {}

    def flag(self, raises: bool, source: Pipe, destination: Pipe, flag_id: Index) -> Operation:
        if isinstance(flag_id, int):
            return (pto.SetFlagOp if raises else pto.WaitFlagOp)(source, destination, flag_id)
        return (pto.SetFlagDynOp if raises else pto.WaitFlagDynOp)(source, destination, flag_id)

    def barrier(self, pipe: Pipe) -> Operation:
        return pto.BarrierOp(pipe)

    def for_core(
        self, ops: list[Operation], core: Core, surroundings: Sequence[Operation]
    ) -> list[Operation]:
        kernel = surroundings[-1]
        if kernel not in self._has_sections:
            self._has_sections[kernel] = any(isinstance(op, pto.SectionOp) for op in kernel.walk())
        if not self._has_sections[kernel] or any(
            isinstance(s, pto.SectionOp) for s in surroundings
        ):
            return ops
        section = pto.SectionCubeOp if core is Core.CUBE else pto.SectionVectorOp
        return [section.create(regions=[Region(Block(ops))])]


def spelling_of(module: ModuleOp) -> Spelling:
    is_lowered = any(aicore.CORE in op.attributes for op in module.ops)
    return _AICoreSpelling() if is_lowered else _PTOSpelling()
