"""Runs an operator's folder as a framework would: arrays in, and arrays out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ascendir.discovery.builds import discover
from ascendir.discovery.operators import Operator, for_chip, on_each_chip, settled_chip
from ascendir.host.calls import Rejected, Tensor
from ascendir.host.interp.values import Halt
from ascendir.operators.arguments import Arguments
from ascendir.operators.arrays import shaped
from ascendir.operators.host_findings import of_halt, of_tiling
from ascendir.operators.launching import Launcher
from ascendir.operators.linkage import misnamed_kernel, undefined_operator
from ascendir.operators.planning import Plan, drafted
from ascendir.operators.wishes import Shape, Wishes, refusal, shape_text
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity, invalid_input
from ascendir.project.files import shown
from ascendir.project.layout import OperatorFolder, is_operator_folder, snake_cases
from ascendir.sim.launch.comparison import with_comparisons
from ascendir.sim.launch.request import Request
from ascendir.sim.results import Run
from ascendir.text import read_text


def run_operator(path: str, request: Request, wishes: Wishes) -> Run:
    operator = operator_in(path, request.target, request.entry)
    if request.blocks is not None or request.source.tiling_key is not None:
        raise refusal(
            operator,
            "gets its blocks and its key from its host",
            "to set them, run the kernel's file",
        )
    if request.expect and not request.data:
        raise refusal(
            operator,
            "has no results to compare in a run without data",
            "run with data, or expect nothing",
        )
    arguments = Arguments(operator, wishes, request)
    plan = _planned(operator, arguments)
    assert operator.file is not None
    file, options = (
        shown(operator.file),
        replace(request.build, target=request.target or operator.chip),
    )
    found = discover(file, text := read_text(file), request.source, options, operator)
    build = next((each for each in found.builds if plan.column in each.columns), found.builds[0])
    variant = Launcher(operator, file, text, found).variant(build, plan.tiling)
    run = variant.run(plan, arguments.arrays, request)
    names = [each.name for each in operator.config.parameters]
    tensors = ((names[int(n)], data, plan.tensors[int(n)]) for n, data in run.buffers.items())
    remarks = found.explanation(file) if options.explain else []
    run = replace(
        run,
        buffers={name: shaped(data, tensor) for name, data, tensor in tensors if tensor},
        findings=[
            *remarks,
            *of_tiling(operator, plan.tiling, explains=options.explain),
            *_unlike_inferred(operator, plan, arguments),
            *run.findings,
        ],
    )
    references = {names[n]: each for n, each in arguments.references.items()}
    return with_comparisons(run, references, variant.position)


def operator_in(path: str, target: str | None, entry: Sequence[str]) -> Operator:
    """It has a kernel's file."""
    folder = OperatorFolder(Path(path))
    if not is_operator_folder(folder.root):
        hint = "give one that has op_kernel beside op_host, or a kernel's file"
        raise invalid_input(f"'{path}' is no operator's folder", None, hint)
    if faults := list(undefined_operator(folder)):
        raise FindingsError(*faults)
    names = [n for n in folder.operators if not entry or {n, *snake_cases(n)} & {*entry}]
    if not folder.operators:
        raise invalid_input(
            f"no OP_ADD in '{path}' adds an operator", None, "run the kernel's file"
        )
    if len(names) != 1:
        hint = f"choose with --entry among: {', '.join(folder.operators)}"
        raise invalid_input(
            f"a run takes one operator, and {len(names)} in '{path}' fit", None, hint
        )
    try:
        operators = on_each_chip(folder, names[0])
    except Halt as halt:
        raise FindingsError(of_halt(halt, f"the definition of {names[0]}")) from None
    if (operator := for_chip(operators, chip := settled_chip(folder, target))) is None:
        message = f"{names[0]} is not built for {chip or 'a chip that is modelled'}"
        hint = f"it is defined for {', '.join(operators) or 'none of a2, a3 and a5'}"
        raise invalid_input(message, folder.operators[names[0]], hint)
    if faults := list(misnamed_kernel(operator)):
        raise FindingsError(*faults)
    if operator.file is None:
        raise refusal(
            operator,
            f"has no kernel for {operator.chip}",
            f"it would be op_kernel/{operator.stems[0]}.cpp",
        )
    return operator


def _planned(operator: Operator, arguments: Arguments) -> Plan:
    outputs = arguments.output_shapes
    try:
        draft = drafted(operator, arguments.column, arguments.inputs, outputs, arguments.attributes)
        return draft.tiled(operator)
    except Rejected as rejected:
        message = f"the host does not accept this call: {rejected.reason}"
        position = rejected.position or operator.definition.position
        raise invalid_input(
            message, position, "change the shapes, the types or the attributes"
        ) from None
    except Halt as halt:
        raise FindingsError(of_halt(halt, "the host")) from None


def _unlike_inferred(operator: Operator, plan: Plan, arguments: Arguments) -> Iterator[Finding]:
    """A caller of aclnn allocates the outputs itself, so only a graph meets this fault."""
    if not arguments.output_shapes:
        return
    try:
        draft = drafted(operator, plan.column, plan.inputs, {}, plan.attributes)
    except (Rejected, Halt):
        return
    for n, given in arguments.output_shapes.items():
        if n not in draft.guessed and (own := draft.tensors[n]) and not _fits(given, own):
            name, inferred = operator.config.parameters[n].name, shape_text(own.shape)
            message = f"shape inference makes {name} {inferred}, and it is {shape_text(given)} here"
            note = Note("the run takes the given shape, but a graph would allocate the other")
            position = operator.definition.position
            yield Finding(Code.TILING, message, position, (note,), Severity.WARNING)


def _fits(shape: Shape, tensor: Tensor) -> bool:
    """It may be flat, or differ in axes of length 1."""
    given, own = ([length for length in each if length != 1] for each in (shape, tensor.shape))
    return given in (own, [tensor.size])
