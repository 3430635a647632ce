"""The error for C++ that we do not model. Nothing is ever skipped."""

from ascendir.dialects.location import Position
from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.ctypes import CType, EnumType
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, invalid_input

_SIMPLER = "write it with plain variables, loops and calls of the API"


class Unsupported(FindingsError):
    """It never rules an overload or a specialization out: C++ may well take that one."""

    def __init__(self, position: Position | None, problem: str, hint: str = _SIMPLER) -> None:
        super().__init__(Finding(Code.UNSUPPORTED, problem, position, (Note(hint),)))


class SubstitutionFailure(Unsupported):
    """What a compiler refuses too, so that it rules a candidate out."""


def limit_reached(position: Position | None, problem: str) -> FindingsError:
    note = Note("look for a recursion that does not end")
    return FindingsError(Finding(Code.UNSUPPORTED, problem, position, (note,)))


def refuse_other_enum(position: Position, given: CType, wanted: str) -> None:
    if isinstance(given, EnumType) and given.name != wanted:
        given_name, name = (each.replace("PipeName", "pipe_t") for each in (given.name, wanted))
        message = f"a {name} is needed here, and a {given_name} does not convert to one"
        raise invalid_input(message, position, f"name a member of {name}")


def syntax_error(error: Node) -> Unsupported:
    if not error.text:
        return Unsupported(error.position, f"expected '{error.kind}' here", "add it")
    return Unsupported(
        error.position,
        f"'{error.text[:40]}' cannot be parsed as C++",
        "look for a missing bracket or semicolon before it, or define a missing macro with -D",
    )
