"""The samples of register-level Ascend C, for a5."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from vendor_launches.launch import (
    EXACT,
    F16,
    F32,
    Array,
    Launch,
    Output,
    Sample,
    Tolerance,
    numbered,
    onto_zeros,
    padded,
    uniform,
    whole,
)

_CLOSE, _HALF = Tolerance(1e-4, 1e-4), Tolerance(1e-3, 1e-3)
_SCRIPTED = Tolerance(1e-4, 1e-5, 1e-4)
_Launcher = Callable[[Generator, int], Launch]


def _of_floats(low: float, high: float, formula: Callable[[Array], Array]) -> _Launcher:
    def launch(rng: Generator, _: int) -> Launch:
        x = uniform(rng, low, high, 256)
        return Launch([x, Output(formula(x))], _CLOSE)

    return launch


def _giving(values: Array) -> _Launcher:
    return lambda _, __: Launch([Output(values)], _CLOSE)


def _sums(group: int) -> _Launcher:
    """Each register's sums are at its start, and zeros follow."""
    return _of_floats(1, 2, lambda x: padded(x.reshape(4, -1, group).sum(2), 64))


def _bits(packed: Array) -> Array:
    return np.unpackbits(packed.view(np.uint8), bitorder="little").astype(bool)


def _chosen(is_first: Array, first: Array, second: Array) -> Output:
    values: Array = np.where(is_first, first, second)
    return Output(values)


def _gelu(x: Array) -> Array:
    with np.errstate(over="ignore"):
        return x / (1 + np.exp(-1.595769 * (x + 0.044715 * x * x * x)))


def _softmax(x: Array) -> Array:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def _cast(rng: Generator, scenario: int) -> Launch:
    x = uniform(rng, -100, 100, 256, dtype=F16 if scenario == 1 else F32)
    y: Array = np.floor(x) if scenario == 1 else np.rint(x)
    return Launch([x, Output(y.astype(np.int32 if scenario == 1 else np.int16))])


def _compare(rng: Generator, scenario: int) -> Launch:
    x, y = uniform(rng, -2, 2, 2, 256)
    return Launch([x, y, _chosen(x > (y if scenario == 1 else 0), x, y)], _CLOSE)


def _relayout(rng: Generator, scenario: int) -> Launch:
    if scenario == 1:
        x, y = whole(rng, 0, 1 << 16, 2, 128, dtype=np.uint16)
        return Launch([x, y, *map(Output, np.stack([x, y], 1).reshape(2, -1))])
    x = whole(rng, 0, 1 << 32, 128, dtype=np.uint32)
    return Launch([x, None, Output(x.astype(np.uint16)), None])


def _permute(rng: Generator, _: int) -> Launch:
    x, index = uniform(rng, 0, 1, 128, dtype=F16), whole(rng, 0, 128, 128, dtype=np.uint16)
    return Launch([x, index, Output(x[index])], EXACT)


def _histogram(rng: Generator, _: int) -> Launch:
    x = whole(rng, 0, 256, 256, dtype=np.uint8)
    return Launch([x, Output(np.bincount(x, minlength=256).astype(np.uint16))])


def _merge(rng: Generator, _: int) -> Launch:
    """The largest is the 2 that the lanes beyond the tail keep."""
    return Launch([uniform(rng, -100, -1, 200), Output(np.full(8, 2, F32), defined=1)], _CLOSE)


def _mul(rng: Generator, _: int) -> Launch:
    x, y = uniform(rng, 1, 2, 2, 1024)
    return Launch([x, y, Output(x * y)], _CLOSE, blocks=4)


def _select(rng: Generator, _: int, source: str | None = None) -> Launch:
    (x, y), mask = uniform(rng, 0, 2, 2, 256), whole(rng, 0, 256, 128, dtype=np.uint8)
    return Launch([x, y, mask, _chosen(_bits(mask)[::4], x, y)], _CLOSE, source=source)


