"""What an instruction costs in the cycle model, while it has the chip to itself."""

from collections.abc import Sequence

from ascendir.dialects.target import Pipe, Space
from ascendir.dialects.target.costs import FRACTAL, Costs
from ascendir.passes.timing.operands import Cost, Operand, Task, Traffic, blocks
from ascendir.passes.timing.transfers import (
    engine_cycles,
    moving_cost,
    rate_of,
    traffic_of,
    transfer_cost,
)
from ascendir.passes.timing.vector import vector_cost

_USUAL_BASE = {"base_m": 128, "base_n": 256}
"""For a product of the library whose tiling is not a constant."""
_KEPT_IN_L1 = 256 << 10
"""A factor that fits into half of L1 is loaded once for all of a core's base blocks."""


def cost_of(task: Task, read: Sequence[Operand], outs: Sequence[Operand], costs: Costs) -> Cost:
    if not any(operand.size for operand in outs or read):
        return Cost(costs.issue, 0)
    # Any operands have a cost, since `aicore` that was written by hand may lack some.
    out = (outs or read)[0]
    if "sparse" in task.options:
        return _table_access(task, read or outs, out, costs)
    match task.pipe:
        case _ if task.operation == "stage":
            return Cost(costs.issue, 0)  # The library's product pays for its loads.
        case pipe if pipe is not Pipe.M and task.operation in ("matmul", "matmul_hold") and read:
            return _library_product(task, read, outs, costs)
        case Pipe.M if task.operation == "matmul_store":
            return Cost(costs.issue, 0)  # The product that it stands for has been paid for.
        case _ if task.operation == "matmul_store":
            return _library_store(out, len(read), costs)
        case Pipe.S:
            return Cost(costs.scalar_access * sum(each.size for each in (*read, *outs)), 0)
        case Pipe.V:
            return vector_cost(task.operation, read, outs or read, costs)
        case Pipe.M:
            *_, rows, cols = 1, *out.sizes
            steps = _product_steps(rows, cols, (read or outs)[-2:][0], costs)
            return Cost(steps, costs.matmul_latency)
        case _:
            return transfer_cost(read, outs, costs)


def _product_steps(rows: int, cols: int, left: Operand, costs: Costs) -> int:
    depth = costs.matmul_depth.get(left.element_bytes, 1)
    return blocks(rows, FRACTAL) * blocks(cols, FRACTAL) * blocks(left.sizes[-1], depth)


def _library_store(result: Operand, place: int, costs: Costs) -> Cost:
    rate = min(costs.bytes_per_cycle[Space.L0C, Space.GM], costs.converting_bytes_per_cycle)
    if result.space is Space.GM:
        return moving_cost(traffic_of(result, place, costs.gm, writes=True), rate, costs.gm)
    return Cost(result.size * result.element_bytes / rate, costs.gm.store_latency)


def _library_product(
    task: Task, read: Sequence[Operand], outs: Sequence[Operand], costs: Costs
) -> Cost:
    """The slowest of loading, multiplying and storing. A base block loads its large factors."""
    gm, left, right = costs.gm, read[-2:][0], read[-1]
    rows, cols = (1, *left.sizes)[-2], right.sizes[-1]
    base_m, base_n = (int(task.options.get(key, size)) for key, size in _USUAL_BASE.items())
    depth = int(task.options.get("load_depth", left.sizes[-1]))
    single_m = max(rows, int(task.options.get("single_m", 0)))
    single_n = max(cols, int(task.options.get("single_n", 0)))
    loads: list[Traffic] = []
    for place, each in enumerate(read):
        is_left = place == len(read) - 2
        times = blocks(cols, base_n) if is_left else blocks(rows, base_m) if each is right else 1
        if is_left or each is right:
            own, other = (single_m, single_n) if is_left else (single_n, single_m)
            if own * left.sizes[-1] * each.element_bytes <= _KEPT_IN_L1:
                times = (cols if is_left else rows) / (other or 1)
        has_rows = len(each.axes) == len(each.sizes) == 2
        is_along_k = has_rows and (each.axes[1][1] == each.element_bytes) == is_left
        row = (depth if is_along_k else base_m if is_left else base_n) * each.element_bytes
        if each.space is not Space.L1 and each.size:
            longest = row if has_rows else None
            loads.append(
                traffic_of(each, place, gm, writes=False, times=times, longest_row=longest)
            )
    store = _library_store(outs[0], len(read), costs) if outs else Cost(0, 0)
    least = max(_product_steps(rows, cols, left, costs), store.occupancy)
    rate = min(costs.bytes_per_cycle[Space.GM, Space.L1], costs.converting_bytes_per_cycle)
    hit = sum(engine_cycles(each, rate, gm.hit_latency, gm) for each in loads)
    miss = sum(engine_cycles(each, rate, gm.miss_latency, gm) for each in loads)
    # Only the first load of a byte can miss.
    first = sum(read[e.operand].size * read[e.operand].element_bytes for e in loads)
    miss = hit + (miss - hit) * min(1, first / (sum(each.size for each in loads) or 1))
    start_up = costs.on_chip_latency + costs.matmul_latency + store.latency
    traffic = (*(e for e in loads if read[e.operand].space is Space.GM), *store.traffic)
    held = start_up * bool(outs)  # A whole product ends before the library starts the next.
    latency = gm.miss_latency + start_up - held
    return Cost(max(least, miss) + held, latency, traffic, max(least, hit) + held)


def _table_access(task: Task, read: Sequence[Operand], out: Operand, costs: Costs) -> Cost:
    """A gather or a scatter names all of a table, and moves only what its tile holds."""
    writes = task.operation == "scatter_table"
    tile = read[0] if writes else out
    if task.pipe is Pipe.S:
        indices = sum(each.size for each in read[1:2])
        return Cost(costs.scalar_access * (2 * tile.size + indices), 0)
    size, requests = tile.size * tile.element_bytes, sum(each.size for each in read[1:2])
    fetched = max(size, requests * costs.gm.sector_bytes)
    traffic = Traffic(len(read) * writes, writes, size, fetched, requests)
    return moving_cost(traffic, rate_of(read[0], out, costs), costs.gm)
