"""What clang's tree leaves out of the text: semicolons, empty macros and discarded branches."""

import pytest

import ascendir
from ascendir.passes.pipelines import PASSES

KERNEL = """\
#include "kernel_operator.h"
using namespace AscendC;
{top}
template <bool B> __aicore__ inline void f(LocalTensor<float> t, GlobalTensor<float> g, int n)
{{
{body}
}}
__global__ __vector__ void k(GM_ADDR x, int n)
{{
    GlobalTensor<float> g;
    g.SetGlobalBuffer((__gm__ float*)x);
    LocalTensor<float> t(TPosition::VECCALC, 0, 64), u(TPosition::VECCALC, 256, 64);
    {calls}
}}
"""
ONE, BOTH = "f<true>(t, g, n);", "f<true>(t, g, n); f<false>(u, g, n);"
FLAG = "SetFlag<HardEvent::MTE2_V>(EVENT_ID0); WaitFlag<HardEvent::MTE2_V>(EVENT_ID0); "
MACROS = """\
#define SAME(x) x
#define NOTHING(x)
#define EACH(i) for (int i = 0; i < n; i++)
#define TWO Abs(t, t, 64); n++
#define NEXT n += e
#define JOIN(a, b) a##b
#define PAIR(id) SetFlag<HardEvent::V_MTE3>(id); WaitFlag<HardEvent::V_MTE3>(id)
#ifdef FAST
#define STEP_A n++
#else
#define STEP_A PipeBarrier<PIPE_V>()
#endif"""


def rewritten(name, text, **options):
    kernel = ascendir.load("k.cpp", text=text, cce_auto_sync=False)
    kernel.apply(PASSES[name]()(**options))
    return kernel.text()


def kernel(body, calls=ONE, top=MACROS):
    return KERNEL.format(top=top, body=body, calls=calls)


@pytest.mark.parametrize(
    "body",
    [
        "if (n) «{ @»SAME(Abs(t, t, 64));« }» else n++;",
        "if (n) n++; else «{ @»Abs(t, t, SAME(64));« }»",
        "if (n) «{ @»NOTHING(1) Abs(t, t, 64);« }»",
        "«@»__gm__ float* p = (Abs(t, t, 64), nullptr);",
        "«@»if (n) TWO;",
        "«@»EACH(i) { Abs(t, t, 64); PipeBarrier<PIPE_V>(); }",
        "switch (n) { case 1: case 2: «@»Abs(t, t, 64); }",
        "switch (n) case 1: «{ @»Abs(t, t, 64);« }»",
        "if (n) «{ @»if constexpr (Abs(t, t, 64); B) n++; else n = int{};« }»",
        "if (n) «{ @»if constexpr (Abs(t, t, 64); B) n++; else if (n) { n--; }« }» ;",
        "/* \r é */ n++;«@»Abs(t, t, 64);",
    ],
)
def test_sync_goes_before_all_of_a_statement(body):
    """`«»` mark what is added, with `@` for the flag."""
    pieces = f"DataCopy(t, g, 64); {body}".replace("»", "«").split("«")
    before, after = "".join(pieces[::2]), "".join(pieces).replace("@", FLAG)
    assert rewritten("auto-sync", kernel(before)) == kernel(after)


def test_instances_share_one_patch():
    body = "DataCopy(t, g, 64); {}Abs(t, t, 64);"
    assert rewritten("auto-sync", kernel(body.format(""), BOTH)) == kernel(body.format(FLAG), BOTH)


@pytest.mark.parametrize(
    ("using", "scope"),
    [
        ("using namespace AscendC;", ""),
        ("namespace own { using namespace AscendC; }", ""),
        ("namespace other { using namespace AscendC; }", "AscendC::"),
    ],
)
def test_the_api_is_qualified_where_it_is_not_visible(using, scope):
    text = f"""{using}
namespace own {{ template <class T> struct S {{ __aicore__ inline void f(T t) {{
    AscendC::Abs(t, t, 64); @AscendC::Abs(t, t, 64);
}} }}; }}
using namespace AscendC;
__global__ __vector__ void k() {{ own::S<LocalTensor<float>>().f({{TPosition::VECCALC, 0, 64}}); }}
"""
    expected = text.replace("@", f"{scope}PipeBarrier<PIPE_V>(); ")
    assert rewritten("auto-sync", text.replace("@", "")) == expected


@pytest.mark.parametrize(
    ("before", "after", "calls"),
    [
        ("if constexpr (B) { PAIR(0); } else { n++; }", "if constexpr (B) { } else { n++; }", ONE),
        ("if constexpr (!B) n++; else { PAIR(0); }", "if constexpr (!B) n++; else { }", ONE),
        ("if constexpr (B) { PAIR(0); } else { PAIR(1); } n++;", "n++;", BOTH),
        ("{ NOTHING(n); PAIR(0); }", "{ NOTHING(n); }", ONE),
        ("int e = 0; PAIR(e); if constexpr (!B) NEXT;", "int e = 0; if constexpr (!B) NEXT;", ONE),
        ("int ab = 0; PAIR(ab); n = JOIN(a, b);", "int ab = 0; n = JOIN(a, b);", ONE),
        ("switch (n) { case 1: PAIR(0); case 2:; }", "switch (n) { case 1: {} case 2:; }", ONE),
        ("JOIN(STEP, _A);", "JOIN(STEP, _A);", ONE),
    ],
)
def test_only_what_is_written_as_sync_goes(before, after, calls):
    assert rewritten("prune-sync", kernel(before, calls)) == kernel(after, calls)


def test_a_macro_stays_that_is_more_than_sync_on_the_other_core():
    text = kernel("STEP_A;", top=MACROS.replace("FAST", "__DAV_CUBE__"))
    text = text.replace("__vector__", "__mix__(1, 2)").replace("VECCALC", "A1")
    assert rewritten("prune-sync", text, only_this_build=True) == text


def test_a_type_that_does_not_compile_is_a_doubt():
    text = kernel("PAIR(0); E e = 3; n = e % 2;", top=f"{MACROS}\n#ifndef E\n#define E int\n#endif")
    loaded = ascendir.load("k.cpp", text=text)
    (remark,) = (each for each in loaded.apply("prune-sync") if each.code == "redundant-sync")
    assert loaded.text() == text and "-DE=half cannot be checked" in remark.message


def test_a_key_that_is_no_constant_is_a_doubt():
    text = kernel("PAIR(0); if (TILING_KEY_VAR > 4) n++;")
    loaded = ascendir.load("k.cpp", text=text, tiling_key=1)
    assert any("not all tiling keys" in each.message for each in loaded.apply("prune-sync"))
    assert loaded.text() == text
