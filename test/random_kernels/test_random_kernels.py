"""Random kernels hold the inserter, the checker and the simulator to each other.

RANDOM_KERNELS sets the number of PTO kernels; there are half as many with Ascend C's queues, which
take longer. RANDOM_KERNELS_SEED sets the seed. With RANDOM_KERNELS_KEEP=DIR a run goes on past
failures, and saves each there instead of shrinking the first. `-s` shows counts.
"""

import gc
import os
import traceback
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from random import Random

import pytest
from hypothesis import HealthCheck, given, seed, settings
from kernel_generator import MAX_COUNT, kernels, scalars
from queue_generator import queue_kernels
from xdsl.rewriter import InsertPoint, Rewriter

from ascendir.dialects.target import Pipe
from ascendir.passes.analysis.pairing import flag_groups
from ascendir.passes.analysis.tree import Barrier
from ascendir.passes.diagnostics import Code, FindingsError
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.build import build
from ascendir.passes.sync.insert.spelling import spelling_of
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.prune_sync import PruneSyncPass
from ascendir.passes.transforms.resync import ResyncPass
from ascendir.passes.verify.checker import check
from ascendir.sim.engine import simulate
from ascendir.sim.launch.parameters import Launch, Schedule, select_program
from ascendir.text import parse_module, print_module

COUNT = int(os.environ.get("RANDOM_KERNELS", 24))
SEED = int(os.environ.get("RANDOM_KERNELS_SEED", 0))
KEEP = os.environ.get("RANDOM_KERNELS_KEEP")

FLAG_FAULTS = {Code.DEADLOCK, Code.FLAG_REUSE, Code.FLAG_LEAK, Code.QUEUE}
# The checker does not follow a path beyond its first fault with a flag or a queue.
STOPS = {Code.DEADLOCK, Code.FLAG_REUSE, Code.QUEUE}
ANSWERS = {
    Code.RACE: {Code.RACE, Code.POSSIBLE_RACE, *STOPS},
    **{code: {code, *STOPS} for code in FLAG_FAULTS},
}
SYNC_OPS = ("set_flag", "wait_flag", "_flag_dyn", "barrier")
QUEUE_CALLS = (".enque_tensor", ".free_tensor")
"""Those without a result, which can be deleted."""


def analysis_of(module, kernel):
    (analysis,) = build(module, BuildOptions(**kernel.options)).analyses
    return analysis


def simulator_of(module, kernel):
    lowered = build(module, BuildOptions(**kernel.options)).lowered
    program = select_program(lowered.module)

    def run(values, seed, schedule, with_data=True):
        buffers = kernel.buffers(seed)
        launch = Launch(values, buffers, schedule=schedule, seed=seed, with_data=with_data)
        return simulate(lowered, program, launch)

    return run


def launches(random):
    counts = random.randint(0, 1), random.randint(2, 3), MAX_COUNT
    return [(scalars(random, n), random.randrange(1000)) for n in counts]


def deletions(analysis):
    """By kind, the lists of source ops to delete together."""
    barriers = [[each] for each in analysis.kernel.body.walk() if isinstance(each, Barrier)]
    groups = flag_groups(analysis.graph)
    singles = [[flag] for group in groups for flag in group]
    kinds = [
        [list(dict.fromkeys(analysis.origin(each.op).op for each in group)) for group in kind]
        for kind in (groups, barriers, singles)
    ]
    # The sync of a queue or of the compiler has no op of its own.
    return [
        [ops for ops in kind if all(op.name.endswith(SYNC_OPS) for op in ops)] for kind in kinds
    ]


@contextmanager
def without(ops):
    places = []
    for op in ops:
        places.append((op, op.next_op))
        op.detach()
    yield
    for op, following in reversed(places):
        following.parent.insert_op_before(op, following)


def of_sync(findings):
    """A generated kernel may well store a tile that it never wrote."""
    return [each for each in findings if each.code is not Code.UNDEFINED_DATA]


def synchronize(module, kernel, random, sync_pass=AutoSyncPass):
    """The output is clean in the checker and the simulator, and computes the in-order result."""
    # The pass gives the checker's findings on its own output.
    assert of_sync(sync_pass(**kernel.options).run(module)) == []
    run = simulator_of(module, kernel)
    for launch in launches(random):
        hostile, intended = run(*launch, Schedule.HOSTILE), run(*launch, Schedule.IN_ORDER)
        faults = of_sync(hostile.findings)
        assert not faults, f"{faults[0]}\nwith {launch} in\n{print_module(module)}"
        for name, expected in intended.buffers.items():
            is_same = hostile.buffers[name].tobytes() == expected.tobytes()
            assert is_same, f"%{name} differs with {launch} in\n{print_module(module)}"


