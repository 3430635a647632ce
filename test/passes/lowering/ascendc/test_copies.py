"""DataCopy and its kin, against numpy's slices."""

import numpy as np
import pytest
from kernel_text import KernelText

X = np.arange(1, 129, dtype=np.float32)


def blank(count=128):
    return np.full(count, -1, np.float32)


@pytest.fixture
def k():
    return KernelText(x="f32*", y="f32*", n="i32")


@pytest.mark.parametrize(("count", "codes"), [(16, set()), (23, {"short-copy"})])
@pytest.mark.parametrize("is_known", [True, False])
def test_a_count_is_rounded_down_to_whole_blocks(k, count, codes, is_known):
    ub, given = k.local("vecin", "f32", 32), count if is_known else "%n"
    k.then("data_copy_l2", ub, k.gm("x"), given)
    k.then("data_copy_l2", k.gm("y"), ub, given)
    assert k.codes() == (codes if is_known else set())
    assert k.run(codes, x=X, y=blank(), n=count)["y"].tolist() == [*X[:16], *blank(112)]


@pytest.mark.parametrize(("room", "codes"), [(40, set()), (32, {"out-of-bounds"})])
def test_gaps_count_towards_the_room_that_a_copy_needs(k, room, codes):
    params = k.struct("data_copy_params", 2, 2, dstGap=1)
    k.then("data_copy_l0", k.local("vecin", "f32", room), k.gm("x"), params)
    assert k.codes() == codes


def test_blocks_are_gathered_moved_and_scattered(k):
    first, second = k.local("vecin", "f32", 48), k.local("vecout", "f32", 48, 256)
    k.then("data_copy_l0", first, k.gm("x"), k.struct("data_copy_params", 3, 2, 1, 0))
    k.then("data_copy_l2", second, first, 48)
    k.then("data_copy_l0", k.gm("y"), second, k.struct("data_copy_params", 3, 2, 0, 2))
    expected = blank().reshape(4, 32)
    expected[:3, :16] = X[:72].reshape(3, 24)[:, :16]
    assert np.array_equal(k.run(x=X, y=blank(), n=0)["y"], expected.ravel())


@pytest.mark.parametrize(
    ("params", "pad", "row"),
    [
        ("ext_params", (1, 1, 1, 0.5), lambda row: [0.5, *row, 0.5, 0.5]),
        ("ext_params", (1, 0, 0, 0.5), lambda row: [*row, *[row[0]] * 3]),
        ("params", (1, 0, 3, 0x40000000), lambda row: [*row, 2, 2, 2]),
    ],
)
def test_a_padded_load_fills_whole_blocks(k, params, pad, row):
    is_ext, ub = params == "ext_params", k.local("vecin", "f32", 16)
    rows = k.struct(f"data_copy_{params}", 2, "%n", 8, 0)
    padding = k.struct(f"data_copy_pad_{params}{'<f32>' * is_ext}", *pad)
    k.then(f"data_copy_pad_l0{'_ext' * is_ext}", ub, k.gm("x"), rows, padding)
    k.then("data_copy_l2", k.gm("y"), ub, 16)
    assert k.run(x=X, y=blank(16), n=20)["y"].tolist() == row(X[:5]) + row(X[7:12])


@pytest.mark.parametrize("adds", [0, 1])
def test_an_exact_store_adds_only_while_the_mode_is_on(k, adds):
    ub, y = k.local("vecin", "f32", 16), k.gm("y")
    k.then("data_copy_l2", ub, k.gm("x"), 16)
    wanted = k.define(f"arith.cmpi ne, %n, {k.value(0)} : i32", "i1")
    k.lines.append(f"scf.if {wanted} {{ ascendc.set_atomic_add {{dtype = f32}} }}")
    k.then("data_copy_pad_l2_ext", y, ub, k.struct("data_copy_ext_params", 2, 12, 0, 4))
    k.call("set_atomic_none")
    k.then("data_copy_pad_l2", y, ub, k.struct("data_copy_params", 1, 4))
    expected = [1, *(X[1:3] - adds), -1, *(X[8:11] - adds), -1]
    assert k.run(x=X, y=blank(8), n=adds)["y"].tolist() == expected


@pytest.mark.parametrize(("fill", "codes"), [("fill_global", set()), ("init_output", {"race"})])
def test_only_one_kind_of_fill_ends_with_a_barrier(k, fill, codes):
    pipe, y = k.define("ascendc.pipe", "!ascendc.pipe"), k.gm("y")
    buffer = k.define("ascendc.tbuf : <veccalc>", "!ascendc.tbuf<veccalc>")
    k.lines.append(
        f"ascendc.pipe.init_buffer {pipe}, {buffer}, {k.value(32)} : {k.types[buffer]}, i32"
    )
    ub = k.local("vecin", "f32", 8)
    k.then("data_copy_l2", ub, k.gm("x"), 8)
    k.call(fill, y, 20001, 2.5)
    k.call("data_copy_l2", y, ub, 8)
    assert k.codes() == codes
    stored = k.run(codes, x=X, y=blank(20002), n=0)["y"]
    assert stored[8:].tolist() == [2.5] * 19993 + [-1]


def test_debug_output_hides_no_race(k):
    ub = k.local("vecin", "f32", 8)
    k.call("data_copy_l2", ub, k.gm("x"), 8)
    k.call("dump_tensor", ub, 0, 8)
    k.lines.append('ascendc.printf {desc = "loaded"}')
    k.call("data_copy_l2", k.gm("y"), ub, 8)
    assert k.codes() == {"race"}
