"""The samples of the high-level library on reductions, sorting, layouts and mathematics."""

import math

import numpy as np
from numpy.random import Generator

from vendor_launches.launch import (
    F16,
    F32,
    LOOSE,
    Launch,
    Output,
    Sample,
    Tolerance,
    nz,
    padded,
    uniform,
    whole,
    words,
)
from vendor_launches.networks import SCRATCH

_E4, _E5 = Tolerance(1e-4, 1e-4), Tolerance(1e-5, 1e-5)
_WITH_SCRATCH = {"tmpBufSize": SCRATCH}


def _reduce_max(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -10, 10, 32, 136)
    return Launch([x, Output(x.max(axis=0)), None, words(136, 32, x.size, 136, 0, 1, 1, 0)], _E4)


def _sum(rng: Generator, _: int) -> Launch:
    x = whole(rng, -100, 100, 3, 32, dtype=F32)
    fields = {"inner": 32, "outter": 3, "n": 32, "outInner": 8, **_WITH_SCRATCH}
    return Launch([x, Output(padded(x.sum(axis=1), 8))], _E4, 1, fields)


def _sort(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -6e4, 6e4, 128)
    order = np.argsort(-x).astype(np.uint32)
    indices = np.arange(128, dtype=np.uint32)
    return Launch([x, indices, Output(x[order]), Output(order), None, words(128, SCRATCH)], _E4)


def _top_k(rng: Generator, _: int) -> Launch:
    # A finished row gets the index that is one past its end.
    x, is_finished = uniform(rng, -6e4, 6e4, 2, 32), padded(np.array([False, True]), 32)
    least = padded(x.min(axis=1, keepdims=True), 8)
    places = padded(np.array([[x[0].argmin()], [32]], np.int32), 8)
    library = SCRATCH // 4, 64, 64, 1, 8, 8, 16, 16, 2, 4, 2, 4, 6, 2, 64, 1, 128, *[0] * 11
    tiling = words(*library, 1, 2, 32, 32, SCRATCH, 0)
    indices = np.full(64, 1000, np.int32)
    return Launch([x, indices, is_finished, Output(least), Output(places), None, tiling], _E4)


def _arange(_: Generator, __: int) -> Launch:
    first, step = np.array([[1.234], [5.678]], F32)
    y = first + step * np.arange(104, dtype=F32)
    return Launch([first, step, Output(y), None, words(100)], _E5)


def _dropout(rng: Generator, _: int) -> Launch:
    x, mask = uniform(rng, -100, 100, 4, 256), whole(rng, 1, 255, 4, 32, dtype=np.uint8)
    kept = uniform(rng, 0.1, 1, 1)
    y = x * np.unpackbits(mask, axis=1, bitorder="little") / kept
    return Launch([x, mask, Output(y), None, kept, words(4, 256, 32, SCRATCH)], _E4)


def _select(rng: Generator, _: int) -> Launch:
    x, mask = uniform(rng, -4, 4, 2, 32), whole(rng, 0, 2, 2, 32, dtype=np.uint8)
    y = Output(np.where(mask, F32(1.234), x))
    return Launch([x, mask, y, None, words(1.234, 2, 32, 32, SCRATCH)], _E5)


def _broadcast(rng: Generator, axis: int) -> Launch:
    source, target = ((96, 1), (96, 96)) if axis else ((1, 48), (96, 48))
    x = uniform(rng, -10, 10, *source)
    y = Output(np.broadcast_to(x, target))
    return Launch([x, y, None, words(2, axis, *source, *target)], _E5)


def _fill(rng: Generator, _: int) -> Launch:
    x, y = uniform(rng, -6e4, 6e4, 2, 256)
    return Launch([x, y, Output(x + y)], _E4)


def _pad(rng: Generator, _: int) -> Launch:
    x = uniform(rng, 0, 496, 16, 31)
    # Only the shapes: the other fields plan the vendor's passes over its temporaries.
    tiling = padded(words(16, 31, 16, 31, 16, 31, 31), 30)
    return Launch([x, Output(padded(x, 32, 321)), tiling], _E4)


def _unpad(rng: Generator, _: int) -> Launch:
    x = uniform(rng, 0, 64, 8, 8)
    return Launch([x, Output(x[:, :7]), padded(words(8, 8, 8, 8), 10)], _E4)


def _trans_data(rng: Generator, scenario: int) -> Launch:
    plain = uniform(rng, -100, 100, 16, 16, 15, dtype=F16)
    tiled = plain.transpose(2, 0, 1) if scenario <= 2 else plain.transpose(0, 2, 1)
    x, y = (plain, tiled) if scenario % 2 else (tiled, plain)
    return Launch([x, Output(y)], _E4, 1, {"n": 16, "c": 16, "d": 1, "h": 3, "w": 5})


def _transpose(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -1000, 1000, 2, 64, 32, dtype=F16)
    library = 16, 1, 2, 32, 64, 2, 256, 16, 1024, 4, 0, 2048, 4096, 64, 32, 4096, 0, 0
    tiled, tiling = np.stack([nz(each) for each in x]), words(1, 2, 64, 32, *library)
    return Launch([tiled, Output(x.swapaxes(0, 1)), tiling], Tolerance(1e-4, 1e-5, 1e-4))


