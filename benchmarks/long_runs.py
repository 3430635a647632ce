"""Times long runs beside another version's `ascend-run`, and compares their results."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

_KERNELS = Path(__file__).with_name("speed_kernels")
_OURS = Path(sys.executable).with_name("ascend-run")
_SMALL = 4096


class _Case(NamedTuple):
    kernel: str
    output: str
    elements: int
    blocks: int = 1


class _Measured(NamedTuple):
    seconds: float
    megabytes: float
    result: bytes


_CASES = (
    _Case("scalar_loop_over_gm", "y", 1 << 18),
    _Case("scalar_loop_over_ub", "y", 1 << 18),
    _Case("tiled_add", "z", 4096 * 4096, 48),
)


def _measure(command: Path, case: _Case) -> _Measured:
    with TemporaryDirectory() as folder:
        saved = Path(folder, f"{case.output}.npy")
        arguments = [f"--arg=total={case.elements}", f"--save={folder}"]
        call = [command, _KERNELS / f"{case.kernel}.cpp", f"--blocks={case.blocks}", *arguments]
        _, status, usage = os.wait4(subprocess.Popen(call, stdout=subprocess.DEVNULL).pid, 0)
        if status:
            raise click.ClickException(f"{command} failed on {case.kernel}")
        return _Measured(
            usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, saved.read_bytes()
        )


@click.command()
@click.argument("other", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(other: Path) -> None:
    """OTHER is that command. Times are CPU seconds, less those of a run of 4,096 elements."""
    for case in _CASES:
        runs = [
            (_measure(e, case), _measure(e, case._replace(elements=_SMALL))) for e in (other, _OURS)
        ]
        theirs, ours = (long.seconds - short.seconds for long, short in runs)
        click.echo(
            f"{case.kernel}, {case.elements} elements: {theirs:.2f} s there and {ours:.2f} s here, "
            f"{theirs / ours:.1f} times as fast; {runs[0][0].megabytes:.0f} and "
            f"{runs[1][0].megabytes:.0f} MB; same bits: {runs[0][0].result == runs[1][0].result}"
        )
    for case in _CASES[:2]:
        for elements in (1 << 20, 1 << 22):
            seconds, megabytes, _ = _measure(_OURS, case._replace(elements=elements))
            click.echo(
                f"{case.kernel}, {elements} elements: {seconds:.1f} s in all, {megabytes:.0f} MB"
            )


if __name__ == "__main__":
    main()
