"""The template arguments that a source names for its kernels.

They stand in host code, which does not compile without its headers, and in macros. So they are read
from the tokens, and clang is then asked for those instances.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from operator import attrgetter
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.parse.control import control_of
from ascendir.frontend.parse.ctypes import ClassType
from ascendir.frontend.parse.macros import DATA_TYPES
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.tokens import Token, partners, spell, split_arguments, tokenize
from ascendir.frontend.parse.unit import Unit

_Tokens = Sequence[Token]

_LIST = 1
_USERS = ("function_template", "function_decl", "class_template")
_ENDS = (";", "{", "}")
_MAX_DEPTH = 16
_MAX_RANGE = 1024
_INTEGER = re.compile(r"\(*(0x[0-9a-f]+|0b[01]+|0|[1-9]\d*)[ul]*\)*", re.IGNORECASE)


class _User(NamedTuple):
    """A function, a class, a macro, or the code outside both."""

    name: str
    parameters: Sequence[str]
    """Those of its template, or of the macro."""
    tokens: _Tokens
    is_macro: bool = False
    function: Node | None = None
    """If it is no template, so that clang knows the types in it."""


def _parameter_names(function: Node) -> list[str]:
    return [each.name for each in function.children if each.kind.endswith("_parameter")]


def _left_over(tokens: _Tokens) -> list[_User]:
    """The functions that clang dropped, as for a result type from a host's header, and the rest."""
    words = [token.text for token in tokens]
    closing, users, rest, done = partners(words), list[_User](), list[Token](), 0
    for opening, end in sorted(closing.items()):
        is_function = words[opening] == "(" and words[end + 1 : end + 2] == ["{"]
        if opening > done and is_function and tokens[opening - 1].is_name and end + 1 in closing:
            start = max((i + 1 for i in range(done, opening) if words[i] in _ENDS), default=done)
            head = words.index("template", start) if "template" in words[start:opening] else opening
            parameters = [_before(each, "=") for each in _template_arguments(tokens, head + 1)]
            rest += tokens[done:start]
            done = closing[end + 1] + 1
            names = [each[-1].text for each in parameters if each]
            users.append(_User(words[opening - 1], names, tokens[start:done]))
    return [*users, _User("", (), [*rest, *tokens[done:]])]


