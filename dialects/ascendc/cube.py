"""The rows and types of the cube unit's calls and the `Matmul` object."""

from xdsl.ir import Attribute

from ascendir.dialects.ascendc.api_op import Row

TYPES: tuple[type[Attribute], ...] = ()
ROWS: tuple[Row, ...] = ()
