"""PTO's ops that rearrange data, from text to numbers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tile_kernels import Kernel, apply, floats, integers

from ascendir.passes.pipelines import PASSES
from ascendir.text import parse_module

A, TABLE = floats(8, 32), floats(11, 32)
PATTERNS = {"P0101": (0, 2), "P1010": (1, 2), "P0010": (1, 4), "P1000": (3, 4), "P1111": (0, 1)}
INDICES = {"row": integers(0, 14, 1, 8), "elem": integers(0, 400, 8, 32)}
on_both = pytest.mark.parametrize("target", ["a3", "a5"])


def masked(pattern, axis):
    return {"inner": f", {{maskPattern = #pto.mask_pattern<{pattern}>}}", "suffix": f', "{axis}"'}


def picked(array, pattern, axis):
    first, step = PATTERNS[pattern]
    return array[:, first::step] if axis == "row" else array[first::step]


@on_both
def test_insertion_keeps_the_rest_of_its_destination(target):
    kernel, patch, expected = Kernel(target), floats(3, 8), A.copy()
    expected[2:5, 8:16] = patch
    ins = [kernel.load(patch), kernel.scalar(2), kernel.scalar(8)]
    assert_array_equal(kernel.results(kernel.op("tinsert", ins, [kernel.load(A)]))[-1], expected)


@pytest.mark.parametrize("axis", ["row", "col"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_gathers_and_scatters_the_same_places(pattern, axis):
    kernel, part, expected = Kernel("a3"), picked(A, pattern, axis), np.zeros_like(A)
    picked(expected, pattern, axis)[...] = part
    kept = kernel.tile(part.shape, A.dtype, room=part.shape)
    kernel.op("tgather", [kernel.load(A)], [kept], **masked(pattern, axis))
    spaced = kernel.op("tscatter", [kept], [kernel.tile(A.shape, A.dtype)], **masked(pattern, axis))
    *_, gathered, scattered = kernel.results(kept, spaced)
    assert_array_equal(gathered, part)
    assert_array_equal(scattered, expected)


@on_both
def test_a_scatter_zeroes_what_no_index_names(target):
    kernel, values, places = Kernel(target), floats(3, 16), integers(0, 256, 3, 16)
    expected = np.zeros(256, np.float32)
    for place, value in zip(places.flat, values.flat, strict=True):
        expected[place] = value
    dest = kernel.load(A, room=A.shape)
    kernel.op("tscatter", [kernel.load(values), kernel.load(places)], [dest])
    assert_array_equal(kernel.results(dest)[-1].ravel(), expected)


def test_blocks_are_gathered_by_their_byte_offsets():
    kernel, blocks = Kernel("a3"), integers(0, 32, 3, 2)
    ins = [kernel.load(A, room=A.shape), kernel.load(blocks * 32)]
    dest = kernel.op("tgatherb", ins, [kernel.tile((3, 16), A.dtype)])
    assert_array_equal(kernel.results(dest)[-1], A.reshape(32, 8)[blocks].reshape(3, 16))


@on_both
def test_a_comparing_gather_lists_and_counts_the_matches(target):
    kernel = Kernel(target)
    outs = [kernel.tile(A.shape, np.int32), kernel.tile((1, 8), np.int32)]
    ins = [kernel.load(A, room=A.shape), kernel.scalar(1.0, "f32")]
    kernel.op("tgather", ins, outs, "{cmpMode = #pto<cmp gt>, offset = 100 : i32}")
    *_, numbers, counts = kernel.results(*outs)
    for row in range(8):
        expected = [100 + 32 * row + col for col in range(32) if A[row, col] > 1]
        assert (counts[0, row], list(numbers[row, : len(expected)])) == (len(expected), expected)


def place_in_table(index, count, rule):
    if index < count:
        return index
    return {"clamp": count - 1, "wrap": index % count}.get(rule)


def gathered(unit, rule):
    entries = TABLE if unit == "row" else TABLE.ravel()
    places = [place_in_table(index, len(entries), rule) for index in INDICES[unit].flat]
    found = [entries[0] * 0 if place is None else entries[place] for place in places]
    return np.reshape(found, A.shape)


def gather(target, unit, rule):
    kernel = Kernel(target)
    attributes = f"{{coalesce = #pto<coalesce {unit}>, gatherOob = #pto<gather_oob {rule}>}}"
    ins = [kernel.view(TABLE), kernel.load(INDICES[unit])]
    return kernel, kernel.op("mgather", ins, [kernel.tile(A.shape, A.dtype)], attributes)


@on_both
@pytest.mark.parametrize("rule", ["clamp", "wrap", "zero"])
@pytest.mark.parametrize("unit", INDICES)
def test_gathering_from_global_memory(target, unit, rule):
    kernel, dest = gather(target, unit, rule)
    assert_array_equal(kernel.results(dest)[-1], gathered(unit, rule))


def test_an_index_outside_the_table_stops_the_run():
    kernel, _ = gather("a3", "elem", "undefined")
    assert [finding.code for finding in kernel.run().findings] == ["bad-operand"]


@pytest.mark.parametrize("unit", INDICES)
def test_gathering_into_l1(unit):
    kernel = Kernel("a3")
    ins = [kernel.view(TABLE), kernel.view(INDICES[unit])]
    if unit == "elem":
        ins.append(kernel.view(np.zeros((1, 512), np.float32)))
    attributes = f"{{coalesce = #pto<coalesce {unit}>, gatherOob = #pto<gather_oob wrap>}}"
    dest = kernel.op(
        "mgather", ins, [kernel.tile(A.shape, A.dtype, "mat", room=(16, 32))], attributes
    )
    assert_array_equal(kernel.results(dest)[-1], gathered(unit, "wrap"))


@pytest.mark.parametrize("unit", INDICES)
@pytest.mark.parametrize(
    ("target", "rule", "atomic", "combine"),
    [
        ("a3", "skip", "none", lambda old, new: new),
        ("a3", "wrap", "add", np.add),
        ("a5", "clamp", "max", np.maximum),
    ],
)
def test_scattering_to_global_memory(target, unit, rule, atomic, combine):
    kernel, expected = Kernel(target), TABLE.copy()
    entries, values = (expected, A) if unit == "row" else (expected.ravel(), A.ravel())
    for index, value in zip(INDICES[unit].flat, values, strict=True):
        if (place := place_in_table(index, len(entries), rule)) is not None:
            entries[place] = combine(entries[place], value)
    attributes = (
        f"{{coalesce = #pto<coalesce {unit}>, scatterOob = #pto<scatter_oob {rule}>, "
        f"scatterAtomicOp = #pto<scatter_atomic_op {atomic}>}}"
    )
    ins = [kernel.load(A), kernel.load(INDICES[unit])]
    kernel.op("mscatter", ins, [kernel.view(TABLE)], attributes)
    assert_allclose(kernel.results()[-1], expected, atol=1e-5)


def test_a_row_gather_reads_its_indices_on_the_scalar_pipe():
    kernel, _ = gather("a3", "row", "wrap")
    assert "pto.wait_flag[<PIPE_MTE2>, <PIPE_S>" in kernel.synchronized()


def test_a_flag_that_is_up_across_a_routine_that_uses_it_is_a_fault():
    kernel, _ = gather("a3", "elem", "wrap")
    flag = "[<PIPE_MTE3>, <PIPE_S>, <EVENT_ID0>]"
    kernel.lines = [f"pto.set_flag{flag}", *kernel.lines, f"pto.wait_flag{flag}"]
    module = parse_module(kernel.text())
    PASSES["place-tiles"]()(target="a3").run(module)
    assert "flag-reuse" in [f.code for f in PASSES["verify-sync"]()(target="a3").run(module)]


def test_printing_drains_the_pipes_by_itself():
    kernel = Kernel("a3")
    kernel.op("tprint", [kernel.load(A)], [])
    assert "flag" not in kernel.synchronized()
    assert kernel.run().findings == []


def test_a_prefetch_leaves_its_tile_undefined():
    kernel = Kernel("a3")
    kernel.store(kernel.op("tprefetch", [kernel.view(A)], [kernel.tile(A.shape, A.dtype)]))
    assert [finding.code for finding in kernel.run().findings] == ["undefined-data"]


def test_padding_into_a_larger_tile():
    expected = np.pad(A, ((0, 2), (0, 8)))
    assert_array_equal(apply("a3", "tfillpad_expand", [A], expected), expected)


@on_both
@pytest.mark.parametrize("cols", [5, 8])
def test_concat_may_join_within_a_block(target, cols):
    parts = [floats(3, cols), floats(3, 6)]
    joined = np.hstack(parts)
    assert_array_equal(apply(target, "tconcat", parts, joined), joined)
