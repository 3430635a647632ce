"""Scalar programs give the same values through the front end and the simulator as through g++.

GXX_PROGRAMS sets the number of generated programs, and GXX_PROGRAMS_SEED the first one's seed.
"""

import os
import re
import shutil
from pathlib import Path
from random import Random

import pytest
from gxx import arguments, assert_same, through_gxx, translated
from program_generator import program
from xdsl.dialects import scf

COUNT = int(os.environ.get("GXX_PROGRAMS", 12))
SEED = int(os.environ.get("GXX_PROGRAMS_SEED", 0))

_, *_PIECES = re.split(r"//// (\w+)\n", Path(__file__).with_name("programs.txt").read_text())
PROGRAMS = dict(zip(_PIECES[::2], _PIECES[1::2], strict=True))
PROGRAMS |= {f"seed{seed}": program(seed) for seed in range(SEED, SEED + COUNT)}
_RANDOM = Random(SEED)
LAUNCHES = [arguments(_RANDOM) | {"n": n, "m": m} for n, m in ((5, 2), (0, 3), (2, 0), (1, 6))]


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    if shutil.which("g++") is None:
        pytest.skip("there is no g++")
    results = through_gxx(PROGRAMS.values(), LAUNCHES, tmp_path_factory.mktemp("gxx"))
    return dict(zip(PROGRAMS, results, strict=True))


@pytest.mark.parametrize("name", PROGRAMS)
def test_same_values(expected, name):
    print(PROGRAMS[name])
    module = translated(PROGRAMS[name], known={})
    for launch, results in zip(LAUNCHES, expected[name], strict=True):
        assert_same(module, launch, results)
    assert_same(translated(PROGRAMS[name], known=LAUNCHES[0]), LAUNCHES[0], expected[name][0])


@pytest.mark.parametrize(
    "header",
    [
        "int i = 0; i < n; i++",
        "int i = n; i < m; i += n",
        "uint32_t i = m; i > 0; i--",
        "int64_t i = n; i >= 0; i -= 2",
        "uint8_t i = u8; i > 0; --i",
        "uint16_t i = 0; i < u16; ++i",
        "n = 0; n < i32; n += m",
    ],
)
def test_a_loop_that_counts_is_a_for(header):
    """The checker knows the range of an `scf.for`'s variable, and not that of a `while`'s."""
    text = f"FN void Main(Trace &t, PARAMETERS) {{ for ({header}) t.Put(n); }}"
    loops = [op for op in translated(text, {}).walk() if isinstance(op, scf.ForOp | scf.WhileOp)]
    assert list(map(type, loops)) == [scf.ForOp]
