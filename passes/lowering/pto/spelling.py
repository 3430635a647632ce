"""How PTO writes flags and barriers."""

from collections.abc import Sequence
from functools import cached_property

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascendir.dialects import aicore, pto
from ascendir.dialects.aicore import Index
from ascendir.dialects.target import Core, Pipe
from ascendir.passes.lowering import Lowered
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.lowering.pto.explicit_cores import make_cores_explicit, section_of
from ascendir.passes.lowering.pto.first_subblock import keep_to_first_vector_core
from ascendir.passes.lowering.pto.sections import core_of, implied_cores


class PTOSpelling:
    closes = True

    def __init__(self, module: ModuleOp) -> None:
        self._module = module

    @cached_property
    def _graph(self) -> CallGraph:
        return CallGraph(self._module)

    @cached_property
    def _shared_kernels(self) -> list[Operation]:
        """Those that both kinds of core may run, each skipping the other's parts."""
        graph = self._graph
        return [
            kernel
            for kernel in graph.kernels
            if implied_cores(kernel, graph)
            or any(
                isinstance(op, pto.SectionOp) or (core_of(op, graph) and not pto.only_core(kernel))
                for op in graph.reachable_ops(kernel)
            )
        ]

    def flag(self, raises: bool, source: Pipe, destination: Pipe, flag_id: Index) -> Operation:
        if isinstance(flag_id, int):
            return (pto.SetFlagOp if raises else pto.WaitFlagOp)(source, destination, flag_id)
        return (pto.SetFlagDynOp if raises else pto.WaitFlagDynOp)(source, destination, flag_id)

    def barrier(self, pipe: Pipe) -> Operation:
        return pto.BarrierOp(pipe)

    def signal(self, pipe: Pipe, number: int) -> Operation:
        return pto.SyncSetOp(pipe, number)

    def wait(self, number: int) -> Operation:
        """It holds all issue, whichever pipe it names."""
        return pto.SyncWaitOp(Pipe.MTE2, number)

    def flush(self) -> Operation:
        return pto.CacheInvalidOp()

    def is_section(self, op: Operation) -> bool:
        return isinstance(op, pto.SectionOp)

    def has_base_address(self, kernel: FuncOp) -> bool:
        return any(isinstance(op, pto.SetFftsOp) for op in kernel.walk())

    def keep_to_first_vector_core(self, kernel: FuncOp) -> None:
        keep_to_first_vector_core(kernel, CallGraph(self._module))

    def for_core(
        self, ops: list[Operation], core: Core, surroundings: Sequence[Operation]
    ) -> list[Operation]:
        *inner, kernel = surroundings
        if kernel not in self._shared_kernels or any(map(pto.only_core, inner)):
            return ops
        assert isinstance(kernel, FuncOp)
        if any(op in implied_cores(kernel, self._graph) for op in inner):
            return ops
        return [section_of(core, ops)]

    def name_cores(self, lowered: Lowered) -> None:
        """Once sync is written: say which core runs it, as PTOAS demands."""
        programs: dict[FuncOp, set[Core]] = {}
        for function in lowered.module.ops:
            kernel = lowered.origins[function].op
            assert isinstance(function, FuncOp) and isinstance(kernel, FuncOp)
            programs.setdefault(kernel, set()).add(aicore.core_of(function))
        make_cores_explicit(CallGraph(self._module), programs)
