"""Where the findings of a call go: to standard error, as they come or as one document."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar

import click

from ascendir.failures import internal_error
from ascendir.passes.diagnostics import Finding, FindingsError, Note, Severity, Status

_Command = TypeVar("_Command", bound=Callable[..., None])


def finding_options(command: _Command) -> _Command:
    werror = click.option("--werror", is_flag=True, help="Take warnings as errors.")
    form = click.option(
        "--diagnostics-format",
        type=click.Choice(["text", "json", "sarif"]),
        default="text",
        help="How findings go to standard error. json and sarif are one document.",
    )
    return form(werror(command))


def warnings_as_errors(findings: Iterable[Finding]) -> list[Finding]:
    note = Note("--werror makes this warning an error")
    return [
        replace(each, severity=Severity.ERROR, notes=(*each.notes, note))
        if each.severity is Severity.WARNING
        else each
        for each in findings
    ]


class Reporter:
    def __init__(self, form: str) -> None:
        self._form = form
        self._reported: list[tuple[Finding, str | None]] = []
        self.status = Status.OK

    @property
    def is_text(self) -> bool:
        return self._form == "text"

    def add(self, findings: Iterable[Finding], file: str | None = None, prefix: str = "") -> None:
        """`file` is the input that they came from, and `prefix` starts each one's text."""
        for finding in findings:
            self.status = max(self.status, finding.status)
            if self.is_text:
                click.echo(f"{prefix}{finding}", err=True)
            else:
                self._reported.append((finding, file))

    def around(self, work: Callable[[], None]) -> Status:
        """Whatever stops the work, a document is whole and holds the reason."""
        try:
            work()
        except (click.ClickException, BrokenPipeError):
            raise
        except FindingsError as error:
            self.add(error.findings)
        except Exception as error:
            self.add([internal_error(error, "this call")])
        if not self.is_text:
            from ascendir.report.findings import json_report, sarif_report

            report = json_report if self._form == "json" else sarif_report
            click.echo(report(self._reported), err=True, nl=False)
        return self.status
