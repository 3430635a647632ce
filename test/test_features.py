"""The inserter on the vendor's own feature tests in ../shared, where those are present."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ASCEND_OPT = Path(sys.executable).with_name("ascend-opt")
ERROR = re.compile(r"^(?:(\S+?):\d+:\d+: )?error: .*\[([a-z-]+)\]$", re.MULTILINE)

FAULTS = {
    "a3": set(),
    "a5": {
        # A function of the kind `vector` moves a tile from L0C to L1, which only a cube core has.
        ("tnotify_release_local_ops.pto", "wrong-core"),
        # The cube core pops a tile that no vector core pushes.
        ("tpush_tpop_frontend_default_id_compat_a5.pto", "deadlock"),
    },
}


@pytest.mark.parametrize("target", FAULTS)
def test_each_feature_is_synchronized_or_refused_for_its_fault(shared, tmp_path, target):
    paths = sorted((shared / "corpus/features" / target).glob("*.pto"))
    command = [ASCEND_OPT, "-j2", "--auto-sync", "--target", target, "--output-dir", tmp_path]
    result = subprocess.run([*command, *paths], capture_output=True, text=True)
    assert {(Path(file).name, code) for file, code in ERROR.findall(result.stderr)} == FAULTS[
        target
    ]
    written = {path.name for path in tmp_path.iterdir()}
    assert written == {path.name for path in paths} - {name for name, _ in FAULTS[target]}
