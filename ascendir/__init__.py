"""A multi-level IR compiler toolkit for Ascend kernels."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ascendir.api import run

__all__ = ["run"]


def __getattr__(name: str) -> object:
    """Imports on first use, so that `ascend-opt` does not pay for numpy."""
    if name not in __all__:
        raise AttributeError(f"module 'ascendir' has no attribute '{name}'")
    from ascendir import api

    return getattr(api, name)
