"""PTO in C++: its values, its hazards, its patches, and PTOAS's plain functions."""

import numpy as np
import pytest

import ascendir

_HEAD = """\
#include <pto/pto-inst.hpp>
using namespace pto;
template <typename T, int R, int C>
using Matrix = GlobalTensor<T, Shape<1, 1, 1, R, C>, Stride<1, 1, 1, C, 1>>;
using Row = Tile<TileType::Vec, float, 1, 64>;
#define ORDER(A, B) set_flag(PIPE_##A, PIPE_##B, 0); wait_flag(PIPE_##A, PIPE_##B, 0)
"""


def kernel(body, parameters="__gm__ float* x, __gm__ float* y, uint32_t n", **options):
    text = f"{_HEAD}__global__ AICORE void k({parameters})\n{{\n{body}\n}}\n"
    return ascendir.load("kernel.cpp", text=text, **options)


def codes(findings):
    return sorted({f"{each.severity} {each.code}" for each in findings})


PING_PONG = """\
Row tiles[2];
TASSIGN(tiles[0], 0);
TASSIGN(tiles[1], 256);
set_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID0);
set_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID1);
int turn = 0;
for (uint32_t i = get_block_idx(); i < n; i += get_block_num()) {
    Matrix<float, 1, 64> from(x + i * 64), to(y + i * 64);
    wait_flag(PIPE_MTE3, PIPE_MTE2, event_t(turn));
    TLOAD(tiles[turn], from);
    ORDER(MTE2, V);
    TEXP(tiles[turn], tiles[turn]);
    pipe_barrier(PIPE_V);
    TADDS(tiles[turn], tiles[turn], 1.0f);
    ORDER(V, MTE3);
    TSTORE(to, tiles[turn]);
    set_flag(PIPE_MTE3, PIPE_MTE2, event_t(turn));
    turn ^= 1;
}
wait_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID0);
wait_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID1);
"""
X = np.linspace(-1, 1, 7 * 64, dtype=np.float32)


def test_a_ping_pong_is_proved_and_computes_its_formula():
    assert kernel(PING_PONG).check() == []
    run = ascendir.run(kernel(PING_PONG), {"x": X, "n": 7}, blocks=2, schedule="hostile")
    assert run.findings == [] and np.allclose(run.buffers["y"], np.exp(X) + 1)


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("ORDER(MTE2, V);", "", "error race"),
        ("pipe_barrier(PIPE_V);", "", "error race"),
        ("TASSIGN(tiles[1], 256);", "TASSIGN(tiles[1], 128);", "error race"),
        ("set_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID1);", "", "error deadlock"),
        ("wait_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID1);", "", "error flag-leak"),
        ("i += get_block_num()", "++i", "error race"),
    ],
)
def test_the_checker_and_a_run_find_each_hazard(old, new, code):
    faulty = kernel(PING_PONG.replace(old, new))
    assert code in codes(faulty.check())
    assert code in codes(ascendir.run(faulty, {"x": X, "n": 7}, blocks=2).findings)


def test_a_patch_is_written_with_intrinsics():
    lines = (each for each in PING_PONG.splitlines() if "PIPE" not in each and "ORDER" not in each)
    bare = kernel("\n".join(lines))
    bare.apply("auto-sync")
    assert "pipe_barrier(PIPE_V);" in bare.text() and "HardEvent" not in bare.text()
    assert ascendir.load("kernel.cpp", text=bare.text()).check() == []


def test_events_order_their_ops():
    body = """Row tile; TASSIGN(tile, 0);
    Matrix<float, 1, 64> from(x), to(y);
    Event<Op::TLOAD, Op::TMULS> loaded = TLOAD(tile, from);
    Event<Op::TMULS, Op::TSTORE_VEC> scaled = TMULS(tile, tile, 3.0f, loaded);
    TSTORE(to, tile, scaled);"""
    assert kernel(body).check() == []
    assert "error race" in codes(kernel(body.replace(", loaded)", ")")).check())


