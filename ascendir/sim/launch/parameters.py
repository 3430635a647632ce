"""What a run is given: a kernel's parameters, and the values and settings for one launch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple, TypeGuard

import numpy as np
from xdsl.dialects.builtin import (
    ArrayAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    ModuleOp,
    StringAttr,
    i64,
)
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Core
from ascendir.passes.diagnostics import invalid_input
from ascendir.sim.operations.call import Array

BLOCK_BYTES = 32
MAX_TRIPS = 20_000_000
MAX_WHILE_ITERATIONS = 500_000
"""With those of the loops within. Only a `while` can be endless, and that shows only in time."""


class Schedule(StrEnum):
    TIMED = "timed"
    IN_ORDER = "in-order"
    HOSTILE = "hostile"


class Parameter(NamedTuple):
    name: str
    type: Attribute
    """A scalar's type, or the type of a buffer's elements."""
    is_buffer: bool
    launch_value: LaunchValue | None
    """What the launch binds it to, unless it is given."""
    contents: tuple[int | float, ...] | None = None
    """Of a constant table."""


class Program(NamedTuple):
    """What one launch runs: one function, or a cube and a vector function together."""

    functions: Mapping[Core, FuncOp]
    parameters: Mapping[str, Parameter]
    """In order. The two functions share those of one name."""


Scalar = int | float | LaunchValue
Fill = Callable[[int], Array]
"""Gives the first n elements of a buffer that is as large as the kernel's views turn out to be."""


class Role(StrEnum):
    INPUT = "input"
    OUTPUT = "output"
    WORKSPACE = "workspace"
    ABSENT = "absent"
    """The kernel gets a null pointer."""


@dataclass(frozen=True)
class Allocation:
    """A buffer as a framework makes it. Only an input starts with values."""

    role: Role
    size: int = 0
    """In bytes, without the padding."""
    element_bytes: int = 1
    contents: Array | None = None
    """An input without any holds zeros."""

    @property
    def padded(self) -> int:
        """`aclrtMalloc` rounds up to whole blocks, and adds one."""
        return (-(-self.size // BLOCK_BYTES) + 1) * BLOCK_BYTES


Contents = Array | Fill | Allocation


def is_array(value: object) -> TypeGuard[Array]:
    return isinstance(value, np.ndarray)


class Share(NamedTuple):
    """An argument's place in a buffer that several have. Those with one `owner` share it."""

    owner: str
    start: int


@dataclass(frozen=True)
class Launch:
    scalars: Mapping[str, Scalar] = field(default_factory=dict[str, Scalar])
    buffers: Mapping[str, Contents] = field(default_factory=dict[str, Contents])
    """Arrays are copied, and taken as their bytes."""
    blocks: int = 1
    schedule: Schedule = Schedule.TIMED
    seed: int = 0
    with_data: bool = True
    with_timeline: bool = False
    max_trips: int | None = None
    """How often one loop may go round in a row. None stands for the two defaults above."""
    shares: Mapping[str, Share] = field(default_factory=dict[str, Share])
    max_instructions: int | None = None
    """Of all cores together. A core that has had less than its share goes on beyond it."""
    garbage: int = 0
    """The byte that memory holds before anything writes it."""


def parameters_of(function: FuncOp) -> list[Parameter]:
    parameters: list[Parameter] = []
    for arg in function.args:
        attributes = aicore.attributes_of_argument(function, arg.index)
        name, launch = attributes.get(aicore.ARG_NAME), attributes.get(aicore.ARG_LAUNCH)
        if aicore.ARG_BUFFER in attributes and arg.type not in (i64, IndexType()):
            problem = f"argument {arg.index} is a buffer's address, which does not fit {arg.type}"
            raise invalid_input(problem, position_of(function), "give it the type i64")
        parameters.append(
            Parameter(
                name.data if isinstance(name, StringAttr) else f"arg{arg.index}",
                attributes.get(aicore.ARG_BUFFER, arg.type),
                aicore.ARG_BUFFER in attributes,
                LaunchValue(launch.data) if isinstance(launch, StringAttr) else None,
                _contents(attributes.get(aicore.ARG_CONTENTS), function),
            )
        )
    return parameters


def _contents(table: Attribute | None, function: FuncOp) -> tuple[int | float, ...] | None:
    if table is None:
        return None
    if not isa(table, ArrayAttr[IntegerAttr | FloatAttr]):
        problem = f"{aicore.ARG_CONTENTS} is not an array of numbers"
        raise invalid_input(problem, position_of(function), "write it as in [1, 2, 3]")
    return tuple(each.value.data for each in table)


def select_program(module: ModuleOp, entries: tuple[str, ...] = ()) -> Program:
    """The named kernels of a lowered module, or all of them if they make one launch."""
    kernels = {op.sym_name.data: op for op in module.ops if isinstance(op, FuncOp)}
    # A source function that both kinds of core run has become one kernel for each.
    named = {
        e: [n for n in (e, *(f"{e}_{core}" for core in Core)) if n in kernels] for e in entries
    }
    chosen = [kernels[name] for names in named.values() for name in names] or [*kernels.values()]
    functions = {aicore.core_of(function): function for function in chosen}
    unknown = [entry for entry, names in named.items() if not names]
    if unknown or not chosen or len(functions) != len(chosen):
        problem = "a launch runs one cube kernel, one vector kernel, or one of each"
        raise invalid_input(
            f"there is no kernel @{unknown[0]}" if unknown else problem,
            position_of(module),
            f"choose with --entry among: {', '.join(kernels) or 'none'}",
        )
    parameters: dict[str, Parameter] = {}
    for function in chosen:
        for parameter in parameters_of(function):
            if parameters.setdefault(parameter.name, parameter).is_buffer != parameter.is_buffer:
                message = f"%{parameter.name} is a buffer in one kernel and a scalar in the other"
                raise invalid_input(message, position_of(function), "give the two different names")
    return Program(functions, parameters)
