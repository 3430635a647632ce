"""The static proof of a kernel's sync."""
