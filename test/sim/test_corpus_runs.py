"""The corpus after `--auto-sync`, with the benchmarks' launches."""

import pytest
from corpus import launches, load, load_buffered
from equivalence import compare

LAUNCHES = launches()


def test_each_kernel_on_one_device_has_a_launch(shared):
    folder = shared / "corpus/input"
    local = [path for path in folder.rglob("*.pto") if "pto.comm." not in path.read_text()]
    assert {path.relative_to(folder).as_posix() for path in local} == set(LAUNCHES)


@pytest.mark.parametrize("name", LAUNCHES)
def test_hostile_result_is_the_in_order_result(shared, name):
    path, table = shared / "corpus/input" / name, LAUNCHES[name]
    # benchmarks/equivalence.py buffers them all.
    buffered = [load_buffered(path, table)] if list(LAUNCHES).index(name) % 4 == 0 else []
    problems, _ = compare(load(path, table), others=buffered)
    assert not problems, "\n".join(problems)


@pytest.mark.parametrize("stem", ["rmsnorm", "softmax", "out_proj_residual"])
def test_a_launch_fits_the_kernel_under_other_argument_names(shared, stem):
    (name,) = (n for n in LAUNCHES if n.startswith("Qwen3DecodeA3") and n.endswith(f"/{stem}.pto"))
    ours = load(shared / "corpus/input" / name, LAUNCHES[name])
    runs = ours.run(), ours.variant(shared / "corpus/insert-sync" / name).run()
    for first, second in zip(*(run.buffers.values() for run in runs), strict=True):
        assert first.tobytes() == second.tobytes()
