"""Which kernels a source stands for, and which settings are missing to tell."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.frontend.api.kernel_types import named_type
from ascendir.frontend.errors import Unsupported
from ascendir.frontend.kernels.discover_variants import Spellings
from ascendir.frontend.kernels.entries import Entry, entries
from ascendir.frontend.kernels.per_core import tested_keys
from ascendir.frontend.kernels.programs import Variant, instance_request, last_name
from ascendir.frontend.parse import tiling_keys
from ascendir.frontend.parse.host_tiling import DEFAULT_TILING
from ascendir.frontend.parse.tiling_keys import KEY_MACRO, OTHER_KEYS
from ascendir.frontend.parse.tokens import spell
from ascendir.frontend.parse.unit import Unit
from ascendir.frontend.parse.units import Units
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note
from ascendir.source_settings import SourceSettings

_BUILD_TYPE = re.compile(r"(?:ORIG_)?(DTYPE_[A-Z0-9_]+)")
_PLAIN = re.compile(r"((\d+|half|float|bool|bfloat16_t|u?int\d+_t),?)+")
_BEFORE_USE = frozenset(("const", "constexpr", "static", "return", "else", "case"))
_MAX_VARIANTS = 256
_MAX_SHOWN = 8
_UNLISTED = "not all the arguments that ASCENDC_TPL_SEL selects can be listed"
_NO_CONSTANT = "a tiling key is not a plain constant, or is tested for more than equality"


class Need(NamedTuple):
    """A setting that was not given."""

    flag: str
    reason: str
    position: Position


def choose_variants(
    units: Units, settings: SourceSettings, *, for_run: bool
) -> tuple[list[Variant], list[Need]]:
    """The variants are complete only if nothing is needed."""
    variants, needs = list[Variant](), list[Need]()
    chosen = _chosen_entries(units, settings.entry)
    spellings = [Spellings(unit) for unit in units.all]
    if len(chosen) > 1 and not settings.entry:
        built = [e for e in chosen if not all(each.is_ruled_out(e[0].node) for each in spellings)]
        chosen = built or chosen
    limit = 1 if for_run else _MAX_VARIANTS
    if for_run and not settings.entry and len(chosen) > 1:
        names = _listed([entry.name for entry, _ in chosen])
        needs.append(Need("--entry NAME", f"a run takes one of {names}", chosen[0][0].position))
    instances = [
        (entry, _instances(entry, written, spellings, limit, needs)) for entry, written in chosen
    ]
    templates = [each for each in instances if each[0].node.kind == "function_template"]
    requests = (instance_request(entry.node, text) for entry, texts in templates for text in texts)
    units.append("" if needs else "\n".join(requests))
    if needs and templates and settings.tiling_key is None:
        if len(named := _written_keys(units)) > limit:
            reason = f"choose among the tiling keys {_listed(named)}"
            needs.append(Need("--tiling-key N", reason, chosen[0][0].position))
    for entry, texts in instances:
        kinds = {
            f"<{arguments}>".replace(" ", ""): kind
            for each in spellings
            for arguments, kind in each.selected_kernel_types(entry.node).items()
        }
        for text in texts:
            selected = kinds.get("".join(text.partition("<")[1:]).replace(" ", ""))
            variant = Variant(
                text,
                settings.tiling_key,
                selected and named_type(*selected),
                _overload(entry, units),
            )
            keys = [settings.tiling_key]
            if (
                settings.tiling_key is None
                and not (needs and templates)
                and (named := _keys(units, variant, settings))
            ):
                keys = named if for_run or OTHER_KEYS in named else [*named, OTHER_KEYS]
                if None in named or len(named) > limit:
                    reason = f"choose among the tiling keys {_listed(named)}"
                    reason = _NO_CONSTANT if None in named else reason
                    needs.append(Need("--tiling-key N", reason, entry.position))
            variants += [variant._replace(tiling_key=key) for key in keys]
    return variants, [*needs, *_tiling_type(units.first), *_unset_macros(units.first)]


def _instances(
    entry: Entry, written: str, spellings: Sequence[Spellings], limit: int, needs: list[Need]
) -> list[str]:
    lists = (each.template_arguments(entry.node) for each in spellings if "<" not in written)
    spelled = list(dict.fromkeys(chain.from_iterable(lists)))
    if not spelled and not (entry.template_parameters and "<" not in written):
        return [written]
    texts = [f"{written}<{each}>" for each in spelled]
    flag = shlex.quote(f"{written}<{', '.join(entry.template_parameters) or 'ARGS'}>")
    if texts and not all(each.is_complete for each in spellings):
        needs.append(Need(f"--entry {flag}", _UNLISTED, entry.position))
    elif not 0 < len(texts) <= limit:
        reason = f"choose among {_listed(texts)}" if texts else "the kernel is a template"
        needs.append(Need(f"--entry {flag}", reason, entry.position))
    return texts


def _overload(entry: Entry, units: Units) -> int:
    unit = next(each for each in units.all if entry.node in each.kernels)
    return [each for each in unit.kernels if each.name == entry.name].index(entry.node)


def _keys(units: Units, variant: Variant, settings: SourceSettings) -> list[int | None]:
    """Those that it tests."""
    if units.keys_in_conditions or not units.mentions(KEY_MACRO):
        return units.keys_in_conditions
    return tested_keys(units, variant, settings)


def _written_keys(units: Units) -> list[int | None]:
    """For a kernel that cannot be translated yet: the constants that any code compares with."""
    tested = [
        spell(each)
        for each in tiling_keys.tested_keys(units.first.tokens_near("TILING_KEY"))
        if each
    ]
    return [each for each in dict.fromkeys(units.integers(tested)) if each is not None]


def why_not_built(units: Units, entry: str, key: int) -> str | None:
    """The vendor's build compiles only the instances that are selected, or else the named keys."""
    kernel, spellings = _chosen_entries(units, [entry])[0][0].node, list(map(Spellings, units.all))
    if "<" in entry:
        selected = {plain(text) for each in spellings for text in each.template_arguments(kernel)}
        is_known = all(e.is_complete for e in spellings) and all(map(_PLAIN.fullmatch, selected))
        if selected and is_known and plain(entry).partition("<")[2][:-1] not in selected:
            return f"ASCENDC_TPL_SEL does not select: it stands for {entry}"
    elif units.mentions(KEY_MACRO):
        tested = list(tiling_keys.tested_keys(units.first.tokens_near("TILING_KEY")))
        named = [*units.keys_in_conditions, *units.integers([spell(e) for e in tested if e])]
        if named and all(tested) and None not in named and key not in named:
            return f"no TILING_KEY_IS names: the kernel has {_listed(list(dict.fromkeys(named)))}"
    return None


