"""`make bench`: the figures of docs/measurements.md."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import buffering
import chart
import click
import compile_time
import cycles
from corpus import launches

_PARTS = ("cycles", "time")


@click.command()
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(_PARTS), help="Measure one part.")
@click.option("--chart", "picture", type=click.Path(path_type=Path), default="build/cycles.svg")
@click.option("--runs", default=1, help="Time the long commands this often, and take the mean.")
def main(shared: Path, only: str | None, picture: Path, runs: int) -> None:
    """SHARED holds the folders corpus, cases and tools."""
    if only in (None, "cycles"):
        inputs = shared / "corpus/input"
        names = [path.relative_to(inputs).as_posix() for path in sorted(inputs.rglob("*.pto"))]
        with ProcessPoolExecutor() as pool:
            rows = list(pool.map(partial(cycles.measure, shared / "corpus"), names))
            buffered = list(pool.map(partial(buffering.measure, shared / "corpus"), launches()))
        cases = {path.stem: cycles.measure_case(path) for path in shared.glob("cases/sync/*.pto")}
        click.echo("\n".join(cycles.report(rows, cases)))
        click.echo("\n".join(buffering.report(buffered, rows)))
        picture.parent.mkdir(parents=True, exist_ok=True)
        chart.draw(rows, picture)
        click.echo(f"The chart is in {picture}")
    if only in (None, "time"):
        with TemporaryDirectory() as folder:
            for line in compile_time.report(shared, Path(folder), runs):
                click.echo(line)


if __name__ == "__main__":
    main()
