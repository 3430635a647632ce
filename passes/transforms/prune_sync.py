"""`--prune-sync`: removes the sync that orders nothing, and checks the result anew."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ascendir.passes.base import KernelSource, SourcePass
from ascendir.passes.diagnostics import (
    Finding,
)
from ascendir.passes.lowering import record_target
from ascendir.passes.options import RewriteOptions
from ascendir.passes.sync.build import build
from ascendir.passes.sync.remove.confirmation import needless_sync
from ascendir.passes.sync.remove.removal import remove
from ascendir.passes.sync.validation import faultless_findings, verified_after_removal


@dataclass(frozen=True)
class PruneSyncPass(SourcePass, RewriteOptions):
    """Removes the flags and barriers that order nothing. It refuses a kernel with a fault."""

    name = "prune-sync"

    def run_on_source(self, source: KernelSource) -> list[Finding]:
        return source.remove_redundant_sync(self)

    def run(self, module: ModuleOp) -> list[Finding]:
        built = build(module, self)
        before = faultless_findings(built)
        if not (groups := needless_sync(module, built, before)):
            return before
        remove(op for group in groups for op in group)
        record_target(module, self.target)
        return verified_after_removal(module, self, before)
