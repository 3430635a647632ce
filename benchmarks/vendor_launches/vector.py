"""The samples of the basic API on the vector unit."""

import numpy as np
from numpy.random import Generator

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
    padded,
    uniform,
    whole,
)

_HALF_MAX = 65504


def _bits(packed: Array) -> Array:
    return np.unpackbits(packed.view(np.uint8), bitorder="little").astype(bool)


def _with_indices(values: Array, indices: Array) -> Array:
    """Each half is followed by its index. The pairs are compared bit for bit."""
    return np.stack([values.view(np.uint16), indices.astype(np.uint16)], axis=-1).ravel()


def _brcb(rng: Generator, _: int) -> Launch:
    x = whole(rng, 0, 1 << 16, 16, dtype=np.uint16)
    return Launch([x, Output(np.repeat(x, 16))])


def _cast(rng: Generator, scenario: int) -> Launch:
    if scenario == 0:
        x = uniform(rng, -9, 8, 512, dtype=F16)
        return Launch([x, Output(nibbles(np.ceil(x).clip(-8, 7).astype(np.int8)))])
    x = uniform(rng, -_HALF_MAX, _HALF_MAX, 512, dtype=F16)
    return Launch([x, Output(np.ceil(x).astype(np.int32))])


def _compare(rng: Generator, scenario: int) -> Launch:
    size, others = {1: (256, 256), 2: (64, 64), 3: (256, 16)}[scenario]
    x, y = uniform(rng, -1e38, 1e38, size), uniform(rng, -1e38, 1e38, others)
    less = np.packbits(x < (y[0] if scenario == 3 else y), bitorder="little")
    z = Output(padded(less, 32), defined=less.size)
    return Launch([x, y, z], entry=f"compare_custom<float, {size}, {others}, 32>")


def _indices(_: Generator, __: int) -> Launch:
    return Launch([Output(np.arange(128, dtype=np.int16))], LOOSE, blocks=8)


def _duplicate(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -_HALF_MAX, _HALF_MAX, 256, dtype=F16)
    return Launch([x, Output(np.full_like(x, 18))])


def _arithmetic(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -100, 100, 512, dtype=F16)
    return Launch([x, Output(leaky(x, 0.01))], LOOSE)


def _compound(rng: Generator, scenario: int) -> Launch:
    x, y = uniform(rng, -1, 1, 2, 512, dtype=F16)
    return Launch([x, y, Output(np.maximum(x + y, 0) if scenario == 1 else y + 2 * x)], MILLI)


def _logic(rng: Generator, scenario: int) -> Launch:
    x, y = whole(rng, 0, 1 << 16, 2, 512, dtype=np.uint16)
    return Launch([x, y, Output(x & y if scenario == 1 else x >> 2)])


def _gather(rng: Generator, scenario: int) -> Launch:
    if scenario in (1, 2):
        x = whole(rng, 0, 1 << 32, 256, dtype=np.uint32)
        entry = f"gather_custom<uint32_t, 256, {32 if scenario == 2 else 0}, 256>"
        if scenario == 1:
            # It gathers in place, so the second half stays.
            return Launch([x, None, Output(np.concatenate([x[1::2], x[128:]]))], entry=entry)
        pattern = np.full(32, 0x7E7C00A5, np.uint32)
        kept = [x[start : start + 70][_bits(pattern)[:70]] for start in (0, 32)]
        return Launch([x, pattern, Output(padded(np.concatenate(kept), 256))], entry=entry)
    # Offsets are in bytes, and pick elements or blocks of 16.
    x = whole(rng, 0, 1 << 16, *((128, 1) if scenario == 3 else (8, 16)), dtype=np.uint16)
    order = rng.permutation(len(x))
    buffers = [x, (order * x[0].nbytes).astype(np.uint32), Output(x[order])]
    return Launch(buffers, entry=f"gather_custom<uint16_t, 128, {len(x)}, 128>")


def _merge_sort(rng: Generator, scenario: int) -> Launch:
    x = uniform(rng, 1, 100, {1: 128, 2: 96, 3: 1024}[scenario])
    pairs = padded(np.sort(x)[::-1, None], 2)
    return Launch([x, np.zeros(x.size, np.uint32), Output(pairs)], LOOSE)


def _reduce(rng: Generator, _: int) -> Launch:
    x = uniform(rng, 0, 2, 4096)
    total = Output(padded(x.sum(keepdims=True), 32))
    return Launch([x, total], Tolerance(1e-4, 1e-4), 1, {"totalLength": x.size, "outLength": 32})