def plain(instance: str) -> str:
    """So that two spellings of the same arguments are equal."""
    return re.sub(r"\s", "", instance).replace("true", "1").replace("false", "0")


def every_variant(units: Units, settings: SourceSettings) -> tuple[list[Variant], bool]:
    """Those that the source spells out or the settings name, and whether all keys are listed."""
    variants: dict[tuple[str, int, int | None], Variant] = {}
    has_all_keys = True
    for entry, key in dict.fromkeys(product((settings.entry, ()), (settings.tiling_key, None))):
        chosen, needs = choose_variants(
            units, replace(settings, entry=entry, tiling_key=key), for_run=False
        )
        for need in needs:
            has_all_keys &= need.reason != _NO_CONSTANT
            if need.reason == _UNLISTED:
                raise Unsupported(need.position, need.reason, "change the sync by hand")
        for each in chosen:
            # A key that is no constant can only be the one that was given.
            each_key = settings.tiling_key if each.tiling_key is None else each.tiling_key
            variants.setdefault(
                (each.entry.replace(" ", ""), each.overload, each_key),
                each._replace(tiling_key=each_key),
            )
    kernels = (kernel for unit in units.all for kernel in unit.kernels)
    requests = {
        (text, kernel.position): instance_request(kernel, each.entry)
        for kernel in kernels
        for (text, _, _), each in variants.items()
        if kernel.kind == "function_template" and kernel.name == last_name(text)
    }
    units.append("\n".join(dict.fromkeys(requests.values())))
    return list(variants.values()), has_all_keys


