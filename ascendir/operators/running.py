"""Runs an operator's folder as a framework would: arrays in, and arrays out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ascendir.dialects.location import Position
from ascendir.discovery.builds import discover
from ascendir.discovery.operators import Operator, for_chip, on_each_chip, settled_chip
from ascendir.host.calls import Rejected, Tensor
from ascendir.host.definition import Column
from ascendir.host.interp.values import Halt
from ascendir.host.types import ElementType, type_named
from ascendir.operators.arrays import element_attribute, host_values, random_values
from ascendir.operators.host_findings import of_halt, of_tiling
from ascendir.operators.launching import Launcher
from ascendir.operators.linkage import misnamed_kernel, undefined_operator
from ascendir.operators.planning import Plan, drafted
from ascendir.operators.wishes import Given, Wishes, by_position, given_for, is_optional, refusal
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, invalid_input
from ascendir.project.files import shown
from ascendir.project.layout import OperatorFolder, is_operator_folder, snake_cases
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.arrays import as_elements, load_array
from ascendir.sim.launch.comparison import Reference, reference_for, with_comparisons
from ascendir.sim.launch.parameters import Parameter
from ascendir.sim.launch.request import Request, RequestError
from ascendir.sim.operations.call import Array
from ascendir.sim.results import Run
from ascendir.text import read_text

_MAX_LISTED = 6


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
    given = given_for(operator, wishes.over_files(operator))
    sources, expected = (
        by_position(operator, request.args),
        by_position(operator, request.expect, prefers_output=True),
    )
    column = _column(
        operator,
        given,
        {n: _stored_type(each) for n, each in sources.items()},
        {n: _stored_type(e.values) for n, e in expected.items()},
    )
    parameters = operator.config.parameters
    arrays, references = dict[int, Array](), dict[int, Reference]()
    for n, source in sources.items():
        arrays[n] = _read(
            operator, n, lambda e, source=source: as_elements(_loaded(source, e), e), column
        )
    for n, each in expected.items():
        references[n] = _read(
            operator,
            n,
            lambda e, each=each: reference_for(Parameter("", e, True, None), each),
            column,
        )
    shapes = {
        n: each.values.shape for n, each in references.items() if not _is_raw(expected[n].values)
    }
    shapes |= {n: each.shape for n, each in arrays.items()} | given.shapes
    inputs: list[Tensor | None] = []
    for n, parameter in enumerate(p for p in parameters if not p.is_output):
        if n not in shapes and not is_optional(parameter):
            raise refusal(
                operator,
                f"needs the input {parameter.name}",
                f"add --arg {parameter.name}=FILE.npy, or --shape {parameter.name}=37x1001 for random values",
            )
        tensor = Tensor(shapes[n], *column[n]) if n in shapes else None
        if tensor and n not in arrays and (request.data or host_values(tensor, None) is not None):
            arrays[n] = random_values(tensor, request.seed + n)
        inputs.append(tensor and tensor._replace(data=host_values(tensor, arrays.get(n))))
    for n, array in arrays.items():
        if array.size != np.prod(shapes[n]):
            raise refusal(
                operator,
                f"is given {array.size} elements for {parameters[n].name}, which do not fill its shape",
            )
    planned = _planned(
        operator,
        column,
        inputs,
        {n: s for n, s in shapes.items() if parameters[n].is_output},
        given,
    )
    assert operator.file is not None
    file, options = shown(operator.file), replace(request.build, target=operator.chip)
    found = discover(file, text := read_text(file), request.source, options, operator)
    build = next((each for each in found.builds if column in each.columns), found.builds[0])
    run = (
        Launcher(operator, file, text, found)
        .variant(build, planned.tiling)
        .run(planned, arrays, request)
    )
    buffers = {
        parameters[int(n)].name: _shaped(each, planned, int(n))
        for n, each in run.buffers.items()
        if planned.tensors[int(n)]
    }
    remarks = found.explanation(file) if options.explain else []
    findings = [
        *remarks,
        *of_tiling(operator, planned.tiling, explains=options.explain),
        *run.findings,
    ]
    named = {parameters[n].name: each for n, each in references.items()}
    return with_comparisons(
        replace(run, buffers=buffers, findings=findings), named, operator.definition.position
    )


def operator_in(path: str, target: str | None, entry: Sequence[str]) -> Operator:
    """It has a kernel's file."""
    folder = OperatorFolder(Path(path))
    if not is_operator_folder(folder.root):
        raise invalid_input(
            f"'{path}' is no operator's folder",
            None,
            "give one that has op_kernel beside op_host, or a kernel's file",
        )
    if faults := list(undefined_operator(folder)):
        raise FindingsError(*faults)
    names = [n for n in folder.operators if not entry or {n, *snake_cases(n)} & {*entry}]
    if len(names) != 1:
        hint = (
            f"choose with --entry among: {', '.join(folder.operators)}"
            if folder.operators
            else "without OP_ADD in op_host, run the kernel's file"
        )
        raise invalid_input(
            f"a run takes one operator, and '{path}' has {len(names)} that fit", None, hint
        )
    try:
        operators = on_each_chip(folder, names[0])
    except Halt as halt:
        raise FindingsError(of_halt(halt, f"the definition of {names[0]}")) from None
    chip = settled_chip(folder, target)
    if (operator := for_chip(operators, chip)) is None:
        hint = f"it is defined for {', '.join(operators) or 'none of a2, a3 and a5'}"
        raise invalid_input(
            f"{names[0]} is not built for {chip or 'a chip that is modelled'}",
            folder.operators[names[0]],
            hint,
        )
    if faults := list(misnamed_kernel(operator)):
        raise FindingsError(*faults)
    if operator.file is None:
        raise refusal(
            operator,
            f"has no kernel for {operator.chip}",
            f"it would be op_kernel/{operator.stems[0]}.cpp",
        )
    return operator


