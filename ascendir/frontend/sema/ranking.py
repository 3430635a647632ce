"""Of the functions that fit a call, the one that C++ takes. Where that is in doubt, it refuses."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.constness import UNKNOWN, Arguments, Qualities, is_deduced, qualities_of
from ascendir.frontend.sema.ctypes import AUTO, CType, PointerType, ReferenceType, referent
from ascendir.frontend.sema.declarations import name_in
from ascendir.frontend.sema.errors import Unsupported
from ascendir.frontend.sema.templates import Deduced, open_scope, unify
from ascendir.frontend.sema.values import Value

if TYPE_CHECKING:
    from ascendir.frontend.sema.overloads import Match
    from ascendir.frontend.translator import Translator

_GUESSES = ((False, False), (True, False), (False, True))
"""What an argument may be where we cannot tell: `const` or not, and a temporary or not."""


class Ranking:
    def __init__(self, translator: Translator, args: Sequence[Value]) -> None:
        self._t, self._args = translator, args

    def best(self, matches: list[Match]) -> Match:
        if len(matches) == 1:
            return matches[0]
        found = [each for guess in _GUESSES for each in self._winners(matches, guess)]
        first, *others = {id(each): each for each in found or matches}.values()
        for other in others:
            if _meaning(other) != _meaning(first):
                places = " or ".join(str(each.function.node.position) for each in (first, other))
                raise self._t.emitter.unsupported(
                    f"cannot tell which {first.function.name} is called: that at {places}",
                    "cast the object and the arguments to the types of one, or rename one",
                )
        return first._replace(is_certain=not others)

    def _winners(self, matches: list[Match], guess: tuple[bool, bool]) -> list[Match]:
        added = {id(each): self._added_consts(each, guess) for each in matches}
        left = [each for each in matches if None not in added[id(each)]]

        def binds_closer(a: Match, b: Match) -> bool:
            kinds = zip((None, *a.parameters), (None, *b.parameters), strict=False)
            triples = zip(kinds, added[id(a)], added[id(b)], strict=False)
            return any(x == y and not mine and theirs for (x, y), mine, theirs in triples)

        rules: tuple[Callable[[Match, Match], bool], ...] = (
            lambda a, b: a.cost < b.cost,
            binds_closer,
            lambda a, b: bool(a.function.body and not b.function.body),
            lambda a, b: bool(b.function.template and not a.function.template),
            self._is_as_special,
            lambda a, b: _is_for_one_class(a.function.node),
            lambda a, b: len(a.function.parameters) == len(a.parameters),
            lambda a, b: not self._t.is_built_in(a.function.node),
        )
        for beats in rules:
            left = _unbeaten(left, beats)
        return left

    def _added_consts(self, match: Match, guess: tuple[bool, bool]) -> list[bool | None]:
        """For the object and each argument, whether it gains a `const`. None if it cannot bind."""
        args, function = self._args, match.function
        receiver = args.receiver if isinstance(args, Arguments) else UNKNOWN
        is_const = function.takes_this and _guessed(receiver.is_const(), guess[0])
        added = [_added(is_const, function.is_const)]
        for index, kind in enumerate(match.parameters[: len(args)]):
            added.append(self._added_const(match, index, kind, qualities_of(args, index), guess))
        return added

    def _added_const(
        self, match: Match, index: int, kind: CType, given: Qualities, guess: tuple[bool, bool]
    ) -> bool | None:
        node = match.function.parameters[index]
        wanted = self._t.constness.declared(node, node.field("declarator"))
        adapts = is_deduced(node, match.function)
        if not isinstance(kind, ReferenceType | PointerType):
            return False
        level = int(isinstance(kind, PointerType))
        is_const = _guessed(given.is_const(level), guess[0])
        takes_const = _guessed(wanted.is_const(level), guess[0]) or (adapts and is_const)
        if isinstance(kind, PointerType):
            return _added(is_const, takes_const) if wanted.consts[1:] else False
        is_direct = kind.target == AUTO or self._t.objects.is_a(self._args[index].type, kind.target)
        is_temporary = not is_direct or _guessed(given.is_temporary, guess[1])
        if wanted.reference == "&&":
            return _added(is_const and is_direct, takes_const) if adapts or is_temporary else None
        if is_temporary:
            return takes_const or None
        return _added(is_const, takes_const)

    def _is_as_special(self, a: Match, b: Match) -> bool:
        """Whether the template `b` takes whatever `a` does."""
        deduced: Deduced = {}
        for index in range(min(len(a.parameters), len(b.parameters), len(self._args))):
            # A type such as `typename T::Item` says nothing.
            with suppress(Unsupported):
                (own, is_const), (other, wants_const) = (self._pattern(m, index) for m in (a, b))
                if not unify(referent(other), referent(own), deduced):
                    return False
                if a.parameters[index] == b.parameters[index] and wants_const > is_const:
                    return False
        return True

    def _pattern(self, match: Match, index: int) -> tuple[CType, int]:
        """A parameter's type, and how narrowly it binds: `const T&`, then `T&`, then `T&&`."""
        function, node = match.function, match.function.parameters[index]
        scope = open_scope(function.template, function.scope)
        written = self._t.constness.declared(node, node.field("declarator"))
        is_indirect = bool(written.reference or written.consts[1:])
        narrowness = (written.reference == "&") + (is_indirect and bool(written.consts[-1]))
        return self._t.overloading.parameter_type(node, scope), narrowness


def _unbeaten(matches: list[Match], beats: Callable[[Match, Match], bool]) -> list[Match]:
    def is_beaten(b: Match) -> bool:
        return any(a is not b and beats(a, b) and not beats(b, a) for a in matches)

    return [each for each in matches if not is_beaten(each)] or matches


def _is_for_one_class(function: Node) -> bool:
    """As in `template <> void Box<int>::Get()`."""
    header = function.parent.field("parameters") if function.parent else None
    return header is not None and not header.children


def _guessed(known: bool | None, guess: bool) -> bool:
    return guess if known is None else known


def _added(is_const: bool, takes_const: bool) -> bool | None:
    return None if is_const and not takes_const else takes_const and not is_const


def _meaning(match: Match) -> object:
    """Where two agree in this, as a pair of accessors does, the choice does not matter."""
    function = match.function
    names = [name_in(each.field("declarator")) for each in function.parameters]
    defaults = [(d := function.default_of(n)) and d.text for n in range(len(names))]
    code = [each.text for each in function.node.children if each.kind == "field_initializer_list"]
    kinds = [*map(referent, (match.result, *match.parameters))]
    return function.body and (function.body.text, code, names, defaults, kinds)
