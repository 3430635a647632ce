"""Calls. Each of the author's functions is inlined, with its arguments bound."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ascendir.dialects.location import Caller
from ascendir.frontend.errors import Unsupported, limit_reached
from ascendir.frontend.irgen.closures import unpacked
from ascendir.frontend.irgen.emitter import FALSE
from ascendir.frontend.irgen.values import (
    NOTHING,
    Choice,
    FunctionPointer,
    InitList,
    Place,
    Record,
    Slot,
    Value,
)
from ascendir.frontend.parse.ctypes import (
    BOOL,
    VOID,
    ApiType,
    ClassType,
    CType,
    ReferenceType,
    TemplateArgument,
)
from ascendir.frontend.parse.nodes import FUNCTIONS, Node
from ascendir.frontend.parse.syntax import (
    Captures,
    calls_result,
    default_of,
    is_construction,
    is_default,
)

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_MAX_RECURSIVE_CALLS = 4096
_IN_PARTS = ("Reg", "Simt", "pto", "Event", "TSync_Custom")
"""The namespaces and classes whose calls have no op of their own name."""
_ARGUMENT_WRAPPERS = ("__Number", "__Object")
_END = "__End"
"""See `headers/arguments.h`."""


@dataclass
class Breakable:
    """A loop or a switch."""

    left: Slot
    """True once a `break` or a `return` has left it."""
    is_loop: bool


@dataclass
class Frame:
    function: Node | None
    this: Value | None
    skipping: Slot
    """True after a `return`, `break` or `continue`, until control arrives where it leads."""
    returned: Slot
    variables: dict[Node, Value] = field(default_factory=dict[Node, Value])
    result: Place | None = None
    breakables: list[Breakable] = field(default_factory=list[Breakable])
    jumps: list[Node] = field(default_factory=list[Node])


class Calls:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self._recursive_calls = 0
        self._frames = [self._new_frame(None, None)]
        self.not_inline: dict[Node, tuple[tuple[Node, Caller], ...]] = {}
        """Each such function that was reached, with the calls that led to it."""
        self.calling: set[Node] = set()
        """The statements that run code of the author's, which their syntax need not show."""
        self.reached: dict[Node, None] = {}
        """The author's functions that were run."""
        self.captures: dict[CType, Captures] = {}
        self._chain: tuple[tuple[Node, Caller], ...] = ()

    @property
    def frame(self) -> Frame:
        return self._frames[-1]

    def _new_frame(self, function: Node | None, this: Value | None) -> Frame:
        skipping = self._emitter.slot(BOOL, (function, "skipping"), FALSE)
        returned = self._emitter.slot(BOOL, (function, "returned"), FALSE)
        return Frame(function, this, skipping, returned)

    @contextmanager
    def _within(self, frame: Frame) -> Generator[None]:
        self._frames.append(frame)
        try:
            yield
        finally:
            self._frames.pop()

    def as_member_of(self, holder: Value) -> AbstractContextManager[None]:
        return self._within(self._new_frame(None, holder))

    def outside_functions(self) -> AbstractContextManager[None]:
        return self._within(self._new_frame(None, None))

    def this(self, user: Node) -> Value:
        if self.frame.this is None:
            problem = f"'{user.text}' needs an object, and there is none here"
            raise Unsupported(self._t.position_of(user), problem)
        return self.frame.this

    @staticmethod
    def returns_value(call: Node) -> bool:
        function = call.referenced
        is_known = function is not None and function.kind in FUNCTIONS and function.definition
        return bool(function and is_known and not isinstance(function.result_type, ReferenceType))

    def expression(self, node: Node, result: Place | None = None) -> Value:
        """A class that it returns is built in `result`, if that is given."""
        t, function, arguments = self._t, node.referenced, node.arguments
        if is_construction(node):
            return t.places.load(t.objects.temporary(node.type, node))
        if not node.operands:
            raise t.not_compiled(node)
        callee, this = node.operands[0].bare, None
        if function is None or function.kind not in FUNCTIONS or calls_result(node):
            pointer = t.expressions.value(node.operands[0])
            if not isinstance(pointer, FunctionPointer):
                raise self._emitter.unsupported("which function this calls is not followed")
            function = pointer.function
        is_operator = function.takes_object and len(arguments) > len(function.parameters)
        if is_operator:
            receiver, *arguments = arguments
            this = None if function.name == "operator=" else t.expressions.evaluate(receiver)
        elif function.takes_object:
            this = t.expressions.holder(callee)
        if function.is_defaulted or not t.api.is_intrinsic(function):
            args = self.arguments(function, arguments)
        else:
            args = self.api_arguments(function, arguments)
        # An assignment evaluates its right side first.
        this = this or (t.expressions.evaluate(node.arguments[0]) if is_operator else None)
        t.move_to(node)
        return self._call(function, args, this, result)

    def _call(
        self, function: Node, args: Sequence[Value], this: Value | None, result: Place | None
    ) -> Value:
        t = self._t
        if function.is_defaulted and this is not None:
            if function.special:
                t.construction.copy(this, args[0], function.special)
            return this
        if isinstance(this, Choice) and not t.api.only_reads(function.name, this.type):
            if isinstance(function.result_type, ClassType) and result is None:
                result = t.objects.blank(function.result_type, function)

            def on_one(each: Place) -> Value:
                value = self._call(function, args, each, result)
                return NOTHING if result else value

            value = t.places.either(this, on_one)
            return result or value
        if t.api.is_intrinsic(function):
            return t.api.call(function, self._template_arguments(function), args, this)
        return self.inline(function, args, this, result)

    def arguments(self, function: Node, nodes: Sequence[Node | None]) -> list[Value]:
        """What each parameter names. As with g++ and clang, it ends with the full expression."""
        t, args = self._t, list[Value]()
        for index, (parameter, node) in enumerate(zip(function.parameters, nodes, strict=False)):
            if node is None or is_default(node):
                node = self._default(function, index, node)
            if isinstance(kind := parameter.type, ReferenceType):
                if node.kind == "init_list_expr" and node.type == VOID:
                    args.append(t.objects.temporary(kind.target, node))
                else:
                    args.append(t.objects.bound(t.expressions.evaluate(node), kind, node))
            else:
                args.append(t.objects.temporary(kind, node))
        for node in filter(None, nodes[len(function.parameters) :]):
            t.expressions.value(node)
        return args

    def _default(self, function: Node, index: int, written: Node | None) -> Node:
        if (default := default_of(function, index) or written) is None:
            raise self._t.not_compiled(function)
        return default

    def api_arguments(self, function: Node, nodes: Sequence[Node]) -> list[Value]:
        """As they are written, before any conversion to the types that we declare."""
        args: list[Value] = []
        for index, node in enumerate(nodes):
            if getattr(node.type, "name", "") == _END:
                break
            is_omitted = is_default(node) and index < len(function.parameters)
            args.append(
                self._as_written(self._default(function, index, node) if is_omitted else node)
            )
        return args

    def _as_written(self, node: Node) -> Value:
        t, core = self._t, node
        if getattr(node.type, "name", "") not in _ARGUMENT_WRAPPERS:
            return t.expressions.evaluate(node)
        while not is_construction(core) and core.operands:
            core = core.operands[-1]
        if not core.referenced or core.referenced.kind != "constructor":
            raise t.not_compiled(node)
        if core.referenced.is_defaulted:
            return t.expressions.evaluate(core.arguments[0])
        if core.referenced.definition:
            made = t.objects.temporary(core.type, core)
            assert isinstance(made, Record)
            return next(iter(made.members.values()))
        values = [t.expressions.evaluate(each) for each in core.arguments]
        return values[0] if len(values) == 1 else InitList(tuple(values))

    def _template_arguments(self, function: Node) -> list[TemplateArgument]:
        """Of a function of the API. A generated one repeats its values as default arguments."""
        names = [getattr(each.type, "name", "") for each in function.parameters]
        if _END not in names:
            return list(function.template_arguments)
        values = iter(function.parameters[names.index(_END) + 1 :])
        explicit: list[TemplateArgument] = []
        for argument in function.template_arguments:
            if isinstance(argument, CType):
                given = None if argument == VOID else argument
            else:
                default = next(values).initializer
                assert default is not None
                given = self._as_written(default)
                is_unset = getattr(given.type, "name", "") in ("__Unset", _END)
                given = None if is_unset else given
            if given is None:
                break
            explicit.append(given)
        return explicit

    def inline(
        self, declared: Node, args: Sequence[Value], this: Value | None, result: Place | None = None
    ) -> Value:
        emitter, function = self._emitter, self.definition(declared)
        is_vector = self._t.api.functions.is_within
        if "simd_vf" in function.marks and not is_vector:
            with self._t.api.functions.scope():
                return self.inline(function, args, this, result)
        is_again = any(frame.function is function for frame in self._frames)
        self._recursive_calls = self._recursive_calls + is_again if self._frames[2:] else 0
        if self._recursive_calls > _MAX_RECURSIVE_CALLS:
            problem = f"{function.name} recurses more than {_MAX_RECURSIVE_CALLS:,} times"
            raise limit_reached(function.position, problem)
        position, callers, chain = emitter.position, emitter.callers, self._chain
        # The calls of our own header are the author's statement, as those of the API are.
        is_lambda = this is not None and this.type in self.captures
        caller = Caller(
            "lambda" if is_lambda else function.name.partition("<")[0] or function.name, position
        )
        if not function.is_built_in:
            emitter.callers = (*callers, caller)
            self._chain = (*chain, (function, caller))
            self.note_effect()
            # One without code has nothing that auto-sync would need to see.
            if not (function.is_inline or is_vector) and function.body and function.body.children:
                self.not_inline.setdefault(function, self._chain)
        wrapper = emitter.wrapper
        emitter.wrapper = (wrapper or _as_wrapper(function)) if function.is_built_in else ""
        try:
            with self._t.deeper(function):
                return self.run(function, args, this, result)
        finally:
            emitter.position, emitter.callers, self._chain = position, callers, chain
            emitter.wrapper = wrapper

    def definition(self, declared: Node) -> Node:
        function = declared.definition
        if function is not None and function.body is not None and not function.is_invalid:
            return function
        written = declared.pattern and declared.pattern.definition
        if function or written or declared.is_invalid:
            raise self._t.unit.errors.failure(written or function or declared, declared.name)
        raise self._emitter.unsupported(
            f"{declared.name} is declared, but its body is not in this source",
            "add the file that defines it with --include",
        )

    def note_effect(self) -> None:
        self.calling.update(self._emitter.statements[:1])

    def run(
        self, function: Node, args: Sequence[Value], this: Value | None, result: Place | None = None
    ) -> Value:
        t, kind, body = self._t, function.result_type, function.body
        assert body is not None
        t.unit.errors.check_function(function)
        if function.is_virtual:
            raise self._emitter.unsupported(
                f"the virtual function {function.name} is not modelled", "use a template instead"
            )
        self.reached[function] = None
        frame = self._new_frame(function, this)
        if this is not None and this.type in self.captures:
            frame.variables, frame.this = unpacked(t, this, self.captures[this.type])
        frame.variables |= dict(zip(function.parameters, args, strict=True))
        frame.result = result or t.objects.blank(kind, "result")
        if isinstance(frame.result, Slot) and body.children:
            frame.result.is_set_before_use = body.children[-1].kind == "return_stmt"
        with self._within(frame), t.lifetimes.full_expression(ends_here=False):
            if function.kind == "constructor" and isinstance(this, Place):
                t.construction.written_members(function, this)
            t.statements.block(body)
        if isinstance(kind, ReferenceType):
            t.lifetimes.refer_to(place := t.places.pointee(frame.result))
            return place
        if kind == VOID:
            return NOTHING
        if result is None:
            t.lifetimes.add_temporary(frame.result)
        return frame.result if isinstance(kind, ClassType) else self._loaded(frame.result, kind)

    def _loaded(self, result: Place, kind: CType) -> Value:
        is_unset = isinstance(result, Slot) and result.value is None and isinstance(kind, ApiType)
        return result if is_unset else self._t.places.load(result)


def _as_wrapper(function: Node) -> str:
    """The name of an intrinsic, or of a form of a copy, that we model with other calls."""
    name, owner = function.name, function.owner
    is_global = owner is not None and owner.kind == "translation_unit" and name[:1].islower()
    is_in_parts = owner is not None and owner.name in _IN_PARTS and name[:1].isupper()
    return name if is_global or is_in_parts or name.startswith("DataCopy") else ""
