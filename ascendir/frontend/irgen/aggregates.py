"""Which of the initializers in braces is for which member or element.

libclang shows a list as it is written, so omitted braces and designators are resolved here.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ascendir.frontend.irgen.values import Place
from ascendir.frontend.parse.ctypes import ApiType, ArrayType, ClassType, CType, Field
from ascendir.frontend.parse.nodes import Node
from ascendir.frontend.parse.syntax import designators_of, is_aggregate

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


def initialize_aggregate(t: Translator, place: Place, braces: Node, name: str) -> None:
    kind, items = place.type, list(braces.operands)
    if len(items) == 1 and t.objects.is_a(items[0].type, kind):
        t.construction.initialize(place, items[0], name)
    elif not items and not is_aggregate(kind):
        t.construction.default(place, name, zeroes=True)
    elif isinstance(kind, ClassType) and not is_aggregate(kind):
        constructor = _constructor_for(t, kind, items)
        defaults = [None] * (len(constructor.parameters) - len(items))
        t.construction.run(constructor, place, [*items, *defaults])
    elif isinstance(kind, ApiType):
        t.places.store(place, t.api.construct(kind, list(map(t.expressions.evaluate, items)), name))
    elif not is_aggregate(kind):
        t.construction.initialize(place, items[0], name)
    else:
        _take_parts(t, items, name, place)
        if items:
            problem = f"{kind} has no member for one of these initializers"
            raise t.emitter.unsupported(problem, "list them in their order")


def _constructor_for(t: Translator, kind: ClassType, items: list[Node]) -> Node:
    """Nested braces come without clang's choice, so it has to be the only one that can fit."""
    fitting = [
        each
        for each in kind.methods
        if each.kind == "constructor"
        and each.special not in ("copy constructor", "move constructor")
        and len(each.parameters) >= len(items)
        and all("=" in parameter.printed for parameter in each.parameters[len(items) :])
    ]
    if len(fitting) != 1 or kind.declaration.has_constructor_template:
        problem = f"which constructor of {kind} these inner braces call cannot be told"
        raise t.emitter.unsupported(problem, f"write {kind}(...)")
    return fitting[0]


def _take_parts(t: Translator, items: list[Node], name: str, place: Place) -> None:
    """Initializes an aggregate from the front of `items`, which it takes off the list."""
    kind = place.type
    if isinstance(kind, ArrayType):
        for index in t.objects.indices(kind):
            _take(t, items, None, f"{name}{index.value}", t.places.element(place, index))
        return
    assert isinstance(kind, ClassType)
    given: dict[Field | CType, Callable[[Place], None]] = {}
    if any(map(designators_of, items)):
        while items:
            item = items.pop(0)
            designators = designators_of(item)
            if len(designators) != 1 or designators[0].referenced is None:
                raise t.emitter.unsupported(
                    "these designators are not modelled", "name each member"
                )
            field = t.objects.field(designators[0].referenced)
            given[field] = partial(t.construction.member, field, item.operands[-1], field.name)
    elif items:
        for part in (*kind.bases, *kind.fields[: 1 if kind.is_union else None]):
            field = part if isinstance(part, Field) else None
            given[part] = partial(_take, t, items, field, field.name if field else "", holder=place)
    t.construction.members(place, given)


def _take(
    t: Translator,
    items: list[Node],
    field: Field | None,
    name: str,
    place: Place,
    holder: Place | None = None,
) -> None:
    """Initializes one part. An aggregate may omit its braces."""
    if not items and field and holder and field.node.initializer:
        with t.calls.as_member_of(holder):
            t.construction.member(field, field.node.initializer, name, place)
    elif not items:
        t.construction.default(place, name, zeroes=True)
    elif (
        is_aggregate(place.type)
        and items[0].kind not in ("init_list_expr", "string_literal")
        and not t.objects.is_a(items[0].type, place.type)
    ):
        _take_parts(t, items, name, place)
    else:
        t.construction.member(field, items.pop(0), name, place)
