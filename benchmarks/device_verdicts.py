"""Judges model-written operators whose results on a device are known. It needs torch and pyarrow.

The tasks' references and the operators' models are Python, and this runs them.
"""

import csv
import json
import os
import resource
import sys
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib import import_module
from math import prod
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import click
from bundles import as_operator, strings_of
from torch_binding import BadCall, Binding, torch

from ascendir.cli.workers import each_in_a_fork
from ascendir.host.types import type_named
from ascendir.operators.checking import Check
from ascendir.operators.running import operator_in, run_operator
from ascendir.operators.wishes import Wishes
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Severity, Status
from ascendir.passes.options import PipelineOptions
from ascendir.sim.launch.request import Request
from ascendir.source_settings import SourceSettings

_TABLE = "data/external/CUDA-Agent-Ops-6K/cuda_agent_ops_6k.parquet"
_SEED, _TOLERANCE = 1024, 1e-4
"""As in the runs on the device."""
_ELEMENTS = (1 << 22, 1 << 17, 1 << 13)
"""The most that the inputs may have, tried in turn until a run ends within the instructions."""
_INSTRUCTIONS = 100_000


@dataclass
class Result:
    errors: list[str] = field(default_factory=list[str])
    """The code of each, after `full` or `data` for the size that showed it."""
    gaps: list[str] = field(default_factory=list[str])
    is_compared: bool = False
    log: list[str] = field(default_factory=list[str])
    seconds: float = 0

    def add(self, stage: str, findings: Sequence[Finding]) -> None:
        self.log += [
            f"{stage}: {each}" for each in findings if each.severity is not Severity.REMARK
        ]
        self.errors += [f"{stage} {each.code}" for each in findings if each.status is Status.FAULT]
        self.gaps += [f"{stage} {each.code}" for each in findings if each.status > Status.FAULT]

    @property
    def verdict(self) -> str:
        return "flagged" if self.errors else "passed" if self.is_compared else "none"


class _TooLong(Exception):
    pass


class _Judge:
    def __init__(self, bundle: Path, reference: str) -> None:
        self.result, self._folder = Result(), as_operator(bundle)
        self._task: dict[str, Any] = {}
        self._model, self._reference = strings_of(bundle)["model_src"], reference

    def judge(self) -> None:
        try:
            self._operator = operator_in(str(self._folder), "a2", ())
        except FindingsError as error:
            return self.result.add("build", error.findings)
        library: Any = Binding(self._folder / "binding.cpp", self._execute)
        exec(self._reference, self._task)
        with patch.dict(
            sys.modules, {"torch_npu": ModuleType("torch_npu"), "custom_ops_lib": library}
        ):
            exec(self._model, self._task)
        with torch.device("meta"), torch.no_grad():
            full = self._task["get_inputs"]()
            with suppress(NotImplementedError, RuntimeError):  # It may need values.
                self._task["ModelNew"](*self._task["get_init_inputs"]())(*full)
        shapes = [tuple(each.shape) for each in full if isinstance(each, torch.Tensor)]
        for lengths in () if self.result.errors else _smaller(shapes):
            with suppress(_TooLong):
                return self._compare(lengths)

    def _check(self, wishes: Wishes) -> list[Finding]:
        check = Check(str(self._folder), PipelineOptions("a2"), SourceSettings(), wishes, True)
        check.run()
        return [each for report in check.reports for each in report.findings]

    def _execute(self, passed: list[Any]) -> None:
        parameters, attributes = (
            self._operator.config.parameters,
            self._operator.definition.attributes,
        )
        count = sum(not each.is_output for each in parameters)
        tensors = dict(enumerate([*passed[:count], *passed[count + len(attributes) :]]))
        tensors = {str(n): each for n, each in tensors.items() if each is not None}
        wishes = Wishes(
            {n: tuple(each.shape) for n, each in tensors.items()},
            {
                n: str(type_named(str(each.dtype).removeprefix("torch.")))
                for n, each in tensors.items()
            },
            {each.name: value for each, value in zip(attributes, passed[count:], strict=False)},
        )
        if any(each.is_meta for each in tensors.values()):
            return self.result.add("full", self._check(wishes))
        filled = {
            n: each
            for n, each in tensors.items()
            if int(n) < count or not getattr(each, "is_blank", False)
        }
        request = Request(
            {n: each.contiguous().numpy().copy() for n, each in filled.items()},
            target="a2",
            max_instructions=_INSTRUCTIONS,
        )
        run = run_operator(str(self._folder), request, wishes)
        if any(each.code == Code.TRIP_LIMIT for each in run.findings):
            raise _TooLong
        self.result.add("data", run.findings)
        for n, tensor in tensors.items() if run.finished else ():
            if int(n) >= count:
                tensor.copy_(torch.from_numpy(run.buffers[parameters[int(n)].name]))

    def _compare(self, lengths: Mapping[int, int]) -> None:
        def made(name: str) -> Any:
            torch.manual_seed(_SEED)
            return self._task[name](*self._task["get_init_inputs"]())

        makers = {n: _shrunk(getattr(torch, n), lengths) for n in ("rand", "randn", "randint")}
        with torch.no_grad(), patch.dict(vars(torch), makers):
            inputs = self._task["get_inputs"]()
        self.result.log.append(f"shapes: {[tuple(e.shape) for e in inputs if hasattr(e, 'shape')]}")
        with torch.no_grad():
            try:
                expected = made("Model")(*inputs)
            except (RuntimeError, ValueError) as error:
                self.result.log.append(f"the reference does not take them: {error}")
                raise _TooLong from None
            actual = made("ModelNew")(*inputs)
        self.result.is_compared = not self.result.gaps
        if self.result.is_compared and not self.result.errors:
            same = actual.shape == expected.shape and torch.allclose(
                expected.float(), actual.float(), _TOLERANCE, _TOLERANCE
            )
            self.result.errors += [] if same else ["data mismatch"]
            if actual.shape == expected.shape:
                self.result.log.append(
                    f"largest error: {float((actual.float() - expected.float()).abs().max()):.3g}"
                )


