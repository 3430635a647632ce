"""Ascend C source under passes. It stays source until a pass needs to change the IR."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeGuard

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp

from ascendir.dialects.ascendc import ENTRY, WRAPPED
from ascendir.dialects.location import Position
from ascendir.frontend.gaps import merged
from ascendir.frontend.loading import SourceFile, load
from ascendir.passes.base import SourcePass
from ascendir.passes.diagnostics import (
    Code,
    Finding,
    FindingsError,
    Status,
    invalid_input,
    status_of,
)
from ascendir.passes.options import RewriteOptions
from ascendir.passes.transforms.verify_sync import VerifySyncPass
from ascendir.rewrite.edits import unified_diff
from ascendir.source_settings import SourceSettings
from ascendir.text.reader import read_marked
from ascendir.variant_checks import Verdict, Watcher, verdicts

_NO_VERDICT = (Code.UNSUPPORTED, Code.INVALID_INPUT)


class SourceKernel:
    def __init__(self, source: SourceFile, mark: str, watcher: Watcher | None) -> None:
        """`mark` is the byte order mark that stood before the text, if any."""
        progress = partial(watcher.progress, "read") if watcher else None
        self._loaded = load(source, in_part=True, progress=progress)
        self._mark = mark

    def for_build(self, settings: SourceSettings) -> "SourceKernel":
        """With the patches so far."""
        return SourceKernel(replace(self.file, settings=settings), self._mark, None)

    @property
    def module(self) -> ModuleOp:
        """Without the variants that could not be read."""
        return self._loaded.translation.module

    def refuse_part(self) -> None:
        """Only a check may work on some of a file's variants."""
        if refused := self._loaded.translation.refused:
            raise FindingsError(*merged(self._loaded.refusal, refused))

    def checks_apart(self, step: object) -> TypeGuard[VerifySyncPass]:
        # PTOAS writes the halves of one kernel as two functions.
        is_pair = [WRAPPED in each.attributes for each in self._kernels] == [True, True]
        has_variants = (len(self._kernels) > 1 and not is_pair) or self._loaded.translation.refused
        return bool(has_variants) and type(step) is VerifySyncPass

    @property
    def _kernels(self) -> list[FuncOp]:
        return [op for op in self.module.ops if isinstance(op, FuncOp) and ENTRY in op.attributes]

    def run(self, step: SourcePass) -> list[Finding]:
        self.refuse_part()
        return step.run_on_source(self)

    def check(self, step: VerifySyncPass, watcher: Watcher | None) -> Iterator[Verdict]:
        """The findings of each variant as it ends, and then the gaps of all in one."""
        gaps, refused = self._loaded.refusal, list(self._loaded.translation.refused)
        status, each_alone = Status.OK, replace(step, warn_redundant=False)
        for name, findings in verdicts(self.module, self._kernels, each_alone, watcher):
            status = max(status, status_of(findings))
            gaps += (own := [each for each in findings if each.code in _NO_VERDICT])
            refused += [name] * bool(own)
            yield Verdict(name, [each for each in findings if each not in own])
        if gaps:
            yield Verdict(", ".join(refused), [f for f in gaps if f.code not in _NO_VERDICT])
            gaps = [each for each in gaps if each.code in _NO_VERDICT]
            yield Verdict("", merged(gaps, refused) if gaps else [])
        elif step.warn_redundant and status is Status.OK:
            yield Verdict("", self.find_redundant_sync(step))

    @property
    def file(self) -> SourceFile:
        return self._loaded.source

    @property
    def texts(self) -> Mapping[str, str]:
        """The file and its headers, with the patches so far."""
        return self._loaded.unit.texts

    @property
    def variants(self) -> dict[str, tuple[str, int | None]]:
        """The entry and the tiling key of each kernel."""
        return {n: (v.entry, v.tiling_key) for n, v in self._loaded.translation.variants.items()}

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
