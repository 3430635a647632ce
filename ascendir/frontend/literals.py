"""Numbers and characters as they are written."""

import ast
import re

from ascendir.frontend.arithmetic import from_bits, to_bits
from ascendir.frontend.ctypes import DOUBLE, FLOAT, HALF, IntType
from ascendir.frontend.errors import Unsupported
from ascendir.frontend.syntax import Node
from ascendir.frontend.values import Scalar

_INTEGER = re.compile(r"([+-]?)\s*(0x[0-9a-f]+|0b[01]+|\d+)([ul]*)")
_FLOAT = re.compile(r"([+-]?\s*(?:0x[0-9a-f.]+p[+-]?\d+|[\d.]+(?:e[+-]?\d+)?))(f|l|h|f16|)")


def number_literal(node: Node) -> Scalar:
    """The parser may take a sign into the literal."""
    text = node.text.lower().replace("'", "")
    if match := _INTEGER.fullmatch(text):
        sign, digits, suffix = match.groups()
        is_octal = len(digits) > 1 and digits.isdigit() and digits[0] == "0"
        value = int(digits, 8 if is_octal else 0)
        signs = [False] if "u" in suffix else [True] if digits[0] != "0" else [True, False]
        kinds = [
            IntType(width, s) for width in ((64,) if "l" in suffix else (32, 64)) for s in signs
        ]
        kind = next((each for each in kinds if each.wrap(value) == value), IntType(64, False))
        return Scalar(kind, kind.wrap(-value if sign == "-" else value))
    if match := _FLOAT.fullmatch(text):
        digits, kind = (
            match[1].replace(" ", ""),
            {"f": FLOAT, "": DOUBLE, "l": DOUBLE}.get(match[2], HALF),
        )
        return Scalar(
            kind,
            from_bits(
                to_bits(float.fromhex(digits) if "x" in digits else float(digits), kind), kind
            ),
        )
    raise Unsupported(node.position, f"the number {node.text} is not understood", "drop its suffix")


def character_literal(node: Node) -> Scalar:
    return Scalar(IntType(8, True), ord(ast.literal_eval(node.text)[0]))
