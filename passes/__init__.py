"""Lowering, analysis, verification and synchronization of kernels."""
