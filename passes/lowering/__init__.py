"""Lowers a source dialect to `aicore`.

All lowered ops of one source op are adjacent, and each `scf` op becomes one of its kind. Where a
source op has several steps they stand in an `aicore.sealed`, so every point between two lowered
instructions is a point of the source too.
"""

from xdsl.dialects.builtin import ModuleOp, StringAttr

from ascendir.dialects import aicore
from ascendir.dialects.target import CHIPS, Chip
from ascendir.passes.lowering.builder import Origin
from ascendir.passes.lowering.driver import Lowered, lower_with
from ascendir.passes.lowering.errors import unsupported
from ascendir.passes.lowering.statements import WITH_TILES
from ascendir.passes.options import DEFAULTS, BuildOptions

__all__ = ["Lowered", "Origin", "chip_of", "is_ascendc", "is_pto_cpp", "lower", "record_target"]

_TARGET_ATTRIBUTES = ("pto.target_arch", aicore.TARGET)


def chip_of(module: ModuleOp, target: str | None) -> Chip:
    """The chip that the option names, else the module's, else the dialect's usual one."""
    name = target or _named_target(module) or ("a2" if is_ascendc(module) else "a3")
    chip = CHIPS.get("a3" if name == "a2a3" else name)
    if chip is None:
        raise unsupported(module, f"'{name}' is no known chip", f"name one of {', '.join(CHIPS)}")
    return chip


def record_target(module: ModuleOp, target: str | None) -> None:
    """Sync holds for one kind of chip, so PTO must not go on naming, or implying, the other."""
    key, chip = _TARGET_ATTRIBUTES[0], chip_of(module, target)
    named = _named_target(module)
    if (named is not None and named in CHIPS and CHIPS[named].is_like_a5) == chip.is_like_a5:
        return
    if any(op.dialect_name() == "pto" for op in module.walk()):
        modules = [op for op in module.walk() if isinstance(op, ModuleOp) and key in op.attributes]
        for each in modules or [module]:
            each.attributes[key] = StringAttr(chip.name)


def _named_target(module: ModuleOp) -> str | None:
    for key in _TARGET_ATTRIBUTES:
        if (name := module.attributes.get(key)) is not None:
            return name.data if isinstance(name, StringAttr) else str(name)
    inner = (_named_target(op) for op in module.ops if isinstance(op, ModuleOp))
    return next(filter(None, inner), None)


def lower(module: ModuleOp, chip: Chip, options: BuildOptions = DEFAULTS) -> Lowered:
    """A new `aicore` module, with all calls inlined. `module` stays as it is."""
    # Only the rules of the dialect at hand are worth their import.
    if is_pto_cpp(module):
        from ascendir.passes.lowering.tile_kernels import TileKernelRules

        return lower_with(TileKernelRules, module, chip, options)
    if is_ascendc(module):
        from ascendir.passes.lowering.ascendc import AscendCRules

        return lower_with(AscendCRules, module, chip, options)
    from ascendir.passes.lowering.pto import PTORules

    return lower_with(PTORules, module, chip, options)


def is_pto_cpp(module: ModuleOp) -> bool:
    """Such a module `is_ascendc` too."""
    return any(WITH_TILES in op.attributes for op in module.ops)


def is_ascendc(module: ModuleOp) -> bool:
    for op in module.walk():
        if op.dialect_name() in ("pto", "aicore"):
            return False
        if op.dialect_name() == "ascendc" or "ascendc.global" in op.attributes:
            return True
    return False
