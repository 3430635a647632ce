"""From a run to its profile."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ascendir.dialects.target import Core, Pipe
from ascendir.passes.diagnostics import Code
from ascendir.profiling.advice import Adviser
from ascendir.profiling.critical_path import steps_of
from ascendir.profiling.graph import graph_of
from ascendir.profiling.limit import RACES, launch_limit, limit_of
from ascendir.profiling.replay import Replay
from ascendir.profiling.results import Line, Profile, Step
from ascendir.sim.results import Run, Usage

_ABOUT_ALL = 0.95
_SAMPLE = 3_000
_SAMPLE_ERROR = 0.02


def profile_of(run: Run) -> Profile | None:
    """What limits the run and what would help, in modelled cycles.

    It is None unless the run was timed and finished.
    """
    timing = run.timing
    if timing is None or not run.finished:
        return None
    lines, cycles = _lines(timing.usage), timing.cycles - timing.launch
    if not run.trace or cycles <= 0:
        return Profile(launch_limit(timing), [], timing.bounds, lines, [], 1, [])
    replay = Replay(graph_of(run.trace, timing.stalls, run.waits))
    path, traced = steps_of(replay), min(1, replay.cycles / cycles)
    # Skipped instructions are extrapolated along the critical path here, so the sums may differ.
    if run.trace_is_whole or (timing.skipped and traced > _ABOUT_ALL):
        traced = 1
    if any(finding.code is Code.RACE for finding in run.findings):
        limit, advice = RACES, []
    else:
        advice = Adviser(_sample(replay, path), timing, run.memory).advice()
        limit = limit_of(timing, replay, path, advice)
    nodes = [link.node for link in replay.path]
    return Profile(limit, advice, timing.bounds, lines, path, traced, nodes)


def _sample(whole: Replay, path: Sequence[Step]) -> Replay:
    """Each what-if costs a replay, so a beginning with the same critical path stands for all."""
    graph = whole.graph
    if len(graph.order) < 2 * _SAMPLE or graph.has_weights:
        return whole
    part = Replay(graph.beginning(_SAMPLE))
    shares = {step[:4]: step.cycles / part.cycles for step in steps_of(part)}
    common = sum(min(shares.get(step[:4], 0), step.cycles / whole.cycles) for step in path)
    return part if common > 1 - _SAMPLE_ERROR else whole


def _lines(usage: Iterable[Usage]) -> list[Line]:
    groups = defaultdict[tuple[str | None, int | None, Core, Pipe], list[Usage]](list)
    for each in usage:
        file, line, _ = each.source.position or (None, None, None)
        groups[file, line, each.core, each.pipe].append(each)
    lines = [
        Line(
            file,
            line,
            tuple(dict.fromkeys(each.source.name for each in ops)),
            core,
            pipe,
            sum(each.cycles for each in ops),
            sum(each.times for each in ops),
        )
        for (file, line, core, pipe), ops in groups.items()
    ]
    return sorted(lines, key=lambda each: -each.cycles)
