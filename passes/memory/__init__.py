"""Placement of tiles in local memory."""
