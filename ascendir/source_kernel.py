"""Ascend C source under passes. It stays source until a pass needs to change the IR."""

from collections.abc import Mapping

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import Position
from ascendir.frontend.loading import SourceFile, load
from ascendir.passes.diagnostics import Finding, invalid_input
from ascendir.passes.options import RewriteOptions
from ascendir.rewrite.edits import unified_diff
from ascendir.text.reader import read_marked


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
        return self._loaded.unit.texts

    @property
    def warnings(self) -> list[Finding]:
        return self._loaded.warnings

    # The rewrites are imported late, so that a plain check does not pay for them.

    def insert_sync(self, options: RewriteOptions) -> list[Finding]:
        from ascendir.rewrite.insert_sync import auto_sync

        self._loaded, findings = auto_sync(self._loaded, options)
        return findings

    def insert_compiler_sync(self, options: RewriteOptions) -> list[Finding]:
        from ascendir.rewrite.insert_sync import cce_auto_sync

        self._loaded, findings = cce_auto_sync(self._loaded, options)
        return findings

    def remove_redundant_sync(self, options: RewriteOptions) -> list[Finding]:
        from ascendir.rewrite.remove_sync import prune_sync

        self._loaded, findings = prune_sync(self._loaded, options)
        return findings

    def replace_sync(self, options: RewriteOptions) -> list[Finding]:
        from ascendir.rewrite.remove_sync import resync

        self._loaded, findings = resync(self._loaded, options)
        return findings

    def find_redundant_sync(self, options: RewriteOptions) -> list[Finding]:
        from ascendir.rewrite.remove_sync import redundancy_warnings

        return redundancy_warnings(self._loaded, options)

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
            is_own = path == source.path
            mark, old = (self._mark, source.text) if is_own else read_marked(path, is_header=True)
            patches.append(unified_diff(path, mark + old, mark + text))
        return "".join(patches)
