"""What pipes and queues order, hold and leave behind, on each chip."""

import numpy as np
import pytest
from framework_kernel import Twins, X, load, run, verdict

IN = "TPipe pipe; TQue<TPosition::VECIN, 1> q; pipe.InitBuffer(q, 1, 256);"
LOADED = "auto a = q.AllocTensor<float>(); DataCopy(a, src, 64); q.EnQue(a); a = q.DeQue<float>();"
USED = f"{IN} {LOADED} Abs(a, a, 64); q.FreeTensor(a);"
FIRST_BYTES = "LocalTensor<float> raw(TPosition::VECCALC, 0, 64);"
FLAT = "TPipe pipe; TQue<TPosition::VECIN, 0> q; LocalTensor<float> a, b;"
BUFFER = "TBuf<TPosition::VECCALC> t; pipe.InitBuffer(t, 256); auto a = t.Get<float>();"


def queues(count, position="VECIN"):
    return "".join(
        f"TQue<TPosition::{position}, 1> q{n}; pipe.InitBuffer(q{n}, 1, 32);"
        f"auto t{n} = q{n}.AllocTensor<float>(); q{n}.FreeTensor(t{n});"
        for n in range(count)
    )


def flag(first, second, number, event="M_MTE1"):
    return "".join(f"{each}Flag<HardEvent::{event}>({number});" for each in (first, second))


