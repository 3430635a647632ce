"""Copies and cube calls at the edge of what each chip executes, and the atomic mode."""

import numpy as np
import pytest
from framework_kernel import Twins, X, load, run, verdict

BAD, STATE = "error bad-operand", "warning core-state"


def local(position, element="float", count=256, address=0):
    return f"LocalTensor<{element}>(TPosition::{position}, {address}, {count})"


def cube(body, correct, faulty, expected=BAD, target="a2"):
    return Twins(f"InitSocState(); {body}", correct, faulty, expected, target, "cube")


def padded(element, sizes, padding, count=256):
    return (
        f"InitSocState(); DataCopyPad({local('VECIN', element, count)}, At<{element}>(x),"
        f"DataCopyExtParams{{{sizes}, 0}}, DataCopyPadExtParams<{element}>{{{padding}}});"
    )


def mmad(fields="", types=("float", "half"), address=0, left="A2"):
    result, factor = types
    return (
        f"{{ MmadParams p; p.m = 16; p.n = 16; p.k = 16; {fields}"
        f"Mmad({local('CO1', result, 256, address)}, {local(left, factor, 512)},"
        f"{local('B2', factor, 512)}, p); }}"
    )


def fixpipe(fields="", to="dst", types="float, float", layout="CFG_ROW_MAJOR"):
    return (
        f"{{ FixpipeParamsV220 p; p.nSize = 16; p.mSize = 16; p.srcStride = 16; p.dstStride = 32;"
        f"{fields} Fixpipe<{types}, {layout}>({to}, {local('CO1')}, p); }}"
    )


UB = f"auto a = {local('VECIN')};"
FILLED = f"InitSocState(); {UB} DataCopy(a, src, 256); ALL"
STORE = "DataCopy(dst, a, 256); ALL"
LOAD_2D = "LoadData2DParams{0, 1, 1, 0, 0, false, 0}"
TO_HALF = "p.quantPre = QuantMode_t::F322F16;"

RULES = {
    "rows of a copy": Twins(
        f"DataCopy({local('VECIN', count=32768)}, src, DataCopyParams{{@, 1, 0, 0}});",
        "4095",
        "4096",
        BAD,
    ),
    "padding of 32 bytes": Twins(padded("float", "1, 4, 0, 0", "true, 0, @, 0"), "8", "9", BAD),
    "rows of whole elements": Twins(
        padded("float", "1, @, 0, 0", "false, 0, 0, 0"), "8", "6", "warning bad-operand"
    ),
    "padding of 64-bit elements": Twins(
        padded("int64_t", "1, 8, 0, 0", "true, 0, 3, @"), "0", "1", "warning bad-operand"
    ),
    "gaps in UB on a5": Twins(
        padded("float", "1, 4, 0, @", "false, 0, 0, 0"), "65535", "65536", BAD, "a5"
    ),
    "a fill of GM with bytes": Twins(
        "TPipe pipe; auto g = At<@>(y); InitGlobalMemory(g, 64, (@)1);", "int16_t", "int8_t", BAD
    ),
    "a copy into L0": cube(f"DataCopy({local('@')}, src, 256);", "A1", "A2"),
    "fractals of 64-bit elements": cube(
        f"DataCopy({local('A1', '@')}, At<@>(x), Nd2NzParams{{1, 16, 8, 0, 8, 16, 1, 0}});",
        "int32_t",
        "int64_t",
    ),
    "a bias that is widened": cube(
        f"DataCopy({local('C2')}, {local('C1', '@')}, DataCopyParams{{1, 1, 0, 0}});",
        "half",
        "bfloat16_t",
    ),
    "a product of bytes": cube(mmad(types=("int32_t", "@")), "int8_t", "uint8_t"),
    "a product in half": cube(mmad(types=("@", "half")), "float", "half"),
    "a factor in L1": cube(mmad(left="@"), "A2", "A1"),
    "a result within a fractal": cube(mmad(address="@"), "1024", "512", "error misaligned"),
    "unitFlag 1": cube(mmad("p.unitFlag = @;"), "2", "1"),
    "a unit flag that is never handed over": cube(
        mmad("p.unitFlag = @;") + fixpipe("p.unitFlag = 3;"), "3", "2", "error deadlock"
    ),
    "a store without the unit flag": cube(
        mmad() + "ALL" + fixpipe() + "@" + mmad("p.unitFlag = 2;"), "ALL", "", "error race"
    ),
    "a bias that cmatrixInitVal drops": cube(
        "MmadParams p; p.m = 16; p.n = 16; p.k = 16; p.cmatrixInitVal = @;"
        f"Mmad({local('CO1')}, {local('A2', 'half')}, {local('B2', 'half')}, {local('C2')}, p);",
        "false",
        "true",
        "warning bad-operand",
    ),
    "half a fractal stored": cube(fixpipe("p.nSize = @;", layout="CFG_NZ"), "16", "8"),
    "rows in L1 on a2": cube(
        fixpipe(TO_HALF, local("A1", "half", 512), "half, float", "@"), "CFG_NZ", "CFG_ROW_MAJOR"
    ),
    "a barrier in Fixpipe, and none in DataCopy": cube(
        fixpipe() + "@",
        fixpipe(),
        f"DataCopy(dst, {local('CO1')}, DataCopyCO12DstParams"
        "{16, 16, 32, 16, QuantMode_t::NoQuant, 0, false, true});",
        "error race",
    ),
    "the atomic mode left on in one branch": Twins(
        f"{FILLED} if (n) {{ SetAtomicAdd<float>(); }} {STORE} @", "SetAtomicNone();", "", STATE
    ),
    "the atomic mode of another type": Twins(
        f"{FILLED} SetAtomicAdd<@>(); {STORE} SetAtomicNone();", "float", "half", STATE
    ),
    "an atomic type that does not exist": Twins(
        "SetAtomicAdd<@>(); SetAtomicNone();", "int32_t", "int64_t", BAD
    ),
    "Destroy and Init leave the atomic mode": Twins(
        "TPipe pipe; SetAtomicAdd<float>(); @",
        "pipe.Reset();",
        "pipe.Destroy(); pipe.Init();",
        STATE,
    ),
    **{
        f"an inherited atomic mode, or {start}": Twins(
            f"@ {UB} DataCopy(a, src, 256); ALL {STORE} SetAtomicAdd<float>(); SetAtomicNone();",
            start,
            "",
            STATE,
        )
        for start in ("InitSocState();", "TPipe pipe;", "DisableDmaAtomic();")
    },
}

