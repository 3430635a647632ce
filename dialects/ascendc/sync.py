"""The rows of sync and of the launch, and what the library makes of them on each core."""

from enum import IntEnum

from xdsl.dialects.builtin import i1
from xdsl.traits import MemoryReadEffect, Pure

from ascendir.dialects.ascendc.enums import CacheLine, HardEvent, PipeName
from ascendir.dialects.ascendc.kernel_types import KernelType
from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.interfaces import (
    BufferLock,
    MemoryFence,
    OnPipe,
    PipeSync,
    ScalarLoad,
    ServesSync,
    SignalsCores,
    WaitsForCores,
)
from ascendir.dialects.target import Core, Pipe


class DcciDst(IntEnum):
    CACHELINE_ALL = 0
    CACHELINE_UB = 1
    CACHELINE_OUT = 2
    CACHELINE_ATOMIC = 3


_EVENT = {"event": HardEvent}
_PIPE = {"pipe": PipeName}
_CROSS_CORE = "$flagId, #modeId, @pipe"
_WORKSPACES = "gmWorkspace:global ubWorkspace:local"
_WITHIN_CORE = (PipeSync(),)
_LOCKS = (BufferLock(),)
_ALL_CORES = (SignalsCores(), WaitsForCores())
_FENCE = (MemoryFence(),)
_PURE = (Pure(),)
_STATE = (MemoryReadEffect(),)

SYNC = (
    Row(
        "set_flag",
        "SetFlag",
        "id:int",
        syntax="@event, $id",
        enums=_EVENT,
        template="event",
        traits=_WITHIN_CORE,
    ),
    Row(
        "wait_flag",
        "WaitFlag",
        "id:int",
        syntax="@event, $id",
        enums=_EVENT,
        template="event",
        traits=_WITHIN_CORE,
    ),
    Row(
        "pipe_barrier",
        "PipeBarrier",
        syntax="@pipe",
        enums=_PIPE,
        template="pipe",
        traits=_WITHIN_CORE,
    ),
    Row(
        "cross_core_set_flag",
        "CrossCoreSetFlag",
        "flagId:int",
        syntax=_CROSS_CORE,
        enums=_PIPE,
        template="modeId pipe",
        traits=(SignalsCores(),),
    ),
    Row(
        "cross_core_wait_flag",
        "CrossCoreWaitFlag",
        "flagId:int",
        syntax=_CROSS_CORE,
        enums=_PIPE,
        template="modeId=0 pipe=0",
        traits=(WaitsForCores(),),
    ),
    *(
        Row(name.lower(), f"__{name}", "id:int", enums=_PIPE, template="pipe", traits=_LOCKS)
        for name in ("Lock", "Unlock")
    ),
    Row("alloc_mutex_id", "AllocMutexID", result="int"),
    Row("release_mutex_id", "ReleaseMutexID", "id:int"),
    Row("sync_all_hard", "SyncAll", template="isAIVOnly=1", traits=_ALL_CORES),
    Row(
        "sync_all_soft",
        "SyncAll",
        "gmWorkspace:global ubWorkspace:local usedCores:int",
        call="gmWorkspace ubWorkspace usedCores=0",
        template="isAIVOnly=1",
        traits=_ALL_CORES,
    ),
    *(
        Row(
            mnemonic,
            name,
            f"{_WORKSPACES} blockIdx:int eventID:int",
            template="isAIVOnly=1",
            traits=_ALL_CORES,
        )
        for mnemonic, name in (("ib_set", "IBSet"), ("ib_wait", "IBWait"))
    ),
    Row(
        "init_determine_compute_workspace",
        "InitDetermineComputeWorkspace",
        _WORKSPACES,
        traits=(SignalsCores(),),
    ),
    Row("wait_pre_block", "WaitPreBlock", _WORKSPACES, traits=(WaitsForCores(),)),
    Row("notify_next_block", "NotifyNextBlock", _WORKSPACES, traits=(SignalsCores(),)),
    Row(
        "read_past_cache",
        "__ReadPastCache",
        "tensor:global",
        "scalar",
        traits=(ScalarLoad(), WaitsForCores(), OnPipe(Pipe.S)),
    ),
    Row(
        "write_past_cache",
        "__WritePastCache",
        "tensor:global value:scalar",
        traits=(SignalsCores(), OnPipe(Pipe.S)),
    ),
    # The steps of a `GroupBarrier`, whose own state is plain C++.
    Row("group_barrier_init", "__InitGroup"),
    Row(
        "group_barrier_count", "__CountGroup", "counters:global cores:int", traits=(SignalsCores(),)
    ),
    Row(
        "group_barrier_await",
        "__AwaitGroup",
        "counters:global count:int",
        traits=(WaitsForCores(),),
    ),
    Row("data_sync_barrier", "DataSyncBarrier", template="_", traits=_FENCE),
    Row(
        "data_cache_clean_invalid_global",
        "DataCacheCleanAndInvalid",
        "dst:global",
        enums={"entireType": CacheLine},
        template="_ entireType dcciDst=2",
        traits=_FENCE,
    ),
    Row(
        "data_cache_clean_invalid_global_nodccidst",
        "DataCacheCleanAndInvalid",
        "dst:global",
        enums={"entireType": CacheLine},
        template="_ entireType _",
        traits=_FENCE,
    ),
)

