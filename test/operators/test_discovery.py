"""The settings of a kernel's builds, from the files around it."""

import json
from pathlib import Path

import pytest

from ascendir import FindingsError
from ascendir.discovery.builds import discover
from ascendir.passes.options import BuildOptions
from ascendir.project.layout import checked_below, snake_cases
from ascendir.source_settings import SourceSettings

KERNEL = "op/op_kernel/scaled_add.cpp"


def found(target=None, defines=()):
    text = Path(KERNEL).read_text("utf-8")
    return discover(KERNEL, text, SourceSettings(defines), BuildOptions(target=target))


def macros(discovery):
    return [set(each.settings.defines) for each in discovery.builds]


def test_each_type_that_the_kernel_names_is_a_build(operator):
    operator()
    assert macros(found()) == [{"DTYPE_X=float"}, {"DTYPE_X=half"}]
    assert macros(found(defines=("DTYPE_X=half",))) == [{"DTYPE_X=half"}]


def test_the_definition_names_the_chip(operator):
    operator({"ascend910b": "ascend950"})
    assert found().options.target == "a5"


def test_a_chips_configuration_may_have_all_the_parameters(operator):
    changes = {
        '  Input("x")': 'OpAICoreConfig c; c.Input("x")',
        '  Input("y")': 'c.Input("y")',
        '  Output("z")': 'c.Output("z")',
        '"ascend910b"': '"ascend910b", c',
    }
    operator(changes)
    assert macros(found()) == [{"DTYPE_X=float"}, {"DTYPE_X=half"}]


def test_an_option_outranks_the_settings_file_and_that_the_database(operator):
    command = "bisheng -DA=1 -DB=1 -DC=1 -DDTYPE_X=half -Iinc --npu-arch=dav-3510 -c k.cpp"
    entries = [{"directory": "..", "file": KERNEL, "command": command}]
    settings = 'defines = ["A=2", "B=2"]\ncce_auto_sync = false\n'
    operator(files={"build/compile_commands.json": json.dumps(entries), "ascendir.toml": settings})
    discovery = found(defines=("A=3",))
    assert macros(discovery) == [{"A=3", "B=2", "C=1", "DTYPE_X=half"}]
    assert discovery.builds[0].settings.include_dirs == ("inc",)
    assert (discovery.options.target, discovery.options.cce_auto_sync) == ("a5", False)
    assert "ascendir.toml:1:1: note: this gives -DA=2 -DB=2" in str(
        discovery.explanation(KERNEL)[0]
    )


def test_cmake_gives_the_macros_of_this_operator_on_this_chip(operator):
    lines = (
        "add_ops_compile_options(ScaledAdd OPTIONS -DOWN=1)",
        "add_ops_compile_options(ScaledAdd COMPUTE_UNIT Ascend950 OPTIONS -DOTHER_CHIP=1)",
    )
    operator({"DTYPE_X": "float"}, {"op/op_kernel/CMakeLists.txt": "\n".join(lines)})
    assert macros(found("a2")) == [{"OWN=1"}]


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("ascendir.toml", '\ntarget = "a9"\n', "ascendir.toml:2:1: error: target must be"),
        ("ascendir.toml", "\n\ndefine = []\n", "ascendir.toml:3:1: error: 'define' is no setting"),
        ("ascendir.toml", "target = a2\n", "ascendir.toml:1:10: error"),
        ("compile_commands.json", '[\n{"scaled_add.cpp"]', "compile_commands.json:2:18: error"),
    ],
)
def test_a_bad_file_is_refused_at_its_line(operator, name, text, place):
    operator(files={name: text})
    with pytest.raises(FindingsError, match=place):
        found()


def test_a_repository_has_operators_and_loose_kernels(operator):
    kernel = "__global__ __aicore__ void k() {}\n"
    operator(files={"loose/k.cpp": kernel, "loose/main.cpp": "int main() {}\n"}, name="math/op")
    assert sorted(map(str, checked_below(Path()))) == ["loose/k.cpp", "math/op"]


def test_a_name_has_two_snake_cases():
    assert snake_cases("AddV2") == ["add_v2"]
    assert snake_cases("RMSNorm") == ["rms_norm", "r_m_s_norm"]
