"""The rows and types of DataCopy and its kin."""

from xdsl.ir import Attribute

from ascendir.dialects.ascendc.api_op import Row

TYPES: tuple[type[Attribute], ...] = ()
ROWS: tuple[Row, ...] = ()
