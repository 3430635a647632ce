"""Reads the kernel that a request is for, from IR or from Ascend C source."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ascendir.comments import with_assumptions
from ascendir.passes.diagnostics import Finding, FindingsError
from ascendir.silencing import Silences
from ascendir.sim.driver import run_request
from ascendir.sim.launch.numbers import numbers_among
from ascendir.sim.launch.request import Request
from ascendir.sim.results import Run
from ascendir.source_settings import is_source
from ascendir.text import parse_module


def run_text(
    text: str, filename: str, request: Request, patched: Mapping[str, str] | None = None
) -> Run:
    """`patched` holds C++ to read in place of these files."""
    if not is_source(filename):
        module, texts = parse_module(text, filename), {filename: text}
        request = replace(request, build=with_assumptions(request.build, filename, texts))
        return _run(module, request, Silences(texts))
    from ascendir.discovery.builds import discover
    from ascendir.frontend.loading import SourceFile, load
    from ascendir.project.auto_sync_setting import naming_the_build

    settings = replace(request.source, entry=request.entry, args=numbers_among(request.args))
    found = discover(filename, text, settings, replace(request.build, target=request.target))
    build, options = found.only_build(filename), found.options
    with found.blamed(build):
        loaded = load(
            SourceFile(filename, text, build.settings, options, patched or {}), for_run=True
        )
    silences = Silences(loaded.unit.texts)
    request = replace(request, entry=(), target=options.target, build=loaded.source.options)
    run = _run(loaded.translation.module, request, silences, loaded.warnings)
    explained = found.explanation(filename) if options.explain else []
    return replace(run, findings=explained + naming_the_build(run.findings, options))


def run_module(module: ModuleOp, request: Request, silences: Silences) -> Run:
    """The module stays as it is."""
    return _run(_copy(module), request, silences)


def _run(
    module: ModuleOp, request: Request, silences: Silences, warnings: Sequence[Finding] = ()
) -> Run:
    try:
        run = run_request(module, request)
    except FindingsError as error:
        raise silences.refusal(error) from None
    findings = [*silences.warnings, *warnings, *run.findings]
    return replace(run, findings=silences.remaining(findings, is_finished=run.finished))


def _copy(module: ModuleOp) -> ModuleOp:
    """With whole names: xdsl's clone would turn both %x_0 and %x_1 into %x."""
    copies: dict[SSAValue, SSAValue] = {}
    copy = module.clone(copies)
    for value, copied in copies.items():
        copied._name = value.name_hint  # pyright: ignore[reportPrivateUsage]
    return copy
