"""Completes the checker's findings for the author: a command for each witness, and one finding for
each cause."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import Code, Finding, Note, Severity, Status, Witness
from ascendir.passes.options import DEFAULTS, BuildOptions
from ascendir.source_settings import SourceSettings

Variants = Mapping[str, tuple[str, int | None]]
"""By the name of each kernel that was read from C++, its entry and its tiling key."""

_MOST_NAMED = 3


def with_commands(
    findings: Iterable[Finding],
    file: str,
    options: BuildOptions,
    settings: SourceSettings,
    variants: Variants,
) -> list[Finding]:
    def command(witness: Witness) -> Witness:
        entry, key = variants.get(witness.kernel, (witness.needs_entry and witness.kernel, None))
        given = {name: (value,) for name, value in (*settings.args.items(), *options.arguments)}
        args = tuple((name, given.get(name, values)) for name, values in witness.args)
        witness = replace(witness, args=args, blocks=options.blocks or witness.blocks)
        words = [
            "ascend-run",
            "-" if file == "<stdin>" else f"./{file}" if file.startswith("-") else file,
            *_build_flags(options, settings),
            *(("--entry", entry) if entry else ()),
            *(("--tiling-key", str(key)) if key is not None else ()),
            *witness.flags,
            "--no-data",
        ]
        return replace(witness, command=tuple(words))

    return [replace(f, witness=command(f.witness)) if f.witness else f for f in findings]


def _build_flags(options: BuildOptions, settings: SourceSettings) -> list[str]:
    """What the build files say is left out, since a run reads them too."""
    flags = [f"--target={options.target}"] if options.target else []
    if options.cce_auto_sync is not None and not options.auto_sync_reason:
        flags.append(f"--cce-auto-sync={'on' if options.cce_auto_sync else 'off'}")
    flags += [f"--aiv-count={options.aiv_count}"] * (options.aiv_count != DEFAULTS.aiv_count)
    flags += ["--allow-last-aic"] * options.allow_last_aic
    flags += [f"-D{each}" for each in settings.defines]
    flags += [f"-I{each}" for each in settings.include_dirs]
    return flags + [f"--include={each}" for each in settings.includes]


def one_for_each_cause(findings: Iterable[Finding]) -> list[Finding]:
    """It comes after silencing, since a comment on one line must not hide another line's fault."""
    groups: dict[Hashable, list[Finding]] = {}
    for number, each in enumerate(findings):
        code = Code.RACE if each.is_unconfirmed and each.code == Code.POSSIBLE_RACE else each.code
        groups.setdefault(number if each.cause is None else (code, each.cause), []).append(each)
    return [_folded(group) for group in groups.values()]


def _folded(group: list[Finding]) -> Finding:
    def rank(finding: Finding) -> tuple[bool, bool]:
        is_replayed = finding.witness is not None and finding.witness.is_complete
        return finding.severity is Severity.ERROR, is_replayed

    first = max(group, key=rank)
    others = [
        each for at, each in {places_of(f): f for f in group}.items() if at != places_of(first)
    ]
    notes: list[Note] = []
    for each in others[:_MOST_NAMED]:
        notes += [Note(f"likewise, {each.message}", each.position), *_other_access(each)]
    if len(others) > _MOST_NAMED:
        notes.append(Note(f"and likewise in {len(others) - _MOST_NAMED} more places"))
    return replace(first, notes=(*first.notes, *notes))


def _other_access(finding: Finding) -> tuple[Note, ...]:
    return finding.notes[:1] if finding.code in (Code.RACE, Code.POSSIBLE_RACE) else ()


def places_of(finding: Finding) -> tuple[Position | None, ...]:
    return finding.position, *(note.position for note in _other_access(finding))


def identity(finding: Finding) -> Hashable:
    """It is the same for one fault in several variants, whose bytes and paths may differ."""
    if finding.cause is None:
        return finding
    return finding.code, finding.severity, finding.position, finding.cause


def repeated_in(variant: str, known: Iterable[Finding]) -> list[Finding]:
    """One remark, so that a variant whose findings an earlier one had too does not go unnamed."""
    faults = [each for each in known if each.severity is not Severity.REMARK and each.cause]
    if not faults:
        return []
    first = max(faults, key=lambda each: each.severity is Severity.ERROR)
    more = f", and {len(faults) - 1} more of those above" if len(faults) > 1 else ""
    message = f"@{variant} has the {first.severity} at this line too{more}"
    return [Finding(first.code, message, first.position, severity=Severity.REMARK)]


class ByBuild:
    """The findings of several builds or launches, with each fault once."""

    def __init__(self) -> None:
        self._count = 0
        self._found: dict[Hashable, tuple[Finding, list[str]]] = {}

    def add(self, build: str, findings: Iterable[Finding]) -> None:
        self._count += 1
        for each in findings:
            # A fault's message names bytes, which differ from type to type.
            is_fault = each.severity is not Severity.REMARK and each.status <= Status.FAULT
            key = each.code, each.severity, places_of(each), None if is_fault else each.message
            builds = self._found.setdefault(key, (each, []))[1]
            builds += [] if build in builds else [build]

    def merged(self) -> list[Finding]:
        return [self._noted(*each) for each in self._found.values()]

    def _noted(self, finding: Finding, builds: list[str]) -> Finding:
        if self._count == 1:
            return finding
        more = f", and {len(builds) - _MOST_NAMED} more" if len(builds) > _MOST_NAMED else ""
        some = f"with {', and with '.join(builds[:_MOST_NAMED])}{more}"
        note = Note(f"in all {self._count} builds" if len(builds) == self._count else some)
        return replace(finding, notes=(*finding.notes, note))
