"""Adds statements to C++ text, and leaves every other byte as it is."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.parse.directives import directives_of
from ascendir.frontend.parse.nodes import Node

_SEQUENCES = ("compound_statement", "case_statement")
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
    parent, first, last = statement.parent, statement.tokens[0], statement.tokens[-1]
    before, _ = statement.neighbours
    if parent is None or first.position.file not in texts:
        return False
    if before is not None and before.expanded and before.position == _start(statement):
        return False
    can_close = not last.expanded and last.position.file == first.position.file
    directives = directives_of(texts[first.position.file], first.position.file)
    can_close = can_close and directives.is_balanced(first.position.line, last.position.line)
    if parent.kind in _SEQUENCES:
        return not may_be_body(statement, texts) or (can_close and statement.kind != "declaration")
    bodies = (parent.field("body"), parent.field("consequence"))
    is_body = parent.kind == "else_clause" or statement in bodies
    return is_body and can_close and parent.kind.endswith(("_statement", "_clause", "_loop"))


def may_be_body(statement: Node, texts: Mapping[str, str]) -> bool:
    """Whether in another build an `if` or an `else` within a directive's group governs it."""
    start = _start(statement)
    return start in directives_of(texts[start.file], start.file).after_open_ends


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
        file, pieces, done = _File(texts[name]), list[str](), 0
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


def _start(statement: Node) -> Position:
    first = statement.tokens[0]
    return (first.lead or first).position


class _File:
    def __init__(self, text: str) -> None:
        self.text = text
        self._lines: list[str] = _LINE.findall(text)
        self._starts = [match.start() for match in _LINE.finditer(text)]

    def _offset(self, position: Position) -> int:
        return self._starts[position.line - 1] + position.col - 1

    def _indent(self, line: int) -> str:
        text = self._lines[line - 1]
        return text[: len(text) - len(text.lstrip(" \t"))]

    def edits(self, statement: Node, additions: Sequence[Addition]) -> Iterator[_Edit]:
        start, parent = _start(statement), statement.parent
        assert parent is not None
        needs_braces = parent.kind not in _SEQUENCES or may_be_body(
            statement, {start.file: self.text}
        )
        offset = self._offset(start)
        end = self._offset(statement.tokens[-1].position) + 1 if needs_braces else offset
        line, indent = start.line, self._indent(start.line)
        if start.col != len(indent) + 1:
            words = "".join(f"{addition.code} " for addition in additions)
            yield _Edit(offset, 0, "{ " * needs_braces + words)
            yield _Edit(end, -offset, " }" * needs_braces)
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
            is_beside = parent.position.file == start.file and parent.kind not in _SEQUENCES
            outer = self._indent(parent.position.line) if is_beside else indent
            before, _ = statement.neighbours
            if before and not before.expanded and before.position[:2] == (start.file, line - 1):
                yield _Edit(self._offset(before.position) + len(before.text), 0, " {")
            else:
                added = f"{outer}{{{newline}{added}"
            rest = _REST_OF_LINE.match(self.text, end)
            closing = (rest.end(), f"{newline}{outer}}}") if rest else (end, " }")
            yield _Edit(closing[0], -offset, closing[1])
        yield _Edit(self._starts[line - 1], 0, added)
