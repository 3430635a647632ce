"""`Matmul` beyond a plain `IterateAll`: blocks, formats, batches, and calls that do not wait."""

import numpy as np
import pytest
from cxx_kernel import both, cxx_kernel, summary

import ascendir

M, N, K = 40, 48, 32
SHAPE = {"M": M, "N": N, "Ka": K, "Kb": K, "singleCoreM": M, "singleCoreN": N, "singleCoreK": K}
SHAPE |= {"baseM": 16, "baseN": 16, "baseK": 16, "stepM": 1, "stepN": 1}
SET = "mm.SetTensorA(a); mm.SetTensorB(b);"
START = f"{SET} mm.IterateAll<false>(c, 0, false, true);"
UB = "LocalTensor<float> t(TPosition::VECIN, 0, 256);"
RACE, PROTOCOL = ["error race"], ["error matmul"]


def operand(element, stored_as="ND", at="GM", layout="NONE"):
    kind = f"TPosition::{at}, CubeFormat::{stored_as}, {element}, true, LayoutMode::{layout}"
    return f"MatmulType<{kind}>"


def matmul(body, *, alone=False, ab="half", c="float", types=None, more="", head="", **tiling):
    sums = "int32_t" if ab.startswith("int") else "float"
    types = {"a": operand(ab), "b": operand(ab), "c": operand(c)} | (types or {})
    fields = "".join(f"shape.{name} = {value};" for name, value in (SHAPE | tiling).items())
    register = "REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &shape);"
    start = f"""TCubeTiling shape; {fields} {head}
        Matmul{"Impl" * alone}<{", ".join(types.values())}, {operand(sums)}{more}> mm;
        {"mm.Init(&shape, &pipe);" if alone else register}"""
    buffers = {"a": ab, "b": ab, "c": c, "bias": sums, "words": "uint64_t", "w": c}
    return cxx_kernel(start + body, None if alone else "MIX_AIC_1_1", buffers=buffers)


def numbers(*shape, dtype=np.float16):
    return np.random.default_rng(shape).integers(-4, 5, shape).astype(dtype)


A, B, BIAS = numbers(M, K), numbers(K, N), numbers(N, dtype=np.float32)
PRODUCT = A.astype(np.float32) @ B.astype(np.float32)


def result(kernel, a=A, b=B, *, size=M * N, dtype=np.float32, bias=BIAS, words=0):
    assert summary(kernel.check()) == []
    arrays = [a, b, np.zeros(size, dtype), bias, words, np.zeros(size, dtype)]
    run = ascendir.run(kernel, arrays)
    assert summary(run.findings) == []
    return run.buffers["c_"].reshape(-1)


def fractals(matrix, side=16):
    padded = np.pad(matrix, ((0, -len(matrix) % 16), (0, 0)))
    return padded.reshape(len(padded), -1, side).transpose(1, 0, 2).copy()


def packed(matrix, order):
    """Each block of 16 x 16 in the room of a whole one."""
    blocks = (matrix[16 * i : 16 * i + 16, 16 * j : 16 * j + 16].reshape(-1) for i, j in order)
    return np.concatenate([np.pad(each, (0, 256 - each.size)) for each in blocks])


@pytest.mark.parametrize("alone", [False, True])
def test_iterate_puts_each_block_in_its_place(alone):
    body = f"{SET} mm.SetBias(bias); while (mm.Iterate()) mm.GetTensorC(c); mm.End();"
    assert (result(matmul(body, alone=alone)) == (PRODUCT + BIAS).reshape(-1)).all()


BY_COLUMNS = [(i, j) for j in range(3) for i in range(3)]
TWO_COLUMNS = [(i, j) for i in range(3) for j in range(2)] + BY_COLUMNS[6:]
LOAD = f"{UB} {SET} mm.SetWorkspace(w); mm.Iterate<false>();"
STORE = (
    "Order<HardEvent::MTE2_MTE3>(); DataCopy(c[256 * i], t, 256); Order<HardEvent::MTE3_MTE2>();"
)


