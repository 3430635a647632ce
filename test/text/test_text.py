import re
import struct
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xdsl.dialects.arith import ConstantOp

from ascendir.dialects.location import Position, position_of
from ascendir.passes.diagnostics import Finding, FindingsError, Status
from ascendir.text import decode, parse_module, print_module

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
SAMPLES = [
    re.sub(r"//.*\n", "", (ROOT / "test/dialects/pto" / name).read_text())
    for name in ("memory.pto", "queues.pto", "sync.pto", "tile-ops.pto")
]
KERNEL = """module {
  func.func @kernel(%n: index) {
    %t = pto.alloc_tile valid_row = %n : !pto.tile_buf<vec, 8x8xf32, valid=?x8>
    pto.barrier <PIPE_V> loc("model.py":70:7)
    return
  }
}"""


def refusal(text: str) -> Finding:
    with pytest.raises(FindingsError) as caught:
        parse_module(text, "k.pto")
    (finding,) = caught.value.findings
    assert finding.status is Status.UNHANDLED
    assert finding.position is not None
    return finding


def test_the_position_is_in_the_parsed_text_and_is_cloned() -> None:
    module = parse_module(KERNEL, "k.pto").clone()
    barrier = next(op for op in module.walk() if op.name == "pto.barrier")
    assert position_of(barrier) == Position("k.pto", 4, 5)
    assert "k.pto" not in print_module(module)


def test_every_truncation_is_refused() -> None:
    messages = [refusal(KERNEL[:length]).message for length in range(len(KERNEL))]
    assert "empty" in messages[0]
    assert all("the input ends" in message for message in messages[len("module") :])


def test_encodings_and_white_space_change_nothing() -> None:
    messy = "\ufeff// 向量核\n" + KERNEL.replace("  ", "\t").replace("\n", " // 注释\r\n")
    module = parse_module(decode(messy.encode(), "k.pto"))
    assert print_module(module) == print_module(parse_module(KERNEL))


def test_other_encodings_are_named() -> None:
    with pytest.raises(FindingsError, match="k.pto:2:4: error: the file is not UTF-8"):
        decode("\n// 向量核".encode("gbk"), "k.pto")


@pytest.mark.parametrize(
    "text",
    [
        "module {" * 5000,
        "module attributes {a = " + "[" * 5000,
        "module {} loc(#a)\n#a = loc(#a)",
        'module attributes {a = "' + "unclosed " * 20,
    ],
)
def test_runaway_input_is_refused(text: str) -> None:
    assert refusal(text).position.line in (1, 2)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from(SAMPLES), st.randoms(use_true_random=True))
def test_a_damaged_file_is_refused_or_round_trips(sample: str, random) -> None:
    tokens = re.findall(r"[%#!@]?[\w.]+\s*|\S\s*", sample)
    tokens[random.randrange(len(tokens))] = random.choice(["", random.choice(tokens)])
    try:
        printed = print_module(parse_module("".join(tokens)))
    except FindingsError as error:
        assert error.findings[0].position is not None
    else:
        assert print_module(parse_module(printed)) == printed


@settings(deadline=None, derandomize=True)
@given(st.sampled_from([("f16", "e"), ("f32", "f"), ("f64", "d")]), st.data())
def test_float_constants_keep_their_bits(kind: tuple[str, str], data: st.DataObject) -> None:
    name, code = kind
    bits = struct.pack(f">{code}", data.draw(st.floats(width=int(name[1:]), allow_nan=False)))
    printed = print_module(parse_module(f"%x = arith.constant 0x{bits.hex()} : {name}"))
    assert re.search(r"constant (-?\d\.\d+e[+-]\d+|0x[0-9A-F]+) :", printed)
    (constant,) = parse_module(printed).ops
    assert isinstance(constant, ConstantOp)
    assert struct.pack(f">{code}", constant.value.value.data) == bits


@pytest.mark.parametrize(
    "literal", ["0x7FC00001 : f32", "0xFF800001 : f32", "0x7E01 : f16", "0x7FC1 : bf16"]
)
def test_nans_keep_their_bits(literal: str) -> None:
    assert literal in print_module(parse_module(f"%x = arith.constant {literal}"))


@pytest.mark.skipif(not SHARED.is_dir(), reason="the vendor's kernels are not beside the checkout")
@pytest.mark.parametrize(
    ("folder", "step"),
    [("corpus/input", 8), ("corpus/insert-sync", 16), ("corpus/graph-solver", 32), ("cases", 1)],
)
def test_real_kernels_round_trip(folder: str, step: int) -> None:
    paths = sorted((SHARED / folder).rglob("*.pto"))[::step]
    assert paths
    for path in paths:
        module = parse_module(path.read_text(), str(path))
        printed = print_module(module)
        assert print_module(parse_module(printed)) == printed, path
        assert parse_module(print_module(module, generic=True)).is_structurally_equivalent(module)
