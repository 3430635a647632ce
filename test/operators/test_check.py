"""`ascend-check`. The manual's examples cover its usual launches."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascendir.cli import check
from ascendir.discovery.operators import on_each_chip
from ascendir.operators.guesses import Size
from ascendir.operators.search import Search
from ascendir.operators.wishes import Given
from ascendir.project.layout import OperatorFolder

SMALL = "--dtype x=f32 --shape x=4099 --shape y=4099"
SHORT = {"perBlock = (length + blocks - 1) / blocks": "perBlock = length / blocks"}
FIRST_CHECK = "    if (shape != "


def checked(flags):
    return CliRunner().invoke(check.main, flags, catch_exceptions=False)


def test_one_bad_operator_does_not_stop_the_rest(operator):
    operator({"Muls(": "Unknown("}, name="a")
    operator({FIRST_CHECK: f"    Ops::Base::Unknown(context);\n{FIRST_CHECK}"}, name="b")
    result = checked(". --dtype x=f32 -j 2 --json")
    first, second = json.loads(result.stdout)["operators"]
    assert (result.exit_code, first["verdict"]) == (2, "no verdict")
    assert second["variants"] == 1 and second["launches"] == []
    assert any("could not be evaluated" in each["message"] for each in second["findings"])


def test_a_baseline_survives_moved_lines_but_excuses_no_other_fault(operator):
    flags = f"{operator(SHORT)} {SMALL} --baseline known.json"
    assert checked(f"{flags} --write-baseline").exit_code == 0
    operator({**SHORT, "using T": "\n\nusing T"})
    result = checked(flags)
    assert (result.exit_code, result.stdout.split()[0]) == (0, "known")
    operator({"xQueue.EnQue(xTile);": ""})
    result = checked(f"{flags} --diagnostics-format sarif")
    results = json.loads(result.stderr)["runs"][0]["results"]
    assert result.exit_code == 1 and "deadlock" in {each["ruleId"] for each in results}


def test_a_broken_baseline_is_refused_and_kept(operator):
    result = checked(f"{operator(files={'known.json': '{'})} --baseline known.json")
    assert result.exit_code == 2 and "known.json:1:2: error" in result.stderr
    assert Path("known.json").read_text() == "{"


def search_in(operator, *refusals, changes=()):
    """The host refuses a call for each of these conditions, and for no other."""
    lines = "".join(f"if ({each}) return ge::GRAPH_FAILED;\n" for each in refusals)
    start = (
        f"auto& y = context->GetInputShape(1)->GetStorageShape();\n{lines}if (false && shape != "
    )
    folder = OperatorFolder(Path(operator({FIRST_CHECK: start, **dict(changes)})))
    found = on_each_chip(folder, "ScaledAdd")["a2"]
    search, column = Search(found, Given({}, {}, {})), found.config.columns[0]
    assert search.probe(column)
    return search, column


@pytest.mark.parametrize(
    ("refusals", "x", "y"),
    [
        (["shape.GetDimNum() != 4", "y.GetDimNum() != 1", "y[0] != 77"], (1, 1, 5, 19), (77,)),
        (["y.GetShapeSize() != shape[shape.GetDimNum() - 1]"], (5, 19), (19,)),
        (["y.GetDimNum() != 2", "shape[1] != y[0]"], (5, 19), (19, 19)),
        (
            ["shape != y", "shape[1] % 2", "*context->GetAttrs()->GetFloat(0) >= 1"],
            (5, 20),
            (5, 20),
        ),
    ],
)
def test_the_search_finds_what_the_host_wants(operator, refusals, x, y):
    search, column = search_in(operator, *refusals)
    assert [each.shape for each in search.at(column, Size(5, 19)).inputs] == [x, y]


def test_a_fault_with_small_sizes_does_not_end_the_search(operator):
    search, column = search_in(operator, "7 / (shape[0] / 48) < 0")
    assert search.at(column, Size(3, 64)).is_fault


def test_an_optional_input_is_left_out_too(operator):
    optional = {'Input("y")': 'Input("y").ParamType(OPTIONAL)'}
    search, column = search_in(operator, "y[0] < 0", changes=optional)
    assert [each.cause.problem for each in search.without_optional(column)] == [
        "uses a null pointer"
    ]


def test_a_launch_that_is_cut_off_is_proved_with_its_tiling(operator):
    """Each block's last scalar store shares a line with the next block's first."""
    scalar = """for (uint32_t i = first; i < end; i++) zGm.SetValue(i, xGm.GetValue(i));
    for (uint32_t start = end;"""
    folder = operator({"for (uint32_t start = first;": scalar})
    result = checked(f"{folder} --dtype x=f32 --shape x=3000017 --shape y=3000017")
    assert result.exit_code == 1 and "[lost-store]" in result.stderr
