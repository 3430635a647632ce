"""The samples of the high-level library on activations, norms and quantization."""

import numpy as np
from numpy.random import Generator

from vendor_launches.launch import (
    F16,
    F32,
    Array,
    Launch,
    Output,
    Sample,
    Tolerance,
    uniform,
    whole,
    words,
)

_E3, _E4, _E5 = (Tolerance(bound, bound) for bound in (1e-3, 1e-4, 1e-5))
SCRATCH = 16 << 10
"""Bytes for a call's temporaries. A host asks the vendor's library for the least that will do."""


def _wide(x: Array) -> Array:
    return x.astype(np.float64)


def _result(values: Array, tolerance: Tolerance | None = None) -> Output:
    return Output(values.astype(F32), tolerance=tolerance)


def _sigmoid_of(x: Array) -> Array:
    return 1 / (1 + np.exp(-_wide(x)))


def _gelu_of(x: Array) -> Array:
    return x * _sigmoid_of((8 / np.pi) ** 0.5 * (x + 0.044715 * _wide(x) ** 3))


def _softmax_of(x: Array) -> tuple[Array, Array, Array]:
    """With each row's maximum and sum, which fill a block each."""
    peak = x.max(axis=1, keepdims=True)
    powers = np.exp(_wide(x) - peak)
    total = powers.sum(axis=1, keepdims=True)
    return powers / total, peak.repeat(8, axis=1), total.repeat(8, axis=1)


