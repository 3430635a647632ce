"""What the ops of the `pto` dialect mean in `aicore`."""

from ascendir.passes.lowering.pto.rules import PTORules

__all__ = ["PTORules"]
