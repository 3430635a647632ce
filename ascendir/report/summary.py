"""A run in a few lines of text, or as one JSON object."""

import json
from collections.abc import Iterator, Sequence

from ascendir.dialects.target import Core, Pipe
from ascendir.passes.diagnostics import Finding
from ascendir.report.findings import finding_object, place_fields
from ascendir.report.messages import MODELLED, located, pipe_order
from ascendir.sim.results import Run, Timing

_JSON_VERSION = 1
_WAITS_SHOWN = 5
_BAR_WIDTH = 20


def text_summary(run: Run) -> str:
    if not run.finished:
        return "The run stopped before the kernel's end.\n"
    if run.timing is None:
        return "The kernel ran to its end. Only the timed schedule counts cycles.\n"
    return "".join(f"{line}\n" for line in _timing_lines(run.timing))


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


def json_summary(run: Run | None, findings: Sequence[Finding]) -> str:
    """`run` is None if the kernel could not be started."""
    timing = run.timing if run and run.finished else None
    summary = {
        "version": _JSON_VERSION,
        "finished": run is not None and run.finished,
        "cycles": timing.cycles if timing else None,
        "bound": timing.bound if timing else None,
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
