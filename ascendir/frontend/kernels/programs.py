"""Translates one variant of a kernel from one unit."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr, UnitAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import ascendc
from ascendir.dialects.ascendc import KernelType
from ascendir.dialects.location import Position, record_position
from ascendir.frontend.api.kernel_types import written_type
from ascendir.frontend.errors import LimitReached, is_too_deep, too_deep
from ascendir.frontend.irgen.values import Value
from ascendir.frontend.kernels.activity import is_work
from ascendir.frontend.kernels.splitting import split_at_set_up
from ascendir.frontend.kernels.survey import Survey
from ascendir.frontend.parse.ctypes import referent
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.unit import Unit
from ascendir.frontend.translator import Translator
from ascendir.passes.diagnostics import Code, Finding, FindingsError, invalid_input
from ascendir.passes.lowering.statements import WITH_TILES
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.build import build

_CERTAIN = (Code.NON_INLINE, Code.CUBE_GROUP)

Work = tuple[str, tuple[Position, ...]]
"""An op's name, and where its statements stand, innermost first."""


class Variant(NamedTuple):
    entry: str
    """Such as `name<half, 2>`."""
    tiling_key: int | None = None
    """It may be `OTHER_KEYS`."""
    kernel_type: KernelType | None = None
    """That which `ASCENDC_TPL_SEL` gives these arguments."""
    overload: int = 0
    """Which of the kernels of that name."""


def last_name(entry: str) -> str:
    return entry.partition("<")[0].rpartition("::")[2].strip()


def instance_request(kernel: Node, entry: str) -> str:
    """One line of C++ that has clang instantiate the template for this entry."""
    types = [f"A{n}" for n, each in enumerate(kernel.children) if each.kind == "parm_decl"]
    header = ", ".join(f"class {each}" for each in (*types, "R"))
    name, instance = _request_name(kernel, entry), _instance_name(kernel, entry)
    # Deduction picks among overloads by their number of parameters.
    taker = f"template <{header}> int {name}_of(R (*)({', '.join(types)}));"
    # The semicolon ends host code that did not compile, such as the call of an unknown macro.
    return f"; {taker} int {name} = {name}_of(&{instance});"


def _instance_name(kernel: Node, entry: str) -> str:
    scoped = kernel.qualified_name.partition("<")[0].lstrip(":")
    return f"::{scoped}<{entry.partition('<')[2] or '>'}"


def _request_name(kernel: Node, entry: str) -> str:
    words = "".join((*_instance_name(kernel, entry).split(), str(kernel.position)))
    return f"__entry_{hashlib.sha256(words.encode(errors='replace')).hexdigest()[:16]}"


def entry_function(unit: Unit, variant: Variant) -> Node | None:
    """None if this compilation has no such kernel."""
    namesakes = [each for each in unit.kernels if each.name == last_name(variant.entry)]
    kernel = next(iter(namesakes[variant.overload :]), None)
    if kernel is None or kernel.kind != "function_template":
        return kernel
    name = _request_name(kernel, variant.entry)
    request = next((each for each in reversed(unit.tree.declarations) if each.name == name), None)
    for each in request.walk() if request else ():
        found = each.referenced if each.kind == "decl_ref_expr" else None
        if found and found.kind == "function_decl" and found.name == kernel.name:
            return found
    lines = [n for n, line in enumerate(unit.tree.lines(unit.path), 1) if name in line]
    errors = [e for e in unit.errors.all if e.position[:2] in ((unit.path, n) for n in lines)]
    gaps = [f for f in unit.errors.findings(errors) if f.code is Code.UNSUPPORTED]
    if gaps:
        raise FindingsError(*(replace(each, position=kernel.position) for each in gaps))
    causes = [m for e in errors[:1] for m in (e.message, *(note for note, _ in e.notes[:1]))]
    message = f"'{variant.entry[:200]}' is no instance of this template"
    raise invalid_input(message, kernel.position, "; ".join(causes) or "check --entry")


