"""Finds the comments of C++ and IR, and reads those of the form `// ascendir: assume n > 0`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

from ascendir.dialects.location import Position
from ascendir.passes.assumptions import Assumption
from ascendir.passes.options import BuildOptions

_Options = TypeVar("_Options", bound=BuildOptions)

# Literals are matched only to be skipped. Each form may be unclosed, which keeps the scan linear.
_LITERAL_OR_COMMENT = re.compile(
    r""""(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])'|(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))""",
    re.DOTALL,
)
_ASSUME = re.compile(r"/[/*]\s*+ascendir:\s*+assume\b\s*+(?P<text>.*?)(?://|\*/|\Z)", re.DOTALL)


def comments_in(text: str) -> Iterator[re.Match[str]]:
    return (token for token in _LITERAL_OR_COMMENT.finditer(text) if token["comment"])


def without_comments(text: str) -> str:
    """All else keeps its line and column."""

    def blanked(token: re.Match[str]) -> str:
        lines = token[0].split("\n")
        return "\n".join(" " * len(each) for each in lines) if token["comment"] else token[0]

    return _LITERAL_OR_COMMENT.sub(blanked, text)


def with_assumptions(options: _Options, path: str, texts: Mapping[str, str]) -> _Options:
    """Adds those of the comments to the given ones. It raises `FindingsError` for bad syntax."""
    stated: dict[str, Assumption] = {}
    for each in (*options.assumptions, *assumptions_in(texts)):
        each = each._replace(position=each.position or Position(path, 1, 1))
        if each.conditions:
            stated.setdefault(each.text, each)
    return replace(options, assumptions=tuple(stated.values())) if stated else options


def assumptions_in(texts: Mapping[str, str]) -> Iterator[Assumption]:
    """`texts` are by the names that positions give them."""
    for name, text in texts.items():
        line, counted = 1, 0
        for comment in comments_in(text) if "ascendir:" in text else ():
            if match := _ASSUME.match(text, comment.start(), comment.end()):
                start = match.start("text")
                line, counted = line + text.count("\n", counted, start), start
                words = " ".join(match["text"].split())
                is_bracketed = words.startswith("[") and words.endswith("]")
                position = Position(name, line, start - text.rfind("\n", 0, start))
                yield Assumption(words[1:-1].strip() if is_bracketed else words, position)
