"""A profile as the text that `ascend-run` prints."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from ascendir.profiling.results import Advice, Line, Profile, Step
from ascendir.report.messages import MODELLED, busy_shares, located
from ascendir.sim.results import Timing

_WIDTH, _BAR_WIDTH = 100, 20
_WAITS_SHOWN, _LINES_SHOWN, _STEPS_SHOWN, _OPS_SHOWN = 3, 5, 8, 4
_LEAST_SHARE = 0.01


def profile_lines(timing: Timing, profile: Profile, caveats: Sequence[str]) -> Iterator[str]:
    yield f"modelled cycles:  {timing.cycles:,.0f}"
    yield from _hanging("limited by:       ", profile.limit.message)
    for section in (
        _advice(profile.advice),
        _bounds(timing),
        _pipes(timing),
        _lines(profile.lines, timing.cycles),
        _path(profile.critical_path),
        _waits(timing),
    ):
        heading, *rows = section
        if rows:
            yield from ("", heading, *rows)
    yield ""
    for caveat in caveats:
        yield from _hanging("", caveat)
    yield MODELLED


def _hanging(head: str, text: str) -> list[str]:
    indent = " " * len(head)
    return wrap(text, _WIDTH, initial_indent=head, subsequent_indent=indent, break_on_hyphens=False)


def _advice(advice: Sequence[Advice]) -> Iterator[str]:
    yield "what would help, each on its own, with the gain and the cycles after it:"
    width = max((len(f"{each.cycles:,.0f}") for each in advice), default=0)
    for each in advice:
        head = f"  {each.gain:>5.2f}x  {each.cycles:>{width},.0f}  "
        yield from _hanging(head, each.message)
        places = [located(source) for source in each.sources[:_OPS_SHOWN]]
        if others := each.sources[_OPS_SHOWN:]:
            places.append(f"and {len(others)} more")
        yield from (f"{' ' * len(head)}  {place}" for place in places)


def _bounds(timing: Timing) -> Iterator[str]:
    yield f"lower bounds, with the {timing.launch:,.0f} cycles of the launch:"
    width = len(f"{max(timing.bounds):,.0f}")
    names = "dependences", "busiest pipe", "GM bandwidth"
    holds = "with this order and these buffers", "with these ops", "with these transfers"
    for name, cycles, condition in zip(names, timing.bounds, holds, strict=True):
        if timing.cycles:
            share = cycles / timing.cycles
            yield f"  {name:<12} {share:>6.1%}  {cycles:>{width},.0f}  {condition}"


def _pipes(timing: Timing) -> Iterator[str]:
    yield "busy pipes:"
    for core, pipe, share in busy_shares(timing):
        yield f"  {core:<6} {pipe:<4} {share:>6.1%} {'#' * round(share * _BAR_WIDTH)}".rstrip()


def _lines(lines: Sequence[Line], cycles: float) -> Iterator[str]:
    yield "busiest lines:"
    for each in lines[:_LINES_SHOWN]:
        if each.cycles > _LEAST_SHARE * cycles:
            place = f"{each.file}:{each.line}: " if each.file else ""
            share = each.cycles / cycles
            yield f"  {each.core:<6} {each.pipe:<4} {share:>6.1%}  {place}{', '.join(each.ops)}"


def _path(path: Sequence[Step]) -> Iterator[str]:
    yield "critical path, with what each op waits for:"
    total = sum(step.cycles for step in path)
    longest = sorted(path, key=lambda step: -step.cycles)[:_STEPS_SHOWN]
    shown = [step for step in path if step in longest and step.cycles > _LEAST_SHARE * total]
    for source, core, pipe, cause, cycles, _ in shown:
        yield f"  {core:<6} {pipe:<4} {cycles / total:>6.1%}  {cause:<6}  {located(source)}"
    rest = total - sum(step.cycles for step in shown)
    if rest > _LEAST_SHARE * total:
        others = len(path) - len(shown)
        yield f"  {'':<11} {rest / total:>6.1%}  in {others:,} more"


def _waits(timing: Timing) -> Iterator[str]:
    yield "longest waits, summed over all cores:"
    if stalls := [stall for stall in timing.stalls if stall.cycles > 0][:_WAITS_SHOWN]:
        yield f"  {'cycles':>11} {'times':>7}"
    for source, what, cycles, times in stalls:
        yield f"  {cycles:>11,.0f} {times:>7,}  {located(source)} ({what})"
