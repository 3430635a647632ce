"""Our tokens in the form that pcpp takes.

Its own lexer cuts `1.5f` and `1ULL` into pieces and keeps no columns.
"""

from collections.abc import Iterator
from typing import Self

from ascendir.dialects.location import Position
from ascendir.frontend.parse.tokens import scan

SPACE = "CPP_WS"
_KINDS = {
    "space": SPACE,
    "newline": SPACE,
    "name": "CPP_ID",
    "number": "CPP_INTEGER",
    "string": "CPP_STRING",
    "character": "CPP_CHAR",
}
_SYMBOL_NAMES = """## DPOUND + PLUS - MINUS * STAR / FSLASH % PERCENT | BAR & AMPERSAND ~ TILDE
    ^ HAT < LESS > GREATER ! EXCLAMATION ? QUESTION : COLON ( LPAREN ) RPAREN , COMMA << LSHIFT
    >> RSHIFT <= LESSEQUAL >= GREATEREQUAL || LOGICALOR && LOGICALAND == EQUALITY != INEQUALITY
    """.split()
_SYMBOLS = {
    symbol: f"CPP_{name}"
    for symbol, name in zip(_SYMBOL_NAMES[::2], _SYMBOL_NAMES[1::2], strict=True)
}


class Piece:
    """pcpp hands `source` from a macro's name to its expansion, so the position is kept there."""

    def __init__(self, kind: str, value: str, source: Position) -> None:
        self.type = kind
        self.value = value
        self.source = source
        self.lineno = source.line
        self.lexpos = source.col
        self.expanded_from: list[str] = []

    def __copy__(self) -> "Piece":
        copy = Piece(self.type, self.value, self.source)
        copy.expanded_from = self.expanded_from.copy()
        return copy


def _piece(kind: str, text: str, position: Position) -> Piece:
    return Piece(_KINDS.get(kind) or _SYMBOLS.get(text, "CPP_OTHER"), text, position)


def pieces(text: str, filename: str) -> list[Piece]:
    return [_piece(*each) for each in scan(text, filename)]


def lines(text: str, filename: str) -> list[list[Piece]]:
    """Each directive, and all that stands between two of them as one line without its spaces."""
    found: list[list[Piece]] = [[]]
    in_directive, at_start = False, True
    for kind, word, position in scan(text + "\n", filename):
        if kind == "newline":
            if in_directive:
                found[-1].append(_piece(kind, word, position))
                found.append([])
            in_directive, at_start = False, True
        elif kind == "space":
            if in_directive and word.strip("\r\n") != "\\":
                found[-1].append(_piece(kind, " ", position))
        else:
            if at_start and word == "#":
                in_directive = True
                found.append([])
            at_start = False
            found[-1].append(_piece(kind, word, position))
    return [line for line in found if line]


class Lexer:
    """For what pcpp lexes by itself: the results of `##`."""

    def __init__(self) -> None:
        self._rest: Iterator[Piece] = iter(())

    def clone(self) -> Self:
        return type(self)()

    def input(self, text: str) -> None:
        self._rest = iter(pieces(text, "<built-in>"))

    def token(self) -> Piece | None:
        return next(self._rest, None)
