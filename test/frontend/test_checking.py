"""Shapes of real kernels that must get the verdict which the rules give them."""

import pytest
from click.testing import CliRunner

from ascendir.cli.opt import main

STORE = """
    auto t = out.AllocTensor<float>(); Duplicate(t, 1.0f, 256); out.EnQue(t);
    t = out.DeQue<float>(); DataCopy(gm[{at}], t, {count}); out.FreeTensor(t);
"""
SET_UP = "pipe.InitBuffer(out, 2, 1024);"


def check(folder, body, declarations=""):
    path = folder / "k.cpp"
    path.write_text(
        f"using namespace AscendC;\n{declarations}\n"
        "__global__ __aicore__ void k(GM_ADDR y, uint32_t n, uint32_t tile, uint32_t tail) {\n"
        "TPipe pipe; TQue<TPosition::VECOUT, 1> out;\n"
        f"GlobalTensor<float> gm; gm.SetGlobalBuffer((__gm__ float *)y);\n{body}\n}}\n"
    )
    return CliRunner().invoke(main, ["--verify-sync", str(path)])


def loop(at, count="256", iterations="n"):
    return f"for (uint32_t i = 0; i < {iterations}; i++) {{ {STORE.format(at=at, count=count)} }}"


@pytest.mark.parametrize(
    "body",
    [
        SET_UP + "uint16_t core = GetBlockIdx();" + loop("(core * n + i) * 256"),
        SET_UP + loop("(block_idx * n + i) * 256"),
        "uint32_t own = 0; if (n > 4) { own = n; "
        + SET_UP
        + "}"
        + loop("i * 256", iterations="own"),
        "uint8_t num = n > 4 ? 2 : 1; pipe.InitBuffer(out, num, 1024);" + loop("i * 256"),
    ],
)
def test_stores_of_successive_tiles_are_proved(tmp_path, body):
    result = check(tmp_path, body)
    assert "[proved]" in result.stderr and "race" not in result.stderr


@pytest.mark.parametrize(
    "body",
    [
        loop("i * tile", "i == n - 1 ? tail : tile"),
        "uint32_t at = 0;" + loop("at += tile", "tail"),
    ],
)
def test_an_overlap_that_rests_on_the_tiling_is_no_error(tmp_path, body):
    assert check(tmp_path, SET_UP + body).exit_code == 0


def test_stores_to_one_place_are_an_error(tmp_path):
    assert "(write after write) [race]" in check(tmp_path, SET_UP + loop("tile")).stderr


def test_a_clamped_copy_stays_out_of_the_next_buffer(tmp_path):
    result = check(
        tmp_path,
        """TBuf<> a, b; pipe.InitBuffer(a, 1024); pipe.InitBuffer(b, 1024);
        uint32_t count = n - tile; if (count > 256) count = 256;
        Duplicate(b.Get<float>(), 0.0f, 8); PipeBarrier<PIPE_ALL>();
        DataCopy(gm, b.Get<float>(), 8); DataCopy(a.AllocTensor<float>(), gm[8], count);""",
    )
    assert "[proved]" in result.stderr and "race" not in result.stderr


def test_a_path_is_told_by_its_jump(tmp_path):
    result = check(
        tmp_path,
        SET_UP + "Fill(out, n); auto t = out.DeQue<float>(); out.FreeTensor(t);",
        "template <class Q> __aicore__ inline void Fill(Q& q, uint32_t n) { if (n > 2)\n"
        "return; q.EnQue(q.template AllocTensor<float>()); }",
    )
    assert "it happens when the return at line 3 is taken\n" in result.stderr


def test_a_member_hides_a_name_of_the_api_in_an_outside_definition(tmp_path):
    result = check(
        tmp_path,
        "S s; gm.SetValue(0, s.Get());",
        "struct S { int tiling = 1; __aicore__ inline int Get(); };"
        "__aicore__ inline int S::Get() { return tiling; }",
    )
    assert result.exit_code == 0


def test_a_virtual_call_is_refused(tmp_path):
    result = check(
        tmp_path,
        "B b; A* a = &b; gm.SetValue(0, a->f());",
        "struct A { virtual __aicore__ inline int f() { return 1; } };"
        "struct B : A { __aicore__ inline int f() override { return 2; } };",
    )
    assert "the virtual function f is not modelled" in result.stderr


FLAG = "SetFlag<HardEvent::MTE2_V>(0); WaitFlag<HardEvent::MTE2_V>(0);"


def test_an_unsigned_comparison_wraps_on_the_first_iteration(tmp_path):
    result = check(
        tmp_path,
        f"""TBuf<> b; pipe.InitBuffer(b, 1024); auto t = b.Get<float>();
        for (uint32_t i = 0; i < n; i++) {{
            DataCopy(t, gm, 256); if (i - 1 < n) {{ {FLAG} }} Abs(t, t, 256);
            PipeBarrier<PIPE_ALL>();
        }}""",
    )
    assert "(read after write) [race]" in result.stderr


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("GlobalTensor<5> g;", "must be a type"),
        ("TQue<TPosition::VECIN> q;", "too few template arguments"),
        ("gm.SetValue(0, 1)", "expected ';' after expression"),
        (FLAG.replace("0", "99"), "names id 99"),
    ],
)
def test_a_slip_is_named(tmp_path, body, message):
    assert message in check(tmp_path, body).stderr


def test_a_syntax_error_cannot_hide_a_kernel(tmp_path):
    result = check(tmp_path, "", "struct Open { void f() { g(a a; }\n__global__ void other(")
    assert result.exit_code == 2 and "no kernel" not in result.stderr


def test_a_loop_runs_once_its_unsigned_bound_is_known_not_to_be_zero(tmp_path):
    result = check(
        tmp_path,
        """if (tile == 0 || n == 0) return;
        TBuf<> b; pipe.InitBuffer(b, 1024); auto t = b.Get<float>(); DataCopy(t, gm, 256);
        for (uint32_t i = 0; i < n; i++) { PipeBarrier<PIPE_ALL>(); }
        Abs(t, t, 256);""",
    )
    assert "[proved]" in result.stderr
