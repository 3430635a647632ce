"""Ops of the shape `pto.OP ins(...) outs(...)`. A `Row` of `tile_table` describes each one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from xdsl.dialects.builtin import IntegerAttr, StringAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import irdl_op_definition, traits_def, var_operand_def
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ascendir.dialects.aicore.syntax import defined_value
from ascendir.dialects.construction import NumberOrValue
from ascendir.dialects.interfaces import AccessesMemory, Effects, OnPipe, SideEffect, accesses
from ascendir.dialects.pto import load_clauses, syntax
from ascendir.dialects.pto.attributes import KeywordAttr
from ascendir.dialects.pto.syntax import SEGMENTS, PTOOp
from ascendir.dialects.pto.tile_arguments import (
    Operands,
    can_fill,
    describe,
    listed,
    operands_for,
    option_attribute,
)
from ascendir.dialects.pto.tile_form import DESTS, READ, WRITTEN, Form, Role
from ascendir.dialects.pto.tile_type import TileBufType
from ascendir.dialects.target import Chip, Pipe, Space

Routes = Mapping[tuple[Space, Space], Pipe]
"""The pipe for each pair of memories, source first, that an op can move data between."""


def _always(op: "TileOp") -> bool:
    return True


@dataclass(frozen=True)
class Scratch:
    """How an op uses its `tmp`. It stands under `ins`, but is overwritten."""

    written_on: tuple[str, ...]
    demanded_on: tuple[str, ...] = ()
    """The chips on which PTOAS at level 3 refuses the op without one."""
    written_if: Callable[["TileOp"], bool] = _always
    demanded_if: Callable[["TileOp"], bool] = _always
    pipe: Pipe | None = None
    """The pipe that the op moves to where it writes its tmp."""


@dataclass(frozen=True)
class Row:
    mnemonic: str
    operation: str
    """The name of what it computes, shared with other source dialects."""
    pipe: Pipe | Routes | Callable[["TileOp", Chip], Pipe | Routes]
    forms: Sequence[Form]
    scratch: Scratch | None = None
    order: Sequence[Role | tuple[Role, ...]] = ()
    """The roles that each of PTOAS's operands can have, if their order is not that of the text."""
    segmented: bool = False
    """Whether `operandSegmentSizes` counts the operands of each entry of `order`."""
    spellings: Mapping[str, str] = field(default_factory=dict[str, str])
    """Attributes that go by another name in the text."""
    is_elementwise: bool = False
    """Whether it touches the destination's valid shape in each of its tiles."""
    moves_dest: bool = False
    """It points its destination at other memory."""
    has_load_clauses: bool = False
    may_omit_types: bool = False
    """PyPTO writes the op without the types of its operands."""


@dataclass(frozen=True)
class _Layout:
    """Where the operands of one form are stored."""

    form: Form
    roles: tuple[Role, ...]
    text_indices: tuple[int, ...]
    segments: Attribute | None

    @classmethod
    def of(cls, row: Row, form: Form) -> Self:
        indices = list(range(len(form.roles)))
        slots = [(entry,) if isinstance(entry, Role) else entry for entry in row.order]
        if slots:
            places = {role: place for place, slot in enumerate(slots) for role in slot}
            indices.sort(key=lambda index: places[form.roles[index]])
        sizes = tuple(sum(map(form.roles.count, slot)) for slot in slots)
        segments = syntax.segment_sizes(sizes) if row.segmented else None
        return cls(form, tuple(form.roles[index] for index in indices), tuple(indices), segments)


def _fit(roles: Sequence[Role], values: Sequence[SSAValue]) -> bool:
    return len(roles) == len(values) and all(map(Role.accepts, roles, values))


class _AccessesByRole(AccessesMemory):
    @classmethod
    def get_effects(cls, op: Operation) -> Effects:
        assert isinstance(op, TileOp)
        return accesses(op.operands_in(*READ), op.operands_in(*WRITTEN))


