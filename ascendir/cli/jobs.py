"""Runs a pipeline over input files, in this process or in several."""

import re
import signal
import sys
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from xdsl.passes import ModulePass

from ascendir.cli.outputs import STANDARD_STREAM
from ascendir.cli.plugins import plugin_passes
from ascendir.cli.reporting import warnings_as_errors
from ascendir.failures import only_findings
from ascendir.frontend.settings import SourceSettings, is_source
from ascendir.kernel import Kernel
from ascendir.passes.base import changes_ir
from ascendir.passes.diagnostics import Finding, FindingsError, Status, status_of
from ascendir.passes.options import BuildOptions
from ascendir.passes.pipelines import build_pipeline
from ascendir.text import decode, read_text
from ascendir.text.reader import read_bounded, read_marked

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
        return (
            cls("<stdin>", read_bounded(sys.stdin.buffer)) if file == STANDARD_STREAM else cls(file)
        )

    def text(self) -> str:
        return read_text(self.name) if self.data is None else decode(self.data, self.name)


@dataclass
class Outcome:
    findings: list[Finding] = field(default_factory=list[Finding])
    modules: list[str] = field(default_factory=list[str])
    """The text of each module that came through without an error."""
    logs: list[str] = field(default_factory=list[str])
    dumps: list[str] = field(default_factory=list[str])
    """The IR after each pass."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """It names its passes, since a worker process may have to load the plugins for itself."""

    pipelines: Sequence[str]
    plugins: Sequence[str]
    options: BuildOptions
    settings: SourceSettings
    prints_result: bool = True
    prints_diff: bool
    generic: bool
    split: bool
    logs: bool
    dumps: bool
    werror: bool
    verifies_diagnostics: bool

    def passes(self) -> list[ModulePass]:
        others = plugin_passes(self.plugins)
        return [p for text in self.pipelines for p in build_pipeline(text, self.options, others)]

    def run(self, source: Source) -> Outcome:
        name, outcome = source.name, Outcome()
        try:
            text = "".join(read_marked(name)) if is_source(name) else source.text()
            passes = self.passes()
        except FindingsError as error:
            return Outcome(list(error.findings))
        for part in _split(text) if self.split and not is_source(name) else [text]:
            done = self._run_module(part, name, passes)
            outcome.findings += done.findings
            outcome.dumps += done.dumps
            if status_of(done.findings) is Status.OK:
                outcome.modules += done.modules
                outcome.logs += done.logs
        return outcome

    def _run_module(self, text: str, name: str, passes: Sequence[ModulePass]) -> Outcome:
        outcome = Outcome()
        try:
            with only_findings(name):
                kernel = Kernel(name, text, self.options, self.settings)
                outcome.findings += kernel.warnings
                outcome.logs += [self._sync_log(kernel)] if self.logs else []
                for each in passes:
                    outcome.findings += kernel.apply(each)
                    if self.dumps:
                        heading = f"// -----// IR Dump After {each.name} ({name}) //----- //\n"
                        outcome.dumps.append(heading + kernel.ir(generic=self.generic))
                if kernel.is_source and any(map(changes_ir, passes)):
                    outcome.modules.append(kernel.diff() if self.prints_diff else kernel.text())
                    # The findings count the lines of the patched text.
                    text = text if self.prints_diff else kernel.text()
                elif self.prints_result:
                    outcome.modules.append(kernel.ir(generic=self.generic))
        except FindingsError as error:
            outcome.findings += error.findings
        return self._judged(outcome, text, name)

    def _sync_log(self, kernel: Kernel) -> str:
        from ascendir.passes.ascendc.cce_auto_sync import sync_log

        return sync_log(kernel.module, self.options)

    def _judged(self, outcome: Outcome, text: str, name: str) -> Outcome:
        if self.werror:
            outcome.findings = warnings_as_errors(outcome.findings)
        if self.verifies_diagnostics:
            from ascendir.cli.expectations import unmet_expectations

            if status_of(outcome.findings) is not Status.OK:
                outcome.modules.clear()
            outcome.findings = unmet_expectations(outcome.findings, name, text)
        return outcome

    def run_all(self, sources: Sequence[Source], processes: int) -> Generator[Outcome, None, None]:
        """The outcomes, in the order of the sources."""
        processes = min(processes, len(sources))
        if processes == 1:
            yield from map(self.run, sources)
            return
        # Only batches pay for importing this.
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import active_children

        with ProcessPoolExecutor(processes, initializer=_leave_interrupts_to_parent) as pool:
            try:
                pending = deque(pool.submit(self.run, source) for source in sources)
                while pending:
                    yield pending.popleft().result()
            except (KeyboardInterrupt, GeneratorExit):
                # The pool would wait for every file. Workers write nothing, so they can just end.
                for worker in active_children():
                    worker.terminate()
                raise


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
