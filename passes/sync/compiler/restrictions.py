"""What BiSheng's auto-sync demands of a kernel, and fails silently without."""

from collections import deque

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import CallOp, FuncOp

from ascendir.dialects import aicore
from ascendir.dialects.location import position_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.diagnostics import Code, Finding, Note, Severity
from ascendir.passes.lowering.calls import CallGraph
from ascendir.passes.sync.compiler.plan import CompilerSync


def non_inline_functions(module: ModuleOp) -> list[Finding]:
    """Each that a kernel reaches, with a shortest chain of calls to it."""
    # Every build imports this module, and one of PTO should not pay for Ascend C's rows.
    from ascendir.dialects.ascendc import NO_INLINE
    from ascendir.passes.lowering.ascendc import AscendCRules

    graph = CallGraph(module)
    kernels = AscendCRules.kernels(graph)
    chains: dict[FuncOp, tuple[tuple[FuncOp, CallOp], ...]] = dict.fromkeys(kernels, ())
    unread = deque(kernels)
    while unread:
        caller = unread.popleft()
        for call in graph.calls_in(caller):
            if graph.callees[call] not in chains:
                chains[graph.callees[call]] = (*chains[caller], (caller, call))
                unread.append(graph.callees[call])
    return [
        Finding(
            Code.NON_INLINE,
            f"{function.sym_name.data} is not inline, so BiSheng's auto-sync does not see into it",
            position_of(function),
            (
                *(
                    Note(f"called from {by.sym_name.data} here", position_of(call))
                    for by, call in reversed(chain)
                ),
                Note(
                    "to fix it, declare the function inline; or build with --cce-auto-sync=off, "
                    "and let --auto-sync write all the sync"
                ),
            ),
        )
        for function, chain in chains.items()
        if chain and NO_INLINE in function.attributes
    ]


def queueless_reliance(analysis: Analysis, compiler_sync: CompilerSync) -> list[Finding]:
    function = analysis.kernel.function
    if not compiler_sync.dependences or any(
        isinstance(op, aicore.QueueOp) for op in function.walk()
    ):
        return []
    message = (
        f"@{function.sym_name.data} uses no queue, yet leaves {compiler_sync.dependences} of its "
        "dependences to BiSheng's auto-sync; the vendor's documents disagree on whether it serves "
        "such kernels"
    )
    repair = Note("to be safe, write that sync out: --cce-auto-sync prints it")
    return [
        Finding(Code.PROGRAMMING_MODEL, message, position_of(function), (repair,), Severity.WARNING)
    ]
