"""Runs a pipeline over Ascend C source, which stays source until a pass needs to change the IR."""

import codecs
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ascendir.cli.jobs import PATCHING_PASSES
from ascendir.dialects.location import Position
from ascendir.frontend.editing import unified_diff
from ascendir.frontend.loading import Loaded, SourceFile, load
from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Status, status_of
from ascendir.passes.options import BuildOptions
from ascendir.text import read_text


class SourceKernel:
    def __init__(self, source: SourceFile) -> None:
        self._loaded = load(source)
        self._is_patched = self._is_rewritten = False

    @property
    def module(self) -> ModuleOp:
        return self._loaded.translation.module

    @property
    def gives_source(self) -> bool:
        return self._is_patched and not self._is_rewritten

    def apply(self, kernel_pass: KernelPass) -> list[Finding]:
        if not self._is_rewritten and isinstance(kernel_pass, BuildOptions):
            if kernel_pass.name in PATCHING_PASSES:
                self._loaded, findings = _patcher(kernel_pass.name)(self._loaded, kernel_pass)
                self._is_patched = True
                return findings
            if kernel_pass.name == "verify-sync" and kernel_pass.warn_redundant:
                return self._verify_and_warn(replace(kernel_pass, warn_redundant=False))
        self._is_rewritten |= kernel_pass.name != "verify-sync"
        return kernel_pass.run(self.module)

    def _verify_and_warn(self, verify: KernelPass) -> list[Finding]:
        """The pass itself would point at single copies of a statement."""
        from ascendir.frontend.unpatching import redundancy_warnings

        assert isinstance(verify, BuildOptions)
        findings = verify.run(self.module)
        is_fine = status_of(findings) is Status.OK
        return findings + redundancy_warnings(self._loaded, verify) if is_fine else findings

    def text(self) -> str:
        source = self._loaded.source
        if headers := [f"'{path}'" for path in source.overrides if path != source.path]:
            message = f"sync has to change in {', '.join(headers)}, which this file includes"
            way_out = Note("use --diff to get a patch for all files")
            position = Position(source.path, 1, 1)
            raise FindingsError(Finding(Code.INVALID_INPUT, message, position, (way_out,)))
        return _byte_order_mark(source.path) + source.overrides.get(source.path, source.text)

    def diff(self) -> str:
        patches: list[str] = []
        for path, text in self._loaded.source.overrides.items():
            mark = _byte_order_mark(path)
            patches.append(unified_diff(path, mark + read_text(path), mark + text))
        return "".join(patches)


def _patcher(name: str) -> Callable[[Loaded, BuildOptions], tuple[Loaded, list[Finding]]]:
    from ascendir.frontend.patching import auto_sync, cce_auto_sync
    from ascendir.frontend.unpatching import prune_sync, resync

    patchers = (auto_sync, cce_auto_sync, prune_sync, resync)
    return dict(zip(PATCHING_PASSES, patchers, strict=True))[name]


def _byte_order_mark(path: str) -> str:
    return "\ufeff" if Path(path).read_bytes().startswith(codecs.BOM_UTF8) else ""
