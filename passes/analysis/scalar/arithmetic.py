"""The meaning of `arith` ops on integers, as polynomials."""

from collections.abc import Callable, Sequence
from functools import cache

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, UnrealizedConversionCastOp
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects.integers import constant_of
from ascendir.passes.analysis.scalar.algebra import Algebra
from ascendir.passes.analysis.scalar.guards import Guards
from ascendir.passes.analysis.scalar.polynomial import (
    ONE,
    ZERO,
    Atom,
    Bound,
    Kind,
    Poly,
    is_non_negative,
)

_MAX_TERMS = 64
_MAX_DEGREE = 16
_SHIFTS_RIGHT = arith.ShRUIOp, arith.ShRSIOp
_BITWISE = {"andi": int.__and__, "ori": int.__or__, "xori": int.__xor__}


def width_of(value_type: Attribute) -> int | None:
    if isinstance(value_type, IndexType):
        return 64
    return value_type.bitwidth if isinstance(value_type, IntegerType) else None


@cache
def _signed(width: int) -> Callable[[int], int]:
    half = 1 << (width - 1)
    return (lambda value: value & 1) if width == 1 else lambda v: (v + half) % (2 * half) - half


def signs_asked(value: SSAValue) -> set[str]:
    """`u` if an op reads it as unsigned, and `s` if one asks for its sign or for such as `~0u`."""

    def is_negative(operand: SSAValue) -> bool:
        return (constant_of(operand) or 0) < 0

    kinds: set[str] = set()
    for op in (use.operation for use in value.uses):
        if isinstance(op, arith.CmpiOp):
            predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
            kinds.add("s" if any(map(is_negative, op.operands)) else predicate[0])
        elif op.name.endswith(("ui", "si")):
            kinds.add(op.name[-2])
    return kinds & {"s", "u"}


def is_unsigned(value: SSAValue) -> bool:
    return (width_of(value.type) or 0) >= 32 and signs_asked(value) == {"u"}


def as_held(value: Poly, value_type: Attribute) -> Poly:
    """A constant is held signed, though it may be stated unsigned."""
    return value if value.terms else Poly.of(_signed(width_of(value_type) or 64)(value.offset))