@pytest.mark.parametrize(
    ("body", "tiling", "order"),
    [
        (f"{SET} mm.IterateAll(c, 0, true);", {"stepN": 2}, TWO_COLUMNS),
        (
            f"{SET} for (int i = 0; mm.Iterate(); ++i) mm.GetTensorC(c[256 * i], 0, true);",
            {"iterateOrder": 1, "stepM": 2},
            [(j, i) for i, j in TWO_COLUMNS],
        ),
        (
            f"{LOAD} for (int i = 0; i < 9; ++i) {{ mm.GetTensorC<false>(t); {STORE} }}",
            {},
            BY_COLUMNS,
        ),
        (
            f"""{LOAD} for (int i = 0; i < 9; ++i) {{
                DataCopy(t, mm.GetTensorC<false>(), 256); {STORE} }}""",
            {},
            BY_COLUMNS,
        ),
    ],
)
def test_order_of_packed_blocks(body, tiling, order):
    types = {"c": operand("float", at="VECIN")}
    found = result(matmul(f"{body} mm.End();", types=types, **tiling), size=9 * 256)
    assert (found == packed(PRODUCT, order)).all()


@pytest.mark.parametrize("alone", [False, True])
def test_partial_sums(alone):
    body = """mm.SetTail(16, 16, 16);
        for (int k = 0; k < 2; ++k) {
            mm.SetTensorA(a[16 * k]); mm.SetTensorB(b[16 * k * 48]); mm.SetBias(bias);
            mm.Iterate(k > 0);
        }
        mm.GetTensorC(c, 0, true); mm.End();"""
    found = result(matmul(body, alone=alone), size=256)
    assert (found == (PRODUCT + BIAS)[:16, :16].reshape(-1)).all()


def test_partial_output_leaves_k_unsummed():
    head = """static constexpr auto cfg =
        [] { auto c = CFG_MDL; c.isPartialOutput = true; return c; }();"""
    body = f"""mm.SetTail(16, 16); {SET}
        for (int i = 0; mm.Iterate(); ++i) mm.GetTensorC(c[256 * i], 0, true);
        mm.End();"""
    halves = [A[:16, k : k + 16] @ B[k : k + 16, :16] for k in (0, 16)]
    assert (result(matmul(body, head=head, more=", cfg"), size=512) == np.ravel(halves)).all()


def test_fractals():
    types = dict.fromkeys("ab", operand("half", "NZ")) | {"c": operand("float", "NZ")}
    body = (
        "mm.SetTensorA(a); mm.SetTensorB(b, true); while (mm.Iterate()) mm.GetTensorC(c); mm.End();"
    )
    found = result(matmul(body, types=types), fractals(A), fractals(B.T))
    assert (found == PRODUCT.reshape(M, -1, 16).transpose(1, 0, 2).reshape(-1)).all()


def test_aligned_rows():
    kernel = matmul(
        f"mm.SetOrgShape(40, 48, 32, 32, 13); {SET} mm.SetTail(-1, 13); mm.IterateAll(c);",
        types={"c": operand("float", "ND_ALIGN")},
    )
    assert (result(kernel, size=M * 16).reshape(M, 16)[:, :13] == PRODUCT[:, :13]).all()


@pytest.mark.parametrize(
    ("order", "expected"), [("Order<HardEvent::MTE2_MTE1>();", []), ("", RACE)]
)
def test_factor_in_l1(order, expected):
    body = f"""LocalTensor<half> l1(TPosition::A1, 0, 48 * 32); DataCopy(l1, a, 48 * 32); {order}
        mm.SetTensorA(l1); mm.SetTensorB(b); mm.IterateAll(c); mm.End();"""
    types = {"a": operand("half", "NZ", "TSCM"), "b": operand("half", "NZ", "TSCM")}
    body = body.replace("mm.SetTensorB(b)", "mm.SetTensorB(l1, true); mm.SetTail(-1, 40)")
    kernel = matmul(body, alone=True, types=types)
    assert summary(kernel.check()) == expected
    if not expected:
        assert (result(kernel, fractals(A)).reshape(M, N)[:, :M] == A @ A.T).all()


