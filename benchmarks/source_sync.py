"""Modelled cycles of patched C++, over those of the same pass on the source's IR."""

import hashlib
import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

import click
import numpy as np

import ascendir
from ascendir.sim.launch.request import Argument

ROOT = Path(__file__).parent.parent
OWN = ROOT / "benchmarks/overlap_kernels"
_LAUNCHES = {
    "add_bias.cpp": "// launch: blocks=1\n"
    "// args: x float32[4096] in, bias float32[256] in, y float32[4096] out, rows=16"
}
_TOLERANCE = 1.05


def cycles(kernel: ascendir.Kernel, header: str) -> float:
    """With the launch that the comments at the top of a source give."""
    given = " ".join(re.findall(r"^// (?:launch|args|tiling): (.*)", header, re.MULTILINE))
    args: dict[str, Argument] = {
        name: np.full(json.loads(shape), 5, dtype)
        for name, dtype, shape in re.findall(r"(\w+) (\w+)(\[[\d,]+\])", given)
    }
    scalars = {name: json.loads(value) for name, value in re.findall(r"(\w+)=([-\w.]+)", given)}
    blocks = scalars.pop("blocks")
    run = ascendir.run(kernel, args | scalars, blocks=blocks)
    assert run.timing and not [each for each in run.findings if each.severity == "error"]
    return run.timing.cycles


def compare(path: Path, name: str, has_auto_sync: bool) -> tuple[float, float] | None:
    """The cycles of the C++ and of the IR after a pass. None if it refuses the IR."""
    header = _LAUNCHES.get(path.name) or path.read_text()
    try:
        source = ascendir.load(path, cce_auto_sync=has_auto_sync)
        ir = ascendir.load("k.mlir", text=source.ir(), cce_auto_sync=has_auto_sync)
        ir.apply(name)
    except ascendir.FindingsError:
        return None
    source.apply(name)
    return cycles(source, header), cycles(ir, header)


@cache
def _version() -> bytes:
    files = (f for top in ("ascendir", "dialects", "passes") for f in (ROOT / top).rglob("*"))
    code = [*sorted(f for f in files if f.suffix in (".py", ".h")), Path(__file__)]
    return hashlib.sha256(b"".join(each.read_bytes() for each in code)).digest()


def _ratios(path: Path, folder: Path) -> Iterator[float | None]:
    for name, has_auto_sync in product(("auto-sync", "resync"), (False, True)):
        key = _version() + path.read_bytes() + f"{name} {has_auto_sync}".encode()
        if not (entry := folder / hashlib.sha256(key).hexdigest()).exists():
            entry.write_text(json.dumps(compare(path, name, has_auto_sync)))
        pair = json.loads(entry.read_text())
        yield pair and pair[0] / pair[1]


@click.command()
@click.argument("shared", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--cache", "folder", type=click.Path(path_type=Path), default="build/source-sync")
def main(shared: Path, folder: Path) -> None:
    """SHARED holds the folder cases."""
    folder.mkdir(parents=True, exist_ok=True)
    folders = (shared / "cases/ascendc", ROOT / "examples", OWN)
    paths = [p for each in folders for p in sorted(each.iterdir()) if p.suffix in (".cpp", ".asc")]
    paths = [p for p in paths if p.parent.name != "examples" or p.name in _LAUNCHES]
    click.echo(f"{'':28}{'--auto-sync':>16}{'--resync':>16}")
    click.echo(f"{'compiler-inserted sync':28}" + f"{'off':>8}{'on':>8}" * 2)
    ratios: list[float] = []
    for path in paths:
        row = list(_ratios(path, folder))
        click.echo(f"{path.name:28}" + "".join(f"{r:8.3f}" if r else f"{'-':>8}" for r in row))
        ratios += filter(None, row)
    within = sum(each <= _TOLERANCE for each in ratios)
    click.echo(f"{within} of {len(ratios)} are within {_TOLERANCE - 1:.0%}, in modelled cycles")


if __name__ == "__main__":
    main()
