"""Confirms by a new check, and by bisection, which of the redundant sync can really go."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ascendir.dialects.location import Position, name_of, position_of
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Note,
    Severity,
)
from ascendir.passes.sync.build import Build, build
from ascendir.passes.sync.remove.authored import TextOf, itself
from ascendir.passes.sync.remove.redundancy import redundant_ops
from ascendir.passes.sync.remove.removal import without
from ascendir.passes.sync.validation import (
    findings_of,
)

Groups = list[list[Operation]]


def needless_sync(
    module: ModuleOp,
    built: Build,
    findings: Sequence[Finding],
    text_of: TextOf = itself,
    *,
    in_place: bool = False,
) -> Groups:
    """Groups without all of which the module has no finding but those that it has now.

    The proof alone does not promise that: the checker may have told paths apart only for the sake
    of these very ops, and the compiler plans its sync around them.
    """
    known = {(each.code, each.position) for each in findings}

    def can_go(groups: Groups) -> bool:
        with without(op for group in groups for op in group):
            try:
                found = findings_of(build(module, built.options))
            except FindingsError:
                return False
        return all((each.code, each.position) in known for each in found)

    def extended(confirmed: Groups, groups: Groups) -> Groups:
        if not groups or can_go(confirmed + groups):
            return confirmed + groups
        half = len(groups) // 2
        return extended(extended(confirmed, groups[:half]), groups[half:]) if half else confirmed

    groups = redundant_ops(built, text_of, in_place=in_place)
    if groups and any(
        compiler_sync.entries for compiler_sync in built.compiler_sync_by_function.values()
    ):
        # Where the compiler puts its sync is only our model, so that replaces nobody's sync.
        bare = build(module, replace(built.options, cce_auto_sync=False))
        also = {op for group in redundant_ops(bare, text_of) for op in group}
        groups = [group for group in groups if also.issuperset(group)]
    return extended([], groups)


def warnings_for(groups: Groups) -> list[Finding]:
    """One for each group, at its first op."""
    warnings: list[Finding] = []
    for group in groups:
        names = {position_of(op): name_of(op) for op in group}
        (position, name), *others = sorted(names.items(), key=lambda each: _key(each[0]))
        subject = "this flag orders" if others else f"{name} orders"
        notes = [Note(f"{other} here goes with it", place) for place, other in others]
        notes.append(Note(f"delete {'them all' if others else 'it'}, or run --prune-sync"))
        message = f"{subject} nothing that needs it"
        warnings.append(
            Finding(Code.REDUNDANT_SYNC, message, position, tuple(notes), Severity.WARNING)
        )
    return sorted(warnings, key=lambda warning: _key(warning.position))


def _key(position: Position | None) -> Position:
    return position or Position("", 0, 0)
