"""The syntax tree: tree-sitter's, seen through the author's tokens."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from types import MappingProxyType

import tree_sitter
import tree_sitter_cpp

from ascendir.dialects.ascendc import OPS, TYPES, StructType
from ascendir.dialects.location import Position
from ascendir.dialects.target import Chip, Core
from ascendir.frontend.parse.disambiguate import disambiguate, vocabulary_of
from ascendir.frontend.parse.extensions import LAUNCH, Standard, remove_extensions
from ascendir.frontend.parse.macros import DATA_TYPES
from ascendir.frontend.parse.preprocess import Preprocessed, preprocess
from ascendir.frontend.parse.prescan import Vocabulary
from ascendir.frontend.parse.tokens import Token, check_nesting, spell, tokenize
from ascendir.passes.diagnostics import Code, Finding, FindingsError
from ascendir.source_settings import SourceSettings

HEADERS = Path(__file__).parents[1] / "headers"
"""Our own C++, which precedes every source."""
_LANGUAGE = tree_sitter.Language(tree_sitter_cpp.language())
_OTHER_TYPES = "size_t ptrdiff_t intptr_t uintptr_t uint event_t TEventID pipe_t".split()


class _Tree:
    """The parse of some tokens, with the way back from its bytes to them."""

    def __init__(self, tokens: Sequence[Token], start: Position) -> None:
        self.tokens = tokens
        self.start = start
        spellings = [(token.spelling or token.text).encode(errors="replace") for token in tokens]
        self.offsets = [0, *accumulate(len(each) + 1 for each in spellings)]
        self.source = b" ".join(spellings)
        self._nodes: dict[int, Node] = {}
        self.root = self.wrap(tree_sitter.Parser(_LANGUAGE).parse(self.source).root_node, None)

    def wrap(self, raw: tree_sitter.Node, parent: "Node | None") -> "Node":
        if raw.id not in self._nodes:
            self._nodes[raw.id] = Node(raw, self, parent)
        return self._nodes[raw.id]


class Node:
    """There is one object for each node, so it compares and hashes by identity."""

    def __init__(self, raw: tree_sitter.Node, tree: _Tree, parent: "Node | None") -> None:
        self.kind = raw.type
        self.parent = parent
        self._raw = raw
        self._tree = tree
        self._start = bisect_left(tree.offsets, raw.start_byte)
        self._end = bisect_left(tree.offsets, raw.end_byte)
        self._fields: dict[str, list[Node]] = {}

    def __repr__(self) -> str:
        return f"<{self.kind} {self.text[:60]!r} at {self.position}>"

    @property
    def tokens(self) -> Sequence[Token]:
        return self._tree.tokens[self._start : self._end]

    def precedes(self, other: "Node") -> bool:
        return self._tree is other._tree and self._end <= other._start

    @property
    def neighbours(self) -> tuple[Token | None, Token | None]:
        """The tokens before and after it."""
        tokens = self._tree.tokens
        before = tokens[self._start - 1] if self._start else None
        return before, tokens[self._end] if self._end < len(tokens) else None

    @cached_property
    def text(self) -> str:
        raw, offsets = self._raw, self._tree.offsets
        if offsets[self._start] != raw.start_byte or offsets[self._end] != raw.end_byte + 1:
            # It is part of a token, as the content of a string is.
            return self._tree.source[raw.start_byte : raw.end_byte].decode(errors="replace")
        return spell(self.tokens)

    @cached_property
    def position(self) -> Position:
        tokens = self._tree.tokens
        index = self._start - (self._tree.offsets[self._start] != self._raw.start_byte)
        return tokens[min(index, len(tokens) - 1)].position if tokens else self._tree.start

    @cached_property
    def _parts(self) -> list["Node"]:
        return [self._tree.wrap(raw, self) for raw in self._raw.children]

    @property
    def _is_added(self) -> bool:
        return 0 < self._end - self._start < 3 and not any(token.text for token in self.tokens)

    @cached_property
    def children(self) -> list["Node"]:
        return [part for part in self._parts if part._raw.is_named and not part._is_added]

    @cached_property
    def words(self) -> list[str]:
        return [part.text for part in self._parts if not part._raw.is_named and part.text]

    def fields(self, name: str) -> list["Node"]:
        if name not in self._fields:
            found = self._raw.children_by_field_name(name)
            self._fields[name] = [self._tree.wrap(raw, self) for raw in found]
        return self._fields[name]

    def field(self, name: str) -> "Node | None":
        found = self.fields(name)
        return found[0] if found else None

    def __getitem__(self, name: str) -> "Node":
        if found := self.field(name):
            return found
        message = f"cannot read this {self.kind.replace('_', ' ')}: it has no {name}"
        raise FindingsError(Finding(Code.UNSUPPORTED, message, self.position))

    @cached_property
    def operator(self) -> str:
        return self["operator"].text

    def walk(self) -> Iterator["Node"]:
        """It and the named nodes within it, in the order of the text."""
        pending: list[Node] = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    @cached_property
    def first_error(self) -> "Node | None":
        """What could not be parsed within it, or was parsed against what the names say."""
        node = self
        if self._raw.has_error:
            while not node._raw.is_error:
                inner = next((part for part in node._parts if part._raw.has_error), None)
                if inner is None:
                    break
                node = inner
            return node
        for index in range(self._start, self._end):
            if self._tree.tokens[index].opens_arguments:
                at = self._tree.offsets[index]
                angle = self._raw.descendant_for_byte_range(at, at + 1)
                if angle and angle.parent and angle.parent.type == "binary_expression":
                    return next(each for each in self.walk() if each._raw == angle.parent)
        return None

    @cached_property
    def marks(self) -> frozenset[str]:
        found: set[str] = set()
        for index in range(self._start, self._end):
            token = self._tree.tokens[index]
            found |= token.marks
            if token.text == "{":
                break
        return frozenset(found - {LAUNCH})

    def as_expressions(self) -> list["Node"]:
        """Its tokens, parsed again as a list of expressions."""
        return self._expressions

    @cached_property
    def _expressions(self) -> list["Node"]:
        tokens = self.tokens[1:-1] if self.kind == "parameter_list" else self.tokens
        opening, closing = (
            [Token("", self.position, spelling=word) for word in words.split()]
            for words in ("void f ( ) { return f (", ") ; }")
        )
        root = _Tree([*opening, *tokens, *closing], self.position).root
        if root.first_error:
            message = f"'{self.text}' is not an expression, and a value is needed here"
            raise FindingsError(Finding(Code.UNSUPPORTED, message, self.position))
        return root.children[0]["body"].children[0].children[0]["arguments"].children


def inner_declarator(node: Node) -> Node | None:
    return node.field("declarator") or next(
        (c for c in node.children if "declarator" in c.kind or "identifier" in c.kind), None
    )


def has_word(node: Node, *words: str) -> bool:
    return any(
        each.text in words
        for each in node.children
        if each.kind in ("storage_class_specifier", "type_qualifier")
    )


@dataclass(frozen=True, eq=False)
class Unit:
    path: str
    root: Node
    preprocessed: Preprocessed
    standard: Standard

    @property
    def missing_headers(self) -> Mapping[str, Position]:
        """The name of each, and where it is included."""
        return self.preprocessed.missing_headers


def parse_unit(
    path: str,
    text: str,
    settings: SourceSettings,
    chip: Chip,
    overrides: Mapping[str, str] = MappingProxyType({}),
) -> Unit:
    """As it is compiled for a vector core."""
    preprocess(result := Preprocessed(), path, text, settings, chip, Core.VECTOR, overrides)
    return parse_preprocessed(path, result)


def parse_text(text: str, name: str) -> Unit:
    """Parse without preprocessing."""
    return parse_preprocessed(name, Preprocessed(tokenize(text, name), {name: text}))


def parse_arguments(text: str, name: str) -> Node:
    """As a template's arguments, `<...>`, which may be types or values."""
    root = parse_text(f"template <class...> struct Entry; using Chosen = Entry{text};", name).root
    return root.children[-1]["type"]["type"]["arguments"]


def parse_preprocessed(path: str, preprocessed: Preprocessed) -> Unit:
    check_nesting(preprocessed.tokens)
    standard = remove_extensions(preprocessed.tokens)
    tree = _Tree(disambiguate(standard.tokens, _api_vocabulary()), Position(path, 1, 1))
    return Unit(path, tree.root, preprocessed, standard)


@cache
def _api_vocabulary() -> Vocabulary:
    structs = [each.CXX_NAME for each in TYPES if issubclass(each, StructType)]
    calls = [op.ROW.cxx_name for op in OPS.values()]
    scalars = [name for _, name in DATA_TYPES.values()]
    known = Vocabulary(frozenset(calls + structs), frozenset(structs + scalars + _OTHER_TYPES))
    for header in HEADERS.glob("*.h"):
        tokens = tokenize(header.read_text(encoding="utf-8"), header.name)
        known = vocabulary_of(remove_extensions(tokens).tokens, known)
    return known
