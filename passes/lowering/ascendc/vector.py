"""Rules for the vector unit's calls."""

from ascendir.passes.lowering.ascendc.context import RuleTable

RULES = RuleTable()
