"""The tiling keys and template arguments that a source names for its kernels.

They stand in host code and in macros, which the evaluator never enters, so they are read from
the tokens.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from ascendir.frontend.parse.macros import DATA_TYPES
from ascendir.frontend.parse.preprocess import integer_value
from ascendir.frontend.parse.syntax import Node, Unit
from ascendir.frontend.parse.tiling_keys import tested_keys
from ascendir.frontend.parse.tokens import Token, partners, spell, split_arguments, tokenize

_Tokens = Sequence[Token]

_CONTAINERS = (
    "translation_unit",
    "namespace_definition",
    "linkage_specification",
    "declaration_list",
    "template_declaration",
)
_LIST = 1
_MAX_DEPTH = 8
_MAX_RANGE = 1024


@dataclass(frozen=True)
class _Function:
    name: str
    node: Node
    parameters: list[Node]
    """Those of its template."""

    @property
    def parameter_names(self) -> list[str]:
        heads = (_before(parameter.tokens, "=") for parameter in self.parameters)
        return [head[-1].text for head in heads]


class Spellings:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._functions = list(_functions(unit.root))
        self.is_complete = True
        """Whether all the `ASCENDC_TPL_SEL` that was asked about could be listed."""

    def tiling_keys(self, entry: str) -> list[int | None]:
        """Those that the entry or any device function tests. None is one that is no constant."""
        others = {
            id(token)
            for function in self._functions
            if "global" in function.node.marks and function.name != entry
            for token in function.node.tokens
        }
        tokens = [token for token in self._unit.standard.tokens if id(token) not in others]
        return list(dict.fromkeys(map(self._integer, tested_keys(tokens))))

    def selected_kernel_types(self, entry: str) -> dict[str, Token]:
        """What `ASCENDC_TPL_KERNEL_TYPE_SEL` names, by the arguments that it goes with."""
        own = next((each for each in self._functions if each.name == entry), None)
        return {
            ", ".join(arguments): kind
            for arguments, kind in self._selections(own.parameter_names if own else [])
            if kind
        }

    def template_arguments(self, entry: str) -> list[str]:
        """Each as it would stand between `<` and `>`."""
        own = next((each for each in self._functions if each.name == entry), None)
        if own is None or not own.parameters:
            return []
        lists = [arguments for arguments, _ in self._selections(own.parameter_names)]
        lists += [list(map(self._simplest, each)) for each in self._uses(entry, 0)]
        for node in _declarations(self._unit.root):
            if node.kind == "template_instantiation":
                lists += [list(map(spell, each)) for each in _applications(node.tokens, entry)]
        return list(dict.fromkeys(", ".join(each) for each in lists))

    def _uses(self, name: str, depth: int) -> Iterator[Sequence[_Tokens]]:
        """The arguments at each call or launch, in terms that hold outside the caller."""
        for caller in self._functions if depth < _MAX_DEPTH else ():
            body, names = caller.node["body"].tokens, caller.parameter_names
            for start in (i for i, token in enumerate(body) if token.text == name):
                local = _constants(body[:start])
                written = _template_arguments(body, start + 1)
                arguments = [_substituted(each, local) for each in written]
                needed = {token.text for each in arguments for token in each}.intersection(names)
                if arguments and not needed:
                    yield arguments
                for outer in self._uses(caller.name, depth + 1) if needed else ():
                    bound = dict(zip(names, outer, strict=False))
                    if needed <= bound.keys():
                        yield [_substituted(each, bound, 1) for each in arguments]

    def _selections(
        self, parameters: Sequence[str]
    ) -> Iterator[tuple[Sequence[str], Token | None]]:
        """Each list of arguments, and the kernel type that is selected for it."""
        standard = self._unit.standard
        declared = [
            each[2].text
            for declaration in standard.selection_parameters
            for each in split_arguments(declaration)[1:]
            if len(each) > 2
        ]
        for selection in standard.selections:
            for group in _calls(selection, "ASCENDC_TPL_ARGS_SEL"):
                choices = dict(filter(None, map(self._choices, split_arguments(group))))
                order = parameters if set(parameters) == choices.keys() else declared or choices
                kinds = [c[0] for c in _calls(group, "ASCENDC_TPL_KERNEL_TYPE_SEL") if len(c) == 1]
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
        name, values = arguments[0][0].text, [self._simplest(each) for each in arguments[1:]]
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

    @cached_property
    def _global_constants(self) -> Mapping[str, _Tokens]:
        return _constants(self._unit.standard.tokens)

    def _integer(self, tokens: _Tokens) -> int | None:
        if any(token.is_name for token in tokens):
            tokens = _substituted(tokens, self._global_constants)
        return integer_value(tokens)

    def _simplest(self, tokens: _Tokens) -> str:
        value = integer_value(tokens)
        return spell(tokens) if value is None else str(value)


def _declarations(node: Node) -> Iterator[Node]:
    for child in node.children:
        yield from _declarations(child) if child.kind in _CONTAINERS else [child]


def _functions(root: Node) -> Iterator[_Function]:
    for node in _declarations(root):
        declarator = node.field("declarator")
        if node.kind == "function_definition" and declarator and node.field("body"):
            names = [token.text for token in _before(declarator.tokens, "(") if token.is_name]
            header = node.parent.field("parameters") if node.parent else None
            yield _Function(names[-1] if names else "", node, header.children if header else [])


def _before(tokens: _Tokens, word: str) -> _Tokens:
    return tokens[: next((i for i, token in enumerate(tokens) if token.text == word), None)]


def _calls(tokens: _Tokens, name: str) -> Iterator[_Tokens]:
    """What stands between the parentheses after each use of the name."""
    words = [token.text for token in tokens]
    closing = partners(words) if name in words else {}
    for start in sorted(closing):
        if words[start - 1] == name:
            yield tokens[start + 1 : closing[start]]


def _applications(tokens: _Tokens, name: str) -> Iterator[list[_Tokens]]:
    found = (_template_arguments(tokens, i + 1) for i, t in enumerate(tokens) if t.text == name)
    return filter(None, found)


def _template_arguments(tokens: _Tokens, start: int) -> list[_Tokens]:
    if start >= len(tokens) or not tokens[start].opens_arguments:
        return []
    arguments: list[list[Token]] = [[]]
    opened: list[str] = []
    for token in tokens[start + 1 :]:
        if token.text == ">" and not opened:
            break
        if token.opens_arguments or token.text in ("(", "[", "{"):
            opened.append(token.text)
        elif opened and opened[-1] + token.text in ("<>", "()", "[]", "{}"):
            opened.pop()
        if token.text == "," and not opened:
            arguments.append([])
        elif token.text:
            arguments[-1].append(token)
    return [argument for argument in arguments if argument]


def _constants(tokens: _Tokens) -> dict[str, _Tokens]:
    """What each `const`, `constexpr` and `using` names. Of two with one name, the later counts."""
    found: dict[str, _Tokens] = {}
    statement: list[Token] = []
    for token in tokens:
        if token.text not in (";", "{", "}"):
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
