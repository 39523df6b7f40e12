"""Conditions on the arguments and the launch, as C."""

from __future__ import annotations

from lanelint.analysis.symbolic.summary import Summary
from lanelint.analysis.terms.nodes import Int, Role, Term, factors, from_polynomial, polynomial

_UNSPELT = ~(Role.ARGUMENT | Role.SIZE)
_INFIX = {"div": "/", "quot": "/", "mod": "%", "rem": "%", "and": "&", "or": "|", "xor": "^", "times": "*"}


def spell(value: Int, summary: Summary) -> str:
    if not isinstance(value, Term):
        return str(value)
    operands = value.operands
    match value.operation:
        case "symbol":
            return str(value.detail.name)
        case "sum" | "product":
            return _sum(value, summary)
        case "le" | "eq":
            monomials, constant = polynomial(operands[0])
            larger = from_polynomial({term: -scale for term, scale in monomials.items() if scale < 0})
            smaller = from_polynomial({term: scale for term, scale in monomials.items() if scale > 0}, constant)
            if larger == 0:
                relation = "<=" if value.operation == "le" else "=="
                return f"{spell(from_polynomial(monomials), summary)} {relation} {-constant}"
            return f"{spell(larger, summary)} {'>=' if value.operation == 'le' else '=='} {spell(smaller, summary)}"
        case "power":
            return f"1 << {_tight(operands[0], summary)}"
        case "ite":
            return "{} ? {} : {}".format(*(_tight(each, summary) for each in operands))
        case "not":
            return f"!{_tight(operands[0], summary)}"
        case "min":
            return f"min({', '.join(spell(each, summary) for each in operands)})"
        case _:
            symbol = {**_INFIX, "all": "&&", "any": "||"}.get(value.operation, value.operation)
            return f" {symbol} ".join(_tight(each, summary) for each in operands)


def _tight(value: Int, summary: Summary) -> str:
    is_atom = not isinstance(value, Term) or value.operation in ("symbol", "min")
    return spell(value, summary) if is_atom else f"({spell(value, summary)})"


def _sum(value: Term, summary: Summary) -> str:
    monomials, constant = polynomial(value)
    text = ""
    for term, scale in sorted(monomials.items(), key=lambda each: each[1] < 0):
        names = []
        for factor in factors(term):
            size = summary.local_size[factor.detail.about] if factor in summary.num_groups else None
            if isinstance(size, int) and scale % size == 0:
                scale //= size
                names.append(f"get_global_size({factor.detail.about})")
            else:
                names.append(_tight(factor, summary))
        text += f" {'-' if scale < 0 else '+'} {' * '.join([str(abs(scale))] * (abs(scale) != 1) + names)}"
    text += f" {'-' if constant < 0 else '+'} {abs(constant)}" if constant else ""
    return text.removeprefix(" + ").strip()


def can_be_spelt(value: Int) -> bool:
    """Whether it speaks only of the arguments and the launch."""
    return not isinstance(value, Term) or not value.roles & _UNSPELT
