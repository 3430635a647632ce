"""`ascend-run`: runs a kernel on the simulator."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import click
import numpy as np

from ascendir.cli.command import (
    SETTINGS,
    CompilerLikeCommand,
    assume_option,
    build_options,
    exit_with_status_of,
    given_auto_sync,
    named_values,
    operator_options,
)
from ascendir.cli.jobs import Source
from ascendir.cli.outputs import STANDARD_STREAM, write_file, write_text
from ascendir.cli.reporting import Reporter, finding_options, warnings_as_errors
from ascendir.passes.assumptions import Assumption
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Status, status_of
from ascendir.passes.options import BuildOptions
from ascendir.profiling.profile import profile_of
from ascendir.profiling.results import Profile
from ascendir.report.picture import svg_timeline
from ascendir.report.summary import json_summary, text_summary
from ascendir.report.trace import chrome_trace
from ascendir.sim.launch.arrays import portable
from ascendir.sim.launch.launch_file import read_launch
from ascendir.sim.launch.parameters import MAX_TRIPS, MAX_WHILE_ITERATIONS, Schedule
from ascendir.sim.launch.request import Expectation, Request
from ascendir.sim.loading import run_text
from ascendir.sim.results import Run
from ascendir.source_settings import SourceSettings

_TIMELINES = ".html", ".json", ".svg"
_FILE = click.Path(dir_okay=False, path_type=Path)

_Value = TypeVar("_Value")


def _timeline(ctx: click.Context, _: click.Parameter, path: Path | None) -> Path | None:
    if path is not None and path.suffix not in _TIMELINES:
        raise click.BadParameter(
            "end the name in .html for a page, .json for Perfetto or .svg for a picture"
        )
    return path


@click.command("ascend-run", cls=CompilerLikeCommand, context_settings=SETTINGS)
@click.argument("file", default=STANDARD_STREAM)
@click.option(
    "--arg",
    "args",
    multiple=True,
    metavar="NAME=VALUE|FILE|@OTHER",
    callback=named_values,
    help="An argument, by name or position: a number, a .npy file, a raw .bin file, or "
    "@OTHER for the same buffer as that argument.",
)
@operator_options
@click.option("--launch", type=_FILE, metavar="FILE.toml", help="Take the launch from this file.")
@click.option("--blocks", type=click.IntRange(min=1), metavar="N", help="Run N blocks, not 1.")
@assume_option
@click.option(
    "--entry",
    multiple=True,
    metavar="NAME",
    help="The kernel to run, as in 'add<half>' for a template. Give it twice for a cube and a "
    "vector kernel.",
)
@build_options
@click.option("--cce-auto-sync", is_flag=True, expose_value=False, hidden=True)
@click.option(
    "--schedule",
    type=click.Choice([schedule.value for schedule in Schedule]),
    help="Follow the cycle model (the default), ignore the sync, or delay producers.",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    metavar="N",
    help="For the hostile schedule and the buffers that are not given.",
)
@click.option(
    "--expect",
    multiple=True,
    metavar="NAME=FILE",
    callback=named_values,
    help="Compare a buffer with a .npy or .bin file after the run.",
)
@click.option("--rtol", type=float, metavar="X", help="Relative tolerance, if not the type's.")
@click.option("--atol", type=float, metavar="X", help="Absolute tolerance, if not the type's.")
@click.option(
    "--save",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write NAME.npy here for each buffer.",
)
@click.option(
    "--timeline",
    type=_FILE,
    callback=_timeline,
    help="Write a page to explore (.html), a trace for Perfetto (.json) or a picture (.svg).",
)
@click.option("--json", "as_json", is_flag=True, help="Print the summary and findings as JSON.")
@click.option("--explain", is_flag=True, help="Say where each setting came from.")
@click.option("--no-data", is_flag=True, help="Find time and races without the arithmetic.")
@click.option(
    "--max-trips",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"Stop a loop with more than N iterations, by default {MAX_TRIPS:,}. Without it, "
    f"a while loop stops at {MAX_WHILE_ITERATIONS:,} iterations, inner loops included.",
)
@finding_options
@click.version_option(package_name="ascendir")
@click.pass_context
def main(
    ctx: click.Context,
    file: str,
    save: Path | None,
    timeline: Path | None,
    as_json: bool,
    no_data: bool,
    diagnostics_format: str,
    werror: bool,
    shapes: Mapping[str, str],
    dtypes: Mapping[str, str],
    attrs: Mapping[str, str],
    **options: Any,
) -> None:
    """Run a kernel on simulated hardware. With - or no FILE, read standard input.

    FILE may also be an operator's folder, whose host code then computes the tiling.
    Buffers that are not given are filled from the seed. Options override the launch file.
    Cycles are a model's estimate.

    \b
    Exit status:
      0  fine, or only warnings
      1  the kernel has a fault, or a result is not as expected
      2  an input or the call could not be handled
      3  a bug in Ascendir
    """
    if save is not None and no_data:
        raise click.UsageError("--no-data leaves nothing to --save: give one or the other")

    is_operator = os.path.isdir(file)
    if (shapes or dtypes or attrs) and not is_operator:
        raise click.UsageError("--shape, --dtype and --attr are for an operator's folder")
    reporter = Reporter(diagnostics_format)

    def work() -> None:
        texts: dict[str, str] = {}
        try:
            request = _request(**options, data=not no_data, timeline=timeline is not None)
            if is_operator:
                from ascendir.operators.running import run_operator
                from ascendir.operators.wishes import Wishes

                run = run_operator(file, request, Wishes(shapes, dtypes, attrs))
            else:
                source = Source.of(file)
                texts[source.name] = source.text()
                run = run_text(texts[source.name], source.name, request)
            profile = profile_of(run)
            findings = run.findings + _write_files(run, profile, texts, save, timeline)
        except FindingsError as error:
            run, profile, findings = None, None, list(error.findings)
        except MemoryError:
            message = "the run does not fit in memory: try smaller arguments, or --no-data"
            run, profile, findings = None, None, [Finding(Code.INVALID_INPUT, message, None)]
        findings = warnings_as_errors(findings) if werror else findings
        reporter.add(findings, None if file == STANDARD_STREAM else file)
        if as_json:
            reporter.add(write_text(None, json_summary(run, profile, findings)))
        elif run:
            reporter.add(write_text(None, text_summary(run, profile)))

    exit_with_status_of(ctx, lambda: reporter.around(work))


def _request(
    launch: Path | None,
    args: Mapping[str, str],
    expect: Mapping[str, str],
    assumptions: tuple[Assumption, ...],
    rtol: float | None,
    atol: float | None,
    schedule: str | None,
    is_auto_sync_off: bool | None,
    aiv_count: int,
    allow_last_aic: bool,
    explain: bool,
    defines: tuple[str, ...],
    include_dirs: tuple[str, ...],
    includes: tuple[str, ...],
    tiling_key: int | None,
    **settings: object,
) -> Request:
    stored = read_launch(launch) if launch else Request()
    tolerances = _given({"rtol": rtol, "atol": atol})
    expectations = _overridden(stored.expect, {n: Expectation(file) for n, file in expect.items()})
    return replace(
        stored,
        args=_overridden(stored.args, args),
        expect={name: e._replace(**tolerances) for name, e in expectations.items()},
        schedule=Schedule(schedule or stored.schedule),
        build=BuildOptions(
            cce_auto_sync=given_auto_sync(is_auto_sync_off),
            aiv_count=aiv_count,
            allow_last_aic=allow_last_aic,
            explain=explain,
            assumptions=(*stored.build.assumptions, *assumptions),
        ),
        source=stored.source.overridden_by(
            SourceSettings(defines, include_dirs, includes, tiling_key=tiling_key)
        ),
        **_given(settings),
    )


def _given(options: Mapping[str, _Value | None]) -> dict[str, _Value]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def _overridden(stored: Mapping[str, _Value], given: Mapping[str, _Value]) -> dict[str, _Value]:
    """`given` comes last, since a name and a position may turn out to be one parameter."""
    return {**{key: value for key, value in stored.items() if key not in given}, **given}


def _timeline_text(suffix: str, run: Run, profile: Profile | None, texts: Mapping[str, str]) -> str:
    if suffix == ".html":
        from ascendir.report.page import html_timeline

        return html_timeline(run, profile, texts)
    return chrome_trace(run) if suffix == ".json" else svg_timeline(run)


def _write_files(
    run: Run,
    profile: Profile | None,
    texts: Mapping[str, str],
    save: Path | None,
    timeline: Path | None,
) -> list[Finding]:
    if status_of(run.findings) > Status.FAULT:
        return []
    findings: list[Finding] = []
    if timeline is not None:
        findings += write_text(timeline, _timeline_text(timeline.suffix, run, profile, texts))
    if save is not None and run.finished:
        for name, array in run.buffers.items():
            # A name is free text, and a slash in it must not lead out of the folder.
            path = save / f"{quote(name, safe='$')}.npy"
            findings += write_file(path, partial(np.save, arr=portable(array)))
    return findings
