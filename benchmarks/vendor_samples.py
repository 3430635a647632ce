"""Runs the vendor's Ascend C samples in the simulator, and compares them with their formulas."""

import json
import shlex
import signal
import time
import traceback
from collections import Counter
from pathlib import Path
from types import FrameType
from typing import NamedTuple

import click
import numpy as np
from vendor_launches import cube, library, matmul, memory, networks, registers, threads, vector
from vendor_launches.launch import Array, Launch, Output, Sample, Tolerance

import ascendir

_ROOT = "asc-devkit/examples/01_simd_cpp_api"
_GROUPS = {
    "copies and sync": memory.SAMPLES,
    "vector": vector.SAMPLES,
    "cube": cube.SAMPLES,
    "Matmul": matmul.SAMPLES,
    "library": (*networks.SAMPLES, *library.SAMPLES),
    "registers": registers.SAMPLES,
    "threads": threads.SAMPLES,
}
_FOR_A5 = ("registers", "threads")


class Result(NamedTuple):
    outcome: str
    """`match`, `mismatch`, `stopped` by a fault, `refused`, `timeout` or `crash`."""
    detail: str = ""
    findings: str = ""
    """The codes of what the run reported. They do not decide the outcome."""


class OutOfTime(BaseException):
    """No `Exception`, which the product would report as a bug of its own."""


def _interrupt(_: int, __: FrameType | None) -> None:
    raise OutOfTime


def _contents(buffer: Array | Output) -> Array:
    if not isinstance(buffer, Output):
        return buffer
    if buffer.before is not None:
        return buffer.before
    values = buffer.values
    return ~values if values.dtype.kind in "iu" else np.full_like(values, np.nan)


def _disagreement(actual: Array, output: Output, tolerance: Tolerance) -> tuple[str, bool]:
    """What differs, if anything, and whether the sample allows that many elements to."""
    stored = np.frombuffer(actual.tobytes(), output.values.dtype)
    both = [stored.reshape(output.values.shape), output.values]
    if output.is_unordered:
        both = [each[np.lexsort(each.T)] for each in both]
    got, wanted = (each.ravel()[: output.defined].astype(np.float64) for each in both)
    finite = np.where(np.isfinite(wanted), wanted, np.nan)
    bound = np.maximum(tolerance.absolute, tolerance.relative * np.abs(finite))
    # An integer that packs several values has no neighbours.
    is_near = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
    if stored.dtype.kind not in "iu":
        is_near |= np.abs(got - finite) <= bound
    wrong = np.flatnonzero(~is_near)
    if not wrong.size:
        return "", True
    first = f"[{wrong[0]}] is {got[wrong[0]]:.9g}, not {wanted[wrong[0]]:.9g}"
    return f"{wrong.size} of {got.size} differ: {first}", wrong.size <= tolerance.share * got.size


def _judge(run: ascendir.Run, launch: Launch) -> Result:
    codes = ", ".join(sorted({f"{each.severity} {each.code}" for each in run.findings}))
    if not run.finished:
        errors = (each for each in run.findings if each.severity is ascendir.Severity.ERROR)
        return Result("stopped", next(errors).message, codes)
    differences = {
        name: _disagreement(actual, buffer, buffer.tolerance or launch.tolerance)
        for (name, actual), buffer in zip(run.buffers.items(), launch.buffers, strict=False)
        if isinstance(buffer, Output)
    }
    assert len(differences) == sum(isinstance(each, Output) for each in launch.buffers) > 0
    detail = "; ".join(f"{name}: {text}" for name, (text, _) in differences.items() if text)
    is_match = all(is_allowed for _, is_allowed in differences.values())
    return Result("match" if is_match else "mismatch", detail, codes)


