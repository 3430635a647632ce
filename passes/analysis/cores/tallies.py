"""How often some statements have run by the time a core gets to a place, as a closed form."""

from collections import defaultdict
from collections.abc import Mapping

from ascendir.passes.analysis.cores.launch import SymbolicLaunch
from ascendir.passes.analysis.cores.team import Role
from ascendir.passes.analysis.scalar.polynomial import ZERO, Poly
from ascendir.passes.analysis.tree import Block, Branch, Loop, Statement


class Tally:
    def __init__(
        self, role: Role, launch: SymbolicLaunch, weights: Mapping[Statement, Poly]
    ) -> None:
        """A weight is 1 where the statement counts, as for the ids that it may name."""
        self._role, self._launch, self.weights = role, launch, weights
        self.statements = frozenset(weights)
        self._holders = defaultdict[Block, dict[Statement, None]](dict)
        for each in weights:
            for holder in (each, *each.enclosing):
                self._holders[holder.block][holder] = None
        self._totals: dict[Statement, Poly] = {}

    @property
    def total(self) -> Poly:
        return self._of_block(self._role.kernel.body)

    def before(self, statement: Statement) -> Poly:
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
            self._totals[statement] = self.weights.get(statement) or self._of_compound(statement)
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
