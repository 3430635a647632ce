"""The samples of the basic API on copies, buffers, sync and atomics."""

import numpy as np
from ml_dtypes import bfloat16
from numpy.random import Generator

from vendor_launches.launch import (
    EXACT,
    F16,
    F32,
    LOOSE,
    Launch,
    Output,
    Sample,
    Tolerance,
    leaky,
    numbered,
    onto_zeros,
    padded,
    product,
    uniform,
    whole,
)


def _add(rng: Generator, _: int) -> Launch:
    x, y = uniform(rng, 1, 10, 2, 8 * 2048)
    return Launch([x, y, Output(x + y)], EXACT, blocks=8)


def _add_with_queues(rng: Generator, _: int) -> Launch:
    x, y = uniform(rng, 1, 10, 2, 8 * 2048)
    return Launch([x, y, Output(x + y)], Tolerance(1e-4, 1e-5, 1e-4), 8, {"totalLength": x.size})


def _copy(rng: Generator, scenario: int) -> Launch:
    rows, columns, kept = (1, 512, 512) if scenario == 1 else (18, 64, 8)
    x = whole(rng, -1000, 1000, rows, columns, dtype=np.int32)
    return Launch([x, Output(x[:, :kept])])


def _slice(rng: Generator, _: int) -> Launch:
    x = uniform(rng, 0, 1, 3, 87)
    return Launch([Output(np.hstack([x[::2, 16:40], x[::2, 47:71]])), x], LOOSE)


def _copy_pad(rng: Generator, scenario: int) -> Launch:
    if scenario == 1:
        x = uniform(rng, -10, 10, 20, dtype=F16)
        return Launch([x, Output(padded(x, 32, 1))])
    x = uniform(rng, -10, 10, 32, 59)
    return Launch([x, Output(padded(x, 64))])


def _pools(rng: Generator, scenario: int) -> Launch:
    size, used = {1: (3 << 16, 512), 2: (1 << 17, 1 << 14), 3: (1 << 16, 1 << 15)}[scenario]
    x, y = uniform(rng, 1, 10, 2, size, dtype=F16)
    return Launch([x, y, onto_zeros(padded((x + y)[:used], size))])


def _allocation(rng: Generator, _: int) -> Launch:
    x, y = uniform(rng, 0, 20, 2, 1024)
    return Launch([x, y, Output(x + y)], Tolerance(0, 1e-3))


def _temporaries(rng: Generator, _: int) -> Launch:
    x, y = uniform(rng, -50, 50, 2, 2048, dtype=bfloat16)
    return Launch([x, y, Output(x + y)], LOOSE)


def _cross_core(rng: Generator, scenario: int) -> Launch:
    if scenario == 2:
        a, b = whole(rng, 0, 4, 32, 32, dtype=np.uint8), whole(rng, 0, 4, 32, 64, dtype=np.uint8)
        by_block = a.reshape(32, 8, 4).swapaxes(0, 1)
        halves = np.zeros(a.size, F16), np.zeros(b.size, F16)
        c = onto_zeros(leaky(product(a, b)))
        return Launch([by_block, b, *halves, c], blocks=8, entry="mmad_custom")
    # Each core that takes part adds x times its index.
    x, cores = whole(rng, 1, 100, 32, dtype=F32), (2, 3) if scenario else range(16)
    return Launch(
        [x, onto_zeros(x * sum(cores))],
        blocks=8,
        scalars={"dataLength": x.size},
        entry="cross_core_set_wait_flag_custom",
    )


def _data_barrier(_: Generator, __: int) -> Launch:
    return Launch([np.ones(8, np.int32), onto_zeros(padded(np.array([14], np.int32), 8))], EXACT, 2)


def _set_and_wait(rng: Generator, _: int) -> Launch:
    x, y = uniform(rng, 1, 10, 2, 2, 256, dtype=F16)
    z = np.stack([x[0] + y[0], x[0] + y[0] + y[1]])
    return Launch([x, y, np.zeros(256, np.int32), Output(z)], blocks=2)


def _in_block_order(rng: Generator, _: int) -> Launch:
    x = whole(rng, 1, 100, 256, dtype=F32)
    return Launch([x, onto_zeros(8 * x), np.zeros(64, np.int32)], EXACT, blocks=8)


def _sync_all(rng: Generator, _: int) -> Launch:
    x = whole(rng, 1, 100, 8, 32, dtype=F32)
    z = np.tile(2 * x.sum(axis=0), 8)
    return Launch([x, Output(z), np.zeros_like(x), np.zeros(64, np.int32)], blocks=8)


