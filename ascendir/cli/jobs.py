"""Runs a pipeline over input files, in this process or in several."""

import re
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Self

from xdsl.passes import ModulePass

from ascendir.cli.outputs import STANDARD_STREAM
from ascendir.cli.plugins import plugin_passes
from ascendir.cli.reporting import warnings_as_errors
from ascendir.cli.watching import Screen, VariantWatcher
from ascendir.dialects.location import Position
from ascendir.failures import only_findings
from ascendir.kernel import Kernel
from ascendir.passes.base import changes_ir
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Note,
    Status,
    invalid_input,
    status_of,
)
from ascendir.passes.options import PipelineOptions
from ascendir.passes.pipelines import build_pipeline
from ascendir.source_settings import SourceSettings, is_source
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
        if file != STANDARD_STREAM:
            return cls(file)
        try:
            return cls("<stdin>", read_bounded(sys.stdin.buffer))
        except OSError as error:
            raise invalid_input(f"cannot read standard input: {error.strerror}", None) from None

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
    is_source: bool = False
    """Whether the text is C++, and not IR or a patch."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """It names its passes, since a worker process may have to load the plugins for itself."""

    pipelines: Sequence[str]
    plugins: Sequence[str]
    options: PipelineOptions
    settings: SourceSettings
    prints_result: bool = True
    prints_diff: bool
    generic: bool
    split: bool
    logs: bool
    dumps: bool
    werror: bool
    verifies_diagnostics: bool
    processes: int = 1
    """For the variants of one file."""

    def passes(self) -> list[ModulePass]:
        others = plugin_passes(self.plugins)
        return [p for text in self.pipelines for p in build_pipeline(text, self.options, others)]

    def run(self, source: Source, screen: Screen | None = None) -> Outcome:
        name, outcome = source.name, Outcome()
        try:
            text = "".join(read_marked(name)) if is_source(name) else source.text()
            passes = self.passes()
        except FindingsError as error:
            return Outcome(list(error.findings))
        splits = self.split and not is_source(name)
        for part in _split(text, self.verifies_diagnostics) if splits else [text]:
            done = self._run_module(part, name, passes, screen)
            outcome.findings += done.findings
            outcome.dumps += done.dumps
            outcome.is_source = done.is_source
            if status_of(done.findings) is Status.OK:
                outcome.modules += done.modules
                outcome.logs += done.logs
        return outcome

    def _run_module(
        self, text: str, name: str, passes: Sequence[ModulePass], screen: Screen | None
    ) -> Outcome:
        outcome = Outcome()
        screen = None if self.verifies_diagnostics or self.dumps else screen
        watcher = VariantWatcher(outcome.findings, self.processes, screen, werror=self.werror)
        headers = dict[str, str]()
        try:
            with only_findings(name):
                kernel = Kernel(name, text, self.options, self.settings, watcher)
                headers = dict(kernel.texts)
                outcome.findings += kernel.explanation if self.options.explain else []
                outcome.findings += kernel.warnings
                outcome.logs += [self._sync_log(kernel)] if self.logs else []
                for each in passes:
                    outcome.findings += kernel.apply(each)
                    if self.dumps:
                        heading = f"// -----// IR Dump After {each.name} ({name}) //----- //\n"
                        outcome.dumps.append(heading + kernel.ir(generic=self.generic))
                if kernel.is_source and any(map(changes_ir, passes)):
                    outcome.modules.append(kernel.diff() if self.prints_diff else kernel.text())
                    outcome.is_source = not self.prints_diff
                    # The findings count the lines of the patched text.
                    text = text if self.prints_diff else kernel.text()
                elif self.prints_result:
                    outcome.modules.append(kernel.ir(generic=self.generic))
        except FindingsError as error:
            outcome.findings += error.findings
        return self._judged(outcome, headers | {name: text})

    def _sync_log(self, kernel: Kernel) -> str:
        from ascendir.passes.transforms.cce_auto_sync import sync_log

        return sync_log(kernel.module, replace(self.options, assumptions=kernel.stated.assumptions))

    def _judged(self, outcome: Outcome, texts: Mapping[str, str]) -> Outcome:
        if self.werror:
            outcome.findings = warnings_as_errors(outcome.findings)
        if self.verifies_diagnostics:
            from ascendir.cli.expectations import unmet_expectations

            if status_of(outcome.findings) is not Status.OK:
                outcome.modules.clear()
            outcome.findings = unmet_expectations(outcome.findings, texts)
        return outcome

    def run_all(
        self, sources: Sequence[Source], processes: int, screen: Screen | None
    ) -> Generator[Outcome, None, None]:
        """The outcomes, in the order of the sources. Processes to spare take variants."""
        job = replace(self, processes=max(1, processes // len(sources)))
        processes = min(processes, len(sources))
        if processes == 1:
            yield from (job.run(source, screen) for source in sources)
            return
        # Only batches pay for importing this.
        from ascendir.cli.workers import in_workers

        with closing(in_workers(job.run, sources, processes)) as outcomes:
            for source, outcome in zip(sources, outcomes, strict=True):
                yield outcome or Outcome([_death_at(source)])


def _death_at(source: Source) -> Finding:
    hint = Note("it may have run out of memory, or a plugin may have ended it")
    message = "the process that worked on this file died"
    return Finding(Code.INVALID_INPUT, message, Position(source.name, 1, 1), (hint,))


def _split(text: str, keeps_expectations: bool) -> Iterator[str]:
    """The parts between `// -----` lines, each after blank lines that keep its line numbers."""
    if _ONLY_COMMENTS.fullmatch(text):
        yield text
        return
    lines_before = 0
    for part in _SEPARATOR_LINE.split(text):
        if (keeps_expectations and "expected-" in part) or not _ONLY_COMMENTS.fullmatch(part):
            yield "\n" * lines_before + part
        lines_before += part.count("\n")
