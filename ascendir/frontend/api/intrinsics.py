"""The functions that the compiler provides, and those behind the vendor's macros."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from xdsl.dialects import math as math_dialect

from ascendir.dialects.aicore.signal_rules import PAIRWISE
from ascendir.dialects.ascendc import OPS, HardEvent, KernelType, PipeName
from ascendir.dialects.target import Core
from ascendir.frontend.api.kernel_types import named_type
from ascendir.frontend.irgen.values import NOTHING, Scalar, Text, Value
from ascendir.frontend.parse.ctypes import (
    BOOL,
    BYTE,
    FLOAT,
    INT,
    ApiType,
    ClassType,
    FloatType,
    TemplateArgument,
)

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_Explicit = Sequence[TemplateArgument]
_Args = Sequence[Value]
_Intrinsic = Callable[[_Explicit, _Args], Value | None]
_REFUSED = {
    "__SetOtherControlBits": (
        "of the control register, only the bits for overflow of floats and of casts are modelled",
        "leave the other modes as they are",
    ),
    "__beyond_memory": (
        "the tiles that are in scope here need more than their memory, unless the compiler "
        "overlays them, which is not modelled",
        "declare each tile in the narrowest block that uses it",
    ),
    "__handle_of_own_pool": ("a pool of EXTERN_IMPL_BUFPOOL is not modelled", "use a TBufPool"),
}
_PIPES = {int(pipe): pipe.name.removeprefix("PIPE_") for pipe in PipeName}


class Intrinsics:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self.kernel_type: KernelType | None = None
        self.tested_cores: set[Core] = set()
        self.pipe: Value | None = None
        """The address of the latest TPipe."""
        self.by_name: dict[str, _Intrinsic] = {
            "__tiling": self._of_type(self._tiling),
            "__is_aic": lambda _, __: self._is_core(Core.CUBE),
            "__is_aiv": lambda _, __: self._is_core(Core.VECTOR),
            "__is_known": lambda _, args: Scalar(
                BOOL, int(isinstance(self._t.places.scalar(args[0]).value, int))
            ),
            "__kernel_type_of_key": self._set_kernel_type,
            "__regist_matmul_obj": self._register_matmuls,
            "__builtin_inff": lambda _, __: Scalar(FLOAT, math.inf),
            "__builtin_nanf": lambda _, __: Scalar(FLOAT, math.nan),
            "GetTPipePtr": self._pipe_pointer,
            "set_flag": lambda _, args: self._flag("set_flag", args),
            "wait_flag": lambda _, args: self._flag("wait_flag", args),
            "pipe_barrier": lambda _, args: self._row(
                "pipe_barrier", [self._number(each) for each in args]
            ),
            **{name: partial(self._refuse, *why) for name, why in _REFUSED.items()},
            "ffts_cross_core_sync": self._cross_core_message,
            "set_intra_block": partial(self._pairwise, "cross_core_set_flag"),
            "wait_intra_block": partial(self._pairwise, "cross_core_wait_flag"),
            "__clean_cache": lambda _, args: self._row(
                "data_cache_clean_invalid_global", [BYTE, *map(self._number, args[1:])], args[:1]
            ),
            **dict.fromkeys(("printf", "PRINTF"), self._print),
            **dict.fromkeys(("sqrt", "sqrtf"), self._square_root),
        }

    def _of_type(self, action: Callable[[TemplateArgument], Value | None]) -> _Intrinsic:
        def intrinsic(explicit: _Explicit, _: _Args) -> Value | None:
            if len(explicit) != 1:
                raise self._emitter.unsupported("one type is needed here", "name the type")
            return action(explicit[0])

        return intrinsic

    def _row(self, mnemonic: str, explicit: _Explicit = (), args: _Args = ()) -> Value | None:
        return self._t.api.binder.call([OPS[mnemonic].ROW], explicit, args)

    def _number(self, value: Value) -> int:
        number = self._t.places.scalar(value).value
        if not isinstance(number, int):
            raise self._emitter.unsupported("a constant is needed here")
        return number

    def _tiling(self, kind: TemplateArgument) -> Value:
        if not isinstance(kind, ClassType):
            raise self._emitter.unsupported(f"the tiling must be a struct, not a {kind}")
        return self._t.parameters.tiling(kind)

    def _is_core(self, core: Core) -> Value | None:
        self.tested_cores.add(core)
        if self._t.core is not None:
            return Scalar(BOOL, int(self._t.core is core))
        return self._row("ascend_is_aic" if core is Core.CUBE else "ascend_is_aiv")

    def _set_kernel_type(self, _: _Explicit, args: _Args) -> Value:
        name = self._t.places.load(args[0])
        self.kernel_type = named_type(
            name.text if isinstance(name, Text) else "", self._emitter.position
        )
        return NOTHING

    def _register_matmuls(self, _: _Explicit, args: _Args) -> Value | None:
        objects = (each for each in args[2:] if isinstance(each.type, ApiType))
        results = [self._row("regist_matmul_obj", (), [*args[:2], each]) for each in objects]
        return None if None in results else NOTHING

    def _pipe_pointer(self, *_: object) -> Value:
        if self.pipe is None:
            raise self._emitter.unsupported(
                "GetTPipePtr is called, and no TPipe has been made", "declare a TPipe first"
            )
        return self.pipe

    def _flag(self, mnemonic: str, args: _Args) -> Value | None:
        if len(args) != 3:
            return None
        name = "_".join(_PIPES.get(number, str(number)) for number in map(self._number, args[:2]))
        if name not in HardEvent.__members__:
            raise self._emitter.unsupported(
                f"there is no event {name}", "use a pair of pipes that HardEvent has"
            )
        return self._row(mnemonic, [int(HardEvent[name])], args[2:])

    def _refuse(self, problem: str, hint: str, *_: object) -> Value:
        raise self._emitter.unsupported(problem, hint)

    def _cross_core_message(self, _: _Explicit, args: _Args) -> Value | None:
        """Bits 4 and 5 hold the mode, and those from 8 on the flag's id."""
        pipe, message = map(self._number, args)
        flag_id = Scalar(INT, message >> 8 & 15)
        return self._row("cross_core_set_flag", [message >> 4 & 3, pipe], [flag_id])

    def _pairwise(self, mnemonic: str, _: _Explicit, args: _Args) -> Value | None:
        return self._row(mnemonic, [PAIRWISE, self._number(args[0])], args[1:])

    def _print(self, _: _Explicit, args: _Args) -> Value:
        """Its arguments have been read, which is all that it does to memory."""
        for each in args[1:]:
            self._t.places.load(each)
        return Scalar(INT, 0)

    def _square_root(self, _: _Explicit, args: _Args) -> Value | None:
        if len(args) != 1:
            return None
        kind = args[0].type if isinstance(args[0].type, FloatType) else FLOAT
        return Scalar(
            kind,
            self._emitter.add(math_dialect.SqrtOp(self._t.api.binder.number(args[0], kind))).result,
        )
