"""What an instruction costs in the cycle model."""

from typing import NamedTuple

from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import FRACTAL, REPEAT_BYTES, Costs
from ascendir.sim.instruction import Instruction, Operands
from ascendir.sim.memory import Region

_BANK_PERIOD = 512


class Cost(NamedTuple):
    occupancy: float
    latency: float
    gm_bytes: int = 0


def cost_of(instruction: Instruction, operands: Operands, costs: Costs) -> Cost:
    read, outs = operands.read, operands.outs
    if not any(region.size for region in outs or read):
        return Cost(costs.issue, 0)
    if "sparse" in instruction.options:
        return _table_access(instruction, read, outs[0], costs)
    match instruction.pipe:
        case Pipe.S if instruction.operation == "matmul":
            return _library_product(read, outs[0], costs)
        case Pipe.S:
            return Cost(costs.scalar_access * sum(each.size for each in (*read, *outs)), 0)
        case Pipe.V:
            return _vector(instruction.operation, read, outs, costs)
        case Pipe.M:
            return Cost(_product_steps(read[-2], outs[0], costs), costs.matmul_latency)
        case _:
            return _transfer((read or outs)[0], (outs or read)[0], costs)


def _blocks(count: int, block: int) -> int:
    return -(-count // block)


def _product_steps(left: Region, result: Region, costs: Costs) -> int:
    rows, cols = result.sizes
    depth = costs.matmul_depth.get(left.layout.dtype.itemsize, 1)
    return _blocks(rows, FRACTAL) * _blocks(cols, FRACTAL) * _blocks(left.sizes[-1], depth)


def _library_product(read: list[Region], result: Region, costs: Costs) -> Cost:
    """The caller waits for the slowest of loading, multiplying and storing, and all start-ups."""
    loaded = sum(each.size * each.layout.dtype.itemsize for each in read)
    stored = result.size * result.layout.dtype.itemsize
    slowest = max(
        loaded / costs.bytes_per_cycle[Space.GM, Space.L1],
        _product_steps(read[-2], result, costs),
        stored / costs.bytes_per_cycle[Space.L0C, Space.GM],
    )
    start_up = costs.load_latency + costs.on_chip_latency + costs.matmul_latency
    return Cost(slowest + start_up + costs.store_latency, 0, loaded + stored)


def _table_access(instruction: Instruction, read: list[Region], out: Region, costs: Costs) -> Cost:
    """A gather or a scatter names all of a table, and moves only what its tile holds."""
    tile = read[0] if instruction.operation == "scatter_table" else out
    if instruction.pipe is Pipe.S:
        return Cost(costs.scalar_access * (2 * tile.size + read[1].size), 0)
    return _transfer(read[0], out, costs, tile)


def _vector(operation: str, read: list[Region], outs: list[Region], costs: Costs) -> Cost:
    if slow := costs.slow_vector_ops.get(operation):
        return Cost(_blocks(outs[0].size, slow.elements_per_cycle), slow.latency)
    repeats = max(map(_repeats, (*read, *outs)))
    # A repeat reads half of the bank groups, so two sources collide unless half a turn apart.
    is_binary = len(read) == 2 and read[0].size == read[1].size and read[0].origin != read[1].origin
    collides = is_binary and (read[0].origin - read[1].origin) % _BANK_PERIOD != REPEAT_BYTES
    return Cost(repeats * (2 if collides else 1), costs.vector_latency)


def _repeats(region: Region) -> int:
    row = region.size if region.is_dense else region.sizes[-1]
    return (
        region.size // row * _blocks(row * region.layout.dtype.itemsize, REPEAT_BYTES) if row else 0
    )


def _transfer(source: Region, dest: Region, costs: Costs, moved: Region | None = None) -> Cost:
    route = source.memory.space, dest.memory.space
    size = (dest if moved is None else moved).size * dest.layout.dtype.itemsize
    occupancy = size / costs.bytes_per_cycle.get(route, costs.other_bytes_per_cycle)
    if Space.GM not in route:
        return Cost(occupancy, costs.on_chip_latency)
    return Cost(
        occupancy, costs.load_latency if route[0] is Space.GM else costs.store_latency, size
    )