RULES = {
    **{
        f"a VECCALC queue does not order V on {target}": Twins(
            f"TPipe pipe; TQue<TPosition::@, 1> q; pipe.InitBuffer(q, 1, 256); {LOADED}"
            "Abs(a, a, 64); q.FreeTensor(a);",
            "VECIN",
            "VECCALC",
            "error race",
            target,
        )
        for target in ("a2", "a5")
    },
    "FreeAllEvent waits for the free flags on a2": Twins(
        f"{USED} @ {FIRST_BYTES} DataCopy(raw, src, 64);", "q.FreeAllEvent();", "", "error race"
    ),
    "FreeAllEvent orders nothing on a5": Twins(
        f"{USED} @ {FIRST_BYTES} DataCopy(raw, src, 64);",
        "Order<HardEvent::V_MTE2>();",
        "q.FreeAllEvent();",
        "error race",
        "a5",
    ),
    "after Reset on a5, only a queue's mutex holds a load back": Twins(
        f"{USED} pipe.Reset(); @",
        f"pipe.InitBuffer(q, 1, 256); {{ {LOADED} q.FreeTensor(a); }}",
        f"{FIRST_BYTES} DataCopy(raw, src, 64);",
        "error race",
        "a5",
    ),
    "Reset on a5 puts V before MTE3, and not MTE2": Twins(
        f"TPipe pipe; {FIRST_BYTES} @ pipe.Reset(); DataCopy(dst, raw, 64);",
        "Duplicate(raw, 1.0f, 64);",
        "DataCopy(raw, src, 64);",
        "error race",
        "a5",
    ),
    "a5 has 28 mutexes": Twins(
        "TPipe pipe; TQue<TPosition::VECIN, 1> q[4];"
        + "".join(f"pipe.InitBuffer(q[{n}], 8, 32);" for n in range(3))
        + "pipe.InitBuffer(q[3], @, 32);",
        "4",
        "5",
        "error flag-id",
        "a5",
    ),
    "a named route from GM takes MTE2 on a5 only into VECIN": Twins(
        f"{IN} auto a = q.AllocTensor<float>(); DataCopy(a, src, 64);"
        "q.EnQue<TPosition::GM, TPosition::@>(a);"
        "a = q.DeQue<TPosition::GM, TPosition::@, float>(); Abs(a, a, 64); q.FreeTensor(a);",
        "VECIN",
        "VECCALC",
        "error race",
        "a5",
    ),
    "Init leaves the free flags up": Twins(
        f"{USED} @ pipe.Init();", "pipe.Destroy();", "", "error flag-leak"
    ),
    "a queue of depth 0 waits for the tensor that it is given": Twins(
        f"{FLAT} pipe.InitBuffer(q, 2, 256); q.AllocTensor(a); q.AllocTensor(b);"
        "DataCopy(b, src, 64); q.EnQue(b); DataCopy(a, src, 64); q.EnQue(a);"
        "q.DeQue(b); Abs(@, @, 64); q.DeQue(a); q.FreeTensor(a); q.FreeTensor(b);",
        "b",
        "a",
        "error race",
    ),
    "a queue of depth 0 hangs on a tensor that is not in it": Twins(
        f"{FLAT} pipe.InitBuffer(q, 2, 256); q.AllocTensor(a); q.AllocTensor(b); q.EnQue(a);"
        "q.DeQue(@); q.FreeTensor(a); q.FreeTensor(b);",
        "a",
        "b",
        "error deadlock",
    ),
    "a queue of depth 0 keeps its ids": Twins(
        f"{FLAT} pipe.InitBuffer(q, @, 32); Order<HardEvent::MTE2_V>();", "7", "8", "error flag-id"
    ),
    "the in-place forms need depth 0": Twins(
        "TPipe pipe; TQue<TPosition::VECIN, @> q; pipe.InitBuffer(q, 1, 32);"
        "LocalTensor<float> a; q.AllocTensor(a); q.FreeTensor(a);",
        "0",
        "1",
        "error queue",
    ),
    "a queue's buffers count towards the 64, and Reset gives them back": Twins(
        "TPipe pipe; TQue<TPosition::VECIN, 1> q[9];"
        + "".join(f"pipe.InitBuffer(q[{n}], 8, 32);" for n in range(8))
        + "@ pipe.InitBuffer(q[8], 1, 32);",
        "pipe.Reset();",
        "",
        "error bad-operand",
    ),
    "a5 keeps the last 8 KB of UB": Twins(
        "TPipe pipe; TBuf<TPosition::VECCALC> t; pipe.InitBuffer(t, 248 * 1024 + @);",
        "0",
        "1",
        "error memory-overflow",
        "a5",
    ),
    "a second pipe starts at address 0": Twins(
        f"TPipe pipe; {BUFFER} DataCopy(a, src, 64); TPipe other; TBuf<TPosition::VECCALC> u;"
        "@.InitBuffer(u, 256); Duplicate(u.Get<float>(), 1.0f, 64);",
        "pipe",
        "other",
        "error race",
    ),
    "an allocator does not round": Twins(
        "InitSocState(); LocalMemAllocator<Hardware::UB> ub; auto a = ub.Alloc<float>(@);"
        "auto b = ub.Alloc<float>(8); Duplicate(b, 1.0f, 8);",
        "8",
        "7",
        "error misaligned",
    ),
    "a cube core's pipe has ids 0 to 2 up": Twins(
        "TPipe pipe; @",
        flag("Wait", "Set", 2) + flag("Set", "Wait", 3),
        flag("Set", "Wait", 2),
        "error flag-reuse",
        core="cube",
    ),
    "a cube core's pipe leaves five ids to L0's queues": Twins(
        "TPipe pipe; @", queues(5, "A2"), queues(6, "A2"), "error flag-id", core="cube"
    ),
    "Reset frees those ids while they are up": Twins(
        f"TPipe pipe; @ {queues(1, 'A2')}",
        "pipe.Destroy(); pipe.Init();",
        "pipe.Reset();",
        "warning flag-id",
        core="cube",
    ),
    "a fill of GM needs a pipe": Twins(
        "InitSocState(); @ InitGlobalMemory(dst, 64, 1.0f);",
        "TPipe pipe;",
        "",
        "error programming-model",
    ),
    "a fill of GM may use all but the last 128 bytes": Twins(
        "TPipe pipe; TBuf<TPosition::VECCALC> t; pipe.InitBuffer(t, 192 * 1024 - @);"
        "InitGlobalMemory(dst, 64, 1.0f);",
        "160",
        "128",
        "error memory-overflow",
    ),
}


@pytest.mark.parametrize("rule", RULES)
def test_twins(rule):
    RULES[rule].check()


