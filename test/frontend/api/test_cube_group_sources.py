"""Cube groups written in C++: their rules, their callbacks' state and their results."""

import re

import numpy as np
import pytest
from click.testing import CliRunner

import ascendir
from ascendir.cli.opt import main

RELU_PRODUCT = """\
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
using namespace AscendC;

constexpr int ROWS = 16, TILE = ROWS * ROWS;
using Half = MatmulType<TPosition::GM, CubeFormat::ND, half>;
using Float = MatmulType<TPosition::GM, CubeFormat::ND, float>;
using Product = Matmul<Half, Half, Float>;

struct Request {
    CubeGroupMsgHead head;
    uint32_t tile;
    uint64_t a, b, c;
    uint64_t unused[4];
};

template <class Worker, class Message> struct Multiply {
    __aicore__ inline static void Init(Multiply &self, Worker &mm, GM_ADDR tiling)
    {
        self.depth = *(__gm__ int32_t *)tiling;
        TCubeTiling shape;
        shape.M = shape.N = shape.singleCoreM = shape.singleCoreN = ROWS;
        shape.Ka = shape.Kb = shape.singleCoreK = self.depth;
        mm.Init(&shape);
    }

    __aicore__ inline void Call(
        Worker &mm, __gm__ Message *request, CubeResGroupHandle<Message> &group)
    {
        GlobalTensor<half> a, b;
        GlobalTensor<float> c;
        a.SetGlobalBuffer((__gm__ half *)request->a);
        b.SetGlobalBuffer((__gm__ half *)request->b);
        c.SetGlobalBuffer((__gm__ float *)request->c);
        mm.SetTensorA(a[request->tile * ROWS * depth]);
        mm.SetTensorB(b);
        mm.IterateAll(c[request->tile * TILE]);
        mm.End();
        SetFlag<HardEvent::FIX_S>(EVENT_ID0);
        WaitFlag<HardEvent::FIX_S>(EVENT_ID0);
        group.FreeMessage(request);
    }

    int32_t depth;
};

extern "C" __global__ __aicore__ void relu_product(
    __gm__ half *a, __gm__ half *b, GM_ADDR c, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling,
    uint32_t tiles)
{
    TPipe pipe;
    KfcWorkspace desc(workspace);
    CubeResGroupHandle<Request> group;
    group = CreateCubeResGroup<0, Product, Multiply, Request>(desc, 0, 4, 6, tiling);
    if ASCEND_IS_AIC {
        return;
    }
    TQue<TPosition::VECIN, 1> in;
    TQue<TPosition::VECOUT, 1> out;
    pipe.InitBuffer(in, 2, TILE * sizeof(float));
    pipe.InitBuffer(out, 2, TILE * sizeof(float));
    GlobalTensor<float> cGm, yGm;
    cGm.SetGlobalBuffer((__gm__ float *)c);
    yGm.SetGlobalBuffer((__gm__ float *)y);
    uint32_t aiv = GetBlockIdx();
    group.AssignQueue(aiv);
    for (uint32_t i = 0; i < tiles; i++) {
        uint32_t tile = aiv * tiles + i;
        CubeGroupMsgHead head{CubeMsgState::VALID, uint8_t(aiv)};
        Request request{head, tile, (uint64_t)a, (uint64_t)b, (uint64_t)c};
        auto offset = group.PostMessage(group.AllocMessage(), request);
        group.Wait<true>(offset);
        auto product = in.AllocTensor<float>();
        DataCopy(product, cGm[tile * TILE], TILE);
        in.EnQue(product);
        product = in.DeQue<float>();
        auto result = out.AllocTensor<float>();
        Relu(result, product, TILE);
        out.EnQue(result);
        in.FreeTensor(product);
        result = out.DeQue<float>();
        DataCopy(yGm[tile * TILE], result, TILE);
        out.FreeTensor(result);
    }
    group.SetQuit(group.AllocMessage());
}
"""

# One AIC serves two AIVs, which post 1, 3, 5 and 2, 4, 6. `out` comes in as the tiling.
SUMS = """\
#include "kernel_operator.h"
using namespace AscendC;
struct Term { CubeGroupMsgHead head; int32_t value; uint64_t unused[7]; };
using Group = CubeResGroupHandle<Term>;
struct Nothing {};
int32_t outside = 0;

template <class Worker, class Message> struct Sum {
    __aicore__ inline static void Init(Sum &self, Worker &, GM_ADDR out)
    {
        self.next.SetGlobalBuffer((__gm__ float *)out);
        self.total = 0.5f;
    }
    __aicore__ inline void Call(Worker &, __gm__ Message *term, Group &group)
    {
        total += term->value;
        next.SetValue(0, total);
        next = next[1];
        group.FreeMessage(term);
    }
    GlobalTensor<float> next;
    float total;
};

__aicore__ inline void Post(Group &group, int32_t value)
{
    Term term{{CubeMsgState::VALID, 0}, value};
    group.Wait(group.PostMessage(group.AllocMessage(), term));
}

extern "C" __global__ __aicore__ void sums(GM_ADDR workspace, GM_ADDR out)
{
    TPipe pipe;
    KfcWorkspace desc(workspace);
    auto group = CreateCubeResGroup<0, Nothing, Sum, Term>(desc, 0, 2, 2, out);
    group.AssignQueue(GetBlockIdx());
    for (int i = 0; i < 3; i++) {
        Post(group, 2 * i + GetBlockIdx() + 1);
    }
    group.SetQuit(group.AllocMessage());
}
"""
CREATION = "CreateCubeResGroup<0, Nothing, Sum, Term>(desc, 0, 2, 2, out)"


