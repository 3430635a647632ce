"""Where results go, and writing them so that no half-written file is ever seen."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import click

STANDARD_STREAM = "-"


def plan_outputs(
    files: Sequence[str], output: str | None, folder: Path | None
) -> list[Path | None]:
    """The output file of each input. None is standard output."""
    if output is not None and folder is not None:
        raise click.UsageError("give either -o or --output-dir")
    if output is not None and len(files) > 1:
        raise click.UsageError("-o takes the result of one file: use --output-dir for several")
    if folder is None:
        return [None if output in (None, STANDARD_STREAM) else Path(output)] * len(files)
    if STANDARD_STREAM in files:
        raise click.UsageError("standard input has no name to keep in --output-dir: use -o")
    paths = [Path(os.path.abspath(file)) for file in files]
    common = os.path.commonpath([path.parent for path in paths])
    return [folder / path.relative_to(common) for path in paths]


def write_atomically(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():
        # A device or a pipe, such as /dev/null, must not be replaced.
        path.write_text(text, encoding="utf-8")
        return
    path = Path(os.path.realpath(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
