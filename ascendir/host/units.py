"""The translation units of an operator's host code, and the linking of one with another."""

import re
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path

from ascendir.dialects.ascendc.matmul import TILING_FIELDS
from ascendir.dialects.ascendc.vector.routines import ROUTINES
from ascendir.dialects.location import Position
from ascendir.frontend.parse import libclang
from ascendir.frontend.parse.compile_errors import CompileErrors
from ascendir.frontend.parse.ctypes import ClassType
from ascendir.frontend.parse.forwarding import forwarding
from ascendir.frontend.parse.invocation import own_headers
from ascendir.frontend.parse.isolation import ChildDied, in_child
from ascendir.frontend.parse.macros import limit_macros
from ascendir.frontend.parse.nodes import FUNCTIONS, Node
from ascendir.frontend.parse.tree import BUILT_IN, Tree
from ascendir.host.interp.values import NotModelled
from ascendir.host.types import FORMATS, TYPES
from ascendir.passes.diagnostics import FindingsError
from ascendir.project.files import read_leniently, shown
from ascendir.project.includes import Reached, host_headers

NOT_COMPILED = "it does not compile with our model of the toolkit"
_FLAGS = (
    *("-xc++", "-std=gnu++17", "--target=x86_64-unknown-linux-gnu", "-nostdinc", "-undef"),
    *("-fno-builtin", "-fno-access-control", "-fno-spell-checking", "-ferror-limit=0"),
    *("-ftemplate-backtrace-limit=0", "-fmacro-backtrace-limit=0"),
    *("-Wno-everything", "-Wno-c++11-narrowing"),
)
_LOG = re.compile(
    r"\b(?:(?:D_)?OPS?_LOG|(?:GE|ASCEND_|AICPU_)LOG|dlog_|OpLog"
    r"|(?:OPS_)?REPORT_\w*ERR|\w+_INNER_ERR_REPORT)\w*"
)
_ERROR_LOG = re.compile(r"LOG_?E|error|REPORT")
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_MOVED = "".join(
    f"namespace Ops::{space} {{ using Base::TilingBaseClass, Base::CompileInfoCommon; }}\n"
    for space in ("NN::Optiling", "Cv::OpTiling", "Transformer::OpTiling")
)
"""What these repositories take from the toolkit's `tiling_base.h`."""
_LIBRARY = re.compile(r"CubeTiling|SoftMax|matmul_tiling|\bge::Shape\b")
_SCRATCH = re.compile(r"\bGet(\w+)MaxMinTmpSize\b")
_NOT_FOUND = re.compile(r"'(.*)' file not found")


@cache
def _headers() -> dict[str, str]:
    types = ", ".join(f"DT_{each.name} = {number}" for number, each in TYPES.items())
    formats = ", ".join(f"FORMAT_{name} = {number}" for number, name in FORMATS.items())
    own = Path(__file__).with_name("headers").glob("*.h")
    return {
        **{name: own_headers()[name] for name in ("std.h", "containers.h")},
        **{path.name: path.read_text(encoding="utf-8") for path in own},
        "limits.h": "".join(f"#define {each}\n" for each in limit_macros()),
        "enumerations.h": f"enum DataType {{ {types} }};\nenum Format {{ {formats} }};\n",
    }


def _is_log(name: str) -> bool:
    """One with a condition may also return."""
    return bool(_LOG.fullmatch(name)) and "_IF" not in name


def _without_own_logs(reached: Reached) -> dict[str, str]:
    """A project's macros for logs call into the toolkit. Renaming them leaves ours in force."""

    def renamed(match: re.Match[str]) -> str:
        name = match[1]
        return f"{match[0].removesuffix(name)}_{name[1:]}" if _is_log(name) else match[0]

    changed = ((path, text, _DEFINITION.sub(renamed, text)) for path, text in reached.texts.items())
    return {shown(path): new for path, text, new in changed if new != text}


def _generated(reached: Reached) -> str:
    """The toolkit's macros for logs, and its library if the source names that."""
    text = reached.text
    lines = [f"#define C_DT_{each.name} {number}" for number, each in TYPES.items()]
    for name in sorted(filter(_is_log, set(_LOG.findall(text)))):
        action = "__host::complain(#__VA_ARGS__)" if _ERROR_LOG.search(name) else "(void)0"
        lines.append(f"#define {name}(...) {action}")
    lines += [] if re.search(r"\bclass\s+TilingBaseClass\b", text) else [_MOVED]
    lines += ["#define CheckLogLevel(...) 0"] * (not re.search(r"CheckLogLevel\(\s*int", text))
    scratch = sorted(set(_SCRATCH.findall(text)) & ROUTINES.keys())
    if scratch or _LIBRARY.search(text):
        lines.append(f"#define __CUBE_FIELDS(F) {' '.join(f'F({n})' for n in TILING_FIELDS)}")
        lines += ["#define __HAS_KERNEL_TILINGS"] * ("kernel_tiling.h" in text)
        lines += ['#include "host_library.h"', *(f"__ROUTINE({each})" for each in scratch)]
    return "\n".join(lines)