@pytest.mark.parametrize("call", ["SetQuantScalar(0x3f000000)", "SetQuantVector(words)"])
def test_quantization(call):
    factors = np.float32(2.0 ** -(np.arange(N) % 3 if "words" in call else np.ones(N)))
    kernel = matmul(f"{SET} mm.{call}; mm.IterateAll(c); mm.End();", ab="int8_t", c="half")
    words = factors.view(np.uint32).astype(np.uint64)
    found = result(kernel, np.int8(A), np.int8(B), dtype=np.float16, bias=0, words=words)
    assert (found == (PRODUCT * factors).reshape(-1)).all()


def test_hf32_keeps_eleven_bits_of_a_fraction():
    body = f"mm.SetHF32(true); {SET} mm.IterateAll(c); mm.End();"
    assert (
        result(matmul(body, alone=True, ab="float"), 1 + 2.0**-11 + 2.0**-14, 1) == K + 2.0**-6
    ).all()


def test_triangle_of_blocks():
    more = ", CFG_NORM, MatmulCallBackFunc<>, Impl::Detail::TrianUpperMatmulPolicy"
    found = result(matmul(f"{SET} mm.IterateAll(c); mm.End();", alone=True, more=more))
    is_inside = np.arange(M)[:, None] // 16 <= np.arange(N) // 16
    assert (found == (PRODUCT * is_inside).reshape(-1)).all()


def test_four_bit_factors():
    def pairs(matrix):
        codes = matrix.astype(np.int8) & 15
        return codes[:, ::2] | codes[:, 1::2] << 4

    body = """GlobalTensor<int4b_t> x, y;
        x.SetGlobalBuffer((__gm__ int4b_t*)a_); y.SetGlobalBuffer((__gm__ int4b_t*)b_);
        mm.SetTensorA(x); mm.SetTensorB(y, true);
        while (mm.Iterate()) mm.GetTensorC(c); mm.End();"""
    types = dict.fromkeys("ab", operand("int4b_t"))
    kernel = matmul(body, alone=True, ab="int8_t", c="int32_t", types=types)
    found = result(kernel, pairs(A), pairs(B.T), dtype=np.int32, bias=0)
    assert (found == PRODUCT.reshape(-1)).all()


@pytest.mark.parametrize("order", ["Order<HardEvent::M_FIX>();", ""])
def test_sum_in_the_authors_l0c(order):
    body = f"""LocalTensor<float> sum(TPosition::CO1, 0, 256); mm.SetTail(16, 16, 16);
        for (int k = 0; k < 2; ++k) {{
            mm.SetTensorA(a[16 * k]); mm.SetTensorB(b[16 * k * 48]); mm.Iterate(k > 0, sum);
        }}
        {order} Fixpipe(c, sum, FixpipeParamsV220(16, 16, 16, 16, false)); mm.End();"""
    kernel = matmul(body, alone=True, types={"c": operand("float", "NZ", "CO1")}, more=", CFG_MDL")
    if order:
        assert (result(kernel, size=256) == PRODUCT[:16, :16].reshape(-1)).all()
    else:
        assert summary(kernel.check()) == RACE


def layouts(**sizes):
    names = {"A": "BSNGD", "B": "BSNGD", "C": ("B", "S1", "N", "G", "S2")}
    return {
        f"{name}LayoutInfo{axis}": size
        for name, axes in names.items()
        for axis, size in zip(axes, sizes[name], strict=True)
    }


@pytest.mark.parametrize(
    ("alone", "call"),
    [
        (False, "mm.IterateBatch<false, true>(c, 2, 4, false); mm.WaitIterateBatch();"),
        (True, "mm.SetBatchNum(2, 4); mm.IterateBatch(c, false, 0, false);"),
    ],
)
def test_batch_with_a_broadcast_factor(alone, call):
    types = {n: operand("float" if n == "c" else "half", layout="NORMAL") for n in "abc"}
    a, b, bias = numbers(2, M, K), numbers(4, K, N), numbers(4, 1, N, dtype=np.float32)
    kernel = matmul(f"{SET} mm.SetBias(bias); {call} mm.End();", alone=alone, types=types)
    found = result(kernel, a, b, size=4 * M * N, bias=bias)
    assert (found == (a.repeat(2, 0) @ b + bias).reshape(-1)).all()


