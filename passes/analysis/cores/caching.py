"""Which lines a core's scalar cache may hold when it signals or waits: a forward dataflow analysis.

A store reaches other cores only once its line is cleaned. A line that was cached before a wait
hides what the wait was for, until it is invalidated. One call does both, to a line or to all.
"""

from collections import defaultdict
from functools import cache
from typing import NamedTuple

from ascendir.dialects import aicore
from ascendir.dialects.target import Space
from ascendir.passes.analysis.cores.closed_forms import address_of
from ascendir.passes.analysis.cores.launch import buffer_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.scalar.polynomial import ZERO, Kind, Poly
from ascendir.passes.analysis.tree import Access, Block, Branch, CrossCoreOp, Loop, Statement


def is_cached(access: Access) -> bool:
    """The library's own words go past the cache."""
    if not isinstance(access.op, aicore.LoadOp | aicore.StoreOp):
        return False
    view, window, _ = access.touches[0]
    return window.type.space is Space.GM and view.library is None


class _Line(NamedTuple):
    access: Access
    is_old: bool = False
    """Its address is that of an iteration that has ended."""
    since: CrossCoreOp | None = None
    """A wait before which it was cached."""


class _State(NamedTuple):
    lines: frozenset[_Line]
    fresh: frozenset[CrossCoreOp]
    """The flushes of a line that have run on every path since the last wait."""

    def joined(self, other: "_State") -> "_State":
        return _State(self.lines | other.lines, self.fresh & other.fresh)


def _address(statement: Access | CrossCoreOp) -> Poly:
    window = statement.touches[0].window if isinstance(statement, Access) else statement.window
    assert window is not None
    return address_of(window)


class Caching:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._kernel = analysis, analysis.kernel
        self._size = analysis.kernel.chip.costs.cache_line
        self._names = cache(self._names_line_of)
        self.unflushed = defaultdict[Access, set[Statement]](set)
        """For each store, the signals that may be sent while it is in the cache."""
        self.stale = defaultdict[Access, set[Statement]](set)
        """For each access, the waits before which its line may have been cached."""
        self._block(analysis.kernel.body, _State(frozenset(), frozenset()))

    def _block(self, block: Block, state: _State) -> _State:
        for each in block.statements:
            if isinstance(each, Access):
                state = self._access(each, state)
            elif isinstance(each, CrossCoreOp):
                state = self._sync(each, state)
            elif isinstance(each, Branch):
                state = self._block(each.then, state).joined(self._block(each.otherwise, state))
            elif isinstance(each, Loop):
                state = self._loop(each, state)
            elif each.blocks:
                state = self._block(each.blocks[0], state)
        return state

    def _loop(self, loop: Loop, state: _State) -> _State:
        def aged(line: _Line) -> _Line:
            moves = _address(line.access).depth >= loop.counter.depth
            return line._replace(is_old=True) if moves and loop.encloses(line.access) else line

        while True:
            tested = self._block(loop.header, state) if loop.header else state
            end = self._block(loop.body, tested)
            following = state.joined(_State(frozenset(map(aged, end.lines)), end.fresh))
            if following == state:
                return _State(frozenset(map(aged, tested.lines)), tested.fresh & state.fresh)
            state = following

    def _access(self, access: Access, state: _State) -> _State:
        if not is_cached(access):
            return state
        if not any(self._names(each, access) for each in state.fresh):
            held = (each for each in state.lines if each.since and self._may_share(each, access))
            self.stale[access].update(each.since for each in held if each.since)
        return state._replace(lines=state.lines | {_Line(access)})

    def _sync(self, op: CrossCoreOp, state: _State) -> _State:
        lines, fresh = state
        if isinstance(op.op, aicore.FlushCacheOp):
            if op.window is None:
                return _State(frozenset(), fresh)
            is_fixed = not _address(op).depth
            named = (e for e in lines if (is_fixed or not e.is_old) and self._names(op, e.access))
            return _State(lines.difference(named), fresh | {op})
        for line in lines if op.signals else ():
            if line.access.touches[0].writes:
                self.unflushed[line.access].add(op)
        if op.waits:
            return _State(lines | {each._replace(since=op) for each in lines}, frozenset())
        return state

    def _may_share(self, line: _Line, access: Access) -> bool:
        windows = (each.touches[0].window for each in (line.access, access))
        if len({buffer_of(self._analysis, each) for each in windows} - {None}) > 1:
            return False
        low, high = (_address(line.access) - _address(access)).interval()
        return line.is_old or (-self._size < high and low < self._size)

    def _names_line_of(self, flush: CrossCoreOp, access: Access) -> bool:
        """In the same iteration of the loops around both, and in any of the others."""
        addresses = _address(flush), _address(access)
        if addresses[0] == addresses[1]:
            return True
        (one, first), (other, second) = (
            each.split(lambda atoms, _: atoms[0].kind is Kind.POINTER) for each in addresses
        )
        if one != other or one == ZERO:
            return False
        floor = self._kernel.algebra.floor
        distance = floor(first, self._size) - floor(second, self._size)
        if not distance.terms:
            return distance == ZERO
        return self._kernel.solver.refutes([*access.guards, (distance - 1, -distance - 1)])
