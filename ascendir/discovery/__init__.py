"""Finds the settings of a kernel's builds in the project around it."""
