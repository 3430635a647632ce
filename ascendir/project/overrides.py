"""`ascendir.toml` and `compile_commands.json`: the files that state a build's settings outright."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from ascendir.dialects.location import Position
from ascendir.dialects.target import CHIPS
from ascendir.passes.diagnostics import invalid_input
from ascendir.project.files import folders_above, read_leniently, shown
from ascendir.text import read_text

SETTINGS_FILE = "ascendir.toml"
_DATABASES = ("compile_commands.json", "build/compile_commands.json")
_LISTS, _TABLES = ("defines", "include_dirs", "includes"), ("shape", "dtype", "attr")
_KEYS = ("version", "target", "cce_auto_sync", *_LISTS, *_TABLES)
_VALUED = {
    "-D": "defines",
    "-I": "include_dirs",
    "-isystem": "include_dirs",
    "-include": "includes",
}
_ARCHITECTURE = re.compile(
    r"--(?:npu-arch|cce-aicore-arch|npu-soc|cce-soc-version)=(?:dav-|ascend)(.*)", re.IGNORECASE
)
_CHIPS = {
    "2201": "a2",
    "c220": "a2",
    "910b": "a2",
    "910_93": "a3",
    "3510": "a5",
    "c310": "a5",
    "950": "a5",
}
_PLACE_IN_MESSAGE = re.compile(r" \(at line (\d+), column (\d+)\)$")


@dataclass
class Stated:
    """What one file, or one command in it, says."""

    place: Position
    target: str | None = None
    cce_auto_sync: bool | None = None
    defines: list[str] = field(default_factory=list[str])
    include_dirs: list[str] = field(default_factory=list[str])
    includes: list[str] = field(default_factory=list[str])
    shape: Mapping[str, str] = field(default_factory=dict[str, str])
    dtype: Mapping[str, str] = field(default_factory=dict[str, str])
    attr: Mapping[str, str] = field(default_factory=dict[str, str])


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(str(path)))
    except (ValueError, RecursionError) as error:
        place = _PLACE_IN_MESSAGE.search(str(error))
        position = Position(str(path), int(place[1]), int(place[2])) if place else None
        message = f"'{path}' is not valid TOML: {_PLACE_IN_MESSAGE.sub('', str(error))}"
        raise invalid_input(message, position) from None


def settings_files(source: Path) -> list[Stated]:
    """The nearest comes last, and so counts."""
    paths = (each / SETTINGS_FILE for each in folders_above(Path(os.path.abspath(source))))
    return [_settings_file(each) for each in paths if os.path.isfile(each)][::-1]


def _settings_file(path: Path) -> Stated:
    table, stated = read_toml(Path(shown(path))), Stated(Position(shown(path), 1, 1))
    lines = read_leniently(path).splitlines()
    for key, value in table.items():
        line = next(
            (n for n, text in enumerate(lines, 1) if re.match(rf"\W*{re.escape(key)}\b", text)), 1
        )
        if problem := _problem(key, value):
            raise invalid_input(
                problem, stated.place._replace(line=line), f"the keys are {', '.join(_KEYS)}"
            )
        if key in _TABLES:
            setattr(stated, key, {name: _as_flag(key, each) for name, each in value.items()})
        elif key in _LISTS[1:]:
            setattr(stated, key, [shown(path.parent / each) for each in value])
        elif key != "version":
            setattr(stated, key, value)
    return stated


def _problem(key: str, value: object) -> str | None:
    is_texts = isinstance(value, list) and all(
        isinstance(each, str) for each in cast(list[object], value)
    )
    wanted = {
        "version": (value == 1, "1"),
        "target": (isinstance(value, str) and value in CHIPS, f"one of {', '.join(CHIPS)}"),
        "cce_auto_sync": (isinstance(value, bool), "true or false"),
        **dict.fromkeys(_LISTS, (is_texts, "a list of strings")),
        **dict.fromkeys(_TABLES, (isinstance(value, dict), "a table, with a line for each NAME")),
    }
    if key not in wanted:
        return f"'{key}' is no setting"
    return None if wanted[key][0] else f"{key} must be {wanted[key][1]}"


def _as_flag(key: str, value: object) -> str:
    if key == "shape" and isinstance(value, list):
        return "x".join(map(str, cast(list[object], value))) or "scalar"
    return value if isinstance(value, str) else json.dumps(value, default=str)


def compile_commands(source: Path) -> list[Stated]:
    """One for each distinct command that compiles it."""
    source = Path(os.path.abspath(source))
    for path in (folder / name for folder in folders_above(source) for name in _DATABASES):
        if source.name in (text := read_leniently(path)):
            place = Position(shown(path), 1, 1)
            try:
                found = list(_commands_for(source, json.loads(text), path.parent, place))
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
                place = place._replace(
                    line=getattr(error, "lineno", 1), col=getattr(error, "colno", 1)
                )
                raise invalid_input(
                    f"this is no compilation database: {error}",
                    place,
                    "have the build write it again",
                ) from None
            if found:
                return [each for n, each in enumerate(found) if each not in found[:n]]
    return []


def _commands_for(
    source: Path, entries: Iterable[Any], folder: Path, place: Position
) -> Iterator[Stated]:
    for entry in entries:
        directory = folder / entry["directory"]
        if os.path.realpath(directory / entry["file"]) == os.path.realpath(source):
            yield of_flags(
                entry.get("arguments") or shlex.split(entry["command"]), directory, place
            )


def of_flags(words: Sequence[str], folder: Path, place: Position) -> Stated:
    """A compiler's. The macros of a chip or a core are left out: the front end defines those."""
    stated, rest = Stated(place), iter(words)
    for word in rest:
        if flag := next((each for each in _VALUED if word.startswith(each)), None):
            value = word.removeprefix(flag) or next(rest, "")
            if value and "${" not in value and not value.startswith("__"):
                getattr(stated, _VALUED[flag]).append(
                    value if flag == "-D" else shown(folder / value)
                )
        elif word.startswith("--cce-auto-sync") and word.partition("=")[0] == "--cce-auto-sync":
            stated.cce_auto_sync = not word.endswith("=off")
        elif chip := _ARCHITECTURE.fullmatch(word):
            stated.target = next(
                (ours for name, ours in _CHIPS.items() if chip[1].lower().startswith(name)), None
            )
    return stated
