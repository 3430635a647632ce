"""Warns of kernels whose code the conditions leave out, so that there is nothing to prove."""

from collections.abc import Iterator

from ascendir.dialects.location import Position
from ascendir.dialects.target import CHIPS, Core
from ascendir.frontend.kernels.entries import Translation
from ascendir.frontend.kernels.per_core import programs_of
from ascendir.frontend.kernels.programs import Program, Variant, last_name
from ascendir.frontend.parse.macros import CHIP_MACRO
from ascendir.frontend.parse.units import Units
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity
from ascendir.source_settings import SourceSettings


def empty_kernels(
    units: Units, translation: Translation, settings: SourceSettings
) -> Iterator[Finding]:
    if not (translation.idle or translation.idle_halves):
        return
    is_for_chips = units.mentions(CHIP_MACRO)
    others = dict(_other_chips(units)) if is_for_chips else {}
    busy = {last_name(each.entry) for each in translation.busy}
    for variant, program in translation.idle.items():
        name, position = last_name(variant.entry), program.function.position
        message = f"'{name}' does nothing on {units.chip.name}"
        if chips := [chip for chip, each in others.items() if _has_work(each, variant, settings)]:
            message += f", and has a body on {' and '.join(chips)}"
            note = Note(f"give --target {chips[0]}")
        elif name in busy or settings.args or settings.tiling_key is not None:
            continue
        elif condition := _condition_within(program):
            note = Note("check the -D flags and --target that this condition reads", condition)
        elif is_for_chips:
            note = Note("its body may be for a chip that Ascendir does not model")
        else:
            continue
        yield Finding(Code.EMPTY_KERNEL, message, position, (note,), Severity.WARNING)
    for (variant, core), program in translation.idle_halves.items():
        if chips := [c for c, each in others.items() if _has_work(each, variant, settings, core)]:
            message = (
                f"the {core} half of '{last_name(variant.entry)}' does nothing on "
                f"{units.chip.name}, and has a body on {' and '.join(chips)}"
            )
            notes = (Note("check the macro that selects it"),)
            position = program.function.position
            yield Finding(Code.EMPTY_KERNEL, message, position, notes, Severity.WARNING)


def _other_chips(units: Units) -> Iterator[tuple[str, Units]]:
    for name, chip in CHIPS.items():
        try:
            if chip is not units.chip:
                yield name, units.for_chip(chip)
        except FindingsError:
            continue  # The source does not build for it.


def _has_work(
    units: Units, variant: Variant, settings: SourceSettings, core: Core | None = None
) -> bool:
    """Code that we cannot translate is a body too."""
    try:
        programs = programs_of(units, variant, settings)
    except FindingsError:
        return False
    return any(each.error or each.work for on, each in programs.items() if core in (None, on))


def _condition_within(program: Program) -> Position | None:
    """The first `#if` in the kernel's function or in one that it runs."""
    translator = program.translator
    conditions = (each.position for each in translator.unit.conditions)
    return next(
        (at for at in conditions if any(f.contains(at) for f in translator.calls.reached)), None
    )
