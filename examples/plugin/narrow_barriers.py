"""Two passes for `--load-plugin`: a check, and a rewrite that fixes what the check finds."""

from collections.abc import Iterator
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp
from xdsl.rewriter import Rewriter

from ascendir import Finding, KernelPass, Note, Pipe, Severity, effects_of, position_of
from ascendir.dialects import pto


def wide_barriers(module: ModuleOp, target: str | None) -> Iterator[pto.BarrierOp]:
    """Barriers on all pipes whose neighbours both run on the vector pipe."""
    effects = effects_of(module, target)
    for op in list(module.walk()):
        if isinstance(op, pto.BarrierOp) and op.pipe == pto.PipeAttr.of(Pipe.ALL):
            sides = [effects.get(side, []) if side else [] for side in (op.prev_op, op.next_op)]
            if all({effect.pipe for effect in side} == {Pipe.V} for side in sides):
                yield op


@dataclass(frozen=True)
class FindWideBarriers(KernelPass):
    name = "find-wide-barriers"
    changes_ir = False

    target: str | None = None

    def run(self, module: ModuleOp) -> list[Finding]:
        message = "this barrier holds all pipes between two vector ops"
        notes = (Note("one on V may be enough"),)
        return [
            Finding("example.wide-barrier", message, position_of(op), notes, Severity.WARNING)
            for op in wide_barriers(module, self.target)
        ]


@dataclass(frozen=True)
class NarrowBarriers(KernelPass):
    """Other pipes may have relied on the barrier, so follow this pass with `auto-sync`."""

    name = "narrow-barriers"

    target: str | None = None

    def run(self, module: ModuleOp) -> list[Finding]:
        for op in wide_barriers(module, self.target):
            narrow = pto.BarrierOp(Pipe.V)
            narrow.location = op.location
            Rewriter.replace_op(op, narrow)
        return []