def _is_raw(source: object) -> bool:
    return isinstance(source, str | PathLike) and str(source).endswith(".bin")


def _loaded(source: Any, element: Any) -> Array:
    if not isinstance(source, str | PathLike | np.ndarray | np.generic):
        raise RequestError("give an array, or a .npy or .bin file")
    is_scalar = isinstance(source, np.ndarray | np.generic) and not np.ndim(source)
    loaded = load_array(np.asarray(source) if is_scalar else source, element)
    return loaded.reshape(()) if is_scalar else loaded


def _stored_type(source: Any) -> ElementType | None:
    """None where the array does not tell."""
    try:
        return None if _is_raw(source) else type_named(_loaded(source, None).dtype.name)
    except RequestError:
        return None


def _column(
    operator: Operator,
    given: Given,
    stored: Mapping[int, ElementType | None],
    expected: Mapping[int, ElementType | None],
) -> Column:
    """A reference may be more precise than its output, so its type only breaks a tie."""
    types = {n: kind for n, kind in stored.items() if kind} | given.types
    columns = [each for each in operator.config.columns if replace(given, types=types).allows(each)]
    if not columns:
        names = [each.name for each in operator.config.parameters]
        taken = dict.fromkeys(
            " ".join(f"{names[n]}={each[n].type}" for n in types)
            for each in operator.config.columns
        )
        hints = (
            f"it takes {'; '.join(list(taken)[:_MAX_LISTED])}",
            "for bf16 in a float32 or uint16 array, add --dtype NAME=bf16",
        )
        raise refusal(
            operator,
            f"does not take {' '.join(f'{names[n]}={kind}' for n, kind in types.items())}",
            *hints,
        )
    return max(columns, key=lambda each: sum(each[n].type == kind for n, kind in expected.items()))


def _read(operator: Operator, n: int, read: Any, column: Column) -> Any:
    try:
        return read(element_attribute(column[n].type))
    except RequestError as error:
        message = f"for {operator.config.parameters[n].name}, {error}"
        raise invalid_input(message, operator.definition.position) from None


def _planned(
    operator: Operator,
    column: Column,
    inputs: list[Tensor | None],
    outputs: Mapping[int, tuple[int, ...]],
    given: Given,
) -> Plan:
    attributes = {
        a.name: given.attributes.get(a.name, a.default) for a in operator.definition.attributes
    }
    if missing := [name for name, value in attributes.items() if value is None]:
        raise refusal(
            operator,
            f"has no default for {', '.join(missing)}",
            "add " + " ".join(f"--attr {each}=VALUE" for each in missing),
        )
    try:
        return plan(
            operator,
            column,
            inputs,
            outputs,
            {n: v for n, v in attributes.items() if v is not None},
        )
    except Rejected as rejected:
        position: Position | None = rejected.position or operator.definition.position
        note = Note("change the shapes, the types or the attributes")
        raise FindingsError(
            Finding(
                Code.INVALID_INPUT,
                f"the host does not accept this call: {rejected.reason}",
                position,
                (note,),
            )
        ) from None
    except Halt as halt:
        raise FindingsError(of_halt(halt, "the host")) from None


def _shaped(data: Array, planned: Plan, n: int) -> Array:
    tensor = planned.tensors[n]
    assert tensor is not None
    dtype, raw = dtype_of(element_attribute(tensor.type)), data.reshape(-1).view(np.uint8)
    elements = raw[: len(raw) - len(raw) % dtype.itemsize].view(dtype)
    return elements.reshape(tensor.shape) if elements.size == tensor.size else elements