class Spellings:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._by_file: dict[str, list[_User]] = {}
        self.is_complete = True
        """Whether all the `ASCENDC_TPL_SEL` that was asked about could be listed."""
        self._discarded: set[str] = set()

    def selected_kernel_types(self, kernel: Node) -> dict[str, tuple[str, Position]]:
        """What `ASCENDC_TPL_KERNEL_TYPE_SEL` names, by the arguments that it goes with."""
        selections = self._selections(_parameter_names(kernel))
        return {", ".join(arguments): kind for arguments, kind in selections if kind}

    def template_arguments(self, kernel: Node) -> list[str]:
        """Each as it would stand between `<` and `>`."""
        if kernel.kind != "function_template":
            return []
        lists = [arguments for arguments, _ in self._selections(_parameter_names(kernel))]
        lists += [list(map(_simplest, each)) for each in self._uses(kernel.name, False, 0)]
        return list(dict.fromkeys(", ".join(each) for each in lists))

    def is_ruled_out(self, kernel: Node) -> bool:
        """Whether it is a template that only discarded branches name, so that no build has it."""
        return not self.template_arguments(kernel) and kernel.name in self._discarded

    def _users(self, name: str) -> Iterator[_User]:
        for file in self._unit.files_with(re.escape(name)) if name else ():
            if file not in self._by_file:
                self._by_file[file] = list(self._users_in(file))
            yield from self._by_file[file]

    def _users_in(self, file: str) -> Iterator[_User]:
        tree, tokens, outside = self._unit.tree, self._unit.tokens_of(file), list[Token]()
        for macro in (each for each in tree.macros if each.position.file == file):
            name, *rest = tokenize(macro.text, file)
            if macro.text.startswith(f"{name.text}("):
                end = partners([token.text for token in rest]).get(0, 0)
                yield _User(name.text, [t.text for t in rest[1:end:2]], rest[end + 1 :], True)
        done = 0
        for each in tree.declarations:
            if each.kind in _USERS and each.position.file == file:
                ends = each.position, each.end
                start, end = (bisect_left(tokens, at, key=attrgetter("position")) for at in ends)
                function = each if each.kind == "function_decl" else None
                yield _User(each.name, _parameter_names(each), tokens[start:end], False, function)
                outside += tokens[done:start]
                done = end
        yield from _left_over(outside + tokens[done:])

    def _uses(self, name: str, is_macro: bool, depth: int) -> Iterator[Sequence[_Tokens]]:
        """The arguments at each call or launch, in terms that hold outside the user."""
        for user in self._users(name) if depth < _MAX_DEPTH else ():
            body = user.tokens if user.name != name else ()
            for start in (i for i, token in enumerate(body) if token.text == name):
                if user.function and _is_discarded(user.function, body[start].position):
                    self._discarded.add(name)
                    continue
                local = _constants(body[:start]) if user.name else {}
                aliases = _aliases(user.function, body[start].position) if user.function else {}
                written = (_macro_arguments if is_macro else _template_arguments)(body, start + 1)
                # A class's spelling can be very long, so only those that are named are scanned.
                local = {word: value for word, value in local.items() if word not in aliases}
                named = {t.text for each in written for t in _substituted(each, local)}
                file = body[start].position.file
                local |= {
                    word: tokenize(aliases[word].spelling, file) for word in named & aliases.keys()
                }
                arguments = [_substituted(each, local) for each in written]
                needed = {t.text for each in arguments for t in each}.intersection(user.parameters)
                if arguments and not needed:
                    yield arguments
                for outer in self._uses(user.name, user.is_macro, depth + 1) if needed else ():
                    bound = dict(zip(user.parameters, outer, strict=False))
                    if needed <= bound.keys():
                        yield [_substituted(each, bound, 1) for each in arguments]

    def _said(self, topic: str) -> Iterator[tuple[list[Token], Position]]:
        for text, position in self._unit.messages(f"{topic} the template arguments "):
            yield tokenize(text, position.file), position

    def _selections(
        self, parameters: Sequence[str]
    ) -> Iterator[tuple[Sequence[str], tuple[str, Position] | None]]:
        """Each list of arguments, and the kernel type that is selected for it."""
        declared = [
            each[2].text
            for declaration, _ in self._said("declares")
            for each in split_arguments(declaration)[1:]
            if len(each) > 2
        ]
        for selection, position in self._said("selects"):
            for group in _calls(selection, "ASCENDC_TPL_ARGS_SEL"):
                choices = dict(filter(None, map(self._choices, split_arguments(group))))
                order = parameters if set(parameters) == choices.keys() else declared or choices
                named = _calls(group, "ASCENDC_TPL_KERNEL_TYPE_SEL")
                kinds = [(each[0].text, position) for each in named if len(each) == 1]
                if order and set(order) <= choices.keys():
                    for arguments in product(*(choices[name] for name in order)):
                        yield arguments, next(iter(kinds), None)
                elif order:
                    self.is_complete = False

    def _choices(self, call: _Tokens) -> tuple[str, list[str]] | None:
        """The parameter that one `ASCENDC_TPL_..._SEL` is about, and its values."""
        kind = call[0].text.removeprefix("ASCENDC_TPL_").removesuffix("_SEL")
        arguments = split_arguments(call[2:-1])
        if kind not in ("DATATYPE", "DTYPE", "FORMAT", "BOOL", "UINT") or not arguments:
            return None
        name, values = arguments[0][0].text, [_simplest(each) for each in arguments[1:]]
        if kind == "DATATYPE":
            types = {str(number): cxx_name for number, cxx_name in DATA_TYPES.values()}
            return name, [types.get(value, value) for value in values]
        if kind != "UINT":
            return name, values
        if values[:1] == [str(_LIST)] or not all(map(str.isdigit, values)):
            return name, values[1:]
        # A count of ranges, both ends of each, and then single values.
        numbers = list(map(int, values[1:])) or [0]
        ends, singles = numbers[1 : 1 + 2 * numbers[0]], numbers[1 + 2 * numbers[0] :]
        ranges = [range(low, high + 1) for low, high in zip(ends[::2], ends[1::2], strict=False)]
        if any(each.stop - each.start > _MAX_RANGE for each in ranges):
            self.is_complete = False
            return name, []
        return name, [str(number) for each in (*ranges, singles) for number in each]