def _smaller(shapes: Sequence[tuple[int, ...]]) -> Iterator[dict[int, int]]:
    """What to put in place of each length. The batch shrinks first, and then the longest axis."""
    lengths, seen = {n: n for shape in shapes for n in shape}, list[dict[int, int]]()
    for most in _ELEMENTS:
        while max(prod(lengths[n] for n in shape) for shape in shapes) > most:
            batch = shapes[0][0]
            n = (
                batch
                if lengths[batch] > 1 and shapes[0].count(batch) == 1
                else max(lengths, key=lengths.__getitem__)
            )
            lengths[n] = -(-lengths[n] // 2)
        if lengths not in seen:
            seen.append(dict(lengths))
            yield seen[-1]


def _shrunk(make: Callable[..., Any], lengths: Mapping[int, int]) -> Callable[..., Any]:
    def smaller(*args: Any, **keywords: Any) -> Any:
        with torch.device("meta"):
            shape = [lengths.get(n, n) for n in make(*args, **keywords).shape]
        bounds = (
            [each for each in args if isinstance(each, int)] if make.__name__ == "randint" else []
        )
        return make(*bounds, **keywords | {"size": shape})

    return smaller


def _measure(bundle: Path, reference: str, timeout: int) -> Result:
    resource.setrlimit(resource.RLIMIT_CPU, (timeout, timeout))
    os.chdir(bundle.parent)
    judge = _Judge(Path(bundle.name), reference)
    try:
        judge.judge()
    except FindingsError as error:
        judge.result.add("data", error.findings)
    except BadCall as error:
        judge.result.gaps.append("binding")
        judge.result.log.append(str(error))
    except Exception:
        judge.result.gaps.append("harness")
        judge.result.log.append(traceback.format_exc(limit=-3))
    judge.result.seconds = time.process_time()
    return judge.result


@click.command()
@click.argument("listing", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("checkout", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("filters", nargs=-1)
@click.option("--outputs", type=click.Path(path_type=Path), default="build/device-verdicts")
@click.option("--timeout", default=120, help="CPU seconds for one operator.")
@click.option("--jobs", "-j", default=1)
def main(
    listing: Path, checkout: Path, filters: Sequence[str], outputs: Path, timeout: int, jobs: int
) -> None:
    """LISTING has each operator's result on the device. Ours are kept in --outputs, to resume."""
    with listing.open(encoding="utf-8") as table:
        rows = [
            r
            for r in csv.DictReader(table, delimiter="\t")
            if not filters or any(f in r["path"] for f in filters)
        ]
    tasks = import_module("pyarrow.parquet").read_table(checkout / _TABLE)["code"]
    torch.set_num_threads(1)
    for module in ("passes.lowering.ascendc", "passes.transforms.verify_sync", "source_kernel"):
        import_module(f"ascendir.{module}")
    outputs.mkdir(parents=True, exist_ok=True)

    def kept(row: Mapping[str, str]) -> Path:
        return outputs / f"{row['path'].replace('/', '--')}.json"

    def measure(row: Mapping[str, str]) -> Result:
        own = checkout / f"vendor/mkb/reference/{row['category']}/{row['op']}.py"
        reference = (
            own.read_text("utf-8")
            if row["suite"] == "mkb"
            else tasks[int(row["op"].split("_")[1])].as_py()
        )
        return _measure((checkout / row["path"]).absolute(), reference, timeout)

    missing = [each for each in rows if not kept(each).exists()]
    for row, result in zip(
        missing, each_in_a_fork(lambda n: measure(missing[n]), len(missing), jobs), strict=True
    ):
        result = result or Result(gaps=["out of time"], seconds=timeout)
        kept(row).write_text(json.dumps(asdict(result)), "utf-8")
        name, codes = "/".join(row["path"].split("/")[-3:]), sorted({*result.errors, *result.gaps})
        click.echo(
            f"{result.seconds:5.0f} s {row['device_result']:10}{result.verdict:8}{name} {codes}"
        )
    table = defaultdict[tuple[str, str], Counter[str]](Counter)
    for row in rows:
        result = Result(**json.loads(kept(row).read_text("utf-8")))
        table[row["device_result"], result.verdict][[*result.errors, *result.gaps, ""][0]] += 1
    for (device, verdict), causes in sorted(table.items()):
        listed = ", ".join(f"{count} {cause}" for cause, count in causes.most_common() if cause)
        click.echo(f"{device:10}{verdict:8}{causes.total():4}  {listed}")


if __name__ == "__main__":
    main()
