"""Ordinary kernels that are proved, each beside a faulty one that differs in little."""

import pytest

import ascendir

KERNEL = """#include "kernel_operator.h"
using namespace AscendC;
__aicore__ inline __gm__ float *Entry(GM_ADDR list, int i) {{
  auto words = (__gm__ uint64_t *)list;
  return (__gm__ float *)words[(*words >> 3) + i];
}}
extern "C" __global__ __aicore__ void k(GM_ADDR x, GM_ADDR y, uint32_t n, uint32_t tile) {{
  GlobalTensor<float> in, out;
  in.SetGlobalBuffer((__gm__ float *)x);
  out.SetGlobalBuffer((__gm__ float *)y);
  TPipe pipe;
  TBuf<TPosition::VECCALC> buffer;
  pipe.InitBuffer(buffer, 65536);
  LocalTensor<float> a = buffer.Get<float>();
  Duplicate(a, 1.0f, 16384);
  PipeBarrier<PIPE_ALL>();
{}
}}
"""


def codes(body, **options):
    return {
        each.code for each in ascendir.load("k.cpp", text=KERNEL.format(body), **options).check()
    }


@pytest.mark.parametrize("entry", ["Entry({}, {})", "ListTensorDesc({}).GetDataPtr<float>({})"])
def test_the_tensors_of_lists_are_apart(entry):
    def copies(source, number):
        return f"""for (int i = 0; i < n; i++) {{
          in.SetGlobalBuffer({entry.format(source, "i")});
          out.SetGlobalBuffer({entry.format("y", number)});
          DataCopy(out[tile], a, 64);
          DataCopy(a[64], in[tile], 64);
          PipeBarrier<PIPE_MTE2>();
        }}"""

    doubts = {"race", "possible-race"}
    assert codes(copies("x", "i")) == set()
    assert codes(copies("x", "0")) & doubts
    assert codes(copies("y", "i")) & doubts
    assert codes(copies("x", "i"), may_alias=[["x", "y"]]) & doubts


def test_an_aligned_start_keeps_a_padded_load_apart_from_the_next():
    def loads(count):
        params = f"DataCopyExtParams{{1, ({count}) * 4, 0, 0, 0}}, DataCopyPadExtParams<float>()"
        return f"DataCopyPad(a, in, {params});\nDataCopyPad(a[n], in, {params});"

    assert codes(loads("n")) == set()
    assert codes(loads("n + 1")) & {"race", "possible-race"}


def test_an_iteration_that_another_follows_has_not_left_its_loop():
    def stores(step):
        return f"""for (uint32_t at = 0;;) {{
          DataCopy(out[at * 64], a, 64);
          if (at + 1 >= n) break;
          at += {step};
        }}"""

    assert codes(stores("1")) == set()
    assert codes(stores("tile")) & {"race", "possible-race"}


def test_an_unsigned_minimum_is_a_size():
    body = """uint32_t size = n - 8 < tile ? n - 8 : tile;
      for (uint32_t i = 0; i < 4; i++) {
        uint32_t rest = n - i * size;
        DataCopy(out[i * size], a, rest >= size ? size : rest);
      }"""
    assert codes(body) == set()


def test_a_read_past_its_buffer_is_reported():
    body = """TBuf<TPosition::VECCALC> small;
      pipe.InitBuffer(small, 32);
      Duplicate(small.Get<float>(), 1.0f, 8);
      PipeBarrier<PIPE_ALL>();
      out.SetValue(0, small.Get<float>().GetValue(8));"""
    assert "out-of-bounds" in codes(body)


def test_a_flag_whose_id_was_never_set_is_not_proved():
    body = "int id; SetFlag<HardEvent::V_MTE2>(id); WaitFlag<HardEvent::V_MTE2>(id);"
    assert codes(body) == {"undefined-data"}


@pytest.mark.parametrize(("count", "expected"), [(1, set()), (64, {"bad-operand"})])
def test_only_a_single_element_is_widened_in_place(count, expected):
    assert codes(f"Cast(a, a.ReinterpretCast<half>(), RoundMode::CAST_NONE, {count});") == expected


