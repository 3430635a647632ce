"""Finds the author's sync that can go, and takes it out."""
