"""Where each call of a function that our headers declare, and give no body, is handled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ascendir.dialects.ascendc import KernelType
from ascendir.dialects.target import Core
from ascendir.frontend.api.binder import Binder
from ascendir.frontend.api.construction import construct
from ascendir.frontend.api.declarations import FUNCTIONS, METHODS
from ascendir.frontend.api.functions import VectorFunctions
from ascendir.frontend.api.groups import CubeGroups
from ascendir.frontend.api.intrinsics import Intrinsics
from ascendir.frontend.api.registers import Registers
from ascendir.frontend.api.tensors import Tensors
from ascendir.frontend.irgen.emitter import TENSORS
from ascendir.frontend.irgen.values import Handle, InitList, Scalar, Value
from ascendir.frontend.parse.ctypes import (
    BOOL,
    BYTE,
    ULONG,
    ApiType,
    CType,
    TemplateArgument,
    numeric,
)
from ascendir.frontend.parse.nodes import Node

if TYPE_CHECKING:
    from ascendir.frontend.api.tiles.calls import TileCalls
    from ascendir.frontend.translator import Translator

_CHANGES_TENSOR = ("SetGlobalBuffer", "SetSize", "__SetBound", "SetShapeInfo", "__place")
_FILLS_TENSOR = ("AllocTensor",)
_CORE_TESTS = ("__is_aic", "__is_aiv")
"""They may have a body, for clang's constants. Who calls them is noted all the same."""


class Library:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self.binder = Binder(translator)
        self.tensors = Tensors(translator, self.binder)
        self._intrinsics = Intrinsics(translator)
        self.groups = CubeGroups(translator)
        self.functions = VectorFunctions(translator)
        self._intrinsics.by_name |= {**self.functions.by_name, **Registers(translator).by_name}
        self.tiles: TileCalls | None = None
        if translator.unit.has_tiles:
            # The dialect is slow to import.
            from ascendir.frontend.api.tiles import calls

            self.tiles = calls.TileCalls(translator)
            self._intrinsics.by_name |= self.tiles.by_name
        self.tested_keys: dict[int | None, None] = {}
        """In order. None is a use of the key other than a comparison with a constant."""

    @property
    def kernel_type(self) -> KernelType | None:
        return self._intrinsics.kernel_type

    @property
    def tested_cores(self) -> set[Core]:
        return self._intrinsics.tested_cores

    def is_tiling_key(self, other: Scalar) -> Scalar:
        if not isinstance(other.value, int):
            return self._t.arithmetic.binary("==", self.whole_tiling_key(), other)
        self.tested_keys[other.value] = None
        return Scalar(BOOL, int(self._tiling_key() == other.value))

    def whole_tiling_key(self) -> Scalar:
        self.tested_keys[None] = None
        return Scalar(ULONG, self._tiling_key())

    def _tiling_key(self) -> int:
        if self._t.tiling_key is None:
            problem = "the kernel tests its tiling key"
            raise self._emitter.unsupported(problem, "give one with --tiling-key")
        return self._t.tiling_key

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
        elif handle.type.name == "TBufPool" and handle.value is not None:
            self._emitter.call("tbuf_pool.reset", [handle.value])

    def reinterpreted(self, value: Value, kind: ApiType) -> Value:
        """A cast of one of the API's objects. One to another tensor views its bytes anew."""
        if kind.name not in TENSORS or value.type == kind:
            return value
        return self.tensors.reinterpreted(value, kind)

    @staticmethod
    def only_reads(name: str, kind: CType) -> bool:
        """Whether a method needs no more than the object's value, which a condition can select."""
        return isinstance(kind, ApiType) and kind.name in TENSORS and name not in _CHANGES_TENSOR

    @staticmethod
    def is_intrinsic(function: Node) -> bool:
        if function.name.startswith("__builtin_") or function.name in _CORE_TESTS:
            return True
        return (
            function.is_built_in and function.definition is None and not function.has_pattern_body
        )

    def call(
        self,
        function: Node,
        explicit: Sequence[TemplateArgument],
        args: Sequence[Value],
        this: Value | None,
    ) -> Value:
        name, kind = function.name, function.result_type
        if this is not None:
            result = self.method(this, name, explicit, args)
        elif intrinsic := self._intrinsics.by_name.get(name):
            result = intrinsic(explicit, args)
        else:
            result = self.groups.function(name, explicit, args)
            result = result or self.binder.call(FUNCTIONS.get(name, ()), explicit, args)
        if result is None:
            given = ", ".join("{...}" if isinstance(a, InitList) else str(a.type) for a in args)
            problem = f"no form of {name} that we model takes ({given})"
            if this is not None and isinstance(this.type, ApiType):
                problem = f"{this.type.name}::{name}({given}) is not modelled"
            raise self._emitter.unsupported(problem, "use another form of the call")
        is_number = isinstance(result, Scalar) and numeric(result.type) and numeric(kind)
        return self._t.objects.converted(result, kind) if is_number else result

    def method(
        self, this: Value, name: str, explicit: Sequence[TemplateArgument], args: Sequence[Value]
    ) -> Value | None:
        kind, result = this.type, self.groups.method(this, name, explicit, args)
        if not isinstance(kind, ApiType):
            return self.tiles and self.tiles.method(this, name, args)
        if kind.name in TENSORS:
            result = self.tensors.method(this, name, explicit, args)
        elif (kind.name, name) == ("LocalMemAllocator", "Alloc"):
            result = self.tensors.allocate(this, explicit, args)
        elif name == "DeQue" and not explicit and not args:
            explicit = [BYTE]  # It gives the buffer's handle.
        elif name == "FetchEventID" and args:
            explicit, args = args, ()
        elif name in _FILLS_TENSOR and len(args) == 1 and isinstance(args[0].type, ApiType):
            self._t.places.store(args[0], Handle(args[0].type, None))
        return result or self.binder.call(METHODS.get(name, ()), explicit, [this, *args])
