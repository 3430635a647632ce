"""A run in a few lines of text, or as one JSON object."""

import json
import sys
from collections.abc import Sequence

from ascendir.passes.diagnostics import Finding, Status, status_of
from ascendir.profiling.results import Profile
from ascendir.report.findings import finding_object, place_fields
from ascendir.report.messages import MODELLED, busy_shares, caveats
from ascendir.report.profile_text import profile_lines
from ascendir.sim.results import Run, Source

_JSON_VERSION = 1
_VERDICTS = {Status.OK: "pass", Status.FAULT: "fault"}


def text_summary(run: Run, profile: Profile | None) -> str:
    if not run.finished:
        return "The run stopped before the kernel's end.\n"
    lines = [
        f"{name}: {wrong:,} of {count:,} elements differ, and the largest error is {error:.3g}"
        for name, (count, wrong, error) in run.comparisons.items()
    ]
    if run.timing and profile:
        lines += profile_lines(run.timing, profile, caveats(run, profile))
    else:
        lines.append("The kernel ran to its end. Only the timed schedule counts cycles.")
    return "".join(f"{line}\n" for line in lines)


def memory_object(run: Run) -> dict[str, int]:
    workspace = {} if run.workspace is None else {"workspace": run.workspace}
    return {**{str(space): size for space, size in run.memory.items()}, **workspace}


def _finite(number: float) -> float:
    """JSON has no infinity, and a judge has to be able to compare it."""
    return min(number, sys.float_info.max)


def json_summary(run: Run | None, profile: Profile | None, findings: Sequence[Finding]) -> str:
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
            for core, pipe, share in (busy_shares(timing) if timing else ())
        ],
        "waits": [
            {**_op_object(op), "what": what, "cycles": cycles, "times": times}
            for op, what, cycles, times in (timing.stalls if timing else ())
        ],
        "skipped": timing.skipped if timing else None,
        "profile": _profile_object(profile) if profile else None,
        "findings": [finding_object(finding) for finding in findings],
    }
    return json.dumps(summary, indent=2) + "\n"


def _op_object(source: Source) -> dict[str, object]:
    return {"op": source.name, **place_fields(source.position)}


def _profile_object(profile: Profile) -> dict[str, object]:
    return {
        "limit": profile.limit._asdict(),
        "advice": [
            {**each._asdict(), "sources": [_op_object(source) for source in each.sources]}
            for each in profile.advice
        ],
        "bounds": profile.bounds._asdict(),
        "lines": [each._asdict() for each in profile.lines],
        "critical_path": [
            _op_object(step.source) | dict(zip(step._fields[1:], step[1:], strict=True))
            for step in profile.critical_path
        ],
        "traced": profile.traced,
    }
