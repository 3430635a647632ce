"""Finds the author's sync that orders nothing, within the core or for anyone outside it."""

from collections.abc import Sequence

from xdsl.ir import Operation

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.analysis.tree import Barrier
from ascendir.passes.sync.build import Build
from ascendir.passes.sync.insert.pruning import Proof
from ascendir.passes.sync.remove.authored import SyncGroup, TextOf, itself, sync_groups
from ascendir.passes.sync.remove.external_order.exposure import (
    behind_races,
    between_arguments,
    polls,
    to_caller,
    to_other_cores,
)
from ascendir.passes.sync.remove.external_order.preservation import ExternalOrder


def redundant_ops(
    built: Build, text_of: TextOf = itself, *, in_place: bool = False
) -> list[list[Operation]]:
    """Groups of source ops that can all be deleted together, even if `in_place` joins arguments."""
    groups = sync_groups(built, text_of)
    candidates, needless = sorted(groups, key=_priority), list[SyncGroup]()
    while candidates:
        trial = _Trial(built, in_place=in_place)
        for group in needless:
            trial.drop(group)
        failed: list[SyncGroup] = []
        for group in candidates:
            (needless if trial.drop(group) else failed).append(group)
        # A group that only some kernels gave up is missing there, which may have kept others.
        candidates = [each for each in failed if each not in trial.torn] if trial.torn else []
    chosen = set(needless)
    return [group.ops for group in groups if group in chosen]


def individually_redundant(built: Build) -> list[list[Operation]]:
    """Each group of source ops that could be deleted if all the others stayed."""
    groups = undecided = sync_groups(built)
    needless: set[SyncGroup] = set()
    # What can go along with others can go alone. The rest is tried again without them.
    while undecided:
        trial = _Trial(built)
        needless |= (found := {group for group in undecided if trial.drop(group)})
        decided = found or trial.torn[:1] or undecided
        undecided = [group for group in undecided if group not in decided]
    return [group.ops for group in groups if group in needless]


class _Trial:
    """The proofs of a module's kernels, from which groups are taken one after another."""

    def __init__(self, built: Build, *, in_place: bool = False) -> None:
        self._in_place = in_place
        self._is_polled = any(polls(analysis.kernel) for analysis in built.analyses)
        self._proofs: dict[Analysis, tuple[Proof, ExternalOrder]] = {}
        self.torn: list[SyncGroup] = []
        """Those that one kernel has dropped for good, and another needs."""

    def drop(self, group: SyncGroup) -> bool:
        parts = [(*self._proof(each), sync) for each, sync in group.statements.items()]
        if not all(outside.allows(statements) for _, outside, statements in parts):
            return False
        for number, (proof, _, statements) in enumerate(parts):
            if proof.drop(statements) is not None:
                self.torn += [group] if number else []
                return False
        for _, outside, statements in parts:
            outside.drop(statements)
        return True

    def _proof(self, analysis: Analysis) -> tuple[Proof, ExternalOrder]:
        if analysis not in self._proofs:
            proof, kernel = Proof(analysis), analysis.kernel
            exposures = [
                *to_other_cores(kernel, is_polled=self._is_polled),
                *to_caller(kernel, shares_core=kernel.usable_ids is None),
                *behind_races(analysis, proof.races),
                *(between_arguments(kernel) if self._in_place else ()),
            ]
            self._proofs[analysis] = proof, ExternalOrder(analysis.graph, exposures, replans=False)
        return self._proofs[analysis]


def _priority(group: SyncGroup) -> tuple[int, int]:
    """Who is tried first: of two that stand in for each other, the one that stalls more."""
    statements: Sequence[object] = next(iter(group.statements.values()))
    if isinstance(statements[0], Barrier):
        return (0 if statements[0].pipe is Pipe.ALL else 2), 0
    return 1, -len(statements)
