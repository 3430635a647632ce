"""Reads CMake files far enough to list their commands, with variables and functions expanded.

No condition is decided. Both sides are taken, and a variable that is set under one keeps its
earlier values too, so a command's arguments are all that it may get.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascendir.project.files import read_leniently

_PIECE = re.compile(
    r"""\#\[(?P<a>=*)\[.*?\](?P=a)\] | \#[^\n]*
    |\[(?P<b>=*)\[(?P<bracket>.*?)\](?P=b)\]
    |(?P<word>(?:"(?:[^"\\]|\\.)*+"|[^\s()\#"\\]|\\.)++)
    |(?P<parenthesis>[()])""",
    re.VERBOSE | re.DOTALL,
)
_REFERENCE = re.compile(r"\$\{([^${}]*)\}")
_DEFINITIONS = ("function", "macro")
_MAX_DEPTH = 8
_MAX_COMMANDS = 50_000
_MAX_VALUE = 100_000


class Command(NamedTuple):
    name: str
    """In lower case."""
    arguments: Sequence[str]
    """A variable that is not known stays as `${NAME}`."""
    file: Path
    line: int
    is_conditional: bool = False


class CMake:
    def __init__(self, built_in: Iterable[str]) -> None:
        """`built_in` has the commands to list as they are, even where a file defines them."""
        self.variables: dict[str, str] = {}
        self._built_in = set(built_in)
        self._functions: dict[str, tuple[Sequence[str], list[Command]]] = {}
        self._budget = _MAX_COMMANDS

    def read(self, folder: Path) -> list[Command]:
        """Those of its `CMakeLists.txt`. The variables stay set, for the folders below."""
        commands = _parse(folder / "CMakeLists.txt")
        self.variables["CMAKE_CURRENT_SOURCE_DIR"] = str(folder)
        self.variables["CMAKE_CURRENT_LIST_DIR"] = str(folder)
        if commands:
            self.variables.setdefault("CMAKE_SOURCE_DIR", str(folder))
        return list(self._run(commands, folder, conditions=0, depth=0))

    def _run(
        self, commands: Iterable[Command], folder: Path, conditions: int, depth: int
    ) -> Iterator[Command]:
        rest = iter(commands)
        for written in rest:
            self._budget -= 1
            name, arguments = written.name, self._expanded(written.arguments)
            conditions += (name == "if") - (name == "endif")
            can_enter = depth < _MAX_DEPTH and self._budget > 0 and name not in self._built_in
            if name in _DEFINITIONS and arguments:
                self._functions[arguments[0].lower()] = arguments[1:], list(_body(rest))
            elif name == "include" and arguments and can_enter:
                path = Path(os.path.normpath(folder / arguments[0]))
                outer = self.variables["CMAKE_CURRENT_LIST_DIR"]
                self.variables["CMAKE_CURRENT_LIST_DIR"] = str(path.parent)
                yield from self._run(_parse(path), folder, conditions, depth + 1)
                self.variables["CMAKE_CURRENT_LIST_DIR"] = outer
            elif name in self._functions and can_enter:
                parameters, body = self._functions[name]
                self.variables |= dict(zip(parameters, arguments, strict=False))
                self.variables["ARGN"] = ";".join(arguments[len(parameters) :])
                # Its body may take the arguments apart in ways that are not followed.
                yield written._replace(arguments=arguments, is_conditional=conditions > 0)
                for inner in self._run(body, folder, conditions, depth + 1):
                    yield inner._replace(file=written.file, line=written.line)
            else:
                self._assign(name, arguments, folder, keeps=conditions > 0)
                yield written._replace(arguments=arguments, is_conditional=conditions > 0)

    def _assign(self, name: str, arguments: Sequence[str], folder: Path, *, keeps: bool) -> None:
        match name, arguments:
            case ("set" | "foreach", [variable, *values]):
                ends = [i for i, each in enumerate(values) if each in ("CACHE", "PARENT_SCOPE")]
                values = values[: min(ends, default=None)]
            case ("list" | "string", ["APPEND" | "PREPEND", variable, *values]):
                keeps = True
            case ("file", ["GLOB" | "GLOB_RECURSE", variable, *patterns]):
                values = [str(folder / each) for each in patterns]
            case ("project", [_, *_]):
                variable, values = "PROJECT_SOURCE_DIR", [str(folder)]
            case _:
                return
        earlier = self.variables.get(variable, "").split(";") if keeps else []
        self.variables[variable] = ";".join(filter(None, dict.fromkeys([*earlier, *values])))

    def _expanded(self, arguments: Sequence[str]) -> list[str]:
        words: list[str] = []
        for text in arguments:
            for _ in range(_MAX_DEPTH):
                if "${" not in text or len(text) * text.count("${") >= _MAX_VALUE:
                    break
                before, text = text, _REFERENCE.sub(lambda m: self.variables.get(m[1], m[0]), text)
                if text == before:
                    break
            words += filter(None, text[:_MAX_VALUE].split(";"))
        return words


def _body(commands: Iterator[Command]) -> Iterator[Command]:
    depth = 1
    for command in commands:
        depth += (command.name in _DEFINITIONS) - (command.name in ("endfunction", "endmacro"))
        if depth == 0:
            return
        yield command


def _parse(path: Path) -> list[Command]:
    text, commands = read_leniently(path), list[Command]()
    name, arguments = "", list[str]()
    depth, line, counted = 0, 1, 0
    for piece in _PIECE.finditer(text):
        word = piece["bracket"] or piece["word"]
        if word and depth:
            arguments.append(word.replace('"', ""))
        elif word:
            name, arguments = word.lower(), []
            line, counted = line + text.count("\n", counted, piece.start()), piece.start()
        elif piece["parenthesis"] == "(":
            if depth == 0:
                commands.append(Command(name, arguments, path, line))
            depth += 1
        elif piece["parenthesis"]:
            depth = max(depth - 1, 0)
    return commands
