"""Allocation: `live_ranges` says when each tile is needed, and `packing` where it goes."""
