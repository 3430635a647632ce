"""Holds a transfer against the routes in its row."""

from functools import wraps

from ascendir.dialects.ascendc import ApiOp
from ascendir.dialects.ascendc.routes import SAME, Route
from ascendir.dialects.target import Space
from ascendir.passes.diagnostics import Code
from ascendir.passes.lowering.ascendc.context import NO_STORAGE, Context, Rule


def _fault(context: Context, op: ApiOp) -> tuple[str, str] | None:
    dst, src, chip = context.tensor(op["dst"]), context.tensor(op["src"]), context.chip
    if NO_STORAGE in (dst.address, src.address):
        # Such a tensor has no position either, and its use is reported.
        return None
    routes = [c for c in op.ROW.constraints if isinstance(c, Route) and c.holds_on(chip)]
    way = f"from {src.space.upper()} to {dst.space.upper()} on {chip.name}"
    route = next((each for each in routes if each.leads(src.space, dst.space)), None)
    if route is None:
        ways = (f"{r.source} to {d}".upper() for r in routes for d in r.destinations.split())
        hint = f"in this form it leads from {', '.join(ways).replace(' TO ', ' to ')}"
        return f"cannot move data {way}", hint
    if route.takes(src.element, dst.element):
        return None
    same = f"one type of at most {route.widest} bytes on both sides"
    entries = (" from ".join(each.split(",")) for each in route.types.split())
    choices = ", ".join(same if each == SAME else each for each in entries)
    return f"cannot make {dst.element} of {src.element} {way}", f"there it takes {choices}"


def _is_message_to_cube(context: Context, op: ApiOp) -> bool:
    """Without a server, a vector core drops the call."""
    has_server = "regist_matmul_obj" in context.calls
    into_l1 = context.tensor(op["dst"]).space is Space.L1
    return has_server and into_l1 and not context.reaches(Space.L1)


def on_its_routes(rule: Rule) -> Rule:
    """A transfer that the chip lacks is an error, and the rule never sees it."""

    @wraps(rule)
    def checked(context: Context, op: ApiOp) -> None:
        if fault := _fault(context, op):
            context.fail(Code.BAD_OPERAND, *fault)
        elif _is_message_to_cube(context, op):
            problem = (
                "a vector core's copy into L1, a message to the Matmul server, is not modelled"
            )
            raise context.builder.unsupported(problem, "give the Matmul object the tensor in GM")
        else:
            rule(context, op)

    return checked
