"""Times whole `ascend-opt` processes: against parsing and printing, and against a kernel's size."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

SHAPES = ("straight", "loops", "nest")
SIZES = (1_000, 10_000)
_BIN = Path(sys.executable).parent


class Usage(NamedTuple):
    seconds: float
    """Of CPU time."""
    mebibytes: float


def _mean(usages: Sequence[Usage]) -> Usage:
    """Not the least: a short run can fall into a shared host's quiet moment, a long one cannot."""
    return Usage(fmean(u.seconds for u in usages), fmean(u.mebibytes for u in usages))


def _usage(command: Sequence[str | Path], runs: int) -> Usage:
    usages: list[Usage] = []
    for _ in range(runs):
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
        usages.append(Usage(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024))
    return _mean(usages)


class _Timer:
    """Gives what a call takes beyond starting up, which would flatter every ratio."""

    def __init__(self, folder: Path, flags: Sequence[str]) -> None:
        self._command = [_BIN / "ascend-opt", *flags, "--output-dir", folder / "out"]
        self._start_up = _usage([*self._command, folder / "empty.mlir"], 5).seconds

    def whole(self, files: Sequence[Path], runs: int) -> Usage:
        return _usage([*self._command, *files], runs)

    def net(self, files: Sequence[Path], runs: int) -> Usage:
        usage = self.whole(files, runs)
        return usage._replace(seconds=usage.seconds - self._start_up)


def report(shared: Path, folder: Path, runs: int) -> Iterator[str]:
    """`folder` takes the generated kernels and the outputs."""
    (empty := folder / "empty.mlir").write_text("builtin.module {}\n")
    plain, synced = _Timer(folder, []), _Timer(folder, ["--auto-sync"])
    buffered = _Timer(folder, ["--auto-buffer", "--auto-sync"])
    corpus = sorted((shared / "corpus/input").rglob("*.pto"), key=lambda p: p.stat().st_size)
    yield "Compile time, in CPU seconds beyond start-up"
    base, ours, both = (timer.net(corpus, runs).seconds for timer in (plain, synced, buffered))
    yield f"  corpus: {ours:.1f} s, {ours / base:.1f} times parsing and printing ({base:.1f} s)"
    yield f"    with --auto-buffer: {both:.1f} s, {both / ours:.1f} times as long"
    for shape in SHAPES:
        small, large = (_big_kernel(shared, folder, shape, size) for size in SIZES)
        base = plain.net([large], runs).seconds
        for label, timer in ((f"  {shape}", synced), ("    with --auto-buffer", buffered)):
            # The small kernel runs on both sides of the large one, as the host's speed drifts.
            before, many = timer.net([small], 2 * runs), timer.net([large], runs)
            few = _mean([before, timer.net([small], 2 * runs)])
            yield (
                f"{label}: {few.seconds:.2f} s for {SIZES[0]} ops and {many.seconds:.1f} s for "
                f"{SIZES[1]} ({many.seconds / few.seconds:.1f} times); {many.seconds / base:.1f} "
                f"times parsing and printing; {many.mebibytes:.0f} MiB "
                f"({many.mebibytes / few.mebibytes:.1f} times)"
            )
    median = synced.whole([corpus[len(corpus) // 2]], 9).seconds
    stock = _usage([_BIN / "xdsl-opt", empty], 9).seconds
    yield (
        f"  the median kernel, with start-up: {median:.2f} s, {median / stock:.2f} times xdsl-opt "
        f"on an empty module ({stock:.2f} s)"
    )


def _big_kernel(shared: Path, folder: Path, shape: str, size: int) -> Path:
    path = folder / f"{shape}{size}.pto"
    generator = [sys.executable, shared / "tools/big_kernel.py", shape, str(size)]
    path.write_bytes(subprocess.check_output(generator))
    return path
