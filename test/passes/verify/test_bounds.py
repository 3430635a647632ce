"""Sizes, unsigned wrap and unwritten memory, each fault beside its correct twin."""

import pytest

import ascendir

KERNEL = """
#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void k(GM_ADDR x, GM_ADDR y, uint32_t n, uint32_t m)
{
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float *)x%s);
    out.SetGlobalBuffer((__gm__ float *)y);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    TBuf<TPosition::VECCALC> first, second;
    pipe.InitBuffer(queue, 1, 1024);
    pipe.InitBuffer(first, %s);
    pipe.InitBuffer(second, 1024);
    LocalTensor<float> a = first.Get<float>(), b = second.Get<float>();
    %s
}
"""


def load(body, buffer="1024", declared=""):
    text = KERNEL % (declared and f", {declared}", buffer, body)
    return ascendir.load("k.cpp", text=text.replace("SYNC", "PipeBarrier<PIPE_ALL>();"))


def found(*args, **kwargs):
    """Without the warning that a kernel uses no queue, which all of these may draw."""
    findings = load(*args, **kwargs).check()
    return {f"{f.severity} {f.code}" for f in findings if "uses no queue" not in f.message}


ERROR, DOUBT, CLEAN = {"error out-of-bounds"}, {"warning out-of-bounds"}, set()
TILES = "for (uint32_t i = 0; i < n; i += %s) { SYNC Duplicate(a, 0.0f, %s); }"


@pytest.mark.parametrize(
    ("buffer", "body", "expected"),
    [
        ("n", "Duplicate(a, 0.0f, n);", ERROR),
        ("n * sizeof(half)", "Duplicate(a, 0.0f, n);", ERROR),
        ("n * sizeof(float)", "Duplicate(a, 0.0f, n);", CLEAN),
        ("n * m", "Duplicate(a, 0.0f, n * m);", ERROR),
        ("n * m", "Duplicate(a, 0.0f, n);", CLEAN),
        ("m", "Duplicate(a, 0.0f, n);", CLEAN),
        ("1024", "Duplicate(a, 0.0f, n);", CLEAN),
        ("(n + 7) / 8 * 8", "Duplicate(a, 0.0f, n);", ERROR),
        ("n * 4", "Duplicate(a, 0.0f, (n + 63) / 64 * 64);", CLEAN),
        ("n * 4", "Duplicate(a[n], 0.0f, n);", ERROR),
        ("n * 8", "Duplicate(a[n], 0.0f, n);", CLEAN),
        ("n * 4", "Duplicate(a[m], 0.0f, n);", CLEAN),
        ("n", "if (n <= 8) Duplicate(a, 0.0f, n);", CLEAN),
        ("n", "if (m > 2) Duplicate(a, 0.0f, n);", ERROR),
        ("m", TILES % ("m", "n - i < m ? n - i : m"), ERROR),
        ("m * 4", TILES % ("m", "n - i < m ? n - i : m"), CLEAN),
        ("256", TILES % (256, "n - i < 256 ? n - i : 256"), ERROR),
        ("1024", TILES % (256, "n - i < 256 ? n - i : 256"), CLEAN),
        ("m", TILES % (1, "i == n - 1 ? 8 : m"), ERROR),
        ("m * 4", TILES % (1, "i == n - 1 ? n : m"), CLEAN),
        ("1024", TILES % (1, "i == n - 1 ? 8 : m"), CLEAN),
        (
            "(n + 7) / 8 * 32",
            "for (uint32_t i = n; i < (n + 7) / 8 * 8; ++i) a.SetValue(i, 0);",
            CLEAN,
        ),
        ("1024", TILES % (1, "n % 256"), CLEAN),
        ("1024", "Duplicate(a, 0.0f, n == m ? 512 : 256);", DOUBT),
        ("1024", "int c = n == m ? 512 : 256; if (n != m) Duplicate(a, 0.0f, c);", CLEAN),
        ("n * m", "for (uint32_t i = 0; i < m; ++i) { SYNC Duplicate(a[i * n], 0.0f, n); }", ERROR),
        (
            "1024",
            "for (uint32_t i = 0; i < n; ++i) {SYNC Duplicate(a[i % 2 * 256], 0.0f, 8);}",
            ERROR,
        ),
        (
            "2048",
            "for (uint32_t i = 0; i < n; ++i) {SYNC Duplicate(a[i % 2 * 256], 0.0f, 8);}",
            CLEAN,
        ),
    ],
)
def test_a_count_is_compared_with_its_buffer(buffer, body, expected):
    assert found(body, buffer) == expected


