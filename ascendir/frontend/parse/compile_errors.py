"""Which of clang's errors concern the code that a kernel runs.

Host code never compiles here, since its headers are missing. So an error counts only once a kernel
reaches its block. clang drops what it cannot compile, and says nothing more of code that names an
invalid declaration. So such a name refuses each block that it is written in.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache

from ascendir.dialects.location import Position
from ascendir.frontend.parse.blame import Blame, without_arguments
from ascendir.frontend.parse.ctypes import ClassType
from ascendir.frontend.parse.lost_declarations import lost_names
from ascendir.frontend.parse.nodes import CLASSES, FUNCTIONS, Node
from ascendir.frontend.parse.tokens import scan
from ascendir.frontend.parse.tree import Diagnostic, Tree
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note

_INSTANCE = re.compile(
    r"in instantiation of (member function|function template specialization) '(.*)'"
)
_CLASS_INSTANCE = re.compile(
    r"in instantiation of (template class|member class|enumeration|static data member"
    r"|variable template specialization|default member initializer) "
)
_DEDUCING = re.compile(r"\bauto\)?[\s&*]+(?:[\w<>, ]+::)?(operator\(\)|operator[^\s(]+|\w+)\s*\(")
_ANY_FUNCTION = (*FUNCTIONS, "function_template")


class NotCompiled(FindingsError):
    errors: Sequence[Diagnostic] = ()
    """Those of clang's that it reports."""


@lru_cache(maxsize=1024)  # Each instance of a template has the same text.
def _words(text: str) -> set[str]:
    """Its names, but for those of members that follow an object."""
    pieces = [piece for kind, piece, _ in scan(text, "") if kind not in ("space", "newline")]
    return {
        w for before, w in zip(("", *pieces), pieces, strict=False) if before not in (".", "->")
    }


