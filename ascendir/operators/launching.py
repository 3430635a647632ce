"""Chooses the variant of an operator's kernel that a tiling asks for, and translates it once."""

from dataclasses import replace
from typing import Any

from ascendir.dialects.target import MAX_BLOCKS
from ascendir.discovery.builds import Build, Discovery
from ascendir.discovery.operators import Operator
from ascendir.frontend.loading import SourceFile
from ascendir.host.calls import Tiling
from ascendir.operators.variant import Variant
from ascendir.passes.diagnostics import Code, Finding, FindingsError
from ascendir.project.layout import kernels_in


class Launcher:
    def __init__(self, operator: Operator, path: str, text: str, discovery: Discovery[Any]) -> None:
        self._operator, self._path, self._text, self._discovery = operator, path, text, discovery
        self._variants: dict[tuple[object, ...], Variant | FindingsError] = {}

    def entry_for(self, tiling: Tiling) -> str:
        assert self._operator.file is not None
        defined, expected = list(kernels_in(self._operator.file)), self._operator.entries
        name = next((each for each in expected if each in defined), (defined or expected)[0])
        arguments = ", ".join(map(str, (tiling.template_arguments or {}).values()))
        return f"{name}<{arguments}>" if arguments else name

    def variant(self, build: Build, tiling: Tiling) -> Variant:
        if problem := _problem_of(tiling):
            position = self._operator.host.tiling_position
            raise FindingsError(Finding(Code.TILING, f"the host {problem}", position))
        if (key := (build.choice, tiling.key)) not in self._variants:
            self._variants[key] = self._translated(build, tiling)
        if isinstance(known := self._variants[key], FindingsError):
            raise known
        return known

    def _translated(self, build: Build, tiling: Tiling) -> Variant | FindingsError:
        settings = replace(build.settings, entry=(self.entry_for(tiling),), tiling_key=tiling.key)
        try:
            with self._discovery.blamed(build):
                source = SourceFile(self._path, self._text, settings, self._discovery.options)
                return Variant(self._operator, source)
        except FindingsError as error:
            return error


def _problem_of(tiling: Tiling) -> str | None:
    if not 0 < tiling.blocks <= MAX_BLOCKS:
        return f"asks for {tiling.blocks} blocks, and a launch takes 1 to {MAX_BLOCKS}"
    if tiling.template_arguments is None:
        return f"sets the tiling key {tiling.key}, which ASCENDC_TPL_ARGS_DECL has no arguments for"
    return None
