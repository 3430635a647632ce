"""The constants of the cycle model, each with its source.

- *docs*: the tables of theoretical rates and the guide to tuning in asc-devkit.
- *mskpp*: the measurements of single instructions in `csrc/prof_data` of Ascend/mskpp.
- *fitted*: to the published times of the named sample. `benchmarks/device_times.py` runs them.
- *PTO*: the cost model in pto-isa.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ascendir.dialects.target.units import Pipe, Space

REPEAT_BYTES = 256
"""What the vector unit takes in one step."""
BANK_PERIOD = 512
"""After how many bytes the addresses of UB come round to the same bank."""
FRACTAL = 16


class VectorCost(NamedTuple):
    """Cycles for one repeat of the widest operand."""

    narrow: float
    """For elements of up to 2 bytes."""
    wide: float
    per_result: float = 0
    """What a reduction takes more for each number that it gives."""
    latency: int | None = None


def _each(operations: str, *cost: float, latency: int | None = None) -> dict[str, VectorCost]:
    narrow, wide, per_result = (*cost, 0)[:3]
    return dict.fromkeys(operations.split(), VectorCost(narrow, wide, per_result, latency))


_INSTRUCTIONS = {
    # mskpp, with latencies from PTO.
    **_each("exp", 4, 2, latency=31),
    **_each("log", 4, 2, latency=33),
    **_each("sqrt", 4, 2, latency=39),
    **_each("div row_expand_div col_expand_div", 4, 4, latency=30),
    **_each("group_sum group_max group_min", 7, 1),
    **_each("repeat_sum total_sum", 7, 3),
    **_each("repeat_max repeat_min total_max total_min", 7, 7),
    **_each("gather gather_bytes scatter", 24, 12),
    **_each("gather_blocks gather_each_block", 2, 2),
    # Fitted, PTO's topk: one score with its index in a cycle.
    **_each("merge_lists merge_rows merge_sort", 32, 32),
    # Docs.
    **_each("sort32", 16, 16),
    **_each("mul_add compress gather_mask every_nth", 2, 2),
}
_ROUTINES = {
    # Assumed: about the sum of the instructions that the formula needs.
    **_each("row_sum row_mean row_max row_min row_prod row_argmax row_argmin", 1, 1, 7),
    **_each("col_expand_exp_diff row_expand_exp_diff log2 log10", 6, 4),
    **_each("dequantize_rows quantize quantize_rows div_scalar scalar_div", 5, 5),
    **_each("sigmoid silu swish reglu remainder fmod", 12, 10),
    **_each("tanh sinh cosh gelu faster_gelu faster_gelu_v2 swiglu geglu atanh", 18, 14),
    **_each("rms_norm layer_norm group_norm batch_norm normalize", 20, 12),
    **_each("softmax softmax_flash softmax_given softmax_grad log10_softmax", 20, 16),
    **_each("erf erfc sin cos tan asin acos atan asinh acosh power", 60, 30),
    **_each("sort sort_stably top_k", 64, 64),
}


class Banks(NamedTuple):
    """How UB is built. A row of a bank has 32 bytes. Docs."""

    groups: int
    bytes_per_layer: int | None
    """Each such stretch of addresses has its own bank in each group. None: they alternate."""
    ports: int
    """The reads that one group serves in a cycle."""
    write_lag: int = 13
    """The repeats from reading a source to writing its result. Fitted, bank_conflict_ub."""


class GlobalMemory(NamedTuple):
    """What lies between a copy engine and the bytes of GM. Rates are of all cores together."""

    bytes_per_second: float
    """Fitted, data_copy."""
    l2_bytes_per_second: float
    """Fitted, data_copy."""
    l2_bytes: int
    miss_latency: int
    """Of a load, while GM is idle. Fitted, add on one core."""
    requests_in_flight: int
    """Of one engine. A request is the part of a row within one line. Fitted, data_copy."""
    least_cycles: int
    """That an engine spends on an instruction. Fitted, data_copy."""
    straddle_bytes: int
    """What a row costs more if it spans one line more than its length needs. Fitted, data_copy."""
    same_line_cycles: float
    """For each request past L2 to a line that another core is reading. Fitted, data_copy."""
    hit_latency: int = 170
    """mskpp."""
    store_latency: int = 220
    """mskpp has 121 to 278."""
    line_bytes: int = 512
    """Docs."""
    sector_bytes: int = 128
    """The least that L2 fetches. Assumed."""
    row_bytes: int = 12
    """What it costs to open a row, as bytes. Fitted, data_copy."""
    write_back: float = 1.35
    """The time of a byte that L2 writes back, over that of one that it reads. Fitted, add."""
    crowding: float = 3
    """A miss takes this many latencies more at full load, and its square at less. Fitted, add."""


@dataclass(frozen=True)
class Costs:
    """An op occupies its pipe for its throughput, and completes a latency after that."""

    gigahertz: float
    cube_cores: int
    """Each has two vector cores."""
    gm: GlobalMemory
    banks: Banks
    vector_latency: int
    """Fitted, add and bank_conflict_ub."""
    matmul_depth: Mapping[int, int]
    """How far along k a 16x16 block gets in a cycle, by the bytes of an element. Docs."""
    bytes_per_cycle: Mapping[tuple[Space, Space], float]
    """Of one engine. mskpp."""
    vector_ops: Mapping[str, VectorCost] = field(default_factory=lambda: _INSTRUCTIONS | _ROUTINES)
    """Any other takes one cycle for a repeat."""
    converting_bytes_per_cycle: float = 122
    """The most between rows in GM and fractals on the chip. mskpp."""
    other_bytes_per_cycle: float = 128
    on_chip_latency: int = 47
    """This and the next follow from the busy times of the vendor's Matmul sample on one core."""
    matmul_latency: int = 62
    scalar_access: int = 9
    """This and the next two add up to the 34 cycles of an element in the vendor's scalar Add."""
    scalar_op: float = 0.5
    scalar_iteration: int = 1
    scalar_division: int = 10
    """Assumed, as is all that follows but the depths of MTE1 and M and the cache line."""
    launch_microseconds: float = 1.5
    launch_microseconds_per_core: float = 0.03
    issue: int = 1
    sync: int = 2
    flag_latency: int = 8
    barrier_all: int = 20
    queue_depths: Mapping[Pipe, int] = field(default_factory=lambda: {Pipe.MTE1: 32, Pipe.M: 32})
    other_queue_depth: int = 256
    cache_line: int = 64
    cache_lines: int = 512

    def per_cycle(self, per_second: float) -> float:
        return per_second / (self.gigahertz * 1e9)

    def launch(self, cores: int) -> int:
        """The cycles before the first of so many cores starts."""
        microseconds = self.launch_microseconds + cores * self.launch_microseconds_per_core
        return round(microseconds * self.gigahertz * 1e3)


