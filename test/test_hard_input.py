"""Input past a limit, oddly saved files, interruptions, and each crash that fuzzing has shown."""

import os
import signal
import subprocess
import sys
from itertools import product
from pathlib import Path
from random import Random

import pytest
from click.testing import CliRunner
from fuzz import Fuzzer

import ascendir
from ascendir.cli.opt import main as opt
from ascendir.cli.run import main as run
from ascendir.passes.analysis.paths import exploration
from ascendir.sim.operations import MEANINGS

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/double_buffer.pto"


def ir(body, before=""):
    return f"{before}\nfunc.func @k(%n: index, %b: i1) {{\n{body}\nreturn\n}}\n"


def cpp(body, before=""):
    return f"{before}\n__global__ __aicore__ void k(GM_ADDR y, int n) {{\n{body}\n}}\n"


def chain(first, step, count):
    return "\n".join([first, *(step.format(i=i, j=i + 1) for i in range(count))])


def calls(depth, times):
    call = "func.call @f{i}() : () -> ()\n"
    step = "func.func private @f{j}() {{\n" + call * times + "return }}"
    return ir(call.format(i=depth), chain("func.func private @f0() { return }", step, depth))


def call(command, folder, data, *flags):
    is_source = b"__global__" in data.replace(b"\0", b"")
    path = folder / ("k.cpp" if is_source else "k.mlir")
    path.write_bytes(data)
    result = CliRunner().invoke(command, [*flags, str(path)])
    return result.exit_code, result.stderr.replace(str(path), "FILE")


STORE = "func.func @k(%y: memref<?xi32>, %v: i32) { memref.store %v, %y[] : memref<?xi32> return }"
HUGE_COPY = """AscendC::TPipe p; AscendC::TBuf<AscendC::TPosition::VECCALC> b; p.InitBuffer(b, 64);
AscendC::GlobalTensor<float> g; g.SetGlobalBuffer((__gm__ float *)y);
AscendC::DataCopy(g[9223372036854775807], b.Get<float>(), 8);"""
CUT_SHORT = """AscendC::TPipe p; AscendC::TQue<AscendC::TPosition::VECIN, 1> q;
p.InitBuffer(q, n > 4 ? 2 : 1, 64);
for (int i = 0; i < n; i++) { AscendC::Duplicate(q.AllocTensor<float>(), 1.0f, 8);
Undeclared(); }"""
REFUSALS = {
    "nested too deeply": ir("", chain("!t0 = i32", "!t{j} = tuple<!t{i}>", 99)),
    "64 levels": ir("", "#a = " + "[" * 99 + "]" * 99),
    "1,048,576 parts": ir("", chain("#a0 = [1]", "#a{j} = [#a{i}, #a{i}]", 40)),
    "1,048,576 elements": ir("%d = arith.constant dense<1> : vector<99999999999xi32>"),
    "4096 bits": ir("%d = arith.constant 1 : i99999999999"),
    "1000 digits": ir(f"%d = arith.constant 0x{'F' * 5000} : index"),
    "of type f80": ir("%d = arith.constant 1.0 : f80"),
    "does not fit 64 bits": ir(f"%q = ascendc.queue : <vecin, {10**30}>"),
    "from 0 to 9": ir('%d = "arith.cmpi"(%n, %n) <{predicate = 10 : i64}> : (index, index) -> i1'),
    "2^32 elements": ir("", f"!t = !pto.tile_buf<vec, {2**62}x64xf32>"),
    "macro name missing": cpp("", "#if !defined\n#endif"),
    "macro parameter list": cpp("", "#define F(a,) a"),
    "1,000,000 ops": calls(40, 2),
    "128 deep": calls(130, 1),
    "each branch must yield": ir("%r = scf.if %b -> index {} else { scf.yield %n : index }"),
    "one index for each dimension": STORE,
    "exceeded maximum of 256": cpp(f"n = {'(' * 300}n{')' * 300};"),
    "16,384 elements": cpp("int a[1000][1000][1000] = {};"),
    "too long to follow": cpp("int a[1L << 40];"),
    "expected expression": cpp("int a[2]; n = a[];"),
    "literal is too large": cpp(f"n = {'9' * 5000};"),
    "expected a type": cpp("n = static_cast<>(n);"),
    "no event 99_V": cpp("set_flag((pipe_t)99, PIPE_V, EVENT_ID0);"),
    "'Undeclared' is not declared": cpp(CUT_SHORT),
    "no constructor of": cpp("AscendC::LocalMemAllocator<(AscendC::Hardware)77> a;"),
    "unterminated /* comment": cpp("/* " * 9),
    "beyond 64 bits": cpp(HUGE_COPY),
    "does not fit its type, i1": ir(
        "%p = ascendc.pipe\n%id = ascendc.pipe.alloc_event_id %p, v_s : i1"
    ),
    "does not fit UB": ir(f"%g = ascendc.cube_group.empty : !ascendc.cube_group<{2**32}>"),
    "in destructor name": cpp("").replace("int n", "int ~n"),
    "name of a parameter pack": cpp("n = sizeof...(n);"),
    "does not fit 32 bits": cpp("AscendC::CrossCoreSetFlag<4294967296, PIPE_FIX>(0);"),
    "CR alone": cpp("").replace("\n", "\r"),
    "end in CR": ir("// note").replace("\n", "\r"),
}


