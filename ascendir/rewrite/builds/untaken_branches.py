"""Branches that none of the types tried leads into, though another type may."""

from collections.abc import Iterator, Sequence

from ascendir.frontend.loading import Loaded
from ascendir.frontend.parse.nodes import Node

_NOT_OF_TYPES = ("__tiling_key", "__is_ai", "g_coreType")


def untaken_branches(loads: Sequence[Loaded]) -> Iterator[Node]:
    """The first statement of each. A type can reach a condition by any name, so all names count."""
    reached = {position for each in loads for position in each.translation.reached}
    units = {unit: None for each in loads for unit in each.units.all}
    for node in (node for unit in units for node in unit.root.walk()):
        if node.kind not in ("if_statement", "switch_statement") or node.position not in reached:
            continue
        names = [token.text for token in node["condition"].tokens if token.is_name]
        if not names or any(name.startswith(_NOT_OF_TYPES) for name in names):
            continue
        for side in _sides(node):
            is_refusal = any(each.kind == "static_assert_declaration" for each in side)
            if side and not is_refusal and side[0].position not in reached:
                yield side[0]


def _sides(node: Node) -> Iterator[list[Node]]:
    if node.kind == "switch_statement":
        for case in node["body"].children:
            yield [each for each in case.children if each != case.field("value")]
        return
    for body in (node["consequence"], *(each.children[-1] for each in node.fields("alternative"))):
        yield body.children if body.kind == "compound_statement" else [body]