ONE_CHIP_ONLY = {
    "L1 to GM": ("a2", f"DataCopy(dst, {local('A1')}, 256);"),
    "GM to L0": ("a2", f"LoadData({local('A2')}, src, {LOAD_2D});"),
    "a transposing load into L0A": (
        "a2",
        f"LoadDataWithTranspose({local('A2', 'half')}, {local('A1', 'half')},"
        "LoadData2dTransposeParams{0, 1, 1, 0, 0});",
    ),
    "a padded load into L1": (
        "a5",
        padded("float", "1, 4, 0, 0", "false, 0, 0, 0").replace("VECIN", "A1"),
    ),
    "floats from L0C to L1": ("a5", fixpipe(to=local("A1"), layout="CFG_NZ")),
}


@pytest.mark.parametrize("rule", RULES)
def test_twins(rule):
    RULES[rule].check()


@pytest.mark.parametrize("route", ONE_CHIP_ONLY)
@pytest.mark.parametrize("target", ["a2", "a5"])
def test_a_route_that_one_chip_lacks(route, target):
    able, call = ONE_CHIP_ONLY[route]
    findings = load(f"InitSocState(); {call}", target, "cube").check()
    assert verdict(findings) == (set() if target == able else {BAD})


def test_a_run_checks_a_count_of_the_launch():
    kernel = load(padded("float", "(uint16_t)n, 4, 0, 0", "false, 0, 0, 0", 32768))
    assert verdict(kernel.check()) == verdict(run(kernel, n=4095).findings) == set()
    assert verdict(run(kernel, n=4096).findings) == {BAD}


def test_a_negative_gap_on_a5_repeats_a_row():
    load_rows = padded("float", "4, 32, -32, 0", "false, 0, 0, 0")
    result = run(load(f"{load_rows} ALL DataCopy(dst, {local('VECIN')}, 32);", "a5"))
    assert verdict(result.findings) == set()
    assert np.array_equal(result.buffers["y"][:32], np.tile(X[:8], 4))


def test_an_atomic_store_adds_in_the_type_of_the_mode():
    stored = run(load(f"{FILLED} SetAtomicAdd<int32_t>(); {STORE} SetAtomicNone();")).buffers["y"]
    bits = X[:256].view(np.int32) + np.float32(1).view(np.int32)
    assert np.array_equal(stored[:256].view(np.int32), bits)


def test_fractals_in_ub_start_one_matrix_stride_in():
    sizes = "Nd2NzParams{1, 2, 16, 64, 16, 2, 1, 8}"
    copy = f"DataCopy({local('VECIN', 'int32_t')}, At<int32_t>(x), {sizes});"
    result = run(load(f"InitSocState(); {copy} ALL DataCopy(dst, {local('VECIN')}[8], 32);"))
    assert np.array_equal(
        result.buffers["y"][:32], X[64:96].reshape(2, 2, 8).swapaxes(0, 1).ravel()
    )


@pytest.mark.parametrize(("target", "first"), [("a2", 1), ("a5", 2)])
def test_a5_counts_the_start_index_in_strides(target, first):
    def fits(fractals):
        staged = local("A1", count=128 * fractals)
        call = f"LoadData({local('A2')}, {staged}, LoadData2DParams{{1, 1, 2, 0, 0, false, 0}});"
        return not verdict(load(call, target, "cube").check())

    assert fits(first + 1) and not fits(first)


def test_a_length_is_cut_to_its_16_bit_field():
    store = "DataCopyParams p; p.blockLen = n * 4; DataCopyPad(dst, a, p);"
    stored = run(load(f"{FILLED} {store}"), n=(1 << 14) + 3).buffers["y"]
    assert stored[:5].tolist() == [0, 1, 2, 1, 1]
