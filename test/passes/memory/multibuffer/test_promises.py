"""`--auto-buffer` matches hand-tuned kernels, and a run takes the cycles that it announces."""

import re
from pathlib import Path

import pytest

import ascendir
from ascendir.passes.assumptions import Assumption
from ascendir.passes.transforms.auto_buffer import AutoBufferPass
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.place_tiles import PlaceTilesPass
from ascendir.text import parse_module

INPUTS = Path(__file__).with_name("Inputs")
EXAMPLE = Path(__file__).parents[4] / "examples/single_buffer.pto"


def read(path):
    return parse_module((INPUTS / path).read_text(), str(path))


def cycles(module, args, blocks=1):
    return ascendir.run(module, args, blocks=blocks, data=False).timing.cycles


@pytest.mark.parametrize(
    ("name", "mt", "kt"), [("static", 8, 2), ("runtime", 8, 2), ("runtime", 4, 8)]
)
def test_a_gemm_is_as_fast_as_one_that_was_tuned_by_hand(name, mt, kt):
    module, args = read(f"gemm_{name}_k.pto"), {"mt": mt, "kt": kt}
    assert AutoBufferPass().run(module) == []
    assert cycles(module, args) <= 1.03 * cycles(read("gemm_tuned.pto"), args)


def accumulator_notes(module, **options):
    remark = AutoBufferPass(explain=True, **options).run(module)[0]
    return "\n".join(note.message for note in remark.notes if note.message.startswith("%acc"))


def test_an_accumulator_at_the_authors_address_stays_unless_its_loop_is_known_to_run():
    placed = read("gemm_runtime_k.pto")
    PlaceTilesPass().run(placed)
    assert "if this loop has no iteration" in accumulator_notes(placed.clone())
    assert "gets 2 slots" in accumulator_notes(placed, assumptions=(Assumption("kt >= 1"),))


def test_an_accumulator_that_some_rows_leave_as_it_was_keeps_one_slot():
    text = (INPUTS / "gemm_runtime_k.pto").read_text()
    steps = "%steps = arith.subi %kt, %m : index\nscf.for %k = %c0 to %steps"
    module = parse_module(text.replace("scf.for %k = %c0 to %kt", steps), "k.pto")
    assert "slots" not in accumulator_notes(module)


@pytest.mark.parametrize(
    ("path", "given", "blocks"),
    [
        (EXAMPLE, {}, 1),
        (EXAMPLE, {"n": 100}, 1),
        ("gemm_static_k.pto", {"mt": 2, "kt": 2}, 8),
        ("gemm_static_k.pto", {"kt": 2}, 1),
        ("gemm_runtime_k.pto", {"mt": 2}, 1),
        ("attention.pto", {}, 1),
    ],
)
def test_a_run_of_the_named_launch_takes_the_announced_cycles(path, given, blocks):
    options = {"arguments": tuple(given.items()), "blocks": blocks}
    plain, module = read(path), read(path)
    AutoSyncPass(**options).run(plain)
    findings = AutoBufferPass(explain=True, **options).run(module)
    remark = next(each for each in findings if "goes from" in each.message)
    named = re.findall(r"--arg (\w+)=(\d+)", remark.notes[0].message)
    args = given | {name: int(value) for name, value in named}
    announced = map(int, re.search(r"from (\d+) to (\d+)", remark.message).groups())
    runs = [cycles(each, args, blocks) for each in (plain, module)]
    assert list(announced) == pytest.approx(runs, rel=0.05)
