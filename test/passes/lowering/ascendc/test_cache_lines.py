"""Writes that share a line of the scalar cache are found by their order, under any timing."""

import pytest
from cxx_kernel import cxx_kernel, summary

import ascendir

ROW = """LocalTensor<float> t(TPosition::VECCALC, 0, 16);
    Duplicate(t, 1.f, 16); PipeBarrier<PIPE_ALL>();"""
COPY, STORE = "DataCopy(y, t, 8);", "y.SetValue(8, 2.f);"
OWN = "y.SetValue(GetBlockIdx(), 2.f);"
DONE = "Order<HardEvent::MTE3_S>();"
UNDONE, LOST = ["error stale-cache"], ["error lost-store"]


def flush(kind="OUT"):
    settings = f"CacheLine::SINGLE_CACHE_LINE, DcciDst::CACHELINE_{kind}"
    return f"DataCacheCleanAndInvalid<float, {settings}>(y);"


def in_turn(first, second):
    return (
        f"if (GetBlockIdx() == 0) {{ {first} }} SyncAll(); if (GetBlockIdx() == 1) {{ {second} }}"
    )


@pytest.mark.parametrize(
    ("body", "blocks", "expected"),
    [
        (COPY + STORE + flush(), 1, UNDONE),
        (COPY + DONE + STORE, 1, []),
        (STORE + COPY, 1, UNDONE),
        (STORE + flush() + COPY, 1, []),
        (STORE + flush("UB") + COPY, 1, [*UNDONE, "warning bad-operand"]),
        (f"float old = y.GetValue(9); {COPY} {DONE} y.SetValue(8, old);", 1, UNDONE),
        (f"{COPY} y.SetValue(16, 2.f);", 1, []),
        (f"if (GetBlockIdx()) {{ {COPY} }} else {{ {STORE} {flush()} }}", 2, UNDONE),
        (in_turn(COPY, STORE), 2, []),
        (OWN + flush(), 2, LOST),
        (in_turn(OWN, OWN), 2, LOST),
        (in_turn(STORE, STORE), 2, LOST),
        (in_turn(OWN + flush(), OWN), 2, []),
        (STORE, 2, ["error race"]),
    ],
)
def test_writes_to_one_line(body, blocks, expected):
    kernel = cxx_kernel(ROW + body, "MIX_AIV_1_0", buffers={"y": "float"}, cce_auto_sync=False)
    launches = [{"data": False}, *({"schedule": "hostile", "seed": seed} for seed in range(3))]
    for launch in launches:
        assert summary(ascendir.run(kernel, blocks=blocks, **launch).findings) == expected
