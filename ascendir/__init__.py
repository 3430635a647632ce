"""A multi-level IR compiler toolkit for Ascend kernels. `docs/library.md` describes these names."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ascendir.api import run
    from ascendir.dialects.location import Position, position_of
    from ascendir.dialects.target import Pipe, Space
    from ascendir.kernel import Kernel, load
    from ascendir.passes.base import KernelPass
    from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity
    from ascendir.passes.effects import Effect, effects_of
    from ascendir.profiling.profile import profile_of
    from ascendir.profiling.results import Advice, Profile
    from ascendir.sim.results import Arrow, Comparison, Run, Span, Stall, Timing

    __version__: str

__all__ = [
    "Advice",
    "Arrow",
    "Code",
    "Comparison",
    "Effect",
    "Finding",
    "FindingsError",
    "Kernel",
    "KernelPass",
    "Note",
    "Pipe",
    "Position",
    "Profile",
    "Run",
    "Severity",
    "Space",
    "Span",
    "Stall",
    "Timing",
    "effects_of",
    "load",
    "position_of",
    "profile_of",
    "run",
]

_NAMES_BY_MODULE = {
    "api": ("run",),
    "dialects.location": ("Position", "position_of"),
    "dialects.target": ("Pipe", "Space"),
    "kernel": ("Kernel", "load"),
    "passes.base": ("KernelPass",),
    "passes.diagnostics": ("Code", "Finding", "FindingsError", "Note", "Severity"),
    "passes.effects": ("Effect", "effects_of"),
    "profiling.profile": ("profile_of",),
    "profiling.results": ("Advice", "Profile"),
    "sim.results": ("Arrow", "Comparison", "Run", "Span", "Stall", "Timing"),
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports on first use, so that `ascend-opt` does not pay for numpy."""
        if name == "__version__":
            return import_module("importlib.metadata").version("ascendir")
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"ascendir.{module}"), name)
        raise AttributeError(f"module 'ascendir' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
