"""The proof across cores on the corpus after `--auto-sync`: its verdicts and its time."""

import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import click
from corpus import launches, read
from xdsl.dialects.builtin import ModuleOp

from ascendir.passes.analysis.cores.team import teams_of
from ascendir.passes.diagnostics import Finding, Severity
from ascendir.passes.options import BuildOptions
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.passes.transforms.separately import build_each
from ascendir.passes.verify.checker import confirmed_findings
from ascendir.passes.verify.cores.checker import CoresCheck

_COUNTS = 2, 20, 2000, 60000


class Check(NamedTuple):
    findings: list[Finding]
    seconds_within: float
    seconds_across: float
    reads_its_number: bool


def _check(module: ModuleOp, blocks: int | None) -> Check:
    start = time.process_time()
    analyses = build_each(module, BuildOptions(blocks=blocks))[0].analyses
    for each in analyses:
        confirmed_findings(each)
    middle = time.process_time()
    teams = [CoresCheck(each) for each in teams_of(analyses)]
    findings = [each for team in teams for each in team.findings()]
    reads = not any(each.team.launch.is_one_block_by_default for each in teams)
    return Check(findings, middle - start, time.process_time() - middle, reads)


def _measure(inputs: Path, name: str) -> dict[str, Check]:
    import_module("z3")  # Its import is no part of a proof.
    module = read(inputs / name)
    AutoSyncPass().run(module)
    checks = {"launch": _check(module, launches()[name].get("blocks", 1))}
    checks["any"] = _check(module, None)
    # Only a kernel that is written for every count can be timed at each.
    is_general = not checks["any"].findings and checks["any"].reads_its_number
    return checks | {str(blocks): _check(module, blocks) for blocks in _COUNTS if is_general}


@click.command()
@click.argument("corpus", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--findings", "shown", default="", help="Print the findings for this count of blocks."
)
def main(corpus: Path, shown: str) -> None:
    """CORPUS holds the folder `input`."""
    with ProcessPoolExecutor() as pool:
        rows = list(pool.map(partial(_measure, corpus / "input"), launches()))
    click.echo("| Blocks | Proved | Warning | Error | Within cores | Across cores | Worst ratio |")
    for label in max(rows, key=len):
        checks = [each[label] for each in rows if label in each]
        severities = [{finding.severity for finding in each.findings} for each in checks]
        worst = Counter(Severity.ERROR if Severity.ERROR in s else bool(s) for s in severities)
        within = sum(each.seconds_within for each in checks)
        across = sum(each.seconds_across for each in checks)
        ratio = max(1 + each.seconds_across / each.seconds_within for each in checks)
        click.echo(
            f"| {label} | {worst[False]} | {worst[True]} | {worst[Severity.ERROR]} "
            f"| {within:.1f} s | {across:.1f} s | {ratio:.1f} |"
        )
    for finding in (each for row in rows if shown in row for each in row[shown].findings):
        click.echo(finding)


if __name__ == "__main__":
    main()
