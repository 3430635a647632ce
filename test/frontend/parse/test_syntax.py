"""Preprocessing, and the readings that a parser without name lookup gets wrong."""

import pytest

from ascendir.dialects.location import Position
from ascendir.dialects.target import CHIPS
from ascendir.frontend.kernels.discover_variants import Spellings
from ascendir.frontend.parse.syntax import parse_text, parse_unit
from ascendir.passes.diagnostics import FindingsError
from ascendir.source_settings import SourceSettings


def parse(text, chip="a2", headers=None, **settings):
    return parse_unit("k.cpp", text, SourceSettings(**settings), CHIPS[chip], headers or {})


def bracketed(node):
    match node.kind:
        case "parenthesized_expression":
            return bracketed(node.children[0])
        case "binary_expression":
            return f"[{bracketed(node['left'])} {node.operator} {bracketed(node['right'])}]"
        case "cast_expression":
            return f"[{node['type'].text}: {bracketed(node['value'])}]"
        case "call_expression":
            return f"call {node.text}"
    return node.text


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("op.Init<false>(a, b)", "call op.Init<false>(a, b)"),
        ("op.Run<8>(a)", "call op.Run<8>(a)"),
        ("q.template FreeTensor(a)", "call q.FreeTensor(a)"),
        ("F<G<T>>(a) >> 1", "[call F<G<T>>(a) >> 1]"),
        ("(half)(a + b) * c", "[[half: [a + b]] * c]"),
        ("(T)-1", "[T: -1]"),
        ("(T)*p", "[T: *p]"),
        ("(a)-b * c", "[a - [b * c]]"),
        ("(p[a]) * b", "[p[a] * b]"),
        ("(float(a)) - b", "[call float(a) - b]"),
        ("a < b && c > (a)", "[[a < b] && [c > a]]"),
        ("a < b >> 1", "[a < [b >> 1]]"),
        ("sizeof(T) * a", "[sizeof(T) * a]"),
        ("1.5e-3f + 0xFFULL", "[1.5e-3f + 0xFFULL]"),
    ],
)
def test_traps(written, read):
    root = parse(f"template <class T> int f(int a, int b, int c) {{ return {written}; }}").root
    assert root.first_error is None
    statement = next(node for node in root.walk() if node.kind == "return_statement")
    assert bracketed(statement.children[0]) == read


def test_a_name_is_a_type_only_where_that_declaration_is_seen():
    root = parse("template <class T> T f() { return (T)-1; } int g(int T) { return (T)-1; }").root
    returned = [node.children[0] for node in root.walk() if node.kind == "return_statement"]
    assert list(map(bracketed, returned)) == ["[T: -1]", "[T - 1]"]


def test_parameters_can_be_read_as_arguments():
    root = parse_text("void f() {\n  Tensor t(a, b * c);\n}", "k.cpp").root
    parameters = root.children[0]["body"].children[0]["declarator"]["parameters"]
    found = [(bracketed(each), each.position[1:]) for each in parameters.as_expressions()]
    assert found == [("a", (2, 12)), ("[b * c]", (2, 15))]


def test_an_empty_body_before_a_semicolon_is_a_body():
    function = parse("void f() {};").root.children[0]
    assert (function.kind, function["body"].children) == ("function_definition", [])


def test_marks():
    root = parse(
        "__global__ __mix__(1, 2) void a(__gm__ float* x) {}\n"
        "__aicore__ __attribute__((always_inline)) void b() {}\n"
        "void c() { constexpr int n = 1; a<<<n, nullptr>>>(0); }"
    ).root
    assert root.first_error is None
    assert [each.marks for each in root.children] == [
        {"global", "__mix__(1,2)"},
        {"aicore", "inline"},
        set(),
    ]


def test_a_macros_tokens_stand_where_it_is_used():
    root = parse("#define DECLARE(n) \\\n  int n##1;\n/* é\n */ DECLARE(x)").root
    assert (root.text, root.children[0].position) == ("int x1;", Position("k.cpp", 4, 5))


@pytest.mark.parametrize(("chip", "text"), [("a2", "int old;"), ("a5", "int young;")])
def test_macros_follow_the_chip(chip, text):
    assert (
        parse("#if __NPU_ARCH__ == 2201\nint old;\n#else\nint young;\n#endif", chip).root.text
        == text
    )


def test_headers():
    unit = parse(
        '#include "kernel_operator.h"\n#include <vector>\n#include "host.h"\n'
        '#include "own.h"\n#include "own.h"\n#if __has_include("none.h")\nint no;\n#endif',
        headers={"inc/own.h": "#pragma once\nT own;"},
        include_dirs=("inc",),
        defines=("T=half",),
    )
    assert (unit.root.text, list(unit.missing_headers)) == ("half own;", ["host.h"])


DOUBLING = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40)) + "int x = M40;"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n#error no such chip", "k.cpp:2:2: error: #error no such chip"),
        ('#include "k.cpp"', "k.cpp:1:1: .* included without end"),
        (DOUBLING, "k.cpp:41:9: error: the macro 'M40' expands"),
        ("#if 1 +\n#endif", "k.cpp:1:2: error: this condition"),
        ("#if 1\n", "k.cpp:1:1: error: unterminated"),
        ("#ifdef\n#endif", "k.cpp:1:2: error: #ifdef needs"),
        ("#define F(a, b) a\nF(1)", "k.cpp:2:1: error: macro F requires 2"),
        ("#define F(a", "k.cpp:1:.*missing"),
        ("#include", "k.cpp:1:1: error: #include takes"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(text, message):
    with pytest.raises(FindingsError, match=message):
        parse(text, headers={"k.cpp": text})


def test_template_arguments_that_are_spelled_out():
    unit = parse("""
        template <class T, int N> __global__ void k() {}
        ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(
            ASCENDC_TPL_UINT_SEL(N, ASCENDC_TPL_UI_MIX, 1, 1, 2, 7),
            ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT16)), );
        template __global__ void k<int, 3>();
        template <class U> void launch() { constexpr int n = 2 * 4; k<U, n><<<1, 0, 0>>>(); }
        int main() { using Real = float; launch<Real>(); }""")
    expected = ["half, 1", "half, 2", "half, 7", "float, 8", "int, 3"]
    assert Spellings(unit).template_arguments("k") == expected


def test_tiling_keys_that_are_spelled_out():
    unit = parse("""
        constexpr int BASE = 100;
        __global__ void k() { if (TILING_KEY_IS(1UL)) {} else if (TILING_KEY_IS(BASE + 2)) {} }
        __global__ void other() { if (TILING_KEY_IS(3)) {} }""")
    assert Spellings(unit).tiling_keys("k") == [1, 102]
