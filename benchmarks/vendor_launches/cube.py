"""The samples of the basic API on the cube."""

import numpy as np
from ml_dtypes import bfloat16
from numpy.random import Generator
from numpy.typing import DTypeLike

from vendor_launches.launch import (
    F16,
    F32,
    LOOSE,
    MILLI,
    Array,
    Launch,
    Output,
    Sample,
    Tolerance,
    leaky,
    nibbles,
    numbered,
    nz,
    product,
    uniform,
    whole,
)

_SIGNED = 1 << 46
_DOUBLING = np.full(256, int(F32(2).view(np.uint32)) | _SIGNED, np.uint64)
"""Quantization parameters that scale each column by 2."""


def _operands(
    rng: Generator, low: int, high: int, m: int, k: int, n: int, dtype: DTypeLike = F16
) -> tuple[Array, Array]:
    if np.dtype(dtype).kind == "i":
        return whole(rng, low, high, m, k, dtype=dtype), whole(rng, low, high, k, n, dtype=dtype)
    return uniform(rng, low, high, m, k, dtype=dtype), uniform(rng, low, high, k, n, dtype=dtype)


def _in_rounds(a: Array, rounds: int) -> Array:
    """Each round's columns are stored together."""
    return nz(a, a.shape[1] // rounds)


def _doubled_bytes(c: Array) -> Array:
    return np.rint(2 * c).clip(-128, 127).astype(np.int8)


def _first_matmul(rng: Generator, _: int) -> Launch:
    a, b = (each.astype(F16) for each in _operands(rng, -10, 10, 256, 64, 256, np.int8))
    return Launch([a, b, Output(product(a, b).astype(F16))], blocks=2)


def _first_fusion(rng: Generator, _: int) -> Launch:
    a, b = (each.astype(F16) for each in _operands(rng, -10, 10, 512, 128, 128, np.int8))
    return Launch([a, b, Output(leaky(product(a, b).astype(F16)))], blocks=2)


def _to_l1(rng: Generator, scenario: int) -> Launch:
    (a, b), bias = _operands(rng, -1, 3, 128, 128, 256), uniform(rng, -1, 3, 256)
    c = product(a, b)
    match scenario:
        case 1:
            return Launch([nz(a), nz(b), Output(c)])
        case 2:
            return Launch([a, b, Output(c)])
        case 4:
            return Launch([a, b, Output(c + bias), bias])
        case _:
            return Launch([a, b, Output(_doubled_bytes(c)), None, _DOUBLING])


def _from_l0c(rng: Generator, scenario: int) -> Launch:
    a, b = _operands(rng, -3, 3, 128, 128, 256, F16 if scenario in (3, 4) else np.int8)
    c = np.maximum(product(a, b), 0) if scenario in (1, 4, 6) else product(a, b)
    c = (2 * c).astype(F16) if scenario <= 2 else _doubled_bytes(c)
    stored = nz(c, 32 // c.itemsize) if scenario in (2, 3, 6) else c
    return Launch([_in_rounds(a, 2), b, Output(stored), _DOUBLING])


def _fixpipe(rng: Generator, scenario: int) -> Launch:
    a, b = _operands(rng, -1, 3, 128, 128, 256)
    c = product(a, b)
    quantized = _doubled_bytes(c)
    stored = {1: nz(c), 2: c, 4: quantized, 5: quantized, 6: np.maximum(c, 0), 7: nz(c, 8)}
    return Launch([_in_rounds(a, 2), b, Output(stored[scenario]), _DOUBLING])


def _fixpipe_to_l1(rng: Generator, scenario: int) -> Launch:
    a, b = _operands(rng, -2, 2, 128, 128, 128)
    c = np.maximum(product(a, b), 0) if scenario == 4 else product(a, b)
    c = _doubled_bytes(c) if scenario in (2, 3) else c.astype(F16)
    return Launch([_in_rounds(a, 2), b, Output(nz(c, 32 // c.itemsize)), None, _DOUBLING], MILLI)


def _batch(rng: Generator, _: int) -> Launch:
    a, b = uniform(rng, 1, 10, 4, 30, 40), uniform(rng, 1, 10, 4, 40, 70)
    return Launch([a, b, Output(a @ b)], Tolerance(1e-4, 1e-6, 1e-4))


def _mmad(rng: Generator, scenario: int) -> Launch:
    dtype = {1: np.int8, 2: bfloat16, 3: F32, 4: np.int8}[scenario]
    a, b = _operands(rng, 1, 7 if scenario == 4 else 10, 30, 70, 40, dtype)
    c = product(a, b)
    bias = uniform(rng, 1, 10, 40, dtype=c.dtype)
    match scenario:
        case 1:
            return Launch([a, b, bias, Output(c + bias)])
        case 2:
            return Launch([a, b.T, None, Output(2 * c)])
        case 3:
            return Launch([a.T, b.T, bias, Output(c + bias)])
        case _:
            return Launch([nibbles(a), nibbles(b.T), None, Output(c)])


def _loads(rng: Generator, scenario: int) -> Launch:
    dtype = np.int8 if scenario <= 5 else F16 if scenario <= 10 else F32
    a, b = _operands(rng, *((-8, 8) if scenario <= 2 else (1, 10)), 40, 70, 50, dtype)
    c = Output(product(a, b))
    if scenario <= 2:
        return Launch([nibbles(a), nibbles(b.T if scenario == 1 else b), c])
    return Launch([a, b.T, c] if scenario in (3, 4, 6, 7, 11, 12) else [a.T, b, c])


def _loads_3d(rng: Generator, scenario: int) -> Launch:
    dtype = F16 if scenario <= 2 else F32 if scenario <= 4 else np.int8
    a, b = _operands(rng, 1, 10, 30, 40, 70, dtype)
    return Launch([a if scenario % 2 else a.T, b.T if scenario == 5 else b, Output(product(a, b))])


def _gemv(rng: Generator, _: int) -> Launch:
    a, b = _operands(rng, 1, 10, 1, 256, 32)
    return Launch([a, b.T, Output(product(a, b))])


def _unit_flag(rng: Generator, _: int) -> Launch:
    a, b = _operands(rng, 1, 10, 128, 512, 256)
    return Launch([_in_rounds(a, 8), b, Output(product(a, b))], Tolerance(1e-4, 1e-7, 1e-4))


def _from_l1(rng: Generator, _: int) -> Launch:
    x = uniform(rng, 1, 8192, 64, 128)
    return Launch([x, np.eye(128, dtype=F32), Output(x)], LOOSE)


def _fill(_: Generator, __: int) -> Launch:
    a, b = np.ones((128, 128), F16), np.ones((128, 64), F16)
    return Launch([a, b, Output(product(a, b))], LOOSE)


def _patterns(rng: Generator, _: int) -> Launch:
    a, b = _operands(rng, 0, 4096, 64, 64, 64)
    return Launch([a, b, Output(product(a, b))], LOOSE)


def _boundary(rng: Generator, _: int) -> Launch:
    a, b = np.tile(np.eye(16, dtype=F16), (2, 2)), uniform(rng, 0, 1024, 32, 32, dtype=F16)
    return Launch([a, b, Output(product(a, b))], LOOSE)


_CUBE = "03_basic_api/03_matrix_compute"

SAMPLES = (
    Sample("00_introduction/02_matrix/matmul_basic_api", _first_matmul),
    Sample("00_introduction/03_fusion_operation/matmul_leakyrelu_basic_api", _first_fusion),
    numbered("03_basic_api/00_data_movement/data_copy_gm2l1", _to_l1, 1, 2, 4, 5),
    numbered("03_basic_api/00_data_movement/data_copy_l0c2gm", _from_l0c, 1, 2, 3, 4, 5, 6),
    Sample(f"{_CUBE}/batch_matmul", _batch),
    numbered(f"{_CUBE}/fixpipe_l0c2gm", _fixpipe, 1, 2, 4, 5, 6, 7),
    numbered(f"{_CUBE}/fixpipe_l0c2l1", _fixpipe_to_l1, 1, 2, 3, 4),
    numbered(f"{_CUBE}/load_data_l12l0", _loads, *range(1, 15)),
    numbered(f"{_CUBE}/mmad", _mmad, 1, 2, 3, 4),
    numbered(f"{_CUBE}/mmad_load3dv2", _loads_3d, 4, 1, 2, 3, 5),
    Sample(f"{_CUBE}/mmad_gemv", _gemv, macro="DISABLE_GEMV"),
    Sample(f"{_CUBE}/mmad_unitflag", _unit_flag, (1, 0), "ENABLE_UNITFLAG"),
    Sample("06_compatibility_guide/data_copy_l1togm", _from_l1),
    Sample("06_compatibility_guide/fill", _fill),
    numbered("06_compatibility_guide/pattern_transformation", _patterns, 1, 2),
    Sample("06_compatibility_guide/set_loaddata_boundary", _boundary),
)
