"""What the checker's findings have in common."""

import re
from collections.abc import Callable, Hashable
from typing import NamedTuple

from ascendir.dialects.location import position_of
from ascendir.passes.analysis.happens_before import Race
from ascendir.passes.analysis.messages import describe_path, path_to
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.graph import Node
from ascendir.passes.analysis.tree import Loop, Statement
from ascendir.passes.diagnostics import Code, Finding, Note, Severity

Fault = tuple[Code, str, str]
"""A code, the cause and a hint."""

_WARNINGS = (Code.POSSIBLE_RACE, Code.FLAG_PAIR, Code.LIBRARY_FLAG)


class LocalPair(NamedTuple):
    """Of two accesses of one vector function that nothing orders."""

    earlier: Statement
    function: Statement
    carriers: frozenset[Loop | None]
    """The loops whose iterations may lie between the two. None stands for no such loop."""


class Candidate(NamedTuple):
    """A finding as the graph of paths has it. No launch need take the path that leads there."""

    finding: Finding
    statement: Statement
    node: Node | None = None
    """The end of that path, or for a race the place of its earlier access."""
    race: Race | None = None
    cause: Hashable = None
    """What it shares with others that one repair would end."""
    with_numbers: Callable[[int, int], Finding] | None = None
    """For a requirement: the finding for a launch's value and limit."""
    local_pair: LocalPair | None = None


def cause_of(candidate: Candidate) -> Hashable:
    """It names no op and no number, so it is the same in each variant and each inlined copy."""
    finding = candidate.finding
    return candidate.cause or (finding.position, re.sub(r"\d+", "", finding.message))


def finding_at(
    analysis: Analysis, statement: Statement, code: Code, message: str, *notes: Note
) -> Finding:
    """Its first notes are the calls that lead to the statement."""
    notes = (*analysis.call_notes(statement), *notes)
    severity = Severity.WARNING if code in _WARNINGS else Severity.ERROR
    return Finding(code, message, position_of(statement.op), notes, severity)


def path_notes(node: Node, end: Statement | None) -> list[Note]:
    """How a statement of the node, or its end, is reached, if there is anything to say."""
    path = describe_path(path_to(node), end)
    return [Note(f"it happens {path}")] if path else []
