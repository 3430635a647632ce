"""The rows of sync and of the launch, and what the library makes of them on each core."""

from ascendir.dialects.ascendc.api_op import Row
from ascendir.dialects.ascendc.enums import CacheLine, HardEvent, PipeName

_EVENT = {"event": HardEvent}
_PIPE = {"pipe": PipeName}
_CROSS_CORE = "$flagId, #modeId, @pipe"

SYNC = (
    Row("set_flag", "SetFlag", "id:int", syntax="@event, $id", enums=_EVENT, template="event"),
    Row("wait_flag", "WaitFlag", "id:int", syntax="@event, $id", enums=_EVENT, template="event"),
    Row("pipe_barrier", "PipeBarrier", syntax="@pipe", enums=_PIPE, template="pipe"),
    Row(
        "cross_core_set_flag",
        "CrossCoreSetFlag",
        "flagId:int",
        syntax=_CROSS_CORE,
        enums=_PIPE,
        template="modeId pipe",
    ),
    Row(
        "cross_core_wait_flag",
        "CrossCoreWaitFlag",
        "flagId:int",
        syntax=_CROSS_CORE,
        enums=_PIPE,
        template="modeId=0 pipe=0",
    ),
    Row("sync_all_hard", "SyncAll", template="isAIVOnly=1"),
    Row(
        "sync_all_soft",
        "SyncAll",
        "gmWorkspace:global ubWorkspace:local usedCores:int",
        call="gmWorkspace ubWorkspace usedCores=0",
        template="isAIVOnly=1",
    ),
    Row("data_sync_barrier", "DataSyncBarrier", template="_"),
    Row(
        "data_cache_clean_invalid_global",
        "DataCacheCleanAndInvalid",
        "dst:global",
        enums={"entireType": CacheLine},
        template="_ entireType _",
    ),
    Row(
        "data_cache_clean_invalid_global_nodccidst",
        "DataCacheCleanAndInvalid",
        "dst:global",
        enums={"entireType": CacheLine},
        template="_ entireType _",
    ),
)

LAUNCH = (
    Row("get_block_idx", "GetBlockIdx", result="int"),
    Row("get_block_num", "GetBlockNum", result="int"),
    Row("get_sub_block_idx", "GetSubBlockIdx", result="int"),
    Row("get_sub_block_num", "GetSubBlockNum", result="int"),
    Row("get_task_ratio", "GetTaskRatio", result="int"),
    Row("ascend_is_aic", "ASCEND_IS_AIC", result="int"),
    Row("ascend_is_aiv", "ASCEND_IS_AIV", result="int"),
    Row("get_user_workspace", "GetUserWorkspace", "workspace:pointer", "pointer"),
    Row("set_ffts_base_addr", "SetFftsBaseAddr", "address:any"),
    Row("init_soc_state", "InitSocState"),
    Row("noop", "noop"),
)

ROWS = (*SYNC, *LAUNCH)
