"""A condition that a header which was not found may decide draws a warning, and no other does."""

import pytest

from ascendir.frontend.loading import SourceFile, load
from ascendir.passes.options import BuildOptions
from ascendir.source_settings import SourceSettings

MISSING = '#include "config.h"\n'


def warnings(directives):
    text = f"{directives}\n__global__ __aicore__ void k() {{}}\n"
    return load(SourceFile("k.cpp", text, SourceSettings(), BuildOptions())).warnings


@pytest.mark.parametrize(
    "test", ["#if !FAST", "#ifdef FAST", "#if defined(FAST)", "#ifndef FAST\n#define FAST 1"]
)
def test_header_and_macro_are_named(test):
    (warning,) = warnings(f"{MISSING}{test}\n#endif")
    assert str(warning).startswith("k.cpp:2:2: warning: FAST is taken as undefined, but 'config.h'")


@pytest.mark.parametrize(
    "directives",
    [
        f"#if FAST\n#endif\n{MISSING}",
        f"{MISSING}#define FAST 0\n#if FAST\n#endif",
        f"{MISSING}#ifndef K_H\n#define K_H\n#endif",
        f"{MISSING}#if !defined(K_H)\n#define K_H\n#endif",
        f"{MISSING}#if defined(ASCENDC_CPU_DEBUG) || __CCE_KT_TEST__\n#endif",
        f"{MISSING}#if 0\n#if FAST\n#endif\n#endif",
        '#include "acl/acl.h"\n#include <vector>\n#if FAST\n#endif',
    ],
)
def test_what_is_quiet(directives):
    assert not warnings(directives)
