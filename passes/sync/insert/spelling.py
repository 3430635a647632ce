"""How each source dialect writes flags and barriers. The planner knows none of them."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascendir.dialects import aicore
from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.lowering import Lowered, is_ascendc, is_pto_cpp


class Spelling(Protocol):
    closes: bool
    """Whether a kernel is to end with a barrier on all pipes."""

    def flag(self, raises: bool, source: Pipe, destination: Pipe, flag_id: Index) -> Operation: ...

    def barrier(self, pipe: Pipe) -> Operation: ...

    def for_core(
        self, ops: list[Operation], core: Core, surroundings: Sequence[Operation]
    ) -> list[Operation]:
        """Keep ops from the other kind of core, among these ops, the kernel's function last."""
        ...


@runtime_checkable
class NamesCores(Protocol):
    """The spelling of a dialect in which a kernel may leave its kind of core to be inferred."""

    def name_cores(self, lowered: Lowered) -> None: ...


@runtime_checkable
class JoinsHalves(Spelling, Protocol):
    """The spelling of a dialect in which one text holds the work of both kinds of core."""

    def signal(self, pipe: Pipe, number: int) -> Operation: ...

    def wait(self, number: int) -> Operation: ...

    def flush(self) -> Operation: ...

    def is_section(self, op: Operation) -> bool: ...

    def has_base_address(self, kernel: FuncOp) -> bool:
        """Whether it tells the core where the flags between cores are kept."""
        ...

    def keep_to_first_vector_core(self, kernel: FuncOp) -> None: ...


class _AICoreSpelling:
    closes = True

    def flag(self, raises: bool, source: Pipe, destination: Pipe, flag_id: Index) -> Operation:
        return (aicore.SetFlagOp if raises else aicore.WaitFlagOp)(source, destination, flag_id)

    def barrier(self, pipe: Pipe) -> Operation:
        return aicore.BarrierOp(pipe)

    def for_core(
        self, ops: list[Operation], core: Core, surroundings: Sequence[Operation]
    ) -> list[Operation]:
        return ops


def spelling_of(module: ModuleOp) -> Spelling:
    if any(aicore.CORE in op.attributes for op in module.ops):
        return _AICoreSpelling()
    if is_pto_cpp(module):
        from ascendir.passes.lowering.tile_kernels import TileKernelSpelling

        return TileKernelSpelling(module)
    if is_ascendc(module):
        from ascendir.passes.lowering.ascendc.spelling import AscendCSpelling

        return AscendCSpelling(module)
    from ascendir.passes.lowering.pto.spelling import PTOSpelling

    return PTOSpelling(module)
