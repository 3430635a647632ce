"""Tries the launches that break kernels, as far as an operator's host accepts them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ascendir.discovery.builds import Build
from ascendir.discovery.operators import Operator
from ascendir.failures import only_findings
from ascendir.host.calls import Rejected, Tensor
from ascendir.host.definition import Column
from ascendir.host.interp.values import Halt
from ascendir.operators.arrays import filled, random_values
from ascendir.operators.guesses import Size
from ascendir.operators.host_findings import of_halt, of_tiling
from ascendir.operators.launching import Launcher
from ascendir.operators.planning import Plan, flags_for
from ascendir.operators.search import Failure, Search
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
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Run

_UNALIGNED, _SMALL_UNALIGNED, _LARGE = Size(37, 1001), Size(5, 35), Size(2048, 2048)
_SIZES = {
    "aligned": Size(64, 256),
    "one element": Size(1, 1),
    "unaligned tails": _UNALIGNED,
    "fewer rows than cores": Size(3, 64),
    "rows longer than UB": Size(2, 100_003),
    "large": _LARGE,
}
_MAX_DATA_ELEMENTS, _MAX_DATA_WORKSPACE = 1 << 20, 256 << 20
_MAX_INSTRUCTIONS = 12_000
_MAX_GIVEN_INSTRUCTIONS = 60_000
_TILE_LENGTHS = range(32, 1 << 17)
_BY_DATA = (Code.UNWRITTEN_OUTPUT, Code.OUT_OF_BOUNDS, Code.BAD_OPERAND, Code.UNDEFINED_DATA)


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
    """A launch that ran to its end, or until it was cut off."""

    build: Build
    entry: str
    key: int
    blocks: int
    fields: Mapping[str, int | float]
    is_steered: bool
    witness: Witness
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
    cut_off: list[Launched] = field(default_factory=list[Launched])

    def __post_init__(self) -> None:
        self._search = Search(self.operator, self.given)
        self._swept: set[tuple[int, ...]] = set()
        self._log: list[Note] = []

    def run(self, build: Build) -> None:
        """Types of the same widths are tiled alike, so only the first of those gets every size."""
        for column in filter(self.given.allows, build.columns):
            if (first := self._search.probe(column)) is None:
                continue
            widths, count = tuple(each.type.bits for each in column), len(self.done)
            is_new = widths not in self._swept
            self._swept.add(widths)
            if not self.given.shapes:
                self._sweep(build, column, _SIZES if is_new else {"unaligned tails": _UNALIGNED})
            if len(self.done) == count:
                self._launch("given" if self.given.shapes else "small", build, first)
            for each in self._search.without_optional(column) if is_new else ():
                self._take("without optional inputs", build, column, each)

    def _sweep(self, build: Build, column: Column, sizes: Mapping[str, Size]) -> None:
        def at(case: str, size: Size) -> Plan | None:
            return self._take(case, build, column, self._search.at(column, size))

        for case, size in sizes.items():
            if (plan := at(case, size)) is None:
                continue
            if size == _UNALIGNED and not (self.done and self.done[-1].is_finished):
                at("small unaligned tails", _SMALL_UNALIGNED)
            if size == _LARGE and (tile := self._tile_length(build, plan)):
                at("a tile and one more", Size(1, tile + 1))
                at("a tile and one more on each core", Size(plan.tiling.blocks, tile + 1))

    def _tile_length(self, build: Build, plan: Plan) -> int | None:
        """The largest field that could be one."""
        try:
            fields = self.launcher.variant(build, plan.tiling).fields(plan.tiling).values()
        except FindingsError:
            return None
        numbers = (int(each[0]) for each in fields if each.size == 1 and each.dtype.kind in "iu")
        share = _LARGE.rows * _LARGE.columns // plan.tiling.blocks
        return max((n for n in numbers if n in _TILE_LENGTHS and n < share // 2), default=None)

    def _take(self, case: str, build: Build, column: Column, call: Plan | Failure) -> Plan | None:
        if isinstance(call, Plan):
            self._launch(case, build, call)
            return call
        if isinstance(call.cause, Halt):
            self._add_failure(column, call)
        else:
            self._log.append(Note(f"{case}: refused: {call.cause.reason}", call.cause.position))
        return None

    def explanation(self) -> Iterator[Finding]:
        if self._log:
            message, position = "these launches were tried", self.operator.host.tiling_position
            yield Finding(Code.TILING, message, position, tuple(self._log), Severity.REMARK)

    def _add_failure(self, column: Column, failure: Failure) -> None:
        assert isinstance(failure.cause, Halt)
        self._add([of_halt(failure.cause, "the host")], column, failure, 1)

    def _witness(self, column: Column, call: Plan | Failure, blocks: int) -> Witness:
        """A shape that is only the first guess stays out of the witness, since it may be wrong."""
        parameters, shapes = self.operator.config.parameters, self.given.shapes.items()
        first = next((each.shape for each in call.inputs[:1] if each), None)
        stated = [
            None if n and t and t.shape == first and n not in self.given.shapes else t
            for n, t in enumerate(call.inputs)
        ]
        flags = flags_for(self.operator, column, stated, call.attributes)
        outputs = (f"--shape={n}={shape_text(s)}" for n, s in shapes if parameters[n].is_output)
        return Witness(self.operator.name, (), blocks, command=(*self.command, *flags, *outputs))

    def _add(
        self, findings: Sequence[Finding], column: Column, call: Plan | Failure, blocks: int
    ) -> None:
        witness = self._witness(column, call, blocks)
        for each in findings:
            if each.status > Status.FAULT and each.code is not Code.INTERNAL:
                severity = Severity.ERROR if self.given.shapes else Severity.REMARK
                message = f"a launch was not run: {each.message}"
                each = replace(each, message=message, severity=severity)
            elif each.severity is not Severity.REMARK:
                each = replace(each, witness=witness)
            self.findings.append(each)

    def _launch(self, case: str, build: Build, plan: Plan) -> None:
        findings, tiling = list(of_tiling(self.operator, plan.tiling)), plan.tiling
        flags = flags_for(self.operator, plan.column, plan.inputs, plan.attributes)
        key, blocks = tiling.key, tiling.blocks
        self._log.append(Note(f"{case}: {' '.join(flags)}, with the key {key} on {blocks} blocks"))
        try:
            with only_findings(self.operator.name):
                variant = self.launcher.variant(build, tiling)
                run = self._run(variant, plan)
                findings += self._as_evidence(run, variant, plan)
        except FindingsError as error:
            return self._add([*findings, *error.findings], plan.column, plan, blocks)
        self._add(findings, plan.column, plan, blocks)
        cycles = run.timing.cycles if run.timing else None
        self.done.append(Trial(case, flags, key, blocks, run.finished, cycles, memory_object(run)))
        if run.finished or any(each.code is Code.TRIP_LIMIT for each in run.findings):
            fields = {n: v[0].item() for n, v in variant.fields(tiling).items() if v.size == 1}
            entry, witness = (
                self.launcher.entry_for(tiling),
                self._witness(plan.column, plan, blocks),
            )
            launched = Launched(build, entry, key, blocks, fields, variant.is_steered, witness)
            (self.launched if run.finished else self.cut_off).append(launched)

    def _run(self, variant: Variant, plan: Plan, integers: Sequence[int] = (0,)) -> Run:
        def values(n: int, tensor: Tensor) -> Array:
            if tensor.data and n in self.operator.host.toolkit.read_inputs:
                return np.frombuffer(tensor.data, np.uint8)
            is_integer = tensor.type.is_integer
            return filled(tensor, np.array(integers)) if is_integer else random_values(tensor, n)

        has_data = _has_data(plan)
        inputs = {n: each for n, each in enumerate(plan.inputs) if each}
        contents = {n: values(n, each) for n, each in inputs.items() if has_data or each.data}
        # The host need not check how the other inputs fit the first, and our guess may not.
        unbounded = inputs.keys() - {0, *self.given.shapes}
        most = _MAX_GIVEN_INSTRUCTIONS if self.given.shapes else _MAX_INSTRUCTIONS
        request = Request(data=has_data, max_instructions=most)
        try:
            return variant.run(plan, contents, request, unbounded)
        except FindingsError as error:
            if not has_data or status_of(error.findings) <= Status.FAULT:
                raise
            return variant.run(plan, contents, replace(request, data=False), unbounded)

    def _as_evidence(self, run: Run, variant: Variant, plan: Plan) -> Iterator[Finding]:
        is_computed = any(each.has_computed_shape for each in self.operator.config.parameters)
        with_others = cache(lambda: self._run(variant, plan, (1, 0)).findings)
        for each in run.findings:
            if each.code is Code.TRIP_LIMIT and self.given.shapes:
                message = "this launch is too long to simulate, so only its start was checked"
                yield Finding(Code.TRIP_LIMIT, message, each.position, severity=Severity.REMARK)
            if each.code is Code.TRIP_LIMIT or (is_computed and each.code is Code.UNWRITTEN_OUTPUT):
                continue
            if each.status is Status.FAULT and (
                why := self._doubt(each, variant, plan, with_others)
            ):
                notes = *each.notes, Note(why)
                each = replace(each, severity=Severity.WARNING, notes=notes, is_unconfirmed=True)
            yield each

    def _doubt(
        self, fault: Finding, variant: Variant, plan: Plan, with_others: Callable[[], list[Finding]]
    ) -> str | None:
        """Why the operator may not be meant for this call, although its host takes it."""
        guessed = [
            each.name
            for each in self.operator.definition.attributes
            if each.kind == "int"
            and each.default is None
            and each.name not in self.given.attributes
        ]
        if guessed and fault.code is not Code.TILING:
            return f"nothing states {' or '.join(guessed)}: give a real value with --attr"
        if variant.is_steered and any(each and each.type.is_integer for each in plan.inputs):
            is_same = fault.code in _BY_DATA and _has_data(plan) and fault in with_others()
            if fault.code in (*_BY_DATA, Code.RACE) and not is_same:
                return "the integer inputs were all 0, which the operator may not expect"
        return None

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


def _has_data(plan: Plan) -> bool:
    is_small = all(each.size <= _MAX_DATA_ELEMENTS for each in plan.tensors if each)
    return is_small and sum(plan.tiling.workspaces) <= _MAX_DATA_WORKSPACE
