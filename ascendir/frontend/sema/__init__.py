"""Semantic analysis: types, name lookup, templates and overloads."""
