"""The overloads and specializations that clang dropped at an error, or skipped to get past one.

No later error tells of them, since their users compile with another one.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from ascendir.dialects.location import Position
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.tokens import code_tokens
from ascendir.frontend.parse.tree import Diagnostic, Tree

_BRACKETS = re.compile(r"(\()[^(){}]*\)|\{[^(){}]*\}|(<)[^(){}<>;]*>")
_ARGUMENTS, _PARAMETERS = "@", "$"
_DECLARED = re.compile(r"(?:struct|class) (\w+) @|(?<=[\w@*&] )(\w+) (?:@ [=$]|\$)")
_OTHER_CHIPS_TYPE = re.compile(
    r"(?:identifier|name|named) '(?:fp[48]|hifloat8|float[48]|mx_)\w*_t'"
)
"""What is declared for such a type cannot serve a kernel that we read."""


def lost_names(
    tree: Tree, siblings: Iterable[Node], errors: Sequence[Diagnostic], scope: Node | None = None
) -> Iterator[tuple[str, Diagnostic]]:
    """`siblings` are the declarations that survived in the class `scope`, or in all namespaces."""
    nodes = sorted(siblings, key=lambda node: node.position)
    searched: set[tuple[str, int]] = set()
    for error in (each for each in errors if not _OTHER_CHIPS_TYPE.search(each.message)):
        file = error.position.file
        index = bisect_right(nodes, error.position, key=lambda node: node.position)
        before = nodes[index - 1] if index and nodes[index - 1].position.file == file else None
        is_inside = before and before.contains(error.position) and not error.is_syntax
        if is_inside or (file, index) in searched or Tree.is_built_in(file):
            continue
        searched.add((file, index))
        start = before.end if before else scope.position if scope else Position(file, 1, 1)
        end = nodes[index].position if index < len(nodes) else scope and scope.end
        yield from ((name, error) for name in _declared(tree, start, end))


def _declared(tree: Tree, start: Position, end: Position | None) -> Iterator[str]:
    tokens = list(code_tokens(tree.text(start, end), start.file))
    skipped = [(a.line, b.line) for a, b in tree.skipped if a.file == start.file] if tokens else []
    lines = ((token.text, token.position.line + start.line - 1) for token in tokens)
    words = (word for word, line in lines if not any(a < line < b for a, b in skipped))
    text, count = " ".join(word for word in words if word[-1] not in "\"'"), 1
    while count:
        text, count = _BRACKETS.subn(
            lambda match: _PARAMETERS if match[1] else _ARGUMENTS if match[2] else "", text
        )
    return (match[1] or match[2] for match in _DECLARED.finditer(text))
