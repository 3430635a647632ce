"""Vector ops that the library runs on the scalar unit give and need the order of that unit."""

import pytest
from snippets import faults, flag, load, op

A, B, TMP = "[i32 8x64 @0]", "[i32 8x64 @2048]", "[i32 8x64 @4096]"
X, Y, SPARE = "[f32 8x64 @0]", "[f32 8x64 @2048]", "[f32 8x64 @4096]"
LOAD, STORE = op("tload", "%p", A), op("tstore", B, "%q")
DIVIDE = op("tdivs", A, "%i", B)
ONE = "[i32 1x8 @2048, valid=1x1]"
COLUMN = "[{} 8x1 @2048, blayout=col_major]"


@pytest.mark.parametrize("division", [DIVIDE, op("tdivs", "%i", A, B), op("trecip", A, B)])
@pytest.mark.parametrize(
    ("target", "pipe", "found"),
    [("a5", "V", {"race"}), ("a5", "S", set()), ("a3", "V", set()), ("a3", "S", set())],
)
def test_only_a5_passes_no_flag_after_an_integer_division(division, target, pipe, found):
    assert faults(target, LOAD, *flag("MTE2", "V"), division, *flag(pipe, "MTE3"), STORE) == found


def test_the_inserter_orders_what_follows_a_division_on_a5():
    kernel = load("a5", LOAD, DIVIDE, op("tadds", B, "%i", B), STORE)
    assert kernel.apply("auto-sync") == []
    assert "set_flag[<PIPE_S>, <PIPE_V>" in kernel.text()
    assert kernel.check() == []


@pytest.mark.parametrize(
    ("line", "on_a3", "on_a5"),
    [
        (DIVIDE, True, True),
        (op("tdivs", X, "%f", Y), False, False),
        (op("tshl", A, A, B), True, False),
        (op("tpows", X, "%f", SPARE, Y), True, False),
        (op("trowsum", A, TMP, COLUMN.format("i32")), True, False),
        (op("trowsum", X, SPARE, COLUMN.format("f32")), False, False),
        (op("trowprod", X, SPARE, COLUMN.format("f32")), True, False),
        (op("trowargmax", X, SPARE, COLUMN.format("i32")), False, False),
        (op("trowargmax", "[f32 8x128 @8192]", SPARE, COLUMN.format("i32")), True, False),
        (op("trowexpand", X, Y), True, False),
        (op("trowexpand", COLUMN.format("f32"), "[f32 8x8 @0]"), False, False),
        (op("ttrans", X, SPARE, "[f32 64x8 @2048]"), True, False),
        (op("ttrans", X, "[f32 64x16 @8192]", "[f32 64x16 @2048]"), False, False),
        (op("textract", A, "%c0", "%c1", ONE), True, True),
        (op("tinsert", ONE, "%c0", "%c1", A), True, True),
        (op("tinsert", "[i32 1x8 @2048]", "%c0", "%c0", A), False, False),
    ],
)
def test_an_op_takes_id_0_from_v_to_s_exactly_where_the_library_does(line, on_a3, on_a5):
    up, down = flag("V", "S", 0)
    for target, takes_it in (("a3", on_a3), ("a5", on_a5)):
        assert faults(target, up, line, down) == ({"flag-reuse"} if takes_it else set())


def test_a_result_that_s_finishes_still_needs_a_flag_to_its_store():
    power, store = op("tpows", X, "%f", SPARE, Y), op("tstore", Y, "%y")
    assert faults("a3", power, store) == {"race"}
    assert faults("a3", power, *flag("S", "MTE3"), store) == set()


def test_a_counted_concat_may_take_id_0_from_s_to_mte3():
    counts = "[i32 8x8 @8192]"
    concat = op("tconcatidx", X, Y, counts, counts, SPARE)
    up, down = flag("S", "MTE3", 0)
    assert "flag-reuse" in faults("a3", up, concat, down)
    assert faults("a3", concat) == faults("a5", up, concat, down) == set()


@pytest.mark.parametrize("move", [("tmov",), ("textract", "%c0", "%c0")])
def test_a5_moves_a_tile_from_ub_to_l1_on_mte3(move):
    lines = op("texpands", "%f", X), op(move[0], X, *move[1:], "[f32 8x64 @0 in mat]")
    assert faults("a5", *lines) == {"race"}
    assert faults("a5", lines[0], *flag("V", "MTE3"), lines[1]) == set()


@pytest.mark.parametrize(
    ("cols", "following", "warns"),
    [(32, "tmuls", True), (64, "tmuls", False), (32, "tands", False)],
)
def test_an_iota_on_v_leaves_the_mask_set_after_a_partial_repeat(cols, following, warns):
    iota = op("tci", "%i", "[f32 1x192 @8192]", f"[i32 1x{cols} @4096]")
    assert faults("a3", iota, op(following, A, "%i", B)) == ({"core-state?"} if warns else set())
    assert faults("a5", iota, op(following, A, "%i", B)) == set()
