"""One parse by clang: its nodes, its files and its diagnostics."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from ctypes import addressof
from functools import cached_property
from typing import Any, NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.parse import libclang
from ascendir.frontend.parse.libclang import Cursor, Location, cindex, lib
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.type_reader import TypeReader

BUILT_IN = "/<built-in>/"
"""The folder that our own headers seem to be in."""
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_FIRST_REFERENCE, _LATER_DECLARATIONS = 40, range(600, 700)
_PREPROCESSING = range(500, 504)
_NAMESPACE, _MACRO_DEFINITION = 22, 501


class Diagnostic(NamedTuple):
    message: str
    position: Position
    is_error: bool
    category: str
    notes: tuple[tuple[str, Position], ...]

    @property
    def is_syntax(self) -> bool:
        return self.category == "Parse Issue"

    @property
    def is_lexical(self) -> bool:
        return self.category == "Lexical or Preprocessor Issue"


def file_name(path: str) -> str:
    """Without `.` and `..`, unless a link gives those another meaning."""
    short = os.path.normpath(path)
    return short if os.path.realpath(short) == os.path.realpath(path) else path


class Tree:
    def __init__(self, unit: Any, text_of: Callable[[str], str]) -> None:
        """`text_of` gives a file's text, by the name that positions have for it."""
        self._unit, self._text_of = unit, text_of
        self.types = TypeReader(self)
        self.renamed: dict[str, str] = {}
        """The names to give the files that clang knows under others."""
        self._declarations: dict[int, Node] = {}
        self._files: dict[int, str] = {}
        self._lines: dict[str, list[str]] = {}

    def node(self, cursor: Cursor, parent: Node | None) -> Node:
        if cursor._kind_id >= _FIRST_REFERENCE and cursor._kind_id not in _LATER_DECLARATIONS:
            return Node(cursor, self, parent)
        if (node := self._declarations.get(cursor.data[0])) is None:
            node = self._declarations[cursor.data[0]] = Node(cursor, self, parent)
        node.parent = node.parent or parent
        return node

    def declaration(self, cursor: Cursor) -> Node | None:
        return None if libclang.is_null(cursor) else self.node(cursor, None)

    @cached_property
    def _top_level(self) -> list[Cursor]:
        return libclang.children(lib.clang_getTranslationUnitCursor(self._unit))

    @cached_property
    def declarations(self) -> list[Node]:
        """The author's, in all namespaces."""
        cursors = [c for c in self._top_level if c._kind_id not in _PREPROCESSING]
        # Ours come first.
        first = bisect_left(cursors, True, key=lambda c: not Node(c, self, None).is_built_in)
        return list(self._within(cursors[first:]))

    def _within(self, cursors: Any) -> Iterator[Node]:
        for node in (self.node(each, None) for each in cursors):
            if node.kind in ("namespace", "linkage_spec"):
                yield from self._within(libclang.children(node.cursor))
            else:
                yield node

    @cached_property
    def own_names(self) -> dict[str, str]:
        """The namespace of each name that our headers declare in one of the API's."""
        nodes = (Node(c, self, None) for c in self._top_level if c._kind_id not in _PREPROCESSING)
        spaces = [each for each in nodes if each.kind == "namespace" and each.is_built_in]
        return {
            each.name: space.name
            for space in reversed(spaces)
            if space.name != "std" and not space.name.startswith("__")
            for each in self._within(libclang.children(space.cursor))
            if each.owner and each.owner.name in (space.name, "__api")
        }

    def own_namespace(self, name: str) -> Iterator[Node]:
        """What our headers declare in it."""
        nodes = (Node(c, self, None) for c in self._top_level if c._kind_id == _NAMESPACE)
        return self._within(each.cursor for each in nodes if each.name == name)

    @cached_property
    def macros(self) -> list[Node]:
        """Each definition that the preprocessor read."""
        return [Node(c, self, None) for c in self._top_level if c._kind_id == _MACRO_DEFINITION]

    @staticmethod
    def is_built_in(file: str) -> bool:
        return file.startswith(BUILT_IN)

    def _name(self, file: Any) -> str:
        if not file:
            return "<command line>"
        if (key := addressof(file.contents)) not in self._files:
            path = libclang.text(lib.clang_getFileName(cindex.File(file)))
            self._files[key] = self.renamed.get(path) or file_name(path)
        return self._files[key]

    def lines(self, file: str) -> list[str]:
        if file not in self._lines:
            self._lines[file] = _LINE.findall(self._text_of(file))
        return self._lines[file]

    def position(self, location: Location, *, as_spelled: bool = False) -> Position:
        file, line, column = libclang.decompose(location, as_spelled=as_spelled)
        name = self._name(file)
        lines = self.lines(name)
        if 0 < line <= len(lines) and not lines[line - 1].isascii():
            before = lines[line - 1].encode(errors="surrogateescape")[: column - 1]
            column = len(before.decode(errors="surrogateescape")) + 1
        return Position(name, line, column)

    def text(self, start: Position, end: Position | None = None) -> str:
        """As it is written. Without an end in the same file, it goes on to that of the file."""
        is_bounded = end is not None and end.file == start.file
        lines = self.lines(start.file)[start.line - 1 : end.line if end and is_bounded else None]
        if lines and end and is_bounded:
            lines[-1] = lines[-1][: end.col - 1]
        return "".join(lines)[start.col - 1 :]

    @cached_property
    def inclusions(self) -> list[tuple[str, Position | None]]:
        """Each file as often as it was read, with the place that included it."""
        found: list[tuple[str, Position | None]] = []

        def note(file: Any, stack: Any, depth: int, _: object) -> None:
            found.append((self._name(file), self.position(stack[0]) if depth else None))

        lib.clang_getInclusions(self._unit, cindex.translation_unit_includes_callback(note), None)
        return found

    @cached_property
    def skipped(self) -> list[tuple[Position, Position]]:
        """What conditions left out, from one directive to another."""
        ranges = libclang.skipped_ranges(self._unit)
        return [(self.position(start), self.position(end)) for start, end in ranges]

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        def said(each: Any) -> tuple[str, Position]:
            message = libclang.text(lib.clang_getDiagnosticSpelling(each))
            message = message.replace("_Float16", "half").replace("__bf16", "bfloat16_t")
            return message, self.position(lib.clang_getDiagnosticLocation(each))

        return [
            Diagnostic(
                *said(each),
                each.severity >= cindex.Diagnostic.Error,
                libclang.text(lib.clang_getDiagnosticCategoryText(each)),
                tuple(n for n in map(said, each.children) if not n[0].startswith("in file incl")),
            )
            for each in self._unit.diagnostics
        ]
