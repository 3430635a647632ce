"""Runs clang on a source: the flags, our headers, and the files as clang has to see them."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from ascendir.dialects.location import Position
from ascendir.dialects.target import Chip, Core
from ascendir.frontend.parse import libclang
from ascendir.frontend.parse.forwarding import forwarding
from ascendir.frontend.parse.host_tiling import tiling_declarations
from ascendir.frontend.parse.isolation import ChildDied, in_child
from ascendir.frontend.parse.macros import builtin_macros, command_line_macros
from ascendir.frontend.parse.tiling_keys import KEY_VARIABLE
from ascendir.frontend.parse.tree import BUILT_IN, Tree, file_name
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, invalid_input
from ascendir.project.header_names import VENDOR_HEADER
from ascendir.source_settings import SourceSettings
from ascendir.text import read_text
from ascendir.text.reader import check_characters

_Result = TypeVar("_Result")

HEADERS = Path(__file__).parents[1] / "headers"

Declarations = Callable[[Collection[str], Chip], Mapping[str, str]]
"""The generated headers, by their names, for a source that has these words."""

_FLAGS = """-xc++ -std=gnu++17 --target=x86_64-unknown-linux-gnu -nostdinc -undef -fno-builtin
    -fno-exceptions -fno-access-control -fno-spell-checking -ferror-limit=0 -fbracket-depth=256
    -ftemplate-backtrace-limit=0 -fmacro-backtrace-limit=0 -Wno-everything -Wundef
    -W#pragma-messages -Werror=return-mismatch""".split()
_PLACEMENT = re.compile(r"\[[ \t]*(host[ \t]*,[ \t]*aicore|aicore([ \t]*,[ \t]*host)?)[ \t]*\]")
_IN_UB = re.compile(r"(?<!extern )(?<!typedef )\b__ubuf__(?=[\w\s:<>]+\s\w+\s*(\[[^;=]+\]\s*)*;)")
_UNUSED_PACK = re.compile(
    r"(template <(?:typename|class))(, int\.\.\.)"
    r"(?=> (?:typename|class) (\w+)>\s*struct \w+<\3<\w+>> )"
)
"""Of a template's template parameter. BiSheng ranks such a partial specialization below one that
names a template, and clang from version 19 on does that only without the pack."""
_REWRITTEN = re.compile(f"{_UNUSED_PACK.pattern}|{_PLACEMENT.pattern}|{_IN_UB.pattern}")
_CLASH = re.compile(r"(?:reference to|redefinition of) '(\w+)'")
PTO_HEADERS = "pto/"
"""It counts as a word where it begins the name of a header."""
_WORD = re.compile(rf'(?<=[<"]){PTO_HEADERS}|[A-Za-z_]\w*', re.ASCII)
_DEFINITION = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))? [^\r\n]*")


@dataclass(frozen=True)
class Compilation:
    """What tells one run of the compiler on a source from another."""

    core: Core | None = None
    """None leaves the kind of core to be tested as the kernel runs."""
    tiling_key: int | None = None
    """None does the same for the key."""
    epilogue: str = ""
    """C++ to follow the source, such as the instances of a template."""


