"""Cores that wait for each other through words of GM, and the system counter."""

import numpy as np
import pytest
from cxx_kernel import cxx_kernel, summary

import ascendir

_START = """TBuf<> a, b; pipe.InitBuffer(a, 32); pipe.InitBuffer(b, 256);
    auto data = a.Get<int32_t>(), ub = b.Get<int32_t>(); int me = GetBlockIdx();"""
_STEP = """DataCopy(data, y, 8); Order<HardEvent::MTE2_V>(); Muls(data, data, 10, 8);
    PipeBarrier<PIPE_V>(); Adds(data, data, me + 1, 8); Order<HardEvent::V_MTE3>();
    DataCopy(y, data, 8);"""
"""Each block appends its digit to a number, which so records their order."""


def judge(body, blocks=3):
    """What the checker says, and the findings or else the result of a run."""
    buffers = {"y": "int32_t", "words": "int32_t"}
    kernel = cxx_kernel(_START + body, "AIV_ONLY", buffers=buffers, blocks=blocks)
    checked = summary(each for each in kernel.check() if each.severity != "remark")
    arguments = {"y_": np.zeros(8, np.int32), "words_": np.zeros(1024, np.int32)}
    result = ascendir.run(kernel, arguments, blocks=blocks)
    return checked, summary(result.findings) or int(result.buffers["y_"][0])


@pytest.mark.parametrize(
    ("body", "checked", "run"),
    [
        (
            "if (me < 2) IBWait(words, ub, me + 1, 1); @ if (me) IBSet(words, ub, me, 1);",
            ["warning possible-race"],
            321,
        ),
        (
            "if (me < 2) IBWait(words, ub, me + 1, 1); if (me) IBSet(words, ub, me, 1); @",
            ["error race"],
            ["error race"],
        ),
        ("if (me == 2) IBWait(words, ub, 0, 0);", ["error deadlock"], ["error deadlock"]),
        (
            """InitDetermineComputeWorkspace(words, ub);
            for (int i = 0; i < 2; i++) {
                WaitPreBlock(words, ub); @ NotifyNextBlock(words, ub); }""",
            ["warning not-proved"],
            123123,
        ),
        (
            """GroupBarrier<PipeMode::MTE3_MODE> barrier((GM_ADDR)words.GetPhyAddr(), 2, 1);
            if (me == 0) barrier.Wait(0);
            if (me != 1) { @ }
            if (me) barrier.Arrive(me - 1);""",
            ["warning not-proved"],
            31,
        ),
        (
            """auto* turn = (int32_t*)words.GetPhyAddr(); while (ReadGmByPassDCache(turn) != me) {}
            @ Order<HardEvent::MTE3_S>(); WriteGmByPassDCache(turn, me + 1);""",
            ["warning possible-race"],
            123,
        ),
        (
            """auto* turn = (int32_t*)words.GetPhyAddr(); while (ReadGmByPassDCache(turn) != me) {}
            @ WriteGmByPassDCache(turn, me + 1);""",
            ["warning possible-race"],
            ["error race"],
        ),
    ],
)
def test_blocks_take_turns(body, checked, run):
    assert judge(body.replace("@", _STEP)) == (checked, run)


def test_a_loop_can_wait_for_the_system_counter():
    body = """int64_t start = GetSystemCycle(), now = start;
        while (now - start < 5) now = GetSystemCycle();
        y(0) = now - start; dcci(y.GetPhyAddr(), SINGLE_CACHE_LINE);"""
    checked, waited = judge(body, blocks=1)
    assert checked == [] and waited >= 5
