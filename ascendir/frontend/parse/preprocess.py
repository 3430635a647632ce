"""The preprocessor: pcpp, with our headers, positions and limits."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

from ascendir.dialects.location import Position
from ascendir.dialects.target import Chip, Core
from ascendir.frontend.parse.macros import builtin_macros, command_line_macros
from ascendir.frontend.parse.pcpp_lexer import SPACE, Lexer, Piece, lines, pieces
from ascendir.frontend.parse.tiling_keys import KEY_IS, KEY_VARIABLE, tested_keys
from ascendir.frontend.parse.tokens import Token, partners, spell, split_arguments
from ascendir.passes.diagnostics import Code, Finding, FindingsError
from ascendir.source_settings import SourceSettings
from ascendir.text import read_text
from ascendir.text.reader import check_characters

_pcpp: Any = import_module("pcpp")  # It has no annotations.

_VENDOR_HEADER = re.compile(
    r"kernel_(operator\w*|tpipe|tensor|type|log)\.h|register/tilingdata_base\.h"
    r"|(kernel_tiling|ascendc|basic_api|adv_api)/.*|lib/(matmul|math|activation|reduce|pad).*"
)
_TOOLKIT_HEADER = re.compile(
    r"(acl|aclnn|graph|register|tiling|platform|exe_graph|op_common|lib|torch\w*|pybind11)/.*"
    r"|aclrtlaunch_.*|tikicpulib\.h"
)
"""Those of CANN and of host frameworks. They do not hold a project's settings."""
_SYSTEM_HEADER = re.compile(
    r"[a-z_0-9]+|(sys|bits|linux|arpa|netinet|ATen|c10|gtest|gmock|tensorflow|onnx|hccl|runtime)/.*"
    r"|(assert|complex|ctype|errno|fenv|float|inttypes|iso646|limits|locale|math|setjmp|signal"
    r"|std(align|arg|atomic|bool|def|int|io|lib)|strings?|time|[uw]char|wctype|dirent|dlfcn|fcntl"
    r"|getopt|libgen|malloc|memory|omp|pthread|sched|securec|semaphore|unistd|Python)\.h"
)
"""Those of C++, which have no suffix, of C and POSIX, and of libraries that only hosts use."""
_TOOLKIT_MACRO = re.compile(r"_[_A-Z]\w*|ASCENDC_\w+|NDEBUG|true|false")
_BUILD_MACRO = re.compile(r"ORIG_DTYPE_\w+")
_MAX_INCLUDE_DEPTH = 64
_MAX_INCLUDES = 2000
_MAX_MACRO_DEPTH = 100
_MAX_EXPANDED_TOKENS = 400_000


class Doubt(NamedTuple):
    """A condition that read an undefined macro after headers that were not found."""

    position: Position
    headers: tuple[str, ...]


@dataclass
class Preprocessed:
    tokens: list[Token] = field(default_factory=list[Token])
    texts: dict[str, str] = field(default_factory=dict[str, str])
    """Each file that was read, under the name that positions give it."""
    missing_headers: dict[str, Position] = field(default_factory=dict[str, Position])
    unset_macros: dict[str, Position] = field(default_factory=dict[str, Position])
    """Macros of the vendor's build that an `#if` took as 0 for want of a definition."""
    doubts: dict[str, Doubt] = field(default_factory=dict[str, Doubt])
    """By the macro."""
    keys: dict[int | None, Position] = field(default_factory=dict[int | None, Position])
    """The tiling keys that an `#if` tests. None is one that is not a constant."""
    conditions: list[Position] = field(default_factory=list[Position])
    """Where each `#if`, `#ifdef` and `#ifndef` stands."""
    macros: Collection[str] = ()
    """Those that are defined at the end."""
    is_like_a5: bool = False
    """Of the chip that it is for."""


def preprocess(
    result: Preprocessed,
    path: str,
    text: str,
    settings: SourceSettings,
    chip: Chip,
    core: Core,
    overrides: Mapping[str, str],
) -> None:
    """Fills `result`, which after an error holds what had been seen by then."""
    reader = _Reader(settings.include_dirs, overrides)
    reader.result, reader.tiling_key = result, settings.tiling_key
    reader.macros.update(_builtins(chip.name, core))
    result.macros, result.is_like_a5 = reader.macros.keys(), chip.is_like_a5
    for definition in command_line_macros(settings.defines):
        if not re.match(r"[A-Za-z_]\w*(\([\w, .]*\))? ", definition):
            _refuse(f"-D takes NAME or NAME=VALUE, and '{definition.strip()}' has no name", None)
        reader.define(pieces(definition, "<command line>"))
    for header in settings.includes:
        found = reader.find(header, ["", *settings.include_dirs, os.path.dirname(path)])
        reader.take(found or header, reader.text_of(found or header))
    reader.take(path, overrides.get(path, text))


