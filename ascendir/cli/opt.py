"""`ascend-opt`: checks, synchronizes and lowers kernels."""

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click
from xdsl.passes import ModulePass

from ascendir.cli.command import (
    SETTINGS,
    alias_groups,
    assume_option,
    build_options,
    exit_with_status_of,
    given_auto_sync,
    named_values,
)
from ascendir.cli.jobs import SEPARATOR, Job, Outcome, Source
from ascendir.cli.outputs import STANDARD_STREAM, plan_outputs, write_text
from ascendir.cli.pipeline import PipelineCommand, pipelines_of
from ascendir.cli.plugins import plugin_passes
from ascendir.cli.reporting import Reporter, finding_options
from ascendir.cli.watching import CLEAR_LINE, Screen
from ascendir.dialects.location import Position
from ascendir.passes.assumptions import Assumption
from ascendir.passes.base import SourcePass, changes_ir
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Status, status_of
from ascendir.passes.options import PipelineOptions
from ascendir.source_settings import SUFFIXES, SourceSettings, is_source


def _numbers(
    ctx: click.Context, option: click.Parameter, texts: Sequence[str]
) -> Mapping[str, int | float]:
    if not texts:
        return {}
    from ascendir.sim.launch.numbers import parse_number  # It imports numpy.

    numbers: dict[str, int | float] = {}
    for name, text in named_values(ctx, option, texts).items():
        if (number := parse_number(text)) is None:
            raise click.BadParameter(f"give {name} a number, not '{text}'")
        numbers[name] = number
    return numbers


