"""`ascend-check`: checks operators, or all that lie below a folder."""

import json
import os
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import click

from ascendir.cli.command import (
    SETTINGS,
    CompilerLikeCommand,
    build_options,
    exit_with_status_of,
    given_auto_sync,
    operator_options,
)
from ascendir.cli.outputs import write_text
from ascendir.cli.reporting import Reporter, finding_options, warnings_as_errors
from ascendir.cli.watching import CLEAR_LINE
from ascendir.cli.workers import each_in_a_fork
from ascendir.dialects.location import Position
from ascendir.failures import only_findings
from ascendir.operators.checking import Check, Report
from ascendir.operators.wishes import Wishes
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Note,
    Severity,
    Status,
    invalid_input,
    status_of,
)
from ascendir.passes.options import PipelineOptions
from ascendir.project.layout import checked_below, is_operator_folder
from ascendir.report.baseline import Baseline
from ascendir.report.findings import finding_object
from ascendir.report.messages import MODELLED
from ascendir.source_settings import SourceSettings

_JSON_VERSION = 1
_TIME_LIMIT = 600
_VERDICTS = {Status.FAULT: "fault", Status.UNHANDLED: "no verdict", Status.INTERNAL: "no verdict"}


@click.command("ascend-check", cls=CompilerLikeCommand, context_settings=SETTINGS)
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@operator_options
@build_options
@click.option("--explain", is_flag=True, help="Say where each setting came from.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Check N folders at once.",
)
@click.option(
    "--time-limit",
    type=click.IntRange(min=1),
    default=_TIME_LIMIT,
    metavar="SECONDS",
    help=f"Give up a folder after this much CPU time, by default {_TIME_LIMIT}.",
)
@click.option(
    "--baseline",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Leave out the findings that this file lists.",
)
@click.option(
    "--write-baseline", is_flag=True, help="Write today's findings to the --baseline file."
)
@click.option("--json", "as_json", is_flag=True, help="Print the verdicts and launches as JSON.")
@finding_options
@click.version_option(package_name="ascendir")
@click.pass_context
def main(
    ctx: click.Context,
    paths: tuple[str, ...],
    shapes: Mapping[str, str],
    dtypes: Mapping[str, str],
    attrs: Mapping[str, str],
    target: str | None,
    is_auto_sync_off: bool | None,
    aiv_count: int,
    allow_last_aic: bool,
    defines: tuple[str, ...],
    include_dirs: tuple[str, ...],
    includes: tuple[str, ...],
    tiling_key: int | None,
    explain: bool,
    jobs: int,
    time_limit: int,
    baseline: Path | None,
    write_baseline: bool,
    as_json: bool,
    diagnostics_format: str,
    werror: bool,
) -> None:
    """Prove each variant of each operator, and try the launches that break kernels.

    A PATH is a kernel, an operator's folder (op_kernel beside op_host), or any folder above those.

    \b
    Exit status:
      0  fine, or only warnings
      1  an operator has a fault
      2  an input or the call could not be handled
      3  a bug in Ascendir
    """
    if write_baseline and baseline is None:
        raise click.UsageError("--write-baseline needs --baseline FILE")
    options = PipelineOptions(
        target, (), given_auto_sync(is_auto_sync_off), aiv_count, allow_last_aic, explain
    )
    settings = SourceSettings(defines, include_dirs, includes, tiling_key=tiling_key)
    reporter, known = Reporter(diagnostics_format), Baseline(baseline) if baseline else None

    def work() -> None:
        if known and not write_baseline:
            known.read()
        items = list(dict.fromkeys(each for path in paths for each in _items(path)))
        checks = [
            Check(each, options, settings, Wishes(shapes, dtypes, attrs), len(items) == 1)
            for each in items
        ]
        reports: list[Report] = []
        shows_bar = len(items) > 1 and sys.stderr.isatty() and reporter.is_text
        for report in _reports(checks, jobs, time_limit, shows_bar=shows_bar):
            if known and write_baseline:
                known.add(report.name, report.findings)
            every = report.findings
            new = known.new_among(report.name, every) if known else every
            reports.append(replace(report, findings=warnings_as_errors(new) if werror else new))
            if not as_json:
                click.echo(CLEAR_LINE * shows_bar, err=True, nl=False)
                reporter.add(
                    write_text(None, _line(reports[-1], len(every) - len(new), len(items) > 1))
                )
        if not reports:
            raise invalid_input(
                f"no kernel in {', '.join(paths)} is built for {target or 'a2, a3 or a5'}",
                None,
                "check --target",
            )
        for report in reports:
            reporter.add(report.findings, report.path)
        if as_json:
            reporter.add(write_text(None, _document(reports)))
        if known and baseline and write_baseline and reporter.status <= Status.FAULT:
            reporter.add(write_text(baseline, known.text()))

    exit_with_status_of(ctx, lambda: reporter.around(work))


