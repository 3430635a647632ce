"""What we do not model is refused. It never makes us take another overload or specialization."""

import numpy as np
import pytest

import ascendir
from ascendir.passes.diagnostics import FindingsError


def _value(declarations: str, statements: str) -> int:
    text = f"""#include "kernel_operator.h"
    using namespace AscendC;
    #define FN __aicore__ inline
    {declarations}
    FN int32_t Main(GM_ADDR y) {{ {statements} }}
    __global__ __aicore__ void k(GM_ADDR y) {{ *(__gm__ int32_t *)y = Main(y); }}"""
    run = ascendir.run(ascendir.load("k.cpp", text=text), {"y": np.full(1, -7, np.int32)})
    return int(run.buffers["y"][0])


def _trait(pattern: str, parameters: str = "class T", primary: str = "class, class = void") -> str:
    return f"""template <{primary}> struct P {{ static constexpr int v = 0; }};
    template <{parameters}> struct P<{pattern}> {{ static constexpr int v = 1; }};"""


_FALLBACK = "template <class... A> FN int F(A... a) { return 0; }"
_LIST = "template <class...> struct L {};"
_NESTED = "template <class...> using vt = void; struct Has { using type = int; }; struct Not {};"
_BOX = "template <class T> struct Box { static constexpr bool v = std::is_same_v<T, int>; };"
_HALVES = "LocalTensor<half> t(TPosition::VECCALC, 0, 16);"
_RIGHT = {
    "member": (_NESTED + _trait("T, vt<typename T::type>"), "return P<Has>::v;", 1),
    "no member": (_NESTED + _trait("T, vt<typename T::type>"), "return P<Not>::v;", 0),
    "no class": (_NESTED + _trait("T, vt<typename T::type>"), "return P<int>::v;", 0),
    "pack": (_LIST + _trait("L<T...>", "class... T", "class"), "return P<L<int, bool>>::v;", 1),
    "longer list": (_trait("T", primary="class..."), "return P<int, bool>::v;", 0),
    "other default": (_trait("T *"), "return P<int *, bool>::v * 2 + P<int *>::v;", 1),
    "auto": ("template <auto V> constexpr int s = sizeof(V);", "return s<(int16_t)1>;", 2),
    "two types for one": (
        "template <class T> FN int F(T a, T b) { return 0; }"
        " FN int F(int64_t a, int64_t b) { return 1; }",
        "return F(1, int64_t(2));",
        1,
    ),
    "nested type deduces nothing": (
        "template <class T> struct Id { using type = T; };"
        " template <class T> FN int F(typename Id<T>::type a, T b) { return sizeof(T); }",
        "return F(1, int64_t(2));",
        8,
    ),
    "later overload": (
        "FN int F(int64_t) { return 1; } FN int G() { return F(1); } FN int F(int) { return 2; }",
        "return G() * 10 + F(1);",
        12,
    ),
    "later constant": (
        "constexpr int c = 1; namespace n { FN int G() { return c; } constexpr int c = 2; }",
        "return n::G() * 10 + n::c;",
        12,
    ),
    "explicit": (
        "struct A { FN explicit A(int) {} }; struct B { FN B(int) {} };"
        " FN int F(A) { return 1; } FN int F(B) { return 2; }",
        "return F(1);",
        2,
    ),
    "type of the side not taken": (
        "constexpr int64_t wide[1] = {0};",
        "return sizeof(false ? wide[5] : 1);",
        8,
    ),
    "const that is stripped": (
        "template <class T> FN int F(T &) { return std::is_same_v<std::remove_cv_t<T>, int>; }",
        "const int c = 1; return F(c);",
        1,
    ),
    "written type": ("", f"{_HALVES} Duplicate<half>(t, 0, 16); return 1;", 1),
    "true assertion": ("", "static_assert(sizeof(half) == 2); return 1;", 1),
    "trait": (_trait("T, std::enable_if_t<std::is_class_v<T>>"), "return P<int>::v;", 0),
    "member of our header": (
        _NESTED + _trait("T, vt<typename T::value_type>"),
        "return P<std::true_type>::v;",
        1,
    ),
    "array pattern": (_trait("T[N]", "class T, int N", "class"), "return P<int[2]>::v;", 1),
    "array parameter": (
        _FALLBACK + "template <int N> FN int F(int (&a)[N]) { return N; }",
        "int a[2]; return F(a);",
        2,
    ),
    "deduced const": (
        "template <class T> FN int F(T &) { return std::is_same_v<T, int>; }",
        "const int c = 1; return F(c);",
        0,
    ),
    "passed const": (_BOX, "return Box<const int>::v;", 0),
    "char": ("", "return std::is_same_v<char, int8_t>;", 0),
    "long long": (_trait("long long", "", "class"), "return P<int64_t>::v;", 0),
    "auto twice": (
        "template <auto V> constexpr int s = sizeof(V);",
        "return s<1> + s<int64_t(1)>;",
        12,
    ),
    "own initializer": ("", "int8_t n = 1; { int n = sizeof(n); return n; }", 4),
    "max": ("", "int a = 1, b = 2; const int &m = std::max(a, b); b = 3; return m;", 3),
    "braces": (
        "struct S { int v; }; struct W { S s; int n; };",
        "S s{1}; W w{s, ++s.v}; return w.s.v;",
        1,
    ),
    "init-capture": ("", "int v = 3; return [w = v + 1] { return w; }();", 4),
    "two characters": ("", "return 'ab';", ord("a") * 256 + ord("b")),
    "copy constructor of a member": (
        "struct S { int v = 1; FN S() {} FN S(const S &s) : v(s.v + 1) {} }; struct T { S s; };",
        "T a; T b = a; S c = b.s; return c.v;",
        3,
    ),
    "assignment of a member": (
        "struct S { int v = 1; FN void operator=(const S &) { v = 5; } }; struct T { S s; };",
        "T a, b; a = b; return a.s.v;",
        5,
    ),
    "const in an alias": (
        "struct S { FN int Get() { return 1; } FN int Get() const { return 2; } };",
        "using C = const S; C s; return s.Get();",
        2,
    ),
    "layout": (
        '_Pragma("pack(push, name, 1)") struct P { char c; int v; }; _Pragma("pack(pop, name)")'
        " typedef int W __attribute__((aligned(8))); struct A { W v; };"
        " enum __attribute__((packed)) E { X };"
        " struct B { long a; char b; }; struct D : B { char c; };",
        "return ((sizeof(P) * 10 + sizeof(A)) * 10 + sizeof(E)) * 100 + sizeof(D);",
        58124,
    ),
    "specialization for another chip": (
        _trait("fp8_e5m2_t", "", "class"),
        "return P<int>::v;",
        0,
    ),
    "host method": (
        "struct C { FN int F() { return 7; } void Host(std::vector<Unknown> v) {} };",
        "return C().F();",
        7,
    ),
    "cast or difference": (
        "template <class T> FN int F() { return (T)-1; } FN int G(int T) { return (T)-1; }",
        "return F<uint8_t>() + G(1001);",
        1255,
    ),
    "comparisons or arguments": ("", "int a = 1, b = 4, c = 3; return a < b && c > (a);", 1),
}
# clang drops an invalid declaration, or puts `int` in its place, and says so only once.
_UNREACHED = "inline void Unreached() { FIRST; }"
_ALIAS = "template <class T> struct Box { using X = typename T::type; };"
_REFUSED = {
    "invalid overload": (
        "FN int F(Unknown) { return 0; } FN int F(int64_t) { return 1; }",
        "return F(1);",
        "'Unknown' is not declared",
    ),
    "overload": (
        _FALLBACK + "template <class T> FN std::enable_if_t<Unknown<T>::value, int> F(T) {}",
        "return F(1);",
        "Unknown",
    ),
    "alias that failed elsewhere": (
        _ALIAS + _UNREACHED.replace("FIRST", "Box<float> box"),
        "return sizeof(Box<float>::X);",
        "cannot be used prior to '::'",
    ),
    "constant that failed elsewhere": (
        "template <class T> constexpr int n = T::n;" + _UNREACHED.replace("FIRST", "n<float>"),
        "return n<float>;",
        "cannot be used prior to '::'",
    ),
    "result type that failed elsewhere": (
        "template <class T> FN auto F(T t) { return t.member; }"
        + _UNREACHED.replace("FIRST", "F(1)"),
        "using R = decltype(F(1)); return sizeof(R);",
        "is not a structure",
    ),
    "alias of a failed call": (
        "template <class T> constexpr int F() { return T::n; } constexpr int n = F<float>();"
        " template <int N> struct S { char c[N]; };",
        "return sizeof(S<n>);",
        "constant expression",
    ),
    "specialization for a missing trait": (
        _trait("T, std::enable_if_t<Unknown<T>::value>"),
        "return P<int>::v;",
        "'Unknown' is not declared",
    ),
    "specialization after a missing macro": (
        "template <class T> constexpr int v = 0;\nMACRO(a, b)\n"
        "template <> constexpr int v<int> = 1;",
        "return v<int>;",
        "is not declared",
    ),
    "overload after a slip": (
        "FN int F(int64_t) { return 0; }\nx.y\nFN int F(int) { return 1; }",
        "return F(1);",
        "'x' is not declared",
    ),
    "invalid method": (
        "struct C { FN int F(int64_t) { return 0; } FN int F(Unknown) { return 1; } };",
        "return C().F(1);",
        "'Unknown' is not declared",
    ),
    "members in a missing macro": (
        "struct C { int a; FIELD(int, b); };",
        "return sizeof(C);",
        "'b' is not declared",
    ),
    "side not taken": ("", "return (true ? 1 : Unknown()) / 2 * 2;", "Unknown"),
    "tie": (
        _trait("T, std::enable_if_t<sizeof(T) == 8>")
        + "template <class T> struct P<T *, std::enable_if_t<sizeof(T) == 4>> {};",
        "return P<int *>::v;",
        "ambiguous partial specializations",
    ),
    "late global": ("int a = 1; int b = a;", "a = 5; return b;", "from a variable"),
    "float and integer for one": (
        "template <class T> FN T F(T a, T b) { return b; }",
        "return F(1, 2.5f);",
        "no matching function",
    ),
    "assertion": ("", "static_assert(sizeof(half) == 4); return 1;", "static assertion failed"),
    "float for half": ("", f"{_HALVES} Muls(t, t, 2.0f, 16); return 1;", "type half, not float"),
    "integer for half": ("", f"{_HALVES} Duplicate(t, 0, 16); return 1;", "half, not int32_t"),
    "pipe for event": ("", "SetFlag<PIPE_V>(0); return 1;", "a HardEvent is needed"),
    "event for pipe": ("", "PipeBarrier<HardEvent::V_MTE2>(); return 1;", "a pipe_t is needed"),
    "pipe for position": ("", "TBuf<PIPE_V> b; return 1;", "convertible to 'TPosition'"),
    "own enum": (
        "template <HardEvent E> FN int F() { return 1; }",
        "return F<PIPE_V>();",
        "no matching function",
    ),
}


@pytest.mark.parametrize("name", _RIGHT)
def test_the_value_is_that_of_cxx(name):
    declarations, statements, expected = _RIGHT[name]
    assert _value(declarations, statements) == expected


@pytest.mark.parametrize("name", _REFUSED)
def test_it_is_refused_at_its_line(name):
    declarations, statements, words = _REFUSED[name]
    with pytest.raises(FindingsError) as raised:
        _value(declarations, statements)
    finding = raised.value.findings[0]
    assert any(words in each.message for each in raised.value.findings)
    assert finding.code in ("unsupported", "invalid-input") and finding.position.file == "k.cpp"
