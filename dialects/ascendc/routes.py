"""The memories between which a call can move data, as a constraint in its row."""

from dataclasses import dataclass

from xdsl.ir import Attribute

from ascendir.dialects.aicore import element_bytes
from ascendir.dialects.constraints import Constraint, type_name
from ascendir.dialects.target import Space

SAME = "="
"""Among a route's types: any, as long as both sides have it."""


@dataclass(frozen=True)
class Route(Constraint):
    """`Route("l0c", "gm l1", "= f16,f32")`. A call that has any can take no other route.

    A type stands for both sides, and a pair for the destination and the source.
    """

    source: str
    destinations: str
    types: str = SAME
    widest: int = 8
    """In bytes, of an element."""

    def leads(self, source: Space, destination: Space) -> bool:
        return source == self.source and destination in self.destinations.split()

    def takes(self, source: Attribute, destination: Attribute) -> bool:
        read, written = type_name(source), type_name(destination)
        spellings = {f"{written},{read}", *((SAME, read) if read == written else ())}
        return element_bytes(source) <= self.widest and bool(spellings & {*self.types.split()})