class CompileErrors:
    def __init__(
        self, tree: Tree, errors: Sequence[Diagnostic], missing_headers: Mapping[str, Position]
    ) -> None:
        errors = [each for each in errors if not _is_launch_in_macro(each, tree)]
        self._tree, self.all, self._blame = tree, errors, Blame(tree, errors, missing_headers)
        self._by_file: defaultdict[str, list[tuple[Position, Diagnostic]]] = defaultdict(list)
        for error in errors:
            for position in self._places(error):
                self._by_file[position.file].append((position, error))
        self._passed: set[Node | ClassType] = set()

    def _places(self, error: Diagnostic) -> Iterator[Position]:
        """Its own, and those that asked for the class, or the function of ours, that it is in."""
        yield (last := error.position)
        for message, position in error.notes:
            if message.startswith(("in instantiation of", "while substituting", "in evaluation")):
                if _INSTANCE.match(message) and not Tree.is_built_in(last.file):
                    return
                yield (last := position)

    def within(self, node: Node) -> list[Diagnostic]:
        return [e for at, e in self._by_file.get(node.position.file, ()) if node.contains(at)]

    def check_function(self, function: Node) -> None:
        """A syntax error may have moved any of its blocks."""
        if self.all and function not in self._passed:
            self.refuse(self._spoiling)
            self._check_overloads(function)
            body, errors = function.body, list(self._of_instance(self.within(function), function))
            # After a name that it does not know, clang cannot tell a `<` from a template's.
            lines = {error.position[:2] for error in errors if not error.is_syntax}
            if any(
                (error.is_syntax and error.position[:2] not in lines)
                or not (body and body.contains(error.position))
                for error in errors
            ):
                self.refuse(errors)
            self._passed.add(function)

    def _check_overloads(self, function: Node) -> None:
        """A method that clang could not read may have been the one that the call was meant for."""
        owner = function.owner
        if owner is None or owner.kind not in CLASSES or owner.is_built_in:
            return
        written = (owner.pattern and owner.pattern.definition) or owner
        if errors := self._outside_bodies(written):
            name, members = without_arguments(function.name), _members(written)
            namesakes = [each for each in members if without_arguments(each.name) == name]
            lost = lost_names(self._tree, members, errors, written)
            self.refuse(error for other, error in lost if other == name)
            self.refuse(e for e in errors if any(each.contains(e.position) for each in namesakes))

    def _of_layout(self, written: Node) -> list[Diagnostic]:
        """A macro that is not defined may stand for members, and clang skips what follows it."""
        errors = self._outside_bodies(written)
        lines = {error.position[:2] for error in errors if not error.is_syntax}
        is_lost = (e.position[:2] not in lines or "type specifier is" in e.message for e in errors)
        return errors if any(is_lost) else []

    def _outside_bodies(self, written: Node) -> list[Diagnostic]:
        """Those of a class that are in none of its functions' bodies or inner classes."""
        if not (errors := [each for each in self.within(written) if not _is_of_instance(each)]):
            return []
        members = _members(written)
        inner = [
            each if "class" in each.kind or each.kind in CLASSES else each.body for each in members
        ]
        return [e for e in errors if not any(each and each.contains(e.position) for each in inner)]

    @cached_property
    def _spoiling(self) -> list[Diagnostic]:
        """Those in an instance that stands for a type or a value, whichever code asked for it.

        clang reports each for the first user alone. Later ones silently get `int`, or are dropped.
        """
        return [error for error in self.all if any(map(self._is_shared, error.notes))]

    def _is_shared(self, note: tuple[str, Position]) -> bool:
        function = _INSTANCE.match(note[0])
        if function is None:
            return bool(_CLASS_INSTANCE.match(note[0]))
        return without_arguments(function[2]).rpartition("::")[2] in self._deducing

    @cached_property
    def _deducing(self) -> set[str]:
        """The names of the functions whose bodies may decide their result types."""
        texts = ("".join(self._tree.lines(file)) for file in self._by_file)
        return {name for text in texts for name in _DEDUCING.findall(text)}

    def check_block(self, block: Node, function: Node | None) -> None:
        """The blocks within it have their turn when they are reached."""
        if not self.all or block in self._passed or block.is_built_in:
            return
        here = [
            (at, e) for at, e in self._by_file.get(block.position.file, ()) if block.contains(at)
        ]
        named = self._suspects.keys() & _words(block.text) if self._suspects else set[str]()
        if here or named:
            inner = list(_inner_blocks(block))
            own = [e for at, e in here if not any(each.contains(at) for each in inner)]
            starts = block.position, *(each.end for each in inner)
            ends = *(each.position for each in inner), block.end
            named &= _words("\n".join(map(self._tree.text, starts, ends)))
            causes = (error for name in sorted(named) for error in self._suspects[name])
            self.refuse((*causes, *self._of_instance(own, function)))
        self._passed.add(block)

    def check_class(self, kind: ClassType) -> None:
        """An invalid method may have been the overload that a call was meant for."""
        if not self.all or kind in self._passed or kind.declaration.is_built_in:
            return
        declaration = kind.declaration
        if declaration.is_invalid or kind.size < 0:
            raise self.failure(declaration, f"the class {kind}")
        written = (declaration.pattern and declaration.pattern.definition) or declaration
        self.refuse(self._of_layout(written))
        if self.within(written) or self._suspects:
            self._add_suspects(self._suspects, written.children)
        self._passed.add(kind)

    def failure(self, node: Node, subject: str) -> FindingsError:
        """For what clang left invalid or incomplete."""
        named = sorted(self._suspects.keys() & _words(node.text))
        errors = [*self.within(node), *(e for name in named for e in self._suspects[name])]
        errors += [e for e in self.all if any(node.contains(at) for _, at in e.notes)]
        if errors:
            return self.refusal(errors)
        # An invalid member spoils a class without another word, wherever that is used.
        classes = [d for d in self._tree.declarations if "class" in d.kind or d.kind in CLASSES]
        of_classes = (
            e
            for each in classes
            for f in each.children
            if f.kind == "field_decl"
            for e in self.within(f)
        )
        if gaps := [f for f in self.findings(of_classes) if f.code is Code.UNSUPPORTED]:
            return NotCompiled(*gaps)
        notes = [Note(f"it may follow from: {e.message}", e.position) for e in self.all[:3]]
        message = f"{subject} could not be compiled"
        return NotCompiled(Finding(Code.UNSUPPORTED, message, node.position, tuple(notes)))

    def refuse(self, errors: Iterable[Diagnostic]) -> None:
        if errors := list(errors):
            raise self.refusal(errors)

    def refusal(self, errors: Sequence[Diagnostic]) -> NotCompiled:
        refusal = NotCompiled(*self.findings(errors))
        refusal.errors = errors
        return refusal

    @staticmethod
    def _of_instance(errors: Iterable[Diagnostic], function: Node | None) -> Iterator[Diagnostic]:
        """Without those that arose in another instance of the same template."""
        for error in errors:
            match = next(filter(None, (_INSTANCE.match(note) for note, _ in error.notes)), None)
            if match is None or function is None or Tree.is_built_in(error.position.file):
                yield error
            elif function.kind == "cxx_method" and function.pattern is None:
                yield error
            elif set(re.findall(r"\w+", match[2])) <= _instance_words(function):
                yield error

    @cached_property
    def _suspects(self) -> dict[str, list[Diagnostic]]:
        """The names of the invalid declarations, and of all that is built on them."""
        suspects: dict[str, list[Diagnostic]] = {}
        macros = [each for each in self._tree.macros if not each.is_built_in]
        for name, error in lost_names(self._tree, self._tree.declarations, self.all):
            suspects.setdefault(name, [error])
        self._add_suspects(suspects, self._tree.declarations)
        for _ in range(3 if suspects else 0):
            for macro in macros:
                if named := sorted(suspects.keys() & _words(macro.text)):
                    suspects.setdefault(macro.name, suspects[named[0]])
        return suspects

    def _add_suspects(self, suspects: dict[str, list[Diagnostic]], nodes: Iterable[Node]) -> None:
        for node in nodes:
            is_function = node.kind in _ANY_FUNCTION
            if node.kind == "enum_decl":
                self._add_suspects(suspects, node.children)
            if not node.name.isidentifier() or node.kind.endswith(("_ref", "_attr", "specifier")):
                continue
            errors = [e for e in self.within(node) if not _is_of_instance(e)]
            if errors and (is_function or node.kind.startswith("class") or node.kind in CLASSES):
                # What is wrong in a body or a member shows when that is used.
                parts = [node.body] if is_function else node.children if not node.is_invalid else []
                parts = [p for p in parts if p and not p.kind.endswith(("_ref", "specifier"))]
                errors = [e for e in errors if not any(p.contains(e.position) for p in parts)]
                errors += [] if is_function else self._of_layout(node)
            is_alias = node.kind in ("var_decl", "typedef_decl") or "alias" in node.kind
            if not errors and is_alias:
                errors = self._by_requester(node)
            if not errors and suspects and (is_alias or node.is_invalid):
                named = sorted(suspects.keys() & _words(node.text) - {node.name})
                errors = suspects[named[0]] if named else []
            if errors and node.kind not in ("constructor", "namespace_alias"):
                suspects.setdefault(node.name, errors)

    def _by_requester(self, node: Node) -> list[Diagnostic]:
        requests = self._requests.get(node.position.file, ())
        return [error for at, error in requests if node.contains(at)]

    @cached_property
    def _requests(self) -> dict[str, list[tuple[Position, Diagnostic]]]:
        """By file, each place that asked for an instance with an error."""
        found: dict[str, list[tuple[Position, Diagnostic]]] = {}
        for error in self.all:
            for message, at in error.notes:
                if message.startswith("in instantiation of"):
                    found.setdefault(at.file, []).append((at, error))
        return found

    def findings(self, errors: Iterable[Diagnostic]) -> list[Finding]:
        return self._blame.findings(errors)

    def below(self, node: Node, function: Node | None, seen: set[Node]) -> Iterator[Diagnostic]:
        """Those in code that could not be run, and in all that it calls."""
        pending = [(node, function)] if self.all else []
        while pending:
            node, function = pending.pop()
            if node not in seen and not node.is_built_in:
                seen.add(node)
                yield from self._of_instance(self.within(node), function)
                yield from self.named(node)
                calls = (each.referenced for each in node.walk() if each.kind == "call_expr")
                called = (each.definition for each in calls if each and each.kind in FUNCTIONS)
                pending += reversed([(each, each) for each in called if each])

    def named(self, node: Node) -> Iterator[Diagnostic]:
        """Those of the invalid declarations that it names. clang drops the calls into a class."""
        for name in sorted(_words(node.text) & {*self._suspects, *self._of_broken_classes}):
            yield from (*self._suspects.get(name, ()), *self._of_broken_classes.get(name, ()))

    @cached_property
    def _of_broken_classes(self) -> dict[str, list[Diagnostic]]:
        """Those in all the code of each class that has an invalid field, by its name."""
        found: dict[str, list[Diagnostic]] = {}
        for each in self._tree.declarations:
            errors = self.within(each)
            if errors and (each.kind.startswith("class") or each.kind in CLASSES):
                fields = (member for member in each.children if member.kind == "field_decl")
                if each.is_invalid or any(map(self.within, fields)):
                    found.setdefault(each.name, []).extend(errors)
            elif errors and each.owner and each.owner.name in found:
                found[each.owner.name] += errors
        return found


def _is_launch_in_macro(error: Diagnostic, tree: Tree) -> bool:
    """It stands where the macro is used, as do the kernels that the same macro defines."""
    macros = [at for message, at in error.notes if message.startswith("expanded from macro")]
    return any("<<<" in "".join(tree.lines(at.file)[at.line - 1 : at.line]) for at in macros[-1:])


def _members(written: Node) -> list[Node]:
    return [m for m in written.children if not m.kind.endswith(("_ref", "_attr", "specifier"))]


def _is_of_instance(error: Diagnostic) -> bool:
    return any(message.startswith("in instantiation of") for message, _ in error.notes)


def _instance_words(function: Node) -> set[str]:
    return set(
        re.findall(r"\w+", f"{function.qualified_name} {function.printed.partition('{')[0]}")
    )


def _inner_blocks(node: Node) -> Iterator[Node]:
    for child in node.children:
        if child.kind == "compound_stmt" and child.spelled_at == child.position:
            yield child
        elif not child.is_expression:
            yield from _inner_blocks(child)
