"""Flags with symbolic ids draw their real ones from their pair's pool, lowest first."""

from collections import Counter

from ascendir.dialects.aicore import FIRST_BORROWED_ID, FIRST_POOLED_ID
from ascendir.dialects.location import position_of
from ascendir.dialects.target import EVENT_IDS, Pipe
from ascendir.passes.analysis.graph import FlagName, FlagStep, Graph
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.tree import Flag
from ascendir.passes.diagnostics import Code, Finding, Note, Severity


def _sets(graph: Graph) -> dict[tuple[Flag, FlagName, frozenset[FlagName]], None]:
    """Each set, with the other flags of its pair that are up then."""
    return {
        (
            step.statement,
            step.name,
            frozenset(each for each in raised if each[:2] == step.name[:2]),
        ): None
        for node in graph.nodes
        for step, raised in node.walk()
        if isinstance(step, FlagStep) and step.statement.raises
    }


def pool_peaks(graph: Graph) -> Counter[tuple[Pipe, Pipe]]:
    """For each pair, how many of its lowest ids the pool can have out at once."""
    peaks: Counter[tuple[Pipe, Pipe]] = Counter()
    for _, name, others in _sets(graph) if graph.kernel.usable_ids is not None else ():
        symbolic = sum(each.id >= FIRST_BORROWED_ID for each in (name, *others))
        peaks[name[:2]] = max(peaks[name[:2]], symbolic)
    return peaks


def pool_faults(analysis: Analysis) -> list[Finding]:
    peaks, found = pool_peaks(analysis.graph), dict[Flag, Finding]()
    for flag, name, others in _sets(analysis.graph) if any(peaks.values()) else ():
        up, pair = (name, *others), f"{name.source}->{name.destination}"
        pooled = [each for each in up if each.id >= FIRST_POOLED_ID]
        # Nothing tells the pool that a literal or a borrowed id is in use.
        unknown_to_pool = [
            each
            for each in up
            if each.id < peaks[name[:2]]
            or (FIRST_BORROWED_ID <= each.id < FIRST_POOLED_ID and each != name)
        ]
        source, position = analysis.name_of(flag), position_of(flag.op)
        if len(pooled) > EVENT_IDS:
            message = f"{source} needs a ninth event id for {pair}: all {EVENT_IDS} are taken"
            repair = Note("to mend it, give the queues of this position fewer buffers in all")
            found[flag] = Finding(
                Code.FLAG_ID, message, position, (*analysis.call_notes(flag), repair)
            )
        elif pooled and unknown_to_pool and (name in pooled or name in unknown_to_pool):
            message = f"{source} may set the same real id of {pair} as a flag that is still up"
            repair = Note("where a TPipe owns the ids, take yours with AllocEventID")
            found.setdefault(
                flag, Finding(Code.FLAG_ID, message, position, (repair,), Severity.WARNING)
            )
    return list(found.values())
