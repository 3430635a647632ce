"""Alias analysis: the bytes of an access, and whether two accesses share one."""
