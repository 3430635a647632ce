"""How often some statements have run by the time a core gets to a place, as a closed form.

A wait is often gated by a running count, as in `if (k >= 2) wait(FREE + k % 2)`. Where `k` numbers
the visits to such gates, their tally is a function of that number, whatever loops lie around them.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ascendir.passes.analysis.cores.launch import SymbolicLaunch
from ascendir.passes.analysis.cores.symbols import depends_on
from ascendir.passes.analysis.cores.team import Role
from ascendir.passes.analysis.scalar.polynomial import ONE, ZERO, Atom, Kind, Poly
from ascendir.passes.analysis.tree import Block, Branch, Group, Loop, Statement

Weights = Mapping[Statement, Poly]
_TESTS = Kind.NON_NEGATIVE, Kind.ZERO, Kind.MOD


class _Sum:
    """Adds up weights by the structure of the tree."""

    def __init__(self, role: Role, launch: SymbolicLaunch, weights: Weights) -> None:
        self._role, self._launch = role, launch
        self._holders = defaultdict[Block, dict[Statement, None]](dict)
        for each in weights:
            for holder in (each, *each.enclosing):
                self._holders[holder.block][holder] = None
        self._totals = dict(weights)

    def before(self, statement: Statement | None) -> Poly:
        """None stands for the kernel's end."""
        if statement is None:
            return self._of_block(self._role.kernel.body)
        count = ZERO
        for each in (statement, *statement.enclosing):
            earlier = (h for h in self._holders.get(each.block, ()) if h.index < each.index)
            count = sum(map(self._of_statement, earlier), count)
            if isinstance(loop := each.block.parent, Loop):
                count += self._of_earlier_iterations(loop)
                if loop.header and each.block is loop.body:
                    count += self._of_block(loop.header)
        return count

    def _of_block(self, block: Block) -> Poly:
        return sum(map(self._of_statement, self._holders.get(block, ())), ZERO)

    def _of_earlier_iterations(self, loop: Loop) -> Poly:
        each = sum(map(self._of_block, loop.blocks), ZERO)
        return self._launch.sums.before(each, self._launch.counter(loop.counter.depth))

    def _of_statement(self, statement: Statement) -> Poly:
        if statement not in self._totals:
            self._totals[statement] = self._of_compound(statement)
        return self._totals[statement]

    def _of_compound(self, statement: Statement) -> Poly:
        symbols, forms = self._launch.symbols, self._role.forms
        if isinstance(statement, Branch):
            then, otherwise = map(self._of_block, statement.blocks)
            return otherwise + symbols.only_if(forms[statement.condition], then - otherwise)
        if not isinstance(statement, Loop):
            return self._of_block(statement.blocks[0])
        count = self._of_earlier_iterations(statement)
        count += self._of_block(statement.header) if statement.header else ZERO
        counter = self._launch.counter(statement.counter.depth)
        return symbols.at(count, counter, forms.trips(statement))


class _Gate(NamedTuple):
    """A counted statement, or the branch that holds it and no other."""

    site: Statement
    member: Statement
    passes: Poly


class _Gated(NamedTuple):
    """Gates that all follow one rule."""

    gates: tuple[_Gate, ...]
    visits: _Sum
    first: Poly
    """The number of the first visit."""
    passed: Poly
    """As a function of the launch's `ordinal`."""


