"""`--verify-sync`: every kernel is proved, faulty or not proved."""

from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import position_of
from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Severity,
    Status,
    status_of,
)
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.build import build
from ascendir.passes.transforms.verdict import leaves_doubt, proved
from ascendir.passes.verify.checker import check


@dataclass(frozen=True)
class VerifySyncPass(KernelPass, BuildOptions):
    """Proves the synchronization for every trip count and branch. It changes nothing."""

    name = "verify-sync"
    changes_ir = False

    def run(self, module: ModuleOp) -> list[Finding]:
        built = build(module, self)
        try:
            analyses = built.analyses
        except FindingsError as error:
            raise FindingsError(*built.findings, *error.findings) from None
        if not analyses:
            message = "there is no kernel to check: no function has a body"
            return [Finding(Code.PROVED, message, position_of(module), severity=Severity.REMARK)]
        findings = list(built.findings)
        for analysis in analyses:
            found = check(analysis)
            if not any(map(leaves_doubt, found)) and status_of(built.findings) is Status.OK:
                found.append(proved(analysis, built))
            findings += found
        if self.warn_redundant and status_of(findings) is Status.OK:
            # Imported late, so that a plain check does not load the inserter.
            from ascendir.passes.transforms.prune_sync import needless_sync, warnings_for

            findings += warnings_for(needless_sync(module, built, findings))
        return list(dict.fromkeys(findings))
