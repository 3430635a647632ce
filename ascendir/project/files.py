"""Finding and reading the files of a project, of which any may be missing."""

import os
from collections.abc import Iterator
from pathlib import Path

from ascendir.text.limits import MAX_FILE_BYTES

_SIDES = ("op_kernel", "op_host")
_LEFT_OUT = ("tests", "build", "build_out")
_MOST_SKIPPED = 3


def read_leniently(path: Path) -> str:
    """Empty if it is no readable file."""
    try:
        is_usable = path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
        return path.read_bytes().decode("utf-8-sig", "surrogateescape") if is_usable else ""
    except OSError:
        return ""


def folders_above(path: Path) -> Iterator[Path]:
    """As far as its repository's, or all if it is in none. The path has to be absolute."""
    for folder in path.parents:
        yield folder
        if os.path.exists(folder / ".git"):
            return


def shown(path: Path) -> str:
    """Relative where that leads down from the working folder."""
    whole = Path(os.path.abspath(path))
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


def repository_of(path: Path) -> Path:
    """Without `.git`, the highest folder of a chain of `CMakeLists.txt`, which may skip a few."""
    root, skipped = next((p.parent for p in path.parents if p.name in _SIDES), path.parent), 0
    for folder in folders_above(root / path.name):
        if os.path.exists(folder / ".git") or os.path.isfile(folder / "CMakeLists.txt"):
            root, skipped = folder, 0
        elif (skipped := skipped + 1) > _MOST_SKIPPED:
            return next((p for p in folders_above(path) if os.path.exists(p / ".git")), root)
    return root


def files_below(folder: Path, suffixes: tuple[str, ...]) -> Iterator[str]:
    """In order, without tests, hidden folders and a build's results."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(f for f in folders if f not in _LEFT_OUT and not f.startswith("."))
        yield from (os.path.join(parent, each) for each in sorted(files) if each.endswith(suffixes))
