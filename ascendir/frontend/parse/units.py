"""The source as each compilation sees it. The vendor's build makes one for each core and key."""

import re
from collections.abc import Mapping
from dataclasses import replace

from ascendir.dialects.target import Chip, Core
from ascendir.frontend.parse.macros import CORE_MACRO
from ascendir.frontend.parse.preprocess import Preprocessed, preprocess
from ascendir.frontend.parse.syntax import Unit, parse_preprocessed
from ascendir.frontend.parse.tiling_keys import OTHER_KEYS
from ascendir.passes.diagnostics import FindingsError
from ascendir.source_settings import SourceSettings

Halves = dict[Core, Unit | FindingsError]
"""What each kind of core is compiled from, or why it cannot be. Often both have one unit."""


class Units:
    """Preprocesses again only where a macro that differs is read, and parses only what differs."""

    def __init__(
        self,
        path: str,
        text: str,
        settings: SourceSettings,
        chip: Chip,
        overrides: Mapping[str, str],
    ) -> None:
        self.path, self._text, self._settings = path, text, settings
        self.chip, self._overrides = chip, overrides
        self.all: list[Unit] = []
        self._read: list[Preprocessed] = []
        self._halves: dict[int | None, Halves] = {}
        self._key = OTHER_KEYS if settings.tiling_key is None else settings.tiling_key
        self.of(self._key)
        # Whatever no condition of this reading names is treated as its key is.
        for key in self.keys_in_conditions if settings.tiling_key is None else ():
            self.of(key)
        if not self.all:
            self.refuse_errors()

    def refuse_errors(self) -> None:
        for halves in self._halves.values():
            for each in halves.values():
                if isinstance(each, FindingsError):
                    raise each

    @property
    def first(self) -> Unit:
        """Its `texts`, `missing_headers` and `doubts` cover those of the others."""
        return self.all[0]

    @property
    def keys_in_conditions(self) -> list[int | None]:
        """Those that an `#if` tests. None is one that is not a constant."""
        return list({key: None for each in self._read for key in each.keys})

    def mentions(self, macro: re.Pattern[str]) -> bool:
        texts = (text for each in self._read for text in each.texts.values())
        return any(map(macro.search, (*texts, *self._settings.defines)))

    def for_chip(self, chip: Chip) -> "Units":
        return Units(self.path, self._text, self._settings, chip, self._overrides)

    def of(self, key: int | None) -> Halves:
        key = key if key is not None and self.keys_in_conditions else self._key
        if key not in self._halves:
            vector = self._unit(Core.VECTOR, key)
            cube = self._unit(Core.CUBE, key) if self.mentions(CORE_MACRO) else vector
            self._halves[key] = {Core.VECTOR: vector, Core.CUBE: cube}
        return self._halves[key]

    def _unit(self, core: Core, key: int) -> Unit | FindingsError:
        self._read.append(read := Preprocessed())
        settings = replace(self._settings, tiling_key=key)
        try:
            preprocess(read, self.path, self._text, settings, self.chip, core, self._overrides)
            unit = next((each for each in self.all if _is_same(each.preprocessed, read)), None)
            if unit is None:
                self.all.append(unit := parse_preprocessed(self.path, read))
        except FindingsError as error:
            return error
        whole = self.first.preprocessed
        whole.texts |= read.texts
        whole.missing_headers = read.missing_headers | whole.missing_headers
        whole.unset_macros = read.unset_macros | whole.unset_macros
        whole.doubts = read.doubts | whole.doubts
        return unit


def _is_same(left: Preprocessed, right: Preprocessed) -> bool:
    return len(left.tokens) == len(right.tokens) and all(
        a.text == b.text and a.position == b.position
        for a, b in zip(left.tokens, right.tokens, strict=True)
    )
