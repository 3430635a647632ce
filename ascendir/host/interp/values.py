"""What an expression evaluates to, and how an evaluation can end early."""

from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.parse.ctypes import VOID, CType


class Scalar(NamedTuple):
    """A pointer is its address."""

    type: CType
    number: int | float


class Place(NamedTuple):
    type: CType
    address: int
    is_temporary: bool = False
    """Nothing else names it, so its bytes may move."""


class Braces(NamedTuple):
    """A list that clang shows as written, before any type is known for it."""

    items: "tuple[Value, ...]"
    names: tuple[str, ...] = ()
    """The designator of each item, if they have any."""

    @property
    def type(self) -> CType:
        return VOID


Value = Scalar | Place | Braces
NOTHING = Scalar(VOID, 0)


class Halt(Exception):
    def __init__(self, problem: str, position: Position | None = None) -> None:
        super().__init__(problem)
        self.problem, self.position = problem, position


class NotModelled(Halt):
    """Our gap, or code that did not compile."""


class Undefined(Halt):
    """The code does what C++ leaves undefined."""


class Thrown(Halt):
    """An exception, an assertion or an exit."""