def _reduce_all(rng: Generator, scenario: int) -> Launch:
    size = 8320 if scenario == 6 else 288 if scenario % 2 else 512
    if scenario >= 5:
        # Every partial sum is exact in a half.
        x = whole(rng, -2, 3, size, dtype=F16)
        result = np.full(2 if scenario == 5 else 1, x.sum(dtype=F32), F16)
    else:
        x = uniform(rng, -_HALF_MAX, _HALF_MAX, size, dtype=F16)
        place = np.array([x.argmax() if scenario <= 2 else x.argmin()])
        result = _with_indices(x[place], place)
    return Launch([x, Output(padded(result, 16), defined=result.size)])


def _reduce_blocks(rng: Generator, scenario: int) -> Launch:
    if scenario == 3:
        x = uniform(rng, -10, 10, 16, 8)
        return Launch([x, Output(x.sum(axis=1))])
    x = uniform(rng, -10, 10, 16 * scenario, 16, dtype=F16)
    return Launch([x, Output(x.max(axis=1) if scenario == 1 else x.min(axis=1))])


def _reduce_pairs(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -1000, 1000, 128, dtype=F16)
    return Launch([x, Output(x[::2] + x[1::2])])


def _reduce_repeats(rng: Generator, scenario: int) -> Launch:
    if scenario >= 3:
        x = uniform(rng, 1, 10, *((32, 64) if scenario == 3 else (13, 57)))
        return Launch([x, Output(x.sum(axis=1))], Tolerance(1e-5, 1e-8, 1e-3))
    x = uniform(rng, -1, 10, 8, 128, dtype=F16)
    if scenario == 1:
        return Launch([x, Output(x.max(axis=1))], LOOSE)
    return Launch([x, Output(_with_indices(x.min(axis=1), x.argmin(axis=1)))])


def _select(rng: Generator, scenario: int) -> Launch:
    x, y = uniform(rng, -1e38, 1e38, 256), uniform(rng, -1e38, 1e38, 8 if scenario == 2 else 256)
    mask = whole(rng, 0, 256, 8 if scenario == 1 else 32, dtype=np.uint8)
    z = np.where(np.resize(_bits(mask), 256), x, y[0] if scenario == 2 else y)
    entry = f"select_custom<float, uint8_t, 256, {y.size}, {mask.size}>"
    return Launch([x, y, mask, Output(z)], entry=entry)


def _transpose(rng: Generator, scenario: int) -> Launch:
    # All three swap the last two axes of some view of the input.
    shape = {1: (16, 16), 2: (3, 3, 16), 3: (4, 16, 256)}[scenario]
    x = uniform(rng, -_HALF_MAX, _HALF_MAX, *shape, dtype=F16)
    nchw = {1: "1, 1, 16, 16", 2: "3, 3, 2, 8", 3: "2, 32, 16, 16"}[scenario]
    return Launch([x, Output(x.swapaxes(-1, -2))], entry=f"transpose_custom<{x.size}, {nchw}>")


_VECTOR = "03_basic_api/01_memory_vector_compute"

SAMPLES = (
    Sample(f"{_VECTOR}/brcb", _brcb),
    numbered(f"{_VECTOR}/cast", _cast, 0, 1),
    numbered(f"{_VECTOR}/compare", _compare, 1, 2, 3),
    Sample(f"{_VECTOR}/create_vec_index", _indices),
    Sample(f"{_VECTOR}/duplicate", _duplicate),
    Sample(f"{_VECTOR}/element_wise_arithmetic", _arithmetic),
    numbered(f"{_VECTOR}/element_wise_compound_compute", _compound, 1, 2),
    numbered(f"{_VECTOR}/element_wise_logic", _logic, 1, 4),
    numbered(f"{_VECTOR}/gather", _gather, 1, 2, 3, 4),
    numbered(f"{_VECTOR}/mrg_sort", _merge_sort, 1, 2, 3),
    Sample(f"{_VECTOR}/reduce", _reduce),
    numbered(f"{_VECTOR}/reduce_computation", _reduce_all, 1, 2, 3, 4, 5, 6),
    numbered(f"{_VECTOR}/reduce_data_block", _reduce_blocks, 1, 2, 3),
    Sample(f"{_VECTOR}/reduce_pair_elem", _reduce_pairs),
    numbered(f"{_VECTOR}/reduce_repeat", _reduce_repeats, 1, 2, 3, 4),
    numbered(f"{_VECTOR}/select", _select, 1, 2, 3),
    numbered(f"{_VECTOR}/transpose", _transpose, 1, 2, 3),
)
