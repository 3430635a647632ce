"""What an instruction costs in the cycle model."""

from collections.abc import Container, Sequence
from typing import NamedTuple, Protocol

from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import BANK_PERIOD, FRACTAL, REPEAT_BYTES, Costs


class Operand(Protocol):
    """A view, as far as its cost goes. `size` counts elements, and `origin` is an address."""

    @property
    def space(self) -> Space: ...
    @property
    def element_bytes(self) -> int: ...
    @property
    def sizes(self) -> Sequence[int]: ...
    @property
    def size(self) -> int: ...
    @property
    def origin(self) -> int: ...
    @property
    def is_dense(self) -> bool: ...


class Task(Protocol):
    @property
    def pipe(self) -> Pipe: ...
    @property
    def operation(self) -> str: ...
    @property
    def options(self) -> Container[str]: ...


class Cost(NamedTuple):
    occupancy: float
    latency: float
    gm_bytes: int = 0


def cost_of(
    instruction: Task, read: Sequence[Operand], outs: Sequence[Operand], costs: Costs
) -> Cost:
    if not any(operand.size for operand in outs or read):
        return Cost(costs.issue, 0)
    # Any operands have a cost, since `aicore` that was written by hand may lack some.
    source, out = (read or outs)[0], (outs or read)[0]
    if "sparse" in instruction.options:
        return _table_access(instruction, read or outs, out, costs)
    match instruction.pipe:
        case _ if instruction.operation == "stage":
            return Cost(costs.issue, 0)  # The library's product pays for its loads.
        case pipe if pipe is not Pipe.M and instruction.operation == "matmul":
            return _library_product(read or outs, out, costs)
        case _ if instruction.operation == "matmul_hold":
            return _held_product(read or outs, costs)
        case Pipe.M if instruction.operation == "matmul_store":
            return Cost(costs.issue, 0)  # The product that it stands for has been paid for.
        case _ if instruction.operation == "matmul_store":
            size = out.size * out.element_bytes
            occupancy = size / costs.bytes_per_cycle[Space.L0C, Space.GM]
            return Cost(occupancy, costs.store_latency, 0 if out.space is Space.L1 else size)
        case Pipe.S:
            return Cost(costs.scalar_access * sum(each.size for each in (*read, *outs)), 0)
        case Pipe.V:
            return _vector(instruction.operation, read, outs or read, costs)
        case Pipe.M:
            return Cost(_product_steps(read or outs, out, costs), costs.matmul_latency)
        case _:
            return _transfer(source, out, costs)


def _blocks(count: int, block: int) -> int:
    return -(-count // block)


def _product_steps(read: Sequence[Operand], result: Operand, costs: Costs) -> int:
    left, (*_, rows, cols) = read[-2:][0], (1, *result.sizes)
    depth = costs.matmul_depth.get(left.element_bytes, 1)
    return _blocks(rows, FRACTAL) * _blocks(cols, FRACTAL) * _blocks(left.sizes[-1], depth)


def _library_product(read: Sequence[Operand], result: Operand, costs: Costs) -> Cost:
    """The slowest of loading, multiplying and storing, and all start-ups."""
    loaded = sum(each.size * each.element_bytes for each in read)
    stored = result.size * result.element_bytes
    slowest = max(
        loaded / costs.bytes_per_cycle[Space.GM, Space.L1],
        _product_steps(read, result, costs),
        stored / costs.bytes_per_cycle[Space.L0C, Space.GM],
    )
    start_up = costs.load_latency + costs.on_chip_latency + costs.matmul_latency
    return Cost(slowest + start_up + costs.store_latency, 0, loaded + stored)


def _held_product(read: Sequence[Operand], costs: Costs) -> Cost:
    """The slower of loading and multiplying."""
    loaded = sum(each.size * each.element_bytes for each in read if each.space is not Space.L1)
    left, right = read[-2:][0], read[-1]
    steps = _blocks(left.sizes[0], FRACTAL) * _blocks(right.sizes[-1], FRACTAL)
    steps *= _blocks(left.sizes[-1], costs.matmul_depth.get(left.element_bytes, 1))
    slower = max(loaded / costs.bytes_per_cycle[Space.GM, Space.L1], steps)
    start_up = costs.load_latency + costs.on_chip_latency + costs.matmul_latency
    return Cost(slower, start_up, loaded)


def _table_access(instruction: Task, read: Sequence[Operand], out: Operand, costs: Costs) -> Cost:
    """A gather or a scatter names all of a table, and moves only what its tile holds."""
    tile = read[0] if instruction.operation == "scatter_table" else out
    if instruction.pipe is Pipe.S:
        indices = sum(each.size for each in read[1:2])
        return Cost(costs.scalar_access * (2 * tile.size + indices), 0)
    return _transfer(read[0], out, costs, tile)


def _vector(operation: str, read: Sequence[Operand], outs: Sequence[Operand], costs: Costs) -> Cost:
    if slow := costs.slow_vector_ops.get(operation):
        return Cost(_blocks(outs[0].size, slow.elements_per_cycle), slow.latency)
    repeats = max(map(_repeats, (*read, *outs)))
    # A repeat reads half of the bank groups, so two sources collide unless half a turn apart.
    is_binary = len(read) == 2 and read[0].size == read[1].size and read[0].origin != read[1].origin
    collides = is_binary and (read[0].origin - read[1].origin) % BANK_PERIOD != REPEAT_BYTES
    return Cost(repeats * (2 if collides else 1), costs.vector_latency)


def _repeats(operand: Operand) -> int:
    row = operand.size if operand.is_dense else operand.sizes[-1]
    return operand.size // row * _blocks(row * operand.element_bytes, REPEAT_BYTES) if row else 0


def _transfer(source: Operand, dest: Operand, costs: Costs, moved: Operand | None = None) -> Cost:
    route = source.space, dest.space
    size = (dest if moved is None else moved).size * dest.element_bytes
    occupancy = size / costs.bytes_per_cycle.get(route, costs.other_bytes_per_cycle)
    if Space.GM not in route:
        return Cost(occupancy, costs.on_chip_latency)
    return Cost(
        occupancy, costs.load_latency if route[0] is Space.GM else costs.store_latency, size
    )