def _task_sync(rng: Generator, _: int) -> Launch:
    x, y = uniform(rng, -20_000, 20_000, 2, 512, dtype=F16)
    return Launch([x, y, Output(x + y)], EXACT)


def _atomics(rng: Generator, scenario: int) -> Launch:
    if scenario == 1:
        x, y = whole(rng, 1, 100, 2, 256, dtype=F16)
        return Launch([x, Output(y + 3 * x, y)], blocks=3)
    x = uniform(rng, 1, 7, 3, 256, dtype=F16)
    return Launch([x, onto_zeros(x.max(axis=0))], blocks=3)


def _ordered_atomics(_: Generator, scenario: int) -> Launch:
    # The sum is 1 only if the two large terms come first.
    terms = [np.full(8, value, F32) for value in (0, 1, 1e16, -1e16)]
    flags = [] if scenario == 1 else [np.zeros(256, np.int32)]
    kind = {1: "single_aiv", 2: "multi_aiv", 3: "multi_aic"}[scenario]
    return Launch(
        [*terms, *flags, onto_zeros(np.ones(8, F32))],
        Tolerance(1e-3, 1e-6, 1e-4),
        blocks=1 if scenario == 1 else 4,
        entry=f"set_atomic_add_{kind}_custom",
    )


def _two_pipes(rng: Generator, _: int) -> Launch:
    x = uniform(rng, -10, 10, 128)
    return Launch([x, Output(3 * x)])


def _through_cache(rng: Generator, _: int) -> Launch:
    x = whole(rng, 0, 100, 4096, dtype=F32) / 8
    flags = np.zeros(128, np.int32)
    return Launch([x, flags, Output(x.sum(keepdims=True))], Tolerance(0, 1e-3), blocks=4)


def _past_cache(rng: Generator, _: int) -> Launch:
    x = whole(rng, -(1 << 30), 1 << 30, 1024, dtype=np.int32)
    return Launch([x, onto_zeros(padded(x[:1] + 100, x.size))], EXACT)


def _scatter(rng: Generator, _: int) -> Launch:
    x, places = uniform(rng, 0, 128, 128, dtype=F16), rng.permutation(128)
    return Launch([x, (2 * places).astype(np.uint32), Output(x[np.argsort(places)])], LOOSE)


_COPIES = "03_basic_api/00_data_movement"
_BUFFERS = "03_basic_api/04_memory_management"
_SYNC = "03_basic_api/05_sync_control"
_ATOMICS = "03_basic_api/06_atomic"

SAMPLES = (
    Sample("00_introduction/01_add/add", _add),
    Sample("00_introduction/01_add/add_tpipe_tque", _add_with_queues),
    numbered(f"{_COPIES}/copy_ub2ub", _copy, 1, 2, 3),
    Sample(f"{_COPIES}/data_copy_gm2ub_slice", _slice),
    numbered(f"{_COPIES}/data_copy_pad_gm2ub_ub2gm", _copy_pad, 1, 2),
    numbered(f"{_BUFFERS}/tbufpool_management", _pools, 1, 2, 3),
    numbered(f"{_BUFFERS}/tensor_allocation", _allocation, 1, 2, 3),
    Sample(f"{_BUFFERS}/tmp_buffer", _temporaries),
    numbered(f"{_SYNC}/cross_core_set_wait_flag", _cross_core, 0, 1, 2),
    Sample(f"{_SYNC}/data_sync_barrier", _data_barrier),
    Sample(f"{_SYNC}/ib_set_wait", _set_and_wait),
    Sample(f"{_SYNC}/sequential_block_sync", _in_block_order),
    Sample(f"{_SYNC}/sync_all", _sync_all),
    Sample(f"{_SYNC}/task_sync", _task_sync),
    numbered(f"{_ATOMICS}/data_movement_with_atomic_operations", _atomics, 1, 2),
    numbered(f"{_ATOMICS}/set_atomic_deterministic_computation", _ordered_atomics, 1, 2, 3),
    Sample("03_basic_api/07_tpipe_tque/get_tpipe_ptr", _add),
    Sample("03_basic_api/07_tpipe_tque/tpipe_reuse", _two_pipes),
    Sample("03_basic_api/09_utils/gm_by_dcache", _through_cache),
    Sample("03_basic_api/09_utils/gm_by_pass_dcache", _past_cache),
    Sample("06_compatibility_guide/scatter", _scatter),
)
