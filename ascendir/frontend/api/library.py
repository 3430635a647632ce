"""The names of Ascend C's API, and where each call of one is handled."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

from xdsl.ir import OpResult, SSAValue

from ascendir.dialects.ascendc import OPS, KernelType, Row, cube, enums, groups, matmul
from ascendir.dialects.ascendc.vector import parameters
from ascendir.dialects.target import Core
from ascendir.frontend.api.binder import Binder
from ascendir.frontend.api.construction import OBJECT_TYPES, construct
from ascendir.frontend.api.groups import FUNCTIONS, CubeGroups
from ascendir.frontend.api.intrinsics import Intrinsics
from ascendir.frontend.api.prelude import STRUCTS
from ascendir.frontend.api.tensors import Tensors
from ascendir.frontend.irgen.emitter import TENSORS
from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.parse.tiling_keys import KEY_VARIABLE
from ascendir.frontend.sema.ctypes import (
    INT,
    ApiType,
    ClassType,
    CType,
    EnumType,
    IntType,
    TemplateArgument,
)
from ascendir.frontend.sema.errors import SubstitutionFailure, Unsupported
from ascendir.frontend.sema.scopes import Overloads, Scope
from ascendir.frontend.sema.values import NOTHING, Handle, Scalar, Value

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_ENUMS: dict[str, Mapping[str, int]] = {
    name: each.__members__
    for module in (enums, parameters, cube, matmul, groups)
    for name, each in vars(module).items()
    if isinstance(each, type) and issubclass(each, IntEnum) and each is not IntEnum
}
_ENUMS["TPosition"] = {**_ENUMS["TPosition"], "LCM": enums.TPosition.VECCALC}
_CHANGES_TENSOR = ("SetGlobalBuffer", "SetSize")
_LAUNCH_VARIABLES = ("block_idx", "block_num")
_FILLS_TENSOR = ("AllocTensor",)
_SAME_AS: dict[tuple[str, str], str | None] = {
    # A TBuf has a queue's methods, and they order nothing.
    ("TBuf", "AllocTensor"): "Get",
    ("TBuf", "DeQue"): "Get",
    ("TBuf", "EnQue"): None,
    ("TBuf", "FreeTensor"): None,
    # It picks among the library's own buffers, which are not modelled.
    ("Matmul", "SetSubBlockIdx"): None,
}
"""Methods without a row of their own: the method that each stands for, or None for no effect."""


def _rows(*, are_methods: bool) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = defaultdict(list)
    for row in (op.ROW for op in OPS.values()):
        # pyasc's one op for all of a function's overloads stands for no C++ signature.
        is_call = "rest:" not in row.operands and row.cxx_name not in OBJECT_TYPES
        if is_call and ("." in row.mnemonic) == are_methods:
            rows[row.cxx_name].append(row)
    return dict(rows)


_FUNCTIONS, _METHODS = _rows(are_methods=False), _rows(are_methods=True)


class Library:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self.binder = Binder(translator)
        self.tensors = Tensors(translator, self.binder)
        self._intrinsics = Intrinsics(translator)
        self.groups = CubeGroups(translator)
        self._members = Scope()
        outermost = translator.globals
        self.namespace = outermost.names["AscendC"] = Scope(outermost, dict(OBJECT_TYPES))
        made = {name: self._enum(name, members) for name, members in _ENUMS.items()}
        self.namespace.names |= {**made, "Pattern": Scope(names={"Reduce": made["Reduce"]})}
        outermost.names |= {"pipe_t": made["PipeName"], **made["PipeName"].scope.names}

    @staticmethod
    def _enum(name: str, members: Mapping[str, int]) -> EnumType:
        kind = EnumType(name, INT, Scope())
        kind.scope.names |= {member: Scalar(kind, int(value)) for member, value in members.items()}
        return kind

    @property
    def kernel_type(self) -> KernelType | None:
        return self._intrinsics.kernel_type

    @property
    def tested_cores(self) -> set[Core]:
        return self._intrinsics.tested_cores

    @property
    def tested_keys(self) -> set[int]:
        return self._intrinsics.tested_keys

    def fallback(self, node: Node, within: Scope | None) -> object:
        """What a name stands for that nothing declares."""
        name = node.text.replace(" ", "")
        if self._members in (within, within and within.parent):
            return Overloads(name)
        if name == KEY_VARIABLE:
            return Scalar(IntType(64, False), self._intrinsics.tiling_key())
        if within is None and name in _LAUNCH_VARIABLES:
            getter = self._t.globals.member(f"get_{name}")
            assert isinstance(getter, Overloads)
            return self._t.calls.call(getter, (), None)
        if within is None or within.owner is None:
            if name in _FUNCTIONS or name in FUNCTIONS or name in self._intrinsics.by_name:
                return Overloads(name)
            # Arguments of the API's types bring its namespace in.
            if (entity := self.namespace.member(name) or self._t.globals.member(name)) is not None:
                return entity
            # The build copies the host's tiling structs into the global namespace.
            if tiling := next(
                (each for each in self._intrinsics.host_tilings() if each.name == name), None
            ):
                return tiling
        position = self._emitter.position if self._t.is_built_in(node) else node.position
        if within is not None and within.owner is not None:
            failure = SubstitutionFailure if self._is_whole(within.owner) else Unsupported
            raise failure(position, f"{within.owner} has no member '{name}'")
        raise Unsupported(
            position,
            f"'{name}' is not declared",
            "define it with -D or --include; if it is Ascend C's, we do not model it",
        )

    def _is_whole(self, kind: ClassType) -> bool:
        """Whether we know all its members. Our own headers declare only some of a class's."""
        return all(
            each.name == "enable_if"
            if self._t.is_built_in(each.definition)
            else each.definition.first_error is None
            for each in self._t.templates.all_bases(kind)
            if each.definition
        )

    def scope_of(self, kind: ApiType) -> Scope:
        if kind.name == "Matmul":
            names = ("AType", "BType", "CType", "BiasType")
            return Scope(self._members, dict(zip(names, kind.args, strict=False)))
        return Scope(self._members, {"PrimType": kind.args[0]} if kind.name in TENSORS else {})

    def add_aliases(self, kind: ClassType, scope: Scope) -> None:
        if kind.definition and self._t.is_built_in(kind.definition) and kind.name in STRUCTS:
            scope.names |= {
                new: scope.names[old] for new, old in STRUCTS[kind.name].ALIASES.items()
            }

    def construct(self, kind: ApiType, args: Sequence[Value], name: str) -> Handle:
        made = construct(self._t, kind, args)
        if made.value is not None and name.isidentifier() and name.isascii():
            made.value.name_hint = name
        if kind.name == "TPipe":
            self._intrinsics.pipe = self._t.places.address_of(made)
        return made

    def destroy(self, handle: Handle) -> None:
        if handle.type.name == "TPipe" and handle.value is not None:
            self._emitter.call("pipe.destroy", [handle.value])

    @staticmethod
    def only_reads(name: str, kind: CType) -> bool:
        """Whether a method needs no more than the object's value, which a condition can select."""
        return isinstance(kind, ApiType) and kind.name in TENSORS and name not in _CHANGES_TENSOR

    def is_core_test(self, condition: Scalar) -> bool:
        """The compiler builds each kind of core apart, so there the kind is a constant."""
        return not isinstance(condition.value, SSAValue) or _depends_on_core_alone(condition.value)

    def function(
        self, name: str, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value | None:
        if intrinsic := self._intrinsics.by_name.get(name):
            return intrinsic(explicit, args)
        result = self.groups.function(name, explicit, args)
        return result or self.binder.call(_FUNCTIONS.get(name, ()), explicit, args)

    def method(
        self, this: Value, name: str, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value:
        kind, result = this.type, self.groups.method(this, name, explicit, args)
        assert isinstance(kind, ApiType)
        if kind.name in TENSORS:
            result = self.tensors.method(this, name, explicit, args)
        elif (kind.name, name) == ("LocalMemAllocator", "Alloc"):
            result = self.tensors.allocate(this, explicit, args)
        elif (kind.name, name) in _SAME_AS:
            other = _SAME_AS[kind.name, name]
            return self.method(this, other, explicit, args) if other else NOTHING
        elif name == "FetchEventID" and args:
            explicit, args = [self._t.places.scalar(args[0]).value], ()
        elif name in _FILLS_TENSOR and len(args) == 1 and isinstance(args[0].type, ApiType):
            self._t.places.store(args[0], Handle(args[0].type, None))
        result = result or self.binder.call(_METHODS.get(name, ()), explicit, [this, *args])
        if result is None:
            given = ", ".join(str(each.type) for each in args)
            raise self._emitter.unsupported(
                f"{kind.name}::{name}({given}) is not modelled", "use another form of the call"
            )
        return result


def _depends_on_core_alone(value: SSAValue) -> bool:
    if not isinstance(value, OpResult):
        return False
    name = value.op.name
    return name.startswith(("ascendc.ascend_is_", "arith.", "scf.if")) and all(
        map(_depends_on_core_alone, value.op.operands)
    )
