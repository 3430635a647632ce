"""A source as one compilation sees it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.parse.compile_errors import CompileErrors
from ascendir.frontend.parse.directives import Region, directives_of
from ascendir.frontend.parse.invocation import Compilation, Invocation
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.tokens import Token, code_tokens
from ascendir.project.header_names import VENDOR_HEADER, is_system_header

_TOOLKIT_MACRO = re.compile(r"_[_A-Z]\w*|ASCENDC_\w+|ASC_DEVKIT_\w+|NDEBUG|true|false|defined")
_NOT_FOUND = re.compile(r"'(.*)' file not found.*")
_UNDEFINED = re.compile(r"'(\w+)' is not defined, evaluates to 0")


class Doubt(NamedTuple):
    """A condition that read an undefined macro after headers that were not found."""

    position: Position
    headers: tuple[str, ...]


class Unit:
    def __init__(self, invocation: Invocation, compilation: Compilation) -> None:
        self.compilation, self.path, self.chip = compilation, invocation.path, invocation.chip
        self.tree = invocation.parse(compilation)
        self.has_tiles = invocation.has_tiles
        self.texts: Mapping[str, str] = invocation.texts
        """The author's files, with those that only the source's other compilations read."""

    @cached_property
    def errors(self) -> CompileErrors:
        found = [d for d in self.tree.diagnostics if d.is_error and not _NOT_FOUND.match(d.message)]
        missing = {h: at for h, at in self.missing_headers.items() if not is_system_header(h)}
        return CompileErrors(self.tree, found, missing)

    @cached_property
    def kernels(self) -> list[Node]:
        """The `__global__` functions and templates that it defines."""
        functions = ("function_decl", "function_template")
        candidates = (each for each in self.tree.declarations if each.kind in functions)
        defined = [each for each in candidates if each.body]
        kernels = [each for each in defined if "global" in each.marks]
        return self._wrapped(defined) if self.has_tiles and not kernels else kernels

    def _wrapped(self, functions: list[Node]) -> list[Node]:
        """PTOAS writes plain functions, which another file calls. Nothing in this one does."""
        if self.files_with(r"\b__global__\b"):
            return []
        uses = Counter(re.findall(r"\w+(?=\s*[(<])", " ".join(self.texts.values())))
        own = (each for each in functions if each.position.file == self.path)
        plain = (each for each in own if each.kind == "function_decl" and not each.is_inline)
        return [each for each in plain if "aicore" in each.marks and uses[each.name] == 1]

    @cached_property
    def specialized(self) -> set[str]:
        """The names of the templates in `std` that it specializes."""
        owned = (each for each in self.tree.declarations if each.owner and each.owner.name == "std")
        return {each.name for each in owned}

    def messages(self, prefix: str) -> Iterator[tuple[str, Position]]:
        """What our macros said in a `#pragma message`, with their arguments expanded."""
        for each in self.tree.diagnostics:
            if each.message.startswith(prefix):
                yield each.message.removeprefix(prefix), each.position

    @cached_property
    def missing_headers(self) -> dict[str, Position]:
        """The name of each, and where it is included."""
        found: dict[str, Position] = {}
        for each in self.tree.diagnostics:
            if (match := _NOT_FOUND.match(each.message)) and not VENDOR_HEADER.fullmatch(match[1]):
                is_angled = (
                    self.tree.text(each.position, each.position._replace(col=999))[:1] == "<"
                )
                if not (is_angled and is_system_header(match[1])):
                    line = self.tree.lines(each.position.file)[each.position.line - 1]
                    found.setdefault(match[1], each.position._replace(col=line.find("#") + 1))
        return found

    @cached_property
    def undefined_in_conditions(self) -> list[tuple[str, Position]]:
        """Each name that an `#if` took as 0 for want of a definition."""
        matches = ((_UNDEFINED.match(each.message), each) for each in self.tree.diagnostics)
        return [(match[1], each.position) for match, each in matches if match]

    @cached_property
    def macros(self) -> set[str]:
        """Those that are defined at some point."""
        return {each.name for each in self.tree.macros}

    @cached_property
    def _skipped_lines(self) -> dict[str, set[int]]:
        """Those that no reading of their file has, without the directives around them."""
        readings = Counter(file for file, _ in self.tree.inclusions)
        skips: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for start, end in self.tree.skipped:
            skips[start.file].update(range(start.line + 1, end.line))
        return {
            file: {line for line, count in skips[file].items() if count >= readings[file]}
            for file in readings
            if file in self.texts
        }

    def is_read(self, position: Position) -> bool:
        skipped = self._skipped_lines.get(position.file)
        return skipped is not None and position.line not in skipped

    def files_with(self, pattern: str) -> list[str]:
        return [file for file in self._skipped_lines if re.search(pattern, self.texts[file])]

    def tokens_of(self, file: str) -> list[Token]:
        """The code that is read, as it is written: no macro is expanded."""
        skipped = self._skipped_lines[file]
        return [t for t in code_tokens(self.texts[file], file) if t.position.line not in skipped]

    def tokens_near(self, pattern: str) -> list[Token]:
        """Those of the files that have it. To scan all of them takes longer than clang's parse."""
        return [token for file in self.files_with(pattern) for token in self.tokens_of(file)]

    @cached_property
    def conditions(self) -> list[Region]:
        """Each `#if`, `#elif` and `#else` of the groups that the preprocessor came to."""
        files = self._skipped_lines
        regions = (each for file in files for each in directives_of(self.texts[file], file).regions)
        return [each for each in regions if self.is_read((*each.earlier, each)[0].position)]

    @cached_property
    def doubts(self) -> dict[str, Doubt]:
        """By the macro."""
        missing = {h: at for h, at in self.missing_headers.items() if not is_system_header(h)}
        if not missing:
            return {}
        defaults = {
            m for f in self._skipped_lines for m in directives_of(self.texts[f], f).defaults
        }
        own = {m.name for m in self.tree.macros if m.position.file not in self.texts}
        asked = [
            (word, r.position._replace(col=r.position.col + 1))
            for r in self.conditions
            for word in r.condition
        ]
        found: dict[str, Doubt] = {}
        for name, position in (*asked, *self.undefined_in_conditions):
            is_unset = name not in self.macros or (name in defaults and name not in own)
            if is_unset and name.isidentifier() and not _TOOLKIT_MACRO.fullmatch(name):
                here = self._reading_order(position)
                headers = tuple(h for h, at in missing.items() if self._reading_order(at) < here)
                if headers:
                    found.setdefault(name, Doubt(position, headers))
        return found

    def _reading_order(self, position: Position) -> tuple[int, ...]:
        """The lines of the includes that lead to it, and its own."""
        outer = next((at for file, at in self.tree.inclusions if file == position.file), None)
        return (
            *(self._reading_order(outer) if outer else [position.file == self.path]),
            position.line,
        )
