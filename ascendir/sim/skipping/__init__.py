"""Finds the iterations and blocks of a long launch that only repeat others."""
