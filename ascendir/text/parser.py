"""xdsl's parser, extended with positions, exact value names, a type cache and late aliases."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from math import prod
from typing import NoReturn, TypeVar

from xdsl.dialects.builtin import FloatAttr, IntegerAttr, IntegerType, LocationAttr, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue, TypeAttribute
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.utils.exceptions import ParseError, VerifyException
from xdsl.utils.hints import isa
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRTokenKind

from ascendir.dialects.location import Position, position_of, record_position
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note
from ascendir.source_settings import SUFFIXES
from ascendir.text.dialects import new_context
from ascendir.text.floats import with_nan_payload
from ascendir.text.lexer import Lexer
from ascendir.text.limits import MAX_INTEGER_BITS, MAX_NESTING, MAX_PARTS, Extents

_CACHED_TYPE = re.compile(r"!pto\.\w+<[^<>/]*>")
_LOCATION_ALIAS = re.compile(r"^[ \t]*(#[\w$.-]+)\s*=\s*(?=loc\b)", re.MULTILINE)
_MARK_OF_CPP = re.compile(r'^(?:#include\b|(?:extern "C" )?__global__\b)', re.MULTILINE)
_LAST_WORD = re.compile(r"[^\s}]*")

_Item = TypeVar("_Item")
_Type = TypeVar("_Type", bound=Attribute)


class KernelParser(Parser):
    def __init__(self, text: str, filename: str) -> None:
        self._text = text
        self._filename = filename
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._types: dict[str, TypeAttribute] = {}
        self._op_starts: list[int] = []
        self._alias_starts = {match[1]: match.end() for match in _LOCATION_ALIAS.finditer(text)}
        self._early_aliases: dict[str, LocationAttr] = {}
        self._extents = Extents()
        self._depth = 0
        super().__init__(new_context(), "", filename)
        self._parser_state.lexer = Lexer(Input(text, filename))

    def position_at(self, offset: int) -> Position:
        line = bisect_right(self._line_starts, offset)
        return Position(self._filename, line, offset - self._line_starts[line - 1] + 1)

    def parse_file(self) -> ModuleOp:
        """Parse the whole text, or raise `FindingsError`."""
        try:
            self._resume_from(0)
            if self._current_token.kind is MLIRTokenKind.EOF:
                self._refuse(0, "the input is empty: expected a module or a function")
            module = self.parse_module()
        except ParseError as error:
            self._refuse_syntax(error.span.start, error.msg)
        except RecursionError:
            self._refuse(self.pos, "brackets are nested too deeply here: flatten them")
        except (VerifyException, ValueError, OverflowError, NotImplementedError) as error:
            # Attributes check their parameters as they are built, and know no position.
            self._refuse(self._op_starts[-1] if self._op_starts else self.pos, str(error))
        if position_of(module) is None:
            record_position(module, self.position_at(0))
        return module

    def _refuse(
        self, offset: int, message: str, *notes: Note, code: Code = Code.INVALID_INPUT
    ) -> NoReturn:
        raise FindingsError(Finding(code, message, self.position_at(offset), notes)) from None

    def _refuse_syntax(self, offset: int, message: str) -> NoReturn:
        message = message[:1].lower() + message[1:]
        end = len(self._text.rstrip())
        if _MARK_OF_CPP.search(self._text):
            hint = Note(f"C++ is read only from a file that ends in {', '.join(SUFFIXES)}")
            self._refuse(min(offset, end), f"this looks like C++, not IR: {message}", hint)
        # A cut can leave half a token, so the error need not be at the very end.
        if self._op_starts and _LAST_WORD.fullmatch(self._text, min(offset, end), end):
            self._refuse_truncated(end)
        self._refuse(min(offset, end), message)

    def _refuse_truncated(self, end: int) -> NoReturn:
        self._refuse(
            end,
            "the input ends in the middle of an op: check that the file is complete",
            Note("the unfinished op starts here", self.position_at(self._op_starts[-1])),
        )

    def _check_not_truncated(self) -> None:
        end = len(self._text.rstrip())
        if self._current_token.kind is MLIRTokenKind.EOF and len(self._op_starts) > 1:
            self._refuse_truncated(end)

    def parse_operation(self) -> Operation:
        start = self.pos
        if len(self._op_starts) > MAX_NESTING:
            message = f"regions are nested more than {MAX_NESTING} deep: flatten them"
            self._refuse(start, message, code=Code.UNSUPPORTED)
        self._op_starts.append(start)
        op = super().parse_operation()
        self._op_starts.pop()
        record_position(op, self.position_at(start))
        return op

    def _get_op_by_name(self, name: str) -> type[Operation]:
        stack = self._parser_state.dialect_stack
        if op_type := self.ctx.get_optional_op(name, dialect_stack=stack):
            return op_type
        self._check_not_truncated()
        close = get_close_matches(name, [op.name for op in self.ctx.loaded_ops], n=1, cutoff=0.85)
        hint = "check the spelling, or express it with supported ops"
        notes = [Note(f"the nearest supported op is '{match}'") for match in close]
        message = f"unknown op '{name}': {hint}"
        self._refuse(self._op_starts[-1], message, *notes, code=Code.UNSUPPORTED)

    def resolve_operand(self, operand: UnresolvedOperand, type: _Type) -> SSAValue[_Type]:
        # Names go out of scope with their region, so in structured control flow a value dominates
        # a use exactly if it is known by then.
        if operand.operand_name not in self.ssa_values:
            self._check_not_truncated()
            self._refuse(
                operand.span.start,
                f"{operand.span.text} is used before its definition, or outside its region: "
                "define it above this op, in the same region or an enclosing one",
            )
        return super().resolve_operand(operand, type)

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        if name in self.ssa_values:
            self.raise_error(f"%{name} is already defined: give one of the two another name", span)
        self.ssa_values[name] = tuple(values)
        if not name[0].isdigit():
            for value in values:
                # The public setter would strip the `_5` from `x_5`.
                value._name = name  # pyright: ignore[reportPrivateUsage]

    def parse_optional_type(self) -> TypeAttribute | None:
        match = _CACHED_TYPE.match(self._text, self.pos)
        if match is None:
            return self._nested(super().parse_optional_type)
        if (known := self._types.get(match[0])) is not None:
            self._resume_from(match.end())
            return known
        try:
            parsed = super().parse_optional_type()
        except VerifyException as error:
            self.raise_error(str(error), match.start())
        assert parsed is not None
        self._types[match[0]] = parsed
        return parsed

    def parse_optional_attribute(self) -> Attribute | None:
        return self._nested(super().parse_optional_attribute)

    def _nested(self, parse: Callable[[], _Item]) -> _Item:
        self._depth += 1
        try:
            self._check_depth(self._depth, self.pos)
            return parse()
        finally:
            self._depth -= 1

    def _check_depth(self, depth: int, offset: int) -> None:
        if depth > MAX_NESTING:
            message = f"types or attributes are nested too deeply, more than {MAX_NESTING} levels"
            self._refuse(offset, f"{message}: flatten them")

    def _parse_alias_def(self) -> None:
        """Aliases of aliases grow exponentially, and nest without any bracket."""
        name, start = self._current_token.text, self.pos
        super()._parse_alias_def()
        parts, depth = self._extents.of(self.attribute_aliases[name])
        self._check_depth(depth, start)
        if parts > MAX_PARTS:
            self._refuse(start, f"{name} stands for more than {MAX_PARTS:,} parts: shorten it")

    def _parse_dense_literal_type(self):
        start, shaped = self.pos, super()._parse_dense_literal_type()
        if prod(shaped.get_shape()) > MAX_PARTS:
            message = f"this constant has more than {MAX_PARTS:,} elements: pass it in a buffer"
            self._refuse(start, message)
        return shaped

    def _parse_optional_integer_or_float_type(self) -> TypeAttribute | None:
        start, parsed = self.pos, super()._parse_optional_integer_or_float_type()
        if isa(parsed, IntegerType) and not 0 < parsed.bitwidth <= MAX_INTEGER_BITS:
            self._refuse(start, f"an integer has 1 to {MAX_INTEGER_BITS} bits: change this type")
        return parsed

    def parse_integer(
        self, allow_boolean: bool = True, allow_negative: bool = True, context_msg: str = ""
    ) -> int:
        """The numbers within types and ops. Constants and attributes do not come this way."""
        start, number = self.pos, super().parse_integer(allow_boolean, allow_negative, context_msg)
        if number.bit_length() > 63:
            self._refuse(start, "this number does not fit 64 bits: write a smaller one")
        return number

    def parse_dimension_list(self) -> list[int]:
        """xdsl steps back one character to the last `x`, which a space may follow."""
        dims: list[int] = []
        delimiter = self.pos
        while self._current_token.kind in (MLIRTokenKind.INTEGER_LIT, MLIRTokenKind.QUESTION):
            dims.append(self.parse_shape_dimension())
            delimiter = self.pos
            if self._parse_optional_shape_delimiter() is None:
                return dims
        self._resume_from(delimiter)
        return dims

    def parse_comma_separated_list(
        self, delimiter: Parser.Delimiter, parse: Callable[[], _Item], context_msg: str = ""
    ) -> list[_Item]:
        """MLIR lets `scf.if` and `scf.for` write a single result type without parentheses."""
        if delimiter is self.Delimiter.PAREN and self._current_token.text != "(":
            if self._text[: self.pos].rstrip().endswith("->"):
                return [parse()]
        return super().parse_comma_separated_list(delimiter, parse, context_msg)

    def parse_optional_builtin_int_or_float_attr(self) -> IntegerAttr | FloatAttr | None:
        start, literal = self.pos, self._current_token.text
        number = super().parse_optional_builtin_int_or_float_attr()
        if isinstance(number, FloatAttr) and number.type.bitwidth > 64:
            self._refuse(start, f"a constant cannot be of type {number.type}: use f64 or less")
        if isinstance(number, FloatAttr) and literal.startswith("0x"):
            return with_nan_payload(number, literal)
        return number

    def _parse_location(self) -> LocationAttr:
        """MLIR prints location aliases at the end of the file, below their uses."""
        name = self._current_token.text
        if name in self.attribute_aliases or name not in self._alias_starts:
            return super()._parse_location()
        resume_at = self._current_token.span.end
        if name not in self._early_aliases:
            self._resume_from(self._alias_starts[name])
            self.parse_keyword("loc")
            with self.in_parens():
                self._early_aliases[name] = self._parse_location()
        self._resume_from(resume_at)
        return self._early_aliases[name]
