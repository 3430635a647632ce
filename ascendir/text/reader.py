"""From bytes or text to a verified module."""

from pathlib import Path

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import Code, Finding, FindingsError
from ascendir.text.parser import KernelParser
from ascendir.text.verify import verify_module

_MARK = "\ufeff"


def read_text(filename: str) -> str:
    try:
        return decode(Path(filename).read_bytes(), filename)
    except OSError as error:
        message = f"cannot read '{filename}': {error.strerror}"
        raise FindingsError(Finding(Code.INVALID_INPUT, message, None)) from None


def read_marked(filename: str) -> tuple[str, str]:
    """The file's byte order mark or an empty string, and its text."""
    text = read_text(filename)
    is_marked = Path(filename).is_file() and Path(filename).read_bytes().startswith(_MARK.encode())
    return _MARK if is_marked else "", text


def split_mark(text: str) -> tuple[str, str]:
    return _MARK if text.startswith(_MARK) else "", text.removeprefix(_MARK)


def decode(data: bytes, filename: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        lines = error.object[: error.start].split(b"\n")
        position = Position(filename, len(lines), len(lines[-1].decode()) + 1)
        message = (
            f"the file is not UTF-8 (byte 0x{error.object[error.start]:02X}): save it as UTF-8"
        )
        raise FindingsError(Finding(Code.INVALID_INPUT, message, position)) from None


def parse_module(text: str, filename: str = "<string>") -> ModuleOp:
    """Parse and verify. Whatever is wrong with the text raises a located `FindingsError`."""
    module = KernelParser(text, filename).parse_file()
    verify_module(module)
    return module
