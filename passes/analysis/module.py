"""Analyzes each kernel of a lowered module."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from xdsl.dialects.func import CallOp, FuncOp
from xdsl.ir import Operation

from ascendir.dialects.location import callers_of, name_of, position_of
from ascendir.passes.analysis.composition import Composition, PipePairs
from ascendir.passes.analysis.conflicts import Conflicts
from ascendir.passes.analysis.extraction import SharedCall, extract
from ascendir.passes.analysis.happens_before import Dependences
from ascendir.passes.analysis.paths.attempts import Detail, Paths
from ascendir.passes.analysis.paths.graph import Graph
from ascendir.passes.analysis.paths.sites import Aliases
from ascendir.passes.analysis.scalar.polynomial import Atom
from ascendir.passes.analysis.tree import KernelTree, Statement
from ascendir.passes.diagnostics import Code, Finding, FindingsError, Note
from ascendir.passes.lowering import Lowered, Origin, chip_of
from ascendir.passes.lowering.calls import Callback


@dataclass(frozen=True, eq=False)
class Analysis:
    kernel: KernelTree
    graph: Graph
    conflicts: Dependences
    origins: dict[Operation, Origin]
    paths: Paths

    def refined(self) -> "Analysis":
        """With fewer impossible paths, at the price of a query to z3 at each fork."""
        paths, is_crowded = self.paths, self.graph.slices is not None
        return _analysis(paths, self.origins, is_refined=True, is_crowded=is_crowded)

    def again(self) -> "Analysis":
        """After sync was added to the tree. What is known of its scalars and overlaps stays."""
        paths = Paths(self.kernel, self.paths.aliases)
        return _analysis(paths, self.origins, is_crowded=self.graph.slices is not None)

    def in_slices(self) -> "Analysis":
        """As if it had too many paths for one graph."""
        return _analysis(self.paths, self.origins, is_crowded=True)

    def in_one_piece(self) -> "Analysis":
        """For what has to see all of the sync on each path, which no slice shows."""
        if self.graph.slices is None:
            return self
        with _shallow(self.kernel):
            graph = self.paths.any(self.paths.whole)
        return replace(self, graph=graph, conflicts=Conflicts(graph, self.paths.aliases))

    def origin(self, op: Operation) -> Origin:
        """A group of inlined ops stands for its call, which is a source op already."""
        return self.origins.get(op) or Origin(op, ())

    def name_of(self, statement: Statement) -> str:
        return name_of(self.origin(statement.op).op)

    def call_notes(self, statement: Statement) -> list[Note]:
        calls = self.origin(statement.op).calls
        callers = [(f"@{call.callee.string_value()}", position_of(call)) for call in calls]
        return [
            Note(f"in the call of {name} here", position)
            for name, position in reversed([*callers, *callers_of(statement.op)])
        ]


def analyze(
    lowered: Lowered,
    may_alias: Sequence[str] = (),
    *,
    inlines: bool = False,
    only_direct: PipePairs | None = None,
) -> list[Analysis]:
    """`inlines` says that the copies of a function need not share their sync.

    `only_direct` has the pairs of pipes that the compiler orders, if its sync is to be predicted.
    """
    return [
        _analysis(paths, lowered.origins, only_direct)
        for paths in _paths_of(lowered, may_alias, inlines=inlines)
    ]


def _analysis(
    paths: Paths,
    origins: dict[Operation, Origin],
    only_direct: PipePairs | None = None,
    *,
    is_refined: bool = False,
    is_crowded: bool = False,
) -> Analysis:
    """`is_crowded` says that the kernel is known to have too many paths for one graph."""
    paths.kernel.overlaps.forget_doubts()
    with _shallow(paths.kernel):
        detail = Detail.REFINED if is_refined else Detail.EXACT
        if not is_crowded and (graph := paths.exact(paths.whole, detail)):
            conflicts = Conflicts(graph, paths.aliases, is_for_compiler=only_direct is not None)
            return Analysis(paths.kernel, graph, conflicts, origins, paths)
        union = Composition(paths, only_direct, is_refined=is_refined).graph()
        return Analysis(paths.kernel, *union, origins, paths)


def graphs_of(
    lowered: Lowered, may_alias: Sequence[str] = (), *, inlines: bool = False
) -> Iterator[tuple[Graph, Aliases]]:
    """Each kernel's paths in one piece, with its pointers that may alias."""
    for paths in _paths_of(lowered, may_alias, inlines=inlines):
        with _shallow(paths.kernel):
            graph = paths.any(paths.whole)
        yield graph, paths.aliases


def fits_one_graph(lowered: Lowered) -> bool:
    """Whether its kernels can be proved without slices."""
    return all(
        each.exact(each.whole, Detail.EXACT) for each in _paths_of(lowered, (), inlines=False)
    )


def trees_of(lowered: Lowered, *, inlines: bool = False) -> list[KernelTree]:
    chip, origins = chip_of(lowered.module, None), lowered.origins
    shared_call = _shared_calls({} if inlines else origins)
    functions = [op for op in lowered.module.ops if isinstance(op, FuncOp)]
    return [extract(function, chip, origins.get, shared_call) for function in functions]


def _paths_of(lowered: Lowered, may_alias: Sequence[str], *, inlines: bool) -> list[Paths]:
    kernels = trees_of(lowered, inlines=inlines)
    groups = [group.split(":") for group in may_alias]
    _check_names(groups, kernels)
    return [Paths(kernel, _aliases(kernel, groups)) for kernel in kernels]


@contextmanager
def _shallow(kernel: KernelTree) -> Generator[None]:
    try:
        yield
    except RecursionError:
        message = f"@{kernel.function.sym_name.data} computes its conditions in too many steps"
        finding = Finding(Code.NOT_PROVED, message, position_of(kernel.function))
        raise FindingsError(finding) from None


def _shared_calls(origins: dict[Operation, Origin]) -> SharedCall:
    ways: defaultdict[str, set[tuple[Operation | None, tuple[CallOp, ...]]]] = defaultdict(set)
    for op, (_, calls) in origins.items():
        function = op.parent_op() if calls else None
        while function is not None and not isinstance(function, FuncOp):
            function = function.parent_op()
        for depth, call in enumerate(calls, 1):
            ways[call.callee.string_value()].add((function, calls[:depth]))

    def shared_call(op: Operation) -> Operation | None:
        calls = origins[op].calls if ways else ()
        for call in calls:
            if isinstance(call, Callback):
                return call.site
            if len(ways[call.callee.string_value()]) > 1:
                return call
        return None

    return shared_call


def _check_names(groups: list[list[str]], kernels: list[KernelTree]) -> None:
    known = {name: None for kernel in kernels for name in kernel.buffers.values()}
    for name in (name for group in groups for name in group):
        if name not in known:
            raise FindingsError(
                Finding(
                    Code.INVALID_INPUT,
                    f"--may-alias names '{name}', which is no pointer argument",
                    position_of(kernels[0].function) if kernels else None,
                    (Note(f"the pointer arguments are: {', '.join(known) or 'none'}"),),
                )
            )


def _aliases(kernel: KernelTree, groups: list[list[str]]) -> dict[Atom, Atom]:
    leaders = {pointer: pointer for pointer in kernel.buffers}
    for group in groups:
        joined = {leaders[pointer] for pointer, name in kernel.buffers.items() if name in group}
        leaders = {p: min(joined) if leader in joined else leader for p, leader in leaders.items()}
    return leaders