def test_the_compiler_places_and_orders_tiles_in_auto_mode():
    body = """Row a, b; Matrix<float, 1, 64> from(x), to(y);
    TLOAD(a, from); TEXP(b, a); TADD(b, b, a); TSTORE(to, b);"""
    run = ascendir.run(kernel(body, defines=["__PTO_AUTO__"]), {"x": X[:64], "n": 0})
    assert run.findings == [] and np.allclose(run.buffers["y"], np.exp(X[:64]) + X[:64])


MIXED = """\
Matrix<float, 16, 16> product(c);
#ifdef __DAV_CUBE__
Tile<TileType::Mat, half, 16, 16, BLayout::ColMajor, 16, 16, SLayout::RowMajor> factor;
TileLeft<half, 16, 16> left; TileRight<half, 16, 16> right; TileAcc<float, 16, 16> sum;
TASSIGN(factor, 0); TASSIGN(left, 0); TASSIGN(right, 0); TASSIGN(sum, 0);
Matrix<half, 16, 16> from(a);
TLOAD(factor, from); ORDER(MTE2, MTE1);
TMOV(left, factor); TMOV(right, factor); ORDER(MTE1, M);
TMATMUL(sum, left, right); ORDER(M, FIX);
TSTORE(product, sum);
ffts_cross_core_sync(PIPE_FIX, getFFTSMsg(CV_CORE_SYNC, 3));
#else
Tile<TileType::Vec, float, 8, 16> part; TASSIGN(part, 0);
Matrix<float, 8, 16> own(c + get_subblockid() * 128);
wait_flag_dev(3);
TLOAD(part, own); ORDER(MTE2, V); TRELU(part, part); ORDER(V, MTE3); TSTORE(own, part);
#endif
"""


def test_a_mixed_kernel_needs_its_signal_on_the_pipe_that_wrote():
    parameters = "__gm__ half* a, __gm__ float* c"
    a = (np.arange(256) % 7 - 3).reshape(16, 16).astype(np.float16)
    assert kernel(MIXED, parameters).check() == []
    run = ascendir.run(kernel(MIXED, parameters), {"a": a}, schedule="hostile")
    assert np.array_equal(run.buffers["c"].reshape(16, 16), np.maximum(a @ a, 0))
    assert "error race" in codes(
        kernel(MIXED.replace("(PIPE_FIX,", "(PIPE_M,"), parameters).check()
    )


def test_two_plain_functions_are_the_halves_of_one_kernel():
    def halves(signal):
        text = f"""{_HEAD}
        AICORE void k_aic(__gm__ float* v1) {{
        #ifdef __DAV_CUBE__
            Tile<TileType::Mat, float, 1, 64> tile; TASSIGN(tile, 0);
            Matrix<float, 1, 64> row(v1);
            wait_flag_dev(0);
            TLOAD(tile, row);
        #endif
        }}
        AICORE void k_aiv(__gm__ float* v1) {{
        #ifdef __DAV_VEC__
            Tile<TileType::Vec, float, 1, 32> tile; TASSIGN(tile, 0);
            Matrix<float, 1, 32> row(v1 + get_subblockid() * 32);
            TEXPANDS(tile, 1.0f); ORDER(V, MTE3); TSTORE(row, tile);
            {signal}
        #endif
        }}"""
        return ascendir.load("kernel.cpp", text=text)

    assert halves("ffts_cross_core_sync(PIPE_MTE3, getFFTSMsg(2, 0));").check() == []
    assert "error deadlock" in codes(halves("").check())


