"""A loaded file under passes: what `ascendir.load` returns, and what `ascend-opt` works with."""

import os
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ascendir.dialects.location import Position
from ascendir.failures import blaming, only_findings
from ascendir.keywords import (
    Defines,
    Path,
    assumptions,
    build_options,
    checking_types,
    source_settings,
    whole_number,
)
from ascendir.passes.base import KernelPass, SourcePass, changes_ir
from ascendir.passes.diagnostics import (
    Finding,
    FindingsError,
    Note,
    Severity,
    Status,
    invalid_input,
    status_of,
)
from ascendir.passes.options import DEFAULTS, BuildOptions, PipelineOptions
from ascendir.passes.pipelines import build_pipeline, is_built_in
from ascendir.project.auto_sync_setting import naming_the_build, with_build_setting
from ascendir.report.witnesses import (
    ByBuild,
    identity,
    one_for_each_cause,
    repeated_in,
    with_commands,
)
from ascendir.silencing import Silences
from ascendir.source_settings import SourceSettings, is_source
from ascendir.stated import Stated
from ascendir.text import parse_module, print_module
from ascendir.text.adoption import MODULE_NAME, adopt_module
from ascendir.text.dialects import new_context
from ascendir.text.reader import read_marked, split_mark
from ascendir.text.verify import verify_module

if TYPE_CHECKING:
    from ascendir.discovery.builds import Build, Discovery
    from ascendir.passes.transforms.verify_sync import VerifySyncPass
    from ascendir.sim.launch.request import Request
    from ascendir.sim.results import Run
    from ascendir.source_kernel import SourceKernel
    from ascendir.variant_checks import Watcher

_Options = TypeVar("_Options", bound=BuildOptions)


def load(
    path: Path | ModuleOp,
    *,
    text: str | None = None,
    target: str | None = None,
    may_alias: Sequence[Sequence[str]] = (),
    cce_auto_sync: bool | None = None,
    aiv_count: int = DEFAULTS.aiv_count,
    allow_last_aic: bool = False,
    defines: Defines = (),
    include_dirs: Sequence[Path] = (),
    includes: Sequence[Path] = (),
    entry: str | Sequence[str] = (),
    tiling_key: int | None = None,
    args: Mapping[str, int | float] | None = None,
    blocks: int | None = None,
    assume: str | Sequence[str] = (),
) -> "Kernel":
    """Read a file, or take `text` as if it stood there. The suffix tells C++ from IR.

    A module is verified and copied, so passes leave the caller's as it is. An op that has no
    location gets its line in `Kernel.ir()` as loaded, in the file `<module>`.

    The keywords are the options of `ascend-opt`. It raises `FindingsError` for bad input.
    """
    if not isinstance(path, ModuleOp) and isinstance(path, Operation):
        raise invalid_input(f"{path.name} is no module", None, "wrap it, as in ModuleOp([op])")
    with checking_types():
        name = MODULE_NAME if isinstance(path, ModuleOp) else os.fspath(path)
        options = build_options(target, may_alias, cce_auto_sync, aiv_count, allow_last_aic)
        settings = source_settings(defines, include_dirs, includes, entry, tiling_key, args or {})
        count = None if blocks is None else whole_number("blocks", blocks, 1)
        options = replace(options, blocks=count, assumptions=assumptions(assume))
    if not is_source(name):
        options = replace(options, arguments=tuple(settings.args.items()))
        settings = replace(settings, args={})
    if isinstance(text, bytes):
        raise invalid_input("text must be a str: decode it first", None)
    if settings != SourceSettings() and not is_source(name):
        keywords = "defines, include_dirs, includes, entry and tiling_key"
        raise invalid_input(f"{keywords} are for C++, and '{name}' is taken as IR", None)
    with only_findings(name):
        if isinstance(path, ModuleOp):
            if text is not None:
                raise invalid_input("give a module or text, not both", None)
            return Kernel(name, adopt_module(path), options, settings)
        return Kernel(name, "".join(read_marked(name)) if text is None else text, options, settings)


