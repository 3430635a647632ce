"""The base class of passes that have findings."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascendir.passes.diagnostics import Finding, FindingsError, Severity, Status, status_of


@dataclass(frozen=True)
class KernelPass(ModulePass, ABC):
    """A pass whose findings are data for callers of `run`, and text under xdsl's own drivers."""

    changes_ir: ClassVar[bool] = True
    """False for a check. C++ stays C++ through it, and alone it prints no IR."""

    @abstractmethod
    def run(self, module: ModuleOp) -> list[Finding]:
        """Apply the pass. It raises `FindingsError` where it cannot finish."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        findings = self.run(op)
        if status_of(findings) is not Status.OK:
            raise FindingsError(*findings)
        for finding in findings:
            if finding.severity is Severity.WARNING:
                print(finding, file=sys.stderr)


def changes_ir(module_pass: ModulePass) -> bool:
    return not isinstance(module_pass, KernelPass) or module_pass.changes_ir
