"""Gives tiles their addresses."""
