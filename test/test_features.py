"""The inserter on the vendor's own feature tests in ../shared, where those are present."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ascendir

ASCEND_OPT = Path(sys.executable).with_name("ascend-opt")
ERROR = re.compile(r"^(?:(\S+?):\d+:\d+: )?error: .*\[([a-z-]+)\]$", re.MULTILINE)

FAULTS = {
    # Its stores have a phase, so they wait for a product, and it has none.
    "a3": {("tstore_forms_emitc.pto", "deadlock")},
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


@pytest.mark.parametrize(
    ("name", "depth"),
    [
        ("GQA_gqa-pto-new", 32),
        ("FlashAttention_flash_attention-pto-new", 32),
        ("FlashAttention_flash_attention_full_tiled", 128),
    ],
)
def test_attention_without_signals_gets_the_results_of_program_order(shared, name, depth):
    kernel = ascendir.load(shared / f"corpus/features/a3/{name}.pto")
    kernel.apply("auto-sync")
    random = np.random.default_rng(0)
    shapes = {"q": (32, depth), "kt": (depth, 32), "v": (32, 32)}
    shapes |= {"group_scale": (32, 32)} if "GQA" in name else {}
    args = {key: random.uniform(-1, 1, shape).astype(np.float32) for key, shape in shapes.items()}
    x = np.clip(args["q"] @ args["kt"] * args.get("group_scale", 1) / 32**0.5, -4.0001, 4.0001)
    expected = (1.0001 + x + x**2 / 2 + x**3 / 6 + x**4 / 24) / 32.0001 @ args["v"]
    for seed in range(8):
        result = ascendir.run(kernel, args, schedule="hostile", seed=seed)
        assert result.findings == []
        np.testing.assert_allclose(result.buffers["out"].reshape(32, 32), expected, atol=1e-4)
