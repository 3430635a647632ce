"""`ascend-check`. The manual's examples cover its usual launches."""

import json
from pathlib import Path

from click.testing import CliRunner

from ascendir.cli import check
from ascendir.discovery.operators import on_each_chip
from ascendir.operators.search import Search, Size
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


def test_the_search_finds_the_ranks_and_the_attribute_that_the_host_wants(operator):
    wants = (
        "    const gert::Shape& y = context->GetInputShape(1)->GetStorageShape();\n"
        "    if (shape.GetDimNum() != 4) return ge::GRAPH_FAILED;\n"
        "    if (y.GetDimNum() != 1) return ge::GRAPH_FAILED;\n"
        "    if (y.GetDim(0) != 77) return ge::GRAPH_FAILED;\n"
        "    if (*context->GetAttrs()->GetFloat(0) >= 1) return ge::GRAPH_FAILED;\n"
        "    if (false && shape != "
    )
    found = on_each_chip(OperatorFolder(Path(operator({FIRST_CHECK: wants}))), "ScaledAdd")["a2"]
    search, column = Search(found, Given({}, {}, {})), found.config.columns[0]
    assert search.probe(column).attributes["scale"] < 1
    x, y, z = (each.shape for each in search.at(column, Size(5, 9)).tensors)
    assert (x, y, z) == ((1, 1, 5, 9), (77,), x)
