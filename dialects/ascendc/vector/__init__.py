"""The rows and types of the vector unit's calls."""

from ascendir.dialects.ascendc.vector import basic, library
from ascendir.dialects.ascendc.vector.parameters import TYPES

ROWS = (*basic.ROWS, *library.ROWS)

__all__ = ["ROWS", "TYPES"]
