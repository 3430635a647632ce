"""Finds what keeps the build from joining a folder's host code and its kernels into operators."""

import re
from collections.abc import Iterator

from ascendir.comments import without_comments
from ascendir.discovery.operators import Operator
from ascendir.passes.diagnostics import Code, Finding, Note
from ascendir.project.files import read_leniently
from ascendir.project.layout import OperatorFolder, kernels_in, positions_of, snake_cases

_TILING_FUNCTION = re.compile(r"\bgraphStatus\s+(\w+)\s*\(\s*(?:gert::)?TilingContext\s*\*")
_REGISTERED = re.compile(r"\bREGISTER_TILING_DATA_CLASS\s*\(\s*(\w+)")


def undefined_operator(folder: OperatorFolder) -> Iterator[Finding]:
    """For a folder without any `OP_ADD`. Kernels that are launched directly need none."""
    texts = {each: without_comments(read_leniently(each)) for each in folder.host_files}
    if folder.operators or any(re.search(r"\bIMPL_OP", text) for text in texts.values()):
        return
    functions = [pair for each in texts for pair in positions_of(_TILING_FUNCTION, each).items()]
    names = [name for text in texts.values() for name in _REGISTERED.findall(text)]
    stems = {each.stem for each in folder.kernel_files}
    if functions and names and stems.intersection(each.stem for each in texts):
        function, position = functions[0]
        message = f"nothing defines the operator {names[0]}, so {function} and the kernel never run"
        hint = f"derive it from OpDef, call AICore().SetTiling({function}), and add it with OP_ADD"
        yield Finding(Code.OPERATOR, message, position, (Note(hint),))


def misnamed_kernel(operator: Operator) -> Iterator[Finding]:
    """For an operator without a kernel of its name, where one differs only in its underscores."""
    plain = {
        _plain(each) for each in (*operator.stems, *operator.entries, *snake_cases(operator.name))
    }
    kernels = [pair for each in operator.folder.kernel_files for pair in kernels_in(each).items()]
    is_alone = len(operator.folder.operators) == len(kernels) == 1 and not operator.config.file
    is_custom = not operator.definition.position.file.endswith("_def.cpp")
    for name, position in kernels:
        if name not in operator.entries and (_plain(name) in plain or is_alone) and is_custom:
            entry = operator.entries[0]
            message = f"the kernel of {operator.name} has to be {entry}, so {name} never runs"
            notes = (
                Note("the operator is added here", operator.definition.position),
                Note(f"name the kernel {entry}, and its file {operator.stems[0]}.cpp"),
            )
            yield Finding(Code.OPERATOR, message, position, notes)


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
