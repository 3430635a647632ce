"""PTO's matrix products and the ways out of L0C, from text to numbers."""

import numpy as np
import pytest
from ml_dtypes import float8_e4m3fn
from numpy.testing import assert_array_equal
from tile_kernels import Kernel, integers

LEFT, RIGHT = integers(-4, 5, 32, 128), integers(-4, 5, 128, 32)
BIAS = integers(-50, 50, 1, 32, dtype=np.float32)
OF_LEFT, OF_RIGHT = (integers(125, 130, *shape, dtype=np.uint8) for shape in ((32, 4), (4, 32)))
EXPONENT = "!pto.f8E8M0"
BY_ROWS = ", slayout=row_major, fractal=32"
BY_COLUMNS = ", blayout=col_major, slayout=col_major, fractal=32"


def factors(kernel, left, dtype):
    return kernel.staged(left.astype(dtype), "left"), kernel.staged(RIGHT.astype(dtype), "right")


def check_variant(kernel, mnemonic, variant, ins, product):
    dest = kernel.tile(product.shape, np.float32, "acc")
    if variant == ".bias":
        ins, product = [*ins, kernel.staged(BIAS, "bias", via="")], product + BIAS
    elif variant == ".acc":
        ins, product = [kernel.op(mnemonic, ins, [dest]), *ins], 2 * product
    kernel.op(mnemonic + variant, ins, [dest])
    assert_array_equal(kernel.results(dest)[-1], product)


@pytest.mark.parametrize("variant", ["", ".acc", ".bias"])
@pytest.mark.parametrize(("mnemonic", "rows"), [("tmatmul", 32), ("tgemv", 1)])
def test_products(mnemonic, rows, variant):
    kernel = Kernel("a3")
    ins = factors(kernel, LEFT[:rows], np.float16)
    check_variant(kernel, mnemonic, variant, ins, LEFT[:rows] @ RIGHT)


def scaled_product(rows):
    terms = LEFT[:rows, :, None] * RIGHT
    powers = OF_LEFT[:rows, :, None].astype(int) + OF_RIGHT - 2 * 127
    return (terms * 2.0 ** powers[:, np.arange(128) // 32]).sum(1)


def scaled_operands(kernel, rows, stored=(OF_LEFT, OF_RIGHT), layouts=("nd", "nd")):
    ins = []
    for factor, exponents, layout, boxes in zip(
        factors(kernel, LEFT[:rows], float8_e4m3fn),
        (stored[0][:rows], stored[1]),
        layouts,
        (BY_ROWS, BY_COLUMNS),
        strict=True,
    ):
        attributes = f"{{layout = #pto.layout<{layout}>}}"
        tile = kernel.staged(
            exponents, "scaling", boxes, boxes, element=EXPONENT, attributes=attributes
        )
        ins += [factor, kernel.op("tget_scale_addr", [factor], [tile])]
    return ins


@pytest.mark.parametrize("variant", ["", ".acc", ".bias"])
@pytest.mark.parametrize(("mnemonic", "rows"), [("tmatmul.mx", 32), ("tgemv.mx", 1)])
def test_scaled_products(mnemonic, rows, variant):
    kernel = Kernel("a5")
    check_variant(kernel, mnemonic, variant, scaled_operands(kernel, rows), scaled_product(rows))


def test_exponents_may_lie_in_boxes_in_global_memory():
    def boxed(exponents):
        return exponents.reshape(2, 16, 2, 2).transpose(0, 2, 1, 3).copy()

    kernel, stored = Kernel("a5"), (boxed(OF_LEFT).reshape(32, 4), boxed(OF_RIGHT.T).reshape(4, 32))
    ins = scaled_operands(kernel, 32, stored, ("mx_a_zz", "mx_b_nn"))
    check_variant(kernel, "tmatmul.mx", "", ins, scaled_product(32))


def accumulated(kernel):
    dest = kernel.tile((32, 32), np.int32, "acc")
    return kernel.op("tmatmul", factors(kernel, LEFT, np.int8), [dest])


def words(scales, offset):
    bits = np.asarray(scales, np.float32).view(np.uint32).astype(np.uint64)
    return bits + np.uint64(offset % 512 << 37)


def test_a_store_scales_by_one_word():
    kernel = Kernel("a3")
    source, word = accumulated(kernel), kernel.scalar(words(0.75, -3), "i64")
    dest = kernel.view(np.zeros((32, 32), np.int8))
    kernel.op("tstore", [source], [dest], suffix=f", {word.name} : i64")
    assert_array_equal(kernel.results()[-1], np.clip(np.rint(LEFT @ RIGHT * 0.75 - 3), -128, 127))


@pytest.mark.parametrize("mnemonic", ["tstore.fp", "tmov.fp", "tinsert"])
def test_each_column_may_have_its_own_scale(mnemonic):
    kernel, scales = Kernel("a3"), np.arange(1, 33).reshape(1, 32) / 8
    source, tile = accumulated(kernel), kernel.staged(words(scales, 0), "scaling", via="")
    relu = "{reluPreMode = #pto<relu_pre_mode normal_relu>}"
    if mnemonic == "tstore.fp":
        kernel.op(mnemonic, [source, tile], [kernel.view(np.zeros((32, 32), np.float16))], relu)
    elif mnemonic == "tmov.fp":
        dest = kernel.tile((32, 32), np.float16, "mat")
        kernel.store(kernel.op(mnemonic, [source, tile], [dest], relu))
    else:
        dest, zero = kernel.tile((32, 32), np.float16, "mat"), kernel.scalar(0)
        clause = f" fp {tile.name} : {tile.type}"
        kernel.store(kernel.op(mnemonic, [source, zero, zero], [dest], relu, suffix=clause))
    expected = np.maximum(LEFT @ RIGHT * scales, 0).astype(np.float16)
    assert_array_equal(kernel.results()[-1], expected)