def _simplest(tokens: _Tokens) -> str:
    text = spell(tokens)
    return str(int(number[1], 0)) if (number := _INTEGER.fullmatch(text)) else text


def _before(tokens: _Tokens, word: str) -> _Tokens:
    return tokens[: next((i for i, token in enumerate(tokens) if token.text == word), None)]


def _calls(tokens: _Tokens, name: str) -> Iterator[_Tokens]:
    """What stands between the parentheses after each use of the name."""
    words = [token.text for token in tokens]
    closing = partners(words) if name in words else {}
    for start in sorted(closing):
        if words[start - 1] == name:
            yield tokens[start + 1 : closing[start]]


def _macro_arguments(tokens: _Tokens, start: int) -> list[_Tokens]:
    end = partners([token.text for token in tokens[start:]]).get(0)
    return [*split_arguments(tokens[start + 1 : start + end])] if end else []


def _template_arguments(tokens: _Tokens, start: int) -> list[_Tokens]:
    """Outside parentheses, a `<` after a name is taken to open arguments."""
    if start >= len(tokens) or tokens[start].text != "<":
        return []
    arguments: list[list[Token]] = [[]]
    opened = ["<"]
    for before, token in zip(tokens[start:], tokens[start + 1 :], strict=False):
        for word in ">>" if token.text == ">>" and opened[-1:] == ["<"] else [token.text]:
            if word in ("(", "[", "{") or (word == "<" and before.is_name and opened[-1] == "<"):
                opened.append(word)
            elif opened[-1] + word in ("<>", "()", "[]", "{}"):
                opened.pop()
            if not opened or word == ";":
                return [each for each in arguments if each and not opened]
            if word == "," and len(opened) == 1:
                arguments.append([])
            else:
                arguments[-1].append(Token(word, token.position))
    return []


def _is_discarded(function: Node, position: Position) -> bool:
    """Whether it lies in a branch that a constant condition rules out."""
    for branch in (each for each in function.walk() if each.kind == "if_stmt"):
        parts = control_of(branch) if branch.contains(position) else None
        if parts and parts.condition and isinstance(truth := parts.condition.constant, int):
            dead = parts.otherwise if truth else parts.body
            if dead is not None and dead.contains(position):
                return True
    return False


def _aliases(function: Node, before: Position) -> dict[str, ClassType]:
    """The classes that its aliases name. Their spellings hold outside it."""
    aliases = (each for each in function.walk() if each.kind in ("type_alias_decl", "typedef_decl"))
    return {
        each.name: each.type
        for each in aliases
        if each.position < before and not each.is_invalid and isinstance(each.type, ClassType)
    }


def _constants(tokens: _Tokens) -> dict[str, _Tokens]:
    """What each `const`, `constexpr` and `using` names. Of two with one name, the later counts."""
    found: dict[str, _Tokens] = {}
    statement: list[Token] = []
    for token in tokens:
        if token.text not in _ENDS:
            statement += [token] if token.text else []
            continue
        head = [each.text for each in _before(statement, "=")]
        value = statement[len(head) + 1 :]
        if value and token.text == ";" and {"const", "constexpr", "using"}.intersection(head):
            opening, closing = tokenize("()", token.position.file)
            is_whole = "using" in head or len(value) == 1
            found[head[-1]] = value if is_whole else [opening, *value, closing]
        statement = []
    return found


def _substituted(
    tokens: _Tokens, values: Mapping[str, _Tokens], depth: int = _MAX_DEPTH
) -> list[Token]:
    result: list[Token] = []
    for token in tokens:
        is_member = bool(result) and result[-1].text in ("::", ".", "->")
        if depth and token.text in values and not is_member:
            result += _substituted(values[token.text], values, depth - 1)
        else:
            result.append(token)
    return result
