"""The rows and types of the vector unit's calls."""

from ascendir.dialects.ascendc.vector import basic, casts, library, matrices, parameters, registers

ROWS = (*basic.ROWS, *casts.ROWS, *registers.ROWS, *library.ROWS, *matrices.ROWS)
TYPES = (*parameters.TYPES, *matrices.TYPES)

__all__ = ["ROWS", "TYPES"]
