"""The rows and types of the vector unit's calls."""

from xdsl.ir import Attribute

from ascendir.dialects.ascendc.api_op import Row

TYPES: tuple[type[Attribute], ...] = ()
ROWS: tuple[Row, ...] = ()
