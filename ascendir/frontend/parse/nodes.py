"""clang's typed syntax tree, read lazily. Templates in it are instantiated, and names resolved."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from ascendir.dialects.location import Position
from ascendir.frontend.parse import libclang
from ascendir.frontend.parse.ctypes import ArrayType, CType, PointerType
from ascendir.frontend.parse.libclang import CURSOR_KINDS, Cursor, lib

if TYPE_CHECKING:
    from ascendir.frontend.parse.tree import Tree

FUNCTIONS = ("function_decl", "cxx_method", "constructor", "destructor", "conversion_function")
CLASSES = ("struct_decl", "class_decl", "union_decl")
_ARRAY_INITIALIZERS = ("init_list_expr", "string_literal", "call_expr")
_UNARY = ("", "x++", "x--", "++", "--", "&", "*", "+", "-", "~", "!", "real", "imag", "+", "await")
_INLINE = re.compile(r"\b(inline|constexpr|always_inline)\b")
_EXPRESSIONS, _STATEMENTS = range(100, 200), range(200, 350)
_TYPE_ARGUMENT, _INTEGER_ARGUMENT, _PACK = 1, 4, 8


class Node:
    """There is one object for each node, so it compares and hashes by identity.

    `kind` is libclang's name for it, such as `if_stmt`. An `unexposed_expr` with one operand is an
    implicit conversion, or marks a temporary.
    """

    def __init__(self, cursor: Cursor, tree: Tree, parent: Node | None) -> None:
        self.cursor, self.tree, self.parent = cursor, tree, parent
        self.kind = CURSOR_KINDS.get(cursor._kind_id, "unexposed")
        self.is_expression = cursor._kind_id in _EXPRESSIONS

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name} at {self.position}>"

    @cached_property
    def children(self) -> list[Node]:
        return [self.tree.node(each, self) for each in libclang.children(self.cursor)]

    @cached_property
    def operands(self) -> list[Node]:
        """Its expressions, statements and variables, without the names of types among them."""
        return [
            each
            for each in self.children
            if each.is_expression
            or each.cursor._kind_id in _STATEMENTS
            or each.kind in ("var_decl", "unexposed_decl")
        ]

    def walk(self) -> Iterator[Node]:
        pending: list[Node] = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children)

    @cached_property
    def name(self) -> str:
        return libclang.text(lib.clang_getCursorSpelling(self.cursor))

    @cached_property
    def type(self) -> CType:
        """What is computed from a parameter such as `int a[4]` may seem to be an array too."""
        kind = self.tree.types.of(lib.clang_getCursorType(self.cursor))
        if isinstance(kind, ArrayType) and self.kind in ("parm_decl", "var_decl"):
            given = self.initializer
            is_array = given is None or given.bare.kind in _ARRAY_INITIALIZERS
            return kind if is_array and self.kind == "var_decl" else PointerType(kind.element)
        return kind

    @cached_property
    def variable_array_element(self) -> CType | None:
        """Of a variable such as `int a[n]`, whose length is its operand."""
        kind = lib.clang_getCanonicalType(lib.clang_getCursorType(self.cursor))
        is_variable = libclang.TYPE_KINDS.get(kind._kind_id) == "variablearray"
        return self.tree.types.of(lib.clang_getArrayElementType(kind)) if is_variable else None

    @cached_property
    def referenced(self) -> Node | None:
        """The declaration that a name or a call stands for."""
        return self.tree.declaration(lib.clang_getCursorReferenced(self.cursor))

    @cached_property
    def constant(self) -> int | float | str | None:
        """As clang folds it, without its side effects. An unsigned value may come out negative."""
        return libclang.evaluate(self.cursor)

    # Where it stands. All that a macro makes stands where the macro is used.

    @cached_property
    def _start(self) -> libclang.Location:
        return lib.clang_getRangeStart(lib.clang_getCursorExtent(self.cursor))

    @cached_property
    def position(self) -> Position:
        return self.tree.position(self._start)

    @cached_property
    def end(self) -> Position:
        """Just past its last token. An expression's statement goes on to a semicolon."""
        return self.tree.position(lib.clang_getRangeEnd(lib.clang_getCursorExtent(self.cursor)))

    @cached_property
    def spelled_at(self) -> Position:
        """Where its first token is written, which may be in a macro's definition."""
        return self.tree.position(self._start, as_spelled=True)

    @cached_property
    def ends_in_macro_argument(self) -> bool:
        """Then `end` is where the use of that macro begins."""
        end = lib.clang_getRangeEnd(lib.clang_getCursorExtent(self.cursor))
        return self.tree.position(end, as_spelled=True) != self.end

    @cached_property
    def name_location(self) -> int:
        """Tells tokens apart within one use of a macro too."""
        return lib.clang_getCursorLocation(self.cursor).int_data

    def contains(self, position: Position) -> bool:
        return position.file == self.position.file and self.position <= position <= self.end

    def starts_with(self, other: Node) -> bool:
        return self._start.int_data == other._start.int_data

    @property
    def text(self) -> str:
        return self.tree.text(self.position, self.end)

    @cached_property
    def is_built_in(self) -> bool:
        return self.tree.is_built_in(self.position.file)

    # Expressions.

    @cached_property
    def operator(self) -> str:
        """A postfix one is written `x++`."""
        if self.kind == "unary_operator":
            return _UNARY[int(lib.clang_getCursorUnaryOperatorKind(self.cursor))]
        return self.name

    @cached_property
    def arguments(self) -> list[Node]:
        """Of a call, with an empty node for each default. An operator's has its object."""
        count = lib.clang_Cursor_getNumArguments(self.cursor)
        cursors = (lib.clang_Cursor_getArgument(self.cursor, n) for n in range(count))
        return [self.tree.node(each, self) for each in cursors]

    @cached_property
    def bare(self) -> Node:
        """Without parentheses and implicit conversions."""
        is_wrapper = self.kind in ("paren_expr", "unexposed_expr") and len(self.operands) == 1
        return self.operands[0].bare if is_wrapper else self

    # Declarations.

    @cached_property
    def owner(self) -> Node | None:
        """The class, function or namespace that it is a member of."""
        return self.tree.declaration(lib.clang_getCursorSemanticParent(self.cursor))

    @cached_property
    def definition(self) -> Node | None:
        return self.tree.declaration(lib.clang_getCursorDefinition(self.cursor))

    @cached_property
    def pattern(self) -> Node | None:
        """The template, or the member of one, that it is an instance of."""
        return self.tree.declaration(lib.clang_getSpecializedCursorTemplate(self.cursor))

    @cached_property
    def symbol(self) -> str:
        """What names it in every translation unit."""
        return libclang.text(lib.clang_getCursorUSR(self.cursor))

    @property
    def is_invalid(self) -> bool:
        return bool(lib.clang_isInvalidDeclaration(self.cursor))

    @cached_property
    def is_const(self) -> bool:
        kind = lib.clang_getCanonicalType(lib.clang_getCursorType(self.cursor))
        return bool(lib.clang_isConstQualifiedType(kind))

    @cached_property
    def address_space(self) -> int:
        return lib.clang_getAddressSpace(
            lib.clang_getCanonicalType(lib.clang_getCursorType(self.cursor))
        )

    @cached_property
    def is_static(self) -> bool:
        """Of a variable, that it is not on the stack. Of a method, that it takes no object."""
        if self.kind in FUNCTIONS:
            return bool(lib.clang_CXXMethod_isStatic(self.cursor))
        return lib.clang_Cursor_hasVarDeclGlobalStorage(self.cursor) == 1

    @cached_property
    def marks(self) -> frozenset[str]:
        """What `__global__` and its kin say, which our header turns into annotations."""
        has_any = lib.clang_Cursor_hasAttrs(self.cursor) or self.kind == "function_template"
        attributes = self.children if has_any else ()
        return frozenset(each.name for each in attributes if each.kind == "annotate_attr")

    @cached_property
    def printed(self) -> str:
        """The declaration as clang would write it, with macros expanded."""
        return libclang.text(lib.clang_getCursorPrettyPrinted(self.cursor, None))

    @cached_property
    def initializer(self) -> Node | None:
        """Of a variable or a field, or a parameter's default."""
        if self.kind == "field_decl":
            # An array's length and a template's argument are expressions among its children too.
            has_one = self.operands and re.search(rf"\b{self.name}\b[^<>]*[={{]", self.printed)
            return self.operands[-1] if has_one else None
        cursor = lib.clang_Cursor_getVarDeclInitializer(self.cursor)
        return None if libclang.is_null(cursor) else self.tree.node(cursor, self)

    # Functions.

    @property
    def parameters(self) -> list[Node]:
        return self.arguments

    @cached_property
    def result_type(self) -> CType:
        return self.tree.types.of(lib.clang_getCursorResultType(self.cursor))

    @cached_property
    def body(self) -> Node | None:
        last = self.children[-1:]
        return last[0] if last and last[0].kind == "compound_stmt" else None

    @cached_property
    def has_pattern_body(self) -> bool:
        return self.pattern is not None and self.pattern.definition is not None

    @cached_property
    def takes_object(self) -> bool:
        return self.kind in FUNCTIONS[1:] and not self.is_static

    @cached_property
    def is_inline(self) -> bool:
        """By a keyword, on which the vendor states its rule. A body in the class is not enough."""
        around = self.tree.declaration(lib.clang_getCursorLexicalParent(self.cursor))
        is_in_class = around and around.kind in CLASSES and not around.name.startswith("(lambda")
        if not is_in_class and lib.clang_Cursor_isFunctionInlined(self.cursor):
            return True
        forms = filter(None, (self, self.pattern and self.pattern.definition))
        return any(_INLINE.search(each.printed.partition("{")[0]) for each in forms)

    @cached_property
    def is_defaulted(self) -> bool:
        """Whether the compiler supplies this constructor, assignment or destructor."""
        return bool(lib.clang_CXXMethod_isDefaulted((self.definition or self).cursor))

    @cached_property
    def is_deleted(self) -> bool:
        return bool(lib.clang_CXXMethod_isDeleted(self.cursor))

    @cached_property
    def is_constexpr(self) -> bool:
        return "constexpr " in self.printed.partition("(")[0]

    @cached_property
    def is_inherited(self) -> bool:
        """Of a constructor. clang names one that a `using` brings in after the base."""
        return self.owner is not None and self.name.partition("<")[0] != self.owner.name

    @cached_property
    def has_constructor_template(self) -> bool:
        """Of a class."""
        written = (self.pattern and self.pattern.definition) or self
        templates = (each for each in written.children if each.kind == "function_template")
        return any(each.name.partition("<")[0] == self.name for each in templates)

    @cached_property
    def is_virtual(self) -> bool:
        return bool(lib.clang_CXXMethod_isVirtual(self.cursor))

    @cached_property
    def special(self) -> str:
        """Which special member function it is, if any."""
        tests = {
            "default constructor": lib.clang_CXXConstructor_isDefaultConstructor,
            "copy constructor": lib.clang_CXXConstructor_isCopyConstructor,
            "move constructor": lib.clang_CXXConstructor_isMoveConstructor,
            "copy assignment": lib.clang_CXXMethod_isCopyAssignmentOperator,
            "move assignment": lib.clang_CXXMethod_isMoveAssignmentOperator,
        }
        return next((name for name, test in tests.items() if test(self.cursor)), "")

    @cached_property
    def template_arguments(self) -> tuple[CType | int | None, ...]:
        """Up to its first pack. None stands for an object or a template."""
        cursor = libclang.as_function(self.cursor) if self.kind in FUNCTIONS else self.cursor
        found: list[CType | int | None] = []
        for index in range(lib.clang_Cursor_getNumTemplateArguments(cursor)):
            kind = lib.clang_Cursor_getTemplateArgumentKind(cursor, index)
            if kind == _PACK:
                break
            if kind == _TYPE_ARGUMENT:
                argument = lib.clang_Cursor_getTemplateArgumentType(cursor, index)
                found.append(self.tree.types.of(argument))
            elif kind == _INTEGER_ARGUMENT:
                found.append(lib.clang_Cursor_getTemplateArgumentValue(cursor, index))
            else:
                found.append(None)
        return tuple(found)

    @cached_property
    def qualified_name(self) -> str:
        """With the template arguments of its classes, and its own."""
        owner, name = self.owner, libclang.text(lib.clang_getCursorDisplayName(self.cursor))
        name = self.name + (name[len(self.name) :].partition("(")[0] if self.pattern else "")
        if owner is None or owner.kind == "translation_unit":
            return name
        if owner.kind == "linkage_spec" or not owner.name:
            return owner.qualified_name.removesuffix("::") + f"::{name}"
        return f"{owner.qualified_name}::{name}"