_BOTH_KINDS = (KernelType.MIX_1_1, KernelType.MIX)
TYPES_OF_MODE: dict[int, tuple[KernelType, ...]] = {
    0: (KernelType.MIX_0_1, KernelType.MIX_1_0, *_BOTH_KINDS),
    1: _BOTH_KINDS,
    2: _BOTH_KINDS,
    4: (KernelType.MIX,),
}
"""The kernel types in which a cross-core flag of each mode works."""
MATMUL_IDS = 2
"""The cross-core ids that each registered `Matmul` object takes, from 0 up."""

DROPPED_FLAGS = {
    Core.CUBE: frozenset("MTE2_V V_MTE2 MTE3_V V_MTE3 S_V V_S V_V".split()),
    Core.VECTOR: frozenset("MTE2_MTE1 MTE1_MTE2 MTE1_M M_MTE1 M_FIX FIX_M".split()),
}
"""What compiles to nothing before a5. From a5 on, every flag of a pipe that the core lacks does."""

LAUNCH = (
    Row("get_block_idx", "GetBlockIdx", result="int", traits=_PURE),
    Row("get_block_num", "GetBlockNum", result="int", traits=_PURE),
    Row("get_sub_block_idx", "GetSubBlockIdx", result="int", traits=_PURE),
    Row("get_sub_block_num", "GetSubBlockNum", result="int", traits=_PURE),
    Row("get_task_ratio", "GetTaskRatio", result="int", traits=_PURE),
    Row(
        "ascend_is_aic",
        "ASCEND_IS_AIC",
        result="int",
        result_type=i1,
        traits=(Pure(), ServesSync()),
    ),
    Row(
        "ascend_is_aiv",
        "ASCEND_IS_AIV",
        result="int",
        result_type=i1,
        traits=(Pure(), ServesSync()),
    ),
    Row("get_user_workspace", "GetUserWorkspace", "workspace:pointer", "pointer", traits=_STATE),
    Row("set_sys_workspace", "SetSysWorkspace", "workspace:pointer"),
    Row("set_sys_workspace_force", "SetSysWorkspaceForce", "workspace:pointer"),
    Row("set_atomic_max", "SetAtomicMax", template="dtype"),
    Row("set_atomic_min", "SetAtomicMin", template="dtype"),
    Row("set_atomic_type", "SetAtomicType", template="dtype"),
    Row("get_system_cycle", "GetSystemCycle", result="int"),
    Row("set_overflow", "__SetOverflow", "overflow:int"),
    Row("trap", "Trap"),
    Row("set_ffts_base_addr", "SetFftsBaseAddr", "address:any"),
    Row("init_soc_state", "InitSocState"),
    Row("noop", "noop"),
)

ROWS = (*SYNC, *LAUNCH)
