"""Launches an operator's kernel on the simulator, with the arguments that a framework would pass."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ascendir.discovery.builds import Build, Discovery
from ascendir.discovery.operators import Operator
from ascendir.frontend.loading import SourceFile, load
from ascendir.frontend.parse.ctypes import ArrayType, size_of
from ascendir.host.calls import Tensor, Tiling
from ascendir.host.definition import Presence
from ascendir.operators.planning import Plan
from ascendir.operators.wishes import in_place_of
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity
from ascendir.passes.lowering.ascendc.launch import SYSTEM_WORKSPACE
from ascendir.passes.options import BuildOptions
from ascendir.project.auto_sync_setting import naming_the_build
from ascendir.project.layout import kernels_in
from ascendir.silencing import Silences
from ascendir.sim.driver import Runnable
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.binding import kernel_position
from ascendir.sim.launch.buffer_uses import survey
from ascendir.sim.launch.liveness import read_parameters
from ascendir.sim.launch.parameters import Allocation, Parameter, Role
from ascendir.sim.launch.request import Request
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Run

MAX_BLOCKS = 65535
_GARBAGE = 0x5B
"""As a float of any width, it is large and finite."""

Contents = Mapping[int, Array]
"""By the position of each tensor that has any."""


class Launcher:
    """It translates each variant once, with the tiling's fields as arguments."""

    def __init__(self, operator: Operator, path: str, text: str, discovery: Discovery[Any]) -> None:
        self._operator, self._path, self._text, self._discovery = operator, path, text, discovery
        self._variants: dict[tuple[object, ...], Variant | FindingsError] = {}

    def entry_for(self, tiling: Tiling) -> str:
        assert self._operator.file is not None
        names = list(kernels_in(self._operator.file))
        name = next(
            (each for each in self._operator.entries if each in names),
            (names or self._operator.entries)[0],
        )
        arguments = ", ".join(map(str, (tiling.template_arguments or {}).values()))
        return f"{name}<{arguments}>" if arguments else name

    def variant(self, build: Build, tiling: Tiling) -> "Variant":
        if problem := _problem_of(tiling):
            raise FindingsError(
                Finding(Code.TILING, f"the host {problem}", self._operator.host.tiling_position)
            )
        if (known := self._variants.get(key := (build.choice, tiling.key))) is None:
            try:
                with self._discovery.blamed(build):
                    settings = replace(
                        build.settings, entry=(self.entry_for(tiling),), tiling_key=tiling.key
                    )
                    known = Variant(
                        self._operator,
                        SourceFile(self._path, self._text, settings, self._discovery.options),
                    )
            except FindingsError as error:
                known = error
            self._variants[key] = known
        if isinstance(known, FindingsError):
            raise known
        return known


def _problem_of(tiling: Tiling) -> str | None:
    if not 0 < tiling.blocks <= MAX_BLOCKS:
        return f"asks for {tiling.blocks} blocks, and a launch takes 1 to {MAX_BLOCKS}"
    if tiling.template_arguments is None:
        return f"sets the tiling key {tiling.key}, which stands for no arguments that ASCENDC_TPL_ARGS_DECL declares"
    return None