def _acosh(rng: Generator, _: int) -> Launch:
    x = uniform(rng, 1, 1000, 16)
    return Launch([x, Output(np.arccosh(x))], _E4, 1, _WITH_SCRATCH)


def _axpy(rng: Generator, _: int) -> Launch:
    x = uniform(rng, 1, 100, 512, dtype=F16)
    return Launch([x, Output(2 * x.astype(F32))], LOOSE, 8, _WITH_SCRATCH)


def _ceil(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -math.pi, math.pi, 8)
    return Launch([x, Output(np.ceil(x))], _E4, 1, {"tmpSize": SCRATCH})


def _clamp(rng: Generator, is_max: int) -> Launch:
    x = uniform(rng, -65536, 65535, 256)
    y = np.minimum(x, 10) if is_max else np.maximum(x, 10)
    return Launch([x, Output(y)], _E4, 1, {"srcSize": 256, **_WITH_SCRATCH})


def _cumsum(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -10, 10, 32, 160)
    y = x.cumsum(axis=0)
    return Launch([x, Output(y), Output(y[-1]), words(32, 160)], _E5, 1, _WITH_SCRATCH)


def _erf(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -4, 4, 12288)
    y = np.array([math.erf(each) for each in x], F32)
    return Launch([x, Output(y)], _E4, 8, {"totalLength": x.size, "tileNum": 8})


def _exp(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -10, 10, 8192)
    return Launch([x, Output(np.exp(x))], _E4, 1, _WITH_SCRATCH)


def _fmod(rng: Generator, _: int) -> Launch:
    x, y = uniform(rng, -10, 10, 159), uniform(rng, -1, 1, 159)
    return Launch([x, y, Output(np.fmod(x, y))], _E4, 1, _WITH_SCRATCH)


def _frac(rng: Generator, _: int) -> Launch:
    # The sample's x - floor(x) is not what `Frac` documents for a negative fraction.
    x = uniform(rng, 0, 1000, 4096)
    return Launch([x, Output(x - np.floor(x))], _E4, 1, _WITH_SCRATCH)


def _log(rng: Generator, _: int) -> Launch:
    x = uniform(rng, 0, 9999, 8 * 2048)
    return Launch([x, Output(np.log(x))], _E4, 8, {"totalLength": x.size, "tileNum": 8})


def _power(rng: Generator, scenario: int) -> Launch:
    base, exponent = uniform(rng, 0, 10, 16), uniform(rng, -10, 10, 16)
    y = (base[0] if scenario == 2 else base) ** (exponent[0] if scenario == 1 else exponent)
    return Launch([base, exponent, Output(y)], _E4, 1, {"srcSize": 16, **_WITH_SCRATCH})


def _xor(rng: Generator, _: int) -> Launch:
    x, y = whole(rng, -1000, 1000, 2, 1024, dtype=np.int16)
    return Launch([x, y, Output(x ^ y)], _E4, 1, _WITH_SCRATCH)


_LAYOUTS = "04_advanced_api/08_transpose"
_MATH = "04_advanced_api/10_math"

SAMPLES = (
    Sample("04_advanced_api/04_reduce/reducemax", _reduce_max),
    Sample("04_advanced_api/04_reduce/sum", _sum),
    Sample("04_advanced_api/05_sort/sort", _sort),
    Sample("04_advanced_api/05_sort/topk", _top_k),
    Sample("04_advanced_api/06_index/arange", _arange),
    Sample("04_advanced_api/07_filter/dropout", _dropout),
    Sample("04_advanced_api/07_filter/select", _select),
    Sample(f"{_LAYOUTS}/broadcast", _broadcast, (0, 1)),
    Sample(f"{_LAYOUTS}/fill", _fill),
    Sample(f"{_LAYOUTS}/pad", _pad),
    Sample(f"{_LAYOUTS}/transdata", _trans_data, (1, 2, 3, 4), "SCENARIO"),
    Sample(f"{_LAYOUTS}/transpose", _transpose),
    Sample(f"{_LAYOUTS}/unpad", _unpad),
    Sample(f"{_MATH}/acosh", _acosh),
    Sample(f"{_MATH}/axpy_half_float", _axpy),
    Sample(f"{_MATH}/ceil", _ceil),
    Sample(f"{_MATH}/clampmin", _clamp, (0, 1), "SCENARIO"),
    Sample(f"{_MATH}/cumsum", _cumsum),
    Sample(f"{_MATH}/erf", _erf),
    Sample(f"{_MATH}/exp", _exp),
    Sample(f"{_MATH}/fmod", _fmod),
    Sample(f"{_MATH}/frac", _frac),
    Sample(f"{_MATH}/log", _log),
    Sample(f"{_MATH}/power", _power, (0, 1, 2), "SCENARIO"),
    Sample(f"{_MATH}/xor", _xor),
)
