"""What `--auto-buffer` gains in the cycle model, and how far that is from endless local memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple
from unittest.mock import patch

import cycles
from corpus import Kernel, launches, load, load_buffered, read

from ascendir.dialects.target import Space
from ascendir.passes.memory.multibuffer.explanation import obstacles
from ascendir.passes.transforms.auto_buffer import AutoBufferPass
from ascendir.sim.checks.race_detector import Clock, Dependences, Execution, RaceDetector
from ascendir.sim.instruction import Operands
from ascendir.sim.memory import Region
from ascendir.sim.results import Timing

_TOLERANCE = 1.02


class Row(NamedTuple):
    name: str
    is_changed: bool
    cycles: float
    bound: float
    endless: float
    """The bound if no op had to wait for local memory to come free."""
    obstacles: Counter[str]


class _EndlessMemory(RaceDetector):
    """Each result gets fresh bytes, so in local memory an op waits only for what it reads."""

    def inspect(self, later: Execution, operands: Operands, clock: Clock) -> Dependences:
        def in_gm(regions: Sequence[Region]) -> list[Region]:
            return [each for each in regions if each.space is Space.GM]

        stream = self._stream(later, operands)
        local = [r for r in operands.read if r.space is not Space.GM]
        local = [r for r in local if not (stream and r.space is stream.space)]
        outside = Operands([*in_gm(operands.read)], in_gm(operands.outs), [])
        bound = max([super().inspect(later, outside, clock).bound, *map(_written_by, local)])
        return super().inspect(later, operands, clock)._replace(bound=bound)


def _written_by(region: Region) -> float:
    """When its data is there. A write that covers it hides all earlier ones."""
    writes = [(a.execution, r) for r in region.neighbours for a in r.accesses.values() if a.writes]
    ready = 0.0
    for execution, written in sorted(writes, key=lambda each: -each[0].serial):
        ready = max(ready, execution.bound_end)
        if written.is_dense and written.low <= region.low and region.high <= written.high:
            break
    return ready


def _timing(kernel: Kernel) -> Timing:
    run = kernel.run(with_data=False)
    assert run.timing is not None, run.findings
    return run.timing


def measure(corpus: Path, name: str) -> Row:
    path, table = corpus / "input" / name, launches()[name]
    plans = AutoBufferPass().plans(read(path))
    timing = _timing(load_buffered(path, table))
    with patch("ascendir.sim.hardware.machine.RaceDetector", _EndlessMemory):
        endless = _timing(load(path, table)).bound
    found = Counter(str(why) for plan in plans for _, why in obstacles(plan))
    is_changed = any(plan.places for plan in plans)
    return Row(name, is_changed, timing.cycles, timing.bound, endless, found)


def report(rows: Sequence[Row], synchronized: Sequence[cycles.Row]) -> Iterator[str]:
    alone = {row.name: row.ours.cycles or 0 for row in synchronized}
    vendor = {row.name: theirs.cycles or 0 for row, theirs in cycles.timed_pairs(synchronized)}
    paths = {row.name: row.path for row in synchronized}
    compared = [row for row in rows if row.name in vendor]
    speeds = {
        "--auto-sync": [alone[row.name] for row in compared],
        "--auto-buffer --auto-sync": [row.cycles for row in compared],
        "its dependence bound": [row.bound for row in compared],
        "the bound with endless local memory": [row.endless for row in compared],
    }
    yield f"Speed over the vendor's in modelled cycles, geometric mean of {len(compared)} kernels"
    for label, column in speeds.items():
        ratios = (vendor[row.name] / each for row, each in zip(compared, column, strict=True))
        yield f"  {label:40}{geometric_mean(ratios):6.3f}"
    slower = [row.name for row in rows if row.cycles > _TOLERANCE * alone[row.name]]
    yield f"  {sum(row.is_changed for row in rows)} of {len(rows)} kernels change"
    yield f"  more than {_TOLERANCE - 1:.0%} slower than --auto-sync: {', '.join(slower) or 'none'}"
    yield "Furthest from endless memory: the ratio, as the part of memory times that of sync"
    for row in sorted(rows, key=lambda row: -row.cycles / row.endless)[:10]:
        parts = f"{row.bound / row.endless:.2f} x {row.cycles / row.bound:.2f}"
        yield f"  {row.cycles / row.endless:5.2f} = {parts}  {row.name}"
        causes = [f"{count} x: a tile {why}" for why, count in row.obstacles.items()]
        causes += cycles.doubts(paths[row.name])[:1]
        unknown = "further slots gain nothing on the path that the planner takes as likely"
        yield from (f"{'':10}{cause}" for cause in causes or [unknown])
