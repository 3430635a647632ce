"""All that a file needs and we lack is said at once, and each refusal says whose fault it is."""

import json

import pytest
from click.testing import CliRunner

import ascendir
from ascendir.cli.opt import main as opt
from ascendir.frontend.gaps import messages

# Conv3D, Gemm, Conv2D and the AIPP calls are real, and not modelled.
KEYED = """using namespace AscendC;
__aicore__ inline void Fill(GM_ADDR y, bool isOrdered) {
    LocalTensor<float> t(TPosition::VECCALC, 0, 64);
    GlobalTensor<float> g; g.SetGlobalBuffer((__gm__ float *)y);
    Duplicate(t, 1.0f, 64);
    if (isOrdered) { SetFlag<HardEvent::V_MTE3>(0); WaitFlag<HardEvent::V_MTE3>(0); }
    DataCopy(g, t, 64);
}
__global__ __aicore__ void k(GM_ADDR y) {
    if (TILING_KEY_IS(1)) { GAP }
    else if (TILING_KEY_IS(2)) { Fill(y, true); }
    else if (TILING_KEY_IS(3)) { Fill(y, false); }
    else if (TILING_KEY_IS(4)) { SetAippFunctions(y); }
}
"""


def source(body, before=""):
    return f"{before}\n__global__ __aicore__ void k(GM_ADDR y, int n) {{\n{body}\n}}\n"


def refusal(text):
    with pytest.raises(ascendir.FindingsError) as raised:
        ascendir.load("k.cpp", text=text)
    return raised.value.findings


def test_the_gaps_of_all_reached_code_are_one_finding():
    before = """using namespace AscendC;
    inline void Unused() { GetGemmTiling(1); }
    inline int First(int n) { return Gemm(n); }
    inline void Second(int n) { static int count = n; if (n) { Conv2D(n); } Gemm(n); }
    inline void Third(int n) { SetAippFunctions(n); }"""
    (finding,) = refusal(
        source("int m = First(n);\nSecond(n);\nThird(m);\ngoto end; end:;", before)
    )
    assert (finding.code, finding.position.line) == ("unsupported", 3)
    assert {(each.position.line, each.message) for each in finding.notes if each.position} >= {
        (3, "'Gemm' is not modelled"),
        (4, "'Conv2D' is not modelled"),
        (4, "a static variable that starts from a local one is not modelled"),
        (5, "'SetAippFunctions' is not modelled"),
        (10, "this goto statement is not modelled"),
    }
    assert not any("GetGemmTiling" in each or "'m'" in each for each in messages(finding))


@pytest.mark.parametrize("header", ["", "template <class T>"])
def test_a_class_with_a_member_that_we_lack_shows_its_other_gaps(header):
    own = "Op<T>" if header else "Op"
    before = f"""using namespace AscendC;
    {header} struct Op {{ Hccl<HCCL_SERVER_TYPE_AICPU> peers; inline void Run(); }};
    {header} inline void {own}::Run() {{ Gemm(1); }}"""
    (finding,) = refusal(source(f"{own.replace('T', 'int')} op; op.Run();", before))
    assert messages(finding) == ["Hccl is not modelled", "'Gemm' is not modelled"]


def test_an_invented_call_is_told_from_a_gap_beside_it():
    invented, gap = refusal(source("AscendC::Gemm(n);\nAscendC::Frobnicate(n);"))
    assert (invented.code, invented.position.line) == ("invalid-input", 4)
    assert (gap.code, gap.message) == ("unsupported", "'Gemm' is not modelled")


