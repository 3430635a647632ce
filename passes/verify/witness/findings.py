"""Turns the candidates of a kernel into errors with their witnesses, and into warnings."""

import shlex
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import IntegerAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.utils.hints import isa

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.aicore.functions import is_extent
from ascendir.dialects.location import name_of, position_of
from ascendir.dialects.target import Core
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.polynomial import ONE
from ascendir.passes.analysis.tree import Access
from ascendir.passes.diagnostics import Code, Finding, Note, Severity, Witness
from ascendir.passes.verify.races import OF_DOUBT, is_open_by_value
from ascendir.passes.verify.reporting import Candidate, cause_of
from ascendir.passes.verify.witness.execution import fault_of
from ascendir.passes.verify.witness.search import Search, Shown
from ascendir.passes.verify.witness.tilings import only_size
from ascendir.passes.verify.witness.trace import Fault, Trace
from ascendir.passes.verify.witness.unknowns import Unknowns, place_of

NOT_SHOWN = Note("no launch was found that shows this, and it could not be ruled out")
_MOST_NEEDS = 4
_PLAIN_NAMES = {"memref.load": "the load", "aicore.undefined": "the unset variable"}


def judged(analysis: Analysis, candidates: Sequence[Candidate]) -> list[Finding]:
    """One finding for each candidate, in their order."""
    unknowns = Unknowns(analysis.kernel)
    shown = Search(unknowns, candidates, _subblocks(analysis)).run()
    return _findings(analysis, unknowns, candidates, shown)


def shown_by_size(analysis: Analysis, warnings: Sequence[Candidate]) -> list[Finding]:
    """One finding for each. An overlap that rests on nothing but the size of the work is tried.

    One that rests on a second value stays a doubt, since the host may keep the two in step.
    """
    errors: dict[Hashable, Finding] = {}
    if races := [each for each in warnings if each.race and is_open_by_value(each.race)]:
        unknowns = Unknowns(analysis.kernel)
        sizes = {fault_of(each): size for each in races if (size := only_size(each, unknowns))}
        tried = [_as_race(each) for each in races if fault_of(each) in sizes]
        shown = Search(unknowns, tried, _subblocks(analysis)).run_sizes(sizes.values())
        for candidate, finding in zip(
            tried, _findings(analysis, unknowns, tried, shown), strict=True
        ):
            if finding.severity is Severity.ERROR:
                errors[fault_of(candidate)._replace(code=Code.POSSIBLE_RACE)] = finding
    return [errors.get(fault_of(c)) or replace(c.finding, cause=cause_of(c)) for c in warnings]


def _as_race(candidate: Candidate) -> Candidate:
    finding = candidate.finding
    notes = tuple(each for each in finding.notes if not each.message.startswith(OF_DOUBT))
    sure = replace(finding, code=Code.RACE, severity=Severity.ERROR, notes=notes)
    return candidate._replace(finding=sure)


def _subblocks(analysis: Analysis) -> int:
    attributes = analysis.kernel.function.attributes
    is_pair = len(_program(analysis)) > 1 and aicore.FIRST_SUBBLOCK_ONLY not in attributes
    return 2 if is_pair and analysis.kernel.core is Core.VECTOR else 1


def _findings(
    analysis: Analysis,
    unknowns: Unknowns,
    candidates: Sequence[Candidate],
    shown: Mapping[Fault, Shown],
) -> list[Finding]:
    program = _program(analysis)
    causes = {fault_of(each): cause_of(each) for each in candidates}

    def finding_of(candidate: Candidate) -> Finding:
        finding, cause = candidate.finding, causes[fault := fault_of(candidate)]
        if fault not in shown:
            return as_warning(finding, cause, NOT_SHOWN)
        trace, doubt, _ = shown[fault]
        _, _, numbers, behind = trace.sightings[fault]
        if candidate.with_numbers and numbers:
            finding = candidate.with_numbers(*numbers)
        needs = list(needs_of(trace, unknowns, analysis))
        if behind:
            needs.append(Note("a run stops before it, here", position_of(behind.op)))
        witness = replace(witness_of(trace, unknowns, analysis, program), is_complete=not needs)
        finding = replace(finding, notes=(*finding.notes, *needs), witness=witness, cause=cause)
        if behind and behind.fault:
            # No run shows it until the other is repaired, and that may well end both.
            is_alike = behind.fault.code == fault.code
            return as_warning(finding, causes[behind.fault] if is_alike else cause)
        if doubt is None:
            return finding
        notes = [Note(f"it was shown only for {doubt.reason}")]
        if doubt.assumption:
            notes.append(
                Note(f"if the host rules that out, add --assume {shlex.quote(doubt.assumption)}")
            )
        return as_warning(finding, doubt.assumption or cause, *notes)

    return list(map(finding_of, candidates))


