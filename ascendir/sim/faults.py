"""What a run has to report."""

from collections.abc import Hashable

from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.sim.results import Source


class Stop(Exception):
    """A fault after which the kernel's behaviour is not defined."""

    def __init__(self, code: Code, source: Source, problem: str, *notes: Note) -> None:
        self.finding = Finding(code, f"{source.name} {problem}", source.position, notes)

    @classmethod
    def of(cls, finding: Finding) -> "Stop":
        stop = cls.__new__(cls)
        stop.finding = finding
        return stop


class Log:
    """Keeps the first finding for each cause, however often a loop repeats it."""

    def __init__(self) -> None:
        self.findings: dict[Hashable, Finding] = {}

    def warn(self, code: Code, source: Source, problem: str, *notes: Note) -> None:
        finding = Finding(
            code, f"{source.name} {problem}", source.position, notes, Severity.WARNING
        )
        self.findings.setdefault((code, source), finding)
