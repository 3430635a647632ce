"""Kernel types: which cores a block has, and whether the scheduler of cross-core flags runs."""

from enum import StrEnum

from ascendir.dialects.target import Core


class KernelType(StrEnum):
    VECTOR = "vector"
    """AIV_ONLY or MIX_AIV_1_0."""
    CUBE = "cube"
    """AIC_ONLY or MIX_AIC_1_0."""
    VECTOR_ONLY = "vector_only"
    CUBE_ONLY = "cube_only"
    MIX_0_1 = "mix_0_1"
    MIX_1_0 = "mix_1_0"
    MIX_1_1 = "mix_1_1"
    MIX = "mix"

    @property
    def cube_cores(self) -> int:
        return _TYPES[self][0]

    @property
    def vector_cores(self) -> int:
        return _TYPES[self][1]

    @property
    def cxx_name(self) -> str:
        return f"KERNEL_TYPE_{_TYPES[self][2]}"

    @property
    def cores(self) -> list[Core]:
        counts = {Core.CUBE: self.cube_cores, Core.VECTOR: self.vector_cores}
        return [core for core, count in counts.items() if count]


_TYPES = {
    KernelType.VECTOR: (0, 1, "AIV_ONLY"),
    KernelType.CUBE: (1, 0, "AIC_ONLY"),
    KernelType.VECTOR_ONLY: (0, 1, "AIV_ONLY"),
    KernelType.CUBE_ONLY: (1, 0, "AIC_ONLY"),
    KernelType.MIX_0_1: (0, 1, "MIX_AIV_1_0"),
    KernelType.MIX_1_0: (1, 0, "MIX_AIC_1_0"),
    KernelType.MIX_1_1: (1, 1, "MIX_AIC_1_1"),
    KernelType.MIX: (1, 2, "MIX_AIC_1_2"),
}
