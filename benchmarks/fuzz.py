"""Feeds mutated kernels to the commands, in this process, and counts crashes and hangs."""

import gc
import re
import resource
import signal
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from types import FrameType
from typing import NamedTuple, NoReturn

import click
from click.testing import CliRunner
from fuzz_mutations import Mutator
from fuzz_seeds import MAX_CHARACTERS, ROOT, read_seeds

from ascendir.cli.opt import main as ascend_opt
from ascendir.cli.run import main as ascend_run
from ascendir.text.reader import encode

HANG_SECONDS = 10
"""Of processor time, so that a busy machine makes no hang."""
_MEMORY_BYTES = 3 << 30
_RUN = "--max-trips=300"
_FLAGS = (
    *["--auto-sync", "--verify-sync", _RUN] * 3,
    *("--auto-buffer", "--auto-buffer", "--resync", "--prune-sync", "--lower"),
)
_MISSING_ARGUMENT = re.compile(r"--arg '?([^\s=']+)=VALUE")


class Outcome(NamedTuple):
    language: str
    text: str
    arguments: Sequence[str]
    status: int | None
    failure: str | None
    """What went wrong and where in our code, which is the same for failures of one kind."""


class _Hang(BaseException):
    """No handler of the commands may take it for an error of their own."""


def _interrupt(number: int, frame: FrameType | None) -> NoReturn:
    raise _Hang


def _place(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-2 if isinstance(error, _Hang) else -1]
    return f"{Path(frame.filename).name}:{frame.name}"


def _call(arguments: Sequence[str], path: Path) -> tuple[int | None, str, str]:
    """The exit status, or None for a hang or a traceback, and the two output streams."""
    command = ascend_run if _RUN in arguments else ascend_opt
    previous = signal.signal(signal.SIGPROF, _interrupt)
    # It repeats, since an exception in one of clang's callbacks is dropped.
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS, 1)
    try:
        result = CliRunner().invoke(command, [*arguments, str(path)], catch_exceptions=False)
        return result.exit_code, result.stdout, result.stderr
    except _Hang as hang:
        return None, "", f"hang in {_place(hang)}"
    except Exception as error:
        return None, "", f"traceback: {type(error).__name__} in {_place(error)}"
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
        gc.unfreeze()  # The commands expect the process to end with them.


def _failure(status: int | None, errors: str) -> str | None:
    if "clang crashed" in errors:
        return "clang crashed or was stopped, which ended this file only"
    if "Exception ignored" in errors:
        return "an exception was printed and dropped"
    if status is None or status in (0, 1, 2):
        return errors if status is None else None
    if crash := re.search(r" with (\w+):.*Ascendir, at (.+?): ", errors, re.DOTALL):
        return f"exit {status}: {crash[1]} at {crash[2]}"
    return f"exit {status}: " + re.sub(r"[@%]\w+|\d+", "_", errors.partition("error: ")[2][:80])


class Fuzzer:
    def __init__(self, folders: Iterable[Path], scratch: Path, only: str | None = None) -> None:
        self._scratch = scratch
        self._seeds = read_seeds(folders)
        # Few kernels are written in `aicore`, so some are lowered from the other dialects.
        sources = [text for name in ("pto", "ascendc") for text in self._seeds[name][::3]]
        sources = sources if only in (None, "aicore") else []
        lowered = (_call(["--lower"], self._file("aicore", text))[1] for text in sources)
        small = (text for text in lowered if 0 < len(text) <= MAX_CHARACTERS)
        self._seeds.setdefault("aicore", []).extend(small)
        self._seeds = {only: self._seeds[only]} if only else self._seeds
        self._mutators = {language: Mutator(texts) for language, texts in self._seeds.items()}

    def outcomes(self, seed: int, numbers: Iterable[int]) -> Iterator[Outcome]:
        """Each depends only on the seed, its number and the kernels to start from."""
        for number in numbers:
            if number % 200 == 199:
                gc.collect()  # Each command's `gc.freeze` keeps a full collection from coming due.
            random = Random(f"{seed}/{number}")
            language = random.choice(list(self._seeds))
            text = self._mutators[language].mutate(random.choice(self._seeds[language]), random)
            yield self._try(language, text, random)

    def _file(self, language: str, text: str) -> Path:
        path = self._scratch / f"kernel{_suffix(language)}"
        path.write_bytes(encode(text))
        return path

    def _try(self, language: str, text: str, random: Random) -> Outcome:
        path, arguments = self._file(language, text), [random.choice(_FLAGS)]
        if random.random() < 0.15:
            arguments.append(f"--target={random.choice(('a2', 'a3', 'a5'))}")
        if _RUN in arguments:
            arguments.append(f"--schedule={random.choice(('timed', 'hostile', 'in-order'))}")
        status, _, errors = _call(arguments, path)
        if _RUN in arguments and (names := _MISSING_ARGUMENT.findall(errors)):
            arguments += [f"--arg={name}={random.choice((0, 1, 1, 2, 3, 64))}" for name in names]
            status, _, errors = _call(arguments, path)
        return Outcome(language, text, arguments, status, _failure(status, errors))


def _suffix(language: str) -> str:
    return ".cpp" if language == "C++" else ".mlir"


@click.command()
@click.argument("folders", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--count", default=1000, help="How many inputs to make, by default 1000.")
@click.option("--seed", default=0, help="Chooses the inputs.")
@click.option("--keep", type=click.Path(path_type=Path), help="Save failing inputs in this folder.")
@click.option("--only", type=click.Choice(["C++", "pto", "ascendc", "aicore"]))
def main(
    folders: tuple[Path, ...], count: int, seed: int, keep: Path | None, only: str | None
) -> None:
    """Mutate the kernels in examples/, test/ and FOLDERS. Exit with 1 if any input fails."""
    # A runaway allocation then fails in this process, and spares the machine.
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    statuses: Counter[tuple[str, int | None]] = Counter()
    failures: Counter[str] = Counter()
    with TemporaryDirectory() as scratch:
        fuzzer = Fuzzer([ROOT / "examples", ROOT / "test", *folders], Path(scratch), only)
        for number, outcome in enumerate(fuzzer.outcomes(seed, range(count))):
            statuses[outcome.language, outcome.status] += 1
            if outcome.failure is None:
                continue
            failures[outcome.failure] += 1
            name = f"{seed}-{number}{_suffix(outcome.language)}"
            click.echo(f"{name} {' '.join(outcome.arguments)} | {outcome.failure}")
            if keep:
                keep.mkdir(parents=True, exist_ok=True)
                (keep / name).write_bytes(encode(outcome.text))
    for language in sorted({language for language, _ in statuses}):
        counts = ", ".join(f"{statuses[language, status]} exit {status}" for status in range(3))
        click.echo(f"{language}: {counts}")
    click.echo(f"{failures.total()} of {count} inputs failed, in {len(failures)} ways")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
