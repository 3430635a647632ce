"""What the checker's findings have in common."""

from ascendir.dialects.location import position_of
from ascendir.passes.analysis.messages import describe_path, path_to
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.paths.graph import Node
from ascendir.passes.analysis.tree import Statement
from ascendir.passes.diagnostics import Code, Finding, Note, Severity

Fault = tuple[Code, str, str]
"""A code, the cause and a hint."""

_WARNINGS = (Code.POSSIBLE_RACE, Code.FLAG_PAIR, Code.LIBRARY_FLAG)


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
