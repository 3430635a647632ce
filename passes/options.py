"""How a kernel is built. Passes and the simulator take the same settings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BuildOptions:
    target: str | None = None
    may_alias: tuple[str, ...] = ()
    """Groups of pointer arguments that may overlap, each joined by colons."""
    cce_auto_sync: bool = True
    """Whether BiSheng adds its share of the sync to Ascend C."""
    aiv_count: int = 48
    allow_last_aic: bool = False
    """Lets a cube group end at `aiv_count`, one past the vendor's published bound."""
    explain: bool = False
    warn_redundant: bool = False
    """Whether `verify-sync` points at the sync that `prune-sync` would remove."""
    memory_limit: tuple[str, ...] = ()
    """How far up `auto-buffer` may use a memory, each as in `vec=65536`."""


DEFAULTS = BuildOptions()
