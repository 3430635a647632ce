"""The dialect's enumerations, under their C++ names."""

from enum import IntEnum

from ascendir.dialects.ascendc import cube, enums, groups, matmul
from ascendir.dialects.ascendc.vector import parameters

ENUMS: dict[str, type[IntEnum]] = {
    name: each
    for module in (enums, parameters, cube, matmul, groups)
    for name, each in vars(module).items()
    if isinstance(each, type) and issubclass(each, IntEnum) and each is not IntEnum
}
"""The scoped ones, in the namespace `AscendC`."""
GLOBAL_ENUMS = {
    "pipe_t": ENUMS.pop("PipeName"),
    **{n: ENUMS.pop(n) for n in ("QuantMode_t", "pad_t")},
}
"""The compiler's own, whose members are global names too."""
