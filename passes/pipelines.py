"""The passes by name. Each is imported only when it is asked for."""

from collections.abc import Callable

from ascendir.passes.base import KernelPass


def _auto_sync() -> type[KernelPass]:
    from ascendir.passes.sync.auto_sync import AutoSyncPass

    return AutoSyncPass


def _prune_sync() -> type[KernelPass]:
    from ascendir.passes.sync.prune_sync import PruneSyncPass

    return PruneSyncPass


def _resync() -> type[KernelPass]:
    from ascendir.passes.sync.resync import ResyncPass

    return ResyncPass


def _auto_buffer() -> type[KernelPass]:
    from ascendir.passes.memory.auto_buffer import AutoBufferPass

    return AutoBufferPass


def _cce_auto_sync() -> type[KernelPass]:
    from ascendir.passes.ascendc.cce_auto_sync import CceAutoSyncPass

    return CceAutoSyncPass


def _verify_sync() -> type[KernelPass]:
    from ascendir.passes.verify.verify_sync import VerifySyncPass

    return VerifySyncPass


def _place_tiles() -> type[KernelPass]:
    from ascendir.passes.memory import PlaceTilesPass

    return PlaceTilesPass


def _lower() -> type[KernelPass]:
    from ascendir.passes.build import LowerPass

    return LowerPass


PASSES: dict[str, Callable[[], type[KernelPass]]] = {
    "auto-buffer": _auto_buffer,
    "auto-sync": _auto_sync,
    "prune-sync": _prune_sync,
    "resync": _resync,
    "cce-auto-sync": _cce_auto_sync,
    "verify-sync": _verify_sync,
    "place-tiles": _place_tiles,
    "lower-to-aicore": _lower,
}
