"""Which sets and waits belong together."""

from collections import deque
from collections.abc import Iterator

from ascendir.passes.analysis.graph import FlagName, FlagStep, Graph, Node
from ascendir.passes.analysis.tree import Flag


def flag_groups(graph: Graph) -> list[list[Flag]]:
    """The smallest groups of sets and waits that can be deleted without unbalancing a flag."""
    groups: dict[Flag, list[Flag]] = {}
    for node in graph.nodes:
        for index, step in enumerate(node.steps):
            if not isinstance(step, FlagStep):
                continue
            group = groups.setdefault(step.statement, [step.statement])
            for setter in () if step.statement.raises else _setters(step.name, node, index):
                other = groups.setdefault(setter, [setter])
                if other is not group:
                    group += other
                    groups.update(dict.fromkeys(other, group))
    return list({id(group): group for group in groups.values()}.values())


def _setters(name: FlagName, node: Node, end: int) -> Iterator[Flag]:
    queue, seen = deque([(node, end)]), set[Node]()
    while queue:
        node, end = queue.popleft()
        uses = (s for s in reversed(node.steps[:end]) if isinstance(s, FlagStep) and s.name == name)
        if use := next(uses, None):
            yield use.statement
        else:
            queue += ((each, len(each.steps)) for each, _, _ in node.edges if each not in seen)
            seen.update(each for each, _, _ in node.edges)
