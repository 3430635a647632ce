"""The `aicore` dialect: what one core executes, whatever language the kernel was written in.

A lowered module names its chip in `aicore.target`. Each function in it is one core's whole program,
with no calls, and names the kind of core in `aicore.core`. Scalars and control flow stay in `arith`
and `scf`. Only scalars pass through `scf` results and `arith.select`: each view is made by an
`aicore.view` from an address, so rotating buffers are rotating addresses.
"""

from xdsl.ir import Dialect

from ascendir.dialects.aicore.attributes import (
    ARG_BUFFER,
    ARG_LAUNCH,
    ARG_NAME,
    CORE,
    FIRST_SUBBLOCK_ONLY,
    TARGET,
    Box,
    IndicesAttr,
    LaunchValue,
    PipeAttr,
    SpaceAttr,
    ViewType,
    attributes_of_argument,
    core_of,
    element_bytes,
)
from ascendir.dialects.aicore.cores import (
    AwaitOp,
    FenceOp,
    FlushCacheOp,
    LaunchValueOp,
    SignalOp,
    SyncAllOp,
)
from ascendir.dialects.aicore.instructions import (
    CopyOp,
    CubeOp,
    Instruction,
    LoadOp,
    ScalarOp,
    SealedOp,
    StoreOp,
    VectorOp,
)
from ascendir.dialects.aicore.sync import BarrierOp, FlagOp, SetFlagOp, WaitFlagOp
from ascendir.dialects.aicore.view import Geometry, Index, ViewOp

AICore = Dialect(
    "aicore",
    [
        ViewOp,
        CopyOp,
        VectorOp,
        CubeOp,
        ScalarOp,
        LoadOp,
        StoreOp,
        SealedOp,
        SetFlagOp,
        WaitFlagOp,
        BarrierOp,
        SignalOp,
        AwaitOp,
        SyncAllOp,
        FlushCacheOp,
        FenceOp,
        LaunchValueOp,
    ],
    [ViewType, PipeAttr, SpaceAttr, IndicesAttr],
)

__all__ = [
    "ARG_BUFFER",
    "ARG_LAUNCH",
    "ARG_NAME",
    "CORE",
    "FIRST_SUBBLOCK_ONLY",
    "TARGET",
    "AICore",
    "AwaitOp",
    "BarrierOp",
    "Box",
    "CopyOp",
    "CubeOp",
    "FenceOp",
    "FlagOp",
    "FlushCacheOp",
    "Geometry",
    "Index",
    "Instruction",
    "LaunchValue",
    "LaunchValueOp",
    "LoadOp",
    "ScalarOp",
    "SealedOp",
    "SetFlagOp",
    "SignalOp",
    "StoreOp",
    "SyncAllOp",
    "VectorOp",
    "ViewOp",
    "ViewType",
    "WaitFlagOp",
    "attributes_of_argument",
    "core_of",
    "element_bytes",
]
