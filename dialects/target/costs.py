"""The constants of the cycle model. `docs/reference/simulator.md` says where each comes from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ascendir.dialects.target.units import Pipe, Space

REPEAT_BYTES = 256
"""What the vector unit takes in one step."""
BANK_PERIOD = 512
"""After how many bytes the addresses of UB come round to the same bank group."""
FRACTAL = 16


class VectorCost(NamedTuple):
    latency: int
    elements_per_cycle: int


def _each(operations: str, cost: VectorCost) -> dict[str, VectorCost]:
    return dict.fromkeys(operations.split(), cost)


@dataclass(frozen=True)
class Costs:
    """An op occupies its pipe for its throughput, and completes a latency after that."""

    gigahertz: float
    cube_cores: int
    """Each has two vector cores."""
    gm_bytes_per_second: float
    """What all cores can move to and from GM together."""
    vector_latency: int
    matmul_depth: Mapping[int, int]
    """How far along k a 16x16 block gets in a cycle, by the bytes of an element."""
    bytes_per_cycle: Mapping[tuple[Space, Space], float]
    slow_vector_ops: Mapping[str, VectorCost] = field(
        default_factory=lambda: {
            **_each("exp col_expand_exp_diff row_expand_exp_diff", VectorCost(31, 32)),
            **_each("log", VectorCost(33, 32)),
            **_each("sqrt rsqrt", VectorCost(39, 32)),
            **_each("div recip div_scalar scalar_div", VectorCost(30, 16)),
            **_each("row_expand_div col_expand_div remainder", VectorCost(30, 16)),
        }
    )
    other_bytes_per_cycle: float = 128
    load_latency: int = 210
    store_latency: int = 220
    on_chip_latency: int = 47
    matmul_latency: int = 62
    scalar_access: int = 11
    issue: int = 1
    sync: int = 2
    flag_latency: int = 8
    barrier_all: int = 20
    queue_depths: Mapping[Pipe, int] = field(default_factory=lambda: {Pipe.MTE1: 32, Pipe.M: 32})
    other_queue_depth: int = 256
    cache_line: int = 64
    cache_lines: int = 512

    @property
    def gm_bytes_per_cycle(self) -> float:
        return self.gm_bytes_per_second / (self.gigahertz * 1e9)


A2_COSTS = Costs(
    gigahertz=1.85,
    cube_cores=24,
    gm_bytes_per_second=1.8e12,
    vector_latency=22,
    matmul_depth={1: 32, 2: 16, 4: 4},
    bytes_per_cycle={
        (Space.GM, Space.UB): 58.6,
        (Space.GM, Space.L1): 78.4,
        (Space.UB, Space.GM): 109,
        (Space.L1, Space.GM): 109,
        (Space.L1, Space.L0A): 256,
        (Space.L1, Space.L0B): 128,
        (Space.L1, Space.BIAS): 32,
        (Space.L0C, Space.GM): 40.6,
        (Space.L0C, Space.L1): 74.3,
    },
)

A5_COSTS = replace(
    A2_COSTS,
    gigahertz=1.65,
    cube_cores=32,
    gm_bytes_per_second=1.6e12,
    vector_latency=30,
    matmul_depth={1: 32, 2: 16, 4: 1},
    bytes_per_cycle={**A2_COSTS.bytes_per_cycle, (Space.L1, Space.L0B): 256},
)