class Program:
    """An error is kept, not raised, since it may turn out that no core runs this program."""

    def __init__(self, translator: Translator, function: Node, variant: Variant) -> None:
        self.translator, self.function = translator, function
        self.error: FindingsError | None = None
        self.is_wrapped = "global" not in function.marks and function in translator.unit.kernels
        self._is_begun = False
        written = variant.kernel_type or written_type(function, translator.unit)
        try:
            translator.move_to(function)
            self.function = translator.calls.definition(function)
            self._is_begun = True
            _run(translator, self.function)
        except FindingsError as error:
            self.error = error
        self.kernel_type = variant.kernel_type or translator.api.kernel_type or written

    @cached_property
    def _surveyed(self) -> tuple[Translator, Sequence[Finding]]:
        own, error = self.translator, self.error
        if error is None or not self._is_begun or isinstance(error, LimitReached):
            return own, error.findings if error else ()
        survey = Survey(own.unit, own.given, own.tiling_key, own.core)
        survey.move_to(self.function)
        return survey, survey.findings(error, lambda: _run(survey, self.function), self.function)

    @property
    def furthest(self) -> Translator:
        """One that has gone on past the error, if there is any. Its IR means nothing."""
        return self._surveyed[0]

    @property
    def ops(self) -> list[Operation]:
        return list(self.translator.emitter.root.block.walk())

    @cached_property
    def work(self) -> set[Work]:
        chains = self.translator.emitter.statements_of
        return {
            (op.name, tuple(n.position for n in chains.get(op, ())))
            for op in self.ops
            if is_work(op)
        }

    def finish(self, name: str, functions: dict[str, FuncOp]) -> FuncOp:
        """Adds the functions that the kernel refers to."""
        translator, emitter = self.translator, self.translator.emitter
        position = self.function.position
        emitter.position, emitter.callers, emitter.statements = position, (), ()
        translator.api.functions.finish()
        has_tiles = translator.unit.has_tiles
        for chain in () if has_tiles else translator.calls.not_inline.values():
            block = emitter.root.block
            for function, caller in chain:
                block = _mark_call(function, caller.position, block, functions)
        emitter.add(ReturnOp())
        split_at_set_up(emitter.root.block, emitter.statements_of)
        attributes, block = translator.parameters.finish(), emitter.root.block
        kernel = FuncOp(
            name,
            (block.arg_types, ()),
            Region(block),
            arg_attrs=ArrayAttr(attributes) if attributes else None,
        )
        kernel.attributes[ascendc.ENTRY] = UnitAttr()
        if has_tiles:
            kernel.attributes[WITH_TILES] = UnitAttr()
        if self.is_wrapped:
            kernel.attributes[ascendc.WRAPPED] = UnitAttr()
        if self.kernel_type:
            kernel.attributes[ascendc.KERNEL_TYPE] = StringAttr(self.kernel_type.value)
        if "ASCENDC_CUBE_ONLY" in translator.unit.macros:
            kernel.attributes[ascendc.CUBE_ONLY_MATMUL] = UnitAttr()
        record_position(kernel, position)
        functions[name] = kernel
        translator.api.groups.add_callbacks(kernel, functions)
        return kernel

    def refusal(self, name: str, options: BuildOptions) -> Sequence[Finding]:
        """What was translated before it is a kernel's start, and its faults are the kernel's."""
        if self.error is None or not self._is_begun:
            return self._surveyed[1]
        functions: dict[str, FuncOp] = {}
        self.finish(name, functions)
        try:
            findings = build(ModuleOp(list(functions.values())), options).findings
        except FindingsError as other:
            findings = other.findings
        return [*(each for each in findings if each.code in _CERTAIN), *self._surveyed[1]]


def _run(translator: Translator, entry: Node) -> None:
    objects, args = translator.objects, list[Value]()
    translator.unit.errors.check_function(entry)
    for parameter in entry.parameters:
        given = translator.parameters.make(referent(parameter.type), parameter.name)
        place = objects.blank(referent(parameter.type), parameter)
        translator.construction.from_value(place, given)
        args.append(place)
    try:
        translator.calls.run(entry, args, None)
    except Exception as error:
        if is_too_deep(error):
            raise too_deep(translator.emitter.position) from None
        raise


def _mark_call(
    function: Node, position: Position, caller: Block, functions: dict[str, FuncOp]
) -> Block:
    """All code is inlined, so empty functions stand for the chain to one that is not inline."""
    name, line = function.name, StringAttr(str(function.position.line))
    while name in functions and functions[name].attributes.get("line") != line:
        name += "_"
    if name not in functions:
        functions[name] = FuncOp(name, ((), ()), Region(Block([ReturnOp()])), "private")
        functions[name].attributes |= {"line": line} | (
            {} if function.is_inline else {ascendc.NO_INLINE: UnitAttr()}
        )
        record_position(functions[name], function.position)
    record_position(call := CallOp(name, [], []), position)
    Rewriter.insert_op(call, InsertPoint.at_start(caller))
    return functions[name].body.block
