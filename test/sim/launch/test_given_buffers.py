"""Arguments that are one buffer, and `.bin` files that cannot be a buffer's."""

import numpy as np
import pytest
from click.testing import CliRunner

import ascendir
from ascendir.cli.run import main

SOURCE = """\
#include "kernel_operator.h"
using namespace AscendC;
__global__ __vector__ void k(GM_ADDR x, GM_ADDR y, uint32_t n)
{
    GlobalTensor<float> src, dst;
    src.SetGlobalBuffer((__gm__ float *)x);
    dst.SetGlobalBuffer((__gm__ float *)y);
    TPipe pipe;
    TBuf<> buffer;
    pipe.InitBuffer(buffer, 32);
    LocalTensor<float> t = buffer.Get<float>();
    for (uint32_t i = 0; i < n; ++i) {
        DataCopy(t, src[8 * i], 8);
        PipeBarrier<PIPE_ALL>();
        Adds(t, t, 1.0f, 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(dst[8 * i], t, 8);
        PipeBarrier<PIPE_ALL>();
    }
}
"""


@pytest.fixture(scope="module")
def kernel():
    return ascendir.load("k.cpp", text=SOURCE)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "k.cpp").write_text(SOURCE)
    np.zeros(8, np.float32).tofile("zeros.bin")
    return lambda line: CliRunner().invoke(main, ["k.cpp", "--arg", "n=1", *line.split()])


def errors(run):
    return [each.code for each in run.findings if each.severity == "error"]


def test_one_array_is_one_buffer(kernel):
    array = np.zeros(8, np.float32)
    run = ascendir.run(kernel, [array, array, 1])
    assert run.buffers["x"].tolist() == run.buffers["y"].tolist() == [1] * 8
    assert not array.any()


def test_overlapping_views_are_one_buffer(kernel):
    array = np.zeros(32, np.float32)
    run = ascendir.run(kernel, [array[:24], array[8:], 3])
    assert run.buffers["y"][::8].tolist() == [1, 2, 3] and errors(run) == []
    assert run.buffers["x"][::8].tolist() == [0, 1, 2]


def test_view_keeps_its_own_bounds(kernel):
    array = np.zeros(32, np.float32)
    assert errors(ascendir.run(kernel, [array[:16], array[8:], 3])) == ["out-of-bounds"]


def test_blocks_race_through_a_shared_buffer(kernel):
    run = ascendir.run(kernel, {"y": "@x", "n": 1}, blocks=2)
    assert any("reads" in each.message or "reading" in each.message for each in run.findings)


def test_overlap_that_no_buffer_can_hold_is_refused(kernel):
    array = np.zeros((8, 8), np.float32)
    with pytest.raises(ascendir.FindingsError, match="no buffer can hold both"):
        ascendir.run(kernel, [array, array.T, 1])


@pytest.mark.parametrize(
    ("args", "cause"),
    [({"y": "@n"}, "names no buffer"), ({"x": "@y", "y": "@0"}, "leads back")],
)
def test_bad_reference(kernel, args, cause):
    with pytest.raises(ascendir.FindingsError, match=cause):
        ascendir.run(kernel, {"n": 1, **args})


def test_command_and_launch_file_name_another_argument(command, tmp_path):
    np.ones(8, np.float32).tofile("ones.bin")
    (tmp_path / "launch.toml").write_text('[args]\nx = "zeros.bin"\ny = "@x"\n')
    assert command("--arg x=zeros.bin --arg y=@x --expect x=ones.bin").exit_code == 0
    assert command("--launch launch.toml --expect x=ones.bin").exit_code == 0
    assert command("--arg x=zeros.bin --arg y=zeros.bin --expect x=ones.bin").exit_code == 1


@pytest.mark.parametrize("option", ["--arg x=bad.bin", "--expect y=bad.bin"])
@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (np.save, "a .npy file"),
        (np.savez, "a zip archive"),
        (np.savetxt, "text"),
        (lambda file, _: file.write(b"version https://git-lfs.github.com/spec/v1\n"), "Git LFS"),
        (lambda file, _: file.write(bytes(33)), "no whole number"),
    ],
)
def test_file_of_another_kind_is_refused(command, tmp_path, option, write, cause):
    with (tmp_path / "bad.bin").open("wb") as file:
        write(file, np.ones(8, np.float32))
    result = command(option)
    assert result.exit_code == 2 and cause in result.output


def test_expected_file_of_another_size_is_refused(command):
    np.ones(8, np.float64).tofile("wide.bin")
    result = command("--arg y=zeros.bin --expect y=wide.bin")
    assert result.exit_code == 2 and "has 64 bytes, and the buffer has 32" in result.output
