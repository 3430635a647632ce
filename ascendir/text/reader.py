"""From bytes or text to a verified module."""

from pathlib import Path
from typing import BinaryIO, NoReturn

from xdsl.dialects.builtin import ModuleOp

from ascendir.dialects.location import Position
from ascendir.passes.diagnostics import Code, Finding, FindingsError
from ascendir.text.limits import MAX_FILE_BYTES
from ascendir.text.parser import KernelParser
from ascendir.text.verify import verify_module

_MARK = "\ufeff"


def read_text(filename: str) -> str:
    try:
        with open(filename, "rb") as file:
            return decode(read_bounded(file), filename)
    except OSError as error:
        message = f"cannot read '{filename}': {error.strerror}"
        raise FindingsError(Finding(Code.INVALID_INPUT, message, None)) from None


def read_bounded(file: BinaryIO) -> bytes:
    """Just enough for `decode` to refuse a file that is too large, or has no end."""
    return file.read(MAX_FILE_BYTES + 1)


def read_marked(filename: str) -> tuple[str, str]:
    """The file's byte order mark or an empty string, and its text."""
    text = read_text(filename)
    is_marked = Path(filename).is_file() and Path(filename).read_bytes().startswith(_MARK.encode())
    return _MARK if is_marked else "", text


def split_mark(text: str) -> tuple[str, str]:
    return _MARK if text.startswith(_MARK) else "", text.removeprefix(_MARK)


def decode(data: bytes, filename: str) -> str:
    if len(data) > MAX_FILE_BYTES:
        message = f"the file is larger than {MAX_FILE_BYTES >> 20} MiB: split it into its kernels"
        _refuse(message, Position(filename, 1, 1))
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        lines = error.object[: error.start].split(b"\n")
        position = Position(filename, len(lines), len(lines[-1].decode()) + 1)
        _refuse_byte(error.object[error.start], position)


def check_characters(text: str, filename: str, *, needs_lines: bool = True) -> None:
    """Refuses what decodes as UTF-8, and would then be misread."""
    if (at := text.find("\0")) >= 0:  # UTF-16 without a byte order mark is full of these.
        line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
        _refuse_byte(0, Position(filename, line, column))
    if needs_lines and "\r" in text.strip() and "\n" not in text.strip():
        message = "the lines end in CR alone: save the file with LF or CRLF line ends"
        _refuse(message, Position(filename, 1, text.index("\r") + 1))


def _refuse_byte(byte: int, position: Position) -> NoReturn:
    _refuse(f"the file is not UTF-8 (byte 0x{byte:02X}): save it as UTF-8", position)


def _refuse(message: str, position: Position) -> NoReturn:
    raise FindingsError(Finding(Code.INVALID_INPUT, message, position)) from None


def parse_module(text: str, filename: str = "<string>") -> ModuleOp:
    """Parse and verify. Whatever is wrong with the text raises a located `FindingsError`."""
    check_characters(text, filename, needs_lines="//" in text)
    module = KernelParser(text, filename).parse_file()
    verify_module(module)
    return module
