"""The kernels of a Qwen3 decode layer, synchronized and run, against the layers' formulas.

The formulas are in f64. Each launch covers a few blocks of a layer, and only the weights that those
read are filled. Results are compared whole, so a store to any other place shows.
"""

from typing import NamedTuple

import numpy as np
import pytest
from ml_dtypes import bfloat16

from ascendir.passes.lowering import chip_of, lower
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.sim.engine import simulate
from ascendir.sim.launch.parameters import Launch, select_program
from ascendir.text import parse_module

F32, BF16 = np.float32, bfloat16
BATCH, HIDDEN, INTERMEDIATE = 16, 8192, 25600
KV_HEADS, GROUP, HEAD = 8, 8, 128
"""Each of the key heads serves a group of query heads."""
PADDED_GROUP = 16
CONTEXT, CHUNK = 4096, 256
CHUNKS = CONTEXT // CHUNK
COLUMNS = 256
"""The width of one block of a projection."""
ATTENTION_BLOCKS = KV_HEADS // 2
CACHE = (BATCH, KV_HEADS, CONTEXT, HEAD)
QUERIES = (BATCH, KV_HEADS, PADDED_GROUP, HEAD)
SCORES = (KV_HEADS, CHUNKS, PADDED_GROUP, CHUNK)
PARTIAL_OUTPUTS = (KV_HEADS, CHUNKS, PADDED_GROUP, HEAD)
STATISTICS = (KV_HEADS, CHUNKS, GROUP, 1)


class Zeros(NamedTuple):
    """An output buffer. The run returns those, in order."""

    shape: tuple[int, ...]
    dtype: type


@pytest.fixture(params=["A3", "A5"])
def chip(request):
    return request.param


@pytest.fixture
def run(shared, chip):
    def run_kernel(name, *arguments, blocks=1):
        (path,) = (shared / f"corpus/input/Qwen3Decode{chip}").rglob(f"{name}.pto")
        module = parse_module(path.read_text(), str(path))
        AutoSyncPass().run(module)
        lowered = lower(module, chip_of(module, None))
        program = select_program(lowered.module)
        names = [p.name for p in program.parameters.values() if p.launch_value is None]
        given = dict(zip(names, arguments, strict=True))
        outputs = {name: np.zeros(*v) for name, v in given.items() if isinstance(v, Zeros)}
        buffers = {name: v for name, v in given.items() if isinstance(v, np.ndarray)}
        scalars = {name: v for name, v in given.items() if isinstance(v, int)}
        result = simulate(lowered, program, Launch(scalars, buffers | outputs, blocks))
        assert result.finished and not result.findings, "\n".join(map(str, result.findings))
        return [result.buffers[name] for name in outputs]

    return run_kernel


@pytest.fixture
def normal():
    generator = np.random.default_rng(0)
    return lambda shape, dtype, scale=1.0: (
        generator.standard_normal(shape, F32) * F32(scale)
    ).astype(dtype)


def exact(array):
    return array.astype(np.float64)


def assert_matches(result, place, expected):
    """Within half a step of bf16, and the error of sums in f32. All else must still be zero."""
    relative = 2**-8 if result.dtype == BF16 else 1e-6
    np.testing.assert_allclose(exact(result[place]), expected, rtol=relative, atol=1e-5)
    bits = result.view(f"u{result.itemsize}")
    assert np.count_nonzero(bits) == np.count_nonzero(bits[place])


def column_blocks(first, count):
    return np.s_[:, first * COLUMNS : (first + count) * COLUMNS]


def weights(normal, rows, cols, place):
    matrix = np.zeros((rows, cols), BF16)
    matrix[place] = normal(matrix[place].shape, BF16, rows**-0.5)
    return matrix


@pytest.mark.parametrize(("name", "dtype"), [("rmsnorm", BF16), ("post_rmsnorm", F32)])
def test_rms_norm(run, normal, name, dtype):
    x, gain = normal((BATCH, HIDDEN), dtype, 3), normal((1, HIDDEN), F32)
    x[0] = normal(HIDDEN, dtype, 1e-3)  # Small enough for epsilon to matter.
    (y,) = run(name, x, Zeros(x.shape, BF16), gain)
    assert_matches(y, ..., exact(x) / np.sqrt(np.mean(exact(x) ** 2, 1)[:, None] + 1e-6) * gain)


def test_query_projection(run, normal):
    place = column_blocks(0, 2)
    x, w = normal((BATCH, HIDDEN), BF16), weights(normal, HIDDEN, HIDDEN, place)
    (q,) = run("q_proj", x, w, Zeros(x.shape, F32), blocks=2)
    assert_matches(q, place, exact(x) @ exact(w[place]))


def test_key_and_value_projection(run, normal):
    place, width = column_blocks(0, 2), KV_HEADS * HEAD
    x, output = normal((BATCH, HIDDEN), BF16), Zeros((BATCH, width), F32)
    wk, wv = (weights(normal, HIDDEN, width, place) for _ in range(2))
    k, v = run("kv_proj", x, wk, wv, output, output, blocks=2)
    assert_matches(k, place, exact(x) @ exact(wk[place]))
    assert_matches(v, place, exact(x) @ exact(wv[place]))


@pytest.mark.parametrize("name", ["gate_proj", "up_proj"])
def test_mlp_projection(run, normal, name):
    first = 98
    place = column_blocks(first, 2)
    x, w = normal((BATCH, HIDDEN), BF16), weights(normal, HIDDEN, INTERMEDIATE, place)
    (y,) = run(name, x, w, Zeros((BATCH, 2 * COLUMNS), F32), first, blocks=2)
    assert_matches(y, ..., exact(x) @ exact(w[place]))


