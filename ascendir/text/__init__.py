"""Reading and writing IR as text."""

from ascendir.text.printer import print_module
from ascendir.text.reader import decode, parse_module, read_text

__all__ = ["decode", "parse_module", "print_module", "read_text"]