def _items(path: str) -> list[str]:
    if not os.path.isdir(path) or is_operator_folder(Path(path)):
        return [path]
    if not (found := [str(each) for each in checked_below(Path(path))]):
        hint = "give a kernel's file, or a folder in or below which op_kernel lies beside op_host"
        raise invalid_input(f"there is no kernel in '{path}'", None, hint)
    return found


def _reports(
    checks: Sequence[Check], jobs: int, seconds: int, *, shows_bar: bool
) -> Iterator[Report]:
    for module in ("passes.lowering.ascendc", "passes.transforms.verify_sync", "source_kernel"):
        import_module(f"ascendir.{module}")  # Once, and not in each fork.
    with (
        closing(
            each_in_a_fork(lambda n: _within(checks[n], seconds), len(checks), jobs)
        ) as results,
        click.progressbar(checks, show_pos=True, hidden=not shows_bar, file=sys.stderr) as bar,
    ):
        for check, reports in zip(bar, results, strict=True):
            death = _gave_up(
                check.path, "the process that checked this died", "it may have run out of memory"
            )
            yield from (
                [Report(Path(check.path).stem, check.path, findings=[death])]
                if reports is None
                else reports
            )


def _within(check: Check, seconds: int) -> list[Report]:
    # It strikes again and again, since a finalizer or a callback from C may swallow it.
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    sys.unraisablehook = lambda lost: (
        None if lost.exc_type is KeyboardInterrupt else sys.__unraisablehook__(lost)
    )
    findings = [
        _gave_up(
            check.path,
            f"the check took more than {seconds} s",
            "raise --time-limit, or choose one build with --dtype",
        )
    ]
    with suppress(KeyboardInterrupt):
        try:
            signal.setitimer(signal.ITIMER_PROF, seconds, 1)
            with only_findings(check.path):
                check.run()
            findings = []
        except FindingsError as error:
            findings = list(error.findings)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    if findings and (not check.reports or check.reports[-1].is_complete):
        check.reports.append(Report(Path(check.path).stem, check.path))
    for report in check.reports[-1:]:
        place = Position(report.path, 1, 1)
        report.findings += [
            replace(f, position=place) if f.code == Code.NOT_PROVED else f for f in findings
        ]
    # What groups findings holds IR, which cannot be sent.
    return [
        replace(r, findings=[replace(f, cause=None) for f in r.findings]) for r in check.reports
    ]


def _gave_up(path: str, problem: str, hint: str) -> Finding:
    return Finding(Code.NOT_PROVED, problem, Position(path, 1, 1), (Note(hint),))


def _verdict(report: Report) -> str:
    statuses = {each.status for each in report.findings}
    if Status.FAULT in statuses:
        return "fault"
    has_warning = any(each.severity is Severity.WARNING for each in report.findings)
    return _VERDICTS.get(status_of(report.findings), "warning" if has_warning else "proved")


def _line(report: Report, known: int, is_one_of_many: bool) -> str:
    counts = {
        "build": report.builds,
        "variant": report.variants,
        "launch": len(report.launches),
        "known finding": known,
    }
    parts = [
        f"{n} {what}{'' if n == 1 else 'es' if what == 'launch' else 's'}"
        for what, n in counts.items()
        if n or what == "launch"
    ]
    verdict = "known" if known and _verdict(report) == "proved" else _verdict(report)
    name = f"{report.name} ({report.target})" if report.target else report.name
    return f"{verdict:<10}  {name}: {', '.join(parts)}{f', in {report.path}' * is_one_of_many}\n"


def _document(reports: Sequence[Report]) -> str:
    operators = [
        {
            "name": each.name,
            "file": each.path,
            "target": each.target,
            "verdict": _verdict(each),
            "builds": each.builds,
            "variants": each.variants,
            "launches": [
                {
                    "case": case,
                    "flags": flags,
                    "key": key,
                    "blocks": blocks,
                    "finished": finished,
                    "cycles": cycles,
                    "memory": memory,
                }
                for case, flags, key, blocks, finished, cycles, memory in each.launches
            ],
            "findings": [finding_object(finding) for finding in each.findings],
        }
        for each in reports
    ]
    return (
        json.dumps({"version": _JSON_VERSION, "note": MODELLED, "operators": operators}, indent=2)
        + "\n"
    )
