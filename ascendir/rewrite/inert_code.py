"""Tells from its syntax alone that a piece of C++ does nothing, or nothing but sync."""

import re
from collections.abc import Iterator

from ascendir.frontend.parse.nodes import Node

_SYNC_CALLS = frozenset("SetFlag WaitFlag PipeBarrier set_flag wait_flag pipe_barrier".split())
_SCALAR = re.compile(r"u?int(8|16|32|64)_t|int|unsigned( int)?|bool|size_t|event_t|TEventID|auto")
_QUERIES = frozenset(
    "static_cast FetchEventID GetTPipePtr GetBlockIdx GetSubBlockIdx __is_aic __is_aiv".split()
)
_WRITES = ("assignment_expression", "update_expression")
_OPAQUE = ("lambda_expression", "new_expression", "delete_expression", "compound_statement")


def is_only_sync(statement: Node) -> bool:
    """A call of the API with idle arguments, or a macro's block of such calls and their ids."""
    match statement.kind, statement.children:
        case "expression_statement", []:
            return True
        case "expression_statement", [call] if call.kind == "call_expression":
            return _callee(call) in _SYNC_CALLS and all(map(_is_idle, call.children))
        case "compound_statement", children:
            return all(is_only_sync(each) or declared_scalar(each) for each in children)
        case "do_statement", _:
            is_once = statement["condition"].text in ("(0)", "(false)")
            return is_once and is_only_sync(statement["body"])
        case _:
            return False


def declared_scalar(node: Node) -> str | None:
    """The name, if this declares one plain number and does nothing else."""
    declarators = node.fields("declarator") if node.kind == "declaration" else []
    if len(declarators) != 1 or not _SCALAR.fullmatch(node["type"].text.rpartition("::")[2]):
        return None
    name = declarators[0].field("declarator") or declarators[0]
    is_plain = declarators[0].kind in ("identifier", "init_declarator")
    return name.text if is_plain and name.kind == "identifier" and _is_idle(node) else None


def assigned_name(node: Node) -> str | None:
    """The variable, if this is a statement that changes one and does nothing else."""
    is_statement = node.kind == "expression_statement" and len(node.children) == 1
    return _written(node.children[0]) if is_statement else None


def has_idle_header(statement: Node) -> bool:
    """Whether an `if` or a counting `for` changes nothing outside its body."""
    condition = statement.field("condition")
    if condition is None or not _is_idle(condition):
        return False
    if statement.kind == "if_statement":
        return condition.field("initializer") is None
    start, update = statement.field("initializer"), statement.field("update")
    counter = declared_scalar(start) if start else None
    return counter is not None and update is not None and _written(update) == counter


def names_in(node: Node) -> Iterator[str]:
    return (token.text for token in node.tokens if token.is_name)


def _written(expression: Node) -> str | None:
    if expression.kind not in _WRITES:
        return None
    target, *rest = expression.children
    return target.text if target.kind == "identifier" and all(map(_is_idle, rest)) else None


def _is_idle(node: Node) -> bool:
    for each in node.walk():
        if each.kind in (*_WRITES, *_OPAQUE):
            return False
        callee = _callee(each) if each.kind == "call_expression" else None
        if callee is not None and callee not in _QUERIES and not _SCALAR.fullmatch(callee):
            return False
    return True


def _callee(call: Node) -> str:
    words = re.findall(r"\w+", call["function"].text.partition("<")[0])
    return words[-1] if words else ""
