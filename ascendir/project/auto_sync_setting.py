"""BiSheng's auto-sync setting for a source, from the build files above it.

The vendor's scripts turn it on unless something turns it off, so one `off` that may apply decides.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.passes.options import BuildOptions
from ascendir.project.build_files import BuildFiles, by_keyword, units_of
from ascendir.project.cmake import Command
from ascendir.project.files import read_leniently
from ascendir.source_settings import is_source

_Options = TypeVar("_Options", bound=BuildOptions)

_FLAG = re.compile(r"--cce-auto-sync(?:=(on|off|\$)|(?![-=\w]))")
_SCRIPTS = ("Makefile", "build.sh", "run.sh")
_INERT = ("message", "if", "elseif", "foreach", "option")


class _Setting(NamedTuple):
    is_on: bool
    place: str
    units: Sequence[str] = ()
    """The chips that it is for. None stands for all."""
    is_sure: bool = True
    """False where it may be about another source, or rests on a condition or a variable."""
    is_for_another_file: bool = False
    """On its chips, the operator is built from another file."""


def with_build_setting(options: _Options, path: str) -> _Options:
    """The options with `cce_auto_sync` from the build of this file, unless it is given."""
    if options.cce_auto_sync is not None or not is_source(path):
        return options
    files, units = BuildFiles(path), units_of(options.target)
    every = list(_settings(files, str if os.path.isabs(path) else os.path.relpath))
    settings = [each for each in every if not each.units or any(map(units.match, each.units))]
    on = next((each for each in settings if each.is_on and each.is_sure), None)
    offs = sorted((each for each in settings if not each.is_on), key=lambda each: not each.is_sure)
    elsewhere = [each for each in every if not each.is_on and not each.is_for_another_file]
    if offs and on:
        reason = f"{offs[0].place} and {on.place} disagree on it, so it is taken as off"
    elif offs and offs[0].is_sure:
        reason = f"{offs[0].place} turns it off"
    elif offs:
        reason = f"{offs[0].place} may turn it off for this file, so it is taken as off"
    elif on:
        return replace(options, cce_auto_sync=True, auto_sync_reason=f"{on.place} turns it on")
    elif elsewhere and options.target is None and not units.search(files.definition):
        chips = ", ".join(elsewhere[0].units)
        reason = f"{elsewhere[0].place} turns it off for {chips}, and no --target is given"
    else:
        return options
    return replace(options, cce_auto_sync=False, auto_sync_reason=reason)


def naming_the_build(findings: Iterable[Finding], options: BuildOptions) -> list[Finding]:
    """Those that the other setting might not draw say which file chose this one."""
    codes = (Code.NON_INLINE,) if options.has_auto_sync else (Code.RACE, Code.POSSIBLE_RACE)
    note = Note(options.auto_sync_origin)
    return [
        replace(each, notes=(*each.notes, note))
        if options.auto_sync_reason and each.code in codes and note not in each.notes
        else each
        for each in findings
    ]


def _settings(files: BuildFiles, name: Callable[[Path], str]) -> Iterator[_Setting]:
    for folder, command in files.commands:
        yield from _of_command(files, command, folder, f"{name(command.file)}:{command.line}")
    for path, entries in files.configs():
        try:
            yield from (each for entry in entries or () for each in _of_entry(entry, name(path)))
        except TypeError:
            entries = None
        if entries is None:
            yield _Setting(False, f"{name(path)}, which is malformed,", is_sure=False)
    for path in (files.source.parent / each for each in _SCRIPTS):
        for number, line in enumerate(read_leniently(path).splitlines(), 1):
            if False in _values([line.partition("#")[0]]):
                yield _Setting(False, f"{name(path)}:{number}", is_sure=False)


def _of_command(
    files: BuildFiles, command: Command, folder: Path, place: str
) -> Iterator[_Setting]:
    name, arguments = command.name, command.arguments
    values, parts = _values(arguments), by_keyword(arguments)
    if name == "add_kernel_sources":
        words = (each.lower() for each in parts.get("AUTO_SYNC", ()))
        values += [{"true": True, "on": True, "false": False}.get(each) for each in words]
    if not values or name in _INERT:
        return
    units = [*parts.get("COMPUTE_UNIT", ()), *parts.get("COMPUTE_UNITS", ())]
    has_unknown_units = any("$" in each for each in units)
    applies = files.is_meant(command, folder)
    is_sure = bool(applies) and not has_unknown_units
    entry = parts.get("KERNEL_SRC", [""])[0].removesuffix(".cpp")
    is_other = not files.is_header and not str(files.source.with_suffix("")).endswith(entry)
    for value in values if applies is not False else ():
        yield _Setting(
            bool(value),
            place,
            () if has_unknown_units else units,
            is_sure and value is not None and (value or not command.is_conditional),
            is_other,
        )


def _of_entry(entry: dict[str, Any], place: str) -> Iterator[_Setting]:
    def by_units(value: object) -> Iterable[tuple[Sequence[str], Any]]:
        if isinstance(value, dict):
            return [([unit], each) for unit, each in cast(dict[str, Any], value).items()]
        return [] if value is None else [(list(map(str, entry.get("compute_units", ()))), value)]

    for units, value in by_units(entry.get("auto_sync")):
        yield _Setting(value is True, place, units, isinstance(value, bool))
    for units, options in by_units(entry.get("compile_options")):
        yield from (_Setting(bool(value), place, units) for value in _values([str(options)]))


def _values(arguments: Iterable[str]) -> list[bool | None]:
    """What each use of the compiler's option says. None stands for a variable."""
    words = (match[1] for each in arguments for match in _FLAG.finditer(each))
    return [None if word == "$" else word != "off" for word in words]