def _parse(path: str, flags: Sequence[str], texts: Mapping[str, str]) -> Tree:
    files = [(name, text.encode(errors="surrogateescape")) for name, text in texts.items()]
    if (unit := libclang.parse(path, flags, files)) is None:
        raise ChildDied
    return Tree(unit, lambda name: texts.get(name) or read_leniently(Path(name)))


def _try(path: str, flags: Sequence[str], texts: Mapping[str, str]) -> None:
    _parse(path, flags, texts)


class Unit:
    def __init__(self, path: Path, stand_ins: Mapping[str, str]) -> None:
        """`stand_ins` are headers to read first, by their names."""
        reached, name = host_headers(path), shown(path)
        own = {**_headers(), "generated.h": _generated(reached), **stand_ins}
        forwards, search = forwarding(reached.forwards)
        texts = {**{f"{BUILT_IN}{n}": text for n, text in own.items()}, **forwards}
        texts |= _without_own_logs(reached)
        first = (f"{BUILT_IN}{each}" for each in ("prelude.h", *stand_ins))
        flags = [*_FLAGS, *search, *(word for each in first for word in ("-include", each))]
        name = f"./{name}" if name.startswith(("-", "@")) else name
        try:
            in_child(partial(_try, name, flags, texts))
            self.tree = _parse(name, flags, texts)
        except ChildDied:
            raise NotModelled(
                "clang crashed on this file, or took too long", Position(name, 1, 1)
            ) from None
        found = [d for d in self.tree.diagnostics if d.is_error and not _NOT_FOUND.match(d.message)]
        self.errors = CompileErrors(self.tree, found, {})

    @cached_property
    def definitions(self) -> dict[str, Node]:
        """Of functions and variables, by their symbols."""
        named = (d for d in self.tree.declarations if d.kind in (*FUNCTIONS, "var_decl"))
        return {each.symbol: each for each in named if each.definition is each}


class Program:
    def __init__(
        self, others: Callable[[Path], Sequence[Path]], stand_ins: Mapping[str, str]
    ) -> None:
        """`others` gives the sources that may define what a header declares."""
        self._others, self._stand_ins = others, stand_ins
        self._by_path: dict[Path, Unit] = {}
        self._by_tree: dict[Tree, Unit] = {}
        self._functions: dict[Node, Node] = {}
        self._blocks: set[Node] = set()

    def unit(self, path: Path) -> Unit:
        if path not in self._by_path:
            unit = self._by_path[path] = Unit(path, self._stand_ins)
            self._by_tree[unit.tree] = unit
        return self._by_path[path]

    def _linked(self, declared: Node) -> Node:
        owner = declared.owner if declared.takes_object else None
        words = [
            re.compile(rf"\b{re.escape(e.name)}\b")
            for e in (declared, owner)
            if e and e.name.isidentifier()
        ]
        for path in () if declared.is_built_in else self._others(Path(declared.position.file)):
            may = path in self._by_path or all(each.search(read_leniently(path)) for each in words)
            if may and (found := self.unit(path).definitions.get(declared.symbol)):
                return found
        if declared.is_invalid or declared.has_pattern_body:
            raise self.not_compiled((declared.pattern and declared.pattern.definition) or declared)
        reason = "is not modelled" if declared.is_built_in else "has no definition that was found"
        raise NotModelled(f"{declared.qualified_name} {reason}")

    def function(self, declared: Node) -> Node:
        if declared not in self._functions:
            function = declared.definition or self._linked(declared)
            if function.is_invalid or function.body is None:
                raise self.not_compiled(function)
            with _as_gaps():
                self._by_tree[function.tree].errors.check_function(function)
            self._functions[declared] = function
        return self._functions[declared]

    def variable(self, declared: Node) -> Node:
        return declared.definition or (declared if declared.initializer else self._linked(declared))

    def check_block(self, block: Node, function: Node | None) -> None:
        if block not in self._blocks:
            with _as_gaps():
                errors = self._by_tree[block.tree].errors
                errors.check_block(block, function)
                errors.refuse(errors.within(block) if block.is_built_in else ())
            self._blocks.add(block)

    def check_class(self, kind: ClassType) -> None:
        with _as_gaps():
            self._by_tree[kind.declaration.tree].errors.check_class(kind)

    def check_declaration(self, variable: Node) -> None:
        errors = self._by_tree[variable.tree].errors
        with _as_gaps():
            errors.refuse(errors.within(variable))

    def not_compiled(self, node: Node) -> NotModelled:
        errors = self._by_tree[node.tree].errors
        return _gap(errors.failure(node, f"'{node.name or node.text[:40]}'"))


def _gap(error: FindingsError) -> NotModelled:
    """The toolkit's headers are missing, so no error of clang's is held against the author."""
    finding, causes = error.findings[0], list(getattr(error, "errors", ()))
    is_authors = causes and not Tree.is_built_in(causes[0].position.file)
    message = (causes[0] if causes else finding).message[:300]
    return NotModelled(
        f"{NOT_COMPILED}: {message}", (causes[0] if is_authors else finding).position
    )


@contextmanager
def _as_gaps() -> Generator[None]:
    try:
        yield
    except FindingsError as error:
        raise _gap(error) from None
