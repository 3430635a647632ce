"""The base classes of passes that have findings."""

import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Protocol

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascendir.passes.diagnostics import Finding, FindingsError, Severity, Status, status_of
from ascendir.passes.options import RewriteOptions


@dataclass(frozen=True)
class KernelPass(ModulePass, ABC):
    """A pass whose findings are data for callers of `run`, and text under xdsl's own drivers."""

    changes_ir: ClassVar[bool] = True
    """False for a check. C++ stays C++ through it, and alone it prints no IR."""
    needs_verifying: ClassVar[bool] = False
    """Whether a built-in pass can expose invalid IR. That of any other is always verified."""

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


class KernelSource(Protocol):
    """C++ as a pass sees it. Each rewrite changes the text, and holds for all of its builds."""

    @property
    def module(self) -> ModuleOp: ...

    def insert_sync(self, options: RewriteOptions) -> list[Finding]: ...

    def insert_compiler_sync(self, options: RewriteOptions) -> list[Finding]: ...

    def remove_redundant_sync(self, options: RewriteOptions) -> list[Finding]: ...

    def replace_sync(self, options: RewriteOptions) -> list[Finding]: ...

    def find_redundant_sync(self, options: RewriteOptions) -> list[Finding]: ...


@dataclass(frozen=True)
class SourcePass(KernelPass, ABC):
    """A pass through which C++ stays C++. Any other that changes the IR turns it into IR."""

    reports_old_lines: ClassVar[bool] = False
    """Whether its findings count the lines of the text that it was given, and not of its result."""

    @abstractmethod
    def run_on_source(self, source: KernelSource) -> list[Finding]:
        """As `run`, for a kernel that was read from C++."""


def changes_ir(module_pass: ModulePass) -> bool:
    return not isinstance(module_pass, KernelPass) or module_pass.changes_ir
