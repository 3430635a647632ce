"""The compilations of a source. The vendor's build makes one for each core and tiling key.

One serves for all, unless a directive, a template or a constant depends on the core or the key.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from ascendir.dialects.target import Chip, Core
from ascendir.frontend.parse.invocation import Compilation, Declarations, Invocation
from ascendir.frontend.parse.macros import CORE_MACRO
from ascendir.frontend.parse.tiling_keys import KEY_VARIABLE, OTHER_KEYS, tested_keys
from ascendir.frontend.parse.tokens import spell, tokenize
from ascendir.frontend.parse.unit import Unit
from ascendir.passes.diagnostics import Code, Finding, FindingsError
from ascendir.source_settings import SourceSettings

Halves = dict[Core, Unit | FindingsError]
"""What each kind of core is compiled from, or why it cannot be. Often both have one unit."""
_PROBE = "__probe"


@lru_cache(maxsize=4096)
def _has(pattern: re.Pattern[str], text: str) -> bool:
    """Each variant asks again, and a template library is megabytes of text."""
    return bool(pattern.search(text))


class Units:
    def __init__(
        self,
        path: str,
        text: str,
        settings: SourceSettings,
        chip: Chip,
        overrides: Mapping[str, str],
        declarations: Declarations,
    ) -> None:
        self.path, self.chip, self._settings = path, chip, settings
        self._invocation = Invocation(path, text, settings, chip, overrides, declarations)
        self._units: dict[Compilation, Unit] = {}
        self._epilogue = ""
        self._invocation.survey()
        self._is_per_core = self.mentions(CORE_MACRO)
        first = self._unit(Compilation(Core.VECTOR if self._is_per_core else None))
        said = " ".join(
            f"{each.message} {each.notes}"
            for each in first.tree.diagnostics
            if each.notes or "'" in each.message
        )
        self._is_per_core |= "'__is_ai" in said or self.mentions(CORE_MACRO)
        self._is_per_key = f"'{KEY_VARIABLE}'" in said
        self.surveyed = first
        self._key = OTHER_KEYS if settings.tiling_key is None else settings.tiling_key

    def _unit(self, compilation: Compilation) -> Unit:
        if compilation not in self._units:
            self._units[compilation] = Unit(self._invocation, compilation)
        return self._units[compilation]

    @property
    def texts(self) -> Mapping[str, str]:
        return self._invocation.texts

    @cached_property
    def all(self) -> list[Unit]:
        """Those of the settings, and of each key that a condition names."""
        keys = self.keys_in_conditions if self._settings.tiling_key is None else ()
        halves = [each for key in (self._key, *keys) for each in self.of(key).values()]
        if not (units := [each for each in halves if isinstance(each, Unit)]):
            raise next(each for each in halves if isinstance(each, FindingsError))
        return list(dict.fromkeys(units))

    @property
    def first(self) -> Unit:
        return self.all[0]

    def refuse_errors(self) -> None:
        for each in self.of(self._key).values():
            if isinstance(each, FindingsError):
                raise each

    @cached_property
    def keys_in_conditions(self) -> list[int | None]:
        """The keys, if each needs a compilation of its own. None is one that is not a constant."""
        if not self._is_per_key:
            return []
        unit = self.surveyed
        conditions = (tokenize(" ".join(each.condition), "") for each in unit.conditions)
        own = (each for each in unit.tree.macros if each.position.file in unit.texts)
        macros = (tokenize(each.text, "")[1:] for each in own if "TILING_KEY" in each.text)
        tested = [
            key
            for tokens in (*conditions, unit.tokens_near("TILING_KEY"), *macros)
            for key in tested_keys(tokens)
        ]
        return list(dict.fromkeys(self.integers([spell(each) for each in tested]))) or [None]

    def integers(self, expressions: Sequence[str]) -> list[int | None]:
        """The values that these have at the end of the source."""
        if all(re.fullmatch(r"0|[1-9]\d*", each.rstrip("uUlL")) for each in expressions):
            return [int(each.rstrip("uUlL")) for each in expressions]
        probes = (
            f"constexpr unsigned long {_PROBE}{n} = ({each});" for n, each in enumerate(expressions)
        )
        tree = self._unit(replace(self.surveyed.compilation, epilogue="\n".join(probes))).tree
        known = {each.name: each.constant for each in tree.declarations if _PROBE in each.name}
        values = (known.get(f"{_PROBE}{n}") for n in range(len(expressions)))
        return [each % 2**64 if isinstance(each, int) else None for each in values]

    def mentions(self, macro: re.Pattern[str]) -> bool:
        return any(_has(macro, each) for each in (*self.texts.values(), *self._settings.defines))

    def for_chip(self, chip: Chip) -> "Units":
        own = self._invocation
        other = Units(own.path, own.text, own.settings, chip, own.overrides, own.declarations)
        other._epilogue = self._epilogue
        return other

    def append(self, epilogue: str) -> None:
        """Has this follow the source from now on."""
        self._epilogue = epilogue

    def of(self, key: int | None) -> Halves:
        key = (self._key if key is None else key) if self._is_per_key else None
        cores = {core: core if self._is_per_core else None for core in (Core.VECTOR, Core.CUBE)}
        units = {c: self._unit(Compilation(each, key, self._epilogue)) for c, each in cores.items()}
        return {core: _stopped(unit) or unit for core, unit in units.items()}


def _stopped(unit: Unit) -> FindingsError | None:
    """An error of the preprocessor leaves open what the code is."""
    for error in unit.errors.all:
        file, line, _ = error.position
        text = "".join(unit.tree.lines(file)[line - 1 : line]).strip()
        if re.match(r"#\s*error\b", text):
            message = f"#error {error.message}: check the -D flags and --target"
            return FindingsError(Finding(Code.INVALID_INPUT, message, error.position))
        if error.is_lexical:
            return FindingsError(*unit.errors.findings([error]))
    return None
