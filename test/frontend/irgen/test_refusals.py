"""Code that would not end, or that we would get wrong, is refused at its line."""

import pytest
from click.testing import CliRunner

from ascendir.cli.opt import main

FIBONACCI = "FN int F(int v) { return v < 2 ? v : F(v - 1) + F(v - 2); }"
MUTUAL = "FN int G(int); FN int F(int v) { return G(v); } FN int G(int v) { return F(v); }"
GUARD = "struct G { int *p; FN ~G() { ++*p; } };"
DEEP = "nest more than 128 deep"


def refusal(folder, declarations, expression, code="unsupported"):
    """The declarations are on line 2, and the kernel on line 3."""
    path = folder / "k.cpp"
    path.write_text(
        f"#define FN __aicore__ inline\n{declarations}\n"
        f"__global__ __aicore__ void k(int n) {{ int result = {expression}; }}\n"
    )
    result = CliRunner().invoke(main, ["--verify-sync", str(path)])
    assert result.exit_code != 0
    error = result.stderr.splitlines()[0]
    assert error.endswith(f"[{code}]")
    return error.removeprefix(f"{path}:")


@pytest.mark.parametrize(
    ("declarations", "expression", "problem"),
    [
        ("FN int F(int v) { return F(v + 1); }", "F(0)", DEEP),
        (FIBONACCI, "F(n)", DEEP),
        (FIBONACCI, "F(60)", "F recurses more than"),
        (MUTUAL, "F(n)", DEEP),
        ("struct S { int v; FN S() : S() {} };", "S().v", DEEP),
        (f"{GUARD} FN int F(int v) {{ return v && G{{&v}}.p; }}", "F(n)", "has a destructor"),
        (f"{GUARD} FN G F(int *p) {{ G g{{p}}; return g; }}", "*F(&n).p", "returning a variable"),
        ("FN int F(int a) { int &r = a ? ++a : a; return r; }", "F(n)", "this reference binds"),
        ("FN int F(int a) { static const int v = a; return v; }", "F(n)", "a static variable"),
    ],
)
def test_refused_at_the_declaration(tmp_path, declarations, expression, problem):
    error = refusal(tmp_path, declarations, expression)
    assert error.startswith("2:") and problem in error


@pytest.mark.parametrize(
    ("declarations", "expression", "problem"),
    [
        ("template <int N> FN int F() { return F<N + 1>(); }", "F<0>()", "maximum depth"),
        ("template <int N> struct S : S<N + 1> { int v; };", "S<0>().v", "maximum depth"),
        ("template <int N> struct S { S<N + 1> a, b; };", "sizeof(S<0>)", "maximum depth"),
        ("constexpr int v = v + 1;", "v", "constant expression"),
        ("struct S : S { int v; };", "S().v", "incomplete type"),
        ("FN int F(int a) { auto [p, q] = a; return p; }", "F(n)", "cannot bind"),
        ("struct alignas(Unknown) S { int v; };", "sizeof(S)", "'Unknown' is not declared"),
    ],
)
def test_what_a_compiler_refuses_is_the_authors(tmp_path, declarations, expression, problem):
    error = refusal(tmp_path, declarations, expression, "invalid-input")
    assert error.startswith("2:") and problem in error


def test_a_variable_without_a_definition_is_refused_where_it_is_read(tmp_path):
    error = refusal(tmp_path, "extern int v;", "v")
    assert error.startswith("3:") and "not defined in this source" in error


def test_a_virtual_function_is_refused_where_it_is_called(tmp_path):
    error = refusal(tmp_path, "struct S { virtual FN int F() { return 1; } };", "S().F()")
    assert error.startswith("3:") and "virtual function F" in error