@click.command("ascend-opt", cls=PipelineCommand, context_settings=SETTINGS)
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option(
    "--auto-sync",
    is_flag=True,
    expose_value=False,
    help="Add the missing flags and barriers, and prove the result.",
)
@click.option(
    "--verify-sync",
    is_flag=True,
    expose_value=False,
    help="Report faults in the sync, and change nothing.",
)
@click.option(
    "--prune-sync",
    is_flag=True,
    expose_value=False,
    help="Remove the flags and barriers that order nothing.",
)
@click.option(
    "--resync",
    is_flag=True,
    expose_value=False,
    help="Remove the sync within a core, and insert it again.",
)
@click.option(
    "--auto-buffer",
    is_flag=True,
    expose_value=False,
    help="Separate and multi-buffer tiles, so that the pipes overlap.",
)
@click.option(
    "--cce-auto-sync",
    is_flag=True,
    expose_value=False,
    help="Write out BiSheng's compiler-inserted sync.",
)
@click.option("--lower", is_flag=True, expose_value=False, help="Lower to the aicore dialect.")
@click.option(
    "-p",
    "--passes",
    multiple=True,
    expose_value=False,
    metavar="'A,B{K=V}'",
    help="Run passes by name.",
)
@click.option(
    "--explain",
    is_flag=True,
    help="Say where each setting came from, and why each added op is there.",
)
@click.option(
    "--warn-redundant", is_flag=True, help="With --verify-sync, point at sync that orders nothing."
)
@click.option(
    "--only-this-build",
    is_flag=True,
    help="Let a rewrite of C++ ignore other types, macros and chips, and launches in place.",
)
@click.option(
    "--memory-limit",
    multiple=True,
    metavar="MEMORY=BYTES",
    help="With --auto-buffer, use a memory only up to here, as in vec=65536.",
)
@click.option(
    "--may-alias",
    multiple=True,
    metavar="A,B",
    callback=alias_groups,
    help="Pointer arguments that may overlap. Repeat it for each group.",
)
@click.option(
    "--cce-auto-sync-log",
    "log",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write the log that BiSheng would.",
)
@build_options
@click.option(
    "--entry",
    multiple=True,
    metavar="'NAME<ARGS>'",
    help="Take only this C++ kernel or template instance.",
)
@click.option(
    "--arg",
    "args",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_numbers,
    help="Fix a scalar argument or a tiling field. Others stay unknown.",
)
@assume_option
@click.option("--blocks", type=click.IntRange(min=1), metavar="N", help="Assume N blocks.")
@click.option(
    "--launch",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.toml",
    help="Take the scalars, blocks, assumptions and build settings from this launch file.",
)
@click.option("--diff", is_flag=True, help="Print the changes to C++ as a patch, with headers.")
@click.option(
    "-o", "--output", metavar="FILE", help="Write the result here, not to standard output."
)
@click.option(
    "--output-dir",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write each result here, under its path below the inputs' common folder.",
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="Work on N files, or N variants of a file, at once.",
)
@click.option("--split-input-file", is_flag=True, help="Process each '// -----' chunk separately.")
@finding_options
@click.option(
    "--verify-diagnostics",
    is_flag=True,
    help="Compare the findings with the input's 'expected-error {{text}}' comments.",
)
@click.option(
    "--load-plugin",
    "plugins",
    multiple=True,
    metavar="FILE.py",
    help="Run this Python file, and offer its passes to -p.",
)
@click.option(
    "--print-ir-after-all", is_flag=True, help="Print the IR to standard error after each pass."
)
@click.option("--print-op-generic", is_flag=True, help="Print ops in MLIR's generic form.")
@click.version_option(package_name="ascendir")
@click.pass_context
def main(
    ctx: click.Context,
    files: tuple[str, ...],
    target: str | None,
    is_auto_sync_off: bool | None,
    aiv_count: int,
    allow_last_aic: bool,
    defines: tuple[str, ...],
    include_dirs: tuple[str, ...],
    includes: tuple[str, ...],
    tiling_key: int | None,
    entry: tuple[str, ...],
    args: Mapping[str, int | float],
    assumptions: tuple[Assumption, ...],
    blocks: int | None,
    launch: Path | None,
    diff: bool,
    log: Path | None,
    explain: bool,
    warn_redundant: bool,
    only_this_build: bool,
    memory_limit: tuple[str, ...],
    may_alias: tuple[str, ...],
    output: str | None,
    output_dir: Path | None,
    jobs: int,
    split_input_file: bool,
    diagnostics_format: str,
    werror: bool,
    verify_diagnostics: bool,
    plugins: tuple[str, ...],
    print_ir_after_all: bool,
    print_op_generic: bool,
) -> None:
    """Run passes over kernels, in the order given. With - or no FILE, read standard input.

    \b
    Exit status:
      0  fine, or only warnings
      1  a kernel has a fault
      2  an input or the call could not be handled
      3  a bug in Ascendir, such as output that failed its own verification
    """
    files = files or (STANDARD_STREAM,)
    outputs = plan_outputs(files, output, output_dir)
    options = PipelineOptions(
        target=target,
        may_alias=may_alias,
        cce_auto_sync=given_auto_sync(is_auto_sync_off),
        aiv_count=aiv_count,
        allow_last_aic=allow_last_aic,
        explain=explain,
        blocks=blocks,
        assumptions=assumptions,
        only_this_build=only_this_build,
        warn_redundant=warn_redundant,
        memory_limit=memory_limit,
    )
    if is_auto_sync_off and log:
        raise click.UsageError("with --cce-auto-sync=off, BiSheng writes no log")
    settings = SourceSettings(defines, include_dirs, includes, entry, tiling_key, args)
    has_source = any(map(is_source, files))
    if replace(settings, args={}) != SourceSettings() and not has_source:
        raise click.UsageError(
            "-D, -I, --include, --entry and --tiling-key are for C++: give a file that ends "
            f"in {', '.join(SUFFIXES)}"
        )
    reporter = Reporter(diagnostics_format)
    if print_ir_after_all and not reporter.is_text:
        raise click.UsageError(
            f"--print-ir-after-all would spoil the {diagnostics_format} on standard error: "
            "give one or the other"
        )
    job = Job(
        pipelines=pipelines_of(ctx),
        plugins=plugins,
        options=options,
        settings=settings,
        prints_diff=diff,
        generic=print_op_generic,
        split=split_input_file,
        logs=log is not None,
        dumps=print_ir_after_all,
        werror=werror,
        verifies_diagnostics=verify_diagnostics,
    )

    def work() -> None:
        passes = _checked_passes(job, files)
        only_checks = bool(passes) and not any(map(changes_ir, passes))
        prints = not only_checks or output is not None or output_dir is not None
        sources = [Source.of(file) for file in files]
        whole = _with_arguments(_with_launch(job, launch) if launch else job, has_source)
        _run_batch(replace(whole, prints_result=prints), sources, outputs, jobs, log, reporter)

    exit_with_status_of(ctx, lambda: reporter.around(work))