@pytest.mark.parametrize("problem", REFUSALS)
def test_refused_at_a_position(tmp_path, problem):
    status, errors = call(opt, tmp_path, REFUSALS[problem].encode(), "--auto-sync")
    assert status == 2 and errors.startswith("FILE:") and problem in errors


@pytest.mark.parametrize("address", [-(2**42), -(2**40), 2**40, 2**41, 2**62])
@pytest.mark.parametrize("misplaced", [0, 1])
def test_buffering_reports_a_tile_far_outside_memory(tmp_path, address, misplaced):
    addresses = [address if number == misplaced else 0 for number in range(2)]
    tiles = "\n".join(
        f"%a{i} = arith.constant {at} : i64\n%t{i} = pto.alloc_tile addr = %a{i} : !t"
        for i, at in enumerate(addresses)
    )
    body = f"{tiles}\npto.texp ins(%t0 : !t) outs(%t1 : !t)"
    kernel = ir(body, "!t = !pto.tile_buf<vec, 16x64xf32>")
    status, errors = call(opt, tmp_path, kernel.encode(), "--auto-buffer", "--auto-sync")
    assert status == 1 and "[out-of-bounds]" in errors


def test_buffering_prices_a_view_of_any_size(tmp_path):
    view = f"shape [{10**30}, 64] strides [64, {10**30}]"
    kernel = f"""
    func.func @k(%x: i64 {{aicore.buffer = f32}}) attributes {{aicore.core = "vector"}} {{
      %g = aicore.view %x {view} : !aicore.view<gm, f32>
      %t = aicore.view 0 {view} : !aicore.view<ub, f32>
      aicore.copy MTE2 copy ins(%g) outs(%t)
      return
    }}"""
    status, errors = call(opt, tmp_path, kernel.encode(), "--auto-buffer", "--auto-sync")
    assert status == 1 and "[out-of-bounds]" in errors


def test_a_buffer_needs_a_wide_address(tmp_path):
    kernel = lowered("").replace(b"@k()", b"@k(%p: i32 {aicore.buffer = f32})")
    status, errors = call(run, tmp_path, kernel)
    assert status == 2 and errors.startswith("FILE:1:") and "does not fit i32" in errors


def test_a_parameter_may_have_a_chinese_name(tmp_path):
    body = """AscendC::GlobalTensor<int> g; g.SetGlobalBuffer((__gm__ int *)y);
    g.SetValue(0, 长度 + 1);"""
    source = cpp(body).replace("int n", "int 长度").encode()
    assert call(opt, tmp_path, source, "--verify-sync")[0] == 0
    assert "--arg '长度=VALUE'" in call(run, tmp_path, source)[1]
    assert call(run, tmp_path, source, "--arg=长度=4")[0] == 0


def lowered(instruction, shape="2, 8"):
    views = (
        f"%{name} = aicore.view {1024 * at} shape [{shape}] strides [8, 1] : !aicore.view<ub, f32>"
        for at, name in enumerate("abc")
    )
    body = "\n".join([*views, instruction])
    return f'func.func @k() attributes {{aicore.core = "vector"}} {{\n{body}\nreturn\n}}'.encode()


@pytest.mark.parametrize(
    ("instruction", "problem"),
    [
        ("copy ins() outs(%a)", "not those of 'copy'"),
        ("concat ins(%a, %b) outs(%c)", "2x16 elements for an output of 2x8"),
        ("add ins(%a, %a) outs(%b, %c)", "1 results for 2 outputs"),
    ],
)
def test_operands_that_do_not_fit_their_operation_stop_a_run(tmp_path, instruction, problem):
    status, errors = call(run, tmp_path, lowered(f"aicore.vector V {instruction}"))
    assert status == 1 and errors.startswith("FILE:5:") and problem in errors


