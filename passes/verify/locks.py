"""On every path, the locks and unlocks of an id alternate, and each pair names one pipe."""

from ascendir.dialects.aicore import LOCK_IDS
from ascendir.dialects.location import position_of
from ascendir.passes.analysis.graph import FlagName, FlagStep
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.tree import Lock
from ascendir.passes.analysis.wording import describe_path, path_to
from ascendir.passes.diagnostics import Code, Finding, Note

_Fault = tuple[Code, str, str]
"""A code, the cause and the way out."""


def lock_faults(analysis: Analysis) -> list[Finding]:
    found: dict[tuple[Code, Lock], Finding] = {}
    takers: dict[FlagName, Lock] = {}

    def report(lock: Lock, fault: _Fault, path: str = "") -> None:
        code, cause, way_out = fault
        notes = [*analysis.call_notes(lock), *([Note(f"it happens {path}")] if path else [])]
        notes.append(Note(f"to mend it, {way_out}"))
        message = f"{analysis.name_of(lock)} {cause}"
        found.setdefault((code, lock), Finding(code, message, position_of(lock.op), tuple(notes)))

    if not any(isinstance(statement, Lock) for statement in analysis.kernel.body.walk()):
        return []
    for node in analysis.graph.nodes:
        for step, raised in node.walk():
            if isinstance(step, FlagStep) and isinstance(lock := step.statement, Lock):
                if lock.raises:
                    takers.setdefault(step.name, lock)
                if fault := _fault(lock, step.name, raised):
                    report(lock, fault, describe_path(path_to(node), lock))
    for node, raised in analysis.graph.exits:
        for name in sorted(raised & takers.keys()):
            cause = f"takes buffer id {name.id}, which can still be held when the kernel ends"
            fault = Code.FLAG_LEAK, cause, f"release it on {name.source} before the kernel returns"
            report(takers[name], fault, describe_path(path_to(node), None))
    return list(found.values())


def _fault(lock: Lock, name: FlagName, raised: frozenset[FlagName]) -> _Fault | None:
    if name.id not in range(LOCK_IDS):
        cause = f"names buffer id {name.id}, which does not exist"
        return Code.FLAG_ID, cause, f"use 0 to {LOCK_IDS - 1}"
    holders = sorted(other.source for other in raised if other[1:] == name[1:])
    if lock.raises and holders:
        cause = f"takes buffer id {name.id} while {holders[0]} still holds it"
        return Code.FLAG_REUSE, cause, "release it first, or use another id"
    if not lock.raises and name not in raised:
        cause = f"releases buffer id {name.id}, which {name.source} does not hold"
        return Code.FLAG_ID, cause, f"take it on {name.source} first, on every path"
    return None
