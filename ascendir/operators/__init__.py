"""Whole operators: their builds, their launches as a framework makes them, and their check."""
