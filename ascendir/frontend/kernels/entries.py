"""From a parsed source to a module with one `ascendc` kernel for each variant of an entry."""

import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from ascendir.dialects.location import Position, record_position
from ascendir.dialects.target import Core
from ascendir.frontend.errors import LimitReached
from ascendir.frontend.irgen.endless_loops import mark_endless_loops
from ascendir.frontend.kernels.activity import buffer_count, writes_gm
from ascendir.frontend.kernels.halves import joined
from ascendir.frontend.kernels.per_core import programs_of
from ascendir.frontend.kernels.programs import Program, Variant, last_name
from ascendir.frontend.parse.ctypes import CType
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.tiling_keys import OTHER_KEYS
from ascendir.frontend.parse.tokens import Token
from ascendir.frontend.parse.unit import Unit
from ascendir.frontend.parse.units import Units
from ascendir.frontend.translator import Translator
from ascendir.passes.diagnostics import Finding, FindingsError
from ascendir.passes.options import BuildOptions
from ascendir.source_settings import SourceSettings

_MAX_HEADER_LINES = 8
_MAX_RUNAWAYS = 2
_MAX_NAME_LENGTH = 120

Progress = Callable[[int, int], None]
"""It is told how many variants are done, and how many there are."""


@dataclass
class Entry:
    name: str
    template_parameters: list[str]
    position: Position
    node: Node


class Translation(NamedTuple):
    module: ModuleOp
    statements: dict[Operation, tuple[Node, ...]]
    """The source statements that each op belongs to, innermost first."""
    calling: set[Node]
    """The statements that run code of the author's, if only through an operator."""
    busy: list[Variant]
    idle: dict[Variant, Program]
    """The variants that neither touch memory nor synchronize."""
    idle_halves: dict[tuple[Variant, Core], Program]
    """Likewise, of the variants whose other kind of core does."""
    reached: set[Position]
    """Where the statements stand that some variant runs."""
    refused: dict[str, list[Finding]]
    """Why each of the variants that the module lacks could not be read, by its name."""
    functions: list[Node]
    """Each instance of a function that some variant runs."""
    parameters: list[str]
    """The names of all the variants' arguments and tiling fields, read or not."""
    variants: dict[str, Variant]
    """By the name of each kernel."""
    layout: dict[str, tuple[int, CType]]
    """The offset and the type of each tiling field."""


def _refuse_lost_kernels(unit: Unit) -> None:
    """An error may hide a kernel, whereas one in host code does no harm."""
    errors = unit.errors.all
    tokens = unit.tokens_near("__global__") if errors else []
    # An explicit instantiation defines no kernel, and is no node of the tree.
    marks = [
        token.position
        for index, token in enumerate(tokens)
        if token.text == "__global__" and not _is_instantiation(tokens[max(index - 4, 0) : index])
    ]
    intact = [each for each in unit.tree.declarations if not each.is_invalid] if marks else []
    for mark in marks:
        holder = next((each for each in intact if each.contains(mark)), None)
        if (
            holder is None
            or (holder.body and not holder.body.contains(mark) and "global" not in holder.marks)
            or (holder.body and holder.body.contains(mark))
        ):
            near = [e for e in errors if e.position.file == mark.file]
            before = [e for e in near if e.is_syntax and e.position < mark][-1:]
            here = [e for e in near if 0 <= e.position.line - mark.line < _MAX_HEADER_LINES]
            if here or before:
                unit.errors.refuse(here or before)
    if marks and not unit.kernels:
        unit.errors.refuse(each for each in errors if each.is_syntax)


def _is_instantiation(before: Sequence[Token]) -> bool:
    names = takewhile(lambda token: token.is_name, reversed(before))
    return any(each.text == "template" for each in names)


def entries(unit: Unit) -> list[Entry]:
    _refuse_lost_kernels(unit)
    return [Entry(each.name, _required(each), each.position, each) for each in unit.kernels]


def _required(kernel: Node) -> list[str]:
    """The parameters of its template that have no default."""
    parameters = (each for each in kernel.children if each.kind.endswith("_parameter"))
    return [each.name for each in parameters if "=" not in each.printed]


