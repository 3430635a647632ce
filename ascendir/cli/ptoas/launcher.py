"""The script named `ptoas` that callers find, and the way past it to the vendor's."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import click

_MODULE = "ascendir.cli.ptoas"
_IN_A_RELEASE = ("ptoas", "ptoas.sh", "bin/ptoas")
"""In PyPTO's order. Where a release has two of them, only the first sets up what it needs."""


def find_real(given: Path | None) -> Path:
    """`given` is the program or its release folder. By default, look where PyPTO does."""
    if root := given or os.environ.get("PTOAS_ROOT"):
        candidates = [Path(root), *(Path(root, name) for name in _IN_A_RELEASE)]
    else:
        candidates = [Path(folder, "ptoas") for folder in os.get_exec_path()]
    for path in candidates:
        if path.is_file() and os.access(path, os.X_OK):
            if not _is_ours(path):
                return path.absolute()
            if root and (real := _remembered_by(path)):
                return real
    place = f"at '{root}'" if root else "on the PATH"
    raise click.UsageError(
        f"the vendor's ptoas is not {place}: name it, or its folder, with --real-ptoas"
    )


def install(folder: Path, options: Sequence[str]) -> Path:
    path = folder.absolute() / "ptoas"
    taken = [each for name in _IN_A_RELEASE if os.path.lexists(each := folder / name)]
    if foreign := [each for each in taken if each.is_symlink() or not _is_ours(each)]:
        raise click.UsageError(f"'{foreign[0]}' is not ours: give --install a folder of its own")
    # -P keeps the caller's working directory off the import path.
    command = shlex.join([sys.executable, "-P", "-m", _MODULE, *options])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.fsencode(f'#!/bin/sh\nexec {command} -- "$@"\n'))
        path.chmod(0o755)
    except OSError as error:
        raise click.UsageError(f"cannot write '{path}': {error.strerror}") from None
    return path


def _remembered_by(launcher: Path) -> Path | None:
    words = shlex.split(os.fsdecode(launcher.read_bytes()))
    return next((Path(w.partition("=")[2]) for w in words if w.startswith("--real-ptoas=")), None)


def _is_ours(path: Path) -> bool:
    """Both a launcher and the installed `ascend-ptoas` name our module in their first lines."""
    try:
        with path.open("rb") as file:
            return _MODULE.encode() in file.read(4096)
    except OSError:
        return False
