"""The manual's commands and Python examples run, and its links lead somewhere.

A page's `sh` and `console` blocks run in order, in a folder with a copy of examples/, and then its
`python` blocks as one program.
A `console` block's other lines must appear in the output of its `$` lines. Before a block,
`<!-- file: NAME -->` saves it under that name, and `<!-- not run: REASON -->` leaves it out.
So does a mention of ../shared. A command that must fail ends in a comment that says `exit N`.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# These take minutes, or are tests that run anyway.
MEASUREMENT = re.compile(r"make bench|(?:python|pytest|lit)\b.* ((?:benchmarks|test)/[\w/.]+)")
FAILING = re.compile(r"^([^#\n]+)#.*\bexits? (?:status )?(\d).*$", re.MULTILINE)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    return page.read_text(encoding="utf-8")


def output_of(command, folder):
    path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    environment = os.environ | {"PATH": path, "PTOAS_ROOT": str(folder / "vendor")}
    result = subprocess.run(
        command, cwd=folder, env=environment, input="", capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, f"{command[-1]}\n{result.stdout}{result.stderr}"
    return result.stdout + result.stderr


def shell(script, folder):
    script = FAILING.sub(r"status=0; \1 || status=$?; test $status -eq \2", script)
    return output_of(["bash", "-eo", "pipefail", "-c", script], folder)


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    stand_in = tmp_path / "vendor/ptoas"
    stand_in.parent.mkdir()
    stand_in.write_text("#!/bin/sh\n")
    stand_in.chmod(0o755)
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_examples_run(page, folder):
    program = []
    for mark, language, code in BLOCK.findall(text_of(page)):
        assert language, f"this block does not name its language:\n{code}"
        if mark.startswith("file: "):
            (folder / mark.removeprefix("file: ")).write_text(code, encoding="utf-8")
        elif scripts := MEASUREMENT.findall(code):
            assert all((ROOT / script).exists() for script in scripts)
        elif mark.startswith("not run: ") or "../shared" in code:
            continue
        elif language == "python":
            program.append(code)
        elif language == "sh":
            shell(code, folder)
        elif language == "console":
            output = shell("\n".join(re.findall(r"^\$ (.*)", code, re.MULTILINE)), folder)
            for line in code.splitlines():
                assert line.startswith("$ ") or line.removesuffix("...").strip() in output
    if program:
        output_of([sys.executable, "-c", "\n".join(program)], folder)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", text_of(page)))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_the_readme_links_every_page():
    assert [name for name in map(name_of, PAGES[1:]) if f"({name})" not in text_of(PAGES[0])] == []


def test_the_tables_of_ops_are_current():
    maker = runpy.run_path(str(ROOT / "docs/make_dialects.py"))
    page = text_of(maker["PAGE"])
    assert maker["updated"](page) == page, "run `make docs`"
