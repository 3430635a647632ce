"""Tries the launches that break kernels, as far as an operator's host accepts them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isqrt
from typing import NamedTuple

import numpy as np

from ascendir.discovery.builds import Build
from ascendir.discovery.operators import Operator
from ascendir.host.calls import Rejected, Tensor
from ascendir.host.definition import Column
from ascendir.host.interp.values import Halt
from ascendir.operators.arrays import random_values
from ascendir.operators.host_findings import of_halt, of_tiling
from ascendir.operators.launching import Launcher
from ascendir.operators.planning import Plan, flags_for
from ascendir.operators.search import Failure, Search, Size
from ascendir.operators.variant import Variant
from ascendir.operators.wishes import Given, shape_text
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Note,
    Severity,
    Status,
    Witness,
    status_of,
)
from ascendir.report.summary import memory_object
from ascendir.sim.launch.request import Request
from ascendir.sim.results import Run

_ALIGNED, _UNALIGNED, _LARGE = Size(64, 256), Size(37, 1001), Size(2048, 2048)
_SIZES = {
    "aligned": _ALIGNED,
    "one element": Size(1, 1),
    "unaligned tails": _UNALIGNED,
    "fewer rows than cores": Size(3, 64),
    "large": _LARGE,
}
_MAX_DATA_ELEMENTS = 1 << 20
_MAX_INSTRUCTIONS = 12_000
_MAX_GIVEN_INSTRUCTIONS = 60_000
_TILE_LENGTHS = range(32, 1 << 17)
_BY_DATA = (
    Code.UNWRITTEN_OUTPUT,
    Code.OUT_OF_BOUNDS,
    Code.RACE,
    Code.BAD_OPERAND,
    Code.UNDEFINED_DATA,
)


class Trial(NamedTuple):
    case: str
    flags: Sequence[str]
    """Those that ask for it."""
    key: int
    blocks: int
    is_finished: bool
    cycles: float | None
    memory: dict[str, int]


@dataclass
class Launched:
    """A launch that ran to its end."""

    build: Build
    entry: str
    key: int
    blocks: int
    fields: Mapping[str, int | float]
    is_steered: bool
    findings: list[Finding] | None = None
    """Those of a proof with these fields, once one is made."""


@dataclass
class Trials:
    operator: Operator
    launcher: Launcher
    given: Given
    command: Sequence[str]
    """That which checks this operator, without shapes, types and attributes."""
    done: list[Trial] = field(default_factory=list[Trial])
    findings: list[Finding] = field(default_factory=list[Finding])
    launched: list[Launched] = field(default_factory=list[Launched])

    def __post_init__(self) -> None:
        self._search = Search(self.operator, self.given)
        self._swept: set[tuple[int, ...]] = set()

    def run(self, build: Build) -> None:
        """Types of the same widths are tiled alike, so only the first of those gets every size."""
        for column in filter(self.given.allows, build.columns):
            if (first := self._search.probe(column)) is None:
                continue
            widths = tuple(each.type.bits for each in column)
            if self.given.shapes:
                self._launch("given", build, first)
            elif widths in self._swept:
                self._at("unaligned tails", build, column, _UNALIGNED)
            else:
                self._swept.add(widths)
                self._sweep(build, column, first)

    def _sweep(self, build: Build, column: Column, first: Plan) -> None:
        plans = {case: self._at(case, build, column, size) for case, size in _SIZES.items()}
        if not any(plans.values()):
            self._launch("aligned", build, first)
        if (large := plans["large"]) and (tile := self._tile_length(build, large)):
            self._at("a tile and one more", build, column, Size(1, tile + 1))
            size = Size(large.tiling.blocks, tile + 1)
            self._at("a tile and one more on each core", build, column, size)

    def _tile_length(self, build: Build, plan: Plan) -> int | None:
        """The largest field that could be one."""
        try:
            fields = self.launcher.variant(build, plan.tiling).fields(plan.tiling).values()
        except FindingsError:
            return None
        numbers = (int(each[0]) for each in fields if each.size == 1 and each.dtype.kind in "iu")
        share = _LARGE.rows * _LARGE.columns // plan.tiling.blocks
        return max((n for n in numbers if n in _TILE_LENGTHS and n < share // 2), default=None)

    def _at(self, case: str, build: Build, column: Column, size: Size) -> Plan | None:
        """A host that ties rows to columns may still take a square of that size."""
        side = isqrt(size.rows * size.columns)
        side += size == _UNALIGNED and side % 2 == 0
        for each in dict.fromkeys((size, Size(side, side))):
            outcome = self._search.at(column, each)
            if isinstance(outcome, Plan):
                self._launch(case, build, outcome)
                return outcome
            if isinstance(outcome.cause, Halt):
                self._add_failure(column, outcome)
                break
        return None

    def _add_failure(self, column: Column, failure: Failure) -> None:
        assert isinstance(failure.cause, Halt)
        flags = flags_for(self.operator, column, failure.inputs, failure.attributes)
        self._add([of_halt(failure.cause, "the host")], flags, 1)

    def _add(self, findings: Sequence[Finding], flags: Sequence[str], blocks: int) -> None:
        parameters, shapes = self.operator.config.parameters, self.given.shapes.items()
        outputs = (f"--shape={n}={shape_text(s)}" for n, s in shapes if parameters[n].is_output)
        witness = Witness(self.operator.name, (), blocks, command=(*self.command, *flags, *outputs))
        for each in findings:
            if each.status > Status.FAULT and each.code is not Code.INTERNAL:
                severity = Severity.ERROR if shapes else Severity.REMARK
                message = f"a launch was not run: {each.message}"
                each = replace(each, message=message, severity=severity)
            elif each.severity is not Severity.REMARK:
                each = replace(each, witness=witness)
            self.findings.append(each)

    def _launch(self, case: str, build: Build, plan: Plan) -> None:
        inputs = plan.tensors[: sum(not p.is_output for p in self.operator.config.parameters)]
        findings, tiling = list(of_tiling(self.operator, plan.tiling)), plan.tiling
        flags = flags_for(self.operator, plan.column, inputs, plan.attributes)
        key, blocks = tiling.key, tiling.blocks
        try:
            variant = self.launcher.variant(build, tiling)
            run = self._run(variant, plan, inputs)
        except FindingsError as error:
            return self._add([*findings, *error.findings], flags, blocks)
        self._add([*findings, *self._as_evidence(run, variant, inputs)], flags, blocks)
        cycles = run.timing.cycles if run.timing else None
        self.done.append(Trial(case, flags, key, blocks, run.finished, cycles, memory_object(run)))
        if run.finished:
            fields = {n: v[0].item() for n, v in variant.fields(tiling).items() if v.size == 1}
            entry = self.launcher.entry_for(tiling)
            self.launched.append(Launched(build, entry, key, blocks, fields, variant.is_steered))

    def _run(self, variant: Variant, plan: Plan, inputs: Sequence[Tensor | None]) -> Run:
        has_data = all(each.size <= _MAX_DATA_ELEMENTS for each in plan.tensors if each)
        read = self.operator.host.toolkit.read_inputs
        contents = {
            n: np.frombuffer(t.data, np.uint8) if t.data and n in read else random_values(t, n)
            for n, t in enumerate(inputs)
            if t and (has_data or t.data)
        }
        # The host need not check how the other inputs fit the first, and our guess may not.
        unbounded = [n for n in range(1, len(inputs)) if n not in self.given.shapes]
        most = _MAX_GIVEN_INSTRUCTIONS if self.given.shapes else _MAX_INSTRUCTIONS
        request = Request(data=has_data, max_instructions=most)
        try:
            return variant.run(plan, contents, request, unbounded)
        except FindingsError as error:
            if not has_data or status_of(error.findings) <= Status.FAULT:
                raise
            return variant.run(plan, contents, replace(request, data=False), unbounded)

    def _as_evidence(
        self, run: Run, variant: Variant, inputs: Sequence[Tensor | None]
    ) -> Iterator[Finding]:
        """Our integers are all 0, so a kernel that follows them may rightly leave much out."""
        has_indices = variant.is_steered and any(each and each.type.is_integer for each in inputs)
        is_computed = any(each.has_computed_shape for each in self.operator.config.parameters)
        for each in run.findings:
            if each.code is Code.TRIP_LIMIT and self.given.shapes:
                message = "this launch is too long to simulate, so only its start was checked"
                yield Finding(Code.TRIP_LIMIT, message, each.position, severity=Severity.REMARK)
            if each.code is Code.TRIP_LIMIT or (is_computed and each.code is Code.UNWRITTEN_OUTPUT):
                continue
            if has_indices and each.status is Status.FAULT and each.code in _BY_DATA:
                note = Note("the integer inputs were all 0, which the operator may not expect")
                each = replace(each, severity=Severity.WARNING, notes=(*each.notes, note))
            yield each

    def explain_none(self, column: Column) -> None:
        """Says why no launch could be planned, if that is so."""
        if (failure := self._search.failure) is None or self.done or self.findings:
            return
        cause, is_asked = failure.cause, bool(self.given.shapes)
        hint = "the kernel is checked with its tiling's fields unknown"
        if isinstance(cause, Rejected):
            calls = (
                "no call with these shapes" if is_asked else "none of the shapes that were tried"
            )
            problem = f"the host accepts {calls}: {cause.reason}"
            hint = "give shapes that it accepts with --shape and --attr, or in ascendir.toml"
        elif is_asked:
            return self._add_failure(column, failure)
        elif failure.is_fault:
            problem = f"the host {cause.problem} on the shapes that were tried"
        else:
            problem = f"the tiling could not be evaluated: {cause.problem}"
        position = cause.position or self.operator.definition.position
        remark = Finding(Code.TILING, problem, position, (Note(hint),), Severity.REMARK)
        refusal = replace(remark, code=Code.INVALID_INPUT, severity=Severity.ERROR)
        self.findings.append(refusal if is_asked else remark)
