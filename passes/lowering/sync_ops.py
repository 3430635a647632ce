"""Which ops of the source dialects are plain flags and barriers, and which only serve them."""

from xdsl.ir import Operation

_SYNC = frozenset(
    {
        *(f"aicore.{name}" for name in ("set_flag", "wait_flag", "barrier")),
        *(f"ascendc.{name}" for name in ("set_flag", "wait_flag", "pipe_barrier")),
        *(f"pto.{name}_flag{suffix}" for name in ("set", "wait") for suffix in ("", "_dyn")),
        *(f"pto.{name}" for name in ("record_event", "wait_event", "barrier", "barrier_sync")),
    }
)
_QUERIES = frozenset(
    f"ascendc.{name}" for name in ("pipe.fetch_event_id", "ascend_is_aic", "ascend_is_aiv")
)
_WRAPPERS = frozenset({"scf.if", "scf.for", "pto.section.cube", "pto.section.vector"})


def is_plain_sync(op: Operation) -> bool:
    """Fences and library calls are not, though they lower to barriers too."""
    return op.name in _SYNC


def only_gives_values(op: Operation) -> bool:
    return op.dialect_name() == "arith" or op.name in _QUERIES


def only_runs_regions(op: Operation) -> bool:
    return op.name in _WRAPPERS and not op.results


def ops_of_barrier(source: Operation) -> list[Operation]:
    """Ascend C's set within one pipe is a barrier, and its wait leaves no trace. Empty if lost."""
    if source.name != "ascendc.set_flag":
        return [source]
    wait = source.next_op
    while wait is not None and wait.properties != source.properties:
        wait = wait.next_op
    return [source, wait] if wait is not None and wait.name == "ascendc.wait_flag" else []
