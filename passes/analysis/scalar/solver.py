"""The second prover: z3, for the claims that bounds on polynomials leave open.

It is bounded by z3's resource count, never by the clock, and loaded only when it is first asked.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cached_property
from importlib import import_module
from math import inf
from typing import Any

from ascendir.passes.analysis.scalar.arithmetic import quotient, remainder
from ascendir.passes.analysis.scalar.polynomial import Atom, Kind, Poly
from ascendir.passes.analysis.scalar.products import lemmas

Clause = Poly | Sequence[Poly]
"""It holds if the polynomial, or one of them, is not negative."""
Model = Mapping[Atom, int]
"""A value for each atom that has no arguments."""

QUERY_LIMIT = 40_000
KERNEL_LIMIT = 4_000_000
"""In z3's units of work. Once a kernel has used this many, its further claims stay open."""
_OPEN_PER_HALVING, _MOST_HALVINGS = 4, 3
"""Nearly all refutations are short, so a kernel whose queries keep failing gets shorter ones."""
_SET_UP_COST = 2_000
"""What a query counts for beyond z3's own figure, which leaves out reading it."""
_VALUE = re.compile(r"\(a(\d+) (\(- )?(\d+)")
_COUNT = re.compile(r":rlimit-count\s+(\d+)")


class NoModel(Enum):
    IMPOSSIBLE = auto()
    OPEN = auto()