def _subnormal(_: Generator, scenario: int) -> Launch:
    """In scenario 2 the sample asks only that no quotient is exact. Its page gives the rule."""
    x = np.resize(np.exp2([-126, -125, -130, -130, -140]), 1024).astype(F32)
    y = np.resize(np.exp2([2, -127, 1, -20, -145]), 1024).astype(F32)

    def kept(values: Array) -> Array:
        return np.where((values < np.finfo(F32).tiny) & (scenario == 2), F32(0), values)

    with np.errstate(divide="ignore", invalid="ignore"):
        z = kept(kept(x) / kept(y))
    return Launch([x, y, Output(z, np.ones_like(z))], EXACT)


def _trait(rng: Generator, _: int) -> Launch:
    x, y = (whole(rng, 1, high, 10240, dtype=np.int64) for high in (1000, 100))
    return Launch([x, y, Output(x // y)])


def _scalars(rng: Generator, _: int) -> Launch:
    x, addends = uniform(rng, 1, 2, 4, 128, dtype=F16), uniform(rng, 1, 5, 16, dtype=F16)
    return Launch([x, addends, Output(x + addends[:4, None])], _HALF)


def _gather(rng: Generator, scenario: int) -> Launch:
    x = uniform(rng, 0, 1, 1024, dtype=F16)
    if scenario == 1:
        index = whole(rng, 0, 1024, 128, dtype=np.uint16)
        return Launch([x, index, Output(x[index])], EXACT)
    blocks = whole(rng, 0, 64, 8, dtype=np.uint32)
    return Launch([x, blocks * 32, Output(x.reshape(-1, 16)[blocks])], EXACT)


def _aligned(rng: Generator, scenario: int) -> Launch:
    x, y = uniform(rng, 0, 1024, 2, 1024, dtype=F16)
    z = x + y
    results = {
        1: padded(z[:-3], 1024),
        4: z.reshape(-1, 32)[:, :16].copy(),
        5: np.repeat(z[::128], 128),
        6: np.repeat(z, 2),
    }
    return Launch([x, y, Output(results.get(scenario, z))], _HALF)


def _masks(rng: Generator, scenario: int) -> Launch:
    source = f"ld_st_reg_mask_scenario_{scenario}.asc"
    if scenario == 2:
        return _select(rng, 0, source)
    x, y = whole(rng, 0, 256, 1024, dtype=np.uint8), np.zeros(1024, np.uint8)
    y[:256], y[256:288] = 2 * _bits(x[:32]), 255
    return Launch([x, Output(y)], source=source)


def _unaligned(rng: Generator, scenario: int) -> Launch:
    if scenario == 1:
        x, y = uniform(rng, -3, 3, 1024), np.zeros(1024, F32)
        y[1:129] = x[1:129]
        return Launch([x, Output(y)], _HALF, entry="ld_st_reg_unalign_kernel<float,1,1,1024,1024>")
    x = whole(rng, 0, 1000, 14, 255, dtype=np.uint16)
    y = padded(x, 256).reshape(14, 16, 16).max(2)
    return Launch([x, Output(y)], blocks=4, entry="ld_st_reg_unalign_kernel<uint16_t,14,4,255,16>")


def _move(rng: Generator, scenario: int) -> Launch:
    source = f"move_reg_scenario_{scenario}.asc"
    if scenario == 1:
        x = whole(rng, 0, 1 << 32, 64, dtype=np.uint32)
        mask = np.packbits(np.repeat(_bits(x[:2]), 4), bitorder="little")
        return Launch([x, Output(mask)], source=source)
    (x, y), mask = uniform(rng, 0, 2, 2, 256), whole(rng, 0, 256, 128, dtype=np.uint8)
    return Launch([x, y, mask, _chosen(_bits(mask[:32]), x, y)], _CLOSE, source=source)


def _scatter(rng: Generator, _: int) -> Launch:
    x, index = uniform(rng, 0, 1, 128, dtype=F16), rng.permutation(128).astype(np.uint16)
    return Launch([x, index, Output(x[np.argsort(index)])], EXACT)


def _sync(rng: Generator, scenario: int) -> Launch:
    x = rng.standard_normal(1024, F32)
    return Launch([x, Output(np.exp(x) if scenario == 1 else _softmax(x))], _CLOSE)


def _add(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -2, 2, 256, 256)
    return Launch([x, Output(x + x)], _SCRIPTED, blocks=4)


def _small_gelu(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -10, 10, 256, 32)
    y = x / (1 + np.exp(-1.595769 * x - 0.071405 * x**3))
    return Launch([x, Output(y)], _SCRIPTED, blocks=2)


def _first_block(formula: Callable[[Array], Array]) -> _Launcher:
    """One of the sample's 64 blocks, which has the left half of 256 rows."""

    def launch(rng: Generator, _: int) -> Launch:
        x = uniform(rng, -10, 10, 256, 8192)
        return Launch([x, onto_zeros(padded(formula(x[:, :4096]), 8192))], _SCRIPTED)

    return launch


def _row_softmax(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -5, 5, 128, 128)
    fields = {"aDim": 128, "lastADim": 0, "rDim": 128, "rDimAlign": 128, "loopCount": 1}
    fields |= {"singleCoreLength": x.size, "singleCoreAlignLength": x.size}
    return Launch([x, Output(_softmax(x))], _SCRIPTED, 1, fields, "softmax_custom<float>")


_COMPUTE, _MOVES = "03_basic_api/02_reg_vector_compute", "03_basic_api/00_data_movement"
_FIRST, _BEST = "00_introduction/04_reg_compute", "05_best_practices/02_reg_compute"
SAMPLES = (
    Sample(f"{_FIRST}/add", _add),
    Sample(f"{_FIRST}/gelu", _small_gelu),
    Sample(f"{_COMPUTE}/abs", _of_floats(-2, 2, np.abs)),
    Sample(f"{_COMPUTE}/arange", _giving(np.arange(256, dtype=F32))),
    numbered(f"{_COMPUTE}/cast", _cast, 1, 2),
    numbered(f"{_COMPUTE}/compare", _compare, 1, 2),
    numbered(f"{_COMPUTE}/data_relayout", _relayout, 1, 2),
    Sample(f"{_COMPUTE}/duplicate", _giving(np.full(256, 3.14, F32))),
    Sample(f"{_COMPUTE}/gather", _permute),
    Sample(f"{_COMPUTE}/histogram", _histogram),
    Sample(f"{_COMPUTE}/mergemode", _merge),
    Sample(f"{_COMPUTE}/mul", _mul),
    Sample(f"{_COMPUTE}/muls", _of_floats(1, 2, lambda x: 2 * x)),
    Sample(f"{_COMPUTE}/reduce", _of_floats(1, 2, lambda x: padded(x.sum(keepdims=True), 8))),
    Sample(f"{_COMPUTE}/reduce_block", _sums(8)),
    Sample(f"{_COMPUTE}/reduce_pair", _sums(2)),
    Sample(f"{_COMPUTE}/select", _select),
    Sample(f"{_COMPUTE}/squeeze", _of_floats(-2, 2, lambda x: x[::4].copy())),
    numbered(f"{_COMPUTE}/subnormal", _subnormal, 1, 2),
    numbered(f"{_COMPUTE}/trait", _trait, 1, 2),
    Sample(f"{_COMPUTE}/truncate", _of_floats(-100, 100, np.floor)),
    Sample(f"{_MOVES}/reg_auxscalar", _scalars),
    numbered(f"{_MOVES}/reg_load_gather", _gather, 1, 2),
    numbered(f"{_MOVES}/reg_load_store_align", _aligned, *range(1, 7)),
    numbered(f"{_MOVES}/reg_load_store_mask", _masks, 1, 2),
    numbered(f"{_MOVES}/reg_load_store_unalign", _unaligned, 1, 2),
    numbered(f"{_MOVES}/reg_move", _move, 1, 2),
    Sample(f"{_MOVES}/reg_store_scatter", _scatter),
    numbered("03_basic_api/05_sync_control/reg_sync", _sync, 1, 2),
    numbered(f"{_BEST}/softmax_high_performance", _row_softmax, *range(6)),
    numbered(f"{_BEST}/gelu_high_performance", _first_block(_gelu), *range(3)),
    numbered(
        f"{_BEST}/gelu_eltwise_high_performance",
        _first_block(lambda x: np.exp(2 - 0.5 * (_gelu(x) + 1) ** 2)),
        *range(4),
    ),
)
