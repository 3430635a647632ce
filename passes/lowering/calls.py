"""Which functions call which, and so which of them are kernels."""

from collections.abc import Iterator

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Block, Operation

from ascendir.passes.diagnostics import FindingsError
from ascendir.passes.lowering.errors import unsupported

MAX_CALL_DEPTH = 128
"""Of calls and the regions around them. Every pass recurses over these once they are inlined."""
MAX_INLINED_OPS = 1_000_000


def nested_ops(op: Operation) -> list[Operation]:
    """The ops inside `op` in program order. `walk` pays for a generator per op."""
    found: list[Operation] = []

    def visit(block: Block) -> None:
        for inner in block.ops:
            found.append(inner)
            for region in inner.regions:
                for child in region.blocks:
                    visit(child)

    for region in op.regions:
        for block in region.blocks:
            visit(block)
    return found


class Callback(CallOp):
    """A call that a library op makes. It stands in no block, and takes its op's place."""

    site: Operation

    def parent_op(self) -> Operation | None:
        return self.site.parent_op()


def _callbacks(op: Operation) -> dict[str, CallOp]:
    """An op's class names in `CALLBACKS` the attributes that hold such functions."""
    calls: dict[str, CallOp] = {}
    for key in getattr(op, "CALLBACKS", ()):
        if isinstance(symbol := op.attributes.get(key), SymbolRefAttr):
            call = calls[key] = Callback(symbol, [], [])
            call.site, call.location = op, op.location
    return calls


def _depth_of(op: Operation | None) -> int:
    """How many regions of its function surround it, the body included."""
    depth = 0
    while op is not None and not isinstance(op, FuncOp):
        op, depth = op.parent_op(), depth + 1
    return depth


def _too_deep(call: CallOp) -> FindingsError:
    problem = f"calls and the regions around them nest more than {MAX_CALL_DEPTH} deep"
    return unsupported(call, problem, "flatten them")


def _functions(module: ModuleOp) -> Iterator[FuncOp]:
    for op in module.ops:
        if isinstance(op, ModuleOp):
            yield from _functions(op)
        elif not isinstance(op, FuncOp):
            raise unsupported(op, f"'{op.name}' stands outside a function", "move it into a kernel")
        elif not op.is_declaration:
            yield op


class CallGraph:
    """Refuses recursion and calls to functions without a body, since every call is inlined."""

    def __init__(self, module: ModuleOp) -> None:
        self._ops = {function: nested_ops(function) for function in _functions(module)}
        self._named: dict[str, list[FuncOp]] = {}
        for function in self._ops:
            self._named.setdefault(function.sym_name.data, []).append(function)
        self.callees: dict[CallOp, FuncOp] = {}
        self.callbacks = {
            op: calls for ops in self._ops.values() for op in ops if (calls := _callbacks(op))
        }
        self._reached: dict[FuncOp, dict[FuncOp, None]] = {}
        self._inlined: dict[FuncOp, tuple[int, int]] = {}
        """The ops of each function and their depth, with its calls inlined."""
        for function in self._ops:
            self._visit(function, ())
        called = set(self.callees.values())
        self.kernels = [function for function in self._ops if function not in called]

    def resolve(self, name: str, user: Operation) -> FuncOp | None:
        """The nearest function of that name with a body, or the only one in another module."""
        candidates = self._named.get(name, [])
        scope = user.parent_op()
        while scope is not None:
            for function in candidates:
                if function.parent_op() is scope:
                    return function
            scope = scope.parent_op()
        return candidates[0] if len(candidates) == 1 else None

    def calls_in(self, function: FuncOp) -> Iterator[CallOp]:
        for op in self._ops[function]:
            if isinstance(op, CallOp):
                yield op
            elif op in self.callbacks:
                yield from self.callbacks[op].values()

    def reachable_ops(self, function: FuncOp) -> list[Operation]:
        """The ops of a function and of all that it calls, each once."""
        return [op for reached in self._reached[function] for op in self._ops[reached]]

    def _visit(self, function: FuncOp, callers: tuple[FuncOp, ...]) -> dict[FuncOp, None]:
        if function in self._reached:
            return self._reached[function]
        if len(function.body.blocks) != 1:
            raise unsupported(
                function, "the function has several blocks", "write control flow with scf ops"
            )
        reached = {function: None}
        active = (*callers, function)
        for call in self.calls_in(function):
            name = (call.callee.root_reference, *call.callee.nested_references)[-1].data
            callee = self.resolve(name, call)
            if callee is None:
                raise unsupported(
                    call,
                    f"@{name} has no body, so what it touches is unknown",
                    "define the function in this module",
                )
            if callee in active:
                cycle = [*active[active.index(callee) :], callee]
                path = " -> ".join(f"@{member.sym_name.data}" for member in cycle)
                raise unsupported(
                    call, f"a recursive call cannot be inlined: {path}", "write it as a loop"
                )
            if len(active) > MAX_CALL_DEPTH:
                raise _too_deep(call)
            self.callees[call] = callee
            reached |= self._visit(callee, active)
        self._reached[function] = reached
        self._measure(function)
        return reached

    def _measure(self, function: FuncOp) -> None:
        ops = self._ops[function]
        size, depth = len(ops), max((_depth_of(op) for op in ops if op.regions), default=0)
        for call in self.calls_in(function):
            inner_size, inner_depth = self._inlined[self.callees[call]]
            size += inner_size
            depth = max(depth, at_call := _depth_of(call) + inner_depth)
            if at_call > MAX_CALL_DEPTH:
                raise _too_deep(call)
            if size > MAX_INLINED_OPS:
                problem = f"inlining this call gives more than {MAX_INLINED_OPS:,} ops"
                raise unsupported(call, problem, "write repeated calls as a loop")
        self._inlined[function] = size, depth
