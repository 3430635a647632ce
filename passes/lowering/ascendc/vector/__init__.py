"""Rules for the vector unit's calls."""

from ascendir.passes.lowering.ascendc.context import RuleTable
from ascendir.passes.lowering.ascendc.vector import (
    elementwise,
    filling,
    library,
    masks,
    moves,
    reductions,
    selection,
    sorting,
    totals,
)

_FAMILIES = elementwise, filling, library, masks, moves, reductions, selection, sorting, totals
RULES = RuleTable({name: rule for family in _FAMILIES for name, rule in family.RULES.items()})
