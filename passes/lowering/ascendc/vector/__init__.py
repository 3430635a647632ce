"""Rules for the vector unit's calls."""

from ascendir.passes.lowering.ascendc.context import RuleTable
from ascendir.passes.lowering.ascendc.vector import (
    elementwise,
    library,
    masks,
    moves,
    reductions,
    selection,
    sorting,
)

_FAMILIES = elementwise, library, masks, moves, reductions, selection, sorting
RULES = RuleTable({name: rule for family in _FAMILIES for name, rule in family.RULES.items()})
