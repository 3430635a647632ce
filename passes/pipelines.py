"""The passes by name. Each is imported only when it is asked for."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, fields, replace
from importlib import import_module
from typing import Any, get_args, get_type_hints

from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError
from xdsl.utils.hints import isa

from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import invalid_input
from ascendir.passes.options import INTERNAL, BuildOptions, PipelineOptions


def _auto_sync() -> type[KernelPass]:
    from ascendir.passes.transforms.auto_sync import AutoSyncPass

    return AutoSyncPass


def _prune_sync() -> type[KernelPass]:
    from ascendir.passes.transforms.prune_sync import PruneSyncPass

    return PruneSyncPass


def _resync() -> type[KernelPass]:
    from ascendir.passes.transforms.resync import ResyncPass

    return ResyncPass


def _auto_buffer() -> type[KernelPass]:
    from ascendir.passes.transforms.auto_buffer import AutoBufferPass

    return AutoBufferPass


def _cce_auto_sync() -> type[KernelPass]:
    from ascendir.passes.transforms.cce_auto_sync import CceAutoSyncPass

    return CceAutoSyncPass


def _verify_sync() -> type[KernelPass]:
    from ascendir.passes.transforms.verify_sync import VerifySyncPass

    return VerifySyncPass


def _place_tiles() -> type[KernelPass]:
    from ascendir.passes.transforms.place_tiles import PlaceTilesPass

    return PlaceTilesPass


def _lower() -> type[KernelPass]:
    from ascendir.passes.transforms.lower_to_aicore import LowerPass

    return LowerPass


PASSES: dict[str, Callable[[], type[KernelPass]]] = {
    "auto-buffer": _auto_buffer,
    "auto-sync": _auto_sync,
    "prune-sync": _prune_sync,
    "resync": _resync,
    "cce-auto-sync": _cce_auto_sync,
    "verify-sync": _verify_sync,
    "place-tiles": _place_tiles,
    "lower-to-aicore": _lower,
}


def _cleanup(class_name: str) -> Callable[[], type[KernelPass]]:
    return lambda: getattr(import_module("ascendir.passes.transforms.cleanup"), class_name)


CLEANUP_PASSES = {
    "canonicalize": _cleanup("CanonicalizePass"),
    "cse": _cleanup("CSEPass"),
    "dce": _cleanup("DCEPass"),
}
"""xdsl has passes of these names, so `xdsl-opt` is not offered them, and a plugin's come first."""


def is_built_in(module_pass: ModulePass) -> bool:
    load = (PASSES | CLEANUP_PASSES).get(module_pass.name)
    return load is not None and type(module_pass) is load()


def build_pipeline(
    text: str, options: PipelineOptions, others: Iterable[type[ModulePass]] = ()
) -> list[ModulePass]:
    """The passes of `a,b{k=v}`. `options` fill the fields that a pass has and `{...}` leaves."""
    by_name = {other.name: other for other in others}
    try:
        return [_build(spec, options, by_name) for spec in parse_pipeline(text)]
    except ArgSpecParseError:
        hint = "write names between commas, with options as in auto-sync{target=a5 explain=true}"
        raise invalid_input(f"'{text}' is no pipeline", None, hint) from None
    except ValueError as error:
        raise invalid_input(str(error), None) from None


def _build(
    spec: ArgSpec, options: PipelineOptions, others: dict[str, type[ModulePass]]
) -> ModulePass:
    ours = PASSES | CLEANUP_PASSES
    if spec.name not in ours and spec.name not in others:
        raise ValueError(f"unknown pass '{spec.name}': choose from {', '.join(ours | others)}")
    pass_type = others.get(spec.name) or ours[spec.name]()
    own = spec.normalize_parameter_names()
    _check_options(pass_type, own)
    shared = {field.name for field in fields(pass_type)} - own.parameters.keys()
    given = {name: value for name, value in asdict(options).items() if name in shared}
    if not issubclass(pass_type, BuildOptions):
        # Someone else's pass keeps its own defaults where nothing was asked for.
        given = {n: value for n, value in given.items() if value != getattr(PipelineOptions, n)}
    return replace(pass_type.from_spec(own), **given)


def _check_options(pass_type: type[ModulePass], spec: ArgSpec) -> None:
    """xdsl's errors for these faults name no pass, and speak of Python's fields and types."""
    names = [f.name for f in fields(pass_type) if f.init and INTERNAL not in f.metadata]
    hints = get_type_hints(pass_type)
    for name, values in spec.parameters.items():
        if name not in names:
            choice = f"choose from {', '.join(names)}" if names else "it takes none"
            raise ValueError(f"{spec.name} has no option '{name}': {choice}")
        # As xdsl reads them: no value is None, and one value may also be a tuple of one.
        readings = [values, *(values or [None])] if len(values) < 2 else [values]
        if not any(isa(reading, hints[name]) for reading in readings):
            raise ValueError(f"the option '{name}' of {spec.name} takes {_in_words(hints[name])}")


_TYPES_IN_WORDS: dict[object, str] = {
    bool: "true or false",
    int: "an integer",
    float: "a number with a decimal point",
    str: "a string",
}


def _in_words(hint: Any) -> str:
    if parts := [part for part in get_args(hint) if part not in (type(None), ...)]:
        return " or ".join(dict.fromkeys(map(_in_words, parts)))
    return _TYPES_IN_WORDS.get(hint, repr(hint))
