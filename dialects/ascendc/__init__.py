"""The `ascendc` dialect: Ascend C's objects and API calls, in pyasc's spelling where it has one."""

from xdsl.ir import Dialect

from ascendir.dialects.ascendc import (
    copies,
    cube,
    framework,
    functions,
    groups,
    matmul,
    sync,
    types,
    vector,
)
from ascendir.dialects.ascendc.api_op import ApiOp, define
from ascendir.dialects.ascendc.canonicalization import register
from ascendir.dialects.ascendc.enums import CacheLine, HardEvent, Hardware, PipeName, TPosition
from ascendir.dialects.ascendc.functions import VectorFunctionOp
from ascendir.dialects.ascendc.groups import CubeGroupType, KfcWorkspaceType
from ascendir.dialects.ascendc.kernel_types import KernelType
from ascendir.dialects.ascendc.matmul import CubeFormat, MatmulType, Matrix
from ascendir.dialects.ascendc.row import Row
from ascendir.dialects.ascendc.structs import ConstructOp, StructType
from ascendir.dialects.ascendc.types import (
    AllocatorType,
    GlobalTensorType,
    LocalTensorType,
    PipeType,
    QueBindType,
    QueueType,
    TBufType,
    pointer_to,
)
from ascendir.dialects.interfaces import AccessesMemory, OnPipe, SideEffect
from ascendir.dialects.target import Pipe

ENTRY = "ascendc.global"
"""On a function: it is a kernel."""
KERNEL_TYPE = "ascendc.kernel_type"
"""On a kernel: a `KernelType`. Without it, its ops decide."""
CUBE_ONLY_MATMUL = "ascendc.cube_only_matmul"
"""On a kernel: `ASCENDC_CUBE_ONLY` is defined, so the cube core runs `Matmul` objects itself."""
WRAPPED = "ascendc.wrapped"
"""On a kernel: it is a plain function, which a `__global__` one in another file calls."""
NO_INLINE = "no_inline"
"""On a function: it lacks the keyword `inline`."""

_FAMILIES = (copies, vector, cube, matmul, groups)

_ROWS_AND_TRAITS = (
    (framework.ROWS, (SideEffect(),)),
    (sync.ROWS, (SideEffect(),)),
    (copies.ROWS, (AccessesMemory(),)),
    (vector.ROWS, (AccessesMemory(), OnPipe(Pipe.V))),
    (cube.ROWS, (AccessesMemory(),)),
    (matmul.ROWS, (SideEffect(),)),
    (groups.ROWS, (SideEffect(),)),
    (functions.ROWS, (SideEffect(),)),
)

OPS: dict[str, type[ApiOp]] = {
    row.mnemonic: define(row, traits) for rows, traits in _ROWS_AND_TRAITS for row in rows
}
register(OPS)
TYPES = (*types.TYPES, *(each for family in _FAMILIES for each in family.TYPES))
STRUCTS = {each.CXX_NAME: each for each in TYPES if issubclass(each, StructType)}
"""The parameter structs, by their names in C++."""

AscendC = Dialect("ascendc", [*OPS.values(), ConstructOp, VectorFunctionOp], list(TYPES))

__all__ = [
    "CUBE_ONLY_MATMUL",
    "ENTRY",
    "VectorFunctionOp",
    "WRAPPED",
    "KERNEL_TYPE",
    "NO_INLINE",
    "OPS",
    "STRUCTS",
    "TYPES",
    "AllocatorType",
    "ApiOp",
    "AscendC",
    "CacheLine",
    "ConstructOp",
    "CubeFormat",
    "CubeGroupType",
    "GlobalTensorType",
    "HardEvent",
    "Hardware",
    "KernelType",
    "KfcWorkspaceType",
    "LocalTensorType",
    "MatmulType",
    "Matrix",
    "PipeName",
    "PipeType",
    "QueBindType",
    "QueueType",
    "Row",
    "StructType",
    "TBufType",
    "TPosition",
    "pointer_to",
]
