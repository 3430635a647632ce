"""Launches of the public kernels, each with the result of its sample's formula in numpy.

The samples of asc-devkit have the sizes of their host code. The others take any shape, so theirs
are chosen to give several tiles, mostly with a short last one. The tiling fields are those that
the operator's host function computes for that shape with 48 vector cores and a UB of 192 KiB.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

_CORES = 48


@dataclass(frozen=True)
class Launch:
    args: Mapping[str, Array | int | float]
    expect: Mapping[str, Array]
    blocks: int = 1
    entry: str | None = None
    tiling_key: int | None = None


def _uniform(rng: Generator, bound: float, *shape: int, dtype: DTypeLike = np.float32) -> Array:
    return rng.uniform(-bound, bound, shape).astype(dtype)


def _ceil_div(count: int, divisor: int) -> int:
    return -(-count // divisor)


def _tiles(count: int, tile: int) -> tuple[int, int]:
    """How many tiles hold `count` elements, and the length of the last."""
    return _ceil_div(count, tile), (count - 1) % tile + 1


def _add(rng: Generator, **scalars: int) -> Launch:
    x, y = _uniform(rng, 10, 2, 8 * 2048)
    return Launch({"x": x, "y": y, **scalars}, {"z": x + y}, blocks=8)


def _tiled_add(rng: Generator) -> Launch:
    x, y = _uniform(rng, 8, 2, 256_000, dtype=np.float16)
    args = {"x": x, "y": y, "blockLength": 32_000, "tileNum": 10}
    return Launch(args, {"z": x + y}, blocks=8, entry="add_custom<MainTileOnlyTiling>")


def _brcb(rng: Generator) -> Launch:
    x = rng.integers(0, 1 << 16, 16, dtype=np.uint16)
    return Launch({"x": x}, {"y": np.repeat(x, 16)})


def _duplicate(rng: Generator) -> Launch:
    x = _uniform(rng, 10, 256, dtype=np.float16)
    return Launch({"x": x}, {"y": np.full_like(x, 18)})


def _bf16_add(rng: Generator) -> Launch:
    # A float32 whose low half is zero is exact in bf16.
    x, y = (_uniform(rng, 50, 2, 2048).view(np.uint32) >> 16 << 16).view(np.float32)
    return Launch({"x": x, "y": y}, {"z": x + y})


def _triple(rng: Generator) -> Launch:
    x = _uniform(rng, 10, 128)
    return Launch({"x": x}, {"z": 3 * x})


def _sigmoid(rng: Generator) -> Launch:
    x = _uniform(rng, 10, 1024)
    args = {"srcGm": x, "srcSize": x.size, "calCount": x.size, "tmpBufSize": 256}
    return Launch(args, {"dstGm": 1 / (1 + np.exp(-x))})


def _reducemax(rng: Generator) -> Launch:
    x = _uniform(rng, 10, 32, 136)
    tiling = np.array([136, 32, x.size, 136, 0, 1, 1, 0], np.uint32)
    return Launch({"src_gm": x, "tiling": tiling}, {"dst_gm": x.max(axis=0)})


def _select(rng: Generator) -> Launch:
    x, mask = _uniform(rng, 4, 2, 32), rng.integers(0, 2, (2, 32), dtype=np.uint8)
    scalar = np.float32(1.234)
    tiling = np.array([scalar.view(np.uint32), 2, 32, 32, 1024], np.uint32)
    args = {"srcGm": x, "maskGm": mask, "tiling": tiling}
    return Launch(args, {"dstGm": np.where(mask, scalar, x)})


def _log(rng: Generator) -> Launch:
    x = rng.uniform(0, 9999, 8 * 2048).astype(np.float32)
    return Launch({"x": x, "totalLength": x.size, "tileNum": 8}, {"y": np.log(x)}, blocks=8)


def _even_split(count: int, tile: int, unit: int = 1) -> dict[str, int]:
    """Every core but the last takes the same multiple of `unit` elements."""
    share = _ceil_div(count, _CORES * unit) * unit
    return {"totalNum": count, "blockFactor": share, "ubFactor": tile}


def _uneven_split(count: int, tile: int, unit: int) -> dict[str, int]:
    """The first cores take `unit` elements more than the rest."""
    units, big_cores = divmod(_ceil_div(count, unit), _CORES)
    fields = {"tailBlockNum": big_cores, "tileDataNum": tile}
    for size, share in ("small", units * unit), ("big", (units + 1) * unit):
        fields[f"{size}CoreDataNum"] = share
        fields[f"final{size.title()}TileNum"], fields[f"{size}TailDataNum"] = _tiles(share, tile)
    return fields


def _atan_grad(rng: Generator) -> Launch:
    x, dy = _uniform(rng, 4, 2, 800_003)
    args = {"x": x, "dy": dy, **_even_split(x.size, tile=7008, unit=32)}
    return Launch(args, {"dx": dy / (1 + x * x)}, _CORES, "atan_grad<float, 1>")


def _cosh(rng: Generator) -> Launch:
    x = _uniform(rng, 8, 600_003, dtype=np.float16)
    args = {"self": x, **_even_split(x.size, tile=4896)}
    return Launch(args, {"out": np.cosh(x)}, _CORES, "cosh_v2<half, 1>")


def _sinh(rng: Generator) -> Launch:
    x = _uniform(rng, 8, 900_003)
    args = {"x": x, **_even_split(x.size, tile=8192)}
    return Launch(args, {"y": np.sinh(x)}, _CORES, "sinh_v2<0>")


def _floor(rng: Generator) -> Launch:
    x = _uniform(rng, 100, 6500 * 256, dtype=np.float16)
    args = {"x": x, **_uneven_split(x.size, tile=16384, unit=256)}
    return Launch(args, {"y": np.floor(x)}, _CORES, "floor<0>")


def _div(rng: Generator) -> Launch:
    x, y = _uniform(rng, 10, 2, 500_000)
    args = {"x": x, "y": y, **_uneven_split(x.size, tile=4912, unit=8)}
    return Launch(args, {"z": x / y}, _CORES, "div_v2<0>")


def _axpy(rng: Generator) -> Launch:
    (x1, x2), alpha = _uniform(rng, 10, 2, 13_000 * 64), _uniform(rng, 2, 1)
    args = {"x1": x1, "x2": x2, "alpha": alpha, **_uneven_split(x1.size, tile=8192, unit=64)}
    return Launch(args, {"y": x1 + alpha * x2}, _CORES, "axpy_v2<0>")


def _equal(rng: Generator) -> Launch:
    x1, x2 = rng.integers(-2, 2, (2, 50_000 * 32)).astype(np.float16)
    fields = _uneven_split(x1.size, tile=16384, unit=32)
    for size in "small", "big":
        whole_repeats = _ceil_div(fields[f"{size}TailDataNum"], 128) * 128
        fields[f"{size}processDataNum_computes"] = fields["tileDataNum"]
        fields[f"tail{size}processDataNum_computes"] = whole_repeats
    expect = {"y": (x1 == x2).astype(np.int8)}
    return Launch({"x1": x1, "x2": x2, **fields}, expect, _CORES, "equal<0>")


def _clip(rng: Generator) -> Launch:
    x, (low, high) = _uniform(rng, 10, 800_000), np.array([[-3], [5]], np.float32)
    fields = _uneven_split(x.size, tile=8192, unit=8)
    fields["ubPartDataNum"] = fields.pop("tileDataNum")
    for size in "small", "big":
        fields[f"{size}CoreLoopNum"] = fields.pop(f"final{size.title()}TileNum")
        fields[f"{size}CoreTailDataNum"] = fields.pop(f"{size}TailDataNum")
    args = {"x": x, "clip_value_min": low, "clip_value_max": high, **fields}
    return Launch(args, {"y": np.clip(x, low, high)}, _CORES, "clip_by_value_v2<1>", tiling_key=1)


def _zeros_like(_: Generator) -> Launch:
    y = np.zeros(1_700_003, np.uint32)
    units, big_cores = divmod(_ceil_div(y.nbytes, 32), _CORES)
    args = {"totalBytes": y.nbytes, "perCoreBytes": 32 * units, "tailCoreNum": big_cores}
    args |= {"tileBytes": 65536, "usedCoreNum": _CORES}
    return Launch(args, {"y": y}, _CORES, "zeros_like<4>")


def _ger(rng: Generator) -> Launch:
    x, y, a = _uniform(rng, 2, 50), _uniform(rng, 2, 10_000), _uniform(rng, 2, 50, 10_000)
    rows = {"smallCoreRows": 1, "bigCoreRows": 2, "tailRowNum": 2}
    columns = {"n": y.size, "tileDataNum": 4915, "tileNums": 3, "tailTileDataNum": 170}
    args = {"x": x, "y": y, "A": a, "alpha": 0.5, **rows, **columns}
    return Launch(args, {"z": a + 0.5 * np.outer(x, y)}, _CORES, "ger_v2<0>")


def _strided_slice(rng: Generator) -> Launch:
    # The kernel reads whole tiles, so a short last one would take it past the end of x.
    x = _uniform(rng, 10, _CORES * 30, 256)
    fields = {"rows": len(x), "cols": 256, "baseRowsPerCore": 30, "bigTotalRows": 31, "tailRows": 0}
    fields |= {"tileRows": 10, "finalSmallTileNum": 3, "smallTailRows": 10}
    fields |= {"finalBigTileNum": 4, "bigTailRows": 1}
    fields |= {"start1": 5, "end1": 1400, "stride1": 3, "start2": 1, "end2": 200, "stride2": 4}
    return Launch({"x": x, **fields}, {"z": x[5:1400:3, 1:200:4]}, _CORES, "strided_slice<0>")


def _is_finite(rng: Generator) -> Launch:
    # The kernel reads the bits of each half, so that is the type of its buffer.
    bits = rng.integers(-(1 << 15), 1 << 15, 900_003, dtype=np.int16)
    units, big_cores = divmod(bits.size // 32, _CORES)
    fields = {"needCoreNum": _CORES, "perCoreDataCount": 32 * units, "tailDataCoreNum": big_cores}
    # The host rounds usableUbSize by the size of a toolkit type, so this value is only a legal one.
    fields |= {"lastCoreDataCount": 32 * units + bits.size % 32, "usableUbSize": 15872}
    expect = {"y": np.isfinite(bits.view(np.float16)).astype(np.uint8)}
    return Launch({"x": bits, **fields}, expect, _CORES, "is_finite<20, 10>")


def _shrink(rng: Generator, adapters: Array, entry: str, lookup: Mapping[str, Any]) -> Launch:
    """Each token is multiplied by the matrix of its adapter."""
    rank, hidden, scale = 16, 512, 0.5
    x = _uniform(rng, 1, adapters.size, hidden, dtype=np.float16)
    weight = _uniform(rng, 1, 4, rank, hidden, dtype=np.float16)
    y = scale * (weight[adapters].astype(np.float64) * x[:, None]).sum(axis=2)
    args = {"x": x, "weight": weight, "batchSize": adapters.size, "numTokensPerCore": 3}
    args |= {"inputHiddenDim": hidden, "maxLoRARank": rank, "scale": scale, **lookup}
    return Launch(args, {"y": y.astype(np.float32)}, _ceil_div(adapters.size, 3), entry)


def _bgmv_shrink(rng: Generator) -> Launch:
    adapters = rng.integers(0, 4, 8)
    return _shrink(rng, adapters, "bgmv_shrink_half", {"indices": adapters, "indicesSize": 8})


def _sgmv_shrink(rng: Generator) -> Launch:
    adapters, lengths = np.array([2, 0, 3]), np.array([4, 1, 3])
    lookup = {"loraIndices": adapters, "loraIndicesSize": 3, "seqLen": lengths, "seqLenSize": 3}
    return _shrink(rng, np.repeat(adapters, lengths), "sgmv_shrink_half", lookup)


def _relu(rng: Generator) -> Launch:
    x = _uniform(rng, 4, 70 * 12288 + 1000)
    args = {"totalLength": x.size, "tileLength": 12288, "fullTilesPerBlock": 70, "hasTail": 1}
    return Launch({"x": x, **args}, {"y": np.maximum(x, 0)}, blocks=32)


def _tanh(rng: Generator) -> Launch:
    x = _uniform(rng, 4, _CORES * 20_000)
    args = {"x": x, "totalLength": x.size, "tileSize": 8192, "tmpSizeBytes": 17408}
    return Launch(args, {"y": np.tanh(x)}, _CORES)


def _gelu(rng: Generator) -> Launch:
    x = _uniform(rng, 4, 50 * 8192 + 1000)
    y = x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3)))
    args = {"totalLength": x.size, "tileLength": 8192, "tiles": 51, "tanhTmpBytes": 16384}
    return Launch({"x": x, **args}, {"y": y}, blocks=24)


def _cumsum_exclusive(rng: Generator) -> Launch:
    x = rng.random((2, 4200), np.float32)
    args = {"x": x, "rows": 2, "cols": 4200, "totalElems": x.size, "rowsPerCore": 1}
    return Launch(args, {"y": x.cumsum(axis=1) - x}, blocks=16)


def _cross_entropy(rng: Generator) -> Launch:
    logits, target = _uniform(rng, 4, 8, 5000), rng.integers(0, 5000, 8, dtype=np.int32)
    losses = np.log(np.exp(logits).sum(axis=1)) - logits[np.arange(8), target]
    args = {"N": 8, "C": 5000, "tileC": 2048, "tilesPerRow": 3, "invN": 1 / 8}
    return Launch({"predict": logits, "target": target, **args}, {"y": losses.mean(keepdims=True)})


def _triplet_margin(rng: Generator) -> Launch:
    (anchor, positive, negative), margin = _uniform(rng, 1, 3, 8, 8192), np.ones(1, np.float32)
    near, far = (np.linalg.norm(anchor - other, axis=1) for other in (positive, negative))
    inputs = {"anchor": anchor, "positive": positive, "negative": negative, "margin": margin}
    fields = {"batchSize": 8, "featSize": 8192, "featTile": 4096, "featTileNum": 2}
    args = {**inputs, **fields, "featLast": 4096, "invBatch": 1 / 8}
    return Launch(args, {"y": np.maximum(near - far + margin, 0).mean(keepdims=True)})


LAUNCHES: Mapping[str, Callable[[Generator], Launch]] = {
    "add_tpipe_tque": partial(_add, totalLength=8 * 2048),
    "ge_torchair": _add,
    "vector_tiling_strategy": _tiled_add,
    "basic_compile": _add,
    "separate_compile": _add,
    "dynamic_library_compile": _add,
    "static_library_compile": _add,
    "brcb": _brcb,
    "duplicate": _duplicate,
    "tmp_buffer": _bf16_add,
    "tpipe_reuse": _triple,
    "sigmoid": _sigmoid,
    "reducemax": _reducemax,
    "select": _select,
    "log": _log,
    "clip_by_value_v2": _clip,
    "strided_slice": _strided_slice,
    "zeros_like": _zeros_like,
    "atan_grad": _atan_grad,
    "axpy_v2": _axpy,
    "cosh_v2": _cosh,
    "div_v2": _div,
    "equal": _equal,
    "floor": _floor,
    "ger_v2": _ger,
    "sinh_v2": _sinh,
    "is_finite": _is_finite,
    "bgmv_shrink": _bgmv_shrink,
    "sgmv_shrink": _sgmv_shrink,
    "cross_entropy_loss": _cross_entropy,
    "cumsum_exclusive": _cumsum_exclusive,
    "min_gpt_new_gelu": _gelu,
    "relu": _relu,
    "tanh": _tanh,
    "triplet_margin_loss": _triplet_margin,
}
"""By the kernel's name in public_kernels.toml."""
