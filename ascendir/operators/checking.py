"""Checks an operator's folder, or a kernel's file: a proof of each build, and then launches."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ascendir.discovery.builds import Build, Discovery, discover
from ascendir.discovery.operators import Operator, for_chip, on_each_chip, settled_chip
from ascendir.failures import only_findings
from ascendir.host.interp.values import Halt
from ascendir.kernel import Kernel
from ascendir.operators.host_findings import of_halt
from ascendir.operators.launching import Launcher
from ascendir.operators.linkage import misnamed_kernel, undefined_operator
from ascendir.operators.trials import Trial, Trials
from ascendir.operators.wishes import Wishes, given_for, refusal
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity, Status
from ascendir.passes.options import PipelineOptions
from ascendir.project.files import shown
from ascendir.project.layout import OperatorFolder, is_for
from ascendir.report.witnesses import ByBuild
from ascendir.source_settings import SourceSettings, is_source
from ascendir.text import read_text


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
        if os.path.isdir(self.path):
            return self._folder(OperatorFolder(Path(self.path)), None)
        if (
            is_source(self.path)
            and os.path.isfile(self.path)
            and (folder := OperatorFolder.around(Path(self.path)))
        ):
            return self._folder(folder, Path(os.path.abspath(self.path)))
        self._kernel(self.path, None, ())

    def _folder(self, folder: OperatorFolder, only: Path | None) -> None:
        chip, claimed = settled_chip(folder, self.options.target), set[Path | None]()
        remarks = list(undefined_operator(folder))
        for name in folder.operators:
            try:
                operators = on_each_chip(folder, name)
            except Halt as halt:
                remarks.append(
                    replace(
                        of_halt(halt, f"the definition of {name}"),
                        code=Code.TILING,
                        severity=Severity.REMARK,
                    )
                )
                continue
            claimed |= {each.file for each in operators.values()}
            claimed |= (
                {*folder.kernel_files}
                if len(folder.operators) == 1 and all(e.file for e in operators.values())
                else set()
            )
            chosen = [for_chip(operators, each) for each in ([chip] if chip else ["a2", "a5"])]
            for operator in filter(None, chosen):
                remarks += misnamed_kernel(operator) if operator.file is None else ()
                if operator.file and only in (None, operator.file):
                    self._kernel(shown(operator.file), operator, list(misnamed_kernel(operator)))
        others = [only] if only and not self.reports else [] if only else folder.kernel_files
        for file in others:
            if only or (file not in claimed and (not chip or is_for(file, chip))):
                self._kernel(shown(file), None, remarks)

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
        found = (
            discover(path, text, self.settings, options, operator)
            if is_source(path)
            else Discovery(options, [Build(self.settings)])
        )
        report.target = found.options.target or ("a2" if is_source(path) else None)
        report.findings += found.explanation(path) if options.explain and is_source(path) else []
        builds, trials = found.builds, None
        if operator:
            wishes = (
                self.wishes
                if self.is_only_one and len(operator.folder.operators) == 1
                else self.wishes.shared_with(operator)
            )
            given = given_for(operator, wishes.over_files(operator))
            builds = [b for b in builds if not b.columns or any(map(given.allows, b.columns))]
            if not builds:
                raise refusal(operator, "has no build with these types", "see its DataType lists")
            trials = Trials(
                operator, Launcher(operator, path, text, found), given, self._command(operator)
            )
        elif self.is_only_one and self.wishes != Wishes():
            message = "--shape, --dtype and --attr need an operator's definition, and this kernel has none"
            report.findings.append(Finding(Code.INVALID_INPUT, message, None))
        report.builds, known = len(builds), list(report.findings)
        proofs: list[_Proof] = []
        try:
            for build in builds:
                proofs.append(proof := self._prove(path, text, found, build))
                report.variants += len(proof.variants)
                if trials and proof.variants:
                    trials.run(build)
            if trials and builds[0].columns:
                trials.why_none(builds[0].columns[0])
        finally:
            report.launches = trials.done if trials else []
            report.findings = known + _merged(proofs, trials)

    def _command(self, operator: Operator) -> list[str]:
        assert operator.file is not None
        place = shown(
            operator.folder.root if len(operator.folder.operators) == 1 else operator.file
        )
        flags = [f"--target={self.options.target or operator.chip}"] * (
            len(operator.definition.configs) > 1
        )
        flags += [f"-D{each}" for each in self.settings.defines] + [
            f"-I{each}" for each in self.settings.include_dirs
        ]
        if self.options.cce_auto_sync is not None:
            flags.append(f"--cce-auto-sync={'on' if self.options.cce_auto_sync else 'off'}")
        return ["ascend-check", f"./{place}" if place.startswith("-") else place, *flags]

    def _prove(
        self, path: str, text: str, found: Discovery[PipelineOptions], build: Build
    ) -> "_Proof":
        try:
            kernel = Kernel(
                path, text, self.options, self.settings, None, replace(found, builds=[build])
            )
        except FindingsError as error:
            return _Proof(build, {}, list(error.findings))
        variants = kernel.variants or {path: ("", None)}
        try:
            return _Proof(build, variants, [*kernel.warnings, *kernel.apply("verify-sync")])
        except FindingsError as error:
            return _Proof(build, variants, [*kernel.warnings, *error.findings])


@dataclass
class _Proof:
    build: Build
    variants: dict[str, tuple[str, int | None]]
    findings: list[Finding]


def _merged(proofs: Sequence[_Proof], trials: Trials | None) -> list[Finding]:
    """Where both find a fault, the proof has the fuller words, and the launch has the evidence."""
    of_launches, of_proofs = ByBuild(), ByBuild()
    of_launches.add("", trials.findings if trials else ())
    launched = of_launches.merged()
    faults = [each for each in launched if each.status is Status.FAULT]
    for proof in proofs:
        own: list[Finding] = []
        for each in (f for f in proof.findings if f.code != Code.PROVED):
            if shown_by := next((f for f in faults if _is_same(each, f)), None):
                each = replace(
                    each, code=shown_by.code, severity=Severity.ERROR, witness=shown_by.witness
                )
            elif trials:
                each = _within_hosts(each, proof, trials)
            own.append(each)
        of_proofs.add(str(proof.build), own)
    proved = of_proofs.merged()
    has_gap = any(each.status > Status.FAULT for each in proved)
    new = (each for each in launched if not any(_is_same(f, each) for f in proved))
    return proved + [each for each in new if not (has_gap and each.severity is Severity.REMARK)]


def _is_same(proved: Finding, launched: Finding) -> bool:
    def places(finding: Finding) -> set[object]:
        others = finding.notes if finding.code in (Code.RACE, Code.POSSIBLE_RACE) else ()
        return {
            finding.position,
            *(n.position for n in others if "in the call" not in n.message),
        } - {None}

    code = Code.RACE if proved.code == Code.POSSIBLE_RACE else proved.code
    return (
        proved.severity is not Severity.REMARK
        and code == launched.code
        and (proved.position == launched.position or len(places(proved) & places(launched)) > 1)
    )


def _within_hosts(finding: Finding, proof: _Proof, trials: Trials) -> Finding:
    """An error has to show in a launch, and the host may never give the tiling that the proof found."""
    witness = finding.witness if finding.status is Status.FAULT else None
    if witness is None or witness.kernel not in proof.variants:
        return finding
    entry, key = proof.variants[witness.kernel]
    builds = {b for b, e, k in trials.launched if _plain(e) == _plain(entry) and key in (None, k)}
    if proof.build.choice in builds and witness.args:
        reason = "no launch that the host gave shows it, so it needs other shapes or is ruled out"
    elif builds and proof.build.choice not in builds:
        reason = "the host was seen to choose this variant only for other types"
    else:
        return finding
    return replace(finding, severity=Severity.WARNING, notes=(*finding.notes, Note(reason)))


def _plain(entry: str) -> str:
    return re.sub(r"\s", "", entry).replace("true", "1").replace("false", "0")