def test_a_product_whose_shape_is_large_in_the_launch_accumulates_without_a_barrier():
    body = """uint32_t rows = n > 0 ? 64 : 16;
    TileLeft<half, 64, 16, -1, 16> left(rows); TileRight<half, 16, 64> right;
    TileAcc<float, 64, 64, -1, 64> sum(rows);
    TASSIGN(left, 0); TASSIGN(right, 0); TASSIGN(sum, 0);
    TMATMUL(sum, left, right); TMATMUL_ACC(sum, sum, left, right);"""
    (race,) = [each for each in kernel(body).check() if each.code == "race"]
    assert dict(race.witness.args)["n"] == (0,)


def test_four_bit_floats_take_half_a_byte():
    def loads_at(address):
        body = f"""Tile<TileType::Vec, float4_e2m1x2_t, 1, 128> a, b;
        TASSIGN(a, 0); TASSIGN(b, {address});
        Matrix<float4_e2m1x2_t, 1, 128> from((__gm__ float4_e2m1x2_t*)x);
        TLOAD(a, from); TLOAD(b, from);"""
        return codes(kernel(body, target="a5").check())

    assert (loads_at(64), loads_at(32)) == ([], ["error race"])


def test_raw_intrinsics_on_registers():
    body = """Row tile; TASSIGN(tile, 0); Matrix<float, 1, 64> from(x), to(y);
    TLOAD(tile, from); ORDER(MTE2, V);
    __VEC_SCOPE__ {
        vector_f32 a, b; uint32_t count = 64; MaskReg all = CreatePredicate<float>(count);
        vlds(a, tile.data(), 0, NORM); vmuls(a, a, 2.0f, all);
        vsts(a, tile.data(), 0, NORM_B32, all); mem_bar(VST_VLD);
        vlds(b, tile.data(), 0, BRC_B32); vadd(b, a, b, all, MODE_ZEROING);
        vsts(b, tile.data(), 0, NORM_B32, all);
    }
    ORDER(V, MTE3); TSTORE(to, tile);"""
    run = ascendir.run(kernel(body, target="a5"), {"x": X[:64], "n": 0})
    assert run.findings == [] and np.allclose(run.buffers["y"], 2 * X[:64] + 2 * X[0])
    faulty = kernel(body.replace("mem_bar(VST_VLD);", ""), target="a5")
    assert codes(faulty.check()) == ["error local-mem-bar"]


def test_a_loop_may_prime_the_flags():
    primed = "".join(f"set_flag(PIPE_MTE3, PIPE_MTE2, EVENT_ID{n});\n" for n in (0, 1))
    loop = "for (int i = 0; i < 2; ++i) set_flag(PIPE_MTE3, PIPE_MTE2, event_t(i));"
    assert primed in PING_PONG and kernel(PING_PONG.replace(primed, loop)).check() == []


@pytest.mark.parametrize(("last", "expected"), [(63, []), (64, ["error out-of-bounds"])])
def test_a_counted_loop_stays_in_its_tile(last, expected):
    body = f"Row t; TASSIGN(t, 0); for (int i = 0; i <= {last}; ++i) t.SetValue(i, 1.0f);"
    assert codes(kernel(body).check()) == expected


def test_a_short_count_of_a_tail_keeps_the_blocks_apart():
    body = """for (uint32_t i = get_block_idx() * 16; i < n; i += get_block_num() * 16) {
        uint16_t count = n - i < 16 ? n - i : 16;
        Tile<TileType::Vec, float, 1, 16, BLayout::RowMajor, 1, -1> t(count);
        TASSIGN(t, 0); TEXPANDS(t, 0.0f); ORDER(V, MTE3);
        GlobalTensor<float, Shape<1, 1, 1, 1, -1>, Stride<1, 1, 1, 1, 1>> to(y + i, {count});
        TSTORE(to, t); ORDER(MTE3, V);
    }"""
    assert kernel(body).check() == []


HALVES = """\
using Pipe = TPipe<0, Direction::DIR_C2V, 1024, 2>;
Matrix<float, 16, 16> between(x), out(y);
#ifdef __DAV_CUBE__
TileAcc<float, 16, 16> sum; TASSIGN(sum, 0);
{}
#else
Tile<TileType::Vec, float, 16, 16> t; TASSIGN(t, 0);
{}
#endif"""
LOAD = "TLOAD(t, between);"


