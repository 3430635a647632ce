"""The samples on `Matmul`. Where a sample leaves its tiling open, the choice is ours."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vendor_launches.launch import (
    F16,
    F32,
    MILLI,
    Array,
    Launch,
    Output,
    Sample,
    leaky,
    nibbles,
    numbered,
    nz,
    onto_zeros,
    padded,
    product,
    uniform,
    whole,
    words,
)

_FIELDS = """usedCoreNum M N Ka Kb singleCoreM singleCoreN singleCoreK baseM baseN baseK depthA1
    depthB1 stepM stepN isBias transLength iterateOrder shareMode shareL1Size shareL0CSize
    shareUbSize batchM batchN singleBatchM singleBatchN stepKa stepKb depthAL1CacheUB
    depthBL1CacheUB dbL0A dbL0B dbL0C ALayoutInfoB ALayoutInfoS ALayoutInfoN ALayoutInfoG
    ALayoutInfoD BLayoutInfoB BLayoutInfoS BLayoutInfoN BLayoutInfoG BLayoutInfoD CLayoutInfoB
    CLayoutInfoS1 CLayoutInfoN CLayoutInfoG CLayoutInfoS2 BatchNum mxTypePara""".split()  # noqa: SIM905
"""Of `TCubeTiling`."""


class Shape(NamedTuple):
    m: int
    n: int
    k: int


class Problem(NamedTuple):
    whole: Shape
    single: Shape | None = None
    """What one core computes, if not all."""
    base: Shape = Shape(128, 128, 64)
    has_bias: bool = True

    @property
    def cores(self) -> int:
        m, n, k = (-(-a // b) for a, b in zip(self.whole, self.single or self.whole, strict=True))
        return m * n * k

    def fields(self, **others: int) -> dict[str, int]:
        (m, n, k), single = self.whole, self.single or self.whole
        base = Shape(*(min(a, -(-b // 16) * 16) for a, b in zip(self.base, single, strict=True)))
        fields = dict.fromkeys(_FIELDS, 0)
        fields |= zip(_FIELDS, (self.cores, m, n, k, k, *single, *base), strict=False)
        ones = "stepM stepN stepKa stepKb batchM batchN singleBatchM singleBatchN dbL0A dbL0B dbL0C"
        fields |= dict.fromkeys(ones.split(), 1)
        fields |= {"depthA1": 2, "depthB1": 2, "isBias": int(self.has_bias)}
        return fields | {"shareL1Size": 512 << 10, "shareL0CSize": 128 << 10} | others

    def tiling(self, **others: int) -> Array:
        return words(*self.fields(**others).values())

    def halves(self, rng: Generator) -> tuple[Array, Array, Array, Array]:
        """A, B, the bias and C."""
        m, n, k = self.whole
        a, b = uniform(rng, -1, 1, m, k, dtype=F16), uniform(rng, -1, 1, k, n, dtype=F16)
        return self._solved(a, b, uniform(rng, -10, 10, n))

    def integers(
        self, rng: Generator, bound: int, dtype: type[np.generic]
    ) -> tuple[Array, Array, Array, Array]:
        m, n, k = self.whole
        a, b = (whole(rng, -bound, bound, *shape, dtype=dtype) for shape in ((m, k), (k, n)))
        return self._solved(a, b, whole(rng, -5, 5, n, dtype=F32 if dtype is F16 else np.int32))

    def _solved(self, a: Array, b: Array, bias: Array) -> tuple[Array, Array, Array, Array]:
        return a, b, bias, product(a, b) + bias if self.has_bias else product(a, b)


def _plain(
    problem: Problem, per_block: int = 1, **fields: int
) -> Callable[[Generator, int], Launch]:
    """`per_block` is 2 where each vector core asks for a product of its own."""

    def launch(rng: Generator, _: int) -> Launch:
        a, b, bias, c = problem.halves(rng)
        buffers = [a, b, bias, Output(c), None, problem.tiling(**fields)]
        return Launch(buffers, MILLI, -(-problem.cores // per_block))

    return launch


def _layouts(batches: int, groups: int, problem: Problem) -> Array:
    m, n, k = problem.whole
    sizes = [size for s, d in ((m, k), (n, k), (m, n)) for size in (batches, s, 1, groups, d)]
    names = [name for name in _FIELDS if "Layout" in name]
    return problem.tiling(**dict(zip(names, sizes, strict=True)), BatchNum=3)


def _by_group(a: Array, b: Array) -> Array:
    """All three are in the layout BSNGD, and B is transposed."""
    return np.einsum("bmgk,bngk->bmgn", a.astype(F32), b.astype(F32))


def _batch(rng: Generator, _: int) -> Launch:
    a, b = (whole(rng, 1, 10, 2, rows, 3, 64, dtype=F16) for rows in (32, 256))
    tiling = _layouts(2, 3, Problem(Shape(32, 256, 64), base=Shape(32, 32, 64), has_bias=False))
    return Launch([a, b, Output(_by_group(a, b)), None, tiling], MILLI)


def _batch_with_one_bias(rng: Generator, _: int) -> Launch:
    a, b = uniform(rng, -1, 1, 3, 32, 64, dtype=F16), uniform(rng, -1, 1, 3, 64, 256, dtype=F16)
    bias, tiling = uniform(rng, -1, 1, 256), _layouts(3, 1, Problem(Shape(32, 256, 64)))
    return Launch([a, b, bias, Output(product(a, b) + bias), None, tiling], MILLI)


def _many_batches(rng: Generator, _: int) -> Launch:
    a, b = (uniform(rng, -1, 1, 1, rows, 3, 64, dtype=F16) for rows in (32, 256))
    bias, tiling = uniform(rng, -1, 1, 256), _layouts(1, 3, Problem(Shape(32, 256, 64)))
    return Launch([a, b, bias, Output(_by_group(a, b) + bias), None, tiling], MILLI)


def _two_products(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(7680, 480, 320), Shape(1920, 480, 320))
    (a1, b1, bias, c1), (a2, b2, *__) = problem.halves(rng), problem.halves(rng)
    outputs = Output(c1), Output(product(a2, b2) + bias)
    return Launch([a1, b1, a2, b2, bias, *outputs, None, problem.tiling()], MILLI, problem.cores)


def _callback(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(2560, 128, 512), Shape(128, 128, 512), Shape(128, 128, 128))
    (a, b, bias, c), offsets = problem.halves(rng), padded(np.array([256], np.uint64), 50)
    return Launch([a, b, bias, Output(c), offsets, None, problem.tiling()], MILLI, problem.cores)


def _channel_split(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(64, 7680, 64), Shape(64, 1920, 64))
    a, b, bias, c = problem.halves(rng)
    return Launch([a, b, bias, Output(nz(c, 8)), None, problem.tiling()], MILLI, problem.cores)


def _constant_tiling(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(128, 30720, 64), has_bias=False)
    (a, b, bias, c), shapes = problem.halves(rng), words(1, *problem.whole, *problem.whole, 0)
    return Launch([a, b, bias, Output(c), None, shapes], MILLI)


def _aligned_rows(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(128, 7679, 128), Shape(128, 1920, 128))
    a, b, bias, c = problem.halves(rng)
    buffers = [a, b, bias, onto_zeros(padded(c, 7680)), None, problem.tiling()]
    return Launch(buffers, MILLI, problem.cores)


def _fused(problem: Problem) -> Callable[[Generator, int], Launch]:
    def launch(rng: Generator, _: int) -> Launch:
        a, b, bias, c = problem.integers(rng, 10, F16)
        return Launch([a, b, bias, Output(leaky(c)), None, problem.tiling()])

    return launch


def _shared_operands(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(128, 256, 384), has_bias=False)
    a, b, __, c = problem.integers(rng, 10, F16)
    return Launch([a, b, Output(c), None, problem.tiling()])


def _shared_b(rng: Generator, scenario: int) -> Launch:
    # A shared B must be in L1 as a whole.
    problem = Problem(Shape(64, 256, 384), Shape(32, 256, 384), Shape(32, 256, 64), False)
    return _plain(problem, 2 if scenario == 1 else 1, stepKb=6, depthB1=6)(rng, scenario)


def _int4(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(256, 7680, 128), Shape(256, 1920, 128), Shape(128, 128, 128))
    a, b, bias, c = problem.integers(rng, 5, np.int8)
    buffers = [nibbles(a), nibbles(b), bias, Output(c), None, problem.tiling()]
    return Launch(buffers, MILLI, problem.cores)


def _first_int4(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(256, 256, 256), base=Shape(128, 256, 128), has_bias=False)
    a, b, __, c = problem.integers(rng, 8, np.int8)
    tiling = problem.tiling(depthA1=4, stepM=2, stepKa=2, stepKb=2)
    return Launch([nibbles(a), nibbles(b), None, None, Output(c), tiling], MILLI)


def _quantized(rng: Generator, has_vector: int) -> Launch:
    problem = Problem(Shape(1024, 1024, 1024), Shape(512, 512, 1024))
    a, b, bias, c = problem.integers(rng, 10, np.int8)
    bits = uniform(rng, 0.1, 2, 1024).view(np.uint32)
    # The hardware keeps 10 bits of a scale's mantissa.
    scale = (bits >> 13 << 13).view(F32) if has_vector else F32(0.1)
    result = Output((c * scale).astype(F16))
    buffers = [a, b, bias, result, bits.astype(np.uint64), None, problem.tiling()]
    return Launch(buffers, MILLI, problem.cores)


def _sparse(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(128, 7680, 64), Shape(128, 1920, 64), has_bias=False)
    a, kept = whole(rng, -5, 5, 128, 64, dtype=np.int8), whole(rng, 1, 6, 7680, 32, dtype=np.int8)
    places = np.sort(rng.random((7680, 16, 4)).argsort()[..., :2])
    b = np.zeros((7680, 16, 4), np.int8)
    np.put_along_axis(b, places, kept.reshape(places.shape), axis=-1)
    # Two bits tell each place, and the second of a pair counts from 1.
    codes = (places - [0, 1]).reshape(7680, 8, 4)
    index = (codes << [0, 2, 4, 6]).sum(axis=-1).astype(np.uint8)
    c = Output(product(a, b.reshape(7680, 64).T))
    return Launch([a, kept, None, nz(index, 8), c, None, problem.tiling()], MILLI, problem.cores)


def _split_k(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(16, 16, 1024), Shape(16, 16, 256), has_bias=False)
    a, b, __, c = problem.halves(rng)
    return Launch([a, b, onto_zeros(c), None, problem.tiling()], MILLI, problem.cores)


def _triangle(rng: Generator, is_lower: int) -> Launch:
    problem = Problem(Shape(2558, 2045, 128), Shape(640, 512, 128), Shape(80, 64, 128))
    (a, b, bias, c), before = problem.halves(rng), uniform(rng, -1, 1, 2558, 2045)
    row, column = np.arange(2558)[:, None] // 80, np.arange(2045) // 64
    result = Output(np.where(row >= column if is_lower else row <= column, c, before), before)
    return Launch([a, b, bias, result, None, problem.tiling()], MILLI, problem.cores)


def _a_in_l1(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(64, 64, 64))
    a, b, bias, c = problem.halves(rng)
    return Launch([nz(a), b, bias, Output(c), None, problem.tiling()], MILLI)


def _first(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(512, 512, 128), Shape(256, 512, 128), has_bias=False)
    a, b, __, c = problem.integers(rng, 10, F16)
    return Launch([a, b, Output(c)], blocks=2, scalars=problem.fields())


def _first_fused(rng: Generator, _: int) -> Launch:
    problem = Problem(Shape(512, 128, 128), Shape(512, 64, 128), Shape(128, 64, 128))
    a, b, bias, c = problem.integers(rng, 10, F16)
    return Launch([a, b, bias, Output(leaky(c))], scalars=problem.fields())


_ASYNCHRONOUS = Problem(Shape(640, 1024, 512), Shape(640, 128, 512))
_LAUNCHES = {
    "batch_matmul": _batch,
    "batch_matmul_bias_reuse": _batch_with_one_bias,
    "batch_matmul_iterate_n_batch": _many_batches,
    "matmul": _plain(Problem(Shape(128, 2048, 1024), Shape(128, 512, 1024))),
    "matmul_a2b2_share": _two_products,
    "matmul_async_iterate": _plain(_ASYNCHRONOUS, 2),
    "matmul_async_iterate_all": _plain(_ASYNCHRONOUS, 2),
    "matmul_callback": _callback,
    "matmul_channelsplit_output": _channel_split,
    "matmul_co1_output": _plain(Problem(Shape(32, 256, 128))),
    "matmul_constant_tiling": _constant_tiling,
    "matmul_format_gemv": _plain(Problem(Shape(1, 32, 256), None, Shape(16, 32, 256), False)),
    "matmul_format_nd_align": _aligned_rows,
    "matmul_fused": _fused(
        Problem(Shape(1024, 640, 256), Shape(512, 640, 256), Shape(256, 128, 64))
    ),
    "matmul_fused_manual": _fused(Problem(Shape(128, 128, 256))),
    "matmul_int4": _int4,
    "matmul_k_reorder_load": _plain(Problem(Shape(768, 2048, 6144), Shape(384, 512, 6144)), 2),
    "matmul_l0cache": _plain(
        Problem(Shape(2560, 2048, 128), Shape(256, 1024, 128), Shape(256, 128, 128))
    ),
    "matmul_mixdualmaster": _plain(Problem(Shape(12288, 256, 128), Shape(3072, 256, 128))),
    "matmul_mn_double_buffer": _plain(Problem(Shape(128, 7680, 16), has_bias=False), stepN=2),
    "matmul_multi_core_unaligned": _plain(Problem(Shape(1000, 700, 500), Shape(336, 240, 500))),
    "matmul_nbuffer33": _plain(
        Problem(Shape(256, 512, 192), Shape(256, 128, 192)),
        stepM=2,
        stepKa=3,
        stepKb=3,
        depthA1=6,
        depthB1=6,
    ),
    "matmul_partial_output": _plain(Problem(Shape(128, 128, 256), has_bias=False)),
    "matmul_preload": _plain(
        Problem(Shape(128, 24576, 512), has_bias=False),
        iterateOrder=1,
        stepKa=8,
        stepKb=8,
        depthA1=8,
        depthB1=16,
    ),
    "matmul_sparse": _sparse,
    "matmul_splitk": _split_k,
    "matmul_tscm": _a_in_l1,
    "matmul_unitflag": _plain(Problem(Shape(1024, 4096, 1024), Shape(512, 1024, 1024))),
}
_MATMUL = "04_advanced_api/00_matmul"

SAMPLES = (
    Sample("00_introduction/02_matrix/matmul_advanced_api", _first),
    Sample("00_introduction/03_fusion_operation/matmul_leakyrelu_advanced_api", _first_fused),
    *(Sample(f"{_MATMUL}/{name}", launch) for name, launch in _LAUNCHES.items()),
    numbered(f"{_MATMUL}/matmul_ibshareAB", _shared_operands, 1, 2),
    numbered(f"{_MATMUL}/matmul_ibshareB", _shared_b, 1, 2),
    Sample(f"{_MATMUL}/matmul_quant", _quantized, (0, 1), switch="CUSTOM_QUANT_VECTOR"),
    Sample(f"{_MATMUL}/matmul_triangle", _triangle, (0, 1), switch="CUSTOM_TRIANGLE_LOWER"),
    Sample("06_compatibility_guide/matmul_s4", _first_int4),
)
