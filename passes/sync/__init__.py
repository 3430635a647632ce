"""Insertion of flags and barriers."""
