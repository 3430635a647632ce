"""From what a user writes to the values of a launch, and back to a verdict on the results."""

from pathlib import Path

import numpy as np
import pytest
from xdsl.dialects.builtin import bf16

from ascendir.dialects.aicore import LaunchValue
from ascendir.passes.diagnostics import FindingsError
from ascendir.passes.lowering import chip_of, lower
from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.binding import bind
from ascendir.sim.launch.comparison import compare, reference_for
from ascendir.sim.launch.launch_file import parse_launch, read_launch
from ascendir.sim.launch.parameters import select_program
from ascendir.sim.launch.request import Expectation, Request
from ascendir.text import parse_module


def program(signature, body=""):
    module = parse_module(f"func.func @kernel({signature}) {{\n {body} return\n}}", "kernel.pto")
    return select_program(lower(module, chip_of(module, None)).module)


def scalar(type_name, value):
    return bind(program(f"%n: {type_name}"), Request({"n": value})).scalars["n"]


def buffer(type_name, value=None, seed=0, name="x"):
    request = Request({} if value is None else {name: value}, seed=seed)
    return bind(program(f"%{name}: !pto.ptr<{type_name}>"), request).buffers[name]


def mismatches(type_name, actual, expected, **tolerances):
    parameter = program(f"%y: !pto.ptr<{type_name}>").parameters["y"]
    reference = reference_for(parameter, Expectation(expected, **tolerances))
    return "\n".join(map(str, compare("y", actual, reference, None)[1]))


def test_names_and_positions_reach_the_same_parameters():
    kernel = program("%a: i32, %b: i32, %c: i32, %__pypto_spmd_block_idx: i32")
    launch = bind(kernel, Request({"a": 1, "%b": 2, "c": 9, "2": 3}))
    assert launch.scalars == {"a": 1, "b": 2, "c": 3}


def test_names_keep_their_numeric_suffixes():
    launch = bind(program("%n_0: i32, %n_1: i32"), Request({"n_0": 1, "n_1": 2}))
    assert launch.scalars == {"n_0": 1, "n_1": 2}


def test_missing_scalars_share_one_message():
    store = "pto.store_scalar %eps, %x[%n] : !pto.ptr<f32>, f32\n"
    with pytest.raises(FindingsError, match="kernel.pto:1:.*\n.*add --arg n=VALUE --arg eps=VALUE"):
        bind(program("%x: !pto.ptr<f32>, %unread: i32, %n: index, %eps: f32", store), Request())


def test_an_unknown_name_lists_the_parameters():
    with pytest.raises(FindingsError, match="'m', '2'.*\n.*%x: f32 buffer, %n: index"):
        bind(program("%x: !pto.ptr<f32>, %n: index"), Request({"m": 1, "2": 1}))


@pytest.mark.parametrize(
    ("type_name", "given", "bound"),
    [
        ("i8", "-128", -128),
        ("i8", "0xff", -1),
        ("ui8", 255, 255),
        ("i1", "true", 1),
        ("i32", np.int64(7), 7),
        ("index", "010", 10),
        ("index", "block_num", LaunchValue.BLOCK_NUM),
        ("f16", "0.1", float(np.float16(0.1))),
        ("bf16", "-inf", -np.inf),
    ],
)
def test_scalars_are_held_in_their_type(type_name, given, bound):
    assert scalar(type_name, given) == bound


@pytest.mark.parametrize(
    ("type_name", "given", "message"),
    [
        ("i8", 256, "-128 to 255"),
        ("ui8", -1, "0 to 255"),
        ("index", 2**63, "holds -9"),
        ("i32", "1.5", "whole numbers"),
        ("i32", "nan", "whole numbers"),
        ("f16", 70000, "too large"),
        ("f32", 10**400, "too large"),
        ("i32", "six", "block_idx"),
        ("i32", np.zeros(2), "2 elements"),
        ("i7", 1, "no numbers of type i7"),
    ],
)
def test_scalars_that_do_not_fit_are_refused(type_name, given, message):
    with pytest.raises(FindingsError, match=message):
        scalar(type_name, given)


@pytest.mark.parametrize(
    ("type_name", "low", "high"), [("f16", -1, 1), ("bf16", -1, 1), ("i8", -8, 8), ("i32", 0, 8)]
)
def test_default_fills_cover_their_range_and_agree_as_they_grow(type_name, low, high):
    fill = buffer(type_name)
    values = fill(200_000).astype(np.float64)
    assert low <= values.min() < low + 0.01 and high - 1 <= values.max() < high
    assert np.array_equal(fill(70_000).astype(np.float64), values[:70_000])
    assert fill(0).size == 0