def test_queues_take_no_event_ids_on_a5():
    body = f"TPipe pipe; {queues(9)}"
    assert verdict(load(body, "a2").check()) == {"error flag-id"}
    assert verdict(load(body, "a5").check()) == set()


def test_a_tensor_left_in_a_queue_leaks_no_flag_on_a5():
    body = f"{IN} auto a = q.AllocTensor<float>(); q.EnQue(a);"
    assert verdict(load(body, "a2").check()) == {"error flag-leak"}
    assert verdict(load(body, "a5").check()) == {"warning queue"}


@pytest.mark.parametrize("depth", [0, 1])
@pytest.mark.parametrize("target", ["a2", "a5"])
def test_two_buffers_take_turns(target, depth):
    take, get = ("a = q.AllocTensor<float>();", "a = q.DeQue<float>();")
    take, get = (take, get) if depth else ("q.AllocTensor(a);", "q.DeQue(a);")
    kernel = load(
        f"TPipe pipe; TQueBind<TPosition::VECIN, TPosition::VECOUT, {depth}> q;"
        "pipe.InitBuffer(q, 2, 256); for (uint32_t i = 0; i < n; ++i) { LocalTensor<float> a;"
        f"{take} DataCopy(a, src[64 * i], 64); q.EnQue(a); {get}"
        "DataCopy(dst[64 * i], a, 64); q.FreeTensor(a); }",
        target,
    )
    result = run(kernel, n=5)
    assert kernel.check() == [] and result.findings == []
    assert np.array_equal(result.buffers["y"][:320], X[:320])


def test_the_free_ub_lies_apart_from_earlier_buffers_only():
    buffer = "TBuf<TPosition::VECCALC> {0}; pipe.InitBuffer({0}, n);"
    fill, use = "InitOutput(dst, 64, 1.0f);", "DataCopy({0}.Get<float>(), src, 8);"
    start = "TPipe pipe;" + buffer.format("t") + fill
    assert verdict(load(start + use.format("t")).check()) == set()
    later = start + buffer.format("u") + buffer.format("v") + use.format("v")
    assert verdict(load(later).check()) & {"error race", "warning possible-race"}


def test_the_flags_of_a_cube_pipe_can_be_named_in_turn():
    kernel = load(
        "TPipe pipe; LocalTensor<half> l1(TPosition::A1, 0, 256), a(TPosition::A2, 0, 512);"
        "LocalTensor<half> b(TPosition::B2, 0, 256); LocalTensor<float> c(TPosition::CO1, 0, 256);"
        "for (uint32_t i = 0; i < n; ++i) { WaitFlag<HardEvent::M_MTE1>(i % 2);"
        "LoadData(a[i % 2 * 256], l1, LoadData2DParams{0, 1, 1, 0, 0, false, 0});"
        "Order<HardEvent::MTE1_M>(); MmadParams p; p.m = p.n = p.k = 16; PipeBarrier<PIPE_M>();"
        "Mmad(c, a[i % 2 * 256], b, p); SetFlag<HardEvent::M_MTE1>(i % 2); }",
        core="cube",
    )
    assert verdict(kernel.check()) == verdict(run(kernel, n=5).findings) == set()


def test_auto_sync_keeps_clear_of_the_flags_of_a_cube_pipe():
    load_a = "LoadData(a, l1, LoadData2DParams{0, 1, 1, 0, 0, false, 0});\n"
    kernel = load(
        "TPipe pipe; LocalTensor<half> l1(TPosition::A1, 0, 256), a(TPosition::A2, 0, 256);\n"
        "LocalTensor<half> b(TPosition::B2, 0, 256);"
        "LocalTensor<float> c(TPosition::CO1, 0, 256);\n"
        f"MmadParams p; p.m = p.n = p.k = 16;\nfor (uint32_t i = 0; i < n; ++i) {{\n{load_a}"
        "Mmad(c, a, b, p);\n}",
        core="cube",
    )
    assert verdict(kernel.check()) == {"error race"}
    kernel.apply("auto-sync")
    assert verdict(kernel.check()) == verdict(run(kernel, n=3).findings) == set()
