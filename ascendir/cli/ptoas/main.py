"""Synchronizes the input of a call of `ptoas`, and makes the call with the result."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click
from xdsl.passes import ModulePass

from ascendir.cli.command import alias_groups, exit_with_status_of
from ascendir.cli.outputs import write_text
from ascendir.cli.ptoas.call import STANDARD_INPUT, Call, read_call
from ascendir.cli.ptoas.launcher import find_real, install
from ascendir.cli.reporting import warnings_as_errors
from ascendir.kernel import load
from ascendir.passes.diagnostics import (
    Finding,
    FindingsError,
    Severity,
    Status,
    invalid_input,
    status_of,
)
from ascendir.passes.options import PipelineOptions
from ascendir.passes.pipelines import build_pipeline
from ascendir.source_settings import is_source
from ascendir.text import decode, read_text

_CALLED = "ASCEND_PTOAS_CALLED"
"""In the environment of the real `ptoas`: its path. If we see it, that program has led back."""
_BYTECODE = "PTOBC\0"
_HANDED_ON = "note: --keep-going hands the call to ptoas unchanged, without our sync or proof"


@click.command("ascend-ptoas", context_settings={"ignore_unknown_options": True})
@click.argument("args", nargs=-1, type=click.UNPROCESSED, metavar="[ARGUMENTS OF PTOAS]...")
@click.option(
    "--install",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write DIR/ptoas, which runs this command with these options. Print the exports for it.",
)
@click.option(
    "--real-ptoas",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="The vendor's ptoas, or its folder. By default from $PTOAS_ROOT, or else from the PATH.",
)
@click.option("--auto-buffer", is_flag=True, help="Plan the addresses for overlap first.")
@click.option("--memory-limit", multiple=True, metavar="MEMORY=BYTES", help="As for ascend-opt.")
@click.option(
    "--may-alias", multiple=True, metavar="A,B", callback=alias_groups, help="As for ascend-opt."
)
@click.option("--werror", is_flag=True, help="Take warnings as errors.")
@click.option(
    "--keep-going",
    is_flag=True,
    help="Report a kernel that we refuse, and hand the original call on unchanged.",
)
@click.pass_context
def main(
    ctx: click.Context,
    args: tuple[str, ...],
    folder: Path | None,
    real_ptoas: Path | None,
    auto_buffer: bool,
    memory_limit: tuple[str, ...],
    may_alias: tuple[str, ...],
    werror: bool,
    keep_going: bool,
) -> None:
    """Take a call of ptoas, synchronize its input, and pass the result to the vendor's ptoas
    at level 3, with its own insertion off. By default a kernel with an error stops here."""
    if called := os.environ.get(_CALLED):
        raise click.UsageError(
            f"'{called}' leads back to ascend-ptoas: name the vendor's program with --real-ptoas"
        )
    if memory_limit and not auto_buffer:
        raise click.UsageError("--memory-limit needs --auto-buffer")
    real = find_real(real_ptoas)
    if folder is not None:
        if args:
            raise click.UsageError(f"--install takes no arguments of ptoas, such as '{args[0]}'")
        flags = {"--auto-buffer": auto_buffer, "--werror": werror, "--keep-going": keep_going}
        options = [f"--real-ptoas={real}", *(flag for flag, is_on in flags.items() if is_on)]
        options += (f"--memory-limit={each}" for each in memory_limit)
        options += (f"--may-alias={group.replace(':', ',')}" for group in may_alias)
        root = shlex.quote(str(install(folder, options).parent))
        click.echo(f'export PTOAS_ROOT={root} PATH={root}:"$PATH"')
        return
    shared = PipelineOptions(may_alias=may_alias, memory_limit=memory_limit)
    passes = build_pipeline("auto-buffer,auto-sync" if auto_buffer else "auto-sync", shared)

    def work() -> int:
        try:
            return _serve(real, args, passes, werror=werror, keeps_going=keep_going)
        except FindingsError as error:
            _show(error.findings)
            return status_of(error.findings)

    exit_with_status_of(ctx, work)


def _serve(
    real: Path, args: Sequence[str], passes: Sequence[ModulePass], werror: bool, keeps_going: bool
) -> int:
    try:
        call = read_call(args)
    except click.UsageError as error:
        if not keeps_going:
            raise
        _show(invalid_input(error.message, None).findings)
        click.echo(_HANDED_ON, err=True)
        return _run(real, args, piped=None)
    if call.is_query:
        return _run(real, args)
    piped = sys.stdin.buffer.read() if call.input == STANDARD_INPUT else b""
    try:
        text = _synchronized(call, piped, passes, werror)
    except FindingsError as error:
        if not keeps_going:
            raise
        _show(error.findings)
        click.echo(_HANDED_ON, err=True)
        return _run(real, args, piped)
    return _compile(real, call, text)


def _compile(real: Path, call: Call, text: str) -> int:
    folder = Path(tempfile.mkdtemp(prefix="ascend-ptoas-"))
    kernel = folder / ("stdin.pto" if call.input == STANDARD_INPUT else Path(call.input).name)
    status = 0
    try:
        if failures := write_text(kernel, text):
            raise FindingsError(*failures)
        status = _run(real, call.at_level_3(kernel))
    finally:
        if status:
            # The lines in its messages are those of this file.
            click.echo(f"note: ptoas failed on the synchronized kernel, kept as {kernel}", err=True)
        else:
            shutil.rmtree(folder)
    return status


def _synchronized(call: Call, piped: bytes, passes: Sequence[ModulePass], werror: bool) -> str:
    name = "<stdin>" if call.input == STANDARD_INPUT else call.input
    text = read_text(name) if name == call.input else decode(piped, name)
    if text.startswith(_BYTECODE) or is_source(name):
        raise invalid_input(f"'{name}' is bytecode or C++: give the kernel as PTO text", None)
    kernel = load(name, text=text, target=call.target)
    findings = kernel.warnings
    try:
        findings += kernel.apply(*passes)
    except FindingsError as error:
        findings += error.findings
    findings = warnings_as_errors(findings) if werror else findings
    if status_of(findings) is not Status.OK:
        raise FindingsError(*findings)
    _show(findings)
    return kernel.text()


def _show(findings: Sequence[Finding]) -> None:
    for finding in dict.fromkeys(findings):
        if finding.severity is not Severity.REMARK:
            click.echo(finding, err=True)


def _run(real: Path, args: Sequence[str], piped: bytes | None = b"") -> int:
    """Its standard input is `piped`, so that it reads no kernel unseen. With None it is ours."""
    environment = os.environ | {_CALLED: str(real)}
    try:
        status = subprocess.run([real, *args], input=piped, env=environment).returncode
    except OSError as error:
        raise invalid_input(f"cannot run '{real}': {error.strerror}", None) from None
    return status if status >= 0 else 128 - status
