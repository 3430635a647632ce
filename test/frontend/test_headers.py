"""Our own headers compile, whichever of the dialect's calls a source names."""

import re

import pytest

from ascendir.dialects.target import CHIPS, Core
from ascendir.frontend.api.declarations import FUNCTIONS, METHODS, declarations
from ascendir.frontend.api.optional_headers import left_out
from ascendir.frontend.parse.invocation import PTO_HEADERS, Compilation, Invocation, own_headers
from ascendir.source_settings import SourceSettings


@pytest.mark.parametrize(
    ("chip", "core"), [*((chip, None) for chip in CHIPS), ("a2", Core.VECTOR), ("a5", Core.CUBE)]
)
def test_no_error_with_every_row_declared(chip, core):
    # What is declared depends on the source's words, even those of a comment.
    words = {*FUNCTIONS, *METHODS, *re.findall(r"\w+", " ".join(own_headers().values()))}
    assert not left_out({*words, PTO_HEADERS})
    text = f"/* {' '.join(sorted(words))} <{PTO_HEADERS} */"
    invocation = Invocation("k.cpp", text, SourceSettings(), CHIPS[chip], {}, declarations)
    tree = invocation.parse(Compilation(core))
    errors = [f"{each.position}: {each.message}" for each in tree.diagnostics if each.is_error]
    assert not errors, "\n".join(errors)
    assert "Add" in tree.own_names
