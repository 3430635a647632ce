"""The other settings that a source can be built with, as far as they can be listed.

A parameter is a macro or a template argument that a build chooses. One that is a type, a truth
value, or only compared in conditions has few values that the source can tell apart. A number that
the code computes with has too many, and is a doubt.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import NamedTuple

from ascendir.dialects.target import Core
from ascendir.frontend.kernels.discover_variants import Spellings
from ascendir.frontend.kernels.programs import last_name
from ascendir.frontend.loading import Loaded
from ascendir.frontend.parse.directives import Directives, directives_of
from ascendir.frontend.parse.macros import DATA_TYPES, builtin_macros
from ascendir.frontend.parse.tokens import spell, split_arguments, tokenize
from ascendir.source_settings import SourceSettings

MAX_SETTINGS = 64
NOT_OF_DEVICES = re.compile(r"ASCENDC_CPU_DEBUG|__CCE_KT_TEST__|__CCE_UT_TEST__|__NPU_HOST__")
"""The macros of builds that run on a CPU."""

_TYPES = {name for _, name in DATA_TYPES.values()} | {"int", "unsigned", "short", "long", "char"}
_USUAL_TYPES = ("half", "float", "int8_t", "int16_t", "int32_t", "int64_t")
"""An integer of each size, and the two common floats."""
_TRUTHS = ("true", "false")
_OF_COMPILER = re.compile(r"_[_A-Z]\w*|SPLIT_CORE_\w+|defined|true|false")
_ARITHMETIC = frozenset("+ - * / % & | ^ << >> ~".split())

_Values = Sequence[str | None]
"""None leaves a macro undefined."""


class Variation(NamedTuple):
    settings: SourceSettings
    flags: Sequence[str]
    """What sets it apart from the given settings."""


class BuildSpace:
    def __init__(self, loaded: Loaded) -> None:
        self._loaded, self._settings = loaded, loaded.source.settings
        texts = loaded.unit.texts
        self._files: list[Directives] = [directives_of(text, file) for file, text in texts.items()]
        pairs = (each.partition("=") for each in self._settings.defines)
        self._given = {name: value if sign else "1" for name, sign, value in pairs}
        self._used = {name for each in self._files for name in each.used}
        self._used.update(re.findall(r"\w+", " ".join(self._settings.entry)))
        self._used.update(re.findall(r"\w+", " ".join(self._given.values())))
        self._built_in = {
            each.split()[0].split("(")[0] for each in builtin_macros("a2", Core.VECTOR)
        }
        self._conditions: defaultdict[str, list[Sequence[str]]] = defaultdict(list)
        for region in (region for each in self._files for region in each.regions):
            for name in filter(str.isidentifier, _without_headers(region.condition)):
                macro = name.removeprefix("ORIG_") if name.startswith("ORIG_DTYPE_") else name
                self._conditions[macro].append(region.condition)
        self.has_types = False
        """Whether some parameter is a type, of which only a sample is tried."""
        self.doubts: list[str] = []
        """Each says why there are more builds than `variations` has."""
        self.macros = {name: values for name, values in self._macros() if len(values) > 1}
        self._entries = list(self._entry_choices())
        if (count := prod(map(len, (*self.macros.values(), *self._entries)))) > MAX_SETTINGS:
            names = ", ".join(self.macros) or "the template's arguments"
            self.doubts.append(f"{names} make {count} builds, and only {MAX_SETTINGS} are checked")
            self.macros, self._entries = {}, [each[:1] for each in self._entries]

    def variations(self) -> Iterator[Variation]:
        """The given settings come first."""
        for values in product(*self.macros.values()):
            changed = {
                name: value
                for (name, choices), value in zip(self.macros.items(), values, strict=True)
                if value != choices[0]
            }
            gone = {prefix + name for name in changed for prefix in ("", "ORIG_")}
            kept = [each for each in self._settings.defines if each.partition("=")[0] not in gone]
            added = [f"{name}={value}" for name, value in changed.items() if value is not None]
            flags = [
                f"-U{n}" if value is None else f"-D{n}={value}" for n, value in changed.items()
            ]
            for entry in product(*self._entries):
                others = [f"--entry '{e}'" for e in entry if e not in self._settings.entry]
                settings = replace(self._settings, defines=(*kept, *added), entry=entry)
                yield Variation(settings, [*flags, *others])

    def _macros(self) -> Iterator[tuple[str, _Values]]:
        """Each with its present value first."""
        defaults = {name: value for each in self._files for name, value in each.defaults.items()}
        defined = {name for each in self._files for name in each.defined} - defaults.keys()
        tested = (name for name in self._conditions if name not in defined | self._built_in)
        chosen = (name for name in tested if not _OF_COMPILER.fullmatch(name))
        for name in dict.fromkeys((*self._given, *chosen)):
            if not NOT_OF_DEVICES.fullmatch(name) and not self._is_function(name, defaults):
                values = self._values(name, self._given.get(name) or defaults.get(name))
                yield name, list(dict.fromkeys([self._given.get(name), *values]))

    def _is_function(self, name: str, defaults: Mapping[str, str]) -> bool:
        """Or an include guard with a value, or a word such as `__aicore__` with its stand-in."""
        is_guard = name not in self._used and len(self._conditions[name]) == 1
        takes_arguments = re.match(r"\([A-Za-z_,.]*\).", defaults.get(name, ""))
        return name in defaults and name not in self._given and bool(is_guard or takes_arguments)

    def _values(self, name: str, value: str | None) -> _Values:
        conditions = self._conditions[name]
        words = [word for each in conditions for word in _without_defined(each)]
        is_optional = name in self._given and any("defined" in each for each in conditions)
        absent = [None] if is_optional else []
        is_compared = name in words or f"ORIG_{name}" in words
        if name not in self._used and f"ORIG_{name}" not in self._used and not is_compared:
            return [*absent, self._given.get(name, "1")] if conditions else []
        if name.startswith("DTYPE_") or value in _TYPES:
            return [*absent, *self._types(value if name not in self._given else None)]
        if value in _TRUTHS:
            return [*absent, *_TRUTHS]
        if name in self._used or not _ARITHMETIC.isdisjoint(words):
            self.doubts.append(f"another build may give {name} any value")
            return []
        numbers = {_integer(word) for word in words if word[0].isdigit()}
        near = {n + step for n in numbers if n is not None for step in (-1, 0, 1)}
        if {"<", ">", "<=", ">="}.isdisjoint(words):
            near = {n for n in numbers if n is not None} | {max(near, default=0)}
        names = (w for w in words if w.isidentifier() and w != name and self._is_constant(w))
        return [*absent, *map(str, sorted({0, 1, *near})), *names]

    def _is_constant(self, name: str) -> bool:
        return name in self._built_in or any(name in each.defined for each in self._files)

    def _types(self, default: str | None = None) -> list[str]:
        """The usual ones, and those that the source may test for."""
        self.has_types = True
        words = {
            word for each in self._conditions.values() for c in each for word in c
        } | self._used
        named = {name for each in self._files for name in each.in_brackets}
        named |= {cxx for dt, (_, cxx) in DATA_TYPES.items() if {f"DT_{dt}", f"C_DT_{dt}"} & words}
        named |= (
            {"uint8_t", "uint16_t", "uint32_t"}
            if any("signed" in word for word in words)
            else set()
        )
        named |= {"bfloat16_t"} & words
        types = [*_USUAL_TYPES, *(name for _, name in DATA_TYPES.values() if name in named)]
        return [each for each in dict.fromkeys(types) if each != default]

    def _entry_choices(self) -> Iterator[Sequence[str]]:
        """For each `--entry`, itself and its other instantiations that the source leaves open."""
        units, open_counts = self._loaded.units.all, dict[str, int]()
        spelled: set[str] = set()
        for unit in units:
            spellings = Spellings(unit)
            for kernel in (each for each in unit.kernels if each.kind == "function_template"):
                name, kinds = kernel.name, [each.kind for each in kernel.children]
                open_counts[name] = sum(kind.endswith("_parameter") for kind in kinds)
                spelled.update(f"{name}<{a}>" for a in spellings.template_arguments(kernel))
        known = {
            last_name(each) for each in (*spelled, *filter(_has_arguments, self._settings.entry))
        }
        self.doubts += [
            f"the kernel {name} is a template, and its arguments are not known"
            for name in open_counts
            if name not in known
        ]
        spelled = {each.replace(" ", "") for each in spelled}
        for entry in self._settings.entry:
            name, _, rest = entry.partition("<")
            if not rest or f"{last_name(name)}<{rest}".replace(" ", "") in spelled:
                yield [entry]
                continue
            arguments = list(map(spell, split_arguments(tokenize(rest.rstrip()[:-1], "--entry"))))
            choices = [self._argument_choices(each) for each in arguments]
            if not all(choices) or len(arguments) != open_counts.get(last_name(name)):
                self.doubts.append(f"another build may give {name} any template arguments")
                yield [entry]
            else:
                others = (each for each in product(*choices) if list(each) != arguments)
                yield [entry, *(f"{name}<{', '.join(each)}>" for each in others)]

    def _argument_choices(self, argument: str) -> Sequence[str]:
        if argument in self.macros:
            return [argument]
        return self._types() if argument in _TYPES else _TRUTHS if argument in _TRUTHS else ()


def _integer(literal: str) -> int | None:
    digits = re.sub(r"^0(?=\d)", "0o", literal.replace("'", "").rstrip("uUlLzZ"))
    try:
        return int(digits, 0)
    except ValueError:
        return None


def _has_arguments(entry: str) -> bool:
    return "<" in entry


def _without_headers(condition: Sequence[str]) -> Sequence[str]:
    return re.sub(r"__has_include \( .*? \)", "", " ".join(condition)).split()


def _without_defined(condition: Sequence[str]) -> Sequence[str]:
    return re.sub(r"\bdefined (\( )?\w+", "", " ".join(_without_headers(condition))).split()