@pytest.mark.parametrize("start", ["vector V", "copy MTE2", "cube M", "scalar S"])
def test_no_operation_crashes_on_too_few_or_too_many_operands(start):
    kernel = lowered(f"aicore.{start} OPERATION").decode().replace('aicore.core = "vector"', "")
    if start == "cube M":
        kernel = kernel.replace("[2, 8] strides [8, 1]", "[8] strides [1]").replace("ub,", "l0c,")
    for name, ins, outs in product(MEANINGS, range(4), range(3)):
        if Random(f"{start}{name}{ins}{outs}").random() < 0.1:
            operands = f"ins({', '.join(['%a'] * ins)}) outs({', '.join(['%b'] * outs)})"
            try:
                text = kernel.replace("OPERATION", f"{name} {operands}")
                findings = ascendir.run(ascendir.load("k.mlir", text=text)).findings
            except ascendir.FindingsError as error:
                findings = error.findings
            assert all(each.code != "internal" for each in findings), text


def test_a_buffer_whose_views_have_no_shape_comes_back_flat():
    text = """func.func @k(%y: i64 {aicore.name = "y", aicore.buffer = f32}) {
      %all = aicore.view %y shape [-1, -1] strides [1, 1] sizes [1, 1] : !aicore.view<gm, f32>
      %one = aicore.view 0 shape [1, 1] strides [1, 1] : !aicore.view<ub, f32>
      aicore.copy MTE2 copy ins(%all) outs(%one)
      return
    }"""
    assert ascendir.run(ascendir.load("k.mlir", text=text), {"y": 3}).buffers["y"].tolist() == [3]


def test_a_run_names_the_op_whose_numbers_it_cannot_hold(tmp_path):
    fill = "%wide = arith.constant 1 : i128 aicore.vector V fill ins(%wide) outs(%a)"
    status, errors = call(run, tmp_path, lowered(fill))
    assert status == 2 and errors.startswith("FILE:5:") and "i128" in errors


@pytest.mark.parametrize("n", [0, 15, 16, 49, 50, 99])
def test_an_unknown_index_picks_its_own_object_from_a_long_array(n):
    body = """S list[100] = {}; list[n].a = 7; AscendC::GlobalTensor<int> g;
    g.SetGlobalBuffer((__gm__ int *)y); for (int i = 0; i < 100; i++) g.SetValue(i, list[i].a);"""
    kernel = ascendir.load("k.cpp", text=cpp(body, "struct S { int a; };"))
    kernel.apply("lower-to-aicore")
    stored = ascendir.run(kernel, {"y": 1, "n": n}, schedule="in-order").buffers["y"]
    assert stored.tolist() == [7 * (i == n) for i in range(100)]


def test_an_empty_view_may_be_of_any_length(tmp_path):
    kernel = lowered("aicore.vector V neg ins(%a) outs(%b)", f"{2**63 - 1}, 0")
    assert call(run, tmp_path, kernel) == (0, "")


def test_the_deepest_calls_allowed_are_proved(tmp_path):
    assert call(opt, tmp_path, calls(127, 1).encode(), "--auto-sync") == (0, "")


def test_repeated_squaring_is_proved(tmp_path):
    body = chain("%v0 = arith.muli %n, %n : index", "%v{j} = arith.muli %v{i}, %v{i} : index", 60)
    assert call(opt, tmp_path, ir(body).encode(), "--auto-sync") == (0, "")


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("ascendir.text.reader.MAX_FILE_BYTES", 1 << 20)
    status, errors = call(opt, tmp_path, b" " * (2 << 20))
    assert status == 2 and "larger than 1 MiB" in errors


def test_paths_past_the_budget_are_not_proved(tmp_path, monkeypatch):
    monkeypatch.setattr(exploration, "_NODES", 0)
    monkeypatch.setattr(exploration, "_NODES_PER_POINT", 0)
    status, errors = call(opt, tmp_path, EXAMPLE.read_bytes(), "--auto-sync")
    assert status == 2 and "[not-proved]" in errors


@pytest.mark.parametrize(
    ("kernel", "encoding"), [(ir, "gbk"), *product([ir, cpp], ["utf-16", "utf-16-le"])]
)
def test_another_encoding_is_named_as_the_cause(tmp_path, kernel, encoding):
    status, errors = call(opt, tmp_path, kernel("// 一个").encode(encoding))
    assert status == 2 and "not UTF-8" in errors


