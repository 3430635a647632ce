"""Translates one variant of a kernel from one unit."""

from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr, UnitAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import ascendc
from ascendir.dialects.ascendc import KernelType
from ascendir.dialects.location import Position, record_position
from ascendir.frontend.kernels.activity import is_work
from ascendir.frontend.kernels.splitting import split_at_set_up
from ascendir.frontend.parse.syntax import Node, parse_arguments
from ascendir.frontend.sema.ctypes import VOID
from ascendir.frontend.sema.declarations import core_of
from ascendir.frontend.sema.errors import Unsupported, syntax_error
from ascendir.frontend.sema.kernel_types import written_type
from ascendir.frontend.sema.overloads import Match
from ascendir.frontend.sema.scopes import Function, Scope
from ascendir.frontend.translator import Translator
from ascendir.passes.diagnostics import Code, FindingsError, Note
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


def last_name(entry: str) -> str:
    return entry.partition("<")[0].rpartition("::")[2].strip()


def entry_functions(translator: Translator) -> list[Function]:
    return [
        each for each in translator.declarations.functions if "global" in each.marks and each.body
    ]


class Program:
    """An error is kept, not raised, since it may turn out that no core runs this program."""

    def __init__(self, translator: Translator, function: Function, variant: Variant) -> None:
        self.translator, self.function = translator, function
        self.error: FindingsError | None = None
        self._is_begun = False
        written = variant.kernel_type or written_type(function, translator.unit)
        try:
            entry = _match(translator, function, variant)
            self._is_begun = True
            _run(translator, entry)
        except FindingsError as error:
            self.error = error
        self.kernel_type = variant.kernel_type or translator.api.kernel_type or written

    @property
    def ops(self) -> list[Operation]:
        return list(self.translator.emitter.root.block.walk())

    @property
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
        position = self.function.node.position
        for chain in translator.calls.not_inline.values():
            block = emitter.root.block
            for function, caller in chain:
                block = _mark_call(function, caller.position, block, functions)
        emitter.position, emitter.callers, emitter.statements = position, (), ()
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
        if self.kernel_type:
            kernel.attributes[ascendc.KERNEL_TYPE] = StringAttr(self.kernel_type.value)
        if "ASCENDC_CUBE_ONLY" in translator.unit.preprocessed.macros:
            kernel.attributes[ascendc.CUBE_ONLY_MATMUL] = UnitAttr()
        record_position(kernel, position)
        functions[name] = kernel
        translator.api.groups.add_callbacks(kernel, functions)
        return kernel

    def refuse_error(self, name: str, options: BuildOptions) -> None:
        """What was translated before it is a kernel's start, and its faults are the kernel's."""
        if self.error is None:
            return
        if not self._is_begun:
            raise self.error
        functions: dict[str, FuncOp] = {}
        self.finish(name, functions)
        try:
            findings = build(ModuleOp(list(functions.values())), options).findings
        except FindingsError as other:
            findings = other.findings
        first, *rest = self.error.findings
        if missing := ", ".join(self.translator.unit.missing_headers):
            hint = f"if it is in a header that was not found, add its folder with -I: {missing}"
            first = replace(first, notes=(*first.notes, Note(hint)))
        raise FindingsError(*(each for each in findings if each.code in _CERTAIN), first, *rest)


def _match(translator: Translator, function: Function, variant: Variant) -> Match:
    _, bracket, args = variant.entry.partition("<")
    translator.move_to(function.node)
    given: tuple[object, ...] = ()
    if bracket:
        given = translator.names.arguments(parse_arguments(f"<{args}", "--entry"), function.scope)
    templates = translator.templates
    scope, _ = templates.bind(
        function.template,
        templates.by_name(function.template, given),
        function.scope,
        function.node,
    )
    kinds = [translator.overloading.parameter_type(each, scope) for each in function.parameters]
    return Match(0, function, Scope(scope), kinds, VOID)


def _parameter_name(parameter: Node) -> str:
    core = core_of(parameter.field("declarator"))
    if core and not core.text.replace("$", "_").isidentifier():
        raise syntax_error(core)
    return core.text if core else ""


def _run(translator: Translator, entry: Match) -> None:
    names = map(_parameter_name, entry.function.parameters)
    args = [
        translator.parameters.make(kind, name)
        for kind, name in zip(entry.parameters, names, strict=True)
    ]
    try:
        translator.calls.run(entry, args, None)
    except RecursionError:
        raise Unsupported(
            translator.emitter.position, "the code nests too deeply to follow"
        ) from None


def _mark_call(
    function: Function, position: Position, caller: Block, functions: dict[str, FuncOp]
) -> Block:
    """All code is inlined, so empty functions stand for the chain to one that is not inline."""
    name, line = function.name, StringAttr(str(function.node.position.line))
    while name in functions and functions[name].attributes.get("line") != line:
        name += "_"
    if name not in functions:
        functions[name] = FuncOp(name, ((), ()), Region(Block([ReturnOp()])), "private")
        functions[name].attributes |= {"line": line} | (
            {} if "inline" in function.marks else {ascendc.NO_INLINE: UnitAttr()}
        )
        record_position(functions[name], function.node.position)
    record_position(call := CallOp(name, [], []), position)
    Rewriter.insert_op(call, InsertPoint.at_start(caller))
    return functions[name].body.block
