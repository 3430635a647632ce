"""Translates the kernels of a list of public ones, and ranks what stops the rest."""

import csv
import gc
import json
import os
import re
import shlex
import signal
import time
import tomllib
import traceback
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from importlib import import_module
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
from bundles import as_operator
from public_kernels import PublicKernel

from ascendir.cli.opt import main as opt
from ascendir.dialects.target import CHIPS
from ascendir.frontend import gaps, loading
from ascendir.passes.diagnostics import Finding, FindingsError, Status
from ascendir.passes.lowering import lower
from ascendir.passes.options import BuildOptions
from ascendir.project.layout import OperatorFolder
from ascendir.source_settings import SourceSettings
from ascendir.text import read_text

_LACKING = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_COMMON = ("common/include/kernel", "csrc/common/include/kernel", "conv/common/op_kernel")
_LARGE = re.compile(r"attention|attn|moe|matmul|gemm|gmm|mla|catlass/", re.IGNORECASE)
"""The attention, MoE and matmul kernels, by their paths."""
HCCL = re.compile(r"\bHccl", re.IGNORECASE)


@dataclass(frozen=True)
class Listed:
    repository: str
    path: str
    flags: str
    chip: str

    @property
    def name(self) -> str:
        return f"{self.repository}/{self.path}"

    def place(self, checkouts: Path) -> tuple[Path, str]:
        """The folder to run in, and the file. A `.txt` file is unpacked."""
        if not self.path.endswith(".txt"):
            return checkouts / self.repository, self.path
        folder = Path(self.name).with_suffix("")
        (checkouts / folder).mkdir(exist_ok=True)
        files = str(folder / "kernel.cpp"), str(folder / "tiling.h")
        PublicKernel(files[0], self.name, includes=files[1:]).unpack(checkouts)
        return checkouts / folder, "kernel.cpp"

    def call(self, checkouts: Path) -> tuple[Path, list[str]]:
        """The folder to run in, and the file with its flags."""
        folder, file = self.place(checkouts)
        flags = [] if self.flags == "-" else shlex.split(self.flags)
        return folder, [file, *flags, *shlex.split(_LACKING.get(Path(file).name, ""))]

    def in_project(self, checkouts: Path) -> tuple[Path, str] | None:
        """The folder to run in and the file, if that lies in an operator's folder."""
        root = checkouts / self.repository
        if self.path.endswith(".txt"):
            return (folder := as_operator(root / self.path)), str(
                next(folder.glob("op_kernel/*")).relative_to(folder)
            )
        return (root, self.path) if OperatorFolder.around(root / self.path) else None


@dataclass(frozen=True)
class Result:
    gaps: list[str]
    """The messages of all that stopped it."""
    output: str
    seconds: float
    """Of CPU time."""


def _stage(root: Path) -> None:
    """Links all `op_kernel` folders under `.stage`, where the vendor's build would copy them."""
    if (root / ".stage").exists():
        return
    (root / ".stage/_/_/_").mkdir(parents=True)
    folders = [path for path in root.rglob("op_kernel") if "tests" not in path.parts]
    links = [("inc", root / "common/inc/op_kernel"), *(("common", root / each) for each in _COMMON)]
    links += [
        (f.parent.name, f) for f in sorted(folders, key=lambda f: ("experimental" in f.parts, f))
    ]
    for name, folder in links:
        if folder.is_dir() and not (root / ".stage" / name).exists():
            (root / ".stage" / name).symlink_to(folder.absolute())


def read_list(
    listing: Path, checkouts: Path, filters: Sequence[str], chip: str = "a2"
) -> list[Listed]:
    """Its kernels for the chip, or those of them whose path holds one of the filters."""
    with listing.open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["chip"] == chip]
    kernels = [Listed(os.path.basename(r["repository"]), r["path"], r["flags"], chip) for r in rows]
    kernels = [each for each in kernels if not filters or any(f in each.name for f in filters)]
    for name in {each.repository for each in kernels if ".stage" in each.flags}:
        _stage(checkouts / name)
    return kernels


