"""From a parsed source to a module with one `ascendc` kernel for each variant of an entry."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr, UnitAttr
from xdsl.dialects.func import CallOp, FuncOp, ReturnOp
from xdsl.ir import Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import ascendc
from ascendir.dialects.location import Position, record_position
from ascendir.frontend.ctypes import VOID
from ascendir.frontend.declarations import core_of
from ascendir.frontend.errors import Unsupported, syntax_error
from ascendir.frontend.overloads import Match
from ascendir.frontend.scopes import Function, Scope
from ascendir.frontend.settings import SourceSettings
from ascendir.frontend.splitting import split_at_set_up
from ascendir.frontend.syntax import Node, Unit, parse_arguments
from ascendir.frontend.translator import Translator
from ascendir.passes.build import build
from ascendir.passes.diagnostics import Code, FindingsError, Note
from ascendir.passes.options import BuildOptions

_DECLARATIONS = ("declaration", "template_instantiation")
_CERTAIN = (Code.NON_INLINE, Code.CUBE_GROUP)


@dataclass
class Entry:
    name: str
    template_parameters: list[str]
    position: Position


class Variant(NamedTuple):
    entry: str
    """Such as `name<half, 2>`."""
    tiling_key: int | None = None


class Translation(NamedTuple):
    module: ModuleOp
    statements: dict[Operation, tuple[Node, ...]]
    """The source statements that each op belongs to, innermost first."""
    calling: set[Node]
    """The statements that run code of the author's, if only through an operator."""


def _entry_functions(translator: Translator) -> list[Function]:
    return [
        each for each in translator.declarations.functions if "global" in each.marks and each.body
    ]


def _refuse_lost_kernels(root: Node, found: list[Function]) -> None:
    """A syntax error may hide a kernel, whereas one in host code does no harm."""
    if root.first_error is None:
        return
    declarations = (each for each in root.walk() if each.kind in _DECLARATIONS)
    intact = (*(each.node for each in found), *(d for d in declarations if not d.first_error))
    seen = {id(token) for node in intact for token in node.tokens}
    lost = {id(token) for token in root.tokens if "global" in token.marks} - seen
    error = root.first_error
    for node in root.children if lost else ():
        error = node.first_error or error
        if not lost.isdisjoint(map(id, node.tokens)):
            break
    if lost or not found:
        raise syntax_error(error)


def entries(unit: Unit) -> list[Entry]:
    found = _entry_functions(Translator(unit, {}, None))
    _refuse_lost_kernels(unit.root, found)
    return [
        Entry(each.name, [p.name for p in each.template if p.default is None], each.node.position)
        for each in found
    ]


def translate(
    unit: Unit, variants: Sequence[Variant], settings: SourceSettings, options: BuildOptions
) -> Translation:
    functions: dict[str, FuncOp] = {}
    statements: dict[Operation, tuple[Node, ...]] = {}
    calling: set[Node] = set()
    for variant in variants:
        translator = Translator(unit, settings.args, variant.tiling_key)
        entry = _match(translator, variant)
        is_all = len(variants) == 1 and variant.tiling_key == settings.tiling_key
        name = entry.function.name if is_all else _name_of(variant)
        try:
            _run(translator, entry)
        except FindingsError as error:
            raise _with_certain_findings(error, translator, entry, name, options) from None
        _finish(translator, entry, name, functions)
        statements |= translator.emitter.statements_of
        calling |= translator.calls.calling
    module = ModuleOp(list(functions.values()))
    record_position(module, unit.root.position)
    return Translation(module, statements, calling)


def last_name(entry: str) -> str:
    return entry.partition("<")[0].rpartition("::")[2].strip()


def _name_of(variant: Variant) -> str:
    key = "" if variant.tiling_key is None else f"_key{variant.tiling_key}"
    return re.sub(r"\W+", "_", variant.entry).strip("_") + key


def _match(translator: Translator, variant: Variant) -> Match:
    _, bracket, args = variant.entry.partition("<")
    name = last_name(variant.entry)
    function = next(each for each in _entry_functions(translator) if each.name == name)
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


def _finish(translator: Translator, entry: Match, name: str, functions: dict[str, FuncOp]) -> None:
    emitter, position = translator.emitter, entry.function.node.position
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
    marked = (kind for kind in ("mix", "cube", "vector") if kind in entry.function.marks)
    if kind := translator.api.kernel_type or next(marked, None):
        kernel.attributes[ascendc.KERNEL_TYPE] = StringAttr(kind)
    record_position(kernel, position)
    functions[name] = kernel
    translator.api.groups.add_callbacks(kernel, functions)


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


def _with_certain_findings(
    error: FindingsError, translator: Translator, entry: Match, name: str, options: BuildOptions
) -> FindingsError:
    """What was translated before the error is a kernel's start, and its faults are the kernel's."""
    functions: dict[str, FuncOp] = {}
    _finish(translator, entry, name, functions)
    try:
        findings = build(ModuleOp(list(functions.values())), options).findings
    except FindingsError as other:
        findings = other.findings
    first, *rest = error.findings
    if missing := translator.unit.missing_headers:
        note = Note(
            f"if it is in a header that was not found, add its folder with -I: {', '.join(missing)}"
        )
        first = replace(first, notes=(*first.notes, note))
    return FindingsError(*(each for each in findings if each.code in _CERTAIN), first, *rest)
