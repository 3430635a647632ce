"""The samples of SIMT Ascend C, for a5. Most that have millions of elements have fewer here."""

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
    uniform,
    whole,
)

U32 = np.uint32
_CORES = 64


def _given(threads: int, rows: int = 0, **scalars: int) -> dict[str, int]:
    return {"blockDim.x": threads, **({"blockDim.y": rows} if rows else {}), **scalars}


def _gather_1d(rng: Generator, _: int) -> Launch:
    x, index = uniform(rng, 0, 1e5, 100000), whole(rng, 0, 100000, 12288, dtype=np.int32)
    return Launch([x, index, Output(x[index])], EXACT, 48, _given(256, index_total_length=12288))


def _gather_2d(rng: Generator, _: int) -> Launch:
    """Of 12,288 rows, 1,000."""
    x, index = uniform(rng, 0, 1e5, 10000, 128), whole(rng, 0, 10000, 1000, dtype=U32)
    scalars = _given(256, in_width=128, index_total_length=len(index))
    return Launch(
        [x, index, Output(x[index])], EXACT, 4, scalars, "gather_2d_custom<float,uint32_t>"
    )


def _general_gather(rng: Generator, scenario: int) -> Launch:
    if scenario == 0:
        x, index = uniform(rng, 0, 1e5, 2001, 63), whole(rng, 0, 2001, 768, dtype=U32)
        scalars = _given(192, in_width=63, index_total_length=len(index))
        entry = "gather_custom<float,uint32_t>"
        return Launch([x, index, Output(x[index])], EXACT, 4, scalars, entry, "gather.asc")
    x, index = uniform(rng, 0, 1e5, 4, 200, 64), whole(rng, 0, 200, 4, 100, dtype=U32)
    y = np.take_along_axis(x, index[..., None], 1)
    sizes = {"outer_size": 1, "gather_dim_size": 200, "indices_size": 100, "slice_size": 64}
    scalars = _given(2048, output_total_size=y.size, **sizes)
    entry = "gather_custom_v2<float,uint32_t,false,false>"
    return Launch([x, index, Output(y)], EXACT, 4, scalars, entry, "gather_v2.asc")


def _bank_conflict(rng: Generator, scenario: int) -> Launch:
    x, places = uniform(rng, 0, 5120, 4096), np.arange(32) * (0, 2, 1, 128, 64)[scenario]
    buffers = [x, Output(100 * x[places]), np.zeros(32, np.uint64)]
    return Launch(buffers, Tolerance(1e-4, 1e-2), scalars=_given(32))


def _hash_table(rng: Generator, _: int) -> Launch:
    """Of 8,192 keys, 512, with the same load. Which bucket a key gets depends on the order."""
    keys, values = whole(rng, 1, 1 << 63, 512, dtype=np.int64), uniform(rng, 0, 1, 512, 32)
    table = np.zeros((1024, 36), U32)
    table[:512, :2], table[:512, 4:] = keys.view(U32).reshape(-1, 2), values.view(U32)
    table[:512, 2:4] = 1, 0x57277275
    scalars = _given(1024, capacity=1024, bucket_size=144, value_dim=32, key_num=512)
    buckets = Output(table, np.zeros_like(table), is_unordered=True)
    names = "table_addr", "keys", "values"
    return Launch([buckets, keys, values], EXACT, 16, scalars, names=names)


def _fence(rng: Generator, scenario: int) -> Launch:
    """Of 1,024 blocks, 80."""
    blocks = 1 if scenario == 1 else 80
    x = whole(rng, 0, 10, blocks, 1024, dtype=F32)
    total, scalars = Output(x.sum().reshape(1)), _given(1024, input_total_length=x.size)
    if scenario == 1:
        return Launch([x, total], EXACT, 1, scalars, source="sync_barrier.asc")
    buffers = [x, Output(x.sum(1)), total, onto_zeros(np.array([blocks], U32))]
    return Launch(buffers, EXACT, blocks, scalars, source="memory_fence.asc")


