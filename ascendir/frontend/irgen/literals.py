"""Numbers and characters as they are written."""

import math
import re
from fractions import Fraction

from ascendir.frontend.irgen.arithmetic import nearest
from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.ctypes import DOUBLE, FLOAT, HALF, INT, UINT, IntType
from ascendir.frontend.sema.errors import Unsupported
from ascendir.frontend.sema.values import Scalar
from ascendir.text.limits import MAX_NUMBER_LENGTH

_INTEGER = re.compile(r"([+-]?)\s*(0x[0-9a-f]+|0b[01]+|\d+)([ul]*)")
_FLOAT = re.compile(
    r"([+-]?\s*(?:0x[0-9a-f.]+p[+-]?\d+|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?))(f|l|h|f16|)"
)
_CHARACTER = re.compile(r"(|u8|[uUL])'(?:\\([0-7]{1,3})|\\x([0-9a-fA-F]+)|\\(.)|([ -~\t]))'")
_ESCAPES = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
_CHARACTER_TYPES = {
    "": IntType(8, True),
    "u8": IntType(8, True),
    "u": IntType(16, False),
    "U": UINT,
    "L": INT,
}


def number_literal(node: Node) -> Scalar:
    """The parser may take a sign into the literal."""
    text = node.text.lower().replace("'", "")
    if len(text) > MAX_NUMBER_LENGTH:
        problem = f"this number has more than {MAX_NUMBER_LENGTH} digits"
        raise Unsupported(node.position, problem, "shorten it")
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
        digits = match[1].replace(" ", "")
        kind = {"f": FLOAT, "": DOUBLE, "l": DOUBLE}.get(match[2], HALF)
        value = float.fromhex(digits) if "x" in digits else float(digits)
        is_exact = "x" in digits or value == 0 or math.isinf(value)
        return Scalar(kind, nearest(value if is_exact else Fraction(digits), kind))
    raise Unsupported(node.position, f"the number {node.text} is not understood", "drop its suffix")


def character_literal(node: Node) -> Scalar:
    if not (match := _CHARACTER.fullmatch(node.text)):
        raise Unsupported(
            node.position, f"the character {node.text} is not understood", "write it as a number"
        )
    prefix, octal, hexadecimal, escaped, plain = match.groups()
    if octal or hexadecimal:
        value = int(octal, 8) if octal else int(hexadecimal, 16)
    else:
        value = ord(plain or _ESCAPES.get(escaped, escaped))
    kind = _CHARACTER_TYPES[prefix]
    return Scalar(kind, kind.wrap(value))
