"""Runs a pipeline over input files, in this process or in several."""

import re
import signal
import sys
import traceback
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from xdsl.dialects.builtin import ModuleOp

from ascendir.cli.outputs import STANDARD_STREAM
from ascendir.frontend.settings import SourceSettings, is_source
from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Status, status_of
from ascendir.passes.options import DEFAULTS, BuildOptions
from ascendir.text import decode, parse_module, print_module, read_text

if TYPE_CHECKING:
    from ascendir.cli.source_job import SourceKernel

SEPARATOR = "// -----\n"
PATCHING_PASSES: tuple[str, ...] = ("auto-sync", "cce-auto-sync", "prune-sync", "resync")
"""Those that give C++ for C++."""

_SEPARATOR_LINE = re.compile(r"^// -----[ \t\r]*$", re.MULTILINE)
_ONLY_COMMENTS = re.compile(r"(?:\s|//[^\n]*+)*+")


@dataclass(frozen=True)
class Source:
    name: str
    data: bytes | None = None
    """The content, if `name` is not a file to read."""

    @classmethod
    def of(cls, file: str) -> Self:
        return cls("<stdin>", sys.stdin.buffer.read()) if file == STANDARD_STREAM else cls(file)

    def text(self) -> str:
        return read_text(self.name) if self.data is None else decode(self.data, self.name)


@dataclass(frozen=True)
class Outcome:
    findings: list[Finding]
    modules: list[str]
    """The text of each module that came through without an error."""
    logs: Sequence[str] = ()


@dataclass(frozen=True)
class Job:
    passes: Sequence[KernelPass]
    prints_ir: bool
    generic: bool
    split: bool
    log_options: BuildOptions | None = None
    """Set if BiSheng's log is asked for."""
    options: BuildOptions = DEFAULTS
    settings: SourceSettings = field(default_factory=SourceSettings)
    prints_diff: bool = False

    def run(self, source: Source) -> Outcome:
        try:
            text = source.text()
        except FindingsError as error:
            return Outcome(list(error.findings), [])
        parts = _split(text) if self.split and not is_source(source.name) else [text]
        outcomes = [self._run_module(part, source.name) for part in parts]
        return Outcome(
            [finding for outcome in outcomes for finding in outcome.findings],
            [module for outcome in outcomes for module in outcome.modules],
            [log for outcome in outcomes for log in outcome.logs],
        )

    def _run_module(self, text: str, name: str) -> Outcome:
        findings: list[Finding] = []
        try:
            kernel = self._source_kernel(text, name) if is_source(name) else None
            module = kernel.module if kernel else parse_module(text, name)
            logs = [_sync_log(module, self.log_options)] if self.log_options else []
            for kernel_pass in self.passes:
                # The variants of one source repeat each other's findings.
                findings += (
                    dict.fromkeys(kernel.apply(kernel_pass)) if kernel else kernel_pass.run(module)
                )
                if status_of(findings) is not Status.OK:
                    return Outcome(findings, [])
            if kernel and kernel.gives_source:
                return Outcome(
                    findings, [kernel.diff() if self.prints_diff else kernel.text()], logs
                )
            module = kernel.module if kernel else module
            return Outcome(
                findings, [print_module(module, self.generic)] if self.prints_ir else [], logs
            )
        except FindingsError as error:
            return Outcome([*findings, *dict.fromkeys(error.findings)], [])
        except Exception as error:
            return Outcome([*findings, internal_error(error, f"'{name}'")], [])

    def _source_kernel(self, text: str, name: str) -> "SourceKernel":
        from ascendir.cli.source_job import SourceKernel
        from ascendir.frontend.loading import SourceFile

        return SourceKernel(SourceFile(name, text, self.settings, self.options))

    def run_all(self, sources: Sequence[Source], processes: int) -> Generator[Outcome, None, None]:
        """The outcomes, in the order of the sources."""
        processes = min(processes, len(sources))
        if processes == 1:
            yield from map(self.run, sources)
            return
        # Only batches pay for importing this.
        from concurrent.futures import ProcessPoolExecutor

        with ProcessPoolExecutor(processes, initializer=_leave_interrupts_to_parent) as pool:
            yield from pool.map(self.run, sources)


def _sync_log(module: ModuleOp, options: BuildOptions) -> str:
    from ascendir.passes.ascendc.cce_auto_sync import sync_log

    return sync_log(module, options)


def _leave_interrupts_to_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _split(text: str) -> Iterator[str]:
    """The parts between `// -----` lines, each after blank lines that keep its line numbers."""
    if _ONLY_COMMENTS.fullmatch(text):
        yield text
    lines_before = 0
    for part in _SEPARATOR_LINE.split(text):
        if not _ONLY_COMMENTS.fullmatch(part):
            yield "\n" * lines_before + part
        lines_before += part.count("\n")


def internal_error(error: Exception, subject: str) -> Finding:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(frame.filename).name}:{frame.lineno}"
    return Finding(
        Code.INTERNAL,
        f"failed on {subject} with {type(error).__name__}: {error}",
        None,
        (Note(f"this is a bug in Ascendir, at {where}: please report it with the input"),),
    )