class TileOp(PTOOp):
    arguments = var_operand_def()

    ROW: ClassVar[Row]
    LAYOUTS: ClassVar[tuple[_Layout, ...]]

    def __init__(
        self,
        ins: Operands,
        outs: Operands = (),
        *,
        no_tmp: bool = False,
        **options: NumberOrValue | str | Attribute,
    ) -> None:
        """Operands stand in the order of the text. A lone one needs no list.

        The options are attributes, such as `rmode="FLOOR"`, and the named operands of a load.
        `no_tmp` says that the last input of a merge is a list, and not its scratch.
        """
        row, sources, dests = self.ROW, listed(ins), listed(outs)
        named = tuple(role for role in load_clauses.OPERANDS if role in options)
        extras = listed([options.pop(role) for role in named])
        names = {spelling: name for name, spelling in row.spellings.items()}
        attributes = {
            names.get(key, key): option_attribute(row.mnemonic, names.get(key, key), option)
            for key, option in options.items()
        }
        fitting = [
            layout
            for layout in self.LAYOUTS
            if (layout.form.named, layout.form.says_no_tmp) == (named, no_tmp)
            and can_fill(layout.form.ins, sources)
            and can_fill(layout.form.outs + named, dests + extras)
        ]
        if not fitting:
            given = "".join(f" {role}" for role in named)
            raise TypeError(f"no form fits ins({describe(sources)}) outs({describe(dests)}){given}")
        layout = fitting[0]
        values = operands_for(layout.form.roles, sources + dests + extras)
        super().__init__(
            operands=[[values[index] for index in layout.text_indices]],
            attributes={**attributes, SEGMENTS: layout.segments},
        )

    @classmethod
    def usage(cls) -> str:
        return " or ".join(f"{form}{' no_tmp' * form.says_no_tmp}" for form in cls.ROW.forms)

    @staticmethod
    def define(row: Row) -> "type[TileOp]":
        class_name = row.mnemonic[0].upper() + row.mnemonic[1:].title().replace(".", "") + "Op"
        op = irdl_op_definition(type(class_name, (TileOp,), {"name": f"pto.{row.mnemonic}"}))
        # Set afterwards, because IRDL rejects fields that it does not know.
        forms = load_clauses.variants(*row.forms) if row.has_load_clauses else row.forms
        op.ROW, op.LAYOUTS = row, tuple(_Layout.of(row, form) for form in forms)
        effects = SideEffect() if row.moves_dest else _AccessesByRole()
        op.traits = traits_def(effects, OnPipe(TileOp.pipe))
        return op

    @classmethod
    def _from_text_order(
        cls, layout: _Layout, values: Sequence[SSAValue], attributes: Mapping[str, Attribute]
    ) -> Self:
        if layout.segments is not None:
            attributes = {**attributes, SEGMENTS: layout.segments}
        operands = [values[index] for index in layout.text_indices]
        return cls.create(operands=operands, attributes=attributes)

    @classmethod
    def create(cls, **parts: Any) -> Self:
        op = super().create(**parts)
        if not cls.ROW.segmented:
            # Only the generic form has them, and the operands' types say the same.
            op.attributes.pop(SEGMENTS, None)
        return op

    @classmethod
    def _misuse(cls) -> str:
        forms = " or ".join(map(str, cls.ROW.forms))
        return f"the operands do not fit {cls.name}, which takes {forms}"

    @property
    def _layout(self) -> _Layout:
        operands, segments = self.operands, self.attributes.get(SEGMENTS)
        for layout in self.LAYOUTS:
            if _fit(layout.roles, operands) and layout.segments in (None, segments):
                return layout
        raise VerifyException(self._misuse())

    @property
    def roles(self) -> tuple[Role, ...]:
        """The role of each operand."""
        return self._layout.roles

    @property
    def needs_generic_form(self) -> bool:
        return self.ROW.mnemonic == "tmov" and Role.PRE_QUANT in self.roles

    @property
    def generic_attributes(self) -> dict[str, Attribute]:
        """PTOAS counts the operands of most ops whose tmp is optional."""
        row, with_tmp = self.ROW, self._layout_with_tmp or self._layout
        if row.scratch is None or row.order or row.mnemonic == "tcolsum":
            return self.attributes
        sizes = tuple(int(role in self.roles) for role in with_tmp.roles)
        return {**self.attributes, SEGMENTS: syntax.segment_sizes(sizes)}

    @property
    def operation(self) -> str:
        return self._layout.form.operation or self.ROW.operation

    def operands_in(self, *roles: Role) -> list[SSAValue]:
        pairs = zip(self.roles, self.operands, strict=True)
        return [value for role, value in pairs if role in roles]

    def operand_in(self, *roles: Role) -> SSAValue | None:
        return next(iter(self.operands_in(*roles)), None)

    def tile_in(self, *roles: Role) -> TileBufType:
        """The type of the first operand in roles of which the op is known to have one."""
        tile = self.operands_in(*roles)[0].type
        assert isinstance(tile, TileBufType)
        return tile

    def option(self, name: str) -> str | int | None:
        """The keyword, string or integer in an attribute such as `atomicType` or `descending`."""
        match self.attributes.get(name):
            case KeywordAttr(data=text) | StringAttr(data=text):
                return text
            case IntegerAttr(value=value):
                return value.data
            case _:
                return None

    def pipe(self, chip: Chip) -> Pipe | None:
        """None if no pipe moves data between the op's two memories."""
        scratch = self.ROW.scratch
        if scratch and scratch.pipe and self.writes_tmp(chip):
            return scratch.pipe
        rule = self.ROW.pipe
        if callable(rule):
            rule = rule(self, chip)
        return rule if isinstance(rule, Pipe) else rule.get(self.route)

    @property
    def route(self) -> tuple[Space, Space]:
        """The memories of the first source and the destination, which stands in for no source."""
        source = self.operands_in(Role.SOURCE, Role.GLOBAL_SOURCE, *DESTS)[0].type
        dest = self.operands_in(*DESTS)[0].type
        return _space_of(source), _space_of(dest)

    def writes_tmp(self, chip: Chip) -> bool:
        scratch = self.ROW.scratch
        if scratch is None or Role.TMP not in self.roles:
            return False
        return chip.name in scratch.written_on and scratch.written_if(self)

    def lacks_tmp(self, chip: Chip) -> bool:
        """Whether PTOAS at level 3 demands a tmp that the op does not have."""
        scratch = self.ROW.scratch
        if scratch is None or self._layout_with_tmp is None:
            return False
        return chip.name in scratch.demanded_on and scratch.demanded_if(self)

    @property
    def _layout_with_tmp(self) -> _Layout | None:
        roles = self._layout.form.roles
        for layout in self.LAYOUTS:
            others = tuple(role for role in layout.form.roles if role is not Role.TMP)
            if others == roles != layout.form.roles:
                return layout
        return None

    def with_tmp(self, tmp: SSAValue) -> Self:
        """A new, detached op that has this scratch tile as well."""
        layout = self._layout_with_tmp
        if layout is None:
            raise ValueError(f"{self.name} takes no further tmp")
        values = self._in_text_order(self._layout)
        values.insert(layout.form.roles.index(Role.TMP), tmp)
        op = self._from_text_order(layout, values, self.attributes)
        op.location = self.location
        return op

    def _in_text_order(self, layout: _Layout) -> list[SSAValue]:
        return [self.operands[layout.text_indices.index(i)] for i in range(len(layout.roles))]

    def verify_(self) -> None:
        for name in self._layout.form.inner_attributes:
            if name not in self.attributes:
                raise VerifyException(f"this form of {self.name} needs the attribute '{name}'")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        parser.parse_keyword("ins")
        with parser.in_parens():
            ins, attributes, no_tmp = _parse_ins(parser, cls.ROW)
        outs: list[SSAValue] = []
        if cls.ROW.forms[0].outs:
            parser.parse_keyword("outs")
            with parser.in_parens():
                outs = _parse_types(parser, syntax.parse_unresolved_list(parser), cls.ROW)
        attributes |= parser.parse_optional_attr_dict()
        named = load_clauses.parse(parser, attributes) if cls.ROW.has_load_clauses else {}
        outs += named.values()
        for name, spelling in cls.ROW.spellings.items():
            if spelling in attributes:
                attributes[name] = attributes.pop(spelling)
        for layout in cls.LAYOUTS:
            form = layout.form
            is_spelled = form.says_no_tmp == no_tmp and form.named == tuple(named)
            if is_spelled and _fit(form.ins, ins) and _fit(form.outs + form.named, outs):
                return cls._from_text_order(layout, ins + outs, attributes)
        parser.raise_error(cls._misuse(), start)

    def print(self, printer: Printer) -> None:
        layout = self._layout
        form, values = layout.form, self._in_text_order(layout)
        listed = values[: len(form.ins) - len(form.clauses)]
        spellings = self.ROW.spellings
        outer = {spellings.get(name, name): value for name, value in self.attributes.items()}
        outer.pop(SEGMENTS, None)
        inner_names = list(outer) if form.all_attributes_inside else form.inner_attributes
        inner = {name: outer.pop(name) for name in inner_names if name in outer}

        printer.print_string(" ins(")
        syntax.print_values(printer, listed)
        if form.says_no_tmp:
            printer.print_string(" no_tmp")
        if form.is_masked:
            printer.print_string(",")
        printer.print_op_attributes(inner)
        syntax.print_types_of(printer, listed)
        if form.is_masked and "axis" in outer:
            printer.print_string(f", {outer.pop('axis')}")
        for opening, value in zip(form.clauses, values[len(listed) :], strict=False):
            printer.print_string(opening)
            syntax.print_typed_values(printer, (value,))
        if form.outs:
            printer.print_string(") outs(")
            syntax.print_typed_values(printer, values[len(form.ins) :][: len(form.outs)])
        printer.print_string(")")
        printer.print_op_attributes(outer)
        named = values[len(form.ins + form.outs) :]
        load_clauses.print_operands(printer, dict(zip(form.named, named, strict=True)))


