"""Ascend C's vector calls against numpy, through the lowering and the simulator."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from vector_kernel import Kernel

from ascendir.dialects.ascendc import vector
from ascendir.dialects.ascendc.vector import library, routines
from ascendir.passes.lowering.ascendc.vector import RULES
from ascendir.passes.lowering.ascendc.vector.elementwise import OPERATIONS
from ascendir.passes.lowering.ascendc.vector.library import operation_of
from ascendir.sim.operations import MEANINGS

F32 = np.float32


def random(*shape, seed=0, dtype=F32, low=-4, high=4):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape).astype(dtype)


def codes(kernel, **settings):
    return [finding.code for finding in kernel.launch(**settings).findings]


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def gelu(x):
    return x / 2 * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))


def test_every_row_has_a_rule_and_a_meaning():
    assert {row.mnemonic for row in vector.ROWS} == set(RULES)
    operations = {*OPERATIONS.values(), *(operation_of(r.cxx_name) for r in library.FUNCTIONS)}
    assert operations - set(MEANINGS) == {"digamma"}, "add a meaning in ascendir/sim/operations"


def test_every_library_function_has_a_routine():
    names = {row.cxx_name for row in library.FUNCTIONS}
    assert names == set(routines.ROUTINES), "add a line to dialects/ascendc/vector/routines.py"


def check_count_forms(formulas, target, **arrays):
    """Each call gets a row of the result, of which it writes 50 elements."""
    before = random(len(formulas), 64, seed=9, dtype=arrays["a"].dtype)
    kernel = Kernel(z=before, **arrays)
    for row, (mnemonic, *operands) in enumerate(formulas):
        kernel.call(mnemonic, kernel.part("z", 64 * row), *operands, 50)
    results = kernel.run(target=target)["z"]
    for (call, formula), got, old in zip(formulas.items(), results, before, strict=True):
        expected = formula(old) if callable(formula) else formula
        assert_allclose(got[:50], expected[:50], rtol=1e-5, atol=1e-5, err_msg=str(call))
        assert_array_equal(got[50:], old[50:])


def test_arithmetic():
    a, b = random(64), random(64, seed=1, low=0.5)
    formulas = {
        ("abs_l2", "a"): abs(a),
        ("neg_l2", "a"): -a,
        ("exp_l2", "a"): np.e**a,
        ("ln_l2", "b"): np.log(b),
        ("reciprocal_l2", "b"): 1 / b,
        ("relu_l2", "a"): a * (a > 0),
        ("sqrt_l2", "b"): b**0.5,
        ("rsqrt_l2", "b"): b**-0.5,
        ("copy_l2", "a"): a,
        ("add_l2", "a", "b"): a + b,
        ("sub_l2", "a", "b"): a - b,
        ("mul_l2", "a", "b"): a * b,
        ("div_l2", "a", "b"): a / b,
        ("max_l2", "a", "b"): np.where(a > b, a, b),
        ("min_l2", "a", "b"): np.where(a < b, a, b),
        ("add_relu_l2", "a", "b"): (a + b).clip(0),
        ("sub_relu_l2", "a", "b"): (a - b).clip(0),
        ("mul_add_dst_l2", "a", "b"): lambda z: z + a * b,
        ("fused_mul_add_l2", "a", "b"): lambda z: z * a + b,
        ("fused_mul_add_relu_l2", "a", "b"): lambda z: (z * a + b).clip(0),
        ("adds_l2", "a", 1.5): a + 1.5,
        ("muls_l2", "a", 1.5): a * 1.5,
        ("maxs_l2", "a", 1.5): a.clip(1.5),
        ("mins_l2", "a", 1.5): a.clip(None, 1.5),
        ("leaky_relu_l2", "a", 0.25): np.maximum(a, a / 4),
        ("axpy_l2", "a", 1.5): lambda z: z + 1.5 * a,
        ("duplicate_l2", 1.5): np.full(64, 1.5),
        ("create_vec_index_l2", 3.0): 3 + np.arange(64),
        ("arith_progression", 3.0, 0.5): 3 + np.arange(64) / 2,
    }
    check_count_forms(formulas, "a5", a=a, b=b)


def test_logic():
    a, b = (random(64, seed=seed, dtype=np.int16, low=-999, high=999) for seed in (0, 1))
    formulas = {
        ("not_l2", "a"): -1 - a,
        ("and_l2", "a", "b"): a & b,
        ("or_l2", "a", "b"): a | b,
        ("xor_count", "a", "b"): a ^ b,
        ("shift_left_l2", "a", 3): a * 8,
        ("shift_right_l2", "a", 3): a // 8,
    }
    check_count_forms(formulas, "a2", a=a, b=b)


def test_library_functions():
    a, b = random(64, low=-0.95, high=0.95), random(64, seed=1, low=1)
    of_a = "sin cos tan asin acos atan sinh cosh tanh asinh atanh erf erfc ceil floor trunc"
    formulas = {
        **{
            (f"{name}_count", "a"): [getattr(math, name)(x) for x in a.tolist()]
            for name in of_a.split()
        },
        **{
            (f"{name}_tmp_count", "b", "tmp"): [getattr(math, name)(x) for x in b]
            for name in ("log", "log2", "log10", "acosh", "lgamma")
        },
        ("round_count", "b"): [round(x) for x in b],
        ("frac_count", "b"): b % 1,
        ("sign_count", "a"): a / abs(a),
        ("sigmoid_count", "a"): sigmoid(a),
        ("silu_count", "a"): a * sigmoid(a),
        ("gelu_count", "a"): gelu(a),
        ("faster_gelu_count", "a"): a * sigmoid(1.702 * a),
        ("geglu_count", "a", "b"): a * gelu(b),
        ("swiglu_count", "a", "b", 0.5): a * b * sigmoid(b / 2),
        ("power_count", "b", "a"): b**a,
        ("power_by_scalar_count", "a", 3.0): a * a * a,
        ("power_of_scalar_count", 2.0, "a"): np.exp2(a),
        ("fmod_count", "b", "a"): b % abs(a),
        ("clamp_max_count", "a", 0.5): a.clip(None, 0.5),
    }
    before = random(len(formulas), 64, seed=9)
    kernel = Kernel(z=before, a=a, b=b, tmp=np.zeros(256, np.float32))
    for row, (mnemonic, *operands) in enumerate(formulas):
        kernel.call(mnemonic, kernel.part("z", 64 * row), *operands, 64)
    got = kernel.call("duplicate_l2", "tmp", 0.0, 256).run()["z"]
    assert_allclose(got, list(formulas.values()), rtol=1e-4, atol=1e-5)


def test_library_overloads_take_the_whole_source_and_spoil_their_tmp():
    a, z = random(64), np.zeros((2, 64), F32)
    kernel = Kernel(z=z, a=a).call("tanh_whole", "z", "a")
    kernel.call("tanh", kernel.part("z", 64), "a", 8, 0)
    assert_allclose(kernel.run()["z"], [np.tanh(a), np.tanh(a) * (np.arange(64) < 8)], 1e-6)
    kernel = Kernel(z=z, a=a, tmp=np.zeros(128, np.uint8)).call("tanh", "z", "a", "tmp", 0)
    assert codes(kernel) == ["undefined-data"]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [(1, [2, -2, 127]), (2, [2, -3, 127]), (3, [3, -2, 127]), (4, [3, -3, 127]), (5, [2, -2, 127])],
)
def test_cast_rounds_and_saturates(mode, expected):
    kernel = Kernel(z=np.zeros(32, np.int8), a=np.resize(np.float16([2.5, -2.5, 300]), 32))
    assert list(kernel.call("cast_l2", "z", "a", 3, roundMode=mode).run()["z"][:3]) == expected


def places(lanes, repeats, block_stride, repeat_stride, per_block=8):
    return [
        (repeat * repeat_stride + lane // per_block * block_stride) * per_block + lane % per_block
        for repeat in range(repeats)
        for lane in lanes
    ]


@pytest.mark.parametrize("strides", [(1, 1, 1, 8, 8, 8), (2, 1, 0, 16, 9, 1), (1, 3, 1, 10, 1, 0)])
@pytest.mark.parametrize(
    "mask", [64, 21, "5", "21", (0x5555_5555_5555_5555, 0), (0xF0F0_3FE1_0000_0106 - 2**64, 0)]
)
def test_masks_and_strides(mask, strides):
    a, b, z = (random(384, seed=seed) for seed in range(3))
    kernel = Kernel(z=z, a=a, b=b)
    if isinstance(mask, tuple):
        form, given, lanes = "l1", mask, [lane for lane in range(64) if mask[0] >> lane & 1]
    else:
        given = [kernel.at_launch(int(mask)) if isinstance(mask, str) else mask]
        form, lanes = "l0", range(int(mask))
    params = kernel.struct("binary_repeat_params", *strides)
    kernel.call(f"sub_{form}", "z", "a", "b", *given, 3, params, isSetMask=True)
    expected, (to, left, right) = z.copy(), (places(lanes, 3, *strides[n::3]) for n in range(3))
    expected[to] = a[left] - b[right]
    assert_array_equal(kernel.run()["z"], expected)


def test_masked_forms_that_give_their_strides_in_other_ways():
    a, z, index = random(256), np.zeros(256, F32), np.arange(128, dtype=np.uint32)[::-1]
    kernel = Kernel(numbers=z, copied=z, picked=z, a=a, offsets=4 * index)
    kernel.call("create_vec_index_l0", "numbers", 5.0, 20, 2, 2, 16)
    params = kernel.struct("copy_repeat_params", 2, 1, 16, 8)
    kernel.call("copy_l1", "copied", "a", 20, 2, params, isSetMask=True)
    got = kernel.call("gather_l0", "picked", "a", "offsets", 0, 20, 2, 16).run()
    dense, spread = places(range(20), 2, 1, 8), places(range(20), 2, 2, 16)
    assert_array_equal(got["numbers"][spread], np.add(dense, 5))
    assert_array_equal(got["copied"][spread], a[dense])
    assert_array_equal(got["picked"][places(range(20), 2, 1, 16)], a[index[dense]])
    assert {np.count_nonzero(got[name]) for name in ("numbers", "copied", "picked")} == {40}


def test_a_loop_carries_the_mask():
    kernel = Kernel(z=np.zeros(64, F32))
    params, iterations = kernel.struct("unary_repeat_params", 1, 1, 8, 8), kernel.at_launch(3)
    zero, one = kernel.value(0), kernel.value(1)
    kernel.lines.append(f"scf.for %trip = {zero} to %{iterations} step {one} : i32 {{")
    kernel.call("adds_l0", "z", "z", 1.0, 0, 1, params).call("set_vector_mask_l0", 10, mode=0)
    kernel.lines.append("}")
    kernel.call("reset_mask")
    assert_array_equal(kernel.run()["z"], np.where(np.arange(64) < 10, 3, 1))


def test_transpose():
    a = random(16, 16, dtype=np.float16)
    assert_array_equal(Kernel(z=0 * a, a=a).call("transpose", "z", "a").run()["z"], a.T)


def test_a_cast_has_the_lanes_of_its_wider_type():
    a = random(2, 64, dtype=np.float16)
    kernel = Kernel(z=np.zeros((2, 64), F32), a=a)
    params = kernel.struct("unary_repeat_params", 1, 1, 8, 4)
    kernel.call("cast_l0", "z", "a", 40, 2, params, roundMode=0, isSetMask=True)
    assert_array_equal(kernel.run()["z"], a * (np.arange(64) < 40))


def test_repeats_accumulate_in_a_result_that_stays_in_place():
    a, z = random(5, 64), random(64)
    kernel = Kernel(z=z, a=a)
    params = kernel.struct("binary_repeat_params", 1, 1, 1, 0, 8, 0)
    kernel.call("add_l0", "z", "a", "z", 64, 5, params, isSetMask=True)
    assert_allclose(kernel.run()["z"], z + a.sum(0), atol=1e-5)


@pytest.mark.parametrize("count", [10, 64, 150])
def test_the_mask_outlasts_a_call_until_one_with_a_count(count):
    a = random(192)
    kernel = Kernel(counted=0 * a, kept=0 * a, restored=0 * a, a=a)
    params = kernel.struct("unary_repeat_params", 1, 1, 8, 8)
    kernel.call("set_mask_count").call("set_vector_mask_l0", kernel.at_launch(count), mode=1)
    kernel.call("abs_l0", "counted", "a", 0, 1, params).call("set_mask_norm")
    kernel.call("set_vector_mask_l1", 0, 0b1100, mode=0).call("abs_l0", "kept", "a", 0, 3, params)
    kernel.call("abs_l2", "restored", "a", 1).call("abs_l0", "restored", "a", 0, 3, params)
    got, index = kernel.run(), np.arange(192)
    assert_array_equal(got["counted"], abs(a) * (index < count))
    assert_array_equal(got["kept"], abs(a) * np.isin(index % 64, (2, 3)))
    assert_array_equal(got["restored"], abs(a))


@pytest.mark.parametrize(
    ("mode", "relation"),
    list(enumerate([np.less, np.greater, np.equal, np.less_equal, np.greater_equal, np.not_equal])),
)
def test_compare_then_select(mode, relation):
    a, b, bits = random(128).round(), random(128, seed=1).round(), np.zeros(32, np.uint8)
    kernel = Kernel(y=0 * a, z=0 * a, same=0 * a, a=a, b=b, bits=bits, more=bits)
    kernel.call("compare_l2", "bits", "a", "b", 128, cmpMode=mode)
    kernel.call("select_l2", "y", "bits", "a", "b", 128, selMode=2)
    kernel.call("select_l2", "same", "bits", "a", "b", 128, selMode=0)
    params = kernel.struct("unary_repeat_params", 1, 1, 8, 8)
    kernel.call("compare_scalar_l0", "more", "a", 1.0, 64, 2, params, cmpMode=mode, isSetMask=True)
    params = kernel.struct("binary_repeat_params", 1, 1, 1, 8, 8, 8)
    kernel.call("select_scalar_l0", "z", "more", "a", 9.0, 20, 2, params, selMode=1, isSetMask=1)
    got, holds = kernel.run(), relation(a, b)
    assert got["bits"][0] == sum(int(bit) << n for n, bit in enumerate(holds[:8]))
    assert_array_equal(got["y"], np.where(holds, a, b))
    assert_array_equal(got["same"], np.where(np.tile(holds[:64], 2), a, b))
    assert_array_equal(got["z"], np.where(relation(a, 1), a, 9) * (np.arange(128) % 64 < 20))


def test_a_comparison_of_part_of_a_repeat_is_a_warning_before_a5():
    kernel = Kernel(a=random(128), bits=np.zeros(32, np.uint8))
    kernel.call("compares_l2", "bits", "a", 0.0, 72, cmpMode=0)
    assert (codes(kernel), codes(kernel, target="a5")) == (["bad-operand"], [])


def test_select_by_bytes():
    a, mask = random(2, 16), (random(2, 32) > 0).astype(np.uint8)
    kernel = Kernel(z=0 * a, a=a, mask=mask, tmp=np.zeros(264, F32))
    info = kernel.struct("select_with_bytes_mask_shape_info", 2, 16, 32)
    kernel.call("select_by_bytes", "z", "a", 7.0, "mask", "tmp", info)
    got = kernel.call("duplicate_l2", "tmp", 0.0, 264).run()
    assert_array_equal(got["z"], np.where(mask[:, :16], 7, a))


def test_totals():
    a = random(3, 64)
    kernel = Kernel(z=np.zeros(8, F32), a=a, work=np.zeros(64, F32))
    kernel.call("reduce_sum_l2", kernel.part("z", 1), "a", "work", 150)
    kernel.call("reduce_max_l2", kernel.part("z", 2), "a", "work", 150, 1)
    kernel.call("reduce_min_l0", kernel.part("z", 4), "a", "work", 9, 3, 8, 0)
    kernel.call("reduce_sum_l1", kernel.part("z", 5), "a", "work", 0b1011, 0, 3, 8)
    z, first = kernel.call("duplicate_l2", "work", 0.0, 64).run()["z"], a.reshape(-1)[:150]
    expected = [0, first.sum(), first.max(), 0, a[:, :9].min(), a[:, [0, 1, 3]].sum(), 0, 0]
    assert_allclose(z, expected, atol=1e-4)
    assert z.view(np.uint32)[3] == first.argmax()


@pytest.mark.parametrize(
    ("call", "findings"), [(("reduce_sum_l2", "z", "a", "a"), []), (("abs_l2", "z", "a"), ["race"])]
)
def test_a_total_needs_no_flag_before_it_is_read(call, findings):
    kernel = Kernel(z=np.zeros(8, F32), a=random(8)).call(*call, 8)
    values, types = kernel.operands(["z", 0])
    kernel.define(f"ascendc.local_tensor.get_value {values}", f"{types}, f32")
    assert codes(kernel) == findings


def test_reductions_of_repeats_and_blocks():
    a, z = random(4, 64), np.zeros(32, F32)
    kernel = Kernel(sums=z, best=z, index=z, blocks=z, counted=z, a=a)
    kernel.call("whole_reduce_sum_l0", "sums", "a", 50, 4, 2, 1, 8, isSetMask=True)
    kernel.call("whole_reduce_max_l0", "best", "a", 50, 4, 1, 1, 8, order=0, isSetMask=True)
    kernel.call("whole_reduce_min_l0", "index", "a", 20, 2, 1, 2, 16, order=3, isSetMask=True)
    kernel.call("block_reduce_max_l0", "blocks", "a", 4, 20, 1, 1, 8, isSetMask=True)
    kernel.call("set_mask_count")
    kernel.call("whole_reduce_sum_l1", "counted", "a", 140, 0, 1, 1, 1, 8, isSetMask=True)
    kernel.call("set_mask_norm")
    got, flat = kernel.run(), a.reshape(-1)
    assert_allclose(got["sums"][:8:2], a[:, :50].sum(1), atol=1e-4)
    assert_array_equal(got["best"][:8:2], a[:, :50].max(1))
    assert_array_equal(got["best"].view(np.uint32)[1:8:2], a[:, :50].argmax(1))
    spread = flat[places(range(20), 2, 2, 16)].reshape(2, 20)
    assert_array_equal(got["index"].view(np.uint32)[:2], spread.argmin(1))
    maxima = [[row[:8].max(), row[8:16].max(), row[16:20].max(), 0] for row in a]
    assert_array_equal(got["blocks"].reshape(4, 8)[:, :4], maxima)
    assert_allclose(got["counted"][:4], [*a[:2].sum(1), a[2, :12].sum(), 0], atol=1e-4)


@pytest.mark.parametrize("name", ["sum", "max", "min"])
def test_reductions_along_an_axis(name):
    a, z = random(5, 16), np.zeros(16, F32)
    kernel = Kernel(rows=z, cols=z, a=a)
    kernel.call(f"reduce_{name}_axis", "rows", "a", 5, 13, 1, pattern=0)
    got = kernel.call(f"reduce_{name}_axis", "cols", "a", 5, 13, 1, pattern=1).run()
    assert_allclose(got["rows"][:5], getattr(np, name)(a[:, :13], 1), atol=1e-5)
    assert_allclose(got["cols"][:13], getattr(np, name)(a[:, :13], 0), atol=1e-5)


def test_gather_and_broadcasts():
    a, z, index = random(16), np.zeros(128, F32), np.random.default_rng(0).integers(8, size=128)
    kernel = Kernel(picked=z, blocks=z, rows=z, cols=z, a=a, offsets=4 * index.astype(np.uint32))
    kernel.call("gather_l2", "picked", "a", "offsets", 12, 128)
    kernel.call("brcb_l0", "blocks", "a", 2, kernel.struct("brcb_repeat_params", 1, 8))
    kernel.call("broadcast", "rows", "a", 8, 16, 1, 16).call("broadcast", "cols", "a", 4, 32, 4, 1)
    got = kernel.run()
    assert_array_equal(got["picked"], a[3 + index])
    assert_array_equal(got["blocks"], a.repeat(8))
    assert_array_equal(got["rows"], np.tile(a, 8))
    assert_array_equal(got["cols"], a[:4].repeat(32))


@pytest.mark.parametrize("pattern", [2, 5, "bits"])
def test_gather_mask(pattern):
    a, bits = random(128), np.resize(np.uint32([0b1101, 1 << 31]), 8)
    kernel = Kernel(z=0 * a, a=a, bits=bits, count=np.zeros(8, np.int32))
    params = kernel.struct("gather_mask_params", 1, 2, 8, 0)
    values, types = kernel.operands(["z", "a", pattern, 0, 0, params])
    kept = kernel.define(f"ascendc.gather_mask {values}, default", f"{types} -> i32", None, "i32")
    got = kernel.call("duplicate_l2", "count", kept, 1).run()
    expected = {2: a[1::2], 5: a[2::4], "bits": a[[0, 2, 3, 63, 64, 66, 67, 127]]}[pattern]
    assert got["count"][0] == len(expected)
    assert_array_equal(got["z"], np.pad(expected, (0, 128 - len(expected))))


@pytest.mark.parametrize("dtype", [np.float16, F32])
def test_transposition_of_blocks(dtype):
    per_block = 32 // np.dtype(dtype).itemsize
    a = random(16, 2 * per_block, dtype=dtype)
    kernel = Kernel(z=0 * a.T, a=a)
    results = [kernel.part("z", per_block * n) for n in range(16)]
    sources = [kernel.part("a", 2 * per_block * n) for n in range(16)]
    params = kernel.struct("trans_data_to_5hd_params", 0, 0, 2, 16, 1)
    kernel.call("trans_data_to_5hd_tensor_list", *results, *sources, params)
    assert_array_equal(kernel.run()["z"], a.T)


@pytest.mark.parametrize("is_merged", [False, True])
def test_sorting(is_merged):
    a, records = random(64), np.zeros(128, F32)
    index = np.arange(64, dtype=np.uint32)
    kernel = Kernel(a=a, index=index, records=records, tmp=records, alias=0 * a)
    if is_merged:
        kernel.call("sort32", "tmp", "a", "index", 2)
        lists = kernel.struct("mrg_sort_src_list<f32>", "tmp", kernel.part("tmp", 64))
        info = kernel.struct("mrg_sort4_info", 32, 32, 0, 0, 0, 0b11, 1)
        kernel.call("mrg_sort_with_info", "records", lists, info)
    else:
        kernel.call("concat", "alias", "a", "tmp", 4)
        kernel.call("sort", "records", "alias", "index", "tmp", 2, isFullSort=True)
    got = kernel.call("extract", "a", "index", "records", 2).call("abs_l2", "tmp", "records", 128)
    got = got.run()
    assert_array_equal(got["index"], np.argsort(-a))
    assert_array_equal(got["a"], np.sort(a)[::-1])


@pytest.mark.parametrize(
    ("start", "count", "findings"),
    [(8, 56, []), (8, 57, ["out-of-bounds"]), (4, 8, ["misaligned"])],
)
def test_an_operand_stays_aligned_and_within_its_tensor(start, count, findings):
    kernel = Kernel(z=random(64), a=random(64))
    assert codes(kernel.call("abs_l2", kernel.part("z", start), "a", count)) == findings


@pytest.mark.parametrize(("repeats", "findings"), [(255, []), (256, ["bad-operand"])])
def test_the_number_of_repeats_fits_a_byte(repeats, findings):
    kernel = Kernel(z=random(64)).call("duplicate_l0", "z", 1.0, 64, repeats, 1, 0, isSetMask=True)
    assert codes(kernel) == findings


def test_a_bit_mask_with_gaps_that_is_no_constant_is_refused():
    kernel = Kernel(z=random(64))
    kernel.call("duplicate_l1", "z", 1.0, kernel.at_launch(5), 0, 1, 1, 8, isSetMask=True)
    assert codes(kernel) == ["unsupported"]
