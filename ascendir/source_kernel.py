"""Ascend C source under passes. It stays source until a pass needs to change the IR."""

from collections.abc import Iterator, Mapping
from copy import copy

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ascendir.dialects.ascendc import ENTRY
from ascendir.dialects.location import Position
from ascendir.frontend.gaps import merged
from ascendir.frontend.loading import SourceFile, load
from ascendir.passes.base import SourcePass
from ascendir.passes.diagnostics import Code, Finding, FindingsError, invalid_input
from ascendir.passes.options import RewriteOptions
from ascendir.rewrite.edits import unified_diff
from ascendir.text.reader import read_marked

_NO_VERDICT = (Code.UNSUPPORTED, Code.INVALID_INPUT)


class SourceKernel:
    def __init__(self, source: SourceFile, mark: str) -> None:
        """`mark` is the byte order mark that stood before the text, if any."""
        self._loaded = load(source, in_part=True)
        self._mark = mark
        self._part: ModuleOp | None = None
        """In a copy that stands for one variant."""

    @property
    def module(self) -> ModuleOp:
        """Without the variants that could not be read."""
        return self._part or self._loaded.translation.module

    def refuse_part(self) -> None:
        """Only a check may work on some of a file's variants."""
        if refused := self._loaded.translation.refused:
            raise FindingsError(*merged(self._loaded.refusal, refused))

    def run(self, step: SourcePass) -> list[Finding]:
        """A check gives the verdicts that it can, and ends with the gaps of the other variants."""
        if step.changes_ir:
            self.refuse_part()
            return step.run_on_source(self)
        findings, gaps = list[Finding](), self._loaded.refusal
        refused = list(self._loaded.translation.refused)
        try:
            findings = step.run_on_source(self)
        except FindingsError as error:
            is_gap = any(each.code == Code.UNSUPPORTED for each in error.findings)
            parts = dict(self._variants()) if is_gap or refused else {}
            if len(parts) + len(refused) < 2:
                raise
            for name, part in parts.items():
                try:
                    findings += step.run_on_source(part)
                except FindingsError as own:
                    gaps += own.findings
                    refused += [name] * any(each.code == Code.UNSUPPORTED for each in own.findings)
            gaps = gaps or list(error.findings)
        if gaps:
            findings += (each for each in gaps if each.code not in _NO_VERDICT)
            gaps = [each for each in gaps if each.code in _NO_VERDICT]
            findings += merged(gaps, refused) if gaps else ()
        return findings

    def _variants(self) -> Iterator[tuple[str, "SourceKernel"]]:
        ops = list(self.module.ops)
        for kernel in (op for op in ops if isinstance(op, FuncOp) and ENTRY in op.attributes):
            part = copy(self)
            own = (op for op in ops if op is kernel or ENTRY not in op.attributes)
            part._part = ModuleOp([op.clone() for op in own])
            part._part.location = self.module.location
            yield kernel.sym_name.data, part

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

        if self._part or self._loaded.translation.refused:
            return []  # A variant that was not read may need the sync.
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
