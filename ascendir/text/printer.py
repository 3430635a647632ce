"""xdsl's printer, made to keep value names and written locations, and to suit MLIR's parser."""

from io import StringIO

from xdsl.dialects.arith import CmpfOp, CmpiOp
from xdsl.dialects.builtin import AnyFloat, ModuleOp, UnknownLoc
from xdsl.dialects.func import FuncOp
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue, TypeAttribute
from xdsl.printer import Printer

from ascendir.dialects.location import written_location
from ascendir.text.floats import float_literal


def _name_values(module: ModuleOp) -> dict[SSAValue, str]:
    """Keep each hint unless a value in scope has it. Values without one are numbered."""
    names: dict[SSAValue, str] = {}
    for scope in module.walk():
        if isinstance(scope, FuncOp | ModuleOp):
            _ScopeNamer(scope, names).name_regions(scope)
    return names


class _ScopeNamer:
    def __init__(self, scope: Operation, names: dict[SSAValue, str]) -> None:
        self._names = names
        self._visible: set[str] = set()
        self._next_suffix: dict[str, int] = {}
        # A made-up name must not take one that the author uses further down.
        self._hints = {value.name_hint for op in scope.walk() for value in _defined_by(op)}

    def name_regions(self, op: Operation) -> None:
        for region in op.regions:
            for block in region.blocks:
                defined = [self._name(arg) for arg in block.args]
                for child in block.ops:
                    if not isinstance(child, FuncOp | ModuleOp):
                        self.name_regions(child)
                    defined += map(self._name, child.results)
                self._visible.difference_update(defined)

    def _name(self, value: SSAValue) -> str:
        name = value.name_hint
        if not name or name in self._visible:
            name = self._fresh(f"{name}_" if name else "")
        self._visible.add(name)
        self._names[value] = name
        return name

    def _fresh(self, prefix: str) -> str:
        suffix = self._next_suffix.get(prefix, 1 if prefix else 0)
        while f"{prefix}{suffix}" in self._hints:
            suffix += 1
        self._next_suffix[prefix] = suffix + 1
        return f"{prefix}{suffix}"


def _defined_by(op: Operation) -> list[SSAValue]:
    blocks = (block for region in op.regions for block in region.blocks)
    return [*op.results, *(arg for block in blocks for arg in block.args)]


class _KernelPrinter(Printer):
    def __init__(self, stream: StringIO, module: ModuleOp, generic: bool) -> None:
        super().__init__(stream, print_generic_format=generic)
        self._ssa_values = _name_values(module)
        self._type_texts: dict[int, tuple[Attribute, str]] = {}

    def print_attribute(self, attribute: Attribute) -> None:
        if not isinstance(attribute, TypeAttribute):
            return super().print_attribute(attribute)
        # The parser shares equal types. An entry holds its type, so that the id is not reused.
        entry = self._type_texts.get(id(attribute))
        if entry is None:
            entry = self._type_texts[id(attribute)] = (attribute, str(attribute))
        self.print_string(entry[1])

    def print_float(self, value: float, type: AnyFloat) -> None:
        self.print_string(float_literal(value, type))

    def print_block_argument(self, arg: BlockArgument, print_type: bool = True) -> None:
        super().print_block_argument(arg, print_type)
        if print_type and not isinstance(arg.location, UnknownLoc):
            self.print_string(f" {arg.location}")

    def print_op(self, op: Operation) -> None:
        generic = self.print_generic_format
        # xdsl's syntax for comparisons has no place for attributes.
        self.print_generic_format |= bool(op.attributes) and isinstance(op, CmpiOp | CmpfOp)
        self.print_generic_format |= getattr(op, "needs_generic_form", False)
        attributes = op.attributes
        if self.print_generic_format:
            op.attributes = getattr(op, "generic_attributes", attributes)
        super().print_op(op)
        op.attributes = attributes
        self.print_generic_format = generic
        if (location := written_location(op)) is not None:
            self.print_string(f" {location}")


class _PlacingPrinter(_KernelPrinter):
    def __init__(self, module: ModuleOp) -> None:
        super().__init__(StringIO(), module, generic=False)
        self.places: dict[Operation, tuple[int, int]] = {}

    def print_op(self, op: Operation) -> None:
        self.places[op] = (self._current_line + 1, self._current_column + 1)
        super().print_op(op)


def printed_places(module: ModuleOp) -> dict[Operation, tuple[int, int]]:
    """The line and column at which `print_module` starts each op that it prints."""
    printer = _PlacingPrinter(module)
    printer.print_op(module)
    return printer.places


def print_module(module: ModuleOp, generic: bool = False) -> str:
    stream = StringIO()
    _KernelPrinter(stream, module, generic).print_op(module)
    return stream.getvalue() + "\n"
