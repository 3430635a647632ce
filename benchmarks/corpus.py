"""The kernels of the corpus that stay on one device, each with its launch from launches.toml."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import AnyFloat, ModuleOp

from ascendir.passes.lowering import Lowered, chip_of, lower
from ascendir.passes.memory.allocate.placement import place_tiles
from ascendir.passes.transforms.auto_buffer import AutoBufferPass
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.sim.engine import simulate
from ascendir.sim.launch.binding import bind
from ascendir.sim.launch.launch_file import parse_launch
from ascendir.sim.launch.parameters import Launch, Program, select_program
from ascendir.sim.results import Run
from ascendir.text import parse_module

LAUNCHES = Path(__file__).with_name("launches.toml")


@dataclass(frozen=True)
class Kernel:
    """A lowered kernel, with the values to launch it with."""

    lowered: Lowered
    program: Program
    launch: Launch

    def with_launch(self, **settings: Any) -> "Kernel":
        """`settings` are fields of `Launch`."""
        return replace(self, launch=replace(self.launch, **settings))

    def run(self, **settings: Any) -> Run:
        return simulate(self.lowered, self.program, replace(self.launch, **settings))

    def variant(self, path: Path) -> "Kernel":
        """The kernel in another file, as it stands, with these values at the same positions."""
        lowered, program = _lower(read(path), auto_sync=False)
        names = dict(zip(self.program.parameters, program.parameters, strict=True))
        implicit = {n: p.launch_value for n, p in self.program.parameters.items() if p.launch_value}
        scalars = {names[n]: value for n, value in {**implicit, **self.launch.scalars}.items()}
        buffers = {names[n]: value for n, value in self.launch.buffers.items()}
        return Kernel(lowered, program, replace(self.launch, scalars=scalars, buffers=buffers))


@cache
def launches() -> dict[str, Mapping[str, Any]]:
    """By the kernel's path below the corpus's `input` folder."""
    folders = tomllib.loads(LAUNCHES.read_text())
    return {
        f"{folder}/{name}.pto": table
        for folder, kernels in folders.items()
        for name, table in kernels.items()
    }


def load(path: Path, table: Mapping[str, Any], *, auto_sync: bool = True) -> Kernel:
    return prepare(read(path), table, auto_sync=auto_sync)


def load_buffered(path: Path, table: Mapping[str, Any]) -> Kernel:
    module = read(path)
    AutoBufferPass().run(module)
    return prepare(module, table)


def prepare(module: ModuleOp, table: Mapping[str, Any], *, auto_sync: bool = True) -> Kernel:
    """`table` is a launch file's content. A scalar that it leaves out is 0, or 1 if a float."""
    lowered, program = _lower(module, auto_sync=auto_sync)
    request = parse_launch(table, LAUNCHES)
    defaults = {
        str(position): int(isinstance(parameter.type, AnyFloat))
        for position, parameter in enumerate(program.parameters.values())
        if not parameter.is_buffer and parameter.launch_value is None
    }
    request = replace(request, args={**defaults, **request.args})
    return Kernel(lowered, program, bind(program, request))


def read(path: Path) -> ModuleOp:
    return parse_module(path.read_text(), str(path))


def _lower(module: ModuleOp, *, auto_sync: bool) -> tuple[Lowered, Program]:
    chip = chip_of(module, None)
    if auto_sync:
        AutoSyncPass().run(module)
    else:
        place_tiles(module, chip)
    lowered = lower(module, chip)
    return lowered, select_program(lowered.module)