A2_COSTS = Costs(
    gigahertz=1.85,
    cube_cores=24,
    gm=GlobalMemory(
        bytes_per_second=1.43e12,
        l2_bytes_per_second=4.6e12,
        l2_bytes=192 << 20,
        miss_latency=375,
        requests_in_flight=45,
        least_cycles=21,
        straddle_bytes=512,
        same_line_cycles=0.44,
    ),
    banks=Banks(groups=16, bytes_per_layer=64 << 10, ports=1),
    vector_latency=22,
    matmul_depth={1: 32, 2: 16, 4: 4},
    bytes_per_cycle={
        (Space.GM, Space.UB): 50.7,
        (Space.GM, Space.L1): 171,
        (Space.UB, Space.GM): 79.5,
        (Space.UB, Space.UB): 256,
        (Space.L1, Space.L0A): 256,
        (Space.L1, Space.L0B): 128,
        (Space.L1, Space.BIAS): 32,
        (Space.L0C, Space.GM): 134,
    },
)

A5_COSTS = replace(
    A2_COSTS,
    gigahertz=1.65,
    cube_cores=32,
    gm=GlobalMemory(
        bytes_per_second=1.64e12,
        l2_bytes_per_second=4.5e12,
        l2_bytes=128 << 20,
        miss_latency=530,
        requests_in_flight=128,
        least_cycles=39,
        straddle_bytes=40,
        same_line_cycles=0.3,
    ),
    banks=Banks(groups=8, bytes_per_layer=None, ports=2),
    vector_latency=30,
    # Its routines stay in registers, and issue two ops in a cycle. Fitted, quant_group_matmul.
    vector_ops=_INSTRUCTIONS
    | {
        name: e._replace(narrow=max(1, e.narrow / 2), wide=max(1, e.wide / 2))
        for name, e in _ROUTINES.items()
    },
    matmul_depth={1: 32, 2: 16, 4: 1},
    bytes_per_cycle={
        **A2_COSTS.bytes_per_cycle,
        (Space.GM, Space.UB): 61,
        (Space.GM, Space.L1): 121,
        (Space.UB, Space.GM): 47.4,
        (Space.L1, Space.GM): 93,
        (Space.L1, Space.L0B): 256,
        (Space.L0C, Space.GM): 93,
        (Space.L0C, Space.L1): 256,
    },
)
