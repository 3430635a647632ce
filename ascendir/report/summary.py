"""A run in a few lines of text, or as one JSON object."""

import json
import sys
from collections.abc import Iterator, Sequence

from ascendir.dialects.target import Core, Pipe
from ascendir.passes.diagnostics import Finding, Status, status_of
from ascendir.report.findings import finding_object, place_fields
from ascendir.report.messages import MODELLED, located, pipe_order
from ascendir.sim.results import Run, Timing

_JSON_VERSION = 1
_VERDICTS = {Status.OK: "pass", Status.FAULT: "fault"}
_WAITS_SHOWN = 5
_BAR_WIDTH = 20


def text_summary(run: Run) -> str:
    if not run.finished:
        return "The run stopped before the kernel's end.\n"
    lines = [
        f"{name}: {wrong:,} of {count:,} elements differ, and the largest error is {error:.3g}"
        for name, (count, wrong, error) in run.comparisons.items()
    ]
    untimed = ["The kernel ran to its end. Only the timed schedule counts cycles."]
    lines += untimed if run.timing is None else _timing_lines(run.timing)
    return "".join(f"{line}\n" for line in lines)


def _timing_lines(timing: Timing) -> Iterator[str]:
    ratio = f" (cycles / bound = {timing.cycles / timing.bound:.2f})" if timing.bound else ""
    yield f"modelled cycles:  {timing.cycles:,.0f}"
    yield f"dependence bound: {timing.bound:,.0f}{ratio}"
    if shares := _busy_shares(timing):
        yield "\nbusy pipes:"
    for core, pipe, share in shares:
        yield f"  {core:<6} {pipe:<4} {share:>6.1%} {'#' * round(share * _BAR_WIDTH)}".rstrip()
    if stalls := [stall for stall in timing.stalls if stall.cycles > 0][:_WAITS_SHOWN]:
        yield "\nlongest waits, summed over all cores:"
        yield f"  {'cycles':>11} {'times':>7}"
    for source, what, cycles, times in stalls:
        yield f"  {cycles:>11,.0f} {times:>7,}  {located(source)} ({what})"
    yield f"\n{MODELLED}"


def _busy_shares(timing: Timing) -> list[tuple[Core, Pipe, float]]:
    used = [key for key, busy in timing.busy.items() if busy > 0 and timing.cycles > 0]
    used.sort(key=lambda key: (key[0], pipe_order(key[1])))
    return [(core, pipe, timing.busy[core, pipe] / timing.cycles) for core, pipe in used]


def memory_object(run: Run) -> dict[str, int]:
    workspace = {} if run.workspace is None else {"workspace": run.workspace}
    return {**{str(space): size for space, size in run.memory.items()}, **workspace}


def _finite(number: float) -> float:
    """JSON has no infinity, and a judge has to be able to compare it."""
    return min(number, sys.float_info.max)


def json_summary(run: Run | None, findings: Sequence[Finding]) -> str:
    """`run` is None if the kernel could not be started."""
    timing = run.timing if run and run.finished else None
    summary = {
        "version": _JSON_VERSION,
        "verdict": _VERDICTS.get(status_of(findings), "none"),
        "finished": run is not None and run.finished,
        "comparisons": {
            name: {**each._asdict(), "largest_error": _finite(each.largest_error)}
            for name, each in (run.comparisons.items() if run else ())
        },
        "memory": memory_object(run) if run else {},
        "cycles": timing.cycles if timing else None,
        "bound": timing.bound if timing else None,
        "launch": timing.launch if timing else None,
        "note": MODELLED,
        "busy": [
            {"core": core, "pipe": pipe, "share": share}
            for core, pipe, share in (_busy_shares(timing) if timing else ())
        ],
        "waits": [
            {
                "op": op.name,
                **place_fields(op.position),
                "what": what,
                "cycles": cycles,
                "times": times,
            }
            for op, what, cycles, times in (timing.stalls if timing else ())
        ],
        "findings": [finding_object(finding) for finding in findings],
    }
    return json.dumps(summary, indent=2) + "\n"
