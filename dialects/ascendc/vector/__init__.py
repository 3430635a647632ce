"""The rows and types of the vector unit's calls."""

from ascendir.dialects.ascendc.vector import basic, casts, library, registers
from ascendir.dialects.ascendc.vector.parameters import TYPES

ROWS = (*basic.ROWS, *casts.ROWS, *registers.ROWS, *library.ROWS)

__all__ = ["ROWS", "TYPES"]
