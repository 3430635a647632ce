"""From a kernel's file and the flags that were given, to the settings of each of its builds.

A flag outranks `ascendir.toml`, that outranks `compile_commands.json`, and the build files and the
operator's definition come last.
"""

import os
import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from ascendir.comments import without_comments
from ascendir.dialects.location import Position
from ascendir.discovery.tiling_headers import tiling_headers
from ascendir.frontend.parse.macros import FORMATS
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note, Severity, invalid_input
from ascendir.passes.options import BuildOptions
from ascendir.project.auto_sync_setting import with_build_setting
from ascendir.project.build_files import BuildFiles
from ascendir.project.files import read_leniently, shown
from ascendir.project.includes import kernel_headers
from ascendir.project.layout import OperatorFolder, is_for, kernels_in, snake_cases
from ascendir.project.overrides import Stated, compile_commands, settings_files
from ascendir.source_settings import SourceSettings

if TYPE_CHECKING:
    from ascendir.discovery.operators import Operator
    from ascendir.host.definition import Column, Config

_Options = TypeVar("_Options", bound=BuildOptions)

_TYPE_MACRO = re.compile(r"\b(?:ORIG_)?((?:DTYPE|FORMAT)_[A-Z0-9_]*)(\s*##)?")
_FORMAT_NAMES = {number: f"FORMAT_{name}" for name, number in FORMATS.items()}


class Build(NamedTuple):
    settings: SourceSettings
    choice: tuple[str, ...] = ()
    """The macros that tell it from the other builds. Given as flags, they select it."""
    columns: "tuple[Column, ...]" = ()
    """The operator's combinations of types that it serves."""

    def __str__(self) -> str:
        return " ".join(f"-D{each}" for each in self.choice)


@dataclass
class Discovery(Generic[_Options]):
    options: _Options
    builds: list[Build]
    origins: list[tuple[str, Position | None]] = field(
        default_factory=list[tuple[str, Position | None]]
    )
    problems: list[Note] = field(default_factory=list[Note])
    """Why a setting may be missing."""

    def explanation(self, path: str) -> list[Finding]:
        sync = self.options.auto_sync_origin
        notes = (*(Note(*each) for each in self.origins), *self.problems, Note(sync))
        count = f"{len(self.builds)} build{'s' * (len(self.builds) > 1)}"
        message = f"this file has {count} for {self.options.target or 'a2'}"
        return [Finding(Code.BUILD_SETTING, message, Position(path, 1, 1), notes, Severity.REMARK)]

    @contextmanager
    def blamed(self, build: Build) -> Generator[None]:
        """A refusal says which build it is of, and what could not be found out."""
        try:
            yield
        except FindingsError as error:
            notes = [Note(f"with {build}")] * bool(build.choice and self.builds[1:]) + self.problems
            first, *rest = error.findings
            raise FindingsError(
                replace(first, notes=(*first.notes, *notes)), *rest
            ) from error.__cause__

    def only_build(self, path: str) -> Build:
        if len(self.builds) > 1:
            choices = [f"for one, add {each}" for each in self.builds[:8]]
            raise invalid_input(
                f"this file has {len(self.builds)} builds, and a run takes one",
                Position(path, 1, 1),
                *choices,
            )
        return self.builds[0]


def discover(
    path: str,
    text: str,
    given: SourceSettings,
    options: _Options,
    operator: "Operator | None" = None,
) -> Discovery[_Options]:
    source, found, wanted = Path(path), Discovery(options, []), set[str]()
    stacks = _stacks(source, found)
    if folder := OperatorFolder.around(source):
        stated = _merged(stacks[0], given)
        reached = kernel_headers(source, stated.include_dirs, text)
        code = without_comments(reached.text)
        wanted = {"" if match[2] else match[1] for match in _TYPE_MACRO.finditer(code)}
        wanted -= {*_FORMAT_NAMES.values(), *_names(stated.defines)}
        if operator is None and (wanted or found.options.target is None and _may_be_for_a5(folder)):
            operator = _operator_of(folder, source, found)
        of_build = list(BuildFiles(path).options(found.options.target or "a2"))
        stacks = [[*of_build, *each] for each in stacks]
        names = [operator.name] if operator else _operators_named_like(folder, source)
        given = _with_headers(given, found, reached.forwards)
        if not _merged(stacks[0], given).includes:
            given = _with_tiling(given, found, folder, names, code)
    for each in stacks[0]:
        flags = [f"-D{d}" for d in each.defines] + [f"-I{d}" for d in each.include_dirs]
        flags += [f"--include={d}" for d in each.includes]
        found.origins += [(f"this gives {' '.join(flags)}", each.place)] if flags else []
    found.builds = _builds([_merged(each, given) for each in stacks], operator, wanted)
    if operator:
        name, position = operator.name, operator.definition.position
        found.origins += [(f"{name} is built with {b}", position) for b in found.builds if b.choice]
    found.options = with_build_setting(found.options, path)
    return found


def _stacks(source: Path, found: Discovery[_Options]) -> list[list[Stated]]:
    """For each command that compiles it, what is stated outright. It settles their options too."""
    own, commands = settings_files(source), compile_commands(source)
    if target := found.options.target or next((e.target for e in own[::-1] if e.target), None):
        commands = [each for each in commands if each.target in (None, target)] or commands
    for each in (*own[::-1], *commands[:1]):
        _take_options(found, each)
    fitting = [each for each in commands if each.target in (None, found.options.target)]
    return [[each, *own] for each in fitting] or [own]


