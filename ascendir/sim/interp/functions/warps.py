"""What the threads of a warp tell each other."""

import numpy as np

from ascendir.dialects.aicore.functions import WARP
from ascendir.sim.operations.call import Array

_REDUCTIONS = {"reduce_add": np.add, "reduce_max": np.maximum, "reduce_min": np.minimum}
WARP_OPERATIONS = frozenset(("ballot", "shfl", "shfl_up", "shfl_down", "shfl_xor", *_REDUCTIONS))


def across_warp(name: str, is_active: Array, value: Array, *rest: Array) -> Array:
    threads = np.arange(len(is_active))
    value, (warp, lane) = np.broadcast_to(value, threads.shape), np.divmod(threads, WARP)
    if name == "ballot":
        value, name = (value != 0).astype(np.int64) << lane, "reduce_add"
    if combine := _REDUCTIONS.get(name):
        busy, firsts = np.unique(warp[is_active], return_index=True)
        results = np.zeros(warp[-1] + 1, value.dtype)
        results[busy] = combine.reduceat(value[is_active], firsts)
        return results[warp]
    other, width = rest
    own = lane % width
    wanted = {
        "shfl": other % width,
        "shfl_up": own - other,
        "shfl_down": own + other,
        "shfl_xor": own ^ other,
    }[name]
    # A thread whose partner lies outside its group keeps its own value.
    source = threads - own + np.where((wanted >= 0) & (wanted < width), wanted, own)
    return value[np.where(source < len(threads), source, threads)]
