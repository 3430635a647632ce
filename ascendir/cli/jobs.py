"""Runs a pipeline over input files, in this process or in several."""

import re
import signal
import sys
import traceback
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from xdsl.dialects.builtin import ModuleOp

from ascendir.cli.outputs import STANDARD_STREAM
from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Status, status_of
from ascendir.passes.options import BuildOptions
from ascendir.text import decode, parse_module, print_module, read_text

SEPARATOR = "// -----\n"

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

    def run(self, source: Source) -> Outcome:
        try:
            text = source.text()
        except FindingsError as error:
            return Outcome(list(error.findings), [])
        parts = _split(text) if self.split else [text]
        outcomes = [self._run_module(part, source.name) for part in parts]
        return Outcome(
            [finding for outcome in outcomes for finding in outcome.findings],
            [module for outcome in outcomes for module in outcome.modules],
            [log for outcome in outcomes for log in outcome.logs],
        )

    def _run_module(self, text: str, name: str) -> Outcome:
        findings: list[Finding] = []
        try:
            module = parse_module(text, name)
            logs = [_sync_log(module, self.log_options)] if self.log_options else []
            for kernel_pass in self.passes:
                findings += kernel_pass.run(module)
                if status_of(findings) is not Status.OK:
                    return Outcome(findings, [])
            return Outcome(
                findings, [print_module(module, self.generic)] if self.prints_ir else [], logs
            )
        except FindingsError as error:
            return Outcome([*findings, *error.findings], [])
        except Exception as error:
            return Outcome([*findings, internal_error(error, f"'{name}'")], [])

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
