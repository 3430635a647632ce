"""A file of known findings. Each is known by the text of its line, which may therefore move."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import Code, Finding, Severity, invalid_input
from ascendir.project.files import read_leniently
from ascendir.text import read_text

_VERSION = 1


class _Entry(NamedTuple):
    operator: str
    file: str
    """Relative to the baseline."""
    code: str
    severity: str
    line: str
    """Its text, without white space."""


class Baseline:
    def __init__(self, path: Path) -> None:
        self._path, self._known = path, Counter[_Entry]()

    def read(self) -> None:
        place = Position(str(self._path), 1, 1)
        if not os.path.exists(self._path):
            raise invalid_input(
                "this baseline does not exist", place, "write it with --write-baseline"
            )
        try:
            document = json.loads(read_text(str(self._path)))
            if document["version"] != _VERSION:
                raise ValueError(f"its version is {document['version']}, and not {_VERSION}")
            self._known = Counter(_Entry(**each) for each in document["findings"])
        except (ValueError, TypeError, LookupError, RecursionError) as error:
            place = place._replace(line=getattr(error, "lineno", 1), col=getattr(error, "colno", 1))
            raise invalid_input(
                f"this is no baseline: {error}", place, "write it again with --write-baseline"
            ) from None

    def _entry(self, operator: str, finding: Finding) -> _Entry | None:
        if (
            finding.severity is Severity.REMARK
            or finding.code == Code.INTERNAL
            or not finding.position
        ):
            return None
        file, number, _ = finding.position
        line = "".join(read_leniently(Path(file)).split("\n")[number - 1 : number])
        relative = Path(os.path.relpath(file, self._path.parent)).as_posix()
        return _Entry(operator, relative, finding.code, finding.severity, "".join(line.split()))

    def add(self, operator: str, findings: Iterable[Finding]) -> None:
        self._known.update(filter(None, (self._entry(operator, each) for each in findings)))

    def new_among(self, operator: str, findings: Iterable[Finding]) -> list[Finding]:
        """An entry excuses one finding, so a second on a line like it is new."""
        new, left = list[Finding](), self._known.copy()
        for each in findings:
            if (entry := self._entry(operator, each)) and left[entry] > 0:
                left[entry] -= 1
            else:
                new.append(each)
        return new

    def text(self) -> str:
        findings = [each._asdict() for each in sorted(self._known.elements())]
        return json.dumps({"version": _VERSION, "findings": findings}, indent=2) + "\n"