def test_batches_of_heads():
    types = {n: operand("float" if n == "c" else "half", layout="BSNGD") for n in "abc"}
    a, b = numbers(2, M, 1, 3, K), numbers(2, N, 1, 1, K)
    body = """mm.SetTensorA(a); mm.SetTensorB(b, true); mm.SetWorkspace(c);
        mm.IterateNBatch<false>(2, 3, 1, false);
        for (int i = 0; i < 2; ++i) mm.GetBatchTensorC<false>(3, 1);"""
    head = "static constexpr auto cfg = GetNormalConfig(false, true);"
    tiling = layouts(A=a.shape, B=b.shape, C=(2, M, 1, 3, N))
    kernel = matmul(body, types=types, head=head, more=", cfg", **tiling)
    expected = np.einsum("bsngd,btnd->bsngt", a, b[:, :, :, 0])
    assert (result(kernel, a, b, size=expected.size) == expected.reshape(-1)).all()


READ = f"{UB} DataCopy(t, c, 256);"
PIPELINE = f"""{UB} for (int i = 0; i <= GetBlockNum(); ++i) {{
    if (i > 0) {{ mm.WaitIterateAll(); DataCopy(t, c, 256); Order<HardEvent::MTE2_MTE3>(); }}
    if (i < GetBlockNum()) {{ {START} }} }}"""
SECOND = START.replace("(c,", "(w,")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{START} mm.WaitIterateAll(); {READ}", []),
        (f"{START} PipeBarrier<PIPE_ALL>(); {READ} mm.WaitIterateAll();", RACE),
        (f"{START} {SECOND} mm.WaitIterateAll(); {READ} mm.WaitIterateAll();", []),
        (f"{SECOND} {START} mm.WaitIterateAll(); {READ} mm.WaitIterateAll();", RACE),
        (f"{SET} mm.IterateAll<false>(c); {SET} mm.IterateAll(w); {READ}", []),
        (f"{SET} mm.IterateAll<false>(c); mm.WaitIterateAll();", PROTOCOL),
        (f"{START} {SET} mm.IterateAll(w); mm.WaitIterateAll();", PROTOCOL),
        (START, ["warning matmul"]),
        (PIPELINE, []),
        (f"{SET} mm.GetTensorC(c);", PROTOCOL),
        (f"{SET} mm.SetUserDefInfo(0); {SET} mm.IterateAll(c);", PROTOCOL),
    ],
)
def test_waiting(body, expected):
    assert both(matmul(body)) == expected


@pytest.mark.parametrize(("wait", "expected"), [("mm.WaitIterateAll();", []), ("", RACE)])
def test_one_product_for_both_vector_cores(wait, expected):
    shared = operand("half").replace(">", ", true>")
    body = f"""TCubeTiling shape; shape.M = shape.N = shape.Ka = shape.Kb = 16;
        shape.singleCoreM = shape.singleCoreN = shape.singleCoreK = 16;
        Matmul<{shared}, {shared}, {operand("float")}> mm;
        REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &shape);
        {SET} mm.IterateAll<false>(c, 1, false, {int(bool(wait))}); {wait}
        if (GetSubBlockIdx() == 1) {{
            {READ} Order<HardEvent::MTE2_MTE3>(); DataCopy(w, t, 256);
        }}"""
    buffers = {"a": "half", "b": "half", "c": "float", "w": "float"}
    run = ascendir.run(cxx_kernel(body, "MIX_AIC_1_2", buffers=buffers), [1, 1, 2, 0])
    assert summary(run.findings) == expected
    assert expected or (run.buffers["w_"] == 18).all()


def test_no_flag_repairs_a_missing_wait():
    kernel = matmul(f"{START} {READ} mm.WaitIterateAll();")
    (race,) = (each for each in kernel.check() if each.code == "race")
    assert "WaitIterateAll" in race.notes[-1].message
    with pytest.raises(ascendir.FindingsError, match="no flag reaches"):
        kernel.apply("auto-sync")


def test_sync_passes_keep_the_librarys_flags():
    kernel = matmul(f"{START} mm.WaitIterateAll(); {READ} DataCopy(w, t, 256);")
    kernel.apply("auto-sync")
    kernel.apply("prune-sync")
    assert both(kernel) == []


