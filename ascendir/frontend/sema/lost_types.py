"""Our types leave out `const`, and take `char` and `long long` for others. Where that could
change which specialization C++ takes, this refuses."""

from collections.abc import Sequence
from itertools import pairwise

from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.ctypes import TemplateArgument
from ascendir.frontend.sema.errors import Unsupported
from ascendir.frontend.sema.scopes import Scope, Template

_COMPARISONS = ("is_same", "is_same_v", "IsSameType")
_STRIPS = ("remove_c", "decay")


def _blurred_spellings(node: Node) -> set[str]:
    words = ["", *(token.text for token in node.tokens if token.text)]
    return {
        f"{before} {word}" if word == "long" else word
        for before, word in pairwise(words)
        if before == word == "long" or (word == "char" and not before.endswith("signed"))
    }


def may_be_const(arguments: Node, scope: Scope) -> bool:
    """Whether they name a template parameter that stands for a `const` type."""
    words = [token.text for token in arguments.tokens]
    is_stripped = any(word.startswith(_STRIPS) for word in words)
    return not is_stripped and any(map(scope.is_const_parameter, words))


def refuse_blurred_choice(
    template: object, args: Sequence[TemplateArgument], node: Node, is_const: bool
) -> None:
    """`is_const` says that an argument may be."""
    if not isinstance(template, Template):
        return
    if template.name in _COMPARISONS and args[:1] == args[1:]:
        if is_const:
            problem = "comparing types that may differ only in const is not modelled"
            raise Unsupported(node.position, problem, "leave the const out")
        spellings = list(map(_blurred_spellings, node["arguments"].children))
        _refuse_spellings(spellings[0] ^ spellings[-1], node)
    if is_const and any(asks_for_const(pattern) for _, pattern, _ in template.specializations):
        problem = f"a specialization of {template} for const types is not modelled"
        raise Unsupported(node.position, problem, "leave const out of template arguments")


def refuse_blurred_pattern(pattern: Node) -> None:
    """Of a specialization that seems to match."""
    _refuse_spellings(_blurred_spellings(pattern), pattern)


def _refuse_spellings(spellings: set[str], user: Node) -> None:
    if spellings:
        problem = f"'{min(spellings)}' is not told from the intN_t of its size"
        raise Unsupported(user.position, problem, "write int8_t or int64_t")


def asks_for_const(pattern: Node) -> bool:
    """We can tell only that such a pattern fits none where no argument has a `const`."""
    return any(token.text == "const" for token in pattern.tokens)