def test_default_fills_depend_on_seed_and_name_only():
    fills = [buffer("f32"), buffer("f32"), buffer("f32", seed=1), buffer("f32", name="w")]
    assert [np.array_equal(fill(9), fills[0](9)) for fill in fills] == [True, True, False, False]


@pytest.mark.parametrize(
    ("given", "first"),
    [
        ("3", [3, 3, 3, 3, 3]),
        ([1, -2], [1, -2, 1, -2, 1]),
        ({"start": 8, "step": -2}, [8, 6, 4, 2, 0]),
        ({"step": 16, "period": 3}, [0, 16, 32, 0, 16]),
        ({"random": [-4, -3]}, [-4] * 5),
    ],
)
def test_buffers_from_numbers_lists_and_tables(given, first):
    values = buffer("i32", given)(5)
    assert values.dtype == np.int32 and values.tolist() == first


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "empty"),
        ([[1]], "not a number"),
        ({"stop": 3}, "unknown key 'stop'"),
        ({"random": [3, 3]}, "lower first"),
        ({"random": [0, 999]}, "-128 to 255"),
        ({"random": 3}, "LOW, HIGH"),
        ({"step": 100, "period": 9}, "not 800"),
        ("absent.npy", "cannot read"),
        ("x.txt", "suffix .bin"),
        (np.zeros(4, np.float32), "holds float32, but the buffer holds i8"),
    ],
)
def test_bad_buffers_are_refused(given, message):
    with pytest.raises(FindingsError, match=message):
        buffer("i8", given)


def test_bf16_comes_as_bits_or_as_float32(tmp_path):
    values = np.array([1.5, -2], dtype_of(bf16))
    values.tofile(tmp_path / "raw.bin")
    for index, form in enumerate([values, values.view("u2"), values.astype(">f4")]):
        np.save(tmp_path / f"{index}.npy", form)
    assert [buffer("bf16", path).tobytes() for path in tmp_path.iterdir()] == [values.tobytes()] * 4


@pytest.mark.parametrize(("name", "message"), [("x.bin", "3 bytes"), ("x.npy", "numpy.save")])
def test_damaged_files_are_refused(tmp_path, name, message):
    (tmp_path / name).write_bytes(b"abc")
    with pytest.raises(FindingsError, match=message):
        buffer("f32", tmp_path / name)


def test_tolerances_suit_the_type():
    expected = np.array([1.001, np.nan, np.inf])
    actual = np.array([1, np.nan, np.inf])
    assert mismatches("f16", actual.astype(np.float16), expected) == ""
    assert "1 of 3" in mismatches("f32", actual.astype(np.float32), expected)
    assert mismatches("f32", actual.astype(np.float32), expected, rtol=0.01) == ""
    assert "1 of 1" in mismatches("i64", np.array([2**60]), np.array([2**60 + 1]))
    assert "3 elements, but 2" in mismatches("f32", actual, expected[:2])


def test_a_launch_file_may_have_a_bom_and_crlf(tmp_path):
    path = tmp_path / "launch.toml"
    path.write_bytes(b'\xef\xbb\xbfblocks = 2\r\nentry = "k"\r\n[args]\r\nx = "x.npy"\r\n')
    assert read_launch(path) == Request({"x": tmp_path / "x.npy"}, entry=("k",), blocks=2)


def test_bad_toml_is_located(tmp_path):
    path = tmp_path / "launch.toml"
    path.write_text("seed = 1\nblocks = two\n")
    with pytest.raises(FindingsError, match="launch.toml:2:10: error"):
        read_launch(path)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"version": 2, "future": 1}, "upgrade"),
        ({"block": 2}, "unknown key 'block'"),
        ({"blocks": 0}, "from 1 up"),
        ({"seed": True}, "whole number"),
        ({"schedule": "fast"}, "timed, in-order, hostile"),
        ({"entry": [1]}, "kernel's name"),
        ({"args": [1]}, "must be a table"),
        ({"expect": {"y": {"rtol": 1}}}, "expect.y must be"),
    ],
)
def test_bad_launches_are_refused(table, message):
    with pytest.raises(FindingsError, match=f"launch.toml.*{message}"):
        parse_launch(table, Path("launch.toml"))
