"""The error for C++ that we do not model. Nothing is ever skipped."""

from ctypes import ArgumentError

from ascendir.dialects.location import Position
from ascendir.frontend.parse.ctypes import CType, EnumType
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, invalid_input

_SIMPLER = "write it with plain variables, loops and calls of the API"


class Unsupported(FindingsError):
    def __init__(self, position: Position | None, problem: str, hint: str = _SIMPLER) -> None:
        super().__init__(Finding(Code.UNSUPPORTED, problem, position, (Note(hint),)))


class LimitReached(FindingsError):
    """Going on would only take as long again."""


def limit_reached(position: Position | None, problem: str) -> FindingsError:
    note = Note("look for a recursion that does not end")
    return LimitReached(Finding(Code.UNSUPPORTED, problem, position, (note,)))


def is_too_deep(error: Exception) -> bool:
    """ctypes wraps what fails while it converts an argument."""
    is_wrapped = isinstance(error, ArgumentError) and "RecursionError" in str(error)
    return is_wrapped or isinstance(error, RecursionError)


def too_deep(position: Position | None) -> FindingsError:
    note = Note("split the expression, or the chain of branches")
    message = "the code nests too deeply to follow"
    return LimitReached(Finding(Code.UNSUPPORTED, message, position, (note,)))


def refuse_other_enum(position: Position, given: CType, wanted: str) -> None:
    name = wanted.replace("PipeName", "pipe_t")
    if isinstance(given, EnumType) and given.name != name:
        message = f"a {name} is needed here, and a {given.name} does not convert to one"
        raise invalid_input(message, position, f"name a member of {name}")
