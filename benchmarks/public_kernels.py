"""Checks sixty public Ascend C kernels with `ascend-opt --verify-sync`, and times each check."""

import ast
import json
import re
import subprocess
import sys
import time
import tomllib
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

import click

_KERNELS = Path(__file__).with_suffix(".toml")
_FINDING = re.compile(r"\b(error|warning): .* \[([\w-]+)\]$", re.MULTILINE)


@dataclass(frozen=True)
class PublicKernel:
    """A source file and its build settings. Paths are relative to the folder of checkouts."""

    path: str
    bundle: str | None = None
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    includes: tuple[str, ...] = ()
    entry: str | None = None
    target: str | None = None

    def flags(self) -> list[str]:
        return [
            *(f"-D{define}" for define in self.defines),
            *(f"-I{folder}" for folder in self.include_dirs),
            *(f"--include={header}" for header in self.includes),
            *([f"--entry={self.entry}"] if self.entry else []),
            *([f"--target={self.target}"] if self.target else []),
        ]

    def unpack(self, checkouts: Path) -> None:
        """Writes the bundle's sources if they are absent. The bundle is parsed, never run."""
        if self.bundle is None:
            return
        files = {"kernel_src": self.path, "host_tiling_src": self.includes[0]}
        script = re.sub(r"(?m)^```\w*$", "", (checkouts / self.bundle).read_text("utf-8"))
        for statement in ast.parse(script).body:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant(str(text))) if name in files:
                    if not (checkouts / files[name]).exists():
                        (checkouts / files[name]).write_text(text, "utf-8")
                case _:
                    pass


@dataclass(frozen=True)
class Outcome:
    status: int | None
    """None if the command ran out of time."""
    output: str
    seconds: float

    def codes(self, severity: str) -> str:
        found = _FINDING.findall(self.output)
        return ", ".join(sorted({code for kind, code in found if kind == severity}))

    def first_error(self) -> str:
        lines = self.output.strip().splitlines() or [""]
        return next((line for line in lines if "error: " in line), lines[-1])


def public_kernels() -> dict[str, PublicKernel]:
    rows = tomllib.loads(_KERNELS.read_text("utf-8"))
    return {name: PublicKernel(**row) for name, row in rows.items()}


def call(command: str, arguments: list[str], folder: Path, timeout: float) -> Outcome:
    """Runs one of our commands as a user would, so the time includes Python's start."""
    start = time.perf_counter()
    try:
        done = subprocess.run(
            [Path(sys.executable).with_name(command), *arguments],
            input="module {}",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd=folder,
            encoding="utf-8",
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Outcome(None, f"still running after {timeout:g} s", timeout)
    return Outcome(done.returncode, done.stdout, time.perf_counter() - start)


def verdict_of(outcome: Outcome) -> tuple[str, str]:
    """One word, and the codes or the error behind it."""
    if outcome.status == 0:
        warnings = outcome.codes("warning")
        return "warning" if warnings else "clean", warnings
    # Python also exits with 1 when it cannot start the command, but then there is no finding.
    if outcome.status == 1 and (faults := outcome.codes("error")):
        return "fault", faults
    return "no verdict", outcome.first_error()


@click.command()
@click.argument("checkouts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("filters", nargs=-1)
@click.option(
    "--outputs",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each outcome here, and take those that are here already as done.",
)
@click.option("--timeout", default=60.0, help="Seconds for one kernel, by default 60.")
def main(checkouts: Path, filters: tuple[str, ...], outputs: Path | None, timeout: float) -> None:
    """Print the verdict on each kernel, or on those whose path holds one of the FILTERS.

    CHECKOUTS is a folder with the repositories that public_kernels.toml lists.
    """
    verdicts: Counter[str] = Counter()
    times: list[float] = []
    for name, kernel in public_kernels().items():
        if filters and not any(part in kernel.path for part in filters):
            continue
        kernel.unpack(checkouts)
        arguments = ["--verify-sync", kernel.path, *kernel.flags()]
        kept = outputs / f"{name}.json" if outputs else None
        if kept and kept.exists():
            outcome = Outcome(**json.loads(kept.read_text("utf-8")))
        else:
            outcome = call("ascend-opt", arguments, checkouts, timeout)
        verdict, detail = verdict_of(outcome)
        verdicts[verdict] += 1
        times.append(outcome.seconds)
        click.echo(f"{name[:28]:29}{outcome.seconds:6.2f} s  {verdict:11}{detail}".rstrip())
        if kept:
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(asdict(outcome)), "utf-8")
            log = f"$ ascend-opt {' '.join(arguments)}\n{outcome.output}"
            kept.with_suffix(".txt").write_text(log, "utf-8")
    if not times:
        raise click.UsageError("no kernel's path holds one of the filters")
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    click.echo(f"\n{len(times) - verdicts['no verdict']} of {len(times)} have a verdict: {counts}")
    empty = median(
        call("ascend-opt", ["--verify-sync"], checkouts, timeout).seconds for _ in range(3)
    )
    click.echo(
        f"median {median(times):.2f} s, {median(times) / empty:.1f} times"
        f" the {empty:.2f} s of an empty module; longest {max(times):.2f} s"
    )


if __name__ == "__main__":
    main()
