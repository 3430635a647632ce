"""Rules for the cube unit's calls and the `Matmul` object."""

from ascendir.passes.lowering.ascendc.context import RuleTable

RULES = RuleTable()