class Tally:
    def __init__(self, role: Role, launch: SymbolicLaunch, weights: Weights) -> None:
        """A weight is 1 where the statement counts, as for the ids that it may name."""
        self._role, self._launch, self.weights = role, launch, weights
        self.statements = frozenset(weights)
        nests = defaultdict[Loop, list[Statement]](list)
        for each in weights:
            for loop in each.block.loops[:1]:
                nests[loop].append(each)
        end = max((each.after.position for each in nests), default=0)
        # One count may run through all the loops. What follows the last is mostly a drain.
        self._gated = [*self._gated_among([e for e in weights if e.before.position < end])] or [
            found for each in nests.values() for found in self._gated_among(each)
        ]
        gated = {gate.member for each in self._gated for gate in each.gates}
        self._plain = _Sum(role, launch, {s: w for s, w in weights.items() if s not in gated})
        self._counts: dict[Statement | None, Poly] = {}

    @property
    def total(self) -> Poly:
        return self.before(None)

    def before(self, statement: Statement | None) -> Poly:
        if statement not in self._counts:
            count, launch = self._plain.before(statement), self._launch
            for gates, visits, first, passed in self._gated:
                count += launch.symbols.at(passed, launch.ordinal, first + visits.before(statement))
                count -= launch.symbols.at(passed, launch.ordinal, first)
                for site, member, _ in gates:
                    if statement and site.encloses(statement) and _follows(statement, member):
                        count += self.weights[member]
            self._counts[statement] = count
        return self._counts[statement]

    def _gated_among(self, members: list[Statement]) -> Iterator[_Gated]:
        """A gate whose test has been folded may still follow the rule of the others."""
        launch = self._launch
        every = [self._gate(each) for each in members]
        plain = [_Gate(each, each, self.weights[each]) for each in members]
        passable = [each for each in every if each.passes != ZERO]
        for gates in dict.fromkeys(map(tuple, (every, passable, plain))):
            visits = _Sum(self._role, launch, {each.site: ONE for each in gates})
            numbers = [visits.before(each.site) for each in gates]
            for gate, number in zip(gates, numbers, strict=True):
                for first in self._firsts(gate.passes, number) if gate.passes.depth else ():
                    rule = self._rule(gate.passes, number + first)
                    there = (launch.symbols.at(rule, launch.ordinal, n + first) for n in numbers)
                    tests = (each.passes for each in gates)
                    if not rule.depth and all(map(launch.are_equal, there, tests)):
                        yield _Gated(gates, visits, first, launch.sums.before(rule, launch.ordinal))
                        return

    def _firsts(self, passes: Poly, visits: Poly) -> list[Poly]:
        """What a count may have come to before. A remainder has lost a part of that."""
        tests = [each for each in passes.closure() if each.kind in _TESTS and each.depth]
        tests.sort(key=lambda each: each.kind is Kind.MOD)
        symbols, firsts = self._launch.symbols, {ZERO: None}
        for each in reversed(tests):
            rest = symbols.spread(each.args[0] - visits)
            if each.kind is Kind.MOD:
                rest = rest.split(lambda _, f, each=each: f % each.args[1].offset != 0)[0]
            firsts |= {} if rest.depth else {Poly(rest.terms, 0): None}
        return list(reversed(firsts))

    def _gate(self, member: Statement) -> _Gate:
        weight = self.weights[member]
        inner = next(
            e for e in (member, *member.enclosing) if not isinstance(e.block.parent, Group)
        )
        branch = inner.block.parent
        if not isinstance(branch, Branch) or sum(map(branch.encloses, self.weights)) > 1:
            return _Gate(member, member, weight)
        condition = self._role.forms[branch.condition]
        holds = condition if inner.block is branch.then else ONE - condition
        return _Gate(branch, member, self._launch.symbols.select(holds, weight, ZERO))

    def _rule(self, passes: Poly, number: Poly) -> Poly:
        """The same in terms of the visit's number, as far as that goes."""
        symbols, ordinal = self._launch.symbols, self._launch.ordinal
        restated: dict[Atom, Poly] = {}
        for atom in passes.closure():
            is_test = atom.kind in _TESTS and atom.depth
            is_open = is_test and not depends_on(number, atom)
            for scale in (1, -1, *_ratios(atom.args[0], number)) if is_open else ():
                rest = symbols.spread(atom.args[0] - number * scale)
                rest = symbols.mod(rest, atom.args[1].offset) if atom.kind is Kind.MOD else rest
                if not rest.depth and atom not in restated:
                    own = {atom.args[0]: ordinal.poly * scale + rest}
                    restated[atom] = symbols.rebuild(atom, lambda p, own=own: own.get(p, p))
        return symbols.replace(passes, restated)


def _ratios(multiple: Poly, number: Poly) -> list[int]:
    factors = dict(multiple.terms)
    return [factors[m] // f for m, f in number.terms[-1:] if m in factors and not factors[m] % f]


def _follows(statement: Statement, member: Statement) -> bool:
    """Within the member's own side of its gate."""
    side = next(e for e in (member, *member.enclosing) if not isinstance(e.block.parent, Group))
    return member.before.position < statement.before.position < side.block.points[-1].position
