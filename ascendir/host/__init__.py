"""An operator's host code: its definition, its shape inference and its tiling function."""
