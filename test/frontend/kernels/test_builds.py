"""Each compilation of a source is checked: by kind of core, by tiling key and by chip."""

import numpy as np
import pytest

import ascendir
from ascendir.passes.diagnostics import FindingsError, Severity

_HEAD = '#include "kernel_operator.h"\nusing namespace AscendC;\n'
_SET_UP = """
    GlobalTensor<float> g;
    g.SetGlobalBuffer((__gm__ float *)x);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buf;
    pipe.InitBuffer(buf, 1024);
    LocalTensor<float> a = buf.Get<float>();
"""
_LOAD, _STORE = "DataCopy(a, g, 64);\n", "DataCopy(g[64], a, 64);\n"
_RACE, _SAFE = _LOAD + _STORE, f"{_LOAD}PipeBarrier<PIPE_ALL>();\n{_STORE}"
_CUBE_RACE = """
    LocalTensor<half> l1(TPosition::A1, 0, 256), l0(TPosition::A2, 0, 256);
    GlobalTensor<half> h;
    h.SetGlobalBuffer((__gm__ half *)x);
    DataCopy(l1, h, 256);
    LoadData(l0, l1, LoadData2DParams(0, 1, 0, 0, 0, false, 0));
"""
_MIX = "__mix__(1, 2)"


def _source(body: str, marks: str = "__aicore__", before: str = "", set_up: str = _SET_UP) -> str:
    return f"{_HEAD}{before}\n__global__ {marks} void k(GM_ADDR x)\n{{{set_up}{body}\n}}\n"


def _codes(text: str, **options) -> set[str]:
    findings = ascendir.load("k.cpp", text=text, **options).check()
    return {each.code for each in findings} - {"programming-model"}


def _kernels(text: str, **options) -> dict[str, str | None]:
    module = ascendir.load("k.cpp", text=text, **options).module
    kinds = {op.sym_name.data: op.attributes.get("ascendc.kernel_type") for op in module.ops}
    return {name: kind and kind.data for name, kind in kinds.items()}


@pytest.mark.parametrize(
    ("target", "macro", "cores"),
    [
        ("a2", "__DAV_VEC__", [0, 1, 1]),
        ("a2", "__DAV_CUBE__", [1, 0, 0]),
        ("a3", "__DAV_C220_CUBE__", [1, 0, 0]),
        ("a2", "__DAV_C310_VEC__", [0, 0, 0]),
        ("a5", "__DAV_C310_CUBE__", [1, 0, 0]),
        ("a5", "__DAV_C220_VEC__", [0, 0, 0]),
        ("a5", "SPLIT_CORE_VEC", [0, 1, 1]),
    ],
)
def test_a_core_sees_only_its_own_macros(target, macro, cores):
    body = f"""
    GlobalTensor<int32_t> g;
    g.SetGlobalBuffer((__gm__ int32_t *)x);
    int at = 0;
    if ASCEND_IS_AIV {{ at = 32 + 32 * GetSubBlockIdx(); }}
    int seen = 0;
#ifdef {macro}
    seen = 1;
#endif
    g.SetValue(at, seen);
    DataCacheCleanAndInvalid<int32_t, CacheLine::ENTIRE_DATA_CACHE>(g);
"""
    kernel = ascendir.load("k.cpp", text=_source(body, _MIX, set_up=""), target=target)
    run = ascendir.run(kernel, {"x": np.full(96, 7, np.int32)})
    assert run.buffers["x"][::32].tolist() == cores


@pytest.mark.parametrize("marks", [_MIX, "__cube__", "__aicore__"])
@pytest.mark.parametrize(
    "body",
    [
        f"#ifdef __DAV_VEC__\n#else\n{_CUBE_RACE}#endif",
        f"if ASCEND_IS_AIC {{ {_CUBE_RACE} }}",
        f"if ASCEND_IS_AIV {{ return; }} {_CUBE_RACE}",
    ],
)
def test_the_cube_half_is_checked(marks, body):
    assert "race" in _codes(_source(body, marks, set_up="\n"))


@pytest.mark.parametrize("marks", ["__vector__", "__aicore__"])
def test_a_vector_kernel_has_no_cube_half(marks):
    text = _source(f"#ifdef __DAV_VEC__\n{_SAFE}#else\n{_RACE}#endif", marks)
    assert _codes(text) == set()
    assert "ascend_is" not in ascendir.load("k.cpp", text=text).ir()


def test_a_core_that_the_type_starts_must_compile():
    before = "#ifndef __DAV_VEC__\n#error vector cores only\n#endif"
    assert _codes(_source(_SAFE, "__vector__", before)) == set()
    with pytest.raises(FindingsError, match="vector cores only"):
        _codes(_source(_SAFE, _MIX, before))


