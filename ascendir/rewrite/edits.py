"""Adds statements to C++ text, and leaves every other byte as it is."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.parse.nodes import Node
from ascendir.rewrite.written import WrittenFile, annotated, block_of, file_of, written_file

_REST_OF_LINE = re.compile(r"[ \t]*(//[^\r\n]*)?(?<!\\)(?=\r?\n)")
_PRAGMA = re.compile(r"[ \t]*#[ \t]*pragma\b")
_STEP = "    "
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Addition(NamedTuple):
    code: str
    comment: str = ""
    """Left out where the code has no line of its own."""

    def among_others(self, newline: str) -> str:
        """A directive has a line of its own even there."""
        return f"{newline}{self.code}{newline}" if self.code.startswith("#") else self.code


class Side(Enum):
    BEFORE = auto()
    AFTER = auto()
    INSIDE = auto()
    """At the end of a class, or in an empty block."""
    ELSE = auto()
    """In a new branch of an `if`."""


class Place(NamedTuple):
    node: Node
    side: Side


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
    return statement.kind != "decl_stmt" and _has_plain_end(statement, first, file)


def _has_plain_end(statement: Node, first: int, file: WrittenFile) -> bool:
    if (last := file.closing(statement)) is None or file.word(last) not in (";", "}"):
        return False
    return file.directives.is_balanced(file.positions[first].line, file.positions[last].line)


def can_write(place: Place, texts: Mapping[str, str]) -> bool:
    node, side = place
    if side is Side.BEFORE or (file := file_of(node, texts)) is None:
        return can_precede(node, texts)
    first, last = file.index(node.position), file.last(node)
    if side is Side.INSIDE:
        is_empty = file.word(first) == "{" and last == first + 1
        return file.word(last) == "}" and (is_empty or node.kind != "compound_stmt")
    if not can_precede(node, texts) or not _has_plain_end(node, first, file):
        return False
    # Another build may have an `else` that this tree lacks.
    goes_on = file.word((file.closing(node) or last) + 1) == "else"
    if side is Side.ELSE:
        return not goes_on and file.word(last) == "}" and node.operands[-1].kind == "compound_stmt"
    return not goes_on or block_of(node) is None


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
    texts: Mapping[str, str], additions: Mapping[Place, Sequence[Addition]]
) -> dict[str, str]:
    """The new text of each file that changes."""
    by_file: defaultdict[str, dict[Node, dict[Side, Sequence[Addition]]]] = defaultdict(dict)
    for (node, side), added in additions.items():
        by_file[node.position.file].setdefault(node, {})[side] = added
    changed: dict[str, str] = {}
    for name, nodes in by_file.items():
        file, pieces, done = _File(written_file(texts[name], name)), list[str](), 0
        # A file that is included twice has two nodes for one statement.
        edits = {edit for node, sides in nodes.items() for edit in file.edits(node, sides)}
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

    def _lines_of(self, additions: Sequence[Addition], indent: str, newline: str) -> str:
        """Each after a line break."""
        return "".join(
            f"{newline}{indent}{code}{f'  // {comment}' if comment else ''}"
            for code, comment in additions
        )

    def _newline(self, line: int) -> str:
        return "\r\n" if self._lines[max(line - 2, 0)].endswith("\r\n") else "\n"

    def edits(self, node: Node, sides: Mapping[Side, Sequence[Addition]]) -> Iterator[_Edit]:
        if Side.INSIDE in sides:
            yield self._inside(node, sides[Side.INSIDE])
        if Side.ELSE in sides:
            yield self._alternative(node, sides[Side.ELSE])
        if Side.BEFORE in sides or Side.AFTER in sides:
            yield from self._around(node, sides.get(Side.BEFORE, ()), sides.get(Side.AFTER, ()))

    def _inside(self, node: Node, additions: Sequence[Addition]) -> _Edit:
        file = self._written
        line, col = file.positions[last := file.last(node)][1:]
        if col != len(indent := self._indent(line)) + 1:
            return _Edit(file.offsets[last], 0, _in_line(additions, self._newline(line)) + " ")
        newline = self._newline(line)
        deeper = max(self._indent(file.positions[last - 1].line), indent, key=len)
        added = self._lines_of(additions, deeper if deeper != indent else indent + _STEP, newline)
        return _Edit(self._starts[line - 1], 0, added.removeprefix(newline) + newline)

    def _alternative(self, branch: Node, additions: Sequence[Addition]) -> _Edit:
        file = self._written
        line, col = file.positions[last := file.last(branch)][1:]
        body = _in_line(additions, self._newline(line)) + " "
        if col == len(indent := self._indent(line)) + 1:
            newline = self._newline(line)
            body = self._lines_of(additions, indent + _STEP, newline) + newline + indent
        return _Edit(file.end_of(last), -file.offsets[last], f" else {{{body}}}")

    def _around(
        self, statement: Node, before: Sequence[Addition], after: Sequence[Addition]
    ) -> Iterator[_Edit]:
        file, parent = self._written, annotated(statement).parent
        first, needs_braces = file.opening(statement), _needs_braces(statement, file)
        last = file.closing(statement) if needs_braces or after else first
        assert parent is not None and first is not None and last is not None
        start, offset, end = file.positions[first], file.offsets[first], file.end_of(last)
        line, indent = start.line, self._indent(start.line)
        outer, newline, rest = indent, self._newline(line), _REST_OF_LINE.match(self.text, end)
        if start.col != len(indent) + 1:
            added = "".join(f"{each.among_others(newline)} " for each in before)
            yield _Edit(offset, 0, "{ " * needs_braces + added)
            # What a statement within it gets may go to the end of its last line.
            rest = None if needs_braces and file.positions[last].line == line else rest
        else:
            # A pragma is about the loop that follows it.
            while line > 1 and _PRAGMA.match(self._lines[line - 2]):
                line -= 1
            added = (self._lines_of(before, indent, newline) + newline).removeprefix(newline)
            if needs_braces:
                is_beside = parent.position.file == start.file and block_of(statement) is None
                head = file.positions[_head(parent, first, file)] if is_beside else start
                outer = self._indent(head.line)
                if file.positions[first - 1].line == line - 1:
                    yield _Edit(file.end_of(first - 1), 0, " {")
                else:
                    added = f"{outer}{{{newline}{added}"
            yield _Edit(self._starts[line - 1], 0, added)
        if rest:
            added = self._lines_of(after, indent, newline) + f"{newline}{outer}}}" * needs_braces
            yield _Edit(rest.end(), -offset, added)
        else:
            yield _Edit(end, -offset, _in_line(after, newline) + " }" * needs_braces)


def _in_line(additions: Sequence[Addition], newline: str) -> str:
    return "".join(f" {addition.among_others(newline)}" for addition in additions)
