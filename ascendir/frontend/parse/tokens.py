"""C++ tokens as they are written, for the places that no syntax tree covers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import Code, Finding, FindingsError

_TOKEN = re.compile(
    r"""(?P<space>(?:[ \t\r\f\v]|\\[ \t\r]*\n|//(?:\\\r?\n|[^\n])*|/\*.*?\*/)+)
    |(?P<newline>\n)
    |(?P<open_comment>/\*)
    |(?P<string>(?:u8|[uUL])?(?:R"(?P<tag>[^ ()\\\n]*)\(.*?\)(?P=tag)"|"(?:[^"\\\n]|\\\r?.)*"))
    |(?P<character>(?:u8|[uUL])?'(?:[^'\\\n]|\\.)+')
    |(?P<name>[^\W\d]\w*)
    |(?P<number>\.?\d(?:[eEpP][-+]|'\w|[\w.])*)
    |(?P<symbol><<<|<<=|>>=|\.\.\.|::|->|\+\+|--|<<|>>|&&|\|\||\#\#|[-+*/%&|^<>=!]=|.)""",
    re.VERBOSE | re.DOTALL,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(slots=True)
class Token:
    text: str
    position: Position

    @property
    def is_name(self) -> bool:
        return self.text.isidentifier()


def scan(text: str, filename: str) -> Iterator[tuple[str, str, Position]]:
    """The kind, text and position of each piece of a file. Comments count as space."""
    line, line_start = 1, 0
    for match in _TOKEN.finditer(text):
        piece, start = match[0], match.start()
        position = Position(filename, line, start - line_start + 1)
        if match.lastgroup == "open_comment":
            message = "this comment is never closed: end it with */"
            raise FindingsError(Finding(Code.INVALID_INPUT, message, position))
        yield match.lastgroup or "", piece, position
        if "\n" in piece:
            line += piece.count("\n")
            line_start = start + piece.rindex("\n") + 1


def logical_lines(text: str, filename: str) -> Iterator[tuple[list[str], Position, bool]]:
    """With whether a `(` touches the third word, as it does the name of a macro with parameters.

    Unlike `scan` it finds one position for a line, since whole libraries pass through it.
    """
    words, line, start, name_end, has_parameters = list[str](), 1, 0, -1, False
    for match in _TOKEN.finditer(text + "\n"):
        if (kind := match.lastgroup) == "space":
            continue
        if kind == "open_comment":
            return  # The rest of the file is in it.
        if kind != "newline":
            if not words:
                line, start = line + text.count("\n", start, match.start()), match.start()
            elif len(words) == 2:
                name_end = match.end() if kind == "name" else -1
            elif len(words) == 3:
                has_parameters = match[0] == "(" and match.start() == name_end
            words.append(match[0])
        elif words:
            yield (
                words,
                Position(filename, line, start - text.rfind("\n", 0, start)),
                has_parameters,
            )
            words, has_parameters = [], False


def tokenize(text: str, filename: str) -> list[Token]:
    pieces = scan(text, filename)
    return [Token(word, at) for kind, word, at in pieces if kind not in ("space", "newline")]


@lru_cache(maxsize=64)
def code_tokens(text: str, filename: str) -> Sequence[Token]:
    """Without those of directives."""
    tokens, is_first, is_directive = list[Token](), True, False
    for kind, word, position in scan(text, filename):
        if kind == "newline":
            is_first, is_directive = True, False
        elif kind != "space":
            is_first, is_directive = False, is_directive or (is_first and word == "#")
            if not is_directive:
                tokens.append(Token(word, position))
    return tokens


def spell(tokens: Sequence[Token]) -> str:
    """The tokens as text, with a space after a comma and where two would otherwise run together."""
    text, last = "", ""
    for token in tokens:
        word = token.text
        first = _TOKEN.match(last + word)
        if last == "," or (last and first and first[0] != last):
            text += "" if last == word == ">" else " "
        text, last = text + word, word
    return text


def partners(words: Sequence[str]) -> dict[int, int]:
    """For each opening bracket that is closed, the index of its partner."""
    found: dict[int, int] = {}
    opened: list[int] = []
    for index, word in enumerate(words):
        if word in _CLOSERS:
            opened.append(index)
        elif opened and word == _CLOSERS[words[opened[-1]]]:
            found[opened.pop()] = index
    return found


def split_arguments(tokens: Sequence[Token]) -> list[list[Token]]:
    """Cut at the commas that are outside brackets. Empty pieces are left out."""
    pieces: list[list[Token]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token.text in _CLOSERS) - (token.text in _CLOSERS.values())
        if token.text == "," and depth == 0:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return [piece for piece in pieces if piece]