class Variant:
    def __init__(self, operator: Operator, source: SourceFile) -> None:
        loaded = load(source, for_run=True)
        self._operator, self._layout, self._warnings = (
            operator,
            loaded.translation.layout,
            loaded.warnings,
        )
        self._silences = Silences(loaded.unit.texts)
        self._options: BuildOptions = loaded.source.options
        self._skips_system = _calls_get_user_workspace(loaded.translation.module)
        self._runnable = Runnable(
            loaded.translation.module, Request(target=self._options.target, build=self._options)
        )
        self._program = program = self._runnable.program
        self._read = read_parameters(program)
        usage = survey(program)
        self.is_steered = bool(usage.scalar_read) or usage.steers_by_data
        """Whether values in its tensors may decide what it touches."""
        own = [
            p
            for name, p in program.parameters.items()
            if name not in self._layout and p.contents is None
        ]
        passed = [
            n
            for n, p in enumerate(operator.config.parameters)
            if p.presence is not Presence.VIRTUAL
        ]
        has_shapes = any(each.has_computed_shape for each in operator.config.parameters)
        if any(each.presence is Presence.DYNAMIC for each in operator.config.parameters):
            raise self._gap("a list of tensors cannot be given to a run")
        if len(own) != len(passed) + has_shapes + 2 or not all(each.is_buffer for each in own):
            raise self._gap(
                f"the kernel takes {len(own)} arguments, and not {len(passed)} tensors, a workspace and a tiling"
            )
        self._tensors = dict(zip(passed, own, strict=False))
        self._workspace, self._tiling = own[-2:]

    def _gap(self, problem: str) -> FindingsError:
        note = Note("ascend-run can still run the kernel's file, with each argument given")
        return FindingsError(
            Finding(Code.UNSUPPORTED, problem, kernel_position(self._program), (note,))
        )

    def run(
        self, plan: Plan, contents: Contents, request: Request, unbounded: Collection[int] = ()
    ) -> Run:
        """The buffers come back by position. An `unbounded` one is as large as the kernel needs."""
        findings = list(self._unset_fields(plan.tiling))
        args = {
            **self._of_tiling(plan.tiling),
            **self._of_tensors(plan, contents, {*unbounded, *plan.guessed}),
        }
        request = replace(request, args=args, expect={}, blocks=plan.tiling.blocks)
        run = self._runnable.run(request)
        findings += naming_the_build(self._confirmed(run, plan, request), self._options)
        findings = [*self._silences.warnings, *self._warnings, *findings]
        buffers = {
            str(n): run.buffers[p.name] for n, p in self._tensors.items() if p.name in run.buffers
        }
        findings = self._silences.remaining(findings, is_finished=run.finished)
        return replace(
            run, findings=findings, buffers=buffers, workspace=sum(plan.tiling.workspaces)
        )

    def _confirmed(self, run: Run, plan: Plan, request: Request) -> list[Finding]:
        """What seems to rest on unwritten memory is an error if other garbage changes the result."""
        if not (
            run.finished
            and request.data
            and any(f.code is Code.UNDEFINED_DATA for f in run.findings)
        ):
            return run.findings
        other = self._runnable.run(replace(request, garbage=_GARBAGE, timeline=False))
        parameters = self._operator.config.parameters
        outputs = [
            p.name
            for n, p in self._tensors.items()
            if parameters[n].is_output and n not in plan.guessed
        ]
        if other.finished and all(
            np.array_equal(run.buffers[n].view(np.uint8), other.buffers[n].view(np.uint8))
            for n in outputs
        ):
            return run.findings
        if any(f.code is Code.UNWRITTEN_OUTPUT or "accumulates" in f.message for f in run.findings):
            return run.findings
        note = Note("a second run, in which that memory held other bytes, ended otherwise")
        first = next(f for f in run.findings if f.code is Code.UNDEFINED_DATA)
        return [
            replace(f, severity=Severity.ERROR, notes=(*f.notes, note)) if f is first else f
            for f in run.findings
        ]

    def fields(self, tiling: Tiling) -> dict[str, Array]:
        """Those that the kernel takes, cut out of the host's bytes."""
        found: dict[str, Array] = {}
        for name, (start, kind) in self._layout.items():
            if (parameter := self._program.parameters.get(name)) is not None:
                size = size_of(kind) or 0
                if isinstance(kind, ArrayType) or not parameter.is_buffer:
                    found[name] = np.frombuffer(
                        tiling.data[start : start + size].ljust(size, b"\0"),
                        dtype_of(parameter.type),
                    )
        return found

    def _unset_fields(self, tiling: Tiling) -> Iterator[Finding]:
        read = {n: start for n, (start, _) in self._layout.items() if n in self._read}
        position = self._operator.host.tiling_position
        if beyond := [name for name, start in read.items() if start >= len(tiling.data)]:
            message = f"the host gives {len(tiling.data)} bytes of tiling, and the kernel reads {beyond[0]} beyond those"
            yield Finding(
                Code.TILING,
                message,
                position,
                (Note("call SetDataSize, and use one struct on both sides"),),
            )
        elif unset := [name for name, start in read.items() if not tiling.written[start]]:
            message = f"the kernel may read {', '.join(unset[:5])}, which the host never sets"
            yield Finding(
                Code.TILING,
                message,
                position,
                (Note("the run goes on as if it were 0"),),
                Severity.WARNING,
            )

    def _of_tiling(self, tiling: Tiling) -> dict[str, Any]:
        # The build's wrapper passes on what follows the library's part.
        size = sum(tiling.workspaces[:1]) - (0 if self._skips_system else SYSTEM_WORKSPACE)
        return {
            **self.fields(tiling),
            self._workspace.name: Allocation(Role.WORKSPACE, max(size, 0)),
            self._tiling.name: Allocation(
                Role.INPUT, len(tiling.data), 1, np.frombuffer(tiling.data, np.uint8)
            ),
        }

    def _of_tensors(
        self, plan: Plan, contents: Contents, unbounded: Collection[int]
    ) -> dict[str, Any]:
        parameters, args = self._operator.config.parameters, dict[str, Any]()
        for n, own in self._tensors.items():
            tensor, shared = plan.tensors[n], in_place_of(parameters, n)
            if shared in self._tensors and shared is not None:
                args[own.name] = f"@{self._tensors[shared].name}"
            elif tensor is None:
                args[own.name] = Allocation(Role.ABSENT)
            elif n in unbounded:
                args[own.name] = _repeated(contents.get(n), own)
            else:
                is_blank = (
                    parameters[n].is_output
                    and not parameters[n].is_initialized
                    and n not in contents
                )
                args[own.name] = _allocation(tensor, contents.get(n), is_blank)
        return args


def _allocation(tensor: Tensor, contents: Array | None, is_blank: bool) -> Allocation:
    return Allocation(
        Role.OUTPUT if is_blank else Role.INPUT, tensor.bytes, -(-tensor.type.bits // 8), contents
    )


def _repeated(contents: Array | None, parameter: Parameter) -> list[float]:
    """In the type that the kernel uses the buffer in."""
    dtype = dtype_of(parameter.type)
    data = b"" if contents is None else contents.tobytes()[:1024]
    return np.frombuffer(data * dtype.itemsize or bytes(dtype.itemsize), dtype).tolist()


def _calls_get_user_workspace(module: ModuleOp) -> bool:
    return any(op.name == "ascendc.get_user_workspace" for op in module.walk())
