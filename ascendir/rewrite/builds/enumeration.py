"""Every build of a source that can be checked, and why there may be more."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from ascendir.dialects.location import Position
from ascendir.dialects.target import CHIPS, Core
from ascendir.frontend.loading import Loaded, load
from ascendir.frontend.parse.directives import Region, directives_of, is_true
from ascendir.frontend.parse.macros import CHIP_MACRO, builtin_macros
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Status
from ascendir.passes.options import RewriteOptions
from ascendir.passes.sync.build import Build, build
from ascendir.passes.verify.checker import check_without_races
from ascendir.project.auto_sync_setting import with_build_setting
from ascendir.project.header_names import is_system_header
from ascendir.rewrite.builds.space import NOT_OF_DEVICES, BuildSpace, Variation
from ascendir.rewrite.builds.untaken_branches import untaken_branches

_FAMILIES = (("a2", "a3"), ("a5",))
"""The chips of one family have the same macros and the same order."""
_NOT_A_BUILD = ("#error", "there is no kernel", "static assertion failed")
_CANNOT_RUN = (Code.BAD_OPERAND, Code.MEMORY_OVERFLOW, Code.CUBE_GROUP, Code.KERNEL_TYPE)


@dataclass(eq=False)
class SourceBuild:
    loaded: Loaded
    options: RewriteOptions
    """Auto-sync is on only if the user or a build file says so."""
    flags: Sequence[str]
    """What sets it apart from the build that was asked for."""

    @cached_property
    def built(self) -> Build:
        """Without the kernels that the chip cannot run, as for a type that a call does not take."""
        built = build(self.loaded.translation.module, self.options)
        if self.flags:
            faults = {each: check_without_races(each) for each in built.analyses}
            is_one = len(self.loaded.translation.busy) == 1
            is_refused = is_one and _cannot_run(built.findings)
            built.analyses = [a for a, f in faults.items() if not is_refused and not _cannot_run(f)]
            built.findings = [each for each in built.findings if each.status is Status.OK]
        return built

    @property
    def name(self) -> str:
        return f"the build with {' '.join(self.flags)}" if self.flags else "this build"


class Builds:
    def __init__(self, loaded: Loaded, options: RewriteOptions) -> None:
        """`loaded` has every variant of the build that was asked for."""
        self._loaded, self._options = loaded, options
        self._space = None if options.only_this_build else BuildSpace(loaded)
        self._failures: list[str] = []
        self._chip = options.target or "a2"
        own = options if options.only_this_build else self._options_for((self._chip,))
        self.first = SourceBuild(loaded, own, ())

    @cached_property
    def others(self) -> list[SourceBuild]:
        variations = self._space.variations() if self._space else ()
        return [each for variation in variations for each in self._on_every_chip(variation)]

    def _on_every_chip(self, variation: Variation) -> Iterator[SourceBuild]:
        loaded = None if variation.flags else self._loaded
        for chip, options in self._of_families.items():
            flags = [*variation.flags, *([] if chip == self._chip else [f"--target {chip}"])]
            if not flags and options.has_auto_sync == self.first.options.has_auto_sync:
                continue
            each = SourceBuild(self._loaded, options, flags or ["auto-sync off"])
            try:
                if loaded is None or (flags and loaded.units.mentions(CHIP_MACRO)):
                    source = self._loaded.source
                    loaded = load(replace(source, settings=variation.settings, options=options))
            except FindingsError as error:
                self._failures += filter(None, [self.failure(each, error)])
            else:
                yield replace(each, loaded=loaded)

    @cached_property
    def _of_families(self) -> dict[str, RewriteOptions]:
        """By one chip of each, starting with the one that was asked for."""
        families = [sorted(each, key=lambda chip: chip != self._chip) for each in _FAMILIES]
        families.sort(key=lambda each: each[0] != self._chip)
        return {each[0]: self._options_for(each) for each in families}

    def runnable(self) -> list[SourceBuild]:
        """The first, and the others that have a kernel which the chip can run."""
        found = [self.first]
        for each in self.others:
            try:
                found += [each] if each.built.analyses else []
            except FindingsError as error:
                if self.failure(each, error):
                    raise
        return found

    @staticmethod
    def failure(failed: SourceBuild, error: FindingsError) -> str | None:
        """As a doubt. None if it shows that there is no such build."""
        first = error.findings[0]
        is_one = len(failed.loaded.translation.busy) == 1
        is_mistyped = any(note.message.startswith("cast it to") for note in first.notes)
        if (
            first.message.startswith(_NOT_A_BUILD)
            or is_mistyped
            or (is_one and _cannot_run([first]))
        ):
            return None
        return f"{failed.name} cannot be checked ({first.message})"

    def doubt(self) -> str | None:
        """Why some build may not be among these. It loads the others only if it has to."""
        return next(self._doubts(self._space), None) if self._space else None

    def _doubts(self, space: BuildSpace) -> Iterator[str]:
        yield from space.doubts
        yield from _gaps(self._loaded)
        loads = [self._loaded, *(each.loaded for each in self.others)]
        yield from self._failures
        known = self._loaded.unit.texts.keys()
        for each in loads[1:]:
            yield from _gaps(each)
            if each.unit.texts.keys() - known:
                more = BuildSpace(each)
                yield from more.doubts
                names = more.macros.keys() - space.macros.keys()
                yield from (f"another build's headers test {name}" for name in sorted(names))
        for region in _unread_regions(loads):
            yield f"no build that can be checked reads the code at {region.position}"
        try:
            runnable = [each.loaded for each in self.runnable()] if space.has_types else []
        except FindingsError as error:
            yield f"another build cannot be checked ({error.findings[0].message})"
            return
        for position in untaken_branches(runnable):
            yield f"none of the types that were tried reaches the code at {position}"

    def _options_for(self, chips: Sequence[str]) -> RewriteOptions:
        """For the first of the chips. Auto-sync is on only if it is for all of them."""
        options, path = self._options, self._loaded.source.path
        if options.auto_sync_reason:
            options = replace(options, cce_auto_sync=None, auto_sync_reason="")
        each = [with_build_setting(replace(options, target=chip), path) for chip in chips]
        is_on = all(one.cce_auto_sync for one in each)
        return replace(each[0], cce_auto_sync=is_on)


def is_narrow(loaded: Loaded) -> bool:
    settings = loaded.source.settings
    is_chosen = bool(settings.args or settings.entry or settings.tiling_key is not None)
    return is_chosen and not loaded.source.takes_all


def widened(loaded: Loaded) -> Loaded:
    return load(replace(loaded.source, takes_all=True)) if is_narrow(loaded) else loaded


def with_texts(loaded: Loaded, overrides: Mapping[str, str]) -> Loaded:
    source = loaded.source
    return loaded if overrides == source.overrides else load(replace(source, overrides=overrides))


def all_with_texts(builds: Sequence[SourceBuild], texts: Mapping[str, str]) -> list[SourceBuild]:
    """Those that shared a translation go on sharing one."""
    distinct = {id(each.loaded): each.loaded for each in builds}
    loads = {key: with_texts(loaded, texts) for key, loaded in distinct.items()}
    return [
        each if (new := loads[id(each.loaded)]) is each.loaded else replace(each, loaded=new)
        for each in builds
    ]


@contextmanager
def noting(message: str | None) -> Generator[None, None, None]:
    try:
        yield
    except FindingsError as error:
        if message is None:
            raise
        first, *rest = error.findings
        raise FindingsError(replace(first, notes=(*first.notes, Note(message))), *rest) from None


def _cannot_run(findings: Sequence[Finding]) -> bool:
    return any(each.code in _CANNOT_RUN and each.status is Status.FAULT for each in findings)


def _gaps(loaded: Loaded) -> Iterator[str]:
    for name in loaded.unit.missing_headers:
        if not is_system_header(name):
            yield f"'{name}' was not found, and may change what is built"
    if not loaded.has_all_keys or None in loaded.units.keys_in_conditions:
        yield "not all tiling keys can be listed"


def _unread_regions(loads: Sequence[Loaded]) -> Iterator[Region]:
    """Such as those for a chip that is not modelled."""
    units = {unit: None for each in loads for unit in each.units.all}
    texts = {f: text for each in loads for f, text in each.unit.texts.items()}
    for file, text in texts.items():
        for region in directives_of(text, file).regions:
            last = Position(file, region.last_line - 1, 1)
            if any(unit.is_read(last) for unit in units) or _is_never_built(region):
                continue
            if region.has_code or (region.has_definitions and _is_for_another_chip(region)):
                yield region


def _is_never_built(region: Region) -> bool:
    """For a device: it is under `#if 0`, only for a CPU, or has an `#error`."""
    if region.has_error:
        return True
    words = {word for each in (*region.earlier, region) for word in each.condition}
    names = {word for word in words if word.isidentifier()} - {"defined", "__cplusplus"}
    if all(map(NOT_OF_DEVICES.fullmatch, names)) and not _is_taken(
        region, {"__cplusplus": "201703"}
    ):
        return True
    return region.outer is not None and _is_never_built(region.outer)


def _is_for_another_chip(region: Region) -> bool:
    """Other definitions that no build reads are stand-ins, as for a keyword of the compiler."""
    words = (word for each in (*region.earlier, region) for word in each.condition)
    names = {word for word in words if word.isidentifier()} - {"defined"}
    if names and all(re.match(r"__NPU_ARCH__|__CCE_AICORE__|__DAV_", name) for name in names):
        definitions = (builtin_macros(chip, core) for chip in CHIPS for core in Core)
        tables = ({each.split()[0]: each.split()[-1] for each in lines} for lines in definitions)
        if not any(_is_taken(region, table) for table in tables):
            return True
    return region.outer is not None and _is_for_another_chip(region.outer)


def _is_taken(region: Region, macros: Mapping[str, str]) -> bool:
    def holds(condition: Sequence[str]) -> bool:
        text = re.sub(
            r"defined (?:\( (\w+) \)|(\w+))",
            lambda match: str(int((match[1] or match[2]) in macros)),
            " ".join(condition),
        )
        text = re.sub(r"\b[A-Za-z_]\w*", lambda match: macros.get(match[0], "0"), text)
        return is_true(text)

    return holds(region.condition) and not any(holds(each.condition) for each in region.earlier)
