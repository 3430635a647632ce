"""Adds statements to C++ text, and leaves every other byte as it is."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.parse.nodes import Node
from ascendir.rewrite.written import WrittenFile, annotated, block_of, file_of, written_file

_REST_OF_LINE = re.compile(r"[ \t]*(//[^\r\n]*)?(?<!\\)(?=\r?\n)")
_PRAGMA = re.compile(r"[ \t]*#[ \t]*pragma\b")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Addition(NamedTuple):
    code: str
    comment: str = ""
    """Left out where the code has no line of its own."""


class _Edit(NamedTuple):
    offset: int
    rank: int
    """At one offset, inner braces close first, and all close before anything else is added."""
    text: str


def can_precede(statement: Node, texts: Mapping[str, str]) -> bool:
    """Whether the author's text has a place for more statements right before this one."""
    if (file := file_of(statement, texts)) is None or (first := file.opening(statement)) is None:
        return False
    if not _needs_braces(statement, file):
        return True
    # Braces would end the scope of a declaration.
    last = None if statement.kind == "decl_stmt" else file.closing(statement)
    if last is None or file.word(last) not in (";", "}"):
        return False
    return file.directives.is_balanced(file.positions[first].line, file.positions[last].line)


def may_be_body(statement: Node, texts: Mapping[str, str]) -> bool:
    """Whether in another build an `if` or an `else` within a directive's group governs it."""
    file = file_of(statement, texts)
    if file is None or (first := file.opening(statement)) is None:
        return False
    return file.positions[first] in file.directives.after_open_ends


def _needs_braces(statement: Node, file: WrittenFile) -> bool:
    return block_of(statement) is None or may_be_body(statement, {file.name: file.text})


def moved(position: Position, old: str, new: str) -> Position:
    """Where a line that was not changed stands in the new text."""
    matcher = difflib.SequenceMatcher(None, old.split("\n"), new.split("\n"), autojunk=False)
    shifts = [b - a for a, b, _ in matcher.get_matching_blocks() if a < position.line]
    return position._replace(line=position.line + (shifts or [0])[-1])


def with_additions(
    texts: Mapping[str, str], additions: Mapping[Node, Sequence[Addition]]
) -> dict[str, str]:
    """The new text of each file that changes."""
    by_file: defaultdict[str, list[Node]] = defaultdict(list)
    for statement in additions:
        by_file[statement.position.file].append(statement)
    changed: dict[str, str] = {}
    for name, statements in by_file.items():
        file, pieces, done = _File(written_file(texts[name], name)), list[str](), 0
        # A file that is included twice has two nodes for one statement.
        edits = {edit for each in statements for edit in file.edits(each, additions[each])}
        for offset, _, text in sorted(edits):
            pieces += [file.text[done:offset], text]
            done = offset
        changed[name] = "".join(pieces) + file.text[done:]
    return changed


def unified_diff(path: str, old: str, new: str) -> str:
    """For `git apply` or `patch -p1` in the current folder."""
    name = os.path.relpath(path)
    name += "\t" * (" " in name)  # It tells `patch` where the name ends.
    lines = difflib.unified_diff(_LINE.findall(old), _LINE.findall(new), f"a/{name}", f"b/{name}")
    unended = "\n\\ No newline at end of file\n"
    return "".join(line if line.endswith("\n") else line + unended for line in lines)


def _head(parent: Node, first: int, file: WrittenFile) -> int:
    """The token that governs a body."""
    return first - 1 if file.word(first - 1) == "else" else file.index(parent.position)


class _File:
    def __init__(self, written: WrittenFile) -> None:
        self._written, self.text = written, written.text
        self._lines: list[str] = _LINE.findall(self.text)
        self._starts = [match.start() for match in _LINE.finditer(self.text)]

    def _indent(self, line: int) -> str:
        text = self._lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]

    def edits(self, statement: Node, additions: Sequence[Addition]) -> Iterator[_Edit]:
        file, parent = self._written, annotated(statement).parent
        first, needs_braces = file.opening(statement), _needs_braces(statement, file)
        last = file.closing(statement) if needs_braces else first
        assert parent is not None and first is not None and last is not None
        start, offset, end = file.positions[first], file.offsets[first], file.end_of(last)
        line, indent = start.line, self._indent(start.line)
        if start.col != len(indent) + 1:
            words = "".join(f"{addition.code} " for addition in additions)
            yield _Edit(offset, 0, "{ " * needs_braces + words)
            yield from [_Edit(end, -offset, " }")] if needs_braces else ()
            return
        # A pragma is about the loop that follows it.
        while line > 1 and _PRAGMA.match(self._lines[line - 2]):
            line -= 1
        newline = "\r\n" if self._lines[max(line - 2, 0)].endswith("\r\n") else "\n"
        added = "".join(
            f"{indent}{code}{f'  // {comment}' if comment else ''}{newline}"
            for code, comment in additions
        )
        if needs_braces:
            is_beside = parent.position.file == start.file and block_of(statement) is None
            head = file.positions[_head(parent, first, file)] if is_beside else start
            outer, before = self._indent(head.line), file.positions[first - 1]
            if before.line == line - 1:
                yield _Edit(file.end_of(first - 1), 0, " {")
            else:
                added = f"{outer}{{{newline}{added}"
            rest = _REST_OF_LINE.match(self.text, end)
            closing = (rest.end(), f"{newline}{outer}}}") if rest else (end, " }")
            yield _Edit(closing[0], -offset, closing[1])
        yield _Edit(self._starts[line - 1], 0, added)
