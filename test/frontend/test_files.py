"""Sources as people save them: any bytes in comments, and each suffix of C++."""

import json
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from ascendir.cli.opt import main as opt
from ascendir.cli.run import main as run

EXAMPLE = (Path(__file__).parents[2] / "examples/add_bias.cpp").read_bytes()
# The last two are valid UTF-8 by chance, for characters at which Python would split lines.
COMMENT = " // 加偏置".encode("gbk") + " é".encode("latin-1") + b" \xc2\x85 \xe2\x80\xa8 ."


def commented(text):
    return text.replace(b";\n", b";" + COMMENT + b"\n")


def invoke(command, *arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_comments_survive_a_patch_and_a_diff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plain.cpp").write_bytes(EXAMPLE)
    expected = invoke(opt, "--auto-sync", "plain.cpp").stdout_bytes
    Path("k.cpp").write_bytes(commented(EXAMPLE))
    assert invoke(opt, "--auto-sync", "k.cpp", "-o", "synced.cpp").exit_code == 0
    patched = Path("synced.cpp").read_bytes()
    assert patched.replace(COMMENT, b"") == expected != EXAMPLE
    assert patched.count(COMMENT) == EXAMPLE.count(b";\n")

    Path("body.inc").write_bytes(commented(EXAMPLE))
    Path("k.cpp").write_bytes(b'#include "body.inc"' + COMMENT + b"\n")
    patch = invoke(opt, "--auto-sync", "--diff", "k.cpp").stdout_bytes
    subprocess.run(["git", "apply"], input=patch, check=True)
    assert Path("body.inc").read_bytes() == patched

    assert invoke(run, "k.cpp", "--arg=rows=2", "--timeline=t.svg").exit_code == 0
    assert ElementTree.parse("t.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize("form", ["text", "json", "sarif"])
@pytest.mark.parametrize(
    ("line", "place", "said"),
    [
        (b"/* \xd6\xd0 */ n = \xd6\xd0;", (2, 14), "this byte is not UTF-8"),
        (b"n = 1; // ascendir: ignore[\xd6\xd0]", (2, 8), "is no known code"),
    ],
)
def test_a_finding_about_other_bytes_is_located_and_valid(tmp_path, form, line, place, said):
    (path := tmp_path / "k.cpp").write_bytes(b"__global__ void k(int n) {\n" + line + b"\n}")
    errors = invoke(opt, "--verify-sync", f"--diagnostics-format={form}", path).stderr
    assert said in errors
    if form == "text":
        assert errors.startswith(f"{path}:{place[0]}:{place[1]}: ")
    else:
        json.dumps(json.loads(errors), ensure_ascii=False).encode()


@pytest.mark.parametrize("name", ["k.cce", "k.cxx", "k.hpp", "K.CPP", "k.Asc"])
def test_the_suffix_is_cpp(tmp_path, name):
    (tmp_path / name).write_bytes(EXAMPLE)
    result = invoke(opt, "--verify-sync", tmp_path / name)
    assert result.exit_code == 1 and "[race]" in result.stderr
