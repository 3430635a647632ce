"""Weighs what the proofs of an operator's builds found against what its launches showed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ascendir.discovery.builds import Build, Discovery
from ascendir.frontend.kernels.variants import plain
from ascendir.frontend.parse.tiling_keys import OTHER_KEYS
from ascendir.kernel import Kernel
from ascendir.operators.trials import Launched, Trials
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity, Status
from ascendir.passes.options import PipelineOptions
from ascendir.report.witnesses import ByBuild, Variants, places_of
from ascendir.source_settings import SourceSettings

_BETWEEN_CORES = Code.RACE, Code.LOST_STORE, Code.STALE_CACHE, Code.DEADLOCK, Code.FLAG_REUSE


class Proof(NamedTuple):
    build: Build
    variants: Variants
    """None if the build could not be read."""
    findings: list[Finding]


@dataclass
class Prover:
    path: str
    text: str
    options: PipelineOptions
    settings: SourceSettings
    found: Discovery[PipelineOptions]

    def prove(self, build: Build, blocks: int | None = None) -> Proof:
        options = replace(self.options, blocks=blocks or self.options.blocks)
        variants, findings = {}, list[Finding]()
        try:
            found = replace(self.found, builds=[build])
            kernel = Kernel(self.path, self.text, options, self.settings, None, found)
            variants, findings = kernel.variants or {self.path: ("", None)}, kernel.warnings
            findings += kernel.apply("verify-sync")
        except FindingsError as error:
            findings += error.findings
        return Proof(build, variants, findings)

    def merged(self, proofs: Sequence[Proof], trials: Trials | None) -> list[Finding]:
        """Where both find a fault, the proof has the fuller words, and the launch the evidence."""
        of_launches, of_proofs = ByBuild(), ByBuild()
        of_launches.add("", trials.findings if trials else ())
        shown, launches = of_launches.merged(), trials.launched if trials else []
        faults = [each for each in shown if each.status is Status.FAULT or each.is_unconfirmed]
        for proof in proofs:
            own = (each for each in proof.findings if each.code != Code.PROVED)
            of_proofs.add(
                str(proof.build), [self._weighed(f, proof, faults, launches) for f in own]
            )
        proved = of_proofs.merged()
        has_gap = any(each.status > Status.FAULT for each in proved)
        errors = [each for each in shown if each.status is Status.FAULT]
        kept = [e for e in shown if e in errors or not any(_is_same(f, e) for f in errors)]
        new = (each for each in kept if not any(_is_same(f, each) for f in proved))
        return proved + [each for each in new if not (has_gap and each.severity is Severity.REMARK)]

    def _weighed(
        self, finding: Finding, proof: Proof, faults: list[Finding], launches: list[Launched]
    ) -> Finding:
        """An error has to show in a launch, and the host may never give the proof's tiling."""
        for each in faults:
            if _is_same(finding, each) and Status.FAULT in (each.status, finding.status):
                return replace(
                    finding, code=each.code, severity=Severity.ERROR, witness=each.witness
                )
        witness = finding.witness if finding.status is Status.FAULT else None
        if witness is None or witness.kernel not in proof.variants:
            return finding
        entry, key = proof.variants[witness.kernel]
        chosen = [e for e in launches if plain(e.entry) == plain(entry) and key in (None, e.key)]
        own = [each for each in chosen if each.build is proof.build]
        named = {each for _, each in proof.variants.values()}
        if own and witness.args:
            longest = max(own, key=lambda each: sum(each.fields.values()))
            if longest.is_steered and self._shows_on_other_data(finding, longest):
                return finding
            reason = "no launch that the host gave shows it: it needs other shapes, or is ruled out"
        elif chosen and not own:
            reason = "the host was seen to choose this variant only for other types"
        elif launches and key == OTHER_KEYS and all(e.key in named for e in launches):
            reason = "the host was seen to choose only keys that the kernel names"
        else:
            return finding
        return replace(finding, severity=Severity.WARNING, notes=(*finding.notes, Note(reason)))

    def _shows_on_other_data(self, finding: Finding, launch: Launched) -> bool:
        """With the host's tiling and values that the launch did not have."""
        return any(_is_same(finding, each) for each in self._errors_in(launch))

    def _errors_in(self, launch: Launched) -> list[Finding]:
        if launch.findings is None:
            settings = replace(
                launch.build.settings,
                entry=(launch.entry,),
                tiling_key=launch.key,
                args=launch.fields,
            )
            build = launch.build._replace(settings=settings)
            launch.findings = self.prove(build, launch.blocks).findings
        return [each for each in launch.findings if each.status is Status.FAULT]

    def complete(self, trials: Trials, build: Build) -> None:
        """Proves a launch on many blocks with its tiling, if none of its variant ran to its end."""
        covered = {(e.entry, e.key) for e in trials.launched if e.build is build and e.blocks > 1}
        for launch in (each for each in trials.cut_off if each.build is build and each.blocks > 1):
            if (launch.entry, launch.key) not in covered:
                covered.add((launch.entry, launch.key))
                trials.findings += (
                    replace(each, witness=launch.witness)
                    for each in self._errors_in(launch)
                    if each.code in _BETWEEN_CORES and each.witness and each.witness.is_complete
                )


def _is_same(proved: Finding, launched: Finding) -> bool:
    """Either access of a race may be the one that it is reported at."""
    code = Code.RACE if proved.code == Code.POSSIBLE_RACE else proved.code
    is_there = (
        proved.position == launched.position or places_of(proved) == places_of(launched)[::-1]
    )
    return proved.severity is not Severity.REMARK and code == launched.code and is_there
