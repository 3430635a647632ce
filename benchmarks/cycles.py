"""Runs our sync and the vendor's through one cycle model, with the same launches."""

import re
from collections.abc import Iterator, Sequence, Set
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from corpus import Kernel, launches, prepare, read
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ascendir.passes.diagnostics import Code
from ascendir.passes.options import DEFAULTS
from ascendir.passes.sync.build import build
from ascendir.passes.sync.remove.authored import authored_ops
from ascendir.passes.sync.remove.redundancy import individually_redundant
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.verify_sync import VerifySyncPass

_OWN_ORDERING = re.compile(r"pto\.(comm\.|fence|barrier)")
_TOLERANCE = 1.02
_WORST_ALLOWED = 1.25
_CASE_ITERATIONS = 16


class Placement(NamedTuple):
    """One way to synchronize a kernel."""

    sync_ops: int
    removable: int
    """The ops of the barriers and flag groups that could each be deleted alone."""
    removable_own: int
    """Those of them that are known to be the author's."""
    cycles: float | None
    bound: float | None

    @property
    def ratio(self) -> float:
        assert self.cycles and self.bound
        return self.cycles / self.bound


class Row(NamedTuple):
    name: str
    path: Path
    is_plain: bool
    ours: Placement
    vendor: Placement | None


def _placement(module: ModuleOp, kernel: Kernel | None, own: Set[Operation]) -> Placement:
    """`own` are the ops that the kernel came with."""
    built = build(module, DEFAULTS)
    sync_ops = {op for ops in authored_ops(built).values() for op in ops}
    removable = [op for group in individually_redundant(built) for op in group]
    counts = len(sync_ops), len(removable), len(own & {*removable})
    timing = kernel.run(with_data=False).timing if kernel else None
    return Placement(*counts, timing and timing.cycles, timing and timing.bound)


def measure(corpus: Path, name: str) -> Row:
    """`name` is a path below the corpus's `input` folder."""
    path, table = corpus / "input" / name, launches().get(name)
    module = read(path)
    own = set(module.walk())
    AutoSyncPass().run(module)
    kernel = None if table is None else prepare(module, table, auto_sync=False)
    ours, vendor = _placement(module, kernel, own), None
    if (theirs := corpus / "insert-sync" / name).exists():
        vendor = _placement(read(theirs), kernel and kernel.variant(theirs), set())
    return Row(name, path, not _OWN_ORDERING.search(path.read_text()), ours, vendor)


def doubts(path: Path) -> list[str]:
    """The overlaps that the checker can neither show nor rule out, each of which costs a wait."""
    found = (each for each in VerifySyncPass().run(read(path)) if each.code is Code.POSSIBLE_RACE)
    return [f"possible-race, line {f.position.line}: {f.message}" for f in found if f.position]


def measure_case(path: Path) -> float:
    """Cycles over the bound."""
    table = {"args": {"n": _CASE_ITERATIONS}} if "%n:" in path.read_text() else {}
    timing = prepare(read(path), table).run(with_data=False).timing
    assert timing is not None
    return timing.cycles / timing.bound


def timed_pairs(rows: Sequence[Row]) -> list[tuple[Row, Placement]]:
    """The kernels that have a launch and an output of the vendor's, with that output."""
    return [(row, row.vendor) for row in rows if row.vendor and row.vendor.cycles]


def report(rows: Sequence[Row], cases: dict[str, float]) -> Iterator[str]:
    both = [(row.ours, row.vendor) for row in rows if row.vendor]
    plain = [(row.ours, vendor) for row, vendor in timed_pairs(rows) if row.is_plain]
    ratios = [[each.ratio for each in side] for side in zip(*plain, strict=True)]
    means = [geometric_mean(side) for side in ratios]
    sides = list(zip(*both, strict=True))
    table = {
        f"cycles over the bound, geometric mean of {len(plain)} plain kernels": [
            f"{mean:.3f}" for mean in means
        ],
        "the worst of them": [f"{max(side):.2f}" for side in ratios],
        f"sync ops in {len(both)} kernels": [sum(p.sync_ops for p in side) for side in sides],
        "removable sync ops": [sum(p.removable for p in side) for side in sides],
    }
    yield f"{'Sync, in modelled cycles':66}{'ours':>8}{'vendor':>8}"
    yield from (f"  {label:64}{ours:>8}{vendor:>8}" for label, (ours, vendor) in table.items())
    yield f"  our excess is {(means[0] - 1) / (means[1] - 1):.0%} of the vendor's"
    removable, own = (sum(r.ours.removable for r in rows), sum(r.ours.removable_own for r in rows))
    yield f"  removable in all {len(rows)} of our outputs: {removable}, of them the authors': {own}"
    worst = max(cases, key=cases.__getitem__)
    yield f"  the worst of {len(cases)} small cases: {cases[worst]:.2f} ({worst})"
    yield from _outliers(rows)


def _outliers(rows: Sequence[Row]) -> Iterator[str]:
    plain = sorted((r for r, _ in timed_pairs(rows) if r.is_plain), key=lambda r: -r.ours.ratio)
    yield "The plain kernels furthest from their bound"
    for row in plain[:5]:
        yield f"  {row.ours.ratio:5.2f}  {row.name}"
        if row.ours.ratio > _WORST_ALLOWED:
            yield from (f"         {doubt}" for doubt in doubts(row.path))
    yield f"More than {_TOLERANCE - 1:.0%} slower than the vendor's"
    for row, vendor in timed_pairs(rows):
        ours = row.ours
        assert ours.cycles and vendor.cycles
        if ours.cycles > _TOLERANCE * vendor.cycles:
            yield (
                f"  {row.name}: {ours.cycles:.0f} cycles on a bound of {ours.bound:.0f}, "
                f"against {vendor.cycles:.0f} on {vendor.bound:.0f}"
            )
