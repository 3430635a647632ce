"""Split flags as C++ statements, with the variables that hold and rotate their ids."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from ascendir.dialects.location import Position
from ascendir.frontend.parse.control import control_of
from ascendir.frontend.parse.nodes import Node
from ascendir.passes.sync.insert.plan import SyncRole
from ascendir.passes.sync.insert.spelling import spelling_of
from ascendir.rewrite.balance import Jumps
from ascendir.rewrite.copies import Copies
from ascendir.rewrite.edits import Addition, Place, Side, can_write, with_additions
from ascendir.rewrite.flag_ids import Holder
from ascendir.rewrite.inert_code import assigned_variable, declared_scalar
from ascendir.rewrite.split_flags import SplitFlag
from ascendir.rewrite.sync_text import Wording, needs_guard
from ascendir.rewrite.written import bodies_of, class_around, unannotated

_FIRST, _LAST = (-1, 0), (9, 0)
"""The ranks of what goes before and after the ops of a place."""
_ADJACENT = (1, 0)
"""After the other sets, and before the other waits."""


def can_rotate(flag: SplitFlag, jumps: Jumps) -> bool:
    if (loop := flag.loop) is None:
        return True
    first, last = _body_of(loop)
    if not flag.rotates_elsewhere:
        places = [] if _own_counter(loop) else [Place(each, Side.BEFORE) for each in (loop, first)]
    elif (owner := class_around([loop, *flag.nodes])) and not jumps.may_leave(first, last):
        places = [Place(owner, Side.INSIDE), Place(loop, Side.BEFORE), Place(last, Side.AFTER)]
    else:
        return False
    return all(can_write(place, jumps.texts) for place in places)


def _own_counter(loop: Node) -> str | None:
    """The name of its variable, if that numbers the iterations from 0."""
    parts = control_of(loop)
    variable = parts and parts.start and declared_scalar(parts.start)
    if not (parts and parts.step and variable and variable.initializer):
        return None
    step, name = parts.step.bare, variable.name
    is_unit = "++" in step.operator or (step.operator == "+=" and step.operands[1].text == "1")
    is_hidden = any(each.kind == "var_decl" and each.name == name for each in parts.body.walk())
    is_plain = is_unit and assigned_variable(step) is variable and variable.initializer.text == "0"
    return name if is_plain and not is_hidden else None


def _body_of(loop: Node) -> tuple[Node, Node]:
    """Its first and last statement."""
    (body,) = bodies_of(loop)
    row = body.children if body.kind == "compound_stmt" else [body]
    return unannotated(row[0]), unannotated(row[-1])


class FlagWriter:
    def __init__(self, kernels: Sequence[Copies], jumps: Jumps, explains: bool) -> None:
        self._kernels, self._jumps, self._explains = kernels, jumps, explains
        self._spelling = spelling_of(kernels[0].loaded.translation.module)
        self._names = {name for text in jumps.texts.values() for name in re.findall(r"\w+", text)}
        self._counters: dict[tuple[Position, bool], str] = {}
        self._lines: list[tuple[tuple[int, int], Place, Addition]] = []

    def patched(self, holders: Iterable[Holder]) -> dict[str, str]:
        """The new text of each file that changes."""
        for holder in holders:
            self._write(holder)
        additions: defaultdict[Place, list[Addition]] = defaultdict(list)
        nodes: dict[Position, Node] = {}
        for _, (node, side), addition in sorted(self._lines, key=lambda line: line[0]):
            additions[Place(nodes.setdefault(node.position, node), side)].append(addition)
        return with_additions(self._jumps.texts, additions)

    def _write(self, holder: Holder) -> None:
        (source, destination), core = holder.flag.pipes, holder.flag.core
        nodes = [node for flag in holder.flags for node in flag.nodes]
        nodes += (node for home in holder.homes for node in home)
        is_guarded = any(
            needs_guard(core, each.analysis, [c.first for c in each.of(node)], self._spelling)
            for each in self._kernels
            for node in nodes
        )

        def add(rank: tuple[int, int], place: Place, calls: Iterable[str], why: str = "") -> None:
            wording = self._wording(place)
            for call in calls:
                code = call.format(scope=wording.scope, event=wording.event(source, destination))
                for line in wording.guarded(core, [code]) if is_guarded else [code]:
                    comment = why if self._explains and code in line else ""
                    self._lines.append((rank, place, Addition(line, comment)))

        name, ids = "", [f"EVENT_ID{each}" for each in holder.ids]
        if holder.fetches:
            ids = ["GetTPipePtr()->FetchEventID({event})"]
        elif holder.homes:
            name = self._fresh(f"flag{source.title()}To{destination.title()}")
            ids = [name] if len(ids) == 1 else [f"{name}[{n}]" for n in range(len(ids))]
            takes = [f"{each} = GetTPipePtr()->AllocEventID<{{event}}>();" for each in ids]
            if holder.owner or is_guarded or len(ids) > 1:
                self._declare(name if len(ids) == 1 else f"{name}[{len(ids)}]", holder)
            else:
                takes = [f"{{scope}}TEventID {takes[0]}"]
            for first, last in holder.homes:
                add(_FIRST, Place(first, Side.BEFORE), takes)
                early = [Place(each, Side.BEFORE) for each in self._jumps.exits(first, last) or ()]
                releases = [f"GetTPipePtr()->ReleaseEventID<{{event}}>({each});" for each in ids]
                for place in (*early, Place(last, Side.AFTER)):
                    add(_LAST, place, releases)
        for flag in holder.flags:
            for op in flag.ops:
                verb = "Set" if op.role in (SyncRole.SET, SyncRole.PRIME) else "Wait"
                is_all = flag.loop is None or op.role in (SyncRole.PRIME, SyncRole.DRAIN)
                own = ids if is_all else self._rotating_id(flag, name, holder.ids.start)
                calls = [self._wording(op.place).flag(verb, source, destination, e) for e in own]
                add(
                    _ADJACENT if flag.is_adjacent else op.rank,
                    op.place,
                    calls,
                    flag.reason if op.role is SyncRole.WAIT else "",
                )

    def _wording(self, place: Place) -> Wording:
        return Wording(place.node, self._kernels[0].loaded)

    def _declare(self, declarator: str, holder: Holder) -> None:
        first = holder.homes[0][0]
        place = Place(holder.owner, Side.INSIDE) if holder.owner else Place(first, Side.BEFORE)
        scope = self._wording(place).scope
        self._lines.append((_FIRST, place, Addition(f"{scope}TEventID {declarator};")))

    def _rotating_id(self, flag: SplitFlag, array: str, first: int) -> Iterator[str]:
        stage = f"{self._counter(flag)} % {flag.stages}"
        yield f"{array}[{stage}]" if array else f"{first} + {stage}" if first else stage

    def _counter(self, flag: SplitFlag) -> str:
        loop, is_member = flag.loop, flag.rotates_elsewhere
        assert loop is not None
        key, (first, last) = (loop.position, is_member), _body_of(loop)
        if name := self._counters.get(key) or (not is_member and _own_counter(loop)):
            return name
        name = self._counters[key] = self._fresh("flagTurn")
        declaration, step = Addition(f"uint32_t {name} = 0;"), Addition(f"++{name};")
        if is_member and (owner := class_around([loop])):
            # Stepped last, it is right for a call after the loop too.
            self._lines.append((_LAST, Place(owner, Side.INSIDE), declaration))
            self._lines.append((_LAST, Place(loop, Side.BEFORE), Addition(f"{name} = 0;")))
            self._lines.append((_LAST, Place(last, Side.AFTER), step))
        else:
            self._lines.append((_LAST, Place(loop, Side.BEFORE), declaration))
            self._lines.append((_FIRST, Place(first, Side.BEFORE), step))
        return name

    def _fresh(self, stem: str) -> str:
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        self._names.add(name := next(each for each in names if each not in self._names))
        return name