@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        ("Frobnicate(n);", "invalid-input", "no name of Ascend C"),
        ("GetBlockIdx();", "invalid-input", "write AscendC::GetBlockIdx"),
        ("AscendC::LocalTensor<float> t; t.Add(t);", "invalid-input", "no member named 'Add'"),
        ("AscendC::LocalTensor<float> t; t.ToFile(n);", "unsupported", "'ToFile' is not"),
        ("auto e = AscendC::HardEvent::MAX_V;", "invalid-input", "no member named 'MAX_V'"),
        ("Own own; own.GetValue(0);", "invalid-input", "no member named 'GetValue'"),
        ("Derived d; d.ToFile(n);", "unsupported", "'ToFile' is not"),
        ("set_aipp_spr_3(n);", "unsupported", "'set_aipp_spr_3' is not"),
        ("AscendC::GetHcclContext<0>();", "unsupported", "Hccl is not modelled"),
    ],
)
def test_whose_fault_it_is(body, code, said):
    before = "struct Own {}; struct Derived : AscendC::LocalTensor<int> {};"
    (finding,) = refusal(source(body, before))
    assert finding.code == code and said in str(finding)


@pytest.mark.parametrize("gap", ["Gemm(y);", "PipeBarrier<PIPE_V>(); goto out; out:;", "Wrong();"])
def test_the_variants_that_can_be_read_get_their_verdicts(tmp_path, gap):
    (path := tmp_path / "k.cpp").write_text(KEYED.replace("GAP", gap))
    flags = [str(path), "--cce-auto-sync=off", "--diagnostics-format=json"]
    result = CliRunner().invoke(opt, ["--verify-sync", "--warn-redundant", *flags])
    findings = json.loads(result.stderr)["findings"]
    proved = [each["message"].split()[0] for each in findings if each["code"] == "proved"]
    assert (result.exit_code, proved) == (2, ["@k_key2"])
    assert [each["line"] for each in findings if each["code"] == "race"] == [7]
    assert [each["code"] for each in findings].count("unsupported") == 1
    assert findings[-1]["notes"][-1]["message"] == "no verdict for @k_key1, @k_key4"


def test_only_a_check_and_a_run_take_part_of_a_file():
    kernel = ascendir.load("k.cpp", text=KEYED.replace("GAP", "Gemm(y);"), cce_auto_sync=False)
    with pytest.raises(ascendir.FindingsError) as raised:
        kernel.check()
    assert {"proved", "race", "unsupported"} <= {each.code for each in raised.value.findings}
    rewrites = "auto-sync cce-auto-sync prune-sync resync lower-to-aicore cse".split()
    for use in (kernel.ir, lambda: kernel.module, *(lambda p=p: kernel.apply(p) for p in rewrites)):
        with pytest.raises(ascendir.FindingsError, match="'Gemm' is not modelled"):
            use()
    assert ascendir.run(kernel, tiling_key=2).buffers["y"].tolist() == [1] * 64
    with pytest.raises(ascendir.FindingsError, match="'Gemm' is not modelled"):
        ascendir.run(kernel, tiling_key=1)


def test_a_variant_that_cannot_be_lowered_hides_no_other():
    gap = """LocalTensor<int> t(TPosition::VECCALC, 0, 64); GlobalTensor<int> g;
    g.SetGlobalBuffer((__gm__ int *)t.GetPhyAddr()); g.SetValue(0, 1);"""
    text = KEYED.replace("GAP", gap).replace("SetAippFunctions(y);", "")
    kernel = ascendir.load("k.cpp", text=text, cce_auto_sync=False)
    with pytest.raises(ascendir.FindingsError) as raised:
        kernel.check()
    assert {"proved", "race", "unsupported"} <= {each.code for each in raised.value.findings}
    assert "no verdict for @k_key1" in str(raised.value)


def test_what_follows_from_a_gap_in_a_declaration_is_not_the_authors():
    before = """template <class T> constexpr int Width() { return AscendC::GetGemmTiling(1); }
    template <int N> struct Tile {}; template <class T> struct Op { Tile<Width<T>()> tile; };"""
    (finding,) = refusal(source("Op<int> op;", before))
    assert (finding.code, finding.message) == ("unsupported", "'GetGemmTiling' is not modelled")


def test_a_long_type_is_cut_short():
    before = "template <class... T> struct L {};"
    (finding,) = refusal(source(f"L<{', '.join(['L<int>'] * 400)}> list = n;", before))
    assert finding.code == "invalid-input" and len(str(finding)) < 2000
