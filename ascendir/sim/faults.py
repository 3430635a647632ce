"""What a run has to report."""

from collections.abc import Hashable
from dataclasses import replace

from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.sim.results import Source


def finding_at(code: Code, source: Source, problem: str, *notes: Note) -> Finding:
    return Finding(code, f"{source.name} {problem}", source.position, notes)


class Stop(Exception):
    """A fault after which the kernel's behaviour is not defined."""

    def __init__(self, code: Code, source: Source, problem: str, *notes: Note) -> None:
        self.finding = finding_at(code, source, problem, *notes)

    @classmethod
    def of(cls, finding: Finding) -> "Stop":
        stop = cls.__new__(cls)
        stop.finding = finding
        return stop


class Log:
    """Keeps the first finding for each cause, however often a loop repeats it."""

    def __init__(self) -> None:
        self.findings: dict[Hashable, Finding] = {}

    def add(self, source: Source, finding: Finding) -> None:
        self.findings.setdefault((finding.code, source), finding)

    def warn(
        self, code: Code, source: Source, problem: str, *notes: Note, cause: str | None = None
    ) -> None:
        if (code, source) not in self.findings:
            finding = finding_at(code, source, problem, *notes)
            self.add(source, replace(finding, severity=Severity.WARNING, cause=cause))