def test_the_halves_share_their_arguments_in_printed_ir():
    text = f"""{_HEAD}struct Tiling {{ int32_t rows; int32_t unread; int32_t flag; }};
    __global__ {_MIX} void k(GM_ADDR x, Tiling t) {{
    #ifdef __DAV_CUBE__
        if (t.flag) {{ {_CUBE_RACE} }}
    #else
        {_SET_UP} DataCopy(a, g, t.rows);
    #endif
    }}"""
    printed = ascendir.load("k.cpp", text=text).ir()
    assert [printed.count(f'"{name}"') for name in ("rows", "unread", "flag")] == [1, 0, 1]
    assert "race" in {each.code for each in ascendir.load("k.mlir", text=printed).check()}


def test_a_patch_orders_both_halves_and_guards_a_shared_statement():
    body = f"#ifdef __DAV_CUBE__\n{_CUBE_RACE}#else\n{_SET_UP}{_LOAD}#endif\n"
    body += "#ifdef __DAV_CUBE__\nLocalTensor<float> a;\n#endif\nFinish(a);"
    before = """__aicore__ inline void Finish(LocalTensor<float> a) {
    #ifdef __DAV_VEC__
        Abs(a, a, 64);
    #endif
    }"""
    kernel = ascendir.load("k.cpp", text=_source(body, _MIX, before, set_up="\n"))
    kernel.apply("auto-sync")
    assert "MTE2_MTE1" in kernel.text()
    assert "if ASCEND_IS_AIV { SetFlag<HardEvent::MTE2_V>" in kernel.text()
    assert _codes(kernel.text()) == set()


def test_pruning_keeps_a_macro_that_does_more_for_another_key():
    before = f"""#if TILING_KEY_VAR == 1
    #define STEP() PipeBarrier<PIPE_MTE2>();
    #else
    #define STEP() PipeBarrier<PIPE_MTE2>(); {_LOAD}
    #endif"""
    kernel = ascendir.load("k.cpp", text=_source("STEP()", before=before))
    kernel.apply("prune-sync")
    assert kernel.text().count("STEP()") == 3


@pytest.mark.parametrize(
    ("marks", "body", "kind"),
    [
        ("__mix__(1, 1)", "", "mix_1_1"),
        ("__mix__(0, 1)", "", "mix_0_1"),
        ("__mix__(1, 0)", "", "mix_1_0"),
        ("__vector__", "", "vector_only"),
        ("__cube__", "", "cube_only"),
        ("__aicore__", "", None),
        ("__aicore__", "return; KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIV_1_0);", "mix_0_1"),
        ("", "#define T KERNEL_TYPE_MIX_AIC_1_1\nKERNEL_TASK_TYPE_DEFAULT(T);", "mix_1_1"),
    ],
)
def test_kernel_types(marks, body, kind):
    assert _kernels(_source(body, marks)) == {"k": kind}


def test_the_type_of_a_key_beats_a_later_default():
    body = """KERNEL_TASK_TYPE(1, KERNEL_TYPE_MIX_AIC_1_1);
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    if (TILING_KEY_IS(2)) {}"""
    assert _kernels(_source(body)) == {"k_key1": "mix_1_1", "k_key2": "vector_only"}


def _selecting(*groups: str) -> str:
    selected = ", ".join(f"ASCENDC_TPL_ARGS_SEL({each})" for each in groups)
    return f"ASCENDC_TPL_SEL({selected});\ntemplate <int N> __global__ void k() {{}}"


def test_a_selection_gives_its_kernel_type():
    text = _selecting(
        "ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_MIX_AIC_1_1), ASCENDC_TPL_BOOL_SEL(N, 0)",
        "ASCENDC_TPL_BOOL_SEL(N, 1)",
    )
    assert _kernels(text) == {"k_0": "mix_1_1", "k_1": None}
    assert _kernels(text, entry="k<0>") == {"k": "mix_1_1"}


@pytest.mark.parametrize("last", [300, 5000])
def test_too_many_variants_are_refused(last):
    wide = f"ASCENDC_TPL_UINT_SEL(N, ASCENDC_TPL_UI_RANGE, 1, 1, {last})"
    with pytest.raises(FindingsError, match="add --entry"):
        _kernels(_selecting("ASCENDC_TPL_BOOL_SEL(N, 0)", wide))


@pytest.mark.parametrize(
    "body",
    [
        f"if (TILING_KEY_IS(1)) {{ {_SAFE} }} else {{ {_RACE} }}",
        f"if (TILING_KEY_VAR != 1) {{ {_RACE} }}",
        f"{_LOAD} if (TILING_KEY_IS(1)) PipeBarrier<PIPE_ALL>(); {_STORE}",
        f"#if TILING_KEY_VAR == 1\n{_SAFE}#else\n{_RACE}#endif",
        f"#if TILING_KEY_IS(1)\n{_SAFE}#elif TILING_KEY_LIST(2, 3)\n{_SAFE}#else\n{_RACE}#endif",
        f"#define KEY (3 + 4)\n#if TILING_KEY_VAR == 1\n#elif KEY == TILING_KEY_VAR\n{_RACE}#endif",
    ],
)
def test_a_race_under_any_key_is_found(body):
    assert "race" in _codes(_source(body))
    assert _codes(_source(body), tiling_key=1) == set()


