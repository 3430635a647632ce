"""The benchmarks' launches fit the corpus. test_corpus.py runs them all."""

import pytest
from corpus import launches, load

LAUNCHES = launches()


def test_each_kernel_on_one_device_has_a_launch(shared):
    folder = shared / "corpus/input"
    local = [path for path in folder.rglob("*.pto") if "pto.comm." not in path.read_text()]
    assert {path.relative_to(folder).as_posix() for path in local} == set(LAUNCHES)


@pytest.mark.parametrize("stem", ["rmsnorm", "softmax", "out_proj_residual"])
def test_a_launch_fits_the_kernel_under_other_argument_names(shared, stem):
    (name,) = (n for n in LAUNCHES if n.startswith("Qwen3DecodeA3") and n.endswith(f"/{stem}.pto"))
    ours = load(shared / "corpus/input" / name, LAUNCHES[name])
    runs = ours.run(), ours.variant(shared / "corpus/insert-sync" / name).run()
    for first, second in zip(*(run.buffers.values() for run in runs), strict=True):
        assert first.tobytes() == second.tobytes()
