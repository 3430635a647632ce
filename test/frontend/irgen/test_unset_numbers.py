"""A number has no value on the paths that did not set it."""

import numpy as np
import pytest

import ascendir

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
#define FN __aicore__ inline
struct Pair {{ int a, b; }};
struct Op {{
    int id, count;
    FN void Init(int n) {{ if (n < 1) return; id = 2; count = 3; }}
    FN void Run(int n) {{
        if (n < 1) return;
        for (int i = 0; i < count; i++)
            SetFlag<HardEvent::V_MTE3>(id), WaitFlag<HardEvent::V_MTE3>(2);
    }}
}};
FN int Partial(int n) {{ if (n) return 7; }}
FN int Total(int n) {{ if (n > 0) {{ if (n < 5) return 7; }} return 7; }}
FN Pair Either(int n) {{ if (n) return {{7, 1}}; return {{7, 2}}; }}
extern "C" __global__ __aicore__ void kernel(__gm__ int32_t *y, int n) {{
    {body}
}}
"""
SET, WAIT = "SetFlag<HardEvent::MTE2_V>", "WaitFlag<HardEvent::MTE2_V>"


def _path(tmp_path, body):
    path = tmp_path / "kernel.cpp"
    path.write_text(KERNEL.format(body=body))
    return path


def _run(path, n):
    result = ascendir.run(path, {"y": np.zeros(8, np.int32), "n": n})
    return result.buffers["y"][0], [each.message for each in result.findings]


@pytest.mark.parametrize(
    "body",
    [
        f"int waits; for (int i = 0; i < n; i++) waits = 0; if (waits) {WAIT}(0);",
        f"int count; if (n) count = 0; for (int i = 0; i < count; i++) {WAIT}(0);",
        f"bool waits; if (n) waits = false; if (waits) {WAIT}(0);",
    ],
)
def test_the_checker_takes_it_as_unknown(tmp_path, body):
    assert {each.code for each in ascendir.load(_path(tmp_path, body)).check()} == {"deadlock"}


@pytest.mark.parametrize(
    ("body", "user"),
    [
        ("int x; if (n) x = 7; y[0] = x;", "a scalar store"),
        ("int x; for (int i = 0; i < n; i++) x = 7; y[0] = x * 2 - 7;", "a scalar store"),
        ("int x; if (n) x = 0; y[x] = 7;", "a scalar store"),
        ("int x; if (n) x = 1; if (x) y[0] = 7;", "this branch"),
        ("int x; if (n) x = 1; for (int i = 0; i < x; i++) y[0] = 7;", "this loop"),
        ("int x; if (n) x = 4; while (x) x /= 2, y[0] = 7;", "this loop"),
        ("Pair p{7, 7}, q; if (n) q.a = 7; p = q; y[0] = p.a;", "a scalar store"),
        ("Pair p{7, 7}, q; if (!n) p = q; y[0] = p.a;", "a scalar store"),
        ("y[0] = Partial(n);", "a scalar store"),
    ],
)
def test_a_run_reports_its_use(tmp_path, body, user):
    path = _path(tmp_path, body)
    assert _run(path, 1) == (7, [])
    assert _run(path, 0)[1] == [f"{user} depends on a variable that was never set"]


@pytest.mark.parametrize(
    "body",
    [
        f"int id; if (n > 0) id = 3; if (n > 0) {SET}(id); y[0] = 7; if (n > 0) {WAIT}(3);",
        "Op op; op.Init(n); op.Run(n); y[0] = 7;",
        f"""int last; y[0] = 7;
        for (int i = 0; i < n; i++) {{ if (i > 0) {WAIT}(last); last = i % 2; {SET}(last); }}
        if (n > 0) {WAIT}(last);""",
        "int x; if (n) x = 1; int twice = 2 * x; y[0] = n ? 5 + twice : 7;",
        "y[0] = Total(n) + Either(n).a - 7;",
    ],
)
def test_one_that_is_used_only_where_it_is_set_is_no_fault(tmp_path, body):
    path = _path(tmp_path, body)
    assert not ascendir.load(path).check()
    assert _run(path, 0) == _run(path, 3) == (7, [])