def _with_launch(job: Job, path: Path) -> Job:
    """The command line overrides it."""
    from ascendir.sim.launch.launch_file import read_launch  # These import numpy.
    from ascendir.sim.launch.numbers import numbers_among

    stored, options, given = read_launch(path), job.options, job.settings
    settings = replace(
        stored.source.overridden_by(given),
        entry=given.entry or stored.entry,
        args={**numbers_among(stored.args), **given.args},
    )
    options = replace(
        options,
        target=options.target or stored.target,
        blocks=options.blocks or stored.blocks,
        assumptions=(*stored.build.assumptions, *options.assumptions),
    )
    return replace(job, options=options, settings=settings)


def _with_arguments(job: Job, has_source: bool) -> Job:
    """The front end folds those that it can name. Any other becomes an assumption."""
    args = {key.removeprefix("%"): value for key, value in job.settings.args.items()}
    folded = {key: value for key, value in args.items() if has_source and not key.isdigit()}
    others = tuple((key, value) for key, value in args.items() if key not in folded)
    options = replace(job.options, arguments=others)
    return replace(job, options=options, settings=replace(job.settings, args=folded))


def _checked_passes(job: Job, files: Sequence[str]) -> list[ModulePass]:
    plugin_passes(job.plugins)  # What is wrong with a plugin is a finding, and not the fault of -p.
    try:
        passes = job.passes()
    except FindingsError as error:
        problem = error.findings[0]
        message = "; ".join((problem.message, *(note.message for note in problem.notes)))
        raise click.BadParameter(message, param_hint="-p") from None
    rewrites = [isinstance(each, SourcePass) for each in passes if changes_ir(each)]
    patches = rewrites and all(rewrites) and all(map(is_source, files))
    if job.options.warn_redundant and all(each.name != "verify-sync" for each in passes):
        raise click.UsageError("--warn-redundant needs --verify-sync")
    if job.options.memory_limit and all(each.name != "auto-buffer" for each in passes):
        raise click.UsageError("--memory-limit needs --auto-buffer")
    if job.prints_diff and len(files) > 1:
        raise click.UsageError("--diff takes one file at a time, since two may share a header")
    if job.prints_diff and not patches:
        raise click.UsageError(
            "--diff shows what --auto-sync or --cce-auto-sync adds to C++, "
            "or what --prune-sync or --resync changes in it"
        )
    return passes


def _run_batch(
    job: Job,
    sources: Sequence[Source],
    outputs: Sequence[Path | None],
    processes: int,
    log: Path | None,
    reporter: Reporter,
) -> None:
    ir_on_screen = job.dumps or (job.prints_result and None in outputs and sys.stdout.isatty())
    shows_bar = len(sources) > 1 and sys.stderr.isatty() and reporter.is_text and not ir_on_screen
    separator, logs = "", list[str]()
    prefix = CLEAR_LINE if shows_bar else ""
    screen = Screen(reporter, prefix, has_line=len(sources) == 1 and sys.stderr.isatty())
    with (
        closing(job.run_all(sources, processes, screen if reporter.is_text else None)) as outcomes,
        click.progressbar(outputs, show_pos=True, hidden=not shows_bar, file=sys.stderr) as paths,
    ):
        for path, source, outcome in zip(paths, sources, outcomes, strict=True):
            findings, text = screen.rest_of(outcome.findings), SEPARATOR.join(outcome.modules)
            for dump in outcome.dumps:
                click.echo(dump, err=True)
            if path is not None and outcome.modules and status_of(outcome.findings) is Status.OK:
                findings = findings + (_loss_of(source, path, outcome) or write_text(path, text))
            elif path is None and outcome.modules:
                findings = findings + write_text(None, separator + text)
                separator = SEPARATOR
            reporter.add(findings, source.name, prefix)
            logs += outcome.logs
    if log and reporter.status is Status.OK:
        reporter.add(write_text(log, "".join(logs)))


def _loss_of(source: Source, output: Path, outcome: Outcome) -> list[Finding]:
    """IR or a patch must not take the place of the C++ that it was made from."""
    is_other_form = is_source(source.name) and not outcome.is_source
    if not (is_other_form and os.path.exists(output) and os.path.samefile(output, source.name)):
        return []
    message = "the result is not C++, and would replace this source file"
    hint = Note("name another place for it")
    return [Finding(Code.INVALID_INPUT, message, Position(source.name, 1, 1), (hint,))]
