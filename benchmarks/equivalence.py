"""Runs each kernel of the corpus in order, and after `--auto-sync` under a hostile schedule.

The same goes for `--auto-buffer`. No run may draw an error, and all must leave the same bits.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import numpy as np
from corpus import Kernel, launches, load, load_buffered

from ascendir.dialects import aicore
from ascendir.dialects.location import Position, position_of
from ascendir.passes.diagnostics import Finding, FindingsError, Severity
from ascendir.sim.launch.buffer_uses import survey
from ascendir.sim.launch.parameters import Schedule
from ascendir.sim.operations.call import Array


def compare(
    kernel: Kernel, seed: int = 0, others: Sequence[Kernel] = ()
) -> tuple[list[str], list[Finding]]:
    """What is wrong, and the warnings of the hostile runs. `others` should compute the same."""
    intended = kernel.run(schedule=Schedule.IN_ORDER)
    written = survey(kernel.program).written
    # Weights are large, so the later runs borrow those of the first.
    inputs = {name: array for name, array in intended.buffers.items() if name not in written}
    buffers = {**kernel.launch.buffers, **inputs}
    runs = [k.run(schedule=Schedule.HOSTILE, seed=seed, buffers=buffers) for k in (kernel, *others)]
    findings = [each for run in runs for each in run.findings]
    errors = (each for each in intended.findings + findings if each.severity is Severity.ERROR)
    problems = [*map(str, errors)] + [
        f"%{name} differs in hostile run {number}"
        for number, run in enumerate(runs, 1)
        for name in sorted(written)
        if not np.array_equal(_bytes(intended.buffers[name]), _bytes(run.buffers[name]))
    ]
    return problems, [each for each in findings if each.severity is Severity.WARNING]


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
            problems, warnings = compare(
                kernel, seed, [load_buffered(corpus / "input" / name, table)]
            )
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
