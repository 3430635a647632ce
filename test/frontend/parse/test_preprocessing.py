"""Macros, headers, and what a source spells out about its variants."""

import pytest
from xdsl.dialects.func import FuncOp

import ascendir
from ascendir.passes.diagnostics import FindingsError

KERNEL = "__global__ __aicore__ void k(GM_ADDR y) { *(__gm__ int32_t *)y = VALUE; }"


def value(text, **settings):
    return ascendir.run(ascendir.load("k.cpp", text=f"{text}\n{KERNEL}", **settings), {"y": 1})


def names(text):
    module = ascendir.load("k.cpp", text=text).module
    return [op.sym_name.data for op in module.ops if isinstance(op, FuncOp)]


@pytest.mark.parametrize(("target", "expected"), [("a2", 1), ("a5", 2)])
def test_macros_follow_the_chip(target, expected):
    text = "#if __NPU_ARCH__ == 2201\n#define VALUE 1\n#else\n#define VALUE 2\n#endif"
    assert value(text, target=target).buffers["y"].tolist() == [expected]


def test_headers(tmp_path):
    (tmp_path / "own.h").write_text("#pragma once\nconstexpr int VALUE = sizeof(T);")
    text = (
        '#include "kernel_operator.h"\n#include <vector>\n#include "host.h"\n'
        '#include "own.h"\n#include "own.h"\n#if __has_include("none.h")\n#error\n#endif'
    )
    run = value(text, include_dirs=[tmp_path], defines=["T=half"])
    assert run.buffers["y"].tolist() == [2]


def test_a_macros_code_stands_where_it_is_used_and_columns_count_characters():
    text = "#define CALL(n) \\\n  Wrong##n();\n__global__ void k() {\n/* é */ CALL(1) }"
    with pytest.raises(FindingsError, match=r"k.cpp:4:9: error: 'Wrong1' is not declared"):
        ascendir.load("k.cpp", text=text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n#error no such chip", "k.cpp:2:2: error: #error no such chip"),
        ("#if 1 +\n#endif", "k.cpp:1:8: error: expected value in expression"),
        ("#if 1\n", "k.cpp:1:2: error: unterminated conditional"),
        ("#ifdef\n#endif", "k.cpp:1:7: error: macro name missing"),
        ("#define F(a, b) a\nF(1)", "k.cpp:2:4: error: too few arguments"),
        ("#include", "k.cpp:1:9: error: expected .FILENAME"),
    ],
)
def test_an_error_of_the_preprocessor_refuses_the_file(text, message):
    with pytest.raises(FindingsError, match=message):
        value(text, defines=["VALUE"])


def test_template_arguments_that_are_spelled_out():
    found = names("""
        template <class T, int N> __global__ void k() {}
        ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(
            ASCENDC_TPL_UINT_SEL(N, ASCENDC_TPL_UI_MIX, 1, 1, 2, 7),
            ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT16)), );
        template __global__ void k<int, 3>();
        template <class U> void launch() { constexpr int n = 8; k<U, n><<<1, 0, 0>>>(); }
        int main() { using Real = float; launch<Real>(); }""")
    assert sorted(found) == ["k_float_8", "k_half_1", "k_half_2", "k_half_7", "k_int_3"]


def test_tiling_keys_that_are_spelled_out():
    found = names("""
        constexpr int BASE = 100;
        __global__ void k() { if (TILING_KEY_IS(1UL)) {} else if (TILING_KEY_IS(BASE + 2)) {} }
        __global__ void other() { if (TILING_KEY_IS(3)) {} }""")
    assert found == ["k_key1", "k_key102", "other_key3"]


def test_host_code_alone_is_no_kernel():
    with pytest.raises(FindingsError, match="there is no kernel"):
        names("int main() { std::vector<aclFloat16> v(3); return Unknown<int>(v) }")
