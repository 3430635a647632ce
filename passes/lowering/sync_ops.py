"""The ops of the source dialects that go along with a flag or a barrier.

A dialect is imported only once one of its ops turns up.
"""

from xdsl.dialects import arith, scf
from xdsl.ir import Operation

from ascendir.dialects.interfaces import ServesSync


def only_gives_values(op: Operation) -> bool:
    return op.dialect_name() == arith.Arith.name or op.has_trait(ServesSync)


def only_runs_regions(op: Operation) -> bool:
    if op.dialect_name() != "pto":
        return isinstance(op, scf.IfOp | scf.ForOp) and not op.results
    from ascendir.dialects.pto import SectionOp

    return isinstance(op, SectionOp)


def ops_of_barrier(source: Operation) -> list[Operation]:
    """Ascend C's set within one pipe is a barrier, and its wait leaves no trace. Empty if lost."""
    if source.dialect_name() != "ascendc":
        return [source]
    from ascendir.dialects.ascendc import OPS

    if not isinstance(source, OPS["set_flag"]):
        return [source]
    wait = source.next_op
    while wait is not None and wait.properties != source.properties:
        wait = wait.next_op
    return [source, wait] if isinstance(wait, OPS["wait_flag"]) else []