def _histogram(rng: Generator, scenario: int) -> Launch:
    """The scenarios are its two kernels."""
    x = whole(rng, 0, 256, 72, 4096, dtype=np.uint8)
    parts = np.array([np.bincount(row, minlength=256) for row in x], U32)
    if scenario == 0:
        scalars = _given(1024, word_count=x.size // 4)
        return Launch([Output(parts), x], EXACT, 72, scalars, "accumulate_block_local_histogram")
    buffers = [Output(parts.sum(0, U32)), parts]
    return Launch(buffers, EXACT, 256, _given(128, partial_count=72), "merge_block_local_histogram")


def _atomic_add(_: Generator, scenario: int) -> Launch:
    """Scenarios 2, 7 and 8 have no output."""
    if scenario < 9:
        kernel, blocks, threads = {
            1: ("gm_single_no_return", 1, 1024),
            3: ("gm_single_no_return", 8, 1024),
            4: ("ub_block_accum_no_return", 8, 1024),
            5: ("gm_single_return", 1, 2048),
            6: ("gm_single_no_return", 1, 2048),
        }[scenario]
        total = onto_zeros(np.array([blocks * threads], np.int32))
        return Launch([total], EXACT, blocks, _given(threads), f"atomic_add_{kernel}")
    words = (12288, 1024, 32, 1)[(scenario - 9) % 4] if scenario < 17 else 1024
    bits = 64 if scenario in (13, 14, 15, 16, 18, 20) else 32
    entry = f"atomic_add_gm_dense_i{bits}_{'no_' * (scenario in (17, 18))}return"
    counts = onto_zeros(np.full(words, 12288 // words, f"i{bits // 8}"))
    return Launch([counts], EXACT, 48, _given(256, target_count=words), entry)


def _sobel(rng: Generator, _: int) -> Launch:
    """Of 1,025 rows, 33."""
    image = whole(rng, 0, 100, 33, 1023, dtype=np.uint8)
    wide = image.astype(int)
    down, across = wide[:-2] + 2 * wide[1:-1] + wide[2:], wide[2:] - wide[:-2]
    strength = abs(down[:, 2:] - down[:, :-2])
    strength += abs(across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:])
    y, x = np.nonzero(strength >= 200)
    edges = np.stack([x + 1, y + 1, strength[y, x]], 1).astype(np.uint16)
    buffers = [Output(edges, is_unordered=True), onto_zeros(np.array([len(edges)], U32)), image]
    return Launch(buffers, EXACT, 17, _given(2048, width=1023, height=33))


def _cache_hint(rng: Generator, scenario: int) -> Launch:
    x, table = uniform(rng, 0, 16 * np.pi, 65536), np.sin(np.arange(8192) * np.pi / 8192)
    scalars = _given(1024, input_length=len(x), table_length=len(table))
    entry = f"sin_table_lookup_{('baseline', 'optimized')[scenario]}"
    return Launch([x, table.astype(F32), Output(np.sin(x))], Tolerance(0, 1e-3), 1, scalars, entry)


def _transpose(rng: Generator, scenario: int) -> Launch:
    """Its host takes the size as an option, by default 1,024."""
    x, tiles = uniform(rng, 0, 1e6, 128, 128), 16
    sizes = {"width": 128, "height": 128}
    if scenario < 2:
        return Launch([Output(x), x], EXACT, 3, _given(2048 >> scenario, elements=x.size))
    scalars = _given(32, 64 if scenario < 5 else 32, total_tiles=tiles, **sizes)
    scalars = _given(2048, **sizes) if scenario == 2 else scalars
    return Launch([Output(x.T.copy()), x], EXACT, tiles // 2 if scenario == 3 else 3, scalars)


def _short_vectors(rng: Generator, scenario: int) -> Launch:
    x, y = uniform(rng, 1, 100, 2, 65537, dtype=F16)
    entry = "add<half>" if scenario == 1 else "add2<half,half2>"
    return Launch([x, y, Output(x + y)], EXACT, 4, _given(1024, size=len(x)), entry)


_STRUCTS = {"4": 4, "2U16": 4, "8": 8, "16": 16, "32": 32, "U8U16": 4, "U8PadU16": 4}


def _aligned_types(rng: Generator, scenario: int) -> Launch:
    """The scenarios are its structs."""
    name, size = list(_STRUCTS.items())[scenario // 2]
    x = whole(rng, 0, 256, 5000, size, dtype=np.uint8)
    entry = f"aligned_type_kernel<{('Align', 'Misalign')[scenario % 2]}{name}>"
    return Launch([Output(x), x], EXACT, 1, _given(2048, num_elements=len(x)), entry)


def _strided_gather(rng: Generator, count: int) -> tuple[list[Array | Output], dict[str, int]]:
    x, index = uniform(rng, 0, 1e6, 210000), whole(rng, 0, 210000, count, dtype=U32)
    return [x, index, Output(x[index])], {"input_total_length": len(x), "index_total_length": count}


def _grid(rng: Generator, scenario: int) -> Launch:
    """The first five run an empty kernel. The next three have a 16th of their elements."""
    blocks = {6: 64, 7: _CORES, 8: 32, 9: 4, 10: 8, 11: 16, 12: 32, 13: _CORES}[scenario]
    buffers, sizes = _strided_gather(rng, count := 131072 if scenario < 9 else 16384)
    entry = f"gather_{'naive' if scenario == 6 else 'strided'}_kernel"
    return Launch(buffers, EXACT, blocks, _given(min(count // blocks, 2048), **sizes), entry)


def _mixed_grid(rng: Generator, scenario: int) -> Launch:
    """The first eight run an empty function. The next three have a 16th of their elements."""
    blocks = {9: 64, 10: _CORES, 11: 32, 12: 4, 13: 8, 14: 16, 15: 32, 16: _CORES}[scenario]
    buffers, sizes = _strided_gather(rng, count := 131072 if scenario < 12 else 16384)
    scalars = {"thread_num": min(count // blocks, 2048), **sizes}
    return Launch(buffers, EXACT, blocks, scalars, "gather_kernel")


def _sincos(rng: Generator, scenario: int) -> Launch:
    x = uniform(rng, 0, 5e5, 48 * 512 * 16)
    buffers = [x, *(Output(f(x.astype(np.float64)).astype(F32)) for f in (np.sin, np.cos))]
    entry = f"sincos_thread_{1024 >> scenario}"
    return Launch(buffers, Tolerance(0, 1e-4), 48, _given(512, total_length=len(x)), entry)


def _spmv(rng: Generator, scenario: int) -> Launch:
    starts = np.r_[0, whole(rng, 1, 65, 8192, dtype=U32).cumsum()].astype(U32)
    values, x = (whole(rng, -10, 11, n, dtype=F32) for n in (int(starts[-1]), 1024))
    columns = whole(rng, 0, 1024, len(values), dtype=U32)
    y = np.add.reduceat(values * x[columns], starts[:-1])
    entry = f"kernel_spmv_{'thread' if scenario == 1 else 'warp'}"
    scalars = _given(1024, num_rows=len(y))
    return Launch([values, columns, starts, x, Output(y)], EXACT, 8, scalars, entry)


def _gather_and_adds(rng: Generator, _: int) -> Launch:
    x, index = uniform(rng, 0, 100, 100000), whole(rng, 0, 100000, 8192, dtype=U32)
    scalars = {"input_total_length": len(x), "index_total_length": len(index)}
    return Launch([x, index, Output(x[index] + 1)], Tolerance(1e-5, 1e-5), 8, scalars)


def _fast_division(rng: Generator, _: int) -> Launch:
    """Of 4,096 blocks, 8."""
    x = whole(rng, 0, 1 << 31, 8 * 2048, dtype=U32)
    return Launch([x, Output(x // 7)], EXACT, 8, {"divisor": 7, "total_length": len(x)})


def _mixed_transpose(rng: Generator, scenario: int) -> Launch:
    x = uniform(rng, 0, 1e6, 128, 128)
    scalars = {"width": 128, "height": 128, **({"total_tiles": 16} if scenario else {})}
    return Launch([Output(x.T.copy()), x], EXACT, 8 if scenario == 1 else 3, scalars)


_FIRST = "../03_simt_api/00_introduction/01_gather"
_FEATURES = "../03_simt_api/02_features/01_api_features"
_MEMORY = "../03_simt_api/03_best_practices/00_memory_optimizations"
_LAUNCHES = "../03_simt_api/03_best_practices/01_execution_conf_optimizations"
_MIXED = "../05_simd_simt_hybrid/02_best_practices/simd_simt"
SAMPLES = (
    Sample(f"{_FIRST}/basic_gather/gather_1d", _gather_1d),
    Sample(f"{_FIRST}/basic_gather/gather_2d", _gather_2d),
    Sample(f"{_FIRST}/general_gather", _general_gather, (0, 1)),
    numbered(f"{_FEATURES}/00_memory_access/bank_conflict", _bank_conflict, *range(5)),
    Sample(f"{_FEATURES}/00_memory_access/insert_hash_table", _hash_table),
    Sample(f"{_FEATURES}/01_sync_instruction/memory_fence", _fence, (1, 2)),
    Sample(f"{_FEATURES}/02_atomic_operation/histogram", _histogram, (0, 1)),
    numbered(
        f"{_FEATURES}/02_atomic_operation/atomic_add_perf",
        _atomic_add,
        *(n for n in range(1, 21) if n not in (2, 7, 8)),
    ),
    Sample(f"{_FEATURES}/03_warp_instruction/sobel_warp_shfl", _sobel),
    numbered(f"{_MEMORY}/cache_hint", _cache_hint, 0, 1),
    numbered(f"{_MEMORY}/matrix_transpose_practice", _transpose, 7, *range(7)),
    numbered(f"{_MEMORY}/short_vector_add", _short_vectors, 1, 2),
    Sample(f"{_MEMORY}/aligned_types", _aligned_types, range(2 * len(_STRUCTS))),
    numbered(f"{_LAUNCHES}/grid_dim_config", _grid, *range(6, 14)),
    Sample(f"{_LAUNCHES}/max_thread_config/sincos_compute", _sincos, (0, 1)),
    numbered("../03_simt_api/03_best_practices/02_control_flow/warp_divergence", _spmv, 1, 2),
    Sample("../05_simd_simt_hybrid/00_introduction/simd_simt_gather_and_adds", _gather_and_adds),
    numbered(f"{_MIXED}_grid_dim_config", _mixed_grid, *range(9, 17)),
    numbered(f"{_MIXED}_integer_fast_div", _fast_division, 0, 1),
    numbered(f"{_MIXED}_matrix_transpose", _mixed_transpose, 4, *range(4)),
)
