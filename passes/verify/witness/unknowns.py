"""What a launch can choose in a kernel, and what it has to meet."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp
from xdsl.ir import BlockArgument, Operation, OpResult, Region, SSAValue

from ascendir.dialects import aicore
from ascendir.dialects.aicore import LaunchValue
from ascendir.dialects.target import Space
from ascendir.passes.analysis.scalar.arithmetic import signs_asked
from ascendir.passes.analysis.scalar.polynomial import Atom, Kind, Poly, leaves_of
from ascendir.passes.analysis.tree import (
    Access,
    Block,
    Branch,
    CrossCoreOp,
    Flag,
    Group,
    KernelTree,
    Loop,
    QueueCall,
    Statement,
)
from ascendir.passes.verify.witness.formulas import has_formula
from ascendir.passes.worklist import reachable

BUFFER_BITS = 48
"""The n-th pointer argument is taken to be n, shifted by this much."""
_DIVISIONS = (
    arith.DivSIOp | arith.DivUIOp | arith.RemSIOp | arith.RemUIOp | arith.FloorDivSIOp
) | (arith.CeilDivSIOp | arith.CeilDivUIOp)
_SUMS = (arith.AddiOp | arith.SubiOp | arith.MuliOp | arith.SelectOp) | (
    arith.IndexCastOp | arith.ExtSIOp
)
_TESTS = arith.CmpiOp | arith.MinSIOp


class Check(NamedTuple):
    """A run stops at the op, or for a requirement that only warns goes on, if this is negative."""

    margin: Poly
    op: Operation
    conditions: tuple[Poly, ...]
    """Of the branches around it that the tree lacks. It applies if none is negative."""
    guards: tuple[Poly, ...]
    """Of those that the tree has."""


class Unknowns:
    def __init__(self, kernel: KernelTree) -> None:
        self.kernel = kernel
        self.statements = list(kernel.body.walk())
        self.statement_of = {s.op: s for s in self.statements if not isinstance(s, Group)}
        self.named: dict[str, Poly] = {}
        """The scalar arguments. An assumption may have put a formula in the place of one."""
        self.places: dict[LaunchValue, Poly] = {}
        self.value_of: dict[Atom, SSAValue] = {}
        """For each atom that stands for an argument or for the result of an op."""
        self.arguments: dict[Atom, str] = {}
        """The atoms of `named`, each with the name of an argument that rests on it."""
        self.definitions: dict[Atom, Poly] = {}
        """The pointers, and the further atoms for one of `places`."""
        self.formulas: dict[Atom, Operation] = {}
        """The values that polynomials do not express, but that a launch decides."""
        self._classify_inputs()
        stated = (each.claim for each in kernel.assumptions)
        self.inputs = leaves_of([*self.named.values(), *self.places.values(), *stated])
        for value, poly in kernel.values.items():
            if isinstance(value, OpResult) and (atom := poly.atom) and atom not in self.inputs:
                if atom.kind in (Kind.UNKNOWN, Kind.POINTER) and atom not in self.value_of:
                    self._classify(atom, value)
        self.checks: dict[Statement | Block, list[Check]] = {}
        """Those just before a statement, and at the end of a block."""
        self._place_checks(kernel.function.body, kernel.body, ())
        self._sources = self._find_sources()
        self.needed = self.behind(self._steering())
        """All that control, addresses and sync rest on. No other value is ever computed."""
        self.loaded_spaces = {
            _space(op.view)
            for atom in self.needed
            if isinstance(op := self._op(atom), aicore.LoadOp)
        }
        self.fixed = {
            each
            for each in self.statements
            if isinstance(each, Access) and not any(poly.depth for poly in _polys(each))
        }
        """The accesses that are the same in every iteration."""
        loops = [each for each in self.statements if isinstance(each, Loop)]
        self.counts = sorted({atom for loop in loops for atom in self.bounds_of(loop)})
        """The arguments that bound loops."""
        self.lengths = self.arguments_behind(self._lengths(), with_tests=False)
        """Those that size or place what is accessed."""

    def _classify_inputs(self) -> None:
        kernel = self.kernel
        self.places |= {each: kernel.values[each] for each in LaunchValue if each in kernel.values}
        for name, argument in aicore.named_arguments(kernel.function).items():
            poly = kernel.values[argument]
            if (atom := poly.atom) and atom in kernel.buffers:
                number = list(kernel.buffers).index(atom) + 1
                self.definitions[atom], self.value_of[atom] = (
                    Poly.of(number << BUFFER_BITS),
                    argument,
                )
            elif place := place_of(argument):
                self._add_place(place, poly)
            else:
                self.named[name] = poly
                for leaf in leaves_of([poly]):
                    if leaf == atom or leaf not in self.arguments:
                        self.arguments[leaf], self.value_of[leaf] = name, argument
        for op in kernel.function.walk():
            if isinstance(op, aicore.LaunchValueOp) and op.result in kernel.values:
                self._add_place(LaunchValue(op.which.data), kernel.values[op.result])

    def _add_place(self, place: LaunchValue, poly: Poly) -> None:
        if (first := self.places.setdefault(place, poly)) != poly and poly.atom:
            self.definitions[poly.atom] = first

    def _classify(self, atom: Atom, value: OpResult) -> None:
        self.value_of[atom] = value
        if isinstance(value.op, aicore.AllocateOp):
            self.definitions[atom] = self.kernel.values[value.op.address]
        elif has_formula(value.op):
            self.formulas[atom] = value.op

    def is_free(self, atom: Atom) -> bool:
        """Whether it is an input, or a value such as a load's that nothing here decides."""
        is_decided = atom in self.formulas or atom in self.definitions
        return atom in self.inputs or (atom in self.value_of and not is_decided)

    def is_loaded_once(self, atom: Atom) -> bool:
        """Whether it comes from a fixed place in GM, as a tiling's field does."""
        op = self._op(atom)
        if not isinstance(op, aicore.LoadOp):
            return False
        return _space(op.view) is Space.GM and self.statement_of.get(op) in self.fixed

    def _op(self, atom: Atom) -> object:
        return self.value_of[atom].owner if atom in self.value_of else None

    def _place_checks(self, region: Region, block: Block, guards: tuple[Poly, ...]) -> None:
        pending: list[Check] = []

        def visit(region: Region, conditions: tuple[Poly, ...]) -> None:
            for op in region.block.ops if region.blocks else ():
                if (margin := self._margin(op)) is not None and margin.interval()[0] < 0:
                    pending.append(Check(margin, op, conditions, guards))
                if statement := self.statement_of.get(op):
                    if pending:
                        self.checks[statement] = pending.copy()
                        pending.clear()
                    for inner, part in zip(op.regions, statement.blocks, strict=False):
                        own = part.statements[0].guards if part.statements else statement.guards
                        self._place_checks(inner, part, tuple(own))
                elif isinstance(op, scf.IfOp):
                    condition = self.kernel.values[op.cond]
                    visit(op.true_region, (*conditions, condition - 1))
                    visit(op.false_region, (*conditions, -condition))
                elif isinstance(op, aicore.SealedOp):
                    visit(op.body, conditions)

        visit(region, ())
        if pending:
            self.checks[block] = pending

    def _margin(self, op: Operation) -> Poly | None:
        values = self.kernel.values
        if isinstance(op, aicore.RequireOp):
            return values[op.limit] - values[op.value]
        if isinstance(op, _DIVISIONS):
            return -self.kernel.algebra.zero(values[op.rhs])
        if isinstance(op, scf.ForOp):
            # Polynomials take an unsigned bound not to wrap, so the launch has to see to that.
            bound = op.ub.owner.input if isinstance(op.ub.owner, arith.IndexCastOp) else op.ub
            return values[bound] if isinstance(bound.owner, arith.ExtUIOp) else None
        return None

    def _find_sources(self) -> dict[Atom, list[Poly]]:
        values = self.kernel.values
        sources = {atom: [poly] for atom, poly in self.definitions.items()}
        sources |= {a: [values[each] for each in op.operands] for a, op in self.formulas.items()}
        stored: dict[Space, list[Poly]] = {}
        for each in self.statements:
            if isinstance(each, Loop):
                sources |= {a: [first, then] for a, first, then in (*each.carried, *each.results)}
            elif isinstance(each, Branch):
                sources |= {atom: sides for atom, *sides in each.results}
            elif isinstance(each.op, aicore.StoreOp):
                stored.setdefault(_space(each.op.view), []).append(values[each.op.value])
        for atom in self.value_of:
            if isinstance(op := self._op(atom), aicore.LoadOp):
                sources[atom] = stored.get(_space(op.view), [])
        return sources

    def behind(self, polys: Iterable[Poly], *, with_tests: bool = True) -> set[Atom]:
        """The atoms that these are computed from, also by way of loops and stores."""

        def parents(atom: Atom) -> Iterator[Atom]:
            is_test = atom.kind in (Kind.NON_NEGATIVE, Kind.ZERO)
            sources = (atom.args if with_tests or not is_test else ()) or self._sources.get(
                atom, ()
            )
            return (each for poly in sources for each in poly.atoms)

        return set(reachable({atom: None for poly in polys for atom in poly.atoms}, parents))

    def arguments_behind(self, polys: Iterable[Poly], *, with_tests: bool = True) -> list[Atom]:
        return sorted(self.behind(polys, with_tests=with_tests) & self.arguments.keys())

    def bounds_of(self, loop: Loop) -> list[Atom]:
        return self.arguments_behind([loop.condition], with_tests=loop.header is not None)

    def _steering(self) -> Iterator[Poly]:
        for each in self.statements:
            if isinstance(each, Access):
                yield from _polys(each)
            elif isinstance(each, Branch | Loop):
                yield each.condition
            elif isinstance(each, Flag):
                yield each.id
            elif isinstance(each, QueueCall):
                yield from (each.state, each.slot)
            elif isinstance(each, CrossCoreOp):
                numbers = (self.kernel.values.get(operand) for operand in each.op.operands)
                yield from filter(None, numbers)
                yield from (*each.window.place, *each.window.sizes) if each.window else ()
        for checks in self.checks.values():
            yield from (poly for check in checks for poly in (check.margin, *check.conditions))

    def _lengths(self) -> Iterator[Poly]:
        for each in self.statements:
            for _, window, _ in each.touches if isinstance(each, Access) else ():
                yield from (*window.sizes, *window.strides)
        yield from self.definitions.values()
        for check in (check for checks in self.checks.values() for check in checks):
            if isinstance(check.op, aicore.RequireOp):
                yield check.margin


