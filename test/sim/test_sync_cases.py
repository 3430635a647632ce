"""The small kernels of ../shared/cases in the simulator: their results, and their faults."""

import itertools
import re

import numpy as np
import pytest

from ascendir.passes.lowering import chip_of, lower
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.engine import simulate
from ascendir.sim.launch.parameters import Launch, Schedule, select_program
from ascendir.text import parse_module

TRIP_COUNTS = (0, 1, 2, 3, 7, 16)
BLOCKS = (16, 8, 64)
"""Every buffer holds 16 blocks of 8 rows, which is as much as any vector kernel views."""
MATRICES = {"a": (16, 512), "b": (512, 64), "c": (16, 64)}


def with_first_replaced(x):
    block = x[:1].copy()
    block[0, 0, 0] = block[0, 7, 63]
    return block


def every_third_doubled(x):
    return [2 * block if i % 3 == 0 else block for i, block in enumerate(x)]


# From the buffers and n, to the first blocks of each buffer that is written.
SYNC_CASES = {
    "disjoint_subviews": lambda x, **_: {"y": [2 * x[0], x[1] + 1]},
    "gm_store_then_load": lambda x, **_: {"work": 2 * x[:1], "y": 2 * x[:1] + 1},
    "if_without_else_in_loop": lambda x, n, **_: {"y": every_third_doubled(x[:n])},
    "k_loop_matmul": lambda a, b, **_: {"c": a.astype(int) @ b.astype(int)},
    "nested_loops_one_pipe_pair": lambda x, w, n, **_: {"y": x[:n] * w[:3].sum(0)},
    "nine_live_events": lambda x, **_: {"y": [x[0] + x[:9].sum(0)]},
    "overlapping_tiles": lambda x, **_: {"y": [2 * x[0] + x[1], np.vstack(x[:2, :4])]},
    "partly_manual": lambda x, w, n, **_: {"y": 2 * x[:n] + w[:n]},
    "ping_pong_if": lambda x, n, **_: {"y": 2 * x[:n]},
    "ping_pong_select_prefetch": lambda x, n, **_: {"y": x[:n] * x[:n]},
    "scalar_access": lambda x, **_: {"y": 2 * with_first_replaced(x) + 1},
    "three_slots_in_place": lambda x, n, **_: {"y": 2 * x[:n] + 1},
    "while_loop": lambda x, n, **_: {"y": x[:n] + 1},
    "zero_trip_loop": lambda init, x, n, **_: {"y": [init[0] + x[:n].sum(0)]},
}
CLEAN_CASES = {
    "clean_guarded_flags": lambda x, n, **_: {"y": 2 * x[:n]},
    "clean_transitive_order": lambda x, n, **_: {"y": 2 * x[:n], "copy": x[:n]},
}
FAULTY_CASES = {
    "barrier_instead_of_scalar_flag": lambda n: True,
    "deadlock_at_odd_trips": lambda n: n % 2 == 1,
    "flag_left_set_at_exit": lambda n: True,
    "id_reused_while_live": lambda n: True,
    "missing_back_edge": lambda n: n >= 2,
    "missing_vector_barrier": lambda n: True,
    "race_only_from_third_trip": lambda n: n >= 3,
}
"""For which n the fault shows."""


def runs(path, schedules, synchronize=False):
    """Each launch with its run. The inputs are small whole numbers, so that results are exact."""
    module = parse_module(path.read_text(), str(path))
    if synchronize:
        AutoSyncPass().run(module)
    lowered = lower(module, chip_of(module, None))
    program = select_program(lowered.module)
    generator = np.random.default_rng(0)
    buffers = {
        name: generator.integers(-9, 10, MATRICES.get(name, BLOCKS)).astype(dtype_of(p.type))
        for name, p in program.parameters.items()
        if p.is_buffer
    }
    choices = [{"n": n} for n in TRIP_COUNTS] if "n" in program.parameters else [{}]
    for seed, (scalars, schedule) in enumerate(itertools.product(choices, schedules)):
        launch = Launch(scalars, buffers, schedule=schedule, seed=seed)
        yield launch, simulate(lowered, program, launch)


def assert_right(launch, run, formula):
    where = f"{launch.schedule}, {launch.scalars}"
    assert run.finished and not run.findings, (where, *map(str, run.findings))
    written = formula(**launch.buffers, **launch.scalars)
    for name, before in launch.buffers.items():
        expected = [*written.get(name, ())]
        np.testing.assert_array_equal(
            run.buffers[name], [*expected, *before[len(expected) :]], f"{name}, {where}"
        )


def test_every_case_is_listed(shared):
    assert {path.stem for path in shared.glob("cases/sync/*.pto")} == {*SYNC_CASES}
    assert {path.stem for path in shared.glob("cases/check/*.pto")} == {*CLEAN_CASES, *FAULTY_CASES}


@pytest.mark.parametrize("name", SYNC_CASES)
def test_a_synchronized_case_computes_its_formula(shared, name):
    for launch, run in runs(shared / f"cases/sync/{name}.pto", Schedule, synchronize=True):
        assert_right(launch, run, SYNC_CASES[name])


@pytest.mark.parametrize("name", CLEAN_CASES)
def test_a_clean_case_computes_its_formula(shared, name):
    for launch, run in runs(shared / f"cases/check/{name}.pto", Schedule):
        assert_right(launch, run, CLEAN_CASES[name])


@pytest.mark.parametrize("name", FAULTY_CASES)
def test_a_fault_shows_at_just_the_trip_counts_that_have_it(shared, name):
    path = shared / f"cases/check/{name}.pto"
    fault = re.match(r"// expect: (\S+)", path.read_text())[1]
    for launch, run in runs(path, (Schedule.TIMED, Schedule.HOSTILE)):
        codes = {finding.code for finding in run.findings}
        is_faulty = FAULTY_CASES[name](launch.scalars.get("n"))
        assert fault in codes if is_faulty else not codes, (launch.schedule, launch.scalars, codes)