class Kernel:
    """The kernels of one file. Get one from `load`. Passes change it in place."""

    def __init__(
        self,
        name: str,
        content: str | ModuleOp,
        options: PipelineOptions,
        settings: SourceSettings,
        watcher: "Watcher | None" = None,
        discovery: "Discovery[PipelineOptions] | None" = None,
    ) -> None:
        """`discovery` is what has been found of a source's builds already."""
        self._name, self._options, self._settings = name, options, settings
        self._builds: list[Build] = []
        """The source is held as the first one sees it."""
        self.explanation: list[Finding] = []
        """Where the settings came from. It is not part of the public interface."""
        self._watcher = watcher
        self._source: SourceKernel | None = None
        self._build_settings: dict[str | None, BuildOptions] = {}
        mark, text = split_mark(content) if isinstance(content, str) else ("", "")
        if is_source(name):
            from ascendir import source_kernel
            from ascendir.discovery.builds import discover
            from ascendir.frontend.loading import SourceFile

            found = discovery or discover(name, text, settings, options)
            self._options, self._builds = (
                replace(options, target=found.options.target),
                found.builds,
            )
            self._build_settings[found.options.target] = found.options
            self.explanation = found.explanation(name)
            with found.blamed(found.builds[0]):
                file = SourceFile(name, text, found.builds[0].settings, found.options)
                self._source = source_kernel.SourceKernel(file, mark, watcher)
        self._is_as_in_file = isinstance(content, str)
        self._hold(
            self._source or (parse_module(text, name) if isinstance(content, str) else content),
            text,
        )

    def _hold(self, held: "SourceKernel | ModuleOp", text: str = "") -> None:
        source = self._source = None if isinstance(held, ModuleOp) else held
        self._module = held if isinstance(held, ModuleOp) else held.module
        self.texts: Mapping[str, str] = source.texts if source else {self._name: text}
        """The file and its headers as they were read. It is not part of the public interface."""
        self.stated = Stated(
            source.file.options if source else self._options, self._name, self.texts
        )
        """Nor is this."""
        self.variants = source.variants if source else {}
        """Nor is this."""
        self._silences = Silences(self.texts)
        self._of_source = source.warnings if source else []
        self._warnings = self._silences.remaining([*self._silences.warnings, *self._of_source])

    @property
    def module(self) -> ModuleOp:
        """The IR. A patch to C++ replaces it, so change it only from within a pass."""
        self._refuse_part()
        return self._module

    @property
    def is_source(self) -> bool:
        """Whether it is C++ that no pass has turned into IR."""
        return self._source is not None

    @property
    def warnings(self) -> list[Finding]:
        """What loading had to say."""
        return list(self._warnings)

    def check(self) -> list[Finding]:
        """The errors and warnings of loading and of `verify-sync`, so none if all is well.

        It raises `FindingsError` only where there is no verdict. If only some variants of a
        source have none, the error holds the findings of the others too.
        """
        try:
            findings = self.apply("verify-sync")
        except FindingsError as error:
            if status_of(error.findings) > Status.FAULT:
                raise
            findings = error.findings
        return [f for f in (*self._warnings, *findings) if f.severity is not Severity.REMARK]

    def apply(self, *passes: str | ModulePass) -> list[Finding]:
        """Run passes, each an object or a pipeline as for `-p`. Return their warnings and remarks.

        An error raises `FindingsError` with all findings so far, and may leave the IR half changed.
        """
        pipeline = [step for each in passes for step in self._resolved(each)]
        findings: list[Finding] = []
        for step in pipeline:
            try:
                with only_findings(self._name):
                    if self._source and self._builds[1:] and step.name == "verify-sync":
                        findings += self._check_builds(self._source, step)
                    elif self._source and self._source.checks_apart(step):
                        findings += self._check_variants(self._source, step)
                    else:
                        found = self._without_false_proofs(self._step_as_built(step))
                        findings += one_for_each_cause(found)
            except FindingsError as error:
                refusal = self._silences.refusal(error)
                found = one_for_each_cause(refusal.findings)
                raise FindingsError(*findings, *found) from error.__cause__
            self._is_as_in_file &= not changes_ir(step)
            if status_of(findings) is not Status.OK:
                raise FindingsError(*findings)
        return findings

    def text(self) -> str:
        """C++ with its patches while `is_source` holds, and otherwise the IR."""
        return self._source.text() if self._source else self.ir()

    def ir(self, *, generic: bool = False) -> str:
        """The module as text, in MLIR's generic form if asked."""
        with only_findings(self._name):
            return self.stated.as_comments(self._module) + print_module(self.module, generic)

    def diff(self) -> str:
        """What the passes changed in C++ and its headers, as a patch."""
        if self._source is None:
            raise invalid_input(f"there is no patch: '{self._name}' is held as IR, not C++", None)
        return self._source.diff()

    def _as_built(self, options: _Options) -> _Options:
        """With the setting of the build files, which are read once for each chip."""
        if options.cce_auto_sync is not None:
            return options
        if (found := self._build_settings.get(options.target)) is None:
            found = self._build_settings[options.target] = with_build_setting(options, self._name)
        return replace(
            options, cce_auto_sync=found.cce_auto_sync, auto_sync_reason=found.auto_sync_reason
        )

    def _refuse_part(self) -> None:
        """IR that lacks a variant of its source would pass for the whole."""
        if self._source:
            self._source.refuse_part()

    def _resolved(self, given: object) -> list[ModulePass]:
        if isinstance(given, str):
            return build_pipeline(given, self._options)
        if not isinstance(given, ModulePass):
            raise invalid_input(f"give a pass by its name or as an instance, not {given!r}", None)
        inherited: dict[str, Any] = {
            name: value
            for name, value in vars(self._options).items()
            if value != (default := getattr(DEFAULTS, name))
            and name in vars(given)
            and getattr(given, name) == default
        }
        return [replace(given, **inherited) if inherited else given]

    def _without_false_proofs(self, findings: list[Finding]) -> list[Finding]:
        if not self._of_source:
            return findings
        from ascendir.passes.transforms.verdict import withhold_proofs

        return withhold_proofs(findings, self._of_source)

    def _step_as_built(self, step: ModulePass) -> list[Finding]:
        if not isinstance(step, BuildOptions):
            return self._step(step)
        step = replace(self._as_built(step), assumptions=self.stated.assumptions)
        try:
            findings = self._for_author(self._step(step), step)
        except FindingsError as error:
            raise FindingsError(*self._for_author(error.findings, step)) from error.__cause__
        is_rewrite = changes_ir(step) and is_built_in(step) and step.name != "lower-to-aicore"
        if is_rewrite and step.assumes and status_of(findings) is Status.OK:
            # A patch serves the variants that the settings leave out too.
            is_part = bool(self._source) and self._settings != SourceSettings()
            remarks = self.stated.rested_on(
                step.name, self._module, step, has_other_variants=is_part
            )
            findings += self._remaining(remarks)
        return findings

    def _check_variants(self, source: "SourceKernel", step: "VerifySyncPass") -> list[Finding]:
        step = replace(self._as_built(step), assumptions=self.stated.assumptions)
        findings: dict[Hashable, Finding] = {}
        for name, found in source.check(step, self._watcher):
            found = self._without_false_proofs(self._for_author(self._remaining(found), step))
            found = one_for_each_cause(found)
            found += repeated_in(name, [each for each in found if identity(each) in findings])
            found = [findings.setdefault(identity(f), f) for f in found]
            if self._watcher:
                self._watcher.found(found)
        return list(findings.values())

    def _check_builds(self, source: "SourceKernel", step: ModulePass) -> list[Finding]:
        findings, own = ByBuild(), self._builds
        for build in own:
            kernel = copy(self)
            kernel._builds, kernel._watcher = [build], None
            try:
                if build is not own[0]:
                    kernel._hold(source.for_build(build.settings))
                found = [*(() if build is own[0] else kernel._warnings), *kernel.apply(step)]
            except FindingsError as error:
                found = error.findings
            findings.add(str(build), found)
        return findings.merged()

    def _for_author(self, findings: Iterable[Finding], options: BuildOptions) -> list[Finding]:
        if self._is_as_in_file:
            choice = self._builds[0].choice if self._builds else ()
            settings = replace(self._settings, defines=(*choice, *self._settings.defines))
            findings = with_commands(findings, self._name, options, settings, self.variants)
        return naming_the_build(findings, options)

    def _step(self, step: ModulePass) -> list[Finding]:
        if not isinstance(step, KernelPass) or not is_built_in(step):
            return self._foreign_step(step)
        if self._source and isinstance(step, SourcePass):
            findings = self._source.run(step)
            before, self._silences = self._silences, Silences(self._source.texts)
            self._module = self._source.module
            silences = before if step.reports_old_lines else self._silences
            return silences.remaining(dict.fromkeys(findings))
        self._refuse_part()
        self._source = None
        findings = step.run(self._module)
        if step.needs_verifying:
            verify_module(self._module)
        return self._remaining(findings)

    def _foreign_step(self, step: ModulePass) -> list[Finding]:
        self._refuse_part()
        self._source = None if changes_ir(step) else self._source
        file = getattr(sys.modules.get(type(step).__module__), "__file__", None)
        subject, findings = f"the pass '{step.name}'", list[Finding]()
        with blaming(subject, file):
            try:
                if isinstance(step, KernelPass):
                    findings = _as_findings(step.run(self._module))
                else:
                    step.apply(new_context(), self._module)
            except FindingsError as error:
                raise FindingsError(*_as_findings(error.findings)) from error.__cause__
        try:
            if changes_ir(step):
                verify_module(self._module)
        except FindingsError as error:
            note = Note(f"{subject} left the IR like this")
            noted = (replace(each, notes=(*each.notes, note)) for each in error.findings)
            raise FindingsError(*noted) from None
        return self._remaining(findings)

    def _remaining(self, findings: Iterable[Finding]) -> list[Finding]:
        # The variants of one source repeat each other's findings.
        return self._silences.remaining(
            dict.fromkeys(findings) if is_source(self._name) else findings
        )

    def _run(self, request: "Request") -> "Run":
        """The request adds to the settings of `load`, and overrides them."""
        from ascendir.sim.loading import run_module, run_text

        own = self._settings
        asked, target = request.build.cce_auto_sync, request.target or self._options.target
        build = self._options if asked is None else replace(self._options, cce_auto_sync=asked)
        args = {**own.args, **dict(build.arguments)}
        stated = (*self.stated.assumptions, *request.build.assumptions)
        build = replace(build, target=target, assumptions=stated, arguments=(), blocks=None)
        request = replace(
            request,
            args={**{k: v for k, v in args.items() if k not in request.args}, **request.args},
            target=target,
            blocks=request.blocks or self._options.blocks,
            build=self._as_built(build),
            source=own.overridden_by(request.source),
        )
        with only_findings(self._name):
            if self._source is None:
                return run_module(self._module, request, self._silences)
            file = self._source.file
            request = replace(request, entry=request.entry or own.entry)
            return run_text(file.text, file.path, request, file.overrides)


def _as_findings(returned: Any) -> list[Finding]:
    findings = None if returned is None else list(returned)
    if findings is None or not all(isinstance(each, Finding) for each in findings):
        raise TypeError(f"`run` must return a list of findings, not {returned!r}")
    for each in (*findings, *(note for finding in findings for note in finding.notes)):
        if not isinstance(cast(object, each.position), Position | None):
            raise TypeError("a position must be None or a Position, as `position_of(op)` gives")
    return [replace(f, severity=Severity(f.severity), notes=tuple(f.notes)) for f in findings]
