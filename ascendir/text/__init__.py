"""Reading and writing IR as text."""
