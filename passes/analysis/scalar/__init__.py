"""Symbolic integers: polynomials with bounds, and what conditions say about them."""
