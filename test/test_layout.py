"""The shape of the source tree."""

import ast
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def test_every_package_is_listed() -> None:
    """An unlisted one works in an editable install, and is silently left out of the wheel."""
    found = {
        ".".join((package, *path.parent.relative_to(ROOT / folder).parts))
        for package, folder in SETUPTOOLS["package-dir"].items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(SETUPTOOLS["packages"])


def imported_names(path: Path) -> list[str]:
    names: list[str] = []
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [("dialects", ("ascendir.dialects",)), ("passes", ("ascendir.dialects", "ascendir.passes"))],
)
def test_imports_run_one_way(folder: str, allowed: tuple[str, ...]) -> None:
    upward = [
        f"{path}: {name}"
        for path in (ROOT / folder).rglob("*.py")
        for name in imported_names(path)
        if name.startswith("ascendir") and not name.startswith(allowed)
    ]
    assert upward == []


def test_checker_and_inserter_know_no_source_dialect() -> None:
    """Only the table of spellings, in which a plan is written back, names them."""
    mentions = [
        f"{path}: {name}"
        for folder in ("analysis", "verify", "sync")
        for path in (ROOT / "passes" / folder).rglob("*.py")
        for name in re.findall(r"(?i)\w*ascendc\w*|\bpto\.\w+|\.pto\b", path.read_text())
        if path != ROOT / "passes/sync/insert/spelling.py"
    ]
    assert mentions == []
