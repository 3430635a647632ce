"""Code that would not end, or that we would get wrong, is refused at its line."""

import pytest
from click.testing import CliRunner

from ascendir.cli.opt import main

FIBONACCI = "FN int F(int v) { return v < 2 ? v : F(v - 1) + F(v - 2); }"
MUTUAL = "FN int G(int); FN int F(int v) { return G(v); } FN int G(int v) { return F(v); }"
GUARD = "struct G { int *p; FN ~G() { ++*p; } };"
PAIR = "struct S { FN int Get() { return 1; } FN int Get() const { return 2; } };"
DEEP = "nest more than 128 deep"


def refusal(folder, declarations, expression):
    """The declarations are on line 2, and the kernel on line 3."""
    path = folder / "k.cpp"
    path.write_text(
        f"#define FN __aicore__ inline\n{declarations}\n"
        f"__global__ __aicore__ void k(int n) {{ int result = {expression}; }}\n"
    )
    result = CliRunner().invoke(main, ["--verify-sync", str(path)])
    assert result.exit_code != 0
    (error,) = (line for line in result.stderr.splitlines() if ": error: " in line)
    assert error.endswith("[unsupported]")
    return error.removeprefix(f"{path}:")


@pytest.mark.parametrize(
    ("declarations", "expression", "problem"),
    [
        ("FN int F(int v) { return F(v + 1); }", "F(0)", DEEP),
        (FIBONACCI, "F(n)", DEEP),
        (FIBONACCI, "F(60)", "F recurses more than"),
        (MUTUAL, "F(n)", DEEP),
        ("template <int N> FN int F() { return F<N + 1>(); }", "F<0>()", DEEP),
        ("template <int N> struct S { static const int v = S<N + 1>::v; };", "S<0>::v", DEEP),
        ("template <int N> struct S : S<N + 1> { int v; };", "S<0>().v", DEEP),
        ("template <int N> constexpr int v = v<N + 1>;", "v<0>", DEEP),
        ("template <int N> using A = A<N + 1>;", "sizeof(A<0>)", DEEP),
        ("constexpr int v = v + 1;", "v", DEEP),
        ("struct S { int v; FN S() : S() {} };", "S().v", DEEP),
        ("FN int F(int v) { return [w = v] { return w; }(); }", "F(n)", "this capture"),
        ("FN int F() { return 'ab'; }", "F()", "the character 'ab'"),
        (
            "struct S { FN S() {} FN S(const S &) {} }; FN int F() { S a; S b = a; return 0; }",
            "F()",
            "copy constructor of S",
        ),
        (
            "struct S { FN S() {} FN S(const S &) {} }; struct T { S s; };"
            " FN int F() { T a; T b = a; return 0; }",
            "F()",
            "copy constructor of S",
        ),
        (
            "struct S { FN void operator=(const S &) {} }; struct T { S s; };"
            " FN int F() { T a, b; a = b; return 0; }",
            "F()",
            "calls operator= of S",
        ),
        (f"{PAIR} using C = const S; FN int F() {{ C s; return s.Get(); }}", "F()", "which Get"),
        (f"{GUARD} FN int F(int v) {{ return v && G{{&v}}.p; }}", "F(n)", "has a destructor"),
        (f"{GUARD} FN G F(int *p) {{ G g{{p}}; return g; }}", "*F(&n).p", "returning a variable"),
        ("FN int F(int a) { int &r = a ? ++a : a; return r; }", "F(n)", "this reference binds"),
        ("FN int F(int a) { static const int v = a; return v; }", "F(n)", "a static variable"),
        ("FN int F(int a) { auto [p, q] = a; return p; }", "F(n)", "structured binding"),
        ("extern int v;", "v", "the definition of 'v'"),
        ("constexpr bool v = std::is_same_v<const int, int>;", "v", "only in const"),
        ('_Pragma("pack(push, name, 1)") struct S { int v; };', "sizeof(S)", "#pragma pack"),
        ("struct alignas(Unknown) S { int v; };", "sizeof(S)", "the alignment '(Unknown)'"),
        ("typedef int W __attribute__((aligned(8))); struct S { W v; };", "sizeof(S)", "alias W"),
        ("enum __attribute__((packed)) E { A };", "sizeof(E)", "packed or aligned enumeration"),
        ("struct B { long a; char b; }; struct S : B { char c; };", "sizeof(S)", "the padding"),
    ],
)
def test_refused_at_the_declaration(tmp_path, declarations, expression, problem):
    error = refusal(tmp_path, declarations, expression)
    assert error.startswith("2:") and problem in error


@pytest.mark.parametrize(
    ("declarations", "expression"),
    [
        ("template <int N> struct S { S<N + 1> inner; int v; };", "S<0>().v"),
        ("template <int N> struct S { S<N + 1> a, b; };", "sizeof(S<0>)"),
        ("template <class T> struct S { using U = typename S<T *>::U; };", "sizeof(S<int>::U)"),
        ("struct S : S { int v; };", "S().v"),
    ],
)
def test_a_type_without_end_is_refused_where_it_is_used(tmp_path, declarations, expression):
    error = refusal(tmp_path, declarations, expression)
    assert error.startswith("3:") and "nests too deeply" in error


def test_a_virtual_function_is_refused_where_it_is_called(tmp_path):
    error = refusal(tmp_path, "struct S { virtual FN int F() { return 1; } };", "S().F()")
    assert error.startswith("3:") and "virtual function F" in error
