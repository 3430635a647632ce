"""Compares the cycle model with the times on a device that are published for samples."""

import csv
import json
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import median

import click
import numpy as np

from ascendir.dialects.target import CHIPS

_Row = dict[str, str]
_MICROSECONDS = {"us": 1, "ms": 1000, "ticks of 50 MHz": 0.02}
_DIFFERENT, _TIE = 1.1, 1.02


def _pto_arguments(path: Path, settings: dict[str, str]) -> list[str]:
    """These samples are built for one size, so the others are instances of their templates."""
    if path.name == "topk":
        rows, valid, cols = (settings[key] for key in ("rows", "validCol", "cols"))
        shapes = f"1,1,1,{rows},{valid},1,1,1,{rows},{cols}"
        entry = f"Topk<float,{shapes},{settings['topk']},48>"
        return [str(path / "topk_kernel.cpp"), "-D__PTO_AUTO__", "--entry", entry, "--blocks", "48"]
    n = int(settings["m=k=n"])
    entry = f"GemmPerformance<uint16_t,24,{n},{n},{n},{n // 4},{n},{n // 6},128,64,256,1,4,4,1>"
    return [str(path / "gemm_performance_kernel.cpp"), "--entry", entry, "--blocks", "24"]


def _arguments(row: _Row, checkouts: Path, cache: Path) -> Iterator[str]:
    path = checkouts / row["repository"].partition("/")[2] / row["path"]
    pairs = (each.rpartition("=") for each in row["settings"].split())
    settings = {key: value for key, _, value in pairs}
    if path.is_dir():
        yield from _pto_arguments(path, settings)
        return
    yield str(path)
    for key, value in settings.items():
        yield f"--{key}={value}" if key in ("blocks", "entry") else f"-D{key}={value}"
    if "quant_group" in path.name:
        np.save(groups := cache / "groups.npy", np.full(8, 1024, np.int64))
        yield f"--arg=groupList={groups}"


def _measure(row: _Row, checkouts: Path, cache: Path) -> tuple[float, float]:
    """The model's microseconds, and the seconds that the run took."""
    kept = cache / f"{Path(row['path']).stem} {row['chip']} {row['settings']}.json"
    if not kept.exists():
        command = [str(Path(sys.executable).with_name("ascend-run")), "--no-data", "--json"]
        command += ["--target", row["chip"], *_arguments(row, checkouts, cache)]
        start = time.monotonic()
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        report = json.loads(result.stdout or "{}") | {"seconds": time.monotonic() - start}
        if not report.get("cycles"):
            raise click.ClickException(f"{' '.join(command)}\n{result.stdout}{result.stderr}")
        kept.write_text(json.dumps(report), "utf-8")
    report = json.loads(kept.read_text("utf-8"))
    cycles = report["cycles"] - (0 if row["metric"] == "task" else report["launch"])
    return cycles / CHIPS[row["chip"]].costs.gigahertz / 1000, report["seconds"]


def _rank(device: float, model: float) -> str:
    """Each is the ratio of a pair's times."""
    return (
        "tied"
        if 1 / _TIE < model < _TIE
        else "right"
        if (device > 1) == (model > 1)
        else "reversed"
    )


@click.command()
@click.argument("listing", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("checkouts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("filters", nargs=-1)
@click.option("--cache", type=click.Path(path_type=Path), default="build/device-times")
@click.option("--jobs", "-j", default=1)
def main(listing: Path, checkouts: Path, filters: Sequence[str], cache: Path, jobs: int) -> None:
    """LISTING is a table of published times. CHECKOUTS holds their repositories side by side."""
    rows = list(csv.DictReader(listing.read_text("utf-8").splitlines(), delimiter="\t"))
    rows = [
        r for r in rows if not filters or any(f in f"{r['group']} {r['chip']}" for f in filters)
    ]
    cache.mkdir(parents=True, exist_ok=True)
    results: list[tuple[str, float, float]] = []
    click.echo(f"{'device, us':>11}{'model, us':>11}{'error':>8}{'run, s':>8}")
    with ThreadPoolExecutor(jobs) as pool:
        measured = pool.map(partial(_measure, checkouts=checkouts, cache=cache), rows)
        for row, (model, seconds) in zip(rows, measured, strict=True):
            device = float(row["published"]) * _MICROSECONDS[row["unit"]]
            results.append((group := f"{row['group']} {row['chip']}", device, model))
            figures = f"{device:11.1f}{model:11.1f}{model / device - 1:+8.0%}{seconds:8.1f}"
            click.echo(f"{figures}  {group} {row['settings'].split()[-1]}")
    errors = [abs(model / device - 1) for _, device, model in results]
    click.echo(f"median error {median(errors):.1%}, largest {max(errors):.0%}, {len(errors)} rows")
    ranks = Counter(
        _rank(a[1] / b[1], a[2] / b[2])
        for a, b in combinations(results, 2)
        if a[0] == b[0] and not 1 / _DIFFERENT <= a[1] / b[1] <= _DIFFERENT
    )
    click.echo(f"pairs of a group that differ by over 10%: {dict(ranks)}")


if __name__ == "__main__":
    main()
