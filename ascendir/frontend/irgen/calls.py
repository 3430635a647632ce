"""Calls. Each of the author's functions is inlined, with its arguments bound."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from ascendir.dialects.location import Caller
from ascendir.frontend.irgen.emitter import FALSE
from ascendir.frontend.parse.syntax import Node
from ascendir.frontend.sema.constness import PLAIN, UNKNOWN, Arguments, Qualities, qualities_of
from ascendir.frontend.sema.ctypes import (
    AUTO,
    BOOL,
    VOID,
    ApiType,
    ClassType,
    CType,
    EnumType,
    PointerType,
    ReferenceType,
)
from ascendir.frontend.sema.declarations import name_in
from ascendir.frontend.sema.errors import Unsupported, limit_reached, syntax_error
from ascendir.frontend.sema.names import NAMES
from ascendir.frontend.sema.overloads import Match, is_pack
from ascendir.frontend.sema.scopes import ApiTemplate, Field, Function, Overloads, Scope, Template
from ascendir.frontend.sema.values import (
    NOTHING,
    Choice,
    InitList,
    Place,
    Record,
    Scalar,
    Slot,
    Value,
)

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator

_CASTS = ("static_cast", "reinterpret_cast", "const_cast")
_MAX_RECURSIVE_CALLS = 4096


@dataclass
class Breakable:
    """A loop or a switch."""

    left: Slot
    """True once a `break` or a `return` has left it."""
    is_loop: bool


@dataclass
class Frame:
    function: Function | None
    this: Record | None
    skipping: Slot
    """True after a `return`, `break` or `continue`, until control arrives where it leads."""
    returned: Slot
    result_type: CType = VOID
    result: Place | None = None
    result_qualities: Qualities | None = None
    """Of the expressions that it returns."""
    breakables: list[Breakable] = field(default_factory=list[Breakable])
    jumps: list[Node] = field(default_factory=list[Node])


class Calls:
    def __init__(self, translator: Translator) -> None:
        self._t, self._emitter = translator, translator.emitter
        self._recursive_calls = 0
        self._frames = [self._new_frame(None, None)]
        self.not_inline: dict[Function, tuple[tuple[Function, Caller], ...]] = {}
        """Each such function that was reached, with the calls that led to it."""
        self.calling: set[Node] = set()
        """The statements that run code of the author's, which their syntax need not show."""
        self._chain: tuple[tuple[Function, Caller], ...] = ()

    @property
    def frame(self) -> Frame:
        return self._frames[-1]

    def _new_frame(self, function: Function | None, this: Record | None) -> Frame:
        slot = self._emitter.slot
        return Frame(function, this, slot(BOOL, "skipping", FALSE), slot(BOOL, "returned", FALSE))

    @contextmanager
    def _within(self, frame: Frame) -> Generator[None]:
        self._frames.append(frame)
        try:
            yield
        finally:
            self._frames.pop()

    def as_member_of(self, record: Record):
        return self._within(self._new_frame(None, record))

    def this(self, user: Node) -> Record:
        if self.frame.this is None:
            raise Unsupported(
                user.position, f"'{user.text}' needs an object, and there is none here"
            )
        return self.frame.this

    def is_recursive(self, node: Node) -> bool:
        words = {token.text for token in node.tokens}
        names = (frame.function.name for frame in self._frames if frame.function)
        return any(
            name in words or name.startswith("operator") and name in node.text for name in names
        )

    def expression(self, node: Node, scope: Scope) -> Value:
        t, callee = self._t, node["function"]
        if callee.kind == "template_function" and callee["name"].text in _CASTS:
            if len(callee["arguments"].children) != 1 or not node["arguments"].children:
                raise self._emitter.unsupported(
                    "a cast takes one type and one value", "write it as static_cast<T>(value)"
                )
            written, operand = callee["arguments"].children[0], node["arguments"].children[0]
            return t.expressions.written_cast(node, written, operand, scope)
        holder: Value | None = None
        if callee.kind == "field_expression":
            holder, kind = t.expressions.holder(callee, scope)
            entity = t.names.resolve(
                callee["field"], scope, t.names.scope_of(kind, callee["argument"])
            )
        elif callee.kind in NAMES:
            entity = t.names.resolve(callee, scope)
        else:
            entity = t.expressions.evaluate(callee, scope)
        receiver = t.constness.of_holder(callee) if holder else t.constness.of_this(scope)
        args = t.expressions.arguments(node["arguments"].children, scope)
        args.receiver, args.call = receiver, node
        t.move_to(node)
        if isinstance(entity, Value):
            is_name = callee.kind in NAMES or holder
            args.receiver = (
                t.constness.of_name(callee.text, entity, scope)
                if is_name
                else t.constness.of(callee)
            )
        if isinstance(entity, Field):
            args.receiver = t.constness.of_member(entity, receiver)
            entity = t.places.member(holder or self.this(callee), entity)
        if isinstance(entity, Overloads):
            is_member = any(each.scope.enclosing_class for each in entity.functions)
            if callee.kind in ("identifier", "template_function") and not is_member:
                entity = _visible(self.free_functions(entity.name, entity, args), node, args)
            elif not is_member and holder is None:
                entity = _visible(entity, node, ())
            return self.call(entity, args, holder or self.frame.this, is_method=holder is not None)
        if isinstance(entity, Value):
            return t.operators.apply("()", entity, args, scope)
        kind = (
            t.names.type(callee, scope)
            if isinstance(entity, CType | Template | ApiTemplate)
            else None
        )
        if kind is None:
            raise Unsupported(node.position, f"'{callee.text}' cannot be called")
        if len(args) == 1 and not isinstance(kind, ClassType | ApiType):
            return t.expressions.cast(args[0], kind)
        t.constness.noted[node] = PLAIN._replace(is_temporary=True)
        return t.objects.temporary(kind, args, node)

    def free_functions(self, name: str, found: object, args: Sequence[Value]) -> Overloads:
        """What lookup `found`, and the functions of the namespaces of the arguments' types."""
        homes: list[Scope | None] = []
        for kind in (
            self._t.places.pointee_type(a) if isinstance(a.type, PointerType) else a.type
            for a in args
        ):
            if isinstance(kind, ClassType):
                bases = self._t.templates.all_bases(kind) if kind.scope else [kind]
                homes += (each.template.scope if each.template else each.outer for each in bases)
            elif isinstance(kind, EnumType):
                homes.append(kind.scope.parent)
        visible = found if isinstance(found, Overloads) else Overloads(name)
        return visible.joined(each.names.get(name) for each in homes if each and not each.owner)

    def call(
        self,
        overloads: Overloads,
        args: Sequence[Value],
        this: Value | None,
        *,
        is_method: bool = False,
    ) -> Value:
        is_api_method = is_method and this is not None and isinstance(this.type, ApiType)
        if isinstance(this, Choice) and not (
            is_api_method and self._t.api.only_reads(overloads.name, this.type)
        ):
            return self._t.places.either(
                this, lambda each: self.call(overloads, args, each, is_method=is_method)
            )
        if is_api_method and this is not None:
            return self._t.api.method(this, overloads.name, overloads.explicit, args)
        # A trailing return type may name the object's members.
        with self.as_member_of(this) if isinstance(this, Record) else nullcontext():
            match = self._t.overloading.best(overloads.functions, overloads.explicit, args)
        if isinstance(match, Match) and match.function.body is not None:
            if this is not None and not isinstance(this, Record) and match.scope.enclosing_class:
                this = self._t.objects.converted(this, this.type)
            return self._inline(match, args, this if isinstance(this, Record) else None)
        if (result := self._t.api.function(overloads.name, overloads.explicit, args)) is not None:
            return result
        if isinstance(match, Unsupported):
            raise match
        if match is not None:
            raise self._emitter.unsupported(
                f"{overloads.name} is declared, but its body is not in this source",
                "add the file that defines it with --include",
            )
        kinds = ", ".join(
            "{...}" if isinstance(each, InitList) else str(each.type) for each in args
        )
        raise self._emitter.unsupported(
            f"no form of {overloads.name} that we model takes ({kinds})",
            "use another form of the call",
        )

    def _inline(self, match: Match, args: Sequence[Value], this: Record | None) -> Value:
        emitter, function = self._emitter, match.function
        is_again = any(frame.function is function for frame in self._frames)
        self._recursive_calls = self._recursive_calls + is_again if self._frames[2:] else 0
        if self._recursive_calls > _MAX_RECURSIVE_CALLS:
            problem = f"{function.name} recurses more than {_MAX_RECURSIVE_CALLS:,} times"
            raise limit_reached(function.node.position, problem)
        position, callers, chain = emitter.position, emitter.callers, self._chain
        # The calls of our own header are the author's statement, as those of the API are.
        caller = Caller(function.name, position)
        emitter.callers = (*callers, caller)
        if not self._t.is_built_in(function.node):
            self._chain = (*chain, (function, caller))
            self.note_effect()
            if (
                "inline" not in function.marks
                and function.node.kind != "lambda_expression"
                and not self._is_trivial(function)
            ):
                self.not_inline.setdefault(function, self._chain)
        try:
            with self._t.deeper(function.node):
                return self.run(match, args, this)
        finally:
            emitter.position, emitter.callers, self._chain = position, callers, chain

    def note_effect(self) -> None:
        self.calling.update(self._emitter.statements[:1])

    @staticmethod
    def _is_trivial(function: Function) -> bool:
        """Whether it has no code that auto-sync would need to see."""
        return function.body is not None and not function.body.children

    def run(self, match: Match, args: Sequence[Value], this: Record | None) -> Value:
        t, function = self._t, match.function
        if (error := function.node.first_error) is not None:
            raise syntax_error(error)
        if any(each and "virtual" in each.node.words for each in (function, function.declaration)):
            raise self._emitter.unsupported(
                f"the virtual function {function.name} is not modelled", "use a template instead"
            )
        scope, frame = Scope(match.scope), self._new_frame(function, this)
        self.bind_parameters(match, args, scope)
        frame.result_type = kind = match.result
        frame.result = t.objects.blank(
            PointerType(kind.target) if isinstance(kind, ReferenceType) else kind, "result"
        )
        with self._within(frame), t.lifetimes.full_expression(ends_here=False):
            if (
                this is not None
                and (owner := match.scope.enclosing_class)
                and function.name == owner.name
            ):
                self._initialize_members(function, this, owner, scope)
            assert function.body is not None
            t.statements.block(function.body, scope)
        if isinstance(args, Arguments) and args.call:
            t.constness.noted[args.call] = self._result_qualities(match, frame)
        if isinstance(kind, ReferenceType):
            t.lifetimes.refer_to(place := t.places.pointee(frame.result))
            return place
        if isinstance(frame.result, Slot) and frame.result.value is None and kind in (VOID, AUTO):
            return NOTHING
        result = (isinstance(frame.result, Slot) and frame.result.value) or frame.result
        t.lifetimes.add_temporary(result)
        return result

    def bind_parameters(self, match: Match, args: Sequence[Value], scope: Scope) -> None:
        t, function = self._t, match.function
        copies = (isinstance(args, Arguments) and args.copies) or args
        for index, (node, kind) in enumerate(
            zip(function.parameters, match.parameters, strict=False)
        ):
            default = function.default_of(index) if index >= len(args) else None
            given = args if isinstance(kind, ReferenceType) else copies
            value = t.expressions.evaluate(default, match.scope) if default else given[index]
            name = name_in(declarator := node.field("declarator"))
            # As with g++ and clang, a parameter ends with the caller's full expression.
            scope.names[name] = t.objects.temporary(kind, [value], node, name)
            known = t.constness.declared(node, declarator, qualities_of(args, index), function)
            t.objects.refuse_lost_reference(known, value)
            scope.qualities[name] = known if match.is_certain else _without_const(known)
        for node in filter(is_pack, function.parameters):
            scope.names[name_in(node.field("declarator"))] = self._pack(node, args, match)
        if function.node.kind != "lambda_expression":
            is_const = function.is_const if match.is_certain else None
            scope.qualities["this"] = Qualities((is_const,), is_temporary=False)

    def _pack(self, node: Node, args: Sequence[Value], match: Match) -> InitList:
        rest = args[len(match.parameters) :]
        if not any(token.text in ("&", "&&") for token in node.tokens):
            rest = [
                self._t.objects.temporary(AUTO, [each], (node, n))
                if isinstance(each, Place | Scalar)
                else each
                for n, each in enumerate(rest)
            ]
        return InitList(tuple(rest), ())

    def _result_qualities(self, match: Match, frame: Frame) -> Qualities:
        function, node = match.function, match.function.node
        for each in function.declarator.children:
            node = each.children[0] if each.kind == "trailing_return_type" else node
        given = frame.result_qualities or UNKNOWN
        if node.field("type") is None:
            return Qualities((False, *given.consts[1:]), is_temporary=True)
        known = self._t.constness.made(node, node.field("declarator"), given, function)
        if isinstance(match.result, ReferenceType) and not known.reference:
            known = known._replace(is_temporary=None)
        return known if match.is_certain else UNKNOWN

    def _initialize_members(
        self, constructor: Function, this: Record, owner: ClassType, scope: Scope
    ) -> None:
        lists = (
            each for each in constructor.node.children if each.kind == "field_initializer_list"
        )
        given: dict[str, Callable[[], list[Value] | None]] = {}
        for initializer in (each for listed in lists for each in listed.children):
            name = initializer.children[0]
            entity = self._t.names.resolve(name, scope, self._t.templates.members(owner))
            key = entity.name if isinstance(entity, Field | ClassType) else name.text
            given[key] = partial(self._t.expressions.initializer, initializer.children[-1], scope)
        if owner.name in given:
            self._t.objects.construct_as(this, owner, given[owner.name]())
        else:
            self._t.objects.initialize_members(this, owner, given)


def _visible(found: Overloads, call: Node, args: Sequence[Value]) -> Overloads:
    """Those declared by then. A template's call also finds later ones by its arguments' classes."""
    earlier = [each for each in found.functions if not each.is_declared_after(call)]
    if len(earlier) in (0, len(found.functions)):
        return found
    kinds = (a.type.pointee if isinstance(a.type, PointerType) else a.type for a in args)
    outer = call if any(isinstance(k, ClassType | ApiType | EnumType) for k in kinds) else None
    while outer is not None and outer.kind not in ("template_declaration", "lambda_expression"):
        outer = outer.parent
    return found if outer else Overloads(found.name, earlier, found.explicit)


def _without_const(qualities: Qualities) -> Qualities:
    return qualities._replace(consts=())
