"""Which sets and waits belong together: def-use webs, with a set as a flag's definition.

Each wait is joined with the sets that reach it.
"""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

from ascendir.passes.analysis.happens_before import Action, Sync
from ascendir.passes.analysis.paths.dataflow import nearest_before
from ascendir.passes.analysis.paths.graph import FlagStep, Graph, Node, Site
from ascendir.passes.analysis.tree import Flag

_Op = TypeVar("_Op", Flag, Sync)
_Use = tuple[Hashable, bool, _Op]
"""A flag, whether it is raised, and the op that does so."""


def flag_groups(graph: Graph) -> list[list[Flag]]:
    """The smallest groups of sets and waits that can be deleted without unbalancing a flag."""
    uses: dict[Node, list[_Use[Flag]]] = {
        node: [(s.name, s.statement.raises, s.statement) for s in node.steps if type(s) is FlagStep]
        for node in graph.nodes
    }
    return _groups(uses)


def planned_groups(
    steps: Mapping[Node, Iterable[Site | Sync]], owners: Collection[Hashable]
) -> list[list[Sync]]:
    """The same among the planned ops of these owners, each of which has one flag."""
    uses: dict[Node, list[_Use[Sync]]] = {
        node: [
            (step.owner, step.action is Action.SET, step)
            for step in run
            if type(step) is Sync and step.owner in owners
        ]
        for node, run in steps.items()
    }
    return _groups(uses)


def _groups(uses: Mapping[Node, list[_Use[_Op]]]) -> list[list[_Op]]:
    latest = {node: {flag: op for flag, _, op in run} for node, run in uses.items()}
    groups: dict[_Op, list[_Op]] = {}
    for node, run in uses.items():
        seen: dict[Hashable, _Op] = {}
        for flag, raises, op in run:
            group = groups.setdefault(op, [op])
            if not raises:
                for setter in [seen[flag]] if flag in seen else _setters(flag, node, latest):
                    other = groups.setdefault(setter, [setter])
                    if other is not group:
                        group += other
                        groups.update(dict.fromkeys(other, group))
            seen[flag] = op
    return list({id(group): group for group in groups.values()}.values())


def _setters(
    flag: Hashable, start: Node, latest: Mapping[Node, Mapping[Hashable, _Op]]
) -> Iterator[_Op]:
    """On each path to the node, the last op on the flag."""
    return nearest_before(start, 0, lambda node, end: None if end == 0 else latest[node].get(flag))
