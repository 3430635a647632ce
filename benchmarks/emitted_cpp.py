"""Checks the C++ that a real `ptoas` emits from our output, whole and with one flag deleted."""

import json
import re
import subprocess
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

import click

import ascendir

_FLAG = re.compile(r"^ *(?:set|wait)_flag\(.*\n", re.MULTILINE)
_END_OF_HELPERS = re.compile(r"^(?:__global__ |extern \"C\" .*)?AICORE void", re.MULTILINE)


def _verdict(path: Path, text: str, target: str) -> str:
    try:
        findings = ascendir.load(path, text=text, target=target).check()
    except ascendir.FindingsError as error:
        return f"no verdict: {error.findings[0].message}"
    return min((str(each.severity) for each in findings), default="proved")


@dataclass(frozen=True)
class Bench:
    ptoas: Path
    folder: Path

    def measure(self, path: Path) -> dict[str, str]:
        kept = self.folder / "--".join(path.with_suffix(".json").parts[-3:])
        if not kept.exists():
            kept.write_text(json.dumps(self._verdicts(path, kept.with_suffix(".pto"))))
        return json.loads(kept.read_text())

    def _verdicts(self, path: Path, ir: Path) -> dict[str, str]:
        kernel, source = ascendir.load(path), ir.with_suffix(".cpp")
        kernel.apply("auto-sync")
        ir.write_text(kernel.text())
        target = "a5" if 'target_arch = "a5"' in kernel.text() else "a3"
        command = [self.ptoas, ir, f"--pto-arch={target}", "--pto-level=level3", "-o", source]
        if subprocess.run(command, capture_output=True).returncode:
            return {}
        text = source.read_text()
        verdicts = {
            "IR": _verdict(ir, kernel.text(), target),
            "C++": _verdict(source, text, target),
        }
        start = first.start() if (first := _END_OF_HELPERS.search(text)) else 0
        if verdicts["C++"] == "proved" and (flags := list(_FLAG.finditer(text, start))):
            flag = Random(path.name).choice(flags)
            verdicts["mutant"] = _verdict(source, text[: flag.start()] + text[flag.end() :], target)
        return verdicts


@click.command()
@click.argument("ptoas", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("inputs", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--every", type=click.IntRange(min=1), default=1, help="Take every Nth file.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), default=2)
@click.option("--cache", "folder", type=click.Path(path_type=Path), default="build/emitted-cpp")
def main(ptoas: Path, inputs: Path, every: int, jobs: int, folder: Path) -> None:
    """INPUTS is a folder of .pto files without sync. Results are kept in --cache, to resume."""
    folder.mkdir(parents=True, exist_ok=True)
    files = sorted(inputs.rglob("*.pto"))[::every]
    with ProcessPoolExecutor(jobs) as pool:
        results = list(pool.map(Bench(ptoas.absolute(), folder).measure, files))
    click.echo(f"PTOAS compiles {sum(map(bool, results))} of {len(files)}")
    for which in ("IR", "C++", "mutant"):
        words = Counter(each[which].partition(":")[0] for each in results if which in each)
        click.echo(f"{which}: {dict(words)}")
    for path, each in zip(files, results, strict=True):
        if each.get("C++") != each.get("IR") or each.get("mutant") == "proved":
            click.echo(f"{path.parent.name}/{path.name}: {each}")


if __name__ == "__main__":
    main()
