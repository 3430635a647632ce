"""Ascend C's API as C++ sees it."""
