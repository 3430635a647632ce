"""Deletes sync statements from C++ text, with the guards and ids that only they used."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.tokens import scan
from ascendir.rewrite.edits import may_be_body
from ascendir.rewrite.inert_code import (
    assigned_name,
    declared_scalar,
    has_idle_header,
    is_only_sync,
    names_in,
)

_LINE_START = re.compile(r"^", re.MULTILINE)
_DIRECTIVE = re.compile(r"^[ \t]*#", re.MULTILINE)
_AFTER_PRAGMA = re.compile(r"#[ \t]*pragma\b[^\n]*\s*\Z")
_REST_OF_LINE = re.compile(r"[ \t]*(//[^\r\n]*)?(?<!\\)\r?\n")
_SPACES = re.compile(r"[ \t]*")
_PRAGMA_REACH = 200


Line = tuple[str, int]


class Span(NamedTuple):
    file: str
    start: int
    end: int


class Deleter:
    def __init__(self, texts: Mapping[str, str], calling: Set[Node]) -> None:
        """`calling` has the statements that do more than their syntax shows. They stay."""
        self._texts, self._calling = texts, calling
        self._starts: dict[str, list[int]] = {}
        self._spans: dict[Node, Span | None] = {}
        self._statements: defaultdict[Span, list[Node]] = defaultdict(list)

    def span_of_sync(self, statement: Node) -> Span | None:
        """The text to delete for a statement, if that does nothing else: it, or its macro's use."""
        if statement not in self._spans:
            whole = _whole_macro(statement)
            span = self._span(*whole) if all(map(is_only_sync, whole)) else None
            self._spans[statement] = span
            if span:
                self._statements[span] += whole
        return self._spans[statement]

    def statements_of(self, span: Span) -> Sequence[Node]:
        return self._statements[span]

    def without(self, spans: Iterable[Span], varying: Set[Line]) -> dict[str, str]:
        """The new text of each file that changes. `varying` are other builds' lines that differ."""
        gone = {node: span for span in spans for node in self._statements[span]}
        while more := {n: s for n, s in self._leftovers(gone) if varying.isdisjoint(_lines(n))}:
            gone |= more
        edits: defaultdict[str, dict[Span, str]] = defaultdict(dict)
        for node, span in gone.items():
            if not any(outer in gone for outer in _ancestors(node)):
                is_body = may_be_body((self._statements[span] or [node])[0], self._texts)
                edits[span.file][span] = "{}" if is_body or _needs_stand_in(node, gone) else ""
        return {file: _edited(self._texts[file], each) for file, each in edits.items()}

    def _leftovers(self, gone: Mapping[Node, Span]) -> Iterator[tuple[Node, Span]]:
        names = {name for node in gone for name in names_in(node)}
        for outer in {outer: None for node in gone for outer in _ancestors(node)}:
            if outer in gone:
                continue
            if _is_emptied(outer, gone) and (span := self._span(outer)):
                yield outer, span
            for child in outer.children if outer.kind == "compound_statement" else ():
                if child not in gone and (name := declared_scalar(child)) and name in names:
                    yield from self._unused_variable(name, child, outer, gone)

    def _unused_variable(
        self, name: str, declaration: Node, block: Node, gone: Mapping[Node, Span]
    ) -> Iterator[tuple[Node, Span]]:
        """Its declaration and assignments, if nothing else names it, not even behind an `#if`."""
        later = block.children[block.children.index(declaration) + 1 :]
        inner = [node for each in later for node in each.walk()]
        own = [declaration, *(node for node in inner if assigned_name(node) == name)]
        spans = {node: span for node in own if (span := self._span(node))}
        end = block.tokens[-1]
        if len(spans) < len(own) or end.expanded or end.position.file != spans[declaration].file:
            return
        dead = {*own, *(node for node in inner if node in gone)}
        uses = [node for node in inner if node.kind.endswith("identifier") and node.text == name]
        is_read = any(dead.isdisjoint(_ancestors(use)) for use in uses)
        was_read = any(each in gone for use in uses for each in _ancestors(use))
        file, start, _ = spans[declaration]
        covered = [each for each in (*spans.values(), *gone.values()) if each.file == file]
        words = self._words(file, start, self._offset(end.position))
        is_named = any(
            word == name and not any(each.start <= at < each.end for each in covered)
            for word, at in words
        )
        if was_read and not is_read and not is_named:
            yield from spans.items()

    def _span(self, *statements: Node) -> Span | None:
        """None unless the statements are exactly a piece of one file, with no directive in it."""
        if any(node in self._calling for each in statements for node in each.walk()):
            return None
        first, last = statements[0], statements[-1]
        opening, closing = first.tokens[0], last.tokens[-1]
        position = (opening.lead or opening).position
        before, after = first.neighbours[0], last.neighbours[1]
        if position.file not in self._texts or closing.position.file != position.file:
            return None
        if before is not None and before.expanded and before.position == position:
            return None
        if after is not None and after.expanded and after.position == closing.position:
            return None
        text, start = self._texts[position.file], self._offset(position)
        end = self._offset(closing.position) + len(closing.text)
        if closing.expanded:
            end = self._end_of_macro(closing.position)
        if end <= start or _DIRECTIVE.search(text, start, end):
            return None
        is_annotated = _AFTER_PRAGMA.search(text, max(start - _PRAGMA_REACH, 0), start)
        return None if is_annotated else Span(position.file, start, end)

    def _end_of_macro(self, name: Position) -> int:
        words = self._words(name.file, self._offset(name), len(self._texts[name.file]))
        word, at = next(words)
        end, depth = at + len(word), 0
        for word, at in words:
            if depth == 0 and word != "(":
                break
            depth += (word == "(") - (word == ")")
            end = at + len(word)
            if depth == 0:
                break
        return end

    def _words(self, file: str, start: int, end: int) -> Iterator[tuple[str, int]]:
        """The tokens as they are written, each with its offset."""
        for kind, piece, _ in scan(self._texts[file][start:end], file):
            if kind not in ("space", "newline"):
                yield piece, start
            start += len(piece)

    def _offset(self, position: Position) -> int:
        if position.file not in self._starts:
            matches = _LINE_START.finditer(self._texts[position.file])
            self._starts[position.file] = [match.start() for match in matches]
        return self._starts[position.file][position.line - 1] + position.col - 1


