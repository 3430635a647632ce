"""From a source file and its settings to a module."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp

from ascendir.comments import with_assumptions
from ascendir.dialects.aicore import ARG_NAME
from ascendir.dialects.location import Position, position_of
from ascendir.dialects.target import CHIPS
from ascendir.frontend.api.declarations import declarations
from ascendir.frontend.errors import is_too_deep, too_deep
from ascendir.frontend.gaps import merged
from ascendir.frontend.irgen.endless_loops import doubtful_countdowns
from ascendir.frontend.kernels.assumed import fixed_values, with_known_names
from ascendir.frontend.kernels.empty_kernels import empty_kernels
from ascendir.frontend.kernels.entries import Progress, Translation, translate
from ascendir.frontend.kernels.variants import (
    choose_variants,
    every_variant,
    missing_settings,
    undefined_types,
)
from ascendir.frontend.parse.libclang import keeping_interrupts
from ascendir.frontend.parse.unit import Unit
from ascendir.frontend.parse.units import Units
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity
from ascendir.passes.options import BuildOptions
from ascendir.source_settings import SourceSettings

_UNDECLARED = re.compile(r"'([^']+)' is not declared")


@dataclass(frozen=True)
class SourceFile:
    path: str
    text: str
    settings: SourceSettings
    options: BuildOptions
    overrides: Mapping[str, str] = field(default_factory=dict[str, str])
    """Texts to read in place of these files."""
    takes_all: bool = False
    """Adds the variants that the settings leave out, and takes every argument as unknown."""


@dataclass(frozen=True)
class Loaded:
    source: SourceFile
    units: Units
    translation: Translation
    is_for_run: bool = False
    has_all_keys: bool = True
    """False if the source `takes_all`, and tests its tiling key against more than constants."""

    @property
    def unit(self) -> Unit:
        """The first."""
        return self.units.first

    @property
    def refusal(self) -> list[Finding]:
        """Why variants are missing from the module, if any are."""
        if not (findings := [f for each in self.translation.refused.values() for f in each]):
            return []
        return list(_explained(FindingsError(*findings), self.unit).findings)

    @property
    def warnings(self) -> list[Finding]:
        """Of code that may have been left out, and of loops that may not end."""
        empty = empty_kernels(self.units, self.translation, self.source.settings)
        doubtful = () if self.is_for_run else doubtful_countdowns(self.translation.module)
        findings = list(dict.fromkeys((*empty, *doubtful)))
        for macro, (position, headers) in self.unit.doubts.items():
            names = " or ".join(f"'{each}'" for each in headers)
            message = (
                f"{macro} is taken as undefined, but {names}, which was not found, may define it"
            )
            notes = (
                *(Note(f"'{h}' is included here", self.unit.missing_headers[h]) for h in headers),
                Note(f"add the header's folder with -I, or give -D{macro}=VALUE"),
            )
            findings.append(
                Finding(Code.MISSING_HEADER, message, position, notes, Severity.WARNING)
            )
        return findings


@keeping_interrupts()
def load(
    source: SourceFile,
    *,
    for_run: bool = False,
    in_part: bool = False,
    progress: Progress | None = None,
) -> Loaded:
    """With a kernel for every variant that the settings leave. For a run they must leave one.

    With `in_part` it returns those that can be read, if any, and the caller has to report the rest.
    """
    settings, target = source.settings, source.options.target or "a2"
    if target not in CHIPS:
        message = f"'{target}' is no known chip: name one of {', '.join(CHIPS)}"
        raise FindingsError(Finding(Code.INVALID_INPUT, message, None))
    settings = replace(settings, tiling_key=None) if source.takes_all else settings
    try:
        units = Units(
            source.path, source.text, settings, CHIPS[target], source.overrides, declarations
        )
        loaded = _translated(source, units, progress, for_run=for_run)
    except FindingsError as error:
        raise FindingsError(*merged(error.findings)) from None
    except Exception as error:
        if is_too_deep(error):
            raise too_deep(Position(source.path, 1, 1)) from None
        raise
    if loaded.translation.refused and not (in_part and loaded.translation.busy):
        raise FindingsError(*merged(loaded.refusal))
    return loaded


def _translated(
    source: SourceFile, units: Units, progress: Progress | None, *, for_run: bool
) -> Loaded:
    settings, unit = source.settings, units.first
    variants, needs = choose_variants(units, settings, for_run=for_run)
    if needs:
        raise missing_settings([*needs, *undefined_types(unit).values()])
    has_all_keys = True
    if source.takes_all:
        settings = replace(settings, args={})
        variants, has_all_keys = every_variant(units, settings)
    options = with_assumptions(source.options, source.path, units.texts)
    args = {**({} if for_run else fixed_values(options.assumptions)), **settings.args}
    translation = translate(units, variants, replace(settings, args=args), source.options, progress)
    if options.assumptions:
        is_part = translation.refused or settings.entry or settings.tiling_key is not None
        texts = units.texts if is_part else dict[str, str]()
        known = with_known_names(options.assumptions, translation.parameters, texts)
        source = replace(source, options=replace(options, assumptions=known))
    # A run takes positions too, and checks its arguments as it binds them.
    if not for_run and not translation.refused:
        _refuse_unknown_args(translation.module, settings)
    return Loaded(source, units, translation, for_run, has_all_keys)


def _refuse_unknown_args(module: ModuleOp, settings: SourceSettings) -> None:
    names = {
        name.data: None
        for kernel in module.ops
        if isinstance(kernel, FuncOp)
        for attributes in kernel.arg_attrs or ()
        if isinstance(name := attributes.data.get(ARG_NAME), StringAttr)
    }
    if unknown := [f"'{name}'" for name in settings.args if name not in names]:
        message = f"the kernel has no argument or tiling field {', '.join(unknown)}"
        note = Note(f"it reads: {', '.join(names) or 'none'}")
        raise FindingsError(Finding(Code.INVALID_INPUT, message, position_of(module), (note,)))


def _explained(error: FindingsError, unit: Unit) -> FindingsError:
    """A name that is not declared may be one that the build defines."""
    types = undefined_types(unit)
    for finding in error.findings:
        if (undeclared := _UNDECLARED.search(finding.message)) and undeclared[1] in types:
            return missing_settings(list(types.values()))
    return error
