"""Ascend C source under passes. It stays source until a pass needs to change the IR."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import Position
from ascendir.frontend.loading import Loaded, SourceFile, load
from ascendir.passes.base import KernelPass
from ascendir.passes.diagnostics import Finding, Status, invalid_input, status_of
from ascendir.passes.options import BuildOptions
from ascendir.rewrite.edits import unified_diff
from ascendir.text.reader import read_marked

_Patcher = Callable[[Loaded, BuildOptions], tuple[Loaded, list[Finding]]]


class SourceKernel:
    def __init__(self, source: SourceFile, mark: str) -> None:
        """`mark` is the byte order mark that stood before the text, if any."""
        self._loaded = load(source)
        self._mark = mark

    @property
    def module(self) -> ModuleOp:
        return self._loaded.translation.module

    @property
    def file(self) -> SourceFile:
        return self._loaded.source

    @property
    def texts(self) -> Mapping[str, str]:
        """The file and its headers, with the patches so far."""
        return self._loaded.unit.preprocessed.texts

    @property
    def warnings(self) -> list[Finding]:
        return self._loaded.warnings

    def apply(self, built_in: KernelPass) -> list[Finding] | None:
        """None if the pass works on IR only."""
        if not isinstance(built_in, BuildOptions):
            return None
        if built_in.name == "verify-sync":
            return self._verify(replace(built_in, warn_redundant=False), built_in.warn_redundant)
        if built_in.name == "auto-buffer":  # On Ascend C it only advises.
            return built_in.run(self.module)
        if (patcher := _patchers().get(built_in.name)) is None:
            return None
        self._loaded, findings = patcher(self._loaded, built_in)
        return findings

    def _verify(self, verify: KernelPass, warns_redundant: bool) -> list[Finding]:
        findings = verify.run(self.module)
        if not warns_redundant or status_of(findings) is not Status.OK:
            return findings
        # The pass itself would point at single copies of a statement.
        from ascendir.rewrite.remove_sync import redundancy_warnings

        assert isinstance(verify, BuildOptions)
        return findings + redundancy_warnings(self._loaded, verify)

    def text(self) -> str:
        source = self.file
        if headers := [f"'{path}'" for path in source.overrides if path != source.path]:
            message = f"sync has to change in {', '.join(headers)}, which this file includes"
            hint = "use --diff to get a patch for all files"
            raise invalid_input(message, Position(source.path, 1, 1), hint)
        return self._mark + source.overrides.get(source.path, source.text)

    def diff(self) -> str:
        source, patches = self.file, list[str]()
        for path, text in source.overrides.items():
            mark, old = (self._mark, source.text) if path == source.path else read_marked(path)
            patches.append(unified_diff(path, mark + old, mark + text))
        return "".join(patches)


def _patchers() -> dict[str, _Patcher]:
    from ascendir.rewrite.insert_sync import auto_sync, cce_auto_sync
    from ascendir.rewrite.remove_sync import prune_sync, resync

    return {
        "auto-sync": auto_sync,
        "cce-auto-sync": cce_auto_sync,
        "prune-sync": prune_sync,
        "resync": resync,
    }