def _ancestors(node: Node) -> Iterator[Node]:
    """Within its function."""
    while (parent := node.parent) and parent.kind != "function_definition":
        yield (node := parent)


def _lines(node: Node) -> Iterator[Line]:
    first, last = node.tokens[0].position, node.tokens[-1].position
    return ((first.file, line) for line in range(first.line, last.line + 1))


def _whole_macro(statement: Node) -> list[Node]:
    """All statements of the macro that it comes from, with the `;` after them, or else itself."""
    first = statement.tokens[0]
    if not first.expanded:
        return [statement]
    for outer in _ancestors(statement):
        if outer.position != first.position:
            break
        statement = outer
    siblings = statement.parent.children if statement.parent else []
    whole = [each for each in siblings if each.position == first.position]
    if statement.parent and statement.parent.kind not in ("compound_statement", "case_statement"):
        return whole
    following = siblings[siblings.index(whole[-1]) + 1 :][:1]
    return whole + [each for each in following if each.text == ";"]


def _is_emptied(node: Node, gone: Mapping[Node, Span]) -> bool:
    """Whether it is a block or a guard that held only deleted statements."""
    parent = node.parent
    if node.kind == "compound_statement":
        stands_alone = parent is not None and parent.kind == "compound_statement"
        return stands_alone and _is_gone(node, gone)
    if node.kind == "if_statement":
        bodies = [node["consequence"], *node.fields("alternative")]
    elif node.kind == "for_statement":
        bodies = [node["body"]]
    else:
        return False
    return all(_is_gone(body, gone) for body in bodies) and has_idle_header(node)


def _is_gone(node: Node, gone: Mapping[Node, Span]) -> bool:
    is_sequence = node.kind in ("compound_statement", "else_clause")
    return node in gone or (is_sequence and all(_is_gone(each, gone) for each in node.children))


def _needs_stand_in(node: Node, gone: Mapping[Node, Span]) -> bool:
    """A body without braces, or the last statement after a label, cannot just vanish."""
    parent = node.parent
    assert parent is not None
    if parent.kind == "case_statement":
        return gone.get(parent.children[-1]) == gone[node]
    return parent.kind != "compound_statement"


def _edited(text: str, edits: Mapping[Span, str]) -> str:
    """A line that has nothing else goes as a whole, with its comment."""
    for (_, start, end), stand_in in sorted(edits.items(), reverse=True):
        line = text.rfind("\n", 0, start) + 1
        rest = _REST_OF_LINE.match(text, end)
        if stand_in:
            text = text[:start] + stand_in + text[end:]
            continue
        if rest and not text[line:start].strip():
            start, end = line, rest.end()
        elif rest:
            start = len(text[:start].rstrip(" \t"))
        elif spaces := _SPACES.match(text, end):
            end = spaces.end()
        text = text[:start] + text[end:]
    return text
