"""How a kernel is built. Passes and the simulator take the same settings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class BuildOptions:
    target: str | None = None
    may_alias: tuple[str, ...] = ()
    """Groups of pointer arguments that may overlap, each joined by colons."""
    cce_auto_sync: bool | None = None
    """Whether BiSheng adds its sync to Ascend C. None if nobody says."""
    aiv_count: int = 48
    allow_last_aic: bool = False
    """Lets a cube group end at `aiv_count`, one past the vendor's published bound."""
    explain: bool = False
    warn_redundant: bool = False
    """Whether `verify-sync` points at the sync that `prune-sync` would remove."""
    memory_limit: tuple[str, ...] = ()
    """How far up `auto-buffer` may use a memory, each as in `vec=65536`."""
    only_this_build: bool = False
    """Lets a rewrite of C++ ignore other macros, chips and files, and launches in place."""
    auto_sync_reason: str = ""
    """Which build file set `cce_auto_sync`, as in `op_host/CMakeLists.txt:3 turns it off`."""

    @property
    def has_auto_sync(self) -> bool:
        """The vendor's default is on."""
        return self.cce_auto_sync is None or self.cce_auto_sync

    @property
    def auto_sync_origin(self) -> str:
        """A sentence that gives the setting, and says where it came from."""
        reason = "as given" if self.cce_auto_sync is not None else "the vendor's default"
        state = "on" if self.has_auto_sync else "off"
        return f"BiSheng's auto-sync is {state}: {self.auto_sync_reason or reason}"


DEFAULTS = BuildOptions()
