"""What each operation of `aicore` computes, whichever source op it came from.

Meanings run under `np.errstate(all="ignore")`: overflow and NaN are results, not errors.
"""

from collections.abc import Mapping

from ascendir.sim.operations import (
    choosing,
    conversion,
    elementwise,
    formulas,
    fractals,
    generating,
    held_products,
    indexed,
    masks,
    matrix,
    moving,
    norms,
    numbered,
    padding,
    quantizing,
    reducing,
    routines,
    scaling,
    softmax,
    sorting,
)
from ascendir.sim.operations.call import Meaning

MEANINGS: Mapping[str, Meaning] = {
    **moving.ROWS,
    **padding.ROWS,
    **elementwise.ROWS,
    **formulas.ROWS,
    **numbered.ROWS,
    **choosing.ROWS,
    **masks.ROWS,
    **indexed.ROWS,
    **generating.ROWS,
    **quantizing.ROWS,
    **reducing.ROWS,
    **matrix.ROWS,
    **held_products.ROWS,
    **fractals.ROWS,
    **sorting.ROWS,
    **softmax.ROWS,
    **norms.ROWS,
    **routines.ROWS,
    **conversion.ROWS,
    **scaling.ROWS,
}
