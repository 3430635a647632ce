"""BiSheng's auto-sync setting for a source, from the build files above it.

The vendor's scripts turn it on unless something turns it off, so one `off` that may apply decides.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.passes.options import BuildOptions
from ascendir.project.cmake import CMake, Command, read_leniently
from ascendir.source_settings import COMPILED_SUFFIXES, is_source

_Options = TypeVar("_Options", bound=BuildOptions)

_FLAG = re.compile(r"--cce-auto-sync(?:=(on|off|\$)|(?![-=\w]))")
_UNITS = {"a2": "ascend910b", "a3": "ascend910_93", "a5": "ascend950|ascend910_95"}
_CONFIGS = ("ascendc_config.json", "scripts/kernel/binary_config/ascendc_config.json")
_SCRIPTS = ("Makefile", "build.sh", "run.sh")
_BY_OPERATOR = ("add_kernel_sources", "add_ops_compile_options", "npu_op_kernel_options")
_BY_TARGET = ("ascendc_compile_options", "target_compile_options", "set_target_properties")
_BY_FOLDER = ("add_compile_options", "add_definitions")
_TARGETS = ("add_library", "add_executable", "ascendc_library", "target_sources")
_INERT = ("message", "if", "elseif", "foreach", "option")
_KEYWORD = re.compile(
    r"OP_NAME|COMPUTE_UNITS?|OPTIONS|KERNEL_SRC|AUTO_SYNC|SIMPLIFIED_KEY|IMPL_MODE"
)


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
    operator = _Operator(path)
    every = list(operator.settings())
    units = re.compile(_UNITS.get(options.target or "a2", "$^"), re.IGNORECASE)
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
    elif elsewhere and options.target is None and not units.search(operator.definition):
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


class _Operator:
    """The source, as the operator that build files name."""

    def __init__(self, path: str) -> None:
        self._is_absolute = os.path.isabs(path)
        self._source = source = Path(os.path.abspath(path))
        self._folders = list(_up_to_repository(source))
        kernels = next((each for each in self._folders if each.name == "op_kernel"), None)
        self._root = kernels.parent if kernels else source.parent
        self._is_header = source.suffix == ".h"
        stem, host = source.stem.removesuffix("_apt"), self._root / "op_host"
        # One `op_kernel` may hold several operators, each with a file of its name in `op_host`.
        own = [each for each in (host / f"{stem}_def.cpp", host / f"{stem}.cpp") if each.is_file()]
        self.definition = "".join(map(read_leniently, own or sorted(host.glob("*_def.cpp"))))
        declared = re.findall(r"^\s*OP_ADD\(\s*(\w+)", self.definition, re.MULTILINE)
        self._names = {_plain(name) for name in (stem, *(declared or [self._root.name]))}
        siblings = (p for p in source.parent.glob("*") if p.suffix.lower() in COMPILED_SUFFIXES)
        self._others = set[str]() if self._is_header else {_plain(each.stem) for each in siblings}

    def settings(self) -> Iterator[_Setting]:
        cmake = CMake((*_BY_OPERATOR, *_BY_TARGET, *_TARGETS))
        host = [self._root / "op_host"] if self._source.parent != self._root else []
        folders = [*reversed(self._folders), *host]
        commands = [(folder, each) for folder in folders for each in cmake.read(folder)]
        sources: dict[str, list[Path]] = {}
        for folder, (name, arguments, *_) in commands:
            if name in _TARGETS and arguments:
                sources.setdefault(arguments[0], []).extend(_files(folder, arguments[1:]))
        for folder, command in commands:
            yield from self._of_command(command, folder, sources)
        for path in (folder / name for folder in self._folders for name in _CONFIGS):
            yield from self._of_config(path)
        for path in (self._source.parent / name for name in _SCRIPTS):
            for number, line in enumerate(read_leniently(path).splitlines(), 1):
                if False in _values([line.partition("#")[0]]):
                    yield _Setting(False, f"{self._shown(path)}:{number}", is_sure=False)

    def _of_command(
        self, command: Command, folder: Path, sources: dict[str, list[Path]]
    ) -> Iterator[_Setting]:
        name, arguments = command.name, command.arguments
        values, parts = _values(arguments), _by_keyword(arguments)
        if name == "add_kernel_sources":
            words = (each.lower() for each in parts.get("AUTO_SYNC", ()))
            values += [{"true": True, "on": True, "false": False}.get(each) for each in words]
        if not values or name in _INERT:
            return
        units = [*parts.get("COMPUTE_UNIT", ()), *parts.get("COMPUTE_UNITS", ())]
        has_unknown_units = any("$" in each for each in units)
        applies = self._is_meant(command, folder, sources)
        is_sure = bool(applies) and not has_unknown_units
        entry = parts.get("KERNEL_SRC", [""])[0].removesuffix(".cpp")
        is_other = not self._is_header and not str(self._source.with_suffix("")).endswith(entry)
        for value in values if applies is not False else ():
            yield _Setting(
                bool(value),
                f"{self._shown(command.file)}:{command.line}",
                () if has_unknown_units else units,
                is_sure and value is not None and (value or not command.is_conditional),
                is_other,
            )

    def _is_meant(
        self, command: Command, folder: Path, sources: dict[str, list[Path]]
    ) -> bool | None:
        """None if that cannot be told."""
        name, arguments = command.name, command.arguments
        is_own, is_above = folder.is_relative_to(self._root), folder in self._folders
        if name == "add_kernel_sources":
            return is_own
        if name in _BY_OPERATOR:
            parts = _by_keyword(arguments)
            named = parts.get("OP_NAME") or parts[""][name == "npu_op_kernel_options" :]
            if "ALL" in named or not self._names.isdisjoint(map(_plain, named)):
                return True
            if not named or any("$" in each for each in named):
                return None
            return None if is_own and self._others.isdisjoint(map(_plain, named)) else False
        if name in _BY_FOLDER:
            return is_above
        if name in ("set", "list", "string"):  # Any other variable counts where it is used.
            return is_above and any(re.fullmatch(r"CMAKE_\w+_FLAGS\w*", a) for a in arguments[:2])
        if name in _BY_TARGET:
            return self._is_among(sources.get(arguments[0], []))
        return self._is_among(_files(folder, arguments))

    def _is_among(self, files: Sequence[Path]) -> bool | None:
        if any(fnmatchcase(str(self._source), str(each)) for each in files):
            return True
        if not files or self._is_header or any("$" in str(each) for each in files):
            return None
        include = re.compile(rf'#\s*include\s*["<]([^">]*/)?{re.escape(self._source.name)}[">]')
        return any(include.search(read_leniently(each)) for each in files)

    def _of_config(self, path: Path) -> Iterator[_Setting]:
        text, place = read_leniently(path), self._shown(path)
        try:
            entries: Any = json.loads(text or "[]")
            own = [each for each in entries if _plain(each.get("name", "")) in self._names]
            for entry in own:
                yield from _of_entry(entry, place)
        except (ValueError, TypeError, AttributeError, RecursionError):
            yield _Setting(False, f"{place}, which is malformed,", is_sure=False)

    def _shown(self, path: Path) -> str:
        return str(path) if self._is_absolute else os.path.relpath(path)


def _of_entry(entry: dict[str, Any], place: str) -> Iterator[_Setting]:
    def by_units(value: object) -> Iterable[tuple[Sequence[str], Any]]:
        if isinstance(value, dict):
            return [([unit], each) for unit, each in cast(dict[str, Any], value).items()]
        return [] if value is None else [(list(map(str, entry.get("compute_units", ()))), value)]

    for units, value in by_units(entry.get("auto_sync")):
        yield _Setting(value is True, place, units, isinstance(value, bool))
    for units, options in by_units(entry.get("compile_options")):
        yield from (_Setting(bool(value), place, units) for value in _values([str(options)]))


def _up_to_repository(source: Path) -> Iterator[Path]:
    for folder in source.parents:
        yield folder
        if os.path.exists(folder / ".git"):
            return


def _values(arguments: Iterable[str]) -> list[bool | None]:
    """What each use of the compiler's option says. None stands for a variable."""
    words = (match[1] for each in arguments for match in _FLAG.finditer(each))
    return [None if word == "$" else word != "off" for word in words]


def _by_keyword(arguments: Sequence[str]) -> dict[str, list[str]]:
    """Those before any keyword are under the empty name."""
    parts = {"": list(takewhile(lambda each: not _KEYWORD.fullmatch(each), arguments))}
    current = parts[""]
    for word in arguments[len(current) :]:
        if _KEYWORD.fullmatch(word):
            current = parts.setdefault(word, [])
        else:
            current.append(word)
    return parts


def _files(folder: Path, arguments: Iterable[str]) -> list[Path]:
    """Those that are sources, or variables that may stand for some."""
    named = (each for each in arguments if is_source(each) or re.fullmatch(r"\$\{\w+\}", each))
    return [Path(os.path.normpath(folder / each)) for each in named]


def _plain(name: str) -> str:
    """`AddCustom` is the operator of `add_custom.cpp`."""
    return name.replace("_", "").lower()
