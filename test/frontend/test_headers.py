"""Our own headers compile, whichever of the dialect's calls a source names."""

import pytest

from ascendir.dialects.target import CHIPS, Core
from ascendir.frontend.api.declarations import FUNCTIONS, METHODS, declarations
from ascendir.frontend.parse.invocation import Compilation, Invocation, own_headers
from ascendir.source_settings import SourceSettings


@pytest.mark.parametrize("core", [None, Core.VECTOR, Core.CUBE])
@pytest.mark.parametrize("chip", CHIPS)
def test_no_error_with_every_row_declared(chip, core):
    # What is declared depends on the source's words, even those of a comment.
    words = {*FUNCTIONS, *METHODS, *" ".join(own_headers().values()).replace("*/", "").split()}
    text = f"/* {' '.join(sorted(words))} */"
    invocation = Invocation("k.cpp", text, SourceSettings(), CHIPS[chip], {}, declarations)
    tree = invocation.parse(Compilation(core))
    assert [(e.position, e.message) for e in tree.diagnostics if e.is_error] == []
    assert "Add" in tree.own_names
