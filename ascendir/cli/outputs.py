"""Where results go, and writing them so that no half-written file is ever seen."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

import click

from ascendir.passes.diagnostics import Code, Finding
from ascendir.text.reader import encode

STANDARD_STREAM = "-"
_STDOUT = "/dev/stdout"
"""It may lead to a log that is being appended to, which must not be replaced."""


def plan_outputs(
    files: Sequence[str], output: str | None, folder: Path | None
) -> list[Path | None]:
    """The output file of each input. None is standard output."""
    if output is not None and folder is not None:
        raise click.UsageError("give either -o or --output-dir")
    if output is not None and len(files) > 1:
        raise click.UsageError("-o takes the result of one file: use --output-dir for several")
    if output is not None and output.endswith(os.sep):
        raise click.UsageError(f"'{output}' names a folder: use --output-dir")
    if folder is None:
        return [None if output in (None, STANDARD_STREAM, _STDOUT) else Path(output)] * len(files)
    if STANDARD_STREAM in files:
        raise click.UsageError("standard input has no name to keep in --output-dir: use -o")
    paths = [Path(os.path.abspath(file)) for file in files]
    common = os.path.commonpath([path.parent for path in paths])
    return [folder / path.relative_to(common) for path in paths]


def write_text(path: Path | None, text: str) -> list[Finding]:
    """None is standard output."""
    if path is not None:
        return write_file(path, lambda file: file.write(encode(text)))
    if failure := _failure_of(lambda: click.echo(encode(text), nl=False), "<stdout>"):
        give_up_standard_output()
    return failure


def give_up_standard_output() -> None:
    """Python would otherwise flush it at exit, and complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def write_file(path: Path, write: Callable[[BinaryIO], object]) -> list[Finding]:
    return _failure_of(lambda: _write_atomically(path, write), str(path))


def _failure_of(write: Callable[[], None], name: str) -> list[Finding]:
    try:
        write()
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"cannot write '{name}': {error.strerror or error}"
        return [Finding(Code.INVALID_INPUT, message, None)]
    return []


def _write_atomically(path: Path, write: Callable[[BinaryIO], object]) -> None:
    if path.exists() and not path.is_file():
        # A device or a pipe, such as /dev/null, must not be replaced.
        with path.open("wb") as file:
            write(file)
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            write(file)
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
