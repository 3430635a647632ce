"""Rules for the vector unit's calls."""

from ascendir.passes.lowering.ascendc.context import RuleTable
from ascendir.passes.lowering.ascendc.vector import (
    casts,
    compare_mask,
    elementwise,
    filling,
    filters,
    interpolation,
    library,
    masks,
    merging,
    moves,
    norms,
    quantization,
    reductions,
    registers,
    selection,
    softmax,
    sorting,
    sums,
    totals,
    transposes,
)

_FAMILIES = (
    casts,
    compare_mask,
    elementwise,
    filling,
    filters,
    interpolation,
    library,
    masks,
    merging,
    moves,
    norms,
    quantization,
    reductions,
    registers,
    selection,
    softmax,
    sorting,
    sums,
    totals,
    transposes,
)
RULES = RuleTable({name: rule for family in _FAMILIES for name, rule in family.RULES.items()})
