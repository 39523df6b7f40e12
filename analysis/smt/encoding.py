"""Terms as SMT-LIB text, over integers or over bit-vectors that are wide enough never to overflow."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache

from lanelint.analysis.smt.lemmas import about_reversal, is_nonlinear
from lanelint.analysis.terms import integers, logic
from lanelint.analysis.terms.nodes import (
    Bool,
    Int,
    Term,
    Unknown,
    add,
    bounds,
    factors,
    is_a,
    linear,
    polynomial,
    sub,
    subterms,
)
from lanelint.analysis.terms.rewriting import rebuild

_CONDITIONS = ("le", "eq", "not", "all", "any")
_BIT_OPERATIONS = ("and", "or", "xor")
_WIDEST = 128
_MOST_CELLS = 50_000  # of those circuits, at several kilobytes each


def name_of(unknown: Unknown) -> str:
    return f"u{unknown.number}"


class IntegerEncoding:
    """Each term is defined once, however often it is used."""

    sort = "Int"
    operators = {"sum": "+", "product": "*", "times": "*", "div": "div", "mod": "mod", "le": "<="}  # noqa: RUF012

    def __init__(self) -> None:
        self.is_exact = True  # false once a bit operation has been approximated
        self._lines: list[str] = []
        self._names: dict[Term, str] = {}
        self._declared: set[object] = set()

    def script(self) -> str:
        return "\n".join(self._lines)

    def require(self, condition: Bool) -> None:
        text = self.text(condition)
        self._lines.append(f"(assert {text})")

    def number(self, value: int) -> str:
        return str(value) if value >= 0 else f"(- {-value})"

    def text(self, value: Int) -> str:
        if isinstance(value, bool):
            return str(value).lower()
        if not isinstance(value, Term):
            return self.number(value)
        if value not in self._names:
            if value.operation == "symbol":
                self._lines.append(f"(declare-const {name_of(value.detail)} {self.sort})")
                self._names[value] = name_of(value.detail)
            else:
                body, sort = self._definition(value), "Bool" if value.operation in _CONDITIONS else self.sort
                self._lines.append(f"(define-fun t{value.number} () {sort} {body})")
                self._names[value] = f"t{value.number}"
            self._constrain(value)
        return self._names[value]

    def _apply(self, operator: str, operands: Iterable[Int]) -> str:
        return f"({operator} {' '.join([self.text(each) for each in operands])})"

    def _at_most(self, *operands: Int) -> str:
        return self._apply(self.operators["le"], operands)

    def _call(self, name: str, operands: Sequence[Int]) -> str:
        if name not in self._declared:
            self._declared.add(name)
            self._lines.append(f"(declare-fun {name} ({' '.join([self.sort] * len(operands))}) {self.sort})")
        return self._apply(name, operands) if operands else name

    def _definition(self, term: Term) -> str:
        operation, operands = term.operation, term.operands
        if (simpler := self._simpler(term)) is not None:
            return self.text(simpler)
        match operation:
            case "sum":
                scaled = [
                    self.text(each) if scale == 1 else self._apply(self.operators["product"], (scale, each))
                    for each, scale in zip(operands, term.detail[0], strict=True)
                ]
                return f"({self.operators['sum']} {' '.join(scaled)} {self.number(term.detail[1])})"
            case "le" | "eq":
                return self._apply(self.operators.get(operation, "="), (operands[0], 0))
            case "not" | "all" | "any" | "ite":
                return self._apply({"all": "and", "any": "or"}.get(operation, operation), operands)
            case "min":
                return f"(ite {self._at_most(*operands)} {self.text(operands[0])} {self.text(operands[1])})"
            case "call":
                return self._call(name_of(term.detail), operands)
            case "power":
                text = self.number(term.high)
                for exponent in reversed(range(term.low.bit_length() - 1, term.high.bit_length() - 1)):
                    text = f"(ite {self._at_most(operands[0], exponent)} {self.number(1 << exponent)} {text})"
                return text
        return self._arithmetic(term)

    def _arithmetic(self, term: Term) -> str:
        if term.operation in _BIT_OPERATIONS:
            self.is_exact = False
            return self._call(f"bit_{term.operation}", term.operands)
        if term.operation in ("quot", "rem"):
            a, b = map(self.text, term.operands)
            if term.operation == "rem":
                return f"(ite (>= {a} 0) (mod {a} {b}) (- (mod (- {a}) {b})))"
            return f"(ite (>= {a} 0) (div {a} {b}) (- (div (- {a}) {b})))"
        return self._apply(self.operators[term.operation], term.operands)

    def _simpler(self, term: Term) -> Int | None:
        """An equal term that keeps the formula linear."""
        operation, operands = term.operation, term.operands
        if operation == "wrap":
            return add(integers.mod(sub(operands[0], term.low), 1 << term.detail.bits), term.low)
        if operation in ("or", "xor") and not isinstance(operands[0], Term):
            return linear(
                [(operands[0], 1), (operands[1], 1), (integers.bit_and(*operands), -1 if operation == "or" else -2)]
            )
        if operation in ("product", "div", "mod", "quot", "rem", *_BIT_OPERATIONS):
            return _by_cases(term, operands[operation in ("div", "mod", "quot", "rem") :])
        return None

    def _bound(self, term: Term) -> None:
        self._lines.append(f"(assert (and {self._at_most(term.low, term)} {self._at_most(term, term.high)}))")

    def _constrain(self, term: Term) -> None:
        if term.operation in ("symbol", "call", *_BIT_OPERATIONS):
            self._bound(term)
        if term.operation == "xor" and "bit_xor" in self._declared and self._simpler(term) is None:
            a, b, both = map(self.text, (*term.operands, term))
            for x, y, z in (b, a, both), (both, a, b), (both, b, a):  # it commutes, and undoes itself
                self._lines.append(f"(assert (= (bit_xor {x} {y}) {z}))")
        if (lemma := about_reversal(term)) is not True:
            self.require(lemma)
        if term.operation == "call" and term.detail.table:
            index, name = self.text(term.operands[0]), self._names[term]
            low, high = bounds(term.operands[0])
            for at, value in term.detail.table.items():
                if low <= at <= high:
                    self._lines.append(f"(assert (=> (= {index} {self.number(at)}) (= {name} {self.number(value)})))")


def _by_cases(term: Term, operands: Sequence[Int]) -> Int | None:
    """Spell out the values of a power of two among `operands`, each of which makes `term` linear."""
    atoms = [factor for operand in operands for monomial in polynomial(operand)[0] for factor in factors(monomial)]
    halved = [each.operands[1] for each in atoms if each.operation == "div" and not isinstance(each.operands[0], Term)]
    power = next((each for each in (*atoms, *halved) if is_a(each, "power")), None)
    if not isinstance(power, Term):
        return None

    @cache
    def with_power(value: Int, number: int) -> Int:
        if value is power:
            return number
        if not isinstance(value, Term) or not power.unknowns <= value.unknowns:
            return value
        return rebuild(value, tuple(with_power(each, number) for each in value.operands))

    exponents = range(power.low.bit_length() - 1, power.high.bit_length())
    result = with_power(term, 1 << exponents[-1])
    for exponent in reversed(exponents[:-1]):
        result = logic.ite(logic.le(power.operands[0], exponent), with_power(term, 1 << exponent), result)
    return result


class LinearEncoding(IntegerEncoding):
    """Powers, and products and quotients of unknowns, are uninterpreted, so only "impossible" can be believed."""

    def _definition(self, term: Term) -> str:
        return self._call("power", term.operands) if term.operation == "power" else super()._definition(term)

    def _constrain(self, term: Term) -> None:
        super()._constrain(term)
        if term.operation == "power":
            self._bound(term)

    def _simpler(self, term: Term) -> Int | None:
        return None if is_nonlinear(term) else super()._simpler(term)

    def _arithmetic(self, term: Term) -> str:
        return self._call(f"n{term.number}", ()) if is_nonlinear(term) else super()._arithmetic(term)


class BitEncoding(IntegerEncoding):
    """For `&`, `|` and `^` of two variables, which integers cannot express."""

    operators = {  # noqa: RUF012
        "sum": "bvadd", "product": "bvmul", "times": "bvmul", "le": "bvsle", "mod": "bvsmod", "quot": "bvsdiv",
        "rem": "bvsrem", "and": "bvand", "or": "bvor", "xor": "bvxor",
    }  # fmt: skip

    def __init__(self, width: int) -> None:
        super().__init__()
        self.sort = f"(_ BitVec {width})"
        self._width = width

    @classmethod
    def fitting(cls, conditions: Sequence[Bool]) -> BitEncoding | None:
        """None if it would be too large. z3 counts no units for building multipliers and dividers."""
        terms = list(subterms(*conditions))
        ends = (end for term in terms for each in (term, *term.operands) for end in bounds(each))
        width = 2 + max((end.bit_length() for end in ends), default=0)
        cells = width * width * sum(map(is_nonlinear, terms))
        return cls(width) if width <= _WIDEST and cells <= _MOST_CELLS else None

    def number(self, value: int) -> str:
        return f"(_ bv{value % (1 << self._width)} {self._width})"

    def _simpler(self, term: Term) -> Int | None:
        return super()._simpler(term) if term.operation == "wrap" else None

    def _arithmetic(self, term: Term) -> str:
        value, divisor = term.operands[0], term.operands[-1]
        if term.operation in ("div", "mod") and isinstance(divisor, int) and divisor.bit_count() == 1:
            operator, operand = (
                ("bvashr", divisor.bit_length() - 1) if term.operation == "div" else ("bvand", divisor - 1)
            )
            return self._apply(operator, (value, operand))
        if term.operation == "div":
            return f"(bvsdiv (bvsub {self.text(value)} {self._apply('bvsmod', term.operands)}) {self.text(divisor)})"
        return self._apply(self.operators[term.operation], term.operands)
