"""What each operation of `aicore` computes, whichever source op it came from.

Meanings run under `np.errstate(all="ignore")`: overflow and NaN are results, not errors.
"""

from collections.abc import Mapping

from ascendir.sim.operations import (
    conversion,
    elementwise,
    matrix,
    moving,
    padding,
    reducing,
    sorting,
)
from ascendir.sim.operations.call import Meaning

MEANINGS: Mapping[str, Meaning] = {
    **moving.ROWS,
    **padding.ROWS,
    **elementwise.ROWS,
    **reducing.ROWS,
    **matrix.ROWS,
    **sorting.ROWS,
    **conversion.ROWS,
}
