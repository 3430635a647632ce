"""Reads a request from TOML."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from ascendir.dialects.location import Position
from ascendir.dialects.target import CHIPS
from ascendir.passes.assumptions import Assumption, stated
from ascendir.passes.diagnostics import invalid_input
from ascendir.passes.options import DEFAULTS
from ascendir.project.overrides import read_toml
from ascendir.sim.launch.arrays import SUFFIXES
from ascendir.sim.launch.parameters import Schedule
from ascendir.sim.launch.request import (
    Expectation,
    Request,
    RequestError,
    one_of,
    refuse_unknown_keys,
    whole_number,
)
from ascendir.source_settings import SourceSettings
from ascendir.text import read_text

_VERSION = 1
_KEYS = ("version", "target", "entry", "blocks", "schedule", "seed", "assume", "args", "expect")
_SOURCE_KEYS = ("defines", "include_dirs", "includes", "tiling_key")
_ASSUMED = 'a list such as ["tail <= tile"]'


def read_launch(path: Path) -> Request:
    request = parse_launch(read_toml(path), path)
    text = read_text(str(path))
    placed = (_placed(each, text, str(path)) for each in request.build.assumptions)
    return replace(request, build=replace(request.build, assumptions=tuple(placed)))


def _placed(assumption: Assumption, text: str, file: str) -> Assumption:
    """The TOML parser keeps no positions."""
    quoted = re.search(f"[\"']{re.escape(assumption.text)}[\"']", text)
    before = text[: quoted.start() + 1] if quoted else ""
    column = len(before.rpartition("\n")[2]) + 1
    return assumption._replace(position=Position(file, before.count("\n") + 1, column))


def parse_launch(table: Mapping[str, Any], path: Path) -> Request:
    """`table` comes from the file at `path`, and the paths in it are relative to that file."""
    try:
        return _request(table, path.parent)
    except RequestError as error:
        raise invalid_input(f"in '{path}', {error}", None) from None


def _request(table: Mapping[str, Any], folder: Path) -> Request:
    if whole_number("version", table.get("version", _VERSION), 1) != _VERSION:
        raise RequestError(f"version {table['version']} is newer than {_VERSION}: upgrade Ascendir")
    refuse_unknown_keys(table, (*_KEYS, *_SOURCE_KEYS))
    return Request(
        args={
            name: folder / value if isinstance(value, str) and value.endswith(SUFFIXES) else value
            for name, value in _table(table, "args").items()
        },
        expect={
            name: _expectation(name, value, folder)
            for name, value in _table(table, "expect").items()
        },
        target=one_of("target", table["target"], list(CHIPS)) if "target" in table else None,
        entry=_texts(table, "entry", "a kernel's name or a list of names"),
        blocks=whole_number("blocks", table["blocks"], 1) if "blocks" in table else None,
        schedule=Schedule(one_of("schedule", table.get("schedule", Request.schedule), [*Schedule])),
        seed=whole_number("seed", table.get("seed", Request.seed), 0),
        build=replace(DEFAULTS, assumptions=tuple(map(stated, _texts(table, "assume", _ASSUMED)))),
        source=_source_settings(table, folder),
    )


def _table(outer: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    table: object = outer.get(key, {})
    if not isinstance(table, Mapping):
        raise RequestError(f"{key} must be a table: write [{key}], then a line for each NAME = ...")
    return cast(Mapping[str, Any], table)


def _source_settings(table: Mapping[str, Any], folder: Path) -> SourceSettings:
    include_dirs, includes = (
        tuple(str(folder / path) for path in _texts(table, key, "a path or a list of paths"))
        for key in ("include_dirs", "includes")
    )
    key = table.get("tiling_key")
    return SourceSettings(
        _texts(table, "defines", 'a list such as ["DTYPE_X=half"]'),
        include_dirs,
        includes,
        tiling_key=None if key is None else whole_number("tiling_key", key, 0),
    )


def _texts(table: Mapping[str, Any], key: str, expected: str) -> tuple[str, ...]:
    value: object = table.get(key, [])
    texts = cast(list[object], value) if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise RequestError(f"{key} must be {expected}, not {value!r}")
    return tuple(map(str, texts))


def _expectation(name: str, value: object, folder: Path) -> Expectation:
    table = cast(Mapping[str, object], value) if isinstance(value, Mapping) else {"file": value}
    refuse_unknown_keys(table, ("file", "rtol", "atol"))
    match table.get("file"), table.get("rtol"), table.get("atol"):
        case str(file), (int() | float() | None) as rtol, (int() | float() | None) as atol:
            return Expectation(folder / file, rtol, atol)
        case _:
            raise RequestError(
                f'expect.{name} must be "FILE", or {{ file = "FILE", rtol = 1e-3, atol = 1e-3 }}'
            )
