"""How each source dialect writes the sync between cores, for the hints that quote it."""

from typing import NamedTuple


class Statements(NamedTuple):
    set_flag: str
    wait_flag: str
    barrier: str
    mixed_barrier: str
    subblock: str
    first_free_id: int


_ASCEND_C = Statements(
    "CrossCoreSetFlag<2, PIPE_{pipe}>({id});",
    "CrossCoreWaitFlag({id});",
    "SyncAll();",
    "SyncAll<false>();",
    "GetSubBlockIdx()",
    first_free_id=8,  # Matmul objects take those below it.
)
_PTO = Statements(
    "pto.sync.set <PIPE_{pipe}>, {id}",
    "pto.sync.wait <PIPE_{pipe}>, {id}",
    "pto.syncall",
    "pto.syncall",
    "pto.get_subblock_idx",
    first_free_id=0,
)


def statements(*, has_tiling: bool) -> Statements:
    return _ASCEND_C if has_tiling else _PTO
