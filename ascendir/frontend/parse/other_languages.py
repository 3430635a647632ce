"""Tells C++ for Ascend that we do not read from Ascend C that merely has a mistake."""

import re
from collections.abc import Sequence

from ascendir.dialects.location import Position
from ascendir.frontend.parse.tokens import Token
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note

_PTO_HEADER = re.compile(r'^[ \t]*#[ \t]*include[ \t]*[<"](pto/[^>"\n]*)', re.MULTILINE)
_PTO = ("PTO written in C++", "give the kernel's PTO IR, the .pto file that ptoas takes")
_TENSORS_ONLY = "only calls on LocalTensor and GlobalTensor are modelled"
_TELLTALES = {
    name: language
    for names, language in (
        ("TLOAD TSTORE TASSIGN", _PTO),
        ("__simd_vf__ __VEC_SCOPE__ RegTensor MaskReg", ("register-level Ascend C", _TENSORS_ONLY)),
        ("__simt_vf__ Simt threadIdx", ("SIMT Ascend C", _TENSORS_ONLY)),
    )
    for name in names.split()
}
TELLTALE = "|".join(_TELLTALES)


def explain_language(
    error: FindingsError, path: str, text: str, tokens: Sequence[Token]
) -> FindingsError:
    """Asked only after a failure, since such code does no harm where no kernel reaches it."""
    cause = error.findings[0]
    if header := _PTO_HEADER.search(text):
        line = text.count("\n", 0, header.start()) + 1
        return _refusal(header[1], Position(path, line, 1), _PTO, cause)
    for token in tokens:
        language = _TELLTALES.get(token.text)
        is_cause = cause.code is Code.UNSUPPORTED or f"'{token.text}'" in cause.message
        if language and (language is _PTO or is_cause):
            return _refusal(token.text, token.position, language, cause)
    return error


def _refusal(
    name: str, position: Position, language: tuple[str, str], cause: Finding
) -> FindingsError:
    kind, hint = language
    message = f"'{name}' belongs to {kind}, which Ascendir does not read"
    notes = (Note(hint), Note(f"reading stopped with: {cause.message}", cause.position))
    return FindingsError(Finding(Code.UNSUPPORTED, message, position, notes))
