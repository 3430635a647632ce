"""The library, as docs/library.md describes it."""

import inspect
import pickle
import re
import subprocess
import sys
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pytest

import ascendir
from ascendir import Effect, FindingsError, Pipe, Space
from ascendir.passes.options import DEFAULTS
from ascendir.passes.pipelines import CLEANUP_PASSES, PASSES, build_pipeline
from ascendir.text import parse_module, print_module

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/double_buffer.pto"
SOURCE = """\
#include "kernel_operator.h"
using namespace AscendC;
__global__ __vector__ void k(GM_ADDR x)
{
    GlobalTensor<float> g;
    g.SetGlobalBuffer((__gm__ float*)x);
    LocalTensor<float> t(TPosition::VECCALC, 512, 64);
    DataCopy(t, g, 64);
    Adds(t, t, STEP, 64);
    DataCopy(g, t, 64);
}
"""


def source(text=SOURCE):
    return ascendir.load("unsaved.cpp", text=text, defines=["STEP=2.0f"], cce_auto_sync=False)


def spelt(function):
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(bare))


def test_the_released_names_stay():
    """Add to these lists, but change nothing in them."""
    assert " ".join(ascendir.__all__) == (
        "Advice Arrow Code Comparison Effect Finding FindingsError Kernel KernelPass Note Pipe "
        "Position Profile Run Severity Space Span Stall Timing effects_of load position_of "
        "profile_of run"
    )
    assert all(getattr(ascendir, name).__name__ == name for name in ascendir.__all__)
    assert {name for name in vars(ascendir.Kernel) if name[0] != "_"} == set(
        "module is_source warnings check apply text ir diff".split()
    )
    assert set(PASSES) == set(
        "auto-buffer auto-sync prune-sync resync cce-auto-sync verify-sync place-tiles "
        "lower-to-aicore".split()
    )
    own = {"auto-sync": "", "verify-sync": "warn_redundant", "auto-buffer": "memory_limit"}
    for name, option in own.items():
        assert {field.name for field in fields(PASSES[name]())} >= set(
            f"target may_alias cce_auto_sync aiv_count allow_last_aic explain {option}".split()
        )
    assert set(ascendir.Code) >= set(
        "race possible-race deadlock flag-reuse flag-leak flag-id flag-pair library-flag "
        "redundant-sync wrong-core barrier out-of-bounds misaligned memory-overflow "
        "unflushed-store mismatch stale-cache undefined-data bad-operand trip-limit queue "
        "short-copy non-inline programming-model cube-group buffering bad-comment expectation "
        "proved not-proved invalid-input unsupported internal".split()
    )


@pytest.mark.parametrize(
    ("function", "signature"),
    [
        (
            ascendir.load,
            "(path, *, text=None, target=None, may_alias=(), cce_auto_sync=None, aiv_count=48, "
            "allow_last_aic=False, defines=(), include_dirs=(), includes=(), entry=(), "
            "tiling_key=None, args=None, blocks=None, assume=())",
        ),
        (
            ascendir.run,
            "(kernel, args=(), *, target=None, entry=(), blocks=None, assume=(), schedule='timed', "
            "seed=0, data=True, timeline=False, max_trips=None, cce_auto_sync=None, defines=(), "
            "include_dirs=(), includes=(), tiling_key=None, expect=None, rtol=None, atol=None, "
            "attrs=None, shapes=None, dtypes=None)",
        ),
        (ascendir.Kernel.apply, "(self, *passes)"),
        (ascendir.Kernel.ir, "(self, *, generic=False)"),
        (ascendir.KernelPass.run, "(self, module)"),
        (ascendir.effects_of, "(module, target=None)"),
        (ascendir.profile_of, "(run)"),
        (ascendir.Effect, "(pipe, writes, space, argument, span)"),
        (
            ascendir.Finding,
            "(code, message, position, notes=(), severity=<Severity.ERROR: 'error'>, "
            "witness=None, is_unconfirmed=False, cause=None)",
        ),
        (ascendir.Note, "(message, position=None)"),
        (ascendir.Position, "(file, line, col)"),
        (
            ascendir.Run,
            "(findings, finished, buffers, timing, spans, arrows, memory=<factory>, "
            "comparisons=<factory>, workspace=None, trace=<factory>, trace_is_whole=True, "
            "waits=<factory>)",
        ),
        (parse_module, "(text, filename='<string>')"),
        (print_module, "(module, generic=False)"),
    ],
)
def test_the_released_signatures_stay(function, signature):
    assert spelt(function) == signature