def test_a_cube_half_that_does_not_compile_is_not_left_out():
    with pytest.raises(ascendir.FindingsError, match="'summ' is not declared"):
        kernel(HALVES.format("TSTORE(between, summ);", LOAD)).check()


def test_auto_sync_reports_the_signal_that_it_does_not_write():
    signal = "ffts_cross_core_sync(PIPE_FIX, getFFTSMsg(FFTS_MODE_VAL, 3));"
    kernel(HALVES.format(f"TSTORE(between, sum); {signal}", f"wait_flag_dev(3); {LOAD}")).apply(
        "auto-sync"
    )
    with pytest.raises(ascendir.FindingsError, match="ffts_cross_core_sync"):
        kernel(HALVES.format("TSTORE(between, sum);", LOAD)).apply("auto-sync")


@pytest.mark.parametrize(("use", "races"), [("TABS(other, t);", False), ("TSTORE(out, t);", True)])
def test_a_pop_on_a5_holds_up_v_alone(use, races):
    split, opened = "TileSplitAxis::TILE_NO_SPLIT", "Pipe pipe(nullptr, 0, 0);"
    push = f"{opened} TPUSH<Pipe, decltype(sum), {split}>(pipe, sum);"
    pop = f"{opened} decltype(t) other; TASSIGN(other, 8192); if (get_subblockid() == 0) {{"
    pop += f"TPOP<Pipe, decltype(t), {split}>(pipe, t); {use} TFREE<Pipe, {split}>(pipe); }}"
    found = kernel(HALVES.format(push, pop), target="a5").check()
    assert ("error race" in codes(found)) == races


_PLAIN = "Vec, float, 1, 64, BLayout::RowMajor, 1, 64, SLayout::NoneBox"


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("Vec, float, 0, 64", "a tile of 0x64 holds nothing"),
        ("Vec, float, DYNAMIC, 64", "only its valid shape can be DYNAMIC"),
        ("Vec, float, 64, 1 << 30", "more than 2.32 elements"),
        ("Vec, float, 1, 64, BLayout(5)", "no such layout"),
        (f"{_PLAIN}, 256", "a fractal has 32, 512 or 1024 bytes"),
        (f"{_PLAIN}, 512, PadValue(99)", "a PadValue of the author's own"),
        (f"{_PLAIN}, 512, PadValue::Null, CompactMode(9)", "no such CompactMode"),
    ],
)
def test_a_tile_type_that_cannot_be_is_refused_at_its_line(arguments, problem):
    with pytest.raises(ascendir.FindingsError, match=f"(?s)kernel.cpp:9:.*{problem}"):
        kernel(f"Tile<TileType::{arguments}> t; TASSIGN(t, 0); TEXP(t, t);").check()


def test_a_broken_declaration_that_only_the_patch_uses_is_the_authors_fault():
    body = "Row t; TASSIGN(t, 0); Matrix<float, 1, 64> from(x); TLOAD(t, from); TEXP(t, t);"
    text = f"{_HEAD}wait_flag(int);\n__global__ AICORE void k(__gm__ float* x) {{ {body} }}"
    with pytest.raises(ascendir.FindingsError, match=r"kernel.cpp:7:1: .*\[invalid-input\]"):
        ascendir.load("kernel.cpp", text=text).apply("auto-sync")


@pytest.mark.parametrize("flag", [-1, 8, 64, 127, 100_000, 2**31 - 1])
def test_an_event_id_beyond_the_eight_is_an_error(flag):
    pair = kernel(f"set_flag(PIPE_M, PIPE_FIX, {flag}); wait_flag(PIPE_M, PIPE_FIX, {flag});")
    assert codes(pair.check()) == ["error flag-id"]
    assert codes(ascendir.run(pair, {"n": 1}).findings) == ["error flag-id"]
