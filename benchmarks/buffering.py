"""What `--auto-buffer` gains in the cycle model, and how far that is from endless local memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple
from unittest.mock import patch

import cycles
from corpus import Kernel, launches, load, prepare, read

from ascendir.dialects.target import Pipe, Space
from ascendir.passes.analysis.module import trees_of
from ascendir.passes.memory.multibuffer.explanation import obstacles
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.build import build
from ascendir.passes.timing.forecast import forecasts
from ascendir.passes.transforms.auto_buffer import AutoBufferPass
from ascendir.sim.checks.race_detector import Clock, Dependences, Execution, RaceDetector
from ascendir.sim.instruction import Operands
from ascendir.sim.memory import Region
from ascendir.sim.results import Timing

_TOLERANCE = 1.02
_PROMISED = 0.05


class Row(NamedTuple):
    name: str
    is_changed: bool
    cycles: float
    bound: float
    endless: float
    """The bound if no op had to wait for local memory to come free."""
    obstacles: Counter[str]
    announced: float
    rests_on_data: bool
    """Whether the announcement had to assume a branch or a trip count."""


class _EndlessMemory(RaceDetector):
    """Each result gets fresh bytes, so in local memory an op waits only for what it reads."""

    def inspect(self, later: Execution, operands: Operands, clock: Clock) -> Dependences:
        def in_gm(regions: Sequence[Region]) -> list[Region]:
            return [each for each in regions if each.space is Space.GM]

        stream = self._stream(operands) if later.track.pipe is Pipe.M else None
        local = [r for r in operands.read if r.space is not Space.GM]
        local = [r for r in local if not (stream and r.space is stream.space)]
        outside = Operands([*in_gm(operands.read)], in_gm(operands.outs), [])
        bound = max([super().inspect(later, outside, clock).bound, *map(_written_by, local)])
        return replace(super().inspect(later, operands, clock), bound=bound)


def _written_by(region: Region) -> float:
    """When its data is there. A write that covers it hides all earlier ones."""
    writes = [(e, r) for r in region.neighbours for e, wrote in r.accesses.values() if wrote]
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
    AutoBufferPass().run(module := read(path))
    timing = _timing(kernel := prepare(module, table))
    scalars = kernel.launch.scalars.items()
    options = BuildOptions(arguments=tuple((n, v) for n, v in scalars if isinstance(v, int)))
    forecast = forecasts(trees_of(build(module, options).lowered), kernel.launch.blocks)[0]
    rests_on_data = any(each.branches or each.trip_counts for each in forecast.traces)
    with patch("ascendir.sim.hardware.machine.RaceDetector", _EndlessMemory):
        endless = _timing(load(path, table)).bound
    found = Counter(str(why) for plan in plans for _, why in obstacles(plan))
    is_changed = any(plan.places for plan in plans)
    return Row(
        name,
        is_changed,
        timing.cycles,
        timing.bound,
        endless,
        found,
        forecast.cycles,
        rests_on_data,
    )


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
    yield "The announced cycles against a run of the same launch"
    for label, rests_on_data in (("the launch", False), ("loaded data", True)):
        errors = [abs(r.announced / r.cycles - 1) for r in rows if r.rests_on_data == rests_on_data]
        yield (
            f"  {label} decides the path: {sum(each <= _PROMISED for each in errors)} of "
            f"{len(errors)} within {_PROMISED:.0%}, median {median(errors):.1%}, "
            f"worst {max(errors):.1%}"
        )
    yield "Furthest from endless memory: the ratio, as the part of memory times that of sync"
    for row in sorted(rows, key=lambda row: -row.cycles / row.endless)[:10]:
        parts = f"{row.bound / row.endless:.2f} x {row.cycles / row.bound:.2f}"
        yield f"  {row.cycles / row.endless:5.2f} = {parts}  {row.name}"
        causes = [f"{count} x: a tile {why}" for why, count in row.obstacles.items()]
        causes += cycles.doubts(paths[row.name])[:1]
        unknown = "further slots gain nothing on the paths that the planner follows"
        yield from (f"{'':10}{cause}" for cause in causes or [unknown])
