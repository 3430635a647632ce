"""Compiles PTO files with a real `ptoas`, alone and through `ascend-ptoas`."""

import hashlib
import json
import re
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from ascendir.dialects.target import CHIPS

_ROOT = Path(__file__).parents[1]
_CALLS = [
    [f"--pto-level={level}", *inserter]
    for inserter in (["--enable-insert-sync"], [])
    for level in ("level2", "level3")
]
"""The first that PTOAS takes is the file's. Only level 3 takes addresses."""
_IR_FLAG = re.compile(r"pto\.(set|wait)_flag(?:_dyn)? ?\[<(\w+)>, <(\w+)>, (?:<(\w+)>)?")
_CPP_FLAG = re.compile(r"\b(set|wait)_flag\((PIPE_\w+), (PIPE_\w+), (EVENT_ID\d)?")
_IR_BARRIER = re.compile(r"pto\.barrier ?<(\w+)>")
_CPP_BARRIER = re.compile(r"\bpipe_barrier\((\w+)\)")
_OWN_TAIL = re.compile(r"inline void ptoas_auto_sync_tail\(.*?^}", re.DOTALL | re.MULTILINE)
"""A helper with sync of its own, which PTOAS puts at the top of each file."""

KEPT = "compiled, with all of our sync in the C++"
LOST = "compiled, but the C++ lacks some of our sync"
NO_INPUT = "PTOAS refuses the input"
REFUSED = "we refuse the input"
FAILED = "PTOAS refuses our output"
_OUTCOMES = (KEPT, LOST, FAILED, REFUSED, NO_INPUT)


@cache
def _digest_of_our_code() -> str:
    files = (p for name in ("ascendir", "dialects", "passes") for p in (_ROOT / name).rglob("*.py"))
    code = b"".join(path.read_bytes() for path in (*sorted(files), Path(__file__)))
    return hashlib.sha256(code).hexdigest()


def _first_error(output: str) -> str:
    lines = output.splitlines()
    return next((line for line in lines if "error" in line.lower()), output.strip())[:400]


def lost_sync(ir: str, cpp: str) -> list[str]:
    """The flags and barriers of the IR beyond those of the C++. A computed id counts as one."""
    cpp = _OWN_TAIL.sub("", cpp)
    ours = Counter(_IR_FLAG.findall(ir)) + Counter((p,) for p in _IR_BARRIER.findall(ir))
    theirs = Counter(_CPP_FLAG.findall(cpp)) + Counter((p,) for p in _CPP_BARRIER.findall(cpp))
    return [" ".join(each).strip() for each in (ours - theirs).elements()]


@dataclass(frozen=True)
class Bench:
    ptoas: Path
    options: Sequence[str]
    folder: Path

    def measure(self, path: Path) -> list[str]:
        """The outcome, and its details."""
        arch = [f"--pto-arch={name}" for name in CHIPS if name in path.parts]
        key = [str(self.ptoas), str(self.ptoas.stat().st_mtime), path.read_text(), *arch]
        call = self._cached(key, lambda: self._call_that_compiles(path, arch))
        if not call:
            return [NO_INPUT, ""]
        key += [_digest_of_our_code(), *self.options]
        return self._cached(key, lambda: self._through_us(path, call))

    def _cached(self, key: Sequence[str], compute: Callable[[], list[str]]) -> list[str]:
        file = self.folder / hashlib.sha256(json.dumps(key).encode()).hexdigest()
        try:
            return json.loads(file.read_text())
        except (OSError, ValueError):
            file.write_text(json.dumps(result := compute()))
            return result

    def _call_that_compiles(self, path: Path, arch: Sequence[str]) -> list[str]:
        for call in _CALLS:
            if (
                subprocess.run([self.ptoas, path, *arch, *call], capture_output=True).returncode
                == 0
            ):
                return [*arch, *call]
        return []

    def _through_us(self, path: Path, call: Sequence[str]) -> list[str]:
        with TemporaryDirectory() as folder:
            recorder, handed_on = Path(folder, "ptoas"), Path(folder, "handed_on.pto")
            copy, real = shlex.quote(str(handed_on)), shlex.quote(str(self.ptoas))
            recorder.write_text(f'#!/bin/sh\ncp "$1" {copy}\nexec {real} "$@"\n')
            recorder.chmod(0o755)
            ours = [sys.executable, "-m", "ascendir.cli.ptoas", f"--real-ptoas={recorder}"]
            command = [*ours, *self.options, str(path), *call]
            result = subprocess.run(command, capture_output=True, text=True)
            if result.returncode:
                return [FAILED if handed_on.exists() else REFUSED, _first_error(result.stderr)]
            lost = lost_sync(handed_on.read_text(), result.stdout)
        return [LOST if lost else KEPT, ", ".join(lost)]


def _report(name: Path, files: Sequence[Path], results: Sequence[list[str]]) -> Iterator[str]:
    counts = Counter(outcome for outcome, _ in results)
    yield f"{name}: {len(files)} files"
    for outcome in filter(counts.get, _OUTCOMES):
        yield f"  {counts[outcome]} {outcome}"
        for path, (own, details) in zip(files, results, strict=True):
            if own == outcome and details:
                yield f"    {path.parent.name}/{path.name}: {details}"


@click.command()
@click.argument("ptoas", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("inputs", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--auto-buffer", is_flag=True, help="Give ascend-ptoas this option.")
@click.option("--every", type=click.IntRange(min=1), default=1, help="Take every Nth file.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), default=2)
@click.option("--cache", "folder", type=click.Path(path_type=Path), default="build/real-ptoas")
def main(
    ptoas: Path, inputs: tuple[Path, ...], auto_buffer: bool, every: int, jobs: int, folder: Path
) -> None:
    """INPUTS are .pto files, or folders of them. One below a folder such as a5 is for that chip.

    A result is kept until the file, PTOAS or our code changes. It fails if PTOAS refuses an output.
    """
    folder.mkdir(parents=True, exist_ok=True)
    bench = Bench(ptoas.absolute(), ["--auto-buffer"] if auto_buffer else [], folder)
    has_failed = False
    for given in inputs:
        files = sorted(given.rglob("*.pto"))[::every] if given.is_dir() else [given]
        with ThreadPoolExecutor(jobs) as pool:
            results = list(pool.map(bench.measure, files))
        click.echo("\n".join(_report(given, files, results)))
        has_failed |= any(outcome == FAILED for outcome, _ in results)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
