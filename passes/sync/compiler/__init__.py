"""Compiler-inserted sync: what BiSheng's auto-sync adds to Ascend C, and what it demands."""
