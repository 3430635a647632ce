"""Reports the calls on queues that fail on some path, and the requirements known to be unmet."""

from collections import deque

from ascendir.dialects.aicore import QueueAction, QueueOp, RequireOp
from ascendir.dialects.location import position_of
from ascendir.passes.analysis.graph import Node, QueueStep
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.tree import Statement, Unmet
from ascendir.passes.bookkeeping import CAUSES, queue_finding, unmet_finding
from ascendir.passes.diagnostics import Finding, Note
from ascendir.passes.verify.reporting import path_notes


def bookkeeping_faults(analysis: Analysis) -> list[Finding]:
    found: dict[Statement, Finding] = {}
    for node in analysis.graph.nodes:
        for index, step in enumerate(node.steps):
            if isinstance(step, QueueStep) and step.fault and step.statement not in found:
                found[step.statement] = _queue_fault(step, node, index, analysis)
            elif isinstance(step, Unmet) and step not in found:
                assert isinstance(step.op, RequireOp)
                place = analysis.name_of(step), position_of(step.op), *analysis.call_notes(step)
                found[step] = unmet_finding(step.op, step.value, step.limit, *place)
    return list(found.values())


def _queue_fault(step: QueueStep, node: Node, index: int, analysis: Analysis) -> Finding:
    call = step.statement
    assert isinstance(call.op, QueueOp) and step.fault
    notes = analysis.call_notes(call)
    if step.fault in CAUSES:
        action, text = CAUSES[step.fault]
        if cause := _latest(action, step, node, index):
            notes.append(Note(text, position_of(cause.op)))
    notes += path_notes(node, call)
    return queue_finding(
        call.op, step.fault, step.state, analysis.name_of(call), position_of(call.op), *notes
    )


def _latest(action: QueueAction, later: QueueStep, node: Node, end: int) -> Statement | None:
    """The nearest earlier call of that kind on the same buffer, or on any when a queue ends."""
    queue, seen, call = deque([(node, end)]), set[Node](), later.statement
    while queue:
        node, end = queue.popleft()
        for step in reversed(node.steps[:end]):
            if isinstance(step, QueueStep) and step.statement.action is action:
                is_same_buffer = step.slot == later.slot or call.action is QueueAction.CLOSE
                if (
                    is_same_buffer
                    and step.statement.op.attributes["queue"] == call.op.attributes["queue"]
                ):
                    return step.statement
        queue += ((each, len(each.steps)) for each, _, _ in node.edges if each not in seen)
        seen.update(each for each, _, _ in node.edges)
    return None