def translate(
    units: Units,
    variants: Sequence[Variant],
    settings: SourceSettings,
    options: BuildOptions,
    progress: Progress | None,
) -> Translation:
    """A variant for `OTHER_KEYS` is left out if it has nothing of its own to run."""
    functions: dict[str, FuncOp] = {}
    done: dict[Variant, list[Program]] = {}
    idle: dict[Variant, Program] = {}
    idle_halves: dict[tuple[Variant, Core], Program] = {}
    refused: dict[str, list[Finding]] = {}
    named_variants: dict[str, Variant] = {}
    tried: dict[Variant, list[Program]] = {}
    for number, variant in enumerate(variants):
        if progress:
            progress(number, len(variants))
        is_other = variant.tiling_key == OTHER_KEYS != settings.tiling_key
        is_all = len(variants) == 1 and variant.tiling_key == settings.tiling_key
        name = last_name(variant.entry) if is_all else _name_of(variant, is_other)
        named = [ps for v, ps in tried.items() if v.entry == variant.entry]
        errors = (each.error for programs in tried.values() for each in programs)
        if sum(isinstance(each, LimitReached) for each in errors) >= _MAX_RUNAWAYS:
            refused[name] = []
            continue
        try:
            programs = programs_of(units, variant, settings)
        except FindingsError as error:
            if not (is_other and named and error.findings[0].message.startswith("#error")):
                refused[name] = list(error.findings)
            continue
        if is_other:
            if named and not _has_own_work(list(programs.values()), named):
                continue
        if not programs:
            continue
        tried[variant] = list(programs.values())
        if any(program.error for program in programs.values()):
            refused[name] = [f for each in programs.values() for f in each.refusal(name, options)]
            continue
        if not any(program.work for program in programs.values()):
            idle[variant] = next(iter(programs.values()))
        else:
            idle_halves |= {(variant, c): each for c, each in programs.items() if not each.work}
        try:
            _add_kernel(name, programs, functions)
        except FindingsError as error:
            refused[name] = list(error.findings)
            functions.pop(name, None)
            idle.pop(variant, None)
            continue
        done[variant], named_variants[name] = list(programs.values()), variant
    module = ModuleOp(list(functions.values()))
    record_position(module, Position(units.path, 1, 1))
    mark_endless_loops(module)
    translators = [program.translator for programs in done.values() for program in programs]
    busy = [each for each in done if each not in idle]
    reached = {at for each in translators for at in each.statements.reached}
    ran = list({function: None for each in translators for function in each.calls.reached})
    names = list({name: None for each in translators for name in each.parameters.names})
    outcome = busy, idle, idle_halves, reached, refused, ran, names, named_variants
    layout = {name: at for each in translators for name, at in each.parameters.layout.items()}
    return Translation(module, *_statements(translators), *outcome, layout)


def _add_kernel(name: str, programs: Mapping[Core, Program], functions: dict[str, FuncOp]) -> None:
    halves = {core: program.finish(name, functions) for core, program in programs.items()}
    if len(halves) > 1:
        functions[name] = joined(halves, programs[Core.VECTOR].function.position)


def _statements(
    translators: Sequence[Translator],
) -> tuple[dict[Operation, tuple[Node, ...]], set[Node]]:
    statements = {op: c for each in translators for op, c in each.emitter.statements_of.items()}
    calling = {node for each in translators for node in each.calls.calling}
    return statements, calling


def _has_own_work(programs: Sequence[Program], named: Sequence[Sequence[Program]]) -> bool:
    """Whether the source provides for other keys. Mostly they get only as far as the set-up."""
    others = [each for programs in named for each in programs]
    if any(each.error for each in (*programs, *others)):
        reached = {at for each in others for at in each.furthest.statements.reached}
        return any(each.translator.statements.reached - reached for each in programs)
    known = {work for each in others for work in each.work}
    if any(each.work - known for each in programs):
        return True
    ops = [op for each in programs for op in each.ops]
    fewest = min(buffer_count(op for each in some for op in each.ops) for some in named)
    return any(map(writes_gm, ops)) and buffer_count(ops) >= min(fewest, 1)


def _name_of(variant: Variant, is_other: bool) -> str:
    key = "" if variant.tiling_key is None else f"_key{variant.tiling_key}"
    name = re.sub(r"\W+", "_", variant.entry).strip("_")
    if len(name) > _MAX_NAME_LENGTH:
        name = f"{last_name(variant.entry)}_{zlib.crc32(name.encode()):08x}"
    name += f"_overload{variant.overload}" if variant.overload else ""
    return name + ("_other_keys" if is_other else key)
