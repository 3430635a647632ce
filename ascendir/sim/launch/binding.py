"""Matches the arguments of a request to a kernel's parameters."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import TypeVar

import numpy as np
from xdsl.dialects.builtin import AnyFloat

from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.location import Position, position_of
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, invalid_input
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.arrays import SUFFIXES, as_elements, load_array
from ascendir.sim.launch.buffer_uses import polled_buffers
from ascendir.sim.launch.fills import default_fill, list_fill, table_fill
from ascendir.sim.launch.liveness import read_parameters
from ascendir.sim.launch.numbers import number_for, parse_number
from ascendir.sim.launch.parameters import (
    Allocation,
    Contents,
    Launch,
    Parameter,
    Program,
    Scalar,
    Share,
)
from ascendir.sim.launch.request import Argument, Request, RequestError
from ascendir.sim.launch.sharing import is_reference, overlapping, owner_of

_Given = TypeVar("_Given")
_Bound = TypeVar("_Bound")


def bind(program: Program, request: Request) -> Launch:
    _require_known_types(program)
    given = by_name(program, request.args)
    buffers = {name: given.get(name) for name, p in program.parameters.items() if p.is_buffer}
    buffers |= {name: 0 for name in polled_buffers(program) if name not in given}
    scalars = {name: value for name, value in given.items() if name not in buffers}
    unread = _unread_scalars(program, given)
    numbers = convert_each(program, scalars | dict.fromkeys(unread, 0), _scalar)
    references = {name: buffers.pop(name) for name in list(buffers) if is_reference(buffers[name])}
    owners = convert_each(program, references, lambda each, _: owner_of(program, given, each.name))
    contents = convert_each(
        program, buffers, lambda each, value: _buffer(each, value, request.seed)
    )
    try:
        shares = overlapping(program, given, contents)
    except RequestError as error:
        raise invalid_input(str(error), kernel_position(program)) from None
    for name, owner in owners.items():
        contents[name], shares[name] = contents[owner], shares.setdefault(owner, Share(owner, 0))
    return Launch(
        numbers,
        contents,
        request.blocks or 1,
        request.schedule,
        request.seed,
        request.data,
        request.timeline,
        request.max_trips,
        shares,
        request.max_instructions,
        request.garbage,
    )


def by_name(program: Program, values: Mapping[str, _Given]) -> dict[str, _Given]:
    """The values under their parameters' names. A key is a name or a position, counted from 0."""
    names = {str(position): name for position, name in enumerate(program.parameters)}
    names |= {name: name for name in program.parameters}
    if unknown := [f"'{key}'" for key in values if key.removeprefix("%") not in names]:
        listed = ", ".join(map(_describe, program.parameters.values())) or "none"
        raise invalid_input(
            f"the kernel has no parameter {', '.join(unknown)}",
            kernel_position(program),
            f"its parameters, from position 0: {listed}",
        )
    return {names[key.removeprefix("%")]: value for key, value in values.items()}


def convert_each(
    program: Program, values: Mapping[str, _Given], convert: Callable[[Parameter, _Given], _Bound]
) -> dict[str, _Bound]:
    """It raises one finding for each value that `convert` refuses."""
    bound: dict[str, _Bound] = {}
    findings: list[Finding] = []
    for name, value in values.items():
        try:
            bound[name] = convert(program.parameters[name], value)
        except RequestError as error:
            message = f"for %{name}, {error}"
            findings.append(Finding(Code.INVALID_INPUT, message, kernel_position(program)))
    if findings:
        raise FindingsError(*findings)
    return bound


def kernel_position(program: Program) -> Position | None:
    return position_of(next(iter(program.functions.values())))


def _describe(parameter: Parameter) -> str:
    return f"%{parameter.name}: {parameter.type}{' buffer' if parameter.is_buffer else ''}"


def _require_known_types(program: Program) -> None:
    for name, parameter in program.parameters.items():
        try:
            dtype_of(parameter.type)
        except ValueError as error:
            note = Note("use an integer of 1, 8, 16, 32 or 64 bits, or a float")
            raise FindingsError(
                Finding(
                    Code.UNSUPPORTED, f"for %{name}, {error}", kernel_position(program), (note,)
                )
            ) from None


def _unread_scalars(program: Program, given: Mapping[str, object]) -> list[str]:
    """Those without a value. It raises if the run may read one of them."""
    absent = [
        parameter
        for name, parameter in program.parameters.items()
        if not parameter.is_buffer and parameter.launch_value is None and name not in given
    ]
    read = read_parameters(program) if absent else ()
    if missing := [each for each in absent if each.name in read]:
        flags = " ".join(f"--arg {shlex.quote(f'{p.name}=VALUE')}" for p in missing)
        raise invalid_input(
            f"no value is given for {', '.join(map(_describe, missing))}",
            kernel_position(program),
            f"add {flags}",
        )
    return [each.name for each in absent]


def _scalar(parameter: Parameter, value: Argument | Allocation) -> Scalar:
    if isinstance(value, PathLike) or (isinstance(value, str) and value.endswith(SUFFIXES)):
        return number_for(parameter.type, load_array(value, parameter.type))
    if isinstance(value, str) and parse_number(value) is None:
        if value not in list(LaunchValue):
            raise RequestError(f"'{value}' is neither a number nor one of {', '.join(LaunchValue)}")
        if isinstance(parameter.type, AnyFloat):
            raise RequestError(f"{value} is an integer: give {parameter.type} a number")
        return LaunchValue(value)
    return number_for(parameter.type, value)


def _buffer(buffer: Parameter, value: Argument | Allocation | None, seed: int) -> Contents:
    if isinstance(value, Allocation):
        return value
    if value is None and buffer.contents:
        return list_fill(buffer.type, buffer.contents)(len(buffer.contents))
    if value is None:
        return default_fill(buffer, seed)
    if isinstance(value, str) and None not in map(parse_number, value.split(",")):
        return list_fill(buffer.type, value.split(","))
    if isinstance(value, str | PathLike | np.ndarray):
        return as_elements(load_array(value, buffer.type), buffer.type)
    if isinstance(value, Mapping):
        return table_fill(buffer, seed, value)
    return list_fill(buffer.type, value if isinstance(value, Sequence) else [value])