def as_warning(finding: Finding, cause: Hashable, *notes: Note) -> Finding:
    return replace(
        finding,
        code=Code.POSSIBLE_RACE if finding.code is Code.RACE else finding.code,
        severity=Severity.WARNING,
        notes=(*finding.notes, *notes),
        is_unconfirmed=True,
        cause=cause,
    )


def _functions(analysis: Analysis) -> list[FuncOp]:
    block = analysis.kernel.function.parent
    return [op for op in (block.ops if block else ()) if isinstance(op, FuncOp)]


def _program(analysis: Analysis) -> list[FuncOp]:
    """The functions that one launch runs together with this one."""
    functions, source = _functions(analysis), analysis.origin(analysis.kernel.function).op
    is_one_launch = len({aicore.core_of(each) for each in functions}) == len(functions)
    if is_one_launch and analysis.kernel.usable_ids is None:
        return functions
    return [each for each in functions if analysis.origin(each).op is source]


def witness_of(
    trace: Trace, unknowns: Unknowns, analysis: Analysis, program: Sequence[FuncOp]
) -> Witness:
    launch, source = trace.launch, analysis.origin(analysis.kernel.function).op
    assert isinstance(source, FuncOp)
    args: dict[str, tuple[float, ...]] = {}
    for function in program:
        for name, argument in aicore.named_arguments(function).items():
            attributes = aicore.attributes_of_argument(function, argument.index)
            if isa(fixed := attributes.get(aicore.ARG_FIXED), IntegerAttr):
                args[name] = (fixed.value.data,)
            elif place_of(argument) is None and aicore.ARG_BUFFER not in attributes:
                args[name] = (launch.value(unknowns.named.get(name, ONE)),)
    args |= {name: fill for name, fill in trace.contents.fills().items() if fill}
    places = {place: launch.value(poly) for place, poly in unknowns.places.items()}
    block = places.get(LaunchValue.BLOCK_IDX, 0)
    return Witness(
        source.sym_name.data,
        tuple(args.items()),
        places.get(LaunchValue.BLOCK_NUM, block + 1),
        block,
        needs_entry=len(program) < len(_functions(analysis)),
    )


def needs_of(trace: Trace, unknowns: Unknowns, analysis: Analysis) -> Iterator[Note]:
    """What the launch takes for granted, and its arguments do not see to."""
    accesses = (each for each in trace.latest if isinstance(each, Access))
    windows = (touch.window for each in accesses for touch in each.touches)
    if any(analysis.kernel.lists.located(each) is not each for each in windows):
        yield Note("the launch below needs a list of tensors, which ascend-run cannot be given")
        return
    computed = ((unknowns.value_of[a].owner, n) for a, n in trace.contents.computed.items())
    # How far threads reach is the checker's own unknown, and no value of the source.
    needs = [(op, value) for op, value in computed if not is_extent(op)]
    for op, value in needs[:_MOST_NEEDS]:
        assert isinstance(op, Operation)
        name = name_of(analysis.origin(op).op)
        name = _PLAIN_NAMES.get(name, name)
        yield Note(f"the launch below takes {name} here to give {value}", position_of(op))
    for name, fill in trace.contents.fills().items():
        if fill is None:
            yield Note(f"the launch below needs values in %{name} that differ from place to place")
