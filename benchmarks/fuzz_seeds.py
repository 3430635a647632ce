"""The kernels that the fuzzer starts from. As a command, it collects those that tests build."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NoReturn
from unittest.mock import patch

import click
import pytest

ROOT = Path(__file__).parents[1]
MAX_CHARACTERS = 6000
"""Larger kernels cost time and show no other faults."""

_LANGUAGES = {".cpp": "C++", ".asc": "C++", ".cce": "C++", ".pto": "pto", ".mlir": "ascendc"}
_PART_SEPARATOR = re.compile(r"^// -----$", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^\s*//.*\n", re.MULTILINE)


def read_seeds(folders: Iterable[Path]) -> dict[str, list[str]]:
    """By language."""
    seeds: dict[str, dict[str, None]] = {}
    for path in (path for folder in folders for path in sorted(folder.rglob("*"))):
        for text in _kernels_in(path) if path.suffix in _LANGUAGES else ():
            seeds.setdefault(_language(path, text), {})[text] = None
    return {language: list(texts) for language, texts in sorted(seeds.items())}


def _kernels_in(path: Path) -> Iterator[str]:
    for part in _PART_SEPARATOR.split(path.read_text("utf-8", "surrogateescape")):
        text = _COMMENT_LINE.sub("", part)
        if text.strip() and len(text) <= MAX_CHARACTERS:
            yield text


def _language(path: Path, text: str) -> str:
    dialect = re.search(r"\b(pto|ascendc|aicore)\.", text)
    return dialect[1] if dialect and _LANGUAGES[path.suffix] != "C++" else _LANGUAGES[path.suffix]


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder: Path) -> None:
    """Write the first kernel of each test to FOLDER. Each test is cut short at that point."""
    folder.mkdir(parents=True, exist_ok=True)

    def keep(text: str, suffix: str) -> NoReturn:
        data = text.encode(errors="replace")
        (folder / f"{hashlib.sha256(data).hexdigest()[:12]}{suffix}").write_bytes(data)
        pytest.skip("its kernel is collected")

    def keep_ir(text: str, _: str) -> NoReturn:
        keep(text, ".mlir")

    def keep_source(_: str, text: str, *settings: object) -> NoReturn:
        keep(text, ".cpp")

    tests = [str(ROOT / "test" / name) for name in ("dialects", "frontend", "passes", "sim")]
    with (
        patch("ascendir.text.reader.KernelParser", keep_ir),
        patch("ascendir.frontend.loading.Units", keep_source),
    ):
        pytest.main(
            [
                *tests,
                "-qq",
                "--tb=no",
                "-rN",
                "-k",
                "not corpus and not qwen and not test_isolation",
            ]
        )


if __name__ == "__main__":
    main()