def _attempt(
    source: Path, target: str | None, defines: list[str], launch: Launch, folder: Path, seed: int
) -> Result:
    """Buffers go as bare bytes, as a sample's host gives them. The log can repeat the run."""
    args: dict[str, Path | int | float] = {**launch.scalars}
    for position, buffer in enumerate(launch.buffers):
        if buffer is not None:
            name = launch.names[position] if launch.names else str(position)
            args[name] = path = folder / f"{position}.bin"
            path.write_bytes(_contents(buffer).tobytes())
    entry = [launch.entry] if launch.entry else []
    command = ["ascend-run", str(source), "--schedule=hostile", f"--seed={seed}"]
    command += [f"--blocks={launch.blocks}", *(f"--entry={name}" for name in entry)]
    command += [*(f"-D{each}" for each in defines), *(f"--arg={k}={v}" for k, v in args.items())]
    command += [f"--target={target}"] if target else []
    log = [shlex.join(command)]
    try:
        run = ascendir.run(
            source,
            args,
            target=target,
            entry=entry,
            blocks=launch.blocks,
            schedule="hostile",
            seed=seed,
            defines=defines,
        )
        log += map(str, run.findings)
        return _judge(run, launch)
    except ascendir.FindingsError as error:
        log += map(str, error.findings)
        first = next(each for each in error.findings if each.severity is ascendir.Severity.ERROR)
        return Result("refused", f"{first.message} [{first.code}]")
    except OutOfTime:
        return Result("timeout")
    except Exception as error:
        log.append(traceback.format_exc())
        return Result("crash", repr(error))
    finally:
        (folder / "log.txt").write_text("\n".join(log) + "\n", "utf-8")


def _label(sample: Sample, scenario: int, target: str | None) -> str:
    """The chapter's number tells apart the samples of one name."""
    name = f"{sample.folder.lstrip('./')[:2]}_{Path(sample.folder).name}"
    if target:
        name = f"{target}_{'simt_' * sample.folder.startswith('..')}{name}"
    return f"{name}.{scenario}" if len(sample.scenarios) > 1 else name


@click.command()
@click.argument("checkouts", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("filters", nargs=-1)
@click.option(
    "--outputs",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep each launch's result and log here. A launch that has a result is not run again.",
)
@click.option("--retry", is_flag=True, help="Run again the launches that did not match.")
@click.option("--seed", default=0, help="For the inputs and the hostile schedule.")
@click.option("--timeout", default=120, help="CPU seconds for one launch, by default 120.")
def main(
    checkouts: Path, filters: tuple[str, ...], outputs: Path, retry: bool, seed: int, timeout: int
) -> None:
    """Run every sample, or those whose `group:path` holds one of the FILTERS.

    CHECKOUTS is a folder that holds asc-devkit, at the commit that public_kernels.toml names.
    A sample matches if, in each of its scenarios, the run ends and all outputs agree.
    """
    signal.signal(signal.SIGPROF, _interrupt)

    def result_of(sample: Sample, scenario: int, target: str | None) -> Result:
        folder = outputs.resolve() / _label(sample, scenario, target)
        saved = folder / "result.json"
        if saved.exists():
            result = Result(*json.loads(saved.read_text("utf-8")))
            if result.outcome == "match" or not retry:
                return result
        folder.mkdir(parents=True, exist_ok=True)
        launch = sample.launch(np.random.default_rng(seed), scenario)
        (source,) = (checkouts / _ROOT / sample.folder).resolve().glob(launch.source or "*.asc")
        signal.setitimer(signal.ITIMER_PROF, timeout)
        result = _attempt(source, target, sample.defines(scenario), launch, folder, seed)
        signal.setitimer(signal.ITIMER_PROF, 0)
        saved.write_text(json.dumps(result), "utf-8")
        if result.outcome == "match" and not result.findings:
            for path in folder.glob("*.bin"):
                path.unlink()
        return result

    totals: dict[str, Counter[str]] = {}
    for group, samples in _GROUPS.items():
        target = "a5" if group in _FOR_A5 else None
        for sample in samples:
            if filters and not any(part in f"{group}:{sample.folder}" for part in filters):
                continue
            results: list[Result] = []
            for scenario in sample.scenarios:
                start = time.process_time()
                results.append(result := result_of(sample, scenario, target))
                label = _label(sample, scenario, target)
                line = f"{label:44}{time.process_time() - start:5.1f} s  "
                said = " | ".join(filter(None, (result.detail, result.findings)))
                click.echo(f"{line}{result.outcome:9}{said}".rstrip())
            matches = [result.outcome == "match" for result in results]
            counts = {"samples": 1, "match": all(matches), "match by default": matches[0]}
            counts |= {"launches": len(matches), "launches match": sum(matches)}
            for name in (group, "all"):
                totals.setdefault(name, Counter()).update({k: int(v) for k, v in counts.items()})
    if not totals:
        raise click.UsageError("no sample has one of the filters in its path")
    click.echo()
    for name in (*_GROUPS, "all"):
        if name in totals:
            click.echo(f"{name}: {', '.join(f'{n} {what}' for what, n in totals[name].items())}")


if __name__ == "__main__":
    main()
