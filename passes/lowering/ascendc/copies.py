"""Rules for DataCopy and its kin."""

from ascendir.passes.lowering.ascendc.context import RuleTable

RULES = RuleTable()
