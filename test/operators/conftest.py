import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/scaled_add"
REPAIR = {"perBlock = length / blocks": "perBlock = (length + blocks - 1) / blocks"}


@pytest.fixture
def operator(tmp_path, monkeypatch):
    """Writes the example, repaired, with these replacements and further files."""

    def write(changes=(), files=(), name="op"):
        shutil.copytree(EXAMPLE, name, dirs_exist_ok=True)
        for old, new in [*REPAIR.items(), *dict(changes).items()]:
            paths = [each for each in Path(name).rglob("*.*") if old in each.read_text("utf-8")]
            assert paths, old
            for path in paths:
                path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
        for path, text in dict(files).items():
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(text, "utf-8")
        return name

    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").touch()
    return write
