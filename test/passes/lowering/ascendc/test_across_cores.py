"""What the checker and a run say of the order between cores, and how they name the cause."""

import pytest
from cxx_kernel import cxx_kernel, summary

import ascendir

BUFFERS = {"x": "float", "y": "float", "words": "int32_t"}
START = """TBuf<> a, b; pipe.InitBuffer(a, 256); pipe.InitBuffer(b, 2048);
    auto t = a.Get<float>(); auto ub = b.Get<int32_t>(); int me = GetBlockIdx();"""
STORE = "DataCopy(x[me * 64], t, 64);"
LOAD_NEXT = "Order<HardEvent::MTE3_MTE2>(); DataCopy(t, x[(me + 1) % GetBlockNum() * 64], 64);"
FILL = "Duplicate(t, 1.0f, 64); Order<HardEvent::V_MTE3>();"


def vector(body, **options):
    return cxx_kernel(START + FILL + body, "MIX_AIV_1_0", buffers=BUFFERS, **options)


def mixed(cube, vectors):
    return cxx_kernel(f"if ASCEND_IS_AIC {{ {cube} }} else {{ {vectors} }}", "MIX_AIC_1_2")


def faults(kernel):
    return [each for each in kernel.check() if each.severity == "error"]


def text_of(findings):
    return "\n".join(map(str, findings))


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ("SyncAll();", []),
        ("SyncAll(words, ub);", []),
        ("CrossCoreSetFlag<0, PIPE_MTE3>(3); CrossCoreWaitFlag(3);", []),
        ("CrossCoreSetFlag<0, PIPE_V>(3); CrossCoreWaitFlag(3);", ["error race"]),
        ("", ["error race"]),
        ("if (me) SyncAll();", ["error deadlock"]),
    ],
)
def test_a_block_reads_what_its_neighbour_stored(between, expected):
    found = summary(vector(STORE + between + LOAD_NEXT).check())
    assert set(expected) <= set(found) if expected else found == []


@pytest.mark.parametrize(
    ("store", "expected"),
    [
        ("DataCopy(y, t, 64);", ["error race"]),
        ("SetAtomicAdd<float>(); DataCopy(y, t, 64); SetAtomicNone();", []),
        ("if (me == 0) DataCopy(y, t, 64);", []),
        ("DataCopy(y[me * 56], t, 64);", ["error race"]),
    ],
)
def test_blocks_store_to_one_buffer(store, expected):
    assert summary(vector(STORE + store).check()) == expected


def test_a_kernel_that_ignores_its_number_races_only_if_it_gets_more_blocks():
    body = f"TBuf<> a; pipe.InitBuffer(a, 256); auto t = a.Get<float>(); {FILL} DataCopy(y, t, 64);"
    assert cxx_kernel(body, "AIV_ONLY", buffers=BUFFERS).check() == []
    assert faults(cxx_kernel(body, "AIV_ONLY", buffers=BUFFERS, blocks=2))[0].code == "race"


@pytest.mark.parametrize(
    ("event", "expected"),
    [(0, []), (1, ["error deadlock", "warning possible-race"])],
)
def test_a_semaphore_hands_rows_to_the_next_block(event, expected):
    body = f"""{STORE} if (me + 1 < GetBlockNum()) IBSet(words, ub, me, 0);
        PipeBarrier<PIPE_ALL>();
        if (me) {{ IBWait(words, ub, me - 1, {event}); DataCopy(t, x[me * 64 - 64], 64); }}"""
    assert summary(vector(body).check()) == expected
    found = summary(ascendir.run(vector(body), blocks=4, data=False).findings)
    assert found == expected[:1]


def test_a_word_that_nobody_takes_is_a_leak():
    body = "IBSet(words, ub, me, 0); if (me) IBWait(words, ub, me - 1, 0);"
    assert summary(vector(body).check()) == ["warning flag-leak"]


def test_one_set_lets_one_waiter_through():
    kernel = vector("if (me) IBWait(words, ub, 0, 0); else IBSet(words, ub, 0, 0);")
    assert summary(ascendir.run(kernel, blocks=3).findings) == ["error deadlock"]


def test_a_plain_store_beside_atomic_ones_needs_a_barrier():
    body = "if (!me) DataCopy(y, t, 64); PipeBarrier<PIPE_ALL>(); SetAtomicAdd<float>();"
    (race,) = faults(vector(body + "DataCopy(y, t, 64); SetAtomicNone();"))
    assert "put `SyncAll();` between the two" in str(race)


def test_neighbours_by_exclusive_or_keep_apart():
    assert vector("DataCopy(x[(me ^ 1) * 64], t, 64);").check() == []


def test_a_barrier_cannot_wait_for_more_blocks_than_the_chip_runs():
    (hang,) = faults(vector(STORE + "SyncAll();", blocks=64))
    assert hang.code == "deadlock" and "all 64 blocks" in hang.message


def test_a_flag_on_the_wrong_pipe_is_named():
    kernel = vector(STORE + "CrossCoreSetFlag<0, PIPE_V>(3); CrossCoreWaitFlag(3);" + LOAD_NEXT)
    for findings in faults(kernel), ascendir.run(kernel, blocks=2).findings:
        assert "wrong pipe" in text_of(findings)


def test_a_hang_gives_both_counts():
    kernel = mixed(
        "for (int i = 0; i < 8; i++) CrossCoreWaitFlag(3);",
        "for (int i = 0; i < 7; i++) CrossCoreSetFlag<2, PIPE_MTE3>(3);",
    )
    for findings in faults(kernel), ascendir.run(kernel).findings:
        assert "8 times" in text_of(findings) and "7 times" in text_of(findings)


def test_a_hang_names_the_block_that_has_left():
    kernel = vector("if (me == 3) return; SyncAll();", blocks=4)
    for findings in faults(kernel), ascendir.run(kernel, blocks=4).findings:
        assert "block 3" in text_of(findings) and "returned" in text_of(findings)
