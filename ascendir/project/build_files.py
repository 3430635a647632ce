"""The commands and entries in the build files above a source that may be about it."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Any, cast

from ascendir.dialects.location import Position
from ascendir.project.cmake import CMake, Command
from ascendir.project.files import folders_above, read_leniently, shown
from ascendir.project.overrides import Stated, of_flags
from ascendir.source_settings import COMPILED_SUFFIXES, is_source

_UNITS = {"a2": "ascend910b", "a3": "ascend910_93", "a5": "ascend950|ascend910_95"}
_CONFIGS = ("ascendc_config.json", "scripts/kernel/binary_config/ascendc_config.json")
_BY_OPERATOR = ("add_kernel_sources", "add_ops_compile_options", "npu_op_kernel_options")
_BY_TARGET = ("ascendc_compile_options", "target_compile_options", "set_target_properties")
_BY_FOLDER = ("add_compile_options", "add_definitions")
_TARGETS = ("add_library", "add_executable", "ascendc_library", "target_sources")
_KEYWORD = re.compile(
    r"OP_NAME|COMPUTE_UNITS?|OPTIONS|KERNEL_SRC|AUTO_SYNC|SIMPLIFIED_KEY|IMPL_MODE"
)


def units_of(chip: str | None) -> re.Pattern[str]:
    """What the build files call it."""
    return re.compile(_UNITS.get(chip or "a2", "$^"), re.IGNORECASE)


class BuildFiles:
    """The source, as the operator that they name."""

    def __init__(self, path: str) -> None:
        self.source = source = Path(os.path.abspath(path))
        self._folders = list(folders_above(source))
        kernels = next((each for each in self._folders if each.name == "op_kernel"), None)
        self._root = kernels.parent if kernels else source.parent
        self.is_header = source.suffix == ".h"
        stem, host = source.stem.removesuffix("_apt"), self._root / "op_host"
        # One `op_kernel` may hold several operators, each with a file of its name in `op_host`.
        own = [each for each in (host / f"{stem}_def.cpp", host / f"{stem}.cpp") if each.is_file()]
        self.definition = "".join(map(read_leniently, own or sorted(host.glob("*_def.cpp"))))
        declared = re.findall(r"^\s*OP_ADD\(\s*(\w+)", self.definition, re.MULTILINE)
        self._names = {_plain(name) for name in (stem, *(declared or [self._root.name]))}
        siblings = (p for p in source.parent.glob("*") if p.suffix.lower() in COMPILED_SUFFIXES)
        self._others = set[str]() if self.is_header else {_plain(each.stem) for each in siblings}

    @cached_property
    def _read(self) -> tuple[list[tuple[Path, Command]], dict[str, list[Path]]]:
        """The commands, and the sources of each target."""
        cmake = CMake((*_BY_OPERATOR, *_BY_TARGET, *_TARGETS))
        host = [self._root / "op_host"] if self.source.parent != self._root else []
        folders = [*reversed(self._folders), *host]
        commands = [(folder, each) for folder in folders for each in cmake.read(folder)]
        sources: dict[str, list[Path]] = {}
        for folder, (name, arguments, *_) in commands:
            if name in _TARGETS and arguments:
                sources.setdefault(arguments[0], []).extend(_files(folder, arguments[1:]))
        return commands, sources

    @property
    def commands(self) -> list[tuple[Path, Command]]:
        """Each with the folder that it runs in."""
        return self._read[0]

    def configs(self) -> Iterator[tuple[Path, list[dict[str, Any]] | None]]:
        """The operator's entries in each `ascendc_config.json`. None if that is malformed."""
        for path in (folder / name for folder in self._folders for name in _CONFIGS):
            try:
                entries: Any = json.loads(read_leniently(path) or "[]")
                yield path, [e for e in entries if _plain(e.get("name", "")) in self._names]
            except (ValueError, TypeError, AttributeError, RecursionError):
                yield path, None

    def options(self, chip: str) -> Iterator[Stated]:
        """The compiler's flags that are surely given for this operator on this chip."""
        is_own = units_of(chip).match
        for folder, command in self.commands:
            parts = by_keyword(command.arguments)
            units = [*parts.get("COMPUTE_UNIT", ()), *parts.get("COMPUTE_UNITS", ())]
            if command.name in _BY_OPERATOR and not command.is_conditional:
                if self.is_meant(command, folder) and (not units or any(map(is_own, units))):
                    words = " ".join(parts.get("OPTIONS", ())).split()
                    yield of_flags(words, folder, Position(shown(command.file), command.line, 1))
        for path, entries in self.configs():
            for options in (each.get("compile_options") for each in entries or ()):
                by_unit = cast(dict[str, Any], options) if isinstance(options, dict) else {}
                for words in (v for unit, v in by_unit.items() if is_own(unit)):
                    yield of_flags(
                        re.findall(r"-[DI][^\s',]+", str(words)),
                        path.parent,
                        Position(shown(path), 1, 1),
                    )

    def is_meant(self, command: Command, folder: Path) -> bool | None:
        """None if that cannot be told."""
        name, arguments = command.name, command.arguments
        is_own, is_above = folder.is_relative_to(self._root), folder in self._folders
        if name == "add_kernel_sources":
            return is_own
        if name in _BY_OPERATOR:
            parts = by_keyword(arguments)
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
            return self._is_among(self._read[1].get(arguments[0], []))
        return self._is_among(_files(folder, arguments))

    def _is_among(self, files: Sequence[Path]) -> bool | None:
        if any(fnmatchcase(str(self.source), str(each)) for each in files):
            return True
        if not files or self.is_header or any("$" in str(each) for each in files):
            return None
        include = re.compile(rf'#\s*include\s*["<]([^">]*/)?{re.escape(self.source.name)}[">]')
        return any(include.search(read_leniently(each)) for each in files)


def by_keyword(arguments: Sequence[str]) -> dict[str, list[str]]:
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
