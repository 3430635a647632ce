"""The checker: proves a kernel's synchronization, or shows where it fails."""

from ascendir.passes.verify.verify_sync import VerifySyncPass, check, check_without_races

__all__ = ["VerifySyncPass", "check", "check_without_races"]