STATIC = f"""static constexpr MatmulShapeParams sizes = {{{M}, {N}, {K}, 16, 16, 16}};
    using T = {operand("half")};
    static constexpr auto cfg =
        GetMatmulApiTiling<T, T, T, T>(GetMMConfig<MatmulConfigMode::CONFIG_MDL>(sizes));"""


def test_static_tiling_wins():
    kernel = matmul(f"{SET} mm.IterateAll(c);", head=STATIC, more=", cfg", M=1, singleCoreK=1)
    assert (result(kernel) == PRODUCT.reshape(-1)).all()


@pytest.mark.parametrize(
    ("body", "head", "more", "named"),
    [
        (
            "",
            "",
            ", CFG_NORM, MatmulCallBackFunc<>, Impl::Detail::SplitMMatmulPolicy",
            "policy",
        ),
        ("w.SetValue(0, int(cfg.depthA1));", STATIC, ", cfg", "searches_for"),
        ("mm.SetTensorA(half(1));", "", "", "SetTensorA"),
    ],
)
def test_what_is_not_modelled_is_named(body, head, more, named):
    with pytest.raises(ascendir.FindingsError) as refusal:
        matmul(f"{body} {SET} mm.IterateAll(c);", head=head, more=more).check()
    (finding,) = refusal.value.findings
    assert finding.code == "unsupported" and named in finding.message


@pytest.mark.parametrize(
    ("elements", "packs", "fits"), [(248, 1, False), (1912, 0, False), (1920, 0, True)]
)
def test_blocks_must_fit_their_destination(elements, packs, fits):
    body = f"""LocalTensor<float> t(TPosition::VECIN, 0, {elements}); {SET}
        while (mm.Iterate()) {{ mm.GetTensorC(t, 0, {packs}); PipeBarrier<PIPE_ALL>(); }}"""
    kernel = matmul(body, types={"c": operand("float", at="VECIN")})
    assert summary(kernel.check()) == ([] if fits else ["error out-of-bounds"])


@pytest.mark.parametrize(("given", "missing", "alone"), [("A(a)", "B", False), ("B(b)", "A", True)])
def test_a_missing_factor_is_named(given, missing, alone):
    kernel = matmul(f"mm.SetTensor{given}; mm.IterateAll(c); mm.End();", alone=alone)
    (error,) = (each for each in kernel.check() if each.severity == "error")
    assert f"call SetTensor{missing} first" in error.notes[-1].message


def test_a_run_needs_only_the_fields_that_it_reads():
    text = """#include "kernel_operator.h"
    #include "lib/matmul_intf.h"
    using namespace AscendC;
    __global__ __aicore__ void k(GM_ADDR x, GM_ADDR y, TCubeTiling tiling) {
        TPipe pipe; GlobalTensor<float> a, c;
        a.SetGlobalBuffer((__gm__ float *)x); c.SetGlobalBuffer((__gm__ float *)y);
        using T = MatmulType<TPosition::GM, CubeFormat::ND, float>;
        Matmul<T, T, T> mm; REGIST_MATMUL_OBJ(&pipe, nullptr, mm, &tiling);
        if (GetSubBlockIdx() == 0) { mm.SetTensorA(a); mm.SetTensorB(a); mm.IterateAll(c); }
    }"""
    kernel = ascendir.load("kernel.cpp", text=text)
    shape = dict.fromkeys(("N", "Ka", "singleCoreM", "singleCoreN"), 16) | {"M": 16, "Kb": 16}
    with pytest.raises(ascendir.FindingsError, match=r"given for %singleCoreK: i32 \["):
        ascendir.run(kernel, shape)
    run = ascendir.run(kernel, shape | {"singleCoreK": 16, "x": 2})
    assert (run.buffers["y"] == 16 * 2 * 2).all()


def test_a_product_without_rows_is_timed():
    body = """LocalTensor<half> l1(TPosition::A1, 0, 48 * 32);
        mm.SetTensorA(l1); mm.SetTensorB(l1, true); mm.IterateAll(c); mm.End();"""
    types = dict.fromkeys("ab", operand("half", "NZ", "TSCM"))
    kernel = matmul(body, alone=True, types=types, singleCoreM=0)
    assert ascendir.run(kernel, data=False).timing.cycles > 0
