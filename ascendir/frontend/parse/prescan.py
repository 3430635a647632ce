"""Which names are templates and types, as far as the tokens tell before they are parsed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ascendir.frontend.parse.tokens import Token, partners

TYPE_WORDS = frozenset("void bool char short int long float double signed unsigned auto".split())
_CASTS = frozenset(("static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"))
_TYPE_KEYS = frozenset(("class", "struct", "union", "enum", "typename"))
_AFTER_VALUE = frozenset("= ; , ) [ ] . ++ += -=".split())
_AFTER_DECLARED = frozenset("= ; , ) [ { ( : >".split())
_MAX_ANGLE_DEPTH = 200


@dataclass(frozen=True)
class Vocabulary:
    templates: frozenset[str] = frozenset()
    types: frozenset[str] = frozenset()


class Prescan:
    """Takes tokens in which each `>>` has been cut in two, with `joined` at the first halves."""

    def __init__(self, tokens: Sequence[Token], joined: set[int], known: Vocabulary) -> None:
        # The padding also serves as the word before the first one.
        self.words = words = [token.text for token in tokens] + [";"] * 3
        self.closing = partners(words)
        self.angles: dict[int, int] = {}
        """For each `<` of a template, the index of its `>`."""
        self._joined = joined
        self._known_types = known.types
        self._templates = set(known.templates | _CASTS)
        self._values = {words[i - 1] for i, word in enumerate(words) if word in _AFTER_VALUE}
        self._closers: dict[int, int | None] = {}
        opening = [index for index, word in enumerate(words) if word == "<"]
        for index in opening:
            if words[index - 1] == "template":
                self._note_template(index)
        self._closers.clear()
        for index in opening:
            self._match(index)
        self._type_declarations: dict[str, list[int]] = defaultdict(list)
        self._value_declarations: dict[str, list[int]] = defaultdict(list)
        self._note_declarations()

    @property
    def vocabulary(self) -> Vocabulary:
        """The names that other files can see."""
        types = (
            name
            for name, places in self._type_declarations.items()
            if not all(self.words[place + 1] in (",", ">") for place in places) and len(name) > 1
        )
        return Vocabulary(frozenset(self._templates), self._known_types.union(types))

    def is_type(self, index: int) -> bool:
        name = self.words[index]
        as_type = self._type_declarations.get(name, [])
        if not as_type and name not in self._known_types:
            return False
        as_value = self._value_declarations.get(name, [])
        if not as_value:
            return True
        scopes = [(self._scope(place), place) for place in (*as_type, *as_value)]
        visible = [(scope.start, place) for scope, place in scopes if index in scope]
        if visible:
            return max(visible)[1] in as_type
        # It is a member of a class or a namespace that is not open here.
        return name in self._known_types or not all(map(self._is_parameter, as_type))

    def _enclosing(self, index: int) -> int:
        pairs = (*self.closing.items(), *self.angles.items())
        return max((start for start, end in pairs if start < index < end), default=-1)

    def _is_parameter(self, index: int) -> bool:
        return self.words[self._enclosing(index)] in ("(", "<")

    def _scope(self, declared: int) -> range:
        start = self._enclosing(declared)
        if start < 0:
            return range(len(self.words))
        if self.words[start] == "{":
            return range(declared, self.closing[start])
        end = self.closing.get(start) or self.angles[start]
        while self.words[end] not in ("{", ";"):
            end = self.closing.get(end, end) + 1
        return range(declared, self.closing.get(end, end))

    def _match(self, start: int) -> int | None:
        end = self._closer(start, 0)
        if end is None or (end in self._joined and self._is_doubtful(start)):
            return None
        self._accept(start, end)
        return end

    def _accept(self, start: int, end: int) -> None:
        self.angles[start] = end
        index = start + 1
        while index < end:
            if inner := self._closers.get(index):
                self._accept(index, inner)
            index = (inner or self.closing.get(index, index)) + 1

    def _is_doubtful(self, start: int) -> bool:
        name = self.words[start - 1]
        if "template" in (name, self.words[start - 2]):
            return False
        return name not in self._templates or name in self._values

    def _closer(self, start: int, depth: int) -> int | None:
        if start not in self._closers:
            self._closers[start] = self._search(start, depth) if depth < _MAX_ANGLE_DEPTH else None
        return self._closers[start]

    def _search(self, start: int, depth: int) -> int | None:
        name, doubtful = self.words[start - 1], self._is_doubtful(start)
        if not name.isidentifier() or name == "operator":
            return None
        if doubtful and name in self._values and name not in self._templates:
            return None
        index = start + 1
        while (word := self.words[index]) not in (";", ")", "]", "}"):
            if word == ">":
                return index
            if doubtful and word in ("&&", "||", "?", "="):
                return None
            inner = self._closer(index, depth + 1) if word == "<" else None
            index = (inner or self.closing.get(index, index)) + 1
        return None

    def _note_template(self, start: int) -> None:
        index = (self._closer(start, 0) or start) + 1
        name = ""
        while (word := self.words[index]) not in ("=", ";", "{", ":", "template"):
            if word == "(" and name != "decltype":
                break
            if word.isidentifier() and word != "final":
                name = word
            inner = self._closer(index, 0) if word == "<" else None
            index = (inner or self.closing.get(index, index)) + 1
        self._templates.add(name)

    def _note_declarations(self) -> None:
        words, types = self.words, self._type_declarations
        for index, word in enumerate(words):
            if word in _TYPE_KEYS and words[index + 2] != "::":
                types[words[index + 1]].append(index + 1)
            elif word == "using" and words[index + 2] == "=":
                types[words[index + 1]].append(index + 1)
            elif word == "typedef":
                end = index
                while words[end] != ";":
                    end = self.closing.get(end, end) + 1
                types[words[end - 1]].append(end - 1)
        for word in [word for word in types if not word.isidentifier()]:
            del types[word]
        every_type = self._known_types | types.keys()
        before_declared = every_type | TYPE_WORDS
        for index, word in enumerate(words):
            if word in every_type and words[index + 1] in _AFTER_DECLARED:
                before = index - 1
                while words[before] in ("*", "&", "const"):
                    before -= 1
                is_next = words[before] == "," and words[index + 1] == ";"
                if (is_next or words[before] in before_declared) and index not in types.get(
                    word, ()
                ):
                    self._value_declarations[word].append(index)
