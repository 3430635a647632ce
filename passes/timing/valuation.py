"""Partial evaluation of a kernel's scalars: the numbers that are known at one point of a walk."""

from collections import defaultdict

from ascendir.passes.analysis.scalar.polynomial import Atom, Kind, Poly

_BUFFER_BITS = 48


class Valuation:
    """None stands for a value that the launch or the data decides."""

    def __init__(self) -> None:
        self._known = defaultdict[int, dict[Atom, int]](dict)
        self._unknown = defaultdict[int, set[Atom]](set)

    def assign(self, atom: Atom, value: int | None) -> None:
        if value is not None:
            self._known[atom.depth][atom] = value
            self._unknown.clear()

    def forget(self, depth: int) -> None:
        """What was computed within the loop at this depth."""
        for table in (self._known, self._unknown):
            for level in [level for level in table if level >= depth]:
                del table[level]

    def of(self, poly: Poly) -> int | None:
        total = poly.offset
        for monomial, product in poly.terms:
            is_known = True
            for atom in monomial:
                if (value := self._of_atom(atom)) is None:
                    is_known = False
                else:
                    product *= value
            if product and not is_known:
                return None
            total += product
        return total

    def _of_atom(self, atom: Atom) -> int | None:
        if not self._is_settled(atom):
            # Oldest first, since a chain of values may be longer than the stack is deep.
            for each in atom.poly.closure():
                if self._is_settled(each):
                    continue
                if (value := self._compute(each)) is None:
                    self._unknown[each.depth].add(each)
                else:
                    self._known[each.depth][each] = value
        return self._known[atom.depth].get(atom)

    def _is_settled(self, atom: Atom) -> bool:
        return atom in self._known[atom.depth] or atom in self._unknown[atom.depth]

    def _compute(self, atom: Atom) -> int | None:
        if atom.kind is Kind.POINTER:
            return _place_of(atom)
        if atom.kind is Kind.SELECT and (holds := self.of(atom.args[0])) is not None:
            return self.of(atom.args[1 if holds else 2])
        if not atom.args or None in map(self.of, atom.args):
            return None
        return atom.compute(lambda each: self._of_atom(each) or 0)


def _place_of(pointer: Atom) -> int:
    return int(pointer) << _BUFFER_BITS


def least_address(address: Poly) -> int:
    """With its pointer where a valuation has it, and 0 for all else."""
    return address.evaluate(lambda atom: _place_of(atom) if atom.kind is Kind.POINTER else 0)
