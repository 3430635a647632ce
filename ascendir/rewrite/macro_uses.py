"""What the macros in a piece of text may bring in, and whether compilations differ in that."""

from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cached_property

from ascendir.dialects.location import Position
from ascendir.frontend.loading import Loaded
from ascendir.frontend.parse.directives import directives_of
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.tiling_keys import KEY_VARIABLE
from ascendir.frontend.parse.tokens import tokenize
from ascendir.frontend.parse.unit import Unit
from ascendir.rewrite.written import Span, written_file

_History = tuple[Position | str, ...]
"""What defines or removes a macro: the author's directives by their place, others by text."""


class MacroUses:
    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self._texts = loaded, loaded.unit.texts
        self._definitions: dict[Unit, defaultdict[str, list[Node]]] = {}

    @cached_property
    def _bodies(self) -> dict[str, set[str]]:
        """In any build."""
        bodies: defaultdict[str, set[str]] = defaultdict(set)
        for file, text in self._texts.items():
            for name, words in directives_of(text, file).bodies.items():
                bodies[name] |= words
        for name, _, value in (
            each.partition("=") for each in self._loaded.source.settings.defines
        ):
            bodies[name.partition("(")[0]] |= {token.text for token in tokenize(value, "-D")}
        return dict(bodies)

    def written(self, span: Span) -> list[str]:
        file = written_file(self._texts[span.file], span.file)
        return [file.words[index] for index in file.indices(span.start, span.end)]

    def expanded(self, words: Iterable[str]) -> set[str]:
        """These, and all that their macros may expand to. Of what `##` makes, only macros."""
        found, pending = set[str](), set(words)
        while pending:
            found |= pending
            pending = {word for each in pending for word in self._bodies.get(each, ())} - found
            if not pending and "##" in found:
                pending = {name for name in self._bodies.keys() - found if is_made_of(name, found)}
        return found

    def varies(self, span: Span, other: "MacroUses") -> bool:
        """Whether the compilations of two builds that read it may not all expand it alike."""
        place = written_file(self._texts[span.file], span.file).clang_position(span.start)
        ours, theirs = (
            [(each, unit) for unit in each._loaded.units.all if unit.is_read(place)]
            for each in (self, other)
        )
        if len(readers := dict.fromkeys((*ours, *theirs))) < 2:
            return False
        names = other.expanded(self.expanded(self.written(span)))
        if "##" in names:
            names |= {n for _, unit in readers for n in unit.macros if is_made_of(n, names)}
        # The key is a number, whether or not a macro gives it.
        names &= {name for _, unit in readers for name in unit.macros} - {KEY_VARIABLE}
        return any(len({e._history(unit, name) for e, unit in readers}) > 1 for name in names)

    def _history(self, unit: Unit, name: str) -> _History:
        if unit not in self._definitions:
            self._definitions[unit] = defaultdict(list)
            for each in unit.tree.macros:
                self._definitions[unit][each.name].append(each)
        definitions = (
            each.position if each.position.file in self._texts else each.text
            for each in self._definitions[unit][name]
        )
        removals = (
            position
            for file, text in self._texts.items()
            for removed, position in directives_of(text, file).removals
            if removed == name and unit.is_read(position)
        )
        return (*definitions, *removals)


def is_made_of(name: str, words: Set[str]) -> bool:
    """Whether `##` can paste it together from these."""
    ends = [0]
    for end in range(1, len(name) + 1):
        ends += [end] if any(name[start:end] in words for start in ends) else []
    return ends[-1] == len(name)
