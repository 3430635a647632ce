"""The inserter: plans the missing flags and barriers, and writes them into the author's IR."""

from ascendir.passes.sync.auto_sync import AutoSyncPass

__all__ = ["AutoSyncPass"]
