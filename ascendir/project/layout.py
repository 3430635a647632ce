"""Which files of an operator's folder are what, as far as their names and a few macros tell."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ascendir.comments import without_comments
from ascendir.dialects.location import Position
from ascendir.project.files import files_below, read_leniently, shown
from ascendir.source_settings import COMPILED_SUFFIXES

CHIP_NAMES = {"ascend910b": "a2", "ascend910_93": "a3", "ascend950": "a5", "ascend910_95": "a5"}
_CHIP_FOLDERS = {"a2": ("arch22", "arch32"), "a3": ("arch22", "arch32"), "a5": ("arch35",)}
_CHIP_FOLDER = re.compile(r"arch\d\d")
_DEFINITION = re.compile(r"\bOP_ADD\s*\(\s*(\w+)")
_KERNEL = re.compile(r"\b__global__\b[^;{}]*?\bvoid\b[^;{}(]*?(\w+)\s*\(")


class HostSources(NamedTuple):
    """Those that register something of one operator on one chip."""

    defining: Sequence[Path]
    tiling: Sequence[Path]
    inferring: Sequence[Path]
    registers_in_definition: bool
    all: Sequence[Path]

    def near(self, header: Path) -> list[Path]:
        """Those that may define what it declares. It may belong to another operator."""
        header = Path(os.path.abspath(header))
        shared = (p.parent for p in header.parents if p.match("common/inc*"))
        folder = next(shared, None) or next(
            (p for p in header.parents if p.name == "op_host"), header.parent
        )
        theirs = map(Path, files_below(folder, COMPILED_SUFFIXES))
        return sorted(
            dict.fromkeys((*self.all, *theirs)), key=lambda each: each.stem != header.stem
        )


def snake_cases(name: str) -> list[str]:
    """The build has two ways to turn an operator's name into its file's."""
    each_capital = re.sub(r"(?<!^)(?=[A-Z])", "_", name)
    each_word = re.sub(r"(?<=[^A-Z_])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name)
    return list(dict.fromkeys((each_word.lower(), each_capital.lower())))


def kernels_in(path: Path) -> dict[str, Position]:
    return positions_of(_KERNEL, path)


def positions_of(pattern: re.Pattern[str], path: Path) -> dict[str, Position]:
    """By the pattern's first group, where it first matches outside comments."""
    text, found = read_leniently(path), dict[str, Position]()
    code = without_comments(text) if pattern.search(text) else ""
    for match in pattern.finditer(code):
        start = match.start(1)
        found.setdefault(
            match[1],
            Position(
                shown(path), code.count("\n", 0, start) + 1, start - code.rfind("\n", 0, start)
            ),
        )
    return found


def is_for(path: Path, chip: str) -> bool:
    folders = [each for each in path.parent.parts[-2:] if _CHIP_FOLDER.fullmatch(each)]
    return not folders or folders[-1] in _CHIP_FOLDERS[chip]


def is_operator_folder(folder: Path) -> bool:
    return os.path.isdir(folder / "op_kernel") and os.path.isdir(folder / "op_host")


class OperatorFolder:
    """One with `op_kernel` beside `op_host`. It may hold several operators."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.abspath(root))

    @classmethod
    def around(cls, source: Path) -> "OperatorFolder | None":
        parents = Path(os.path.abspath(source)).parents
        root = next((each.parent for each in parents if each.name == "op_kernel"), None)
        return cls(root) if root and is_operator_folder(root) else None

    @cached_property
    def host_files(self) -> list[Path]:
        paths = map(Path, files_below(self.root / "op_host", (*COMPILED_SUFFIXES, ".h", ".hpp")))
        return [each for each in paths if "op_api" not in each.relative_to(self.root).parts]

    @cached_property
    def _host_sources(self) -> dict[Path, str]:
        sources = (each for each in self.host_files if each.suffix in COMPILED_SUFFIXES)
        return {each: without_comments(read_leniently(each)) for each in sources}

    @cached_property
    def kernel_files(self) -> list[Path]:
        """Those that the build may compile on their own."""
        paths = map(Path, files_below(self.root / "op_kernel", COMPILED_SUFFIXES))
        return [each for each in paths if "__global__" in without_comments(read_leniently(each))]

    @cached_property
    def operators(self) -> dict[str, Position]:
        """Where each is added."""
        return {n: at for p in self._host_sources for n, at in positions_of(_DEFINITION, p).items()}

    def host_sources(self, name: str, chip: str) -> HostSources:
        def having(pattern: str, sources: Mapping[Path, str] = self._host_sources) -> list[Path]:
            found = (p for p, text in sources.items() if re.search(pattern, text))
            # Of two registrations the later counts, and that is the chip's own.
            own = (each for each in found if is_for(each, chip))
            return sorted(own, key=lambda each: bool(_CHIP_FOLDER.fullmatch(each.parent.name)))

        named = rf'\s*\(\s*"?{name}\b'
        defining = [
            p for p, text in self._host_sources.items() if re.search(f"OP_ADD{named}", text)
        ]
        tiles = rf"IMPL_OP(_OPTILING)?{named}[^;]*\.\s*Tiling|REGISTER_\w*TEMPLATE\w*{named}"
        own = having(rf"{tiles}|\bSetTiling\b(?s:.*)OP_ADD{named}")
        return HostSources(
            defining,
            own or having(tiles, self._neighbours_naming(name)),
            having(rf"IMPL_OP(_INFERSHAPE)?{named}[^;]*\.\s*InferShape\b"),
            any(re.search("SetTiling|SetInferShape", self._host_sources[p]) for p in defining),
            list(self._host_sources),
        )

    def _neighbours_naming(self, name: str) -> dict[Path, str]:
        """A family of operators may keep one tiling function in the folder of one of them."""
        paths = sorted(self.root.parent.glob("*/op_host/**/*tiling*.cpp"))
        return {p: without_comments(text) for p in paths if name in (text := read_leniently(p))}

    def kernel_file(self, stems: Sequence[str], entries: Sequence[str], chip: str) -> Path | None:
        """By its name, or else by its kernel's, since a build file may name any file."""
        own = [each for each in self.kernel_files if is_for(each, chip)]
        own.sort(key=lambda each: not _CHIP_FOLDER.fullmatch(each.parent.name))
        by_name = (each for stem in stems for each in own if each.stem == Path(stem).name)
        by_entry = (each for each in own if not kernels_in(each).keys().isdisjoint(entries))
        return next(by_name, None) or next(by_entry, None)


def checked_below(folder: Path) -> Iterator[Path]:
    """The operators' folders, and the kernels outside those."""
    seen: set[Path] = set()
    for path in map(Path, files_below(folder, COMPILED_SUFFIXES)):
        side = next((p for p in path.parents if p.name in ("op_kernel", "op_host")), None)
        owner = next((p for p in path.parents if p in seen), None)
        if side and is_operator_folder(side.parent) and side.parent.is_relative_to(folder):
            if side.parent not in seen:
                seen.add(side.parent)
                yield side.parent
        elif not owner and not is_operator_folder(folder) and kernels_in(path):
            yield path