@dataclass
class Invocation:
    path: str
    text: str
    settings: SourceSettings
    chip: Chip
    overrides: Mapping[str, str]
    declarations: Declarations
    texts: dict[str, str] = field(default_factory=dict[str, str], init=False)
    """The author's files that any parse has read, under the names that positions give them."""
    _emptied: set[str] = field(default_factory=set[str], init=False)

    def __post_init__(self) -> None:
        self.overrides = dict(self.overrides)
        self._read(self.path, self.overrides.get(self.path, self.text))
        self._includes = [self._find(header) for header in self.settings.includes]
        for path in self._includes:
            self._read(path)
        self._words = set(_WORD.findall(" ".join((*self.texts.values(), *self.settings.defines))))
        self._tiling = ""
        self._hidden: set[str] = set()
        """Names that the author declares too. Ours then go by others."""

    @property
    def has_tiles(self) -> bool:
        return PTO_HEADERS in self._words

    def _find(self, header: str) -> str:
        folders = "", *self.settings.include_dirs, os.path.dirname(self.path)
        paths = (file_name(os.path.join(folder, header)) for folder in folders)
        return next((p for p in paths if p in self.overrides or os.path.isfile(p)), header)

    def _read(self, path: str, text: str | None = None) -> None:
        text = text if text is not None else self.overrides.get(path)
        self.texts[path] = read_text(path, is_header=True) if text is None else text
        check_characters(self.texts[path], path)

    def parse(self, compilation: Compilation) -> Tree:
        """It parses again if it meets a file that clang has to see otherwise than it is."""
        if compilation not in (Compilation(), Compilation(Core.VECTOR)):
            # It may compile code that the survey did not.
            self._isolated(partial(self._try, compilation))
        while True:
            tree = self._run(compilation)
            words, emptied = set(self._words), set(self._emptied)
            new = self._add_files(tree.inclusions)
            clashes = set(_clashes(tree)) - self._hidden
            self._hidden |= clashes
            is_changed = any(map(_REWRITTEN.search, new)) or emptied != self._emptied or clashes
            if not is_changed and (not new or self._generate(words) == self._generate(self._words)):
                return tree

    def survey(self) -> None:
        """A first parse finds the files, whose words decide what our headers have to declare."""
        inclusions, self._tiling = self._isolated(self._surveyed)
        self._add_files(inclusions)

    def _isolated(self, work: Callable[[], _Result]) -> _Result:
        try:
            return in_child(work)
        except ChildDied:
            raise self._crash() from None

    def _try(self, compilation: Compilation) -> None:
        self._add_files(self._run(compilation).inclusions)

    def _surveyed(self) -> tuple[list[tuple[str, Position | None]], str]:
        tree = self._run(Compilation(Core.VECTOR, self.settings.tiling_key))
        self._add_files(tree.inclusions)
        return tree.inclusions, tiling_declarations(tree, self.texts, self.settings.tiling_struct)

    def _add_files(self, inclusions: Iterable[tuple[str, Position | None]]) -> list[str]:
        """The texts of those that are new."""
        new: list[str] = []
        for path, included_at in inclusions:
            if path in self.texts or path in self._emptied or Tree.is_built_in(path):
                continue
            if included_at and self._is_vendors(path, included_at):
                self._emptied.add(path)
            elif included_at and included_at.file in self._emptied:
                self._emptied.add(path)
            elif path not in self.overrides and not os.path.isfile(path):
                message = f"'{path}' is a pipe or a device, which cannot be read twice"
                raise invalid_input(message, included_at, "include a regular file")
            else:
                self._read(path)
                new.append(self.texts[path])
                self._words.update(_WORD.findall(new[-1]))
        return new

    def _is_vendors(self, path: str, included_at: Position) -> bool:
        lines = self.texts.get(included_at.file, "").split("\n")[included_at.line - 1 :]
        name = re.search(r'[<"]([^>"]+)', lines[0]) if lines else None
        beside = name and os.path.join(os.path.dirname(included_at.file), name[1])
        return bool(name and VENDOR_HEADER.fullmatch(name[1]) and file_name(beside or "") != path)

    def _generate(self, words: Collection[str]) -> Mapping[str, str]:
        return self.declarations(words, self.chip)

    def _run(self, compilation: Compilation) -> Tree:
        built_in = {
            f"{BUILT_IN}{name}": text
            for name, text in {
                **own_headers(),
                **self._generate(self._words),
                "settings.h": self._macros(compilation),
                "tiling.h": self._tiling,
            }.items()
        }
        texts = {
            **self.overrides,
            **self.texts,
            **dict.fromkeys(self._emptied, ""),
            self.path: f"{self.texts[self.path]}\n\n{compilation.epilogue}",
        }
        forwards, search = forwarding(self.settings.forwards)
        files = [
            (_for_clang(name), _blanked(text).encode(errors="surrogateescape"))
            for name, text in (*texts.items(), *built_in.items(), *forwards.items())
        ]
        flags = [
            *_FLAGS,
            *(f"-I{folder}" for folder in self.settings.include_dirs),
            *search,
            *(
                word
                for path in (f"{BUILT_IN}prelude.h", *self._includes)
                for word in ("-include", path)
            ),
        ]
        if (unit := libclang.parse(_for_clang(self.path), flags, files)) is None:
            raise self._crash()
        tree = Tree(
            unit, lambda name: texts.get(name) or self.texts.get(name) or built_in.get(name, "")
        )
        tree.renamed[_for_clang(self.path)] = self.path
        return tree

    def _macros(self, compilation: Compilation) -> str:
        given = list(command_line_macros(self.settings.defines))
        for each in given:
            if not _DEFINITION.fullmatch(each) or each.endswith("\\"):
                message = f"-D takes NAME or NAME=VALUE, and '{each.strip()}' has no name"
                raise invalid_input(message, None)
        key = compilation.tiling_key
        own = [*builtin_macros(self.chip.name, compilation.core)]
        own += [] if key is None else [f"{KEY_VARIABLE} {key}UL"]
        own += ["__HAS_TILES"] * self.has_tiles
        own += [each for each in given if each.startswith("__PTO_AUTO__ ")]
        own += [f"{name} __our_{name}" for name in sorted(self._hidden)]
        last = [*(f"#undef {name}" for name in sorted(self._hidden)), *_defined(given)]
        # The author's come last: they are not meant for our headers, and may replace our macros.
        lines = ("#ifndef __PRELUDE_ENDS", *_defined(own), "#else", *last, "#endif")
        return "\n".join(lines)

    def _crash(self) -> FindingsError:
        message = "clang crashed on this file, or took too much time or memory"
        note = Note("look for a macro, an #include or a template without end, or an included pipe")
        return FindingsError(Finding(Code.UNSUPPORTED, message, Position(self.path, 1, 1), (note,)))


def _clashes(tree: Tree) -> Iterator[str]:
    for each in tree.diagnostics:
        if (match := _CLASH.match(each.message)) and not Tree.is_built_in(each.position.file):
            if any(Tree.is_built_in(position.file) for _, position in each.notes):
                yield match[1]


def _defined(definitions: Sequence[str]) -> list[str]:
    return [f"#define {each}" for each in definitions]


def _for_clang(path: str) -> str:
    """A name that begins with a dash would pass for a flag."""
    return f"./{path}" if path.startswith(("-", "@")) else path


def _blanked(text: str) -> str:
    """Without what only BiSheng takes, and with all else in its place."""
    text = _IN_UB.sub("__static", text) if "__ubuf__" in text else text
    text = _UNUSED_PACK.sub(lambda match: match[1].ljust(len(match[0])), text)
    return _PLACEMENT.sub(lambda match: " " * len(match[0]), text)


@cache
def own_headers() -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in sorted(HEADERS.glob("*.h"))}