def _gaps(variants: int, arguments: Sequence[str], chip: str) -> list[Finding]:
    given = opt.make_context("ascend-opt", list(arguments)).params
    (path,) = given["files"]
    names = "defines include_dirs includes entry tiling_key".split()
    source = loading.SourceFile(
        path, read_text(path), SourceSettings(**{n: given[n] for n in names}), BuildOptions(chip)
    )
    choose = loading.choose_variants

    def choose_few(*args: Any, **keywords: Any) -> Any:
        chosen, needs = choose(*args, **keywords)
        return chosen[:: -(-len(chosen) // variants) if variants and chosen else 1], needs

    try:
        with patch.object(loading, "choose_variants", choose_few):
            found = lower(loading.load(source).translation.module, CHIPS[chip]).findings
    except FindingsError as error:
        found = error.findings
    return [each for each in found if each.status > Status.FAULT]


def _work(kernel: Listed, checkouts: Path, timeout: int, variants: int, answer: Connection) -> None:
    signal.setitimer(signal.ITIMER_PROF, timeout)
    gc.set_threshold(100_000, 100)  # As the commands do.
    folder, arguments = kernel.call(checkouts)
    os.chdir(folder)
    try:
        found = _gaps(variants, arguments, kernel.chip)
        lacking = list(dict.fromkeys(gap for each in found for gap in gaps.messages(each)))
        output = "\n".join(map(str, found))
    except Exception:
        lacking, output = ["crashed"], traceback.format_exc()
    output = f"in {folder}: {shlex.join(arguments)}\n{output}"
    answer.send(Result(lacking, output, time.process_time()))


def translate(kernel: Listed, checkouts: Path, timeout: int, variants: int) -> Result:
    """In a fork, which has the imports done."""
    ours, theirs = Pipe()
    child = get_context("fork").Process(
        target=_work, args=(kernel, checkouts, timeout, variants, theirs)
    )
    child.start()
    wait([ours, child.sentinel])
    result = ours.recv() if ours.poll() else Result([f"crashed, or over {timeout} s"], "", timeout)
    child.kill()
    child.join()
    return result


def shares(counted: Mapping[Listed, bool]) -> Iterator[str]:
    groups = {
        name: [k for k in counted if k.repository == name]
        for name in sorted({k.repository for k in counted})
    }
    groups["attention, MoE and matmul"] = [k for k in counted if _LARGE.search(k.name)]
    groups["all"] = list(counted)
    for name, kernels in groups.items():
        yield f"{name:28}{sum(map(counted.__getitem__, kernels)):4} of {len(kernels)}"


@click.command()
@click.argument("listing", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("checkouts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("filters", nargs=-1)
@click.option("--outputs", type=click.Path(path_type=Path), default="build/kernel-list")
@click.option("--retry", metavar="REGEX", help="Run again those with a gap that matches.")
@click.option("--chip", default="a2")
@click.option("--variants", default=0, help="Translate only this many of each kernel.")
@click.option("--timeout", default=120, help="CPU seconds for one kernel.")
@click.option("--jobs", "-j", default=1)
def main(
    listing: Path,
    checkouts: Path,
    filters: Sequence[str],
    outputs: Path,
    retry: str | None,
    chip: str,
    variants: int,
    timeout: int,
    jobs: int,
) -> None:
    """LISTING is a table of kernels, and CHECKOUTS holds their repositories side by side.

    A kernel is translated if all its variants are read and lowered. Results are kept in --outputs,
    so a run resumes.
    """
    kernels = read_list(listing, checkouts, filters, chip)
    import_module("ascendir.passes.lowering.ascendc")  # Once, and not in each fork.
    outputs.mkdir(parents=True, exist_ok=True)

    def measure(kernel: Listed) -> Result:
        kept = outputs / f"{kernel.name.replace('/', '--')}.json"
        result = Result(**json.loads(kept.read_text("utf-8"))) if kept.exists() else None
        if result is None or (retry and any(re.search(retry, gap) for gap in result.gaps)):
            result = translate(kernel, checkouts, timeout, variants)
            kept.write_text(json.dumps(asdict(result)), "utf-8")
            outcome = "; ".join(result.gaps)[:200] or "translated"
            click.echo(f"{result.seconds:6.1f} s {kernel.name}: {outcome}")
        return result

    with ThreadPoolExecutor(jobs) as pool:
        results = dict(zip(kernels, pool.map(measure, kernels), strict=True))
    ranked = Counter(gap for result in results.values() for gap in set(result.gaps))
    click.echo("\n".join(f"{count:4}  {gap[:150]}" for gap, count in ranked.most_common(60)))
    counted = {k: not r.gaps for k, r in results.items() if not HCCL.search(" ".join(r.gaps))}
    click.echo("\n".join(shares(counted)))
    click.echo(f"left out, since they need Hccl: {len(results) - len(counted)}")


if __name__ == "__main__":
    main()