def test_a_tile_of_0_is_degenerate_on_any_core():
    body = """TQue<TPosition::VECIN, 1> queue;
      if (tile > 0) pipe.InitBuffer(queue, 1, tile * 4);
      for (uint32_t i = 0; i < (GetBlockIdx() < 9 ? n : n + 1); i++) {
        auto t = queue.AllocTensor<float>();
        DataCopy(t, in, tile);
        queue.FreeTensor(t);
      }"""
    findings = ascendir.load("k.cpp", text=KERNEL.format(body)).check()
    assert {each.severity for each in findings if each.code == "queue"} == {"warning"}


def test_a_count_that_lacks_its_min_overruns_in_every_long_loop():
    loop = "for (uint32_t at = 0; at < n; at += {}) {{ Abs(a, a, {}); PipeBarrier<PIPE_V>(); }}"
    assert codes(loop.format(16384, "min(16384u, n - at)")) == set()
    assert codes(loop.format(1, "n - at")) == set()
    assert codes(loop.format(16384, "n - at")) == {"out-of-bounds"}


@pytest.mark.parametrize(("before", "expected"), [("i", set()), ("(i - 1)", {"out-of-bounds"})])
def test_a_tail_that_is_counted_from_the_wrong_tile_overruns(before, expected):
    body = f"""TBuf<TPosition::VECCALC> own;
      pipe.InitBuffer(own, tile * 4);
      uint32_t tiles = (n + tile - 1) / tile;
      for (uint32_t i = 0; i < tiles; i++) {{
        Duplicate(own.Get<float>(), 1.0f, i == tiles - 1 ? n - {before} * tile : tile);
        PipeBarrier<PIPE_V>();
      }}"""
    assert codes(body) == expected


@pytest.mark.parametrize(
    ("tiles", "expected"), [("n / 64", set()), ("(n + 63) / 64", {"out-of-bounds"})]
)
def test_a_tail_that_is_never_positive_wraps(tiles, expected):
    assert codes(f"Abs(a, a, n - {tiles} * 64);") == expected


@pytest.mark.parametrize(("more", "is_proved"), [("next < n", True), ("next <= n", False)])
def test_a_while_loop_knows_its_next_test(more, is_proved):
    body = f"""if (n == 0) return;
      SetFlag<HardEvent::V_MTE2>(0);
      for (uint32_t at = 0, next; at < n; at = next) {{
        WaitFlag<HardEvent::V_MTE2>(0);
        next = at + min(64u, n - at);
        if ({more}) SetFlag<HardEvent::V_MTE2>(0);
      }}"""
    assert codes(body) == (set() if is_proved else {"flag-leak"})


@pytest.mark.parametrize(
    ("last", "expected"), [("n", set()), ("n - 1", {"race"}), ("tile", {"possible-race"})]
)
def test_an_overlap_that_rests_on_the_size_alone_is_shown(last, expected):
    body = "for (uint32_t i = 0; i < n; i++) DataCopy(out[i * 64], a, 64);\n"
    assert codes(f"{body}DataCopy(out[({last}) * 64], a, 64);") == expected


@pytest.mark.parametrize("start", [0, 56, 64, 128, 184, 192, 200, 320])
@pytest.mark.parametrize("is_ordered", [False, True])
def test_the_slots_of_two_loops_race_where_they_share_a_byte(start, is_ordered):
    found = codes(f"""for (int i = 0; i < 2; i++) DataCopy(a[i * 128], in[i * 64], 64);
      {"PipeBarrier<PIPE_ALL>();" * is_ordered}
      for (int i = 0; i < 2; i++) DataCopy(out[i * 64], a[{start} + i * 128], 64);""")
    loaded = {i * 128 + j for i in range(2) for j in range(64)}
    races = not is_ordered and any(start + each in loaded for each in loaded)
    assert found == ({"race"} if races else set())