class Solver:
    """For one kernel, so that no answer depends on what else the process has checked."""

    def __init__(
        self, assumptions: Sequence[Poly] = (), *, takes_signs: bool = True, is_linear: bool = False
    ) -> None:
        """No assumption is negative. Each joins the queries that share an unknown with it.

        Unless it `takes_signs`, it is not given that integer arguments are not negative. One that
        `is_linear` knows of products only what `products.py` says, so its models may be none.
        """
        self._is_linear = is_linear
        self._assumptions, self._takes_signs = assumptions, takes_signs
        self._answers: dict[str, Model | NoModel] = {}
        self._spent = self._counted = self._open = 0

    @cached_property
    def _z3(self) -> tuple[Any, Any]:
        z3: Any = import_module("z3")
        return z3.Z3_eval_smtlib2_string, z3.Context()

    def _run(self, script: str) -> str:
        evaluate, context = self._z3
        return evaluate(context.ref(), script)

    def refutes(self, clauses: Iterable[Clause], limit: int = QUERY_LIMIT) -> bool:
        return self.solve(clauses, limit) is NoModel.IMPOSSIBLE

    def solve(self, clauses: Iterable[Clause], limit: int = QUERY_LIMIT) -> Model | NoModel:
        """Every atom keeps to its bounds, so a counter's loop is taken to run.

        z3 knows no more of an opaque function than its bounds, unless it is a division. A model
        has to be evaluated before it counts as a witness.
        """
        pending = [(each,) if isinstance(each, Poly) else each for each in clauses]
        pending = [c for c in pending if not any(p.offset >= 0 and not p.terms for p in c)]
        atoms = self._atoms(poly for clause in pending for poly in clause)
        if assumed := bearing_on(atoms, self._assumptions):
            pending += [(each,) for each in assumed]
            atoms = self._atoms(poly for clause in pending for poly in clause)
        if self._is_linear:
            pending += lemmas([poly for clause in pending for poly in clause], atoms)
        names = {atom: f"a{number}" for number, atom in enumerate(atoms)}
        text = _Text(names, self._takes_signs, self._is_linear)
        lines = [line for atom in atoms for line in text.declaration(atom)]
        lines += [f"(assert (or false {' '.join(map(text.holds, c))}))" for c in pending]
        script = "\n".join([*(f"(declare-const {each} Int)" for each in text.products), *lines])
        leaves = {number: atom for number, atom in enumerate(atoms) if not atom.args}
        answer = self._answer(script, limit, list(leaves))
        if isinstance(answer, NoModel):
            return answer
        return {atom: answer[Atom(number)] for number, atom in leaves.items()}

    def _atoms(self, polys: Iterable[Poly]) -> list[Atom]:
        """With those that bound them."""
        found: set[Atom] = set()
        unread = list(polys)
        while unread:
            for atom in set(unread.pop().closure()) - found:
                found.add(atom)
                if not _is_defined(atom, self._is_linear):
                    unread += (bound for bound, _ in (*atom.lower, *atom.upper))
        return sorted(found)

    def _answer(self, script: str, limit: int, leaves: Sequence[int]) -> Model | NoModel:
        """By the atoms' numbers in the script, so that copies of one claim share an answer."""
        if script not in self._answers and self._spent < KERNEL_LIMIT:
            limit >>= min(self._open // _OPEN_PER_HALVING, _MOST_HALVINGS)
            said = self._run(f"(push)(set-option :rlimit {limit}){script}(check-sat)").strip()
            self._answers[script] = NoModel.IMPOSSIBLE if said == "unsat" else NoModel.OPEN
            if said == "sat":
                asked = " ".join(f"a{number}" for number in leaves)
                values = _VALUE.findall(self._run(f"(get-value ({asked}))")) if leaves else ()
                self._answers[script] = {Atom(n): -int(v) if s else int(v) for n, s, v in values}
            self._open += self._answers[script] is NoModel.OPEN
            counted = _COUNT.search(
                self._run("(get-info :all-statistics)(set-option :rlimit 0)(pop)")
            )
            assert counted is not None
            self._spent += int(counted[1]) - self._counted + _SET_UP_COST
            self._counted = int(counted[1])
        return self._answers.get(script, NoModel.OPEN)


def bearing_on(atoms: Iterable[Atom], claims: Sequence[Poly]) -> list[Poly]:
    """The claims that share an atom with these, if only by way of each other."""
    known, found = set(atoms) if claims else set[Atom](), list[Poly]()
    while new := [c for c in claims if c not in found and not known.isdisjoint(c.closure())]:
        found += new
        known.update(atom for claim in new for atom in claim.closure())
    return found


def _is_defined(atom: Atom, is_linear: bool) -> bool:
    """Whether z3 is told what it computes, and so needs none of its bounds."""
    known = (None,) if is_linear else (None, quotient, remainder)
    return bool(atom.args) and atom.function in known


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


class _Text:
    """SMT-LIB, which z3 reads many times faster than its Python classes build terms."""

    def __init__(self, names: Mapping[Atom, str], takes_signs: bool, is_linear: bool) -> None:
        self._names, self._takes_signs, self._is_linear = names, takes_signs, is_linear
        self.products: dict[str, None] = {}
        """The unknowns that stand for them."""

    def _monomial(self, atoms: Sequence[Atom]) -> str:
        name = ("_" if self._is_linear else " ").join(self._names[atom] for atom in atoms)
        if self._is_linear and len(atoms) > 1:
            self.products[name] = None
        return name

    def term(self, poly: Poly) -> str:
        products = (
            f"(* {_number(factor)} {self._monomial(atoms)})" for atoms, factor in poly.terms
        )
        return f"(+ 0 {' '.join(products)} {_number(poly.offset)})"

    def holds(self, poly: Poly) -> str:
        return f"(>= {self.term(poly)} 0)"

    def declaration(self, atom: Atom) -> Iterator[str]:
        name = self._names[atom]
        if not _is_defined(atom, self._is_linear):
            yield f"(declare-const {name} Int)"
            least = inf if self._takes_signs else atom.sure_interval[0]
            lower = [(b, d) for b, d in atom.lower if b.terms or b.offset <= least * d]
            for bounds, relation in ((lower, ">="), (atom.upper, "<=")):
                for bound, divisor in bounds:
                    yield f"(assert ({relation} (* {divisor} {name}) {self.term(bound)}))"
        else:
            yield f"(define-fun {name} () Int {self._definition(atom)})"
            if atom.function and atom.sure_interval[0] >= 0 and not self._takes_signs:
                yield f"(assert (>= {name} 0))"

    def _definition(self, atom: Atom) -> str:
        a, b, c, *_ = *map(self.term, atom.args), "", ""
        match atom.kind:
            case Kind.FLOOR:
                return f"(div {a} {b})"
            case Kind.MOD:
                return f"(mod {a} {b})"
            case Kind.MIN | Kind.MAX:
                return f"(ite ({'<' if atom.kind is Kind.MIN else '>'} {a} {b}) {a} {b})"
            case Kind.SELECT:
                return f"(ite (= {a} 0) {c} {b})"
            case Kind.NON_NEGATIVE | Kind.ZERO:
                return f"(ite ({'=' if atom.kind is Kind.ZERO else '>='} {a} 0) 1 0)"
            case _:
                divide, by_zero = ("div", "0") if atom.function is quotient else ("mod", a)
                towards_zero = f"(ite (>= {a} 0) ({divide} {a} {b}) (- ({divide} (- {a}) {b})))"
                return f"(ite (= {b} 0) {by_zero} {towards_zero})"
