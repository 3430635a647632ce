"""From bytes to text, and from text to a verified module.

A compiler takes any bytes in the comments and strings of C++. Those that are not UTF-8 become
surrogate escapes, which `encode` turns back, so no encoding has to be known.
"""

import re
from pathlib import Path
from typing import BinaryIO, NoReturn

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import Code, Finding, FindingsError
from ascendir.source_settings import is_source
from ascendir.text.limits import MAX_FILE_BYTES
from ascendir.text.parser import KernelParser
from ascendir.text.verify import verify_module

_MARK = "\ufeff"
_SURROGATE = re.compile("[\ud800-\udfff]")
_UNUSABLE = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
"""UTF-16 is full of zeros, and these surrogates stand for no byte."""


def read_text(filename: str, *, is_header: bool = False) -> str:
    """A header is C++ whatever its suffix."""
    try:
        with open(filename, "rb") as file:
            return decode(read_bounded(file), filename, is_header=is_header)
    except OSError as error:
        message = f"cannot read '{filename}': {error.strerror}"
        raise FindingsError(Finding(Code.INVALID_INPUT, message, None)) from None


def read_bounded(file: BinaryIO) -> bytes:
    """Just enough for `decode` to refuse a file that is too large, or has no end."""
    return file.read(MAX_FILE_BYTES + 1)


def read_marked(filename: str, *, is_header: bool = False) -> tuple[str, str]:
    """The file's byte order mark or an empty string, and its text."""
    text = read_text(filename, is_header=is_header)
    is_marked = Path(filename).is_file() and Path(filename).read_bytes().startswith(_MARK.encode())
    return _MARK if is_marked else "", text


def split_mark(text: str) -> tuple[str, str]:
    return _MARK if text.startswith(_MARK) else "", text.removeprefix(_MARK)


def decode(data: bytes, filename: str, *, is_header: bool = False) -> str:
    if len(data) > MAX_FILE_BYTES:
        message = f"the file is larger than {MAX_FILE_BYTES >> 20} MiB: split it into its kernels"
        _refuse(message, Position(filename, 1, 1))
    text = data.decode("utf-8-sig", "surrogateescape")
    if not (is_header or is_source(filename)):
        _refuse_any(_SURROGATE, text, filename)
    return text


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def check_characters(text: str, filename: str, *, needs_lines: bool = True) -> None:
    """Refuses what decodes, and would then be misread."""
    _refuse_any(_UNUSABLE, text, filename)
    if needs_lines and "\r" in text.strip() and "\n" not in text.strip():
        message = "the lines end in CR alone: save the file with LF or CRLF line ends"
        _refuse(message, Position(filename, 1, text.index("\r") + 1))


def _refuse_any(characters: re.Pattern[str], text: str, filename: str) -> None:
    if found := characters.search(text):
        at, code = found.start(), ord(found[0])
        is_byte = code == 0 or 0xDC80 <= code <= 0xDCFF
        what = f"byte 0x{code & 0xFF:02X}" if is_byte else f"U+{code:X}"
        position = Position(filename, text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at))
        _refuse(f"the file is not UTF-8 ({what}): save it as UTF-8", position)


def _refuse(message: str, position: Position) -> NoReturn:
    raise FindingsError(Finding(Code.INVALID_INPUT, message, position)) from None


def parse_module(text: str, filename: str = "<string>") -> ModuleOp:
    """Parse and verify. Whatever is wrong with the text raises a located `FindingsError`."""
    _refuse_any(_SURROGATE, text, filename)
    check_characters(text, filename, needs_lines="//" in text)
    module = KernelParser(text, filename).parse_file()
    verify_module(module)
    return module
