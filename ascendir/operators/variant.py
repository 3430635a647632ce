"""Runs one variant of an operator's kernel, with the arguments that a framework would pass."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ascendir.discovery.operators import Operator
from ascendir.frontend.kernels.variants import why_not_built
from ascendir.frontend.loading import SourceFile, load
from ascendir.frontend.parse.ctypes import ArrayType, size_of
from ascendir.host.calls import Tiling
from ascendir.host.definition import Presence
from ascendir.operators.planning import Plan
from ascendir.operators.wishes import in_place_of
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity
from ascendir.passes.lowering.ascendc.launch import SYSTEM_WORKSPACE
from ascendir.project.auto_sync_setting import naming_the_build
from ascendir.silencing import Silences
from ascendir.sim.checks.blanks import ACCUMULATION
from ascendir.sim.driver import Runnable
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.binding import kernel_position
from ascendir.sim.launch.buffer_uses import survey
from ascendir.sim.launch.liveness import read_parameters
from ascendir.sim.launch.parameters import Allocation, Parameter, Role
from ascendir.sim.launch.request import Request
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Run

_GARBAGE = 0x5B
"""As a float of any width, it is large and finite."""

Contents = Mapping[int, Array]
"""By the position of each tensor that has any."""


class Variant:
    """The tiling's fields are its arguments, so one translation serves all shapes."""

    def __init__(self, operator: Operator, source: SourceFile) -> None:
        loaded = load(source, for_run=True)
        (entry,), key = source.settings.entry, source.settings.tiling_key or 0
        if reason := why_not_built(loaded.units, entry, key):
            message = f"the host sets the tiling key {key}, which {reason}"
            note = Note("the build makes no kernel for it, so the launch fails")
            raise FindingsError(
                Finding(Code.TILING, message, operator.host.tiling_position, (note,))
            )
        module, options = loaded.translation.module, loaded.source.options
        self._operator, self._parameters = operator, operator.config.parameters
        self._layout, self._options = loaded.translation.layout, options
        self._silences = Silences(loaded.unit.texts)
        self._warnings = [*self._silences.warnings, *loaded.warnings]
        calls = {op.name for op in module.walk()}
        self._skips_system = "ascendc.get_user_workspace" in calls
        self._runnable = Runnable(module, Request(target=options.target, build=options))
        self._program = program = self._runnable.program
        self._has_server = "ascendc.regist_matmul_obj" in calls and len(program.functions) > 1
        self.position = kernel_position(program)
        self._read, usage = read_parameters(program), survey(program)
        self.is_steered = bool(usage.scalar_read) or usage.steers_by_data
        """Whether values in its tensors may decide what it touches."""
        own = [
            each
            for name, each in program.parameters.items()
            if name not in self._layout and each.contents is None
        ]
        passed = [n for n, p in enumerate(self._parameters) if p.presence is not Presence.VIRTUAL]
        has_shapes = any(each.has_computed_shape for each in self._parameters)
        if any(each.presence is Presence.DYNAMIC for each in self._parameters):
            raise self._gap("a list of tensors cannot be given to a run")
        if len(own) != len(passed) + has_shapes + 2 or not all(each.is_buffer for each in own):
            expected = f"{len(passed)} tensors, a workspace and a tiling"
            raise self._gap(f"the kernel takes {len(own)} arguments, and not {expected}")
        self._tensors = dict(zip(passed, own, strict=False))
        self._workspace, self._tiling = own[-2:]

    def _gap(self, problem: str) -> FindingsError:
        note = Note("ascend-run can still run the kernel's file, with each argument given")
        return FindingsError(Finding(Code.UNSUPPORTED, problem, self.position, (note,)))

    def run(
        self, plan: Plan, contents: Contents, request: Request, unbounded: Collection[int] = ()
    ) -> Run:
        """The buffers come back by position. An `unbounded` one is as large as the kernel needs."""
        args = self._of_tiling(plan.tiling) | {
            own.name: self._argument(n, plan, contents.get(n), n in {*unbounded, *plan.guessed})
            for n, own in self._tensors.items()
        }
        request = replace(request, args=args, expect={}, blocks=plan.tiling.blocks)
        run = self._runnable.run(request)
        findings = [*self._warnings, *self._lacks(plan.tiling)]
        findings += naming_the_build(self._confirmed(run, plan, request), self._options)
        names = {str(n): own.name for n, own in self._tensors.items()}
        return replace(
            run,
            findings=self._silences.remaining(findings, is_finished=run.finished),
            buffers={n: run.buffers[name] for n, name in names.items() if name in run.buffers},
            workspace=sum(plan.tiling.workspaces),
        )

    def _confirmed(self, run: Run, plan: Plan, request: Request) -> list[Finding]:
        """A use of unwritten memory is an error if other garbage changes the result.

        A kernel that accumulates may be meant for a caller who clears its output.
        """
        first = next((each for each in run.findings if each.code is Code.UNDEFINED_DATA), None)
        is_explained = any(
            each.code is Code.UNWRITTEN_OUTPUT or each.cause == ACCUMULATION
            for each in run.findings
        )
        if first is None or is_explained or not (run.finished and request.data):
            return run.findings
        other = self._runnable.run(replace(request, garbage=_GARBAGE, timeline=False))
        outputs = [
            own.name
            for n, own in self._tensors.items()
            if self._parameters[n].is_output and n not in plan.guessed and own.name in run.buffers
        ]
        if other.finished and all(
            run.buffers[name].tobytes() == other.buffers[name].tobytes() for name in outputs
        ):
            return run.findings
        note = Note("a second run, in which that memory held other bytes, ended otherwise")
        error = replace(first, severity=Severity.ERROR, notes=(*first.notes, note))
        return [error if each is first else each for each in run.findings]

    def fields(self, tiling: Tiling) -> dict[str, Array]:
        """Those that the kernel takes, cut out of the host's bytes."""
        found: dict[str, Array] = {}
        for name, (start, kind) in self._layout.items():
            parameter, size = self._program.parameters.get(name), size_of(kind) or 0
            if parameter and (isinstance(kind, ArrayType) or not parameter.is_buffer):
                data = tiling.data[start : start + size].ljust(size, b"\0")
                found[name] = np.frombuffer(data, dtype_of(parameter.type))
        return found

    def _lacks(self, tiling: Tiling) -> Iterator[Finding]:
        read = {name: start for name, (start, _) in self._layout.items() if name in self._read}
        position, size = self._operator.host.tiling_position, len(tiling.data)
        if self._has_server and not any(tiling.workspaces):
            message = "the host asks for no workspace, and Matmul's cores talk through it"
            note = Note("add GetLibApiWorkSpaceSize() to GetWorkspaceSizes(1)[0]")
            yield Finding(Code.TILING, message, position, (note,))
        if beyond := [name for name, start in read.items() if start >= size]:
            message = f"the host gives {size} bytes of tiling, and {beyond[0]} lies beyond those"
            note = Note("call SetDataSize, and use one struct on both sides")
            yield Finding(Code.TILING, message, position, (note,))
        elif unset := [name for name, start in read.items() if not tiling.written[start]]:
            message = f"the kernel may read {', '.join(unset[:5])}, which the host never sets"
            note = Note("the run goes on as if it were 0")
            yield Finding(Code.TILING, message, position, (note,), Severity.WARNING)

    def _of_tiling(self, tiling: Tiling) -> dict[str, Any]:
        # The build's wrapper passes on what follows the library's part.
        size = sum(tiling.workspaces[:1]) - (0 if self._skips_system else SYSTEM_WORKSPACE)
        data = np.frombuffer(tiling.data, np.uint8)
        return {
            **self.fields(tiling),
            self._workspace.name: Allocation(Role.WORKSPACE, max(size, 0)),
            self._tiling.name: Allocation(Role.INPUT, data.size, 1, data),
        }

    def _argument(self, n: int, plan: Plan, contents: Array | None, is_unbounded: bool) -> object:
        parameter, tensor = self._parameters[n], plan.tensors[n]
        if (shared := in_place_of(self._parameters, n)) is not None and shared in self._tensors:
            return f"@{self._tensors[shared].name}"
        if tensor is None:
            return Allocation(Role.ABSENT)
        if is_unbounded:
            return _repeated(contents, self._tensors[n])
        is_blank = parameter.is_output and not parameter.is_initialized and contents is None
        role = Role.OUTPUT if is_blank else Role.INPUT
        return Allocation(role, tensor.bytes, -(-tensor.type.bits // 8), contents)


def _repeated(contents: Array | None, parameter: Parameter) -> list[float]:
    """In the type that the kernel uses the buffer in."""
    dtype = dtype_of(parameter.type)
    data = b"" if contents is None else contents.tobytes()[:1024]
    return np.frombuffer(data * dtype.itemsize or bytes(dtype.itemsize), dtype).tolist()
