"""How large and how deep an input may be. All are far above what real kernels need."""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.utils.hints import isa

MAX_FILE_BYTES = 64 << 20
MAX_NESTING = 64
"""Of regions, and of types and attributes. Every pass recurses over them."""
MAX_PARTS = 1 << 20
"""The elements of a dense constant, or the parts of an alias once it is written out."""
MAX_NUMBER_LENGTH = 1000
MAX_INTEGER_BITS = 4096


class Extent(NamedTuple):
    parts: int
    depth: int


class Extents:
    """Measures attributes as they would be printed. Each shared part is visited once."""

    def __init__(self) -> None:
        # An entry holds its attribute, so that the id is not reused.
        self._known: dict[int, tuple[Attribute, Extent]] = {}

    def of(self, attribute: Attribute) -> Extent:
        if id(attribute) not in self._known:
            inner = [self.of(part) for part in _parts(attribute)]
            depth = max((each.depth for each in inner), default=0)
            extent = Extent(1 + sum(each.parts for each in inner), 1 + depth)
            self._known[id(attribute)] = attribute, extent
        return self._known[id(attribute)][1]


def _parts(attribute: Attribute) -> Iterable[Attribute]:
    if isinstance(attribute, ParametrizedAttribute):
        return attribute.parameters
    if isinstance(attribute, DictionaryAttr):
        return attribute.data.values()
    return attribute.data if isa(attribute, ArrayAttr[Attribute]) else ()
