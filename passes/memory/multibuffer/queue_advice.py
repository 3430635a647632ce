"""For Ascend C: which queues would gain from another buffer, and whether those fit."""

from collections.abc import Collection, Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i32
from xdsl.dialects.func import FuncOp
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects import aicore
from ascendir.dialects.ascendc import OPS, ApiOp
from ascendir.dialects.integers import constant_of
from ascendir.dialects.location import position_of
from ascendir.passes.analysis.module import Analysis, trees_of
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity, Status
from ascendir.passes.lowering.calls import nested_ops
from ascendir.passes.memory.multibuffer.explanation import premises
from ascendir.passes.memory.multibuffer.search import LEAST_GAIN
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.build import build
from ascendir.passes.sync.remove.authored import has_broken_flags
from ascendir.passes.timing.forecast import Forecast, forecasts
from ascendir.passes.verify.checker import check_without_races

_SHORTAGES = (Code.MEMORY_OVERFLOW, Code.FLAG_ID)


class _Outcome(NamedTuple):
    """Of one kernel, with some numbers of buffers."""

    function: FuncOp
    cycles: float
    """Without those of the launch."""
    shortage: Finding | None
    has_unknown_sizes: bool
    is_cut_short: bool
    """A fault with a flag or a queue ends its paths, so that its cycles mean nothing."""

    @property
    def name(self) -> str:
        return f"@{self.function.sym_name.data}"


def advise(module: ModuleOp, options: BuildOptions) -> list[Finding]:
    """The kernel stays as it is: its tiling, on the host, has to agree with its buffers."""
    if not options.explain:
        message = "--auto-buffer does not change C++"
        hint = Note("add --explain to see which queues would gain from another buffer")
        return [Finding(Code.BUFFERING, message, position_of(module), (hint,), Severity.WARNING)]
    plain = replace(options, cce_auto_sync=False)
    calls = [
        op
        for op in nested_ops(module)
        if isinstance(op, OPS["pipe.init_queue"]) and constant_of(op["num"])
    ]
    # The variants of a C++ kernel hold copies of one call.
    sites = list(dict.fromkeys(map(position_of, calls)))

    def outcomes(grown: Collection[object]) -> list[_Outcome]:
        with _one_more([op for op in calls if position_of(op) in grown]):
            return [
                _outcome(each.in_one_piece(), options.blocks)
                for each in build(module, plain).analyses
            ]

    def timed(grown: Collection[object], kernel: int) -> Forecast:
        """With the compiler's sync, which the trials do without."""
        with _one_more([op for op in calls if position_of(op) in grown]):
            return forecasts(trees_of(build(module, options).lowered), options.blocks)[kernel]

    def trial(grown: Collection[object]) -> list[_Outcome] | None:
        """None if the queues' periods multiply to more paths than can be followed."""
        try:
            return outcomes(grown)
        except FindingsError as error:
            if any(finding.code is not Code.NOT_PROVED for finding in error.findings):
                raise
            return None

    present = outcomes(())
    if (most := trial(sites)) is None:
        return [_no_advice(now, "with more buffers it has too many paths") for now in present]
    findings: list[Finding] = []
    all_but = {site: trial({*sites} - {site}) for site in sites}
    for kernel, (now, best) in enumerate(zip(present, most, strict=True)):
        # One queue alone seldom gains, since the others then hold the loop back.
        needed = [
            site
            for site, without in all_but.items()
            if without is None or without[kernel].cycles > best.cycles * LEAST_GAIN
        ]
        if (advised := trial(needed) if needed else present) is None:
            needed, advised = sites, most
        grown = [call for call in calls if position_of(call) in needed]
        if now.is_cut_short:
            reason = "it misuses a flag or a queue, which --verify-sync shows"
            findings.append(_no_advice(now, reason))
        elif now.cycles <= advised[kernel].cycles * LEAST_GAIN:
            findings.append(_remark(now, f"no queue of {now.name} would gain from another buffer"))
        else:
            times = timed((), kernel), timed(needed, kernel)
            findings.append(_advice(advised[kernel], grown, *times))
    return findings


@contextmanager
def _one_more(calls: Sequence[ApiOp]) -> Generator[None]:
    counts = [op["num"] for op in calls]
    larger = [arith.ConstantOp(IntegerAttr((constant_of(n) or 0) + 1, i32)) for n in counts]
    for op, constant in zip(calls, larger, strict=True):
        Rewriter.insert_op(constant, InsertPoint.before(op))
        op.operands[2] = constant.result
    try:
        yield
    finally:
        for op, constant, count in zip(calls, larger, counts, strict=True):
            op.operands[2] = count
            Rewriter.erase_op(constant)


def _outcome(analysis: Analysis, blocks: int | None) -> _Outcome:
    function = analysis.kernel.function
    faults = (f for f in check_without_races(analysis) if f.status is Status.FAULT)
    shortage = next((each for each in faults if each.code in _SHORTAGES), None)
    has_unknown_sizes = any(isinstance(op, aicore.AllocateOp) for op in nested_ops(function))
    is_cut_short = shortage is None and has_broken_flags(analysis)
    (forecast,) = forecasts([analysis.kernel], blocks)
    return _Outcome(
        function, forecast.cycles - forecast.launch, shortage, has_unknown_sizes, is_cut_short
    )


def _remark(outcome: _Outcome, message: str, *notes: Note) -> Finding:
    return Finding(Code.BUFFERING, message, position_of(outcome.function), notes, Severity.REMARK)


def _no_advice(now: _Outcome, reason: str) -> Finding:
    return _remark(now, f"what {now.name} would gain cannot be estimated: {reason}")


def _advice(
    advised: _Outcome, calls: Sequence[ApiOp], before: Forecast, after: Forecast
) -> Finding:
    fit = "that fits"
    if advised.shortage:
        fit = f"that does not fit: {advised.shortage.message}"
    elif advised.has_unknown_sizes:
        fit = "whether that fits depends on sizes that the launch decides"
    message = (
        f"with another buffer in each of these queues, {advised.name} would go from "
        f"{before.cycles:.0f} to {after.cycles:.0f} modelled cycles; {fit}"
    )
    return _remark(advised, message, *dict.fromkeys((*map(_growth, calls), *premises(after))))


def _growth(call: ApiOp) -> Note:
    count, name = constant_of(call["num"]) or 0, call["queue"].name_hint or "this queue"
    return Note(f"give {name} {count + 1} buffers, not {count}", position_of(call))
