"""What the inserter, the checker and the simulator have to agree on, for a kernel of many cores."""

import re
from random import Random

import core_generator
import numpy as np

from ascendir.passes.diagnostics import Code, FindingsError, Severity
from ascendir.passes.lowering import chip_of, lower
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.sim.engine import simulate
from ascendir.sim.launch.parameters import Launch, Schedule, select_program
from ascendir.text import parse_module, print_module

GENERATORS = (core_generator.halves, core_generator.blocks) * 2 + (core_generator.queues,)
BLOCKS = 1, 2, 3, 5
_OVERLAPS = {Code.RACE, Code.POSSIBLE_RACE, Code.LOST_STORE, Code.STALE_CACHE, Code.UNFLUSHED_STORE}
ANSWERS = {
    Code.RACE: {Code.RACE, Code.POSSIBLE_RACE, Code.LOST_STORE},
    # One finding stands for all the faults on a buffer, and a hang for all those of signals.
    **dict.fromkeys((Code.LOST_STORE, Code.STALE_CACHE, Code.UNFLUSHED_STORE), _OVERLAPS),
    **{code: {code, Code.DEADLOCK} for code in (Code.DEADLOCK, Code.FLAG_LEAK, Code.FLAG_REUSE)},
}
_SIGNALS = re.compile(r"pto\.(sync\.|syncall|cmo\.|tpush|tfree)")
_CHANGES = (
    (r"(sync\.set <PIPE_)\w+", lambda m, r: m[1] + r.choice(("MTE2", "MTE3"))),
    (r"(sync\.\w+ <\w+>, )(\d+)", lambda m, _: f"{m[1]}{int(m[2]) ^ 1}"),
    (r"(?m)^.*pto\.(sync\.|syncall|tpush).*\n", lambda m, _: m[0] * 2),
    (
        r"(?m)^(.*pto\.t(?:store|load|adds).*\n)(.*pto\.(?:sync\.set|tfree).*\n)",
        lambda m, _: m[2] + m[1],
    ),
    (
        r"(?m)^(.*pto\.sync\.wait.*\n)(.*pto\.(?:tload|tstore|sync\.set).*\n)",
        lambda m, _: m[2] + m[1],
    ),
    (r"(?m)^(.*pto\.sync\.set.*\n)(.*pto\.sync\.wait.*\n)", lambda m, _: m[2] + m[1]),
    (r"(scf\.for \S+ = )%zero", lambda m, _: m[1] + "%one"),
    (r"arith\.constant (3072|256|2048|1024) : index", lambda m, _: "arith.constant 128 : index"),
)


def mutant(text, random):
    """With one signal or flush deleted, moved, repeated or renamed, or one bound changed."""
    choices = [
        (match.span(), change(match, random))
        for pattern, change in random.sample(_CHANGES, 2)
        for match in re.finditer(pattern, text)
    ]
    if not choices or random.random() < 0.3:
        lines = re.finditer(r"(?m)^.*\n", text)
        choices = [(each.span(), "") for each in lines if _SIGNALS.search(each[0])]
    (start, end), new = random.choice(choices or [((0, 0), "")])
    return text[:start] + new + text[end:]


def simulator_of(module, kernel):
    lowered = lower(module, chip_of(module, kernel.target))
    program = select_program(lowered.module)

    def run(n, blocks, seed=0, with_data=False):
        buffers = core_generator.buffers()
        launch = Launch({"n": n}, buffers, blocks, Schedule.HOSTILE, seed, with_data)
        return simulate(lowered, program, launch)

    return run


def launches(random):
    """Each number of blocks has its own count. The long one can overflow a counter."""
    return zip(random.sample((0, 1, 2, 3, 4, 4), 3) + [4], random.sample(BLOCKS, 4), strict=True)


def of_cores(findings):
    return [
        each for each in findings if each.code in {*ANSWERS, Code.POSSIBLE_RACE, Code.NOT_PROVED}
    ]


def compare_verdicts(text, kernel, random, counts, what):
    """What the simulator finds the checker finds, and each of its errors shows in a run."""
    module = parse_module(text, "random")
    findings, run = (
        of_cores(VerifySyncPass(kernel.target).run(module)),
        simulator_of(module, kernel),
    )
    if any(each.code is Code.NOT_PROVED for each in findings):
        counts[f"{what} not proved"] += 1
        return findings
    reported, found = {each.code for each in findings}, set()
    for launch in launches(random):
        for each in of_cores(run(*launch, random.randrange(1000)).findings):
            found.add(each.code)
            assert reported & ANSWERS[each.code], f"missed {each}\nwith {launch} in\n{text}"
    errors = [each for each in findings if each.severity is Severity.ERROR]
    for error in errors:
        assert error.witness, f"no witness for {error} in\n{text}"
        shown = run(*dict(error.witness.args)["n"], error.witness.blocks).findings
        assert error.code in {each.code for each in shown}, f"not shown: {error}\nin\n{text}"
    counts[what] += 1
    counts["witnesses replayed"] += len(errors)
    counts[f"{what} that the simulator faults"] += bool(found)
    counts[f"{what} with a warning for that"] += bool(found) and not errors
    counts[f"{what} with a warning and no fault in a run"] += bool(findings) and not (
        found or errors
    )
    return findings


def compare_results(text, kernel, random):
    run = simulator_of(parse_module(text, "random"), kernel)
    for n, blocks in launches(random):
        result, expected = run(n, blocks, random.randrange(1000), True), core_generator.buffers()
        assert not result.findings, f"{result.findings[0]}\nwith {n, blocks} in\n{text}"
        kernel.compute(expected, n, blocks)
        for name in core_generator.BUFFERS:
            np.testing.assert_array_equal(
                result.buffers[name], expected[name], f"{n, blocks}\n{text}"
            )


def examine_cores(seed, counts):
    random = Random(seed)
    generator = GENERATORS[seed % len(GENERATORS)]
    kernel = generator(random)
    module = parse_module(kernel.text, "random")
    try:
        AutoSyncPass(kernel.target).run(module)
    except FindingsError as refusal:
        errors = {each.code for each in refusal.findings if each.severity is Severity.ERROR}
        assert errors <= {Code.NOT_PROVED, Code.UNSUPPORTED}, f"{refusal}\nin\n{kernel.text}"
        counts["kernels beyond a limit of the inserter"] += 1
        return
    text = print_module(module)
    findings = compare_verdicts(text, kernel, random, counts, "kernels")
    if generator is core_generator.queues:
        assert all(each.severity is Severity.WARNING and not each.witness for each in findings), (
            text
        )
    if kernel.compute:
        assert not findings, f"{findings[0]}\nin\n{text}"
        compare_results(text, kernel, random)
    compare_verdicts(mutant(text, random), kernel, random, counts, "mutants")