def quotient(left: int, right: int) -> int:
    return (abs(left) // abs(right)) * (1 if (left < 0) == (right < 0) else -1) if right else 0


def remainder(left: int, right: int) -> int:
    return left - right * quotient(left, right)


def _shift_left(value: int, bits: int) -> int:
    return value << (bits % 64)


def _shift_right(value: int, bits: int) -> int:
    return value >> (bits % 64)


def _is_size(value: Poly) -> bool:
    return bool(value.terms) and not any(
        atom.kind in (Kind.UNKNOWN, Kind.OPAQUE) and atom.interval[0] < 0 and not _divides(atom)
        for atom in value.closure()
    )


def _divides(atom: Atom) -> bool:
    return atom.function in (quotient, remainder)


def _is_narrowed_size(cast: Operation, value: Poly) -> bool:
    """A size is taken to fit 32 bits. A pointer does not, nor does a word that is taken apart."""
    closure = value.closure()
    parts = (value, *(arg for atom in closure for arg in atom.args))
    numbers = (n for part in parts for n in (part.offset, *(factor for _, factor in part.terms)))
    return (
        _is_size(value)
        and all(
            atom.kind is not Kind.POINTER and atom.function is not _shift_left for atom in closure
        )
        and all(abs(number) < 1 << 31 for number in numbers)
        and not any(isinstance(use.operation, _SHIFTS_RIGHT) for use in cast.operands[0].uses)
    )


class Arithmetic:
    def __init__(self, algebra: Algebra, guards: Guards) -> None:
        self._algebra, self._guards = algebra, guards
        self._wrapping: set[Atom] = set()
        """The comparisons that first ask whether a side has wrapped."""
        self._clamped: dict[Poly, Poly] = {}
        """For each minimum of a difference that may have wrapped, that difference."""

    def evaluate(self, op: Operation, args: list[Poly], width: int) -> Poly | None:
        """The value of an op with an integer result, or None where it is not modelled."""
        if isinstance(op, arith.ConstantOp):
            value = op.value
            return (
                Poly.of(_signed(width)(value.value.data))
                if isinstance(value, IntegerAttr)
                else None
            )
        if isinstance(op, arith.SelectOp):
            return self.select(*args)
        source_width = width_of(op.operands[0].type) if op.operands else None
        if source_width is None:
            return None
        if isinstance(op, arith.CmpiOp):
            predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
            left, right = map(self._as_widened, op.operands, args)
            return self._compare(predicate, left, right, source_width)
        if len(args) == 1:
            return self._cast(op, args[0], source_width, width)
        name = op.name.removeprefix("arith.")
        value = self._logic(name, *args) if width == 1 else self._binary(name, *args, width=width)
        if value is None or len(value.terms) > _MAX_TERMS:
            return None
        if any(len(monomial) > _MAX_DEGREE for monomial, _ in value.terms):
            return None
        return self._wrapped(value, width) if width < 32 or not value.terms else value

    def _wrapped(self, value: Poly, width: int) -> Poly:
        low, high = value.interval()
        if width == 1:
            return value if low >= 0 and high <= 1 else self._algebra.mod(value, 2)
        limit = 1 << (width - 1)
        if high < limit and (-limit <= low or self._is_guarded_minimum(value)):
            return value
        return self._algebra.opaque(_signed(width), (value,))

    def _unsigned(self, value: Poly, width: int) -> Poly:
        """Sizes and indices are taken not to wrap below zero. Loaded data may be anything."""
        if (width >= 32 and _is_size(value)) or is_non_negative(value):
            return value
        if 1 < width < 32:
            if (atom := value.atom) is not None and atom.function is _signed(width):
                value = atom.args[0]
            low, high = value.interval()
            fits = high < 1 << width and (low >= 0 or self._is_guarded_minimum(value))
            return value if fits else self._algebra.mod(value, 1 << width)
        return self._wrapped_below_zero(value, width)

    def _is_guarded_minimum(self, value: Poly) -> bool:
        """As `min(total - start, tile)` is not negative in a loop over the starts."""
        least = value.atom
        is_minimum = least is not None and least.kind is Kind.MIN
        return is_minimum and all(map(self._guards.prove_non_negative, least.args if least else ()))

    def _may_wrap(self, value: Poly) -> bool:
        """Whether it comes from a subtraction that nothing keeps from going below zero."""
        parts = [value, *(case for atom in value.closure() for case in atom.cases)]
        subtracts = any(p.offset < 0 or any(f < 0 for _, f in p.terms) for p in parts)
        return subtracts and not self._guards.prove_non_negative(value)

    def _as_widened(self, operand: SSAValue, value: Poly) -> Poly:
        """A size is widened as if it had not wrapped, but a comparison has to know."""
        if isinstance(operand.owner, arith.ExtUIOp) and self._may_wrap(value):
            return self._wrapped_below_zero(value, width_of(operand.owner.input.type) or 64)
        return value

    def _is_below(self, left: Poly, right: Poly, width: int, *, is_strict: bool) -> Poly:
        """Unsigned. What has wrapped, as `total - start` on an idle core, is above all else."""
        algebra = self._algebra
        wraps = [width >= 32 and self._may_wrap(side) for side in (left, right)]
        left, right = (
            side if may else self._unsigned(side, width)
            for side, may in zip((left, right), wraps, strict=True)
        )
        small_left, small_right = (
            algebra.non_negative(side) if may else ONE
            for side, may in zip((left, right), wraps, strict=True)
        )
        below = algebra.non_negative(right - left - int(is_strict))
        sides = algebra.select(small_right, below, ONE), algebra.select(small_right, ZERO, below)
        result = algebra.select(small_left, *sides)
        self._wrapping.update(a for p in (result, *sides) for a in p.atoms if a.cases)
        return result

    def select(self, condition: Poly, if_true: Poly, if_false: Poly) -> Poly:
        """Taken apart by whether a side wraps, an unsigned `a < b ? a : b` is still a minimum."""
        test = condition.atom
        if test is None or test not in self._wrapping:
            return self._algebra.select(condition, if_true, if_false)
        sides = (self.select(case, if_true, if_false) for case in test.cases)
        result = self._algebra.select(test.args[0], *sides)
        if (sign := test.args[0].atom) is not None and sign.kind is Kind.NON_NEGATIVE:
            self._clamped[result] = sign.args[0]
        return result

    def difference_tested(self, op: arith.CmpiOp, args: Sequence[Poly]) -> Poly | None:
        """The unsigned difference whose sign a comparison asks for, if it may have wrapped."""
        predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
        for operand, value, other in zip(op.operands, args, reversed(args), strict=True):
            is_widened = isinstance(operand.owner, arith.ExtUIOp) and predicate[0] == "s"
            if (predicate[0] == "u" or is_widened) and other in (ZERO, ONE):
                difference = self._clamped.get(value, value)
                if self._may_wrap(difference):
                    return difference
        return None

    def _wrapped_below_zero(self, value: Poly, width: int) -> Poly:
        return self._algebra.select(self._algebra.non_negative(value), value, value + (1 << width))

    def _cast(self, op: Operation, value: Poly, source_width: int, width: int) -> Poly | None:
        if isinstance(op, arith.ExtUIOp):
            return self._unsigned(value, source_width)
        if isinstance(op, arith.ExtSIOp | arith.IndexCastOp) and source_width == 1:
            return -value
        if isinstance(op, arith.IndexCastOp) and width >= 32 and value.terms:
            return value
        casts = arith.ExtSIOp | arith.IndexCastOp | arith.TruncIOp | UnrealizedConversionCastOp
        if not isinstance(op, casts):
            return None
        if width >= source_width or (width >= 32 and _is_narrowed_size(op, value)):
            return value
        return self._wrapped(value, width)

    def _compare(self, predicate: str, left: Poly, right: Poly, width: int) -> Poly:
        if predicate in ("eq", "ne"):
            equal = self._algebra.zero(left - right)
            return equal if predicate == "eq" else ONE - equal
        if predicate[0] == "u":
            sides = (left, right) if predicate[1] == "l" else (right, left)
            return self._is_below(*sides, width, is_strict=predicate[2] == "t")
        if width == 1:
            left, right = -left, -right
        margin = left - right if predicate[1] == "g" else right - left
        return self._algebra.non_negative(margin if predicate[2] == "e" else margin - 1)

    def _logic(self, name: str, left: Poly, right: Poly) -> Poly | None:
        match name:
            case "andi" | "muli":
                return self._algebra.select(left, right, ZERO)
            case "ori":
                return self._algebra.select(left, ONE, right)
            case "xori" | "addi" | "subi":
                return self._algebra.select(right, ONE - left, left)
            case _:
                return None

    def _binary(self, name: str, left: Poly, right: Poly, *, width: int) -> Poly | None:
        algebra, constant = self._algebra, right.constant
        positive = constant if constant is not None and constant > 0 else None
        shift = 1 << constant if constant is not None and 0 <= constant < width else None
        match name:
            case "addi":
                return left + right
            case "subi":
                return left - right
            case "muli":
                return left * right
            case "minsi":
                return algebra.minimum(left, right)
            case "maxsi":
                return algebra.maximum(left, right)
            case "divsi" | "remsi":
                return self.divide(left, right, gives_rest=name == "remsi")
            case "floordivsi" if positive:
                return algebra.floor(left, positive)
            case "ceildivsi" if positive:
                return algebra.floor(left + (positive - 1), positive)
            case "shli":
                return left * shift if shift else algebra.opaque(_shift_left, (left, right))
            case "shrsi" if shift:
                return algebra.floor(left, shift)
            case "shrsi":
                return algebra.opaque(_shift_right, (left, right))
            case "remui" if positive and positive.bit_count() == 1:
                return algebra.mod(left, positive)
            case "andi" if positive and (positive + 1).bit_count() == 1:
                return algebra.mod(left, positive + 1)
            case "xori" if constant == 1:
                return left + 1 - algebra.mod(left, 2) * 2
            case "andi" | "ori" | "xori":
                return algebra.opaque(_BITWISE[name], (left, right))
            case "divui" | "remui" if positive:
                # Not by way of signed division, whose negative results would become buffers.
                divide = algebra.mod if name == "remui" else algebra.floor
                return divide(self._unsigned(left, width), positive)
            case "minui" | "maxui":
                below = self._is_below(left, right, width, is_strict=True)
                return self.select(below, *((left, right) if name == "minui" else (right, left)))
            case "divui" | "remui" | "shrui" | "ceildivui":
                left, right = self._unsigned(left, width), self._unsigned(right, width)
                if name in ("divui", "remui"):
                    return self.divide(left, right, gives_rest=name == "remui", is_unsigned=True)
                return self._binary(name[:-2] + "si", left, right, width=width)
            case _:
                return None

    def divide(
        self, left: Poly, right: Poly, *, gives_rest: bool, is_unsigned: bool = False
    ) -> Poly:
        """Division that rounds towards zero."""
        algebra, divisor = self._algebra, right.constant
        if divisor is None or divisor <= 0:
            function = remainder if gives_rest else quotient
            if not (is_non_negative(left) and is_non_negative(right)):
                return algebra.opaque(function, (left, right), [Bound(ZERO)] * is_unsigned)
            upper = [Bound(left), Bound(right - 1)] if gives_rest else [Bound(left)]
            return algebra.opaque(function, (left, right), [Bound(ZERO)], upper)
        down = algebra.mod if gives_rest else algebra.floor
        if is_non_negative(left):
            return down(left, divisor)
        negative = -down(-left, divisor)
        if not gives_rest:
            # Saying that this side is never positive keeps the quotient's range tight.
            negative = algebra.minimum(negative, ZERO)
        return algebra.select(algebra.non_negative(left), down(left, divisor), negative)