LOADS = "for (uint32_t i = 0; %s; ++i) { SYNC %s DataCopy(a, in[%s * 256], 256); }"


@pytest.mark.parametrize(
    ("declared", "body", "expected"),
    [
        ("256", "DataCopy(a, in, 256);", CLEAN),
        ("256", "DataCopy(a, in[8], 256);", DOUBT),
        ("256", "in.GetValue(256);", DOUBT),
        ("256", "in.GetValue(255);", CLEAN),
        ("", "DataCopy(a, in[1 << 20], 256);", CLEAN),
        ("8", "in.SetGlobalBuffer((__gm__ float *)x); DataCopy(a, in, 256);", CLEAN),
        ("n * 256", LOADS % ("i < n", "", "i"), CLEAN),
        ("n * 256", LOADS % ("i <= n", "", "i"), DOUBT),
        ("n * 256", LOADS % ("i < n", "", "(i + 1)"), DOUBT),
        ("n * 256", LOADS % ("i < n", "if (i + 1 < n)", "(i + 1)"), CLEAN),
        ("1024", LOADS % ("i < 4", "", "-8 + i"), DOUBT),
        ("1000", LOADS % ("i < 4", "", "i"), DOUBT),
        ("m", LOADS % ("i < n", "", "i"), CLEAN),
    ],
)
def test_an_access_is_compared_with_the_declared_size(declared, body, expected):
    assert found(body, declared=declared) == expected


@pytest.mark.parametrize(("n", "codes"), [(0, []), (1, ["out-of-bounds"])])
def test_a_run_uses_the_declared_size_unless_nothing_is_read(n, codes):
    kernel = load("DataCopy(a, in[512], n * 8);", declared="256")
    run = ascendir.run(kernel, args={"n": n, "m": 0})
    assert [f.code for f in run.findings] == codes


HANDOVER = """
    uint32_t start = GetBlockIdx() * 256;
    if (start < n) queue.EnQue(queue.AllocTensor<float>());
    %s { auto t = queue.DeQue<float>(); queue.FreeTensor(t); }
"""


@pytest.mark.parametrize(
    ("condition", "hangs"),
    [
        ("if (n - start > 0)", True),
        ("if (0 < n - start)", True),
        ("if (n - start >= 1)", True),
        ("int64_t left = n - start; if (left > 0)", True),
        ("uint32_t left = n - start < 256 ? n - start : 256; if (left > 0)", True),
        ("if (n > start)", False),
        ("if ((int32_t)(n - start) > 0)", False),
        ("if ((int64_t)n - start > 0)", False),
    ],
)
def test_an_unsigned_rest_wraps_on_an_idle_core(condition, hangs):
    codes = found(HANDOVER % condition)
    assert codes >= {"error deadlock", "warning unsigned-wrap"} if hangs else not codes


SUMS = "for (uint32_t i = 0; i < n; ++i) { SYNC DataCopy(a, in, 256); SYNC %s } SYNC"
STORE = "SYNC DataCopy(out, b, 256);"