@pytest.mark.parametrize(
    "body",
    [
        f"if (TILING_KEY_IS(1)) {{ {_SAFE} }}",
        f"if (TILING_KEY_IS(1)) {{ {_SAFE} }} else {{ return; }}",
        f"#if TILING_KEY_VAR == 1\n{_SAFE}#endif",
        f"#if TILING_KEY_VAR == 1\n{_SAFE}#else\n#error no such key\n#endif",
        "SetFlag<HardEvent::V_MTE2>(0); if (TILING_KEY_IS(1)) WaitFlag<HardEvent::V_MTE2>(0);",
    ],
)
def test_other_keys_that_run_nothing_draw_nothing(body):
    assert list(_kernels(_source(body))) == ["k_key1"]
    assert _codes(_source(body)) == set()


def test_a_key_whose_name_is_used_twice_is_still_checked():
    before = "namespace p { constexpr int KEY = 1; } namespace q { constexpr int KEY = 2; }"
    body = f"using namespace p; if (TILING_KEY_IS(KEY)) {{ {_RACE} }}"
    assert "race" in _codes(_source(body, before=before))


def test_keys_that_cannot_be_listed_are_asked_for():
    text = _source(f"#if TILING_KEY_VAR % 10 == 1\n{_RACE}#endif")
    with pytest.raises(FindingsError, match="add --tiling-key"):
        _codes(text)
    assert "race" in _codes(text, tiling_key=21)


@pytest.mark.parametrize(
    ("header", "warns"),
    [("op_config.h", True), ("my/op.hpp", True), ("cstdint", False), ("stdint.h", False)]
    + [("sys/stat.h", False), ("acl/acl.h", False), ("kernel_operator.h", False)],
)
def test_a_missing_header_in_angle_brackets(header, warns):
    text = _source(f"{_SAFE}#if MORE\n{_RACE}#endif", before=f"#include <{header}>")
    assert _codes(text) == ({"missing-header"} if warns else set())


@pytest.mark.parametrize(
    ("body", "target", "words"),
    [
        (f"#if __NPU_ARCH__ == 3510\n{_SAFE}#endif", "a2", "has a body on a5"),
        (f"if constexpr (__CCE_AICORE__ == 220) {{ {_SAFE} }}", "a5", "has a body on a2 and a3"),
        (f"#if __CCE_AICORE__ == 200\n{_SAFE}#endif", "a2", "this condition"),
        (f"#ifdef FEATURE\n{_SAFE}#endif", "a2", "this condition"),
    ],
)
def test_a_kernel_without_a_body_for_this_build(body, target, words):
    (finding,) = ascendir.load("k.cpp", text=_source(body), target=target).warnings
    assert (finding.code, finding.severity) == ("empty-kernel", Severity.WARNING)
    assert words in str(finding)
    assert finding.position.line == 4


def test_a_kernel_that_is_empty_in_every_build_draws_nothing():
    assert _codes(_source("")) == set()


def test_a_launch_is_found_in_host_functions_whose_result_type_is_unknown():
    host = """
    template <typename T, uint32_t N = 1>
    std::vector<T> launch(std::vector<T> &x) { if (x.size()) { k<T, N><<<1, 0, 0>>>(0); } }
    std::vector<float> other() { constexpr int n = 32; k<half, n><<<1, 0, 0>>>(0); }
    int main() { constexpr int n = 64; std::vector<float> x; launch<float, n>(x); }
    """
    text = _source(_SAFE, before="template <typename T, int N>") + host
    assert _kernels(text).keys() == {"k_float_64", "k_half_32"}


def test_a_launch_that_a_constant_rules_out_is_no_instance():
    host = """constexpr int size = 2;
    void run() { if constexpr (size == 1) { k<8><<<1, 0, 0>>>(0); } else { k<16><<<1, 0, 0>>>(0); }
    k<32><<<1, 0, 0>>>(0); }"""
    assert _kernels(_source(_SAFE, before="template <int N>") + host).keys() == {"k_16", "k_32"}


def test_a_launch_is_found_through_a_class_and_a_local_alias():
    host = """template <int N> struct Size {};
    template <class T> struct Device { void Run() { k<T><<<1, 0, 0>>>(0); } };
    void run() { Size<4> four; using S = decltype(four); Device<S> a; Device<Size<5>> b; }"""
    kernels = _kernels(_source(_SAFE, before="template <class T>") + host)
    assert kernels.keys() == {"k_Size_4", "k_Size_5"}


def test_a_template_that_no_branch_launches_is_no_kernel():
    host = """template <int N> __global__ __aicore__ void other(GM_ADDR x) {}
    void run() { if constexpr (false) { other<8><<<1, 0, 0>>>(0); } k<4><<<1, 0, 0>>>(0); }"""
    assert list(_kernels(_source(_SAFE, before="template <int N>") + host)) == ["k"]