def integer_value(tokens: Sequence[Token]) -> int | None:
    """The value of an expression of integer literals."""
    if not tokens or any(token.is_name for token in tokens):
        return None
    try:
        return _calculator().evalexpr(pieces(" ".join(token.text for token in tokens), ""))[0]
    except FindingsError:
        return None


@cache
def _calculator() -> "_Reader":
    return _Reader((), {})


@cache
def _builtins(chip: str, core: Core) -> dict[str, object]:
    reader = _Reader((), {})
    for definition in builtin_macros(chip, core):
        reader.define(pieces(definition, "<built-in>"))
    return reader.macros


def _refuse(message: str, position: Position | None) -> NoReturn:
    raise FindingsError(Finding(Code.INVALID_INPUT, message, position))


def is_system_header(name: str) -> bool:
    return bool(_SYSTEM_HEADER.fullmatch(name) or _TOOLKIT_HEADER.fullmatch(name))


def _joined(words: Sequence[Piece]) -> str:
    return "".join(word.value for word in words).strip()


class _Reader(_pcpp.Preprocessor):
    def __init__(self, include_dirs: Sequence[str], overrides: Mapping[str, str]) -> None:
        self._base: Any = super()
        self._base.__init__()
        self.lexer = Lexer()
        self.auto_pragma_once_enabled = self.expand_filemacro = False
        self.result = Preprocessed()
        self.tiling_key: int | None = None
        self._in_condition = False
        self._include_dirs = include_dirs
        self._overrides = overrides
        self._names: dict[str, str] = {}
        self._open: list[str] = []
        self._directive = Position("<command line>", 1, 1)
        self._includes = self._depth = self._expanded = 0
        self._outermost: Sequence[Piece] = ()
        self._previous = self._directive

    def take(self, path: str, text: str) -> None:
        try:
            taken = [piece for piece in self._read(path, text) if piece.type != SPACE]
        except IndexError:
            # pcpp reads past the end of a directive that lacks a part.
            _refuse("this directive is incomplete", self._directive)
        self.result.tokens += [Token(p.value, p.source, bool(p.expanded_from)) for p in taken]

    def find(self, name: str, folders: Sequence[str]) -> str | None:
        for folder in folders:
            path = os.path.normpath(os.path.join(folder, name))
            if path in self._overrides or os.path.isfile(path):
                return self._names.get(os.path.realpath(path), path)
        return None

    def text_of(self, path: str) -> str:
        return self._overrides[path] if path in self._overrides else read_text(path)

    def _read(self, path: str, text: str) -> Iterator[Piece]:
        check_characters(text, path)
        self._names[os.path.realpath(path)] = path
        self.result.texts[path] = text
        if os.path.realpath(path) not in self.include_once:
            self._open.append(path)
            yield from self.parsegen("", path, os.path.realpath(path))
            self._open.pop()

    def _locate(self, written: str) -> str | None:
        """The file that an `#include` names. A built-in header has the empty name."""
        name = written[1:-1]
        beside = [os.path.dirname(self._open[-1])] if written[0] == '"' else []
        if _VENDOR_HEADER.fullmatch(name):
            return self.find(name, beside) or ""
        return self.find(name, [*beside, *self._include_dirs]) or (
            "" if not beside and is_system_header(name) else None
        )

    def _note_undefined(self, name: str) -> None:
        headers = [h for h in self.result.missing_headers if not is_system_header(h)]
        if headers and not _TOOLKIT_MACRO.fullmatch(name):
            self.result.doubts.setdefault(name, Doubt(self._directive, tuple(headers)))

    # The rest overrides pcpp.

    def group_lines(self, text: str, source: str) -> list[list[Piece]]:
        return lines(self.result.texts[self._open[-1]], self._open[-1])

    def include(self, words: list[Piece], line: list[Piece]) -> Iterator[Piece]:
        written, position = _joined(words), line[0].source
        if not re.fullmatch(r'"[^"]+"|<[^>]+>', written):
            _refuse('#include takes "FILE" or <FILE>', position)
        path = self._locate(written)
        if path is None:
            self.result.missing_headers.setdefault(written[1:-1], position)
        elif path:
            self._includes += 1
            if len(self._open) > _MAX_INCLUDE_DEPTH or self._includes > _MAX_INCLUDES:
                _refuse(f"{written} is included without end: give it a `#pragma once`", position)
            yield from self._read(path, self.text_of(path))

    def expand_macros(self, words: list[Piece], expanding_from: Sequence[str] = ()) -> list[Piece]:
        if self._depth == 0:
            self._outermost = words
        self._depth += 1
        self._count(words if self._depth > 1 else ())
        expanded = self._base.expand_macros(words, list(expanding_from))
        self._count(expanded if self._depth > 1 else ())
        self._depth -= 1
        return self._with_key(expanded) if self._in_condition and not self._depth else expanded

    def _with_key(self, words: list[Piece]) -> list[Piece]:
        """A condition with its tests of the tiling key noted, and made plain arithmetic."""
        tokens = [Token(word.value, word.source) for word in words if word.type != SPACE]
        if not (tested := list(tested_keys(tokens))):
            return words
        for key in tested:
            self.result.keys.setdefault(integer_value(key), self._directive)
        texts, key = [token.text for token in tokens], f"{self.tiling_key}UL"
        for start, end in sorted(partners(texts).items(), reverse=True):
            if start and texts[start - 1] == KEY_IS:
                listed = (spell(each) for each in split_arguments(tokens[start + 1 : end]))
                tests = " || ".join(f"{key} == ({each})" for each in listed)
                texts[start - 1 : end + 1] = [f"({tests})", *[""] * (end - start + 1)]
        condition = " ".join(key if text == KEY_VARIABLE else text for text in texts)
        return pieces(condition, self._directive.file)

    def _count(self, words: Sequence[Piece]) -> None:
        # `#` and `##` can double one token's length at each level, so long ones count as several.
        self._expanded += sum(1 + len(word.value) // 64 for word in words)
        if self._depth > _MAX_MACRO_DEPTH or self._expanded > _MAX_EXPANDED_TOKENS:
            # pcpp replaces the uses in place and in order, so the first one left is at work.
            use = next(
                (w for w in self._outermost if w.value in self.macros and not w.expanded_from),
                self._outermost[0],
            )
            _refuse(
                f"the macro '{use.value}' expands to more than {_MAX_EXPANDED_TOKENS} tokens or "
                f"{_MAX_MACRO_DEPTH} levels: write it as a function or a loop",
                use.source,
            )

    def evalexpr(self, words: list[Piece]) -> tuple[int, None]:
        condition = re.sub(
            r'__has_include\s*\(\s*("[^"]+"|<[^>]+>)\s*\)',
            lambda match: str(int(self._locate(match[1]) is not None)),
            _joined(words),
        )
        condition = re.sub(r"defined\s*\(?\s*__has_include\b\s*\)?", "1", condition)
        self._in_condition = True
        try:
            return self._base.evalexpr(pieces(condition, self._directive.file))
        finally:
            self._in_condition = False

    def on_directive_handle(self, name: Piece, words: list[Piece], *_: object) -> bool:
        self._previous, self._directive = self._directive, name.source
        if name.value == "define" and len(words) == 1:
            # A macro that is defined as nothing right after its test is an include guard.
            doubt = self.result.doubts.get(words[0].value)
            if doubt and doubt.position == self._previous:
                del self.result.doubts[words[0].value]
        if name.value in ("if", "ifdef", "ifndef"):
            self.result.conditions.append(name.source)
        if name.value == "pragma" and not words:
            raise _pcpp.OutputDirective(_pcpp.Action.IgnoreAndRemove)
        if not words and name.value in ("if", "elif", "ifdef", "ifndef", "define", "undef"):
            _refuse(f"#{name.value} needs something after it", name.source)
        return True

    def on_directive_unknown(self, name: Piece, words: list[Piece], *_: object) -> bool | None:
        if name.value == "pragma" and words[0].value == "pack":
            return None  # It stays among the tokens, since its place matters.
        if name.value == "error":
            _refuse(f"#error {_joined(words)}: check the -D flags and --target", name.source)
        if name.value not in ("pragma", "warning", "line"):
            _refuse(f"#{name.value} is not a directive of C++17", name.source)
        return True

    def on_unknown_macro_in_expr(self, name: str) -> int:
        if _BUILD_MACRO.fullmatch(name):
            self.result.unset_macros.setdefault(name, self._directive)
        self._note_undefined(name)
        return int(name == "true")

    def on_unknown_macro_in_defined_expr(self, name: Piece) -> bool:
        self._note_undefined(name.value)
        return False

    def on_error(self, source: object, line: int, message: str) -> NoReturn:
        if message.startswith("Could not evaluate"):
            _refuse("this condition is not an integer constant expression", self._directive)
        position = source if isinstance(source, Position) else self._directive
        _refuse(message[0].lower() + message[1:].strip(), position)
