"""Closures for the scalar unit's bookkeeping: queues, allocations and requirements."""

from ascendir.dialects.aicore import AllocateOp, QueueAction, QueueOp, RequireOp, step_queue
from ascendir.passes.diagnostics import Finding
from ascendir.passes.rule_findings import held_ids, pool_of, queue_finding, stops, unmet_finding
from ascendir.sim.faults import Stop
from ascendir.sim.hardware.core import Core, Registers
from ascendir.sim.interp.steps import RegisterFile, Step
from ascendir.sim.results import Source


def _report(core: Core, finding: Finding, source: Source, *, is_fatal: bool) -> None:
    if is_fatal:
        raise Stop.of(finding)
    core.machine.log.add(source, finding)


def bookkeeping_step(
    op: QueueOp | RequireOp | AllocateOp, source: Source, registers: RegisterFile
) -> Step:
    first, *others = registers.all(op.operands)
    outs = registers.all(op.results)
    if isinstance(op, QueueOp):
        action, depth = QueueAction(op.action.data), op.depth.value.data

        def call(r: Registers) -> None:
            state = r[first]
            r[outs[0]], r[outs[1]], r[outs[2]], fault = step_queue(
                action, state, r[others[0]], depth
            )
            if fault:
                _report(
                    r[0], queue_finding(op, fault, state, *source), source, is_fatal=stops(fault)
                )

        if (pair := pool_of(op)) is None:
            return call

        def call_pool(r: Registers) -> None:
            call(r)
            r[0].hold_ids(source, pair, held_ids(r[outs[0]]))

        return call_pool
    if isinstance(op, RequireOp):

        def require(r: Registers) -> None:
            if r[first] > r[others[0]]:
                finding = unmet_finding(op, r[first], r[others[0]], *source)
                _report(r[0], finding, source, is_fatal=op.warning is None)

        return require

    def allocate(r: Registers) -> None:
        r[outs[0]] = r[first]

    return allocate
