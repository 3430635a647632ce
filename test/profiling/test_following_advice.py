"""Changing just what a piece of advice names, by just its amount, gives what it announces."""

from functools import cache
from pathlib import Path

import pytest

import ascendir
from ascendir import profile_of

HERE = Path(__file__).parent


@cache
def run_of(name, target="a3", **defines):
    macros = [f"{key}={value}" for key, value in defines.items()]
    run = ascendir.run(HERE / name, defines=macros, target=target, data=False)
    assert run.findings == []
    return run


def advice(run, change):
    return [each for each in profile_of(run).advice if each.change == change]


@pytest.mark.parametrize("target", ["a3", "a5"])
@pytest.mark.parametrize(("x", "y", "z"), [(1, 1, 1), (2, 1, 1), (2, 2, 2), (3, 3, 3)])
def test_buffers_for_the_named_queues_alone(x, y, z, target):
    buffers, lines = {"X": x, "Y": y, "Z": z}, (HERE / "two_inputs.cpp").read_text().splitlines()
    run = run_of("two_inputs.cpp", target, **buffers)
    assert advice(run, "buffer") and not advice(run, "sync")
    for said in advice(run, "buffer"):
        queues = {lines[each.position.line - 1][-1] for each in said.sources}
        more = {name: count + said.amount * (name in queues) for name, count in buffers.items()}
        changed = run_of("two_inputs.cpp", target, **more)
        assert said.cycles == pytest.approx(changed.timing.cycles, rel=0.05)
        assert "narrower" not in said.message


def test_no_buffer_for_queues_that_have_all_event_ids():
    assert not advice(run_of("two_inputs.cpp", X=4, Y=4, Z=4), "buffer")


@pytest.mark.parametrize("slots", [1, 2])
def test_as_many_slots_as_are_named(slots):
    run = run_of("handover.cpp", SLOTS=slots)
    assert 1 in {each.amount for each in advice(run, "overlap-cores")}
    assert not advice(run, "sync")
    for said in advice(run, "overlap-cores"):
        assert ("one more slot" if said.amount == 1 else f"{said.amount} more") in said.message
        changed = run_of("handover.cpp", SLOTS=slots + said.amount)
        assert said.cycles == pytest.approx(changed.timing.cycles, rel=0.1)


def test_no_advice_to_narrow_the_barrier_within_a_library_call():
    run = run_of("handover.cpp", SLOTS=8)
    assert any(each.source.name == "Fixpipe" for each in run.timing.stalls)
    assert not advice(run, "sync")
