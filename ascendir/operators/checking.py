"""Checks an operator's folder, or a kernel's file: a proof of each build, and then launches."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ascendir.dialects.location import Position
from ascendir.discovery.builds import Build, Discovery, discover
from ascendir.discovery.operators import Operator, for_chip, on_each_chip, settled_chip
from ascendir.failures import only_findings
from ascendir.host.interp.values import Halt
from ascendir.operators.evidence import Proof, Prover
from ascendir.operators.host_findings import of_halt
from ascendir.operators.launching import Launcher
from ascendir.operators.linkage import misnamed_kernel, undefined_operator
from ascendir.operators.trials import Trial, Trials
from ascendir.operators.wishes import Given, Wishes, given_for, refusal
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity
from ascendir.passes.options import PipelineOptions
from ascendir.project.files import shown
from ascendir.project.layout import OperatorFolder, is_for
from ascendir.source_settings import SourceSettings, is_source
from ascendir.text import read_text

_MAX_UNREAD = 2
"""A kernel in a language that is not modelled may have dozens of builds."""


@dataclass
class Report:
    """Of one operator on one chip, or of a kernel that belongs to none."""

    name: str
    path: str
    target: str | None = None
    builds: int = 0
    variants: int = 0
    launches: list[Trial] = field(default_factory=list[Trial])
    findings: list[Finding] = field(default_factory=list[Finding])
    is_complete: bool = False


@dataclass
class Check:
    """Its reports grow as it works, so that one that is cut short still has what it found."""

    path: str
    options: PipelineOptions
    settings: SourceSettings
    wishes: Wishes
    is_only_one: bool
    """If not, the wishes may be for other operators."""
    reports: list[Report] = field(default_factory=list[Report])

    def run(self) -> None:
        path = Path(self.path)
        if path.is_dir():
            self._folder(OperatorFolder(path), None)
        elif is_source(self.path) and path.is_file() and (folder := OperatorFolder.around(path)):
            self._folder(folder, Path(os.path.abspath(path)))
        else:
            self._kernel(self.path, None, ())

    def _folder(self, folder: OperatorFolder, only: Path | None) -> None:
        chip, claimed = settled_chip(folder, self.options.target), set[Path | None]()
        # These go with the kernels that belong to no operator.
        unclaimed = list(undefined_operator(folder))
        for name in folder.operators:
            try:
                operators = on_each_chip(folder, name)
            except Halt as halt:
                finding = of_halt(halt, f"the definition of {name}")
                unclaimed.append(replace(finding, code=Code.TILING, severity=Severity.REMARK))
                continue
            claimed |= {each.file for each in operators.values()}
            if len(folder.operators) == 1 and None not in claimed:
                claimed |= {*folder.kernel_files}
            chosen = [for_chip(operators, each) for each in ([chip] if chip else ["a2", "a5"])]
            for operator in filter(None, chosen):
                if operator.file is None:
                    unclaimed += misnamed_kernel(operator)
                elif only in (None, operator.file):
                    self._kernel(shown(operator.file), operator, list(misnamed_kernel(operator)))
        if only and not self.reports:
            self._kernel(shown(only), None, unclaimed)
        for file in () if only else folder.kernel_files:
            if file not in claimed and (not chip or is_for(file, chip)):
                self._kernel(shown(file), None, unclaimed)

    def _kernel(self, path: str, operator: Operator | None, known: Sequence[Finding]) -> None:
        self.reports.append(report := Report(operator.name if operator else Path(path).stem, path))
        report.findings += known
        try:
            with only_findings(path):
                self._fill(report, operator)
        except FindingsError as error:
            report.findings += error.findings
        report.is_complete = True

    def _fill(self, report: Report, operator: Operator | None) -> None:
        path, text = report.path, read_text(report.path)
        options = replace(self.options, target=self.options.target or (operator and operator.chip))
        found = Discovery(options, [Build(self.settings)])
        if is_source(path):
            found = discover(path, text, self.settings, options, operator)
            report.target = found.options.target or "a2"
            report.findings += found.explanation(path) if options.explain else []
        builds, trials = found.builds, None
        if operator:
            given = self._given(operator)
            builds = [b for b in builds if not b.columns or any(map(given.allows, b.columns))]
            if not builds:
                raise refusal(operator, "has no build with these types", "see its DataType lists")
            launcher = Launcher(operator, path, text, found)
            trials = Trials(operator, launcher, given, self._command(operator))
        elif self.is_only_one and self.wishes != Wishes():
            message = "--shape, --dtype and --attr need an operator's definition, and it has none"
            report.findings.append(Finding(Code.INVALID_INPUT, message, Position(path, 1, 1)))
        report.builds, proofs = len(builds), list[Proof]()
        prover = Prover(path, text, self.options, self.settings, found)
        try:
            for build in builds:
                proofs.append(proof := prover.prove(build))
                report.variants += len(proof.variants)
                if trials and proof.variants:
                    trials.run(build)
                    prover.complete(trials, build)
                if len(builds) > len(proofs) == _MAX_UNREAD and all(map(_has_gap, proofs)):
                    report.findings.append(_left_out(len(builds) - len(proofs), path))
                    break
            if trials and builds[0].columns:
                trials.explain_none(builds[0].columns[0])
        finally:
            report.launches = trials.done if trials else []
            report.findings += prover.merged(proofs, trials)
            report.findings += trials.explanation() if trials and options.explain else ()

    def _given(self, operator: Operator) -> Given:
        is_alone = self.is_only_one and len(operator.folder.operators) == 1
        wishes = self.wishes if is_alone else self.wishes.shared_with(operator)
        return given_for(operator, wishes)

    def _command(self, operator: Operator) -> list[str]:
        assert operator.file is not None
        folder, target = operator.folder, self.options.target or operator.chip
        place = shown(folder.root if len(folder.operators) == 1 else operator.file)
        flags = [f"--target={target}"] * (len(operator.definition.configs) > 1)
        flags += [f"-D{each}" for each in self.settings.defines]
        flags += [f"-I{each}" for each in self.settings.include_dirs]
        if self.options.cce_auto_sync is not None:
            flags.append(f"--cce-auto-sync={'on' if self.options.cce_auto_sync else 'off'}")
        return ["ascend-check", f"./{place}" if place.startswith("-") else place, *flags]


def _has_gap(proof: Proof) -> bool:
    return not proof.variants or any(each.code == Code.UNSUPPORTED for each in proof.findings)


def _left_out(count: int, path: str) -> Finding:
    message = f"the first builds could not be read in full, so {count} more were not tried"
    notes = (Note("choose one with --dtype"),)
    return Finding(Code.BUILD_SETTING, message, Position(path, 1, 1), notes, Severity.REMARK)
