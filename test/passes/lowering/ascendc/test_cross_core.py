"""Kernel types, flags between cores and both forms of `SyncAll`."""

import numpy as np
import pytest
from cxx_kernel import both, cxx_kernel, summary
from kernel_text import KernelText

import ascendir
from ascendir.text import print_module

WRONG_TYPE, BAD, TAKEN = ["error kernel-type"], ["error bad-operand"], ["error flag-id"]
MIXED = "MIX_AIC_1_2"
MEETING = "CrossCoreSetFlag<0, PIPE_MTE2>(3); CrossCoreWaitFlag(3);"


def handover(mode=2, pipe="MTE3", flag=1):
    second = f"CrossCoreWaitFlag<4, PIPE_S>({flag + 16});" * (mode == 4)
    return f"""
        if ASCEND_IS_AIV {{ CrossCoreSetFlag<{mode}, PIPE_{pipe}>({flag}); }}
        if ASCEND_IS_AIC {{ CrossCoreWaitFlag<{mode}, PIPE_S>({flag}); {second} }}"""


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("MIX_AIC_1_1", [1, 1, 0, 0]), (MIXED, [2, 2, 2, 2]), ("MIX_AIV_1_0", [1, 1, 0, 0])],
)
def test_type_gives_the_vector_cores_of_a_block(kind, expected):
    body = "if ASCEND_IS_AIV { y.SetValue(16 * GetBlockIdx(), GetTaskRatio()); }"
    kernel = cxx_kernel(body, kind, buffers={"y": "int32_t"})
    run = ascendir.run(kernel, [np.zeros(64, np.int32)], blocks=2)
    assert run.buffers["y_"][::16].tolist() == expected


def test_meeting_of_vector_cores_makes_no_kernel_mixed():
    body = f"{MEETING} y.SetValue(16 * GetBlockIdx(), 1);"
    run = ascendir.run(
        cxx_kernel(body, buffers={"y": "int32_t"}), [np.zeros(64, np.int32)], blocks=2
    )
    assert summary(run.findings) == [] and run.buffers["y_"].sum() == 2


@pytest.mark.parametrize(
    ("body", "kind", "target", "expected"),
    [
        (MEETING, "AIC_ONLY", "a2", WRONG_TYPE),
        (MEETING, "MIX_AIC_1_0", "a2", []),
        ("SyncAll();", "AIV_ONLY", "a5", WRONG_TYPE),
        ("SyncAll();", "MIX_AIV_1_0", "a2", []),
        ("SyncAll();", None, "a2", []),
        ("SyncAll<false>();", "MIX_AIC_1_0", "a2", WRONG_TYPE),
        ("SyncAll<false>();", "MIX_AIC_1_1", "a5", []),
        (handover(), "MIX_AIV_1_0", "a2", WRONG_TYPE),
        (handover(), "MIX_AIC_1_1", "a2", []),
        (handover(4), "MIX_AIC_1_1", "a5", WRONG_TYPE),
        (handover(4, "S"), MIXED, "a5", []),
        (handover(2, "S"), MIXED, "a5", BAD),
        (handover(2, "ALL"), MIXED, "a2", BAD),
        (handover(3), MIXED, "a2", BAD),
        ("if ASCEND_IS_AIC { CrossCoreSetFlag<1, PIPE_FIX>(0); }", MIXED, "a2", BAD),
        (handover(flag=16), MIXED, "a2", TAKEN),
        (handover(flag=12) + "SyncAll();", MIXED, "a2", []),
        (handover(flag=12) + "SyncAll<false>();", MIXED, "a2", TAKEN),
        (handover(flag=12) + "SyncAll<false>();", MIXED, "a5", []),
        (handover(4, flag=12) + "SyncAll<false>();", MIXED, "a5", TAKEN),
        (MEETING.replace("(3)", "(14)") + "SyncAll();", "MIX_AIV_1_0", "a2", TAKEN),
        ("PipeBarrier<PIPE_V>(); Order<HardEvent::MTE2_V>();", "AIC_ONLY", "a2", []),
        ("Order<HardEvent::M_FIX>();", "AIV_ONLY", "a2", []),
        ("Order<HardEvent::FIX_MTE2>();", MIXED, "a2", ["warning wrong-core"]),
        ("Order<HardEvent::FIX_MTE2>();", MIXED, "a5", []),
    ],
)
def test_what_a_chip_accepts(body, kind, target, expected):
    assert both(cxx_kernel(body, kind, target=target), blocks=2) == expected


