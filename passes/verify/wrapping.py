"""Reports the tests for idle cores that an unsigned wrap defeats."""

from ascendir.dialects.location import position_of
from ascendir.passes.analysis.module import Analysis
from ascendir.passes.diagnostics import Code, Finding, Note, Severity

_MESSAGE = "this unsigned difference is never below 0: on a core that starts past the end, it wraps"
_HINT = Note("compare before subtracting, as in `start < total`")


def wrapping_tests(analysis: Analysis) -> list[Finding]:
    return [
        Finding(Code.UNSIGNED_WRAP, _MESSAGE, position_of(op), (_HINT,), Severity.WARNING)
        for op in analysis.kernel.wrapping_tests
    ]
