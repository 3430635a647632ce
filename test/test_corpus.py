"""The checker and the inserter on the public kernels in ../shared, where those are present."""

import csv
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from click.testing import CliRunner
from corpus import launches, load_buffered, prepare
from equivalence import compare

from ascendir.cli.opt import main
from ascendir.passes.transforms.auto_sync import AutoSyncPass
from ascendir.text import parse_module, print_module

ASCEND_OPT = Path(sys.executable).with_name("ascend-opt")
FINDING = re.compile(r"^(\S+?):(\d+):\d+: (error|warning|remark): .*\[([a-z-]+)\]$", re.MULTILINE)
LAUNCHES = launches()
EVERY = int(os.environ.get("CORPUS_EVERY", 15))
"""All kernels are synchronized and proved. The slower tests take one in so many."""
SYNC = re.compile(r"\s*pto\.(set_flag|wait_flag|barrier)")


def opt(*args):
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    command = [ASCEND_OPT, "-j2", *args]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def kernels(*folders):
    return [path for folder in folders for path in sorted(folder.rglob("*.pto"))]


def errors(result):
    found = defaultdict(set)
    for file, _, severity, code in FINDING.findall(result.stderr):
        if severity == "error":
            found[Path(file)].add(code)
    return found


@pytest.fixture(scope="module")
def inputs(shared):
    return kernels(shared / "corpus/input", shared / "cases/sync")


@pytest.fixture(scope="module")
def synchronized(inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("synchronized")
    result = opt("--auto-sync", "--output-dir", folder, *inputs)
    assert result.returncode == 0, result.stderr
    return folder


def without_sync(original):
    """The ops that remain once sync, and what only sync uses, is gone."""
    module = original.clone()
    for op in list(module.walk(reverse=True)):
        is_unused = op.dialect_name() == "arith" and not any(r.uses for r in op.results)
        if is_unused or SYNC.match(op.name):
            op.detach()
            op.erase()
    for op in module.walk():
        for result in op.results:
            result.name_hint = None
    return re.sub(r" else \{\s*\}", "", print_module(module))


def checked_output(path, written):
    """Synchronizes it again, in this process and so under another hash seed than `written`."""
    before = path.read_text()
    module = parse_module(before, str(path))
    bare = without_sync(module)
    AutoSyncPass().run(module)
    after = print_module(module)
    assert after == written.read_text()
    assert without_sync(module) == bare
    authors = iter(line.strip() for line in after.splitlines())
    assert all(line.strip() in authors for line in before.splitlines() if SYNC.match(line))
    closing = len(re.findall(r"pto.barrier <PIPE_ALL>\n\s*func.return", after))
    assert after.count("<PIPE_ALL>") - before.count("<PIPE_ALL>") <= closing
    return module


@pytest.mark.parametrize("name", list(LAUNCHES)[::EVERY])
def test_only_sync_is_added_and_the_hostile_result_is_in_order(shared, synchronized, name):
    path = Path("corpus/input", name)
    module = checked_output(shared / path, synchronized / path)
    table = LAUNCHES[name]
    # benchmarks/equivalence.py buffers them all.
    buffered = [load_buffered(shared / path, table)] if list(LAUNCHES).index(name) % 2 == 0 else []
    problems, _ = compare(prepare(module, table, auto_sync=False), others=buffered)
    assert not problems, "\n".join(problems)


def test_only_sync_is_added_to_the_kernels_without_a_launch(shared, inputs, synchronized):
    for path in set(inputs) - {shared / "corpus/input" / name for name in LAUNCHES}:
        print(path)
        checked_output(path, synchronized / path.relative_to(shared))


def test_second_run_changes_nothing(synchronized, tmp_path):
    chosen = kernels(synchronized)[::EVERY]
    assert opt("--auto-sync", "--output-dir", tmp_path, *chosen).returncode == 0
    assert list(map(Path.read_text, kernels(tmp_path))) == list(map(Path.read_text, chosen))


def test_check_cases_get_their_verdicts_at_the_marked_lines(shared):
    for path in kernels(shared / "cases/check"):
        lines = path.read_text().splitlines()
        verdict = lines[0].removeprefix("// expect: ")
        marked = {number for number, line in enumerate(lines, 1) if line.endswith("// here")}
        result = CliRunner().invoke(main, ["--verify-sync", str(path)])
        assert errors(result)[path] == {verdict} - {"clean"}, path
        assert result.exit_code == (verdict != "clean")
        shown = "(?:error|note)" if verdict == "race" else "error"
        assert set(map(int, re.findall(rf":(\d+):\d+: {shown}:", result.stderr))) == marked, path


def test_vendor_outputs_get_the_verdicts_of_the_table(shared):
    corpus = shared / "corpus"
    with (corpus / "verdicts.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    verdicts = {corpus / row["file"]: row["verdict"] for row in rows[::EVERY]}
    result = opt("--verify-sync", *verdicts)
    # The table's checker, like PTOAS, puts a5's integer division on V. The library runs it on S.
    racing = (p for p, kind in verdicts.items() if kind == "race" or "pto.tdivs" in p.read_text())
    assert errors(result) == {path: {"race"} for path in racing}
