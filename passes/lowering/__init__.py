"""Lowering to the aicore dialect."""
