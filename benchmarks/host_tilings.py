"""Evaluates the tiling functions of the listed operators, and runs the vendor's tests of them."""

import csv
import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click
from bundles import as_operator
from tiling_tests import Outcome, Tests, tests_of

from ascendir.cli.workers import each_in_a_fork
from ascendir.discovery.operators import for_chip, on_each_chip
from ascendir.host.calls import Rejected
from ascendir.host.interp.values import Halt
from ascendir.operators.search import Search
from ascendir.operators.wishes import Given
from ascendir.project.layout import OperatorFolder

_MOST_COLUMNS = 3


def _evaluate(folder: Path, chip: str) -> list[Outcome]:
    """That of our own search, and then those of the tests."""
    os.chdir(folder)
    found = OperatorFolder(folder)
    try:
        operators = [for_chip(on_each_chip(found, name), chip) for name in found.operators]
    except Halt as halt:
        return [("not evaluated", f"{halt.position}: {halt.problem}")]
    if (operator := next(filter(None, operators), None)) is None:
        return [("not evaluated", "no operator is defined for this chip")]
    search = Search(operator, Given({}, {}, {}))
    if any(map(search.probe, operator.config.columns[:_MOST_COLUMNS])) or search.failure is None:
        first = "evaluated", ""
    else:
        cause = search.failure.cause
        first = (
            "refuses our shapes" if isinstance(cause, Rejected) else "not evaluated",
            f"{cause.position}: {cause}",
        )
    return [first, *(each for path in tests_of(operator) for each in Tests(operator, path).run())]


@click.command()
@click.argument("listing", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("checkouts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("filters", nargs=-1)
@click.option("--outputs", type=click.Path(path_type=Path), default="build/host-tilings")
@click.option("--jobs", "-j", default=1)
def main(listing: Path, checkouts: Path, filters: Sequence[str], outputs: Path, jobs: int) -> None:
    """LISTING is a table of kernels, and CHECKOUTS holds their repositories side by side.

    FILTERS are parts of paths. Results are kept in --outputs, so a run resumes.
    """
    with listing.open(encoding="utf-8") as table:
        rows = {
            f"{os.path.basename(r['repository'])}/{r['path']}": r["chip"]
            for r in csv.DictReader(table, delimiter="\t")
        }
    names = [n for n in rows if any(f in n for f in filters or ("LLM4AscendC", "ops-math"))]
    outputs.mkdir(parents=True, exist_ok=True)
    kept = {name: outputs / f"{name.replace('/', '--')}.json" for name in names}

    def measure(name: str) -> list[Outcome]:
        path = (checkouts / name).absolute()
        folder = (
            OperatorFolder(as_operator(path))
            if path.suffix == ".txt"
            else OperatorFolder.around(path)
        )
        return (
            _evaluate(folder.root, rows[name]) if folder else [("not evaluated", "it has no host")]
        )

    missing = [name for name in names if not kept[name].exists()]
    for name, found in zip(
        missing, each_in_a_fork(lambda n: measure(missing[n]), len(missing), jobs), strict=True
    ):
        kept[name].write_text(json.dumps(found or [("not evaluated", "it crashed")]), "utf-8")
    counts, tests = Counter[tuple[str, str]](), Counter[str]()
    for name in names:
        (word, reason), *tested = json.loads(kept[name].read_bytes())
        if word != "evaluated" and any(each.startswith("equal") for each, _ in tested):
            word = "evaluated on the shapes of its tests"
        counts[name.partition("/")[0], word] += 1
        tests.update(each for each, _ in tested)
        oddities = {w: text for w, text in tested if not w.startswith(("equal", "both"))}
        for label, text in (
            {} if word == "evaluated" else {word: reason}
        ).items() | oddities.items():
            click.echo(f"{Path(name).stem}: {label}: {text[:400]}")
    click.echo(
        "\n".join(
            f"{count:4}  {repository}: {word}"
            for (repository, word), count in sorted(counts.items())
        )
    )
    click.echo(f"tests: {', '.join(f'{count} {word}' for word, count in tests.most_common())}")


if __name__ == "__main__":
    main()
