"""Runs each kernel of the corpus after `--auto-sync`, in order and under a hostile schedule.

Neither run may draw an error, and the two must leave the same bits in every buffer.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
from corpus import Kernel, launches, load

from ascendir.dialects import aicore
from ascendir.dialects.location import Position, position_of
from ascendir.passes.diagnostics import Finding, FindingsError, Severity
from ascendir.sim.launch import Schedule
from ascendir.sim.operations.call import Array
from ascendir.sim.survey import survey


def compare(kernel: Kernel, seed: int = 0) -> tuple[list[str], list[Finding]]:
    """What is wrong, and the warnings of the hostile run."""
    intended = kernel.run(schedule=Schedule.IN_ORDER)
    written = survey(kernel.program).written
    # Weights are large, so the second run borrows those of the first.
    inputs = {name: array for name, array in intended.buffers.items() if name not in written}
    buffers = {**kernel.launch.buffers, **inputs}
    hostile = kernel.run(schedule=Schedule.HOSTILE, seed=seed, buffers=buffers)
    findings = intended.findings + hostile.findings
    problems = [str(each) for each in findings if each.severity is Severity.ERROR]
    problems += [
        f"%{name} differs between the schedules"
        for name in sorted(written)
        if not np.array_equal(_bytes(intended.buffers[name]), _bytes(hostile.buffers[name]))
    ]
    return problems, [each for each in hostile.findings if each.severity is Severity.WARNING]


def _bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def _instructions(kernel: Kernel) -> Iterator[Position | None]:
    for function in kernel.program.functions.values():
        for op in function.walk():
            if isinstance(op, aicore.Instruction | aicore.LoadOp | aicore.StoreOp):
                yield position_of(op)


def _coverage(kernel: Kernel) -> tuple[int, int]:
    """How many of the source's ops that touch memory run, and how many there are."""
    spans = kernel.run(with_data=False, with_timeline=True).spans
    present = set(_instructions(kernel))
    return len(present & {span.source.position for span in spans}), len(present)


@click.command()
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--only", default="", help="Run the kernels whose path holds this text.")
@click.option("--seed", default=0, help="The seed of the hostile schedule.")
@click.option("--warnings", "shows_warnings", is_flag=True, help="Print each warning.")
def main(corpus: Path, only: str, seed: int, shows_warnings: bool) -> None:
    """Compare the schedules. CORPUS holds the folder `input`. Exits with 1 if a kernel fails."""
    chosen = {name: table for name, table in launches().items() if only in name}
    failed = whole = reached = present = 0
    warned: Counter[str] = Counter()
    for name, table in chosen.items():
        try:
            kernel = load(corpus / "input" / name, table)
            problems, warnings = compare(kernel, seed)
        except FindingsError as error:
            click.echo(f"{name}: {error}")
            failed += 1
            continue
        for line in [*problems, *(warnings if shows_warnings else ())]:
            click.echo(f"{name}: {line}")
        failed += bool(problems)
        warned.update({each.code for each in warnings})
        ran, count = _coverage(kernel)
        whole, reached, present = whole + (ran == count), reached + ran, present + count
    click.echo(f"{len(chosen) - failed} of {len(chosen)} kernels are clean and agree bit for bit")
    click.echo(f"{reached} of {present} ops that touch memory ran; all of them in {whole} kernels")
    for code, count in warned.most_common():
        click.echo(f"{count} kernels draw {code}")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
