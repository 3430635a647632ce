"""A command line of `ptoas`, read as LLVM's option parser reads it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from ascendir.dialects.target import CHIPS

STANDARD_INPUT = "-"

_INSERTERS = """enable-insert-sync enable-graph-sync-solver enable-inject-barrier-all-sync
    enable-bufid_sync""".split()
_QUERIES = "version h help help-hidden help-list help-list-hidden".split()
_WITH_VALUE = """o pto-arch pto-level pto-backend plan-memory-impl graph-sync-solver-event-id-max
    cann-output-version pto-seam-ir-file vpto-scheduler vpto-lowering-strategy vpto-fix-vfsimt-size
    bisheng-vf-auto-sync mlir-print-ir-tree-dir mlir-print-ir-before mlir-print-ir-after""".split()
_LEVELS = ("level1", "level2", "level3")
_IR_SUFFIXES = (".pto", ".mlir")
_MAX_RESPONSE_DEPTH = 8


@dataclass
class Call:
    input: str = STANDARD_INPUT
    target: str | None = None
    others: list[str] = field(default_factory=list[str])
    """What passes through as it was written."""
    is_query: bool = False
    """Whether it only asks for the version or for help."""

    def at_level_3(self, kernel: Path) -> list[str]:
        # PTOAS lets the flag override the module's chip only if it has two dashes.
        target = [f"--pto-arch={self.target}"] if self.target else []
        return [str(kernel), *self.others, *target, "--pto-level=level3"]


def read_call(args: Sequence[str]) -> Call:
    call, bare = Call(), list[int]()
    words = _with_response_files(args)
    for word in words:
        if word == "--" or word == STANDARD_INPUT or not word.startswith("-"):
            for each in words if word == "--" else (word,):
                bare.append(len(call.others))
                call.others.append(each)
            continue
        name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
        written = [word]
        if name in _WITH_VALUE and not equals:
            if (value := next(words, None)) is None:
                raise click.UsageError(f"{word} needs a value")
            written.append(value)
        call.is_query |= name in _QUERIES
        if name == "pto-arch":
            call.target = _one_of(tuple(CHIPS), value, name)
        elif name == "pto-level":
            _one_of(_LEVELS, value, name)
        elif name not in _INSERTERS:
            call.others += written
    if bare and not call.is_query:
        call.input = call.others.pop(_place_of_input(call.others, bare))
    return call


def _place_of_input(words: Sequence[str], bare: Sequence[int]) -> int:
    """A word without a dash may also be the value of an option that we do not know."""
    places = bare if len(bare) == 1 else [i for i in bare if words[i].endswith(_IR_SUFFIXES)]
    if len(places) != 1:
        listed = ", ".join(f"'{words[index]}'" for index in bare)
        raise click.UsageError(
            f"cannot tell which of {listed} is the input: give one, and write options as NAME=VALUE"
        )
    return places[0]


def _one_of(choices: Sequence[str], value: str, option: str) -> str:
    if value.lower() not in choices:
        raise click.UsageError(f"--{option} takes one of {', '.join(choices)}, not '{value}'")
    return value.lower()


def _with_response_files(args: Sequence[str], depth: int = 0) -> Iterator[str]:
    """`@FILE` stands for the words in the file, if there is such a file."""
    for word in args:
        if not (word.startswith("@") and Path(word[1:]).is_file()):
            yield word
            continue
        if depth == _MAX_RESPONSE_DEPTH:
            raise click.UsageError(f"'{word}' names response files without end")
        try:
            inner = shlex.split(Path(word[1:]).read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise click.UsageError(f"cannot read '{word}': {error}") from None
        yield from _with_response_files(inner, depth + 1)
