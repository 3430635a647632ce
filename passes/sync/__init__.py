"""Adding and removing flags and barriers."""
