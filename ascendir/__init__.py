"""A multi-level IR compiler toolkit for Ascend kernels."""
