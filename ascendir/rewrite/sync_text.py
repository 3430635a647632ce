"""Barriers and flags as C++ statements."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from ascendir.dialects.target import Core, Pipe
from ascendir.frontend.loading import Loaded
from ascendir.frontend.parse.nodes import Node
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.tree import Statement
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note
from ascendir.passes.sync.insert.spelling import Spelling
from ascendir.passes.sync.insert.writer import surroundings_of
from ascendir.rewrite.edits import Addition
from ascendir.rewrite.insertion_points import InsertionPoints
from ascendir.rewrite.written import ancestors

_GUARDS = {Core.VECTOR: "ASCEND_IS_AIV", Core.CUBE: "ASCEND_IS_AIC"}
_MACROS = {Core.VECTOR: "__DAV_VEC__", Core.CUBE: "__DAV_CUBE__"}

Held = Mapping[str, Set[int]]
"""The ids that code which was not checked may hold, by event. The empty name stands for any."""


class SourceSync(NamedTuple):
    """A barrier, if the two pipes are one, or else a set and its wait."""

    before: Node
    core: Core
    source: Pipe
    destination: Pipe


def additions_for(
    sync: SourceSync,
    kernels: Sequence[InsertionPoints],
    held: Held,
    spelling: Spelling,
    comment: str,
) -> list[Addition]:
    own = [points for points in kernels if points.analysis.kernel.core is sync.core]
    wording = Wording(sync.before, kernels[0].loaded)
    calls = list(_calls(sync, own, held, wording))
    if any(needs_guard(sync.core, k.analysis, k.copies[sync.before], spelling) for k in kernels):
        calls = wording.guarded(sync.core, calls)
    return [Addition(calls[0], comment), *map(Addition, calls[1:])]


class Wording:
    """Beside one statement. PTO has the compiler's intrinsics, and may lack Ascend C's calls."""

    def __init__(self, statement: Node, loaded: Loaded) -> None:
        self._is_raw = loaded.unit.has_tiles
        self.scope = "" if _sees_api(statement) else "AscendC::"

    def event(self, source: Pipe, destination: Pipe) -> str:
        return f"{self.scope}HardEvent::{source}_{destination}"

    def flag(self, verb: str, source: Pipe, destination: Pipe, flag_id: str) -> str:
        if not self._is_raw:
            return f"{self.scope}{verb}Flag<{self.event(source, destination)}>({flag_id});"
        flag_id = f"event_t({flag_id})" if "%" in flag_id else flag_id
        return f"{verb.lower()}_flag(PIPE_{source}, PIPE_{destination}, {flag_id});"

    def barrier(self, pipe: Pipe) -> str:
        if self._is_raw:
            return f"pipe_barrier(PIPE_{pipe});"
        return f"{self.scope}PipeBarrier<PIPE_{pipe}>();"

    def guarded(self, core: Core, calls: Sequence[str]) -> list[str]:
        if self._is_raw:
            return [f"#ifdef {_MACROS[core]}", *calls, "#endif"]
        return [f"if {_GUARDS[core]} {{ {' '.join(calls)} }}"]


def _calls(
    sync: SourceSync, kernels: Sequence[InsertionPoints], held: Held, wording: Wording
) -> Iterator[str]:
    if sync.source is sync.destination:
        yield wording.barrier(sync.source)
        return
    relay = kernels[0].analysis.kernel.chip.relays(sync.core, sync.source, sync.destination)[:1]
    for source, destination in pairwise([sync.source, *relay, sync.destination]):
        # FetchEventID reserves nothing, so the two calls name one id.
        flag_id = f"GetTPipePtr()->FetchEventID({wording.event(source, destination)})"
        unseen = {*held.get(f"{source}_{destination}", ()), *held.get("", ())}
        if unseen or not all(
            each.can_fetch_id(sync.before, source, destination) for each in kernels
        ):
            flag_id = f"EVENT_ID{_free_id(sync.before, source, destination, kernels, unseen)}"
        yield from (wording.flag(verb, source, destination, flag_id) for verb in ("Set", "Wait"))


def _free_id(
    node: Node,
    source: Pipe,
    destination: Pipe,
    kernels: Sequence[InsertionPoints],
    unseen: Set[int],
) -> int:
    frees = [each.free_ids(node, source, destination) for each in kernels if each.copies[node]]
    if free := frees[0].intersection(*frees) - unseen:
        return min(free)
    message = f"a flag from {source} to {destination} is needed here, and all its ids are in use"
    hint = Note("wait for one of them before this statement")
    raise FindingsError(Finding(Code.UNSUPPORTED, message, node.position, (hint,)))


def needs_guard(
    core: Core, analysis: Analysis, copies: Sequence[Statement], spelling: Spelling
) -> bool:
    """Whether another kind of core may reach sync that is written at these copies."""
    if analysis.kernel.core is not core:
        return bool(copies)
    ops = [spelling.barrier(Pipe.ALL)]
    return any(
        spelling.for_core(ops, core, surroundings_of(analysis.origin(copy.op))) != ops
        for copy in copies
    )


def _sees_api(statement: Node) -> bool:
    """Whether the names of `AscendC` need no qualifier there."""
    node = statement
    for block in ancestors(statement):
        earlier = block.children[: block.children.index(node)]
        if any(_uses_api(d) for each in earlier if each.kind == "decl_stmt" for d in each.children):
            return True
        node = block
    usings: list[Node] = []
    for each in statement.tree.declarations:
        if each.contains(statement.position):
            scopes = list(_scopes(each))
            return "AscendC" in scopes or any(next(_scopes(one)) in scopes for one in usings)
        usings += [each] if _uses_api(each) else []
    return False


def _uses_api(declaration: Node) -> bool:
    is_using = declaration.kind == "using_directive"
    return is_using and [each.name for each in declaration.children] == ["AscendC"]


def _scopes(declaration: Node) -> Iterator[str]:
    """The namespaces around it, innermost first. The global one has no name."""
    while owner := declaration.owner:
        if (declaration := owner).kind == "namespace" and owner.name:
            yield owner.qualified_name.lstrip(":")
    yield ""
