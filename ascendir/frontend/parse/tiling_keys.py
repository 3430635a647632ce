"""Which tiling keys some tokens test."""

import re
from collections.abc import Iterator, Sequence

from ascendir.frontend.parse.tokens import Token, partners, split_arguments

OTHER_KEYS = 2**64 - 1
"""Stands for all the keys that the source does not name, since it treats them alike."""
KEY_VARIABLE = "__tiling_key"
"""What `TILING_KEY_VAR` expands to, and `TILING_KEY_IS` compares with."""
KEY_MACRO = re.compile(r"\bTILING_KEY_(IS|VAR|LIST)\b|\bKERNEL_TASK_TYPE\b")

_LISTS, _VARIABLE = ("TILING_KEY_IS", "TILING_KEY_LIST"), "TILING_KEY_VAR"
_EQUALITY = ("==", "!=")
_BINDS_LESS = frozenset("( ) && || ? : ; , = { } return".split())


def tested_keys(tokens: Sequence[Token]) -> Iterator[Sequence[Token]]:
    """The tokens of each. They are empty for a use of the key that is no test for equality."""
    words = [*(token.text for token in tokens), ";", ";"]
    closing = partners(words) if {*_LISTS, _VARIABLE} & {*words} else {}
    for index, word in enumerate(words):
        if word in _LISTS and index + 1 in closing:
            yield from split_arguments(tokens[index + 2 : closing[index + 1]])
        elif word == _VARIABLE:
            yield tokens[_other_side(words, index, closing)]


def _other_side(words: Sequence[str], index: int, closing: dict[int, int]) -> slice:
    if words[index + 1] in _EQUALITY and words[index - 1] in _BINDS_LESS:
        end = closing.get(index + 2, index + 2) + 1
        if words[end : end + 1] and words[end] in _BINDS_LESS:
            return slice(index + 2, end)
    if words[index - 1] in _EQUALITY and words[index + 1] in _BINDS_LESS and index > 1:
        start = next((left for left, right in closing.items() if right == index - 2), index - 2)
        if words[start - 1] in _BINDS_LESS:
            return slice(start, index - 1)
    return slice(0)
