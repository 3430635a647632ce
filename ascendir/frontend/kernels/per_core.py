"""Which kinds of core run a kernel, and the program that each is given."""

from dataclasses import replace
from weakref import WeakKeyDictionary

from ascendir.dialects.ascendc import KernelType
from ascendir.dialects.target import Core
from ascendir.frontend.kernels.activity import needs_both_cores, uses_cube_memory
from ascendir.frontend.kernels.programs import Program, Variant, entry_function
from ascendir.frontend.parse.compile_errors import NotCompiled
from ascendir.frontend.parse.tiling_keys import OTHER_KEYS
from ascendir.frontend.parse.unit import Unit
from ascendir.frontend.parse.units import Units
from ascendir.frontend.translator import Translator
from ascendir.passes.diagnostics import FindingsError, invalid_input
from ascendir.source_settings import SourceSettings

_trials = WeakKeyDictionary[Units, dict[Variant, dict[Core, Program]]]()


def tested_keys(units: Units, variant: Variant, settings: SourceSettings) -> list[int | None]:
    """A translation for a key that the source does not name meets every test, unless it fails.

    Each translation is kept for its variant's turn.
    """
    kept, keys, pending = _trials.setdefault(units, {}), list[int | None](), [OTHER_KEYS]
    for key in pending:
        tried = variant._replace(tiling_key=key)
        try:
            programs = programs_of(units, tried, replace(settings, args={}))
        except FindingsError:
            continue  # It is refused again in its turn, beside the other variants.
        met = (k for each in programs.values() for k in each.furthest.api.tested_keys)
        keys += (new := [k for k in dict.fromkeys(met) if k not in keys])
        kept[tried if keys else variant] = programs
        if key != OTHER_KEYS or any(each.error for each in programs.values()):
            pending += [k for k in new if k is not None]
    return keys


def programs_of(units: Units, variant: Variant, settings: SourceSettings) -> dict[Core, Program]:
    """A single program may serve both kinds. There is none if the key has no such kernel."""
    if not settings.args and (kept := _trials.get(units, {}).pop(variant, None)):
        return kept
    halves = units.of(variant.tiling_key)
    vector, cube = halves[Core.VECTOR], halves[Core.CUBE]
    if vector is cube:
        if isinstance(vector, FindingsError):
            raise vector
        whole = _program(vector, variant, settings, None)
        if whole is None or not _hides_cube_half(whole):
            return {Core.VECTOR: whole} if whole else {}
    programs: dict[Core, Program] = {}
    kind = None
    for core, unit in halves.items():
        if isinstance(unit, Unit) and (kind is None or core in kind.cores):
            if program := _program(unit, variant, settings, core):
                programs[core], kind = program, kind or program.kernel_type
    errors = {core: each for core, each in halves.items() if isinstance(each, FindingsError)}
    if not programs:
        for error in errors.values():
            raise error
        return {}
    if kind is None:
        return _inferred(programs)
    for core in kind.cores:
        if core not in programs:
            message = f"the kernel is not defined for the {core} core, which its type starts"
            position = next(iter(programs.values())).function.position
            raise errors.get(core) or invalid_input(message, position, "define it for both kinds")
        programs[core].kernel_type = kind
    return {core: programs[core] for core in kind.cores}


def _program(
    unit: Unit, variant: Variant, settings: SourceSettings, core: Core | None
) -> Program | None:
    if (function := entry_function(unit, variant)) is None:
        return None
    return Program(Translator(unit, settings.args, variant.tiling_key, core), function, variant)


def _hides_cube_half(program: Program) -> bool:
    """Whether one test of the core keeps cube work from a kernel that passes for a vector one."""
    return (
        program.kernel_type is None
        and len(program.translator.api.tested_cores) == 1
        and uses_cube_memory(ops := program.ops)
        and not any(map(needs_both_cores, ops))
    )


def _stops_in_own_code(cube: Program, vector: Program) -> bool:
    """A block that does not compile is refused before any of its statements is reached."""
    if isinstance(cube.error, NotCompiled) and not vector.error:
        shared = {at[:2] for at in vector.translator.statements.reached}
        if any(each.position[:2] not in shared for each in cube.error.errors):
            return True
    reached = cube.translator.statements.reached
    return bool(cube.error) and not reached <= vector.translator.statements.reached


def _inferred(programs: dict[Core, Program]) -> dict[Core, Program]:
    """A kernel that declares no type starts the cores whose units it uses, as the build infers."""
    vector, cube = programs.get(Core.VECTOR), programs.get(Core.CUBE)
    if cube is None:
        return programs
    if vector is not None:
        tested = vector.translator.api.tested_cores | cube.translator.api.tested_cores
        # A function for one kind of core has its partner beside it.
        is_mixed = any(map(needs_both_cores, (*vector.ops, *cube.ops))) and not cube.is_wrapped
        if len(tested) > 1 or is_mixed:
            return programs
        if not _stops_in_own_code(cube, vector) and not (
            cube.work and (uses_cube_memory(cube.ops) or not vector.work)
        ):
            return {Core.VECTOR: vector}
        if vector.error or vector.work - cube.work:
            return programs
    cube.kernel_type = KernelType.CUBE
    return {Core.CUBE: cube}