def test_imports_are_lazy():
    script = (
        "import sys, ascendir; assert 'xdsl' not in sys.modules;"
        f"ascendir.load({str(EXAMPLE)!r}).apply('auto-sync');"
        "assert not {'numpy', 'click', 'clang'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_cpp_is_patched_checked_and_run_without_a_file(capsys):
    kernel = source("\ufeff" + SOURCE)
    assert {f.position.line for f in kernel.check() if f.code == "race"} == {9, 10}
    kernel.apply("auto-buffer,auto-sync")
    added = [line for line in kernel.diff().splitlines() if line.startswith("+ ")]
    assert len(added) == 4 and all("Flag<HardEvent::" in line for line in added)
    kept = [line for line in kernel.text().splitlines(True) if "Flag<" not in line]
    assert "".join(kept) == "\ufeff" + SOURCE
    assert kernel.check() == [] and "ascendc.set_flag" in kernel.ir()
    x = np.arange(64, dtype=np.float32)
    for is_source in (True, False):
        assert kernel.is_source == is_source
        run = ascendir.run(kernel, [x], schedule="hostile")
        assert run.findings == [] and np.array_equal(run.buffers["x"], x + 2)
        kernel.apply("lower-to-aicore")
    assert "aicore.set_flag" in kernel.text()
    assert capsys.readouterr() == ("", "")


def test_a_run_takes_the_settings_of_load():
    assert "race" in {finding.code for finding in ascendir.run(source()).findings}


def test_a_pass_object_gets_the_kernels_target():
    kernel = ascendir.load(EXAMPLE, target="a5")
    (proved,) = kernel.apply("auto-sync", PASSES["verify-sync"]()())
    assert "on an a5" in proved.message


@dataclass(frozen=True)
class Crashing(ascendir.KernelPass):
    name = "crashing"

    def run(self, module):
        raise KeyError("lost")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ascendir.load("absent.pto"), "cannot read"),
        (lambda: ascendir.load("k.pto", text="func.func"), "k.pto:1:"),
        (lambda: ascendir.load(EXAMPLE, target="a4"), "a2, a3, a5"),
        (lambda: ascendir.load(EXAMPLE, may_alias=["x", "y"]), "groups of names"),
        (lambda: ascendir.load(EXAMPLE, defines=["A"]), "are for C++"),
        (lambda: ascendir.load(EXAMPLE, may_alias=None), "wrong type"),
        (lambda: ascendir.run(EXAMPLE, None), "wrong type"),
        (lambda: ascendir.load("k.pto", text=b"module {}"), "must be a str"),
        (lambda: ascendir.load(EXAMPLE).apply("nothing"), "unknown pass"),
        (lambda: ascendir.load(EXAMPLE).apply("auto-sync{"), "is no pipeline"),
        (lambda: ascendir.load(EXAMPLE).apply(Crashing), "as an instance"),
        (lambda: ascendir.load(EXAMPLE).apply(Crashing()), "KeyError"),
        (lambda: ascendir.load(EXAMPLE).apply("place-tiles,verify-sync"), "[race]"),
        (lambda: ascendir.load(EXAMPLE).check(), "address"),
        (lambda: ascendir.load(EXAMPLE).diff(), "no patch"),
        (lambda: ascendir.effects_of(ascendir.load(EXAMPLE).module), "address"),
    ],
)
def test_what_goes_wrong_is_a_findings_error(call, message, capsys):
    with pytest.raises(FindingsError, match=re.escape(message)) as caught:
        call()
    assert pickle.loads(pickle.dumps(caught.value)).findings == caught.value.findings
    assert capsys.readouterr() == ("", "")


def test_defines_may_be_a_mapping():
    text = "static_assert(N == 4 && ON);\n__global__ __vector__ void k() {}"
    assert ascendir.load("k.cpp", text=text, defines={"N": 4, "ON": True}).check() == []


def test_an_instance_inherits_the_options_that_it_leaves_alone():
    named, given = (ascendir.load(EXAMPLE, may_alias=[("x", "y")]) for _ in range(2))
    named.apply("auto-sync")
    given.apply(PASSES["auto-sync"]()())
    plain = ascendir.load(EXAMPLE)
    plain.apply("auto-sync")
    assert given.text() == named.text() != plain.text()


@pytest.mark.parametrize("named", ['attributes {pto.target_arch = "a2a3"}', ""])
def test_sync_for_another_chip_names_that_chip(named):
    text = re.sub(r"attributes {pto.target_arch[^}]*}", named, EXAMPLE.read_text())
    kernel = ascendir.load("k.pto", text=text, target="a5")
    kernel.apply("auto-sync")
    assert 'pto.target_arch = "a5"' in kernel.text()
    assert ascendir.load("k.pto", text=kernel.text()).check() == []


