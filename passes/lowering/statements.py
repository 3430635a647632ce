"""How each source dialect writes the sync between cores, for the hints that quote it."""

from typing import NamedTuple

from xdsl.ir import Operation

WITH_TILES = "ascendc.with_tiles"
"""On a kernel whose source includes PTO's library, so that it may hold ops of both dialects."""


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

_PTO_CPP = Statements(
    "ffts_cross_core_sync(PIPE_{pipe}, getFFTSMsg(CV_CORE_SYNC, {id}));",
    "wait_flag_dev({id});",
    "SYNCALL();",
    "SYNCALL<SyncCoreType::Mix>();",
    "get_subblockid()",
    first_free_id=0,
)


def statements(kernel: Operation, *, has_tiling: bool) -> Statements:
    """For a function of the source."""
    return _PTO_CPP if WITH_TILES in kernel.attributes else _ASCEND_C if has_tiling else _PTO