@pytest.mark.parametrize(
    ("body", "warns"),
    [
        (STORE, True),
        ("out.SetValue(0, b.GetValue(0));", True),
        ("Abs(b, a, 256);" + STORE, True),
        ("Abs(b, a, 256);", False),
        ("Duplicate(b, 0.0f, 128); SYNC DataCopy(out, b[128], 128);", True),
        (STORE + "SYNC Duplicate(b, 0.0f, 256);", True),
        (SUMS % "Add(b, b, a, 256);" + STORE, True),
        ("Duplicate(b, 0.0f, 256);" + SUMS % "Add(b, b, a, 256);" + STORE, False),
        (SUMS % "if (i > 0) Add(b, b, a, 256); else Abs(b, a, 256);" + STORE, False),
        ("Duplicate(b, 0.0f, 64);" + SUMS % "Add(b, b, a, 256);" + STORE, True),
        ("Duplicate(a, 0.0f, 8); SYNC Abs(b, a, 256); SYNC DataCopy(out, b, 8);", False),
        ("if (n > 0) Duplicate(b, 0.0f, 256);" + STORE, False),
    ],
)
@pytest.mark.parametrize("buffer", ["1024", "m * 4"])
def test_a_result_may_not_depend_on_unwritten_memory(body, warns, buffer):
    assert found(body, buffer) == ({"warning undefined-data"} if warns else set())


@pytest.mark.parametrize(
    ("use", "expected"), [("", {"error programming-model"}), ("if (n > 0)", set())]
)
def test_a_tensor_needs_storage_on_every_path_that_uses_it(use, expected):
    body = f"LocalTensor<float> t; if (n > 0) t = a; {use} Duplicate(t, 0.0f, m);"
    assert found(body) == expected


def remarks(body):
    return [f.message for f in load(body).apply("verify-sync") if f.code == "proved"]


def test_an_open_doubt_withholds_the_proof():
    body = "Duplicate(a, 0.0f, 256); SYNC DataCopy(out, a, 256); %s DataCopy(out[n], a, 256);"
    assert found(body % "") == {"warning possible-race"}
    assert not remarks(body % "")
    assert remarks(body % "SYNC")


def test_the_proof_says_when_it_is_for_one_block():
    (storing,) = remarks("Duplicate(b, 0.0f, 256);" + STORE)
    assert "on one block, since it never reads its block's number" in storing


@pytest.mark.parametrize(("kilobytes", "worst"), [(247, None), (248, "warning"), (256, "error")])
def test_a_static_tensor_stays_below_the_reserved_ub_of_a5(kilobytes, worst):
    body = f"LocalTensor<float> t(TPosition::VECCALC, {kilobytes << 10}, 256); Abs(t, a, 256);"
    kernel = ascendir.load("k.cpp", text=KERNEL % ("", 1024, body), target="a5")
    severities = [f.severity for f in kernel.check() if f.code == "memory-overflow"]
    assert min(severities, default=None) == worst


PADDED_TILES = """
    uint32_t start = GetBlockIdx() * 4096, length = 0;
    if (n > start) length = n - start;
    for (uint32_t at = 0; at < length; at += m) {
        uint32_t bytes = (length - at < m ? length - at : m) * sizeof(float);
        SYNC DataCopyPad(a, in[at], DataCopyExtParams{1, bytes, 0, 0, 0}, {false, 0, 0, 0});
    }
"""


@pytest.mark.parametrize(("buffer", "expected"), [("m * 4", CLEAN), ("m", DOUBT)])
def test_a_padded_tail_fits_a_buffer_of_one_tile(buffer, expected):
    assert found(PADDED_TILES, buffer) == expected


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("SetVectorMask<float>(32); %s", ("warning core-state", "", "ResetMask();")),
        (
            "Duplicate(b, 0.0f, 8); SYNC DataCopyPad(out, b, DataCopyExtParams{1, %s, 0, 0, 0});",
            ("warning bad-operand", 1, 4),
        ),
    ],
)
def test_a_slip_draws_its_warning_and_its_twin_none(body, code):
    warning, wrong, right = code
    assert (found(body % wrong), found(body % right)) == ({warning}, set())


@pytest.mark.parametrize(("chip", "codes"), [("C220", []), ("C310", ["empty-kernel", "flag-leak"])])
def test_a_half_under_the_macro_of_another_chip_is_empty(chip, codes):
    body = f"""KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
#if defined(__DAV_C220_CUBE__)
    CrossCoreSetFlag<2, PIPE_FIX>(3);
#elif defined(__DAV_{chip}_VEC__)
    CrossCoreWaitFlag(3);
#endif
"""
    assert [f.code for f in load(body).check()] == codes
