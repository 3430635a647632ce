"""Branches that none of the types tried leads into, though another type may."""

from collections.abc import Iterator, Sequence

from ascendir.dialects.location import Position
from ascendir.frontend.loading import Loaded
from ascendir.frontend.parse.control import control_of
from ascendir.frontend.parse.nodes import Node
from ascendir.rewrite.macro_uses import MacroUses
from ascendir.rewrite.written import LABELS, WrittenFile, bodies_of, file_of

_NOT_OF_TYPES = ("TILING_KEY_", "KERNEL_TASK_TYPE", "ASCEND_IS_", "g_coreType")


def untaken_branches(loads: Sequence[Loaded]) -> Iterator[Position]:
    """Where each begins. A type can reach a condition by any name, so all names count."""
    reached = {position for each in loads for position in each.translation.reached}
    seen: set[Position] = set()
    for loaded in loads:
        macros = MacroUses(loaded)
        for node in (n for function in loaded.translation.functions for n in _choices(function)):
            file = file_of(node, loaded.unit.texts)
            if file is None or node.position not in reached or node.position in seen:
                continue
            seen.add(node.position)
            if (parts := control_of(node)) is None or parts.condition is None:
                continue
            written = file.words[
                file.index(parts.condition.position) : file.last(parts.condition) + 1
            ]
            names = [word for word in macros.expanded(written) if word.isidentifier()]
            if not names or any(name.startswith(_NOT_OF_TYPES) for name in names):
                continue
            for side in _sides(node, file):
                places = [file.clang_position(file.offsets[index]) for index in side]
                if side and reached.isdisjoint(places) and not _is_refusal(side, file):
                    yield file.positions[side[0]]


def _choices(node: Node) -> Iterator[Node]:
    """A lambda that is run is a function of its own."""
    if node.kind in ("if_stmt", "switch_stmt"):
        yield node
    for each in node.children:
        if each.kind.endswith("_stmt"):
            yield from _choices(each)


def _sides(node: Node, file: WrittenFile) -> Iterator[range]:
    """The written tokens of each, since an instance has no tree of a side that it discards."""
    bodies = bodies_of(node)
    if node.kind == "if_stmt":
        for body in bodies:
            first, last = file.index(body.position), file.last(body)
            has_braces = body.kind == "compound_stmt" and file.word(first) == "{"
            yield range(first + has_braces, last + 1 - has_braces)
        return
    for label in (each for body in bodies for each in body.children if each.kind in LABELS):
        while label.kind in LABELS:
            label = label.operands[-1]
        yield range(file.index(label.position), file.last(label) + 1)


def _is_refusal(side: range, file: WrittenFile) -> bool:
    """Whether one of its own statements is a `static_assert`."""
    depth, before = 0, ";"
    for word in (file.words[index] for index in side):
        if word == "static_assert" and depth == 0 and before in (";", "}"):
            return True
        depth, before = depth + (word == "{") - (word == "}"), word
    return False