def test_silu(run, normal):
    gate, up = normal((2, BATCH, 2 * COLUMNS), F32, 3)
    (y,) = run("silu", gate, up, Zeros((BATCH, INTERMEDIATE), BF16), 6, blocks=2)
    assert_matches(y, column_blocks(6, 2), exact(gate) / (1 + np.exp(-exact(gate))) * up)


@pytest.mark.parametrize(
    ("name", "depth", "residual_type", "result_type"),
    [("out_proj_residual", HIDDEN, BF16, F32), ("down_proj_residual", INTERMEDIATE, F32, BF16)],
)
def test_projection_with_residual(run, normal, chip, name, depth, residual_type, result_type):
    first = 4
    place = column_blocks(first, 2)
    x, w = normal((BATCH, depth), BF16), weights(normal, depth, HIDDEN, place)
    residual = normal((BATCH, HIDDEN), residual_type)
    # On A3 the cube hands its tiles over through eight slots in GM.
    slots = [np.zeros((8, BATCH, COLUMNS), F32)] if chip == "A3" else []
    (y,) = run(name, Zeros(residual.shape, result_type), residual, x, w, *slots, first)
    assert_matches(y, place, exact(residual[place]) + exact(x) @ exact(w[place]))


def test_rope_and_cache_update(run, normal):
    sequence, position, half = 3, 77, HEAD // 2
    q = normal((BATCH, KV_HEADS, GROUP, HEAD), F32)
    k, v = normal((2, BATCH, KV_HEADS, HEAD), F32)
    # The two halves of a head get different angles, so that mixing up their tables shows.
    angles = normal(HEAD, F32, 3)
    cos, sin = np.cos(angles), np.sin(angles)

    def rotated(x):
        return exact(x) * cos + exact(np.concatenate([-x[..., half:], x[..., :half]], -1)) * sin

    outputs = Zeros(QUERIES, BF16), Zeros(CACHE, BF16), Zeros(CACHE, BF16)
    tables = cos[:half], sin[:half], cos[half:], sin[half:]
    queries, keys, values = run("rope_kv_cache", *outputs, k, *tables, v, q, sequence, position)
    assert_matches(queries, np.s_[sequence, :, :GROUP], rotated(q[sequence]))
    assert_matches(keys, np.s_[sequence, :, position], rotated(k[sequence]))
    assert_matches(values, np.s_[sequence, :, position], exact(v[sequence]))


def cache_of(normal, sequence, chunks):
    """A cache, and its filled part by head, chunk and position."""
    filled = normal((KV_HEADS, chunks, CHUNK, HEAD), BF16, HEAD**-0.5)
    cache = np.zeros(CACHE, BF16)
    cache[sequence, :, : chunks * CHUNK] = filled.reshape(KV_HEADS, -1, HEAD)
    return cache, exact(filled)


def test_attention_scores(run, normal):
    sequence, chunks = 5, 3
    q, (cache, keys) = normal(QUERIES, BF16), cache_of(normal, sequence, chunks)
    arguments = q, Zeros(SCORES, F32), cache, sequence, chunks
    (scores,) = run("qk_matmul", *arguments, blocks=ATTENTION_BLOCKS)
    assert_matches(scores, np.s_[:, :chunks], np.einsum("hqd,hcpd->hcqp", exact(q[sequence]), keys))


def test_softmax_of_each_chunk(run, normal):
    chunks, length = 3, 2 * CHUNK + 37
    raw, statistic = normal(SCORES, F32, 10), Zeros(STATISTICS, F32)
    arguments = statistic, statistic, Zeros(SCORES, BF16), raw, chunks, length
    sums, maxima, powers = run("softmax", *arguments, blocks=ATTENTION_BLOCKS)
    place = np.s_[:, :chunks, :GROUP]
    positions = np.arange(chunks * CHUNK).reshape(chunks, 1, CHUNK)
    scores = np.where(positions < length, exact(raw[place]) / np.sqrt(HEAD), -np.inf)
    assert_matches(maxima, place, scores.max(-1, keepdims=True))
    assert_matches(powers, place, np.exp(scores - scores.max(-1, keepdims=True)))
    # The sum is of the rounded powers, which are what the values get multiplied by.
    assert_matches(sums, place, exact(powers[place]).sum(-1, keepdims=True))


def test_attention_values(run, normal):
    sequence, chunks = 5, 3
    powers, (cache, values) = normal(SCORES, BF16), cache_of(normal, sequence, chunks)
    arguments = Zeros(PARTIAL_OUTPUTS, F32), powers, cache, chunks, sequence
    (partial,) = run("sv_matmul", *arguments, blocks=ATTENTION_BLOCKS)
    assert_matches(partial, np.s_[:, :chunks], exact(powers[:, :chunks]) @ values)


def test_chunks_combine_into_one_softmax(run, normal):
    chunks = 5
    partial, maxima = normal(PARTIAL_OUTPUTS, F32), normal(STATISTICS, F32, 2)
    sums = 1 + np.abs(normal(STATISTICS, F32))
    arguments = partial, maxima, sums, Zeros((KV_HEADS, GROUP, HEAD), BF16), chunks
    (attention,) = run("online_softmax", *arguments, blocks=ATTENTION_BLOCKS)
    place = np.s_[:, :chunks, :GROUP]
    weight = np.exp(exact(maxima[place]))
    assert_matches(attention, ..., (weight * partial[place]).sum(1) / (weight * sums[place]).sum(1))
