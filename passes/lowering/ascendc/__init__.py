"""The lowering of the `ascendc` dialect."""

from ascendir.passes.lowering.ascendc.rules import AscendCRules

__all__ = ["AscendCRules"]
