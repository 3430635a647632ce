"""The pto dialect."""