def undefined_types(unit: Unit) -> dict[str, Need]:
    """By name, each `DTYPE_X` that is used and never declared. It may never be reached."""
    tokens = unit.tokens_near("DTYPE_")
    used: dict[str, Need] = {}
    declared: set[str] = set()
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if match := _BUILD_TYPE.fullmatch(token.text):
            # A macro before it is a qualifier such as `__gm__`.
            follows_type = before.is_name and before.text not in unit.macros
            if after.text == "=" or (follows_type and before.text not in _BEFORE_USE):
                declared.add(token.text)
            used.setdefault(token.text, _type_need(match[1], token.position))
    return {
        name: need
        for name, need in used.items()
        if name not in declared and name not in unit.macros
    }


def missing_settings(needs: Sequence[Need]) -> FindingsError:
    distinct = {need.flag: need for need in reversed(needs)}
    ordered = [distinct[flag] for flag in dict.fromkeys(need.flag for need in needs)]
    message = f"settings of the kernel's build are missing: add {' '.join(n.flag for n in ordered)}"
    notes = tuple(Note(f"{need.flag}: {need.reason}", need.position) for need in ordered)
    return FindingsError(Finding(Code.INVALID_INPUT, message, ordered[0].position, notes))


def _header_notes(unit: Unit) -> tuple[Note, ...]:
    return tuple(
        Note(f"'{name}' was not found: if the kernel needs it, add its folder with -I", position)
        for name, position in unit.missing_headers.items()
    )


def _chosen_entries(units: Units, written: Sequence[str]) -> list[tuple[Entry, str]]:
    known: dict[str, list[Entry]] = {}
    for unit in units.all:
        found = entries(unit)
        known = {e.name: [each for each in found if each.name == e.name] for e in found} | known
    unit = units.first
    if not known:
        units.refuse_errors()
        message = "there is no kernel: give the file that defines a __global__ function"
        raise FindingsError(
            Finding(Code.INVALID_INPUT, message, Position(unit.path, 1, 1), _header_notes(unit))
        )
    for text in written:
        if last_name(text) not in known:
            message = f"there is no kernel '{text}'"
            note = Note(f"choose with --entry among: {', '.join(known)}")
            position = next(iter(known.values()))[0].position
            raise FindingsError(Finding(Code.INVALID_INPUT, message, position, (note,)))
    texts = dict.fromkeys(written or known)
    return [(entry, text) for text in texts for entry in known[last_name(text)]]


def _listed(choices: Sequence[object]) -> str:
    rest = f" and {len(choices) - _MAX_SHOWN} more" if len(choices) > _MAX_SHOWN else ""
    return ", ".join(map(str, choices[:_MAX_SHOWN])) + rest


def _type_need(name: str, position: Position) -> Need:
    return Need(f"-D{name}=TYPE", "the element type, such as half or float", position)


def _tiling_type(unit: Unit) -> Iterator[Need]:
    lacking = (e.position for e in unit.errors.all if f"'{DEFAULT_TILING}'" in e.message)
    if (position := next(lacking, None)) and not any(unit.messages("registers the tiling")):
        reason = "the host's header with the BEGIN_TILING_DATA_DEF that GET_TILING_DATA reads"
        yield Need("--include TILING_HEADER", reason, position)


def _unset_macros(unit: Unit) -> Iterator[Need]:
    for name, position in unit.undefined_in_conditions:
        if name.startswith("ORIG_") and (match := _BUILD_TYPE.fullmatch(name)):
            yield _type_need(match[1], position)
