"""Compares the cycle model with the times that the vendor publishes for its Add and Matmul samples.

The full sizes are too long to simulate. Two short slices run on all cores, without data, and their
difference is the steady state, which is scaled to the full size.
"""

import tomllib
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import click
from corpus import prepare
from sample_kernels import Add, Matmul

from ascendir.dialects.target import CHIPS
from ascendir.text import parse_module

_ROWS = Path(__file__).with_suffix(".toml")
_TIGHT, _LOOSE = 0.05, 0.30
_DMA = ("MTE2", "MTE3", "FIX")


def _cycles(sample: Add | Matmul, chip: str, units: int) -> dict[str, float]:
    """Of the whole task, and of each pipe's busy time on one core."""
    text = f'module attributes {{pto.target_arch = "{chip}"}} {{\n{sample.text()}\n}}'
    kernel = prepare(parse_module(text, "sample"), {"blocks": sample.cores, "args": {"n": units}})
    run = kernel.run(with_data=False)
    assert run.timing and not run.findings, "\n".join(map(str, run.findings))
    return {"task": run.timing.cycles} | {pipe: busy for (_, pipe), busy in run.timing.busy.items()}


@cache
def _microseconds(sample: Add | Matmul, chip: str) -> dict[str, float]:
    few, many = (8, 16) if isinstance(sample, Add) and not sample.is_scalar else (1, 2)
    short, long = _cycles(sample, chip, few), _cycles(sample, chip, many)
    beyond, per_microsecond = (sample.units - few) / (many - few), CHIPS[chip].costs.gigahertz * 1e3
    return {key: (short[key] + beyond * (long[key] - short[key])) / per_microsecond for key in long}


def _sample(row: dict[str, Any]) -> Add | Matmul:
    if "add" in row:
        return Add(**row["add"])
    loads = tuple(row["matmul"].get("blocks_per_load", (1, 1)))
    return Matmul(**row["matmul"] | {"blocks_per_load": loads})


def _verdict(row: dict[str, Any], measure: str, error: float) -> str:
    if measure in row.get("fitted", ()):
        return "fitted"
    if measure in _DMA and row.get("rests_on_l2"):
        return "rests on L2"
    is_tight = measure in ("V", "M") or (measure == "MTE1" and _sample(row).buffers == 1)
    tolerance = _TIGHT if is_tight else _LOOSE
    return f"{'within' if abs(error) <= tolerance else 'OUTSIDE'} {tolerance:.0%}"


@click.command()
def main() -> None:
    """Print each published time beside the model's, in microseconds."""
    verdicts: Counter[tuple[str, str]] = Counter()
    click.echo(f"{'chip':5}{'case':22}{'measure':8}{'device':>12}{'model':>12}{'error':>9}")
    for chip, rows in tomllib.loads(_ROWS.read_text()).items():
        for case, row in rows.items():
            modelled = _microseconds(_sample(row), chip)
            for measure, device in row["device"].items():
                error = modelled[measure] / device - 1
                verdict = _verdict(row, measure, error)
                verdicts[chip, verdict] += 1
                times = f"{device:12.1f}{modelled[measure]:12.1f}{error:+9.1%}"
                click.echo(f"{chip:5}{case:22}{measure:8}{times}  {verdict}")
    for (chip, verdict), count in sorted(verdicts.items()):
        click.echo(f"{chip}: {count} {verdict}")


if __name__ == "__main__":
    main()