def may_be_negative(value: SSAValue) -> bool:
    """Whether its sign is tested, as a sentinel's is. Polynomials do not let a size wrap."""
    derived = list(reachable([value], _sums_of))
    tested = (v for v in derived if any(isinstance(u.operation, _TESTS) for u in v.uses))
    is_unsigned = any("u" in signs_asked(each) for each in derived)
    return not is_unsigned and any("s" in signs_asked(each) for each in tested)


def _sums_of(value: SSAValue) -> Iterator[SSAValue]:
    return (use.operation.results[0] for use in value.uses if isinstance(use.operation, _SUMS))


def place_of(argument: BlockArgument) -> LaunchValue | None:
    """What the launch binds it to, if anything."""
    function = argument.block.parent_op()
    assert isinstance(function, FuncOp)
    place = aicore.attributes_of_argument(function, argument.index).get(aicore.ARG_LAUNCH)
    text = place.data if isinstance(place, StringAttr) else ""
    return LaunchValue(text) if text in list(LaunchValue) else None


def _polys(access: Access) -> Iterator[Poly]:
    for _, window, _ in access.touches:
        yield from (*window.place, *window.shape, *window.strides, *window.sizes)


def _space(view: SSAValue) -> Space:
    assert isinstance(view.type, aicore.ViewType)
    return view.type.space
