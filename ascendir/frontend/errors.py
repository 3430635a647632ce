"""The error for C++ that we do not model. Nothing is ever skipped."""

from ascendir.dialects.location import Position
from ascendir.frontend.syntax import Node
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note

_SIMPLER = "write it with plain variables, loops and calls of the API"


class Unsupported(FindingsError):
    """While overloads are tried, it only rules a candidate out."""

    def __init__(self, position: Position | None, problem: str, way_out: str = _SIMPLER) -> None:
        super().__init__(Finding(Code.UNSUPPORTED, problem, position, (Note(way_out),)))


def limit_reached(position: Position | None, problem: str) -> FindingsError:
    note = Note("look for a recursion that does not end")
    return FindingsError(Finding(Code.UNSUPPORTED, problem, position, (note,)))


def syntax_error(error: Node) -> Unsupported:
    if not error.text:
        return Unsupported(error.position, f"expected '{error.kind}' here", "add it")
    return Unsupported(
        error.position,
        f"'{error.text[:40]}' cannot be parsed as C++",
        "look for a missing bracket or semicolon before it, or define a missing macro with -D",
    )
