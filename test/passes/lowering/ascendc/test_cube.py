"""Products by the basic calls and by the `Matmul` object, against numpy's."""

import numpy as np
import pytest
from kernel_text import KernelText

import ascendir

DTYPES = {"f16": np.float16, "f32": np.float32, "i8": np.int8, "i32": np.int32}
M, N, K = 32, 64, 96


def matrix(rows, cols, element="f16"):
    return np.random.default_rng([rows, cols]).integers(-3, 4, (rows, cols)).astype(DTYPES[element])


def to_l1(k, name, element, rows, cols, address):
    tensor = k.local("a1", element, 16384, address)
    params = k.struct("nd2nz_params", 1, rows, cols, 0, cols, rows, 1, 0)
    k.then("data_copy_nd2nz", tensor, k.gm(name), params)
    return tensor


def part(k, tensor, start):
    kind = k.types[tensor]
    text = f"ascendc.local_tensor.subindex {tensor}[{k.value(start)}] : {kind}, i32, {kind}"
    return k.define(text, kind)


def window(k, element, dst, src, rows, cols, **more):
    sizes = {"l1H": 1, "l1W": rows, "channelSize": cols, "mExtension": rows, "kExtension": cols}
    params = k.struct(f"load_data_3d_params_v2<{element}>", **sizes, **more)
    k.then("load_data_3d_l0_v2", dst, src, params)


def factors_in_l0(k, m=M):
    left, right = k.local("a2", "f16", M * K), k.local("b2", "f16", K * N)
    if m == 1:
        k.then("data_copy_l2", row := k.local("a1", "f16", 256), k.gm("a"), 256)
        k.then("load_data_l0", left, row, k.struct("load_data_2d_params", 0, 1))
    else:
        window(k, "f16", left, to_l1(k, "a", "f16", K, m, 0), K, m, enTranspose=1)
    window(k, "f16", right, to_l1(k, "b", "f16", K, N, 65536), K, N)
    return left, right


