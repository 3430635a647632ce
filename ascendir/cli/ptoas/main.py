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
from ascendir.frontend.settings import is_source
from ascendir.kernel import load
from ascendir.passes.diagnostics import Finding, FindingsError, Severity, invalid_input, status_of
from ascendir.passes.options import BuildOptions
from ascendir.passes.pipelines import build_pipeline
from ascendir.text import decode, read_text

_CALLED = "ASCEND_PTOAS_CALLED"
"""In the environment of the real `ptoas`: its path. If we see it, that program has led back."""
_BYTECODE = "PTOBC\0"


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
@click.pass_context
def main(
    ctx: click.Context,
    args: tuple[str, ...],
    folder: Path | None,
    real_ptoas: Path | None,
    auto_buffer: bool,
    memory_limit: tuple[str, ...],
    may_alias: tuple[str, ...],
) -> None:
    """Take a call of ptoas, synchronize its input, and pass the result to the vendor's ptoas
    at level 3, with its own insertion off. A kernel with an error is not passed on."""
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
        options = [f"--real-ptoas={real}", *(["--auto-buffer"] if auto_buffer else [])]
        options += (f"--memory-limit={each}" for each in memory_limit)
        options += (f"--may-alias={group.replace(':', ',')}" for group in may_alias)
        root = shlex.quote(str(install(folder, options).parent))
        click.echo(f'export PTOAS_ROOT={root} PATH={root}:"$PATH"')
        return
    call = read_call(args)
    shared = BuildOptions(may_alias=may_alias, memory_limit=memory_limit)
    passes = build_pipeline("auto-buffer,auto-sync" if auto_buffer else "auto-sync", shared)

    def work() -> int:
        try:
            return _run(real, args) if call.is_query else _compile(real, call, passes)
        except FindingsError as error:
            _show(error.findings)
            return status_of(error.findings)

    exit_with_status_of(ctx, work)


def _compile(real: Path, call: Call, passes: Sequence[ModulePass]) -> int:
    text = _synchronized(call, passes)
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


def _synchronized(call: Call, passes: Sequence[ModulePass]) -> str:
    name = "<stdin>" if call.input == STANDARD_INPUT else call.input
    text = read_text(name) if name == call.input else decode(sys.stdin.buffer.read(), name)
    if text.startswith(_BYTECODE) or is_source(name):
        raise invalid_input(f"'{name}' is bytecode or C++: give the kernel as PTO text", None)
    kernel = load(name, text=text, target=call.target)
    _show([*kernel.warnings, *kernel.apply(*passes)])
    return kernel.text()


def _show(findings: Sequence[Finding]) -> None:
    for finding in dict.fromkeys(findings):
        if finding.severity is not Severity.REMARK:
            click.echo(finding, err=True)


def _run(real: Path, args: Sequence[str]) -> int:
    # With no standard input it cannot read a kernel other than the one that we name.
    environment = os.environ | {_CALLED: str(real)}
    try:
        status = subprocess.call([real, *args], stdin=subprocess.DEVNULL, env=environment)
    except OSError as error:
        raise invalid_input(f"cannot run '{real}': {error.strerror}", None) from None
    return status if status >= 0 else 128 - status
