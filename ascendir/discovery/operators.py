"""The operators of a folder, each with the kernel file that its definition names for a chip."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ascendir.host.code import HostCode
from ascendir.host.definition import Config, Definition
from ascendir.host.units import Program
from ascendir.project.layout import CHIP_NAMES, HostSources, OperatorFolder, snake_cases
from ascendir.project.overrides import settings_files


@dataclass(frozen=True)
class Operator:
    """One operator on one chip."""

    folder: OperatorFolder
    definition: Definition
    chip: str
    config: Config
    host: HostCode

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def entries(self) -> list[str]:
        """What its kernel may be called."""
        return [self.config.entry] if self.config.entry else snake_cases(self.name)

    @property
    def stems(self) -> list[str]:
        return [self.config.file] if self.config.file else snake_cases(self.name)

    @property
    def file(self) -> Path | None:
        return self.folder.kernel_file(self.stems, self.entries, self.chip)


def on_each_chip(folder: OperatorFolder, name: str) -> dict[str, Operator]:
    """It raises `Halt` if the definition cannot be evaluated."""
    programs: list[tuple[HostSources, Program]] = []

    @cache
    def host(chip: str) -> HostCode:
        sources = folder.host_sources(name, chip)
        programs.append((sources, Program(sources.near, {})))
        return HostCode(name, sources, chip, next(p for s, p in programs if s == sources))

    definition, found = host("a2").definition, dict[str, Operator]()
    for vendors, chip in CHIP_NAMES.items():
        if config := definition.configs.get(vendors):
            found.setdefault(chip, Operator(folder, definition, chip, config, host(chip)))
    return found


def for_chip(operators: dict[str, Operator], chip: str | None) -> Operator | None:
    """a2 and a3 have one core, so a definition for either serves for both."""
    wanted = {None: tuple(operators), "a2": ("a2", "a3"), "a3": ("a3", "a2")}.get(chip, (chip,))
    return next((operators[each] for each in wanted if each in operators), None)


def settled_chip(folder: OperatorFolder, given: str | None) -> str | None:
    stated = (each.target for each in settings_files(folder.root / "op_kernel")[::-1])
    return given or next(filter(None, stated), None)
