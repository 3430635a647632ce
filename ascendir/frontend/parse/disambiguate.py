"""Rewrites tokens so that a parser without name lookup has only the right reading left.

tree-sitter takes `(half)(a + b)` for a call and `a < b && c > (d)` for a template, without an
error. The tokens added here have no text, and nodes that consist of them are hidden.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ascendir.frontend.parse.prescan import TYPE_WORDS, Prescan, Vocabulary
from ascendir.frontend.parse.tokens import Token

_UNARY_OR_BINARY = frozenset(("(", "-", "+", "*", "&", "&&", "++", "--"))
_BEFORE_EXPRESSION = frozenset(("return", "else", "case", "do"))


def vocabulary_of(tokens: Sequence[Token], known: Vocabulary) -> Vocabulary:
    return Prescan(*_cut_shifts(tokens), known).vocabulary


def disambiguate(written: Sequence[Token], known: Vocabulary) -> list[Token]:
    tokens, joined = _cut_shifts(written)
    scan = Prescan(tokens, joined, known)
    words, angles = scan.words, scan.angles
    closers = set(angles.values())
    before: dict[int, list[str]] = defaultdict(list)
    dropped: set[int] = set()
    for index, token in enumerate(tokens):
        word, previous = token.text, words[index - 1]
        if index in angles:
            token.opens_arguments = True
            if previous != "template" and words[index + 1] != ">":
                # No comparison can have `int` on its right.
                before[index + 1] += ["int", ","]
            if words[index - 2] in (".", "->"):
                before[index - 1].append("template")
        elif previous == "operator" and word + words[index + 1] in ("()", "[]"):
            token.text += words[index + 1]
            dropped.add(index + 1)
        elif word == "<" and previous != "operator":
            token.spelling = "<="
        elif index in joined and index not in closers:
            token.text = ">>"
            dropped.add(index + 1)
        elif word == "template" and previous in (".", "->", "::") and index + 2 not in angles:
            dropped.add(index)
        elif word == "(" and (end := scan.closing.get(index)):
            is_call = previous.isidentifier() and previous not in _BEFORE_EXPRESSION
            is_call |= index - 1 in closers or previous == "..."
            body = end + 1 + (words[end + 1] in ("const", "noexcept", "override"))
            if is_call and previous != "decltype" and words[body : body + 3] == ["{", "}", ";"]:
                # Else the braces of `void f() {};` would be an initializer.
                before[body + 1].append(";")
            if is_call or words[end + 1] not in _UNARY_OR_BINARY:
                continue
            if _names_type(scan, index + 1, end):
                before[index + 1].append("const")
            elif _could_be_misread(scan, index + 1, end):
                before[index + 1].append("(")
                before[end].append(")")
    result: list[Token] = []
    for index, token in enumerate(tokens):
        if index in before:
            result += [Token("", token.position, token.expanded, word) for word in before[index]]
        if index not in dropped:
            result.append(token)
    return result


def _cut_shifts(tokens: Sequence[Token]) -> tuple[list[Token], set[int]]:
    result: list[Token] = []
    joined: set[int] = set()
    for token in tokens:
        if token.text == ">>":
            joined.add(len(result))
            result += [replace(token, text=">"), replace(token, text=">")]
        else:
            result.append(token)
    return result, joined


def _names_type(scan: Prescan, start: int, end: int) -> bool:
    """Whether the words are one name, perhaps qualified, and that of a type."""
    index = start + (scan.words[start] == "::")
    while scan.words[index].isidentifier():
        after = scan.angles.get(index + 1, index) + 1
        if after == end:
            return scan.is_type(index)
        if scan.words[after] != "::":
            break
        index = after + 1
    return False


def _could_be_misread(scan: Prescan, start: int, end: int) -> bool:
    """Whether the words are an expression with the look of a type, as `a`, `a[i]` and `f(x)`."""
    first, last = scan.words[start], scan.words[end - 1]
    if not (first.isidentifier() or first == "::") or last in TYPE_WORDS:
        return False
    if first in ("const", "volatile", "typename", "decltype", "struct", "enum", "unsigned"):
        return False
    index = start
    while index < end and scan.words[index] != ",":
        index = (scan.angles.get(index) or scan.closing.get(index, index)) + 1
    return index == end and last not in ("*", "&", "&&", "const")
