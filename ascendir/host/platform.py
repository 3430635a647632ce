"""What host code is told about the chip."""

from dataclasses import dataclass

from ascendir.dialects.target import Chip, Space
from ascendir.host.interp.values import NotModelled

_MB, _GB = 1 << 20, 1 << 30
_SOC_NAMES = {"a2": "Ascend910B", "a3": "Ascend910_93", "a5": "Ascend950"}
_KEYS = {
    "NpuArch": "architecture",
    "ai_core_cnt": "cube_cores",
    "cube_core_cnt": "cube_cores",
    "vector_core_cnt": "vector_cores",
    "ub_size": "ub",
    "l1_size": "l1",
    "l2_size": "l2",
    "l0_a_size": "l0a",
    "l0_b_size": "l0b",
    "l0_c_size": "l0c",
    "bt_size": "bias",
}
"""Of `GetPlatformRes`."""


@dataclass(frozen=True)
class Platform:
    """The sizes are in bytes."""

    soc: str
    architecture: int
    cube_cores: int
    vector_cores: int
    ub: int
    l1: int
    l0a: int
    l0b: int
    l0c: int
    bias: int
    fixpipe: int
    l2: int
    gm: int = 64 * _GB

    @classmethod
    def of(cls, chip: Chip) -> "Platform":
        """The model of that chip with the most cores."""
        spaces = Space.UB, Space.L1, Space.L0A, Space.L0B, Space.L0C, Space.BIAS, Space.FIXPIPE
        ub, l1, l0a, l0b, l0c, bias, fixpipe = (chip.memories[each].usable for each in spaces)
        architecture, l2 = (3510, 128 * _MB) if chip.is_like_a5 else (2201, 192 * _MB)
        cubes, soc = chip.costs.cube_cores, _SOC_NAMES[chip.name]
        return cls(soc, architecture, cubes, 2 * cubes, ub, l1, l0a, l0b, l0c, bias, fixpipe, l2)

    def number(self, fact: str) -> int:
        return getattr(self, fact)

    def text(self, key: str) -> str:
        if key == "Short_SoC_version":
            return self.soc
        if key not in _KEYS:
            raise NotModelled(f"the platform's '{key}' is not modelled")
        return str(self.number(_KEYS[key]))