@pytest.mark.parametrize(("element", "total"), [("i8", "i32"), ("f16", "f32"), ("f32", "f32")])
def test_squares_of_every_width_are_transposed_into_l0b(element, total):
    k = KernelText(a=f"{element}*", b=f"{element}*", c=f"{total}*")
    block = 32 // np.dtype(DTYPES[element]).itemsize
    left, right = k.local("a2", element, M * K), k.local("b2", element, K * N)
    window(k, element, left, to_l1(k, "a", element, M, K, 0), M, K)
    side, b, source = max(block, 16), k.gm("b"), k.local("b1", element, K * N, 65536)
    # Each strip of `side` rows is stored on its own, so that a square's fractals are adjacent.
    strips = k.struct("nd2nz_params", K // side, side, N, side * N, N, side, 1, side * N)
    k.then("data_copy_nd2nz", source, b, strips)
    gaps = (1, 0) if element == "i8" else (0, N // 16 - 1)
    for strip in range(K // side):
        params = k.struct("load_data_2d_transpose_params", strip * N // side, N // side, 1, *gaps)
        k.then("load_data_with_transpose", part(k, right, strip * side * N), source, params)
    result = k.local("co1", total, M * N)
    k.then("mmad", result, left, right, k.struct("mmad_params", M, N, K))
    k.then("fixpipe", k.gm("c"), result, k.struct("fixpipe_params_v220", N, M, M, N))
    a, b = matrix(M, K, element), matrix(K, N, element)
    assert k.codes() == set()
    assert np.array_equal(k.run(a=a, b=b, c=0 * matrix(M, N, total))["c"], a.astype(int) @ b)


@pytest.mark.parametrize("m", [1, M])
def test_a_bias_is_added_and_the_result_clamped_and_narrowed(m):
    k = KernelText(a="f16*", b="f16*", bias="f16*", c="f16*")
    staged, table = k.local("c1", "f16", N, 131072), k.local("c2", "f32", N)
    k.then("data_copy_l2", staged, k.gm("bias"), N)
    k.then("data_copy_l0", table, staged, k.struct("data_copy_params", 1, N * 4 // 64))
    result, rows = k.local("co1", "f32", M * N), max(m, 16)
    sizes = k.struct("mmad_params", m, N, K, cmatrixInitVal=0)
    k.then("mmad_with_bias", result, *factors_in_l0(k, m), table, sizes)
    params = k.struct("data_copy_co12dst_params", N, m, N, rows, 1, 1, 0, 1)
    k.then("data_copy_co12dst", k.gm("c"), result, params)
    a, b, bias = matrix(K, M), matrix(K, N), matrix(1, N)
    left = a.T if m > 1 else a.reshape(1, -1)[:, :K]
    stored = k.run(a=a, b=b, bias=bias, c=0 * matrix(m, N))["c"]
    assert np.array_equal(stored, np.maximum(left @ b + bias, 0))


@pytest.mark.parametrize(("unit_flag", "codes"), [(3, set()), (0, {"race"})])
def test_the_unit_flag_orders_a_product_and_its_store_in_fractals(unit_flag, codes):
    k = KernelText(a="f16*", b="f16*", c="f32*")
    result = k.local("co1", "f32", M * N)
    k.call("mmad", result, *factors_in_l0(k), k.struct("mmad_params", M, N, K, unit_flag))
    params = k.struct("fixpipe_params_v220", N, M, M, 2 * M, unitFlag=unit_flag)
    k.then("fixpipe", k.gm("c"), result, params, k.struct("fixpipe_config", 0))
    assert k.codes() == codes
    if not codes:
        a, b = matrix(K, M), matrix(K, N)
        stored = k.run(a=a, b=b, c=np.zeros((N // 16, M, 16), np.float32))["c"]
        assert np.array_equal(np.hstack(stored), a.T @ b)


def library_kernel():
    k = KernelText(
        a="f16*", b="f16*", bias="f32*", c="f32*", tiling="!ascendc.cube_tiling*", t="i1"
    )
    kind = "!ascendc.cube_tiling"
    tiling = k.define(f"emitasc.copy_struct %tiling : {k.types['%tiling']}, {kind}", kind)
    factor = "gm, 0 : i32, f16, true, 0 : i32"
    mm = k.struct(f"matmul<{factor}, {factor}, gm, 0, f32, false, 0, gm, 0, f32, <do_norm = true>>")
    return k, mm, tiling


SHAPE = {"M": M, "N": N, "Ka": K, "Kb": K, "singleCoreM": M, "singleCoreN": N, "singleCoreK": K}


@pytest.mark.parametrize("transposed", [0, 1])
def test_the_object_multiplies_a_tail_of_the_matrices(transposed):
    k, mm, tiling = library_kernel()
    k.call("matmul.init", mm, tiling)
    k.call("matmul.set_tensor_a", mm, k.gm("a"), "%t")
    k.call("matmul.set_tensor_b", mm, k.gm("b"), "%t")
    k.call("matmul.set_bias", mm, k.gm("bias"))
    k.call("matmul.set_tail", mm, -1, 50)
    k.call("matmul.iterate_all", mm, k.gm("c"), 1)
    k.call("matmul.end", mm)
    a, b, bias = matrix(M, K), matrix(K, N), matrix(1, N, "f32")
    given = {"a": a.T.copy(), "b": b.T.copy()} if transposed else {"a": a, "b": b}
    given |= {"bias": bias, "c": np.zeros((M, N), np.float32), "t": transposed, **SHAPE}
    on_cube = k.module(', ascendc.kernel_type = "cube"')
    assert not ascendir.load(on_cube).check()
    stored = ascendir.run(on_cube, given, schedule="hostile").buffers["c"]
    assert np.array_equal(stored, (a @ b + bias) * (np.arange(N) < 50))


def test_after_registration_the_two_vector_cores_of_a_block_ask_for_products():
    k, mm, tiling = library_kernel()
    pipe = k.define("ascendc.pipe", "!ascendc.pipe")
    workspace = k.define("ascendc.get_sys_workspace_ptr : memref<?xi8, 22>", "memref<?xi8, 22>")
    k.call("regist_matmul_obj", pipe, workspace, mm, tiling)
    k.call("matmul.set_tensor_a", mm, k.gm("a"))
    k.call("matmul.set_tensor_b", mm, k.gm("b"))
    k.call("matmul.iterate_all", mm, k.gm("c"), 1, 1)
    a, b = matrix(M, K), matrix(K, N)
    run = ascendir.run(
        k.module(), {"a": a, "b": b, "c": np.zeros((M, N), np.float32), "t": 0, **SHAPE}
    )
    assert np.array_equal(run.buffers["c"], 2 * (a @ b))
    assert run.timing.cycles > (a.nbytes + b.nbytes) / 78.4
