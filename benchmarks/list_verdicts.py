"""Checks the kernels of a list of public ones with `--verify-sync`, and counts the verdicts."""

import json
import os
import resource
import signal
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile

import click
from kernel_list import HCCL, Listed, read_list, shares
from public_kernels import Outcome, verdict_of

from ascendir.cli.opt import main as opt


def check(command: click.Command, folder: Path, arguments: Sequence[str], timeout: int) -> Outcome:
    """In a fork, which has the imports done. Its seconds are those of the CPU."""
    with TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        if (child := os.fork()) == 0:
            status = 3
            try:
                os.chdir(folder)
                os.dup2(output.fileno(), 2)
                resource.setrlimit(resource.RLIMIT_CPU, (timeout, timeout))
                command(arguments)
            except SystemExit as end:
                status = end.code if isinstance(end.code, int) else status
            finally:
                os._exit(status)
        _, ending, usage = os.wait4(child, 0)
        seconds, status = usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(ending)
        output.seek(0)
        if seconds > timeout or status == -signal.SIGKILL:
            return Outcome(None, f"{output.read()}error: over {timeout} s", seconds)
        return Outcome(status, output.read(), seconds)


def _word(outcome: Outcome) -> str:
    if outcome.status is None:
        return "out of time"
    return verdict_of(outcome)[0] if outcome.status < 2 else _refusal(outcome)


def _refusal(outcome: Outcome) -> str:
    codes = outcome.codes("error")
    return next((c for c in ("invalid-input", "unsupported", "not-proved") if c in codes), codes)


@click.command()
@click.argument("listing", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("checkouts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("filters", nargs=-1)
@click.option("--outputs", type=click.Path(path_type=Path), default="build/list-verdicts")
@click.option("--chip", default="a2")
@click.option("--timeout", default=60, help="CPU seconds for one kernel, with all its variants.")
@click.option("--jobs", "-j", default=1)
def main(
    listing: Path,
    checkouts: Path,
    filters: Sequence[str],
    outputs: Path,
    chip: str,
    timeout: int,
    jobs: int,
) -> None:
    """LISTING is a table of kernels, and CHECKOUTS holds their repositories side by side.

    A kernel has a verdict if each of its variants has one. Results are kept in --outputs, so a run
    resumes, and replay_witnesses.py reads them.
    """
    kernels = read_list(listing, checkouts, filters, chip)
    for module in ("frontend.loading", "passes.lowering.ascendc", "passes.transforms.verify_sync"):
        import_module(f"ascendir.{module}")
    outputs.mkdir(parents=True, exist_ok=True)

    def measure(kernel: Listed) -> Outcome:
        kept = outputs / f"{kernel.name.replace('/', '--')}.json"
        if not kept.exists():
            folder, arguments = kernel.call(checkouts.absolute())
            outcome = check(opt, folder, ["--verify-sync", *arguments], timeout)
            kept.write_text(json.dumps({"folder": str(folder), **asdict(outcome)}), "utf-8")
            click.echo(f"{outcome.seconds:6.1f} s  {_word(outcome):14}{kernel.name}")
        fields = json.loads(kept.read_text("utf-8"))
        return Outcome(fields["status"], fields["output"], fields["seconds"])

    with ThreadPoolExecutor(jobs) as pool:
        everything = dict(zip(kernels, pool.map(measure, kernels), strict=True))
    outcomes = {k: o for k, o in everything.items() if o.status != 2 or not HCCL.search(o.output)}
    judged = [each for each in outcomes.values() if each.status in (0, 1)]
    click.echo("\n".join(shares({k: o.status in (0, 1) for k, o in outcomes.items()})))
    click.echo(f"left out, since they need Hccl: {len(everything) - len(outcomes)}")
    words = Counter(map(_word, outcomes.values()))
    click.echo(", ".join(f"{count} {word}" for word, count in words.most_common()))
    doubtful = sum("possible-race" in each.codes("warning") for each in judged)
    click.echo(f"{doubtful} of the {len(judged)} with a verdict have a possible-race")
    click.echo(f"the median takes {median(o.seconds for o in outcomes.values()):.1f} CPU seconds")


if __name__ == "__main__":
    main()
