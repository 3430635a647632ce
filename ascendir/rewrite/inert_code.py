"""Tells from its typed tree that a piece of C++ does nothing, or nothing but sync."""

from ascendir.frontend.parse.control import Control, control_of
from ascendir.frontend.parse.ctypes import ClassType, EnumType, IntType
from ascendir.frontend.parse.nodes import Node

_SYNC_CALLS = frozenset("SetFlag WaitFlag PipeBarrier set_flag wait_flag pipe_barrier".split())
_QUERIES = frozenset(
    "FetchEventID GetTPipePtr GetBlockIdx GetSubBlockIdx __is_aic __is_aiv".split()
)
_STEPS = ("++", "--", "x++", "x--")
_OPAQUE = ("lambda_expr", "cxx_new_expr", "cxx_delete_expr", "cxx_throw_expr", "stmt_expr")


def is_only_sync(statement: Node) -> bool:
    """A call of the API with idle arguments, or a macro's block of such calls and their ids."""
    match (node := statement.bare).kind:
        case "null_stmt":
            return True
        case "call_expr":
            return _api_name(node) in _SYNC_CALLS and all(map(_is_idle, node.operands))
        case "compound_stmt":
            return all(is_only_sync(each) or declared_scalar(each) for each in node.children)
        case "do_stmt":
            body, condition = node.operands
            return condition.constant == 0 and _is_idle(condition) and is_only_sync(body)
        case _:
            return False


def declared_scalar(statement: Node) -> Node | None:
    """The variable, if this declares one plain number and does nothing else."""
    variables = statement.children if statement.kind == "decl_stmt" else []
    if len(variables) != 1 or variables[0].kind != "var_decl":
        return None
    is_plain = isinstance(variables[0].type, IntType | EnumType)
    return variables[0] if is_plain and _is_idle(variables[0]) else None


def assigned_variable(statement: Node) -> Node | None:
    """The variable, if this changes one and does nothing else."""
    if not _is_write(statement.bare):
        return None
    target, *rest = statement.bare.operands
    is_plain = target.kind == "decl_ref_expr" and all(map(_is_idle, rest))
    return target.referenced if is_plain else None


def idle_guard(statement: Node) -> Control | None:
    """Its parts, if it is an `if` or a counting `for` that changes nothing outside its body."""
    parts = control_of(statement) if statement.kind in ("if_stmt", "for_stmt") else None
    if parts is None or parts.variable or not parts.condition or not _is_idle(parts.condition):
        return None
    if statement.kind == "if_stmt":
        return None if parts.start else parts
    counter = parts.start and declared_scalar(parts.start)
    return parts if counter and parts.step and assigned_variable(parts.step) is counter else None


def _is_write(node: Node) -> bool:
    if node.kind == "unary_operator":
        return node.operator in _STEPS
    is_assignment = node.kind == "binary_operator" and node.operator == "="
    return is_assignment or node.kind == "compound_assignment_operator"


def _is_idle(node: Node) -> bool:
    return not any(map(_may_act, node.walk()))


def _may_act(node: Node) -> bool:
    if node.kind == "call_expr":
        name, function = _api_name(node), node.referenced
        # Our headers wrap the arguments of the API in classes with such names.
        is_wrapper = function and function.kind == "constructor" and name.startswith("__")
        return not is_wrapper and name not in _QUERIES
    if node.kind == "init_list_expr":
        return isinstance(node.type, ClassType)  # It may have a destructor.
    # clang leaves the name of a function unresolved in a call that it could not compile.
    return node.kind in (*_OPAQUE, "overloaded_decl_ref") or _is_write(node)


def _api_name(call: Node) -> str:
    function = call.referenced
    return function.name if function and function.is_built_in else ""
