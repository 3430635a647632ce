"""Runs public Ascend C kernels in `ascend-run`, and compares them with their samples' formulas."""

import shlex
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from public_kernels import PublicKernel, call, public_kernels, verdict_of
from public_launches import LAUNCHES, Array, Launch

_RESULTS = {"clean": "match", "warning": "match", "fault": "fault", "no verdict": "no run"}


def _unlike(expected: Array) -> Array:
    """What an output holds before the run, so that an element that is never written mismatches."""
    if np.issubdtype(expected.dtype, np.integer):
        return ~expected
    return np.full_like(expected, np.nan)


def _arguments(kernel: PublicKernel, launch: Launch, folder: Path) -> list[str]:
    """The command line. The arrays that it names are saved in `folder`."""

    def saved(name: str, array: Array) -> Path:
        np.save(folder / f"{name}.npy", array)
        return folder / f"{name}.npy"

    arguments = [kernel.path, *replace(kernel, entry=launch.entry or kernel.entry).flags()]
    arguments.append(f"--blocks={launch.blocks}")
    if launch.tiling_key is not None:
        arguments.append(f"--tiling-key={launch.tiling_key}")
    outputs = {name: _unlike(array) for name, array in launch.expect.items()}
    for name, value in {**outputs, **launch.args}.items():
        given = saved(name, value) if isinstance(value, np.ndarray) else value
        arguments.append(f"--arg={name}={given}")
    for name, array in launch.expect.items():
        arguments.append(f"--expect={name}={saved(f'{name}_expected', array)}")
    return arguments


@click.command()
@click.argument("checkouts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("filters", nargs=-1)
@click.option(
    "--outputs",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each kernel's arrays, command and full output here, in a folder of its name.",
)
@click.option(
    "--schedule",
    type=click.Choice(["hostile", "timed", "in-order"]),
    default="hostile",
    help="As for ascend-run, but hostile by default.",
)
@click.option("--seed", default=0, help="For the inputs and the hostile schedule.")
@click.option("--timeout", default=120.0, help="Seconds for one kernel, by default 120.")
def main(
    checkouts: Path,
    filters: tuple[str, ...],
    outputs: Path | None,
    schedule: str,
    seed: int,
    timeout: float,
) -> None:
    """Run each kernel that has a launch, or those whose path holds one of the FILTERS.

    CHECKOUTS is a folder with the repositories that public_kernels.toml lists. A kernel matches if
    the run finds no fault and every output is within the default tolerance of its type.
    """
    results: Counter[str] = Counter()
    kernels = public_kernels()
    for name, make_launch in LAUNCHES.items():
        kernel = kernels[name]
        if filters and not any(part in kernel.path for part in filters):
            continue
        kernel.unpack(checkouts)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(outputs or scratch, name).resolve()
            folder.mkdir(parents=True, exist_ok=True)
            arguments = _arguments(kernel, make_launch(np.random.default_rng(seed)), folder)
            arguments += [f"--schedule={schedule}", f"--seed={seed}"]
            outcome = call("ascend-run", arguments, checkouts, timeout)
            log = f"$ ascend-run {shlex.join(arguments)}\n{outcome.output}"
            (folder / "output.txt").write_text(log, "utf-8")
        verdict, detail = verdict_of(outcome)
        result = _RESULTS[verdict]
        results[result] += 1
        click.echo(f"{name:29}{outcome.seconds:6.2f} s  {result:8}{detail}".rstrip())
    if not results:
        raise click.UsageError("no kernel with a launch has one of the filters in its path")
    counts = ", ".join(f"{count} {result}" for result, count in results.most_common())
    click.echo(f"\n{results.total()} launches under the {schedule} schedule: {counts}")


if __name__ == "__main__":
    main()