@pytest.fixture
def source(tmp_path):
    def write(text, *changes):
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        (path := tmp_path / "kernel.cpp").write_text(text)
        return path

    return write


def opt(*args):
    return CliRunner().invoke(main, list(map(str, args)))


def errors(path):
    """Each as its code, the text of its line and its message."""
    found = re.findall(r":(\d+):\d+: error: (.*) \[(.*)\]", opt("--verify-sync", path).stderr)
    lines = path.read_text().splitlines()
    return [(code, lines[int(line) - 1], message) for line, message, code in found]


def run_sums(path):
    args = {"workspace": np.zeros(512, np.uint8), "out": np.zeros(6, np.float32)}
    return ascendir.run(path, args, blocks=1, schedule="hostile")


def test_products_match_numpy(source):
    path, random = source(RELU_PRODUCT), np.random.default_rng(0)
    # The addresses that a message carries could be those of a message.
    assert {each.code for each in ascendir.load(path).check()} == {"possible-race", "not-proved"}
    rows = 6 * 5 * 16
    a, b = (random.uniform(-1, 1, shape).astype(np.float16) for shape in ((rows, 32), (32, 16)))
    args = {"a": a, "b": b, "tiling": np.array([32], np.int32), "tiles": 5}
    args |= {name: np.zeros((rows, 16), np.float32) for name in "cy"}
    args |= {"workspace": np.zeros(2048, np.uint8)}
    run = ascendir.run(path, args, blocks=3, schedule="hostile")
    assert run.findings == []
    expected = np.maximum(a.astype(np.float32) @ b.astype(np.float32), 0)
    np.testing.assert_allclose(run.buffers["y"].reshape(rows, 16), expected, 1e-5, 1e-5)


@pytest.mark.parametrize(
    "change",
    [
        ("auto group", "auto group"),
        (
            f"auto group = {CREATION};",
            f"Group group; if (GetBlockNum() < 9) group = {CREATION}; else return;",
        ),
        ("group.AssignQueue(G", "Group(group).AllocMessage(); group.AssignQueue(G"),
        ("    for (int i", "    Group copy = group; copy.AllocMessage();\n    for (int i"),
        ("group.PostMessage(", "group.template PostMessage("),
    ],
    ids=["plain", "assigned in a branch", "temporary copy", "named copy", "template keyword"],
)
def test_members_are_kept_from_message_to_message(source, change):
    path = source(SUMS, change)
    assert errors(path) == []
    run = run_sums(path)
    assert run.findings == []
    np.testing.assert_array_equal(run.buffers["out"], np.cumsum(np.arange(1, 7)) + 0.5)


def test_a_handle_passed_by_value_does_not_advance(source):
    path = source(SUMS, ("Post(Group &group", "Post(Group group"))
    assert {each.code.value for each in run_sums(path).findings} == {"deadlock"}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("desc, 0, 2, 2", "desc, 256, 2, 2"), "blockStart 256, which does not fit uint8_t"),
        (("desc, 0, 2, 2", "desc, 0, 3, 2"), "odd blockSize 3"),
        (("desc, 0, 2, 2", "desc, 0, 2, 0"), "without a queue"),
        (("unused[7]", "unused[8]"), "messages of 72 bytes"),
    ],
)
def test_rules_are_reported_at_the_creation(source, change, words):
    code, line, message = errors(source(SUMS, change))[0]
    assert code == "cube-group"
    assert "CreateCubeResGroup" in line
    assert words in message


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("total += ", "total += ++outside + "), "changes a variable that lives outside it"),
        (("self.total = ", "outside = self.total = 2 + "), "changes a variable that lives outside"),
        (("total += ", "group = Group(); total += "), "assigns to its group's handle"),
        (("float total;", "float total; inline ~Sum() { next.SetValue(0, 0); }"), "is destroyed"),
        (("<0, Nothing, Sum, Term>", "<Nothing, Sum, Term>"), "this form of CreateCubeResGroup"),
    ],
)
def test_what_is_not_modelled_is_refused(source, change, words):
    ((code, _, message),) = errors(source(SUMS, change))
    assert code == "unsupported"
    assert words in message


def test_a_callback_class_without_init_is_the_authors_fault(source):
    ((code, _, message),) = errors(source(SUMS, ("void Init(", "void SetUp(")))
    assert code == "invalid-input" and "no member named 'Init'" in message


def test_a_broken_rule_is_reported_though_the_callback_is_not_understood(source):
    path = source(SUMS, ("desc, 0, 2", "desc, 1, 2"), ("total += ", "Unknown(); total += "))
    assert [code for code, _, _ in errors(path)] == ["cube-group", "invalid-input"]


def test_auto_sync_fixes_a_callback(source):
    load = """
        LocalTensor<float> l1(TPosition::A1, 0, 256), l0(TPosition::A2, 0, 256);
        DataCopy(l1, next, 256);
        LoadData(l0, l1, LoadData2DParams{0, 1, 1, 0, 0, false, 0});"""
    path = source(SUMS, ("\n        next.SetValue(0, total);", load))
    assert {code for code, _, _ in errors(path)} == {"race"}
    fixed = path.with_name("mended.cpp")
    assert opt("--auto-sync", path, "-o", fixed).exit_code == 0
    assert "MTE2_MTE1" in fixed.read_text().partition("void Post")[0]
    assert opt("--verify-sync", fixed).exit_code == 0