def test_stored_type_of_one_kind_is_not_taken_for_a_fault():
    k = KernelText()
    k.call("sync_all_hard")
    text = print_module(k.module(', ascendc.kernel_type = "vector"'))
    assert both(ascendir.load("kernel.mlir", text=text)) == ["warning kernel-type"]


def test_mode_4_releases_no_wait_of_another_mode():
    body = handover(4).replace("WaitFlag<4, PIPE_S>", "WaitFlag")
    run = ascendir.run(cxx_kernel(body, MIXED, target="a5"))
    assert summary(run.findings) == ["error deadlock"]


@pytest.mark.parametrize(("target", "expected"), [("a2", ["error deadlock"]), ("a5", [])])
def test_cube_cores_meet_in_the_vector_form_before_a5(target, expected):
    body = (
        "bool joins = GetBlockIdx() == 0; if ASCEND_IS_AIV { joins = true; } if (joins) SyncAll();"
    )
    run = ascendir.run(cxx_kernel(body, MIXED, target=target), blocks=2)
    assert summary(run.findings) == expected


@pytest.mark.parametrize("schedule", ["timed", "hostile", "in-order"])
@pytest.mark.parametrize(
    ("sets", "answered", "expected"), [(15, 0, []), (16, 0, ["error flag-reuse"]), (40, 1, [])]
)
def test_counter_that_can_pass_15(schedule, sets, answered, expected):
    body = f"""for (int i = 0; i < {sets}; ++i) {{
        {handover()}
        if ({answered} && i % 15 == 14) {{
            if ASCEND_IS_AIC {{ CrossCoreSetFlag<2, PIPE_FIX>(2); }}
            if ASCEND_IS_AIV {{ CrossCoreWaitFlag(2); }}
        }}
    }}"""
    assert summary(ascendir.run(cxx_kernel(body, MIXED), schedule=schedule).findings) == expected


def test_set_that_nobody_waits_for():
    run = ascendir.run(cxx_kernel("CrossCoreSetFlag<0, PIPE_MTE3>(1);", "MIX_AIV_1_0"))
    assert summary(run.findings) == ["warning flag-leak"]


def soft(body, kind="AIV_ONLY", **options):
    start = """
        LocalTensor<int32_t> work(TPosition::VECCALC, 0, 32), row(TPosition::VECCALC, 256, 8);
        int me = GetBlockIdx();"""
    return cxx_kernel(start + body, kind, buffers={"sync": "int32_t", "y": "int32_t"}, **options)


def zeros():
    return [np.zeros(64, np.int32), np.zeros(64, np.int32)]


@pytest.mark.parametrize("target", ["a2", "a5"])
def test_soft_barrier_orders_its_participants(target):
    body = """
        Duplicate(row, me + 1, 8);
        for (int round = 0; me < 3 && round < 2; ++round) {
            PipeBarrier<PIPE_ALL>();
            DataCopy(y[8 * me], row, 8);
            SyncAll(sync, work, 3);
            DataCopy(row, y[8 * ((me + 1) % 3)], 8);
            SyncAll(sync, work, 3);
        }"""
    kernel = soft(body, target=target)
    run = ascendir.run(kernel, zeros(), blocks=4, schedule="hostile")
    assert summary(run.findings) == summary(kernel.check()) == []
    assert run.buffers["y_"][:32:8].tolist() == [2, 3, 1, 0]
    assert run.buffers["sync_"][:32:8].tolist() == [4, 4, 4, 0]


@pytest.mark.parametrize(
    ("body", "kind", "blocks", "expected"),
    [
        ("SyncAll(sync, work, 3);", "AIV_ONLY", 2, ["error deadlock"]),
        ("if (me) SyncAll(sync, work);", "AIV_ONLY", 2, ["error deadlock"]),
        ("SyncAll(sync, work);", "AIV_ONLY", 5, ["error out-of-bounds"]),
        ("SyncAll(sync, work); Duplicate(work, 0, 32);", "AIV_ONLY", 2, ["error race"]),
        ("SyncAll<false>(sync, work);", MIXED, 2, []),
    ],
)
def test_soft_barrier_in_a_run(body, kind, blocks, expected):
    assert summary(ascendir.run(soft(body, kind), zeros(), blocks=blocks).findings) == expected


def test_soft_barrier_of_a_mixed_kernel_counts_by_block():
    kernel = soft("SyncAll(sync, work);", MIXED)
    assert summary(kernel.check()) == ["warning kernel-type"]
    assert any(each.severity == "error" for each in ascendir.run(kernel, zeros()).findings)


def test_soft_barrier_needs_zeroed_counters():
    run = ascendir.run(soft("SyncAll(sync, work);"), {"sync_": 5}, blocks=2)
    assert summary(run.findings) == ["error undefined-data"]