def _space_of(operand_type: Attribute) -> Space:
    return operand_type.space if isinstance(operand_type, TileBufType) else Space.GM


def _parse_types(parser: Parser, operands: Sequence[UnresolvedOperand], row: Row) -> list[SSAValue]:
    if row.may_omit_types and parser.lexer.input.content.startswith(")", parser.pos):
        return [defined_value(parser, operand) for operand in operands]
    return syntax.parse_types_of(parser, operands)


def _parse_ins(parser: Parser, row: Row) -> tuple[list[SSAValue], dict[str, Attribute], bool]:
    """The values and attributes within `ins(...)`, and whether it says `no_tmp`."""
    operands = [parser.parse_unresolved_operand()]
    while parser.parse_optional_punctuation(","):
        if (operand := parser.parse_optional_unresolved_operand()) is None:
            break
        operands.append(operand)
    no_tmp = parser.parse_optional_keyword("no_tmp") is not None
    attributes = parser.parse_optional_attr_dict()
    values = _parse_types(parser, operands, row)
    while parser.parse_optional_punctuation(",") or any(
        map(parser.parse_optional_keyword, ("fp", "pre_quant"))
    ):
        if (axis := parser.parse_optional_str_literal()) is not None:
            attributes["axis"] = StringAttr(axis)
        else:
            values += syntax.parse_typed_values(parser)
    return values, attributes, no_tmp
