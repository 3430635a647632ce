"""Integer arithmetic that folds what is known, and emits `arith` ops for the rest."""

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType, i64
from xdsl.ir import Attribute, Operation, SSAValue

from ascendir.dialects.aicore import Index, RequireOp
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.builder import INDEX, Builder

Condition = bool | SSAValue


class Scalars:
    """Results are `i64` if an operand is, else `index`."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder

    def value(self, index: Index, as_type: IntegerType | IndexType) -> SSAValue:
        builder = self._builder
        if isinstance(index, int):
            if not -(1 << 63) <= index < 1 << 64:
                problem = f"a size or an address here comes to {index}, which is beyond 64 bits"
                raise builder.unsupported(problem, "check the op's shapes, counts and offsets")
            if isinstance(as_type, IntegerType) and index not in range(*as_type.value_range()):
                problem = f"a value here does not fit its type, {as_type}"
                raise builder.unsupported(problem, "give it a wider type")
            constant = builder.shared(
                (index, as_type), lambda: arith.ConstantOp(IntegerAttr(index, as_type))
            )
            builder.constants[constant] = index
            return constant
        if index.type == as_type:
            return index
        source = index if as_type == INDEX else self.value(index, INDEX)
        return self._pure(arith.IndexCastOp, as_type, source)

    def _pure(self, op: type[Operation], result: Attribute, *operands: SSAValue) -> SSAValue:
        """The ops' own constructors take three times as long."""
        return self._builder.shared(
            (op, result, *operands), lambda: op.create(operands=operands, result_types=[result])
        )

    def _operands(self, left: Index, right: Index) -> tuple[SSAValue, SSAValue]:
        is_wide = any(isinstance(side, SSAValue) and side.type == i64 for side in (left, right))
        common = i64 if is_wide else INDEX
        return self.value(left, common), self.value(right, common)

    def _binary(self, op: type[Operation], left: Index, right: Index) -> SSAValue:
        operands = self._operands(left, right)
        return self._pure(op, operands[0].type, *operands)

    def add(self, left: Index, right: Index) -> Index:
        if isinstance(left, int) and isinstance(right, int):
            return left + right
        if left == 0 or right == 0:
            return right if left == 0 else left
        return self._binary(arith.AddiOp, left, right)

    def sub(self, left: Index, right: Index) -> Index:
        if isinstance(right, int):
            return self.add(left, -right)
        return self._binary(arith.SubiOp, left, right)

    def mul(self, left: Index, right: Index) -> Index:
        if isinstance(left, int) and isinstance(right, int):
            return left * right
        if left == 0 or right == 0:
            return 0
        if left == 1 or right == 1:
            return right if left == 1 else left
        return self._binary(arith.MuliOp, left, right)

    def div(self, count: Index, divisor: int) -> Index:
        if isinstance(count, int):
            return count // divisor
        return count if divisor == 1 else self._binary(arith.DivSIOp, count, divisor)

    def rem(self, count: Index, divisor: int) -> Index:
        if isinstance(count, int):
            return count % divisor
        # For a power of two, the unsigned one tells the checker that it is never negative.
        operation = arith.RemUIOp if divisor.bit_count() == 1 else arith.RemSIOp
        return 0 if divisor == 1 else self._binary(operation, count, divisor)

    def ceil_div(self, count: Index, divisor: int) -> Index:
        return self.div(self.add(count, divisor - 1), divisor)

    def round_up(self, count: Index, step: int) -> Index:
        return self.mul(self.ceil_div(count, step), step)

    def min(self, left: Index, right: Index) -> Index:
        if isinstance(left, int) and isinstance(right, int):
            return min(left, right)
        if left == 0 or right == 0:
            return 0
        return left if left == right else self._binary(arith.MinSIOp, left, right)

    def max(self, left: Index, right: Index) -> Index:
        if isinstance(left, int) and isinstance(right, int):
            return max(left, right)
        return left if left == right else self._binary(arith.MaxSIOp, left, right)

    def equal(self, left: Index, right: int) -> Condition:
        return left == right if isinstance(left, int) else self._compare("eq", left, right)

    def at_least(self, left: Index, right: int) -> Condition:
        return left >= right if isinstance(left, int) else self._compare("sge", left, right)

    def _compare(self, predicate: str, left: Index, right: Index) -> SSAValue:
        operands = self._operands(left, right)
        return self._builder.shared(
            (predicate, *operands), lambda: arith.CmpiOp(*operands, predicate)
        )

    def both(self, left: Condition, right: Condition) -> Condition:
        if isinstance(left, bool):
            return left and right
        if isinstance(right, bool):
            return right and left
        return self._pure(arith.AndIOp, left.type, left, right)

    def select(self, condition: Condition, then: Index, otherwise: Index) -> Index:
        if isinstance(condition, bool) or then == otherwise:
            return then if condition is True else otherwise
        operands = (condition, *self._operands(then, otherwise))
        return self._builder.shared(("select", *operands), lambda: arith.SelectOp(*operands))

    def require(
        self,
        value: Index,
        limit: Index,
        code: Code,
        problem: str,
        hint: str,
        *,
        warns: bool = False,
    ) -> None:
        """A finding unless `value <= limit`: from the checker if it can tell, or else a run."""
        if value is limit or (isinstance(value, int) and isinstance(limit, int) and value <= limit):
            return
        operands = self.value(value, INDEX), self.value(limit, INDEX)
        self._builder.emit(RequireOp(*operands, code.value, problem, hint, warns=warns))
