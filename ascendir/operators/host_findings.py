"""What there is to say about host code."""

from collections.abc import Iterator

from ascendir.discovery.operators import Operator
from ascendir.host.calls import Tiling
from ascendir.host.interp.values import Halt, Undefined
from ascendir.passes.diagnostics import Code, Finding, Note, Severity


def of_halt(halt: Halt, subject: str) -> Finding:
    if isinstance(halt, Undefined):
        hint = Note("handle this call, or return GRAPH_FAILED for it")
        return Finding(Code.TILING, f"{subject} {halt.problem}", halt.position, (hint,))
    hint = Note("the kernel's file can still be checked, and run with its tiling's fields given")
    return Finding(
        Code.UNSUPPORTED,
        f"{subject} could not be evaluated: {halt.problem}",
        halt.position,
        (hint,),
    )


def of_tiling(operator: Operator, tiling: Tiling, *, explains: bool = False) -> Iterator[Finding]:
    position = operator.host.tiling_position
    for place in operator.host.state.unset_reads:
        note = Note("the evaluation goes on as if it were 0")
        yield Finding(
            Code.TILING,
            "the host reads a variable that was never set",
            place,
            (note,),
            Severity.WARNING,
        )
    if tiling.own_answers:
        calls = " and ".join(tiling.own_answers)
        message = f"the tiling of {calls} is a simple one of Ascendir's, and not the vendor's"
        yield Finding(Code.TILING, message, position, severity=Severity.REMARK)
    if explains:
        sizes = f"{len(tiling.data)} bytes of tiling and {sum(tiling.workspaces)} of workspace"
        message = f"the host gives the key {tiling.key}, {tiling.blocks} blocks, {sizes}"
        yield Finding(Code.TILING, message, position, severity=Severity.REMARK)