def _builds(
    commands: Sequence[SourceSettings], operator: "Operator | None", wanted: set[str]
) -> list[Build]:
    builds: dict[object, Build] = {}
    for settings in commands:
        own = tuple(d for d in settings.defines if any(d not in e.defines for e in commands))
        typed = list(_typed(settings, operator.config, wanted)) if operator else []
        for each in typed or [Build(settings)]:
            key = each.settings.defines, each.settings.include_dirs
            builds[key] = each._replace(choice=own + each.choice)
    return list(builds.values())


def _take_options(found: Discovery[_Options], stated: Stated) -> None:
    if stated.target and found.options.target is None:
        found.options = replace(found.options, target=stated.target)
        found.origins.append((f"this gives --target={stated.target}", stated.place))
    if stated.cce_auto_sync is not None and found.options.cce_auto_sync is None:
        reason = f"{stated.place.file} turns it {'on' if stated.cce_auto_sync else 'off'}"
        found.options = replace(
            found.options, cce_auto_sync=stated.cce_auto_sync, auto_sync_reason=reason
        )


def _names(defines: Sequence[str]) -> dict[str, str]:
    return {name: value for name, _, value in (each.partition("=") for each in defines)}


def _merged(layers: Sequence[Stated], given: SourceSettings) -> SourceSettings:
    """Of two definitions of a macro the later counts, and of two folders the later comes first."""
    if not layers:
        return given
    defines = (*(d for each in layers for d in each.defines), *given.defines)
    return replace(
        given,
        defines=tuple({each.partition("=")[0]: each for each in defines}.values()),
        include_dirs=(
            *given.include_dirs,
            *(d for each in layers[::-1] for d in each.include_dirs),
        ),
        includes=(*(d for each in layers for d in each.includes), *given.includes),
    )


def _may_be_for_a5(folder: OperatorFolder) -> bool:
    return any(
        re.search("ascend950|ascend910_95", read_leniently(Path(at.file)))
        for at in folder.operators.values()
    )


def _operators_named_like(folder: OperatorFolder, source: Path) -> list[str]:
    own = {source.stem.removesuffix("_apt"), *kernels_in(source)}
    named = [each for each in folder.operators if not own.isdisjoint(snake_cases(each))]
    return named or list(folder.operators)


def _operator_of(
    folder: OperatorFolder, source: Path, found: Discovery[_Options]
) -> "Operator | None":
    """It also settles the chip, if that is still open."""
    from ascendir.discovery.operators import for_chip, on_each_chip
    from ascendir.host.interp.values import Halt

    source, target = Path(os.path.abspath(source)), found.options.target
    for name in (names := _operators_named_like(folder, source)):
        try:
            operators = on_each_chip(folder, name)
        except Halt as halt:
            found.problems.append(
                Note(f"the definition of {name} was not evaluated: {halt.problem}", halt.position)
            )
            continue
        own = {chip: each for chip, each in operators.items() if each.file == source}
        if own and target is None and "a2" not in own:
            found.options = replace(found.options, target=(target := next(iter(own))))
            found.origins.append(
                (f"{name} builds this file for {target}", own[target].definition.position)
            )
        if own or len(names) == 1:
            fitting = {chip: each for chip, each in operators.items() if is_for(source, chip)}
            return (
                for_chip(own, target)
                or for_chip(own or fitting, target)
                or for_chip(own or fitting, None)
            )
    return None


def _with_headers(
    given: SourceSettings, found: Discovery[_Options], forwards: tuple[tuple[str, str], ...]
) -> SourceSettings:
    found.origins += [
        (f"this stands for '{name}' in the build's tree", Position(file, 1, 1))
        for name, file in forwards
    ]
    return replace(given, forwards=forwards)


def _with_tiling(
    given: SourceSettings,
    found: Discovery[_Options],
    folder: OperatorFolder,
    names: Sequence[str],
    code: str,
) -> SourceSettings:
    files, default = tiling_headers(folder, names, found.options.target or "a2", code)
    found.origins += [
        ("this declares a tiling that the kernel reads", Position(shown(each), 1, 1))
        for each in files
    ]
    forwards = {n: f for each in files for n, f in kernel_headers(each).forwards if _has_tilings(f)}
    return replace(
        given,
        includes=tuple(map(shown, files)),
        tiling_struct=default,
        forwards=tuple((forwards | dict(given.forwards)).items()),
    )


def _has_tilings(header: str) -> bool:
    return "BEGIN_TILING_DATA_DEF" in read_leniently(Path(header))


def type_macros(config: "Config", column: "Column") -> Mapping[str, str | None]:
    """None for a type that no kernel can name."""
    macros: dict[str, str | None] = {}
    for parameter, (kind, form) in zip(config.parameters, column, strict=True):
        name = parameter.name.upper()
        name += "_REF" if f"DTYPE_{name}" in macros else ""
        macros |= {
            f"DTYPE_{name}": kind.in_kernel,
            f"FORMAT_{name}": _FORMAT_NAMES.get(form, str(form)),
        }
    return macros


def _typed(settings: SourceSettings, config: "Config", wanted: set[str]) -> Iterator[Build]:
    """An empty name among the `wanted` stands for all."""
    given = _names(settings.defines)
    macros = {column: type_macros(config, column) for column in config.columns}
    fitting = [c for c, own in macros.items() if all(given.get(n, v) == v for n, v in own.items())]
    groups: dict[tuple[str, ...], list[Column]] = {}
    for column in fitting or config.columns[:1]:
        own = {
            n: v
            for n, v in macros[column].items()
            if n not in given and (n in wanted or "" in wanted)
        }
        if None not in own.values():
            groups.setdefault(tuple(f"{n}={v}" for n, v in own.items()), []).append(column)
    for choice, columns in groups.items():
        yield Build(
            replace(settings, defines=(*choice, *settings.defines)),
            choice,
            tuple(columns if fitting else ()),
        )
