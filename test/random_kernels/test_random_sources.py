"""C++ that is pruned or resynchronized for one build has to stay right in all the others.

`RANDOM_SOURCES=100 pytest -s test/random_kernels/test_random_sources.py` tries more, and prints
how much sync is left. `RANDOM_SOURCES_FROM` is the first seed, by default that of a small one.
"""

import gc
import os
import random
import re
from collections import Counter
from itertools import product

import numpy as np
import pytest
from source_generator import ELEMENTS, KEYS, TYPES, random_source

import ascendir

FIRST = int(os.environ.get("RANDOM_SOURCES_FROM", "7"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("RANDOM_SOURCES", "1")))
DTYPES = {"half": np.float16, "float": np.float32, "int32_t": np.int32}
ORDER = {"race", "possible-race", "deadlock", "flag-reuse", "flag-leak"}


@pytest.fixture(scope="module")
def totals():
    yield (counts := Counter())
    print("", *(f"{name}: {count}" for name, count in counts.items()), sep="\n")


@pytest.fixture(autouse=True)
def rare_collections():
    """As in the commands. Many translations are alive at once."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000, 100)
    yield
    gc.set_threshold(*usual)


def builds_of(text):
    extras = ([], ["EXTRA"]) if "EXTRA" in text else ([],)
    return list(product(TYPES, extras, ("a2", "a5")))


def loaded(text, build, **options):
    dtype, extra, target = build
    defines = [f"DTYPE_X={dtype}", *extra]
    return ascendir.load("random.cpp", text=text, defines=defines, target=target, **options)


def faults(findings):
    return [str(f) for f in findings if f.severity == "error" or f.code in ORDER]


def results(path, build, key, n, in_place):
    dtype, extra, target = build
    x = (np.arange(ELEMENTS) % 61).astype(DTYPES[dtype])
    run = ascendir.run(
        path,
        {"xs": x, "ys": x if in_place else np.zeros_like(x), "ws": x.copy(), "n": n},
        target=target,
        defines=[f"DTYPE_X={dtype}", *extra],
        tiling_key=key,
        cce_auto_sync=False,
        schedule="hostile",
    )
    assert run.finished and faults(run.findings) == [], (path, build, key, n, in_place)
    return run.buffers["ys"]


def sync_count(text):
    return len(re.findall("SetFlag|WaitFlag|PipeBarrier", text))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rewrite_holds_for_every_build(seed, totals, tmp_path):
    original, rng = random_source(seed), random.Random(seed)
    builds = builds_of(original)
    texts = {}
    for name in ("prune-sync", "resync"):
        key, args = rng.choice((None, *KEYS)), rng.choice(({}, {"n": 1}))
        kernel = loaded(original, rng.choice(builds), tiling_key=key, args=args)
        remarks = [each.message for each in kernel.apply(name)]
        texts[name] = kernel.text()
        totals[f"statements after {name}"] += sync_count(texts[name])
        totals[f"doubts in {name}"] += any(
            re.search("cannot be|no plan|no build", r) for r in remarks
        )
    totals["statements before"] += sync_count(original)
    for name, text in {"original": original, **texts}.items():
        (tmp_path / f"{name}.cpp").write_text(text)
    for build, (name, text) in product(builds, texts.items()):
        kernel = loaded(text, build, cce_auto_sync=False, may_alias=[("xs", "ys")])
        assert faults(kernel.check()) == [], (name, build)
        totals["checks"] += 1
    for build, in_place in zip(rng.sample(builds, 2), (False, True), strict=True):
        launch = build, rng.choice(KEYS), rng.randint(0, 3), in_place
        expected = results(tmp_path / "original.cpp", *launch)
        for name in texts:
            np.testing.assert_array_equal(results(tmp_path / f"{name}.cpp", *launch), expected)
            totals["runs"] += 1