def saved_on_windows(text):
    return ("\ufeff" + text.replace("\n", " // 注释\r\n").replace("  ", "\t")).encode()


def test_a_kernel_and_a_launch_saved_on_windows_run_alike(tmp_path):
    launch, folder = EXAMPLE.with_suffix(".toml"), tmp_path / "my 算子"
    folder.mkdir()
    (folder / "a b.pto").write_bytes(saved_on_windows(EXAMPLE.read_text()))
    (folder / "a b.toml").write_bytes(saved_on_windows(launch.read_text()).replace(b"//", b"#"))
    outputs = []
    for kernel, settings in ((EXAMPLE, launch), (folder / "a b.pto", folder / "a b.toml")):
        synced = CliRunner().invoke(opt, ["--auto-sync", str(kernel)]).stdout
        result = CliRunner().invoke(run, ["--launch", str(settings)], input=synced)
        outputs.append((result.exit_code, synced, result.stdout))
    assert outputs[0] == outputs[1] and outputs[0][0] == 0


def test_a_source_and_a_header_saved_on_windows_are_read(tmp_path):
    (tmp_path / "a b.h").write_bytes(saved_on_windows("#pragma once\n#define  N  4\n"))
    source = saved_on_windows(cpp("  static_assert(N == 4); n = N;", '#include "a b.h"'))
    assert call(opt, tmp_path, source, "--verify-sync")[0] == 0


def test_an_endless_loop_is_named_and_not_the_loop_within(tmp_path):
    source = cpp("while (n > 0) {\nfor (int i = 0; i < n; i++) {} n ^= 1;\n}")
    source = source.encode()
    status, errors = call(run, tmp_path, source, "--arg=n=10000")
    assert status == 2 and errors.startswith("FILE:3:") and "[trip-limit]" in errors


def test_ctrl_c_during_the_imports_is_quiet(tmp_path):
    (tmp_path / "click.py").write_text("import signal\nsignal.raise_signal(signal.SIGINT)\n")
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from ascendir.cli.start import opt; opt()"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (-signal.SIGINT, b"")


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
def test_a_signal_ends_a_batch_and_its_workers(tmp_path, number, status):
    for name in "abc":
        os.mkfifo(tmp_path / name)
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from ascendir.cli.start import opt; opt()"
    )
    command = [sys.executable, "-c", script, "-j2", *"abc", "--output-dir=out"]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE)
    with open(tmp_path / "a", "w"), open(tmp_path / "b", "w"):
        process.send_signal(number)
        _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (status, b"") and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "line", ["--help >/dev/full", "$K >&-", "<&-", "--verify-sync $K 2>/dev/full", "$K -o new/"]
)
def test_a_stream_that_fails_is_no_fault_of_the_kernel(tmp_path, line):
    (tmp_path / "k.mlir").write_text(ir(""))
    command = f"K=k.mlir; '{Path(sys.executable).with_name('ascend-opt')}' {line}"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "Traceback" not in done.stderr and "bug" not in done.stderr


def test_ir_does_not_replace_its_source(tmp_path):
    source = cpp("").encode()
    status, errors = call(opt, tmp_path, source, "--verify-sync", f"--output-dir={tmp_path}")
    assert status == 2 and "would replace" in errors
    assert (tmp_path / "k.cpp").read_bytes() == source
    assert call(opt, tmp_path, source, "--auto-sync", f"--output-dir={tmp_path}") == (0, "")


def test_cpp_under_another_name_is_recognized():
    result = CliRunner().invoke(opt, input=cpp("", '#include "kernel_operator.h"'))
    assert result.exit_code == 2 and "looks like C++" in result.stderr


def test_an_expectation_counts_in_a_header_and_in_a_part_of_comments(tmp_path):
    comment = "// expected-error {{never}}\n"
    (tmp_path / "a.h").write_text(comment)
    split = ir("") + "// -----\n" + comment
    for text in (cpp("", '#include "a.h"'), split):
        flags = "--verify-sync", "--verify-diagnostics", "--split-input-file"
        status, errors = call(opt, tmp_path, text.encode(), *flags)
        assert status == 1 and "was not produced" in errors


def test_mutated_kernels_neither_crash_nor_hang(tmp_path):
    outcomes = list(Fuzzer([ROOT / "examples", ROOT / "test"], tmp_path).outcomes(0, range(150)))
    assert [each for each in outcomes if each.failure] == []
    assert {each.language for each in outcomes} == {"pto", "ascendc", "aicore", "C++"}
    assert any(each.status == 0 for each in outcomes)
