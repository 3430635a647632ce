"""`--prune-sync`, `--resync` and `--warn-redundant` for C++, where one text serves every copy.

What is deleted is gone for all, so these judge by every variant that the source spells out, with
its arguments unknown, whatever the settings narrow the other passes to.
"""

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import replace

from xdsl.ir import Operation

from ascendir.frontend.deleting import Deleter, Span
from ascendir.frontend.loading import Loaded, load
from ascendir.frontend.patching import auto_sync
from ascendir.passes.build import Build, build
from ascendir.passes.diagnostics import Finding, FindingsError, Note
from ascendir.passes.options import BuildOptions
from ascendir.passes.sync.prune_sync import (
    Groups,
    faultless_findings,
    findings_of,
    needless_sync,
    verified_anew,
    warnings_for,
)
from ascendir.passes.sync.resync import replaceable_ops

_WIDENED = "sync is deleted only after checking every variant, without --arg, --entry or a key"
_STRIPPED = "the lines are those of the text without its old sync"


def prune_sync(loaded: Loaded, options: BuildOptions) -> tuple[Loaded, list[Finding]]:
    built = build(loaded.translation.module, options)
    before = faultless_findings(built)
    source, groups = _needless(loaded, built)
    if not groups:
        return loaded, before
    pruned = source.without(op for group in groups for op in group)
    if source.loaded is not loaded:
        verified_anew(pruned.translation.module, options, source.findings)
    result = _narrowed(pruned, loaded)
    return result, verified_anew(result.translation.module, options, before + source.findings)


def resync(loaded: Loaded, options: BuildOptions) -> tuple[Loaded, list[Finding]]:
    with _noting(_WIDENED if _is_narrow(loaded) else None):
        source = _Source(_widened(loaded))
        built = build(source.loaded.translation.module, options)
        ops = replaceable_ops(built, source.span_of, closes=False)
        with _noting(_STRIPPED if ops else None):
            planned, findings = auto_sync(source.without(ops), options)
    if source.loaded is loaded:
        return planned, findings
    # Known arguments change the compiler's share, and so may what is missing.
    return auto_sync(_narrowed(planned, loaded), options)


def redundancy_warnings(loaded: Loaded, options: BuildOptions) -> list[Finding]:
    return warnings_for(_needless(loaded, build(loaded.translation.module, options))[1])


class _Source:
    def __init__(self, loaded: Loaded) -> None:
        self.loaded = loaded
        self.findings: list[Finding] = []
        self._deleter = Deleter(loaded.unit.preprocessed.texts, loaded.translation.calling)

    def span_of(self, op: Operation) -> Span | None:
        statements = self.loaded.translation.statements.get(op)
        return self._deleter.span_of_sync(statements[0]) if statements else None

    def without(self, ops: Iterable[Operation]) -> Loaded:
        changed = self._deleter.without({span for op in ops if (span := self.span_of(op))})
        source = self.loaded.source
        overrides = {**source.overrides, **changed}
        return load(replace(source, overrides=overrides)) if changed else self.loaded


def _needless(loaded: Loaded, built: Build) -> tuple[_Source, Groups]:
    with _noting(_WIDENED if _is_narrow(loaded) else None):
        source = _Source(_widened(loaded))
        module = source.loaded.translation.module
        built = built if source.loaded is loaded else build(module, built.options)
        source.findings = findings_of(built)
        return source, needless_sync(module, built, source.findings, source.span_of)


def _is_narrow(loaded: Loaded) -> bool:
    settings = loaded.source.settings
    return bool(settings.args or settings.entry or settings.tiling_key is not None)


def _widened(loaded: Loaded) -> Loaded:
    return load(replace(loaded.source, takes_all=True)) if _is_narrow(loaded) else loaded


def _narrowed(changed: Loaded, original: Loaded) -> Loaded:
    source = changed.source
    return (
        load(replace(original.source, overrides=source.overrides)) if source.takes_all else changed
    )


@contextmanager
def _noting(message: str | None) -> Generator[None, None, None]:
    try:
        yield
    except FindingsError as error:
        if message is None:
            raise
        first, *rest = error.findings
        raise FindingsError(replace(first, notes=(*first.notes, Note(message))), *rest) from None
