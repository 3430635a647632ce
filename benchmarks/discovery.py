"""Checks the listed operators with no flag but the chip, against their verdicts with the flags."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import click
from kernel_list import Listed, read_list, shares


def _has_verdict(operator: Any) -> bool:
    gaps = ("unsupported", "invalid-input", "not-proved", "internal")
    return not any(f["severity"] == "error" and f["code"] in gaps for f in operator["findings"])


@click.command()
@click.argument("listing", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("checkouts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("filters", nargs=-1)
@click.option(
    "--with-flags",
    type=click.Path(exists=True, path_type=Path),
    default="build/list-verdicts",
    help="The outputs of list_verdicts.py.",
)
@click.option("--outputs", type=click.Path(path_type=Path), default="build/discovery")
@click.option("--timeout", default=300, help="CPU seconds for one operator, with all its builds.")
@click.option("--jobs", "-j", default=1)
def main(
    listing: Path,
    checkouts: Path,
    filters: Sequence[str],
    with_flags: Path,
    outputs: Path,
    timeout: int,
    jobs: int,
) -> None:
    """LISTING is a table of kernels, and CHECKOUTS holds their repositories side by side.

    It runs ascend-check on those that lie in an operator's folder and got a verdict with their
    flags. Results are kept in --outputs, so a run resumes.
    """
    outputs.mkdir(parents=True, exist_ok=True)

    def name(kernel: Listed) -> str:
        return f"{kernel.name.replace('/', '--')}.json"

    def measure(kernel: Listed) -> Any:
        if not (kept := outputs / name(kernel)).exists():
            folder, file = places[kernel]
            flags = ["--target=a2", "--json", f"--time-limit={timeout}"]
            command = [str(Path(sys.executable).with_name("ascend-check")), file, *flags]
            kept.write_bytes(subprocess.run(command, cwd=folder, capture_output=True).stdout)
        found = json.loads(kept.read_bytes() or "{}").get("operators", [])
        return (
            found[0]
            if found
            else {
                "verdict": "none",
                "launches": [],
                "findings": [{"severity": "error", "code": "internal"}],
            }
        )

    judged = (
        k
        for k in read_list(listing, checkouts, filters)
        if json.loads((with_flags / name(k)).read_bytes())["status"] in (0, 1)
    )
    places = {k: place for k in judged if (place := k.in_project(checkouts.absolute()))}
    with ThreadPoolExecutor(jobs) as pool:
        results = dict(zip(places, pool.map(measure, places), strict=True))
    click.echo(
        "\n".join(f"no verdict: {k.name}" for k, each in results.items() if not _has_verdict(each))
    )
    click.echo("\n".join(shares({k: _has_verdict(each) for k, each in results.items()})))
    click.echo(
        ", ".join(
            f"{n} {word}"
            for word, n in Counter(r["verdict"] for r in results.values()).most_common()
        )
    )
    click.echo(f"{sum(bool(each['launches']) for each in results.values())} were launched")


if __name__ == "__main__":
    main()
