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


# Each may import only what stands before it. A package's own modules may import each other.
LAYERS = {
    "": "dialects passes source_settings comments text project frontend host discovery "
    "rewrite silencing failures sim profiling report keywords stated variant_checks source_kernel "
    "kernel operators api universe cli",
    "dialects": "target location integers value_flow construction constraints interfaces rewriting "
    "aicore pto ascendc",
    "passes": "diagnostics worklist assumptions options base rule_findings stages lowering "
    "analysis effects verify sync timing memory transforms pipelines",
    "passes.analysis": "scalar alias tree premises extraction paths circumstances settling "
    "conflicts happens_before pairing growth composition messages module cores",
    "passes.sync": "insert compiler build halves validation remove",
    "passes.memory": "allocate multibuffer",
    "frontend": "parse errors gaps irgen api translator kernels loading",
    "profiling": "results queues graph replay critical_path projection changes overlap advice "
    "limit profile",
    "sim": "dtypes operations results faults launch memory instruction checks hardware interp "
    "grid skipping engine driver loading",
}


def modules():
    for package, folder in SETUPTOOLS["package-dir"].items():
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            yield ".".join((package, *parts)), path


def imported_names(path):
    """Also within functions, but not those that only the type checker reads."""
    tree = ast.parse(path.read_text())
    tree.body = [
        s for s in tree.body if getattr(getattr(s, "test", None), "id", "") != "TYPE_CHECKING"
    ]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {module: list(imported_names(path)) for module, path in modules()}


@pytest.mark.parametrize("package", LAYERS)
def test_imports_run_one_way(package):
    prefix = f"ascendir.{package}." if package else "ascendir."
    rank = {layer: number for number, layer in enumerate(LAYERS[package].split())}

    def layer_of(name):
        return name.removeprefix(prefix).split(".")[0] if name.startswith(prefix) else None

    assert set(map(layer_of, IMPORTS)) - {None, "__init__"} == set(rank), (
        "give it a place in LAYERS"
    )
    upward = [
        f"{module} imports {name}"
        for module, names in IMPORTS.items()
        for name in names
        if rank.get(layer_of(name), -1) > rank.get(layer_of(module), len(rank))
    ]
    assert upward == []


def test_the_simulator_shares_no_ordering_logic_with_the_checker():
    static = tuple(f"ascendir.passes.{name}" for name in ("analysis", "verify", "sync.insert"))
    sim = (names for module, names in IMPORTS.items() if module.startswith("ascendir.sim"))
    assert [name for names in sim for name in names if name.startswith(static)] == []


def test_checker_and_inserter_know_no_source_dialect():
    """Only the table of spellings, in which a plan is written back, names them."""
    mentions = [
        f"{path}: {name}"
        for folder in ("analysis", "verify", "sync/insert", "sync/remove")
        for path in (ROOT / "passes" / folder).rglob("*.py")
        for name in re.findall(r"(?i)\w*ascendc\w*|\bpto\.\w+|\.pto\b", path.read_text())
        if path != ROOT / "passes/sync/insert/spelling.py"
    ]
    assert mentions == []
