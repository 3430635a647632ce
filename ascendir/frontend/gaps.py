"""All that a file needs and we lack, as one finding."""

from collections.abc import Iterable
from dataclasses import replace

from ascendir.passes.diagnostics import Code, Finding, Note

_SEVERAL = "things that this file needs are not modelled"
_VERDICTS = "no verdict for "
_MAX_NAMED = 8


def merged(findings: Iterable[Finding], refused: Iterable[str] = ()) -> list[Finding]:
    """The gaps come last, each at its first place. `refused` names the kernels that they stop."""
    others: dict[Finding, None] = {}
    gaps: dict[str, Finding] = {}
    for each in findings:
        if each.code == Code.UNSUPPORTED:
            gaps.setdefault(each.message, each)
        else:
            others[each] = None
    result = [*others, *([_one_for(list(gaps.values()))] if gaps else [])]
    if names := list(refused):
        rest = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
        note = Note(_VERDICTS + ", ".join(f"@{name}" for name in names[:_MAX_NAMED]) + rest)
        result[-1] = replace(result[-1], notes=(*result[-1].notes, note))
    return result


def _one_for(gaps: list[Finding]) -> Finding:
    if len(gaps) == 1:
        return gaps[0]
    notes: list[Note] = []
    for gap in gaps:
        hints = (each for each in gap.notes if each.position is None and each not in notes)
        notes += [Note(gap.message, gap.position), *hints]
    return Finding(Code.UNSUPPORTED, f"{len(gaps)} {_SEVERAL}", gaps[0].position, tuple(notes))


def messages(finding: Finding) -> list[str]:
    """Of each gap that it stands for."""
    if finding.message.endswith(_SEVERAL):
        return [each.message for each in finding.notes if each.position]
    return [finding.message]