def test_the_effects_of_cpp_calls():
    effects = ascendir.effects_of(source().module)
    by_line = {ascendir.position_of(op).line: set(found) for op, found in effects.items()}
    tile, buffer = (Space.UB, None, range(512, 768)), (Space.GM, "x", range(256))
    assert by_line == {
        8: {Effect(Pipe.MTE2, False, *buffer), Effect(Pipe.MTE2, True, *tile)},
        9: {Effect(Pipe.V, False, *tile), Effect(Pipe.V, True, *tile)},
        10: {Effect(Pipe.MTE3, False, *tile), Effect(Pipe.MTE3, True, *buffer)},
    }


def test_an_op_on_rotating_tiles_has_an_effect_for_each():
    kernel = ascendir.load(EXAMPLE)
    kernel.apply("place-tiles")
    before = kernel.text()
    effects = {op.name: found for op, found in ascendir.effects_of(kernel.module).items()}
    read, first, second = effects["pto.tload"]
    assert read == Effect(Pipe.MTE2, False, Space.GM, "x", None)
    assert len(first.span) == len(second.span) == 16 * 256 * 4 and first.span != second.span
    assert {e.span for e in effects["pto.texp"] if not e.writes} == {first.span, second.span}
    assert kernel.text() == before


def test_each_op_has_a_public_class():
    from ascendir.dialects import aicore, ascendc, pto

    assert pto.TILE_OPS["tadd"].name == "pto.tadd"
    assert issubclass(ascendc.OPS["set_flag"], ascendc.ApiOp)
    for module, dialect, table in (
        (pto, pto.PTO, pto.TILE_OPS),
        (ascendc, ascendc.AscendC, ascendc.OPS),
        (aicore, aicore.AICore, {}),
    ):
        public = [*table.values(), *(getattr(module, name) for name in module.__all__)]
        assert [op.name for op in dialect.operations if op not in public] == []


@pytest.mark.parametrize(
    ("option", "takers"),
    [
        ('memory_limit="vec=65536"', {"auto-buffer"}),
        ("warn_redundant=true", {"verify-sync"}),
        (
            "only_this_build=true",
            {"auto-sync", "cce-auto-sync", "prune-sync", "resync", "verify-sync"},
        ),
    ],
)
def test_a_pass_takes_only_the_options_that_it_uses(option, takers):
    def takes(name):
        try:
            return bool(build_pipeline(f"{name}{{{option}}}", DEFAULTS))
        except ascendir.FindingsError:
            return False

    assert set(filter(takes, PASSES)) == takers


SYNC_OPTIONS = (
    "target, may_alias, cce_auto_sync, aiv_count, allow_last_aic, explain, blocks, only_this_build"
)


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        (
            "auto-sync{warn_redundant=true}",
            f"auto-sync has no option 'warn_redundant': choose from {SYNC_OPTIONS}",
        ),
        (
            "resync{auto_sync_reason=mine}",
            f"resync has no option 'auto_sync_reason': choose from {SYNC_OPTIONS}",
        ),
        ("cse{target=a3}", "cse has no option 'target': it takes none"),
        ("auto-sync{explain}", "the option 'explain' of auto-sync takes true or false"),
        ("auto-sync{aiv-count=1,2}", "the option 'aiv_count' of auto-sync takes an integer"),
        ("place-tiles{target=3}", "the option 'target' of place-tiles takes a string"),
    ],
)
def test_a_wrong_option_says_what_the_pass_takes(pipeline, message):
    with pytest.raises(ascendir.FindingsError) as raised:
        build_pipeline(pipeline, DEFAULTS)
    assert [finding.message for finding in raised.value.findings] == [message]


def test_an_option_may_have_no_value_one_or_several():
    text = 'auto-buffer{target may_alias="a:b" memory_limit="vec=1024","mat=2048"}'
    (built,) = build_pipeline(text, DEFAULTS)
    assert (built.target, built.may_alias) == (None, ("a:b",))
    assert built.memory_limit == ("vec=1024", "mat=2048")


@pytest.mark.parametrize("name", PASSES | CLEANUP_PASSES)
def test_the_manual_lists_each_pass(name):
    page = Path(__file__).parents[1] / "docs/reference/commands.md"
    rows = [line for line in page.read_text(encoding="utf-8").splitlines() if line[:1] == "|"]
    assert any(f"`{name}`" in row for row in rows), "add the pass to the table in commands.md"