def compare_verdicts(module, kernel, random, counts):
    """What the simulator finds, the checker finds."""
    reported = {finding.code for finding in check(analysis_of(module, kernel))}
    counts["mutants"] += 1
    if Code.NOT_PROVED in reported:
        counts["mutants not proved"] += 1
        return
    run, found = simulator_of(module, kernel), set()
    for launch in launches(random):
        for finding in run(*launch, Schedule.HOSTILE, with_data=False).findings:
            if finding.code in ANSWERS:
                found.add(finding.code)
                is_reported = bool(reported & ANSWERS[finding.code])
                assert is_reported, f"missed {finding}\nwith {launch} in\n{print_module(module)}"
    counts["mutants that the simulator faults"] += bool(found)


def add_needless_sync(module, random):
    """Barriers and adjacent flags anywhere, as a cautious author writes them."""
    spelling = spelling_of(module)
    places = [op for op in module.walk() if op.name.endswith(SYNC_OPS + QUEUE_CALLS)]
    for place in random.sample(places, min(len(places), 4)):
        source, destination = random.sample([Pipe.MTE2, Pipe.V, Pipe.MTE3], 2)
        ops = [spelling.barrier(random.choice([source, Pipe.ALL]))]
        if random.random() < 0.5:
            ops = [spelling.flag(raises, source, destination, 5) for raises in (True, False)]
        ids = [value.owner for op in ops for value in op.operands]
        Rewriter.insert_op([*ids, *ops], InsertPoint.before(place))


def take_sync_away(module, kernel, random, counts):
    """Pruned and resynced kernels are as right as synchronized ones."""
    add_needless_sync(module, random)
    if of_sync(check(analysis_of(module, kernel))):
        # The added flag's id was in use, or its pipes are not this core's.
        return
    size = sum(op.name.endswith(SYNC_OPS) for op in module.walk())
    sync_pass = random.choice([PruneSyncPass, PruneSyncPass, ResyncPass])
    synchronize(module, kernel, random, sync_pass)
    counts["pruned or resynced"] += 1
    counts["with less sync"] += sum(op.name.endswith(SYNC_OPS) for op in module.walk()) < size


def examine(kernel, counts):
    random, module = Random(kernel.text), parse_module(kernel.text, "random")
    try:
        synchronize(module, kernel, random)
    except FindingsError as error:
        if {finding.code for finding in error.findings} != {Code.NOT_PROVED}:
            raise
        counts["kernels not proved"] += 1
        return
    groups, barriers, singles = deletions(analysis_of(module, kernel))
    if choices := random.choice([groups, groups, barriers, singles]) or barriers or groups:
        with without(random.choice(choices)):
            compare_verdicts(module, kernel, random, counts)
    if calls := [op for op in module.walk() if op.name.endswith(QUEUE_CALLS)]:
        with without([random.choice(calls)]):
            compare_verdicts(module, kernel, random, counts)
    if random.random() < 0.2:
        # What is left stands for an author's partial sync.
        for op in {op for group in groups + barriers if random.random() < 0.4 for op in group}:
            op.detach()
        compare_verdicts(module, kernel, random, counts)
        counts["completed again"] += 1
        synchronize(module, kernel, random)
    once = print_module(module)
    AutoSyncPass(**kernel.options).run(module)
    assert print_module(module) == once, "a second run changes the kernel"
    if random.random() < 0.3:
        take_sync_away(module, kernel, random, counts)


@pytest.fixture
def rare_collections():
    """As in the commands: collecting cycles in young IR takes time and frees little."""
    threshold = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*threshold)


@pytest.mark.usefixtures("rare_collections")
@pytest.mark.parametrize(
    ("strategy", "suffix", "count"),
    [(kernels, ".pto", COUNT), (queue_kernels, ".mlir", (COUNT + 1) // 2)],
    ids=["tiles", "queues"],
)
def test_inserter_checker_and_simulator_agree(strategy, suffix, count):
    counts, passed, is_shrinking = Counter(), set(), False

    # Different draws often give the same text, and only different texts count.
    @seed(SEED)
    @settings(
        max_examples=2 * count,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy())
    def holds(kernel):
        nonlocal is_shrinking
        if kernel.text in passed or (len(passed) >= count and not is_shrinking):
            return
        counts["kernels"] += 1
        try:
            examine(kernel, counts)
        except Exception:
            if not KEEP:
                is_shrinking = True
                raise
            counts["failures"] += 1
            stem = Path(KEEP) / f"{SEED}-{counts['kernels']}"
            stem.parent.mkdir(parents=True, exist_ok=True)
            stem.with_suffix(suffix).write_text(kernel.text)
            stem.with_suffix(f"{suffix}.txt").write_text(traceback.format_exc())
        passed.add(kernel.text)
        if counts["kernels"] % 250 == 0:
            print(dict(counts), flush=True)

    holds()
    print(dict(counts))
    assert counts["failures"] == 0, f"see {KEEP}"
    # Giving up, or deleting only what does not matter, would satisfy the properties too.
    assert counts["kernels not proved"] <= 0.15 * counts["kernels"]
    assert counts["mutants not proved"] <= 0.15 * counts["mutants"]
    assert counts["mutants that the simulator faults"] >= 0.4 * counts["mutants"]
    assert counts["with less sync"] >= 0.5 * counts["pruned or resynced"] > 0
