"""Finds results that depend on local memory which no path has written.

It is a least fixed point over the bytes that *may* hold defined data: an access defines what it
writes once each of its inputs may be defined. So an accumulator that is never cleared does not
define itself. Any earlier write counts, and any in the same loop, as does one that reaches only
some of the bytes: the warning errs on silence, and a run finds the rest.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from ascendir.dialects import aicore
from ascendir.dialects.location import position_of
from ascendir.dialects.target import Chip, Space
from ascendir.passes.analysis.footprint import Footprint
from ascendir.passes.analysis.graph import Site, Use
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.polynomial import Atom, Interval, Kind
from ascendir.passes.analysis.tree import Statement
from ascendir.passes.diagnostics import Code, Finding, Note, Severity

_GRAIN = 32
_SELECTING = ("select", "where", "scatter", "partial", "concat", "merge")
"""Operations that may take nothing from one of their inputs."""
_WAITS_FOR_OTHERS = (aicore.AwaitOp, aicore.SyncAllOp, aicore.WatchOp)


class _Memory:
    """The bytes of one local memory that may be defined."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._blocks = defaultdict[Atom | None, bytearray](lambda: bytearray(size // _GRAIN + 1))
        """Counted from address 0, or from the start of a buffer whose address is unknown."""

    def _span(self, bounds: Interval) -> tuple[int, int]:
        first, last = (int(max(0, min(end, self._size))) // _GRAIN for end in bounds)
        return first, last + 1

    def define(self, footprint: Footprint) -> None:
        start, stop = self._span(footprint.hull())
        self._blocks[footprint.buffer][start:stop] = b"\1" * (stop - start)

    def may_be_defined(self, footprint: Footprint) -> bool:
        buffer, hull = footprint.buffer, footprint.hull()
        # A tile whose address is an argument comes filled from the caller.
        if buffer is None and any(atom.kind is Kind.UNKNOWN for atom in footprint.address.atoms):
            return True
        for other, blocks in self._blocks.items():
            if other == buffer:
                is_met = blocks.find(1, *self._span(hull)) >= 0
            elif buffer is None:
                is_met = other is not None and other.interval[0] <= hull[1]
            elif other is None:
                is_met = blocks.find(1, *self._span(buffer.interval)) >= 0
            else:
                is_met = other.generation != buffer.generation
            if is_met:
                return True
        return False


class _Memories:
    def __init__(self, chip: Chip) -> None:
        self._of = {space: _Memory(memory.size) for space, memory in chip.memories.items()}

    def define(self, site: Site) -> None:
        for use in site.uses:
            if use.writes and use.footprint.space in self._of:
                self._of[use.footprint.space].define(use.footprint)

    def undefined_input(self, site: Site) -> Use | None:
        for use in _inputs(site):
            memory = self._of.get(use.footprint.space)
            if memory and not memory.may_be_defined(use.footprint):
                return use
        return None


def undefined_results(analysis: Analysis) -> list[Finding]:
    kernel = analysis.kernel
    if kernel.chip.cores_share_local_memory and any(
        isinstance(op, _WAITS_FOR_OTHERS) for op in kernel.function.walk()
    ):
        return []
    sites = sorted(analysis.graph.sites, key=lambda site: site.statement.before.position)
    undefined = _undefined(sites, _Memories(kernel.chip))
    excused = {site.statement for site in sites if site not in undefined}
    findings: dict[Statement, Finding] = {}
    for site in undefined:
        if site.statement not in excused and _is_observable(site):
            first = _first_reader(site, undefined)
            findings.setdefault(first.statement, _finding(site, first, undefined[first], analysis))
    return list(findings.values())


def _undefined(sites: Sequence[Site], memories: _Memories) -> dict[Site, Use]:
    undefined: dict[Site, Use] = {}
    for loop, group in groupby(sites, lambda site: site.statement.block.loops[:1]):
        pending = list(group)
        while True:
            left: dict[Site, Use] = {}
            for site in pending:
                if use := memories.undefined_input(site):
                    left[site] = use
                else:
                    memories.define(site)
            if not loop or len(left) == len(pending):
                break
            pending = list(left)
        undefined |= left
    return undefined


def _inputs(site: Site) -> Iterator[Use]:
    op = site.statement.op
    if isinstance(op, aicore.Instruction) and op.operation.data.startswith(_SELECTING):
        return
    for use in site.uses:
        if not use.writes and use.view.owner is None:
            yield use


def _is_observable(site: Site) -> bool:
    if isinstance(site.statement.op, aicore.LoadOp):
        return bool(site.statement.op.result.uses.get_length())
    return any(
        touch.writes and touch.window.type.space is Space.GM for touch in site.statement.touches
    )


def _first_reader(site: Site, undefined: dict[Site, Use]) -> Site:
    """Follow the undefined data back, through the ops that passed it on."""
    by_space: defaultdict[Space, list[tuple[Site, Footprint]]] = defaultdict(list)
    for each in undefined:
        for use in each.uses:
            if use.writes and each.statement.before.position < site.statement.before.position:
                by_space[use.footprint.space].append((each, use.footprint))
    while True:
        read, position = undefined[site].footprint, site.statement.before.position
        low, high = read.hull()
        writers = (
            each
            for each, written in by_space[read.space]
            if each.statement.before.position < position and written.buffer == read.buffer
            if written.hull()[0] <= high and low <= written.hull()[1]
        )
        if (writer := next(writers, None)) is None:
            return site
        site = writer


def _finding(result: Site, first: Site, use: Use, analysis: Analysis) -> Finding:
    reader, space = first.statement, use.footprint.space.upper()
    where = f"a buffer in {space}"
    if use.footprint.is_constant and use.footprint.buffer is None:
        where = "bytes {}-{} of {}".format(*use.footprint.hull(), space)
    notes = analysis.call_notes(reader)
    if result is not first:
        name = analysis.name_of(result.statement)
        notes.append(
            Note(f"what {name} gives here depends on it", position_of(result.statement.op))
        )
    notes.append(Note("load or clear it first: local memory keeps what the last kernel left"))
    message = f"{analysis.name_of(reader)} reads {where}, which no path has written"
    return Finding(
        Code.UNDEFINED_DATA, message, position_of(reader.op), tuple(notes), Severity.WARNING
    )