def _row_split(rows: int, columns: int, cores: int, step: int) -> tuple[int, ...]:
    """The fields that the softmax samples share, for rows that divide evenly among the cores."""
    loops = step, *divmod(rows // cores, step)
    return columns, rows, 3 * SCRATCH, cores, rows // cores, 0, *loops, *loops


def _softmax_tiling(rows: int, columns: int, split: int) -> tuple[int, ...]:
    shapes = (rows, columns), (rows, 8), (split, columns), (split, 8)
    return *(size for m, k in shapes for size in (m, k, m * k)), rows // split, 0, 0, 0


def _geglu(rng: Generator, _: int) -> Launch:
    x, gate = uniform(rng, -4, 4, 2, 1024)
    return Launch([x, gate, _result(x * _gelu_of(gate))], _E4, 1, {"tmpBufSize": SCRATCH})


def _gelu(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -5, 5, 32)
    return Launch([x, _result(_gelu_of(x))], _E4, 1, {"dataSize": 32, "tmpBufSize": SCRATCH})


def _log_softmax(rng: Generator, _: int) -> Launch:
    # The vendor's logarithm is to base 10.
    x = uniform(rng, -10, 10, 128, 128)
    buffers = [words(128, 128, *[1] * 6), x, _result(np.log10(_softmax_of(x)[0]))]
    return Launch(buffers, _E4, 1, {"tmpBufSize": SCRATCH})


def _sigmoid(rng: Generator, _: int) -> Launch:
    x, scalars = uniform(rng, -10, 10, 1024), {"srcSize": 1024, "calCount": 1024}
    return Launch([x, _result(_sigmoid_of(x))], _E4, 1, scalars | {"tmpBufSize": SCRATCH})


def _softmax(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -1, 1, 32, 32)
    y, peak, total = map(_result, _softmax_of(x))
    tiling = words(*_row_split(32, 32, 1, 64), *_softmax_tiling(64, 32, 8))
    return Launch([x, peak, total, y, None, tiling], _E4)


def _flash(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -1, 1, 960, 960)
    __, peak, total = map(_result, _softmax_of(x))
    tiling = words(*_row_split(960, 960, 40, 16), 512, 1, 448, *_softmax_tiling(16, 512, 8))
    return Launch([x, peak, total, None, tiling], _E5, blocks=40)


def _shifted_flash(rng: Generator, _: int) -> Launch:
    x, state, alpha = uniform(rng, 0, 10, 8, 2048, dtype=F16), np.full((8, 8), 0.5, F32), 0.9375
    # The eight partial means take a run of 64 from the first 512 and then 8 from every 64.
    head, rest = _wide(x[:, :512]).reshape(8, 8, 64), _wide(x[:, 512:]).reshape(8, 24, 8, 8)
    partial = (head.sum(axis=2) + rest.sum(axis=(1, 3))) / 256
    gain, mean = alpha / (1 - alpha), partial.mean(axis=1, keepdims=True)
    running = (mean + 0.5) / 2
    shifted = x + (gain * (partial - running)).repeat(256, axis=1)
    peak = np.maximum(shifted.max(axis=1, keepdims=True), 0.5 + gain * (0.5 - running))
    tiling = words(8, 2048, 8, 16, 2, 8, alpha, 8, 0, 1)
    return Launch([x, state, state, state, Output(np.exp(shifted - peak).astype(F16)), tiling], _E3)


def _softmax_gradient(rng: Generator, is_front: int) -> Launch:
    gradient, y = uniform(rng, -1, 1, 2, 960, 960)
    dot = (_wide(gradient) * y).sum(axis=1, keepdims=True)
    z = dot.repeat(8, axis=1) if is_front else (gradient - dot) * y
    tiling = words(*_row_split(960, 960, 40, 16), *_softmax_tiling(16, 960, 8))
    return Launch([gradient, y, _result(z), None, tiling], _E5, blocks=40)


def _swiglu(rng: Generator, _: int) -> Launch:
    x, gate = uniform(rng, -4, 4, 2, 32)
    return Launch([x, gate, _result(x * gate * _sigmoid_of(gate)), None, words(32, SCRATCH)], _E4)


def _swish(rng: Generator, is_silu: int) -> Launch:
    x = uniform(rng, -4, 4, 32)
    return Launch([x, _result(x * _sigmoid_of(x if is_silu else 1.702 * x))], _E4)


def _normalized(x: Array, epsilon: float) -> tuple[Array, Array, Array]:
    """With each row's mean and variance."""
    mean, variance = _wide(x).mean(axis=1, keepdims=True), _wide(x).var(axis=1, keepdims=True)
    return (x - mean) / np.sqrt(variance + epsilon), mean, variance


def _one_round(rows: int, length: int, start: int) -> tuple[int | float, ...]:
    """How the tilings of the norms end: three temporaries from `start`, and all rows at once."""
    size = rows * length
    places = start + 3 * size, size, start, start + size, start + 2 * size
    return *places, 1, size, 0, size, rows, 0, rows, size, rows, 1 / length


def _norm_tiling(b: int, s: int, h: int) -> tuple[int | float, ...]:
    rows = b * s
    return b, s, h, h, rows * h, rows, 3, 0, rows, rows, rows, *_one_round(rows, h, 2 * rows)


def _deep_norm(_: Generator, __: int) -> Launch:
    # The sample's own ramps: where random terms cancel, a float32 misses its tolerance.
    x = gx = np.arange(4096, dtype=F32).reshape(64, 64)
    beta = gamma = x[0]
    unit, mean, variance = _normalized(-5.5 * _wide(x) + gx, 65504)
    outputs = map(_result, (gamma * unit + beta, mean, variance))
    tiling = words(*_norm_tiling(4, 16, 64), 4 * SCRATCH, 4, 16, 64)
    return Launch([x, gx, beta, gamma, *outputs, tiling], _E5)


def _layer_norm(rng: Generator, _: int) -> Launch:
    (x, dy), (gamma, beta) = uniform(rng, -100, 100, 2, 64, 16), uniform(rng, -100, 100, 2, 16)
    unit, mean, variance = _normalized(x, 1e-4)
    scaled = _wide(dy) * gamma
    along = scaled.mean(axis=1, keepdims=True) + unit * (scaled * unit).mean(axis=1, keepdims=True)
    dx = (scaled - along) / np.sqrt(variance + 1e-4)
    outputs = gamma * unit + beta, mean, variance, dx, (dy * unit).sum(axis=0), dy.sum(axis=0)
    size, shape = x.size, (2, 32, 16, 16)
    places = [field for start in range(0, 9 * size, size) for field in (start, size)]
    for_x = 9 * size, *shape, size, 64, 1, 0, 0, *places, 1 / 16, 2 / 16
    for_weights = 4 * size, *shape, size, 64, size, 2, 1, 0, size, 0, size, 64
    tiling = words(*_norm_tiling(2, 32, 16), *for_x, *for_weights, 0, 0, 0, size, 0, 1e-4)
    return Launch([x, gamma, beta, dy, *map(_result, outputs), None, tiling], _E4)


def _layer_norm_in_steps(rng: Generator, _: int) -> Launch:
    x, (gamma, beta) = uniform(rng, 0, 1024, 32, 32), uniform(rng, 0, 32, 2, 32)
    unit, mean, variance = _normalized(x, 1e-4)
    y = _result(gamma * unit + beta)
    moments = (_result(each, _E3) for each in (mean, (variance + 1e-4) ** -0.5, variance))
    separate = 32, 32, 0, 32, 1 / 32, 1.0, x.size, 32, 3, 0, 32, *_one_round(32, 32, 32)
    tiling = words(*separate, SCRATCH, 32, 32, 32, 1e-4)
    return Launch([x, gamma, beta, y, *moments, y, None, tiling], _E4)


def _rms_norm(rng: Generator, _: int) -> Launch:
    x, gamma = uniform(rng, -1, 1, 32, 64), uniform(rng, -1, 1, 64)
    y = gamma * x / np.sqrt((_wide(x) ** 2).mean(axis=1, keepdims=True) + 5e-5)
    return Launch([x, gamma, _result(y)], _E4)


def _welford(rng: Generator, _: int) -> Launch:
    x, mean, squares = (uniform(rng, *span, 64) for span in ((1, 100), (-6e4, 6e4), (0, 6e4)))
    step = np.where(np.arange(64) < 35, _wide(x) - mean, 0)
    updated = mean + step / 8, squares + step * step * 7 / 8
    final = [np.where(np.arange(8) == 0, each[0], 0) for each in updated]
    tiling = words(1, 64, 35, 1 / 8, SCRATCH, 1, 1, 8, 0, 0, 0, 0, 1 / 8, 1.0)
    return Launch([x, mean, squares, *map(_result, (*updated, *final)), None, tiling], _E3)


def _antiquant(rng: Generator, _: int) -> Launch:
    x = whole(rng, -9, 10, 8, 128, dtype=np.int8)
    offset, scale = uniform(rng, -10, 10, 2, 128, dtype=F16)
    y = Output(scale * (x.astype(F16) + offset))
    return Launch([y, x, offset, scale, None, words(1024, 128, 8, SCRATCH)], _E4)


def _dequant(rng: Generator, _: int) -> Launch:
    x, scale = whole(rng, -10, 10, 128, 32, dtype=np.int32), uniform(rng, -100, 100, 32)
    return Launch([x, _result(x * scale), scale, None, words(128, 32, 32, SCRATCH)], _E5)


def _quant(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -4, 4, 1024, dtype=F16)
    y = np.rint(2 * x + F16(0.9)).astype(np.int8)
    return Launch([x.astype(F32), Output(y), None, words(1024, SCRATCH)], _E5)


_ACTIVATIONS = "04_advanced_api/01_activation"
_NORMS = "04_advanced_api/02_normalization"

SAMPLES = (
    Sample(f"{_ACTIVATIONS}/geglu", _geglu),
    Sample(f"{_ACTIVATIONS}/gelu", _gelu),
    Sample(f"{_ACTIVATIONS}/logsoftmax", _log_softmax),
    Sample(f"{_ACTIVATIONS}/sigmoid", _sigmoid),
    Sample(f"{_ACTIVATIONS}/softmax", _softmax),
    Sample(f"{_ACTIVATIONS}/softmaxflashv2", _flash),
    Sample(f"{_ACTIVATIONS}/softmaxflashv3", _shifted_flash),
    Sample(f"{_ACTIVATIONS}/softmaxgrad", _softmax_gradient, (0, 1), switch="USE_FRONT_MODE"),
    Sample(f"{_ACTIVATIONS}/swiglu", _swiglu),
    Sample(f"{_ACTIVATIONS}/swish", _swish, (0, 1), switch="USE_SILU_MODE"),
    Sample(f"{_NORMS}/deepnorm", _deep_norm),
    Sample(f"{_NORMS}/layernorm", _layer_norm),
    Sample(f"{_NORMS}/layernorm_v2", _layer_norm_in_steps),
    Sample(f"{_NORMS}/rmsnorm", _rms_norm),
    Sample(f"{_NORMS}/welford", _welford),
    Sample("04_advanced_api/03_quantization/antiquant", _antiquant),
    Sample("04_advanced_api/03_quantization/dequant", _dequant),
    Sample("04_advanced_api/03_quantization/quant", _quant),
)
