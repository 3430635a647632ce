"""Judges a litmus test of PTO's memory ordering with the checker and with the hostile schedule.

Each VARIANT is a list of tags joined by `+`. A line that ends in `// if a, b` is kept only with one
of those tags. The tag `a5` also chooses that chip, and `auto` runs the inserter first.

%ones and %twos hold what they say, row i of %rows holds i + 1, and other buffers hold zeros. An
outcome is what %y holds at the end, with repeats left out. All that any seed gives are printed.
"""

import re
from itertools import groupby
from pathlib import Path

import click
import numpy as np

from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering import chip_of, lower
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.engine import simulate
from ascendir.sim.launch.parameters import Launch, Schedule, select_program
from ascendir.text import parse_module

SEEDS = 50
ROW = 64


def with_tags(text, tags):
    def kept(match):
        return match[0] if tags & set(match[1].split(", ")) else ""

    return re.sub(r"^.*\S +// if (.*)$", kept, text, flags=re.MULTILINE)


def fill_of(parameter):
    def fill(count):
        contents = {"ones": 1, "twos": 2, "rows": 1 + np.arange(count) // ROW}
        return np.full(count, contents.get(parameter.name, 0), dtype_of(parameter.type))

    return fill


def outcome_of(run, ranked_op):
    if not run.finished:
        return "stuck"
    outcome = "y=" + ",".join(f"{value:g}" for value, _ in groupby(run.buffers["y"].flat))
    ends = [span.end for span in run.spans if span.source.name == ranked_op]
    return f"{outcome} first={1 + np.argmin(ends)}" if ends else outcome


def verdict_of(findings):
    return (
        " ".join(sorted({each.code for each in findings} - {Code.PROVED, Code.ASSUMPTION}))
        or "clean"
    )


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.argument("variants", nargs=-1, required=True)
@click.option("--blocks", default=1)
@click.option("--first", help="Add to each outcome which of the ops of this name finished first.")
def main(path, variants, blocks, first):
    for variant in variants:
        tags = set(variant.split("+"))
        module = parse_module(with_tags(path.read_text(), tags), str(path))
        target = "a5" if "a5" in tags else "a3"
        if "auto" in tags:
            AutoSyncPass(target).run(module)
        checked = VerifySyncPass(target, blocks=blocks).run(module)
        lowered = lower(module, chip_of(module, target))
        program = select_program(lowered.module)
        buffers = {name: fill_of(each) for name, each in program.parameters.items()}
        verdicts, outcomes = set(), set()
        for seed in range(SEEDS):
            launch = Launch({}, buffers, blocks, Schedule.HOSTILE, seed, with_timeline=bool(first))
            run = simulate(lowered, program, launch)
            verdicts.add(verdict_of(run.findings))
            outcomes.add(outcome_of(run, first))
        click.echo(
            f"{variant}: checker {verdict_of(checked)}; simulator {' | '.join(sorted(verdicts))}; "
            f"{' | '.join(sorted(outcomes))}"
        )


if __name__ == "__main__":
    main()
