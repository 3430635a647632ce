"""Rules for cube groups."""

from ascendir.passes.lowering.ascendc.context import RuleTable

RULES = RuleTable()
